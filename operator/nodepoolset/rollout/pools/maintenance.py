"""Which pools have to wait for a maintenance window."""

from collections import Counter

from nodepoolset.api.status import Slot
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import by_zone
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.text import moment
from nodepoolset.rollout.model.waits import Wait, WaitReason
from nodepoolset.rollout.model.windows import next_opening
from nodepoolset.rollout.pools.rollback import is_urgent
from nodepoolset.rollout.pools.slots import needs_slot
from nodepoolset.rollout.pools.sync import is_broken


def apply_maintenance_windows(ctx: PlanContext) -> None:
    window = next_opening(ctx.policy.maintenance_windows or (), ctx.now)
    if window is None:
        return
    if ctx.set_timer(window.start).expired and not ctx.set_timer(window.end).expired:
        return
    ctx.next_window = window.start
    for pool in ctx.pools:
        pool.outside_window = not _ignores_windows(ctx, pool)
        if pool.outside_window and (needs_slot(pool) or pool.machine_count > pool.ledger.replicas):
            waiting_for = f"the maintenance window that opens at {moment(window.start)}"
            pool.report.add(Wait.expected(WaitReason.MAINTENANCE_WINDOW, waiting_for))


def _ignores_windows(ctx: PlanContext, pool: Pool) -> bool:
    ledger = pool.ledger
    creating = ledger.slot is Slot.CREATE or not pool.observed.groups
    no_pods_to_disrupt = ledger.soak_since or ledger.idle_since
    outdated = [member for member in pool.members if member.outdated]
    # It keeps its size and zones, or its surge would let a healthy node go too.
    repairing = outdated and all(is_broken(ctx, member) for member in outdated)
    kept = by_zone(member for member in pool.members if member.available and not member.outdated)
    repairing = repairing and not kept - Counter(ledger.sizes)
    return bool(
        creating or no_pods_to_disrupt or repairing or _is_reverting(pool) or is_urgent(ctx, pool)
    )


def _is_reverting(pool: Pool) -> bool:
    """The pool still has all the nodes that it had, and only newer ones are outdated."""
    outdated = [m.node.created if m.node else float("inf") for m in pool.members if m.outdated]
    first = min(outdated, default=0.0)
    kept = (m for m in pool.members if m.node and m.node.created < first and not m.outdated)
    return bool(outdated) and not Counter(pool.ledger.sizes) - by_zone(kept)
