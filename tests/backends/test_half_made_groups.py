"""A Cluster API group is several objects. The operator dies between two, and the spec changes."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from nodepoolset.backends.cluster_api.backend import ClusterApiBackend
from nodepoolset.backends.cluster_api.units import RECORD, Record, annotations_of, name_of
from tests.support.rigs import created, on_the_rig, restarted


@pytest.fixture
def rig(make_rig):
    return make_rig("cluster-api")


@asynccontextmanager
async def hanging_after(method):
    """Ends once the backend hangs, at the end of its first such call."""
    real, hung = getattr(ClusterApiBackend, method), asyncio.Event()

    async def hanging(*given):
        await real(*given)
        hung.set()
        await asyncio.Future()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ClusterApiBackend, method, hanging)
        yield
        async with asyncio.timeout(60):
            await hung.wait()


@on_the_rig
async def test_a_group_is_finished_in_fewer_zones_than_it_was_begun_for(run, rig):
    await run.apply(run.pool("a", zones=list(rig.zones)))
    async with hanging_after("_create"):
        run.start_operator()
    async with restarted(run) as again:
        await created(again, run.pool("a"))
        assert len(await rig.api.items(rig.path("machinedeployments"))) == 1


@on_the_rig
async def test_a_group_begun_for_an_earlier_template_is_deleted(run, rig):
    old, new = (run.pool("a", image, zones=list(rig.zones)) for image in ("old", "new"))
    await run.apply(old)
    async with hanging_after("new_owners"):
        run.start_operator()
    async with restarted(run) as again:
        await created(again, new)
        assert len(await rig.api.items(rig.path("machinedeployments"))) == len(rig.zones)
        assert len(await rig.api.items(rig.templates())) == 2  # the user's, and one copy


@on_the_rig
async def test_a_group_that_has_lost_its_head_is_drained_and_replaced(run, rig):
    scaling = {"minReplicas": 1, "maxReplicas": 2}
    pool = run.pool("a", zones=list(rig.zones), replicas=1, autoscaling=scaling)
    await created(run, pool)
    await run.deploy(1)
    old = set(run.nodes())
    async with restarted(run) as again:
        found = await rig.api.items(rig.path("machinedeployments"))
        [head] = [each for each in found if not each["spec"]["replicas"]]
        assert Record.model_validate_json(annotations_of(head)[RECORD]).head
        await rig.api.delete(f"{rig.path('machinedeployments')}/{name_of(head)}")
        await created(again, pool, maxTotalSurge=9)
        await again.until(lambda: old.isdisjoint(again.nodes()))
        assert (len(again.nodes()), again.undrained) == (1, [])
        assert len(await rig.api.items(rig.path("machinedeployments"))) == len(rig.zones)


@on_the_rig
@pytest.mark.long
async def test_a_revert_does_not_take_up_a_half_deleted_group(run, rig):
    old, new = (run.pool("a", image, zones=list(rig.zones)) for image in ("old", "new"))
    [first] = (await created(run, old)).status.pools[0].groups
    async with hanging_after("clean_up"):
        await run.apply(new)
    async with restarted(run) as again:
        [last] = (await created(again, old)).status.pools[0].groups
        assert (last.revision, last.size) == (first.revision, 2)
        assert last.name != first.name
        assert len(await rig.api.items(rig.path("machinedeployments"))) == len(rig.zones)
