"""How soon a change in the cluster needs a pass, decided in constant time from the last plan."""

from collections import defaultdict
from dataclasses import replace

from nodepoolset.api.status import Step
from nodepoolset.rollout.drain.allowance import Allowance
from nodepoolset.rollout.drain.drain import Drain, assess
from nodepoolset.rollout.drain.evictions import evict_from_drains
from nodepoolset.rollout.drain.preflight import Preflight
from nodepoolset.rollout.model.actions import Action
from nodepoolset.rollout.model.cluster import ClusterObject
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.deployments import Deployment
from nodepoolset.rollout.model.volumes import Claim, Volume
from nodepoolset.rollout.model.workload import (
    PDB,
    DaemonSet,
    Node,
    Pod,
    PodKind,
    Service,
    daemon_set_workload,
    selects,
)

AT_ONCE = 0.0
SOON = 1.0
"""For a change that affects only the report, or a decision that waits for seconds anyway."""
LATER = 10.0
"""For a change that happens near a drain, and seldom affects it."""
NEVER = float("inf")


class ReconcileTriggers:
    """Valid until the set, its machines or its nodes change, each of which triggers a pass."""

    def __init__(
        self, ctx: PlanContext, drains: list[Drain], preflight: Preflight, *, nodes_patched: bool
    ) -> None:
        self.allowing_pdbs: set[str] = set()
        """The PDBs that may now allow an eviction that a drain is waiting for."""
        self._ctx = ctx
        self._drains = drains
        self._preflight = preflight
        self._nodes_patched = nodes_patched
        self._provider_ids = {member.machine.provider_id for _, member in ctx.members()}
        self._selected = {member.name for pool, member in ctx.members() if pool.in_place}
        rules = (pool.desired.in_place for pool in ctx.pools if pool.desired)
        self._selectors = [each.selector for each in rules if each]
        # A unit that waits has no drain, but its pods and their PDBs decide when it may leave.
        units = (member.name for _, member in ctx.members() if member.in_unit)
        self._namespaces = {p.namespace for n in units for p in ctx.cluster.pods_on(n) if p.gang}
        self._workloads: set[str] = set()
        """Those with no PDB whose last ready replica a drain may be waiting with, or that surge."""
        self._workloads.update(w for p in ctx.pools for t in p.tickets for w in t.pinned or ())
        self._busy = any(pool.ledger.slot or pool.tickets for pool in ctx.pools)
        gates = (gate for pool in ctx.pools if pool.desired for gate in pool.desired.gates)
        self._gated = {daemon_set_workload(gate.daemon_set) for gate in gates if gate.daemon_set}
        self._unavailable = {m.node.name for _, m in ctx.members() if m.node and not m.available}
        self._pdbs: set[str] = set()
        self._drains_by_pdb = defaultdict[str, list[Drain]](list)
        unmatched = (ticket for pool in ctx.pools for ticket in pool.ledger.unmatched_tickets)
        self._awaited: dict[str | None, set[str]] = {t.node: set() for t in unmatched if t.node}
        """For each node that is leaving, the pods that must be gone before its next step."""
        for drain in drains:
            pods = drain.pods_left
            first = [pod for pod in pods if not pod.critical] or pods
            self._awaited[drain.node] = {pod.uid for pod in first}
            for pod in (*pods, *drain.returned):
                self._namespaces.add(pod.namespace)
                self._pdbs.update(pdb.key for pdb in ctx.cluster.pdbs_of(pod))
            if drain.ticket.last_replica_since:
                self._workloads.update(pod.workload for pod in (*drain.to_evict, *drain.returned))
            self._workloads.update(p.workload for p in drain.to_evict if p.uid in drain.surging)
            for key in drain.needed_pdbs if drain.ticket.step is not Step.WAITING else ():
                self._drains_by_pdb[key].append(drain)

    def on_change(self, item: ClusterObject, *, exists: bool) -> float:
        """Returns within how many seconds there must be a pass."""
        on_demand = bool(self._ctx.snapshot.shapes)
        match item:
            case Node():
                if self._is_ours(item) or item.name in self._awaited:
                    return AT_ONCE
                if any(selects(selector, item.labels) for selector in self._selectors):
                    return AT_ONCE
                return SOON if on_demand else LATER if self._awaited else NEVER
            case Volume() | Claim() | Service():
                return SOON if self._awaited else LATER if self._busy else NEVER
            case Deployment():
                near = item.namespace in self._namespaces
                return AT_ONCE if item.workload in self._workloads else LATER if near else NEVER
            case DaemonSet():
                return SOON if self._busy else NEVER
            case Pod() if item.node in self._awaited:
                awaited = self._awaited[item.node]
                if not exists or not item.must_leave:
                    awaited.discard(item.uid)
                return SOON if awaited else AT_ONCE
            case Pod() if item.kind is PodKind.DAEMON and self._judges_a_node_by(item):
                return AT_ONCE if item.ready and item.node in self._unavailable else SOON
            case Pod() if item.workload in self._workloads:
                return AT_ONCE if item.ready else SOON
            case Pod() if on_demand:
                return AT_ONCE if item.placement.demand else SOON
            case PDB() if exists:
                self.check_pdb(item.key)
            case PDB() if item.key in self._drains_by_pdb:
                return AT_ONCE
        if item.namespace not in self._namespaces:
            return NEVER
        pdbs = self._ctx.cluster.pdbs_of(item) if isinstance(item, Pod) else [item]
        return SOON if any(pdb.key in self._pdbs for pdb in pdbs) else LATER

    def _is_ours(self, node: Node) -> bool:
        return node.provider_id in self._provider_ids or node.name in self._selected

    def _judges_a_node_by(self, pod: Pod) -> bool:
        node = self._ctx.cluster.nodes.get(pod.node or "")
        if pod.static and self._selected and self._awaited:
            return node is not None and node.is_control_plane
        ours = node is not None and self._is_ours(node)
        return ours and (pod.workload in self._gated or (self._busy and pod.critical))

    def check_pdb(self, key: str | None) -> None:
        pdb = self._ctx.cluster.pdbs.get(key or "")
        if pdb and pdb.key in self._drains_by_pdb and (pdb.allowed or pdb.always_allows_unhealthy):
            self.allowing_pdbs.add(pdb.key)

    def evictions(self, now: float) -> list[Action]:
        """The evictions that `allowing_pdbs` allow, by the same rules as in a whole pass."""
        # Where room is scarce, pods whose PDB allowed them earlier may have waited for these.
        for drain in {each for key in self.allowing_pdbs for each in self._drains_by_pdb[key]}:
            for key in () if drain.member.has_surge_node else drain.needed_pdbs:
                self.check_pdb(key)
        pdbs, self.allowing_pdbs = self.allowing_pdbs, set()
        ctx = replace(self._ctx, now=now, actions=[], events=[])
        waiting = {drain for key in pdbs for drain in self._drains_by_pdb[key]}
        drains = [assess(ctx, each.pool, each.member, self._preflight) for each in waiting]
        drains.sort(key=lambda drain: drain.rank)
        allowance = Allowance(ctx, self._drains, only=pdbs)
        evict_from_drains(ctx, drains, allowance, nodes_patched=self._nodes_patched)
        return ctx.actions
