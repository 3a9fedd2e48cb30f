"""RollingUpdate: a few nodes at a time, within maxSurge and maxUnavailable."""

from collections.abc import Collection, Iterator, Sequence
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from nodepoolset.api.spec import NodePool, Spec
from nodepoolset.api.values import is_zero
from nodepoolset.rollout.drain.drain import Drain
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import is_overdue
from nodepoolset.rollout.strategy.base import Strategy
from nodepoolset.rollout.strategy.headroom import Headroom
from nodepoolset.rollout.strategy.surge import ScaleUp, SurgeBudget


class _Bid(NamedTuple):
    """A pool's claim to the next surge machine. The lowest wins."""

    useless: bool
    minus_rounds_left: float
    extra: int
    position: int
    zone: str


class RollingUpdate(Strategy):
    def mistakes_in(self, spec: Spec, pool: NodePool) -> Iterator[str]:
        limit = spec.node_pool_update_policy.max_total_surge
        if limit is not None and is_zero(limit) and is_zero(spec.amounts_of(pool)[1]):
            yield (
                "updateStrategy.rollingUpdate.maxUnavailable: must be 1 or more when maxTotalSurge "
                "is 0, or no node could ever be replaced"
            )

    def request_surge(
        self, ctx: PlanContext, scale_ups: Sequence[ScaleUp], budget: SurgeBudget
    ) -> None:
        """The pool with the most rounds left decides when the rollout ends, so it goes first."""
        if budget.left <= 0:
            return
        bids = [
            bid for position in range(len(scale_ups)) if (bid := _bid(ctx, scale_ups, position))
        ]
        heapify(bids)
        # A machine for one pool never improves another's bid, so only the best is checked again.
        while bids and budget.left > 0:
            best = heappop(bids)
            if best == _bid(ctx, scale_ups, best.position):
                scale_ups[best.position].request(best.zone)
                budget.left -= 1
            if bid := _bid(ctx, scale_ups, best.position):
                heappush(bids, bid)

    def headroom(self, pool: Pool) -> Headroom:
        return Headroom(pool)

    def after_drain(
        self, ctx: PlanContext, pool: Pool, drains: Sequence[Drain]
    ) -> Collection[Drain]:
        """Drained machines go at once. That also ends a soak that an earlier strategy began."""
        pool.ledger.soak_since = None
        return ()


def _bid(ctx: PlanContext, scale_ups: Sequence[ScaleUp], position: int) -> _Bid | None:
    scale_up = scale_ups[position]
    ranks = {zone: scale_up.rank(zone) for zone in scale_up.open_zones()}
    # Quota that comes free is kept for a pool that can use it, whichever backoff ends first.
    wasteful = [
        zone for zone, rank in ranks.items() if rank.useless and scale_up.lacks_quota_in(zone)
    ]
    if wasteful and any(_could_use_quota(ctx, each) for each in scale_ups):
        ranks = {zone: rank for zone, rank in ranks.items() if zone not in wasteful}
    if not ranks:
        return None
    zone = min(ranks, key=ranks.__getitem__)
    return _Bid(ranks[zone].useless, -scale_up.rounds_left, ranks[zone].extra, position, zone)


def _could_use_quota(ctx: PlanContext, scale_up: ScaleUp) -> bool:
    """The pool is requesting a machine, or will request one for a node that it can drain."""
    if not (scale_up.pool.rolling_out or scale_up.below_replicas):
        return False
    overdue = is_overdue(ctx, scale_up.pool)
    zones = (z for z in scale_up.wanted_zones() if not overdue or scale_up.lacks_quota_in(z))
    return bool(scale_up.pool.ledger.requests) or any(not scale_up.rank(z).useless for z in zones)
