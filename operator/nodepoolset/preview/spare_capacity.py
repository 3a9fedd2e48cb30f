"""Compares a rollout with spareCapacity and without it."""

from collections.abc import Callable

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.strategy import RollingUpdate, SpareCapacity, UpdateStrategy
from nodepoolset.preview.results import Forecast, SpareCapacitySaving
from nodepoolset.preview.strategies import with_strategies
from nodepoolset.rollout.model.desired import resolve


def saving_of(
    wanted: NodePoolSet, own: Forecast, forecast_of: Callable[[NodePoolSet], Forecast]
) -> SpareCapacitySaving:
    """`own` is the forecast of `wanted` as it is."""
    in_file = any(resolve(wanted.spec, pool).spare for pool in wanted.spec.node_pools)
    other = forecast_of(_with_setting(wanted, None if in_file else SpareCapacity()))
    off, on = (other, own) if in_file else (own, other)
    saved = off.seconds - on.seconds if off.finishes and on.finishes else None
    return SpareCapacitySaving(in_file=in_file, off=off, on=on, seconds_saved=saved)


def _with_setting(resource: NodePoolSet, setting: SpareCapacity | None) -> NodePoolSet:
    def changed(strategy: UpdateStrategy) -> UpdateStrategy:
        rolling = strategy.rolling_update or RollingUpdate()
        rolling = rolling.model_copy(update={"spare_capacity": setting})
        return strategy.model_copy(update={"rolling_update": rolling})

    return with_strategies(resource, changed)
