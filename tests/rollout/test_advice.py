"""Every piece of advice in a blocker works: provoke the blocker, follow it, and see the end."""

import pytest

from nodepoolset.api import names
from nodepoolset.rollout.model.volumes import Claim
from nodepoolset.rollout.model.workload import Placement, PodPhase, selector_of
from tests.rollout import blocked
from tests.rollout.workloads import (
    BLUE_GREEN,
    ONE_AT_A_TIME,
    add_volume,
    allow_node_patches,
    blocker_once_stuck,
    first_node,
    redeploy,
)
from tests.support.manifests import pool

DISCARD = {"drain": {"localVolumes": "Discard"}}

# What a user can do. Each of these returns a function of the world and the blocker.


def update(**fields):
    return lambda world, blocker: world.update(**fields)


def edit(**fields):
    return lambda world, blocker: world.edit(**fields)


def rolling(**amounts):
    return update(updateStrategy={"a": {"rollingUpdate": amounts}})


def policy(**fields):
    def follow(world, blocker):
        world.edit(nodePoolUpdatePolicy=world.manifest["spec"]["nodePoolUpdatePolicy"] | fields)

    return follow


def add_pool(entry, *, first=False):
    def follow(world, blocker):
        pools = world.manifest["spec"]["nodePools"]
        world.edit(nodePools=[entry, *pools] if first else [*pools, entry])

    return follow


def change_pod(**changes):
    return lambda world, blocker: world.plane.change_pod(blocker.pod.split("/")[1], **changes)


def change_node(**changes):
    return lambda world, blocker: world.plane.change_node(blocker.node, **changes)


def change_app(**changes):
    return lambda world, blocker: redeploy(world, world.plane.apps[0], **changes)


def change_pdb(**changes):
    def follow(world, blocker):
        vars(world.plane.rules[-1]).update(changes)
        world.plane.react()

    return follow


def change_cloud(**changes):
    return lambda world, blocker: vars(world.cloud).update(changes)


def scale_app(replicas):
    return lambda world, blocker: world.scale(world.plane.apps[0], replicas)


def delete_pod(world, blocker):
    world.plane.delete_pod(blocker.pod.split("/")[1])


def remove_daemon_set_annotation(world, blocker):
    redeploy(world, world.plane.apps[0], evict=None)


def allow_evictions(world, blocker):
    world.plane.admit_eviction = lambda pod: None


def delete_machine(world, blocker):
    world.kill_machine(blocker.node)


def repair_node(world, blocker):
    conditions = dict.fromkeys(world.cloud.conditions, world.agenda.now)
    world.plane.change_node(blocker.node, conditions=conditions)


def add_node(world, blocker):
    world.add_foreign_node()


def reverse_pools(world, blocker):
    world.edit(nodePools=world.manifest["spec"]["nodePools"][::-1])


def delete_claim(world, blocker):
    world.plane.delete(Claim(namespace="default", name="data"))
    redeploy(world, world.plane.apps[0], claims=[(add_volume(world, "moved"),)])


def honor_taints(world, blocker):
    """A change of the template replaces the Pending pod."""
    app = world.plane.apps[0]
    spreads = tuple(each._replace(honors_taints=True) for each in app.pod_constraints().spreads)
    app.max_skew, app.constraints = None, app.constraints._replace(spreads=spreads)
    for uid in list(world.plane.cluster.unbound_pods):
        world.plane.delete_pod(uid)


def restore_provider(world, blocker):
    del world.cloud.ensure


def restore_pdb_status(world, blocker):
    del world.plane.rules[0].status
    world.plane.react()


FIX_THE_TEMPLATE = update(image="v3")
LET_IT_GO = change_pod(evict=True)
FINISH_POD = change_pod(phase=PodPhase.FINISHED, ready=False)
RELAX_THE_PDB = change_pdb(min_available=0, max_unavailable=None)
REMOVE_OLD_NODES_FIRST = rolling(maxSurge=0, maxUnavailable=1)
EVICT = f'{names.EVICT_ANNOTATION}: "true"'
REPLACE = f'annotate it {names.REPLACE_ANNOTATION}: "true"'
NOT_READY = {"Repair it": repair_node, REPLACE: change_node(replace=True)}
WORKLOAD_IN_THE_WAY = {
    "delete the workload": scale_app(0),
    "relax the PDB": RELAX_THE_PDB,
    "set deletionPolicy: Orphan": edit(deletionPolicy="Orphan"),
}

