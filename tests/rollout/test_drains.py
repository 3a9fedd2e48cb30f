"""Drains that share budgets and room, and the order in which pods move."""

from collections import Counter
from dataclasses import replace
from unittest.mock import Mock

import pytest

from nodepoolset.api import names
from nodepoolset.errors import RetryAfter
from nodepoolset.rollout.model.workload import PodKind, PodPhase, Requirement
from nodepoolset.simulation.apps import App
from tests.rollout.workloads import AUTOSCALED, NO_SURGE
from tests.support.manifests import pool, pool_set
from tests.support.scene import on_pool

ONE_AT_A_TIME = {"max_unavailable": 1}


def no_surge(name, replicas=1):
    return pool(name, replicas, surge=0, unavailable=1)


def lowest_health(world, app):
    lowest = [world.healthy(app)]
    world.plane.watchers.append(lambda *_: lowest.append(min(lowest.pop(), world.healthy(app))))
    return lowest


@pytest.mark.parametrize("lag", [0, 0.3, 2])
def test_drains_that_share_budgets_take_turns(world, lag):
    world.create(pool_set(*map(no_surge, "abc")))
    apart = {"apart_by": [names.HOSTNAME_LABEL], "budget": ONE_AT_A_TIME}
    apps = [world.deploy(f"app-{n}", 3, start_time=3 + n, **apart) for n in range(6)]
    world.faults.pod_lag = world.faults.budget_lag = lag
    world.update(image="v2")
    world.run_until(world.cordoned)
    world.run(seconds=1)
    assert "which uses PodDisruptionBudget default/app-0 first" in " ".join(
        each.waiting_for for each in world.status.pools
    )
    world.run(seconds=60)
    assert len(world.cordoned() | set(world.referee.removed)) == 1
    world.finish()
    assert [world.healthy(app) for app in apps] == [3] * 6
    assert "Stuck" not in world.seen


def test_a_younger_drain_gives_way_when_replacements_find_no_node(world):
    world.create(pool_set(*(pool(name, 1, **NO_SURGE, **AUTOSCALED) for name in "ab")))
    for name in "ab":
        world.deploy(name, 2, on=world.nodes(name) * 2, cpu=1, budget=ONE_AT_A_TIME)
    world.update(image="v2")
    world.finish()
    assert len(world.events("DrainGaveWay")) == 1
    assert "Stuck" not in world.seen


@pytest.mark.long
def test_drains_with_no_room_for_either_stop_taking_turns(world):
    world.create(pool_set(*map(no_surge, "ab")))
    for name in "ab":
        slow = {"start_time": 100, "stop_time": 25}
        world.deploy(name, 4, on=world.nodes(name) * 4, cpu=1, budget=ONE_AT_A_TIME, **slow)
    world.update(image="v2")
    world.run(minutes=30)
    evictions = len(world.referee.evictions)
    world.run(minutes=30)
    assert (world.status.phase, len(world.cordoned())) == ("Stuck", 1)
    assert len(world.referee.evictions) == evictions

    world.add_foreign_node()
    world.finish()


@pytest.mark.long
def test_a_drain_that_gets_on_keeps_taking_its_turn_from_a_hopeless_one(world):
    world.create(pool_set(no_surge("a"), pool("b", 1)))
    huge = world.deploy("huge", 2, on=world.nodes("a") * 2, budget=ONE_AT_A_TIME)
    world.deploy("web", 30, on=world.nodes("b") * 30, start_time=30, budget=ONE_AT_A_TIME)
    huge.cpu = 64
    world.update(image={"a": "v2"})
    world.run(seconds=10)
    world.update(image="v2")
    for _ in range(3):
        world.run(minutes=4)
        [pending] = [pod for pod in world.plane.pods_of(huge) if pod.node is None]
        world.plane.delete_pod(pending.uid)
    world.run(minutes=60)
    assert world.phases() == {"a": "Stuck", "b": "Ready"}


