"""A test's view of one MachineDeployment that someone else defines, and its owner's edits."""

from itertools import count

import pytest

from nodepoolset.cluster.watch import Watch
from tests.standins.cluster_api import KINDS
from tests.standins.cluster_api_controllers import REVISION, annotations_of, is_deleting, name_of

_pokes = count()


def at_both_versions(test):
    @pytest.mark.parametrize(
        "version", ["v1beta2", pytest.param("v1beta1", marks=pytest.mark.long)]
    )
    def at_version(rig, version):
        rig.serves_v1beta1 = version == "v1beta1"
        test(rig)

    return at_version


class Deployment:
    """The rig must have no other MachineDeployment."""

    def __init__(self, run, name):
        self.run, self.rig, self.name = run, run.rig, name
        self.path = self.rig.path("machinedeployments", name)
        self.watches = [Watch(self.rig.api, self.rig.path(kind), dict) for kind in KINDS]
        self.machines = self.watches[2].items.values()

    @classmethod
    async def define(cls, run, size):
        return await cls.watch(run, await run.rig.define_group("web", size))

    @classmethod
    async def watch(cls, run, name):
        self = cls(run, name)
        for watch in self.watches:
            run.rig.tasks.start(watch.run())
        await run.until(lambda: all(watch.current for watch in self.watches))
        await self.settles([self.replicas])
        return self

    @property
    def item(self):
        [found] = self.watches[0].items.values()
        return found

    @property
    def replicas(self):
        return self.item["spec"]["replicas"]

    @property
    def sets(self):
        """Oldest first."""
        return sorted(self.watches[1].items.values(), key=name_of)

    @property
    def sizes(self):
        return [each["spec"]["replicas"] for each in self.sets]

    def machines_of(self, number):
        prefix = f"{self.name}-{number}-"
        return sorted(name for name in map(name_of, self.machines) if name.startswith(prefix))

    @property
    def images(self):
        return sorted(self.rig.images[vm.metadata.name] for vm in self.rig.our_vms())

    @property
    def marks(self):
        """The keys of the operator's annotations on it and on its Machines."""
        pairs = (pair for m in (self.item, *self.machines) for pair in annotations_of(m).items())
        return {key for key, value in pairs if "nodepoolset" in key + value}

    async def settles(self, sizes):
        """Until the MachineSets have these replicas, and that many Machines with a Node."""

        def is_settled():
            counts = [len(self.machines_of(number)) for number in range(len(self.sets))]
            reported = [each.get("status", {}).get("replicas") for each in self.sets]
            joined = (
                "nodeRef" in m.get("status", {}) and not is_deleting(m) for m in self.machines
            )
            return self.sizes == counts == reported == sizes and all(joined)

        await self.run.until(is_settled)

    async def is_reconciled(self):
        """Until a reconcile of the MachineDeployment that starts after this call has ended."""
        for _ in range(2):
            value = str(next(_pokes))
            await self.annotate({"poke": value})
            await self.run.until(
                lambda value=value: any(annotations_of(s).get("poke") == value for s in self.sets)
            )

    async def patch(self, **spec):
        await self.rig.api.merge(self.path, {"spec": spec})

    async def annotate(self, annotations):
        await self.rig.api.merge(self.path, {"metadata": {"annotations": annotations}})

    async def annotate_machine(self, name, annotations):
        at = self.rig.path("machines", name)
        await self.rig.api.merge(at, {"metadata": {"annotations": annotations}})

    async def change_template(self, image, sizes):
        def latest():
            return max(int(annotations_of(each)[REVISION]) for each in self.sets)

        before = latest()
        await self.rig.change_template(self.name, image)
        await self.run.until(lambda: latest() > before)
        await self.settles(sizes)
