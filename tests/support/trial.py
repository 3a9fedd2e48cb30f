"""Runs one random rollout. The referee judges each step, and this module the end."""

import copy
from collections import Counter
from dataclasses import replace

from nodepoolset.rollout.model.provider import MachineState
from nodepoolset.rollout.model.workload import CORDON
from tests.support import one_by_one
from tests.support.controllers import move_data
from tests.support.fleet import follow_fleet_advice, join_fleet, waits_for_another_set
from tests.support.gangs import GangReferee
from tests.support.gatekeeper import Gatekeeper
from tests.support.in_place import accept_held_update, replace_lost_nodes
from tests.support.mishaps import MISHAP_LASTS, befall
from tests.support.singles import accept_downtime, accept_downtime_on_the_only_node
from tests.support.stage import set_up, sized_to_fit

_ORDERS = (list, reversed)
_LONGEST_ROLLOUT = 4 * 3600
_QUIET_FOR = 600
# After these, a pool may rightly stand between two revisions without a slot.
_GIVE_SLOTS_BACK = {"skip", "status lost", "new image", "revert", "broken image"}
_POD_CANNOT_STOP = {"PodTerminating", "PodDisruptionBudget"}
_TAKE_NODES_AWAY = {"resize", "rezone"}
_ACCIDENTS = {"machine dies", "node deleted"}


def check(case):
    """Returns "finished", or "stuck" where one node at a time gets stuck too."""
    case, world = sized_to_fit(case)
    gangs = GangReferee(world, case)
    displaced = _roll(case, world)
    finished = _runs_to_the_end(world)
    mishaps = {what for _, what, _ in case.mishaps}
    if case.gates and case.gates["troubles"]:
        mishaps.add("revert")
    rezoned = not mishaps.isdisjoint(_TAKE_NODES_AWAY)
    lost_nodes = rezoned or not mishaps.isdisjoint(_ACCIDENTS)
    while not finished and (
        gangs.opt_out()
        or _follow_advice(world, rezoned, lost_nodes)
        or (case.in_place and replace_lost_nodes(world))
    ):
        finished = _runs_to_the_end(world)
    gangs.check()

    for each in world.sets:
        assert "InternalError" not in each.seen, f"stuck with no known cause: {each.status.pools}"
        slots = each.resource.spec.node_pool_update_policy.maximum_concurrent_node_pool_update
        if slots and _GIVE_SLOTS_BACK.isdisjoint(mishaps):
            assert each.referee.peak_rolling <= slots, "too many pools rolled at once"
    if not finished:
        assert not must_finish(_with_what_is_left(case, world), _manifests_of(case, world)), (
            "one node at a time would have finished"
        )
        return "stuck"
    for each in world.sets:
        each.check_at_rest()
    if world.gatekeeper:
        world.gatekeeper.check_at_rest()
    assert {name for name in world.cordoned() if _stays(world, name)} == set()
    # In place, it is the edit's author who deletes the nodes, undrained.
    if _ACCIDENTS.isdisjoint(mishaps) and not (case.in_place and rezoned):
        assert _stranded_apps(world) - displaced == set(), (
            "a pod that ran before can never run again"
        )
    return "finished"


def must_finish(case, versions):
    """Whether one node at a time finishes under each version of the manifests, from either end."""
    for manifests in versions:
        for order in _ORDERS:
            world = set_up(replace(case, manifests=manifests, existing=None))
            # Where an edit has left too little room, only luck decides which drain ends.
            if any(pod.node is None for pod in world.plane.cluster.pods.values()):
                return False
            if not one_by_one.finishes(world, order):
                return False
    return True


def _roll(case, world):
    """Returns the apps whose pods were on their way when an edit took nodes away."""
    displaced = {"burst"}
    if case.fleet:
        join_fleet(world, case.fleet)
    if case.gates:
        Gatekeeper(world, case.gates, case.seed)
    for each in world.sets:
        each.update(image="v2")
    for delay, what, number in case.mishaps:
        world.run(seconds=delay)
        befall(world.sets[number % len(world.sets)], what, number)
        if what in _TAKE_NODES_AWAY:
            displaced |= _apps_on(world, {None, *world.cordoned()})
    world.run(seconds=MISHAP_LASTS + 20 if case.mishaps else 1)
    world.run(seconds=max((at for at, _ in case.gates["troubles"]), default=0) if case.gates else 0)
    return displaced


def _follow_advice(world, rezoned, lost_nodes):
    """Where the operator refuses on purpose. Returns whether there was anything to do."""
    blockers = [b for each in world.sets for pool in each.status.pools for b in pool.blockers]
    unready = {node.name for node in world.nodes() if not node.ready}
    dead = {b.node for b in blockers if b.reason in _POD_CANNOT_STOP} & unready
    for name in sorted(dead):
        world.kill_machine(name)
    reasons = {blocker.reason for blocker in blockers}
    return (
        any(map(_raise_quota, world.sets))
        or any(map(_raise_total_surge, world.sets))
        or follow_fleet_advice(world)
        or bool(dead)
        or ("LocalVolume" in reasons and move_data(world))
        or any(_relax_pdb(world, b) for b in blockers if b.reason == "PodReturns")
        or any(_allow_preemption(world, b) for b in blockers if "would preempt" in b.message)
        or any(map(accept_held_update, world.sets))
        or any(accept_downtime(world, b) for b in blockers if b.reason == "PodNotReplaced")
        or any(accept_downtime_on_the_only_node(world, b) for b in blockers)
        or (rezoned and move_data(world, zonal=True))
        or (lost_nodes and _lost_a_disk_with_its_node(blockers) and move_data(world))
    )


