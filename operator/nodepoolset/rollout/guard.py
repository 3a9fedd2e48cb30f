"""The last check before a machine goes, made on a live read instead of the watch caches."""

from collections import Counter

from nodepoolset.rollout.actions import Remove
from nodepoolset.rollout.cluster import Cluster


def objection(removal: Remove, live: Cluster) -> str | None:
    """Why the machine must stay. `live` holds its node, that node's pods and their budgets."""
    node = live.node_of(removal.machine.provider_id)
    if node and node.uid != removal.node_uid:
        return f"node {node.name} has only just registered"
    if node and not node.unschedulable:
        return f"node {node.name} is no longer cordoned"
    pods = live.pods_to_drain(removal.node)
    for pod in pods:
        if pod.uid not in removal.spared:
            return f"pod {pod.key} is still on node {removal.node}"
    spent = Counter(budget.key for pod in pods if pod.healthy for budget in live.budgets_of(pod))
    for key, count in spent.items():
        if not live.budgets[key].current or live.budgets[key].allowed < count:
            return f"PodDisruptionBudget {key} has no room for the pods that came back"
    return None
