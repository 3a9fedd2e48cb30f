"""Judges a live rollout by replaying what the watches showed. It never reads a set's status."""

import math
from collections import Counter, defaultdict

from nodepoolset.api import names


def is_ready(item):
    conditions = item.get("status", {}).get("conditions", [])
    ready = any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)
    return ready and "deletionTimestamp" not in item["metadata"]


def label(item, key):
    return item["metadata"].get("labels", {}).get(key)


def is_excluded(node):
    return label(node, names.EXCLUDE_FROM_LOAD_BALANCERS_LABEL) is not None


def taint_keys(node):
    return {taint["key"] for taint in node["spec"].get("taints", [])}


def node_of(pod):
    return pod and pod["spec"].get("nodeName")


def is_schedulable(node):
    return is_ready(node) and not node["spec"].get("unschedulable")


def is_unschedulable(pod):
    conditions = pod.get("status", {}).get("conditions", [])
    return not node_of(pod) and any(each.get("reason") == "Unschedulable" for each in conditions)


class Witness:
    def __init__(self, history, since, is_ours, seen_at):
        self.peak_nodes = 0
        self.peak_machines = 0
        self.peak_rolling = 0
        """The most pools that had nodes of two revisions at once."""
        self.peak_cordoned = 0
        self.fewest_ready = {}
        self.arrivals = []
        """For each new node: its pool, and the ready nodes of each pool at that moment."""
        self.cordoned = set()
        self.excluded = set()
        """The nodes that were excluded from load balancers."""
        self.cut_off = set()
        """The apps that had a ready pod on a node while it was excluded."""
        self.evicted = []
        self.undrained = []
        """The pods that still ran on a node when it was deleted."""
        self.machines_made = 0
        self.bound = Counter()
        """How many pods came to each node."""
        self.unschedulable = set()
        """The pods for which the scheduler ever found no node."""
        self.pending_seconds = 0.0
        """Summed over the pods: the time from creation until they had a node, or were deleted."""
        self.fewest_schedulable = math.inf
        """Of the nodes that were Ready and not cordoned."""
        self._pending_since = {}
        state = defaultdict(dict)
        for version, kind, key, item in sorted(history, key=lambda event: event[0]):
            before = state[kind].pop(key, None)
            if item and is_ours(item):
                state[kind][key] = item
            if version > since and (before or key in state[kind]):
                self._event(state, kind, key, before, item)
                if kind == "pods":
                    self._follow_pod(key, item, seen_at[version])
                self._measure(state)

    def _follow_pod(self, key, pod, now):
        if pod and not node_of(pod):
            self._pending_since.setdefault(key, now)
            if is_unschedulable(pod):
                self.unschedulable.add(key)
        else:
            self.pending_seconds += now - self._pending_since.pop(key, now)

    def _event(self, state, kind, key, before, after):
        if kind == "pods" and (node := node_of(after)) and not node_of(before):
            self.bound[node] += 1
        if kind == "machines" and not before:
            self.machines_made += 1
        elif kind == "pods" and before and "deletionTimestamp" not in before["metadata"]:
            if after and "deletionTimestamp" in after["metadata"]:
                self.evicted.append(after)
        elif kind == "nodes" and not before:
            others = (node for name, node in state["nodes"].items() if name != key)
            ready = Counter(label(node, names.POOL_LABEL) for node in others if is_ready(node))
            self.arrivals.append((label(after, names.POOL_LABEL), ready))
        elif kind == "nodes" and not after:
            self.undrained += [
                name
                for name, pod in state["pods"].items()
                if node_of(pod) == key
                and pod["status"]["phase"] not in ("Succeeded", "Failed")
                and label(pod, "daemon") is None
            ]

    def _measure(self, state):
        nodes = state["nodes"].values()
        groups = {(label(n, names.POOL_LABEL), label(n, names.REVISION_LABEL)) for n in nodes}
        rolling = sum(count > 1 for count in Counter(pool for pool, _ in groups).values())
        cordoned = {node["metadata"]["name"] for node in nodes if node["spec"].get("unschedulable")}
        self.peak_nodes = max(self.peak_nodes, len(nodes))
        self.peak_machines = max(self.peak_machines, len(state["machines"]))
        self.peak_rolling = max(self.peak_rolling, rolling)
        self.peak_cordoned = max(self.peak_cordoned, len(cordoned))
        self.fewest_schedulable = min(self.fewest_schedulable, sum(map(is_schedulable, nodes)))
        self.cordoned |= cordoned
        excluded = {node["metadata"]["name"] for node in nodes if is_excluded(node)}
        serving = [pod for pod in state["pods"].values() if is_ready(pod)]
        self.excluded |= excluded
        self.cut_off |= {label(pod, "app") for pod in serving if node_of(pod) in excluded}
        ready = Counter(label(pod, "app") for pod in serving)
        for app in {label(pod, "app") for pod in state["pods"].values()}:
            self.fewest_ready[app] = min(self.fewest_ready.get(app, ready[app]), ready[app])
