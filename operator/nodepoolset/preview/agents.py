"""What happens on a simulated node once it joins: DaemonSets start, and agents prepare it."""

from collections.abc import Iterator, Mapping
from functools import partial

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.rollout.model.cluster import Cluster, ClusterObject
from nodepoolset.rollout.model.constraints import UNCONSTRAINED
from nodepoolset.rollout.model.desired import resolve
from nodepoolset.rollout.model.workload import (
    AFTER_READY,
    DaemonSet,
    Node,
    Placement,
    PodKind,
    Taint,
    Toleration,
    could_host,
    daemon_set_workload,
)
from nodepoolset.simulation.apps import App
from nodepoolset.simulation.world import World

_ANYWHERE = Placement(tolerations=(Toleration(operator="Exists"),))


class Agents:
    """Acts on the nodes that join after it was made.

    The control plane could run the DaemonSets, but it looks at every node after every change.
    """

    def __init__(self, world: World, wanted: NodePoolSet, start_time: float) -> None:
        cluster = world.plane.cluster
        self._world = world
        self._start_time = start_time
        self._known = set(cluster.nodes)
        self._in_hooks: set[str] = set()
        """New nodes with the taint that the operator removes after their afterReady hooks."""
        self._daemons = [_app_of(cluster, d, start_time) for d in cluster.daemon_sets.values()]
        self._startup_taints = {
            pool.name: resolve(wanted.spec, pool).startup_taints - {AFTER_READY}
            for pool in wanted.spec.node_pools
        }
        terms = (term for each in cluster.volumes.by_name.values() for term in each.terms or ())
        self._topology_keys = {requirement.key for term in terms for requirement in term}
        self._examples = list(cluster.nodes.values())

    def on_change(self, item: ClusterObject, exists: bool) -> None:
        if not (exists and isinstance(item, Node)):
            return
        if AFTER_READY in item.taints:
            self._in_hooks.add(item.name)
        elif item.name in self._in_hooks:
            self._in_hooks.remove(item.name)
            self._start_daemons(item.name)
        if item.name in self._known:
            return
        self._known.add(item.name)
        if topology := self._topology_of(item):
            self._world.plane.change_node(item.name, labels={**item.labels, **topology})
        self._start_daemons(item.name)
        if taints := self._startup_taints.get(item.labels[names.POOL_LABEL]):
            self._world.agenda.after(self._start_time, partial(self._untaint, item.name, taints))

    def _start_daemons(self, name: str) -> None:
        plane = self._world.plane
        node, running = plane.cluster.nodes[name], {p.workload for p in plane.cluster.pods_on(name)}
        for app in self._daemons:
            if app.workload not in running and could_host(node, app.placement):
                plane.add_pod(app, name)

    def _topology_of(self, node: Node) -> Mapping[str, str]:
        """Storage drivers repeat a node's name and zone under label keys of their own."""
        labels: dict[str, str] = {}
        for key in self._topology_keys:
            if other := next((each for each in self._examples if key in each.labels), None):
                value = other.labels[key]
                if value in (other.name, other.labels.get(names.HOSTNAME_LABEL)):
                    labels[key] = node.name
                elif value == other.labels.get(names.ZONE_LABEL):
                    labels[key] = node.labels[names.ZONE_LABEL]
                elif key.endswith("/region"):
                    labels[key] = value
        return labels

    def _untaint(self, name: str, taints: frozenset[Taint]) -> None:
        if node := self._world.plane.cluster.nodes.get(name):
            self._world.plane.change_node(name, taints=node.taints - taints)
            self._start_daemons(name)  # those that do not tolerate the taints


def assumed_daemon_sets(wanted: NodePoolSet) -> Iterator[DaemonSet]:
    """For a user who may not list DaemonSets: those that readiness gates name run everywhere."""
    for pool in wanted.spec.node_pools:
        for gate in resolve(wanted.spec, pool).gates:
            if gate.daemon_set:
                namespace, _, name = gate.daemon_set.partition("/")
                yield DaemonSet(namespace=namespace, name=name, placement=_ANYWHERE)


def _app_of(cluster: Cluster, daemon_set: DaemonSet, start_time: float) -> App:
    pods = list(cluster.pods_of(daemon_set_workload(daemon_set.key)))
    requests = dict(pods[0].requests if pods else daemon_set.requests)
    return App(
        name=daemon_set.name,
        namespace=daemon_set.namespace,
        kind=PodKind.DAEMON,
        cpu=requests.pop("cpu", 0.0),
        extras=requests,
        placement=daemon_set.placement,
        labels=pods[0].labels if pods else {},
        constraints=pods[0].constraints if pods else UNCONSTRAINED,
        start_time=start_time,
        failure=pods[0].trouble if pods and all(p.node and p.trouble for p in pods) else "",
    )
