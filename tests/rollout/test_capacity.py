"""Surge, quota, stock, and new nodes that are not sound."""

import pytest

from nodepoolset.api.status import Reason
from nodepoolset.rollout.model.provider import MachineState, Problem
from tests.support.manifests import pool, pool_set

ZONES = ["zone-a", "zone-b", "zone-c"]


def test_the_surge_budget_is_shared_and_never_idle(world):
    world.create(pool_set(*"abcde", total_surge=2))
    world.deploy("web", 10, budget={"max_unavailable": 2})
    world.update(image="v2")
    world.run(seconds=5)
    assert "surge budget (maxTotalSurge), held by pools a, b" in world.pool("e").waiting_for
    idle = 0
    while len(world.referee.grown) < 9:
        world.run(seconds=1)
        idle += world.referee.machines().total() < 12
    world.finish()
    assert world.referee.peak_machines == 12
    assert idle <= 2
    assert "Stuck" not in world.seen


def test_surge_is_not_spent_on_a_node_that_cannot_be_drained_while_others_can(world):
    world.create(pool_set(pool("a", 1), "b", "c", total_surge=1))
    world.deploy("solo", on=world.nodes("a"), budget={"min_available": 1})
    world.update(image="v2")
    world.run(minutes=30)
    assert world.phases() == {"a": "Stuck", "b": "Ready", "c": "Ready"}


def test_lowering_the_budget_takes_effect_in_mid_rollout(world):
    world.create(pool_set(pool("a", 12, surge=4), total_surge=4))
    world.update(image="v2")
    world.run(seconds=30)
    world.manifest["spec"]["nodePoolUpdatePolicy"]["maxTotalSurge"] = 1
    world.apply(world.manifest)
    world.run_until(lambda: world.images("a")["v1"] == 8)
    world.forget()
    world.finish()
    assert world.referee.peak_machines == 13


def test_with_less_quota_than_surge_it_rolls_with_what_there_is(world):
    world.create(pool_set(pool("a", 9, surge=5)))
    world.cloud.quota = 12
    world.update(image="v2")
    assert world.finish() < 3 * (60 + 20) + 10
    assert world.referee.peak_machines == 12
    assert world.seen.isdisjoint({"Stuck", "QuotaExceeded"})


def test_a_wait_for_quota_names_the_pool_that_holds_it(world):
    world.create(pool_set(pool("a", 9), "b"))
    world.cloud.quota = 12
    world.update(image="v2")
    world.run(seconds=45)
    assert world.pool("b").waiting_for == "quota, held by the surge machines of pool a"


def test_with_no_quota_it_is_stuck_and_never_falls_back_to_old_nodes_first(world):
    world.create(pool_set(pool("a", 3, surge=5)))
    world.deploy("web", 3)
    world.cloud.quota = 3
    world.update(image="v2")
    world.run(minutes=20)
    assert world.phases() == {"a": "Stuck"}
    assert "the quota of 3 machines is used up" in world.blocker("a", "QuotaExceeded").message
    assert (world.referee.evictions, world.cordoned()) == ([], set())

    world.cloud.quota = 4
    world.finish()


def test_quota_that_was_raised_by_one_is_shared_without_delay(world):
    world.create(pool_set(*(pool(name, 4) for name in "abc"), deadline="3m"))
    world.cloud.quota = 12
    world.update(image="v2")
    world.run(minutes=10)
    world.cloud.quota = 13
    world.run_until(lambda: len(world.nodes()) == 13)
    world.run(seconds=5)
    world.forget()
    assert world.finish() < 12 * (60 + 20)
    assert "QuotaExceeded" not in world.seen


def test_a_refusal_that_comes_with_the_news_of_a_removal_is_out_of_date(world):
    world.create(pool_set(*"ab", deadline="3m"))
    cloud = world.cloud
    cloud.quota, cloud.delete_time = 5, 150
    world.update(image="v2")

    def machines(state, *, made):
        every = (instance.machine for instance in cloud.instances.values())
        return [m for m in every if m.state is state and bool(m.provider_id) == made]

    world.run_until(lambda: machines(MachineState.DELETING, made=True))
    world.run(seconds=1)
    world.run_until(lambda: machines(MachineState.CREATING, made=False))
    [refused] = machines(MachineState.CREATING, made=False)
    cloud.change(refused.id, problem=Problem(Reason.QUOTA_EXCEEDED, "used up"))
    cloud.destroy(machines(MachineState.DELETING, made=True)[0].id)
    world.finish()
    assert world.seen.isdisjoint({"Stuck", "QuotaExceeded"})


def test_pools_that_share_one_spare_machine_are_never_stuck(world):
    world.create(pool_set(*(pool(name, 4) for name in "abc"), deadline="3m"))
    world.cloud.quota = 13
    world.update(image="v2")
    assert world.finish() < 12 * (60 + 20) * 1.1
    assert world.seen.isdisjoint({"Stuck", "QuotaExceeded"})


def test_a_full_reservation_rolls_old_node_first_within_its_budgets(world):
    world.create(pool_set(pool("a", 4, surge=0, unavailable=2)))
    world.cloud.quota = 4
    web = world.deploy("web", 4, cpu=3, budget={"max_unavailable": 1})
    world.update(image="v2")
    world.finish()
    assert (world.referee.peak_machines, len(world.referee.grown), world.healthy(web)) == (4, 4, 4)