def test_a_node_that_cannot_be_patched_for_long_is_a_blocker(world, monkeypatch):
    world.create(pool_set("a"))
    with monkeypatch.context() as patched:
        patched.setattr(world.plane, "patch", Mock(side_effect=RetryAfter("a webhook is down")))
        world.update(image="v2")
        world.run(minutes=30)
    assert world.phases() == {"a": "Stuck"}
    assert "a webhook is down" in world.blocker("a", "ClusterUnreachable").message
    world.finish()


def test_evicting_a_pod_that_had_already_gone_does_not_keep_its_budget_shut(world):
    world.create(pool_set(pool("a", 1)))
    world.add_foreign_node()
    [node] = world.nodes("a")
    app = world.deploy("web", 2, on=[node] * 2, start_time=1, budget=ONE_AT_A_TIME)
    world.faults.pod_lag = 10
    world.update(image="v2")
    world.run(seconds=55)
    world.plane.delete_pod(min(world.plane.pods_of(app), key=lambda pod: pod.key).uid)
    assert world.finish() < 120


def test_drains_with_surge_behind_them_do_not_queue(world):
    world.create(pool_set(pool("a", 3, surge=3)))
    world.deploy("web", 6, budget={"max_unavailable": 3})
    world.update(image="v2")
    world.run_until(lambda: len(world.cordoned()) == 3)
    world.finish()


def test_a_blocked_drain_does_not_hold_up_others_that_share_a_budget(world):
    world.create(pool_set(*map(no_surge, "abc")))
    world.deploy("solo", on=world.nodes("a"), budget={"min_available": 1})
    web = world.deploy("web", 3, apart_by=[names.HOSTNAME_LABEL], budget=ONE_AT_A_TIME)
    world.update(image={"a": "v2"})
    world.run(minutes=1)
    world.update(image="v2")
    world.run(minutes=20)
    assert world.phases() == {"a": "Stuck", "b": "Ready", "c": "Ready"}
    assert world.blocker("a", "PodDisruptionBudget").pdb == "default/solo"
    assert world.healthy(web) >= 2

    world.relax("solo")
    world.finish()


def test_a_budget_that_opens_only_on_a_cordon_is_cordoned_for(world):
    world.create(pool_set(pool("a", 1)))
    world.deploy("primary", budget={"min_available": 1})
    world.update(image="v2")
    world.run_until(world.cordoned)
    world.relax("primary")
    world.finish()


def test_each_pod_moves_once(world):
    world.create(pool_set(pool("a", 5)))
    first = world.nodes()[0]
    world.deploy("web", 8, on=[first] * 8, cpu=0.4)
    world.plane.change_node(first.name, unschedulable=True)  # has it drained first
    world.update(image="v2")
    world.finish()
    assert world.referee.removed[0] == first.name
    assert len(world.referee.evictions) == 8


def test_pods_do_not_move_to_a_pool_that_waits_its_turn(world):
    world.create(pool_set("a", "b", "c", at_once=1))
    world.deploy("web", 8, on=world.nodes("a") * 4, cpu=0.4)
    world.update(image="v2")
    world.finish()
    assert len(world.referee.evictions) == 8


def test_an_eviction_follows_the_budget_at_once_and_never_exceeds_it(world):
    world.create(pool_set(pool("a", 1)))
    web = world.deploy("web", 8, start_time=30, budget={"max_unavailable": 2})
    lowest = lowest_health(world, web)
    world.faults.budget_lag = world.faults.pod_lag = 1
    allowed, refused = [], []

    def record(pod):
        has_room = world.plane.cluster.pdbs["default/web"].allowed > 0
        (allowed if has_room else refused).append(world.agenda.now)

    world.plane.admit_eviction = record
    world.update(image="v2")
    world.finish()
    assert (len(allowed), lowest) == (8, [6])
    # A repeated request may arrive before the watch shows that the PDB allows it.
    assert 3 * 30 <= allowed[-1] - allowed[0] <= 3 * (30 + 1) + 1
    # 6, then 4, then 2 pods wait for a round, and each is asked for at most every 5 s.
    assert 0 < len(refused) <= (6 + 4 + 2) * 30 / 5


