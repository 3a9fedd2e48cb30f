"""Which pods to evict now: as many as their PDBs allow, and no more."""

from collections import defaultdict

from nodepoolset.api import names
from nodepoolset.api.status import Reason, Step
from nodepoolset.rollout.drain import last_replica, restarts
from nodepoolset.rollout.drain.allowance import Allowance
from nodepoolset.rollout.drain.diagnosis import report_pdb_wait, report_terminating_pods
from nodepoolset.rollout.drain.drain import Drain
from nodepoolset.rollout.drain.gang_moves import moves_with_gang
from nodepoolset.rollout.drain.node_patches import is_cordoned
from nodepoolset.rollout.drain.ordering import wait_for_claim
from nodepoolset.rollout.drain.room import Room
from nodepoolset.rollout.drain.scarce_room import ScarceRoom
from nodepoolset.rollout.drain.single_replicas import Move
from nodepoolset.rollout.model.actions import Evict
from nodepoolset.rollout.model.attempts import PROBE_EVERY, Result
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.peers import DrainState, DrainSummary
from nodepoolset.rollout.model.progress import is_overdue
from nodepoolset.rollout.model.waits import Wait
from nodepoolset.rollout.model.workload import PDB, Pod

# How long a blocked drain keeps pods that have no room elsewhere, before it tries without them.
_KEEP_PODS_FOR = 60.0


def evict_from_drains(
    ctx: PlanContext, drains: list[Drain], allowance: Allowance, *, nodes_patched: bool
) -> None:
    """`drains` is in order of rank, which gives the oldest the first claim on each PDB."""
    evictions = _Evictions(ctx, drains, allowance)
    for drain in drains:
        if drain.pool.observed.frozen:
            continue
        drain.pool.report.add(*drain.waits)
        if drain.ticket.step is Step.WAITING or drain.holds_data:
            continue
        node = drain.member.node
        may_evict = nodes_patched and (node is None or is_cordoned(ctx, node))
        evictions.evict_from(drain, may_evict=may_evict)
        report_terminating_pods(drain)


def evict_from_deleted_nodes(ctx: PlanContext) -> None:
    """Their machine is gone. An eviction makes their controller replace them at once."""
    for pool in ctx.pools:
        for ticket in pool.ledger.unmatched_tickets:
            if ticket.node and ticket.node not in ctx.cluster.nodes and not pool.observed.frozen:
                for pod in ctx.cluster.pods_to_drain(ticket.node):
                    if not (pod.terminating or pod.held):
                        ctx.request(Evict.of(pod))


def nodes_to_evict_from(ctx: PlanContext, drains: list[Drain]) -> frozenset[str]:
    running = (
        drain.member.node_name
        for drain in drains
        if drain.ticket.step is not Step.WAITING and not drain.holds_data
        # A removal goes on through a pause, and may have DaemonSet pods to stop.
        if drain.ticket.step is Step.REMOVING or not drain.pool.observed.frozen
    )
    active = (pool for pool in ctx.pools if not pool.observed.frozen)
    gone = (ticket.node for pool in active for ticket in pool.ledger.unmatched_tickets)
    return frozenset(filter(None, (*running, *gone)))


