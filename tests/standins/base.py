"""What the stand-in providers share: their machines are the fake cloud's, and so become Nodes."""

import asyncio
from contextlib import asynccontextmanager
from http import HTTPStatus

from nodepoolset.cluster.api import CORE, ApiError, path, tolerating
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.watch import Watch
from nodepoolset.conformance import Definition
from nodepoolset.rollout.model.provider import Bounds
from tests.support.site import QUICK
from tests.support.vms import (
    CLOUDS,
    GROUPS,
    MACHINES,
    apply_group,
    configure_cloud,
    create_vm,
    read_group,
    register_node,
    watch_vms,
)


class StandIn:
    zones = ("us-east1-b", "us-east1-c")

    def __init__(self, sandbox, namespace, operator_kubeconfig):
        self.sandbox, self.namespace = sandbox, namespace
        self.kubeconfig, self.operator_kubeconfig = sandbox.kubeconfig, operator_kubeconfig
        self.writes = self.made = self.peak = 0
        self.delay = 0
        self.faults = []
        """What the backend did that a real provider would have made it pay for."""
        self._cloud = {"brokenImages": ["broken", "BROKEN"], "controlPlaneVersion": "1.34.3"}
        self._started = set()

    @asynccontextmanager
    async def running(self, api):
        self.api, self.tasks = api, Tasks()
        await self.create_namespace(self.namespace)
        await self.set_cloud()
        self.vms = watch_vms(api)
        self.vms.listeners.append(self._count)
        self.tasks.start(self.vms.run())
        try:
            await self.start()
            yield
            assert self.faults == []
        finally:
            await self.tasks.cancel()
            await self.stop()
            await self.hold_machines(False)
            await api.delete(path("apis/apps/v1", "deployments", namespace=self.namespace))
            await api.delete(
                path(CORE, "pods", namespace=self.namespace), {"gracePeriodSeconds": 0}
            )
            for vm in self.our_vms():
                await api.delete(f"{MACHINES}/{vm.metadata.name}")

    async def start(self):
        pass

    async def stop(self):
        pass

    async def create_namespace(self, name):
        await self.api.create(path(CORE, "namespaces"), {"metadata": {"name": name}})

    async def secret(self, name, **data):
        body = {"metadata": {"name": name}, "stringData": data}
        await self.api.create(path(CORE, "secrets", namespace=self.namespace), body)

    async def set_cloud(self, **spec):
        self._cloud |= spec
        await configure_cloud(self.api, self.namespace, self._cloud)

    async def lag(self, seconds):
        self.delay = seconds

    async def run_out_of_stock(self, out):
        await self.set_cloud(stockoutZones=list(self.zones) if out else [])

    async def hold_machines(self, held):
        await self.set_cloud(
            **{key: "1h" if held else QUICK[key] for key in ("bootTime", "deleteTime")}
        )

    async def join_held_machine(self):
        [vm] = [each for each in self.our_vms() if each.status.state != "Running"]
        await register_node(self.api, vm)
        return vm.provider_id

    async def make_unhealthy(self, node):
        at = path(CORE, "nodes", node, "status")
        conditions = (await self.api.get(at))["status"]["conditions"]
        for each in conditions:
            if each["type"] == "MemoryPressure":
                each["status"] = "True"
        await self.api.merge(at, {"status": {"conditions": conditions}})

    async def begin_deletion(self, at):
        """Deletes the object, with a finalizer that nothing removes."""
        finalizers = (await self.api.get(at))["metadata"].get("finalizers", [])
        await self.api.merge(at, {"metadata": {"finalizers": [*finalizers, "example.com/slow"]}})
        await self.api.delete(at)

    async def names_in(self, *collections):
        found = [item for at in collections for item in await self.api.items(at)]
        return {f"{item['kind']}/{item['metadata']['name']}" for item in found}

    def our_vms(self):
        return [vm for vm in self.vms.items.values() if vm.spec.cloud == self.namespace]

    def _count(self, before, after):
        started = {vm.metadata.uid for vm in self.our_vms() if vm.status.provider_id}
        self.made += len(started - self._started)
        self._started |= started
        self.peak = max(self.peak, len(started))

    async def create_group(self, name, image, labels=(), taints=(), **fields):
        spec = {"cloud": self.namespace, "version": "1.34.0", "machineType": "n2-standard-4"}
        spec |= {"image": image, "bootDiskSizeGB": 100, "labels": dict(labels)}
        return await apply_group(self.api, name, spec | {"taints": list(taints), **fields})

    async def start_vm(self, name, zone, image, labels=(), taints=(), provider_id=None, **fields):
        group = await self.create_group(name, image, labels, taints, **fields)
        with tolerating(HTTPStatus.CONFLICT):
            await create_vm(self.api, group, zone, name=name, provider_id=provider_id)

    async def until_running(self, count):
        async with asyncio.timeout(60):
            while sum(vm.status.state == "Running" for vm in self.our_vms()) < count:
                await asyncio.sleep(0.02)

    def keep_reconciling(self, reconcile, *collections):
        changed = asyncio.Event()
        watches = [Watch(self.api, at, bool) for at in collections]
        for watch in (*watches, self.vms):
            watch.listeners.append(lambda *_: changed.set())
        for watch in watches:
            self.tasks.start(watch.run())

        async def loop():
            while await changed.wait():
                changed.clear()
                await asyncio.sleep(self.delay / 3 + 0.02)
                try:
                    await reconcile()
                except ApiError as error:
                    if error.status not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                        self.faults.append(error.message)
                    changed.set()

        self.tasks.start(loop())
        return changed.set


