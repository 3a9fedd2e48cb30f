"""Which machines may be on their way out.

Until `Removing`, a ticket is earned anew in every pass, by the same rules as a new one. A pause,
a skip, a revert and a new node that fails all undo a drain in that one way.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from nodepoolset.api.status import Step, Ticket
from nodepoolset.rollout.backoffs import FREED_BY_A_REMOVAL
from nodepoolset.rollout.blue_green import MOST_OLD_NODES, green_is_up, must_give_back
from nodepoolset.rollout.marks import awaits_an_uncordon
from nodepoolset.rollout.obstacles import Obstacles
from nodepoolset.rollout.slots import being_created
from nodepoolset.rollout.state import ARRIVING, Member, Mode, Pool, Rollout, amended, by_zone
from nodepoolset.rollout.tickets import is_lost
from nodepoolset.rollout.words import named

# In a large set, the easiest drains are picked from this many nodes more than are needed.
_CHOICES_PER_SET = 100


class Headroom:
    """What a pool can spare, counted down as machines are given up."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._limit = pool.intent.max_unavailable if pool.intent else 0
        self._want = Counter(pool.sizes)
        staying = [member for member in pool.members if member.staying]
        self._all = by_zone(staying)
        self._fresh = by_zone(m for m in staying if not m.outdated)
        self._sound = by_zone(m for m in staying if m.sound)
        # An ill old node still holds its place, or one fault could have all drained at once.
        self._standing = by_zone(m for m in staying if m.sound or m.outdated)
        self._green_is_down = pool.blue_green and not green_is_up(pool)
        self._new_node_failed = bool(pool.shunned) or any(
            not m.outdated and not m.sound and m.step not in ARRIVING for m in staying
        )

    def allows(self, member: Member) -> bool:
        pool, zone = self._pool, member.zone
        if not pool.rolling:
            counts = self._sound if member.sound else self._all
            return counts[zone] > self._want[zone] and counts.total() > pool.replicas
        if not member.outdated:
            return self._fresh[zone] > self._want[zone] and (
                not member.sound or self._within_limit(self._sound, zone)
            )
        if pool.blue_green and pool.soak_since and not self._green_is_down:
            return not self._new_node_failed
        if self._green_is_down:
            # Only what a passed-over revision left may go, to make room for the new one.
            blue = self._all - self._fresh
            tallies = [blue, self._sound] if member.sound else [blue]
            return all(c[zone] > self._want[zone] and c.total() > pool.replicas for c in tallies)
        if member.sound:
            return not self._new_node_failed and self._within_limit(self._sound, zone)
        # Zones are not weighed for an ill node, or it and a sound one could wait for each other.
        spare = self._standing.total() - pool.replicas
        return spare > 0 or (spare + self._limit > 0 and self._can_be_replaced(zone))

    def _within_limit(self, counts: Counter[str], zone: str) -> bool:
        if counts.total() <= self._pool.replicas - self._limit:
            return False
        if counts[zone] > self._want[zone]:
            return True
        return (self._want - counts).total() < self._limit and self._can_be_replaced(zone)

    def _can_be_replaced(self, zone: str) -> bool:
        backoff = self._pool.backoffs.get(zone)
        return backoff is None or backoff.reason in FREED_BY_A_REMOVAL

    @contextmanager
    def without_growth(self) -> Iterator[None]:
        """As if the autoscaler's booting machines had not raised the pool's size."""
        pool, bounds = self._pool, self._pool.intent.bounds if self._pool.intent else None
        arriving = [m for m in pool.members if m.excused and m.staying and not m.sound]
        growth = by_zone(arriving[: max(pool.replicas - bounds.least, 0)] if bounds else ())
        self._sound.update(growth)
        yield
        self._sound.subtract(growth)

    def most(self) -> int:
        """No more than this many can go now."""
        if self._pool.soak_since:
            return self._all.total()
        return (self._all - self._want).total() + self._limit

    def take(self, member: Member) -> None:
        zone = member.zone
        member.backed = self._pool.rolling and self._sound.total() > self._pool.replicas
        self._all[zone] -= 1
        self._fresh[zone] -= not member.outdated
        self._sound[zone] -= member.sound
        self._standing[zone] -= member.sound or member.outdated


