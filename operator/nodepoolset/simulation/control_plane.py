"""Kubernetes in memory: the API server, the scheduler, the kubelets and the controllers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from nodepoolset.api.status import Reason
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.actions import Evict, MarkNode, Tell
from nodepoolset.rollout.cluster import Cluster, Thing
from nodepoolset.rollout.workload import Node, Pod, PodKind, PodPhase, selects
from nodepoolset.simulation.agenda import Agenda
from nodepoolset.simulation.apps import NEVER, App, BudgetRule
from nodepoolset.simulation.scheduler import place

_REACTION_TIME = 0.05
_PODS_OUTLIVE_THEIR_NODE = 46.0

Watcher = Callable[[Thing, bool], None]
"""Called with each thing that changes, and whether it still exists."""


class ControlPlane:
    def __init__(self, agenda: Agenda) -> None:
        self.cluster = Cluster()
        self.apps: list[App] = []
        self.rules: list[BudgetRule] = []
        self.owners: dict[str, App] = {}
        self.watchers: list[Watcher] = []
        self.admit_eviction: Callable[[Pod], str | None] = lambda pod: None
        """An admission rule. It returns its words of denial, or None."""
        self.told: list[Tell] = []
        self._agenda = agenda
        self._serial = count(1)
        self._reacting = False

    def add_node(self, node: Node) -> None:
        self._put(replace(node, version=str(next(self._serial))))

    def change_node(self, name: str, **changes: Any) -> None:
        before = self.cluster.nodes[name]
        self.add_node(replace(before, **changes))
        if not before.ready:
            for pod in self.cluster.pods_on(name):
                self._stop_if_able(pod)

    def delete_node(self, name: str) -> None:
        self._drop(self.cluster.nodes[name])
        for pod in self.cluster.pods_on(name):
            self._agenda.after(_PODS_OUTLIVE_THEIR_NODE, partial(self.delete_pod, pod.uid))

    def add_pod(self, app: App, node: str | None = None) -> Pod:
        uid = f"{app.name}-{next(self._serial)}"
        self.owners[uid] = app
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
            apart_by=tuple(app.apart_by),
        )
        self._put(pod)
        if node:
            self._bind(pod, node)
        return self.cluster.pods[uid]

    def change_pod(self, uid: str, **changes: Any) -> None:
        self._put(replace(self.cluster.pods[uid], **changes))

    def delete_pod(self, uid: str) -> None:
        if pod := self.cluster.pods.get(uid):
            self._drop(pod)

    def pods_of(self, app: App) -> list[Pod]:
        return [pod for pod in self.cluster.pods.values() if self.owners[pod.uid] is app]

    def patch(self, change: MarkNode) -> None:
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
        )

    def evict(self, eviction: Evict) -> None:
        pod = self.cluster.pods.get(eviction.uid)
        if pod is None or pod.terminating:
            return
        if words := self.admit_eviction(pod):
            raise Failed(Reason.EVICTION_DENIED, words)
        budgets = self.cluster.budgets_of(pod) if pod.phase is PodPhase.RUNNING else []
        if len(budgets) > 1 or any(each.charges(pod) and each.allowed <= 0 for each in budgets):
            raise RetryAfter("the eviction would break a budget")
        app = self.owners[pod.uid]
        self.change_pod(pod.uid, ends_by=self._agenda.now + app.grace_period)
        self._stop_if_able(self.cluster.pods[pod.uid])

    def _stop_if_able(self, pod: Pod) -> None:
        node, takes = self.cluster.nodes.get(pod.node or ""), self.owners[pod.uid].stop_time
        if pod.terminating and node and node.ready and takes < NEVER:
            self._agenda.after(takes, partial(self.delete_pod, pod.uid))

    def react(self) -> None:
        """Has the controllers look again, after a change to `apps` or `rules`."""
        if not self._reacting:
            self._reacting = True
            self._agenda.after(_REACTION_TIME, self._reconcile)

    def _reconcile(self) -> None:
        for app in self.apps:
            pods = self.pods_of(app)
            if app.kind is PodKind.DAEMON:
                for name in sorted(self.cluster.nodes.keys() - {pod.node for pod in pods}):
                    self.add_pod(app, name)
            elif app.kind is PodKind.MANAGED:
                alive = sum(pod.must_leave and not pod.terminating for pod in pods)
                for _ in range(app.replicas - alive):
                    self.add_pod(app)
        for pod in [pod for pod in self.cluster.pods.values() if pod.node is None]:
            self._schedule(pod)
        self._update_budgets()
        self._reacting = False

    def _schedule(self, pod: Pod) -> None:
        found = place(self.owners[pod.uid], self.cluster, self.owners)
        if isinstance(found, Node):
            self._bind(pod, found.name)
        elif found != pod.trouble:
            self.change_pod(pod.uid, trouble=found)

    def _bind(self, pod: Pod, node: str) -> None:
        app = self.owners[pod.uid]
        self.change_pod(pod.uid, node=node, phase=PodPhase.RUNNING, trouble=app.failure)
        if not app.failure and app.start_time < NEVER:
            self._agenda.after(app.start_time, partial(self._start, pod.uid))

    def _start(self, uid: str) -> None:
        pod = self.cluster.pods.get(uid)
        if pod and not pod.terminating and pod.node in self.cluster.nodes:
            self.change_pod(uid, ready=True, changed=self._agenda.now)

    def _update_budgets(self, changed: Pod | None = None) -> None:
        for rule in self.rules:
            if changed and not _covers(rule, changed):
                continue
            pods = [pod for pod in self.cluster.pods.values() if _covers(rule, pod)]
            budget = rule.status(
                pods=len(pods),
                scale=sum(app.replicas for app in {self.owners[pod.uid] for pod in pods}),
                healthy=sum(pod.healthy for pod in pods),
            )
            before = self.cluster.budgets.get(budget.key)
            if before is None or replace(before, version="") != budget:
                self._put(replace(budget, version=str(next(self._serial))))
        if changed is None:
            kept = {f"{rule.namespace}/{rule.name}" for rule in self.rules}
            for key in sorted(self.cluster.budgets.keys() - kept):
                self._drop(self.cluster.budgets[key])

    def _put(self, thing: Thing) -> None:
        self.cluster.put(thing)
        self._announce(thing, exists=True)

    def _drop(self, thing: Thing) -> None:
        self.cluster.drop(thing)
        self._announce(thing, exists=False)

    def _announce(self, thing: Thing, *, exists: bool) -> None:
        for watcher in self.watchers:
            watcher(thing, exists)
        if isinstance(thing, Pod):
            self._update_budgets(thing)
        self.react()


def _covers(rule: BudgetRule, pod: Pod) -> bool:
    if rule.selector is None or rule.namespace != pod.namespace:
        return False
    return selects(rule.selector, pod.labels)
