"""Which pools may be created or updated now."""

from collections import Counter

from nodepoolset.api.rollouts import CheckResult, RolloutCause
from nodepoolset.api.status import Reason, Slot
from nodepoolset.rollout.drain.update_jobs import why_job_cannot_run
from nodepoolset.rollout.gates.after import held_by_leaders
from nodepoolset.rollout.gates.approval import await_approval, is_awaited, is_unapproved
from nodepoolset.rollout.gates.hooks import why_rollout_hooks_cannot_run
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.member import by_zone
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import holds_back_others, is_overdue, record_progress
from nodepoolset.rollout.model.text import counted, named
from nodepoolset.rollout.model.waits import Wait, WaitReason
from nodepoolset.rollout.pools.rollback import is_urgent
from nodepoolset.rollout.strategy.registry import STRATEGIES


def assign_slots(ctx: PlanContext) -> None:
    for pool in ctx.pools:
        if pool.ledger.slot and gives_slot_back(ctx, pool):
            pool.ledger.slot, pool.ledger.slot_lent = None, False
    waiting = [
        p for p in ctx.pools if not (p.ledger.slot or p.observed.frozen) and _wants_a_slot(p)
    ]
    bad_hooks = {p: wait for p in waiting if (wait := _why_jobs_cannot_run(ctx, p))}
    for pool in sorted(ctx.pools, key=_place_in_queue):
        if pool.ledger.slot_lent:
            pool.ledger.slot_lent = not _has_a_free_slot(ctx)
        elif pool in bad_hooks:
            pool.report.add(bad_hooks[pool])
        elif pool in waiting:
            _start_or_wait(ctx, pool, list(bad_hooks))
    for pool in ctx.pools:
        if pool.ledger.slot_lent:
            _report_lent_slot(ctx, pool)


def _why_jobs_cannot_run(ctx: PlanContext, pool: Pool) -> Wait | None:
    return why_job_cannot_run(ctx, pool) or why_rollout_hooks_cannot_run(ctx, pool)


def _wants_a_slot(pool: Pool) -> bool:
    """A pool that has lost its slot during its bake takes it again, so that later pools wait."""
    return needs_slot(pool) or pool.owes_bake


def _place_in_queue(pool: Pool) -> tuple[bool, bool, bool]:
    """Nodes keep growing old, so a pool that only replaces them would starve those after it."""
    rolls_back, replaces = pool.cause is RolloutCause.ROLLBACK, pool.cause is RolloutCause.REPLACE
    return (not _lost_its_status_in_mid_rollout(pool), not rolls_back, replaces)


def _start_or_wait(ctx: PlanContext, pool: Pool, with_bad_hooks: list[Pool]) -> None:
    if pool.outside_window and not is_unapproved(pool):
        return
    if wait := held_by_rollback(ctx, pool):
        pool.report.add(wait)
        return
    wait = (
        held_by_leaders(ctx, pool)
        or _held_by_gates(ctx, pool, with_bad_hooks)
        or why_not_start(ctx, pool)
    )
    if wait and not pool.outside_window:
        pool.report.add(wait)
    # People approve by day what rolls by night, so a closed window does not put off the question.
    if is_unapproved(pool):
        await_approval(ctx, pool, its_turn=wait is None)
    elif wait is None:
        _start(ctx, pool)


def held_by_rollback(ctx: PlanContext, pool: Pool) -> Wait | None:
    """A change that was taken back from an earlier pool does not go on to this one."""
    rollout = pool.ledger.rollout
    if not (
        rollout and ctx.rollbacks and rollout.cause is RolloutCause.UPDATE and needs_slot(pool)
    ):
        return None
    earlier = ctx.pools[: ctx.pools.index(pool)]
    rolled_back, number = filter(_is_rolled_back, earlier), rollout.first_number or rollout.number
    if not (pools := [p for p in rolled_back if ctx.rollbacks[p.entry].of >= (number or 0)]):
        return None
    waiting_for = f"the rollback of {_named(pools)} to end, by a new template or a skip"
    return Wait.expected(WaitReason.HELD_BY_POOL, waiting_for)


