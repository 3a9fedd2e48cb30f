"""Crashes, a provider that lags and fails, lost status, and machines that die."""

import random
from itertools import count

import pytest

from nodepoolset.api import names
from nodepoolset.rollout.model.workload import Placement, Toleration
from nodepoolset.simulation.apps import App
from tests.support.manifests import pool, pool_set
from tests.support.scene import Scene


def busy_world():
    world = Scene()
    world.create(pool_set("a", pool("b", surge=0, unavailable=1), total_surge=1))
    world.deploy("web", 4, budget={"max_unavailable": 1})
    return world


def moments():
    """A rollout for each side effect that it has, stopped right after that one."""
    for number in count(1):
        world = busy_world()
        target = world.faults.side_effects + number
        world.update(image="v2")
        world.run(seconds=0.01)
        if not world.agenda.run(1000, lambda w=world, t=target: w.faults.side_effects >= t):
            assert number > 40
            return
        yield world


@pytest.mark.long
def test_the_operator_may_die_after_any_side_effect():
    for world in moments():
        world.restart_operator()
        world.finish()
        assert (len(world.referee.grown), world.cordoned()) == (4, set())


@pytest.mark.long
def test_status_may_be_wiped_after_any_side_effect():
    for world in moments():
        world.wipe_status()
        world.finish()
        assert world.cordoned() == set()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "faults",
    [{"lost_reply": 0.5}, {"provider_lag": 45}, {"provider_lag": 45, "crash": 0.2}, {"busy": 0.6}],
    ids=str,
)
def test_a_provider_that_lags_or_fails_gets_each_request_once(faults, seed):
    world = busy_world()
    vars(world.faults).update(faults, dice=random.Random(seed))
    world.update(image="v2")
    world.finish()
    assert len(world.referee.grown) == 4
    assert world.seen.isdisjoint({"Stuck", "ProviderError"})


def test_a_provider_that_keeps_refusing_is_quoted(world):
    world.create(pool_set("a"))
    world.faults.refusal = 1
    world.update(image="v2")
    world.run(minutes=20)
    assert "internal error" in world.blocker("a", "ProviderError").message
    world.faults.refusal = 0
    world.finish(minutes=5)


def test_a_provider_that_stays_busy_is_stuck_only_after_the_deadline(world):
    world.create(pool_set("a"))
    world.faults.busy = 1
    world.update(image="v2")
    world.run(minutes=14)
    assert (world.pool("a").blockers, world.phases()) == ([], {"a": "Updating"})
    world.run(minutes=2)
    assert "too many requests" in world.blocker("a", "ProviderError").message


@pytest.mark.parametrize("seconds", [0, 30, 61, 65, 75, 150])
@pytest.mark.parametrize("victim", [0, -1], ids=["oldest", "newest"])
@pytest.mark.parametrize("accident", ["kill_machine", "delete_node"])
def test_a_pool_ends_at_its_size_when_a_machine_or_a_node_is_lost(accident, victim, seconds):
    world = busy_world()
    world.update(image="v2")
    world.run(seconds=seconds)
    born = [name for name in world.cloud.instances if name in world.node_names()]
    getattr(world, accident)(born[victim])
    world.finish()
    assert world.healthy(world.plane.apps[0]) == 4


def test_a_dead_machine_is_replaced_at_the_revision_that_a_waiting_pool_runs(world):
    world.cloud.broken_images.add("broken")
    world.create(pool_set("a", "b", at_once=1))
    world.update(image="broken")
    world.run(minutes=20)
    world.kill_machine(min(world.node_names("b")))
    world.run(minutes=5)
    assert world.images("b") == {"v1": 2}


def test_a_pod_that_the_cache_has_not_shown_keeps_its_machine(world):
    world.create(pool_set(pool("a", 1)))
    world.faults.pod_lag = 600
    web = world.deploy("web")
    world.update(image="v2")
    world.run(minutes=8)
    assert (world.referee.removed, world.healthy(web)) == ([], 1)
    world.finish()


