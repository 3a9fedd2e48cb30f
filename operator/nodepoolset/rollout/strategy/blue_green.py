"""BlueGreen: every new (green) node comes up first, and the drained old (blue) ones soak."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from nodepoolset.api.spec import NodePool, Spec
from nodepoolset.api.status import Reason, Step
from nodepoolset.api.values import count_of
from nodepoolset.rollout.capacity.backoff import FREED_BY_A_REMOVAL, lacks_quota
from nodepoolset.rollout.drain.drain import Drain
from nodepoolset.rollout.gates.checks import checks_hold
from nodepoolset.rollout.gates.hooks import MAX_NODES_WITH_HOOKS
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.member import Member, by_zone
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.text import moment, named
from nodepoolset.rollout.model.waits import Wait, WaitReason
from nodepoolset.rollout.strategy.base import Strategy
from nodepoolset.rollout.strategy.headroom import Headroom
from nodepoolset.rollout.strategy.surge import ScaleUp, SurgeBudget, surge_of

# Each old node keeps its ticket until the soak ends, and status has room for only so many.
MAX_OLD_NODES = 2000


class BlueGreen(Strategy):
    all_or_nothing = True
    quota_advice = (
        "BlueGreen needs all of its new machines at once: make room, or use RollingUpdate"
    )

    def mistakes_in(self, spec: Spec, pool: NodePool) -> Iterator[str]:
        limit = spec.node_pool_update_policy.max_total_surge
        total = sum(each.largest for each in spec.node_pools)
        if limit is not None and count_of(limit, total, round_up=True) < pool.largest:
            yield (
                f"updateStrategy.type: BlueGreen needs up to {pool.largest} extra machines at "
                f"once, and maxTotalSurge is {limit}; raise that, or use RollingUpdate"
            )
        if _has_drain_hooks(spec, pool):
            kept = sum(each.largest for each in spec.node_pools if _has_drain_hooks(spec, each))
            if kept > MAX_NODES_WITH_HOOKS:
                yield (
                    f"updateStrategy.hooks: BlueGreen pools with drain hooks have {kept} nodes, "
                    f"and the limit is {MAX_NODES_WITH_HOOKS}; split the set, or use RollingUpdate"
                )

    def request_surge(
        self, ctx: PlanContext, scale_ups: Sequence[ScaleUp], budget: SurgeBudget
    ) -> None:
        for scale_up in scale_ups:
            others = [each.pool for each in scale_ups if each is not scale_up]
            if self._may_surge(ctx, scale_up, others, budget):
                while budget.left > 0 and (zones := scale_up.open_zones()):
                    scale_up.request(zones[0])
                    budget.left -= 1
                # What it cannot request yet is reserved for it.
                budget.left -= max(min(scale_up.needs.total(), scale_up.room), 0)

    def _may_surge(
        self, ctx: PlanContext, scale_up: ScaleUp, others: list[Pool], budget: SurgeBudget
    ) -> bool:
        pool, needed = scale_up.pool, scale_up.needs.total()
        if self.gives_surge_back(ctx, pool):
            return False
        if pool.staying_count > pool.ledger.replicas:
            return True  # it has begun
        if needed and pool.has_outdated and (wait := _wait_for_room_in_status(pool, others)):
            pool.report.add(wait)
            return False
        if needed > ctx.max_total_surge:  # a percentage shrinks with autoscaled pools
            message = (
                f"BlueGreen needs {needed} extra machines at once, and maxTotalSurge allows "
                f"{ctx.max_total_surge}. Raise that, or use RollingUpdate"
            )
            pool.report.add(Wait.blocked(Reason.INVALID_SPEC, message))
        # With quota for only one of them, two pools that ask together are always refused together.
        if lacks_quota(pool) and any(lacks_quota(each) and each.tickets for each in others):
            return False
        return needed <= min(scale_up.room, budget.left)

    def gives_surge_back(self, ctx: PlanContext, pool: Pool) -> bool:
        """Part of the surge is useless, and would keep quota from pools that could finish."""
        refused = (b for b in pool.ledger.backoffs.values() if b.reason in FREED_BY_A_REMOVAL)
        return any(not ctx.set_timer(backoff.until).expired for backoff in refused)

    def machines_count_as_progress(self, pool: Pool) -> bool:
        """Machines that come and go because the whole surge does not fit are no progress."""
        # After a refusal for another reason, only the ceiling still shows the lack of quota.
        retrying = lacks_quota(pool) or any(b.ceiling for b in pool.ledger.backoffs.values())
        return not retrying or _green_is_up(pool)

    def headroom(self, pool: Pool) -> Headroom:
        return _BlueGreenHeadroom(pool)

    def max_leaving(self, share: int) -> int:
        return MAX_OLD_NODES

    def after_drain(
        self, ctx: PlanContext, pool: Pool, drains: Sequence[Drain]
    ) -> Collection[Drain]:
        blue, ledger = _blue(pool, drains) if _green_is_up(pool) else [], pool.ledger
        if not blue or any(d.pods_left or d.ticket.step is Step.WAITING for d in blue):
            ledger.soak_since = None
            return blue
        if ledger.soak_since is None:
            ledger.soak_since = ctx.now
            message = "the old nodes are drained, and stay for the soak"
            ctx.record_event(pool, EventReason.SOAK_STARTED, message)
        ends = ledger.soak_since + (pool.desired.soak if pool.desired else 0)
        if ctx.set_timer(ends).expired:
            return () if checks_hold(ctx, pool, since=ends) else blue
        pool.report.add(Wait.expected(WaitReason.SOAK, f"the soak to end at {moment(ends)}"))
        return blue


class _BlueGreenHeadroom(Headroom):
    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._green_is_up = _green_is_up(pool)

    def allows_outdated(self, member: Member) -> bool:
        if not self._green_is_up:
            # Only the surplus from a superseded revision may go, to make room for the new one.
            return self._has_surplus(self._staying - self._updated, member.zone) and (
                not member.available or self._has_surplus(self._available, member.zone)
            )
        if self._pool.ledger.soak_since:
            return not self._new_node_failed
        return super().allows_outdated(member)

    def upper_bound(self) -> int:
        return self._staying.total() if self._pool.ledger.soak_since else super().upper_bound()


def _has_drain_hooks(spec: Spec, pool: NodePool) -> bool:
    strategy = spec.strategy_of(pool)
    hooks = strategy.hooks if strategy.type == "BlueGreen" else None
    return hooks is not None and bool(hooks.before_drain or hooks.after_drain)


def _green_is_up(pool: Pool) -> bool:
    green = by_zone(m for m in pool.members if m.available and m.staying and not m.outdated)
    # A pool that grows during the soak does not start it again.
    soaking = pool.ledger.soak_since and green.total() >= sum(m.outdated for m in pool.members)
    return bool(soaking) or not Counter(pool.ledger.sizes) - green


def _blue(pool: Pool, drains: Sequence[Drain]) -> list[Drain]:
    """After a revert the outdated nodes are the newer ones, and they get no soak."""
    oldest = min((m.node.created for m in pool.members if m.node and not m.outdated), default=0.0)
    return [
        drain
        for drain in drains
        if drain.member.outdated and drain.ticket.step is not Step.REMOVING
        if (node := drain.member.node) and node.created <= oldest
    ]


def _wait_for_room_in_status(pool: Pool, others: list[Pool]) -> Wait | None:
    if pool.ledger.replicas > MAX_OLD_NODES:
        message = (
            f"BlueGreen keeps at most {MAX_OLD_NODES} old nodes, and the pool has "
            f"{pool.ledger.replicas}. Split it, or set updateStrategy.type: RollingUpdate"
        )
        return Wait.blocked(Reason.INVALID_SPEC, message)
    begun = [each for each in others if surge_of(each)]
    if sum(each.ledger.replicas for each in (pool, *begun)) > MAX_OLD_NODES:
        pools = named("pool", [each.name for each in begun])
        waiting_for = f"{pools} to finish: BlueGreen keeps at most {MAX_OLD_NODES} old nodes"
        return Wait.expected(WaitReason.STATUS_SIZE, waiting_for)
    return None
