"""Patches each node to have the marks that it should, and tells when a cordon can be relied on."""

from dataclasses import replace

from nodepoolset.api.status import Reason, Step
from nodepoolset.rollout.capacity.autoscaling import protected_from_scale_down
from nodepoolset.rollout.drain.drain import Drain
from nodepoolset.rollout.drain.marks import OUTDATED, PatchCache, RolloutMarks, cordon_of
from nodepoolset.rollout.gates.hooks import awaits_after_ready
from nodepoolset.rollout.model.actions import PatchNode
from nodepoolset.rollout.model.attempts import Attempt, Result
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import holds_back_others
from nodepoolset.rollout.model.provider import MachineState
from nodepoolset.rollout.model.text import listed, quoted
from nodepoolset.rollout.model.waits import Subject, Wait
from nodepoolset.rollout.model.workload import AFTER_READY, GANG_MOVING, Node, PodKind

# A patch whose reply was lost may have been applied, and then shows in the cache within this time.
_SHOWS_WITHIN = 15.0
# Conflicts and a busy API server end sooner than this. A webhook that is down does not.
_MAX_RETRIES = 8
# A conflict over a node is reported until our last patch has stayed for this long.
_SETTLES_WITHIN = 30.0


def patch_nodes(ctx: PlanContext, drains: list[Drain], closed_to_gangs: set[str]) -> bool:
    """Returns whether the taints and uncordons that steer evicted pods are all in place."""
    rolling = [pool for pool in ctx.pools if pool.rolling_out]
    with_new_nodes = {p for p in rolling if any(m.available and not m.outdated for m in p.members)}
    moving = any(not holds_back_others(ctx, pool) for pool in rolling)
    serving = {drain.member for drain in drains if _serves_local_traffic(ctx, drain)}
    in_place, cache = True, PatchCache(ctx)
    for pool in ctx.supported_pools:
        protected, active = protected_from_scale_down(pool), not pool.observed.frozen
        adds_taint = active and (pool in with_new_nodes or (moving and bool(with_new_nodes)))
        # Between the updates of two pools the taint stays, instead of coming off and on again.
        keeps_taint = active and moving
        for member in pool.members:
            node = member.node
            if node is None:
                continue
            if member.machine.state is MachineState.DELETING:
                # A node can still join, and take pods, while its machine is being deleted.
                if not node.unschedulable and (active or member.ticket):
                    ctx.request(cordon_of(node))
                continue
            tainted = member.step is Step.WAITING or (
                member.outdated and (adds_taint or (keeps_taint and OUTDATED in node.taints))
            )
            wanted = RolloutMarks(
                tainted,
                member in protected,
                member in serving,
                _is_untested(pool, member, node),
                node.name in closed_to_gangs,
            )
            if patch := cache.patch_for(pool, member, node, wanted):
                in_place &= not _request(ctx, pool, node, patch)
            elif (last := ctx.attempts.last_patch(node.name)) and last.contested:
                _report_recent_conflict(ctx, pool, node, last)
    return in_place


def _is_untested(pool: Pool, member: Member, node: Node) -> bool:
    """A node that leaves, or is orphaned, before its afterReady hooks pass keeps their taint."""
    if pool.desired and member.staying:
        return awaits_after_ready(pool, member)
    return AFTER_READY in node.taints


def _serves_local_traffic(ctx: PlanContext, drain: Drain) -> bool:
    """With externalTrafficPolicy: Local, excluding the node cuts off the ready pods on it."""
    cluster, pods = ctx.cluster, [*drain.to_evict, *drain.not_evictable]
    if drain.ticket.step is Step.DRAINING:
        pods += drain.returned
    if pods:  # a DaemonSet's pod is never evicted, so it serves until the others have left
        daemons = (pod for pod in cluster.pods_on(drain.node) if pod.kind is PodKind.DAEMON)
        pods += (pod for pod in daemons if cluster.pdbs_of(pod))
    return any(map(cluster.is_local_endpoint, pods))


