"""History, and the rollbacks that draw on it."""

import pytest

from tests.support.gates import answer, approve, check, history, ready_condition
from tests.support.manifests import pool, pool_set

NEXT_YEAR = [{"schedule": "0 0 1 1 *", "duration": "1h"}]


def messages(world, reason):
    return [event.message for event in world.store.events if event.reason == reason]


def policy(world, **fields):
    world.edit(nodePoolUpdatePolicy=world.manifest["spec"]["nodePoolUpdatePolicy"] | fields)


def roll_back(world, request="previous"):
    world.annotate(rollback=request)
    world.run(seconds=1)
    assert world.status.history.rollback_refusal is None
    world.run_until(lambda: world.status.phase == "RolledBack")
    world.run(minutes=2)


@pytest.fixture
def updated(world):
    world.create(pool_set("a", "b", at_once=1, version="1.33"))
    world.update(image="v2")
    world.finish()
    return world


def test_an_entry_says_what_changed_when_and_how_it_ended(updated):
    entry = updated.store.history[2]
    a, b = entry.progress.pools["a"], entry.progress.pools["b"]
    assert (entry.before["a"].image, entry.templates["a"].image) == ("v1", "v2")
    assert (a.change, a.outcome, b.outcome) == ("image v1 -> v2", "Completed", "Completed")
    assert entry.since <= a.started < a.ended <= b.started < b.ended == updated.status.history.ended
    assert "image v1 -> v2" in messages(updated, "PoolUpdating")[0]
    assert "version 1.33, image v2" in messages(updated, "PoolReady")[0]
    drains = [event.node for event in updated.store.events if event.reason == "DrainStarted"]
    assert drains == updated.referee.removed


def test_config_is_named_but_never_quoted(updated):
    updated.update(config={"script": "hunter2"})
    updated.finish()
    assert "new config" in messages(updated, "RolloutStarted")[-1]
    assert "hunter2" not in str(updated.store.events)


def test_a_change_of_size_or_labels_makes_no_entry(updated):
    updated.update(replicas=3, labels={"tier": "1"})
    updated.finish()
    assert len(history(updated)) == 2


def test_old_entries_are_pruned_but_never_one_in_use(updated):
    roll_back(updated, "1,pool=a")
    updated.edit(historyLimit=2)
    for image in ("v3", "v4", "v5"):
        updated.update(image={"b": image})
        updated.run(minutes=20)
    assert sorted(updated.store.history) == [1, 3, 5, 6]


def test_a_set_of_an_earlier_release_gets_an_entry_and_no_rollout(world):
    world.create(pool_set("a"))
    world.store.history.clear()
    status = world.status.model_copy(update={"history": None})
    world.put(world.resource.model_copy(update={"status": status}))
    world.restart_operator()
    world.run(minutes=5)
    assert (history(world), world.store.events, "Updating" in world.seen) == ([{}], [], False)
    world.update(image="v2")
    world.finish()
    roll_back(world)
    assert world.images("a") == {"v1": 2}


def test_without_the_right_to_write_it_rollouts_go_on_and_a_condition_says_so(updated):
    updated.store.history_refusal = "controllerrevisions is forbidden"
    updated.update(image="v3")
    updated.finish()
    [condition] = [each for each in updated.status.conditions if each.type == "HistoryUnavailable"]
    assert "is forbidden" in condition.message
    updated.store.history_refusal = None
    updated.run(minutes=2)
    assert len(updated.status.conditions) == 3
    assert updated.store.history[3].templates["a"].image == "v3"


def test_a_rollback_leaves_the_spec_alone_and_lasts_until_the_template_changes(updated):
    spec = updated.resource.spec
    roll_back(updated)
    assert (updated.images("a"), updated.images("b")) == ({"v1": 2}, {"v1": 2})
    assert updated.resource.spec == spec
    assert (ready_condition(updated).status, ready_condition(updated).reason) == (
        "False",
        "RolledBack",
    )
    updated.annotate(rollback="")
    updated.update(replicas=3)
    updated.run(minutes=20)
    assert updated.images("a") == {"v1": 3}
    updated.update(image={"a": "v3"})
    updated.run(minutes=30)
    assert (updated.images("a"), updated.images("b")) == ({"v3": 3}, {"v1": 3})


def test_it_uncordons_and_keeps_the_old_nodes_that_are_left(world):
    world.create(pool_set(pool("a", 3), rolloutToken="one"))
    world.deploy("web", 3, on=world.nodes(), stop_time=25)
    old = world.node_names()
    world.edit(rolloutToken="two")
    world.update(image="v2")
    world.run_until(lambda: len(world.events("DrainStarted")) == 2)
    roll_back(world)
    assert (len(old & world.node_names()), world.cordoned()) == (2, set())


def test_a_new_token_replaces_nodes_on_the_earlier_template(updated):
    roll_back(updated)
    before = updated.node_names()
    updated.edit(rolloutToken="patch")
    updated.run(minutes=30)
    assert (updated.images("a"), updated.status.phase) == ({"v1": 2}, "RolledBack")
    assert before.isdisjoint(updated.node_names())


