"""The life of one run of a hook: its Job is created once, retried if it fails, and deleted.

A run is stored before its Job is created, and gives the Job its name, so a crash repeats nothing.
Its outcome is stored before its Job is deleted.
"""

from nodepoolset.api.gates import Hook, HookPoint
from nodepoolset.api.rollouts import HookRun, HookState
from nodepoolset.api.status import Reason
from nodepoolset.api.values import seconds
from nodepoolset.rollout.model.actions import CreateJob, DeleteJob
from nodepoolset.rollout.model.attempts import EFFECT_SHOWS_WITHIN
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.jobs import job_name
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import record_progress
from nodepoolset.rollout.model.provider import Template
from nodepoolset.rollout.model.text import quoted, span
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason
from nodepoolset.rollout.model.workload import AFTER_READY

PASSED = (HookState.SUCCEEDED, HookState.IGNORED)
IN_FLIGHT = (HookState.CREATING, HookState.RUNNING)
_FIRST_RETRY = 10.0
_LONGEST_RETRY = 300.0
# The Job controller ends a Job at its deadline and says why. This is for when it does not.
CONTROLLER_TAKES = 60.0


def timeout_of(hook: Hook) -> float:
    return seconds(hook.timeout or "10m")


def store(pool: Pool, run: HookRun) -> HookRun:
    pool.ledger.hook_runs[run.point, run.subject, run.job] = run
    return run


def drop(pool: Pool, run: HookRun) -> None:
    del pool.ledger.hook_runs[run.point, run.subject, run.job]


def enter(ctx: PlanContext, pool: Pool, run: HookRun, state: HookState, **more: object) -> HookRun:
    return store(pool, run.model_copy(update={"state": state, "since": ctx.now, **more}))


def detach(pool: Pool, run: HookRun) -> HookRun:
    """Its outcome no longer counts for its subject, which would get a new run."""
    drop(pool, run)
    return store(pool, run.model_copy(update={"subject": run.token}))


def jobs_of(run: HookRun) -> list[str]:
    """The latest attempt's Job, and the one before it, which is kept for its logs."""
    return [job_name(run.job, f"{run.token}-{n}") for n in (run.attempt, run.attempt - 1) if n]


def sync_hook_runs(ctx: PlanContext, pool: Pool) -> None:
    """Records what the Jobs show."""
    for run in list(pool.ledger.hook_runs.values()):
        if run.state in IN_FLIGHT and not ctx.snapshot.jobs.why_unreadable(run.job):
            _sync(ctx, pool, run)


def _sync(ctx: PlanContext, pool: Pool, run: HookRun) -> None:
    name = jobs_of(run)[0]
    job, failure = ctx.snapshot.jobs.jobs.get(name), None
    if job and job.ended and not job.failure:
        enter(ctx, pool, run, HookState.SUCCEEDED, failure=None)
        record_progress(ctx, pool)
    elif job and job.ended:
        failure = f"failed: {quoted(job.failure, 600)}"
    elif job and run.state is HookState.CREATING:
        enter(ctx, pool, run, HookState.RUNNING)
    elif job and ctx.set_timer(run.since + run.timeout + CONTROLLER_TAKES).expired:
        failure = f"did not end within its timeout of {span(run.timeout)}"
    elif job is None and run.state is HookState.RUNNING:
        failure = "was deleted before it ended"
    if failure:
        enter(ctx, pool, run, HookState.FAILED, failure=f"Job {name} {failure}")


def advance(ctx: PlanContext, pool: Pool, run: HookRun, *, blocks: bool) -> bool:
    """Returns whether the run has passed and its Jobs are gone. Otherwise it adds a wait."""
    if run.state is HookState.FAILED and not blocks:
        message = f"going on although {_title(run)} did not pass. {run.failure}"
        ctx.record_event(pool, EventReason.HOOK_IGNORED, message, warning=True)
        run = enter(ctx, pool, run, HookState.IGNORED)
    if run.state in PASSED:
        return delete_jobs(ctx, pool, run)
    if run.state is HookState.FAILED and _may_retry(ctx, pool, run):
        run = enter(ctx, pool, run, HookState.CREATING, attempt=run.attempt + 1)
    if run.state is HookState.CREATING:
        _create(ctx, pool, run)
    elif run.state is HookState.RUNNING:
        _await_end(ctx, pool, run)
    if run.failure:
        advice = (
            "The operator runs it again, with backoff. Fix the cause, or set onFailure: Continue"
        )
        pool.report.add(blocked(run, f"did not pass. {run.failure}. {advice}"))
    return False


