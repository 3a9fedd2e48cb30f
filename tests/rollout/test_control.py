"""Pausing, skipping, and replacing one node."""

import pytest

from tests.support.manifests import pool, pool_set
from tests.support.scene import on_pool


def mid_drain(world):
    world.create(pool_set("a", "b", at_once=1))
    web = world.deploy(
        "web", 8, on=world.nodes("a") * 4, start_time=30, budget={"max_unavailable": 1}
    )
    world.update(image="v2")
    world.run_until(lambda: world.referee.evictions)
    return web


@pytest.mark.parametrize("by_annotation", [True, False])
def test_a_pause_stops_evictions_and_undoes_cordons(world, by_annotation):
    web = mid_drain(world)
    world.annotate(paused="true") if by_annotation else world.edit(paused=True)
    world.run(seconds=1)
    assert (world.cordoned(), world.marks_left()) == (set(), [])
    world.run(minutes=60)
    assert (world.status.phase, world.pool("a").waiting_for) == ("Paused", "a resume")
    assert (len(world.referee.evictions), world.healthy(web)) == (1, 8)

    world.annotate(paused="false") if by_annotation else world.edit(paused=False)
    world.finish()
    assert "Stuck" not in world.seen


def test_after_a_skip_later_pools_roll(world):
    mid_drain(world)
    old = world.node_names("a")
    world.annotate(paused="true")
    world.run(minutes=1)
    world.annotate(paused="false", skip="a, no-such-pool")
    world.finish()
    assert world.phases() == {"a": "Skipped", "b": "Ready"}
    assert (world.node_names("a"), world.cordoned()) == (old, set())
    assert "a" not in {each.node.split("-")[0] for each in world.referee.evictions[1:]}

    world.annotate(skip="")
    world.finish()


def test_skipping_a_stuck_pool_frees_its_surge(world):
    world.cloud.broken_images.add("broken")
    world.create(pool_set("a", "b", at_once=1, total_surge=1))
    world.update(image={"a": "broken", "b": "v2"})
    world.run(minutes=20)
    world.annotate(skip="a")
    world.finish()
    assert (world.images("a"), world.images("b")) == ({"v1": 2}, {"v2": 2})


def test_a_skip_gives_surge_back_only_once_the_old_node_is_uncordoned(world):
    world.create(pool_set(pool("a", 1)))
    world.deploy("solo", budget={"min_available": 1})
    world.faults.node_lag = 5
    world.update(image="v2")
    world.run_until(world.cordoned)
    world.annotate(skip="a")
    world.finish()
    assert (world.images("a"), world.cordoned()) == ({"v1": 1}, set())


@pytest.mark.parametrize(
    ("total_surge", "quota", "reason"), [(1, None, "SurgeHeld"), (None, 5, "QuotaExceeded")]
)
def test_surge_that_a_skipped_pool_keeps_is_a_blocker(world, total_surge, quota, reason):
    world.create(pool_set("a", "b", at_once=1, total_surge=total_surge))
    world.cloud.quota = quota
    world.deploy("db", 2, on=world.nodes("a"), budget={"max_unavailable": 0})
    world.deploy("web", 2, on=world.nodes("a"), placement=on_pool("a"))
    world.update(image="v2")
    world.run(minutes=20)
    world.annotate(skip="a")
    world.run(minutes=30)
    assert world.phases() == {"a": "Skipped", "b": "Stuck"}
    assert "the skipped pool a" in world.blocker("b", reason).message


def test_a_set_created_paused_makes_nothing(world):
    world.apply(pool_set("a", paused=True))
    world.run(minutes=30)
    assert (world.status.phase, world.cloud.groups) == ("Paused", {})


def test_marked_nodes_are_replaced_under_the_same_policy(world):
    world.create(pool_set(pool("a", 3), "b", at_once=1))
    web = world.deploy("web", 5, budget={"max_unavailable": 1})
    marked = {min(world.node_names("a")), max(world.node_names("a")), min(world.node_names("b"))}
    for name in marked:
        world.plane.change_node(name, replace=True)
    world.finish()
    assert (set(world.referee.removed), world.referee.peak_machines) == (marked, 6)
    assert world.healthy(web) == 5


def test_a_machine_that_the_provider_calls_drifted_is_replaced(world):
    world.create(pool_set("a"))
    drifted = min(world.node_names())
    world.cloud.change(drifted, drifted=True)
    world.finish()
    assert world.referee.removed == [drifted]


def test_a_skip_that_names_no_pool_is_pointed_out(world):
    world.create(pool_set("a"))
    world.annotate(skip="aa")
    world.run(minutes=5)
    assert "The set has no pool aa" in world.status.conditions[0].message
    assert world.events("UnknownPool") == [("UnknownPool", None)]


def test_a_skipped_pool_holds_up_its_deletion_and_says_so(world):
    world.create(pool_set("a", "b", deletionPolicy="Delete"))
    world.annotate(skip="a")
    world.delete()
    world.run(minutes=30)
    assert (world.referee.machines(), world.status.phase) == ({"a": 2}, "Deleting")
    assert "nodepoolset.dev/skip" in world.pool("a").waiting_for


def test_pausing_a_stuck_pool_is_not_called_a_recovery(world):
    world.cloud.broken_images.add("broken")
    world.create(pool_set("a"))
    world.update(image="broken")
    world.run(minutes=20)
    for paused in ("true", "false"):
        world.annotate(paused=paused)
        world.run(minutes=1)
    assert world.events("PoolResumed", "Paused", "Resumed") == [("Paused", None), ("Resumed", None)]
