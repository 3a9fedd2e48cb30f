"""The update of a node in place, from the creation of its Job until it serves pods again.

It goes on in every state of its pool. Nothing but `tickets.end_update` lets the node be uncordoned.
"""

from dataclasses import replace

from nodepoolset.api import names
from nodepoolset.api.in_place import Update, UpdateState
from nodepoolset.api.status import Reason, Step, Ticket
from nodepoolset.rollout.drain.pinned import pod_not_back
from nodepoolset.rollout.drain.update_jobs import start_attempt, why_not_start_attempt
from nodepoolset.rollout.gates.hook_runs import CONTROLLER_TAKES
from nodepoolset.rollout.gates.hooks import run_hooks_on_updated_node
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.actions import DeleteJob
from nodepoolset.rollout.model.attempts import EFFECT_SHOWS_WITHIN, Result
from nodepoolset.rollout.model.availability import Cause, UnavailableReason
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.in_place import (
    has_rebooted,
    job_of,
    records_end_of,
    reports_version,
)
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import record_progress
from nodepoolset.rollout.model.text import quoted, span
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason
from nodepoolset.rollout.model.workload import Node
from nodepoolset.rollout.pools.versions import kubelet_downgrade

# A node that shuts down may fail its Job first. Kubernetes reports it NotReady within this time.
_SHUTDOWN_SHOWS_WITHIN = 120.0
# A kubelet reports its new boot ID before its pods, whose Ready may date from the last boot.
_PODS_REPORTED_WITHIN = 30.0
# An update may register the node again.
_DELETED_NODE_COUNTS_FOR = 120.0
_RETURNING = UnavailableReason(Cause.RETURNING, "is not back in service yet")
_CREATING, _RUNNING, _REBOOTING, _VERIFYING, _FAILED = UpdateState


def sync_updates(ctx: PlanContext, pool: Pool) -> None:
    for member in pool.members:
        if member.update and member.node:
            _NodeUpdate(ctx, pool, member, member.node).sync()
    unmatched = pool.ledger.unmatched_tickets
    kept = [own for ticket in unmatched if (own := _without_node(ctx, pool, ticket))]
    tickets.close_unmatched(pool, keep=kept)


def retry_updates(ctx: PlanContext) -> None:
    """The node is drained already, so a retry needs the pool's slot but no maintenance window."""
    for pool in ctx.supported_pools:
        ledger = pool.ledger
        for member in pool.members if pool.in_place and not pool.observed.frozen else ():
            if member.step is Step.UPDATING and member.node and not member.deselected:
                update = _NodeUpdate(ctx, pool, member, member.node)
                if not ledger.slot:
                    update.report_held_retry()
                elif not (ledger.slot_lent or pool.gated):
                    update.retry_if_due()


def _without_node(ctx: PlanContext, pool: Pool, ticket: Ticket) -> Ticket | None:
    """Deleting the Node of a failed update is a way out. Any other may be on its way back."""
    if ticket.step is not Step.UPDATING or ticket.update is None:
        return None
    if ticket.update.state is not _FAILED:
        ticket = tickets.lose_node_of(ctx, ticket)
        since = (ticket.update and ticket.update.missing_since) or ctx.now
        if not ctx.set_timer(since + _DELETED_NODE_COUNTS_FOR).expired:
            waiting_for = f"node {ticket.node}, which was deleted in its update, to register again"
            pool.report.add(Wait.expected(WaitReason.UPDATE, waiting_for, Subject(ticket.node)))
            return ticket
    record_progress(ctx, pool)
    message = f"node {ticket.node} was deleted before its update was verified"
    ctx.record_event(pool, EventReason.NODE_REMOVED, message, warning=True)
    return None


