"""Kubernetes in memory: the API server, the scheduler, the kubelets and the controllers."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from nodepoolset.api.status import Reason
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.actions import Evict, PatchNode, RecordPodEvent
from nodepoolset.rollout.model.cluster import Cluster, ClusterObject
from nodepoolset.rollout.model.deployments import Deployment
from nodepoolset.rollout.model.readings import Query
from nodepoolset.rollout.model.volumes import Claim, Volume
from nodepoolset.rollout.model.workload import (
    CRITICAL_PRIORITY,
    DaemonSet,
    Node,
    Pod,
    PodKind,
    PodPhase,
    Service,
    could_host,
    selects,
)
from nodepoolset.simulation.agenda import Agenda
from nodepoolset.simulation.apps import NEVER, App, PDBSpec
from nodepoolset.simulation.deployments import DeploymentController
from nodepoolset.simulation.gangs import GangController
from nodepoolset.simulation.jobs import JobController
from nodepoolset.simulation.scheduler import place

_REACTION_TIME = 0.05
_PODS_OUTLIVE_THEIR_NODE = 46.0
_NO_REQUESTS = {"replace": False, "retry_update": "", "accept_update": ""}

Watcher = Callable[[ClusterObject, bool], None]
"""Called with each object that changes, and whether it still exists."""


class ControlPlane:
    def __init__(self, agenda: Agenda) -> None:
        self.cluster = Cluster()
        self.apps: list[App] = []
        self.rules: list[PDBSpec] = []
        self.owners: dict[str, App] = {}
        self.watchers: list[Watcher] = []
        self.admit_eviction: Callable[[Pod], str | None] = lambda pod: None
        """An admission rule. It returns its denial message, or None."""
        self.pod_events: list[RecordPodEvent] = []
        self.evictions = 0
        self.gangs = GangController(agenda, self.cluster, self._stop)
        self.jobs = JobController(agenda)
        self.deployments = DeploymentController(self.cluster, self._put_deployment, self._stop)
        self.answer_query: Callable[[Query], tuple[float, ...] | str] = lambda query: ()
        """Prometheus. It returns the query's values, or why there are none."""
        self._pods_of = defaultdict[App, dict[str, Pod]](dict)
        self._covered = defaultdict[PDBSpec, dict[str, Pod]](dict)
        self._rules_of: dict[str, list[PDBSpec]] = {}
        self._unbound: dict[str, Pod] = {}
        self._known_rules: list[PDBSpec] = []
        self._changed_apps: dict[App, None] = {}
        self._agenda = agenda
        self._serial = count(1)
        self._reacting = False
        self._everything_changed = True

    def add_node(self, node: Node) -> None:
        since = None if node.ready else node.unready_since or self._agenda.now
        self._put(replace(node, version=str(next(self._serial)), unready_since=since))

    def change_node(self, name: str, **changes: Any) -> None:
        before = self.cluster.nodes[name]
        self.add_node(replace(before, **changes))
        if not before.ready:
            for pod in self.cluster.pods_on(name):
                self._stop_if_able(pod)
                if not pod.ready and not pod.trouble:
                    self._start_if_able(pod)

    def restart_pods_on(self, name: str) -> None:
        for pod in [pod for pod in self.cluster.pods_on(name) if pod.ready]:
            self.change_pod(pod.uid, ready=False, changed=self._agenda.now)
            self._start_if_able(self.cluster.pods[pod.uid])

    def delete_node(self, name: str) -> None:
        self._drop(self.cluster.nodes[name])
        for pod in self.cluster.pods_on(name):
            self._agenda.after(_PODS_OUTLIVE_THEIR_NODE, partial(self.delete_pod, pod.uid))

    def add(self, item: Volume | Claim | DaemonSet | Service) -> None:
        self._put(item)

    def delete(self, item: Volume | Claim | DaemonSet | Service) -> None:
        self._drop(item)

    def add_pod(self, app: App, node: str | None = None) -> Pod:
        uid = f"{app.name}-{next(self._serial)}"
        self.owners[uid] = app
        in_use = {pod.claims for pod in self._pods_of[app].values()} if app.claims else ()
        pod = Pod(
            namespace=app.namespace,
            name=uid,
            uid=uid,
            labels=app.labels,
            kind=app.kind,
            phase=PodPhase.PENDING,
            ready=False,
            created=self._agenda.now,
            changed=self._agenda.now,
            evict=app.evict,
            priority=app.priority,
            placement=app.placement,
            requests={"cpu": app.cpu, **app.extras},
            constraints=app.pod_constraints(),
            workload=app.workload,
            gang=app.gang,
            claims=next((each for each in app.claims if each not in in_use), ()),
            runs_to_completion=app.runs_to_completion,
            do_not_disrupt=app.do_not_disrupt,
        )
        self._put(pod)
        if node:
            self._bind(pod, node)
        return self.cluster.pods[uid]

    def take_over(self, app: App, pods: Iterable[Pod]) -> None:
        self.apps.append(app)
        for pod in pods:
            self.owners[pod.uid] = app
            self._put(pod)
            if pod.node and not pod.ready and not pod.trouble:
                self._start_if_able(pod)

    def change_pod(self, uid: str, **changes: Any) -> None:
        self._put(replace(self.cluster.pods[uid], **changes))

    def delete_pod(self, uid: str) -> None:
        if pod := self.cluster.pods.get(uid):
            self._drop(pod)

    def pods_of(self, app: App) -> list[Pod]:
        return list(self._pods_of[app].values())

    def patch(self, change: PatchNode) -> None:
        node = self.cluster.nodes.get(change.node)
        if node is None or node.version != change.version:
            raise RetryAfter("the node has changed")
        labels = {**node.labels, **change.labels}
        self.change_node(
            node.name,
            labels={key: value for key, value in labels.items() if value is not None},
            taints=change.taints,
            unschedulable=change.unschedulable,
            shielded=change.shielded,
            marks=change.marks,
            **(_NO_REQUESTS if change.clears_requests else {}),
        )

    def evict(self, eviction: Evict) -> None:
        pod = self.cluster.pods.get(eviction.uid)
        if pod is None or pod.terminating:
            return
        if denial := self.admit_eviction(pod):
            raise Failed(Reason.EVICTION_DENIED, denial)
        pdbs = self.cluster.pdbs_of(pod) if pod.phase is PodPhase.RUNNING else []
        if len(pdbs) > 1 or any(each.charges(pod) and each.allowed <= 0 for each in pdbs):
            raise RetryAfter("the eviction would violate a PDB")
        self.evictions += pod.node in self.cluster.nodes
        self._stop(pod)

    def _stop(self, pod: Pod) -> None:
        if pod.node is None:
            self._drop(pod)
            return
        self.change_pod(pod.uid, ends_by=self._agenda.now + self.owners[pod.uid].grace_period)
        self._stop_if_able(self.cluster.pods[pod.uid])

    def _put_deployment(self, deployment: Deployment) -> None:
        for pod in self.cluster.pods_of(deployment.workload):
            self._changed_apps[self.owners[pod.uid]] = None
        self._put(deployment)

    def _stop_if_able(self, pod: Pod) -> None:
        node, takes = self.cluster.nodes.get(pod.node or ""), self.owners[pod.uid].stop_time
        if pod.terminating and node and node.ready and takes < NEVER:
            self._agenda.after(takes, partial(self.delete_pod, pod.uid))

    def react(self) -> None:
        """Has the controllers look again, after a change to `apps` or `rules`."""
        self._everything_changed = True
        self._react()

    def _react(self) -> None:
        if not self._reacting:
            self._reacting = True
            self._agenda.after(_REACTION_TIME, self._reconcile)

    def _reconcile(self) -> None:
        everything, self._everything_changed = self._everything_changed, False
        changed, self._changed_apps = self._changed_apps, {}
        for app in self.apps:
            if app.kind is PodKind.DAEMON:
                self._run_daemon_set(app)
            elif app.gang in self.gangs.stopping:
                continue
            elif app.kind is PodKind.MANAGED and (everything or app in changed):
                pods = [
                    pod for pod in self.pods_of(app) if pod.must_leave or app.runs_to_completion
                ]
                pods = self.deployments.reconcile(app, pods)
                alive = sum(bool(app.claims) or not pod.terminating for pod in pods)
                for _ in range(app.replicas - alive):
                    self.add_pod(app)
        for pod in list(self._unbound.values()):
            self._schedule(pod)
        if everything:
            self._load_rules()
        self._reacting = False

    def _run_daemon_set(self, app: App) -> None:
        critical = app.priority >= CRITICAL_PRIORITY
        wanted = DaemonSet(
            namespace=app.namespace,
            name=app.name,
            placement=app.placement,
            critical=critical,
            requests={"cpu": app.cpu, **app.extras},
        )
        if self.cluster.daemon_sets.get(wanted.key) != wanted:
            self._put(wanted)
        for name in sorted(self.cluster.nodes.keys() - {pod.node for pod in self.pods_of(app)}):
            if could_host(self.cluster.nodes[name], app.placement):
                self.add_pod(app, name)

    def _schedule(self, pod: Pod) -> None:
        found = place(self.cluster, pod, self.pods_of(self.owners[pod.uid]))
        if isinstance(found, Node):
            self._bind(pod, found.name)
        elif found != pod.trouble:
            self.change_pod(pod.uid, trouble=found)

    def _bind(self, pod: Pod, node: str) -> None:
        app = self.owners[pod.uid]
        failure = app.failure_on(self.cluster.nodes.get(node))
        self.change_pod(pod.uid, node=node, phase=PodPhase.RUNNING, trouble=failure)
        self._start_if_able(self.cluster.pods[pod.uid])

    def _start_if_able(self, pod: Pod) -> None:
        app = self.owners[pod.uid]
        if pod.phase is not PodPhase.FINISHED and not pod.trouble and app.start_time < NEVER:
            self._agenda.after(app.start_time, partial(self._start, pod.uid))

    def _start(self, uid: str) -> None:
        pod = self.cluster.pods.get(uid)
        node = self.cluster.nodes.get(pod.node or "") if pod else None
        if pod and not pod.terminating and node and node.ready:
            self.change_pod(uid, phase=PodPhase.RUNNING, ready=True, changed=self._agenda.now)

    def _load_rules(self) -> None:
        self._known_rules = list(self.rules)
        self._rules_of.clear()
        self._covered.clear()
        for pod in self.cluster.pods.values():
            self._index_rules(pod, exists=True)
        for rule in self.rules:
            self._update_pdb(rule)
        kept = {f"{rule.namespace}/{rule.name}" for rule in self.rules}
        for key in sorted(self.cluster.pdbs.keys() - kept):
            self._drop(self.cluster.pdbs[key])

    def _index_rules(self, pod: Pod, *, exists: bool) -> list[PDBSpec]:
        if pod.uid not in self._rules_of:
            self._rules_of[pod.uid] = [rule for rule in self._known_rules if _covers(rule, pod)]
        for rule in self._rules_of[pod.uid]:
            _keep(self._covered[rule], pod, exists)
        return self._rules_of[pod.uid]

    def _update_pdb(self, rule: PDBSpec) -> None:
        pods = self._covered[rule].values()
        scaled = {self.owners[pod.uid] for pod in pods if pod.kind is PodKind.MANAGED}
        pdb = rule.status(
            pods=len(pods),
            scale=sum(app.replicas for app in scaled),
            healthy=sum(pod.healthy for pod in pods),
        )
        before = self.cluster.pdbs.get(pdb.key)
        if before is None or replace(before, version="") != pdb:
            self._put(replace(pdb, version=str(next(self._serial))))

    def _put(self, item: ClusterObject) -> None:
        self.cluster.put(item)
        self._announce(item, exists=True)

    def _drop(self, item: ClusterObject) -> None:
        self.cluster.drop(item)
        self._announce(item, exists=False)

    def _announce(self, item: ClusterObject, *, exists: bool) -> None:
        if isinstance(item, Pod):
            app = self.owners[item.uid]
            self._changed_apps[app] = None
            if item.gang and self.gangs.on_change(item, exists=exists):
                self._changed_apps |= {each: None for each in self.apps if each.gang == item.gang}
            _keep(self._pods_of[app], item, exists)
            _keep(self._unbound, item, exists and item.node is None)
        for watcher in self.watchers:
            watcher(item, exists)
        if isinstance(item, Pod):
            for rule in self._index_rules(item, exists=exists):
                self._update_pdb(rule)
        self._react()


def _keep(pods: dict[str, Pod], pod: Pod, wanted: bool) -> None:
    if wanted:
        pods[pod.uid] = pod
    else:
        pods.pop(pod.uid, None)


def _covers(rule: PDBSpec, pod: Pod) -> bool:
    if rule.selector is None or rule.namespace != pod.namespace:
        return False
    return selects(rule.selector, pod.labels)