def test_reverting_the_spec_ends_it_with_no_further_replacement(updated):
    policy(updated, maintenanceWindows=NEXT_YEAR)
    updated.annotate(rollback="previous,now")
    updated.run(seconds=90)
    updated.update(image="v1")
    updated.finish()
    assert [each.rollback for each in updated.status.pools] == [None, None]
    updated.update(image="v2")
    policy(updated, maintenanceWindows=[])
    updated.finish()


def test_cancel_rolls_forward_under_the_gates(updated):
    roll_back(updated)
    policy(updated, updateStrategy={"approval": "Manual"})
    updated.annotate(rollback="cancel")
    updated.run(minutes=20)
    assert updated.images("a") == {"v1": 2}
    approve(updated, "a", "b")
    updated.finish()


def test_no_approval_check_or_bake_holds_it(updated):
    gates = {"approval": "Manual", "bake": "10h", "checks": [check(on_failure="Rollback")]}
    policy(updated, updateStrategy=gates)
    answer(updated, 1.0)
    roll_back(updated)
    assert updated.images("b") == {"v1": 2}


def test_it_borrows_the_slot_of_a_pool_that_bakes(updated):
    updated.update(image="v3", updateStrategy={"b": {"bake": "10h"}})
    updated.run_until(lambda: updated.events("BakeStarted"))
    updated.annotate(rollback="previous,pool=a")
    updated.run(minutes=20)
    assert (updated.images("a"), updated.images("b")) == ({"v2": 2}, {"v3": 2})


def test_it_waits_for_a_window_unless_it_is_now(updated):
    policy(updated, maintenanceWindows=NEXT_YEAR)
    updated.annotate(rollback="previous")
    updated.run(minutes=60)
    assert updated.images("a") == {"v2": 2}
    roll_back(updated, "previous,now")
    assert (updated.images("a"), updated.images("b")) == ({"v1": 2}, {"v1": 2})


def test_now_passes_a_stuck_pool_but_not_a_pdb(updated):
    updated.cloud.broken_images.add("broken")
    updated.update(image={"a": "broken"})
    updated.deploy("db", 1, on=updated.nodes("b")[:1], budget={"min_available": 1})
    updated.run(minutes=20)
    updated.annotate(rollback="previous,pool=b,now")
    updated.run(minutes=30)
    assert updated.images("b")["v1"] == 2
    assert updated.blocker("b", "PodDisruptionBudget")


def test_now_hurries_a_revert_of_the_spec_and_never_guesses_the_direction(updated):
    policy(updated, maintenanceWindows=NEXT_YEAR)
    updated.update(image="v1")
    updated.run(minutes=1)
    updated.annotate(rollback="previous,now")
    updated.run(minutes=1)
    assert "To hurry that, add --to 3" in updated.status.history.rollback_refusal
    updated.annotate(rollback="3,now")
    updated.finish()


def test_it_goes_to_the_last_template_that_was_completed(updated):
    updated.update(image="v3")
    updated.run(seconds=90)
    updated.update(image="v4")
    updated.run(seconds=90)
    roll_back(updated)
    assert updated.images("a") == {"v2": 2}
    assert [entry["a"] for entry in history(updated)[2:]] == [
        "Superseded",
        "RolledBack",
        "Completed",
    ]


def test_a_lost_status_neither_ends_a_rollback_nor_repeats_a_spent_one(updated):
    roll_back(updated)
    for expected in ("v1", "v3"):
        nodes = updated.node_names()
        updated.wipe_status()
        updated.restart_operator()
        updated.run(minutes=20)
        assert (updated.node_names(), updated.images("a")) == (nodes, {expected: 2})
        updated.update(image="v3")
        updated.finish()


def test_a_lost_status_skips_no_bake(updated):
    updated.update(image={"a": "v3"}, updateStrategy={"bake": "1h"})
    updated.run_until(lambda: updated.events("BakeStarted"))
    updated.wipe_status()
    assert updated.finish() >= 3600


def test_a_lost_status_loses_no_end_of_an_earlier_entry(world):
    world.create(pool_set(pool("a", 1), pool("b", 1, updateStrategy={"bake": "1h"})))
    world.update(image={"b": "v2"})
    world.run(minutes=1)
    world.update(image={"a": "v2"})
    world.run(minutes=10)
    assert history(world)[1:] == [{"b": None}, {"a": "Completed"}]
    world.wipe_status()
    world.run(minutes=1)
    world.restart_operator()
    world.finish()
    assert history(world)[1:] == [{"b": "Completed"}, {"a": "Completed"}]


@pytest.mark.parametrize(
    ("request_", "why"),
    [
        ("yes please", "is not understood"),
        ("9", "no entry 9. It has: 2, 1"),
        ("2", "nothing to roll back"),
        ("previous,pool=c", "no pool c"),
        ("previous,at=1", "has changed since"),
        ("cancel", "nothing to cancel"),
    ],
)
def test_a_request_that_cannot_be_met_changes_nothing_and_says_why(updated, request_, why):
    updated.annotate(rollback=request_)
    assert updated.finish() < 2
    assert [why in message for message in messages(updated, "RollbackRefused")] == [True]


def test_a_pause_gives_its_reason(updated):
    updated.annotate(**{"paused": "true", "pause-reason": "incident 7\x1b[0m"})
    updated.run(seconds=1)
    assert "Reason: incident 7[0m" in ready_condition(updated).message
    assert "Reason: incident 7" in messages(updated, "Paused")[0]
