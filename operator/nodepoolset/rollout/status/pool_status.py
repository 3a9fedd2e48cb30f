"""The status of one pool, and the Events for its changes."""

from nodepoolset.api import names
from nodepoolset.api.status import (
    GroupStatus,
    Ledger,
    PoolPhase,
    PoolStatus,
    Reason,
    Slot,
    UnsupportedPoolStatus,
)
from nodepoolset.rollout.capacity.autoscaling import count_machines
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.pool import Mode, Pool
from nodepoolset.rollout.model.provider import Group
from nodepoolset.rollout.model.templates import described
from nodepoolset.rollout.model.text import listed, quoted
from nodepoolset.rollout.model.waits import Wait, WaitKind, WaitReason
from nodepoolset.rollout.pools.groups import awaits_group
from nodepoolset.rollout.pools.slots import needs_slot
from nodepoolset.rollout.status.blockers import blockers_for, unsupported_status
from nodepoolset.rollout.status.deadline import is_stuck, run_deadline

_MAX_WAITS = 2
# A pool that is left as it is still has cordons and hooks to undo, and removals to finish.
_CLEAN_UP_REASONS = (
    Reason.CLUSTER_UNREACHABLE,
    Reason.NODE_CONFLICT,
    Reason.PROVIDER_ERROR,
    Reason.HOOK_FAILED,
    Reason.UPDATE_FAILED,
)


def pool_statuses(ctx: PlanContext) -> list[PoolStatus]:
    """A pool that is no longer in the spec is listed for as long as anything is left of it."""
    statuses = []
    for pool in ctx.pools:
        stored, deleting = pool.observed.status, pool.observed.mode is Mode.DELETING
        if pool.observed.unsupported and stored.phase is PoolPhase.ORPHANED:
            status = stored  # only that phase keeps its machines from a later Delete policy
        elif isinstance(stored, UnsupportedPoolStatus):
            blockers = blockers_for([unsupported_status(stored)], stored.blockers, ctx.now)
            changes = {"phase": PoolPhase.STUCK, "blockers": blockers, "waiting_for": ""}
            status = stored.model_copy(update=changes)
        elif pool.desired or pool.has_remains or (deleting and awaits_group(ctx, pool)):
            status = _status_of(ctx, pool)
        else:
            if pool.observed.stored_ledger.claimed:
                ctx.record_event(pool, EventReason.POOL_ORPHANED, "its groups are released")
            elif deleting:
                ctx.record_event(pool, EventReason.POOL_DELETED, "all of its machines are gone")
            continue
        _record_changes(ctx, pool, status)
        statuses.append(status)
    return statuses


def _status_of(ctx: PlanContext, pool: Pool) -> PoolStatus:
    done, stored = pool.done, pool.observed.status
    run_deadline(ctx, pool, done=done)
    stuck = is_stuck(ctx, pool)
    available = [member for member in pool.members if member.available]
    templates = (pool.desired and pool.desired.stored_template.existing) or {}
    return PoolStatus(
        name=pool.name,
        phase=_phase(ctx, pool, done=done, stuck=stuck),
        waiting_for=_waiting_for(pool, done=done, stuck=stuck),
        revision=pool.desired.revision if pool.desired else stored.revision,
        replicas=pool.ledger.replicas,
        ready_replicas=len(available),
        updated_replicas=sum(not member.outdated for member in available) if pool.desired else 0,
        groups=[
            GroupStatus(
                name=group.name,
                revision=group.revision,
                template=templates.get(group.name),
                size=len(group.machines),
            )
            for group in _groups_of(ctx, pool)
        ],
        blockers=blockers_for(_blocking(pool, stuck=stuck), stored.blockers, ctx.now),
        rollout=pool.ledger.rollout,
        rollback=ctx.rollbacks.get(pool.name),
        ledger=_ledger_of(pool),
    )


def _blocking(pool: Pool, *, stuck: bool) -> list[Wait]:
    blocked = pool.report.of_kind(WaitKind.BLOCKED)
    if pool.observed.suspended:
        return [wait for wait in blocked if wait.reason in _CLEAN_UP_REASONS]
    return pool.report.of_kind(WaitKind.TIMED) if stuck and not blocked else blocked


def _waiting_for(pool: Pool, *, done: bool, stuck: bool) -> str:
    observed, texts = pool.observed, []
    if observed.suspended:
        texts += [w.waiting_for for w in pool.report.waits if w.reason is WaitReason.UPDATE]
        if observed.paused and not done and not observed.orphaned:
            texts.append("a resume")
    elif not done and not stuck:
        waits = pool.report.of_kind(WaitKind.TIMED) + pool.report.of_kind(WaitKind.EXPECTED)
        texts += [wait.waiting_for for wait in waits]
    else:
        texts += [wait.waiting_for for wait in pool.report.waits if wait.reason is WaitReason.SLOT]
    if observed.provider_hold and not observed.orphaned:
        texts.append(quoted(observed.provider_hold))
    if observed.skipped and observed.mode is Mode.DELETING:
        texts.append(f"its removal from the annotation {names.SKIP_ANNOTATION}, to be deleted")
    return listed(list(dict.fromkeys(texts)), _MAX_WAITS, separator="; ")


