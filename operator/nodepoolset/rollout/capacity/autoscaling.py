"""Pools whose size the provider's autoscaler decides.

A machine count cannot tell surge from the autoscaler's growth. So the ledger stores how many
machines each pass left in each zone, and any difference in the next pass came from the autoscaler.
"""

import math
from collections import Counter

from nodepoolset.api.status import Ledger, Step, Ticket
from nodepoolset.rollout.capacity.backoff import FREED_BY_A_REMOVAL
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import Member, by_zone
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import Bounds, Group, MachineState
from nodepoolset.rollout.model.waits import Wait, WaitReason


def count_machines(pool: Pool) -> Counter[str]:
    """The machines in each zone that the pool has or has requested, except those being removed."""
    # If one of our machines vanishes on its way in or out, that was not the autoscaler's decision.
    unmatched = pool.ledger.unmatched_tickets
    ours = (t for t in unmatched if t.step is not Step.REMOVING and _is_ours(t))
    return by_zone(m for m in pool.members if _is_counted(m)) + by_zone(ours)


def _is_ours(ticket: Ticket) -> bool:
    """A Node may go missing because the autoscaler has removed it, before the provider says so."""
    return not ticket.by_autoscaler and ticket.step is not Step.MISSING


def _is_counted(member: Member) -> bool:
    ours = member.ticket is not None and _is_ours(member.ticket)
    ended = member.machine.state is MachineState.DELETING or member.refusal is not None
    return member.step is not Step.REMOVING and (ours or not ended)


def follow_autoscaler(pool: Pool, sizes: dict[str, int], stored: Ledger) -> dict[str, int]:
    """Returns `sizes` with the autoscaler's changes since the last pass, and records its growth."""
    now, counted = count_machines(pool), Counter(stored.counted)
    if pool.ledger.rebuilt_at and pool.has_outdated:
        # A new machine that the provider lists only now may be surge that a lost ticket requested.
        new = by_zone(m for m in pool.members if _is_counted(m) and not m.outdated)
        counted += (now - counted) & (new - (counted - Counter(sizes)))
    live = {z: sizes.get(z, 0) + now[z] - counted[z] for z in sorted(sizes.keys() | now.keys())}
    grown = max((stored.grown or 0) + now.total() - counted.total(), 0)
    # Pods that are evicted before their replacement node exists make the autoscaler add a machine.
    # If that machine took the quota of the replacement, it is the replacement and not growth.
    for member in pool.members:
        refused = member.refusal and member.refusal.reason in FREED_BY_A_REMOVAL
        if refused and _is_counted(member) and grown and now[member.zone] <= live[member.zone]:
            live[member.zone] -= 1
            grown -= 1
    pool.ledger.grown = grown
    return {zone: max(size, 0) for zone, size in live.items()}


def guess_surge(ctx: PlanContext, pool: Pool, max_surge: int, least: int) -> Counter[str]:
    """After status is lost: added machines that we protected from scale-down, or that are empty."""

    def is_extra(member: Member) -> bool:
        marks = member.node.marks if member.node else None
        return bool(marks and marks.shield) or not ctx.cluster.pods_to_drain(member.node_name)

    extra = [m for m in _added_by_rollout(pool) if not m.refusal and is_extra(m)]
    old = [member for member in pool.members if member.outdated and member not in extra]
    unreplaced = by_zone(m for m in old if m.staying and m.machine.state is MachineState.RUNNING)
    extra.sort(key=lambda member: member.zone not in unreplaced)
    count = min(len(extra), max_surge, len(old)) - sum(not member.staying for member in old)
    running = sum(member.staying and not member.refusal for member in pool.members)
    return by_zone(extra[: max(min(count, running - least), 0)])


def _added_by_rollout(pool: Pool) -> list[Member]:
    """These include the machines of a revision that a later one has overtaken."""
    old = [
        (m.node.created if m.node else math.inf, m.group.name, m.revision)
        for m in pool.members
        if m.outdated and (m.node or m.machine.state is MachineState.RUNNING)
    ]
    if pool.observed.existing:
        firsts = {group: revision for _, group, revision in sorted(old, reverse=True)}
        original = {m for m in pool.members if firsts.get(m.group.name) == m.revision}
    else:
        _, first, _ = min(old, default=(0, None, None))
        original = {m for m in pool.members if m.group.name == first}
    return [m for m in pool.members if m.staying and not (m.outdated and m in original)]


def autoscaled_group(pool: Pool) -> Group | None:
    """The one group that the autoscaler may resize. A new group needs an available node first."""
    current = pool.observed.current_group
    proven = any(member.available and member.group is current for member in pool.members)
    if current and (proven or not pool.has_outdated):
        return current
    return pool.serving_group


