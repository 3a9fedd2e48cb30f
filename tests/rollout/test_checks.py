"""Checks and the bake."""

import pytest

from tests.support.gates import answer, check, history, ready_condition
from tests.support.manifests import pool, pool_set


def start(world, *, on_failure="Pause", later=(), **strategy):
    strategy = {"checks": [check(on_failure=on_failure)]} | strategy
    world.create(pool_set(pool("a", 3, strategy=strategy), *later))
    world.deploy("web", 3, on=world.nodes("a"), stop_time=20)
    answer(world, 0.001)
    world.update(image="v2")


def bake_has_begun(world):
    return world.events("BakeStarted")


def test_a_failure_stops_the_pool_and_gives_the_value_and_the_threshold(world):
    start(world)
    world.run_until(world.cordoned)
    answer(world, 0.001, 0.25)
    world.run(minutes=20)
    assert (
        "errors fails: the value 0.25 is above the max 0.01"
        in world.blocker("a", "CheckFailed").message
    )
    assert (world.cordoned(), world.referee.removed, world.phases()) == (set(), [], {"a": "Stuck"})
    answer(world, 0.01)
    world.finish()


def test_each_drain_waits_for_a_query_of_its_own(world):
    start(world)
    world.run_until(lambda: world.referee.removed)
    world.run_until(lambda: world.pool("a").updated_replicas == 1 and len(world.nodes()) == 3)
    world.run_until(lambda: len(world.nodes()) == 4)
    answer(world, 1.0)
    world.run(minutes=5)
    assert len(world.events("DrainStarted")) == 1


@pytest.mark.parametrize(
    ("values", "error", "why"),
    [
        ((), None, "no series"),
        ((0.0, float("nan")), None, "NaN"),
        ((), "it timed out", "timed out"),
    ],
)
def test_one_that_cannot_be_evaluated_holds_and_does_not_roll_back(world, values, error, why):
    start(world, on_failure="Rollback")
    answer(world, *values, error=error)
    world.run(minutes=30)
    assert why in world.blocker("a", "CheckFailed").message
    assert (world.referee.evictions, world.pool("a").rollback) == ([], None)
    assert world.images("a") == {"v1": 3, "v2": 1}, "the query may need a new node"
    answer(world, 0.0)
    world.finish()


def test_a_minimum_is_a_bound_too(world):
    start(world, checks=[check(min="0.99")])
    world.run(minutes=1)
    assert "0.001 is below the min 0.99" in world.blocker("a", "CheckFailed").message


def test_a_restart_undoes_no_drain_and_forgets_no_failure(world):
    start(world)
    world.run_until(world.cordoned)
    world.restart_operator()
    world.run(seconds=2)
    assert not world.events("DrainStopped")
    answer(world, 1.0)
    world.run(seconds=15)
    answer(world, error="no answer")
    world.restart_operator()
    world.run(minutes=5)
    assert "Check errors fails" in world.blocker("a", "CheckFailed").message


def test_a_canary_releases_the_next_pool_after_its_bake(world):
    start(world, bake="1h", later=[pool("b", dependsOn=["a"])])
    world.run_until(lambda: bake_has_begun(world))
    world.run(minutes=59)
    assert world.phases() == {"a": "Updating", "b": "Pending"}
    assert "the bake to end at" in world.pool("a").waiting_for
    world.run(seconds=75)
    assert world.phases() == {"a": "Ready", "b": "Updating"}


def test_a_bake_needs_no_checks(world):
    start(world, bake="1h", checks=[])
    assert 3600 < world.finish() < 4200


@pytest.mark.long
@pytest.mark.parametrize(
    ("trouble", "minutes_left"), [("fails", 30), ("no answer", 10), ("operator down", 10)]
)
def test_only_time_in_which_the_checks_pass_counts(world, trouble, minutes_left):
    start(world, bake="30m")
    world.run_until(lambda: bake_has_begun(world))
    world.run(minutes=20)
    if trouble == "operator down":
        world.stop_operator()
    else:
        answer(world, 1.0, error=trouble if trouble == "no answer" else None)
    world.run(minutes=40)
    answer(world, 0.0)
    world.restart_operator()
    assert minutes_left <= world.finish() / 60 < minutes_left + 1.5


