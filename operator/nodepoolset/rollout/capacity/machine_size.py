"""What one new machine of a pool takes of a SurgeQuota."""

from collections.abc import Collection, Mapping
from math import ceil

from nodepoolset.api import names
from nodepoolset.api.quota import MACHINES
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import Group


def machine_size(ctx: PlanContext, pool: Pool, resources: Collection[str]) -> dict[str, int] | None:
    """None if it is unknown. Where the pool's groups differ, the largest counts."""
    size = {MACHINES: 1}
    others = sorted(set(resources) - {MACHINES})
    observed = pool.observed
    groups = observed.groups if observed.existing else filter(None, [observed.current_group])
    for group in groups if others else ():
        if (capacity := group.machine_size or _from_a_node(ctx, pool, group)) is None:
            return None
        for name in others:
            if amount := ceil(capacity.get(name, 0)):
                size[name] = max(size.get(name, 0), amount)
    return size


def _from_a_node(ctx: PlanContext, pool: Pool, group: Group) -> Mapping[str, float] | None:
    """Only an available node counts, since a GPU shows some time after its node has joined."""
    members = [m for m in pool.members if m.node and m.available and m.node.capacity]
    own = [member for member in members if member.group is group]
    nodes = [member.node for member in own if member.node and not member.differs]
    if not nodes and (wanted := pool.desired.template.machine_type if pool.desired else None):
        ready = (node for node in ctx.cluster.nodes.values() if node.ready)
        nodes = [node for node in ready if node.labels.get(names.INSTANCE_TYPE_LABEL) == wanted]
        members = [m for m in members if m.node and names.INSTANCE_TYPE_LABEL not in m.node.labels]
        own = []
    if not (nodes := nodes or [member.node for member in own or members if member.node]):
        return None
    resources = {name for node in nodes for name in node.capacity}
    return {name: max(node.capacity.get(name, 0) for node in nodes) for name in resources}