ADVICE = {
    "PodHeld": {
        blocked.held_pod: {
            "Let it finish": FINISH_POD,
            "remove the annotation": change_pod(evict=None),
        },
        blocked.held_job: {"Let it finish": FINISH_POD, EVICT: LET_IT_GO},
        blocked.held_daemon_pod: {"Remove the annotation": remove_daemon_set_annotation},
    },
    "PodUnmanaged": {blocked.bare_pod: {"Delete it": delete_pod, EVICT: LET_IT_GO}},
    "EvictionDenied": {blocked.denied_eviction: {"remove the rule": allow_evictions}},
    "PodTerminating": {
        blocked.pod_that_never_ends: {"its finalizers": delete_pod},
        blocked.pod_on_a_dead_node: {"delete it at the provider": delete_machine},
    },
    "PodReturns": {
        blocked.pod_with_a_node_name: {"Remove spec.nodeName": change_app()},
        blocked.pods_that_come_back: {"relax the PDB": RELAX_THE_PDB},
        blocked.pods_that_come_back_in_spite_of_a_new_node: {
            "Narrow its tolerations": change_app(placement=Placement(), cpu=0.1),
        },
    },
    "PodWouldNotFit": {
        blocked.pod_that_fits_no_new_node: {
            "Change the pod": change_app(placement=Placement()),
            "a pool's labels": update(labels=blocked.SSD),
            EVICT: LET_IT_GO,
        },
        blocked.pod_that_fits_only_a_later_pool: {"list that pool before this one": reverse_pools},
        blocked.volume_in_a_dropped_zone: {
            "Keep a pool in the volume's zone": update(zones=["zone-a", "zone-b"]),
            "a pool in the volume's zone": add_pool(pool("b", 1, zones=["zone-b"]), first=True),
            "move the data": delete_claim,
            EVICT: LET_IT_GO,
        },
        blocked.pod_that_would_preempt: {
            "Add a node": add_node,
            "raise maxSurge": rolling(maxSurge=1, maxUnavailable=1),
            EVICT: LET_IT_GO,
        },
    },
    "LocalVolume": {
        blocked.local_volume: {
            "Move the data and delete the claim": delete_claim,
            "set updateStrategy.drain.localVolumes: Discard": update(updateStrategy=DISCARD),
        },
        blocked.local_volume_of_a_dropped_pool_that_set_block: {
            "list the pool again": add_pool(pool("a", 0, strategy=DISCARD))
        },
        blocked.local_volume_of_a_dropped_pool: {
            "Move the data and delete the claim": delete_claim,
            "set nodePoolUpdatePolicy.updateStrategy.drain.localVolumes: Discard": policy(
                updateStrategy=DISCARD
            ),
        },
    },
    "MultipleBudgets": {
        blocked.two_pdbs: {"Change the selectors": change_pdb(selector=selector_of({"a": "b"}))}
    },
    "PodDisruptionBudget": {
        blocked.pdb_that_never_allows: {
            "look at that controller": delete_pod,
            "add a replica": scale_app(2),
            "relax the PDB": RELAX_THE_PDB,
        },
        blocked.pdb_with_no_amount: {"a whole number in minAvailable": change_pdb(min_available=1)},
        blocked.pdb_whose_status_cannot_be_computed: {"Fix the PDB": restore_pdb_status},
        blocked.pdb_whose_status_is_out_of_date: {"kube-controller-manager": restore_pdb_status},
        blocked.failing_pods: {
            "Fix the workload": change_app(failure=""),
            "unhealthyPodEvictionPolicy: AlwaysAllow": change_pdb(always_allows_unhealthy=True),
        },
        blocked.replacement_that_never_starts: {"its readiness probe": change_app(start_time=5)},
        blocked.replica_on_a_node_that_is_not_ready: {
            "Repair that node": lambda world, _: world.set_ready(first_node(world, "b").name, True),
            "delete its machine": lambda world, _: world.kill_machine(first_node(world, "b").name),
        },
        blocked.no_room_on_the_new_nodes: {"raise replicas": update(replicas=3)},
        blocked.no_room_in_an_update: {
            "raise maxSurge": rolling(maxSurge=1, maxUnavailable=1),
            "add nodes to another pool": update(replicas={"b": 1}),
            "list a new pool before this one": add_pool(pool("c", 1), first=True),
        },
        blocked.no_room_in_a_scale_down: {
            "add nodes to another pool": update(replicas={"b": 1}),
            "shrink this pool less": update(replicas={"a": 1}),
        },
        blocked.no_room_in_a_pool_removal: WORKLOAD_IN_THE_WAY | {"Move": add_node},
        blocked.no_room_in_the_set_s_deletion: WORKLOAD_IN_THE_WAY,
        blocked.spread_over_a_cordoned_node: {
            "relax the PDB": RELAX_THE_PDB,
            "nodeTaintsPolicy: Honor": honor_taints,
        },
    },
    "NodeNotReady": {
        blocked.broken_image: {"Fix the pool's template": FIX_THE_TEMPLATE},
        blocked.node_that_is_not_ready: NOT_READY,
        blocked.node_that_is_not_ready_outside_a_window: NOT_READY,
        blocked.node_that_fails_a_gate: {
            "Fix the node": repair_node,
            "or the gate": update(updateStrategy={"a": {"readinessGates": []}}),
            REPLACE: change_node(replace=True),
        },
        blocked.new_node_cordoned_by_someone_else: {
            "Uncordon it": change_node(unschedulable=False),
            REPLACE: change_node(replace=True),
        },
        blocked.startup_taint: {
            "Fix the agent": change_node(taints=frozenset()),
            "the pool's template": FIX_THE_TEMPLATE,
        },
        blocked.unexpected_taint: {
            "add it to the pool's taints": update(
                taints=[{"key": blocked.SETUP.key, "effect": blocked.SETUP.effect}]
            ),
            "fix the agent": change_node(taints=frozenset()),
            "the pool's template": FIX_THE_TEMPLATE,
        },
        blocked.disk_pressure: {
            "Fix the node": change_node(taints=frozenset()),
            "the pool's template": FIX_THE_TEMPLATE,
        },
        blocked.failing_daemon_set: {
            "Fix the DaemonSet": change_app(failure=""),
            "the pool's template": FIX_THE_TEMPLATE,
        },
    },
    "ClusterUnreachable": {
        blocked.refused_node_patches: {
            "Let the operator patch nodes": lambda world, blocker: allow_node_patches(world)
        }
    },
    "NodeConflict": {
        blocked.rewritten_label: {
            "Stop that controller": lambda world, blocker: world.stop_other_controller(),
            "remove it from the pool's spec": update(labels={}),
        }
    },
    "QuotaExceeded": {
        blocked.no_quota_for_surge: {
            "Raise the quota": change_cloud(quota=2),
            "set maxUnavailable": rolling(maxUnavailable=1),
        },
        blocked.no_quota_for_blue_green: {
            "make room": change_cloud(quota=4),
            "use RollingUpdate": update(updateStrategy={"a": {"type": "RollingUpdate"}}),
        },
        blocked.no_quota_for_replicas: {
            "Raise that limit": change_cloud(quota=2),
            "shrink the pool": update(replicas=1),
        },
        blocked.full_placement_policy: {
            "Set maxUnavailable": rolling(maxSurge=1, maxUnavailable=1),
            "shrink a pool that shares the policy": update(replicas={"b": 0}),
        },
    },
    "Stockout": {
        blocked.stockout: {
            "Wait for stock": change_cloud(stockout_zones=frozenset()),
            "drop the zone": update(zones=["zone-a"]),
        }
    },
    "ReservationExhausted": {
        blocked.full_reservation: {
            "Enlarge the reservation": change_cloud(reservations={"gpus": 2}),
            "set maxSurge 0 and maxUnavailable 1": REMOVE_OLD_NODES_FIRST,
        }
    },
    "ProviderError": {
        blocked.failing_provider_call: {"fix the cause at the provider": restore_provider},
        blocked.slow_deletion: {"Check the machine at the provider": delete_machine},
    },
    "InvalidSpec": {
        blocked.blue_green_over_a_percentage: {
            "Raise that": policy(maxTotalSurge="100%"),
            "use RollingUpdate": update(updateStrategy={"a": {"type": "RollingUpdate"}}),
        }
    },
    "ControlPlaneBehind": {
        blocked.old_control_plane: {
            "Upgrade the control plane": lambda world, blocker: blocked.set_control_plane_version(
                world, "1.35.0"
            ),
            "lower the version": update(version="1.34.0"),
        }
    },
    "SurgeHeld": {
        blocked.surge_held_by_a_skipped_pool: {
            "Raise maxTotalSurge": policy(maxTotalSurge=2),
            "stop skipping": lambda world, blocker: world.annotate(skip=""),
        },
        blocked.surge_held_by_a_stuck_pool: {"Raise maxTotalSurge": policy(maxTotalSurge=2)},
    },
}