@pytest.mark.parametrize("unavailable", [0, 1])
def test_a_stockout_in_one_zone_does_not_hold_up_the_others(world, unavailable):
    world.create(pool_set(pool("a", 6, zones=ZONES, unavailable=unavailable), total_surge=1))
    world.cloud.stockout_zones.add("zone-a")
    world.update(image="v2")
    world.run(minutes=30)
    assert (world.phases(), world.images("a")["v2"]) == ({"a": "Stuck"}, 4)
    assert world.blocker("a", "Stockout").zone == "zone-a"
    assert len(world.nodes("a")) >= 6 - unavailable

    world.cloud.stockout_zones.clear()
    world.finish()
    assert world.zones("a") == dict.fromkeys(ZONES, 2)


def test_a_new_node_that_fails_later_stops_further_removals(world):
    world.create(pool_set(pool("a", 4, unavailable=1)))
    world.deploy("web", 8, budget={"max_unavailable": 1}, start_time=20)
    old = world.node_names()
    world.update(image="v2")
    world.run_until(lambda: world.events("NodeReady"))
    new = min(world.node_names() - old)
    world.set_ready(new, False)
    world.run(seconds=1)
    removed = list(world.referee.removed)
    world.run(minutes=30)
    assert (world.referee.removed, world.cordoned()) == (removed, set())
    assert world.blocker("a", "NodeNotReady").node == new

    world.set_ready(new, True)
    world.finish()


def test_a_node_counts_once_it_has_stayed_ready_for_min_ready_time(world):
    world.create(pool_set(pool("a", 1, strategy={"minReadyTime": "10m"}), deadline="3m"))
    old = world.node_names()
    world.update(image="v2")
    world.run(minutes=8)
    [new] = world.node_names() - old
    assert world.pool("a").waiting_for == f"node {new} to stay ready for minReadyTime"
    world.set_ready(new, False)
    world.run(seconds=10)
    world.set_ready(new, True)
    world.run(minutes=9)
    assert world.cordoned() == set()
    world.finish(minutes=2)
    assert "Stuck" not in world.seen


@pytest.mark.parametrize(
    ("gate", "words", "mend"),
    [
        (
            {"conditionType": "NetworkReady"},
            "NetworkReady is not True",
            {"conditions": {"Ready": 0, "NetworkReady": 0}},
        ),
        (
            {"allocatable": {"nvidia.com/gpu": "8"}},
            "less than 8 nvidia.com/gpu",
            {"allocatable": {"cpu": 4, "nvidia.com/gpu": 8}},
        ),
    ],
)
def test_a_node_counts_once_it_passes_its_gates(world, gate, words, mend):
    world.create(pool_set(pool("a", 1)))
    old = world.node_names()
    world.update(image="v2", updateStrategy={"readinessGates": [gate]})
    world.run(minutes=20)
    assert words in world.blocker("a", "NodeNotReady").message
    assert world.cordoned() == set()
    world.plane.change_node(min(world.node_names() - old), **mend)
    world.finish()


def test_an_old_node_that_is_not_ready_does_not_block_its_own_replacement(world):
    world.create(pool_set(pool("a", 3)))
    ill = max(world.node_names())
    world.set_ready(ill, False)
    world.update(image="v2")
    world.finish()
    assert world.referee.removed[0] == ill


def test_a_new_node_that_an_admin_cordons_replaces_nothing(world):
    world.create(pool_set(pool("a", 1, strategy={"minReadyTime": "30s"})))
    app, old = world.deploy("web", 2), world.node_names()
    world.update(image="v2")
    world.run_until(lambda: world.node_names() - old)
    [new] = world.node_names() - old
    world.plane.change_node(new, unschedulable=True)
    world.run(minutes=20)
    assert (world.healthy(app), world.referee.evictions) == (2, [])
    assert "cordoned by someone else" in world.blocker("a", "NodeNotReady").message

    world.plane.change_node(new, unschedulable=False)
    world.finish()


def test_a_drain_that_is_undone_is_uncordoned_before_the_next_begins(world):
    world.create(pool_set(pool("a", 4, surge=1, unavailable=1, zones=ZONES[:2])))
    world.deploy("web", 8, stop_time=25)
    world.faults.node_lag = 5
    world.cloud.stockout_zones.add("zone-a")
    world.update(image="v2")
    world.run(seconds=50)
    assert world.events("DrainStopped")
    world.cloud.stockout_zones.clear()
    world.finish()


@pytest.mark.long
@pytest.mark.parametrize("after", range(3, 40, 4))
def test_quota_that_comes_free_goes_to_a_pool_that_can_drain(world, after):
    world.create(pool_set("sys", "web", "batch", total_surge=2))
    world.deploy("db", 2, on=world.nodes("web"), budget={"max_unavailable": 0})
    world.cloud.quota = 6
    world.update(image="v2")
    world.run(seconds=after)
    world.cloud.quota = 7
    world.run(minutes=25)
    assert world.phases() == {"sys": "Ready", "web": "Stuck", "batch": "Ready"}


def test_a_scale_up_past_the_quota_is_told_to_shrink(world):
    world.create(pool_set("a"))
    world.cloud.quota = 3
    world.update(replicas=5)
    world.run(minutes=20)
    assert "shrink the pool" in world.blocker("a", "QuotaExceeded").message


@pytest.mark.parametrize("surge", [0, 1])
def test_max_unavailable_mends_a_rollout_that_is_out_of_quota(world, surge):
    world.create(pool_set("a"))
    world.cloud.quota = 2
    world.update(image="v2")
    world.run(minutes=20)
    world.update(updateStrategy={"rollingUpdate": {"maxSurge": surge, "maxUnavailable": 1}})
    world.finish()


def test_pools_at_rest_take_none_of_the_tickets(world, monkeypatch):
    monkeypatch.setattr("nodepoolset.rollout.model.tickets._TICKETS_PER_SET", 4)
    world.create(pool_set(pool("a", 4, surge=4), "b", "c", "d"))
    world.update(image={"a": "v2"})
    world.run(seconds=5)
    assert len(world.referee.grown) == 4
