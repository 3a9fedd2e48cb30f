"""Cluster API as a provider: it runs the controllers at their own pace, at one API version."""

import asyncio
import time
from contextlib import asynccontextmanager
from http import HTTPStatus

from nodepoolset.cluster.api import CORE, path, tolerating
from nodepoolset.cluster.watch import Watch
from nodepoolset.conformance import Definition
from tests.standins import kubeadm
from tests.standins.aws_instance_types import capacity_of
from tests.standins.base import StandIn
from tests.standins.cluster_api_controllers import (
    CONTROLLERS,
    DEPLOYMENT_LABEL,
    GROUP,
    UNINITIALIZED,
    annotations_of,
    is_hooked,
    name_of,
)
from tests.standins.cluster_api_controllers import condition as condition
from tests.standins.cluster_api_topology import Topology, deployment_name, entries_of

INFRASTRUCTURE = f"infrastructure.{GROUP}"
KINDS = ("machinedeployments", "machinesets", "machines")
MIN_SIZE = f"{GROUP}/cluster-api-autoscaler-node-group-min-size"
MAX_SIZE = f"{GROUP}/cluster-api-autoscaler-node-group-max-size"
REAL_INTERVAL = 1.0


def capi(kind, metadata, spec):
    return {"apiVersion": f"{GROUP}/v1beta2", "kind": kind, "metadata": metadata, "spec": spec}


def deployment(name, cluster, machine, replicas):
    labels = {f"{GROUP}/cluster-name": cluster, DEPLOYMENT_LABEL: name}
    template = {"metadata": {"labels": labels}, "spec": {"clusterName": cluster, **machine}}
    spec = {"clusterName": cluster, "replicas": replicas, "selector": {"matchLabels": labels}}
    return capi("MachineDeployment", {"name": name}, spec | {"template": template})


def _in_v1beta1(value):
    if not isinstance(value, dict):
        return value
    result = {key: _in_v1beta1(each) for key, each in value.items()}
    if "apiGroup" in result:
        result["apiVersion"] = f"{result.pop('apiGroup')}/v1beta2"
    return result


async def serve(api, *versions):
    """Makes the CRDs serve only these versions, and store the first."""
    plurals = [each.kind for each in CONTROLLERS]
    for plural in plurals:
        at = path("apis/apiextensions.k8s.io/v1", "customresourcedefinitions", f"{plural}.{GROUP}")
        listed = (await api.get(at))["spec"]["versions"]
        changes = [
            {"op": "replace", "path": f"/spec/versions/{index}/{key}", "value": each["name"] in on}
            for index, each in enumerate(listed)
            for key, on in (("served", versions), ("storage", versions[:1]))
        ]
        await api.patch(at, changes)
    async with asyncio.timeout(60):
        for version in ("v1beta1", "v1beta2"):
            wanted = set(plurals) if version in versions else set()
            while await _plurals_at(api, version) & set(plurals) != wanted:
                await asyncio.sleep(0.05)


async def _plurals_at(api, version):
    found = await api.find(f"/apis/{GROUP}/{version}") or {"resources": ()}
    return {each["name"] for each in found["resources"]}


def _is_paused(item):
    paused = item["kind"] == "Cluster" and item["spec"].get("paused")
    return paused or f"{GROUP}/paused" in annotations_of(item)