def test_a_spare_node_in_one_zone_covers_for_a_dead_one_in_another(world):
    world.create(pool_set(pool("a", 2, zones=["zone-a", "zone-b"])))
    world.update(image="v2")
    world.run(seconds=10)
    [ill] = [node for node in world.nodes() if node.labels[names.ZONE_LABEL] == "zone-b"]
    world.set_ready(ill.name, False)
    world.finish()


def test_a_cordon_that_the_watch_has_yet_to_show_is_not_sent_again(world):
    world.create(pool_set(pool("a", 1)))
    world.faults.node_lag = 10
    patches, patch = [], world.plane.patch
    world.plane.patch = lambda change: (patches.append(change), patch(change))
    world.update(image="v2")
    world.finish()
    assert len(patches) == 1


def test_a_cordon_whose_reply_was_lost_counts_even_after_another_patch(world):
    world.create(pool_set(pool("a", 2, surge=0, unavailable=1)))
    world.deploy("web", 2, cpu=3)
    world.faults.node_lag, world.faults.lost_reply = 10, 1
    world.update(image="v2")
    world.run_until(world.cordoned)
    world.faults.lost_reply = 0
    world.annotate(paused="true")
    world.update(labels={"team": "blue"})
    world.run(seconds=2)
    world.deploy(
        "db",
        on=[n for n in world.nodes() if n.unschedulable],
        start_time=0,
        budget={"max_unavailable": 0},
    )
    world.annotate(paused="false")
    world.run(seconds=5)
    assert (len(world.cordoned()), len(world.events("DrainStarted"))) == (1, 1)


def test_a_machine_that_shows_before_the_provider_replies_stops_no_drain(world):
    world.create(pool_set(pool("a", 4, surge=2)))
    world.deploy("web", 8, start_time=30, budget={"max_unavailable": 1})
    world.faults.reply_lag = 10
    world.update(image="v2")
    world.finish()
    assert world.events("DrainStopped") == []


def test_a_machine_that_was_given_up_before_its_node_showed_is_drained(world):
    world.create(pool_set(pool("a", 1)))
    world.deploy("web", 2, cpu=3)
    world.faults.node_lag = 5
    world.update(image="v2")
    world.run(seconds=62)
    world.update(image="v1")
    world.finish()
    assert len(world.referee.evictions) == 1


def test_a_new_node_that_is_deleted_before_it_counts_is_replaced(world):
    world.create(pool_set(pool("a", 1, strategy={"minReadyTime": "1m"})))
    old = world.node_names()
    world.update(image="v2")
    world.run(seconds=70)
    world.delete_node(*world.node_names() - old)
    world.finish()


def test_a_machine_that_vanishes_as_soon_as_it_shows_is_asked_for_under_a_new_token(world):
    world.create(pool_set("a"))
    old = set(world.cloud.instances)
    world.update(image="v2")
    world.run_until(lambda: world.cloud.instances.keys() - old)
    world.run(seconds=1)
    [name] = world.cloud.instances.keys() - old
    world.kill_machine(name)
    world.finish()
    assert len({each.token for each in world.referee.grown[-3:]}) == 3


@pytest.mark.parametrize("remove_after", ["0s", "1m"])
def test_an_unused_machine_goes_although_a_pod_keeps_coming_back_to_it(world, remove_after):
    strategy = {"minReadyTime": "10m", "drain": {"removeAfter": remove_after}}
    world.create(pool_set(pool("a", 1, strategy=strategy)))
    [old] = world.node_names()
    world.update(image="v2")
    world.run_until(lambda: len(world.nodes()) == 2)
    world.update(image="v1")
    world.run_until(lambda: [t.step for t in world.pool("a").ledger.tickets] == ["Removing"])
    anywhere = Placement(tolerations=(Toleration(operator="Exists"),))
    app = App(name="web", replicas=2, placement=anywhere, apart_by=[names.HOSTNAME_LABEL])
    world.faults.pod_lag = 0.5
    world.plane.apps.append(app)
    for node in world.nodes():
        world.plane.add_pod(app, node.name)
    world.finish(minutes=10)
    assert world.node_names() == {old}
