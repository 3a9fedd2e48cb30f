"""Brings the ledger up to date with what the provider and the cluster now show."""

from nodepoolset.api.status import Ledger, Step, Ticket
from nodepoolset.rollout.actions import Grow, Result
from nodepoolset.rollout.backoffs import back_off, forgive, learn_ceilings
from nodepoolset.rollout.blue_green import green_is_up, lacks_quota
from nodepoolset.rollout.provider import MachineState
from nodepoolset.rollout.state import ARRIVING, LEAVING, Member, Mode, Pool, Rollout, amended

# Longer than Kubernetes takes to clear away the pods of a deleted Node.
_LOST_AFTER = 90.0
# Longer than a provider takes to show a machine that it has agreed to make.
_LAPSES_AFTER = 120.0


def settle_tickets(rollout: Rollout) -> None:
    for pool in rollout.pools:
        _notice_new_goal(rollout, pool)
        if pool.autoscaled:
            _notice_autoscaler(rollout, pool)
        for member in pool.members:
            _settle_arrival(rollout, pool, member)
            _notice_missing_node(rollout, pool, member)
        pool.loose = [ticket for ticket in pool.loose if _stays_open(rollout, pool, ticket)]
        started = pool.last_progress
        pool.stuck = (
            (bool(pool.to_adopt) or not pool.frozen)
            and not pool.converged
            and started is not None
            and rollout.passed(started + rollout.deadline)
        )
    learn_ceilings(rollout)


def _notice_new_goal(rollout: Rollout, pool: Pool) -> None:
    """A new revision or size gets a fresh deadline, and a fresh try at the provider."""
    revised = pool.intent is not None and pool.intent.revision != pool.before.revision
    resized = not pool.autoscaled and pool.sizes != (pool.before.ledger or Ledger()).sizes
    if revised or resized:
        rollout.progressed(pool)
    if revised:
        pool.backoffs.clear()


def _notice_autoscaler(rollout: Rollout, pool: Pool) -> None:
    before = (pool.before.ledger or Ledger()).sizes
    for member in pool.members:
        state, grew = (
            member.machine.state,
            pool.sizes.get(member.zone, 0) > before.get(member.zone, 0),
        )
        if member.ticket is None and state is MachineState.DELETING:
            member.excused = True
        elif (
            member.ticket is None and not member.sound and (grew or state is MachineState.CREATING)
        ):
            ticket = rollout.open_ticket(
                Step.BOOTING, member.group.name, member.zone, member.machine.id
            )
            member.ticket = amended(ticket, by_autoscaler=True)
        if member.ticket and member.ticket.by_autoscaler:
            member.excused = not rollout.passed(member.ticket.since + rollout.deadline)
            # The autoscaler has lost that group, and the provider might yet make the machine.
            if member.refusal and member.outdated and member.group.bounds is None:
                member.excused = False
                member.ticket = rollout.open_ticket(
                    Step.REMOVING, member.group.name, member.zone, member.machine.id
                )


def _settle_arrival(rollout: Rollout, pool: Pool, member: Member) -> None:
    machine, ticket = member.machine, member.ticket
    if ticket and ticket.step is Step.GROWING:
        last = rollout.recall.get(Grow(ticket.group, ticket.zone, ticket.token).key)
        if last and last.result is Result.RUNNING:
            return  # were the machine removed now, the call under way could make it again
    if ticket and ticket.step in ARRIVING:
        ticket = member.ticket = amended(
            ticket, step=Step.BOOTING, machine=machine.id, held_since=None
        )

    refused = None if member.excused else member.refusal
    if refused and member.step is not Step.REMOVING and (ticket or not pool.orphaned):
        back_off(rollout, pool, member.zone, refused)
        member.ticket = rollout.open_ticket(
            Step.REMOVING, member.group.name, member.zone, machine.id
        )
    elif ticket and ticket.step is Step.BOOTING and member.sound:
        member.ticket, member.excused = None, False
        if not ticket.by_autoscaler and not _is_retrying(pool):
            forgive(pool, ticket)
            rollout.progressed(pool)
            rollout.note(pool, "NodeReady", f"node {member.name} is ready")
    elif ticket and ticket.step is Step.BOOTING:
        if pool.mode is Mode.ORPHANED or (ticket.node and member.node is None):
            member.ticket = None
        elif member.node:
            member.ticket = amended(ticket, node=member.node.name)


def _is_retrying(pool: Pool) -> bool:
    """Machines that come and go for want of the whole surge are no progress."""
    # A refusal of another kind, in between, leaves the ceiling standing.
    short = lacks_quota(pool) or any(each.ceiling for each in pool.backoffs.values())
    return pool.blue_green and short and not green_is_up(pool)


def _notice_missing_node(rollout: Rollout, pool: Pool, member: Member) -> None:
    """A kubelet does not register again when its Node is deleted, so the machine is replaced."""
    missing = member.node is None and member.machine.state is MachineState.RUNNING
    if not missing or pool.mode is Mode.ORPHANED:
        if member.step is Step.MISSING:
            member.ticket = None
        return
    if member.ticket is None:
        member.ticket = rollout.open_ticket(
            Step.MISSING, member.group.name, member.zone, member.machine.id
        )
    if member.step in LEAVING or is_lost(rollout, member):
        member.outdated = True


def is_lost(rollout: Rollout, member: Member) -> bool:
    ticket = member.ticket
    return bool(
        ticket and ticket.step is Step.MISSING and rollout.passed(ticket.since + _LOST_AFTER)
    )


def _stays_open(rollout: Rollout, pool: Pool, ticket: Ticket) -> bool:
    """Decides on a ticket whose machine the provider does not show."""
    if ticket.step is Step.GROWING:
        # That no machine is on its way is proved by a refusal, or by long asking for none.
        last = rollout.recall.get(Grow(ticket.group, ticket.zone, ticket.token).key)
        if last and last.result is Result.FAILED and last.problem:
            back_off(rollout, pool, ticket.zone, last.problem)
            return False
        if ticket.held_since is None:
            return True
        silent_since = max(ticket.held_since, last.repeat_at if last else 0)
        return not rollout.passed(silent_since + _LAPSES_AFTER)
    if ticket.step is Step.REMOVING:
        # Pods that went down with the machine count as healthy until Kubernetes notices.
        pods = rollout.cluster.pods_to_drain(ticket.node)
        if pool.mode is not Mode.ORPHANED and any(pod.healthy for pod in pods):
            return True
    if ticket.step in LEAVING and ticket.node and not _is_retrying(pool):
        rollout.progressed(pool)
        rollout.note(pool, "NodeRemoved", f"the machine of node {ticket.node} is gone")
    return False
