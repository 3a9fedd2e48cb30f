"""The room on a set's new nodes, less what pods that are already on their way will take."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.deployments import is_deployment
from nodepoolset.rollout.model.neighbours import ROUNDING
from nodepoolset.rollout.model.workload import Node, Pod
from nodepoolset.rollout.scheduling.simulation import Scheduling

# The cluster autoscaler means to remove a node with this taint.
_DELETION_CANDIDATE = "DeletionCandidateOfClusterAutoscaler"
# A pod's creation time is cut to the second, and the clocks of two hosts differ.
_CLOCK_ERROR = 1.0


class _Requests(NamedTuple):
    total: float = 0.0
    largest: float = 0.0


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
        offered = [node.allocatable for node in self._nodes.values()]
        self._largest = {
            resource: most
            for resource in ("cpu", "memory")
            if (most := max((each.get(resource, 0.0) for each in offered), default=0.0))
        }
        self._unplaceable: set[tuple[object, ...]] = set()
        self._coming = dict.fromkeys(("cpu", "memory"), _Requests())
        self._slack: dict[tuple[str, float], float] = {}

    def reserve(self, pods: Iterable[Pod]) -> None:
        """For pods that come in any case. One that is not sure to fit may still take the room."""
        for pod in pods:
            if self._place(pod, 1.0) or self._place(pod, 1.0, may_be_refused=True):
                self._coming = self._coming_with([pod])

    def reserve_all_or_none(self, pods: list[Pod], max_utilization: float) -> bool:
        if any(_kind_of(pod, max_utilization) in self._unplaceable for pod in pods):
            return False
        with self.scheduling.tentatively() as trial:
            saved, unplaceable = list(self._emptiest), set(self._unplaceable)
            largest_first = sorted(pods, key=lambda pod: -pod.requests.get("cpu", 0.0))
            for index, pod in enumerate(largest_first):
                if not self._place(pod, max_utilization):
                    self._emptiest = saved
                    if index:  # it may only lack the room that its neighbours took
                        self._unplaceable = unplaceable
                    return False
            trial.keep()
        self._coming = self._coming_with(pods)
        return True

    def keeps_room_for_the_largest(self, pods: list[Pod]) -> bool:
        """Pods come in any order, and small ones may spread until no node can take a large one."""
        return all(
            total - largest <= self._slack_beside(resource, largest) + ROUNDING
            for resource, (total, largest) in self._coming_with(pods).items()
        )

    def _coming_with(self, pods: list[Pod]) -> dict[str, _Requests]:
        found = {}
        for resource, (total, largest) in self._coming.items():
            amounts = [pod.requests.get(resource, 0.0) for pod in pods]
            found[resource] = _Requests(total + sum(amounts), max([largest, *amounts]))
        return found

    def _slack_beside(self, resource: str, request: float) -> float:
        """How much other pods can take today, wherever they go, before no node has this much."""
        if (resource, request) not in self._slack:
            load_of = self._ctx.cluster.load_of
            free = (
                node.allocatable.get(resource, 0.0) - load_of(name).requested.get(resource, 0.0)
                for name, node in self._nodes.items()
            )
            self._slack[resource, request] = sum(max(each - request, 0.0) for each in free)
        return self._slack[resource, request]

    def _place(self, pod: Pod, max_utilization: float, *, may_be_refused: bool = False) -> bool:
        kind = _kind_of(pod, max_utilization, may_be_refused=may_be_refused)
        if kind in self._unplaceable:
            return False
        refused, placed = [], False
        fullest = max_utilization - self._least_share_of(pod) + ROUNDING
        while self._emptiest and self._emptiest[0][0] <= fullest and not placed:
            entry = heappop(self._emptiest)
            node = self._nodes[entry[1]]
            if may_be_refused:
                placed = self.scheduling.has_room(pod, node)
            else:
                placed = not self.scheduling.why_not(pod, node, max_utilization=max_utilization)
            if placed:
                self.scheduling.assume(pod, node)
                entry = (self.scheduling.utilization(node), node.name)
            refused.append(entry)
        for entry in refused:
            heappush(self._emptiest, entry)
        if not placed:
            self._unplaceable.add(kind)
        return placed

    def _least_share_of(self, pod: Pod) -> float:
        """It raises the utilization of any node by this much, so fuller ones need not be tried."""
        shares = [pod.requests.get(name, 0.0) / most for name, most in self._largest.items()]
        return sum(shares) / len(shares) if shares else 0.0


def _kind_of(
    pod: Pod, max_utilization: float, *, may_be_refused: bool = False
) -> tuple[object, ...]:
    """Once one pod has found no node, there is no need to search for its siblings."""
    return (
        pod.workload or pod.uid,
        pod.claims,
        *pod.requests.values(),
        max_utilization,
        may_be_refused,
    )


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
        if not pod.terminating or not is_deployment(pod.workload):
            return False
        if (eviction := self._ctx.attempts.last_eviction(pod.uid)) is None:
            return True  # it began to terminate before this process knew of it
        taken, since = self._taken[pod.workload], eviction.began_at - _CLOCK_ERROR
        for other in self._ctx.cluster.pods_of(pod.workload):
            if other.created >= since and not other.terminating and other.uid not in taken:
                taken.add(other.uid)
                return True
        return False
