"""The fake cloud's process: it admits machines, boots them into Nodes and shuts them down."""

import asyncio
import time
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

import structlog

from nodepoolset.api.status import Reason
from nodepoolset.api.values import seconds
from nodepoolset.backends.fake import resources
from nodepoolset.backends.fake.kubelet import Kubelets
from nodepoolset.backends.fake.nodes import new_node, node_conditions
from nodepoolset.backends.fake.resources import CloudSpec, FakeCloud, FakeGroup, FakeMachine
from nodepoolset.backends.fake.workers import Stopwatch, Workers
from nodepoolset.cluster import wire
from nodepoolset.cluster.api import CORE, Api, Json, path, tolerating
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.watch import Watch
from nodepoolset.rollout.provider import MachineState
from nodepoolset.rollout.workload import Node

log = structlog.get_logger()

_LEASE_EVERY = 10.0
_LEASES = path("apis/coordination.k8s.io/v1", "leases", namespace="kube-node-lease")


class Cloud:
    def __init__(self, api: Api, *, taint_nodes: bool) -> None:
        self._api = api
        self._taint_nodes = taint_nodes
        self._tasks = Tasks()
        self._clouds = Watch(api, resources.CLOUDS, FakeCloud.model_validate)
        self._groups = Watch(api, resources.GROUPS, FakeGroup.model_validate)
        self._machines = Watch(api, resources.MACHINES, FakeMachine.model_validate)
        self._nodes = Watch(api, path(CORE, "nodes"), wire.node_of)
        self._kubelets = Kubelets(api, self._tasks, self._settings_on)
        self._watches: list[Watch[Any]] = [self._clouds, self._groups, self._machines, self._nodes]
        self._workers = Workers(self._tasks, self._tend)
        self._heartbeats = Workers(self._tasks, self._renew_lease)
        self._stopwatch = Stopwatch()
        self._admitted: set[str] = set()
        """UIDs. The watch shows an admission too late to count quota by."""

    async def run(self) -> None:
        self._clouds.listeners.append(self._poke_all)
        self._groups.listeners.append(self._poke_all)
        self._machines.listeners.append(self._machine_changed)
        self._nodes.listeners.append(self._node_changed)
        log.info("The fake cloud is running")
        try:
            async with asyncio.TaskGroup() as tasks:
                for watch in (*self._watches, self._kubelets.pods):
                    tasks.create_task(watch.run())
                while True:
                    await asyncio.sleep(_LEASE_EVERY)
                    for name in self._machines.items:
                        self._heartbeats.poke(name)
        finally:
            await self._tasks.cancel()

    def _poke_all(self, *_: object) -> None:
        for name in self._machines.items:
            self._workers.poke(name)
            self._kubelets.poke_node(name)

    def _machine_changed(self, before: FakeMachine | None, after: FakeMachine | None) -> None:
        if after:
            self._workers.poke(after.metadata.name)
        elif before:
            self._admitted.discard(before.metadata.uid)
            self._stopwatch.forget(before.metadata.uid)
        else:
            self._poke_all()

    def _node_changed(self, before: Node | None, after: Node | None) -> None:
        if after and not (before and before.ready == after.ready):
            self._workers.poke(after.name)
            self._kubelets.poke_node(after.name)
        elif not before:
            self._poke_all()

    def _settings(self, machine: FakeMachine) -> CloudSpec:
        cloud = self._clouds.items.get(machine.spec.cloud)
        return cloud.spec if cloud else CloudSpec()

    def _node_of(self, name: str) -> Node | None:
        """The fake cloud touches no Node but its own."""
        node = self._nodes.items.get(name)
        return node if node and node.provider_id == resources.PROVIDER + name else None

    def _settings_on(self, name: str) -> CloudSpec | None:
        """None where no working kubelet of ours is."""
        machine, node = self._machines.items.get(name), self._node_of(name)
        working = machine and not machine.metadata.deletion_timestamp and node and node.ready
        return self._settings(machine) if machine and working else None

    async def _tend(self, name: str) -> float | None:
        machine = self._machines.items.get(name)
        if machine is None or not all(watch.current for watch in self._watches):
            return None
        settings, status, uid = self._settings(machine), machine.status, machine.metadata.uid
        if machine.metadata.deletion_timestamp:
            if left := self._stopwatch.left(uid, "deleting", seconds(settings.delete_time)):
                return left
            await self._shut_down(machine)
        elif status.provider_id is None:
            if status.reason is None:
                await self._admit(machine, settings)
        elif group := self._groups.items.get(machine.spec.group):
            booting = status.state is MachineState.CREATING
            if booting and (left := self._stopwatch.left(uid, "boot", seconds(settings.boot_time))):
                return left
            await self._register(machine, group, group.spec.image not in settings.broken_images)
        return None

    async def _register(self, machine: FakeMachine, group: FakeGroup, healthy: bool) -> None:
        name = machine.metadata.name
        if machine.status.state is MachineState.CREATING:
            with tolerating(HTTPStatus.CONFLICT):
                node = new_node(machine, group.spec, healthy=healthy)
                if self._taint_nodes:
                    node["spec"]["taints"].append({"key": resources.TAINT, "effect": "NoSchedule"})
                await self._api.create(path(CORE, "nodes"), node)
            await self._report(machine, {"state": MachineState.RUNNING})
        elif (found := self._node_of(name)) and found.ready != healthy:
            conditions = node_conditions(group.spec.image, healthy=healthy)
            at = path(CORE, "nodes", name, "status")
            await self._api.merge(at, {"status": {"conditions": conditions}})

    async def _admit(self, machine: FakeMachine, settings: CloudSpec) -> None:
        spec, quota = machine.spec, settings.machine_quota
        used = sum(
            other.spec.cloud == spec.cloud
            and bool(other.status.provider_id or other.metadata.uid in self._admitted)
            for other in (self._machines.items.values() if quota is not None else ())
            if other is not machine
        )
        status: Json
        if quota is not None and used >= quota and machine.metadata.uid not in self._admitted:
            message = f"the quota of {quota} machines is used up"
            status = {"reason": Reason.QUOTA_EXCEEDED, "message": message}
        elif spec.zone in settings.stockout_zones:
            status = {
                "reason": Reason.STOCKOUT,
                "message": f"zone {spec.zone} has no machines left",
            }
        else:
            self._admitted.add(machine.metadata.uid)
            status = {"providerID": resources.PROVIDER + machine.metadata.name}
        await self._report(machine, {"state": MachineState.CREATING, **status})

    async def _report(self, machine: FakeMachine, status: Json) -> None:
        meta = machine.metadata
        patch = {"metadata": {"resourceVersion": meta.resource_version}, "status": status}
        await self._api.merge(f"{resources.MACHINES}/{meta.name}/status", patch)

    async def _shut_down(self, machine: FakeMachine) -> None:
        name = machine.metadata.name
        node = await self._api.find(path(CORE, "nodes", name))
        if node is None or node["spec"].get("providerID") == resources.PROVIDER + name:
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
