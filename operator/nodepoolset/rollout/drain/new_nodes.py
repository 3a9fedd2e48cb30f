"""The room on a set's new nodes, less what pods that are already on their way will take."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heapify, heappop, heappush

from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.workload import Node, Pod
from nodepoolset.rollout.scheduling.simulation import Scheduling

# The cluster autoscaler means to remove a node with this taint.
_DELETION_CANDIDATE = "DeletionCandidateOfClusterAutoscaler"
# A pod's creation time is cut to the second, and the clocks of two hosts differ.
_CLOCK_ERROR = 1.0


class NewNodes:
    """Like the scheduler, it puts each pod on the emptiest node that accepts it."""

    def __init__(self, ctx: PlanContext) -> None:
        self._ctx = ctx
        self.scheduling = Scheduling(ctx.cluster)
        nodes = (
            member.node
            for pool, member in ctx.members()
            if pool.desired and member.available and member.staying and not member.outdated
            if member.node and _takes_pods(member.node)
        )
        self._nodes = {node.name: node for node in nodes}
        self._emptiest = [(self.scheduling.utilization(n), n.name) for n in self._nodes.values()]
        heapify(self._emptiest)
        self._unplaceable: set[tuple[object, ...]] = set()

    def reserve(self, pods: Iterable[Pod]) -> None:
        """For pods that come whether or not they fit."""
        for pod in pods:
            self._place(pod, 1.0)

    def reserve_all_or_none(self, pods: list[Pod], max_utilization: float) -> bool:
        if any(_kind_of(pod, max_utilization) in self._unplaceable for pod in pods):
            return False
        with self.scheduling.tentatively() as attempt:
            saved, unplaceable = list(self._emptiest), set(self._unplaceable)
            largest_first = sorted(pods, key=lambda pod: -pod.requests.get("cpu", 0.0))
            for index, pod in enumerate(largest_first):
                if not self._place(pod, max_utilization):
                    self._emptiest = saved
                    if index:  # it may only lack the room that its neighbours took
                        self._unplaceable = unplaceable
                    return False
            attempt.keep()
        return True

    def _place(self, pod: Pod, max_utilization: float) -> bool:
        if (kind := _kind_of(pod, max_utilization)) in self._unplaceable:
            return False
        refused, placed = [], False
        while self._emptiest and self._emptiest[0][0] < max_utilization and not placed:
            entry = heappop(self._emptiest)
            node = self._nodes[entry[1]]
            if placed := not self.scheduling.why_not(pod, node, max_utilization=max_utilization):
                self.scheduling.assume(pod, node)
                entry = (self.scheduling.utilization(node), node.name)
            refused.append(entry)
        for entry in refused:
            heappush(self._emptiest, entry)
        if not placed:
            self._unplaceable.add(kind)
        return placed


def _kind_of(pod: Pod, max_utilization: float) -> tuple[object, ...]:
    """Once one pod has found no node, there is no need to search for its siblings."""
    return (pod.workload or pod.uid, pod.claims, *pod.requests.values(), max_utilization)


def _takes_pods(node: Node) -> bool:
    return not (node.unschedulable or any(t.key == _DELETION_CANDIDATE for t in node.taints))


def pods_needing_room(ctx: PlanContext, nodes: Iterable[str]) -> dict[str, list[Pod]]:
    """For each leaving node, its pods whose replacement does not exist yet."""
    replaced = _Replacements(ctx)
    return {n: [p for p in ctx.cluster.pods_to_drain(n) if not replaced.take(p)] for n in nodes}


class _Replacements:
    """A Deployment replaces a pod as soon as it terminates. Others may wait until it is gone."""

    def __init__(self, ctx: PlanContext) -> None:
        self._ctx = ctx
        self._taken = defaultdict[str, set[str]](set)

    def take(self, pod: Pod) -> bool:
        if not pod.terminating or "/Deployment/" not in pod.workload:
            return False
        if (eviction := self._ctx.attempts.last_eviction(pod.uid)) is None:
            return True  # it began to terminate before this process knew of it
        taken, since = self._taken[pod.workload], eviction.began_at - _CLOCK_ERROR
        for other in self._ctx.cluster.pods_of(pod.workload):
            if other.created >= since and not other.terminating and other.uid not in taken:
                taken.add(other.uid)
                return True
        return False
