"""surgeSingleReplicas: the new pod of a one-replica Deployment is ready before the old one goes."""

from dataclasses import replace

import pytest

from nodepoolset.api import names
from nodepoolset.rollout.model.deployments import Unread
from nodepoolset.rollout.model.volumes import Claim
from nodepoolset.rollout.model.workload import selector_of
from nodepoolset.simulation.apps import NEVER
from tests.rollout.workloads import ANYWHERE, blocker_once_stuck
from tests.support.manifests import pool, pool_set
from tests.support.scene import Scene
from tests.support.singles import SURGING, change_deployment, deploy_single

STRICT = {"min_available": 1}


def create(world, replicas=1, strategy=SURGING, **fields):
    world.create(pool_set(pool("a", replicas, strategy=strategy, **fields), deadline="3m"))


def watch(world, *apps):
    """Returns a set that collects each number of ready pods that the apps have together."""
    seen = set()
    world.plane.watchers.append(lambda *_: seen.add(sum(map(world.healthy, apps))))
    return seen


def moves(world):
    return {"restarts": world.plane.deployments.restarts, "evictions": len(world.referee.evictions)}


def warnings(world):
    return [e.message for e in world.store.events if e.reason == "ReplicaNotSurged" and e.warning]


def roll_until_restarted(world):
    world.update(image="v2")
    world.run_until(lambda: world.plane.deployments.restarts)
    world.run(seconds=1)


@pytest.mark.parametrize("budget", [None, STRICT, {"max_unavailable": 1}])
@pytest.mark.parametrize(("strategy", "surge"), [(SURGING, None), ({}, True)])
def test_a_single_replica_always_has_a_ready_pod(world, budget, strategy, surge):
    create(world, strategy=strategy)
    ready = watch(world, deploy_single(world, budget=budget, surge=surge))
    world.update(image="v2")
    world.finish()
    assert (ready, moves(world)) == ({1, 2}, {"restarts": 1, "evictions": 0})
    assert world.events("ReplicaSurged") == [("ReplicaSurged", "a")]
    assert world.seen.isdisjoint({"PodDisruptionBudget", "PodNotReplaced", "Stuck"})


@pytest.mark.parametrize(("strategy", "surge"), [(SURGING, False), ({}, None)])
def test_it_is_evicted_unless_that_is_asked_for(world, strategy, surge):
    create(world, strategy=strategy)
    deploy_single(world, surge=surge)
    world.update(image="v2")
    world.finish()
    assert (moves(world), warnings(world)) == ({"restarts": 0, "evictions": 1}, [])


def test_a_crash_after_any_side_effect_makes_no_second_restart():
    for number in range(1, 16):
        world = Scene()
        create(world)
        ready = watch(world, deploy_single(world, start_time=40))
        world.faults.crash_after = world.faults.side_effects + number
        world.faults.budget_lag = 10
        world.update(image="v2")
        world.finish()
        assert (ready, moves(world)) == ({1, 2}, {"restarts": 1, "evictions": 0})


def test_a_pause_uncordons_the_node_and_the_restart_goes_on(world):
    create(world)
    app = deploy_single(world, start_time=100)
    ready, old = watch(world, app), world.node_names()
    roll_until_restarted(world)
    world.annotate(paused="true")
    world.run(minutes=3)
    [pod] = world.plane.pods_of(app)
    assert (world.cordoned(), pod.node in old) == (set(), False)
    world.annotate(paused="false")
    world.finish()
    assert (ready, moves(world)) == ({1, 2}, {"restarts": 1, "evictions": 0})


def test_a_revert_waits_for_the_starting_pod_and_then_moves_it_back(world):
    create(world)
    ready = watch(world, deploy_single(world, start_time=100))
    roll_until_restarted(world)
    world.update(image="v1")
    world.finish()
    assert (ready, moves(world)) == ({1, 2}, {"restarts": 2, "evictions": 0})


def test_a_new_pod_on_another_old_node_is_surged_again(world):
    create(world, 2, surge=0, unavailable=1)
    apps = [deploy_single(world, f"app-{n}", on=[node]) for n, node in enumerate(world.nodes())]
    ready = [watch(world, app) for app in apps]
    world.update(image="v2")
    world.finish()
    assert (ready, moves(world)) == ([{1, 2}] * 2, {"restarts": 3, "evictions": 0})


def test_someone_else_s_rollout_is_waited_for(world):
    create(world)
    app = deploy_single(world, start_time=100)
    ready = watch(world, app)
    world.plane.deployments.roll_out(world.plane.cluster.deployments[app.workload])
    world.update(image="v2")
    world.run_until(world.cordoned)
    world.run(seconds=20)
    assert moves(world) == {"restarts": 0, "evictions": 0}
    world.finish()
    assert (ready, moves(world)) == ({1, 2}, {"restarts": 1, "evictions": 0})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"cpu": 5}, "Insufficient cpu"),
        ({"failure": "container app: ImagePullBackOff"}, "ImagePullBackOff"),
        ({"start_time": NEVER}, "readiness probe"),
    ],
)
def test_a_new_pod_that_is_not_ready_is_a_blocker_that_says_why(world, change, cause):
    create(world)
    app = deploy_single(world, budget={"max_unavailable": 1})
    vars(app).update(change)
    roll_until_restarted(world)
    world.run(seconds=15)
    assert world.pool("a").blockers == []
    assert "(surgeSingleReplicas)" in world.pool("a").waiting_for
    message = blocker_once_stuck(world, "PodNotReplaced").message
    assert (cause in message, world.healthy(app)) == (True, 1)
    assert moves(world) == {"restarts": 1, "evictions": 0}

    assert f'{names.SURGE_ANNOTATION}: "false"' in message
    change_deployment(world, app, surge=False)
    world.finish()


