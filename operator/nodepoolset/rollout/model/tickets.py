"""The ticket lifecycle. This is the only module that opens, changes or closes a ticket.

A ticket records one machine on its way in or out. The rules in `pools/` and `drain/` decide when
to call each operation, and every operation is checked against `TRANSITIONS`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from nodepoolset.api.in_place import Update, UpdateAttempt, UpdateState
from nodepoolset.api.status import Step, Ticket
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import ARRIVING, IRREVOCABLE, Member
from nodepoolset.rollout.model.pool import Pool

TRANSITIONS: Mapping[Step | None, frozenset[Step | None]] = {
    None: frozenset({Step.GROWING, Step.BOOTING, Step.MISSING, Step.WAITING, *IRREVOCABLE}),
    Step.GROWING: frozenset({Step.BOOTING, None}),
    Step.BOOTING: frozenset({Step.WAITING, Step.REMOVING, None}),
    Step.MISSING: frozenset({Step.REMOVING, None}),
    Step.WAITING: frozenset({Step.DRAINING, Step.REMOVING, None}),
    Step.DRAINING: frozenset({Step.WAITING, *IRREVOCABLE, None}),
    Step.REMOVING: frozenset({None}),
    Step.UPDATING: frozenset({Step.RETURNING, None}),
    Step.RETURNING: frozenset({Step.WAITING, None}),
}
"""The steps that may follow each step. None stands for having no ticket."""

REVOCABLE = (Step.WAITING, Step.DRAINING)

# Keeps status far below etcd's limit on the size of an object.
_TICKETS_PER_SET = 1000


class IllegalTransition(Exception):
    """A bug in the planner. The pass fails, so nothing is stored or done."""


def share_per_pool(ctx: PlanContext) -> int:
    """How many machines each pool with work to do may have on their way in, and as many out."""
    busy = sum(
        bool(pool.ledger.slot or pool.machine_count != pool.ledger.replicas or pool.tickets)
        for pool in ctx.pools
    )
    return max(_TICKETS_PER_SET // max(busy, 1), 1)


def load(pool: Pool, stored: Iterable[Ticket]) -> None:
    """Matches the tickets from status with the machines that the provider lists."""
    by_id = {member.machine.id: member for member in pool.members}
    by_token = {member.machine.token: member for member in pool.members}
    unmatched = []
    for ticket in stored:
        # A provider may name a machine only some time after it has accepted the request.
        arriving = ticket.step in ARRIVING
        if member := (arriving and by_token.get(ticket.token)) or by_id.get(ticket.machine or ""):
            _put(member, ticket)
        elif ticket.step is Step.REMOVING and (member := by_token.get(ticket.token)):
            _put(member, ticket.model_copy(update={"machine": member.machine.id}))
        else:
            unmatched.append(ticket)
    _put_unmatched(pool, unmatched)


# Machines on their way in


def request_machine(ctx: PlanContext, pool: Pool, group: str, zone: str) -> None:
    ticket = Ticket(token=ctx.new_token(), step=Step.GROWING, since=ctx.now, group=group, zone=zone)
    _put_unmatched(pool, [*pool.ledger.unmatched_tickets, ticket])


def hold_requests(ctx: PlanContext, pool: Pool, tokens: Collection[str]) -> None:
    """Keeps these requests from being sent, and releases the pool's other requests."""

    def updated(ticket: Ticket) -> Ticket:
        since = (ticket.held_since or ctx.now) if ticket.token in tokens else None
        changed = since != ticket.held_since
        return ticket.model_copy(update={"held_since": since}) if changed else ticket

    _put_unmatched(pool, [updated(ticket) for ticket in pool.ledger.unmatched_tickets])


def record_machine(member: Member) -> None:
    """The provider lists the machine that was requested."""
    _update(member, step=Step.BOOTING, machine=member.machine.id, held_since=None)


def record_node(member: Member) -> None:
    """The machine has registered its Node, perhaps after its removal began."""
    _update(member, node=member.name)


def track_autoscaler_machine(ctx: PlanContext, member: Member) -> None:
    _open(ctx, member, Step.BOOTING, by_autoscaler=True)


def track_providers_machine(ctx: PlanContext, member: Member) -> None:
    _open(ctx, member, Step.BOOTING)


def track_missing_node(ctx: PlanContext, member: Member) -> None:
    deleted = ctx.cluster.deleted_nodes.get(member.machine.provider_id or "")
    _open(ctx, member, Step.MISSING, node=deleted.name if deleted else None)


# Machines on their way out


def queue_drain(ctx: PlanContext, member: Member) -> None:
    pinned = member.ticket.pinned if member.ticket else None
    _open(ctx, member, Step.WAITING, node=member.name)
    record_pinned(member, pinned or ())


def record_pinned(member: Member, workloads: Iterable[str]) -> None:
    if known := sorted({*(_ticket_of(member).pinned or ()), *workloads}):
        _update(member, pinned=known)


def start_drain(member: Member, *, residents: Iterable[str], pods: int) -> None:
    """`residents` are the UIDs of the pods on the node that tolerate a cordon."""
    fewest = _ticket_of(member).pods_left
    pods_left = pods if fewest is None else fewest
    _update(member, step=Step.DRAINING, residents=sorted(residents), pods_left=pods_left)


def suspend_drain(member: Member) -> None:
    """The node must not be drained after all, but it still has to leave."""
    _update(member, step=Step.WAITING)


def give_way(member: Member, *, to: str) -> None:
    """`to` is the token of the other drain."""
    _update(member, step=Step.WAITING, gave_way_to=to)


