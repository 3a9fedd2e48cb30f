"""Whole rollouts of an existing group, by an operator that crashes after every write."""

from dataclasses import replace

from nodepoolset.api import names
from nodepoolset.api.status import Phase
from nodepoolset.cluster.api import OURS, Json, path
from nodepoolset.conformance.existing_rig import FixesSizes
from nodepoolset.conformance.existing_steps import define, expect_released, rig_of
from nodepoolset.conformance.harness import Harness
from nodepoolset.conformance.running import controls, on_the_rig


async def _roll_and_release(run: Harness, group: str, rolling: Json) -> None:
    strategy = {"rollingUpdate": rolling}
    unclaimed = await rig_of(run).definition_of(group)
    await run.apply({"name": "a", "existing": [group], "updateStrategy": strategy})
    run.start_operator(crashing=True)
    await run.reaches(Phase.READY)
    await run.deploy(3)
    old = set(run.nodes())
    assert (len(old), run.rig.made) == (2, 2)

    await run.kill_operator()  # so that `before` holds no setting of the rollout
    await rig_of(run).change_template(group, "new")
    before = replace(await rig_of(run).definition_of(group), marks=unclaimed.marks)
    run.start_operator(crashing=True)
    await run.until(lambda: len(run.nodes()) == 2 and old.isdisjoint(run.nodes()))
    await run.reaches(Phase.READY)
    assert (run.rig.made, run.fewest_ready, run.undrained) == (4, 2, [])

    await run.admin.delete(path(OURS, names.PLURAL, run.name, namespace=run.name))
    await run.until(lambda: run.resource() is None)
    await expect_released(run, group, before)


class ExistingRollouts:
    @on_the_rig
    async def test_an_existing_group_rolls_through_crashes(self, run: Harness) -> None:
        await _roll_and_release(run, await define(run), {"maxSurge": 1, "maxUnavailable": 0})
        assert run.rig.peak == 3

    @on_the_rig
    async def test_a_group_of_fixed_size_rolls_through_crashes(self, run: Harness) -> None:
        group = await controls(run, FixesSizes).define_fixed_group(f"{run.name}-fixed", 2)
        await _roll_and_release(run, group, {"maxSurge": 0, "maxUnavailable": 1})
