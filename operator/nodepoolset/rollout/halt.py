"""The plan when there is no snapshot to plan from: say why, touch nothing, keep the ledger."""

from collections.abc import Mapping
from dataclasses import dataclass

from nodepoolset.api.resource import Stored
from nodepoolset.api.spec import DeletionPolicy
from nodepoolset.api.status import Blocker, Phase, PoolPhase, PoolStatus, Reason
from nodepoolset.rollout.planner import ORPHAN_PATIENCE, Plan
from nodepoolset.rollout.provider import Problem
from nodepoolset.rollout.report import conditions, dated, set_status
from nodepoolset.rollout.state import Note


@dataclass(frozen=True, slots=True, kw_only=True)
class Outline:
    """What can be known of a spec even when it is invalid."""

    pools: Mapping[str, DeletionPolicy | None]
    """Each with its own deletionPolicy."""
    deadline: float
    deletes: bool
    """Whether the spec asks for any machine to be deleted with the set."""


def halted(resource: Stored, outline: Outline, problem: Problem, now: float) -> Plan:
    now = round(now, 3)
    before = {pool.name: pool for pool in resource.status.pools}
    earlier = [b for pool in before.values() for b in pool.blockers if b.reason == problem.reason]
    blockers = dated([Blocker(reason=problem.reason, message=problem.message)], earlier, now)
    stuck_at = (
        now
        if problem.reason == Reason.INVALID_SPEC
        else (blockers[0].since or now) + outline.deadline
    )
    stuck = now >= stuck_at

    known = (before.get(name) or PoolStatus(name=name) for name in {**outline.pools, **before})
    pools = [_blocked(_with_policy(pool, outline), blockers, stuck=stuck) for pool in known]
    status = set_status(resource, pools, now, paused=False)
    holds = {"Ready": False, "Reconciling": not stuck, "Stalled": stuck}
    status = status.model_copy(
        update={
            "phase": Phase.STUCK
            if stuck
            else Phase.DELETING
            if resource.deleting
            else Phase.PROGRESSING,
            "summary": status.summary.model_copy(update={"reason": problem.reason, "updating": ""}),
            "conditions": conditions(resource, holds, problem.reason, problem.message, now),
        }
    )
    told = any(each.message == problem.message for each in resource.status.conditions)
    release_at = _release_at(resource, outline)
    return Plan(
        status=status,
        notes=[] if told else [Note(problem.reason, problem.message, warning=True)],
        wake_at=min((at for at in (stuck_at, release_at) if at and at > now), default=None),
        finished=release_at is not None and now >= release_at,
    )


def _with_policy(pool: PoolStatus, outline: Outline) -> PoolStatus:
    """The next edit may drop the pool, and then only the ledger knows its policy."""
    entry = pool.name.partition("/")[0]
    if pool.ledger is None or entry not in outline.pools:
        return pool
    ledger = pool.ledger.model_copy(update={"deletion_policy": outline.pools[entry]})
    return pool.model_copy(update={"ledger": ledger})


def _blocked(pool: PoolStatus, blockers: list[Blocker], *, stuck: bool) -> PoolStatus:
    if pool.phase is PoolPhase.ORPHANED:
        return pool
    phase = PoolPhase.STUCK if stuck else pool.phase
    return pool.model_copy(update={"phase": phase, "blockers": blockers, "waiting_for": ""})


def _release_at(resource: Stored, outline: Outline) -> float | None:
    """A set that leaves its machines running never hangs on what is out of reach."""
    deleted = resource.metadata.deletion_timestamp
    dropped_to_delete = any(
        pool.ledger and pool.ledger.deletion_policy is DeletionPolicy.DELETE
        for pool in resource.status.pools
        if pool.name not in outline.pools
    )
    if deleted is None or outline.deletes or dropped_to_delete:
        return None
    return deleted + ORPHAN_PATIENCE
