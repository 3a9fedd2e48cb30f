"""A set's share of its SurgeQuota: how much surge that allows, and what it asks for next.

The set's record is stored together with the tickets that use it. A grant counts only while the
quota shows the serial of that record, so a stale cache cannot make the set use what it gave up.
"""

from nodepoolset.api.quota import PoolShare, SetShares, SurgeQuota
from nodepoolset.api.status import Reason
from nodepoolset.rollout.capacity.machine_size import machine_size
from nodepoolset.rollout.model.amounts import amounts_in_words
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import is_overdue
from nodepoolset.rollout.model.quota import (
    Unreadable,
    could_be_served,
    how_many_fit,
    left_by,
    limits_of,
    shares_in,
)
from nodepoolset.rollout.model.text import counted, named
from nodepoolset.rollout.model.waits import Wait, WaitReason
from nodepoolset.rollout.strategy.registry import strategy_of
from nodepoolset.rollout.strategy.surge import ScaleUp, extra_machines, surge_of


def why_no_quota(ctx: PlanContext) -> str | None:
    quota, namespace = ctx.snapshot.quota, ctx.resource.metadata.namespace
    if isinstance(quota, SurgeQuota) and namespace not in quota.spec.namespaces:
        return (
            f"SurgeQuota {quota.metadata.name} does not allow namespace {namespace}. Add it to the "
            "quota's spec.namespaces"
        )
    return quota.why if isinstance(quota, Unreadable) else None


def with_pools(before: SetShares, pools: list[PoolShare], now: float) -> SetShares:
    """The clock keeps the serial rising when status is lost."""
    if pools == before.pools:
        return before
    serial = max(before.serial + 1, int(now * 1000))
    return SetShares(name=before.name, serial=serial, pools=pools)


