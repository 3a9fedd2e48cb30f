"""The fake cloud's process: it admits machines, boots them into Nodes and shuts them down."""

import asyncio
import secrets
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus
from typing import Any

import structlog

from nodepoolset.api.values import seconds
from nodepoolset.backends.fake import resources
from nodepoolset.backends.fake.admission import refusal
from nodepoolset.backends.fake.autoscaler import Add, Autoscaler
from nodepoolset.backends.fake.kubelet import Kubelets
from nodepoolset.backends.fake.nodes import first_status, new_node, node_conditions, shape_of
from nodepoolset.backends.fake.objects import groups_of, new_machine
from nodepoolset.backends.fake.resources import CloudSpec, FakeCloud, FakeGroup, FakeMachine
from nodepoolset.backends.fake.sizes import keep_size
from nodepoolset.backends.fake.workers import Stopwatch, Workers
from nodepoolset.cluster import wire
from nodepoolset.cluster.api import CORE, Api, ApiError, Json, path, tolerating
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.watch import Watch
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.provider import Group, Machine, MachineState
from nodepoolset.rollout.model.workload import Node

log = structlog.get_logger()

_AUTOSCALE_EVERY = 0.5
_LEASES = path("apis/coordination.k8s.io/v1", "leases", namespace="kube-node-lease")