class Controllers(StandIn):
    interval = REAL_INTERVAL
    """Each object is reconciled at most once in this time. `lag` raises it too."""
    serves_v1beta1 = False
    """Set it before the rig runs. Like Cluster API 1.8, it then has only the old conditions."""
    preflight_fails = False
    stalled = ()
    """The kinds, such as "machinesets", whose controller does nothing. Set it with `stall`."""

    @property
    def machine_namespace(self):
        return self.namespace

    def path(self, kind, name=""):
        api = f"apis/{GROUP}/{'v1beta1' if self.serves_v1beta1 else 'v1beta2'}"
        return path(api, kind, name, namespace=self.machine_namespace)

    def as_served(self, body):
        """Turns what `capi` or `deployment` returns into the version that the rig serves."""
        if not self.serves_v1beta1:
            return body
        spec = _in_v1beta1(body["spec"])
        spec |= spec.pop("rollout", {})
        return body | {"apiVersion": f"{GROUP}/v1beta1", "spec": spec}

    @asynccontextmanager
    async def running(self, api):
        self._reconciled, self._requeue_at = {}, float("inf")
        self.joined = Watch(api, path(CORE, "nodes"), dict)
        try:
            if self.serves_v1beta1:
                await serve(api, "v1beta1")
            async with super().running(api):
                yield
        finally:
            if self.serves_v1beta1:
                await serve(api, "v1beta2", "v1beta1")

    def keep_reconciling(self, reconcile, *collections):
        self._wake = super().keep_reconciling(reconcile, self.path("clusters"), *collections)
        self.joined.listeners.append(lambda *_: self._wake())
        self.tasks.start(self.joined.run())
        return self._wake

    def stall(self, *kinds):
        """With no kinds, all controllers go on."""
        self.stalled = kinds
        self._wake()

    async def fail_operations(self, failing):
        self.preflight_fails = failing
        self._wake()

    def requeue(self, seconds):
        now = time.monotonic()
        if not now < self._requeue_at <= now + seconds:
            self._requeue_at = now + seconds
            asyncio.get_running_loop().call_later(seconds, self._wake)

    async def reconcile(self):
        objects = {each.kind: await self.api.items(self.path(each.kind)) for each in CONTROLLERS}
        if any(map(_is_paused, objects["clusters"])):
            return
        for controller in (each(self) for each in CONTROLLERS):
            for item in objects[controller.kind]:
                idle = controller.kind in self.stalled or _is_paused(item)
                if not idle and self._is_due(item, controller.inputs(item, objects)):
                    await controller.reconcile(item, objects)

    def _is_due(self, item, inputs):
        uid, now = item["metadata"]["uid"], time.monotonic()
        last, seen = self._reconciled.get(uid, (float("-inf"), None))
        if (left := last + max(self.interval, self.delay) - now) > 0:
            self.requeue(left)
            return False
        if inputs != seen:
            self._reconciled[uid] = (now, inputs)
        return True

    async def missing_template(self, owner):
        """What a MachineDeployment or a MachineSet refers to in vain, in Cluster API's words."""

    async def autoscale(self, group, zone):
        found = await self.api.items(self.path("machinedeployments"))
        [one] = [
            d
            for d in found
            if name_of(d).startswith(group) and self.zone_of(d["spec"]["template"]) == zone
        ]
        assert one["spec"]["replicas"] < int(annotations_of(one)[MAX_SIZE])
        more = {"spec": {"replicas": one["spec"]["replicas"] + 1}}
        await self.api.merge(self.path("machinedeployments", name_of(one)), more)

    def zone_of(self, machine):
        return machine["spec"].get("failureDomain", self.zones[0])


