"""The bake: the time that a pool runs on its new nodes before its rollout ends.

Only time in which the checks are seen to pass counts. A failure starts the bake again.
"""

from nodepoolset.api.rollouts import CheckResult
from nodepoolset.rollout.gates.checks import checks_hold, checks_of
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.text import moment, span
from nodepoolset.rollout.model.waits import Wait, WaitReason

# A restart of the operator, or a query with no answer, loses no more of the bake than this.
_STORE_EVERY = 60.0


def run_bake(ctx: PlanContext, pool: Pool) -> bool:
    """Begins once the pool is done. Returns whether the bake is over."""
    rollout, change = pool.ledger.rollout, pool.ledger.change_rollout
    if not (rollout and pool.desired and pool.owes_bake):
        return True
    bake, baked, since = pool.desired.bake, rollout.baked_seconds, rollout.baking_since
    if baked is None:
        if not pool.done:
            return False
        change(baked_seconds=(baked := 0.0))
        if bake:
            ctx.record_event(pool, EventReason.BAKE_STARTED, f"baking for {span(bake)}")
    if rollout.has_check(CheckResult.FAILED):
        change(baked_seconds=0.0, baking_since=None)
        return False
    if checks_of(pool) and (pool.observed.frozen or not checks_hold(ctx, pool)):
        change(baking_since=None)
        return False
    if since is None:
        change(baking_since=(since := ctx.now))
    ends = round(since + bake - baked, 3)
    if ctx.set_timer(ends).expired:
        return checks_hold(ctx, pool, since=ends)
    if checks_of(pool) and ctx.set_timer(since + _STORE_EVERY).expired:
        change(baked_seconds=round(baked + ctx.now - since, 3), baking_since=ctx.now)
        pool.ledger.last_progress = pool.ledger.stalled_seconds = None
    pool.report.add(Wait.expected(WaitReason.BAKE, f"the bake to end at {moment(ends)}"))
    return False
