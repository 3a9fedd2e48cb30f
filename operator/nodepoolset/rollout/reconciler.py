"""The logic of one set's reconcile loop, with no I/O. The controller and the simulation run it.

It says what to do with a plan and in which order, and when the next pass is due. Its owner reads
the snapshot, carries out each step, and reports changes and results back.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from nodepoolset.api.rollouts import Rollout
from nodepoolset.api.status import Ledger, Status, Step
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.coordinator import Coordinator
from nodepoolset.rollout.model.actions import Action, Evict, Restart
from nodepoolset.rollout.model.attempts import PROBE_EVERY, Attempts
from nodepoolset.rollout.model.cluster import ClusterObject
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.peers import Peer
from nodepoolset.rollout.model.readings import Readings
from nodepoolset.rollout.planner import Plan
from nodepoolset.rollout.triggers import AT_ONCE, NEVER, SOON, ReconcileTriggers

# Lets one pass handle the changes of many sets.
_PEER_DELAY = 0.25
_FORGET_READING_AFTER = 300.0
# Events are recorded only with a write of the status, and these come with no change of a ledger.
_ANNOUNCEMENTS = (EventReason.SURGE_STARTED, EventReason.SURGE_REFUSED)
_REPORT_EVERY = 1.0
_REPORT_WAITS_EVERY = 10.0


@dataclass(frozen=True, slots=True)
class RemoveFinalizer:
    """The owner records the plan's Events first, since no status write follows."""


@dataclass(frozen=True, slots=True)
class StoreStatus:
    """By compare-and-swap. If that fails, the owner must abandon the remaining steps."""


@dataclass(frozen=True, slots=True)
class StartActions:
    actions: list[Action]


class Reconciler:
    def __init__(
        self,
        uid: str,
        coordinator: Coordinator,
        clock: Callable[[], float],
        requeue: Callable[[float], None],
        on_evictions_allowed: Callable[[], None],
    ) -> None:
        """`requeue` gets the time of the next pass. The last callback asks to call `evictions`."""
        self.attempts = Attempts()
        self.readings: Readings = {}
        self._uid = uid
        self._coordinator = coordinator
        self._clock = clock
        self._requeue = requeue
        self._on_evictions_allowed = on_evictions_allowed
        self._triggers: ReconcileTriggers | None = None
        self._evicting: frozenset[str] = frozenset()
        self._stored_at = 0.0

    def begin_pass(self) -> None:
        """Until there is a new plan, every change triggers another pass."""
        self._triggers = None
        self.attempts.forget_old(now := self._clock())
        for query in [
            q for q, reading in self.readings.items() if now > reading.at + _FORGET_READING_AFTER
        ]:
            del self.readings[query]

    def peers_on(self, cluster_uid: str) -> Callable[[], list[Peer]]:
        """The value of `Snapshot.peers`."""
        return lambda: self._coordinator.peers_of(self._uid, cluster_uid)

    def close(self) -> None:
        self._coordinator.withdraw(self._uid)

    def steps(
        self, stored: Status, plan: Plan
    ) -> Iterator[RemoveFinalizer | StoreStatus | StartActions]:
        """The owner must ask for the first step at once, before any other set plans."""
        self._triggers, self._evicting = plan.triggers, plan.evicting
        if plan.for_peers and (cluster := plan.status.cluster_uid):
            self._coordinator.publish(self._uid, cluster, plan.for_peers, self._peers_changed)
        else:
            self._coordinator.publish_stored(self._uid, stored)
        if plan.finished and not self.attempts.any_running:
            yield RemoveFinalizer()
            return
        announces = any(event.reason in _ANNOUNCEMENTS for event in plan.events)
        due = 0.0 if announces else _store_at(stored, plan.status, self._stored_at)
        if due is not None:
            if due <= self._clock():
                yield StoreStatus()
                self._stored_at = self._clock()
            self._requeue(due)
        if plan.actions:
            yield StartActions(plan.actions)
        if plan.requeue_at is not None:
            self._requeue(plan.requeue_at)

    def stop_evictions(self) -> None:
        """For a pass that has no snapshot, and so makes no plan."""
        self._evicting = frozenset()

    def start(self, actions: list[Action]) -> None:
        """The owner is about to carry them out, and will report each to `action_ended`."""
        for action in actions:
            self.attempts.began(action, self._clock())

    def still_wants(self, eviction: Evict | Restart) -> bool:
        """An eviction may wait in a queue, and the latest plan may have stopped its drain."""
        return eviction.node in self._evicting

    def cluster_changed(self, item: ClusterObject | None, exists: bool) -> None:
        """With None, anything may have changed."""
        triggers = self._triggers
        self._react(triggers.on_change(item, exists=exists) if item and triggers else AT_ONCE)

    def action_ended(self, action: Action, error: RetryAfter | Failed | None) -> None:
        before = self.attempts.last_of(action)
        self.attempts.ended(action, self._clock(), error)
        if not (isinstance(action, Evict) and self._triggers):
            self._requeue(self._clock())
        elif error is None:
            self._triggers.check_pdb(action.pdb)
            self._react(SOON)
        elif action.probe and before and before.failed == isinstance(error, Failed):
            self._triggers.check_pdb(action.pdb)
            self._react(PROBE_EVERY)  # the same answer as before changes nothing
        else:
            self._requeue(self._clock())

    @property
    def has_evictions(self) -> bool:
        return bool(self._triggers and self._triggers.allowing_pdbs)

    def evictions(self) -> list[Action]:
        """What PDBs have come to allow since the last pass. These need no pass and no write."""
        return self._triggers.evictions(self._clock()) if self._triggers else []

    def _peers_changed(self) -> None:
        self._requeue(self._clock() + _PEER_DELAY)

    def _react(self, within: float) -> None:
        if within < NEVER:
            self._requeue(self._clock() + within)
        if self.has_evictions:
            self._on_evictions_allowed()


def _store_at(before: Status, after: Status, last_stored: float) -> float | None:
    """When the new status is due: before any action, after a short delay, or never."""
    if before == after:
        return None
    if must_store_first(before, after):
        return 0.0
    # While machines are in flight, an urgent write will come soon and will include the report.
    in_flight = any(pool.ledger and pool.ledger.tickets for pool in after.pools)
    same_blockers = [p.blockers for p in before.pools] == [p.blockers for p in after.pools]
    return last_stored + (_REPORT_WAITS_EVERY if in_flight and same_blockers else _REPORT_EVERY)


def must_store_first(before: Status, after: Status) -> bool:
    """Whether more than the report has changed."""

    def limits(ledger: Ledger) -> object:
        # No limit depends on the name of a booting node. The step itself cannot wait: it records
        # that the token is used up, in case the machine vanishes.
        tickets = [
            vars(t) | {"node": None} if t.step is Step.BOOTING else t for t in ledger.tickets
        ]
        return vars(ledger) | {"tickets": tickets}

    def gates(rollout: Rollout) -> object:
        return vars(rollout) | {"checks": [(c.name, c.result) for c in rollout.checks or ()]}

    def essentials(status: Status) -> object:
        pools = [(p.name, p.phase, p.revision, p.ledger and limits(p.ledger)) for p in status.pools]
        rollouts = [(p.rollout and gates(p.rollout), p.rollback) for p in status.pools]
        whole = (status.observed_generation, status.phase, status.cluster_uid, status.history)
        return (whole, pools, rollouts, status.surge_quota)

    return essentials(before) != essentials(after)