class ClusterApiRig(Controllers):
    reports_capacity = False
    """As the AWS provider's controller of templates does: CPUs and memory, but never GPUs."""

    @property
    def backend(self):
        return {"name": "cluster-api", "config": {"clusterName": "prod"}}

    def template(self, image):
        config = {"infrastructureTemplate": {"kind": "AWSMachineTemplate", "name": "base"}}
        return {"image": image, "config": config | {"bootstrapTemplate": {"name": "join"}}}

    def templates(self, name=""):
        return path(
            f"apis/{INFRASTRUCTURE}/v1beta2", "awsmachinetemplates", name, namespace=self.namespace
        )

    async def make_template(self, name, **fields):
        spec = {"template": {"spec": {"instanceType": "m5.large", "sshKeyName": "ops", **fields}}}
        body = {"apiVersion": f"{INFRASTRUCTURE}/v1beta2", "kind": "AWSMachineTemplate"}
        await self.api.create(self.templates(), body | {"metadata": {"name": name}, "spec": spec})

    async def start(self):
        await self.secret("prod-kubeconfig", value=self.kubeconfig.read_text())
        await self.api.create(
            self.path("clusters"),
            self.as_served(capi("Cluster", {"name": "prod"}, {"paused": False})),
        )
        await self.make_template("base")
        await kubeadm.make_template(self.api, self.namespace, "join")
        self._topology, self.images = Topology(self), {}
        self.keep_reconciling(self.reconcile, *map(self.path, KINDS))

    async def reconcile(self):
        await self._topology.reconcile()
        await super().reconcile()
        for each in await self.api.items(self.templates()) if self.reports_capacity else ():
            if not each.get("status", {}).get("capacity"):
                status = {"capacity": capacity_of(each["spec"]["template"]["spec"]["instanceType"])}
                await self.api.merge(f"{self.templates(name_of(each))}/status", {"status": status})

    async def begin_cluster_deletion(self):
        await self.begin_deletion(self.path("clusters", "prod"))

    async def provider_objects(self):
        templates = (self.templates(), kubeadm.templates(self.namespace))
        return await self.names_in(*templates, *map(self.path, KINDS))

    async def boot(self, machine):
        template = await self.api.get(self.templates(machine["spec"]["infrastructureRef"]["name"]))
        image = template["spec"]["template"]["spec"].get("ami", {}).get("id")
        self.images[name_of(machine)] = image
        labels, own = await kubeadm.registration_of(self.api, machine)
        taints = [*own, UNINITIALIZED]
        size = {}
        if self.reports_capacity:
            size = {
                "allocatable": capacity_of(template["spec"]["template"]["spec"]["instanceType"])
            }
        await self.start_vm(name_of(machine), self.zone_of(machine), image, labels, taints, **size)

    async def missing_template(self, owner):
        reference = owner["spec"]["template"]["spec"]["infrastructureRef"]
        found = await self.api.find(self.templates(reference["name"]))
        return None if found else f"{reference['kind']} does not exist"

    def _machine(self, template):
        join = {
            "apiGroup": "bootstrap.cluster.x-k8s.io",
            "kind": "KubeadmConfigTemplate",
            "name": "join",
        }
        aws = {"apiGroup": INFRASTRUCTURE, "kind": "AWSMachineTemplate", "name": template}
        return {
            "version": "v1.33.0",
            "failureDomain": self.zones[0],
            "bootstrap": {"configRef": join},
            "infrastructureRef": aws,
        }

    async def make_foreign_pool(self, name, size, **fields):
        await self.make_template(f"{name}-aws", ami={"id": "old"}, **fields)
        body = deployment(name, "prod", self._machine(f"{name}-aws"), size)
        await self.api.create(self.path("machinedeployments"), self.as_served(body))
        await self.until_running(size)

    def manifest(self, name, template, replicas=None):
        """A MachineDeployment with the strategy OnDelete."""
        body = deployment(name, "prod", self._machine(template), replicas)
        if replicas is None:
            del body["spec"]["replicas"]
        body["spec"]["rollout"] = {"strategy": {"type": "OnDelete"}}
        return self.as_served(body)

    async def template_with(self, image):
        with tolerating(HTTPStatus.CONFLICT):
            await self.make_template(image, ami={"id": image})
        return image

    async def define_group(self, name, size):
        count = len(self.our_vms()) + size
        body = self.manifest(name, await self.template_with("old"), size)
        await self.api.create(self.path("machinedeployments"), body)
        await self.until_running(count)
        return name

    async def define_fixed_group(self, name, size):
        return await self.define_in_topology(name, size, replicas=size)

    async def define_in_topology(self, name, size, **fields):
        count, group = len(self.our_vms()) + size, deployment_name(name)
        await self._set_entry({"name": name, "class": "worker", **fields}, "old")
        at = self.path("machinedeployments", group)
        async with asyncio.timeout(60):
            while not await self.api.find(at):
                await asyncio.sleep(0.02)
        await self.api.merge(at, {"spec": {"replicas": size}})
        await self.until_running(count)
        return group

    async def _entries(self):
        found = entries_of(await self.api.get(self.path("clusters", "prod")))
        return {deployment_name(each["name"]): each for each in found}

    async def _set_entry(self, entry, image):
        entry = entry | {"variables": {"overrides": [{"name": "image", "value": image}]}}
        entries = await self._entries() | {deployment_name(entry["name"]): entry}
        topology = {"class": "aws"} if self.serves_v1beta1 else {"classRef": {"name": "aws"}}
        topology |= {"version": "v1.33.0", "workers": {"machineDeployments": [*entries.values()]}}
        await self.api.merge(self.path("clusters", "prod"), {"spec": {"topology": topology}})

    async def definition_of(self, group):
        """A removal lowers the replicas while a hook holds the Machine, so this waits for hooks."""
        async with asyncio.timeout(60):
            while any(map(is_hooked, await self.api.items(self.path("machines")))):
                await asyncio.sleep(0.05)
        found = await self.api.get(self.path("machinedeployments", group))
        metadata, spec = found["metadata"], found["spec"]
        return Definition(
            identity=metadata["uid"],
            template=spec.pop("template"),
            size=spec.pop("replicas"),
            limits=None,
            settings=spec,
            marks={*metadata.get("labels", ()), *annotations_of(found)},
        )

    async def change_template(self, group, image):
        if entry := (await self._entries()).get(group):
            at = self.path("machinedeployments", group)
            before = (await self.api.get(at))["spec"]["template"]
            await self._set_entry(entry, image)
            async with asyncio.timeout(60):
                while (await self.api.get(at))["spec"]["template"] == before:
                    await asyncio.sleep(0.02)
        else:
            machine = {"infrastructureRef": {"name": await self.template_with(image)}}
            patch = {"spec": {"template": {"spec": machine}}}
            await self.api.merge(self.path("machinedeployments", group), patch)