@pytest.mark.parametrize("start_time", [5, 100])
def test_critical_pods_go_last(world, start_time):
    world.create(pool_set(pool("a", 1)))
    world.deploy("dns", priority=2_000_000_000)
    web = world.deploy("web", 2, budget=ONE_AT_A_TIME, start_time=start_time)
    before = {pod.uid for pod in world.plane.pods_of(web)}
    world.update(image="v2")
    world.run_until(lambda: any(each.name.startswith("dns") for each in world.referee.evictions))
    assert before.isdisjoint(world.plane.cluster.pods)


def test_an_empty_node_goes_without_waiting_for_replacement_pods(world):
    world.create(pool_set(pool("a", 1)))
    web = world.deploy("web", start_time=500)
    world.update(image="v2")
    world.run_until(lambda: world.referee.removed)
    assert world.healthy(web) == 0


def test_daemons_and_finished_pods_are_not_waited_for(world):
    world.create(pool_set(pool("a", 1)))
    world.deploy("agent", kind=PodKind.DAEMON, budget={"min_available": 1})
    job = world.plane.add_pod(
        App(name="job", kind=PodKind.BARE, failure="x"), world.nodes()[0].name
    )
    world.plane.change_pod(job.uid, phase=PodPhase.FINISHED)
    world.update(image="v2")
    world.finish()
    assert world.referee.evictions == []


@pytest.mark.parametrize(
    ("selector", "rule", "lowest"),
    [
        ((), {"min_available": 3}, 3),
        (None, {"min_available": 4}, 0),
        ((Requirement("app", "In", ("db", "web")),), {"min_available": "75%"}, 3),
        ((Requirement("app", "NotIn", ("db",)),), {"max_unavailable": "30%"}, 2),
        ((Requirement("app", "NotIn", ("web",)),), {"max_unavailable": 0}, 0),
        ((Requirement("app", "Exists"),), {"max_unavailable": 1}, 3),
        ((Requirement("tier", "DoesNotExist"),), {"max_unavailable": 1}, 3),
    ],
)
def test_every_form_of_budget_is_known_before_asking(world, selector, rule, lowest):
    world.create(pool_set(pool("a", 1, strategy={"drain": {"protectWithoutPDB": "0s"}})))
    # Its pods are ready before the operator would ask a PDB that allows no disruptions.
    web = world.deploy("web", 4, start_time=3)
    world.protect("any", selector, **rule)
    world.protect("elsewhere", (), namespace="other", max_unavailable=0)
    seen, attempts = lowest_health(world, web), []
    world.plane.admit_eviction = attempts.append
    world.update(image="v2")
    world.finish()
    assert (seen, len(attempts)) == ([lowest], 4)


def test_a_highly_available_control_plane_always_has_two_replicas(world):
    world.create(pool_set(pool("a", 3, zones=["zone-a", "zone-b", "zone-c"], surge=3)))
    apart = {"apart_by": [names.HOSTNAME_LABEL, names.ZONE_LABEL], "placement": on_pool("a")}
    apps = [world.deploy(name, 3, budget=ONE_AT_A_TIME, **apart) for name in ("etcd", "api")]
    lowest = [lowest_health(world, app) for app in apps]
    world.update(image="v2")
    world.finish()
    assert lowest == [[2], [2]]
    assert Counter(each.name.split("-")[0] for each in world.referee.evictions) == {
        "etcd": 3,
        "api": 3,
    }

    world.deploy("single", budget={"min_available": 1}, **apart)
    world.update(image="v3")
    world.run(minutes=20)
    assert world.images("a") == {"v3": 3, "v2": 1}
    assert "can never allow" in world.blocker("a", "PodDisruptionBudget").message


def test_only_our_cordons_are_undone(world):
    world.create(pool_set(pool("a", 2, surge=2)))
    web = world.deploy("web", 4, budget=ONE_AT_A_TIME)
    theirs = world.nodes()[0]
    world.plane.change_node(theirs.name, unschedulable=True)
    world.plane.rules[0] = replace(world.plane.rules[0], max_unavailable=0)
    world.update(image="v2")
    world.run_until(lambda: len(world.marks_left()) == len(world.cordoned()) == 2)
    world.update(image="v1")
    world.finish()
    assert (world.cordoned(), world.healthy(web)) == ({theirs.name}, 4)
