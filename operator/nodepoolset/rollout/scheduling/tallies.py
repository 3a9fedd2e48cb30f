"""Counts pods by topology domain, and keeps the counts right as pods are assumed to move."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.constraints import ANY_LABEL, Label, PodTerm
from nodepoolset.rollout.model.neighbours import unfinished
from nodepoolset.rollout.model.workload import Node, Pod


class Move(NamedTuple):
    pod: Pod
    to: str
    leaves: bool
    """The pod runs on another node today, and begins to terminate with this move."""


@dataclass(slots=True, kw_only=True)
class Tally:
    key: str
    counts: Callable[[Pod], bool]
    nodes: Mapping[str, Node]
    """Pods on other nodes do not count."""
    staying_only: bool = False
    on_node: Counter[str] = field(default_factory=Counter)
    in_domain: dict[str, int] = field(default_factory=dict)
    """By the value of the label `key`. It has no zeros."""

    def add(self, node: str | None, amount: int) -> None:
        host = self.nodes.get(node or "")
        if host and (domain := host.labels.get(self.key)) is not None:
            self.on_node[host.name] += amount
            self.in_domain[domain] = self.in_domain.get(domain, 0) + amount
            if not self.in_domain[domain]:
                del self.in_domain[domain]

    def apply(self, move: Move, sign: int) -> None:
        if self.counts(move.pod):
            self.add(move.to, sign)
            if move.leaves and self.staying_only:
                self.add(move.pod.node, -sign)

    def without(self, node: str | None, amount: int) -> Mapping[str, int]:
        """The counts, less so many pods on that node."""
        if not amount:
            return self.in_domain
        self.add(node, -amount)
        counts = dict(self.in_domain)
        self.add(node, amount)
        return counts


class Tallies:
    """Each tally is made when it is first asked for."""

    def __init__(self, cluster: Cluster, *, if_unknown: bool) -> None:
        self._cluster = cluster
        self._if_unknown = if_unknown
        self._tallies: dict[Hashable, Tally] = {}
        # A move concerns the tallies under its pod's labels, and under its anti-affinity terms.
        self._listening = defaultdict[Label | PodTerm, list[Tally]](list)
        self._moves = defaultdict[Label | PodTerm, list[Move]](list)
        self._unfiled = deque[Move]()
        """Moves wait here until there is a tally. Most passes never make one."""

    def matching(
        self,
        key: str,
        terms: tuple[PodTerm, ...],
        *,
        staying_only: bool = False,
        nodes: Mapping[str, Node] | None = None,
    ) -> Tally:
        """The pods that match every term. The caller keeps `nodes` alive and unchanged."""

        def counts(pod: Pod) -> bool:
            unknown = self._if_unknown
            return all(t.matches(pod.namespace, pod.labels, if_unknown=unknown) for t in terms)

        if (name := (key, terms, staying_only, id(nodes))) not in self._tallies:
            nodes = self._cluster.nodes if nodes is None else nodes
            tally = Tally(key=key, counts=counts, nodes=nodes, staying_only=staying_only)
            pods = self._cluster.neighbours.candidates_for(terms[0])
            self._tallies[name] = self._fill(tally, filter(counts, pods), terms[0].index_labels)
        return self._tallies[name]

    def holding(self, term: PodTerm) -> Tally:
        """The pods that have this term in their anti-affinity."""

        def counts(pod: Pod) -> bool:
            return term in pod.constraints.anti_affinity

        if term not in self._tallies:
            tally = Tally(key=term.topology_key, counts=counts, nodes=self._cluster.nodes)
            pods = self._cluster.neighbours.holders_of(term)
            self._tallies[term] = self._fill(tally, pods, [term])
        return self._tallies[term]

    def _fill(self, tally: Tally, pods: Iterable[Pod], topics: Iterable[Label | PodTerm]) -> Tally:
        while self._unfiled:
            self._file(self._unfiled.popleft())
        for pod in unfinished(pods):
            if not (tally.staying_only and pod.terminating):
                tally.add(pod.node, 1)
        for topic in topics:
            self._listening[topic].append(tally)
            for move in self._moves.get(topic, ()):
                tally.apply(move, 1)
        return tally

    def record(self, move: Move) -> None:
        if self._tallies:
            self._file(move)
        else:
            self._unfiled.append(move)

    def _file(self, move: Move) -> None:
        for topic in _topics_of(move.pod):
            self._moves[topic].append(move)
            for tally in self._listening.get(topic, ()):
                tally.apply(move, 1)

    def undo(self, move: Move) -> None:
        """It must be the last one that was recorded."""
        if self._unfiled:
            self._unfiled.pop()
            return
        for topic in _topics_of(move.pod):
            self._moves[topic].pop()
            for tally in self._listening.get(topic, ()):
                tally.apply(move, -1)


def _topics_of(pod: Pod) -> set[Label | PodTerm]:
    return {ANY_LABEL, *pod.labels.items(), *pod.constraints.anti_affinity}
