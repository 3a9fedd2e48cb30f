"""Pools that are label selectors. There is no provider, so no machine is ever made or removed.

The planner selects the Nodes from the same cache in which it sees their cordons and boot IDs. A
second watch here could lag behind that one, and show a node as outdated after its update.
"""

import asyncio
from collections.abc import Iterator, Sequence

from nodepoolset.api import names
from nodepoolset.api.in_place import LabelSelector
from nodepoolset.backends.protocol import (
    ANY_ZONE,
    Backend,
    Failed,
    GroupSpec,
    Input,
    Inventory,
    Machine,
    NodePool,
    Reason,
)

_NO_PROVIDER = "the backend nodes has no provider that could make or remove machines"


class PoolConfig(Input):
    selector: LabelSelector


class NodesBackend(Backend[Input]):
    pool_config_model = PoolConfig
    updates_in_place = True
    kubeconfig_is_a_secret = True

    @classmethod
    def mistakes_in(cls, pool: NodePool, config: Input) -> Iterator[str]:
        selector = PoolConfig.model_validate(pool.config).selector
        keys = [*selector.match_labels, *(each.key for each in selector.match_expressions)]
        if not keys:
            yield (
                "config.selector: is empty; give it matchLabels or matchExpressions, such as "
                "kubernetes.io/os: linux for all Linux nodes"
            )
        for key in keys:
            if key.startswith(f"{names.GROUP}/") or key in (pool.labels or {}):
                yield f"config.selector: the operator itself sets {key}; select by another label"
        for index, each in enumerate(selector.match_expressions):
            if (needed := each.operator in ("In", "NotIn")) != bool(each.values):
                fix = "needs at least one" if needed else "takes none; remove them"
                yield f"config.selector.matchExpressions[{index}].values: {each.operator} {fix}"

    async def run(self) -> None:
        await asyncio.Event().wait()

    async def observe(self) -> Inventory:
        return Inventory(groups=(), default_zones=(ANY_ZONE,), selects_nodes=True)

    async def ensure(self, group: GroupSpec) -> None:
        raise Failed(Reason.PROVIDER_ERROR, _NO_PROVIDER)

    async def grow(self, group: str, zone: str, tokens: Sequence[str]) -> None:
        raise Failed(Reason.PROVIDER_ERROR, _NO_PROVIDER)

    async def remove(self, group: str, machine: Machine) -> None:
        raise Failed(Reason.PROVIDER_ERROR, _NO_PROVIDER)

    async def delete(self, group: str) -> None:
        raise Failed(Reason.PROVIDER_ERROR, _NO_PROVIDER)
