"""The strategy for each value of updateStrategy.type."""

from nodepoolset.api.in_place import IN_PLACE
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.strategy.base import Strategy
from nodepoolset.rollout.strategy.blue_green import BlueGreen
from nodepoolset.rollout.strategy.in_place import InPlace
from nodepoolset.rollout.strategy.rolling_update import RollingUpdate

STRATEGIES: dict[str, Strategy] = {
    "BlueGreen": BlueGreen(),
    "RollingUpdate": RollingUpdate(),
    IN_PLACE: InPlace(),
}
"""In the order in which they draw on maxTotalSurge. One that needs its whole surge comes first."""


def strategy_of(pool: Pool) -> Strategy:
    """A pool that is not rolling out only changes its size, which RollingUpdate covers."""
    if pool.in_place:
        return STRATEGIES[IN_PLACE]
    return STRATEGIES[
        pool.desired.strategy if pool.desired and pool.rolling_out else "RollingUpdate"
    ]
