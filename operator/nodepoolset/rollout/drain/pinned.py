"""Pods that can run on only one node. While that node is updated in place, they wait for it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from nodepoolset.api.status import Reason
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.text import counted, named, quoted
from nodepoolset.rollout.model.waits import Subject, Wait
from nodepoolset.rollout.model.workload import CORDON, Node, Pod, PodPhase, could_host

# The scheduler backs off from a pod that it could not place, and then the pod has to start.
_BACK_WITHIN = 60.0


def only_node_for(cluster: Cluster, pod: Pod) -> Node | None:
    placement = cluster.volumes.placement_of(pod)
    hosts = list(islice((n for n in cluster.nodes.values() if could_host(n, placement)), 2))
    return hosts[0] if len(hosts) == 1 else None


def is_pinned(cluster: Cluster, pod: Pod) -> bool:
    """For a pod that has a node."""
    node = only_node_for(cluster, pod)
    return node is not None and node.name == pod.node


def node_awaited_by(ctx: PlanContext, pod: Pod) -> Node | None:
    """For an unready pod: its only node, if that is out for an update or has only just returned."""
    node = ctx.cluster.nodes.get(pod.node) if pod.node else only_node_for(ctx.cluster, pod)
    if not (node and node.marks and node.in_place):
        return None
    if node.marks.drain_since is not None:
        return None if pod.node else node
    returned = not ctx.set_timer(node.in_place.updated_at + _BACK_WITHIN).expired
    return node if returned and (pod.node is None or is_pinned(ctx.cluster, pod)) else None


def wait_for_node_of(pod: Pod, node: Node, waiting: str) -> Wait:
    message = (
        f"The drain of node {waiting} needs pod {pod.key} to be ready, which can run only on node "
        f"{node.name}. Resolve what keeps the update of that node from ending, or relax the pod's "
        "PodDisruptionBudget"
    )
    wait = Wait.blocked(Reason.POD_DISRUPTION_BUDGET, message, Subject(waiting, pod.key))
    return wait.timed(f"node {node.name} to come back, for pod {pod.key}")


def pinned_workloads(cluster: Cluster, pods: list[Pod]) -> set[str]:
    serving = (pod for pod in pods if pod.workload and pod.healthy and not pod.runs_to_completion)
    return {pod.workload for pod in serving if is_pinned(cluster, pod)}


def too_many_pinned(cluster: Cluster, node: str) -> Wait | None:
    """The first to be evicted would wait for the node, and the node for the rest."""
    by_pdb = defaultdict[str, list[Pod]](list)
    for pod in cluster.pods_to_drain(node):
        for pdb in cluster.pdbs_of(pod) if not pod.placement.tolerates(CORDON) else ():
            by_pdb[pdb.key] += [pod] * pod.healthy
    for key, pods in sorted(by_pdb.items()):
        pdb = cluster.pdbs[key]
        most = max(pdb.expected - pdb.desired, 1)
        if not pdb.current or len(pods) <= most:
            continue
        if len(pinned := sorted(p.key for p in pods if is_pinned(cluster, p))) > most:
            message = (
                f"Node {node} is the only one that can run {named('pod', pinned)}, and "
                f"PodDisruptionBudget {key} never allows {counted(len(pinned), 'disruption')}. "
                "Move a pod to another node, or relax the PDB"
            )
            return Wait.blocked(Reason.POD_DISRUPTION_BUDGET, message, Subject(node, pdb=key))
    return None


def pods_not_back(cluster: Cluster, member: Member) -> Iterator[Pod]:
    """The pinned pods that were ready before the node's update, and are not ready again."""
    workloads = (member.ticket and member.ticket.pinned) or ()
    for pod in (pod for workload in workloads for pod in cluster.pods_of(workload)):
        if pod.ready or pod.terminating or pod.phase is PodPhase.FINISHED:
            continue
        if pod.node == member.name or (not pod.node and only_node_for(cluster, pod) is member.node):
            yield pod


def pod_not_back(ctx: PlanContext, member: Member) -> Wait | None:
    if (pod := next(pods_not_back(ctx.cluster, member), None)) is None:
        return None
    name, trouble = member.name, f" ({quoted(pod.trouble)})" if pod.trouble else ""
    message = (
        f"Node {name} is updated, but pod {pod.key}, which can run nowhere else, is not "
        f"ready again{trouble}. Until then the node counts as unavailable. Fix the pod"
    )
    wait = Wait.blocked(Reason.NODE_NOT_READY, message, Subject(name, pod.key))
    return wait.timed(f"pod {pod.key} to be ready again on node {name}")
