"""Reads the size that a backend reports, with no planner."""

from dataclasses import replace

from nodepoolset.conformance.caller import Caller
from nodepoolset.conformance.calls import first_group


async def with_a_group(run, *, needs_sizes=True, **template):
    """Returns a caller whose backend has made one empty group, with these template fields."""
    caller, group = await Caller.start(run, needs_sizes=needs_sizes), first_group(run)
    group = replace(group, template=replace(group.template, **template))
    await caller.observe_until(lambda groups: groups == ())
    await caller.once(lambda: caller.backend.ensure(group))
    return caller


async def group_of(caller, condition=bool):
    [group] = await caller.observe_until(lambda groups: groups and condition(groups[0]))
    return group


async def sized_group_of(caller):
    return await group_of(caller, lambda group: group.machine_size)
