"""Brings each ledger up to date with what the provider and the cluster show now."""

from nodepoolset.api.status import Reason, Step, Ticket
from nodepoolset.rollout.capacity.backoff import back_off, end_backoff, update_ceilings
from nodepoolset.rollout.gates.hook_runs import sync_hook_runs
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.attempts import Result
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.member import ARRIVING, LEAVING, Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import record_progress
from nodepoolset.rollout.model.provider import MachineState, Problem
from nodepoolset.rollout.model.waits import Subject, Wait
from nodepoolset.rollout.pools.updates import sync_updates
from nodepoolset.rollout.strategy.registry import strategy_of

# Longer than Kubernetes takes to delete the pods of a deleted Node.
_LOST_AFTER = 90.0
# Longer than a provider takes to list a machine that it has agreed to make.
_REQUEST_EXPIRES_AFTER = 120.0


def sync_ledgers(ctx: PlanContext) -> None:
    share = tickets.share_per_pool(ctx)
    syncs = (_LedgerSync(ctx, pool, share) for pool in ctx.supported_pools)
    refusals = [problem for sync in syncs for problem in sync.run()]
    update_ceilings(ctx, quota_ran_out=any(p.reason == Reason.QUOTA_EXCEEDED for p in refusals))


def is_lost(ctx: PlanContext, member: Member) -> bool:
    """Its Node has been missing for so long that the machine is replaced."""
    ticket = member.ticket
    if ticket is None or ticket.step is not Step.MISSING:
        return False
    return ctx.set_timer(ticket.since + _LOST_AFTER).expired


def is_broken(ctx: PlanContext, member: Member) -> bool:
    """It serves no pods, and it has to be replaced whether or not the pool's spec has changed."""
    if node := member.node:
        return node.replace and not node.ready
    return (
        member.outdated
        and member.machine.state is MachineState.RUNNING
        and (member.step in LEAVING or is_lost(ctx, member))
    )


def _wait_for_pods_of_removed_machine(ticket: Ticket) -> Wait:
    message = (
        f"The machine of node {ticket.node} is gone, but Kubernetes still lists pods on it. "
        "If the Node is still there, delete it"
    )
    wait = Wait.blocked(Reason.NODE_NOT_READY, message, Subject(node=ticket.node))
    return wait.timed(f"Kubernetes to notice that the machine of node {ticket.node} is gone")


