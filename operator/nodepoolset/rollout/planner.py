"""From a snapshot and the time, to the next status and the actions that follow it.

Whoever carries out a plan stores its status first, by compare-and-swap, and acts only if that
succeeds. Every limit is admitted from the ledger in that status, so neither a crash nor a stale
cache can pass one.
"""

from dataclasses import dataclass, field

from nodepoolset.api.status import Ledger, Status, Step
from nodepoolset.rollout.actions import Action
from nodepoolset.rollout.adoption import adopt_groups
from nodepoolset.rollout.attention import Attention
from nodepoolset.rollout.demand import tell_of_waits
from nodepoolset.rollout.diagnosis import report_unsound_nodes
from nodepoolset.rollout.drain import Drain, assess
from nodepoolset.rollout.evictions import (
    Allowance,
    evict_from_drains,
    evict_strays,
    nodes_to_evict_from,
)
from nodepoolset.rollout.groups import awaits_group, keep_groups
from nodepoolset.rollout.growth import admit_growth
from nodepoolset.rollout.marks import awaits_an_uncordon, mark_nodes
from nodepoolset.rollout.obstacles import Obstacles
from nodepoolset.rollout.removal import remove_drained
from nodepoolset.rollout.report import report
from nodepoolset.rollout.retirement import admit_retirements
from nodepoolset.rollout.slots import assign_slots, close_windows, release_slots
from nodepoolset.rollout.state import LEAVING, Mode, Note, Pool, Rollout, Snapshot, amended
from nodepoolset.rollout.survey import survey
from nodepoolset.rollout.tickets import settle_tickets
from nodepoolset.rollout.turns import take_turns

# With Orphan, how long a deleted set waits for a cluster or provider that does not answer.
ORPHAN_PATIENCE = 30.0
_REPORT_EVERY = 1.0
_REPORT_WAITS_EVERY = 10.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    status: Status
    actions: list[Action] = field(default_factory=list)
    evicting: frozenset[str] = frozenset()
    """The nodes from which evictions, earlier ones too, may go ahead."""
    notes: list[Note] = field(default_factory=list)
    wake_at: float | None = None
    """When to plan again even if nothing has changed."""
    attention: Attention | None = None
    """With none, any change in the cluster calls for a pass."""
    finished: bool = False
    """The set is deleted and nothing is left to do, so its finalizer can go."""


def plan(snapshot: Snapshot, now: float) -> Plan:
    rollout = survey(snapshot, round(now, 3))
    obstacles = Obstacles(rollout)

    settle_tickets(rollout)
    adopt_groups(rollout)
    close_windows(rollout)
    assign_slots(rollout)
    admit_retirements(rollout, obstacles)
    admit_growth(rollout, obstacles)
    keep_groups(rollout)

    drains = _drains_by_rank(rollout, obstacles)
    short = _short_of_an_uncordon(rollout, drains)
    take_turns(rollout, drains, short)
    marked = mark_nodes(rollout)
    allowance = Allowance(rollout, drains)
    remove_drained(rollout, drains, allowance, short)
    evict_from_drains(rollout, drains, allowance, marked=marked)
    evict_strays(rollout)

    release_slots(rollout)
    report_unsound_nodes(rollout)
    tell_of_waits(rollout)
    finished = _is_finished(rollout)
    status = report(rollout)
    return Plan(
        status=status,
        actions=rollout.actions,
        evicting=nodes_to_evict_from(rollout, drains),
        notes=rollout.notes,
        wake_at=rollout.wake_at,
        attention=Attention(rollout, drains, obstacles, marked=marked),
        finished=finished,
    )


def store_at(before: Status, after: Status, last_stored: float) -> float | None:
    """When the new status is due: before any action, after a short rest, or not at all."""
    if before == after:
        return None
    if must_store_first(before, after):
        return last_stored
    # With machines in flight, a write that cannot wait is near, and takes the report along.
    in_flight = any(pool.ledger and pool.ledger.tickets for pool in after.pools)
    same_blockers = [p.blockers for p in before.pools] == [p.blockers for p in after.pools]
    return last_stored + (_REPORT_WAITS_EVERY if in_flight and same_blockers else _REPORT_EVERY)


def must_store_first(before: Status, after: Status) -> bool:
    """Whether more than the report has changed."""

    def limits(ledger: Ledger) -> object:
        """No limit rests on the name of a node that is still booting.

        The step itself cannot wait: it says that the token is spent, should its machine vanish.
        """
        tickets = [amended(t, node=None) if t.step is Step.BOOTING else t for t in ledger.tickets]
        return vars(ledger) | {"tickets": tickets}

    def essentials(status: Status) -> object:
        pools = [(p.name, p.phase, p.revision, p.ledger and limits(p.ledger)) for p in status.pools]
        return (status.observed_generation, status.phase, status.cluster_uid, pools)

    return essentials(before) != essentials(after)


def _drains_by_rank(rollout: Rollout, obstacles: Obstacles) -> list[Drain]:
    drains = (assess(rollout, p, m, obstacles) for p, m in rollout.members() if m.step in LEAVING)
    return sorted(drains, key=lambda drain: drain.rank)


def _short_of_an_uncordon(rollout: Rollout, drains: list[Drain]) -> set[Pool]:
    stepping = {d.pool for d in drains if d.ticket.step is Step.WAITING or not d.pods_left}
    return {pool for pool in stepping if awaits_an_uncordon(rollout, pool)}


def _is_finished(rollout: Rollout) -> bool:
    deleted = rollout.snapshot.resource.metadata.deletion_timestamp
    if deleted is None:
        return False
    for pool in rollout.pools:
        if pool.mode is Mode.DELETING:
            if pool.has_remains or awaits_group(rollout, pool):
                return False
        else:
            calling = any(t.step in (Step.GROWING, Step.REMOVING) for t in pool.tickets)
            if (calling or not pool.tidy) and not rollout.passed(deleted + ORPHAN_PATIENCE):
                return False
    return True