def admit_retirements(rollout: Rollout, obstacles: Obstacles) -> None:
    share = rollout.ticket_share()
    for pool in rollout.pools:
        held = {m: m.ticket for m in pool.members if m.ticket and _revocable(m.ticket)}
        for member in held:
            member.ticket = None
        gives_up = pool.skipped or (not held and must_give_back(rollout, pool))
        all_surge = gives_up and not awaits_an_uncordon(rollout, pool)
        _cancel_unwanted(rollout, pool, all_surge=all_surge)
        if may_drain(rollout, pool):
            _admit(rollout, pool, held, obstacles, MOST_OLD_NODES if pool.blue_green else share)
        for member, ticket in held.items():
            if member.ticket is None and ticket.step is Step.DRAINING:
                rollout.note(pool, "DrainStopped", f"no longer draining node {ticket.node}")


def may_drain(rollout: Rollout, pool: Pool) -> bool:
    if pool.frozen or pool.closed:
        return False
    if pool.mode is Mode.DELETING and not pool.idle_since and (creating := being_created(rollout)):
        pool.excuses.append(f"{named('pool', [each.name for each in creating])} to be created")
        return False
    return True


def _revocable(ticket: Ticket) -> bool:
    return ticket.step in (Step.WAITING, Step.DRAINING)


def _cancel_unwanted(rollout: Rollout, pool: Pool, *, all_surge: bool) -> None:
    """Gives back machines that never served: a passed-over revision's, or all of the surge."""
    if pool.paused or pool.orphaned or pool.untouchable:
        return
    surplus = by_zone(member for member in pool.members if member.staying) - Counter(pool.sizes)
    home = pool.home
    for member in sorted(pool.members, key=lambda member: member.sound):
        if all_surge:
            unwanted = surplus[member.zone] > 0 and pool.has_outdated and not member.outdated
        else:
            unwanted = member.step is Step.BOOTING and member.group not in (home, pool.current)
        if unwanted and _is_idle(rollout, member):
            surplus[member.zone] -= 1
            _retire(rollout, member, Step.REMOVING)


def _is_idle(rollout: Rollout, member: Member) -> bool:
    empty = member.node is None or not rollout.cluster.pods_to_drain(member.node.name)
    return empty and _is_candidate(rollout, member)


def _is_candidate(rollout: Rollout, member: Member) -> bool:
    unsettled = member.step in (Step.GROWING, Step.MISSING) and not is_lost(rollout, member)
    arriving = member.excused and not member.sound
    return member.staying and member.machine.removable and not unsettled and not arriving


def _admit(
    rollout: Rollout, pool: Pool, held: dict[Member, Ticket], obstacles: Obstacles, most: int
) -> None:
    room = Headroom(pool)
    # The autoscaler grows for the pods that a drain evicts. That must not undo the drain.
    with room.without_growth():
        for member, ticket in sorted(held.items(), key=lambda each: (each[1].since, each[1].token)):
            if member.staying and room.allows(member):
                room.take(member)
                member.ticket = ticket
    free = most - sum(not member.staying for member in pool.members)
    for member in _best_first(rollout, pool, room, obstacles, most):
        if free > 0 and room.allows(member):
            free -= 1
            room.take(member)
            _retire(rollout, member, Step.WAITING if member.node else Step.REMOVING)


def _best_first(
    rollout: Rollout, pool: Pool, room: Headroom, obstacles: Obstacles, most: int
) -> list[Member]:
    def rank(member: Member) -> tuple[object, ...]:
        cost = obstacles.cost(member)
        schedulable = member.node is not None and not member.node.unschedulable
        return (cost.obstructed, member.sound, not member.outdated, schedulable, cost, member.name)

    # What the pool can spare depends on no more than this, so one member answers for its like.
    kinds = {(m.zone, m.outdated, m.sound): m for m in pool.members}
    spare = [kind for kind, member in kinds.items() if room.allows(member)]
    if not spare:
        return []
    more = _CHOICES_PER_SET // (len(rollout.pools) * len(spare)) + 1
    wanted = dict.fromkeys(spare, min(room.most(), most) + more)
    chosen = []
    for member in sorted(pool.members, key=lambda m: not (m.node and m.node.unschedulable)):
        kind = (member.zone, member.outdated, member.sound)
        if wanted.get(kind) and _is_candidate(rollout, member):
            chosen.append(member)
            wanted[kind] -= not obstacles.cost(member).obstructed
    return sorted(chosen, key=rank)


def _retire(rollout: Rollout, member: Member, step: Step) -> None:
    ticket = rollout.open_ticket(step, member.group.name, member.zone, member.machine.id)
    member.ticket = amended(ticket, node=member.node.name if member.node else None)
