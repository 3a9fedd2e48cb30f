"""Writes the outcome of a pass as status."""

from collections.abc import Sequence

from nodepoolset.api import names
from nodepoolset.api.resource import Stored
from nodepoolset.api.status import (
    Blocker,
    Condition,
    GroupStatus,
    Ledger,
    Phase,
    PoolPhase,
    PoolStatus,
    Reason,
    Slot,
    Status,
    Summary,
)
from nodepoolset.rollout.autoscaling import head_count
from nodepoolset.rollout.groups import awaits_group
from nodepoolset.rollout.provider import Group
from nodepoolset.rollout.slots import needs_slot
from nodepoolset.rollout.state import Mode, Note, Pool, Rollout
from nodepoolset.rollout.words import listed, named, quoted

_MAX_BLOCKERS = 5
_MAX_WAITS = 2
_UNDER_WAY = (PoolPhase.CREATING, PoolPhase.UPDATING, PoolPhase.STUCK, PoolPhase.DELETING)

# Causes come before their effects: the first blocker is the one that `kubectl get` shows.
_LAST_REASONS = (Reason.POD_DISRUPTION_BUDGET, Reason.VOLUME_ATTACHED)


def report(rollout: Rollout) -> Status:
    resource = rollout.snapshot.resource
    pools = []
    for pool in rollout.pools:
        if pool.intent or pool.has_remains or _may_leave_a_group(rollout, pool):
            pools.append(_pool_status(rollout, pool))
        elif pool.mode is Mode.DELETING:
            rollout.note(pool, "PoolDeleted", "all of its machines are gone")
    status = set_status(resource, pools, rollout.now, paused=resource.paused)
    _note_control(rollout, status)
    shown = status.conditions
    if risk := rollout.snapshot.inventory.may_disrupt:
        holds = {"ProviderMayDisrupt": True}
        shown = shown + conditions(resource, holds, "AutoUpgrade", quoted(risk), rollout.now)
    return status.model_copy(
        update={
            "cluster_uid": rollout.snapshot.cluster_uid,
            "conditions": shown,
            "next_maintenance_window": rollout.opens_at,
        }
    )


def _note_control(rollout: Rollout, status: Status) -> None:
    resource = rollout.snapshot.resource
    was, now = resource.status.phase, status.phase
    if now is Phase.PAUSED and was is not now:
        rollout.notes.append(Note("Paused", "Paused: no evictions, and nothing new starts"))
    elif was is Phase.PAUSED and not resource.paused:
        rollout.notes.append(Note("Resumed", "No longer paused"))
    stray = _stray_skips(resource, status.pools)
    if stray and not any(stray in each.message for each in resource.status.conditions):
        rollout.notes.append(Note("UnknownPool", stray, warning=True))


def _stray_skips(resource: Stored, pools: Sequence[PoolStatus]) -> str:
    unknown = [quoted(name, 40) for name in sorted(resource.skipped - {p.name for p in pools})]
    if not unknown:
        return ""
    return f"The set has no {named('pool', unknown)}: mend the annotation {names.SKIP_ANNOTATION}"


def _may_leave_a_group(rollout: Rollout, pool: Pool) -> bool:
    return pool.mode is Mode.DELETING and awaits_group(rollout, pool)