def test_with_no_room_more_surge_helps(world):
    create(world, surge=0, unavailable=1)
    ready = watch(world, deploy_single(world))
    world.update(image="v2")
    assert "raise maxSurge" in blocker_once_stuck(world, "PodNotReplaced").message
    world.update(updateStrategy=SURGING | {"rollingUpdate": {"maxSurge": 1}})
    world.finish()
    assert ready == {1, 2}


NOT_ELIGIBLE = [
    ({"obstacle": "is paused"}, "is paused"),
    ({"placement": ANYWHERE}, "tolerates the cordon"),
    ({"claims": [("default/data",)]}, "PersistentVolumeClaim default/data"),
    ({"apart_by": [names.ZONE_LABEL]}, "anti-affinity"),
    ({"gang": "train"}, "with the rest of train"),
]


@pytest.mark.parametrize(("fields", "cause"), NOT_ELIGIBLE)
def test_one_that_is_not_eligible_says_why_when_it_is_evicted(world, fields, cause):
    create(world)
    deploy_single(world, **fields)
    world.update(image="v2")
    world.finish()
    [warning] = warnings(world)
    assert (cause in warning, moves(world)) == (True, {"restarts": 0, "evictions": 1})


@pytest.mark.parametrize(("fields", "cause"), NOT_ELIGIBLE)
def test_one_that_is_not_eligible_says_why_in_the_blocker_of_its_pdb(world, fields, cause):
    create(world)
    deploy_single(world, budget=STRICT, **fields)
    world.update(image="v2")
    assert cause in blocker_once_stuck(world, "PodDisruptionBudget").message
    assert warnings(world) == []
    world.relax("app")
    world.finish()
    assert len(warnings(world)) == 1


def test_a_shared_volume_and_a_host_port_are_no_obstacles(world):
    create(world)
    world.plane.add(Claim(namespace="default", name="data", shared=True))
    app = deploy_single(world, claims=[("default/data",)] * 2, apart_by=[names.HOSTNAME_LABEL])
    ready = watch(world, app)
    world.update(image="v2")
    world.finish()
    assert ready == {1, 2}


def test_the_blocker_of_a_pdb_names_the_option_which_then_helps(world):
    create(world, strategy={})
    ready = watch(world, deploy_single(world, budget=STRICT))
    world.update(image="v2")
    message = blocker_once_stuck(world, "PodDisruptionBudget").message
    assert "drain.surgeSingleReplicas: true" in message
    world.update(updateStrategy=SURGING)
    world.finish()
    assert ready == {1, 2}


def test_its_node_does_not_count_as_blocked(world):
    create(world, 2)
    quiet, busy = world.nodes()
    deploy_single(world, on=[quiet], budget=STRICT)
    world.deploy("web", 3, on=[busy] * 3)
    world.update(image="v2")
    world.finish()
    assert world.referee.removed == [quiet.name, busy.name]


def test_the_second_copy_does_not_pay_for_an_eviction_under_a_shared_pdb(world):
    create(world)
    single, web = deploy_single(world, start_time=20), world.deploy("web", 2, start_time=60)
    for app in (single, web):
        app.labels = {"team": "x"}
        for pod in world.plane.pods_of(app):
            world.plane.change_pod(pod.uid, labels=app.labels)
    world.protect("team", selector_of({"team": "x"}), min_available=2)
    ready = watch(world, single, web)
    world.update(image="v2")
    world.finish()
    assert min(ready) == 2


def test_a_denied_restart_blocks_and_evicts_nothing(world):
    create(world)
    ready = watch(world, deploy_single(world))
    world.plane.deployments.denial = 'User "x" cannot patch resource "deployments"'
    world.update(image="v2")
    assert "surgeNamespaces" in blocker_once_stuck(world, "PodNotReplaced").message
    world.plane.deployments.denial = None
    world.finish()
    assert ready == {1, 2}


@pytest.mark.parametrize(
    ("strategy", "forbidden", "cause"),
    [(SURGING, True, "surgeNamespaces"), ({}, False, "no answer"), ({}, True, None)],
)
def test_while_deployments_are_unread_none_that_may_surge_is_evicted(
    world, strategy, forbidden, cause
):
    create(world, strategy=strategy)
    world.deploy("app")
    snapshot, unread = world.driver.snapshot, Unread("no answer", forbidden)
    world.driver.snapshot = lambda resource: replace(snapshot(resource), deployments_unread=unread)
    world.update(image="v2")
    if cause:
        assert cause in blocker_once_stuck(world, "PodNotReplaced").message
        assert world.referee.evictions == []
    else:
        world.finish()
        assert "PodNotReplaced" not in world.seen
