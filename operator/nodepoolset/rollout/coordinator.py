"""The drain coordinator: lets the sets of one workload cluster see each other's drains.

Sets are grouped by the cluster's UID, since they may reach it with different credentials. All sets
plan in one thread, and each publishes its plan before it stores or does anything. So no two sets
can decide to use the same disruption.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from nodepoolset.api.status import Status
from nodepoolset.rollout.model.member import LEAVING, may_stop_pods
from nodepoolset.rollout.model.peers import (
    DrainState,
    DrainSummary,
    Outlook,
    Peer,
    Rank,
    Removal,
    SharedHooks,
)


@dataclass(frozen=True, slots=True)
class _Entry:
    peer: Peer
    on_change: Callable[[], None] | None


class Coordinator:
    def __init__(self) -> None:
        self._clusters = defaultdict[str, dict[str, _Entry]](dict)
        self._cluster_of: dict[str, str] = {}

    def peers_of(self, set_uid: str, cluster_uid: str) -> list[Peer]:
        entries = self._clusters.get(cluster_uid, {})
        return [entry.peer for uid, entry in entries.items() if uid != set_uid]

    def publish(
        self,
        set_uid: str,
        cluster_uid: str,
        peer: Peer,
        on_change: Callable[[], None] | None = None,
    ) -> None:
        """While this set has pods to move, `on_change` tells it of the others' changes."""
        if self._cluster_of.get(set_uid, cluster_uid) != cluster_uid:
            self.withdraw(set_uid)
        entries = self._clusters[cluster_uid]
        before = entries.get(set_uid)
        entries[set_uid], self._cluster_of[set_uid] = _Entry(peer, on_change), cluster_uid
        if before is None or before.peer != peer:
            self._notify(cluster_uid, set_uid)

    def publish_stored(self, set_uid: str, status: Status) -> None:
        """For a set that has no plan: after a restart, or while it has no snapshot."""
        if status.cluster_uid:
            self.publish(set_uid, status.cluster_uid, _peer_from(set_uid, status))

    def withdraw(self, set_uid: str) -> None:
        if (cluster_uid := self._cluster_of.pop(set_uid, None)) is not None:
            del self._clusters[cluster_uid][set_uid]
            self._notify(cluster_uid, set_uid)
            if not self._clusters[cluster_uid]:
                del self._clusters[cluster_uid]

    def _notify(self, cluster_uid: str, changed: str) -> None:
        for uid, entry in self._clusters[cluster_uid].items():
            if uid != changed and entry.on_change and not all(d.empty for d in entry.peer.drains):
                entry.on_change()


def _peer_from(set_uid: str, status: Status) -> Peer:
    """Its removals still count. Its drains evict nothing, so no other drain waits for them."""
    ledgers = [pool.ledger for pool in status.pools if pool.ledger]
    stored = (ticket for ledger in ledgers for ticket in ledger.tickets)
    leaving = [ticket for ticket in stored if ticket.node and ticket.step in LEAVING]
    return Peer(
        drains=tuple(
            DrainSummary(
                set_uid=set_uid,
                node=t.node or "",
                step=t.step,
                rank=Rank(DrainState.BLOCKED, t.since, t.token),
            )
            for t in leaving
        ),
        removals=tuple(Removal(t, machine_gone=True) for t in leaving if may_stop_pods(t)),
        gets_a_node=False,
        hooks=SharedHooks.of(run for ledger in ledgers for run in ledger.hook_runs or ()),
        outlook=lambda: Outlook({ticket.node or "" for ticket in leaving}, []),
    )
