"""Whether an evicted pod will have a node to go to, by its placement, volumes and size."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.desired import DesiredPool
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.peers import FutureNode, Outlook
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import ANY_ZONE
from nodepoolset.rollout.model.workload import Node
from nodepoolset.rollout.scheduling.simulation import Needs


class Fit(NamedTuple):
    found: bool
    later_pool: str | None = None
    """A pool that has no node for the pod today, but will have one after its own update."""


class SchedulingFit:
    """Caches its answers, so it is good for one pass."""

    def __init__(self, ctx: PlanContext) -> None:
        self._ctx = ctx
        self._answers: dict[tuple[Needs, str], Fit] = {}

    def find(self, needs: Needs, source: Member) -> Fit:
        # Only a scale-down drains a node that is not already known to be leaving.
        known = source.name in self._leaving or self._ctx.inventory.selects_nodes
        question = (needs, "" if known else source.name)
        if question not in self._answers:
            self._answers[question] = self._find(*question)
        return self._answers[question]

    @cached_property
    def _leaving(self) -> set[str]:
        peers = self._ctx.snapshot.peers()
        return _leaving_nodes(self._ctx).union(*(peer.outlook().leaving for peer in peers))

    @cached_property
    def _future(self) -> list[FutureNode]:
        return list(_future_nodes(self._ctx))

    @cached_property
    def _samples(self) -> list[Node]:
        """One node of each group and zone. Trying these first saves most searches."""
        kept = (m for _, m in self._ctx.members() if m.name not in self._leaving)
        return list({(m.group.name, m.zone): m.node for m in kept if m.node}.values())

    def _find(self, needs: Needs, source: str) -> Fit:
        for node in chain(self._samples, self._ctx.cluster.nodes.values()):
            # A Node outlives its machine for a moment, and then only its marks show that it leaves.
            drained = node.marks and node.marks.drain_since is not None and not node.in_place
            remains = node.name not in self._leaving and node.name != source and not drained
            if remains and needs.could_be_met_by(node):
                return Fit(found=True)
        own = [each for each in self._future if _suits(each, needs)]
        of_peers = (
            each
            for peer in self._ctx.snapshot.peers()
            for each in peer.outlook().future
            if _suits(each, needs)
        )
        for future in chain(own, of_peers):
            if future.coming or any(map(needs.could_be_met_by, future.today)):
                return Fit(found=True)
        return Fit(found=False, later_pool=own[0].pool if own else None)


def _suits(future: FutureNode, needs: Needs) -> bool:
    large_enough = future.like is None or needs.is_within(future.like)
    return large_enough and needs.placement.allows("", future.labels, future.taints)


def outlook_of(ctx: PlanContext) -> Outlook:
    return Outlook(_leaving_nodes(ctx), list(_future_nodes(ctx)))


def _leaving_nodes(ctx: PlanContext) -> set[str]:
    """The nodes that will be gone when the rollout ends."""
    leaving: set[str] = set()
    for pool in (each for each in ctx.pools if not each.in_place):
        active, sizes = not pool.observed.frozen, pool.ledger.sizes
        leaving.update(
            member.name
            for member in pool.members
            if not member.staying or (active and (member.outdated or not sizes.get(member.zone)))
        )
    return leaving


def _future_nodes(ctx: PlanContext) -> Iterator[FutureNode]:
    """One for each zone in which a pool will get a node, as well as it can be predicted."""
    for pool in ctx.pools:
        if (desired := pool.desired) is None or pool.observed.frozen or pool.in_place:
            continue
        kept = [m for m in pool.members if m.available and m.staying and not m.outdated]
        today = [member.node for member in pool.members if member.node]
        like = kept[0].node if kept else None
        for zone, size in pool.ledger.sizes.items():
            if sum(member.zone == zone for member in kept) < size:
                labels = _future_labels(ctx, pool, desired, zone)
                yield FutureNode(pool.name, labels, desired.taints, pool.rolling_out, today, like)


def _future_labels(ctx: PlanContext, pool: Pool, desired: DesiredPool, zone: str) -> dict[str, str]:
    """Labels that the provider adds, such as the architecture, come from one of today's nodes."""
    labels = {"kubernetes.io/os": "linux"}
    with_node = (member for member in pool.members if member.node)
    example = min(with_node, key=lambda m: (m.outdated, m.zone != zone), default=None)
    if example and (node := example.node):
        ours = node.marks.labels if node.marks else frozenset()
        # Storage drivers repeat the node's name and its zone under label keys of their own.
        renamed = {node.name: "", node.labels.get(names.HOSTNAME_LABEL): ""}
        if zone != ANY_ZONE:
            renamed[node.labels.get(names.ZONE_LABEL)] = zone
        labels |= {k: renamed.get(v, v) for k, v in node.labels.items() if k not in ours}
    labels[names.HOSTNAME_LABEL] = ""
    if zone != ANY_ZONE:
        labels[names.ZONE_LABEL] = zone
    if desired.template.machine_type:
        labels[names.INSTANCE_TYPE_LABEL] = desired.template.machine_type
    return labels | desired.labels_for(ctx.resource.metadata.name, desired.revision)
