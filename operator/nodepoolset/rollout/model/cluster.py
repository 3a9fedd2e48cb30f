"""A workload cluster's objects, indexed for the planner's questions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import TypeVar

from nodepoolset.rollout.model.deployments import Deployment
from nodepoolset.rollout.model.gangs import Gangs
from nodepoolset.rollout.model.neighbours import Load, Neighbours, unfinished
from nodepoolset.rollout.model.volumes import Claim, Volume, Volumes
from nodepoolset.rollout.model.workload import (
    PDB,
    DaemonSet,
    Node,
    Pod,
    PodKind,
    PodPhase,
    Selector,
    Service,
    could_host,
    daemon_set_workload,
    selects,
)

ClusterObject = Node | Pod | PDB | Volume | Claim | DaemonSet | Service | Deployment
_MAX_REMEMBERED = 5000
_T = TypeVar("_T")
_Label = tuple[str, str, str]  # namespace, key, value


class Cluster:
    """Its owner changes it between planning passes, never during one."""

    def __init__(self, items: Iterable[ClusterObject] = ()) -> None:
        self.nodes: dict[str, Node] = {}
        self.pods: dict[str, Pod] = {}
        self.unbound_pods: dict[str, Pod] = {}
        self.pdbs: dict[str, PDB] = {}
        self.daemon_sets: dict[str, DaemonSet] = {}
        self.deployments: dict[str, Deployment] = {}
        """By their pods' `workload`. See `Snapshot.deployments_unread`."""
        self._restarted_for: dict[str, str] = {}
        self.volumes = Volumes()
        self.neighbours = Neighbours(self.pods)
        self.gangs = Gangs()
        self.priorities = Counter[int]()
        """How many pods have each priority."""
        self.deleted_nodes: dict[str, Node] = {}
        """Recently deleted Nodes, by provider ID."""
        self.last_stopped: dict[str, float] = {}
        """For workloads that recently lost a terminating pod, the end of its grace period."""
        self._local_services: dict[str, dict[str, Selector]] = defaultdict(dict)
        self._pods_by_workload: dict[str, dict[str, Pod]] = defaultdict(dict)
        self._critical_by_node: dict[str, list[DaemonSet]] = {}
        """A cache for `critical_daemon_sets`."""
        self._loads: dict[str, Load] = {}
        """A cache for `load_of`."""
        self._missing_by_node: dict[str, list[DaemonSet]] = {}
        """A cache for `missing_daemon_sets`."""
        self.pods_by_demand: dict[str, dict[str, Pod]] = defaultdict(dict)
        """The Pods that have not finished, by the placement group that they select."""
        self._nodes_by_provider: dict[str, dict[str, Node]] = defaultdict(dict)
        self._pods_by_node: dict[str, dict[str, Pod]] = defaultdict(dict)
        self._unready_by_label: dict[_Label, dict[str, Pod]] = defaultdict(dict)
        self._pdbs_by_label: dict[_Label, dict[str, Selector]] = defaultdict(dict)
        self._pdb_keys_by_pod: dict[str, list[str]] = {}
        """A cache for `pdbs_of`."""
        for item in items:
            self.put(item)

    def put(self, item: ClusterObject) -> None:
        known = self.pdbs.get(item.key) if isinstance(item, PDB) else None
        if isinstance(item, PDB) and known and known.selector == item.selector:
            self.pdbs[item.key] = item
            return
        if isinstance(item, DaemonSet) and self.daemon_sets.get(item.key) == item:
            return
        self._unindex(item)
        match item:
            case Node():
                self.nodes[item.name] = item
                self.volumes.count_node(item.labels, +1)
                self._nodes_by_provider[item.provider_id][item.name] = item
            case Pod():
                self.pods[item.uid] = item
                self.neighbours.add(item)
                self._forget_load(item)
                self.priorities[item.priority] += 1
                if item.gang:
                    self.gangs.put(item)
                if item.workload:
                    self._pods_by_workload[item.workload][item.uid] = item
                if item.node:
                    self._pods_by_node[item.node][item.uid] = item
                elif item.phase is PodPhase.PENDING:
                    self.unbound_pods[item.uid] = item
                if not item.ready and item.phase is not PodPhase.FINISHED:
                    for label in _labels_of(item):
                        self._unready_by_label[label][item.uid] = item
                if item.must_leave and (demand := item.placement.demand):
                    self.pods_by_demand[demand][item.uid] = item
            case PDB():
                self.pdbs[item.key] = item
                for label in _index_labels_of(item):
                    self._pdbs_by_label[label][item.key] = item.selector or ()
            case DaemonSet():
                self.daemon_sets[item.key] = item
            case Deployment():
                self.deployments[item.workload] = item
                if item.restarted_for:
                    self._restarted_for[item.workload] = item.restarted_for
            case Service():
                if item.local_selector is not None:
                    self._local_services[item.namespace][item.name] = item.local_selector
            case Volume() | Claim():
                self.volumes.put(item)

    def drop(self, item: ClusterObject) -> None:
        self._unindex(item)
        if isinstance(item, Node) and item.provider_id:
            _remember(self.deleted_nodes, item.provider_id, item)
        elif isinstance(item, Pod) and item.workload and item.ends_by:
            _remember(self.last_stopped, item.workload, item.ends_by)

    def _unindex(self, item: ClusterObject) -> None:
        match item:
            case Node():
                self._critical_by_node.pop(item.name, None)
                self._missing_by_node.pop(item.name, None)
                self._loads.pop(item.name, None)
                if node := self.nodes.pop(item.name, None):
                    _remove_from(self._nodes_by_provider, node.provider_id, node.name)
                    self.volumes.count_node(node.labels, -1)
            case Pod():
                if pod := self.pods.pop(item.uid, None):
                    self.neighbours.remove(pod)
                    self._forget_load(pod)
                    _remove_from(self._pods_by_node, pod.node or "", pod.uid)
                    for label in () if pod.ready else _labels_of(pod):
                        _remove_from(self._unready_by_label, label, pod.uid)
                    _remove_from(self.pods_by_demand, pod.placement.demand or "", pod.uid)
                    _remove_from(self._pods_by_workload, pod.workload, pod.uid)
                    if pod.gang:
                        self.gangs.drop(pod)
                    self.priorities[pod.priority] -= 1
                    self.unbound_pods.pop(pod.uid, None)
                    self._pdb_keys_by_pod.pop(pod.uid, None)
            case PDB():
                self._pdb_keys_by_pod.clear()
                if pdb := self.pdbs.pop(item.key, None):
                    for label in _index_labels_of(pdb):
                        _remove_from(self._pdbs_by_label, label, pdb.key)
            case DaemonSet():
                self._critical_by_node.clear()
                self._missing_by_node.clear()
                self.daemon_sets.pop(item.key, None)
            case Deployment():
                self.deployments.pop(item.workload, None)
                self._restarted_for.pop(item.workload, None)
            case Service():
                _remove_from(self._local_services, item.namespace, item.name)
            case Volume() | Claim():
                self.volumes.drop(item)

    def _forget_load(self, pod: Pod) -> None:
        self._loads.pop(pod.node or "", None)
        if pod.kind is PodKind.DAEMON:
            self._missing_by_node.pop(pod.node or "", None)

    def objects(self) -> list[ClusterObject]:
        services = (
            Service(namespace=namespace, name=name, local_selector=selector)
            for namespace, selectors in self._local_services.items()
            for name, selector in selectors.items()
        )
        kinds = (self.nodes, self.pods, self.pdbs, self.daemon_sets, self.deployments)
        items: list[ClusterObject] = [item for kind in kinds for item in kind.values()]
        return [*items, *self.volumes.by_name.values(), *self.volumes.claims.values(), *services]

    def node_of(self, provider_id: str | None) -> Node | None:
        nodes = self._nodes_by_provider.get(provider_id) if provider_id else None
        if not nodes or len(nodes) == 1:
            return next(iter(nodes.values())) if nodes else None
        # A machine that registered again under another name leaves a dead Node behind.
        return max(nodes.values(), key=lambda node: (node.ready, node.name))

    def pods_on(self, node: str) -> Collection[Pod]:
        return self._pods_by_node.get(node, {}).values()

    def load_of(self, node: str) -> Load:
        if (load := self._loads.get(node)) is None:
            load = self._loads[node] = Load().plus(unfinished(self.pods_on(node)))
        return load

    def pods_to_drain(self, node: str | None) -> list[Pod]:
        return [pod for pod in self.pods_on(node or "") if pod.must_leave]

    def runs_a_gang(self, node: str) -> bool:
        return bool(self.gangs) and any(map(self.gangs.has, self.pods_on(node)))

    def pods_of(self, workload: str) -> Collection[Pod]:
        return self._pods_by_workload.get(workload, {}).values()

    def pods_being_replaced(self) -> list[Pod]:
        """Those for which the operator has restarted a Deployment."""
        return [self.pods[uid] for uid in self._restarted_for.values() if uid in self.pods]

    def daemon_pod(self, daemon_set: str, node: str) -> Pod | None:
        """That DaemonSet's pod on the node. While it is being updated, the one that is ready."""
        workload = daemon_set_workload(daemon_set)
        pods = [pod for pod in self.pods_on(node) if pod.workload == workload]
        return max(pods, key=lambda pod: (pod.healthy, pod.created), default=None)

    def ready_daemons(self, node: str) -> set[str]:
        """The workloads of the ready DaemonSet pods on the node."""
        daemon = PodKind.DAEMON
        return {pod.workload for pod in self.pods_on(node) if pod.kind is daemon and pod.healthy}

    def critical_daemon_sets(self, node: Node) -> list[DaemonSet]:
        """The critical DaemonSets that should have a pod on the node."""
        if (found := self._critical_by_node.get(node.name)) is None:
            found = self._critical_by_node[node.name] = [
                each
                for each in self.daemon_sets.values()
                if each.critical and could_host(node, each.placement)
            ]
        return found

    def missing_daemon_sets(self, node: Node) -> list[DaemonSet]:
        """The DaemonSets that should have a pod on the node, and have none there yet."""
        if (found := self._missing_by_node.get(node.name)) is None:
            present = {pod.workload for pod in unfinished(self.pods_on(node.name))}
            found = self._missing_by_node[node.name] = [
                each
                for key, each in self.daemon_sets.items()
                if daemon_set_workload(key) not in present and could_host(node, each.placement)
            ]
        return found

    def is_local_endpoint(self, pod: Pod) -> bool:
        """A load balancer reaches the pod only through the pod's own node."""
        selectors = self._local_services.get(pod.namespace, {}).values()
        return pod.healthy and any(selects(selector, pod.labels) for selector in selectors)

    def pdbs_of(self, pod: Pod) -> list[PDB]:
        if (keys := self._pdb_keys_by_pod.get(pod.uid)) is None:
            keys = self._pdb_keys_by_pod[pod.uid] = [
                key
                for label in _labels_of(pod)
                if (found := self._pdbs_by_label.get(label))
                for key, selector in found.items()
                if selects(selector, pod.labels)
            ]
            if self.pods.get(pod.uid) is not pod:
                del self._pdb_keys_by_pod[pod.uid]
        return [self.pdbs[key] for key in keys]

    def pdbs_charging(self, pod: Pod) -> list[PDB]:
        """Those of which the pod's eviction would use a disruption."""
        return [pdb for pdb in self.pdbs_of(pod) if pdb.charges(pod)]

    def pdb_to_ask(self, pod: Pod) -> PDB | None:
        """For a pod that can be evicted, and so has no second PDB."""
        return next(iter(self.pdbs_charging(pod)), None)

    def unready_under(self, pdb: PDB) -> list[Pod]:
        listed = (self._unready_by_label.get(label, {}) for label in _index_labels_of(pdb))
        pods = (pod for entries in listed for pod in entries.values())
        found = (p for p in pods if not p.terminating and selects(pdb.selector or (), p.labels))
        return sorted(found, key=lambda pod: pod.name)


def _labels_of(pod: Pod) -> list[_Label]:
    return [(pod.namespace, key, value) for key, value in (("", ""), *pod.labels.items())]


def _index_labels_of(pdb: PDB) -> set[_Label]:
    """Every pod that the PDB selects has exactly one of these. Every pod has the empty label."""
    if pdb.selector is None:
        return set()
    for key, operator, values in pdb.selector:
        if operator == "In":
            return {(pdb.namespace, key, value) for value in values}
    return {(pdb.namespace, "", "")}


def _remember(recent: dict[str, _T], key: str, value: _T) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > _MAX_REMEMBERED:
        del recent[next(iter(recent))]


_K = TypeVar("_K")


def _remove_from(index: dict[_K, dict[str, _T]], heading: _K, key: str) -> None:
    if entries := index.get(heading):
        entries.pop(key, None)
        if not entries:
            del index[heading]
