"""The tools with which a strategy requests machines: one pool's needs, and the set's budget."""

from collections import Counter
from copy import copy
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from nodepoolset.api.status import Reason
from nodepoolset.rollout.capacity.autoscaling import room_under_max_replicas
from nodepoolset.rollout.capacity.placement import PlacementLimits
from nodepoolset.rollout.drain.preflight import Preflight
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import ARRIVING, by_zone
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import Group

# A provider may accept a request and refuse it later. So machines are requested in batches, and the
# next ones only when the provider has started these.
_MIN_BATCH = 10
_TICKETS_PER_BATCH = 10


def surge_of(pool: Pool) -> int:
    """The pool's extra machines, until the provider shows them gone. A scale-down has none."""
    if pool.desired is None or not (pool.ledger.slot or pool.has_outdated):
        return 0
    return extra_machines(pool)


def extra_machines(pool: Pool) -> int:
    scaled_down = sum(member.autoscaler_owned and not member.staying for member in pool.members)
    return max(pool.machine_count - scaled_down - pool.ledger.replicas, 0)


@dataclass(slots=True, kw_only=True)
class SurgeBudget:
    """What the pools of a set share while they request machines in one pass."""

    placement: PlacementLimits
    tickets_per_pool: int
    machines: int
    """How many machines of the set use quota."""
    left: float = 0
    """How many more maxTotalSurge allows. The strategy subtracts what it requests."""


class ZoneRank(NamedTuple):
    """The zone that sorts first gets the next machine."""

    useless: bool
    """Every old node that the machine could replace is blocked."""
    extra: int
    no_drain_waits: bool = True
    """False if a node of the zone is already leaving, and its pods may need the machine."""


