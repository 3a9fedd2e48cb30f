"""The disruptions that are in flight in the cluster, and how many more each PDB allows."""

from collections import Counter
from collections.abc import Iterator

from nodepoolset.api.status import Ticket
from nodepoolset.rollout.drain.drain import Drain
from nodepoolset.rollout.model.actions import Evict
from nodepoolset.rollout.model.attempts import Attempt, Result
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import may_stop_pods
from nodepoolset.rollout.model.peers import Peer, Removal
from nodepoolset.rollout.model.provider import MachineState
from nodepoolset.rollout.model.workload import CORDON, PDB, Pod


def removals_of(ctx: PlanContext, drains: list[Drain]) -> list[Removal]:
    unmatched = (ticket for pool in ctx.pools for ticket in pool.ledger.unmatched_tickets)
    removals = [Removal(ticket, machine_gone=True) for ticket in unmatched]
    removals += (Removal(d.ticket, d.member.machine.state is MachineState.DELETING) for d in drains)
    return [removal for removal in removals if may_stop_pods(removal.ticket)]


class Allowance:
    """A PDB's disruptionsAllowed, less what its status cannot show yet, over all sets."""

    def __init__(self, ctx: PlanContext, drains: list[Drain], only: set[str] | None = None) -> None:
        """With `only`, other PDBs allow nothing, since an older drain may have the first claim."""
        self._only = only
        self._ctx = ctx
        peers = [peer for peer in ctx.snapshot.peers() if peer.drains or peer.removals]
        self._attempts = [ctx.attempts, *(peer.attempts for peer in peers)]
        self._used = Counter[str]()
        self._unobserved: dict[str, int] = {}
        self._disrupted: set[str] = set()
        self._reserved: set[str] = set()
        self._for_removal = Counter[tuple[str | None, str]]()
        removals = [*removals_of(ctx, drains), *(each for peer in peers for each in peer.removals)]
        self._removals = removals
        for pod in (pod for each in removals for pod in _stopping_with(each, ctx.cluster)):
            if pod.healthy:
                self.reserve(pod)
                self._for_removal.update((pod.node, pdb.key) for pdb in ctx.cluster.pdbs_of(pod))
        # Its new pod raises what the PDB allows, just before the Deployment stops this one.
        for pod in ctx.cluster.pods_being_replaced() if drains else ():
            if pod.healthy and not any(drain.evicts(pod) for drain in drains):
                self.reserve(pod)
        for eviction in (each for peer in peers for each in _not_yet_started(peer)):
            self._disrupted.add(eviction.uid)
            if eviction.pdb:
                self._used[eviction.pdb] += 1

    @property
    def between_passes(self) -> bool:
        """No status is stored then, and so no Event is recorded."""
        return self._only is not None

    def left(self, pdb: PDB, *, on: str = "") -> int:
        """The removal of a node waits for the evictions `on` it, so it keeps nothing from them."""
        key = pdb.key
        excluded = self._only is not None and key not in self._only
        if excluded or not pdb.current or pdb.allowed <= 0:
            return 0
        if key not in self._unobserved:
            sent = (each for attempts in self._attempts for each in attempts.evictions_under(key))
            self._unobserved[key] = sum(self._is_unobserved(pdb, *each) for each in sent)
        return pdb.allowed - self._unobserved[key] - self._used[key] + self._for_removal[on, key]

    def may_probe(self, pdb: PDB) -> bool:
        """A probe may succeed, and so could take the disruption that a removal relies on."""
        refuses = pdb.current and pdb.allowed <= 0
        return refuses and self._only is None and pdb.key not in self._reserved

    def use(self, pod: Pod, pdb: PDB | None) -> None:
        """The pod is evicted in this pass."""
        self._disrupted.add(pod.uid)
        if pdb:
            self._used[pdb.key] += 1

    def reserve(self, pod: Pod) -> None:
        """The pod will stop without an eviction, so its PDBs are not asked."""
        self._disrupted.add(pod.uid)
        for pdb in self._ctx.cluster.pdbs_of(pod):
            self._used[pdb.key] += 1
            self._reserved.add(pdb.key)

    def nodes_ahead_of(self, ticket: Ticket) -> tuple[str, ...]:
        """Those of older removals, and of removals that the provider may have accepted."""

        def is_ahead(other: Ticket) -> bool:
            calls = (attempts.last_removal(other) for attempts in self._attempts)
            accepted = any(last and last.may_have_effect(self._ctx.now) for last in calls)
            return accepted or (other.since, other.token) < (ticket.since, ticket.token)

        others = (each for each in self._removals if each.ticket.node not in (None, ticket.node))
        return tuple(
            sorted(r.ticket.node or "" for r in others if r.machine_gone or is_ahead(r.ticket))
        )

    def add_removal(self, ticket: Ticket) -> None:
        """It became irrevocable in this pass."""
        self._removals.append(Removal(ticket, machine_gone=False))

    def is_disrupted(self, pod: Pod) -> bool:
        """Whether the pod is about to stop, although the cache may still show it healthy."""
        now = self._ctx.now
        return pod.uid in self._disrupted or any(
            attempts.is_being_evicted(pod.uid, now) for attempts in self._attempts
        )

    def _is_unobserved(self, pdb: PDB, eviction: Evict, last: Attempt) -> bool:
        if last.result is Result.DONE and eviction.pdb_version == pdb.version:
            # If the pod was already gone, the PDB will never show the eviction.
            return not self._ctx.set_timer(last.repeat_at).expired
        return last.result is Result.RUNNING and eviction.name not in pdb.disrupted


def _stopping_with(removal: Removal, cluster: Cluster) -> Iterator[Pod]:
    residents = removal.ticket.residents
    for pod in cluster.pods_to_drain(removal.ticket.node):
        # A machine is not removed until every pod that did not come back has been evicted.
        returned = residents is not None and pod.placement.tolerates(CORDON)
        if pod.uid not in (residents or ()) and (returned or removal.machine_gone):
            yield pod


def _not_yet_started(peer: Peer) -> Iterator[Evict]:
    for eviction in peer.evictions:
        last = peer.attempts.last_eviction(eviction.uid)
        if last is None or last.began_at < peer.planned_at - 0.001:  # a plan's time is rounded
            yield eviction
