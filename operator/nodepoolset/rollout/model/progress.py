"""The progress deadline. `status/deadline.py` starts and stops its clock at the end of a pass."""

from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.pool import Pool


def record_progress(ctx: PlanContext, pool: Pool) -> None:
    pool.ledger.last_progress, pool.ledger.stalled_seconds = ctx.now, None


def deadline_of(pool: Pool) -> float:
    started = pool.ledger.last_progress
    return float("inf") if started is None else started + pool.progress_deadline


def is_overdue(ctx: PlanContext, pool: Pool) -> bool:
    """Whether progressDeadline has passed since the pool's last progress."""
    return ctx.now >= deadline_of(pool) and not pool.observed.suspended


def holds_back_others(ctx: PlanContext, pool: Pool) -> bool:
    """Only a creation, adoption or update does. A pool that is merely unhealthy does not."""
    changing = pool.ledger.slot is not None or pool.observed.taking_over
    return changing and is_overdue(ctx, pool) and not pool.settled


def progress_is_worth_storing(ctx: PlanContext, pool: Pool) -> bool:
    """Each change of the clock costs a status write.

    So small steps, such as one evicted pod, restart it at most every tenth of progressDeadline.
    """
    started = pool.ledger.last_progress
    return started is None or ctx.set_timer(started + pool.progress_deadline / 10).expired
