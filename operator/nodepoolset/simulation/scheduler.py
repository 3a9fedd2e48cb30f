"""Places a pod as the Kubernetes scheduler would, by the rules that matter to a rollout."""

from collections import Counter
from collections.abc import Iterable

from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.neighbours import unfinished
from nodepoolset.rollout.model.workload import PREFER_NO_SCHEDULE, Node, Pod
from nodepoolset.rollout.scheduling.simulation import Scheduling


def place(cluster: Cluster, pod: Pod, its_app: Iterable[Pod]) -> Node | str:
    """The best node for the pod, or why there is none."""
    siblings = Counter(each.node for each in unfinished(its_app) if not each.terminating)

    def preference(node: Node) -> tuple[int, int, float, str]:
        soft = [taint for taint in node.taints if taint.effect == PREFER_NO_SCHEDULE]
        untolerated = sum(not pod.placement.tolerates(taint) for taint in soft)
        used = cluster.load_of(node.name).requested.get("cpu", 0.0)
        return (untolerated, siblings[node.name], used - node.allocatable.get("cpu", 0), node.name)

    scheduling, refusals = Scheduling(cluster, cautious=False), Counter[str]()
    for node in sorted(cluster.nodes.values(), key=preference):
        if (why := scheduling.why_not(pod, node)) is None:
            return node
        refusals[why] += 1
    reasons = sorted(f"{count} {why}" for why, count in refusals.items())
    return f"0/{len(cluster.nodes)} nodes are available: {', '.join(reasons)}."
