"""When the progress deadline runs, and when a pool is Stuck."""

from nodepoolset.api.status import Reason
from nodepoolset.rollout.gates.approval import is_unapproved
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import deadline_of, is_overdue, progress_is_worth_storing
from nodepoolset.rollout.model.waits import Wait
from nodepoolset.rollout.pools.slots import needs_slot

_KEEP_A_POOL_FROM_STARTING = (Reason.HOOK_FAILED, Reason.UPDATE_FAILED, Reason.INVALID_SPEC)
_NO_KNOWN_CAUSE = Wait.blocked(
    Reason.INTERNAL_ERROR,
    "The pool has made no progress for progressDeadline, and the operator finds no cause. This is "
    "a bug: please report it with the set's status. To let later pools go first, skip this one",
)


def run_deadline(ctx: PlanContext, pool: Pool, *, done: bool) -> None:
    """Only progress resets the deadline. An expected wait pauses it."""
    ledger, waits = pool.ledger, pool.report.waits
    if done or pool.observed.suspended or _waits_its_turn(ctx, pool):
        ledger.last_progress = ledger.stalled_seconds = None
    elif waits and not any(w.counts_toward_deadline for w in waits):
        if ledger.last_progress is not None and progress_is_worth_storing(ctx, pool):
            ledger.stalled_seconds = int(ctx.now - ledger.last_progress) or None
            ledger.last_progress = None
    else:
        if ledger.last_progress is None:
            ledger.last_progress = round(ctx.now - (ledger.stalled_seconds or 0), 3)
            ledger.stalled_seconds = None
        if ctx.set_timer(deadline_of(pool)).expired and not waits and _is_idle(ctx, pool):
            pool.report.add(_NO_KNOWN_CAUSE)


def is_stuck(ctx: PlanContext, pool: Pool) -> bool:
    """The deadline has passed, and there is a wait to name as the cause."""
    return is_overdue(ctx, pool) and any(w.counts_toward_deadline for w in pool.report.waits)


def _waits_its_turn(ctx: PlanContext, pool: Pool) -> bool:
    if pool.ledger.slot or not needs_slot(pool):
        return False
    if any(wait.reason in _KEEP_A_POOL_FROM_STARTING for wait in pool.report.waits):
        return False
    if is_unapproved(pool) and not pool.tickets:
        return True
    return not (pool.tickets or pool.observed.taking_over or is_overdue(ctx, pool))


def _is_idle(ctx: PlanContext, pool: Pool) -> bool:
    """Nothing that the operator has just started could end the silence."""
    stored = {(t.token, t.step) for t in pool.observed.stored_ledger.tickets}
    if (
        ctx.actions
        or not pool.report.in_sync
        or {(t.token, t.step) for t in pool.tickets} != stored
    ):
        return False
    return all(ctx.set_timer(last.repeat_at).expired for last in ctx.attempts.latest.values())
