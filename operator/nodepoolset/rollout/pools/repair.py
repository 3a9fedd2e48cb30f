"""maxNodeAge and repairAfter: nodes that are replaced although the pool's spec has not changed."""

from dataclasses import replace

from nodepoolset.api.status import Reason, Step, Ticket
from nodepoolset.rollout.drain.preflight import Preflight
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.member import ARRIVING, Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import MachineState
from nodepoolset.rollout.model.text import span
from nodepoolset.rollout.model.waits import Wait


def mark_old_nodes(ctx: PlanContext, pool: Pool, max_age: float) -> None:
    """The nodes that a rollout makes are exempt until it ends, or it might never end."""
    rollout = pool.ledger.rollout
    began = rollout.started if rollout and rollout.started else float("inf")
    for member in pool.members:
        if member.node and member.born < began:
            member.outdated |= ctx.set_timer(member.born + max_age).expired


def repair_due_at(pool: Pool, member: Member) -> float | None:
    """A node that has never been available is not repaired: its replacement would fail too."""
    node, after = member.node, pool.desired.repair_after if pool.desired else None
    if after is None or node is None or node.unready_since is None or member.step in ARRIVING:
        return None
    return None if member.machine.state is MachineState.DELETING else node.unready_since + after


def repair_one_node(
    ctx: PlanContext, pool: Pool, revoked: dict[Member, Ticket], preflight: Preflight
) -> None:
    """It needs no slot, window or surge. The pool refills the node's place once it is gone."""
    if not (pool.desired and pool.desired.repair_after):
        return
    unready = {m: at for m in pool.members if (at := repair_due_at(pool, m)) is not None}
    due = [member for member, at in unready.items() if ctx.set_timer(at).expired]
    if removing := [member for member in due if member.step is Step.REMOVING]:
        for member in removing:
            member.under_repair = True
    elif due and not pool.observed.frozen:
        unhealthy = len(unready) + sum(member.step is Step.MISSING for member in pool.members)
        if unhealthy * 3 > max(pool.ledger.replicas, 1):
            pool.report.add(_too_many_unhealthy(pool, unhealthy))
        elif chosen := _next_to_repair(pool, due, revoked, preflight):
            chosen.under_repair = True
            if chosen.ticket is None:
                _let_go(ctx, pool, chosen, revoked, pool.desired.repair_after)


def _next_to_repair(
    pool: Pool, due: list[Member], revoked: dict[Member, Ticket], preflight: Preflight
) -> Member | None:
    free = []
    for member in due:
        if blocker := preflight.node_blocker(pool, member):
            pool.report.add(blocker)
        elif member.machine.removable:
            free.append(member)
    if begun := {m: ticket for m in free if (ticket := m.ticket or revoked.get(m))}:
        return min(begun, key=lambda member: (begun[member].since, begun[member].token))
    # The last repair has ended when its machine is gone and the replacement is available.
    leaving = any(not member.staying and not member.available for member in pool.members)
    arriving = any(t.step in ARRIVING and not t.by_autoscaler for t in pool.tickets)
    if leaving or arriving or pool.staying_count < pool.ledger.replicas:
        return None
    return min(free, key=lambda member: (repair_due_at(pool, member), member.name), default=None)


def _let_go(
    ctx: PlanContext, pool: Pool, member: Member, revoked: dict[Member, Ticket], after: float
) -> None:
    if member in revoked:
        tickets.renew_drain(member, revoked[member])
    else:
        tickets.queue_drain(ctx, member)
        message = f"replacing node {member.name}, which has not been Ready for {span(after)}"
        ctx.record_event(pool, EventReason.REPAIR_STARTED, message, warning=True, node=member.name)


def _too_many_unhealthy(pool: Pool, unhealthy: int) -> Wait:
    message = (
        f"Repair has stopped, because {unhealthy} of the pool's {pool.ledger.replicas} nodes are "
        "unhealthy, which is more than a third. Look for a common cause, such as the network or "
        "the control plane, or delete the dead machines at the provider"
    )
    return replace(Wait.blocked(Reason.NODE_NOT_READY, message), urgent=True)
