"""The optional tests, for a backend that rolls groups which someone else defines."""

from dataclasses import replace

from nodepoolset.api.status import Phase
from nodepoolset.conformance.caller import Caller
from nodepoolset.conformance.existing_rig import (
    ChangesLimits,
    FixesSizes,
    MakesGroups,
)
from nodepoolset.conformance.existing_rollouts import ExistingRollouts
from nodepoolset.conformance.existing_steps import (
    change_template,
    define,
    expect_recorded,
    expect_refused,
    expect_released,
    expect_restored,
    rig_of,
)
from nodepoolset.conformance.group_caller import GroupCaller, ids_of, state_of
from nodepoolset.conformance.harness import Harness
from nodepoolset.conformance.running import controls, on_the_rig

_TOKENS = [letter * 10 for letter in "abc"]


class ExistingConformance(ExistingRollouts):
    """These tests call the backend directly. Those of the base class run the operator."""

    @on_the_rig
    async def test_existing_groups_are_listed(self, run: Harness) -> None:
        name, _ = await define(run), await define(run, 1, "unlisted")
        before, writes = await rig_of(run).definition_of(name), run.writes
        caller = await Caller.start(run, existing={name: "a", f"{run.name}-missing": "b"})
        group = await GroupCaller(run, caller, name).sees_running(2)
        assert [(g.name, g.pool) for g in await caller.observe_until(bool)] == [(name, "a")]
        state = state_of(group)
        assert (state.claimed, state.changed, state.refusal) == (False, False, None)
        assert (state.limits, state.fixed_size) == (before.limits, None)
        assert group.revision
        assert {(m.revision, m.zone) for m in group.machines} == {(group.revision, *group.zones)}
        assert group.zones == (run.rig.zones[0],)
        await run.until(lambda: all(run.node(each.provider_id) for each in group.machines))
        assert run.writes == writes, "observe wrote to the provider"

    @on_the_rig
    async def test_only_one_set_claims_an_existing_group(self, run: Harness) -> None:
        name = await define(run)
        before = await rig_of(run).definition_of(name)
        ours = await GroupCaller.start(run, name)
        group = await ours.claim()
        assert (group.pool, state_of(group).refusal) == ("a", None)
        await expect_restored(ours, before)

        rival = await GroupCaller.start(run, name, of_set="rival")
        assert f"{run.name}/{run.name}" in await expect_refused(rival)

        await ours.restore(release=True)
        await ours.sees("the release", lambda group: not state_of(group).claimed)
        await expect_released(run, name, before)
        await rival.sees("no refusal", lambda group: not state_of(group).refusal)
        await rival.claim()

    @on_the_rig
    async def test_a_group_that_an_operator_made_is_refused(self, run: Harness) -> None:
        controls(run, MakesGroups)
        await run.apply(run.pool("a", replicas=1))
        run.start_operator()
        [group] = (await run.reaches(Phase.READY)).status.pools[0].groups
        await run.kill_operator()
        await expect_refused(await GroupCaller.start(run, group.name, of_set="rival"))

    @on_the_rig
    async def test_each_machine_keeps_the_revision_it_was_built_from(self, run: Harness) -> None:
        ours = await GroupCaller.start(run, await define(run))
        await ours.claim()
        old = await ours.sees_running(2)
        new, _ = await change_template(ours)
        await ours.grow(_TOKENS[:1])
        await ours.sees_running(3)

        group = await (await ours.restarted()).sees_running(3)
        [added] = ids_of(group) - ids_of(old)
        expected = dict.fromkeys(ids_of(old), old.revision) | {added: new.revision}
        assert {each.id: each.revision for each in group.machines} == expected, "wrong revisions"
        assert group.revision == new.revision

    @on_the_rig
    async def test_growth_past_the_maximum_can_be_repeated(self, run: Harness) -> None:
        ours = await GroupCaller.start(run, await define(run))
        await ours.claim()
        old = await ours.sees_running(2)
        _, before = await change_template(ours)
        await ours.grow(_TOKENS[:2])
        ours = await ours.restarted()
        await ours.sees("the group", bool)
        await ours.grow(_TOKENS[1:])
        assert (await rig_of(run).definition_of(ours.name)).size == 5, "one machine per token"

        group = await ours.sees_running(5)
        added = [each for each in group.machines if each.id not in ids_of(old)]
        assert sorted(each.token or "" for each in added) == _TOKENS
        await run.until(lambda: all(run.node(each.provider_id) for each in added))
        await expect_recorded(ours, before)
        assert run.rig.made == 5

    @on_the_rig
    async def test_one_machine_is_removed_below_the_minimum(self, run: Harness) -> None:
        ours = await GroupCaller.start(run, await define(run, 3))
        before = await rig_of(run).definition_of(ours.name)
        await ours.claim()
        old = await ours.sees_running(3)
        middle = sorted(old.machines, key=lambda each: each.id)[1]
        await ours.remove(middle)
        assert (await rig_of(run).definition_of(ours.name)).size == 2, (
            "the group must shrink by one"
        )
        assert ids_of(await ours.sees_running(2)) == ids_of(old) - {middle.id}, "the wrong machine"

        await ours.remove(middle)
        await expect_recorded(ours, before)
        assert ((await rig_of(run).definition_of(ours.name)).size, run.rig.made) == (2, 3)

    @on_the_rig
    async def test_a_new_instance_restores_the_settings(self, run: Harness) -> None:
        ours = await GroupCaller.start(run, await define(run))
        await ours.claim()
        first, second = (await ours.sees_running(2)).machines
        _, before = await change_template(ours)
        await ours.remove(first)
        await ours.sees_running(1)
        await ours.grow(_TOKENS[:2])
        await ours.sees_running(3)
        await ours.remove(second)
        left = await ours.sees_running(2, without=second)

        ours = await ours.restarted()
        await ours.sees("the claim", lambda group: state_of(group).claimed)
        await expect_recorded(ours, before)
        await ours.restore()
        await expect_restored(ours, before)
        group = await ours.sees_running(2)
        assert (ids_of(group), state_of(group).claimed, run.rig.made) == (ids_of(left), True, 4)

    @on_the_rig
    async def test_restoring_removes_no_machine(self, run: Harness) -> None:
        ours = await GroupCaller.start(run, await define(run))
        await ours.claim()
        await ours.grow(_TOKENS[:1])
        grown = await ours.sees_running(3)
        await ours.restore(release=True)
        assert (await rig_of(run).definition_of(ours.name)).size == 3, "restore shrank the group"
        group = await ours.sees("the release", lambda group: not state_of(group).claimed)
        assert ids_of(group) == ids_of(grown)

    @on_the_rig
    async def test_a_later_change_by_the_owner_wins(self, run: Harness) -> None:
        owner = controls(run, ChangesLimits)
        ours = await GroupCaller.start(run, await define(run))
        await ours.claim()
        first, _ = (await ours.sees_running(2)).machines
        _, before = await change_template(ours)
        await ours.grow(_TOKENS[:1])
        await ours.sees_running(3)
        await owner.change_maximum(ours.name, 7)
        assert before.limits
        limits = before.limits._replace(most=7)
        await ours.sees("the owner's new maximum", lambda group: state_of(group).limits == limits)
        await ours.remove(first)
        await ours.sees_running(2, without=first)
        await ours.restore()
        await expect_restored(ours, replace(before, limits=limits))

    @on_the_rig
    async def test_a_group_that_is_no_longer_listed_is_released(self, run: Harness) -> None:
        ours = await GroupCaller.start(run, await define(run))
        await ours.sees_running(2)
        group, before = await change_template(ours)
        await ours.claim()
        await ours.grow(_TOKENS[:1])
        await ours.sees_running(3)
        await ours.remove(group.machines[0])
        await ours.sees_running(2, without=group.machines[0])

        ours = await ours.restarted(listed=False)
        group = await ours.sees("the claimed group", bool)
        assert (group.pool, state_of(group).claimed, len(group.machines)) == ("a", True, 2)
        await ours.restore(release=True)
        await expect_released(run, ours.name, before)
        await ours.caller.observe_until(lambda groups: not groups, "that the set has no group")
        await replace(ours, name=f"{run.name}-missing").restore(release=True)

    @on_the_rig
    async def test_a_group_of_fixed_size_replaces_a_removed_machine(self, run: Harness) -> None:
        name = await controls(run, FixesSizes).define_fixed_group(f"{run.name}-fixed", 2)
        ours = await GroupCaller.start(run, name)
        old = await ours.sees_running(2)
        assert state_of(old).fixed_size == 2, "Existing.fixed_size must be set"
        assert state_of(old).why_fixed
        new, before = await change_template(ours)
        await ours.claim()
        kept, removed = old.machines
        await ours.remove(removed)
        group = await ours.sees_running(2, without=removed)
        await ours.remove(removed)
        revisions = {each.id == kept.id: each.revision for each in group.machines}
        assert revisions == {True: old.revision, False: new.revision}, "wrong revisions"
        assert (state_of(group).fixed_size, run.rig.made) == (2, 3)
        await ours.restore(release=True)
        await expect_released(run, name, before)