class Cloud:
    def __init__(self, api: Api, *, taint_nodes: bool, heartbeat: int) -> None:
        self._heartbeat = heartbeat
        self._api = api
        self._taint_nodes = taint_nodes
        self._tasks = Tasks()
        self._clouds = Watch(api, resources.CLOUDS, FakeCloud.model_validate)
        self._groups = Watch(api, resources.GROUPS, FakeGroup.model_validate)
        self._machines = Watch(api, resources.MACHINES, FakeMachine.model_validate)
        self._nodes = Watch(api, path(CORE, "nodes"), wire.node_of)
        self._kubelets = Kubelets(api, self._tasks, self._settings_on, self._enqueue)
        self._watches: list[Watch[Any]] = [self._clouds, self._groups, self._machines, self._nodes]
        self._workers = Workers(self._tasks, self._sync)
        self._heartbeats = Workers(self._tasks, self._renew_lease)
        self._sizes = Workers(self._tasks, partial(keep_size, api))
        self._stopwatch = Stopwatch()
        self._autoscaler = Autoscaler()
        self._admitted: set[str] = set()
        """UIDs of admitted machines. The watch shows an admission too late to enforce quota."""

    async def run(self) -> None:
        self._clouds.listeners.append(self._enqueue_all)
        self._groups.listeners.append(self._enqueue_all)
        self._groups.listeners.append(self._group_changed)
        self._machines.listeners.append(self._machine_changed)
        self._nodes.listeners.append(self._node_changed)
        log.info("The fake cloud is running")
        try:
            async with asyncio.TaskGroup() as tasks:
                for watch in (*self._watches, self._kubelets.pods):
                    tasks.create_task(watch.run())
                tasks.create_task(self._autoscale())
                while True:
                    await asyncio.sleep(self._heartbeat)
                    for name in self._names():
                        self._heartbeats.enqueue(name)
        finally:
            await self._tasks.cancel()

    def _names(self) -> list[str]:
        """Of the machines, and of the Nodes that ask for a kubelet without one."""
        return [*self._machines.items, *(n for n, x in self._nodes.items.items() if _cloud_of(x))]

    def _enqueue(self, name: str) -> None:
        self._workers.enqueue(name)
        self._kubelets.enqueue_pods_on(name)

    def _enqueue_all(self, *_: object) -> None:
        for name in self._names():
            self._enqueue(name)

    def _group_changed(self, before: FakeGroup | None, after: FakeGroup | None) -> None:
        if after and after.spec.size:
            self._sizes.enqueue(after.metadata.name)

    def _machine_changed(self, before: FakeMachine | None, after: FakeMachine | None) -> None:
        if machine := after or before:
            self._group_changed(None, self._groups.items.get(machine.spec.group))
        if after:
            self._workers.enqueue(after.metadata.name)
        elif before:
            self._admitted.discard(before.metadata.uid)
            self._stopwatch.forget(before.metadata.uid)
        else:
            self._enqueue_all()

    def _node_changed(self, before: Node | None, after: Node | None) -> None:
        same = before and after and _state_of(before) == _state_of(after)
        if after and not same:
            self._enqueue(after.name)
        elif not before:
            self._enqueue_all()

    def _settings(self, name: str) -> CloudSpec:
        cloud = self._clouds.items.get(name)
        return cloud.spec if cloud else CloudSpec()

    def _node_of(self, name: str) -> Node | None:
        """The Node of a fake machine, or one that asks for a kubelet. No other is touched."""
        node, machine = self._nodes.items.get(name), self._machines.items.get(name)
        ours = node and (node.provider_id == machine.provider_id if machine else _cloud_of(node))
        return node if ours else None

    def _settings_on(self, name: str) -> CloudSpec | None:
        """The settings for a node, or None if it has no working fake kubelet."""
        machine, node = self._machines.items.get(name), self._node_of(name)
        if not (node and node.ready) or (machine and machine.metadata.deletion_timestamp):
            return None
        return self._settings(machine.spec.cloud if machine else _cloud_of(node))

    async def _sync(self, name: str) -> float | None:
        if not all(watch.current for watch in self._watches):
            return None
        if machine := self._machines.items.get(name):
            return await self._sync_machine(machine)
        if node := self._node_of(name):
            if node.boot_id:
                await self._report_health(name, "", self._settings(_cloud_of(node)))
            else:
                await self._patch_node_status(name, first_status(node))
        return None

    async def _sync_machine(self, machine: FakeMachine) -> float | None:
        settings, status, uid = (
            self._settings(machine.spec.cloud),
            machine.status,
            machine.metadata.uid,
        )
        if machine.metadata.deletion_timestamp:
            if left := self._stopwatch.left(uid, "deleting", seconds(settings.delete_time)):
                return left
            await self._shut_down(machine)
        elif (group := self._groups.items.get(machine.spec.group)) is None:
            return None
        elif status.provider_id and not (status.built_from or group.made_by_a_set):
            # An earlier release admitted it, and did not record its template.
            await self._patch_status(machine, {"builtFrom": group.spec.template.to_wire()})
        elif status.provider_id is None:
            if status.reason is None:
                await self._admit(machine, group, settings)
        else:
            booting = status.state is MachineState.CREATING
            if booting and (left := self._stopwatch.left(uid, "boot", seconds(settings.boot_time))):
                return left
            await self._register(machine, group, settings)
        return None

    async def _register(self, machine: FakeMachine, group: FakeGroup, settings: CloudSpec) -> None:
        name, spec = machine.metadata.name, machine.spec_in(group)
        if machine.status.state is MachineState.CREATING:
            healthy = name not in settings.unreachable_nodes
            healthy = healthy and spec.image not in settings.broken_images
            with tolerating(HTTPStatus.CONFLICT):
                node = new_node(machine, spec, healthy=healthy)
                if self._taint_nodes:
                    node["spec"]["taints"].append({"key": resources.TAINT, "effect": "NoSchedule"})
                await self._api.create(path(CORE, "nodes"), node)
            await self._patch_status(machine, {"state": MachineState.RUNNING})
        else:
            await self._report_health(name, spec.image, settings)

    async def _report_health(self, name: str, image: str, settings: CloudSpec) -> None:
        reachable = not (name in settings.unreachable_nodes or self._kubelets.seems_down(name))
        healthy = reachable and image not in settings.broken_images
        if (found := self._node_of(name)) and found.ready != healthy:
            conditions = node_conditions(image, healthy=healthy, reachable=reachable)
            await self._patch_node_status(name, {"conditions": conditions})
        elif not reachable:
            await self._kubelets.mark_not_ready(name)

    async def _patch_node_status(self, name: str, status: Json) -> None:
        await self._api.merge(path(CORE, "nodes", name, "status"), {"status": status})

    async def _admit(self, machine: FakeMachine, group: FakeGroup, settings: CloudSpec) -> None:
        uid, groups = machine.metadata.uid, self._groups.items
        limited = settings.machine_quota is not None or group.policy or group.spec.reservation
        admitted = [
            groups[other.spec.group]
            for other in (self._machines.items.values() if limited else ())
            if other.spec.cloud == machine.spec.cloud and other.spec.group in groups
            if other.status.provider_id or other.metadata.uid in self._admitted
        ]
        status: Json = {"providerID": machine.provider_id}
        status["builtFrom"] = group.spec.template.to_wire()
        if uid not in self._admitted and (
            problem := refusal(settings, group, machine.spec.zone, admitted)
        ):
            status = {"reason": problem.reason, "message": problem.message}
        else:
            self._admitted.add(uid)
        await self._patch_status(machine, {"state": MachineState.CREATING, **status})

    async def _autoscale(self) -> None:
        while True:
            await asyncio.sleep(_AUTOSCALE_EVERY)
            bounded = {name: g for name, g in self._groups.items.items() if g.spec.bounds}
            if not bounded or not all(watch.current for watch in self._watches):
                continue
            pods = [each.pod for each in self._kubelets.pods.items.values()]
            cluster = Cluster([*self._nodes.items.values(), *pods])
            for group in groups_of(bounded, self._machines.items.values()):
                with suppress(ApiError):
                    await self._resize(bounded[group.name], group, cluster)

    async def _resize(self, source: FakeGroup, group: Group, cluster: Cluster) -> None:
        settings = self._settings(source.spec.cloud)
        shape = shape_of(source.spec.machine_type, source.spec.allocatable)
        up, down = seconds(settings.scale_up_delay), seconds(settings.scale_down_delay)
        match self._autoscaler.decide(group, shape, cluster, time.time(), up=up, down=down):
            case Add(zone):
                machine = new_machine(source, zone, f"auto{secrets.token_hex(3)}")
                await self._api.create(resources.MACHINES, machine)
            case Machine(id=name):
                await self._api.delete(f"{resources.MACHINES}/{name}")

    async def _patch_status(self, machine: FakeMachine, status: Json) -> None:
        meta = machine.metadata
        patch = {"metadata": {"resourceVersion": meta.resource_version}, "status": status}
        await self._api.merge(f"{resources.MACHINES}/{meta.name}/status", patch)

    async def _shut_down(self, machine: FakeMachine) -> None:
        name = machine.metadata.name
        node = await self._api.find(path(CORE, "nodes", name))
        if node is None or node["spec"].get("providerID") == machine.provider_id:
            await self._api.delete(path(CORE, "nodes", name))
            await self._kubelets.power_off(name)
        with tolerating(HTTPStatus.NOT_FOUND):
            await self._api.merge(f"{resources.MACHINES}/{name}", {"metadata": {"finalizers": []}})

    async def _renew_lease(self, name: str) -> None:
        if node := self._node_of(name):
            now = datetime.fromtimestamp(time.time(), UTC).isoformat(timespec="microseconds")
            owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": node.uid}
            lease = {
                "apiVersion": "coordination.k8s.io/v1",
                "kind": "Lease",
                "metadata": {"name": name, "ownerReferences": [owner]},
                "spec": {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": now},
            }
            await self._api.apply(f"{_LEASES}/{name}", lease)


def _cloud_of(node: Node) -> str:
    return "" if node.provider_id else node.labels.get(resources.CLOUD_LABEL, "")


def _state_of(node: Node) -> object:
    """What its kubelet acts on."""
    return (node.uid, node.ready, _cloud_of(node))
