"""Explains why a pool's nodes are not available, and how to fix that."""

from nodepoolset.api import names
from nodepoolset.api.status import Reason
from nodepoolset.rollout.drain.preflight import Preflight
from nodepoolset.rollout.model.availability import Cause, UnavailableReason
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import ARRIVING, Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import is_overdue
from nodepoolset.rollout.model.text import moment
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason
from nodepoolset.rollout.pools.repair import repair_due_at

_REPLACE = f'annotate it {names.REPLACE_ANNOTATION}: "true"'
_DAEMON_ADVICE = (
    "Look at that DaemonSet's pod on the node. Fix the DaemonSet, or the pool's template"
)
_ADVICE = {
    Cause.STARTUP_TAINT: "Look at the agent that should remove it. Fix the agent, or the pool's "
    "template",
    Cause.UNEXPECTED_TAINT: "If the taint is meant to stay, add it to the pool's taints. Otherwise "
    "fix the agent that should remove it, or the pool's template",
    Cause.SYSTEM_TAINT: "Look at the node's conditions and Events. Fix the node, or the pool's "
    "template",
    Cause.DAEMON_STARTING: _DAEMON_ADVICE,
    Cause.DAEMON_FAILING: _DAEMON_ADVICE,
}
# On a new node these are normal at first.
_STARTING = (
    Cause.NO_NODE,
    Cause.INITIALIZING,
    Cause.STARTUP_TAINT,
    Cause.UNEXPECTED_TAINT,
    Cause.SYSTEM_TAINT,
    Cause.DAEMON_STARTING,
)
_REPORT_THEMSELVES = (Cause.AFTER_READY_HOOKS, Cause.RETURNING)
_AGENTS_START_WITHIN = 120.0


def report_unavailable_nodes(ctx: PlanContext) -> None:
    preflight = Preflight(ctx)
    for pool in ctx.pools:
        for node in pool.externally_cordoned if pool.rolling_out else ():
            message = (
                f"New node {node.name} was cordoned by someone else, so no more old nodes drain. "
                f"Uncordon it, or {_REPLACE}"
            )
            pool.report.add(Wait.blocked(Reason.NODE_NOT_READY, message, Subject(node=node.name)))
        for member in pool.members if pool.desired else ():
            reason = member.unavailable_reason
            if reason and not _is_left_to_the_autoscaler(pool, member):
                _report(ctx, pool, member, reason, preflight)


def _is_left_to_the_autoscaler(pool: Pool, member: Member) -> bool:
    if not member.autoscaler_owned or pool.ledger.slot:
        return False
    return member.staying or pool.staying_count >= pool.ledger.replicas


def _report(
    ctx: PlanContext, pool: Pool, member: Member, reason: UnavailableReason, preflight: Preflight
) -> None:
    # A node that keeps turning unready would otherwise end the pool's Stuck phase each time.
    if reason.cause is Cause.MIN_READY_TIME and not is_overdue(ctx, pool):
        waiting_for = f"node {member.name} to stay ready for minReadyTime"
        subject = Subject(node=member.name)
        pool.report.add(Wait.expected(WaitReason.MIN_READY_TIME, waiting_for, subject))
    elif member.staying and reason.cause not in _REPORT_THEMSELVES:
        pool.report.add(_not_ready(ctx, pool, member, reason, preflight))
    elif reason.cause is Cause.DELETING and member.ticket is None:
        message = f"The provider is still deleting machine {member.machine.id}"
        wait = Wait.blocked(Reason.PROVIDER_ERROR, message, Subject(zone=member.zone))
        pool.report.add(wait.timed(f"machine {member.machine.id} to be deleted"))


def _not_ready(
    ctx: PlanContext, pool: Pool, member: Member, reason: UnavailableReason, preflight: Preflight
) -> Wait:
    new = member.step in ARRIVING
    if reason.cause in _ADVICE:
        advice = _ADVICE[reason.cause]
    elif new:
        advice = (
            "Look at its image, version and bootstrap. Fix the pool's template, and the operator "
            "replaces it"
        )
    elif reason.cause is Cause.READINESS_GATE:
        advice = f"Fix the node or the gate, or {_REPLACE}"
    elif due := repair_due_at(pool, member):
        advice = f"The operator replaces such nodes one at a time, from {moment(due)} (repairAfter)"
    elif pool.in_place:
        advice = "It counts against maxUnavailable. Repair it, or delete its Node"
    elif member.node:
        advice = f"Repair it, or {_REPLACE}"
    elif preflight.node_blocker(pool, member):
        advice = "It may hold local data, so the operator does not replace it. Restart its kubelet"
    else:
        advice = "Unless it joins soon, the operator replaces it"
    noun = "node" if member.node else "machine"
    wait = Wait.blocked(
        Reason.NODE_NOT_READY,
        f"{f'New {noun}' if new else noun.capitalize()} {member.name} {reason.text}. {advice}",
        Subject(node=member.node.name if member.node else None, pod=reason.pod, zone=member.zone),
    )
    starting = new and reason.cause in _STARTING
    if starting and reason.cause in _ADVICE and member.node:
        ready_at = member.node.conditions["Ready"]
        starting = not ctx.set_timer(ready_at + _AGENTS_START_WITHIN).expired
        return wait.timed(f"new node {member.name}, which {reason.text}") if starting else wait
    return wait.timed(f"new {noun} {member.name} to be ready") if starting else wait
