"""The steps and checks that the tests of existing groups share."""

from dataclasses import replace
from typing import cast

from nodepoolset.conformance.existing_rig import (
    Definition,
    ExistingRig,
)
from nodepoolset.conformance.group_caller import GroupCaller, state_of
from nodepoolset.conformance.harness import Harness
from nodepoolset.errors import Failed
from nodepoolset.rollout.model.provider import Group


def rig_of(run: Harness) -> ExistingRig:
    return cast(ExistingRig, run.rig)


async def define(run: Harness, size: int = 2, suffix: str = "web") -> str:
    return await rig_of(run).define_group(f"{run.name}-{suffix}", size)


async def change_template(ours: GroupCaller) -> tuple[Group, Definition]:
    old = await ours.sees("the group", bool)
    await rig_of(ours.run).change_template(ours.name, "new")
    group = await ours.sees("a new revision", lambda group: group.revision != old.revision)
    return group, await rig_of(ours.run).definition_of(ours.name)


async def expect_recorded(ours: GroupCaller, before: Definition) -> None:
    """The template is the owner's, and the backend reports any setting that it has changed."""
    now = await rig_of(ours.run).definition_of(ours.name)
    assert (now.identity, now.template) == (before.identity, before.template), "not ours to change"
    if (now.limits, now.settings) != (before.limits, before.settings):
        group = await ours.sees("Existing.changed", lambda group: state_of(group).changed)
        assert state_of(group).limits == before.limits, "Existing.limits must be the owner's"


async def expect_restored(ours: GroupCaller, before: Definition) -> None:
    """Only the marks of the claim may differ."""
    await ours.sees("that nothing is changed", lambda group: not state_of(group).changed)
    now = await rig_of(ours.run).definition_of(ours.name)
    assert replace(now, marks=()) == replace(before, marks=()), "the group was not restored"


async def expect_released(run: Harness, group: str, before: Definition) -> None:
    now = await rig_of(run).definition_of(group)
    assert replace(now, marks=()) == replace(before, marks=()), "the group was not restored"
    assert set(now.marks) == set(before.marks), "the group was not released"


async def expect_refused(rival: GroupCaller) -> str:
    """Returns the refusal. The rival can neither claim the group nor release it."""
    before = await rig_of(rival.run).definition_of(rival.name)
    seen = state_of(await rival.sees("a refusal", lambda group: state_of(group).refusal))
    assert not seen.claimed
    try:
        await rival.caller.once(lambda: rival.caller.backend.claim(rival.name, "a"))
    except Failed:
        await rival.restore(release=True)
        assert await rig_of(rival.run).definition_of(rival.name) == before, "another set changed it"
        return seen.refusal or ""
    raise AssertionError("a second set claimed the group")
