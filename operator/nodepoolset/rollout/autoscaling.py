"""Pools whose size the provider's autoscaler decides.

A count cannot tell surge from the autoscaler's growth. So the ledger keeps how many machines the
last pass left in each zone. Whatever differs in the next was the autoscaler's doing.
"""

from collections import Counter

from nodepoolset.api.status import Ledger, Step, Ticket
from nodepoolset.rollout.backoffs import FREED_BY_A_REMOVAL
from nodepoolset.rollout.provider import Bounds, Group, MachineState
from nodepoolset.rollout.state import Member, Pool, Rollout, amended, by_zone


def head_count(pool: Pool) -> Counter[str]:
    """The machines that the pool has or has asked for, and has not given up for good."""
    # One of ours that vanishes on its way in or out says nothing of the autoscaler's wishes.
    lost = (t for t in pool.loose if t.step is not Step.REMOVING and _is_ours(t))
    return by_zone(m for m in pool.members if _counts(m)) + by_zone(lost)


def _is_ours(ticket: Ticket) -> bool:
    """A Node may go missing because the autoscaler has removed it, before the provider says so."""
    return not ticket.by_autoscaler and ticket.step is not Step.MISSING


def _counts(member: Member) -> bool:
    ours = member.ticket is not None and _is_ours(member.ticket)
    ended = member.machine.state is MachineState.DELETING or member.refusal is not None
    return member.step is not Step.REMOVING and (ours or not ended)


def live_sizes(pool: Pool, sizes: dict[str, int], ledger: Ledger) -> dict[str, int]:
    now, counted = head_count(pool), Counter(ledger.counted)
    live = {z: sizes.get(z, 0) + now[z] - counted[z] for z in sorted(sizes.keys() | now.keys())}
    pool.grown = max((ledger.grown or 0) + now.total() - counted.total(), 0)
    # Pods evicted ahead of their replacement make the autoscaler grow, perhaps into the very place
    # that was freed for it. Then the replacement is refused, and that growth was none.
    for member in pool.members:
        refused = member.refusal and member.refusal.reason in FREED_BY_A_REMOVAL
        if refused and _counts(member) and pool.grown and now[member.zone] <= live[member.zone]:
            live[member.zone] -= 1
            pool.grown -= 1
    return {zone: max(size, 0) for zone, size in live.items()}


def guessed_surge(pool: Pool, most: int) -> Counter[str]:
    """With the ledger lost: new machines that are shielded, or have no node yet."""
    new = (m for m in pool.members if m.staying and not m.outdated)
    spare = [m for m in new if m.node is None or (m.node.marks and m.node.marks.shield)]
    old = [member for member in pool.members if member.outdated]
    replaced = sum(not member.staying for member in old)
    return by_zone(spare[replaced : min(most, len(old))])


def elastic_group(pool: Pool) -> Group | None:
    """The one group that the autoscaler may resize. A revision earns that with a ready node."""
    proven = any(member.sound and member.group is pool.current for member in pool.members)
    if pool.current and (proven or not pool.has_outdated):
        return pool.current
    return pool.serving


def bounds_for(pool: Pool, group: Group) -> Bounds | None:
    wanted = pool.intent.bounds if pool.intent else None
    if wanted is None or group is not elastic_group(pool):
        return None
    if any(other.bounds for other in pool.groups if other is not group):
        return None  # the two could each use the pool's whole headroom
    if pool.rolling and group is pool.current and _has_a_dropped_zone(pool, group):
        return None  # it would refill that zone, which a group keeps until it is empty
    asked = sum(ticket.group == group.name for ticket in pool.to_send)
    members = [member for member in pool.members if member.group is group]
    if group is not pool.current and any(member.step is Step.REMOVING for member in members):
        return None  # it would refill the place that is being freed for a new node
    staying = sum(member.staying for member in members)
    elsewhere = max(pool.replicas - staying - asked, 0)
    return Bounds(
        least=max(min(wanted.least - elsewhere, staying), 0),
        most=max(wanted.most - elsewhere, _size(group) + asked, 1),
    )


def _has_a_dropped_zone(pool: Pool, group: Group) -> bool:
    wanted = pool.intent.zones if pool.intent else ()
    return bool(wanted) and not set(group.zones) <= set(wanted)


def places_left(pool: Pool) -> float:
    """Under maxReplicas and the surge. A machine that the autoscaler deletes still has one."""
    if pool.intent is None or pool.intent.bounds is None:
        return float("inf")
    return pool.intent.bounds.most + pool.intent.max_surge - pool.footprint


def hold_requests(rollout: Rollout, pool: Pool, over_budget: int) -> int:
    """A request whose place is taken waits for a removal, or lapses. Returns how many wait."""
    if pool.intent is None:
        return 0
    over = int(max(-places_left(pool), over_budget, 0)) if pool.autoscaled else 0
    late = {ticket.token for ticket in pool.requested[::-1][:over]}
    for index, ticket in enumerate(pool.loose):
        if ticket.token in late:
            pool.loose[index] = amended(ticket, held_since=ticket.held_since or rollout.now)
        elif ticket.held_since:
            pool.loose[index] = amended(ticket, held_since=None)
    if late:
        limit = "maxTotalSurge" if places_left(pool) >= 0 else "maxReplicas"
        pool.excuses.append(f"room under {limit} for a machine that it has decided on")
    return len(late)


def may_grow(pool: Pool, name: str) -> bool:
    """Bounds make room first: some providers clamp a group to them."""
    asked = sum(ticket.group == name for ticket in pool.to_send)
    group = next((group for group in pool.groups if group.name == name), None)
    return not (group and group.bounds and pool.intent) or _size(group) + asked <= group.bounds.most


def may_shrink(pool: Pool, group: Group) -> bool:
    staying = sum(member.staying and member.group is group for member in pool.members)
    if group.bounds is None or pool.orphaned:
        return True
    return bounds_for(pool, group) is not None and staying >= group.bounds.least


def _size(group: Group) -> int:
    return sum(machine.state is not MachineState.DELETING for machine in group.machines)


def needs_shield(pool: Pool) -> set[Member]:
    """The newest nodes, which stand empty until old ones are drained onto them."""
    if not (pool.autoscaled and pool.has_outdated):
        return set()
    new = [m for m in pool.members if m.node and m.staying and not m.outdated]
    new.sort(key=lambda member: (member.node.created if member.node else 0, member.name))
    coming = sum(m.node is None and m.staying and not m.outdated for m in pool.members)
    spare = pool.footprint - pool.replicas - len(pool.requested) - coming
    needed = max(spare, sum(not member.staying for member in pool.members))
    return set(new[-needed:]) if needed else set()
