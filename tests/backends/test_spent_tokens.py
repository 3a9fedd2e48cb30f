"""The operator dies after asking for a machine, which someone deletes before it is back."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from nodepoolset.api import names
from nodepoolset.backends.fake.resources import MACHINES
from nodepoolset.cluster.api import OURS, path
from nodepoolset.cluster.watch import Watch
from tests.support.rigs import created, on_the_rig, restarted

FOREIGN_HOOK = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup"


@pytest.fixture
def rig(make_rig, request):
    return make_rig(request.param)


@asynccontextmanager
async def died_asking(run):
    """Yields a harness for the next operator, and the node that the first never stored."""
    statuses, sets = [], Watch(run.admin, path(OURS, names.PLURAL, namespace=run.name), dict)
    sets.listeners.append(lambda _, after: after and statuses.append(after["status"]))
    run.tasks.start(sets.run())
    await run.until(lambda: sets.current)
    await created(run, run.pool("a", replicas=1))
    [node] = run.nodes()
    asking = next(status for status in statuses if "'Growing'" in str(status))
    at = path(OURS, names.PLURAL, run.name, "status", namespace=run.name)
    async with restarted(run) as again:
        await run.admin.patch(at, [{"op": "replace", "path": "/status", "value": asking}])
        yield again, node


async def vanished(rig, at):
    async with asyncio.timeout(60):
        while await rig.api.find(at):
            await asyncio.sleep(0.02)


@pytest.mark.parametrize("rig", ["gke", "cluster-api"], indirect=True)
@on_the_rig
async def test_the_pool_gets_another_machine(run, rig):
    async with died_asking(run) as (again, gone):
        if rig.backend["name"] == "gke":
            rig.compute.repeats_after = 600
            machine = f"{MACHINES}/{gone}"
        else:
            machine = rig.path("machines", gone)
        await rig.api.delete(machine)
        await vanished(rig, machine)
        await again.until(lambda: gone not in rig.vms.items)

        await created(again, run.pool("a", replicas=1))
        assert (rig.made, len(again.nodes()), gone in again.nodes()) == (2, 1, False)


@pytest.mark.parametrize("rig", ["cluster-api"], indirect=True)
@on_the_rig
async def test_a_machine_that_the_machine_set_replaces_too_leaves_no_surplus(run, rig):
    async with died_asking(run) as (again, going):
        machine = rig.path("machines", going)
        marks = {FOREIGN_HOOK: "", "machine.cluster.x-k8s.io/exclude-node-draining": ""}
        await rig.api.merge(machine, {"metadata": {"annotations": marks}})
        await rig.api.delete(machine)
        await again.apply(run.pool("a", replicas=1))
        again.start_operator()
        await again.until(lambda: len(again.nodes()) == 2)

        await rig.api.merge(machine, {"metadata": {"annotations": {FOREIGN_HOOK: None}}})
        await vanished(rig, machine)
        await again.reaches("Ready")
        await again.until(lambda: len(again.nodes()) == 1)
        [deployment] = await rig.api.items(rig.path("machinedeployments"))
        assert (deployment["spec"]["replicas"], rig.faults) == (1, [])
