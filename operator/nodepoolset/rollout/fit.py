"""Whether an evicted pod will have a node to go to, judged by its selector and tolerations."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.rollout.intent import PoolIntent
from nodepoolset.rollout.marks import group_labels
from nodepoolset.rollout.provider import ANY_ZONE
from nodepoolset.rollout.state import Member, Pool, Rollout
from nodepoolset.rollout.workload import Node, Placement, Taint

_PASSING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")


class _Shape(NamedTuple):
    name: str
    labels: Mapping[str, str]
    taints: Iterable[Taint]


class Fit(NamedTuple):
    found: bool
    later_pool: str | None = None
    """A pool that has no node for the pod today, and will once it has had its turn."""


def could_host(node: Node, placement: Placement) -> bool:
    """Leaves aside cordons and ill health, which pass."""
    return placement.allows(*_shape_of(node))


def _shape_of(node: Node) -> _Shape:
    taints = [taint for taint in node.taints if not taint.key.startswith(_PASSING_TAINTS)]
    return _Shape(node.name, node.labels, taints)


class Fitter:
    def __init__(self, rollout: Rollout) -> None:
        self._rollout = rollout
        self._answers: dict[tuple[Placement, str], Fit] = {}

    def fit(self, placement: Placement, source: Member) -> Fit:
        # Only a scale-down drains a node that is not known beforehand to be going.
        question = (placement, "" if source.name in self._going else source.name)
        if question not in self._answers:
            self._answers[question] = self._fit(*question)
        return self._answers[question]

    @cached_property
    def _going(self) -> set[str]:
        return {
            member.name
            for pool, member in self._rollout.members()
            if not member.staying or (not pool.frozen and (member.outdated or not pool.replicas))
        }

    @cached_property
    def _samples(self) -> list[Node]:
        """One node of each group and zone, which spares most pods a search of the cluster."""
        kept = (m for _, m in self._rollout.members() if m.name not in self._going)
        return list({(m.group.name, m.zone): m.node for m in kept if m.node}.values())

    def _fit(self, placement: Placement, source: str) -> Fit:
        for node in chain(self._samples, self._rollout.cluster.nodes.values()):
            if node.name not in self._going and node.name != source and could_host(node, placement):
                return Fit(found=True)
        later = None
        for pool in self._rollout.pools:
            if any(placement.allows(*shape) for shape in self._coming(pool)):
                today = (m.node for m in pool.members if m.node)
                if pool.rolling or any(could_host(node, placement) for node in today):
                    return Fit(found=True)
                later = later or pool.name
        return Fit(found=False, later_pool=later)

    def _coming(self, pool: Pool) -> Iterator[_Shape]:
        """The nodes that the pool has yet to get, as well as they can be foreseen."""
        intent = pool.intent
        if intent is None or pool.frozen:
            return
        kept = [m for m in pool.members if m.node and m.staying and not m.outdated]
        model = next((m.node for m in (*kept, *pool.members) if m.node), None)
        for zone, size in pool.sizes.items():
            if sum(member.zone == zone for member in kept) < size:
                labels = self._labels_from(model, intent)
                if zone != ANY_ZONE:
                    labels[names.ZONE_LABEL] = zone
                yield _Shape("", labels, intent.taints)

    def _labels_from(self, model: Node | None, intent: PoolIntent) -> dict[str, str]:
        """What the provider adds, such as the architecture, is taken from one of today's nodes."""
        labels = {"kubernetes.io/os": "linux"}
        if model:
            ours = model.marks.labels if model.marks else frozenset()
            labels |= {key: value for key, value in model.labels.items() if key not in ours}
        labels[names.HOSTNAME_LABEL] = ""
        if intent.template.machine_type:
            labels[names.INSTANCE_TYPE_LABEL] = intent.template.machine_type
        return labels | group_labels(self._rollout, intent, intent.revision)
