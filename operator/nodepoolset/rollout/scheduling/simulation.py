"""Answers whether the scheduler's filters accept a pod on a node, as pods are placed one by one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.neighbours import ROUNDING, Load
from nodepoolset.rollout.model.workload import (
    CORDON,
    Node,
    Placement,
    Pod,
    PodKind,
    could_host,
    daemon_set_workload,
)
from nodepoolset.rollout.scheduling.storage import Storage
from nodepoolset.rollout.scheduling.tallies import Move
from nodepoolset.rollout.scheduling.topology import Rule, Topology, taints_of


class Needs(NamedTuple):
    """What a pod asks of a node itself. No change among the other pods can make up for it."""

    placement: Placement
    cpu: float = 0.0
    memory: float = 0.0

    def could_be_met_by(self, node: Node) -> bool:
        return could_host(node, self.placement) and self.is_within(node)

    def is_within(self, node: Node) -> bool:
        """Extended resources are left out, since a device plugin reports them only later."""
        offered = node.allocatable
        cpu, memory = offered.get("cpu", self.cpu), offered.get("memory", self.memory)
        return self.cpu <= cpu + ROUNDING and self.memory <= memory


class Trial:
    kept = False

    def keep(self) -> None:
        self.kept = True


class _Question(NamedTuple):
    """What is worked out once for a pod, however many nodes are tried."""

    pod: Pod
    placement: Placement
    rules: list[Rule]


class Scheduling:
    """It never changes the cluster, and is good until the cluster changes.

    It answers for a pod of the cluster if that has no node, and otherwise for its replacement.
    When `cautious`, a yes is a promise: what it cannot know is a no, the old pod is still
    terminating, and DaemonSets keep room for their missing pods. Otherwise a no is a promise:
    what it cannot know is ignored, and the old pod is gone.
    """

    def __init__(self, cluster: Cluster, *, cautious: bool = True) -> None:
        self._cluster = cluster
        self._cautious = cautious
        self._topology = Topology(cluster, cautious=cautious)
        self._storage = Storage(cluster)
        self._loads: dict[str, Load] = {}
        self._assumed: list[tuple[Move, Load]] = []
        self._question: _Question | None = None

    def why_not(self, pod: Pod, node: Node, *, max_utilization: float = 1.0) -> str | None:
        if self._cautious and pod.constraints.unmodelled:
            return f"the effect of the pod's {pod.constraints.unmodelled} cannot be predicted"
        if self._cautious and not node.ready:
            return "node(s) were not ready"
        if node.unschedulable and (self._cautious or not pod.placement.tolerates(CORDON)):
            return "node(s) were unschedulable"
        if not self._ask(pod).placement.allows(node.name, node.labels, taints_of(node)):
            return "node(s) didn't match the pod's selector or tolerations"
        why = self.shortage(pod, node, max_utilization) or self.conflict(pod, node)
        if not why and self._cautious and pod.claims:
            return self._storage.why_not(pod, node, self._load(node))
        return why

    def has_room(self, pod: Pod, node: Node) -> bool:
        """Whether the node suits the pod, whatever other pods or unknown rules may forbid."""
        return could_host(node, self._ask(pod).placement) and not self.shortage(pod, node)

    def shortage(self, pod: Pod, node: Node, max_utilization: float = 1.0) -> str | None:
        """The part of `why_not` that is about requests."""
        if self._has_room_kept(pod, node):
            return None
        requested, offered = self._load(node).requested, node.allocatable
        if "pods" in offered and requested.get("pods", 0) + 1 > offered["pods"] * max_utilization:
            return "Too many pods"
        for name, amount in pod.requests.items():
            most = offered.get(name, 0.0) * max_utilization
            if amount and requested.get(name, 0.0) + amount > most + ROUNDING:
                return f"Insufficient {name}"
        return None

    def conflict(self, pod: Pod, node: Node) -> str | None:
        """The part of `why_not` that is about host ports, pod affinity and topology spread."""
        if (ports := pod.constraints.ports) and not self._has_room_kept(pod, node):
            taken = self._load(node).ports
            if any(port.clashes_with(other) for port in ports for other in taken):
                return "node(s) didn't have free ports for the requested pod ports"
        for key, accepts, message in self._ask(pod).rules:
            if not accepts(node.labels.get(key)):
                return message
        return None

    def assume(self, pod: Pod, node: Node) -> None:
        """Later answers count the pod, or its replacement, as running on the node."""
        before, self._question = self._load(node), None
        self._assumed.append((self._topology.move(pod, node.name), before))
        if not self._has_room_kept(pod, node):
            self._loads[node.name] = before.plus([pod])

    @contextmanager
    def tentatively(self) -> Iterator[Trial]:
        """What is assumed inside is forgotten at the end, unless the trial is kept."""
        trial, before = Trial(), len(self._assumed)
        yield trial
        while not trial.kept and len(self._assumed) > before:
            move, load = self._assumed.pop()
            self._loads[move.to], self._question = load, None
            self._topology.undo(move)

    def utilization(self, node: Node) -> float:
        """The mean share of its CPU and memory that is requested. The scheduler prefers less."""
        requested, offered = self._load(node).requested, node.allocatable
        shares = [requested.get(n, 0.0) / offered[n] for n in ("cpu", "memory") if offered.get(n)]
        return sum(shares) / len(shares) if shares else 0.0

    def _ask(self, pod: Pod) -> _Question:
        if self._question is None or self._question.pod is not pod:
            placement = self._cluster.volumes.placement_of(pod)
            self._question = _Question(pod, placement, self._topology.rules_for(pod))
        return self._question

    def _load(self, node: Node) -> Load:
        if (load := self._loads.get(node.name)) is None:
            load = self._cluster.load_of(node.name)
            if self._cautious and (missing := self._cluster.missing_daemon_sets(node)):
                load = load.plus(missing)
            self._loads[node.name] = load
        return load

    def _has_room_kept(self, pod: Pod, node: Node) -> bool:
        """A DaemonSet's Pending pod is in the node's load already."""
        if pod.kind is not PodKind.DAEMON or not self._cautious:
            return False
        missing = self._cluster.missing_daemon_sets(node)
        return any(daemon_set_workload(each.key) == pod.workload for each in missing)
