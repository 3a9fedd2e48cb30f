"""Whether a pod's volumes are sure to follow it to a node, beyond their node affinity."""

from collections import Counter
from functools import cached_property

from nodepoolset.api import names
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.neighbours import Load
from nodepoolset.rollout.model.selectors import selects
from nodepoolset.rollout.model.workload import Node, Pod

# A node's attach limit is in its CSINode, which the operator may not read. The usual machine
# types of the large clouds take at least this many disks.
_DISKS_ON_ANY_NODE = 4


class Storage:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def why_not(self, pod: Pod, node: Node, load: Load) -> str | None:
        volumes = self._cluster.volumes.of(pod)
        if len(volumes) < len(pod.claims) or not all(
            map(self._cluster.volumes.holds_data, volumes)
        ):
            return "a PersistentVolumeClaim is not known to be bound"
        # Only a StatefulSet waits until the old pod has given up the claim.
        waits = pod.node and "/StatefulSet/" in pod.workload
        if not waits and any(volume.for_one_pod for volume in volumes):
            return "another pod may be using a ReadWriteOncePod claim"
        if not all(selects(volume.regions, node.labels) for volume in volumes):
            return "node(s) had no available volume zone"
        disks = len(load.claims.union(pod.claims)) + load.own_disks
        seen = self._most_attached[node.labels.get(names.INSTANCE_TYPE_LABEL, node.name)]
        if disks > max(seen, _DISKS_ON_ANY_NODE):
            return "node(s) may exceed max volume count"
        return None

    @cached_property
    def _most_attached(self) -> Counter[str]:
        """By machine type, the most volumes that one node has attached today."""
        most = Counter[str]()
        for node in self._cluster.nodes.values():
            kind = node.labels.get(names.INSTANCE_TYPE_LABEL, node.name)
            most[kind] = max(most[kind], len(node.volumes))
        return most
