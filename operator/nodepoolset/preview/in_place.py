"""What a preview says about pools that select their Nodes and update them in place."""

from collections.abc import Collection, Iterator

from nodepoolset.api.in_place import IN_PLACE
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.status import Blocker, Reason
from nodepoolset.preview.results import Note, SelectedNodes
from nodepoolset.rollout.drain.update_jobs import why_job_cannot_run
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.selectors import selects
from nodepoolset.rollout.model.waits import WaitKind
from nodepoolset.rollout.planner import observe, sync

_FORESEEN = (Reason.NODE_CONFLICT, Reason.VERSION_DOWNGRADE, Reason.UPDATE_FAILED)


def updates_in_place(resource: NodePoolSet) -> bool:
    """In a valid set, either every pool does or none."""
    return any(resource.spec.strategy_of(p).type == IN_PLACE for p in resource.spec.node_pools)


def nodes_of(ctx: PlanContext, pool: Pool) -> SelectedNodes:
    def is_recorded(member: Member) -> bool:
        marks = member.node and member.node.in_place
        return bool(marks and marks.owner == ctx.set_key and not marks.released)

    acted_on = [] if pool.observed.frozen else pool.members
    kept = [member for member in acted_on if not member.deselected]
    return SelectedNodes(
        selected=_matching(ctx, pool),
        to_update=[m.name for m in kept if m.outdated],
        to_record=[m.name for m in kept if not (m.outdated or is_recorded(m))],
        to_release=[m.name for m in acted_on if m.deselected],
    )


def _matching(ctx: PlanContext, pool: Pool) -> list[str]:
    rules, nodes = pool.desired.in_place if pool.desired else None, ctx.cluster.nodes.values()
    return sorted(node.name for node in nodes if rules and selects(rules.selector, node.labels))


def empty_selections(ctx: PlanContext) -> Iterator[Note]:
    for pool in ctx.pools:
        if pool.in_place and pool.desired and not _matching(ctx, pool):
            message = (
                f"The selector of pool {pool.name} matches no node. Compare config.selector with "
                "kubectl get nodes --show-labels"
            )
            yield Note(reason="NoNodesSelected", message=message)


def update_blockers(observed: PlanContext, leaving: Collection[str]) -> Iterator[Blocker]:
    """Nodes that are contested, would be downgraded, have failed, or could not prove a reboot."""
    if not observed.inventory.selects_nodes:
        return
    ctx = sync(observe(observed.snapshot, observed.now)).ctx
    for pool in ctx.pools:
        retried = {member.name for member in pool.members if _is_retried(pool, member)}
        for wait in pool.report.of_kind(WaitKind.BLOCKED):
            blocker = wait.as_blocker()
            resolved = wait.reason is Reason.UPDATE_FAILED and blocker.node in retried
            if wait.reason in _FORESEEN and not resolved:
                yield blocker
        for member in (each for each in pool.members if each.name in leaving):
            if cannot := why_job_cannot_run(ctx, pool, member.node):
                yield cannot.as_blocker()


def _is_retried(pool: Pool, member: Member) -> bool:
    """A new revision retries a failed update, as the annotation does."""
    node, update, desired = member.node, member.update, pool.desired
    if not (node and node.ready and update and desired) or member.deselected:
        return False
    asked = node.retry_update == update.attempt.token
    return not pool.observed.frozen and (asked or desired.revision != update.attempt.revision)
