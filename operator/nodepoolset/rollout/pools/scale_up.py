"""Which machines to request: first those that a pool lacks, and then its strategy's surge."""

from nodepoolset.api.status import Reason
from nodepoolset.rollout.capacity.autoscaling import bounds_allow_growth, hold_excess_requests
from nodepoolset.rollout.capacity.backoff import machines_using_quota
from nodepoolset.rollout.capacity.placement import PlacementLimits
from nodepoolset.rollout.drain.preflight import Preflight
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.actions import Grow
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.member import ARRIVING, by_zone
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.text import counted, named
from nodepoolset.rollout.model.waits import Wait, WaitReason
from nodepoolset.rollout.pools.refusals import report_backoff
from nodepoolset.rollout.pools.surge_quota import QuotaShares
from nodepoolset.rollout.strategy.registry import STRATEGIES, strategy_of
from nodepoolset.rollout.strategy.surge import ScaleUp, SurgeBudget, surge_of


def admit_scale_ups(ctx: PlanContext, preflight: Preflight) -> None:
    budget = SurgeBudget(
        placement=PlacementLimits(ctx),
        tickets_per_pool=tickets.share_per_pool(ctx),
        machines=machines_using_quota(ctx),
    )
    shares = QuotaShares(ctx, name) if (name := ctx.policy.surge_quota) else None
    scale_ups = [
        ScaleUp(
            ctx,
            p,
            group,
            preflight,
            budget,
            all_or_nothing=strategy_of(p).all_or_nothing,
            quota_allows=shares.allowed(p) if shares else None,
        )
        for p in ctx.pools
        if (group := p.scale_up_group)
    ]
    for scale_up in scale_ups:
        while scale_up.below_replicas and (zones := scale_up.open_zones()):
            scale_up.request(min(zones, key=scale_up.rank))

    limit = ctx.max_total_surge
    budget.left = limit - sum(map(surge_of, ctx.pools))
    for strategy in STRATEGIES.values():
        own = [each for each in scale_ups if strategy_of(each.pool) is strategy]
        strategy.request_surge(ctx, own, budget)

    surges = {pool: surge_of(pool) for pool in ctx.pools}
    ctx.shares = shares.record(scale_ups, limit - sum(surges.values())) if shares else None
    for scale_up in scale_ups:
        _drop_stale_backoffs(scale_up)
        _report(ctx, scale_up, budget, [pool for pool, surge in surges.items() if surge])
    _send_requests(ctx, surges, excess=int(max(sum(surges.values()) - limit, 0)))


def _send_requests(ctx: PlanContext, surges: dict[Pool, int], *, excess: int) -> None:
    """`excess` is how far the autoscaler has pushed the set over maxTotalSurge."""
    for pool in ctx.supported_pools:
        excess -= hold_excess_requests(ctx, pool, over_total_surge=min(surges[pool], excess))
        for ticket in pool.ledger.requests_to_send:
            if bounds_allow_growth(pool, ticket.group):
                action = Grow(ticket.group, ticket.zone, ticket.token)
                ctx.call_provider(pool, action, f"a new machine in zone {ticket.zone}")


def _drop_stale_backoffs(scale_up: ScaleUp) -> None:
    """Only a new machine ends a backoff, so it is dropped where the pool will request none."""
    ledger = scale_up.pool.ledger
    arriving = by_zone(ticket for ticket in scale_up.pool.tickets if ticket.step in ARRIVING)
    ledger.backoffs = {
        zone: backoff
        for zone, backoff in ledger.backoffs.items()
        if scale_up.will_retry(zone) or arriving[zone]
    }


def _report(ctx: PlanContext, scale_up: ScaleUp, budget: SurgeBudget, surging: list[Pool]) -> None:
    pool, group = scale_up.pool, scale_up.group
    if zones := scale_up.requested_zones:
        where = named("zone", sorted(set(zones)))
        groups = named("group", sorted({scale_up.group_in(zone).name for zone in zones}))
        message = f"requested {counted(len(zones), 'machine')} of {groups} in {where}"
        ctx.record_event(pool, EventReason.MACHINES_REQUESTED, message)
    for backoff in pool.ledger.backoffs.values():
        report_backoff(ctx, pool, backoff)
    if +scale_up.needs and pool.ledger.rebuilt_at:
        waiting_for = "the provider to list any machine that was requested before status was lost"
        pool.report.add(Wait.expected(WaitReason.LOST_STATUS, waiting_for))
    if scale_up.wants_a_machine and not budget.placement.has_room(group):
        budget.placement.report_full(pool, group)
    limited = ctx.policy.max_total_surge is not None and (
        scale_up.open_zones() or scale_up.is_held_by(budget.left)
    )
    if limited and (others := [each for each in surging if each is not pool]):
        pool.report.add(_wait_for_total_surge(pool, others))


def _wait_for_total_surge(pool: Pool, surging: list[Pool]) -> Wait:
    pools = named("pool", [each.name for each in surging])
    if all(each.ledger.slot_lent for each in surging) and not pool.tickets:
        message = f"maxTotalSurge is used up by the Stuck {pools}. Raise maxTotalSurge"
        return Wait.blocked(Reason.SURGE_HELD, message)
    if all(each.observed.skipped for each in surging) and not pool.tickets:
        message = (
            f"maxTotalSurge is used up by the skipped {pools}, whose new nodes run pods. "
            "Raise maxTotalSurge, or stop skipping"
        )
        return Wait.blocked(Reason.SURGE_HELD, message)
    return Wait.expected(WaitReason.SURGE_LIMIT, f"surge budget (maxTotalSurge), held by {pools}")
