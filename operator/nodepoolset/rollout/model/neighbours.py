"""Indexes of the pods that a new pod must share a node or a topology domain with."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from nodepoolset.rollout.model.constraints import ANY_LABEL, HostPort, Label, PodTerm
from nodepoolset.rollout.model.workload import DaemonSet, Pod, PodPhase

ROUNDING = 1e-9
"""Sums of requests are compared with this much slack."""


class Load(NamedTuple):
    """What pods hold of one node. Terminating pods hold their share until they are gone."""

    requested: Mapping[str, float] = {}
    """It includes the number of pods, as the resource `pods`."""
    ports: tuple[HostPort, ...] = ()
    claims: frozenset[str] = frozenset()
    own_disks: int = 0

    def plus(self, pods: Iterable[Pod | DaemonSet]) -> "Load":
        requested, (_, ports, claims, own_disks) = dict(self.requested), self
        for pod in pods:
            requested["pods"] = requested.get("pods", 0.0) + 1
            for name, amount in pod.requests.items():
                requested[name] = requested.get(name, 0.0) + amount
            ports += pod.constraints.ports
            own_disks += pod.constraints.own_disks
            if isinstance(pod, Pod) and pod.claims:
                claims = claims.union(pod.claims)
        return Load(requested, ports, claims, own_disks)


class Neighbours:
    def __init__(self, pods: Mapping[str, Pod]) -> None:
        self._pods = pods
        self._by_label: dict[str, dict[str, dict[str, Pod]]] = {}
        """By key and value. To save memory, a key is indexed only once a term has asked for it."""
        self._holders: dict[PodTerm, dict[str, Pod]] = {}
        self._anti_affinity = defaultdict[Label, dict[PodTerm, None]](dict)

    def add(self, pod: Pod) -> None:
        for key, index in self._by_label.items():
            if key in pod.labels:
                index.setdefault(pod.labels[key], {})[pod.uid] = pod
        for term in pod.constraints.anti_affinity:
            if term not in self._holders:
                self._holders[term] = {}
                for label in term.index_labels:
                    self._anti_affinity[label][term] = None
            self._holders[term][pod.uid] = pod

    def remove(self, pod: Pod) -> None:
        for key, index in self._by_label.items():
            if key in pod.labels:
                del index[pod.labels[key]][pod.uid]
                if not index[pod.labels[key]]:
                    del index[pod.labels[key]]
        for term in set(pod.constraints.anti_affinity):
            del self._holders[term][pod.uid]
            if not self._holders[term]:
                del self._holders[term]
                for label in term.index_labels:
                    del self._anti_affinity[label][term]
                    if not self._anti_affinity[label]:
                        del self._anti_affinity[label]

    def candidates_for(self, term: PodTerm) -> Iterator[Pod]:
        """Every pod that the term matches, and perhaps others."""
        for label in term.index_labels:
            yield from self._pods.values() if label == ANY_LABEL else self._labelled(*label)

    def _labelled(self, key: str, value: str) -> Collection[Pod]:
        if key not in self._by_label:
            index = self._by_label[key] = {}
            for pod in self._pods.values():
                if key in pod.labels:
                    index.setdefault(pod.labels[key], {})[pod.uid] = pod
        return self._by_label[key].get(value, {}).values()

    def anti_affinity_to(self, pod: Pod, *, if_unknown: bool) -> list[PodTerm]:
        """The terms of any pod's anti-affinity that match this pod."""
        if not self._anti_affinity:
            return []
        return [
            term
            for label in (ANY_LABEL, *pod.labels.items())
            for term in self._anti_affinity.get(label, ())
            if term.matches(pod.namespace, pod.labels, if_unknown=if_unknown)
        ]

    def holders_of(self, term: PodTerm) -> Collection[Pod]:
        """The pods that have this term in their anti-affinity."""
        return self._holders.get(term, {}).values()


def unfinished(pods: Iterable[Pod]) -> Iterator[Pod]:
    return (pod for pod in pods if pod.phase is not PodPhase.FINISHED)


def repel(one: Pod, other: Pod, topology_key: str) -> bool:
    """Whether the anti-affinity of either may keep them out of the same domain of that key."""
    return any(
        term.topology_key == topology_key and term.matches(b.namespace, b.labels, if_unknown=True)
        for a, b in ((one, other), (other, one))
        for term in a.constraints.anti_affinity
    )
