"""Which machines to ask for: first those that a pool lacks, then surge from the shared budget."""

from collections import Counter
from heapq import heapify, heappop, heappush
from itertools import islice

from nodepoolset.api.status import Blocker, Reason, Step
from nodepoolset.rollout.actions import Grow
from nodepoolset.rollout.autoscaling import hold_requests, may_grow, places_left
from nodepoolset.rollout.backoffs import machines_held, may_ask, report_backoff
from nodepoolset.rollout.blue_green import fits_in_status, lacks_quota, must_give_back
from nodepoolset.rollout.obstacles import Obstacles
from nodepoolset.rollout.policies import PolicyRoom
from nodepoolset.rollout.provider import Group
from nodepoolset.rollout.state import ARRIVING, Pool, Rollout, by_zone
from nodepoolset.rollout.words import counted, named


def surge_of(pool: Pool) -> int:
    """Its extra machines, until the provider shows them gone. A scale-down has none."""
    replacing = pool.slot is not None or pool.has_outdated
    dropped = sum(member.excused and not member.staying for member in pool.members)
    return max(pool.footprint - dropped - pool.replicas, 0) if pool.intent and replacing else 0


class _Grower:
    """One pool's needs, counted down as machines are asked for."""

    def __init__(
        self,
        rollout: Rollout,
        pool: Pool,
        home: Group,
        obstacles: Obstacles,
        policies: PolicyRoom,
        share: int,
    ) -> None:
        self.policies = policies
        self._rollout = rollout
        self._obstacles = obstacles
        self.pool = pool
        self.home = home
        self.asked: list[str] = []
        self._want = Counter(pool.sizes)
        present = (member for member in pool.members if member.staying or not member.excused)
        self._have = by_zone(present) + by_zone(pool.requested)
        kept = (m for m in pool.members if m.staying and not (pool.rolling and m.outdated))
        coming = (t for t in pool.requested if t.group == home.name or not pool.rolling)
        self.needs = self._want - by_zone(kept) - by_zone(coming)
        self._max_surge = pool.intent.max_surge if pool.intent and pool.rolling else 0
        arriving = sum(t.step in ARRIVING for t in pool.tickets)
        self._tickets_left = min(share - arriving, places_left(pool))

    @property
    def short(self) -> bool:
        """Whether one more machine would still be within its replicas."""
        return self._have.total() < self.pool.replicas

    @property
    def rounds_left(self) -> float:
        return self.needs.total() / max(self._max_surge, 1)

    def would_ask(self, zone: str) -> bool:
        """A refusal that the pool has no way to put to the test again is forgotten."""
        staying = sum(member.staying and member.zone == zone for member in self.pool.members)
        return self.needs[zone] > 0 and (self._max_surge > 0 or staying < self._want[zone])

    @property
    def room(self) -> int:
        return self.pool.replicas + self._max_surge - self._have.total()

    def zones(self, held: int) -> list[str]:
        """Where the pool's own limits and the provider let it grow now."""
        if self._tickets_left <= 0 or self.room <= 0 or not self.policies.has_room(self.home):
            return []
        above = sum(max(self._have[zone] - size, 0) for zone, size in self._want.items())
        return [
            zone
            for zone in +self.needs
            if (self._have[zone] < self._want[zone] or above < self._max_surge)
            and (not self.home.pinned or zone in self.home.zones)
            and may_ask(self._rollout, self.pool, zone, held)
        ]

    def lacks_quota_in(self, zone: str) -> bool:
        backoff = self.pool.backoffs.get(zone)
        return backoff is not None and backoff.reason == Reason.QUOTA_EXCEEDED

    def could_use_quota(self) -> bool:
        """It is asking for a machine, or will be, for a node that it can drain."""
        zones = (z for z in +self.needs if not self.pool.stuck or self.lacks_quota_in(z))
        return bool(self.pool.requested) or any(not self.rank(zone)[0] for zone in zones)

    def rank(self, zone: str) -> tuple[bool, int]:
        """A machine that could only stand beside a node that cannot be drained comes last."""
        extra = self._have[zone] - self._want[zone]
        if extra < 0:
            return (False, extra)
        old = (m for m in self.pool.members if m.zone == zone and (m.outdated or not m.staying))
        free = (m for m in old if not self._obstacles.cost(m).obstructed)
        return (next(islice(free, extra, None), None) is None, extra)

    def grow(self, zone: str) -> None:
        self.pool.loose.append(self._rollout.open_ticket(Step.GROWING, self.home.name, zone))
        self.asked.append(zone)
        self.policies.take(self.home)
        self._have[zone] += 1
        self.needs[zone] -= 1
        self._tickets_left -= 1


