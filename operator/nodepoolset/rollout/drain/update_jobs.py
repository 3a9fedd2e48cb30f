"""The end of a drain in place: the attempt is stored, the node records it, and its Job runs."""

from nodepoolset.api import names
from nodepoolset.api.in_place import UpdateAttempt
from nodepoolset.api.status import Reason
from nodepoolset.rollout.drain.control_plane import nodes_being_updated, why_control_plane_needs
from nodepoolset.rollout.gates.hook_runs import env_of
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.actions import CreateJob, DrainedNode
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.in_place import JOB_POINT, job_of
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import record_progress
from nodepoolset.rollout.model.provider import Template
from nodepoolset.rollout.model.text import quoted
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason
from nodepoolset.rollout.model.workload import Node


def why_job_cannot_run(ctx: PlanContext, pool: Pool, node: Node | None = None) -> Wait | None:
    """Asked before the pool starts and before each drain, so that no node is drained in vain."""
    if (rules := pool.desired.in_place if pool.desired else None) is None:
        return None
    if why := ctx.snapshot.jobs.why_not_run(rules.job, ctx.set_key):
        return Wait.blocked(Reason.UPDATE_FAILED, f"The update Job cannot run: {why}")
    if node and rules.reboots and not node.boot_id:
        message = (
            f"Node {node.name} reports no boot ID, so nothing could prove its reboot. Look at its "
            "kubelet, or set updateStrategy.inPlace.expect: Ready"
        )
        return Wait.blocked(Reason.UPDATE_FAILED, message, Subject(node=node.name))
    return None


def why_not_start_attempt(ctx: PlanContext, pool: Pool, node: Node) -> Wait | None:
    """For a first attempt and a retry alike."""
    updating = nodes_being_updated(ctx)
    return why_job_cannot_run(ctx, pool, node) or why_control_plane_needs(ctx, node, updating)


def start_attempt(ctx: PlanContext, pool: Pool, member: Member) -> None:
    desired, node = pool.desired, member.node
    if not (desired and desired.in_place and node):
        raise tickets.IllegalTransition(f"{member.name} cannot be updated in place")
    attempt = UpdateAttempt(
        token=ctx.new_token(),
        job=desired.in_place.job,
        revision=desired.revision,
        version=desired.template.version,
        image=desired.template.image,
        boot_id=node.boot_id if desired.in_place.reboots else None,
        timeout=desired.in_place.timeout,
    )
    tickets.begin_update(ctx, member, attempt)
    record_progress(ctx, pool)
    message = f"updating node {node.name} with Job {job_of(attempt)}"
    ctx.record_event(pool, EventReason.NODE_UPDATING, message, node=node.name)


def create_job(
    ctx: PlanContext, pool: Pool, node: Node, attempt: UpdateAttempt, drained: DrainedNode
) -> None:
    """Only once the node's marks hold the attempt. They keep its cordon if status is lost."""
    name = job_of(attempt)
    if why := ctx.snapshot.jobs.why_not_run(attempt.job, ctx.set_key):
        pool.report.add(_not_created(node, attempt, why))
        return
    if wait := _why_no_longer(ctx, pool, node, attempt):
        pool.report.add(wait)
        return
    template = Template(version=attempt.version, image=attempt.image)
    action = CreateJob(
        job=name,
        cron_job=attempt.job,
        point=JOB_POINT,
        env=env_of(ctx, pool, node.name, attempt.revision, template),
        timeout=attempt.timeout,
        node=node.name,
        on_node=True,
        updates=drained,
    )
    if node.in_place and node.in_place.attempt == attempt:
        ctx.request(action)
    last = ctx.attempts.last_of(action)
    cause = quoted(last.problem.message, 300) if last and last.problem else "it does not show yet"
    advice = "The operator keeps trying. Check its rights, and the namespace's admission rules"
    wait = _not_created(node, attempt, f"{cause}. {advice}")
    pool.report.add(wait if last and last.failed else wait.timed(f"Job {name} to be created"))


def _why_no_longer(ctx: PlanContext, pool: Pool, node: Node, attempt: UpdateAttempt) -> Wait | None:
    """The creation of the Job may have been refused for a long time."""
    if pool.desired and pool.observed.frozen:
        waiting_for = f"the pool to go on, before Job {job_of(attempt)} updates node {node.name}"
    elif pool.desired and pool.desired.revision != attempt.revision:
        waiting_for = f"the update of node {node.name} to begin again, at the new revision"
    else:
        return why_control_plane_needs(ctx, node, ())
    return Wait.expected(WaitReason.UPDATE, waiting_for, Subject(node=node.name))


def _not_created(node: Node, attempt: UpdateAttempt, why: str) -> Wait:
    message = (
        f"Job {job_of(attempt)} for node {node.name} is not created: {why}. To uncordon the node "
        f"with no update, annotate it {names.ACCEPT_UPDATE_ANNOTATION}={attempt.token}"
    )
    return Wait.blocked(Reason.UPDATE_FAILED, message, Subject(node=node.name))
