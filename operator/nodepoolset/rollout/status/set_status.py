"""The status of the whole set: its phase, conditions and summary."""

from collections.abc import Sequence

from nodepoolset.api import names
from nodepoolset.api.resource import Stored
from nodepoolset.api.rollouts import HistoryStatus
from nodepoolset.api.status import Phase, PoolPhase, PoolStatus, Reason, Status, Summary
from nodepoolset.rollout.gates.after import mistake_in_after
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import Event, EventReason
from nodepoolset.rollout.model.history import HISTORY_UNAVAILABLE
from nodepoolset.rollout.model.text import listed, named, quoted
from nodepoolset.rollout.pools.surge_quota import why_no_quota
from nodepoolset.rollout.pools.versions import version_drift
from nodepoolset.rollout.status.conditions import already_shown, conditions
from nodepoolset.rollout.status.gates import pause_reason, with_gates
from nodepoolset.rollout.status.history import why_no_history
from nodepoolset.rollout.status.permissions import missing_permissions
from nodepoolset.rollout.status.pool_status import pool_statuses

_MAX_LINES = 12
_IN_PROGRESS = (PoolPhase.CREATING, PoolPhase.UPDATING, PoolPhase.STUCK, PoolPhase.DELETING)


def build_status(ctx: PlanContext) -> Status:
    resource = ctx.resource
    status = summarize(resource, pool_statuses(ctx), ctx.now, paused=resource.paused)
    status = with_gates(ctx, status)
    _record_changes(ctx, status)
    shown = list(status.conditions)
    for kind, reason, message in _warnings(ctx):
        if message:
            shown += conditions(resource, {kind: True}, reason, message, ctx.now)
            if kind == EventReason.MISSING_PERMISSIONS and not already_shown(resource, message):
                ctx.events.append(Event(kind, message, warning=True))
    if (value := resource.unreadable_pause) is not None:
        message = (
            f'The set is paused, because the annotation {names.PAUSED_ANNOTATION} is "'
            f'{quoted(value, 40)}". Set it to "true" or "false", or remove it'
        )
        shown = [
            c.model_copy(update={"message": message}) if c.reason == Phase.PAUSED else c
            for c in shown
        ]
        if not already_shown(resource, message):
            ctx.events.append(Event(EventReason.UNREADABLE_ANNOTATION, message, warning=True))
    return status.model_copy(
        update={
            "cluster_uid": ctx.snapshot.cluster_uid,
            "conditions": shown,
            "history": ctx.history if ctx.history != HistoryStatus() else None,
            "next_maintenance_window": ctx.next_window,
            "surge_quota": ctx.shares,
        }
    )


def _warnings(ctx: PlanContext) -> list[tuple[str, str, str | None]]:
    """The conditions that are there only while they have a message, with their reasons."""
    inventory, forbidden = ctx.inventory, ctx.snapshot.forbidden
    return [
        ("ProviderMayDisrupt", "AutoUpgrade", quoted(inventory.may_disrupt or "")),
        ("UnsupportedProviderVersion", "OutsideRange", quoted(inventory.unsupported_version or "")),
        ("VersionDrift", "NewerNodes", version_drift(ctx)),
        ("MissingPermissions", "Forbidden", missing_permissions(forbidden) if forbidden else None),
        (HISTORY_UNAVAILABLE, "Refused", why_no_history(ctx)),
        ("SurgeQuotaUnavailable", Reason.SURGE_QUOTA, why_no_quota(ctx)),
        ("InvalidAfter", Reason.INVALID_SPEC, mistake_in_after(ctx)),
    ]


def summarize(resource: Stored, pools: list[PoolStatus], now: float, *, paused: bool) -> Status:
    counted = [pool for pool in pools if pool.phase is not PoolPhase.ORPHANED]
    stuck = [pool for pool in counted if pool.phase is PoolPhase.STUCK]
    at_rest = (PoolPhase.READY, PoolPhase.SKIPPED, PoolPhase.ORPHANED)
    unfinished = [pool for pool in pools if pool.phase not in at_rest or pool.blockers]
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
        message = f"Ready, except for the skipped {named('pool', skipped)}"
    if warning := _unknown_skipped_pools(resource, pools):
        message = f"{message}. {warning}"
    ready = not unfinished and not resource.deleting
    values = {"Ready": ready, "Reconciling": not ready and not stuck, "Stalled": bool(stuck)}

    # It starts from the stored status, to keep clusterUID and any field of a later release.
    return resource.status.model_copy(
        update={
            "observed_generation": resource.metadata.generation,
            "phase": phase,
            "summary": _summary(counted, blocker.reason if blocker else ""),
            "conditions": conditions(resource, values, reason, message, now),
            "pools": pools,
            "next_maintenance_window": None,
        }
    )


def _summary(pools: list[PoolStatus], reason: str) -> Summary:
    updated = sum(min(pool.updated_replicas, pool.replicas) for pool in pools)
    return Summary(
        pools=f"{sum(pool.phase is PoolPhase.READY for pool in pools)}/{len(pools)}",
        nodes=f"{updated}/{sum(pool.replicas for pool in pools)}",
        updating=listed([pool.name for pool in pools if pool.phase in _IN_PROGRESS], separator=","),
        reason=reason,
        unfinished=[_line(pool) for pool in pools if pool.phase is not PoolPhase.READY][:_MAX_LINES]
        or None,
    )


def _line(pool: PoolStatus) -> str:
    line = f"{pool.name}: {pool.phase}, {pool.updated_replicas}/{pool.replicas} nodes"
    if pool.rollout:
        line += f" ({quoted(pool.rollout.change, 80)})"
    if pool.blockers:
        return f"{line}, blocked by {pool.blockers[0].reason}"
    return f"{line}, waiting for {quoted(pool.waiting_for, 100)}" if pool.waiting_for else line


def _record_changes(ctx: PlanContext, status: Status) -> None:
    before = ctx.resource.status.phase
    if status.phase is Phase.PAUSED and before is not Phase.PAUSED:
        message = ". ".join(
            filter(None, ["Paused: no evictions, and nothing new starts", pause_reason(ctx)])
        )
        ctx.events.append(Event(EventReason.PAUSED, message))
    elif before is Phase.PAUSED and not ctx.resource.paused:
        ctx.events.append(Event(EventReason.RESUMED, "No longer paused"))
    warning = _unknown_skipped_pools(ctx.resource, status.pools)
    if warning and not already_shown(ctx.resource, warning):
        ctx.events.append(Event(EventReason.UNKNOWN_POOL, warning, warning=True))


def _unknown_skipped_pools(resource: Stored, pools: Sequence[PoolStatus]) -> str:
    unknown = [quoted(name, 40) for name in sorted(resource.skipped - {p.name for p in pools})]
    if not unknown:
        return ""
    return f"The set has no {named('pool', unknown)}: fix the annotation {names.SKIP_ANNOTATION}"
