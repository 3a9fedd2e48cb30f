"""Ends the hook runs that are no longer needed, and runs the undo of each drain that was undone."""

from nodepoolset.api.gates import Hook, HookPoint
from nodepoolset.api.rollouts import HookRun, HookState
from nodepoolset.api.status import Reason, Step
from nodepoolset.rollout.gates import hook_runs
from nodepoolset.rollout.gates.hooks import (
    LOOK_AT_PEERS_EVERY,
    is_new_node,
    shared_hooks_of_cluster,
)
from nodepoolset.rollout.model.actions import DeleteJob
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.in_place import job_of
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason

_GIVES_UP_AFTER = 30.0


def clean_up_hooks(ctx: PlanContext) -> None:
    """It runs in every state of a pool, and a deleted set waits for it."""
    pools = [pool for pool in ctx.supported_pools if pool.ledger.hook_runs]
    for pool in pools:
        _end_unneeded_runs(ctx, pool)
    for pool in pools:
        for run in list(pool.ledger.hook_runs.values()):
            if run.point is HookPoint.UNDO:
                _undo(ctx, pool, run)
    _delete_stray_jobs(ctx)


def end_drain_attempt(pool: Pool, member: Member) -> None:
    """For a drain that keeps its ticket but may not go on. A later attempt runs its hooks again."""
    for run in list(pool.ledger.hook_runs.values()):
        if member.ticket and run.subject == member.ticket.token:
            hook_runs.detach(pool, run)


def _end_unneeded_runs(ctx: PlanContext, pool: Pool) -> None:
    steps = {ticket.token: ticket.step for ticket in pool.tickets}
    needed = {*steps, *([pool.ledger.rollout.id] if pool.ledger.rollout else ())}
    needed |= {ticket.update.attempt.token for ticket in pool.tickets if ticket.update}
    if pool.desired:
        needed |= {m.node.uid for m in pool.members if m.node and m.staying and is_new_node(m)}
    for run in [run for run in pool.ledger.hook_runs.values() if run.point is not HookPoint.UNDO]:
        if run.subject in needed:
            if run.undo and steps.get(run.subject) is Step.REMOVING:
                hook_runs.store(pool, run.model_copy(update={"undo": None}))
            if run.state in hook_runs.PASSED:
                hook_runs.delete_jobs(ctx, pool, run)
        elif _is_given_up(ctx, pool, run) or hook_runs.wind_down(ctx, pool, run):
            hook_runs.drop(pool, run)
            if run.undo:
                hook_runs.store(pool, _undo_of(ctx, run, run.undo))
        else:
            pool.report.in_sync = False


def _undo_of(ctx: PlanContext, run: HookRun, undo: str) -> HookRun:
    token = ctx.new_token()
    return HookRun(
        token=token,
        point=HookPoint.UNDO,
        job=undo,
        subject=token,
        node=run.node,
        state=HookState.WAITING,
        since=ctx.now,
        timeout=run.timeout,
        undoes=run.job,
    )


def _undo(ctx: PlanContext, pool: Pool, run: HookRun) -> None:
    if run.state is HookState.WAITING:
        others = pool.ledger.hook_runs.values()
        if any((o.job, o.undo, o.node) == (run.undoes, run.job, run.node) for o in others):
            hook_runs.drop(pool, run)  # the node drains again, and that attempt has the same duty
            return
        if any(run.undoes in each.in_use for each in shared_hooks_of_cluster(ctx)):
            ctx.set_timer(ctx.now + LOOK_AT_PEERS_EVERY)
            pool.report.add(_wait_for_other_drains(ctx, run))
            pool.report.in_sync = False
            return
        run = hook_runs.enter(ctx, pool, run, HookState.CREATING)
        message = f"running the undo hook {run.job} for node {run.node}"
        ctx.record_event(pool, EventReason.HOOK_STARTED, message)
    if _is_given_up(ctx, pool, run):
        message = f"the undo hook {run.job} for node {run.node} cannot run. Undo its effect by hand"
        ctx.record_event(pool, EventReason.UNDO_ABANDONED, message, warning=True)
        hook_runs.drop(pool, run)
    elif hook_runs.advance(ctx, pool, run, blocks=_blocks(pool, run)):
        hook_runs.drop(pool, run)
    else:
        pool.report.in_sync = False


def _wait_for_other_drains(ctx: PlanContext, undo: HookRun) -> Wait:
    subject = Subject(node=undo.node)
    waiting_for = f"other drains that use hook {undo.undoes}, to undo it for node {undo.node}"
    users = (peer for peer in ctx.snapshot.peers() if undo.undoes in peer.hooks.in_use)
    if stuck := max((peer.stuck for peer in users), default=""):
        message = (
            f"The undo hook {undo.job} for node {undo.node} waits for a drain that uses hook "
            f"{undo.undoes} in NodePoolSet {stuck}, which is Stuck. Resolve that set's blockers, "
            "or pause it"
        )
        return Wait.blocked(Reason.HOOK_FAILED, message, subject).timed(waiting_for)
    return Wait.expected(WaitReason.HOOK, waiting_for, subject)


def _hook_of(pool: Pool, run: HookRun) -> Hook | None:
    return next((hook for hook in pool.hooks.at(run.point) if hook.job == run.job), None)


def _blocks(pool: Pool, run: HookRun) -> bool:
    """A hook that is no longer in the spec gets one attempt."""
    hook = _hook_of(pool, run)
    return hook is not None and hook.on_failure != "Continue"


def _is_given_up(ctx: PlanContext, pool: Pool, run: HookRun) -> bool:
    """The way out for a run that can never end, as when its namespace is gone."""
    jobs = ctx.snapshot.jobs
    if _blocks(pool, run):
        return False
    if run.point is HookPoint.UNDO and run.state is HookState.CREATING:
        last = ctx.attempts.last_call_on_job(hook_runs.jobs_of(run)[0])
        if (last and last.failed) or jobs.why_not_run(run.job, ctx.set_key):
            return ctx.set_timer(run.since + _GIVES_UP_AFTER).expired
    unreadable = jobs.why_unreadable(run.job) is not None
    return unreadable and ctx.set_timer(run.since + run.timeout + _GIVES_UP_AFTER).expired


def _delete_stray_jobs(ctx: PlanContext) -> None:
    """Those of earlier attempts, and those that a lost status knew. Each may end first."""
    jobs = ctx.snapshot.jobs.jobs
    if not jobs or len(ctx.supported_pools) < len(ctx.pools):
        return
    runs = (run for pool in ctx.pools for run in pool.ledger.hook_runs.values())
    known = {name for run in runs for name in hook_runs.jobs_of(run)}
    known |= {job_of(t.update.attempt) for pool in ctx.pools for t in pool.tickets if t.update}
    for name in sorted(jobs.keys() - known):
        if jobs[name].ended and DeleteJob(name) not in ctx.actions:
            ctx.request(DeleteJob(name))
