"""The last check before a machine is removed or updated. It uses a live read, not the caches."""

from collections import Counter

from nodepoolset.rollout.model.actions import DrainedNode, Remove
from nodepoolset.rollout.model.cluster import Cluster


def why_not_remove(removal: Remove, live: Cluster) -> str | None:
    """`live` holds the machine's node, the pods of it and of those ahead, and their PDBs."""
    node = live.node_of(removal.machine.provider_id)
    if node and node.uid != removal.node_uid:
        return f"node {node.name} has only just registered"
    if node and not node.unschedulable:
        return f"node {node.name} is no longer cordoned"
    return _why_pods_forbid(removal.node, removal, live)


def why_not_update(drained: DrainedNode, live: Cluster) -> str | None:
    """`live` is as for a removal."""
    node = live.nodes.get(drained.name)
    attempt = node.in_place.attempt if node and node.in_place else None
    if not (node and attempt and attempt.token == drained.token):
        return f"node {drained.name} no longer records this update"
    if not (node.unschedulable and node.ready):
        return f"node {node.name} is no longer cordoned and Ready"
    if attempt.boot_id not in (None, node.boot_id):
        return f"node {node.name} has rebooted meanwhile"
    return _why_pods_forbid(node.name, drained, live)


def _why_pods_forbid(node: str | None, terms: Remove | DrainedNode, live: Cluster) -> str | None:
    pods = live.pods_to_drain(node)
    for pod in pods:
        if pod.uid not in terms.returned_pods:
            return f"pod {pod.key} is still on node {node}"
    disruptions = Counter(pdb.key for pod in pods if pod.healthy for pdb in live.pdbs_of(pod))
    # An unready pod counts there, since it may turn ready before its machine is gone.
    ahead = (p for name in terms.nodes_ahead for p in live.pods_to_drain(name))
    claimed = Counter(pdb.key for pod in ahead if not pod.terminating for pdb in live.pdbs_of(pod))
    for key, count in disruptions.items():
        if not live.pdbs[key].current or live.pdbs[key].allowed < count + claimed[key]:
            return (
                f"PodDisruptionBudget {key} allows too few disruptions for the pods that came back"
            )
    return None
