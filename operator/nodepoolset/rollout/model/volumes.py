"""PersistentVolumes and their claims: where a pod's data ties it, and which nodes hold data."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass

from nodepoolset.api import names
from nodepoolset.rollout.model.workload import NODE_NAME_FIELD, Placement, Pod, Selector

_ANY_NODE = ("", "")
# These labels describe many nodes, even while only one node has them.
_SHARED_SUFFIXES = ("zone", "region", "/os", "/arch", "instance-type", "nodepool", "nodegroup")


@dataclass(frozen=True, slots=True, kw_only=True)
class Volume:
    name: str
    claim: str | None = None
    """The claim that it is bound to, as namespace/name."""
    terms: tuple[Selector, ...] | None = None
    """Its node affinity. A node must match one term. None if it can be used anywhere."""
    on_disk: bool = False
    """Its source is `local` or `hostPath`. A CSI volume shows that only by its node affinity."""
    regions: Selector = ()
    """What its region labels require of a node."""
    for_one_pod: bool = False
    """Its access mode is ReadWriteOncePod."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    namespace: str
    name: str
    disposable: bool = False
    """It is being deleted, or it is an ephemeral volume that is deleted with its pod."""
    shared: bool = False
    """Pods on several nodes can use it at once."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class Volumes:
    def __init__(self) -> None:
        self.by_name: dict[str, Volume] = {}
        self.claims: dict[str, Claim] = {}
        self._by_claim: dict[str, Volume] = {}
        self._by_label = defaultdict[tuple[str, str], dict[str, Volume]](dict)
        self._nodes_with = Counter[tuple[str, str]]()

    def count_node(self, labels: Mapping[str, str], change: int) -> None:
        """A driver may identify a node by any label that no other node has."""
        for label in labels.items():
            self._nodes_with[label] += change
            if not self._nodes_with[label]:
                del self._nodes_with[label]

    def put(self, item: Volume | Claim) -> None:
        if isinstance(item, Claim):
            self.claims[item.key] = item
            return
        self.drop(item)
        self.by_name[item.name] = item
        if item.claim:
            self._by_claim[item.claim] = item
            for label in _index_labels_of(item):
                self._by_label[label][item.name] = item

    def drop(self, item: Volume | Claim) -> None:
        if isinstance(item, Claim):
            self.claims.pop(item.key, None)
        elif (volume := self.by_name.pop(item.name, None)) and volume.claim:
            if self._by_claim.get(volume.claim) is volume:
                del self._by_claim[volume.claim]
            for label in _index_labels_of(volume):
                del self._by_label[label][volume.name]
                if not self._by_label[label]:
                    del self._by_label[label]

    def of(self, pod: Pod) -> list[Volume]:
        return [volume for claim in pod.claims if (volume := self._by_claim.get(claim))]

    def placement_of(self, pod: Pod, *, ignoring: frozenset[str] = frozenset()) -> Placement:
        """Where the pod may run, given the node affinity of its volumes."""
        placement = pod.placement
        for volume in self.of(pod) if pod.claims else ():
            if volume.terms is not None and volume.name not in ignoring:
                placement = placement.within(volume.terms)
        return placement

    def local_to(
        self, node: str, labels: Mapping[str, str], pods: list[Pod], inherited: Container[str] = ()
    ) -> list[Volume]:
        """The bound volumes whose data is on that node's own disks.

        `pods` are those on it, and `inherited` the label keys that its replacement will have too.
        """
        if not self._by_claim:
            return []
        own_names = {node, labels.get(names.HOSTNAME_LABEL, node)}
        labelled = self._by_label.keys() & labels.items()
        keys = [_ANY_NODE, *(("", name) for name in own_names), *labelled]
        found = {
            volume.name: volume
            for key in keys
            for volume in self._by_label.get(key, {}).values()
            if volume.on_disk or not key[0] or self._identifies_node(key, inherited)
            # Without labels, as for a deleted Node, the name in the affinity has to be enough.
            if (key[1] and not labels) or Placement(volume.terms or ()).allows(node, labels, ())
        }
        # A hostPath volume with no affinity has its data wherever its pod runs.
        found |= {v.name: v for pod in pods for v in self.of(pod) if v.on_disk and v.terms is None}
        return [found[name] for name in sorted(found)]

    def without_a_node(self) -> list[Volume]:
        """The bound volumes on the disks of a node that the cluster no longer has."""
        return [
            volume
            for volume in self._by_claim.values()
            if volume.terms
            if not any(self._some_node_may_match(term) for term in volume.terms)
        ]

    def _some_node_may_match(self, term: Selector) -> bool:
        return all(
            any((key, value) in self._nodes_with for value in values)
            for key, operator, values in term
            if operator == "In" and key != NODE_NAME_FIELD and not key.endswith(_SHARED_SUFFIXES)
        )

    def _identifies_node(self, label: tuple[str, str], inherited: Container[str]) -> bool:
        return self._nodes_with[label] == 1 and label[0] not in inherited

    def holds_data(self, volume: Volume) -> bool:
        claim = self.claims.get(volume.claim or "")
        return claim is not None and not claim.disposable


def _index_labels_of(volume: Volume) -> set[tuple[str, str]]:
    return {label for term in volume.terms or () for label in _labels_in(volume, term)}


def _labels_in(volume: Volume, term: Selector) -> Iterator[tuple[str, str]]:
    """Drivers use label keys of their own for a node's name, so values are also indexed alone."""
    required = [
        (key, value) for key, operator, values in term if operator == "In" for value in values
    ]
    yield from (("", value) for _, value in required if value)
    if volume.on_disk:
        yield from required or [_ANY_NODE]
    else:
        yield from (label for label in required if not label[0].endswith(_SHARED_SUFFIXES))