class QuotaShares:
    """It is good for one pass of a set that names a SurgeQuota."""

    def __init__(self, ctx: PlanContext, name: str) -> None:
        self._ctx = ctx
        self._name = name
        quota, stored = ctx.snapshot.quota, ctx.resource.status.surge_quota
        self._quota = quota if isinstance(quota, SurgeQuota) else None
        holders = self._quota.status.holders if self._quota else ()
        self._entry = entry = next((each for each in holders if each.set == ctx.set_key), None)
        is_lost = stored is None or stored.name != name or (entry and entry.serial > stored.serial)
        self._stored = None if is_lost else stored
        record = self._stored or entry
        self._before = {share.pool: share for share in record.pools} if record else {}
        self._usable = self._quota is not None and not why_no_quota(ctx)
        self._current = bool(self._stored and entry and entry.serial == self._stored.serial)
        self._limits = limits_of(self._quota) if self._quota else {}
        self._allowed = {pool: self._allowance(pool) for pool in ctx.pools}

    def allowed(self, pool: Pool) -> int:
        """The most extra machines that the pool may have after this pass's requests."""
        return self._allowed[pool] if self._stored and self._usable else 0

    def _in_use(self, pool: Pool) -> int:
        before = self._before.get(pool.name)
        held = before.machines if before else 0
        if pool.observed.unsupported:
            return held
        if pool.desired is None:
            return min(held, max(pool.machine_count - before.replicas, 0)) if before else 0
        if pool.ledger.rebuilt_at:  # the provider may not list every machine yet
            return max(held, surge_of(pool))
        return min(held, extra_machines(pool)) if self._stored else surge_of(pool)

    def _granted(self, pool: Pool) -> int:
        before, shares = self._before.get(pool.name), self._entry.pools if self._entry else ()
        now = next((share.machines for share in shares if share.pool == pool.name), 0)
        return now - before.machines if before and self._current else 0

    def _allowance(self, pool: Pool) -> int:
        before, in_use = self._before.get(pool.name), self._in_use(pool)
        if before is None or self._has_outgrown(pool, before):
            return in_use
        keeps = strategy_of(pool).all_or_nothing or self._may_use_again()
        return (max(before.machines, in_use) if keeps and self._stored else in_use) + self._granted(
            pool
        )

    def _may_use_again(self) -> bool:
        """Otherwise a place that comes free is given up, and the pool queues again."""
        if not (self._quota and self._current):
            return False
        others = (holder for holder in self._quota.status.holders if holder is not self._entry)
        free = left_by(shares_in(self._quota), self._limits).values()
        return min(free) >= 0 and not any(share.wants for each in others for share in each.pools)

    def _has_outgrown(self, pool: Pool, before: PoolShare) -> bool:
        """A new template has larger machines than those that are reserved."""
        size = machine_size(self._ctx, pool, self._limits)
        return size is None or any(n > before.size.get(name, 0) for name, n in size.items())

    def record(self, scale_ups: list[ScaleUp], total_left: float) -> SetShares | None:
        """To be called once the pass has requested its machines."""
        by_pool = {each.pool: each for each in scale_ups}
        found = (self._share(pool, by_pool.get(pool), total_left) for pool in self._ctx.pools)
        shares = [share for share in found if share.machines or share.wants]
        if self._stored:
            return with_pools(self._stored, shares, self._ctx.now)
        if self._quota is None:  # it may list machines of this set, which a record would release
            return None
        serial = max(self._entry.serial + 1 if self._entry else 0, int(self._ctx.now * 1000))
        return SetShares(name=self._name, serial=serial, pools=shares)

    def _share(self, pool: Pool, scale_up: ScaleUp | None, total_left: float) -> PoolShare:
        ctx, before = self._ctx, self._before.get(pool.name)
        machines, strategy = self._in_use(pool), strategy_of(pool)
        wants = 0
        if scale_up and self._stored:
            machines = max(machines, min(self._allowed[pool], extra_machines(pool)))
            may_begin = machines or not scale_up.is_held_by(total_left)
            if strategy.all_or_nothing and may_begin and not strategy.gives_surge_back(ctx, pool):
                whole = extra_machines(pool) + scale_up.needs.total()
                machines = max(machines, min(self._allowed[pool], whole))
        if scale_up and not strategy.gives_surge_back(ctx, pool):
            wants = max(int(scale_up.surge_without_quota(total_left)) - machines, 0)
        size = machine_size(ctx, pool, self._limits) if wants or machines else None
        if before and machines:
            wants, size = 0 if self._waits_for_smaller(pool, before, wants) else wants, before.size
        share = PoolShare(
            pool=pool.name,
            size=size or machine_size(ctx, pool, ()) or {},
            replicas=pool.ledger.replicas if pool.desired or not before else before.replicas,
            machines=machines,
            stalled=bool(machines and (pool.observed.frozen or is_overdue(ctx, pool))) or None,
            outside_window=bool(machines and pool.outside_window) or None,
        )
        return self._asking(pool, share, wants, size_is_known=size is not None) if wants else share

    def _waits_for_smaller(self, pool: Pool, before: PoolShare, wants: int) -> bool:
        if not (wants and self._has_outgrown(pool, before)):
            return False
        message = (
            f"The pool's new machines are larger than those reserved in SurgeQuota {self._name}, "
            "which have to go first. Resolve the other blockers"
        )
        wait = Wait.blocked(Reason.SURGE_QUOTA, message)
        pool.report.add(wait.timed(f"its smaller machines in SurgeQuota {self._name} to go"))
        return True

    def _asking(
        self, pool: Pool, share: PoolShare, wants: int, *, size_is_known: bool
    ) -> PoolShare:
        before, whole = self._before.get(pool.name), strategy_of(pool).all_or_nothing
        most = how_many_fit(share.size, self._limits, share.machines + wants)
        if why := why_no_quota(self._ctx) or self._why_never(
            share, share.machines + wants if whole else 1, size_is_known=size_is_known
        ):
            pool.report.add(Wait.blocked(Reason.SURGE_QUOTA, why))
            return share
        if most <= share.machines:
            return share
        since = before.since if before and not self._granted(pool) else None
        changes = {
            "wants": most - share.machines,
            "at_once": whole or pool.surge_by_zone is not None or None,
            "since": since or self._ctx.now,
        }
        share = share.model_copy(update=changes)
        pool.report.add(self._wait_for(share))
        pool.awaits_quota = True
        if self._quota:
            return share
        # Its size may lack some of the quota's resources, so only an earlier request stands.
        return share.model_copy(update={"size": before.size} if before else {"wants": 0})

    def _why_never(self, share: PoolShare, count: int, *, size_is_known: bool) -> str | None:
        if not size_is_known:
            return (
                f"SurgeQuota {self._name} counts machines by size, but the backend reports none "
                "for this pool, and no node has its machine type. Set maxUnavailable to 1, so that "
                "a first new node shows the size, or limit only machines in the quota"
            )
        for name, limit in sorted(self._limits.items()):
            if (needed := share.size.get(name, 0) * count) > limit:
                takes, has = (amounts_in_words({name: each}) for each in (needed, limit))
                return (
                    f"The pool needs {counted(count, 'extra machine')} at once, which takes "
                    f"{takes}, and all of SurgeQuota {self._name} is {has}. Raise that limit, or "
                    "use RollingUpdate with maxSurge: 0"
                )
        return None

    def _wait_for(self, share: PoolShare) -> Wait:
        holders = self._quota.status.holders if self._quota else []
        # The quota's copy of this share may be older than the share.
        others = (
            s for h in holders for s in h.pools if h is not self._entry or s.pool != share.pool
        )
        stalled = [each for each in (*others, share) if each.stalled]
        if self._quota and not could_be_served(share, stalled, self._limits):
            sets = [each.set for each in holders if any(own.stalled for own in each.pools)]
            message = (
                f"SurgeQuota {self._name} is used up by Stuck, paused or dropped pools of "
                f"{named('set', sets)}. Let those go on, or raise the quota"
            )
            return Wait.blocked(Reason.SURGE_HELD, message)
        return Wait.expected(WaitReason.SURGE_LIMIT, f"its turn in SurgeQuota {self._name}")
