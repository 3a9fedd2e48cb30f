"""Holds a pool's update until the sets in `after` have finished the same change."""

from graphlib import CycleError, TopologicalSorter

from nodepoolset.api import names
from nodepoolset.api.after import After
from nodepoolset.api.rollouts import RolloutCause
from nodepoolset.api.status import Reason
from nodepoolset.api.values import seconds
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.leaders import Leader, keys_in_after, values_of
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.quota import Unreadable
from nodepoolset.rollout.model.templates import template_in
from nodepoolset.rollout.model.text import moment, quoted
from nodepoolset.rollout.model.waits import Wait, WaitReason


def mistake_in_after(ctx: PlanContext) -> str | None:
    resource, leaders = ctx.resource, ctx.snapshot.leaders
    namespace = resource.metadata.namespace
    own_pools = {pool.name for pool in resource.spec.node_pools}
    for index, key in enumerate(direct := keys_in_after(resource)):
        leader, field = leaders.get(key), f"spec.after[{index}]"
        if leader is None:
            return f"{field}: there is no NodePoolSet {key}; create it, or remove the entry"
        if isinstance(leader, Unreadable):
            if leader.why:
                return f"{field}: {leader.why}"
        elif not leader.allows(ctx.set_key):
            return (
                f"{field}: NodePoolSet {key} does not allow namespace {namespace}; "
                f"add that to its annotation {names.FOLLOWERS_ANNOTATION}"
            )
        elif own_pools and own_pools.isdisjoint(leader.pools):
            return f"{field}: NodePoolSet {key} has no pool of the same name as one of this set's"
    graph = {key: each.after for key, each in leaders.items() if isinstance(each, Leader)}
    try:
        TopologicalSorter(graph | {ctx.set_key: direct}).prepare()
    except CycleError as error:
        cycle = quoted(" after ".join(reversed(error.args[1])))
        return f"spec.after: the sets wait for each other ({cycle}); remove one of these entries"
    return None


def held_by_leaders(ctx: PlanContext, pool: Pool) -> Wait | None:
    entries = [each for each in ctx.resource.spec.after or () if _orders(ctx, each, pool)]
    if not entries:
        return None
    if mistake := mistake_in_after(ctx):
        return Wait.blocked(Reason.INVALID_SPEC, mistake)
    awaited = (_awaited_of(ctx, each, pool) for each in entries)
    waiting_for = next(filter(None, awaited), None)
    return Wait.expected(WaitReason.LEADER, waiting_for) if waiting_for else None


def _orders(ctx: PlanContext, after: After, pool: Pool) -> bool:
    """Whether the pool has yet to start a change of a field in `matching`, or an unknown one."""
    rollout, desired = pool.ledger.rollout, pool.desired
    if not (rollout and desired) or rollout.cause is not RolloutCause.UPDATE or rollout.started:
        return False
    if rollout.returns or desired.existing or rollout.from_revision == desired.revision:
        return False
    before, fields = (
        ctx.stored_history.template_of(rollout.from_revision),
        after.ordered_fields,
    )
    return before is None or values_of(before, fields) != values_of(desired.stored_template, fields)


def _awaited_of(ctx: PlanContext, after: After, pool: Pool) -> str | None:
    key = after.key_from(ctx.resource.metadata.namespace)
    if not isinstance(leader := ctx.snapshot.leaders.get(key), Leader):
        return f"set {key} to be read"
    if halted := _halted_at_or_before(ctx, key):
        return halted
    # A pool that the other set lacks goes with the pools that both have.
    shared = [each.name for each in ctx.resource.spec.node_pools if each.name in leader.pools]
    awaited = (
        _awaited_of_pool(ctx, after, leader, name)
        for name in ([pool.entry] if pool.entry in shared else shared)
    )
    waiting_for = next(filter(None, awaited), None)
    return waiting_for and f"set {key} {waiting_for}"


def _halted_at_or_before(ctx: PlanContext, first: str) -> str | None:
    keys = [first]
    for key in keys:  # it grows as it is read
        if isinstance(leader := ctx.snapshot.leaders.get(key), Leader):
            if leader.halted:
                return f"set {key}, which {leader.halted}"
            keys += [each for each in leader.after if each not in keys]
    return None


def _awaited_of_pool(ctx: PlanContext, after: After, leader: Leader, name: str) -> str | None:
    spec, theirs = ctx.resource.spec, leader.pools[name]
    [ours] = (template_in(spec, each) for each in spec.node_pools if each.name == name)
    running = values_of(theirs.template, after.ordered_fields)
    for field, value in values_of(ours, after.ordered_fields).items():
        if running[field] != value:
            # `config` may hold text that does not belong in status.
            shown = (
                "config" if field == "config" else f"{field} {quoted(str(value or 'unset'), 80)}"
            )
            return f"to have the same {shown} in pool {name}"
    if theirs.finished_at is None:
        return f"to finish pool {name}"
    ends = theirs.finished_at + seconds(after.soak or "0")
    return None if ctx.set_timer(ends).expired else f"to soak pool {name} until {moment(ends)}"
