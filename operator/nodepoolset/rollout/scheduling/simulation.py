"""Answers whether the scheduler's filters accept a pod on a node, as pods are placed one by one."""

from collections.abc import Iterator
from contextlib import contextmanager

from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.workload import Node, Pod, PodPhase


class Attempt:
    kept = False

    def keep(self) -> None:
        self.kept = True


class Scheduling:
    """It never changes the cluster, and is good until the cluster changes."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._requested: dict[str, dict[str, float]] = {}
        self._assumed: list[tuple[str, dict[str, float]]] = []

    def why_not(self, pod: Pod, node: Node, *, max_utilization: float = 1.0) -> str | None:
        """For the pod itself if it has no node, and otherwise for the one that replaces it."""
        if pod.apart_by or pod.spreads_over_cordoned_nodes:
            return "the pod has a constraint that is not modelled"
        placement = self._cluster.volumes.placement_of(pod)
        if node.unschedulable or not placement.allows(node.name, node.labels, node.taints):
            return "node(s) didn't match the pod's selector or tolerations"
        requested = self._requested_on(node)
        needs = {**pod.requests, "pods": 1} if "pods" in node.allocatable else pod.requests
        for name, amount in needs.items():
            most = node.allocatable.get(name, 0.0) * max_utilization
            if amount and requested.get(name, 0.0) + amount > most + 1e-9:
                return f"Insufficient {name}"
        return None

    def assume(self, pod: Pod, node: Node) -> None:
        """Later answers count the pod, or its replacement, as running on the node."""
        self._assumed.append((node.name, dict(self._requested_on(node))))
        _add(self._requested_on(node), pod)

    @contextmanager
    def tentatively(self) -> Iterator[Attempt]:
        """What is assumed inside is forgotten at the end, unless the attempt is kept."""
        attempt, before = Attempt(), len(self._assumed)
        yield attempt
        while not attempt.kept and len(self._assumed) > before:
            name, requested = self._assumed.pop()
            self._requested[name] = requested

    def utilization(self, node: Node) -> float:
        """The mean share of its CPU and memory that is requested. The scheduler prefers less."""
        requested, offered = self._requested_on(node), node.allocatable
        shares = [requested.get(n, 0.0) / offered[n] for n in ("cpu", "memory") if offered.get(n)]
        return sum(shares) / len(shares) if shares else 0.0

    def _requested_on(self, node: Node) -> dict[str, float]:
        if node.name not in self._requested:
            requested = self._requested[node.name] = {}
            for pod in self._cluster.pods_on(node.name):
                if pod.phase is not PodPhase.FINISHED:
                    _add(requested, pod)
        return self._requested[node.name]


def _add(requested: dict[str, float], pod: Pod) -> None:
    for name, amount in (*pod.requests.items(), ("pods", 1)):
        requested[name] = requested.get(name, 0.0) + amount