def _held_by_gates(ctx: PlanContext, pool: Pool, with_bad_hooks: list[Pool]) -> Wait | None:
    """A change does not go on to this pool while another pool shows that it may be bad."""
    rollout, earlier = pool.ledger.rollout, ctx.pools[: ctx.pools.index(pool)]
    if rollout is None or rollout.cause is not RolloutCause.UPDATE:
        return None
    if failing := [each for each in earlier if _fails_a_check(each)]:
        waiting_for = f"the checks of {_named(failing)} to pass"
    elif with_bad_hooks:
        waiting_for = f"the hooks or Jobs of {_named(with_bad_hooks)} to be fixed"
    elif not rollout.approved and (first := _first_in_line(ctx, earlier)):
        waiting_for = f"a slot, kept for {_named(first)} until it is approved"
    else:
        return None
    return Wait.expected(WaitReason.HELD_BY_POOL, waiting_for)


def _is_rolled_back(pool: Pool) -> bool:
    return bool(pool.desired and pool.desired.rolled_back) and not pool.observed.skipped


def _fails_a_check(pool: Pool) -> bool:
    rollout = pool.ledger.rollout
    return bool(rollout and rollout.has_check(CheckResult.FAILED)) and not pool.observed.skipped


def _first_in_line(ctx: PlanContext, earlier: list[Pool]) -> list[Pool]:
    """A pool keeps its place in the order while it awaits approval, unless a later one gets it."""
    awaited, limit = (
        list(filter(is_awaited, earlier)),
        ctx.policy.maximum_concurrent_node_pool_update,
    )
    return awaited if 0 < limit <= len(slot_holders(ctx)) + len(awaited) else []


def _waits_at_a_gate(pool: Pool) -> bool:
    """For an approval, a check or its bake. None of these holds a rollback."""
    rollout = pool.ledger.rollout
    return rollout is not None and (
        rollout.unapproved
        or rollout.baked_seconds is not None
        or rollout.has_check(CheckResult.FAILED, CheckResult.UNKNOWN)
    )


def _ignores(ctx: PlanContext, pool: Pool, other: Pool) -> bool:
    """Whether `pool` goes on although `other` is Stuck or is its dependency."""
    return is_urgent(ctx, pool) or (pool.cause is RolloutCause.ROLLBACK and _waits_at_a_gate(other))


def release_slots(ctx: PlanContext) -> None:
    """Runs at the end of a pass, when it is known that no group or node is left to change."""
    for pool in ctx.pools:
        if pool.ledger.slot and pool.done:
            pool.ledger.slot, pool.ledger.slot_lent = None, False


def needs_slot(pool: Pool) -> bool:
    if pool.desired is None or pool.desired.is_template:
        return False
    return pool.lacks_group or pool.has_outdated or must_change_zones(pool)


def gives_slot_back(ctx: PlanContext, pool: Pool) -> bool:
    if pool.desired is None or pool.observed.skipped or is_unapproved(pool):
        return True
    if held_by_rollback(ctx, pool) or held_by_leaders(ctx, pool):
        return True
    # A canary tries each revision first, even one that arrives while other pools are updating.
    revised = pool.desired.revision != pool.observed.status.revision
    return revised and bool(unmet_dependencies(ctx, pool))


def why_not_start(ctx: PlanContext, pool: Pool) -> Wait | None:
    if unmet := unmet_dependencies(ctx, pool):
        return Wait.expected(WaitReason.DEPENDENCY, f"{_named(unmet)} to be Ready (dependsOn)")
    earlier = ctx.pools[: ctx.pools.index(pool)]
    if stuck := [p for p in earlier if holds_back_others(ctx, p) and not _ignores(ctx, pool, p)]:
        return Wait.expected(WaitReason.STUCK_POOL, f"{_named(stuck)} to stop being Stuck")
    holders = slot_holders(ctx)
    if not _has_a_free_slot(ctx) and not _lender_for(ctx, pool):
        return Wait.expected(WaitReason.SLOT, f"a slot, held by {_named(holders)}")
    # One pool's new machine could take the reserved capacity that the other has just freed.
    if (name := _reservation(pool)) and pool.observed.groups:
        lender = None if _has_a_free_slot(ctx) else _lender_for(ctx, pool)
        others = [
            p
            for p in holders
            if p is not lender and p.ledger.slot is Slot.UPDATE and _reservation(p) == name
        ]
        if others:
            waiting_for = f"{_named(others)} to finish, with which it shares reservation {name}"
            return Wait.expected(WaitReason.SHARED_RESERVATION, waiting_for)
    return None


def unmet_dependencies(ctx: PlanContext, pool: Pool) -> list[Pool]:
    wanted = pool.desired.depends_on if pool.desired else ()
    updating = pool.cause is RolloutCause.UPDATE
    return [
        each
        for each in ctx.pools
        if each.name in wanted and not (each.observed.skipped or _ignores(ctx, pool, each))
        if not (each.settled or _only_renews(ctx, each)) or (updating and _is_rolled_back(each))
    ]