class _Evictions:
    def __init__(self, ctx: PlanContext, drains: list[Drain], allowance: Allowance) -> None:
        self._ctx = ctx
        self._drains = drains
        self._allowance = allowance
        self._room = Room(ctx, drains, allowance)
        self._scarce_room = ScarceRoom(ctx, drains)
        self._summaries: dict[Drain, DrainSummary] = {}
        self._claims: dict[str, DrainSummary] = {}
        peers = ctx.snapshot.peers() if drains else ()
        self._peer_drains = sorted((d for p in peers for d in p.drains), key=lambda d: d.rank)
        self._peer_claims: dict[str, DrainSummary] = {
            key: other for other in reversed(self._peer_drains) for key in other.awaited_pdbs
        }

    def evict_from(self, drain: Drain, *, may_evict: bool) -> None:
        ctx, allowance = self._ctx, self._allowance
        refused, last_replicas = defaultdict[str, list[Pod]](list), []
        critical_last = self._keeps_critical_pods(drain)
        for pod in (each for each in drain.to_evict if not moves_with_gang(ctx, drain, each)):
            if (pod.critical and critical_last) or self._is_being_evicted(pod):
                continue
            if pod.uid in drain.surging:
                self._replace_first(drain, pod, may_restart=may_evict)
                continue
            pdb = ctx.cluster.pdb_to_ask(pod)
            used_up = pdb and allowance.left(pdb, on=drain.node) <= 0
            if pdb and (used_up or self._peer_with_first_claim(drain, pdb.key)):
                refused[pdb.key].append(pod)
            elif not pdb and last_replica.is_last_replica(ctx, drain, pod, allowance):
                last_replicas.append(pod)
            elif may_evict:
                self._evict(drain, pod, pdb)
        # Once only returned pods are left, the removal runs that timer.
        runs_timer = drain.to_evict or not drain.returned
        if runs_timer and not last_replica.must_wait(ctx, drain, last_replicas) and may_evict:
            for pod in last_replicas:
                if self._evict(drain, pod, None) and not ctx.attempts.last_eviction(pod.uid):
                    last_replica.warn_of_downtime(ctx, drain, pod)
        for key, pods in refused.items():
            self._wait_for_pdb(drain, ctx.cluster.pdbs[key], pods, may_evict=may_evict)

    def _replace_first(self, drain: Drain, pod: Pod, *, may_restart: bool) -> None:
        ctx, verdict = self._ctx, drain.surging[pod.uid]
        due = may_restart and verdict.move is Move.RESTART and not self._allowance.between_passes
        if due and not self._stays_for_now(drain, pod, None):
            restarts.restart(ctx, drain.pool, pod)
        if not restarts.denial(ctx, pod, verdict):
            drain.pool.report.add(restarts.wait_for_replacement(ctx, pod, verdict))

    def _keeps_critical_pods(self, drain: Drain) -> bool:
        """A blocker may clear only once its neighbours have left. A slow start needs only time."""
        only_slow = drain.starting_on and not (drain.waits or is_overdue(self._ctx, drain.pool))
        if drain.state is DrainState.BLOCKED and not only_slow:
            return False
        return any(not pod.critical for pod in drain.pods_left)

    def _is_being_evicted(self, pod: Pod) -> bool:
        """A probe does not count, since its PDB is expected to refuse it."""
        last = self._ctx.attempts.last_eviction(pod.uid)
        if last is None or last.result is not Result.RUNNING:
            return False
        return not (isinstance(last.action, Evict) and last.action.probe)

    def _evict(self, drain: Drain, pod: Pod, pdb: PDB | None, *, probe: bool = False) -> bool:
        refused = None if probe else drain.refused.get(pod.uid)
        if (refused and self._allowance.between_passes) or self._stays_for_now(drain, pod, pdb):
            return False
        eviction = Evict.of(pod, pdb, probe=probe)
        if due := self._ctx.set_timer(self._ctx.attempts.due_at(eviction)).expired:
            self._ctx.request(eviction)
            self._allowance.use(pod, pdb)
            if refused:
                restarts.warn_of_refusal(self._ctx, drain.pool, pod, refused)
        return due

    def _peer_with_first_claim(self, drain: Drain, pdb: str) -> DrainSummary | None:
        other = self._peer_claims.get(pdb)
        return other if other and other.rank < drain.rank else None

    def _wait_for_pdb(self, drain: Drain, pdb: PDB, pods: list[Pod], *, may_evict: bool) -> None:
        drain.awaited_pdbs.add(pdb.key)
        if first := self._peer_with_first_claim(drain, pdb.key) or self._claims.get(pdb.key):
            # A drain shares many PDBs with the others of its set. One wait says enough.
            if first.set_uid != self._ctx.resource.metadata.uid or len(drain.awaited_pdbs) == 1:
                wait_for_claim(self._ctx, drain, first, pdb.key)
            return
        self._claims[pdb.key] = self._summary(drain)
        if not pdb.never_allows:
            report_pdb_wait(self._ctx, drain, pods[0], pdb)
        if may_evict and self._allowance.may_probe(pdb):
            self._probe(drain, pdb, pods)

    def _summary(self, drain: Drain) -> DrainSummary:
        if drain not in self._summaries:
            self._summaries[drain] = drain.summary(self._ctx)
        return self._summaries[drain]

    def _probe(self, drain: Drain, pdb: PDB, pods: list[Pod]) -> None:
        """Asks although the PDB will refuse, like kubectl drain. Some controllers wait for it."""
        ctx = self._ctx
        # A PDB that has just allowed an eviction usually allows the next one by itself.
        sent = ctx.attempts.evictions_under(pdb.key)
        allowed = (last.began_at for _, last in sent if last.result is Result.DONE)
        first_at = 0.0 if pdb.never_allows else max((drain.cordoned_at, *allowed)) + PROBE_EVERY
        for pod in pods if ctx.set_timer(first_at).expired else ():
            last = ctx.attempts.last_eviction(pod.uid)
            if last is None or (
                last.ended_at and ctx.set_timer(last.ended_at + PROBE_EVERY).expired
            ):
                self._evict(drain, pod, pdb, probe=True)

    def _stays_for_now(self, drain: Drain, pod: Pod, pdb: PDB | None) -> bool:
        """Whether to keep a pod that may be evicted, because no node has room for it."""
        if drain.member.has_surge_node:
            return False
        if self._scarce_room.must_stay(drain, pod, pdb):
            return True
        wasteful = pdb is not None and self._might_waste(drain, pod, pdb)
        may_preempt = pod.preempts and not pod.evict and pod.priority > self._room.lowest_priority
        if not (wasteful or may_preempt) or self._room.reserve(pod):
            return False
        if wasteful:
            return True
        if found := self._room.protected_victim(pod):
            drain.pool.report.add(_would_preempt(pod, *found))
        return found is not None

    def _might_waste(self, drain: Drain, pod: Pod, pdb: PDB) -> bool:
        """A pod that a blocked drain leaves Pending uses up a PDB that other drains may need."""
        last = self._ctx.attempts.last_eviction(pod.uid)
        is_the_blocker = pdb.key in drain.stalled_pdbs or (last is not None and last.failed)
        if drain.state is not DrainState.BLOCKED or is_the_blocker:
            return False
        # A PDB or a webhook may be waiting for this very pod to leave. A held pod is not.
        if drain.not_evictable or self._another_drain_needs(drain, pdb.key):
            return True
        return not self._ctx.set_timer(drain.cordoned_at + _KEEP_PODS_FOR).expired

    def _another_drain_needs(self, drain: Drain, pdb: str) -> bool:
        own = (self._summary(each) for each in self._drains if pdb in each.needed_pdbs)
        return any(
            pdb in other.needed_pdbs and other.rank < drain.rank
            for other in (*own, *self._peer_drains)
            if other.running or other.rank.state is DrainState.MOVING
        )


def _would_preempt(pod: Pod, victim: Pod, pdb: PDB) -> Wait:
    message = (
        f"has no room on any other node, so the scheduler would preempt pod {victim.key} for it, "
        f"past PodDisruptionBudget {pdb.key}. Add a node, raise maxSurge, or annotate the pod "
        f'{names.EVICT_ANNOTATION}: "true"'
    )
    return Wait.blocked_by_pod(Reason.POD_WOULD_NOT_FIT, pod, message)
