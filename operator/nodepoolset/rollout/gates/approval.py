"""approval: Manual. An approval names one rollout of one pool, so it never carries over."""

from nodepoolset.api.requests import approvals_in
from nodepoolset.api.rollouts import Approval, RolloutCause
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.text import plugin_command
from nodepoolset.rollout.model.waits import Wait, WaitReason

_NEED_ONE = (RolloutCause.UPDATE, RolloutCause.REVERT)


def sync_approval(ctx: PlanContext, pool: Pool, *, has_work: bool) -> None:
    """Once it is seen, an approval stays, even if a GitOps tool removes the annotation."""
    rollout = pool.ledger.rollout
    if rollout is None or rollout.approved or pool.desired is None:
        return
    if not (pool.desired.needs_approval and has_work and rollout.cause in _NEED_ONE):
        if rollout.approval:
            pool.ledger.change_rollout(approval=None)
    elif approvals_in(ctx.resource.metadata.annotations).get(pool.name) == rollout.id:
        pool.ledger.change_rollout(approval=Approval.APPROVED, approved=ctx.now)
        ctx.record_event(pool, EventReason.APPROVED, f"approved: {rollout.change}")
    else:
        pool.ledger.change_rollout(approval=Approval.REQUIRED)


def is_unapproved(pool: Pool) -> bool:
    return pool.ledger.rollout is not None and pool.ledger.rollout.unapproved


def is_awaited(pool: Pool) -> bool:
    return pool.ledger.rollout is not None and pool.ledger.rollout.approval is Approval.AWAITED


def await_approval(ctx: PlanContext, pool: Pool, *, its_turn: bool) -> None:
    rollout, before = pool.ledger.rollout, pool.observed.status.rollout
    assert rollout is not None
    command = plugin_command("approve", ctx.resource.metadata, pool.entry)
    pool.report.add(Wait.expected(WaitReason.APPROVAL, f"approval ({command})"))
    if its_turn:
        pool.ledger.change_rollout(approval=Approval.AWAITED)
        if not (before and before.id == rollout.id and before.approval is Approval.AWAITED):
            message = f"waiting for approval of {rollout.change}. Run {command}"
            ctx.record_event(pool, EventReason.APPROVAL_AWAITED, message)