def _pool_status(rollout: Rollout, pool: Pool) -> PoolStatus:
    done = pool.done
    _run_clock(rollout, pool, done=done)
    blockers = [] if _rests(pool) else pool.blockers
    if pool.stuck and not blockers:
        blockers = [blocker for _, blocker in pool.delays]
    waits = [] if done or pool.stuck else [text for text, _ in pool.delays] + pool.excuses
    if _rests(pool):
        waits = ["a resume"] if pool.paused and not done and pool.mode is not Mode.ORPHANED else []
    if pool.hold and not pool.orphaned:
        waits.append(quoted(pool.hold))
    if pool.skipped and pool.mode is Mode.DELETING:
        waits.append(f"its name to leave the annotation {names.SKIP_ANNOTATION}, to be deleted")
    ready = [member for member in pool.members if member.sound]
    before = pool.before.ledger or Ledger()
    status = PoolStatus(
        name=pool.name,
        phase=_phase(pool, done=done),
        waiting_for=listed(list(dict.fromkeys(waits)), _MAX_WAITS, separator="; "),
        revision=pool.intent.revision if pool.intent else pool.before.revision,
        replicas=pool.replicas,
        ready_replicas=len(ready),
        updated_replicas=sum(not member.outdated for member in ready) if pool.intent else 0,
        groups=[
            GroupStatus(name=group.name, revision=group.revision, size=len(group.machines))
            for group in _groups_of(rollout, pool)
        ],
        blockers=dated(blockers, pool.before.blockers, rollout.now),
        ledger=Ledger(
            slot=pool.slot,
            sizes=pool.sizes,
            counted=dict(sorted(head_count(pool).items())) if pool.autoscaled else None,
            grown=pool.grown or None if pool.slot else None,
            adopted=pool.adopted or None,
            soak_since=pool.soak_since,
            idle_since=pool.idle_since,
            deletion_policy=(
                pool.intent.own_deletion_policy if pool.intent else before.deletion_policy
            ),
            last_progress=pool.last_progress,
            tickets=sorted(pool.tickets, key=lambda ticket: (ticket.since, ticket.token)),
            backoffs=[pool.backoffs[zone] for zone in sorted(pool.backoffs)] if pool.home else [],
        ),
    )
    _note_changes(rollout, pool, status)
    return status


def _rests(pool: Pool) -> bool:
    """An adoption freezes a pool too, but has blockers and a deadline."""
    return pool.frozen and (pool.paused or pool.skipped or not pool.to_adopt)


def _groups_of(rollout: Rollout, pool: Pool) -> list[Group]:
    if pool.intent and pool.intent.is_template:
        return [g for each in rollout.pools for g in each.groups if g.pool == pool.name]
    return pool.groups


def _run_clock(rollout: Rollout, pool: Pool, *, done: bool) -> None:
    """The deadline runs while the pool waits for something outside the rollout."""
    waiting_its_turn = (
        pool.slot is None and needs_slot(pool) and not (pool.tickets or pool.stuck or pool.to_adopt)
    )
    excused = pool.excuses and not pool.blockers and not pool.delays
    if done or _rests(pool) or waiting_its_turn or (excused and rollout.clock_is_stale(pool)):
        pool.last_progress, pool.stuck = None, False
    elif pool.last_progress is None:
        pool.last_progress = rollout.now
    if pool.last_progress is not None:
        overdue = rollout.passed(pool.last_progress + rollout.deadline)
        pool.stuck = overdue and bool(pool.blockers or pool.delays)


def _phase(pool: Pool, *, done: bool) -> PoolPhase:
    if pool.mode is Mode.ORPHANED:
        return PoolPhase.ORPHANED
    if pool.skipped:
        return PoolPhase.SKIPPED
    if pool.stuck:
        return PoolPhase.STUCK
    if pool.mode is Mode.DELETING:
        return PoolPhase.DELETING
    if pool.slot:
        return PoolPhase.CREATING if pool.slot is Slot.CREATE else PoolPhase.UPDATING
    if needs_slot(pool) or pool.to_adopt or not pool.matches_spec:
        return PoolPhase.PENDING
    return PoolPhase.READY if done else PoolPhase.UPDATING


def dated(blockers: Sequence[Blocker], before: Sequence[Blocker], now: float) -> list[Blocker]:
    """Sorted and capped so that status does not churn, each with the time it was first seen."""

    def subject(blocker: Blocker) -> tuple[str, ...]:
        parts = (blocker.node, blocker.pdb or blocker.pod, blocker.zone)
        return (blocker.reason, *(part or "" for part in parts))

    since = {subject(blocker): blocker.since for blocker in before}
    distinct = {subject(blocker): blocker for blocker in reversed(blockers)}
    first = sorted(distinct, key=lambda each: (each[0] in _LAST_REASONS, each))[:_MAX_BLOCKERS]
    return [distinct[each].model_copy(update={"since": since.get(each) or now}) for each in first]


