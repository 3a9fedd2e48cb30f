"""Whether a node has room for a pod right now, and which pods it would preempt if none has."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from nodepoolset.rollout.capacity.packing import Bin
from nodepoolset.rollout.drain.allowance import Allowance
from nodepoolset.rollout.drain.drain import Drain
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.workload import PDB, Node, Placement, Pod
from nodepoolset.rollout.scheduling.simulation import Scheduling

# Bounds the cost of a pass. With more matching nodes than this, some may have room unseen.
_MAX_CANDIDATES = 200
_MAX_IN_FLIGHT = 200


class Room:
    """It ignores the constraints that it cannot judge, and is good for one pass."""

    def __init__(
        self, ctx: PlanContext, drains: list[Drain], allowance: Allowance | None = None
    ) -> None:
        """The pods that would be preempted are charged to `allowance`, by default its own."""
        self._allowance = allowance = allowance or Allowance(ctx, drains)
        self._uncounted: list[Iterable[Pod]] = [_pods_in_flight(ctx, drains, allowance)]
        self._counted: set[str] = set()
        self._cordoned: set[str] = set()
        self._cluster = ctx.cluster
        self._scheduling = Scheduling(ctx.cluster, cautious=False)
        self._candidates: dict[Placement, list[Node]] = {}
        self._reserved_on: dict[str, list[Pod]] = {}

    @cached_property
    def lowest_priority(self) -> int:
        return min(+self._cluster.priorities, default=0)

    def reserve(self, pod: Pod) -> bool:
        """Sets room aside for the pod's replacement, and returns whether there was any."""
        self._count_pods_in_flight()
        for node in self.nodes_for(pod):
            if not self._scheduling.shortage(pod, node):
                self._put(pod, node)
                return True
        return False

    def may_have_room(self, pod: Pod) -> bool:
        """Like `reserve`, but it gives a large cluster the benefit of the doubt."""
        return len(self._schedulable(pod)) > _MAX_CANDIDATES or self.reserve(pod)

    def set_aside_for(self, pods: Iterable[Pod]) -> None:
        for pod in pods:
            self.may_have_room(pod)

    def nodes_in_demand(self) -> set[str]:
        """Those on which room has been set aside so far."""
        self._count_pods_in_flight()
        return set(self._reserved_on)

    def fits_on(self, pod: Pod, nodes: Collection[str]) -> bool:
        """Whether the pod could run on one of the nodes, in spite of what is set aside there."""
        candidates = (node for node in self.nodes_for(pod) if node.name in nodes)
        return any(has_room_for(self._cluster, node, pod) for node in candidates)

    def expect_drain(self, node: str) -> None:
        """The node takes no more pods, and all of its own will need room."""
        self._cordoned.add(node)
        self._uncounted.append(self._cluster.pods_to_drain(node))

    def expect_unschedulable_pods(self) -> None:
        """They are ahead in the scheduler's queue for any room that has just come free."""
        self._uncounted.append(self._cluster.unbound_pods.values())

    def _count_pods_in_flight(self) -> None:
        batches, self._uncounted = self._uncounted, []
        pods = (pod for batch in batches for pod in batch if pod.uid not in self._counted)
        for pod in islice(pods, _MAX_IN_FLIGHT):
            self._counted.add(pod.uid)
            if not self.reserve(pod) and pod.preempts:
                self.protected_victim(pod)

    def _put(self, pod: Pod, node: Node) -> None:
        self._counted.add(pod.uid)
        self._scheduling.assume(pod, node)
        self._reserved_on.setdefault(node.name, []).append(pod)

    def protected_victim(self, pod: Pod) -> tuple[Pod, PDB] | None:
        """For a pod with no room: a pod that the scheduler would have to preempt past its PDB.

        The scheduler prefers victims whose PDBs allow it, but takes others if it must.
        """
        if len(self._schedulable(pod)) > _MAX_CANDIDATES:
            return None
        found = None
        for node in self.nodes_for(pod):
            running = [p for p in self._cluster.pods_on(node.name) if not p.terminating]
            higher = [each for each in running if each.priority >= pod.priority]
            higher += self._reserved_on.get(node.name, ())
            lower = (each for each in running if each.priority < pod.priority)
            allowed, protected = self._split_by_pdb(lower)
            free = Bin.of(node.allocatable, higher)
            if free.lacks(pod):
                continue
            for victim, _ in protected:
                free.put(victim)
            if not free.lacks(pod):
                self._charge_victims(pod, free, allowed)
                self._put(pod, node)
                return None
            found = found or protected[0]
        return found

    def _split_by_pdb(self, pods: Iterable[Pod]) -> tuple[list[Pod], list[tuple[Pod, PDB]]]:
        used, allowed, protected = Counter[str](), [], []
        for pod in sorted(pods, key=lambda pod: (pod.priority, pod.key)):
            pdbs = self._cluster.pdbs_charging(pod)
            if pdb := next((p for p in pdbs if used[p.key] >= self._allowance.left(p)), None):
                protected.append((pod, pdb))
            else:
                used.update(each.key for each in pdbs)
                allowed.append(pod)
        return allowed, protected

    def _charge_victims(self, pod: Pod, free: Bin, lower: list[Pod]) -> None:
        """As the scheduler does, it spares the pods that still fit, highest priority first."""
        free.put(pod)
        for each in reversed(lower):
            if free.lacks(each):
                self._allowance.reserve(each)
            else:
                free.put(each)

    def nodes_for(self, pod: Pod) -> Iterator[Node]:
        return (
            node
            for node in self._schedulable(pod)
            if node.name != pod.node and node.name not in self._cordoned
            if not self._scheduling.conflict(pod, node)
        )

    def _schedulable(self, pod: Pod) -> list[Node]:
        placement = self._cluster.volumes.placement_of(pod)
        if placement not in self._candidates:
            # The nodes that changed last come first. New nodes are among them, and have room.
            matching = (
                node
                for node in reversed(self._cluster.nodes.values())
                if node.ready and not node.unschedulable
                if placement.allows(node.name, node.labels, node.taints)
            )
            self._candidates[placement] = list(islice(matching, _MAX_CANDIDATES + 1))
        return self._candidates[placement]


def has_room_for(cluster: Cluster, node: Node, pod: Pod) -> bool:
    """Once its terminating pods, and those that the pod may preempt, are gone."""
    staying = (each for each in cluster.pods_on(node.name) if not each.terminating)
    firm = (each for each in staying if not pod.preempts or each.priority >= pod.priority)
    return not Bin.of(node.allocatable, firm).lacks(pod)


def _pods_in_flight(
    ctx: PlanContext, drains: Sequence[Drain], allowance: Allowance
) -> Iterator[Pod]:
    """Pods that were evicted earlier, by any set, take room that still looks free."""
    for drain in drains:
        yield from drain.terminating
    for other in (each for peer in ctx.snapshot.peers() for each in peer.drains if each.running):
        yield from filter(allowance.is_disrupted, ctx.cluster.pods_to_drain(other.node))
    yield from (pod for pod in ctx.cluster.unbound_pods.values() if not pod.unschedulable)
