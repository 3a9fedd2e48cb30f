"""Control-plane nodes are updated in place one at a time, so that etcd keeps its quorum."""

from collections.abc import Container

from nodepoolset.api.status import Reason, Step
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason
from nodepoolset.rollout.model.workload import Node


def why_control_plane_needs(ctx: PlanContext, node: Node, taken: Container[str]) -> Wait | None:
    """`taken` are the nodes that a set is working on, which their marks may not show yet."""
    if not node.is_control_plane:
        return None
    if missing := _deleted_in_their_update(ctx):
        waiting_for = f"node {min(missing)}, which may be a control-plane node, to register again"
        return Wait.expected(WaitReason.UPDATE, waiting_for, Subject(node.name))
    others = (n for n in ctx.cluster.nodes.values() if n.is_control_plane and n.name != node.name)
    for other in sorted(others, key=lambda each: each.name):
        waiting_for = f"control-plane node {other.name}, before node {node.name} is updated"
        updating = other.name in taken or (other.in_place and other.in_place.attempt)
        if updating and _is_updated_by_this_set(ctx, other):  # and so shows its own blockers
            return Wait.expected(WaitReason.UPDATE, waiting_for, Subject(node.name))
        if trouble := "is being updated" if updating else _trouble_of(ctx, other):
            message = (
                f"Node {node.name} is not updated while control-plane node {other.name} {trouble}. "
                "Bring that node back into service, or delete its Node if it has left the cluster"
            )
            wait = Wait.blocked(Reason.NODE_NOT_READY, message, Subject(other.name))
            return wait.timed(waiting_for)
    return None


def _deleted_in_their_update(ctx: PlanContext) -> set[str]:
    return nodes_being_updated(ctx) - ctx.cluster.nodes.keys()


def nodes_being_updated(ctx: PlanContext) -> set[str]:
    own = (ticket for pool in ctx.pools for ticket in pool.tickets)
    of_peers = (each.ticket for peer in ctx.snapshot.peers() for each in peer.removals)
    return {t.node or "" for t in (*own, *of_peers) if t.step is Step.UPDATING}


def _is_updated_by_this_set(ctx: PlanContext, node: Node) -> bool:
    return any(ticket.node == node.name for pool in ctx.pools for ticket in pool.tickets)


def _trouble_of(ctx: PlanContext, node: Node) -> str:
    """A node is Ready before its etcd and its API server are."""
    if not node.ready:
        return "is not Ready"
    unready = [pod.key for pod in ctx.cluster.pods_on(node.name) if pod.static and not pod.ready]
    return f"has the static pod {min(unready)}, which is not Ready" if unready else ""