def _note_changes(rollout: Rollout, pool: Pool, status: PoolStatus) -> None:
    was, now = pool.before.phase, status.phase
    known = {blocker.reason for blocker in pool.before.blockers}
    for blocker in status.blockers:
        if blocker.reason not in known:
            known.add(blocker.reason)
            rollout.note(pool, blocker.reason, blocker.message, warning=True)
    if was is now:
        return
    if now is PoolPhase.STUCK:
        rollout.note(pool, "PoolStuck", f"stuck. {status.blockers[0].message}", warning=True)
    elif now is PoolPhase.READY:
        rollout.note(pool, "PoolReady", f"ready at revision {status.revision}")
    elif now is PoolPhase.SKIPPED:
        rollout.note(pool, "PoolSkipped", "skipped; it stays as it is")
    elif now is PoolPhase.ORPHANED:
        rollout.note(pool, "PoolOrphaned", "let go; its machines keep running")
    elif was is PoolPhase.STUCK and not pool.paused:
        rollout.note(pool, "PoolResumed", "no longer stuck")
    elif now is PoolPhase.DELETING:
        rollout.note(pool, "PoolDeleting", "draining and removing its machines")


def set_status(resource: Stored, pools: list[PoolStatus], now: float, *, paused: bool) -> Status:
    counted = [pool for pool in pools if pool.phase is not PoolPhase.ORPHANED]
    stuck = [pool for pool in counted if pool.phase is PoolPhase.STUCK]
    unfinished = [p for p in counted if p.phase not in (PoolPhase.READY, PoolPhase.SKIPPED)]
    blocker = next((blocker for pool in stuck + unfinished for blocker in pool.blockers), None)
    if stuck:
        phase = Phase.STUCK
    elif resource.deleting:
        phase = Phase.DELETING
    elif paused:
        phase = Phase.PAUSED
    else:
        phase = Phase.PROGRESSING if unfinished else Phase.READY

    reason, message = phase.value, "Every pool is ready"
    if stuck and blocker:
        reason, message = blocker.reason, f"Pool {stuck[0].name}: {blocker.message}"
    elif unfinished:
        message = f"Waiting for {named('pool', [pool.name for pool in unfinished])}"
    elif skipped := [pool.name for pool in counted if pool.phase is PoolPhase.SKIPPED]:
        message = f"Ready, but for the skipped {named('pool', skipped)}"
    if stray := _stray_skips(resource, pools):
        message = f"{message}. {stray}"
    ready = not unfinished and not resource.deleting
    holds = {"Ready": ready, "Reconciling": not ready and not stuck, "Stalled": bool(stuck)}

    return Status(
        observed_generation=resource.metadata.generation,
        phase=phase,
        summary=Summary(
            pools=f"{sum(pool.phase is PoolPhase.READY for pool in counted)}/{len(counted)}",
            nodes=f"{sum(min(pool.updated_replicas, pool.replicas) for pool in counted)}"
            f"/{sum(pool.replicas for pool in counted)}",
            updating=listed([p.name for p in counted if p.phase in _UNDER_WAY], separator=","),
            reason=blocker.reason if blocker else "",
        ),
        conditions=conditions(resource, holds, reason, message, now),
        pools=pools,
        cluster_uid=resource.status.cluster_uid,
    )


def conditions(
    resource: Stored, holds: dict[str, bool], reason: str, message: str, now: float
) -> list[Condition]:
    changed = {
        (each.type, each.status == "True"): each.last_transition_time
        for each in resource.status.conditions
    }
    return [
        Condition(
            type=kind,
            status="True" if value else "False",
            reason=reason,
            message=message,
            last_transition_time=changed.get((kind, value), now // 1),
            observed_generation=resource.metadata.generation,
        )
        for kind, value in holds.items()
    ]