def _ledger_of(pool: Pool) -> Ledger:
    ledger, stored = pool.ledger, pool.observed.stored_ledger
    updating = ledger.slot is Slot.UPDATE
    backoffs = ledger.backoffs if pool.scale_up_group else {}
    return Ledger(
        slot=ledger.slot,
        slot_lent=ledger.slot_lent or None,
        sizes=ledger.sizes,
        counted=dict(sorted(count_machines(pool).items())) if pool.autoscaled else None,
        grown=ledger.grown or None if ledger.slot else None,
        adopted=pool.adopted or None,
        claimed=[g.name for g in pool.observed.groups if g.existing and g.existing.claimed] or None,
        soak_since=ledger.soak_since,
        idle_since=ledger.idle_since,
        deletion_policy=pool.desired.own_deletion_policy
        if pool.desired
        else stored.deletion_policy,
        keeps_local_volumes=pool.desired.keeps_local_volumes or None
        if pool.desired
        else stored.keeps_local_volumes,
        last_progress=ledger.last_progress,
        stalled_seconds=ledger.stalled_seconds,
        rebuilt_at=ledger.rebuilt_at,
        old_taints=ledger.old_taints or None if updating else None,
        failing_daemon_sets=ledger.failing_daemon_sets or None if updating else None,
        version=ledger.version,
        drain_hooks=pool.desired.own_drain_hooks if pool.desired else stored.drain_hooks,
        hook_runs=sorted(ledger.hook_runs.values(), key=lambda run: run.token) or None,
        tickets=sorted(pool.tickets, key=lambda ticket: (ticket.since, ticket.token)),
        backoffs=[backoffs[zone] for zone in sorted(backoffs)],
    )


def _groups_of(ctx: PlanContext, pool: Pool) -> list[Group]:
    if pool.desired and pool.desired.is_template:
        return [g for each in ctx.pools for g in each.observed.groups if g.pool == pool.name]
    return pool.observed.groups


def _phase(ctx: PlanContext, pool: Pool, *, done: bool, stuck: bool) -> PoolPhase:
    observed = pool.observed
    if observed.orphaned:
        return PoolPhase.ORPHANED
    if observed.skipped:
        return PoolPhase.SKIPPED
    if stuck:
        return PoolPhase.STUCK
    if observed.mode is Mode.DELETING:
        return PoolPhase.DELETING
    if observed.mode is Mode.RELEASING:
        in_spec = any(each.name == pool.name for each in ctx.resource.spec.node_pools)
        return PoolPhase.PENDING if in_spec and not ctx.resource.deleting else PoolPhase.DELETING
    if slot := pool.ledger.slot:
        return PoolPhase.CREATING if slot is Slot.CREATE else PoolPhase.UPDATING
    if needs_slot(pool) or observed.taking_over or not pool.has_desired_size:
        return PoolPhase.PENDING
    return PoolPhase.READY if done else PoolPhase.UPDATING


def _record_changes(ctx: PlanContext, pool: Pool, status: PoolStatus) -> None:
    stored = pool.observed.status
    known = {blocker.reason for blocker in stored.blockers}
    for blocker in status.blockers:
        if blocker.reason not in known:
            known.add(blocker.reason)
            ctx.record_event(pool, blocker.reason, blocker.message, warning=True)
    if status.phase is stored.phase:
        return
    if status.phase is PoolPhase.STUCK:
        message = f"stuck. {status.blockers[0].message}"
        ctx.record_event(pool, EventReason.POOL_STUCK, message, warning=True)
    elif status.phase is PoolPhase.READY:
        template = f": {described(pool.desired.stored_template)}" if pool.desired else ""
        message = f"ready at revision {status.revision}{template}"
        ctx.record_event(pool, EventReason.POOL_READY, message)
    elif status.phase is PoolPhase.SKIPPED:
        ctx.record_event(pool, EventReason.POOL_SKIPPED, "skipped; it stays as it is")
    elif status.phase is PoolPhase.ORPHANED:
        ctx.record_event(pool, EventReason.POOL_ORPHANED, "orphaned; its machines keep running")
    elif stored.phase is PoolPhase.STUCK and not pool.observed.paused:
        ctx.record_event(pool, EventReason.POOL_RESUMED, "no longer stuck")
    elif status.phase is PoolPhase.DELETING:
        message = "draining and removing its machines"
        if pool.observed.mode is Mode.RELEASING:
            message = "restoring and releasing its groups; their machines keep running"
        ctx.record_event(pool, EventReason.POOL_DELETING, message)
