"""The yardstick: an admin who replaces one node at a time with kubectl drain, and no planner."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import count

from nodepoolset.api import names
from nodepoolset.api.values import is_zero
from nodepoolset.errors import RetryAfter
from nodepoolset.rollout.model.actions import Evict
from nodepoolset.rollout.model.provider import Template
from tests.support.controllers import move_data

_GIVES_UP_AFTER = 900


def finishes(world, order):
    """`order` sorts the nodes of a pool. The operator is stopped for good."""
    world.stop_operator()
    # The admin accepts a single replica's downtime. The operator has to manage without that.
    for deployment in world.plane.cluster.deployments.values():
        world.relax(deployment.name)
    if world.cloud.selects_nodes:
        return all(_reboot(world, node.name) for node in _in_pool_order(world, order))
    move_data(world)
    for each in world.sets:
        each.cloud.groups.update({n: replace(g, bounds=None) for n, g in each.cloud.groups.items()})
    return all(_replace_nodes(each, order) for each in world.sets)


def _in_pool_order(world, order):
    pools = (pool for each in world.sets for pool in each.resource.spec.node_pools)
    return [node for pool in pools for node in order(world.nodes(pool.name))]


def _reboot(world, name):
    if not _drain(world, name):
        return False
    world.plane.change_node(name, unschedulable=False)
    world.run(minutes=3)
    return all(pod.node for pod in world.plane.cluster.pods.values())


def _replace_nodes(world, order):
    spec, tokens = world.resource.spec, count()
    for pool in spec.node_pools:
        surges = not is_zero(spec.amounts_of(pool)[0])
        whole = len(world.cloud.instances) + pool.largest
        if spec.strategy_of(pool).type == "BlueGreen" and whole > (world.cloud.quota or whole):
            return False
        for node in order(world.nodes(pool.name)):
            old = world.cloud.groups[world.cloud.instances[node.name].group]
            world.cloud.ensure(replace(old, name=f"{pool.name}-new", template=Template()))
            request = (f"{pool.name}-new", node.labels[names.ZONE_LABEL], f"t{next(tokens)}")
            if surges and not _add(world, *request):
                return False
            if not _drain(world, node.name):
                return False
            world.cloud.destroy(node.name)
            if not surges and not _add(world, *request):
                return False
    return True


def _add(world, group, zone, token):
    world.cloud.grow(group, zone, token)
    world.run(seconds=world.cloud.boot_time + 1)
    node = world.plane.cluster.nodes.get(f"{group}-{token}")
    if node:
        world.run_until(lambda: not world.plane.cluster.nodes[node.name].taints)
    return node is not None


def _drain(world, node):
    """Like kubectl, it evicts the pods that it found at first, and not those that come back."""
    cluster = world.plane.cluster
    world.plane.change_node(node, unschedulable=True)
    listed = {pod.uid for pod in cluster.pods_to_drain(node)}
    for _ in range(_GIVES_UP_AFTER // 5):
        pods = [pod for pod in cluster.pods_to_drain(node) if pod.uid in listed]
        if not pods and _pdbs_allow_removal(cluster, node):
            return True
        # Under the operator's rule: where room is short, the order decides which pods get it.
        for pod in [pod for pod in pods if not pod.critical] or pods:
            with suppress(RetryAfter):
                world.plane.evict(Evict.of(pod))
        world.run(seconds=5)
    return False


def _pdbs_allow_removal(cluster, node):
    pods = cluster.pods_to_drain(node)
    needed = Counter(pdb.key for pod in pods for pdb in cluster.pdbs_of(pod) if pod.healthy)
    starting = any(cluster.pdbs_of(pod) and not pod.healthy for pod in pods)
    return not starting and all(cluster.pdbs[key].allowed >= n for key, n in needed.items())