def bounds_for(pool: Pool, group: Group) -> Bounds | None:
    wanted = pool.desired.bounds if pool.desired else None
    if wanted is None or group is not autoscaled_group(pool):
        return None
    if any(other.bounds for other in pool.observed.groups if other is not group):
        return None  # each of the two could grow to the pool's maximum
    is_current = group is pool.observed.current_group
    if pool.rolling_out and is_current and _has_a_dropped_zone(pool, group):
        return None  # the autoscaler would refill that zone, which a group keeps until it is empty
    members = [member for member in pool.members if member.group is group]
    if not is_current and any(member.step is Step.REMOVING for member in members):
        return None  # the autoscaler would take the quota that is being freed for a new node
    most = wanted.most - _elsewhere(pool, group)
    requested = requests_in(pool, group.name)
    return Bounds(minimum_for(pool, group), max(most, _size(group) + requested, 1))


def minimum_for(pool: Pool, group: Group) -> int:
    least = pool.desired.bounds.least if pool.desired and pool.desired.bounds else 0
    return max(min(least - _elsewhere(pool, group), staying_in(pool, group)), 0)


def _elsewhere(pool: Pool, group: Group) -> int:
    return max(pool.ledger.replicas - staying_in(pool, group) - requests_in(pool, group.name), 0)


def staying_in(pool: Pool, group: Group) -> int:
    return sum(member.staying and member.group is group for member in pool.members)


def _has_a_dropped_zone(pool: Pool, group: Group) -> bool:
    wanted = pool.desired.zones if pool.desired else ()
    return bool(wanted) and not set(group.zones) <= set(wanted)


def room_under_max_replicas(pool: Pool) -> float:
    """Surge may go above maxReplicas. A machine that is being deleted still counts."""
    if pool.desired is None or pool.desired.bounds is None:
        return math.inf
    return pool.desired.bounds.most + pool.desired.max_surge - pool.machine_count


def hold_excess_requests(ctx: PlanContext, pool: Pool, over_total_surge: int) -> int:
    """Holds back the requests whose room the autoscaler has taken, and returns how many.

    Such a request is sent after a removal makes room, or it expires.
    """
    if pool.desired is None:
        return 0
    room = room_under_max_replicas(pool)
    excess = int(max(-room, over_total_surge, 0)) if pool.autoscaled else 0
    newest = {ticket.token for ticket in pool.ledger.requests[::-1][:excess]}
    tickets.hold_requests(ctx, pool, newest)
    if newest:
        limit = "maxTotalSurge" if room >= 0 else "maxReplicas"
        waiting_for = f"room under {limit} for a surge machine"
        pool.report.add(Wait.expected(WaitReason.SURGE_LIMIT, waiting_for))
    return len(newest)


def bounds_allow_growth(pool: Pool, name: str) -> bool:
    """The bounds must be raised first, because some providers shrink a group to fit them."""
    group = next((group for group in pool.observed.groups if group.name == name), None)
    if not (group and group.bounds and pool.desired):
        return True
    return _size(group) + requests_in(pool, name) <= group.bounds.most


def requests_in(pool: Pool, group: str) -> int:
    return sum(ticket.group == group for ticket in pool.ledger.requests_to_send)


def _size(group: Group) -> int:
    return sum(machine.state is not MachineState.DELETING for machine in group.machines)


def protected_from_scale_down(pool: Pool) -> set[Member]:
    """The newest nodes. They are empty until old nodes are drained, so they look unneeded."""
    if not (pool.autoscaled and (pool.has_outdated or pool.ledger.slot)):
        return set()
    added = _added_by_rollout(pool) if pool.has_outdated else _outside_dropped_zones(pool)
    new = [member for member in added if member.node]
    new.sort(key=lambda member: (member.node.created if member.node else 0, member.name))
    booting = by_zone(m for m in pool.members if m.node is None and m.staying and not m.outdated)
    extra = by_zone(pool.members) - Counter(pool.ledger.sizes) - booting
    needed = extra | by_zone(member for member in pool.members if not member.staying)
    # Pods with a zonal volume need the new node in their own zone. Others can use any.
    protected: set[Member] = set()
    for zone, count in needed.items():
        protected.update([member for member in new if member.zone == zone][-count:])
    others = [member for member in reversed(new) if member not in protected]
    full = {group.name for group in pool.observed.groups if _is_at_its_minimum(pool, group)}
    protected.update(others[: needed.total() - len(protected)])
    return protected | {member for member in new if member.group.name in full}


def _outside_dropped_zones(pool: Pool) -> list[Member]:
    """A change of zones moves a pool's machines, although none of them is outdated."""
    kept = [member for member in pool.members if pool.ledger.sizes.get(member.zone)]
    return [member for member in kept if member.staying] if len(kept) < len(pool.members) else []


def _is_at_its_minimum(pool: Pool, group: Group) -> bool:
    """Where old and new machines share a group, an autoscaler takes the surge for a surplus."""
    limits = _limits_if_shared(pool, group) if pool.ledger.slot else None
    size = sum(pool.ledger.sizes.get(zone, 0) for zone in group.zones)
    return limits is not None and size <= limits.least


def _limits_if_shared(pool: Pool, group: Group) -> Bounds | None:
    """The autoscaler's limits, if the group holds both old machines and their replacements."""
    if group.existing:
        return group.existing.limits
    if pool.desired is None or group is not pool.observed.current_group:
        return None
    has_outdated = any(member.outdated and member.group is group for member in pool.members)
    return pool.desired.bounds if has_outdated else None
