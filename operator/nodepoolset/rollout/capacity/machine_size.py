"""What one new machine of a pool takes of a SurgeQuota."""

from collections.abc import Collection, Mapping
from math import ceil, isclose

from nodepoolset.api import names
from nodepoolset.api.quota import MACHINES
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import Group
from nodepoolset.rollout.model.workload import Node

_KERNEL_KEEPS_UP_TO = 0.15
"""The share of a machine's memory that its Node's capacity may lack."""


def machine_size(ctx: PlanContext, pool: Pool, resources: Collection[str]) -> dict[str, int] | None:
    """None if any resource is unknown. Where the pool's groups differ, the largest counts."""
    size = {MACHINES: 1}
    others = sorted(set(resources) - {MACHINES})
    observed = pool.observed
    groups = observed.groups if observed.existing else filter(None, [observed.current_group])
    for group in groups if others else ():
        reported = group.machine_size or {}
        unreported = [name for name in others if name not in reported]
        nodes = _nodes_like_a_new_one(ctx, pool, group) if unreported else []
        if unreported and not nodes:
            return None
        shown = {name: max(node.capacity.get(name, 0) for node in nodes) for name in unreported}
        for name in others:
            if amount := ceil(reported[name] if name in reported else shown[name]):
                size[name] = max(size.get(name, 0), amount)
    return size


def _nodes_like_a_new_one(ctx: PlanContext, pool: Pool, group: Group) -> list[Node]:
    """A member counts once it is available, since a GPU shows some time after its node joins."""
    members = [m for m in pool.members if m.node and m.available and m.node.capacity]
    own = [member for member in members if member.group is group]
    current = [member.node for member in own if member.node and not member.differs]
    in_spec = pool.desired.template.machine_type if pool.desired else None
    types = {each.lower() for each in group.machine_types or [in_spec] if each}
    if current and len(types) <= 1:
        return current
    if not types:
        old = [member.node for member in own or members if member.node]
    elif of_each_type := _nodes_of_each(types, ctx, pool):
        return of_each_type
    else:
        old = [member.node for member in members if member.node and not _type_of(member.node)]
    return [node for node in old if _could_be(node, group.machine_size or {})]


def _nodes_of_each(types: set[str], ctx: PlanContext, pool: Pool) -> list[Node]:
    """From the whole cluster. Empty unless every type has a node."""
    starting = {m.node.name for m in pool.members if m.node and not m.available and not m.differs}
    ready = (n for n in ctx.cluster.nodes.values() if n.ready and n.name not in starting)
    nodes = [node for node in ready if _type_of(node) in types]
    return nodes if set(map(_type_of, nodes)) == types else []


def _type_of(node: Node) -> str:
    return node.labels.get(names.INSTANCE_TYPE_LABEL, "").lower()


def _could_be(node: Node, reported: Mapping[str, float]) -> bool:
    """An old node with other CPUs or memory is another kind of machine, whose GPUs say nothing."""
    return all(
        isclose(node.capacity.get(name, 0), reported[name], rel_tol=_KERNEL_KEEPS_UP_TO)
        for name in ("cpu", "memory")
        if name in reported
    )
