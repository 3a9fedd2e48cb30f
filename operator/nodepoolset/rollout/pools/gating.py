"""Applies the gates of the pools that have started, and ends a rollout after its last gate."""

from nodepoolset.api.gates import HookPoint
from nodepoolset.api.rollouts import CheckResult, Rollout, RolloutCause
from nodepoolset.rollout.gates.bake import run_bake
from nodepoolset.rollout.gates.checks import checks_hold, checks_of, report_checks, run_checks
from nodepoolset.rollout.gates.hooks import run_after_ready_hooks, run_pool_hooks
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.pools.rollback import roll_back_automatically
from nodepoolset.rollout.pools.slots import needs_slot


def apply_gates(ctx: PlanContext) -> None:
    for pool in ctx.supported_pools:
        run_after_ready_hooks(ctx, pool)
        rollout = pool.ledger.rollout
        if rollout is None or pool.observed.frozen:
            continue
        if pool.may_use_slot and not rollout.started:
            pool.ledger.change_rollout(started=ctx.now)
        baking = pool.owes_bake and (rollout.baked_seconds is not None or pool.converged)
        if pool.may_use_slot or baking:
            pool.gated = not (_checks_allow(ctx, pool) and _run_before_pool(ctx, pool))


def _checks_allow(ctx: PlanContext, pool: Pool) -> bool:
    failed, rollout = run_checks(ctx, pool), pool.ledger.rollout
    if rollout is None or not checks_of(pool):
        return True
    decisive = [check.name for check in failed if check.on_failure == "Rollback"]
    note = ""
    if decisive and pool.cause is RolloutCause.UPDATE:
        [status] = (each for each in rollout.checks or () if each.name == decisive[0])
        note = roll_back_automatically(ctx, pool, f"check {status.name} failed: {status.message}")
    report_checks(ctx, pool, note)
    # Nothing is touched before the first result, so that an earlier failure is not blamed on it.
    if len(rollout.checks or ()) < len(checks_of(pool)) and not pool.tickets:
        return checks_hold(ctx, pool)
    return not rollout.has_check(CheckResult.FAILED)


def _run_before_pool(ctx: PlanContext, pool: Pool) -> bool:
    if pool.cause is RolloutCause.CREATE or not pool.hooks.before_pool or not needs_slot(pool):
        return True
    return run_pool_hooks(ctx, pool, HookPoint.BEFORE_POOL)


def end_rollouts(ctx: PlanContext) -> None:
    for pool in ctx.supported_pools:
        if (rollout := pool.ledger.rollout) is None:
            continue
        if not _has_passed_its_last_gates(ctx, pool):
            pool.report.in_sync &= pool.settled or not pool.converged
        elif _awaits_history(ctx, pool, rollout):
            pool.report.rollout_ends, pool.report.in_sync = True, False
        else:
            pool.ledger.rollout = None
            if rollout.number:
                _record_finish(ctx, pool)


def _record_finish(ctx: PlanContext, pool: Pool) -> None:
    listed = {each.name for each in ctx.resource.spec.node_pools}
    times = {name: at for name, at in (ctx.history.finished or {}).items() if name in listed}
    ctx.history = ctx.history.model_copy(update={"finished": times | {pool.entry: ctx.now}})


def _awaits_history(ctx: PlanContext, pool: Pool, rollout: Rollout) -> bool:
    """History is written first, so that a crash cannot lose the end. An error holds nothing."""
    history = ctx.stored_history
    last = ctx.attempts.last_call_on_entry(rollout.number or 0)
    if rollout.number is None or history.unreadable or (last and last.problem):
        return False
    if (entry := history.entries.get(rollout.number)) is None:
        return rollout.number == ctx.history.latest
    return pool.name not in entry.progress.pools or not entry.progress.pools[pool.name].ended


def _has_passed_its_last_gates(ctx: PlanContext, pool: Pool) -> bool:
    runs = pool.ledger.hook_runs.values()
    if not (run_bake(ctx, pool) and pool.done) or any(run.node for run in runs):
        return False
    if not pool.owes_after_pool:
        return True
    return not pool.observed.frozen and run_pool_hooks(ctx, pool, HookPoint.AFTER_POOL)