def _lost_a_disk_with_its_node(blockers):
    """By an accident, or in place by the author of an edit. The referee sees the operator's."""
    return any("whose node affinity matches no node" in each.message for each in blockers)


def _raise_quota(world):
    """Where a Stuck pool holds it, or by as much as the autoscaler has taken."""
    reasons = {blocker.reason for pool in world.status.pools for blocker in pool.blockers}
    if world.cloud.quota is None:
        return False
    if "SurgeHeld" in reasons:
        world.cloud.quota = None
        return True
    taken = [each for each in world.referee.autoscaled if each[1]]
    if "QuotaExceeded" not in reasons or not taken:
        return False
    world.cloud.quota += len(taken)
    world.referee.autoscaled.clear()
    return True


def _raise_total_surge(world):
    """A BlueGreen pool that has lent its slot cannot give its surge back."""
    spec = world.resource.spec
    lent = {pool.name for pool in world.status.pools if pool.ledger.slot_lent}
    policy = dict(world.manifest["spec"]["nodePoolUpdatePolicy"])
    if all(spec.strategy_of(p).type != "BlueGreen" for p in spec.node_pools if p.name in lent):
        return False
    if limit := policy.pop("maxTotalSurge", None):
        world.edit(nodePoolUpdatePolicy=policy)
    return bool(limit)


def _relax_pdb(world, blocker):
    """Only if the scheduler has put more pods back on the drained node than their PDB can lose."""
    cluster = world.plane.cluster
    pods = cluster.pods_to_drain(blocker.node)
    returned = (pod for pod in pods if pod.placement.tolerates(CORDON))
    back = Counter(pdb.key for pod in returned for pdb in cluster.pdbs_of(pod))
    broken = [key for key, count in back.items() if count > cluster.pdbs[key].allowed]
    for key in broken:
        world.relax(cluster.pdbs[key].name)
    return bool(broken)


def _allow_preemption(world, blocker):
    """The admin's kubectl drain would break a PDB here, if the simulated scheduler preempted."""
    [pod] = [pod for pod in world.plane.cluster.pods.values() if pod.key == blocker.pod]
    world.plane.change_pod(pod.uid, evict=True)
    return not pod.evict


def _apps_on(world, nodes):
    pods = world.plane.cluster.pods.values()
    return {world.plane.owners[pod.uid].name for pod in pods if pod.node in nodes}


def _stays(world, name):
    instance = world.owner_of(name).cloud.instances.get(name)
    return instance is None or instance.machine.state is not MachineState.DELETING


def _stranded_apps(world):
    """Those with a pod that no node could run, however much room it had."""
    cluster = world.plane.cluster
    return {
        world.plane.owners[pod.uid].name
        for pod in cluster.pods.values()
        if pod.node is None
        if not any(
            cluster.volumes.placement_of(pod).allows(node.name, node.labels, node.taints)
            for node in cluster.nodes.values()
        )
    }


def _runs_to_the_end(world):
    def phases():
        return {
            "Stuck" if waits_for_another_set(each) else each.status.phase for each in world.sets
        }

    def all_ready():
        return all(each.is_ready() for each in world.sets)

    def updates_a_node():
        pools = (pool for each in world.sets for pool in each.status.pools)
        return any(pool.waiting_for.startswith("Job ") for pool in pools)

    def picture():
        """Without the empty nodes that BlueGreen takes and gives back while it lacks quota."""
        pods = world.plane.cluster.pods.values()
        old = {n.name for n in world.nodes() if n.created < began}
        return (old, {pod.uid for pod in pods if pod.must_leave}, phases())

    for _ in range(_LONGEST_ROLLOUT // _QUIET_FOR):
        began = world.agenda.now - _QUIET_FOR / 2
        before = picture()
        if world.agenda.run(_QUIET_FOR, all_ready):
            world.run(minutes=3)
            if all_ready():
                return True
        elif picture() == before and phases() - {"Ready"} == {"Stuck"} and not updates_a_node():
            return False
    raise AssertionError("neither finished nor at rest and Stuck")


def _with_what_is_left(case, world):
    if case.in_place and not any(name.startswith("spare") for name in world.plane.cluster.nodes):
        return replace(case, in_place=case.in_place | {"spare_node": False})
    return case


def _as_large_as_now(world):
    manifest = copy.deepcopy(world.manifest)
    manifest["spec"]["nodePoolUpdatePolicy"].pop("updateStrategy", None)
    for pool in manifest["spec"]["nodePools"]:
        pool["replicas"] = len(world.nodes(pool["name"]))
    return manifest


def _manifests_of(case, world):
    """The sets as they began, and after each edit of a size or of zones."""
    if case.in_place:
        return [case.manifests, [_as_large_as_now(each) for each in world.sets]]
    edits = [(at, n, spec) for n, each in enumerate(world.sets) for at, spec in each.referee.specs]
    versions = [case.manifests]
    for _, number, spec in sorted(edits, key=lambda edit: edit[0]):
        manifests = copy.deepcopy(versions[-1])
        entries = manifests[number]["spec"]["nodePools"]
        for entry, pool in zip(entries, spec.node_pools, strict=True):
            entry.update(replicas=pool.replicas, zones=pool.zones)
        if manifests != versions[-1]:
            versions.append(manifests)
    return versions
