"""Which hooks run at each point of a rollout, and what keeps one from starting."""

from collections.abc import Iterable

from nodepoolset.api.gates import DrainHook, Hook, HookPoint
from nodepoolset.api.rollouts import HookRun, HookState, RolloutCause
from nodepoolset.api.status import Reason
from nodepoolset.rollout.gates import hook_runs
from nodepoolset.rollout.model.availability import Cause
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.member import ARRIVING, Member
from nodepoolset.rollout.model.peers import SharedHooks
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason
from nodepoolset.rollout.model.workload import AFTER_READY, Node

MAX_NODES_WITH_HOOKS = 200
"""So many nodes of a set may have drain hooks in status at once, and as many afterReady hooks."""
# Another set's hooks may change without a change that triggers a pass.
LOOK_AT_PEERS_EVERY = 5.0
DRAIN_POINTS = (HookPoint.BEFORE_DRAIN, HookPoint.AFTER_DRAIN, HookPoint.UNDO)


def why_hooks_cannot_run(
    ctx: PlanContext, pool: Pool, points: Iterable[HookPoint] = HookPoint
) -> Wait | None:
    """Asked before the first step, so that the pool does not stop half way."""
    for point in points:
        for hook in pool.hooks.at(point):
            if why := ctx.snapshot.jobs.why_not_run(hook.job, ctx.set_key):
                message = f"The {point} hook {hook.job} cannot run: {why}"
                return Wait.blocked(Reason.HOOK_FAILED, message)
    return None


def why_rollout_hooks_cannot_run(ctx: PlanContext, pool: Pool) -> Wait | None:
    creating = pool.cause is RolloutCause.CREATE
    return why_hooks_cannot_run(ctx, pool, [HookPoint.AFTER_READY] if creating else HookPoint)


def run_pool_hooks(ctx: PlanContext, pool: Pool, point: HookPoint) -> bool:
    """Like the other `run_` functions, it returns whether all have passed, or adds a wait."""
    assert pool.ledger.rollout is not None
    return _run(ctx, pool, point, pool.ledger.rollout.id, None)


def run_drain_hooks(ctx: PlanContext, pool: Pool, member: Member, point: HookPoint) -> bool:
    if not (pool.hooks.before_drain or pool.hooks.after_drain) or member.ticket is None:
        return True
    if point is HookPoint.BEFORE_DRAIN and (wait := why_hooks_cannot_run(ctx, pool, DRAIN_POINTS)):
        pool.report.add(wait)
        return False
    return _run(ctx, pool, point, member.ticket.token, member.node_name)


def run_after_ready_hooks(ctx: PlanContext, pool: Pool) -> None:
    """These go on during a pause, in which a machine that dies is still replaced."""
    begun = {subject for _, subject, _ in pool.ledger.hook_runs}
    for member in pool.members if pool.hooks.after_ready else ():
        if member.node and member.staying and awaits_after_ready(pool, member):
            reason = member.unavailable_reason
            if member.node.uid in begun or (reason and reason.cause is Cause.AFTER_READY_HOOKS):
                _run(ctx, pool, HookPoint.AFTER_READY, member.node.uid, member.node.name)


def run_hooks_on_updated_node(ctx: PlanContext, pool: Pool, node: Node, attempt: str) -> bool:
    """In place, the afterReady hooks run while the node is still cordoned."""
    return _run(ctx, pool, HookPoint.AFTER_READY, attempt, node.name)


def is_new_node(member: Member) -> bool:
    """Where a backend cannot taint a node from birth, only its ticket shows that."""
    node = member.node
    return node is not None and (AFTER_READY in node.taints or member.step in ARRIVING)


def awaits_after_ready(pool: Pool, member: Member) -> bool:
    if not (pool.hooks.after_ready and pool.desired and member.node and is_new_node(member)):
        return False
    keys = ((HookPoint.AFTER_READY, member.node.uid, hook.job) for hook in pool.hooks.after_ready)
    runs = map(pool.ledger.hook_runs.get, keys)
    return not all(run and run.state in hook_runs.PASSED for run in runs)


def shared_hooks(ctx: PlanContext) -> SharedHooks:
    """Of this set alone."""
    return SharedHooks.of(run for pool in ctx.pools for run in pool.ledger.hook_runs.values())


def shared_hooks_of_cluster(ctx: PlanContext) -> list[SharedHooks]:
    return [shared_hooks(ctx), *(peer.hooks for peer in ctx.snapshot.peers())]


def _run(ctx: PlanContext, pool: Pool, point: HookPoint, subject: str, node: str | None) -> bool:
    for hook in pool.hooks.at(point):
        run = pool.ledger.hook_runs.get((point, subject, hook.job))
        if run is None:
            run = _new_run(ctx, point, hook, subject, node)
            if wait := why_hooks_cannot_run(ctx, pool, [point]) or _why_not_yet(ctx, pool, run):
                pool.report.add(wait)
                return False
            hook_runs.store(pool, run)
            for_node = f" for node {node}" if node else ""
            message = f"running the {point} hook {hook.job}{for_node}"
            ctx.record_event(pool, EventReason.HOOK_STARTED, message)
        elif run.state is HookState.FAILED:
            run = hook_runs.store(
                pool, run.model_copy(update={"timeout": hook_runs.timeout_of(hook)})
            )
        if not hook_runs.advance(ctx, pool, run, blocks=hook.on_failure != "Continue"):
            return False
    return True


def _new_run(
    ctx: PlanContext, point: HookPoint, hook: Hook, subject: str, node: str | None
) -> HookRun:
    return HookRun(
        token=ctx.new_token(),
        point=point,
        job=hook.job,
        subject=subject,
        node=node,
        state=HookState.CREATING,
        since=ctx.now,
        timeout=hook_runs.timeout_of(hook),
        undo=hook.undo if isinstance(hook, DrainHook) else None,
    )


def _why_not_yet(ctx: PlanContext, pool: Pool, new: HookRun) -> Wait | None:
    subject = Subject(node=new.node)
    for run in pool.ledger.hook_runs.values():
        if (run.point, run.job, run.node) == (new.point, new.job, new.node):
            waiting_for = f"an earlier run of the {run.point} hook {run.job} to end"
            return Wait.expected(WaitReason.HOOK, waiting_for, subject)
    if new.point is HookPoint.BEFORE_DRAIN and any(
        new.job in each.being_undone for each in shared_hooks_of_cluster(ctx)
    ):
        ctx.set_timer(ctx.now + LOOK_AT_PEERS_EVERY)
        return Wait.expected(WaitReason.HOOK, f"the undo of hook {new.job} to end", subject)
    # An undo that waits for other drains is not counted, or they would wait for each other.
    points = (new.point,) if new.point is HookPoint.AFTER_READY else DRAIN_POINTS[:2]
    runs = (run for each in ctx.pools for run in each.ledger.hook_runs.values())
    subjects = {run.subject for run in runs if run.point in points}
    if new.node and new.subject not in subjects and len(subjects) >= MAX_NODES_WITH_HOOKS:
        waiting_for = "the hooks of other nodes to end, to keep status small"
        return Wait.expected(WaitReason.STATUS_SIZE, waiting_for, subject)
    return None
