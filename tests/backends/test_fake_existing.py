"""The fake backend with groups that someone else defines."""

import asyncio

import pytest

from nodepoolset.backends.fake.resources import GROUPS, MACHINES
from nodepoolset.backends.protocol import Bounds, Failed
from nodepoolset.conformance import ExistingConformance
from nodepoolset.conformance.group_caller import GroupCaller
from tests.support.rigs import blocked, created, on_the_rig

pytestmark = pytest.mark.long


@pytest.fixture
def rig(make_rig):
    return make_rig("fake")


class TestFake(ExistingConformance):
    pass


async def defined(run, size):
    return await GroupCaller.start(run, await run.rig.define_group(f"{run.name}-web", size))


@on_the_rig
async def test_calls_at_once_with_lost_replies_each_make_room(run, rig):
    await rig.fail_operations(True)
    ours = await defined(run, 3)
    await ours.claim()
    old = await ours.sees_running(3)
    await asyncio.gather(*map(ours.remove, old.machines))
    assert (await rig.definition_of(ours.name)).limits == (0, 3)
    await asyncio.gather(*(ours.grow([token]) for token in "abcde"))
    assert (await rig.definition_of(ours.name)).limits == (0, 5)
    assert (await ours.sees_running(5)).existing.limits == (3, 3)
    assert rig.made == 8


@on_the_rig
async def test_a_minimum_that_the_owner_raises_past_the_recorded_maximum_stays(run, rig):
    ours = await defined(run, 1)
    await ours.claim()
    await ours.grow(["a"])
    await run.admin.merge(f"{GROUPS}/{ours.name}", {"spec": {"size": {"min": 2}}})
    await ours.restore()
    group = await ours.sees("both limits", lambda group: group.existing.limits == Bounds(2, 2))
    assert (await rig.definition_of(group.name)).limits == (2, 2)


@on_the_rig
async def test_a_group_that_is_not_claimed_is_not_resized(run, rig):
    ours = await defined(run, 1)
    [machine] = (await ours.sees_running(1)).machines
    for call in (lambda: ours.grow(["a"]), lambda: ours.remove(machine)):
        with pytest.raises(Failed, match="has not claimed"):
            await call()
    assert run.writes == 0


@on_the_rig
async def test_a_machine_from_an_earlier_release_is_outdated_by_a_later_change(run, rig):
    await rig.make_foreign_pool(name := f"{run.name}-web", 1)
    status = {"status": {"builtFrom": None}}
    stored = await run.admin.merge(f"{MACHINES}/{name}-0/status", status)
    since = int(stored["metadata"]["resourceVersion"])
    await run.until(lambda: int(rig.our_vms()[0].metadata.resource_version) > since)
    await rig.change_template(name, "new")
    group = await (await GroupCaller.start(run, name)).sees_running(1)
    assert (group.revision[:4], group.machines[0].revision[:4]) == ("new@", "old@")


@on_the_rig
async def test_a_claimed_group_cannot_be_adopted(run, rig):
    ours = await GroupCaller.start(
        run, await rig.define_group(f"{run.name}-web", 1), of_set="other"
    )
    await ours.claim()
    message = await blocked(run, "InvalidSpec", run.pool("a", adopt=[{"name": ours.name}]))
    assert f"belongs to NodePoolSet {run.name}/other" in message


@on_the_rig
async def test_an_adopted_group_loses_its_size_limits(run, rig):
    name = await rig.define_group(f"{run.name}-web", 2)
    await created(run, run.pool("a", replicas=1, adopt=[{"name": name}]))
    now = await rig.definition_of(name)
    assert (now.size, now.limits, rig.made) == (1, None, 2)
