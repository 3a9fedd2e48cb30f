"""What holds back other pools and what does not, and reverts of pools that are held back."""

import pytest

from tests.rollout.workloads import BLUE_GREEN, first_node, run_until_stuck
from tests.support.manifests import pool, pool_set


@pytest.mark.parametrize("at_once", [0, 1])
@pytest.mark.parametrize("depends_on", [["first"], []], ids=["dependsOn", "independent"])
def test_a_revert_stops_a_drain_at_once_whatever_its_pool_waits_for(world, at_once, depends_on):
    first = pool("first", 1, strategy={"minReadyTime": "20s"})
    world.create(pool_set(first, pool("second", 2, dependsOn=depends_on), at_once=at_once))
    old = world.node_names("second")
    world.deploy("web", 2, on=world.nodes("second"), budget={"max_unavailable": 0})
    world.update(image="v2")
    world.run_until(lambda: world.cordoned() & old)
    world.update(image="v1")
    world.run(seconds=1)
    assert world.cordoned().isdisjoint(old)
    world.relax("web")
    world.finish()
    assert (world.node_names("second"), world.referee.evictions) == (old, [])


def test_a_revert_stops_the_drain_of_a_pool_behind_a_stuck_one(world):
    world.cloud.broken_images.add("broken")
    world.create(pool_set(pool("a", 1), pool("b", 1), deadline="2m"))
    old = world.node_names("b")
    world.deploy("web", on=world.nodes("b"), budget={"min_available": 1})
    world.update(image={"a": "broken", "b": "v2"})
    world.run(minutes=4)
    assert (world.phases()["a"], world.cordoned()) == ("Stuck", old)
    world.update(image={"b": "v1"})
    world.run(seconds=1)
    assert world.cordoned().isdisjoint(old)
    world.relax("web")
    world.run(minutes=5)
    assert (old <= world.node_names(), world.referee.evictions) == (True, [])


def test_a_revert_undoes_a_scale_down_of_a_pool_that_waits_for_a_slot(world):
    world.create(pool_set(pool("a", 1, strategy={"minReadyTime": "10m"}), "b", at_once=1))
    old = world.node_names("b")
    world.deploy("web", 2, on=world.nodes("b"), budget={"max_unavailable": 0})
    world.update(image="v2", replicas={"b": 1})
    world.run_until(lambda: world.cordoned() & old, minutes=2)
    world.update(replicas={"b": 2})
    world.run(seconds=1)
    assert (world.phases()["b"], world.cordoned()) == ("Pending", set())


def test_a_revert_stops_the_drain_of_a_pool_that_was_stuck_and_has_lent_its_slot(world):
    slow = pool("b", 1, strategy={"minReadyTime": "10m"})
    world.create(pool_set(pool("a", 1), slow, at_once=1, deadline="2m"))
    old = world.node_names("a")
    world.deploy("web", on=world.nodes("a"), budget={"min_available": 1})
    world.update(image="v2")
    run_until_stuck(world)
    world.edit(nodePools=world.manifest["spec"]["nodePools"][::-1])
    world.run(minutes=1)
    world.update(image={"a": "v1"})
    world.relax("web")
    world.finish()
    assert (world.node_names("a"), world.referee.evictions) == (old, [])


def lose_a_node(world):
    world.set_ready(first_node(world, "idle").name, False)


def grow_into_a_stockout(world):
    world.cloud.stockout_zones.add("zone-x")
    world.update(replicas={"idle": 3})


def block_a_scale_down(world):
    world.deploy("held", 2, on=world.nodes("idle"), evict=False)
    world.update(replicas={"idle": 1})


@pytest.mark.parametrize("trouble", [lose_a_node, grow_into_a_stockout, block_a_scale_down])
def test_a_pool_that_is_only_unhealthy_holds_back_no_other(world, trouble):
    world.create(pool_set(pool("idle", zones=["zone-x"]), pool("b", 1), at_once=1, deadline="2m"))
    trouble(world)
    run_until_stuck(world)
    world.update(image={"b": "v2"})
    world.run(minutes=3)
    assert (world.phases(), world.images("b")) == ({"idle": "Stuck", "b": "Ready"}, {"v2": 1})