class FakeRig(StandIn):
    @property
    def backend(self):
        return {"name": "fake", "config": {"cloud": self.namespace}}

    def template(self, image):
        return {"image": image}

    async def lag(self, seconds):
        await self.set_cloud(readLag=f"{seconds}s")

    async def fail_operations(self, failing):
        await self.set_cloud(busyEvery=3 * failing, loseReplyEvery=4 * failing)

    async def begin_cluster_deletion(self):
        await self.begin_deletion(f"{CLOUDS}/{self.namespace}")

    async def provider_objects(self):
        found = [*await self.api.items(GROUPS), *await self.api.items(MACHINES)]
        return {f["metadata"]["name"] for f in found if f["spec"]["cloud"] == self.namespace}

    async def autoscale(self, group, zone, token="auto"):
        found = await read_group(self.api, group)
        assert found.spec.bounds or token != "auto"
        await create_vm(self.api, found, zone, token)

    async def make_foreign_pool(self, name, size):
        await self.create_group(name, "old", zones=self.zones[:1])
        for number in range(size):
            await self.autoscale(name, self.zones[0], str(number))
        await self.until_running(size)

    async def define_group(self, name, size, *, fixed=False):
        count = len(self.our_vms()) + size
        limits = {"min": size, "max": size, "fixed": fixed}
        await self.create_group(name, "old", zones=self.zones[:1], size=limits)
        await self.until_running(count)
        return name

    async def define_fixed_group(self, name, size):
        return await self.define_group(name, size, fixed=True)

    async def change_template(self, group, image):
        await self.api.merge(f"{GROUPS}/{group}", {"spec": {"image": image}})

    async def change_maximum(self, group, most):
        await self.api.merge(f"{GROUPS}/{group}", {"spec": {"size": {"max": most}}})

    async def definition_of(self, group):
        found = await self.api.get(f"{GROUPS}/{group}")
        meta, size = found["metadata"], found["spec"].pop("size", None)
        limits = size and Bounds(size["min"], size["max"])
        vms = [vm for vm in await self.api.items(MACHINES) if vm["spec"]["group"] == group]
        count = sum("deletionTimestamp" not in vm["metadata"] for vm in vms)
        return Definition(
            identity=meta["uid"],
            template=found["spec"],
            size=limits.clamp(count) if limits else count,
            limits=limits,
            settings=size and size["fixed"],
            marks={*meta.get("labels", ()), *meta.get("annotations", ())},
        )

    async def stop(self):
        """Otherwise the cloud would replace the machines of the groups that have a size."""
        for group in await self.api.items(GROUPS):
            if group["spec"]["cloud"] == self.namespace and "size" in group["spec"]:
                await self.api.delete(f"{GROUPS}/{group['metadata']['name']}")