def test_a_failure_in_the_bake_rolls_back_and_holds_the_later_pools(world):
    start(world, on_failure="Rollback", bake="30m", later=[pool("b", dependsOn=["a"])])
    world.run_until(lambda: bake_has_begun(world))
    answer(world, 0.5)
    world.run(minutes=120)
    assert (world.images("a"), world.images("b")) == ({"v1": 3}, {"v1": 2})
    assert (world.status.phase, ready_condition(world).reason) == ("RolledBack", "RolledBack")
    assert "check errors failed: the value 0.5" in ready_condition(world).message
    assert history(world)[1:] == [{"a": "RolledBack", "b": None}, {"a": "Completed"}]
    answer(world, 0.0)
    world.update(image="v3")
    world.finish()


def test_what_failed_before_the_change_is_not_blamed_on_it(world):
    start(world, on_failure="Rollback")
    answer(world, 0.5)
    world.run(minutes=10)
    assert (world.pool("a").rollback, len(world.cloud.groups)) == (None, 1)
    answer(world, 0.0)
    world.finish()


def test_without_history_a_failure_pauses_and_says_so(world):
    world.store.history_refusal = "forbidden"
    start(world, on_failure="Rollback")
    world.run_until(lambda: world.referee.removed)
    world.run_until(lambda: len(world.events("NodeReady")) == 1)
    answer(world, 0.5)
    world.run(minutes=5)
    assert "It cannot be rolled back" in world.blocker("a", "CheckFailed").message


def test_a_failing_check_does_not_hold_the_revert_that_would_fix_it(world):
    start(world)
    world.run_until(lambda: world.referee.removed)
    answer(world, 0.5)
    world.run(minutes=5)
    world.update(image="v1")
    world.finish()
    assert history(world)[1:] == [{"a": "Reverted"}, {"a": "Completed"}]


def test_blue_nodes_stay_while_a_check_cannot_be_evaluated(world):
    start(world, type="BlueGreen", blueGreen={"soak": "10m"})
    world.run_until(lambda: world.events("SoakStarted"))
    answer(world, error="no answer")
    world.run(minutes=30)
    assert world.referee.removed == []


def test_a_set_at_rest_asks_nothing(world):
    start(world)
    world.finish()
    world.plane.answer_query = lambda query: pytest.fail("a query was sent")
    before = world.faults.side_effects
    world.restart_operator()
    world.run(minutes=60)
    assert world.faults.side_effects == before


def fail_in_the_bake(world, at_once, *later):
    canary = pool("a", 1, strategy={"checks": [check(on_failure="Rollback")], "bake": "10m"})
    world.create(pool_set(canary, *later, at_once=at_once))
    answer(world, 0.0)
    world.update(image="v2")
    world.run_until(lambda: bake_has_begun(world))
    answer(world, 1.0)
    world.run_until(lambda: world.events("RolledBack"))
    answer(world, 0.0)


def test_a_new_token_does_not_release_a_change_that_was_rolled_back(world):
    fail_in_the_bake(world, 1, "b")
    world.edit(rolloutToken="patch")
    world.run(minutes=60)
    assert world.images("b") == {"v1": 2}
    world.update(image={"b": "v3"})
    world.run(minutes=60)
    assert world.images("b") == {"v3": 2}


def test_a_later_pool_that_has_started_stops_too(world):
    fail_in_the_bake(world, 2, pool("b", 6))
    world.run(minutes=60)
    assert (world.images("b")["v1"], world.status.phase) == (4, "RolledBack")


def test_an_old_failure_does_not_undo_a_cancel(world):
    fail_in_the_bake(world, 1)
    world.run(seconds=1)
    world.annotate(rollback="cancel")
    world.finish()
    assert len(world.events("RolledBack")) == 1


def test_a_pool_that_bakes_takes_its_slot_again_after_a_lost_status(world):
    world.create(pool_set(pool("a", strategy={"bake": "1h"}), "b", at_once=1))
    world.update(image="v2")
    world.run_until(lambda: bake_has_begun(world))
    world.wipe_status()
    world.run(minutes=30)
    assert world.images("b") == {"v1": 2}