class _LedgerSync:
    def __init__(self, ctx: PlanContext, pool: Pool, share: int) -> None:
        """`share` limits the tickets for machines that the operator did not ask for."""
        tracked = sum(t.step is Step.MISSING or bool(t.by_autoscaler) for t in pool.tickets)
        self._tickets_left = share - tracked
        self._ctx = ctx
        self._pool = pool
        self._strategy = strategy_of(pool)
        self._refusals: list[Problem] = []

    def run(self) -> list[Problem]:
        """Returns the provider's new refusals."""
        pool = self._pool
        self._sync_spec()
        sync_hook_runs(self._ctx, pool)
        if pool.in_place:
            sync_updates(self._ctx, pool)
            return []
        for member in pool.members if pool.observed.existing else ():
            self._sync_providers_machine(member)
        for member in pool.members if pool.autoscaled else ():
            self._sync_autoscaler(member)
        for member in pool.members:
            self._sync_arrival(member)
            self._sync_missing_node(member)
        still_open = [t for t in pool.ledger.unmatched_tickets if self._sync_unmatched(t)]
        tickets.close_unmatched(pool, keep=still_open)
        return self._refusals

    def _sync_spec(self) -> None:
        """A new revision or size restarts the deadline. A new revision also ends each backoff."""
        pool, observed = self._pool, self._pool.observed
        revised = pool.desired is not None and pool.desired.revision != observed.status.revision
        resized = not pool.autoscaled and pool.ledger.sizes != observed.stored_ledger.sizes
        if revised or resized:
            record_progress(self._ctx, pool)
        if revised:
            pool.ledger.backoffs.clear()

    def _sync_autoscaler(self, member: Member) -> None:
        ctx, state = self._ctx, member.machine.state
        before, now = self._pool.observed.stored_ledger.sizes, self._pool.ledger.sizes
        # After a lost status there is no size to compare with, and no sign of growth.
        grew = bool(before) and now.get(member.zone, 0) > before.get(member.zone, 0)
        added = grew or state is MachineState.CREATING
        if member.ticket is None and state is MachineState.DELETING:
            member.autoscaler_owned = True
        elif member.ticket is None and not member.available and added:
            member.autoscaler_owned = True
            if self._take_ticket():
                tickets.track_autoscaler_machine(ctx, member)
        if member.ticket and member.ticket.by_autoscaler:
            gives_up_at = member.ticket.since + self._pool.progress_deadline
            member.autoscaler_owned = not ctx.set_timer(gives_up_at).expired
            # The autoscaler no longer manages this group, so it will not cancel the request. Left
            # alone, the provider might still start an outdated machine.
            unmanaged = member.group.bounds is None and not member.group.existing
            if member.refusal and member.outdated and unmanaged:
                member.autoscaler_owned = False
                tickets.remove_unused(ctx, member)

    def _sync_providers_machine(self, member: Member) -> None:
        """A replacement for one that we removed is on trial like ours, as are a group's first."""
        observed, starting = self._pool.observed, member.machine.state is MachineState.CREATING
        if member.ticket or member.available or member.outdated or not member.staying:
            return
        replaces = observed.fixed_size and (starting or self._pool.ledger.slot)
        first = observed.existing and member.group.name in observed.existing.to_claim and starting
        if (replaces or first) and self._take_ticket():
            tickets.track_providers_machine(self._ctx, member)

    def _sync_arrival(self, member: Member) -> None:
        ctx, orphaned = self._ctx, self._pool.observed.orphaned
        if member.ticket and member.ticket.step in ARRIVING:
            last = ctx.attempts.last_request(member.ticket)
            if member.step is Step.GROWING and last and last.result is Result.RUNNING:
                return  # if the machine were removed now, the running call could make it again
            tickets.record_machine(member)

        observed = self._pool.observed
        retried = member.autoscaler_owned or observed.fixed_size
        not_ours = observed.existing is not None and observed.taking_over
        ticket, refusal = member.ticket, None if retried or not_ours else member.refusal
        if refusal and member.step is not Step.REMOVING and (ticket or not orphaned):
            self._back_off(member.zone, refusal)
            tickets.remove_unused(ctx, member)
        elif ticket and ticket.step is Step.BOOTING:
            if member.available:
                self._finish_boot(member, ticket)
            elif orphaned or (member.node is None and self._had_a_node(member, ticket)):
                tickets.close(member)
            elif member.node:
                tickets.record_node(member)
        elif ticket and member.node and ticket.node is None:
            tickets.record_node(member)  # other removals count the pods on it by this name

    def _had_a_node(self, member: Member, ticket: Ticket) -> bool:
        running = member.machine.state is MachineState.RUNNING
        seen_to_go = running and member.machine.provider_id in self._ctx.cluster.deleted_nodes
        return seen_to_go or ticket.node is not None

    def _finish_boot(self, member: Member, ticket: Ticket) -> None:
        ctx, pool = self._ctx, self._pool
        tickets.close(member)
        member.autoscaler_owned = False
        if not ticket.by_autoscaler and self._strategy.machines_count_as_progress(pool):
            end_backoff(pool, ticket)
            record_progress(ctx, pool)
            ctx.record_event(pool, EventReason.NODE_READY, f"node {member.name} is ready")

    def _sync_missing_node(self, member: Member) -> None:
        """A kubelet does not register again after its Node is deleted, so we replace it."""
        missing = member.node is None and member.machine.state is MachineState.RUNNING
        if not missing or self._pool.observed.orphaned:
            if member.step is Step.MISSING:
                tickets.close(member)
            return
        if member.ticket is None and self._take_ticket():
            tickets.track_missing_node(self._ctx, member)
        if member.step in LEAVING or is_lost(self._ctx, member):
            member.outdated = True

    def _sync_unmatched(self, ticket: Ticket) -> bool:
        """Handles a ticket whose machine is not listed, and returns whether it stays open."""
        ctx, pool = self._ctx, self._pool
        if ticket.step is Step.GROWING:
            return self._request_stays_open(ticket)
        if ticket.step is Step.REMOVING:
            # Until Kubernetes notices, pods that stopped with the machine may count as healthy,
            # and their replacements have not yet taken the room that they need.
            pods = ctx.cluster.pods_to_drain(ticket.node)
            if not pool.observed.orphaned and not all(pod.terminating for pod in pods):
                pool.report.add(_wait_for_pods_of_removed_machine(ticket))
                return True
        if (
            ticket.step in LEAVING
            and ticket.node
            and self._strategy.machines_count_as_progress(pool)
        ):
            record_progress(ctx, pool)
            message = f"the machine of node {ticket.node} is gone"
            ctx.record_event(pool, EventReason.NODE_REMOVED, message)
        return False

    def _request_stays_open(self, ticket: Ticket) -> bool:
        """Only a refusal, or a long time without a call, proves that no machine is coming."""
        last = self._ctx.attempts.last_request(ticket)
        if last and last.result is Result.FAILED and last.problem:
            self._back_off(ticket.zone, last.problem)
            return False
        if ticket.held_since is None:
            return True
        unsent_since = max(ticket.held_since, last.repeat_at if last else 0)
        return not self._ctx.set_timer(unsent_since + _REQUEST_EXPIRES_AFTER).expired

    def _take_ticket(self) -> bool:
        self._tickets_left -= 1
        return self._tickets_left >= 0

    def _back_off(self, zone: str, problem: Problem) -> None:
        back_off(self._ctx, self._pool, zone, problem, keep_ceiling=self._strategy.all_or_nothing)
        self._refusals.append(problem)
