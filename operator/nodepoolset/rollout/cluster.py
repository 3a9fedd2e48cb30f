"""A workload cluster's Nodes, Pods and budgets, indexed for the planner's questions."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TypeVar

from nodepoolset.rollout.workload import Budget, Node, Pod, PodPhase, Selector, selects

Thing = Node | Pod | Budget
_T = TypeVar("_T")
_Label = tuple[str, str, str]  # namespace, key, value


class Cluster:
    """Its owner changes it between planning passes, never during one."""

    def __init__(self, things: Iterable[Thing] = ()) -> None:
        self.nodes: dict[str, Node] = {}
        self.pods: dict[str, Pod] = {}
        self.budgets: dict[str, Budget] = {}
        self.pods_by_demand: dict[str, dict[str, Pod]] = defaultdict(dict)
        """The Pods that have yet to end, by the placement group that they select."""
        self._nodes_by_provider: dict[str, dict[str, Node]] = defaultdict(dict)
        self._pods_by_node: dict[str, dict[str, Pod]] = defaultdict(dict)
        self._unready_by_label: dict[_Label, dict[str, Pod]] = defaultdict(dict)
        self._budgets_by_label: dict[_Label, dict[str, Selector]] = defaultdict(dict)
        self._budget_keys_by_pod: dict[str, list[str]] = {}
        """Filled as it is asked for."""
        for thing in things:
            self.put(thing)

    def put(self, thing: Thing) -> None:
        known = self.budgets.get(thing.key) if isinstance(thing, Budget) else None
        if isinstance(thing, Budget) and known and known.selector == thing.selector:
            self.budgets[thing.key] = thing
            return
        self.drop(thing)
        match thing:
            case Node():
                self.nodes[thing.name] = thing
                self._nodes_by_provider[thing.provider_id][thing.name] = thing
            case Pod():
                self.pods[thing.uid] = thing
                if thing.node:
                    self._pods_by_node[thing.node][thing.uid] = thing
                if not thing.ready and thing.phase is not PodPhase.FINISHED:
                    for label in _labels_of(thing):
                        self._unready_by_label[label][thing.uid] = thing
                if thing.must_leave and (demand := thing.placement.demand):
                    self.pods_by_demand[demand][thing.uid] = thing
            case Budget():
                self.budgets[thing.key] = thing
                for label in _labels_that_lead_to(thing):
                    self._budgets_by_label[label][thing.key] = thing.selector or ()

    def drop(self, thing: Thing) -> None:
        match thing:
            case Node():
                if node := self.nodes.pop(thing.name, None):
                    _unlist(self._nodes_by_provider, node.provider_id, node.name)
            case Pod():
                if pod := self.pods.pop(thing.uid, None):
                    _unlist(self._pods_by_node, pod.node or "", pod.uid)
                    for label in () if pod.ready else _labels_of(pod):
                        _unlist(self._unready_by_label, label, pod.uid)
                    _unlist(self.pods_by_demand, pod.placement.demand or "", pod.uid)
                    self._budget_keys_by_pod.pop(pod.uid, None)
            case Budget():
                self._budget_keys_by_pod.clear()
                if budget := self.budgets.pop(thing.key, None):
                    for label in _labels_that_lead_to(budget):
                        _unlist(self._budgets_by_label, label, budget.key)

    def node_of(self, provider_id: str | None) -> Node | None:
        nodes = self._nodes_by_provider.get(provider_id) if provider_id else None
        if not nodes or len(nodes) == 1:
            return next(iter(nodes.values())) if nodes else None
        # A machine that registered again under another name leaves a dead Node behind.
        return max(nodes.values(), key=lambda node: (node.ready, node.name))

    def pods_on(self, node: str) -> Collection[Pod]:
        return self._pods_by_node.get(node, {}).values()

    def pods_to_drain(self, node: str | None) -> list[Pod]:
        return [pod for pod in self.pods_on(node or "") if pod.must_leave]

    def budgets_of(self, pod: Pod) -> list[Budget]:
        if (keys := self._budget_keys_by_pod.get(pod.uid)) is None:
            keys = self._budget_keys_by_pod[pod.uid] = [
                key
                for label in _labels_of(pod)
                if (found := self._budgets_by_label.get(label))
                for key, selector in found.items()
                if selects(selector, pod.labels)
            ]
            if self.pods.get(pod.uid) is not pod:
                del self._budget_keys_by_pod[pod.uid]
        return [self.budgets[key] for key in keys]

    def unready_under(self, budget: Budget) -> list[Pod]:
        listed = (self._unready_by_label.get(label, {}) for label in _labels_that_lead_to(budget))
        pods = (pod for entries in listed for pod in entries.values())
        found = (p for p in pods if not p.terminating and selects(budget.selector or (), p.labels))
        return sorted(found, key=lambda pod: pod.name)


def _labels_of(pod: Pod) -> list[_Label]:
    return [(pod.namespace, key, value) for key, value in (("", ""), *pod.labels.items())]


def _labels_that_lead_to(budget: Budget) -> set[_Label]:
    """Labels of which every selected pod has exactly one. The empty label leads to the rest."""
    if budget.selector is None:
        return set()
    for key, operator, values in budget.selector:
        if operator == "In":
            return {(budget.namespace, key, value) for value in values}
    return {(budget.namespace, "", "")}


_K = TypeVar("_K")


def _unlist(index: dict[_K, dict[str, _T]], heading: _K, key: str) -> None:
    if entries := index.get(heading):
        entries.pop(key, None)
        if not entries:
            del index[heading]