def test_a_stuck_update_holds_back_only_the_pools_after_it(world):
    world.cloud.broken_images.add("broken")
    world.create(pool_set(*(pool(name, 1) for name in "abc")))
    world.update(image={"b": "broken"})
    run_until_stuck(world)
    world.update(image={"a": "v2", "c": "v2"})
    world.run(minutes=3)
    assert world.phases() == {"a": "Ready", "b": "Stuck", "c": "Pending"}


def test_a_pool_that_is_moved_ahead_of_a_stuck_one_borrows_its_slot(world):
    world.cloud.broken_images.add("broken")
    world.create(pool_set(*(pool(name, 1) for name in "abc"), at_once=1))
    world.update(image={"a": "broken", "b": "v2", "c": "v2"})
    run_until_stuck(world)
    a, b, c = world.manifest["spec"]["nodePools"]
    world.edit(nodePools=[c, a, b])
    world.run(seconds=30)
    assert world.phases() == {"c": "Updating", "a": "Stuck", "b": "Pending"}
    world.run(minutes=5)
    assert world.phases() == {"c": "Ready", "a": "Stuck", "b": "Pending"}
    assert world.events("PoolStuck", "PoolResumed") == [("PoolStuck", "a")]
    world.update(image="v2")
    world.finish()


@pytest.mark.parametrize("strategy", [BLUE_GREEN, {}], ids=["blue-green", "rolling"])
@pytest.mark.parametrize("quota", [4, 3])
def test_a_machine_with_no_node_is_replaced_without_room_for_surge(world, strategy, quota):
    world.create(pool_set(pool("a", 3, strategy=strategy)))
    world.cloud.quota = quota
    lost, old = first_node(world).name, world.node_names()
    world.delete_node(lost)
    world.run(seconds=85)
    assert world.referee.removed == []
    world.run(seconds=10)
    assert old.intersection(world.referee.removed) == {lost}
    world.finish(minutes=10)
    assert old - world.node_names() == {lost}


def test_a_machine_with_no_node_is_replaced_while_blue_green_lacks_quota(world):
    world.create(pool_set(pool("a", 3, strategy=BLUE_GREEN)))
    world.cloud.quota = 4
    lost = first_node(world).name
    world.update(image="v2")
    world.run(minutes=3)
    world.delete_node(lost)
    world.run(seconds=95)
    assert lost in world.referee.removed
    world.run_until(lambda: len(world.nodes()) == 3, minutes=15)


@pytest.mark.parametrize(("limit", "extra"), [("10%", 2), ("1%", 1), ("25%", 3)])
def test_max_total_surge_may_be_a_percentage_of_all_replicas_rounded_up(world, limit, extra):
    world.create(pool_set(*(pool(name, 6, surge=3) for name in "ab"), total_surge=limit))
    world.update(image="v2")
    world.finish()
    assert world.referee.peak_machines == 12 + extra


@pytest.mark.parametrize("fix", ["raise the quota", "fix the lender"])
def test_a_pool_that_borrowed_a_slot_says_that_the_lender_holds_the_quota(world, fix):
    world.create(pool_set(pool("a", 1), pool("b", 1), at_once=1, deadline="2m"))
    world.cloud.quota = 3
    world.deploy("web", on=world.nodes("b"), budget={"min_available": 1})
    world.update(image={"b": "v2"})
    run_until_stuck(world)
    world.update(image={"a": "v2"})
    world.run(minutes=10)
    assert "pool b" in world.blocker("a", "SurgeHeld").message
    assert [blocker.reason for blocker in world.pool("b").blockers] == ["PodDisruptionBudget"]
    if fix == "raise the quota":
        world.cloud.quota = 4
        world.run_until(lambda: world.pool("a").phase == "Ready")
    world.relax("web")
    world.finish()


def test_a_stuck_pool_holds_back_a_pool_whose_only_node_is_still_new(world):
    world.cloud.broken_images.add("broken")
    later = pool("b", 0, strategy={"minReadyTime": "5m"})
    world.create(pool_set(pool("a", 1), later, deadline="2m"))
    world.update(image={"a": "broken"})
    run_until_stuck(world)
    world.update(replicas={"b": 1})
    world.run(seconds=1)
    world.update(image={"b": "broken"})
    world.run(minutes=10)
    assert (world.phases()["b"], set(world.images("b"))) == ("Pending", {"v1"})
