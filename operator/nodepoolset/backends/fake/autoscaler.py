"""A small cluster autoscaler to test rollouts against. It only decides; the caller acts."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.rollout.capacity.packing import Bin
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.neighbours import repel
from nodepoolset.rollout.model.provider import Group, Machine, MachineState, Shape
from nodepoolset.rollout.model.workload import Pod

_BACKOFF = 30.0


class Add(NamedTuple):
    zone: str


class Autoscaler:
    def __init__(self) -> None:
        self._empty_since: dict[str, dict[str, float]] = {}

    def decide(
        self, group: Group, shape: Shape, cluster: Cluster, now: float, *, up: float, down: float
    ) -> Add | Machine | None:
        """One machine to add or remove. `up` and `down` are the delays for each, in seconds."""
        before = self._empty_since.pop(group.name, {})
        if group.bounds is None:
            return None
        alive = [m for m in group.machines if m.state is not MachineState.DELETING]
        empty = {m.id: before.get(m.id, now) for m in alive if _is_unneeded(m, cluster)}
        self._empty_since[group.name] = empty

        if refused := [m for m in alive if m.problem and m.id in empty]:
            return refused[0] if now >= empty[refused[0].id] + _BACKOFF else None
        creating = any(machine.state is MachineState.CREATING for machine in alive)
        if len(alive) < group.bounds.most and not creating:
            sizes = Counter(machine.zone for machine in alive)
            if zones := list(_zones_in_demand(group, shape, cluster, now - up)):
                return Add(min(zones, key=lambda zone: sizes[zone]))
        if len(alive) > group.bounds.least:
            return next((m for m in alive if m.id in empty and now >= empty[m.id] + down), None)
        return None


def _is_unneeded(machine: Machine, cluster: Cluster) -> bool:
    node = cluster.node_of(machine.provider_id)
    if machine.problem:
        return True
    return bool(node and node.ready and not node.shielded and not cluster.pods_to_drain(node.name))


def _zones_in_demand(group: Group, shape: Shape, cluster: Cluster, since: float) -> Iterator[str]:
    waiting = [pod for pod in cluster.pods.values() if pod.unschedulable and pod.changed <= since]
    for zone in group.zones:
        labels = {**shape.labels, **group.labels, names.ZONE_LABEL: zone}
        if any(
            cluster.volumes.placement_of(pod).allows("", labels, group.taints)
            and Bin.of(shape.allocatable).fits(pod)
            for pod in waiting
            if not _anti_affinity_excludes(zone, pod, cluster)
        ):
            yield zone


def _anti_affinity_excludes(zone: str, pod: Pod, cluster: Cluster) -> bool:
    nodes = (n for n in cluster.nodes.values() if n.labels.get(names.ZONE_LABEL) == zone)
    others = (other for node in nodes for other in cluster.pods_on(node.name))
    return any(repel(pod, other, names.ZONE_LABEL) for other in others)