def _request(ctx: PlanContext, pool: Pool, node: Node, patch: PatchNode) -> bool:
    """Returns whether evictions should wait for this patch."""
    pool.report.in_sync = False
    ctx.request(patch)
    last = ctx.attempts.last_patch(node.name)
    if last and last.problem and (last.failed or last.errors >= _MAX_RETRIES):
        left = "The node stays cordoned. " if node.unschedulable and not patch.unschedulable else ""
        message = (
            f"The cluster refuses a patch to node {node.name}: {quoted(last.problem.message)}. "
            f"{left}Let the operator patch nodes, in RBAC and in any admission rule or webhook"
        )
        wait = Wait.blocked(Reason.CLUSTER_UNREACHABLE, message, Subject(node=node.name))
        pool.report.add(replace(wait, urgent=bool(left)))
        return False
    if last and last.contested:
        pool.report.add(_conflict(node, patch))
        return False
    uncordons = node.unschedulable and not patch.unschedulable
    closes = GANG_MOVING in patch.taints - node.taints
    return uncordons or closes or (OUTDATED in patch.taints) != (OUTDATED in node.taints)


def _report_recent_conflict(ctx: PlanContext, pool: Pool, node: Node, last: Attempt) -> None:
    settled = last.ended_at and ctx.set_timer(last.ended_at + _SETTLES_WITHIN).expired
    if not settled and isinstance(last.action, PatchNode):
        pool.report.in_sync = False
        pool.report.add(_conflict(node, last.action))


def _conflict(node: Node, patch: PatchNode) -> Wait:
    what = f"the label {listed(sorted(patch.labels))}" if patch.labels else "its taints or cordon"
    message = (
        f"Something else keeps undoing the operator's change to node {node.name}: {what}. Stop "
        "that controller from managing it, or remove it from the pool's spec"
    )
    return Wait.blocked(Reason.NODE_CONFLICT, message, Subject(node=node.name))


def is_cordoned(ctx: PlanContext, node: Node) -> bool:
    """Also false while an uncordon that we sent does not show in the cache yet."""
    last = ctx.attempts.last_patch(node.name)
    if not (node.unschedulable and last and isinstance(sent := last.action, PatchNode)):
        return node.unschedulable
    if sent.unschedulable or sent.version != node.version or last.result is Result.FAILED:
        return True
    return last.result is Result.RETRY and ctx.set_timer(last.repeat_at + _SHOWS_WITHIN).expired


def are_cordoned(ctx: PlanContext, drains: list[Drain]) -> bool:
    return all(is_cordoned(ctx, drain.member.node) for drain in drains if drain.member.node)


def pools_awaiting_uncordon(ctx: PlanContext, drains: list[Drain]) -> set[Pool]:
    """Among the pools that are about to cordon or remove a node, those that must not do so yet."""
    pools = {d.pool for d in drains if d.ticket.step is Step.WAITING or not d.pods_left}
    return {pool for pool in pools if awaits_uncordon(ctx, pool)}


def awaits_uncordon(ctx: PlanContext, pool: Pool) -> bool:
    """A node whose drain was undone can take another's place only once it is schedulable again."""
    return any(_has_our_cordon(ctx, m.node) for m in pool.members if m.node and m.staying)


def _has_our_cordon(ctx: PlanContext, node: Node) -> bool:
    marks, last = node.marks, ctx.attempts.last_patch(node.name)
    if marks and marks.cordon:
        return True
    if last is None or last.failed or not isinstance(sent := last.action, PatchNode):
        return False
    # An earlier attempt may have been a cordon whose reply was lost.
    may_have_cordoned = last.errors > 0 or (sent.marks is not None and sent.marks.cordon)
    unobserved = may_have_cordoned and sent.version == node.version
    return unobserved and not ctx.set_timer(last.repeat_at + _SHOWS_WITHIN).expired