def admit_growth(rollout: Rollout, obstacles: Obstacles) -> None:
    policies, share = PolicyRoom(rollout), rollout.ticket_share()
    growers = [
        _Grower(rollout, p, home, obstacles, policies, share)
        for p in rollout.pools
        if (home := p.home)
    ]
    held = machines_held(rollout)
    for grower in growers:
        while grower.short and (zones := grower.zones(held)):
            grower.grow(min(zones, key=grower.rank))
            held += 1

    limit = rollout.snapshot.resource.spec.node_pool_update_policy.max_total_surge
    surge = sum(surge_of(pool) for pool in rollout.pools)
    for grower in growers:
        if grower.pool.blue_green and _may_surge_whole(rollout, grower, surge, limit):
            while (limit is None or surge < limit) and (zones := grower.zones(held)):
                grower.grow(zones[0])
                held += 1
                surge += 1
            surge += max(min(grower.needs.total(), grower.room), 0)  # kept for it
    rolling = [grower for grower in growers if not grower.pool.blue_green]
    held = _share_surge(rolling, held, float("inf") if limit is None else limit - surge)

    surges = {pool: surge_of(pool) for pool in rollout.pools}
    holders = [pool for pool, amount in surges.items() if amount]
    for grower in growers:
        _report(rollout, grower, held, holders)
    excess = 0 if limit is None else sum(surges.values()) - limit
    for pool in rollout.pools:
        excess -= hold_requests(rollout, pool, over_budget=min(surges[pool], excess))
        for ticket in pool.to_send:
            if may_grow(pool, ticket.group):
                action = Grow(ticket.group, ticket.zone, ticket.token)
                rollout.call(pool, action, f"a new machine in zone {ticket.zone}")


def _may_surge_whole(rollout: Rollout, grower: _Grower, surge: int, limit: int | None) -> bool:
    pool, needed = grower.pool, grower.needs.total()
    if must_give_back(rollout, pool):
        return False
    if sum(member.staying for member in pool.members) + len(pool.requested) > pool.replicas:
        return True
    rivals = [each for each in rollout.pools if each.blue_green and each is not pool]
    begun = [each for each in rivals if surge_of(each)]
    if needed and pool.has_outdated and not fits_in_status(pool, begun):
        return False
    # Two that asked together for quota that serves one would be refused together, for ever.
    if lacks_quota(pool) and any(lacks_quota(each) and each.tickets for each in rivals):
        return False
    return needed <= grower.room and (limit is None or surge + needed <= limit)


def _share_surge(growers: list[_Grower], held: int, budget: float) -> int:
    """The pool with the most rounds to go decides when the rollout ends, so it is served first.

    Returns how many machines are then held.
    """

    def bid_of(index: int) -> tuple[bool, float, int, int, str] | None:
        grower = growers[index]
        ranks = {zone: grower.rank(zone) for zone in grower.zones(held)}
        # Quota that comes free is for a pool that can use it, whichever backoff ends first.
        useless = [zone for zone, rank in ranks.items() if rank[0] and grower.lacks_quota_in(zone)]
        if useless and any(each.could_use_quota() for each in growers):
            ranks = {zone: rank for zone, rank in ranks.items() if zone not in useless}
        if not ranks:
            return None
        zone = min(ranks, key=ranks.__getitem__)
        obstructed, extra = ranks[zone]
        return (obstructed, -grower.rounds_left, extra, index, zone)

    # A machine for one pool never makes another's bid better, so only the best is checked again.
    bids = [bid for index in range(len(growers)) if budget > 0 and (bid := bid_of(index))]
    heapify(bids)
    while bids and budget > 0:
        *_, index, zone = best = heappop(bids)
        if best == bid_of(index):
            growers[index].grow(zone)
            held, budget = held + 1, budget - 1
        if bid := bid_of(index):
            heappush(bids, bid)
    return held


def _report(rollout: Rollout, grower: _Grower, held: int, holders: list[Pool]) -> None:
    pool = grower.pool
    if asked := grower.asked:
        where = named("zone", sorted(set(asked)))
        message = (
            f"asked for {counted(len(asked), 'machine')} of group {grower.home.name} in {where}"
        )
        rollout.note(pool, "MachinesRequested", message)
    tried = by_zone(t for t in pool.tickets if t.step in ARRIVING)
    pool.backoffs = {z: b for z, b in pool.backoffs.items() if grower.would_ask(z) or tried[z]}
    for backoff in pool.backoffs.values():
        report_backoff(rollout, pool, backoff)
    if +grower.needs and grower.room > 0 and not grower.policies.has_room(grower.home):
        grower.policies.report_full(pool, grower.home)
    limited = rollout.snapshot.resource.spec.node_pool_update_policy.max_total_surge is not None
    if limited and grower.zones(held):
        _report_holders(pool, [each for each in holders if each is not pool])


def _report_holders(pool: Pool, holders: list[Pool]) -> None:
    who = named("pool", [each.name for each in holders]) if holders else None
    if who and all(each.skipped for each in holders) and not pool.tickets:
        message = (
            f"maxTotalSurge is used up by the skipped {who}, whose new nodes run pods. "
            "Raise maxTotalSurge, or end the skip"
        )
        pool.blockers.append(Blocker(reason=Reason.SURGE_HELD, message=message))
    elif who:
        pool.excuses.append(f"surge budget (maxTotalSurge), held by {who}")
