"""Claims existing groups, has their settings restored after a rollout, and releases them."""

from collections import Counter

from nodepoolset.api.status import Reason, Step
from nodepoolset.rollout.model.actions import ClaimGroup, RestoreGroup
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import LEAVING, by_zone
from nodepoolset.rollout.model.pool import ExistingGroups, Mode, Pool
from nodepoolset.rollout.model.provider import MachineState
from nodepoolset.rollout.model.text import quoted
from nodepoolset.rollout.model.waits import Subject, Wait
from nodepoolset.rollout.pools.existing import state_of


def claim_groups(ctx: PlanContext) -> None:
    for pool in ctx.supported_pools:
        observed = pool.observed
        if observed.existing is None or observed.paused or observed.skipped:
            continue
        pool.report.add(*observed.existing.refusals)
        for name in () if observed.refused else observed.existing.to_claim:
            if wait := _why_not_claim(pool, name):
                pool.report.add(wait)
            else:
                ctx.call_provider(pool, ClaimGroup(name, pool.name), f"group {name} to be claimed")
        if observed.fixed_size and pool.desired:
            _await_replacements(pool)


def _why_not_claim(pool: Pool, group: str) -> Wait | None:
    """After the claim, a machine with no Node counts as lost, and is removed with no drain.

    But it may run pods under another provider ID, or in another cluster.
    """
    machines = (m.machine for m in pool.members if m.group.name == group and m.node is None)
    unknown = [each for each in machines if each.state is MachineState.RUNNING]
    if not unknown:
        return None
    first = min(unknown, key=lambda machine: machine.id)
    message = (
        f"Machine {first.id} of group {quoted(group)} is running, but no Node has the provider ID "
        f"{first.provider_id}, so it cannot be drained. Unless it is still booting, check the "
        "Nodes' spec.providerID, and that the group belongs to this cluster. If the machine is "
        "broken, remove it at the provider"
    )
    return Wait.blocked(Reason.GROUP_REFUSED, message)


def awaits_claim(ctx: PlanContext, pool: Pool) -> bool:
    """Whether a claim that was requested recently may still show."""
    return any(
        isinstance(last.action, ClaimGroup)
        and last.action.pool == pool.name
        and not last.failed
        and not ctx.set_timer(last.visible_by).expired
        for last in ctx.attempts.latest.values()
    )


def _await_replacements(pool: Pool) -> None:
    if pool.machine_count < pool.ledger.replicas:
        message = "The provider does not replace a machine. Look at the group's status and Events"
        wait = Wait.blocked(Reason.PROVIDER_ERROR, message)
        pool.report.add(wait.timed("the provider to replace a machine"))
    for member in pool.members:
        if problem := member.refusal:
            message = f"The provider cannot make machine {member.name}: {quoted(problem.message)}"
            pool.report.add(Wait.blocked(problem.reason, message, Subject(zone=member.zone)))


def restore_groups(ctx: PlanContext) -> None:
    """Runs after the node patches, because the nodes of a released group are no longer seen."""
    for pool in ctx.supported_pools:
        if (existing := pool.observed.existing) and _is_at_rest(pool):
            _restore(ctx, pool, existing)


def _is_at_rest(pool: Pool) -> bool:
    observed = pool.observed
    if any(ticket.step in (Step.GROWING, *LEAVING) for ticket in pool.tickets):
        return False
    # A machine that the autoscaler is removing is no longer counted in the sizes.
    has_its_size = by_zone(m for m in pool.members if m.staying) == +Counter(pool.ledger.sizes)
    if observed.mode is not Mode.RELEASING:
        return pool.converged or (
            has_its_size and not (pool.may_use_slot or observed.provider_hold)
        )
    as_it_is = observed.skipped or observed.refused or observed.fixed_size
    return pool.report.in_sync and (as_it_is or (has_its_size and not observed.provider_hold))


def _restore(ctx: PlanContext, pool: Pool, existing: ExistingGroups) -> None:
    for group in pool.observed.groups:
        state, release = state_of(group), group.name in existing.to_release
        if state.claimed and (release or state.changed):
            pool.report.in_sync = False
            action = RestoreGroup(group=group.name, revision=group.revision, release=release)
            outcome = "released" if release else "restored"
            ctx.call_provider(pool, action, f"group {group.name} to be {outcome}")
