"""Groups that a provider is slow to make, or never finishes."""

import pytest

from tests.rollout.test_demand import ask, template
from tests.support.manifests import pool, pool_set

NEVER = 1e9


def begin_v2(world, lag=NEVER, **fields):
    """Returns the names of the old group and of the incomplete one."""
    world.create(pool_set(pool("a", 1), **fields))
    [old] = world.cloud.groups
    world.faults.group_lag = lag
    world.update(image="v2")
    world.run(minutes=1)
    [begun] = world.cloud.groups.keys() - {old}
    world.faults.group_lag = 0
    return old, begun


def test_the_wanted_one_is_waited_for_across_a_restart(world):
    _, begun = begin_v2(world, lag=240)
    world.restart_operator()
    world.run(minutes=2)
    assert world.pool("a").waiting_for == f"group {begun} to be set up"
    assert not world.referee.grown
    world.finish()
    assert list(world.cloud.groups) == [begun]


@pytest.mark.parametrize("image", ["v1", "v3"])
def test_one_that_the_spec_has_left_behind_is_deleted(world, image):
    _, begun = begin_v2(world)
    world.update(image=image)
    world.finish()
    assert begun not in world.cloud.groups


def test_a_pause_leaves_it_alone(world):
    old, begun = begin_v2(world)
    world.annotate(paused="true")
    world.update(image="v1")
    world.run(minutes=5)
    assert world.cloud.groups.keys() == {old, begun}


@pytest.mark.parametrize("policy", ["Delete", "Orphan"])
def test_a_deleted_set_treats_it_by_its_policy(world, policy):
    both = begin_v2(world, deletionPolicy=policy)
    world.restart_operator()
    world.delete()
    world.run_until(lambda: world.resource is None)
    assert tuple(world.cloud.groups) == (both if policy == "Orphan" else ())


def test_a_deleted_set_waits_while_the_provider_is_too_busy_to_delete_it(world):
    world.faults.group_lag = NEVER
    world.apply(pool_set("a", deletionPolicy="Delete"))
    world.run(minutes=1)
    world.faults.busy = 1
    world.delete()
    world.run(minutes=5)
    assert world.pool("a").waiting_for.endswith("to be deleted")
    world.faults.busy = 0
    world.run_until(lambda: world.resource is None)
    assert world.cloud.groups == {}


def test_a_deleted_set_waits_for_one_that_does_not_show_yet(world):
    world.faults.group_lag, world.faults.provider_lag = NEVER, 20
    world.apply(pool_set("a", deletionPolicy="Delete"))
    world.run_until(lambda: world.cloud.groups)
    world.delete()
    world.run_until(lambda: world.resource is None)
    assert world.cloud.groups == {}


def test_a_refusal_stays_quoted_while_the_provider_tries_again(world):
    world.faults.refusal = 1
    world.apply(pool_set("a"))
    world.run(seconds=10)
    world.faults.refusal, world.faults.group_lag = 0, 240
    world.run(minutes=3)
    assert world.cloud.groups
    assert (
        "internal error; now: the group is being made"
        in world.blocker("a", "ProviderError").message
    )
    world.finish()
    world.update(labels={"tier": "web"})
    world.finish()
    assert len(world.events("ProviderError")) == 1


def test_a_successor_keeps_its_name_when_the_first_name_comes_free(world):
    world.create(pool_set(pool("a", 0)))
    [first] = world.cloud.groups
    world.faults.group_lag = 90
    world.update(taints=[{"key": "k", "effect": "NoExecute"}])
    assert world.finish() < 100
    assert first not in world.cloud.groups


def test_a_dropped_pool_shows_as_orphaned_while_it_has_one(world):
    world.create(pool_set("a"))
    world.faults.group_lag = NEVER
    world.apply(pool_set("a", "b"))
    world.run(minutes=1)
    world.apply(pool_set("a"))
    world.run(minutes=10)
    assert (world.phases(), len(world.cloud.groups)) == ({"a": "Ready", "b": "Orphaned"}, 2)


def test_one_made_on_demand_is_retired_though_status_is_lost(world):
    world.create(pool_set(template()))
    world.faults.group_lag = NEVER
    world.scale(ask(world, "x"), 0)
    assert world.cloud.groups
    world.wipe_status()
    world.run(minutes=20)
    assert world.cloud.groups == {}


@pytest.mark.parametrize("lag", [NEVER, 0])
def test_a_name_that_another_pool_holds_is_waited_for(world, lag):
    world.cloud.labels_groups_by_name = True
    world.cloud.stockout_zones.add("zone-a")
    world.create(pool_set(template("ml")))
    world.faults.group_lag = lag
    ask(world, "x")
    world.edit(nodePools=[template("gpu", image="v2")])
    world.run(minutes=20)
    assert "Pool ml/x has a group named x" in world.blocker("gpu/x", "ProviderError").message
    assert world.cloud.groups["x"].pool == "ml"
