"""The scheduler's filters InterPodAffinity and PodTopologySpread."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.constraints import Spread
from nodepoolset.rollout.model.selectors import selects
from nodepoolset.rollout.model.workload import CORDON, NO_SCHEDULE, Node, Placement, Pod, Taint
from nodepoolset.rollout.scheduling.tallies import Move, Tallies, Tally

_NOT_READY = Taint("node.kubernetes.io/not-ready", "", NO_SCHEDULE)
_ANTI_AFFINITY = "node(s) didn't match pod anti-affinity rules"
_AFFINITY = "node(s) didn't match pod affinity rules"
_SPREAD = "node(s) didn't match pod topology spread constraints"


class Rule(NamedTuple):
    key: str
    accepts: Callable[[str | None], bool]
    """It is given the node's value of the label `key`."""
    message: str


class _Domains(NamedTuple):
    nodes: Mapping[str, Node]
    sizes: Counter[str]


def taints_of(node: Node) -> Iterable[Taint]:
    """With those that the node controller adds, a moment after the node's state changes."""
    taints = node.taints if node.ready else node.taints | {_NOT_READY}
    return taints | {CORDON} if node.unschedulable else taints


class Topology:
    def __init__(self, cluster: Cluster, *, cautious: bool) -> None:
        self._cluster = cluster
        self._cautious = cautious
        self._tallies = Tallies(cluster, if_unknown=cautious)
        self._domains: dict[tuple[str, frozenset[str], Placement, bool], _Domains] = {}
        self._leaving: set[str] = set()

    def move(self, pod: Pod, to: str) -> Move:
        move = Move(pod, to, leaves=self._stays(pod))
        if move.leaves:
            self._leaving.add(pod.uid)
        self._tallies.record(move)
        return move

    def undo(self, move: Move) -> None:
        if move.leaves:
            self._leaving.remove(move.pod.uid)
        self._tallies.undo(move)

    def _stays(self, pod: Pod) -> bool:
        return pod.node is not None and not pod.terminating and pod.uid not in self._leaving

    def rules_for(self, pod: Pod) -> list[Rule]:
        """They are good until the next move."""
        rules = list(self._anti_affinity(pod))
        if pod.constraints.affinity:
            rules += self._affinity(pod)
        return rules + [self._spread(pod, each) for each in pod.constraints.spreads]

    def _anti_affinity(self, pod: Pod) -> Iterator[Rule]:
        own = pod.constraints.anti_affinity
        others = self._cluster.neighbours.anti_affinity_to(pod, if_unknown=self._cautious)
        if not (own or others):
            return
        tallies = [self._tallies.matching(term.topology_key, (term,)) for term in own]
        for tally in (*tallies, *map(self._tallies.holding, others)):
            taken = tally.in_domain if self._cautious else self._others(tally, pod)
            yield Rule(tally.key, _outside(taken), _ANTI_AFFINITY)

    def _others(self, tally: Tally, pod: Pod) -> Mapping[str, int]:
        counted = self._stays(pod) if tally.staying_only else pod.node is not None
        return tally.without(pod.node, int(counted and tally.counts(pod)))

    def _affinity(self, pod: Pod) -> list[Rule]:
        """A partner must match every term. With no partner at all, the pod may be its own."""
        terms = pod.constraints.affinity
        if any(term.needs_namespace_labels for term in terms):
            return []
        keys = dict.fromkeys(term.topology_key for term in terms)
        tallies = [self._tallies.matching(k, terms, staying_only=self._cautious) for k in keys]
        partners = {tally.key: self._others(tally, pod) for tally in tallies}
        if not any(partners.values()) and tallies[0].counts(pod):
            # Until the leaving pods are gone, the scheduler still wants it beside them.
            leaving = keys if self._cautious else ()
            partners = {key: self._tallies.matching(key, terms).in_domain for key in leaving}
            if not any(partners.values()):
                return [Rule(key, lambda domain: domain is not None, _AFFINITY) for key in keys]
        return [Rule(key, found.__contains__, _AFFINITY) for key, found in partners.items()]

    def _spread(self, pod: Pod, spread: Spread) -> Rule:
        key, (nodes, sizes) = spread.term.topology_key, self._domains_of(pod, spread)
        tally = self._tallies.matching(key, (spread.term,), staying_only=True, nodes=nodes)
        domains, host = len(sizes), nodes.get(pod.node or "")
        if spread.honors_taints and host and not pod.placement.tolerates(CORDON):
            # Its node will be cordoned before it is evicted.
            counts = tally.without(host.name, tally.on_node[host.name])
            domains -= sizes[host.labels[key]] == 1
        else:
            counts = self._others(tally, pod)
        all_in_use = len(counts) >= domains >= spread.min_domains
        fewest = min(counts.values()) if all_in_use else 0
        most = fewest + spread.max_skew - selects(spread.term.selector, pod.labels)
        return Rule(key, lambda at: at is not None and counts.get(at, 0) <= most, _SPREAD)

    def _domains_of(self, pod: Pod, spread: Spread) -> _Domains:
        """A node counts only if it has the keys of all the pod's constraints."""
        key = spread.term.topology_key
        keys = frozenset(each.term.topology_key for each in pod.constraints.spreads)
        placement = Placement(
            pod.placement.terms if spread.honors_affinity else ((),),
            pod.placement.tolerations if spread.honors_taints else (),
        )
        if (name := (key, keys, placement, spread.honors_taints)) not in self._domains:
            nodes = {
                n.name: n
                for n in self._cluster.nodes.values()
                if n.labels.keys() >= keys
                if placement.allows(n.name, n.labels, taints_of(n) if spread.honors_taints else ())
            }
            self._domains[name] = _Domains(nodes, Counter(n.labels[key] for n in nodes.values()))
        return self._domains[name]


def _outside(taken: Mapping[str, int]) -> Callable[[str | None], bool]:
    return lambda domain: domain not in taken
