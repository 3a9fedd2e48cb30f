"""Gangs: the nodes that a gang links leave together, so that it restarts once."""

import pytest

from nodepoolset.api import names
from nodepoolset.cluster.wire_gangs import gang_of
from nodepoolset.rollout.model.gangs import LEADER_WORKER_SET_LABEL
from nodepoolset.rollout.model.workload import GANG_MOVING, PodPhase
from nodepoolset.simulation.apps import App
from tests.support.controllers import run_storage_helpers
from tests.support.fleet import on_quota, put_quota
from tests.support.gates import add_cron_jobs, hooks
from tests.support.manifests import pool, pool_set
from tests.support.scene import on_pool

COMPACT = {"type": "Compact"}
LWS = "leaderworkerset.sigs.k8s.io/"


def gang(world, nodes, name="train", cpu=3, **fields):
    return world.deploy(name, len(nodes), on=nodes, cpu=cpu, gang=name, **fields)


def restarts(world):
    return dict(world.plane.gangs.restarts)


def closed(world):
    return {node.name for node in world.nodes() if GANG_MOVING in node.taints}


def amounts(surge, unavailable):
    return {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def opt_out(world, app):
    app.gang = ""
    for pod in world.plane.pods_of(app):
        world.plane.change_pod(pod.uid, gang="")


@pytest.mark.parametrize(
    ("labels", "annotations", "expected"),
    [
        ({"jobset.sigs.k8s.io/jobset-name": "x"}, {}, "JobSet ml/x"),
        (
            {f"{LWS}name": "x", f"{LWS}group-index": "1", f"{LWS}group-key": "ab"},
            {},
            "LeaderWorkerSet group ml/x-1",
        ),
        ({"kueue.x-k8s.io/pod-group-name": "x"}, {}, "pod group ml/x"),
        ({}, {"kueue.x-k8s.io/pod-group-name": "x"}, "pod group ml/x"),
        ({"jobset.sigs.k8s.io/jobset-name": "x"}, {names.GANG_ANNOTATION: "y\x1b"}, "gang ml/y"),
        ({"jobset.sigs.k8s.io/jobset-name": "x"}, {names.GANG_ANNOTATION: ""}, ""),
        ({"app": "x"}, {}, ""),
    ],
)
def test_membership(labels, annotations, expected):
    assert gang_of({"namespace": "ml", "labels": labels, "annotations": annotations}) == expected


@pytest.mark.parametrize(("surge", "unavailable"), [(3, 0), (3, 3), (2, 1), (0, 3)])
def test_a_gang_restarts_once(world, surge, unavailable):
    world.create(pool_set(pool("a", 5, surge=surge, unavailable=unavailable)))
    app = gang(world, world.nodes()[:3])
    world.update(image="v2")
    world.finish()
    assert (restarts(world), world.healthy(app)) == ({"train": 1}, 3)


def test_a_gang_gets_its_replacements_before_it_is_evicted(world):
    world.create(pool_set(pool("a", 2, surge=2, unavailable=2)))
    gang(world, world.nodes())
    world.update(image="v2")
    world.run_until(lambda: restarts(world))
    assert sum(node.ready for node in world.nodes()) == 4


def two_gangs_on_a_compact_pool(world):
    world.create(pool_set(pool("a", 4, surge=0, unavailable=2, placement=COMPACT)))
    nodes = world.nodes()
    apps = gang(world, nodes[:2], "one", cpu=1), gang(world, nodes[2:], "two", cpu=1)
    world.update(image="v2")
    world.run_until(lambda: restarts(world))
    return apps


def test_with_no_surge_a_gang_is_kept_off_the_old_nodes_that_have_room(world):
    apps = two_gangs_on_a_compact_pool(world)
    assert closed(world) == world.node_names()
    world.finish()
    assert (restarts(world), world.referee.peak_machines) == ({"one": 1, "two": 1}, 4)
    assert list(map(world.healthy, apps)) == [2, 2]


def test_a_restart_of_the_operator_keeps_the_old_nodes_closed(world):
    two_gangs_on_a_compact_pool(world)
    for _ in range(20):
        world.restart_operator()
        world.run(seconds=7)
    world.finish()
    assert restarts(world) == {"one": 1, "two": 1}


def test_a_pause_opens_the_old_nodes(world):
    one, _ = two_gangs_on_a_compact_pool(world)
    world.annotate(paused="true")
    world.run(minutes=3)
    assert (closed(world), world.healthy(one)) == (set(), 2)


def test_the_taint_does_not_starve_another_pod(world):
    world.create(pool_set(pool("a", 4, surge=0, unavailable=2, placement=COMPACT)))
    gang(world, world.nodes()[:2], "one"), gang(world, world.nodes()[2:], "two")
    world.update(image="v2")
    world.run_until(lambda: restarts(world))
    web = world.deploy("web", 2, cpu=0.5)
    world.run(seconds=15)
    assert world.healthy(web) == 2
    world.finish()
    assert restarts(world) == {"one": 1, "two": 1}


def test_surge_goes_to_one_unit_at_a_time_over_zones_and_pools(world):
    zones = ["zone-a", "zone-b"]
    pools = (pool(name, 4, surge=2, zones=zones) for name in "ab")
    world.create(pool_set(*pools, at_once=0, total_surge=2))
    a, b = (sorted(world.nodes(p), key=lambda n: n.labels[names.ZONE_LABEL]) for p in "ab")
    units = {"w": a[:2], "x": [a[2], b[0]], "y": [a[3], b[1]], "z": b[2:]}
    for name, nodes in units.items():
        gang(world, nodes, name)
    world.update(image="v2")
    world.finish()
    assert (restarts(world), world.referee.peak_machines) == (dict.fromkeys(units, 1), 10)
    assert "Stuck" not in world.seen


@pytest.mark.parametrize("fix", [amounts(3, 0), amounts(1, 2), None])
def test_a_unit_that_is_too_large_blocks_after_the_other_nodes_have_rolled(world, fix):
    world.create(pool_set(pool("a", 5, surge=1)))
    app = gang(world, world.nodes()[:3])
    world.update(image="v2")
    world.run(minutes=30)
    message = world.blocker("a", "GangTooLarge").message
    assert "raise maxSurge to 3, or maxUnavailable to 2" in message
    assert f'{names.GANG_ANNOTATION}: ""' in message
    assert (world.images("a"), restarts(world), world.cordoned()) == ({"v1": 3, "v2": 2}, {}, set())
    world.update(updateStrategy=fix) if fix else opt_out(world, app)
    world.finish()
    assert restarts(world) == ({"train": 1} if fix else {})


@pytest.mark.parametrize(
    ("limits", "fields", "words"),
    [
        ({"at_once": 1}, {}, "raise maximumConcurrentNodePoolUpdate to 2"),
        ({"at_once": 0, "total_surge": 1}, {}, "maxTotalSurge allows 1: raise it to 2"),
        ({"at_once": 0}, {"dependsOn": ["a"]}, "Pool b starts only after pool a"),
    ],
)
def test_the_limit_that_splits_a_unit_is_named(world, limits, fields, words):
    world.create(pool_set(pool("a", 1), pool("b", 1, **fields), **limits))
    gang(world, world.nodes())
    world.update(image="v2")
    world.run(minutes=30)
    assert words in world.blocker("a", "GangTooLarge").message
    world.apply(pool_set(pool("a", 1, image="v2"), pool("b", 1, image="v2"), at_once=2))
    world.finish()
    assert restarts(world) == {"train": 1}


def test_a_surge_quota_that_cannot_hold_a_unit_s_machines_is_named(world):
    put_quota(world, cpu=7)
    world.create(on_quota(pool_set(pool("a", 1), pool("b", 1))))
    gang(world, world.nodes())
    world.update(image="v2")
    world.run(minutes=30)
    assert "take cpu 8 at once" in world.blocker("a", "GangTooLarge").message
    put_quota(world, cpu=8)
    world.finish()
    assert restarts(world) == {"train": 1}


def test_a_placement_policy_that_cannot_hold_a_unit_s_machines_is_named(world):
    world.cloud.machines_per_policy = 4
    world.create(pool_set(pool("a", 3, surge=2, placement=COMPACT | {"policyName": "one"})))
    gang(world, world.nodes()[:2])
    world.update(image="v2")
    world.run(minutes=30)
    assert "policy one has room for 1" in world.blocker("a", "GangTooLarge").message
    assert world.images("a") == {"v1": 2, "v2": 1}
    world.update(updateStrategy=amounts(2, 1))
    world.finish()
    assert restarts(world) == {"train": 1}


def test_a_pool_leaves_a_surge_quota_to_the_pool_that_needs_it_for_the_same_unit(world):
    put_quota(world, machines=1)
    world.create(on_quota(pool_set(pool("a", 1, surge=1, unavailable=1), pool("b", 1))))
    gang(world, world.nodes())
    world.update(image="v2")
    world.finish()
    assert restarts(world) == {"train": 1}


def test_a_unit_whose_nodes_are_the_only_room_for_a_pod_is_named(world):
    world.create(pool_set(pool("a", 2, surge=0, unavailable=2)))
    first, _ = world.nodes()
    app = gang(world, world.nodes(), cpu=0)
    world.deploy("web", 2, on=[first, first], budget={"max_unavailable": 1})
    run_storage_helpers(world, world.plane.apps[-1])
    world.update(image="v2")
    world.run(minutes=20)
    assert "has no room on any other" in world.blocker("a", "GangTooLarge").message
    assert restarts(world) == {}
    opt_out(world, app)
    world.finish()


def test_a_pdb_that_can_never_allow_the_whole_gang(world):
    world.create(pool_set(pool("a", 2, surge=2)))
    gang(world, world.nodes(), budget={"max_unavailable": 1})
    world.update(image="v2")
    world.run(minutes=20)
    assert "relax it to allow 2" in world.blocker("a", "GangTooLarge").message
    assert (world.referee.evictions, world.referee.grown) == ([], [])
    world.relax("train")
    world.finish()
    assert restarts(world) == {"train": 1}


def test_no_member_is_evicted_until_the_pdb_allows_them_all(world):
    world.create(pool_set(pool("a", 2, surge=2)))
    gang(world, world.nodes(), budget={"max_unavailable": 2})
    broken = App(name="broken", labels={"app": "train"}, cpu=99)
    world.plane.apps.append(broken)
    world.plane.react()
    world.update(image="v2")
    world.run(minutes=20)
    assert "takes 2 disruptions" in world.blocker("a", "PodDisruptionBudget").message
    assert world.referee.evictions == []
    world.scale(broken, 0)
    world.finish()
    assert restarts(world) == {"train": 1}


def test_the_groups_of_a_leader_worker_set_move_one_at_a_time(world):
    world.create(pool_set(pool("a", 4, surge=4)))
    groups = []
    for name, nodes in (("g0", world.nodes()[:2]), ("g1", world.nodes()[2:])):
        labels = {LEADER_WORKER_SET_LABEL: "llm"}
        groups.append(App(name=name, replicas=2, labels=labels, cpu=3, gang=name, start_time=40))
        groups[-1].workload = "default/StatefulSet/llm"
        world.plane.apps.append(groups[-1])
        for node in nodes:
            world.plane.add_pod(groups[-1], node.name)
    world.run(minutes=1)
    serving = []
    world.plane.watchers.append(lambda *_: serving.append(max(map(world.healthy, groups))))
    world.update(image="v2")
    world.finish()
    assert (min(serving), restarts(world)) == (2, {"g0": 1, "g1": 1})


def test_one_held_pod_holds_its_gang_until_the_job_finishes(world):
    world.create(pool_set(pool("a", 2, surge=2)))
    app = gang(world, world.nodes(), runs_to_completion=True)
    world.plane.change_pod(world.plane.pods_of(app)[0].uid, evict=False)
    world.update(image="v2")
    world.run(minutes=10)
    assert (len(world.cordoned()), closed(world)) == (2, set())
    for pod in world.plane.pods_of(app):
        world.plane.change_pod(pod.uid, phase=PodPhase.FINISHED, ready=False)
    world.finish()
    assert (world.referee.evictions, restarts(world)) == ([], {})


def test_a_gang_that_starts_on_a_draining_node_undoes_the_drain(world):
    world.create(pool_set(pool("a", 2, surge=1)))
    world.deploy("slow", 2, on=world.nodes(), stop_time=25)
    old = world.nodes()
    world.update(image="v2")
    world.run_until(lambda: world.pool("a").ledger.tickets and len(world.nodes()) == 3)
    gang(world, old)
    world.run(minutes=5)
    assert (world.cordoned(), restarts(world)) == (set(), {})
    world.update(updateStrategy=amounts(2, 0))
    world.finish()
    assert restarts(world) == {"train": 1}


def test_blue_green_moves_a_gang_once(world):
    world.create(pool_set(pool("a", 3, strategy={"type": "BlueGreen"})))
    gang(world, world.nodes()[:2])
    world.update(image="v2")
    world.finish()
    assert restarts(world) == {"train": 1}


def test_a_scale_down_takes_the_nodes_without_a_gang(world):
    world.create(pool_set(pool("a", 4)))
    gang(world, world.nodes()[:2])
    world.deploy("web", 4, on=world.nodes()[2:] * 2)
    world.update(replicas=2)
    world.finish()
    assert restarts(world) == {}


def test_a_scale_down_that_needs_a_gang_s_node_does_not_wait_for_the_pool_s_turn(world):
    world.create(pool_set(pool("a", 1), pool("b", 2, dependsOn=["a"]), total_surge=1))
    gang(world, world.nodes("b"), cpu=1, placement=on_pool("b"))
    world.update(image="v2", replicas={"b": 1})
    world.finish()
    assert (world.images("a"), world.images("b")) == ({"v2": 1}, {"v2": 1})


def test_a_stuck_pool_with_part_of_a_gang_s_surge_does_not_hold_the_quota_against_itself(world):
    put_quota(world, machines=2)
    world.create(on_quota(pool_set(pool("a", 2, surge=2), deadline="5m")))
    gang(world, world.nodes())
    world.cloud.quota, world.fleet.lag = 3, 0.5
    world.update(image="v2")
    world.agenda.run(3600, lambda: "SurgeHeld" in world.seen)
    assert ("SurgeHeld" in world.seen, world.status.phase) == (False, "Stuck")


def test_pods_on_foreign_nodes_are_left_to_the_gang_s_controller(world):
    world.create(pool_set(pool("a", 2, surge=2)))
    gang(world, [*world.nodes(), world.add_foreign_node()])
    world.update(image="v2")
    world.finish()
    assert (len(world.referee.evictions), restarts(world)) == (2, {"train": 1})


def test_a_dead_member_is_repaired_alone(world):
    world.create(pool_set(pool("a", 3, surge=1, repairAfter="5m")))
    app, (dead, *others) = gang(world, world.nodes()), world.nodes()
    world.update(image="v2")
    world.set_ready(dead.name, False)
    world.run_until(lambda: dead.name not in world.node_names())
    world.run(minutes=5)
    assert {node.name for node in others} <= world.node_names()
    assert (world.healthy(app), restarts(world)) == (3, {"train": 1})


def test_one_node_s_before_drain_hook_holds_the_whole_unit(world):
    add_cron_jobs(world)
    world.create(pool_set(pool("a", 2, surge=2, strategy={"hooks": hooks("beforeDrain")})))
    gang(world, world.nodes())
    slow = world.nodes()[1].name
    world.plane.jobs.script = lambda job: (200 if job.env["NODE_NAME"] == slow else 5, "")
    world.update(image="v2")
    world.run_until(lambda: len(world.plane.jobs.created) == 2)
    world.run(minutes=2)
    assert world.cordoned() == set()
    world.finish()
    assert restarts(world) == {"train": 1}


def test_a_gang_s_nodes_are_not_drained_on_spare_capacity(world):
    entry = pool("a", 4, surge=1)
    entry["updateStrategy"]["rollingUpdate"]["spareCapacity"] = {"maxUnavailable": "100%"}
    world.create(pool_set(entry))
    gang(world, world.nodes()[:2], cpu=0.1)
    world.update(image="v2")
    world.run(minutes=10)
    assert (world.images("a"), restarts(world)) == ({"v1": 2, "v2": 2}, {})


def test_with_no_surge_a_gang_stays_up_while_another_pod_blocks_one_of_its_nodes(world):
    world.create(pool_set(pool("a", 2, surge=0, unavailable=2)))
    app = gang(world, world.nodes())
    world.deploy("single", on=world.nodes()[:1], budget={"min_available": 1})
    world.update(image="v2")
    world.run(minutes=20)
    assert (restarts(world), world.healthy(app)) == ({}, 2)
    assert world.blocker("a", "PodDisruptionBudget").pod.startswith("default/single")
    world.relax("single")
    world.finish()
    assert restarts(world) == {"train": 1}
