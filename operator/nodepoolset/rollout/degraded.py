"""The plan for a pass that has no snapshot: say why, touch nothing, and keep the ledger."""

from collections.abc import Mapping
from dataclasses import dataclass

from nodepoolset.api.names import entry_of
from nodepoolset.api.quota import SetShares
from nodepoolset.api.resource import Stored
from nodepoolset.api.spec import DeletionPolicy
from nodepoolset.api.status import (
    Blocker,
    Phase,
    PoolPhase,
    PoolStatus,
    Reason,
    UnsupportedPoolStatus,
)
from nodepoolset.rollout.model.events import Event, EventReason
from nodepoolset.rollout.model.provider import Problem
from nodepoolset.rollout.model.text import named
from nodepoolset.rollout.model.tickets import REVOCABLE
from nodepoolset.rollout.model.waits import Wait
from nodepoolset.rollout.planner import ORPHAN_TIMEOUT, Plan
from nodepoolset.rollout.pools.surge_quota import with_pools
from nodepoolset.rollout.status.blockers import blockers_for
from nodepoolset.rollout.status.conditions import already_shown, conditions
from nodepoolset.rollout.status.left_behind import left_behind, left_claimed, left_unverified
from nodepoolset.rollout.status.set_status import summarize

_NEEDS_A_PERSON = (Reason.INVALID_SPEC, Reason.UNSUPPORTED_STATUS, Reason.INTERNAL_ERROR)
_HOW_TO_LET_GO = (
    "The deletion waits for that, because it has machines to remove. To delete the set and leave "
    "them running, set every deletionPolicy in the spec to Orphan"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class PartialSpec:
    """What can be read from a spec even when it is invalid."""

    pools: Mapping[str, DeletionPolicy | None]
    """Each pool's own deletionPolicy."""
    progress_deadline: float
    deletes: bool
    """Whether the spec asks for any machine to be deleted with the set."""


def degraded_plan(resource: Stored, spec: PartialSpec, problem: Problem, now: float) -> Plan:
    now = round(now, 3)
    if resource.deleting and deletes_machines(resource, spec):
        problem = Problem(problem.reason, f"{problem.message}. {_way_out(resource, spec)}")
    stored = {pool.name: pool for pool in resource.status.pools}
    earlier = [b for pool in stored.values() for b in pool.blockers if b.reason == problem.reason]
    blockers = blockers_for([Wait.blocked(problem.reason, problem.message)], earlier, now)
    stuck_at = (blockers[0].since or now) + spec.progress_deadline
    stuck = problem.reason in _NEEDS_A_PERSON or now >= stuck_at

    known = (stored.get(name) or PoolStatus(name=name) for name in {**spec.pools, **stored})
    pools = [_blocked(_with_policy(pool, spec), blockers, stuck=stuck) for pool in known]
    status = summarize(resource, pools, now, paused=False)
    working = Phase.DELETING if resource.deleting else Phase.PROGRESSING
    values = {"Ready": False, "Reconciling": not stuck, "Stalled": stuck}
    status = status.model_copy(
        update={
            "phase": Phase.STUCK if stuck else working,
            "summary": status.summary.model_copy(update={"reason": problem.reason, "updating": ""}),
            "surge_quota": _without_requests(resource.status.surge_quota, now),
            "conditions": conditions(resource, values, problem.reason, problem.message, now),
        }
    )
    new = not already_shown(resource, problem.message)
    release_at = _release_at(resource, spec)
    timers = (None if stuck else stuck_at, release_at)
    events = [Event(problem.reason, problem.message, warning=True)] if new else []
    if finished := release_at is not None and now >= release_at:
        in_flight = (t for pool in pools if pool.ledger for t in pool.ledger.tickets)
        events += left_behind([t.node for t in in_flight if t.node and t.step in REVOCABLE])
        events += left_unverified(resource) + left_claimed(resource)
        if owed := _undos_owed(resource):
            message = (
                f"The set is deleted, but could not run {named('undo hook', owed)}. Do it by hand"
            )
            events.append(Event(EventReason.UNDO_ABANDONED, message, warning=True))
    return Plan(
        status=status,
        events=events,
        requeue_at=min((at for at in timers if at and at > now), default=None),
        finished=finished,
    )


def _without_requests(shares: SetShares | None, now: float) -> SetShares | None:
    """The set could not use a grant, and cannot tell when its extra machines have gone."""
    if shares is None:
        return None
    changes = {"wants": 0, "at_once": None, "since": None, "stalled": True}
    return with_pools(
        shares, [s.model_copy(update=changes) for s in shares.pools if s.machines], now
    )


def _with_policy(pool: PoolStatus, spec: PartialSpec) -> PoolStatus:
    """The next edit may drop the pool, and then only the ledger knows its policy."""
    entry = entry_of(pool.name)
    if pool.ledger is None or entry not in spec.pools or isinstance(pool, UnsupportedPoolStatus):
        return pool
    ledger = pool.ledger.model_copy(update={"deletion_policy": spec.pools[entry]})
    return pool.model_copy(update={"ledger": ledger})


def _blocked(pool: PoolStatus, blockers: list[Blocker], *, stuck: bool) -> PoolStatus:
    if pool.phase is PoolPhase.ORPHANED:
        return pool
    phase = PoolPhase.STUCK if stuck else pool.phase
    return pool.model_copy(update={"phase": phase, "blockers": blockers, "waiting_for": ""})


def _release_at(resource: Stored, spec: PartialSpec) -> float | None:
    """A deleted set that leaves its machines running does not wait for ever."""
    deleted = resource.metadata.deletion_timestamp
    if deleted is None or deletes_machines(resource, spec):
        return None
    ledgers = (pool.ledger for pool in resource.status.pools if pool.ledger)
    to_restore = any(ledger.claimed and (ledger.slot or ledger.tickets) for ledger in ledgers)
    owes = to_restore or _undos_owed(resource)
    return deleted + max(ORPHAN_TIMEOUT, spec.progress_deadline if owes else 0)


def _undos_owed(resource: Stored) -> list[str]:
    ledgers = (pool.ledger for pool in resource.status.pools if pool.ledger)
    runs = (run for ledger in ledgers for run in ledger.hook_runs or ())
    return [f"{run.undo or run.job} for node {run.node}" for run in runs if run.undo or run.undoes]


def deletes_machines(resource: Stored, spec: PartialSpec) -> bool:
    """Whether deleting the set asks for any machine to be removed."""
    return spec.deletes or bool(_dropped_to_delete(resource, spec))


def _way_out(resource: Stored, spec: PartialSpec) -> str:
    if dropped := _dropped_to_delete(resource, spec):
        return f"{_HOW_TO_LET_GO}, and list the dropped {named('pool', dropped)} again"
    return _HOW_TO_LET_GO


def _dropped_to_delete(resource: Stored, spec: PartialSpec) -> list[str]:
    to_delete = {
        entry_of(pool.name)
        for pool in resource.status.pools
        if pool.ledger and pool.ledger.deletion_policy is DeletionPolicy.DELETE
    }
    return sorted(to_delete - spec.pools.keys())