def count_wasted_wait(member: Member) -> None:
    """The drain that it gave way to made no progress."""
    _update(member, vain_waits=(_ticket_of(member).vain_waits or 0) + 1)


def record_pods_left(member: Member, pods: int) -> None:
    _update(member, pods_left=pods, vain_waits=None)


def record_residents(member: Member, uids: Iterable[str]) -> None:
    """These pods are evicted once, as if they had been there since the cordon."""
    _update(member, residents=sorted(uids))


def record_empty(ctx: PlanContext, member: Member) -> float:
    """Returns since when the node has been drained, which may be since an earlier pass."""
    since = _ticket_of(member).empty_since or ctx.now
    _update(member, empty_since=since)
    return since


def record_not_empty(member: Member) -> None:
    if _ticket_of(member).empty_since:
        _update(member, empty_since=None)


def forget_residents(member: Member) -> None:
    """They have all left, so their UIDs only take up room in status."""
    if _ticket_of(member).residents:
        _update(member, residents=[])


def record_last_replica_wait(member: Member, since: float | None) -> None:
    if _ticket_of(member).last_replica_since != since:
        _update(member, last_replica_since=since)


def commit_removal(member: Member) -> None:
    """The node is drained. Once this is stored, the removal cannot be undone."""
    _update(member, step=Step.REMOVING)


def remove_unused(ctx: PlanContext, member: Member) -> None:
    """For a machine with no pods. Any pod that lands on it is still evicted before it goes."""
    _open(ctx, member, Step.REMOVING, node=member.node_name)


def revoke_drains(pool: Pool) -> dict[Member, Ticket]:
    """Closes each drain that can be undone, so that the pass decides on it again."""
    revoked = {m: m.ticket for m in pool.members if m.ticket and m.ticket.step in REVOCABLE}
    for member in revoked:
        close(member)
    return revoked


def renew_drain(member: Member, revoked: Ticket) -> None:
    """Gives back a ticket from `revoke_drains` in the same pass, so status shows no change."""
    if member.ticket or revoked.step not in REVOCABLE:
        raise IllegalTransition(f"{member.name}: a {revoked.step} ticket cannot be renewed")
    _put(member, revoked)


# Nodes that are updated in place


def begin_update(ctx: PlanContext, member: Member, attempt: UpdateAttempt) -> None:
    """The node is drained, or an earlier attempt has failed. This cannot be undone."""
    update = Update(attempt=attempt, state=UpdateState.CREATING, began=ctx.now, since=ctx.now)
    _update(member, step=Step.UPDATING, update=update)


def resume_update(ctx: PlanContext, member: Member, attempt: UpdateAttempt) -> None:
    """The node's marks have an attempt that status has lost. Its Job is not created again."""
    if member.step in REVOCABLE:
        close(member)
    _open(ctx, member, Step.UPDATING, node=member.name)
    update = Update(attempt=attempt, state=UpdateState.RUNNING, began=ctx.now, since=ctx.now)
    _update(member, update=update, residents=[])


def change_update(member: Member, **changes: object) -> Update:
    assert member.update is not None
    _update(member, update=(update := member.update.model_copy(update=changes)))
    return update


def end_update(ctx: PlanContext, member: Member) -> None:
    """The node is verified, and may be uncordoned."""
    change_update(member, state=UpdateState.VERIFYING, since=ctx.now, failure=None)
    _update(member, step=Step.RETURNING)


def lose_node_of(ctx: PlanContext, ticket: Ticket) -> Ticket:
    """For an unmatched ticket with an update."""
    assert ticket.update is not None
    since = ticket.update.missing_since or ctx.now
    update = ticket.update.model_copy(update={"missing_since": since})
    return ticket.model_copy(update={"update": update})


# Closing


def close(member: Member) -> None:
    if member.step in IRREVOCABLE:
        raise IllegalTransition(f"{member.name}: {member.step} ends only when its machine is gone")
    _put(member, None)


def close_unmatched(pool: Pool, *, keep: Sequence[Ticket]) -> None:
    _put_unmatched(pool, keep)


def _open(
    ctx: PlanContext,
    member: Member,
    step: Step,
    *,
    node: str | None = None,
    by_autoscaler: bool | None = None,
) -> None:
    """The new ticket replaces any that the member has."""
    # A machine that has not started may yet be renamed. Only its request's token then finds it.
    request = member.ticket if step is Step.REMOVING and not member.machine.provider_id else None
    ticket = Ticket(
        token=request.token if request else ctx.new_token(),
        step=step,
        since=ctx.now,
        group=member.group.name,
        zone=member.zone,
        machine=member.machine.id,
        node=node,
        by_autoscaler=by_autoscaler,
    )
    _check(member, step)
    _put(member, ticket)


def _update(member: Member, **changes: object) -> None:
    ticket = _ticket_of(member).model_copy(update=changes)
    if ticket.step is not member.step:
        _check(member, ticket.step)
    _put(member, ticket)


def _check(member: Member, step: Step) -> None:
    if step not in TRANSITIONS[member.step]:
        raise IllegalTransition(f"{member.name}: {member.step} cannot become {step}")


def _ticket_of(member: Member) -> Ticket:
    if member.ticket is None:
        raise IllegalTransition(f"{member.name} has no ticket")
    return member.ticket


def _put(member: Member, ticket: Ticket | None) -> None:
    member.ticket = ticket  # type: ignore[misc]


def _put_unmatched(pool: Pool, tickets: Sequence[Ticket]) -> None:
    pool.ledger.unmatched_tickets = tickets  # type: ignore[misc]