class _NodeUpdate:
    def __init__(self, ctx: PlanContext, pool: Pool, member: Member, node: Node) -> None:
        self._ctx = ctx
        self._pool = pool
        self._member = member
        self._node = node
        self._attempt = self._update.attempt
        self._job_name = job_of(self._attempt)
        self._job = ctx.snapshot.jobs.jobs.get(self._job_name)

    @property
    def _update(self) -> Update:
        assert self._member.update is not None
        return self._member.update

    def sync(self) -> None:
        if self._update.missing_since:
            tickets.change_update(self._member, missing_since=None)
        if self._member.step is Step.UPDATING:
            self._advance()
        if self._member.step is Step.RETURNING:
            self._return_to_service()

    def _advance(self) -> None:
        ctx, state = self._ctx, self._update.state
        unreadable = ctx.snapshot.jobs.why_unreadable(self._attempt.job)
        if state in (_CREATING, _RUNNING) and not unreadable:
            self._follow_job()
        if self._update.state is _REBOOTING:
            self._follow_reboot()
        job_runs = self._update.state is _RUNNING and not unreadable
        if self._node.accept_update == self._attempt.token and not job_runs:
            self._end("was accepted by its annotation")
        elif self._update.state is _FAILED:
            self._block(f"has failed: {self._update.failure}")
        elif self._update.state is _RUNNING and unreadable:
            self._block(f"cannot be followed: {unreadable}", may_retry=False)
        elif self._update.state is _RUNNING:
            self._expect(f"Job {self._job_name} to update node {self._node.name}")
        elif self._update.state is _REBOOTING:
            failed = f" Job {self._job_name} {self._update.failure}" if self._update.failure else ""
            self._await("to reboot", f"its boot ID has not changed.{failed}".removesuffix("."))
        # minReadyTime starts with this state, and the node's health was judged before it began.
        elif self._update.state is _VERIFYING and state is _VERIFYING:
            self._verify()
        elif self._update.state is _VERIFYING:
            ctx.set_timer(ctx.now + 0.001)
            self._expect(f"node {self._node.name} to be verified")

    def _enter(self, state: UpdateState, **changes: object) -> None:
        tickets.change_update(self._member, state=state, since=self._ctx.now, **changes)
        if state is not _FAILED:
            record_progress(self._ctx, self._pool)

    def _fail(self, how: str) -> None:
        self._enter(_FAILED, failure=f"Job {self._job_name} {how}")

    def _follow_job(self) -> None:
        ctx, job, update = self._ctx, self._job, self._update
        if job is None:
            created = update.state is _RUNNING or has_rebooted(self._node, self._attempt)
            if created and ctx.set_timer(update.since + EFFECT_SHOWS_WITHIN).expired:
                self._fail("is gone, and nobody saw how it ended")
            return
        if update.state is _CREATING:
            self._enter(_RUNNING, began=ctx.now)
        failure = f"failed: {quoted(job.failure, 600)}" if job.failure else None
        if not job.ended:
            if ctx.set_timer(self._deadline + CONTROLLER_TAKES).expired:
                self._fail(f"did not end within its timeout of {span(self._attempt.timeout)}")
        elif self._attempt.boot_id is not None:
            self._enter(_REBOOTING, failure=failure)
        elif failure:
            self._fail(failure)
        else:
            self._enter(_VERIFYING)

    def _follow_reboot(self) -> None:
        """A failure is final, so that a later reboot for another reason proves nothing."""
        node, update = self._node, self._update
        if has_rebooted(node, self._attempt):
            self._enter(_VERIFYING, failure=None)
        elif update.failure and node.ready:
            up_since = max(update.since, node.conditions["Ready"])
            if self._ctx.set_timer(up_since + _SHUTDOWN_SHOWS_WITHIN).expired:
                self._fail(f"{update.failure.removesuffix('.')}, and the node did not reboot")

    def _verify(self) -> None:
        node, reason, version = self._node, self._member.unavailable_reason, self._attempt.version
        if reason:
            self._await("to be ready", f"it {reason.text}")
        elif self._has_unreported_pods():
            self._expect(f"node {node.name} to report its pods after the reboot")
        elif not reports_version(node, version):
            wanted = quoted(version or "", 80)
            reported = f"its kubelet reports {quoted(node.kubelet, 80)}, not {wanted}"
            self._await(f"to report version {wanted}", reported)
        elif run_hooks_on_updated_node(self._ctx, self._pool, node, self._attempt.token):
            self._end("is verified")

    def _has_unreported_pods(self) -> bool:
        ctx, update = self._ctx, self._update
        pods = ctx.cluster.pods_on(self._node.name) if self._attempt.boot_id else ()
        stale = any(pod.healthy and pod.changed < update.began for pod in pods)
        return stale and not ctx.set_timer(update.since + _PODS_REPORTED_WITHIN).expired

    def _end(self, how: str) -> None:
        tickets.end_update(self._ctx, self._member)
        self._member.outdated = self._member.differs = False
        record_progress(self._ctx, self._pool)
        name = self._node.name
        message = f"node {name} {how} at revision {self._attempt.revision}; uncordoning it"
        self._ctx.record_event(self._pool, EventReason.NODE_UPDATED, message, node=name)

    def _return_to_service(self) -> None:
        """The Job stays until the marks show the outcome, in case status is lost before that."""
        ctx, member, name = self._ctx, self._member, self._node.name
        if not records_end_of(self._node, self._update):
            self._expect(f"node {name} to be uncordoned")
        elif self._job and not self._job.ended:
            self._delete_job()
        elif self._pool.desired and (wait := pod_not_back(ctx, member)):
            self._pool.report.add(wait)
        elif self._job:
            self._delete_job()
        else:
            tickets.close(member)
            record_progress(ctx, self._pool)
            return
        member.unavailable_reason = member.unavailable_reason or _RETURNING

    def _delete_job(self) -> None:
        self._ctx.request(action := DeleteJob(self._job_name))
        last = self._ctx.attempts.last_of(action)
        cause = quoted(last.problem.message, 300) if last and last.problem else "it is still there"
        message = f"Job {self._job_name} has to be deleted, but {cause}. Delete it by hand"
        wait = Wait.blocked(Reason.UPDATE_FAILED, message, Subject(node=self._node.name))
        self._pool.report.add(wait.timed(f"Job {self._job_name} to be deleted"))

    def retry_if_due(self) -> None:
        ctx, pool, state = self._ctx, self._pool, self._update.state
        asked = self._node.retry_update == self._attempt.token
        revised = pool.desired is not None and pool.desired.revision != self._attempt.revision
        # Until its timeout, a node may be in the middle of its reboot.
        ended = state in (_FAILED, _VERIFYING) or (state is _REBOOTING and self._is_overdue)
        ended |= state is _CREATING and revised and self._was_never_created()
        if not (ended and (asked or (revised and not pool.outside_window))):
            return
        if self._job and not self._job.ended:
            self._delete_job()
        elif wait := self._why_not_retry():
            pool.report.add(wait)
        elif self._member.machine.removable:
            own = Subject(node=self._node.name)
            pool.report.waits[:] = [wait for wait in pool.report.waits if wait.subject != own]
            start_attempt(ctx, pool, self._member)

    def report_held_retry(self) -> None:
        """The status of a Stuck pool does not otherwise show why it has no slot."""
        name, report = self._node.name, self._pool.report
        causes = (wait.waiting_for for wait in report.waits if wait.subject == Subject())
        if self._node.retry_update == self._attempt.token and (cause := next(causes, "")):
            message = (
                f"The retry of node {name} waits for {cause}. If that depends on this node, mend "
                f"it and annotate it {names.ACCEPT_UPDATE_ANNOTATION}={self._attempt.token}"
            )
            report.add(Wait.blocked(Reason.UPDATE_FAILED, message))

    def _was_never_created(self) -> bool:
        """No request for the Job has been sent since the rollout to the new revision began."""
        ctx, rollout = self._ctx, self._pool.ledger.rollout
        last = ctx.attempts.last_call_on_job(self._job_name)
        if self._job or not rollout or (last and last.result is Result.RUNNING):
            return False
        sent_by = max(rollout.since, (last and last.ended_at) or 0)
        return ctx.set_timer(sent_by + EFFECT_SHOWS_WITHIN).expired

    def _why_not_retry(self) -> Wait | None:
        ctx, node, desired = self._ctx, self._node, self._pool.desired
        version = desired.template.version if desired and self._member.machine.drifted else None
        return kubelet_downgrade(ctx, node, version) or why_not_start_attempt(ctx, self._pool, node)

    @property
    def _deadline(self) -> float:
        return self._update.began + self._attempt.timeout

    @property
    def _is_overdue(self) -> bool:
        return self._ctx.set_timer(self._deadline).expired

    def _expect(self, waiting_for: str) -> None:
        subject = Subject(node=self._node.name)
        self._pool.report.add(Wait.expected(WaitReason.UPDATE, waiting_for, subject))

    def _await(self, goal: str, otherwise: str) -> None:
        if self._is_overdue:
            self._block(f"was not verified within {span(self._attempt.timeout)}: {otherwise}")
        else:
            self._expect(f"node {self._node.name} {goal}")

    def _block(self, predicate: str, *, may_retry: bool = True) -> None:
        name, token = self._node.name, self._attempt.token
        command = f"kubectl annotate --overwrite node {name}"
        if may_retry and self._pool.desired and not self._member.deselected:
            advice = (
                f"Fix the cause, and retry with: {command} {names.RETRY_UPDATE_ANNOTATION}={token} "
                f"(if the node is well as it is, use {names.ACCEPT_UPDATE_ANNOTATION})"
            )
        else:
            advice = f"Once it is well, run: {command} {names.ACCEPT_UPDATE_ANNOTATION}={token}"
        message = f"The update of node {name} {predicate}. The node stays cordoned. {advice}"
        wait = Wait.blocked(Reason.UPDATE_FAILED, message, Subject(node=name))
        self._pool.report.add(replace(wait, urgent=True))