class ScaleUp:
    """The machines that one pool still needs. They are counted down as they are requested."""

    def __init__(
        self,
        ctx: PlanContext,
        pool: Pool,
        group: Group,
        preflight: Preflight,
        budget: SurgeBudget,
        *,
        all_or_nothing: bool,
        quota_allows: int | None,
    ) -> None:
        """`quota_allows` is the most extra machines that the pool has reserved in a SurgeQuota."""
        self._quota_allows = quota_allows
        self.pool = pool
        self.group = group
        self.requested_zones: list[str] = []
        self._ctx = ctx
        self._preflight = preflight
        self._budget = budget
        self._all_or_nothing = all_or_nothing
        requests, rolling_out = pool.ledger.requests, pool.rolling_out
        self._wanted = Counter(pool.ledger.sizes)
        present = (m for m in pool.members if m.staying or not m.autoscaler_owned)
        self._present = by_zone(present) + by_zone(requests)
        kept = (m for m in pool.members if m.staying and not (rolling_out and m.outdated))
        growing = pool.observed.groups if pool.observed.existing else [group]
        self._groups = {zone: each for each in growing for zone in each.zones}
        self._any_zone = not (group.pinned or pool.observed.existing)
        names = {each.name for each in growing}
        coming = (t for t in requests if t.group in names or not rolling_out)
        self.needs = self._wanted - by_zone(kept) - by_zone(coming)
        self._max_surge = pool.desired.max_surge if pool.desired and rolling_out else 0
        arriving = sum(ticket.step in ARRIVING for ticket in pool.tickets)
        batch = 0 if pool.ledger.backoffs else budget.tickets_per_pool // _TICKETS_PER_BATCH
        unstarted = sum(not m.machine.provider_id and not m.autoscaler_owned for m in pool.members)
        self._tickets_left = min(
            budget.tickets_per_pool - arriving,
            max(batch, _MIN_BATCH) - unstarted - len(requests),
            room_under_max_replicas(pool),
        )

    @property
    def below_replicas(self) -> bool:
        return self._present.total() < self.pool.ledger.replicas

    @property
    def room(self) -> int:
        """How many more machines fit within replicas plus maxSurge, and the SurgeQuota."""
        surge = self._max_surge if self._quota_allows is None else self._quota_allows
        return self.pool.ledger.replicas + min(surge, self._max_surge) - self._present.total()

    @property
    def wants_a_machine(self) -> bool:
        """Whether it needs a machine that maxSurge allows, whatever its SurgeQuota has granted."""
        most = self.pool.ledger.replicas + self._max_surge
        return bool(+self.needs) and self._present.total() < most

    def surge_without_quota(self, total_left: float) -> float:
        """How many extra machines it would have now. `total_left` is the room in maxTotalSurge."""
        if self.is_held_by(total_left):
            return 0
        trial = self._without_quota()
        while total_left > 0 and (zones := trial.open_zones()):
            trial._count(zones[0])
            total_left -= 1
        return (
            trial._present.total() - self.pool.ledger.replicas if trial.needs != +self.needs else 0
        )

    def is_held_by(self, total_left: float) -> bool:
        """Whether it would request a machine, if only maxTotalSurge had more room than this."""
        whole = self._all_or_nothing and not surge_of(self.pool)
        at_once = self.needs.total() if whole else 1
        return total_left < at_once and bool(self._without_quota().open_zones())

    def _without_quota(self) -> "ScaleUp":
        trial = copy(self)
        trial._quota_allows, trial.needs, trial._present = None, +self.needs, self._present.copy()
        if self._all_or_nothing:
            trial._tickets_left = self.needs.total()
        return trial

    @property
    def rounds_left(self) -> float:
        return self.needs.total() / max(self._max_surge, 1)

    def wanted_zones(self) -> list[str]:
        """Those that need a machine, less those in which it would only wait for a gang's turn."""
        most = self.pool.surge_by_zone
        return [
            zone
            for zone in +self.needs
            if most is None or self._present[zone] - self._wanted[zone] < most[zone]
        ]

    def open_zones(self) -> list[str]:
        """The zones in which the pool's limits and its backoffs allow another machine now."""
        if self._tickets_left <= 0 or self.room <= 0 or self.pool.ledger.rebuilt_at:
            return []
        if not self._budget.placement.has_room(self.group):
            return []
        surge = sum(max(self._present[zone] - size, 0) for zone, size in self._wanted.items())
        return [
            zone
            for zone in self.wanted_zones()
            if (self._present[zone] < self._wanted[zone] or surge < self._max_surge)
            and (self._any_zone or zone in self._groups)
            and self._backoff_allows(zone)
        ]

    def rank(self, zone: str) -> ZoneRank:
        extra = self._present[zone] - self._wanted[zone]
        if extra < 0:
            return ZoneRank(useless=False, extra=extra)
        old = (m for m in self.pool.members if m.zone == zone and (m.outdated or not m.staying))
        drainable = (m for m in old if not self._preflight.cost(self.pool, m).blocked)
        useless = next(islice(drainable, extra, None), None) is None
        leaving = (t for t in self.pool.tickets if t.zone == zone and t.step in tickets.REVOCABLE)
        return ZoneRank(useless, extra, no_drain_waits=next(leaving, None) is None)

    def group_in(self, zone: str) -> Group:
        return self._groups.get(zone, self.group)

    def request(self, zone: str) -> None:
        tickets.request_machine(self._ctx, self.pool, self.group_in(zone).name, zone)
        self.requested_zones.append(zone)
        self._budget.placement.take(self.group)
        self._budget.machines += 1
        self._count(zone)

    def _count(self, zone: str) -> None:
        self._present[zone] += 1
        self.needs[zone] -= 1
        self._tickets_left -= 1

    def will_retry(self, zone: str) -> bool:
        """Whether the pool would request a machine in the zone once its backoff has ended."""
        staying = sum(member.staying and member.zone == zone for member in self.pool.members)
        return self.needs[zone] > 0 and (self._max_surge > 0 or staying < self._wanted[zone])

    def lacks_quota_in(self, zone: str) -> bool:
        backoff = self.pool.ledger.backoffs.get(zone)
        return backoff is not None and backoff.reason == Reason.QUOTA_EXCEEDED

    def _backoff_allows(self, zone: str) -> bool:
        backoff = self.pool.ledger.backoffs.get(zone)
        if backoff is None:
            return True
        quota_was_freed = self._budget.machines < (backoff.ceiling or 0)
        if quota_was_freed and not self._all_or_nothing:
            return True
        return self._ctx.set_timer(backoff.until).expired
