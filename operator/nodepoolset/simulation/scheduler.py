"""Places a pod as the Kubernetes scheduler would, by the rules that matter to a rollout."""

from collections import Counter
from collections.abc import Mapping

from nodepoolset.rollout.cluster import Cluster
from nodepoolset.rollout.workload import CORDON, PREFER_NO_SCHEDULE, Node, PodPhase
from nodepoolset.simulation.apps import App


def place(app: App, cluster: Cluster, owners: Mapping[str, App]) -> Node | str:
    """The best node for one more pod of the app, or why there is none."""
    free: dict[str, float] = {}
    siblings = Counter[str]()
    for node in cluster.nodes.values():
        pods = [pod for pod in cluster.pods_on(node.name) if pod.phase is not PodPhase.FINISHED]
        free[node.name] = node.allocatable["cpu"] - sum(owners[pod.uid].cpu for pod in pods)
        siblings[node.name] = sum(owners[pod.uid] is app and not pod.terminating for pod in pods)
    taken = {
        (key, node.labels.get(key))
        for node in cluster.nodes.values()
        if siblings[node.name]
        for key in app.apart_by
    }
    # By default a node counts as a domain of a spread whatever its taints, a cordon among them.
    domains = [n for n in cluster.nodes.values() if app.placement.allows(n.name, n.labels, ())]
    fewest = min((siblings[node.name] for node in domains), default=0)

    def objection(node: Node) -> str | None:
        if node.unschedulable and not app.placement.tolerates(CORDON):
            return "node(s) were unschedulable"
        if not node.ready or not app.placement.allows(node.name, node.labels, node.taints):
            return "node(s) didn't match the pod's selector or tolerations"
        if free[node.name] < app.cpu - 1e-9:
            return "Insufficient cpu"
        for resource, amount in app.extras.items():
            used = sum(pod.requests.get(resource, 0) for pod in cluster.pods_on(node.name))
            if used + amount > node.allocatable.get(resource, 0):
                return f"Insufficient {resource}"
        if any((key, node.labels.get(key)) in taken for key in app.apart_by):
            return "node(s) didn't match pod anti-affinity rules"
        if app.max_skew is not None and siblings[node.name] + 1 - fewest > app.max_skew:
            return "node(s) didn't match pod topology spread constraints"
        return None

    def distaste(node: Node) -> tuple[int, int, float, str]:
        soft = [taint for taint in node.taints if taint.effect == PREFER_NO_SCHEDULE]
        shunned = sum(not app.placement.tolerates(taint) for taint in soft)
        return (shunned, siblings[node.name], -free[node.name], node.name)

    objections = {name: objection(node) for name, node in cluster.nodes.items()}
    if fitting := [cluster.nodes[name] for name, reason in objections.items() if reason is None]:
        return min(fitting, key=distaste)
    reasons = sorted(f"{count} {why}" for why, count in Counter(objections.values()).items())
    return f"0/{len(objections)} nodes are available: {', '.join(reasons)}."