def _only_renews(ctx: PlanContext, pool: Pool) -> bool:
    """Under maxNodeAge a pool may always be replacing some node. Its template is proven."""
    ages = pool.desired is not None and pool.desired.max_node_age is not None
    return ages and pool.cause is RolloutCause.REPLACE and not is_overdue(ctx, pool)


def waits_for_lent_slot(ctx: PlanContext, pool: Pool) -> bool:
    """False while the borrowers wait for its surge, which it may then free by draining."""
    if not pool.ledger.slot_lent or pool.desired is None:
        return False
    blockers = (each.observed.status.blockers for each in slot_holders(ctx))
    surge_awaited = all(any(b.reason == Reason.SURGE_HELD for b in own) for own in blockers)
    return not surge_awaited or STRATEGIES[pool.desired.strategy].all_or_nothing


def being_created(ctx: PlanContext) -> list[Pool]:
    return [
        pool
        for pool in ctx.pools
        if pool.desired and not pool.observed.skipped
        if pool.ledger.slot is Slot.CREATE or not (pool.observed.groups or pool.desired.on_demand)
    ]


def slot_holders(ctx: PlanContext) -> list[Pool]:
    return [pool for pool in ctx.pools if pool.ledger.slot and not pool.ledger.slot_lent]


def _has_a_free_slot(ctx: PlanContext) -> bool:
    return not 0 < ctx.policy.maximum_concurrent_node_pool_update <= len(slot_holders(ctx))


def _lender_for(ctx: PlanContext, pool: Pool) -> Pool | None:
    """A Stuck pool later in the list. It stops until it gets its slot back, so the limit holds.

    A rollback also borrows from a pool whose wait it does not have to share.
    """
    later = ctx.pools[ctx.pools.index(pool) + 1 :]
    stuck = [each for each in slot_holders(ctx) if each in later and holds_back_others(ctx, each)]
    if not stuck and pool.cause is RolloutCause.ROLLBACK:
        urgent = is_urgent(ctx, pool)
        stuck = [
            each
            for each in slot_holders(ctx)
            if _waits_at_a_gate(each)
            or (urgent and (each.outside_window or holds_back_others(ctx, each)))
        ]
    return stuck[-1] if stuck else None


def _report_lent_slot(ctx: PlanContext, pool: Pool) -> None:
    waiting_for = f"its slot, lent to {_named(slot_holders(ctx))}"
    pool.report.add(Wait.expected(WaitReason.SLOT, waiting_for))
    if is_overdue(ctx, pool):  # nothing has been fixed, so it stays Stuck for the same reasons
        pool.report.add(*map(Wait.of_blocker, pool.observed.status.blockers))


def _lost_its_status_in_mid_rollout(pool: Pool) -> bool:
    return pool.observed.status.ledger is None and pool.observed.current_group is not None


def _reservation(pool: Pool) -> str | None:
    reservation = pool.desired.template.reservation if pool.desired else None
    return reservation.name if reservation else None


def must_change_zones(pool: Pool) -> bool:
    if pool.in_place or pool.observed.fixed_size:
        return False
    present = by_zone(m for m in pool.members if m.staying or not m.autoscaler_owned)
    present += by_zone(pool.ledger.requests)
    wanted = Counter(pool.ledger.sizes)
    return bool(present - wanted) and bool(wanted - present)


def _start(ctx: PlanContext, pool: Pool) -> None:
    if not _has_a_free_slot(ctx) and (lender := _lender_for(ctx, pool)):
        lender.ledger.slot_lent = True
        ctx.record_event(lender, EventReason.SLOT_LENT, f"lending its slot to pool {pool.name}")
    record_progress(ctx, pool)
    revision = pool.desired.revision if pool.desired else ""
    target = f"revision {revision}" + (
        f": {pool.ledger.rollout.change}" if pool.ledger.rollout else ""
    )
    if pool.observed.groups:
        pool.ledger.slot = Slot.UPDATE
        ctx.record_event(pool, EventReason.POOL_UPDATING, f"updating to {target}")
    else:
        pool.ledger.slot = Slot.CREATE
        message = f"creating {counted(pool.ledger.replicas, 'node')} at {target}"
        ctx.record_event(pool, EventReason.POOL_CREATING, message)


def _named(pools: list[Pool]) -> str:
    return named("pool", [pool.name for pool in pools])
