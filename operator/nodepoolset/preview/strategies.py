"""Rewrites every updateStrategy of a set: the default one, and that of each pool."""

from collections.abc import Callable

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.strategy import UpdateStrategy


def with_strategies(
    resource: NodePoolSet, change: Callable[[UpdateStrategy], UpdateStrategy], **policy: object
) -> NodePoolSet:
    """`policy` has other fields of nodePoolUpdatePolicy to set."""

    def changed(strategy: UpdateStrategy | None) -> dict[str, object]:
        return {"update_strategy": change(strategy or UpdateStrategy())}

    spec, before = resource.spec, resource.spec.node_pool_update_policy
    after = before.model_copy(update=changed(before.update_strategy) | policy)
    pools = [pool.model_copy(update=changed(pool.update_strategy)) for pool in spec.node_pools]
    spec = spec.model_copy(update={"node_pool_update_policy": after, "node_pools": pools})
    return resource.model_copy(update={"spec": spec})