@pytest.mark.parametrize(
    ("reason", "provoke", "words", "follow"),
    [
        pytest.param(reason, provoke, words, follow, id=f"{provoke.__name__}: {words}")
        for reason, cases in ADVICE.items()
        for provoke, advice in cases.items()
        for words, follow in advice.items()
    ],
)
def test_following_the_advice_finishes_the_rollout(world, reason, provoke, words, follow):
    provoke(world)
    blocker = blocker_once_stuck(world, reason)
    assert words in blocker.message
    follow(world, blocker)
    if world.resource.deleting:
        world.run_until(lambda: world.resource is None, minutes=20)
    else:
        world.finish(minutes=20)


def test_a_node_can_be_replaced_as_advised_while_an_earlier_pool_is_stuck(world):
    blocked.node_that_is_not_ready_behind_a_stuck_pool(world)
    assert REPLACE in blocker_once_stuck(world, "NodeNotReady").message
    broken = first_node(world, "a").name
    world.plane.change_node(broken, replace=True)
    world.run(minutes=5)
    assert (world.phases(), world.referee.removed) == ({"b": "Stuck", "a": "Ready"}, [broken])


@pytest.mark.parametrize("strategy", [{}, BLUE_GREEN], ids=["rolling", "blue-green"])
def test_more_surge_is_not_advised_once_every_new_node_is_there(world, strategy):
    blocked.create(world, pool("a", 1, strategy=strategy))
    world.deploy("app", 3, cpu=1, budget=ONE_AT_A_TIME)
    world.cloud.cpus = 1
    world.update(image="v2")
    assert "maxSurge" not in blocker_once_stuck(world, "PodDisruptionBudget").message
    world.update(replicas=3)
    world.finish()


@pytest.mark.parametrize("on_disk", [True, False], ids=["local", "CSI"])
def test_a_pod_that_waits_for_a_discarded_volume_needs_its_claim_deleted(world, on_disk):
    blocked.create(world, pool("a", 2, strategy=DISCARD))
    claims = [
        (add_volume(world, name, {names.HOSTNAME_LABEL: name}, on_disk=on_disk),)
        for name in sorted(world.node_names())
    ]
    db = world.deploy("db", 2, claims=claims, budget=ONE_AT_A_TIME)
    world.update(image="v2")
    message = blocker_once_stuck(world, "PodDisruptionBudget").message
    [pod] = [each for each in world.plane.pods_of(db) if each.node is None]
    assert (pod.claims[0] in message, "maxSurge" in message) == (True, False)
    [volume] = world.plane.cluster.volumes.of(pod)
    world.plane.delete(volume)
    world.plane.delete_pod(pod.uid)
    world.finish()
