"""Which units may leave, and where surge goes so that a whole unit gets its replacements.

Units leave after the other nodes of their pools. That gives jobs time to finish, and leaves few
old nodes on which a gang could restart.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack

from nodepoolset.api.status import Ticket
from nodepoolset.rollout.drain.preflight import Preflight
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import Member, by_zone
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.text import named
from nodepoolset.rollout.model.waits import Wait, WaitReason
from nodepoolset.rollout.pools import gang_limits
from nodepoolset.rollout.pools.gang_limits import lacks_slot, least_surge, surges_whole, too_large
from nodepoolset.rollout.pools.gang_units import Unit, find_units
from nodepoolset.rollout.strategy.headroom import Headroom


class GangAdmission:
    """It is good for one pass. `headrooms` has the pools that may drain."""

    def __init__(
        self,
        ctx: PlanContext,
        preflight: Preflight,
        headrooms: dict[Pool, Headroom],
        revoked: dict[Pool, dict[Member, Ticket]],
    ) -> None:
        self._ctx = ctx
        self._preflight = preflight
        self._headrooms = headrooms
        self._revoked = revoked
        self._units = find_units(ctx, revoked)
        self._waiting: list[Unit] = []
        """The units that only lack new nodes, in the order in which they get them."""
        shrinking = set(filter(_shrinks_before_its_turn, revoked)) if self._units else ()
        for unit in self._units:
            for pool, members in unit.by_pool.items():
                for member in members:
                    member.in_unit = pool not in shrinking

    def renew_drains(self) -> None:
        """A unit that has gained a node, because a gang has started on it, queues again."""
        with ExitStack() as stack:
            for headroom in self._headrooms.values() if self._units else ():
                stack.enter_context(headroom.ignoring_autoscaler_growth())
            for unit in self._units:
                if all(m in self._revoked[p] for p, own in unit.by_pool.items() for m in own):
                    self._admit(unit)

    def queue_drains(self) -> None:
        ctx = self._ctx
        units = [unit for unit in self._units if all(m.staying for m in unit.members)]
        pools = {pool for unit in units for pool in unit.by_pool}
        extra = {pool: _extra_machines(pool) for pool in pools}
        alone = {pool: by_zone(m for m in pool.members if _leaves_alone(m)) for pool in pools}
        split = [unit for unit in units if any(map(lacks_slot, unit.by_pool))]
        awaiting_slots = {pool for unit in split for pool in unit.by_pool}
        taken = set[Pool]()
        for unit in sorted(units, key=lambda unit: self._place_in_queue(unit, extra)):
            never = gang_limits.why_never_drained(ctx, unit)
            behind = [
                pool
                for pool, members in unit.by_pool.items()
                if _others_go_first(members, alone[pool], extra[pool]) or not self._may_drain(pool)
            ]
            its_turn = not (never or behind) and taken.isdisjoint(unit.by_pool)
            if its_turn and self._has_room_in_status(unit) and self._admit(unit):
                continue
            if never := gang_limits.why_never_spared(ctx, unit, awaiting_slots) + never:
                _report(unit, too_large(unit, ". ".join(never)))
            elif behind:
                others = named("pool", [pool.name for pool in behind])
                waiting_for = f"{others} to be ready to move {unit.name}"
                _report(unit, Wait.expected(WaitReason.GANG, waiting_for), but=behind)
            else:
                self._waiting.append(unit)
                taken.update(unit.by_pool)
        self._steer_surge(pools, extra)

    def report_waits(self) -> None:
        """To be called once this pass has requested its machines."""
        busy = any(pool.tickets or pool.awaits_quota for pool in self._ctx.pools)
        for unit in self._waiting:
            waiting_for = f"enough new nodes to move {unit.name} at once"
            why = (
                "Their pools cannot spare that many, and no machine is on its way. Resolve the "
                "other blockers, or raise maxUnavailable, maxSurge, maxTotalSurge, maxReplicas or "
                "the provider's quota, whichever is used up"
            )
            expected = Wait.expected(WaitReason.GANG, waiting_for)
            _report(unit, expected if busy else too_large(unit, why).timed(waiting_for))

    def _may_drain(self, pool: Pool) -> bool:
        return pool in self._headrooms and not lacks_slot(pool)

    def _place_in_queue(self, unit: Unit, extra: dict[Pool, Counter[str]]) -> tuple[int, bool, str]:
        """A unit that has part of its surge gets the rest, so that two never hold half each."""
        pools = unit.by_pool.items()
        in_place = sum((by_zone(members) & extra[pool]).total() for pool, members in pools)
        blocked = any(self._preflight.cost(pool, m).blocked for pool, own in pools for m in own)
        return -in_place, blocked, unit.gangs[0]

    def _has_room_in_status(self, unit: Unit) -> bool:
        return all(
            len(members) + sum(not member.staying for member in pool.members)
            <= gang_limits.max_leaving(self._ctx, pool)
            for pool, members in unit.by_pool.items()
        )

    def _admit(self, unit: Unit) -> bool:
        for pool, members in unit.by_pool.items():
            headroom = self._headrooms.get(pool)
            removable = all(member.machine.removable and member.staying for member in members)
            if not (headroom and removable and headroom.allows_all(members)):
                return False
        for pool, members in unit.by_pool.items():
            for member in members:
                self._headrooms[pool].take(member)
                if ticket := self._revoked[pool].get(member):
                    tickets.renew_drain(member, ticket)
                else:
                    tickets.queue_drain(self._ctx, member)
        return True

    def _steer_surge(self, pools: set[Pool], extra: dict[Pool, Counter[str]]) -> None:
        """The first unit gets what the limits allow. A later one gets all that it needs or none."""
        left = {p: p.desired.max_surge if p.desired else 0 for p in pools}
        total_left, served = gang_limits.most_surge(self._ctx, pools), set[Pool]()
        allowed = {
            pool: by_zone(m for m in pool.members if _leaves_alone(m) or not m.staying)
            for pool in pools
        }
        for unit in self._waiting:
            counts = {pool: least_surge(unit, pool) for pool in unit.by_pool}
            fits = all(count <= left[p] or surges_whole(p) for p, count in counts.items())
            if served and not (fits and sum(counts.values()) <= total_left):
                continue
            served.update(unit.by_pool)
            total_left -= sum(counts.values())
            for pool, members in unit.by_pool.items():
                more = int(max(min(min(len(members), left[pool]) - counts[pool], total_left), 0))
                total_left -= more
                left[pool] -= counts[pool] + more
                zones = by_zone(members)
                in_place = zones & extra[pool]
                in_order = [*in_place.elements(), *(zones - in_place).elements()]
                allowed[pool].update(in_order[: counts[pool] + more])
        for pool in pools:
            pool.surge_by_zone = None if surges_whole(pool) else allowed[pool]


def _shrinks_before_its_turn(pool: Pool) -> bool:
    """A scale-down needs no slot, so it cannot wait for a unit, which does."""
    old = sum(member.outdated and member.staying for member in pool.members)
    return lacks_slot(pool) and old > pool.ledger.replicas


def _leaves_alone(member: Member) -> bool:
    return member.outdated and member.staying and not member.in_unit


def _others_go_first(members: Iterable[Member], alone: Counter[str], extra: Counter[str]) -> bool:
    """Whether the unit waits for the pool's other old nodes, which `alone` counts by zone.

    It does not if it has a surge machine in a zone without them. They may need that surge.
    """
    return bool(alone) and (by_zone(members) & extra).keys() <= alone.keys()


def _extra_machines(pool: Pool) -> Counter[str]:
    present = by_zone(m for m in pool.members if m.staying) + by_zone(pool.ledger.requests)
    return present - Counter(pool.ledger.sizes)


def _report(unit: Unit, wait: Wait, but: list[Pool] | None = None) -> None:
    """A pool that is held, or that has not started, already says why."""
    for pool in unit.by_pool:
        if not (pool.held or lacks_slot(pool) or pool in (but or ())):
            pool.report.add(wait)
