"""What a pool's new machines will have. Only the operator can ask the provider."""

import re
from collections.abc import Collection, Iterable
from math import ceil
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.api.quota import MACHINES
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.workload import Node

_GIB_PER_CPU = {"highcpu": 2, "standard": 4, "highmem": 8}


class Size(NamedTuple):
    amounts: dict[str, int]
    is_guessed: bool = False


def size_from_name(machine_type: str) -> dict[str, float]:
    """What a name such as n2-standard-4 tells, which may be nothing."""
    if not (found := re.search(r"-([a-z]+)-([1-9][0-9]{0,8})(-|$)", machine_type)):
        return {}
    cpus, gib = float(found[2]), _GIB_PER_CPU.get(found[1])
    return {"cpu": cpus} | ({"memory": cpus * gib * 2**30} if gib else {})


def size_of(ctx: PlanContext, pool: Pool, resources: Collection[str]) -> Size | None:
    """None if it is unknown. The pool's own nodes come first, since they also have its GPUs."""
    kind = pool.desired.template.machine_type if pool.desired else None
    own = [member.node for member in pool.members if member.node and member.node.capacity]
    ready = [node for node in ctx.cluster.nodes.values() if node.ready and node.capacity]

    def of_the_kind(nodes: list[Node]) -> list[Node]:
        return [node for node in nodes if node.labels.get(names.INSTANCE_TYPE_LABEL) == kind]

    if like := (of_the_kind(own) or of_the_kind(ready)) if kind else own:
        return Size(_largest(like, resources))
    named = {name: ceil(amount) for name, amount in size_from_name(kind or "").items()}
    unlabelled = [node for node in own if names.INSTANCE_TYPE_LABEL not in node.labels]
    untold = set(resources) - {MACHINES, *named}
    if unlabelled or not untold or (named and "memory" not in untold):
        told = {name: amount for name, amount in named.items() if name in resources}
        return Size(_largest(own, resources) | told, is_guessed=set(resources) != {MACHINES})
    return None


def _largest(nodes: Iterable[Node], resources: Collection[str]) -> dict[str, int]:
    capacities = [node.capacity for node in nodes]
    most = {name: max((c.get(name, 0) for c in capacities), default=0) for name in resources}
    return {name: ceil(amount) for name, amount in most.items()} | {MACHINES: 1}
