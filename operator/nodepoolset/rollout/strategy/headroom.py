"""Which of a pool's nodes may go without passing maxUnavailable or emptying a zone."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from math import ceil

from nodepoolset.rollout.capacity.backoff import FREED_BY_A_REMOVAL
from nodepoolset.rollout.model.member import ARRIVING, Member, by_zone
from nodepoolset.rollout.model.pool import Pool


class Headroom:
    """What a pool can spare. It shrinks as the pass takes nodes.

    An answer may depend only on a member's zone and on whether it is outdated, available and
    removable.
    A strategy with other rules for outdated nodes overrides `allows_outdated`.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._rolling_out = pool.rolling_out
        self._replicas = pool.ledger.replicas
        self._max_unavailable = pool.desired.max_unavailable if pool.desired else 0
        self._wanted = Counter(pool.ledger.sizes)
        staying = [member for member in pool.members if member.staying]
        self._staying = by_zone(staying)
        self._updated = by_zone(m for m in staying if not m.outdated)
        self._available = by_zone(m for m in staying if m.available)
        # An unhealthy old node still counts, or one outage could get all nodes drained at once.
        self._available_or_old = by_zone(m for m in staying if m.available or m.outdated)
        self._taken_without_surge = 0
        self._new_node_failed = bool(pool.externally_cordoned) or any(
            not m.outdated and not m.available and m.step not in ARRIVING for m in staying
        )

    def allows(self, member: Member) -> bool:
        zone = member.zone
        # Whatever the pool waits for, a node that the spec wants does not leave.
        if not member.outdated and self._updated[zone] <= self._wanted[zone]:
            return False
        if not self._rolling_out:
            return self._has_surplus(self._available if member.available else self._staying, zone)
        if member.outdated:
            return self.allows_outdated(member)
        return not member.available or self._within_max_unavailable(zone)

    def allows_all(self, members: Iterable[Member]) -> bool:
        """Whether they may go together. It takes none of them."""
        trial = copy(self)
        trial._staying, trial._updated = self._staying.copy(), self._updated.copy()
        trial._available = self._available.copy()
        trial._available_or_old = self._available_or_old.copy()
        for member in members:
            if not trial.allows(member):
                return False
            trial.take(replace(member))
        return True

    def allows_outdated(self, member: Member) -> bool:
        if member.available:
            return not self._new_node_failed and self._within_max_unavailable(member.zone)
        # This counts over all zones. Per zone, it and a healthy node could wait for each other.
        spare = self._available_or_old.total() - self._replicas
        return spare > 0 or (spare + self._max_unavailable > 0 and self._can_replace(member.zone))

    def allows_on_spare_capacity(self, member: Member, limit: int) -> bool:
        """Whether the pool stays within `limit`, with each zone short of only its share of it."""
        zone, available = member.zone, self._available
        if self._new_node_failed or available.total() <= self._replicas - limit:
            return False
        if available[zone] > self._wanted[zone]:
            return True
        share = ceil(limit * self._wanted[zone] / self._replicas)
        short = self._wanted - available
        return short.total() < limit and short[zone] < share and available[zone] > 1

    def shortfall_in(self, zone: str) -> float:
        """The share of its nodes that the zone lacks."""
        return 1 - self._available[zone] / self._wanted[zone] if self._wanted[zone] else -1.0

    def upper_bound(self) -> int:
        """No more nodes than this can go now."""
        return (self._staying - self._wanted).total() + self._max_unavailable

    def take(self, member: Member) -> None:
        zone = member.zone
        # A node in another zone is of no use to a pod with a zonal volume.
        spare = self._available.total() + self._taken_without_surge - self._replicas
        in_zone = self._available[zone] > self._wanted[zone]
        member.has_surge_node = self._rolling_out and spare > 0 and in_zone
        self._taken_without_surge += member.available and not member.has_surge_node
        self._staying[zone] -= 1
        self._updated[zone] -= not member.outdated
        self._available[zone] -= member.available
        self._available_or_old[zone] -= member.available or member.outdated

    @contextmanager
    def ignoring_autoscaler_growth(self) -> Iterator[None]:
        """Answers as if the autoscaler's booting machines had not raised the pool's size."""
        pool = self._pool
        bounds = pool.desired.bounds if pool.desired else None
        booting = [m for m in pool.members if m.autoscaler_owned and m.staying and not m.available]
        growth = by_zone(booting[: max(self._replicas - bounds.least, 0)] if bounds else ())
        self._available.update(growth)
        yield
        self._available.subtract(growth)

    def _has_surplus(self, counts: Counter[str], zone: str) -> bool:
        return counts[zone] > self._wanted[zone] and counts.total() > self._replicas

    def _within_max_unavailable(self, zone: str) -> bool:
        available, limit = self._available, self._max_unavailable
        if available.total() <= self._replicas - limit:
            return False
        if available[zone] > self._wanted[zone]:
            return True
        return (self._wanted - available).total() < limit and self._can_replace(zone)

    def _can_replace(self, zone: str) -> bool:
        backoff = self._pool.ledger.backoffs.get(zone)
        return backoff is None or backoff.reason in FREED_BY_A_REMOVAL