def wind_down(ctx: PlanContext, pool: Pool, run: HookRun) -> bool:
    """For a run that is no longer needed. Returns whether it has ended and its Jobs are gone."""
    if run.state is HookState.RUNNING and run.point is not HookPoint.AFTER_READY:
        _await_end(ctx, pool, run)
        return False
    if run.state is HookState.CREATING:
        # This process, or one that has died, may have sent the request.
        last = ctx.attempts.last_call_on_job(jobs_of(run)[0])
        shows_by = max(run.since + EFFECT_SHOWS_WITHIN, last.visible_by if last else 0.0)
        if not ctx.set_timer(shows_by).expired:
            _await_end(ctx, pool, run)
            return False
    if run.state is HookState.RUNNING:
        delete_jobs(ctx, pool, enter(ctx, pool, detach(pool, run), HookState.IGNORED))
        return False
    return delete_jobs(ctx, pool, run)


def _may_retry(ctx: PlanContext, pool: Pool, run: HookRun) -> bool:
    name, jobs = jobs_of(run)[0], ctx.snapshot.jobs
    if (job := jobs.jobs.get(name)) and not job.ended:
        _delete(ctx, pool, run, name)
        return False
    wait = min(_FIRST_RETRY * 2 ** min(run.attempt - 1, 16), _LONGEST_RETRY)
    return ctx.set_timer(run.since + wait).expired


def _create(ctx: PlanContext, pool: Pool, run: HookRun) -> None:
    if why := ctx.snapshot.jobs.why_not_run(run.job, ctx.set_key):
        pool.report.add(blocked(run, f"cannot run: {why}"))
        return
    on_node = run.point is HookPoint.AFTER_READY
    node = ctx.cluster.nodes.get(run.node or "")
    action = CreateJob(
        job=jobs_of(run)[0],
        cron_job=run.job,
        point=run.point,
        env=_env(ctx, pool, run),
        timeout=run.timeout,
        node=run.node,
        on_node=on_node,
        tolerates=node.taints | {AFTER_READY} if on_node and node else frozenset(),
    )
    _request(ctx, pool, run, action, "created")


def _env(ctx: PlanContext, pool: Pool, run: HookRun) -> dict[str, str]:
    """They describe what the pool heads for, except on a new node of an earlier revision."""
    desired = pool.desired
    revision = desired.revision if desired else pool.observed.status.revision
    template = desired.template if desired else Template()
    if run.point is HookPoint.AFTER_READY:
        own = next((m.revision for m in pool.members if m.name == run.node), revision)
        revision, template = own, template if own == revision else Template()
    return env_of(ctx, pool, run.node, revision, template)


def env_of(
    ctx: PlanContext, pool: Pool, node: str | None, revision: str, template: Template
) -> dict[str, str]:
    return {
        "NODE_NAME": node or "",
        "POOL": pool.name,
        "SET": ctx.resource.metadata.name,
        "REVISION": revision,
        "VERSION": template.version or "",
        "IMAGE": template.image or "",
    }


def _await_end(ctx: PlanContext, pool: Pool, run: HookRun) -> None:
    if why := ctx.snapshot.jobs.why_unreadable(run.job):
        pool.report.add(blocked(run, f"cannot be followed: {why}"))
    else:
        waiting_for = f"{_title(run)} (Job {jobs_of(run)[0]})"
        pool.report.add(Wait.expected(WaitReason.HOOK, waiting_for, Subject(node=run.node)))


def delete_jobs(ctx: PlanContext, pool: Pool, run: HookRun) -> bool:
    """Returns whether they are gone."""
    if why := ctx.snapshot.jobs.why_unreadable(run.job):
        pool.report.add(blocked(run, f"cannot be cleaned up: {why}"))
        return False
    left = [name for name in jobs_of(run) if name in ctx.snapshot.jobs.jobs]
    for name in left:
        _delete(ctx, pool, run, name)
    return not left


def _delete(ctx: PlanContext, pool: Pool, run: HookRun, name: str) -> None:
    _request(ctx, pool, run, DeleteJob(name), "deleted")


def _request(
    ctx: PlanContext, pool: Pool, run: HookRun, action: CreateJob | DeleteJob, verb: str
) -> None:
    if action not in ctx.actions:
        ctx.request(action)
    last = ctx.attempts.last_of(action)
    cause = quoted(last.problem.message, 300) if last and last.problem else "it does not show yet"
    wait = blocked(
        run,
        f"waits for Job {action.job} to be {verb}: {cause}. The operator keeps trying. Check its "
        "rights, and the namespace's quota and admission rules",
    )
    pool.report.add(wait if last and last.failed else wait.timed(_title(run)))


def blocked(run: HookRun, predicate: str) -> Wait:
    title = _title(run)
    message = f"{title[0].upper()}{title[1:]} {predicate}"
    return Wait.blocked(Reason.HOOK_FAILED, message, Subject(node=run.node))


def _title(run: HookRun) -> str:
    return f"the {run.point} hook {run.job}" + (f" for node {run.node}" if run.node else "")
