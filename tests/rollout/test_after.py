"""Sets that roll in waves."""

import pytest

from nodepoolset.api import names
from tests.support.manifests import pool, pool_set
from tests.support.scene import Scene


def waves(*names_of_sets, pools=("a",), **after):
    """Each set follows the one before it."""
    sets = []
    for index, name in enumerate(names_of_sets):
        sets.append(Scene(beside=sets[0] if sets else None))
        more = {"after": [{"name": names_of_sets[index - 1], **after}]} if index else {}
        sets[-1].create(pool_set(*pools, name=name, **more))
    return sets


def times_of(world, reason):
    events = zip(world.store.times, world.store.events, strict=True)
    return [at for at, event in events if event.reason == reason]


def waiting_for(world, name="a"):
    world.run(minutes=30)
    assert world.phases()[name] == "Pending"
    return world.pool(name).waiting_for


def test_one_commit_rolls_the_sets_in_order_whichever_is_applied_first():
    dev, staging, prod = sets = waves("dev", "staging", "prod", soak="1h")
    for each in reversed(sets):
        each.update(image="v2")
        each.run(seconds=30)
    assert "set default/dev to soak pool a until" in waiting_for(staging)
    assert prod.pool("a").waiting_for == "set default/staging to finish pool a"
    prod.finish(minutes=180)
    for leader, follower in ((dev, staging), (staging, prod)):
        [ended], [began] = times_of(leader, "PoolReady"), times_of(follower, "PoolUpdating")
        assert began - ended == pytest.approx(3600, abs=1)
    assert "Stuck" not in prod.seen


def test_each_pool_waits_only_for_its_namesake():
    dev, prod = waves("dev", "prod", pools=("a", pool("b", 9)))
    dev.update(image="v2")
    prod.update(image="v2")
    prod.run_until(lambda: prod.referee.grown)
    assert (dev.phases(), prod.phases()["b"]) == ({"a": "Ready", "b": "Updating"}, "Pending")


def test_a_pool_with_no_namesake_goes_with_the_others():
    dev, prod = waves("dev", "prod")
    prod.edit(nodePools=[pool("a"), pool("gpu")])
    prod.finish()
    prod.update(image="v2")
    assert waiting_for(prod, "gpu") == "set default/dev to have the same image v2 in pool a"
    dev.update(image="v2")
    prod.finish()


@pytest.mark.parametrize("state", ["Stuck", "paused", "rolled back"])
def test_a_halted_set_holds_all_that_follow_it(state):
    dev, staging, prod = waves("dev", "staging", "prod")
    dev.update(image="v2")
    staging.update(image="v2")
    staging.finish()
    dev.cloud.broken_images.add("bad")
    {
        "Stuck": lambda: dev.update(image="bad"),
        "paused": lambda: dev.annotate(paused="true"),
        "rolled back": lambda: dev.annotate(rollback="previous"),
    }[state]()
    dev.run(minutes=20)
    prod.update(image="v2")
    assert waiting_for(prod) == f"set default/dev, which is {state}"


def test_growth_repair_and_other_fields_are_not_held():
    dev, prod = waves("dev", "prod", pools=[pool("a", 3, repairAfter="1m")])
    dev.annotate(paused="true")
    prod.update(machineType="larger")
    prod.finish()
    prod.update(image="v2", replicas=4)
    prod.set_ready(broken := min(prod.node_names()), False)
    waiting_for(prod)
    assert (prod.images("a"), broken in prod.node_names()) == ({"v1": 4}, False)


@pytest.mark.parametrize("how", ["rollback", "revert"])
def test_a_return_is_not_held_but_applying_the_change_again_is(how):
    dev, prod = waves("dev", "prod")
    dev.update(image="v2")
    prod.update(image="v2")
    prod.finish()
    dev.annotate(paused="true")
    prod.annotate(rollback="previous") if how == "rollback" else prod.update(image="v1")
    prod.run(minutes=20)
    assert prod.images("a") == {"v1": 2}
    prod.annotate(rollback="cancel") if how == "rollback" else prod.update(image="v2")
    assert "is paused" in waiting_for(prod)


@pytest.mark.parametrize("limit", [1, 2])
def test_a_pruned_history_does_not_make_a_change_into_a_return(limit):
    dev, prod = waves("dev", "prod")
    prod.edit(historyLimit=limit)
    for image in ("v2", "v1"):
        dev.update(image=image)
        prod.update(image=image)
        prod.finish()
    dev.annotate(paused="true")
    prod.update(image="v2")
    assert "is paused" in waiting_for(prod)


def test_a_return_that_waits_for_a_slot_outlasts_the_entry_that_it_takes_back():
    dev, prod = waves("dev", "prod", pools="ab")
    prod.edit(historyLimit=1, nodePoolUpdatePolicy={"maximumConcurrentNodePoolUpdate": 1})
    dev.update(image="v2")
    prod.update(image="v2")
    prod.finish()
    dev.annotate(paused="true")
    prod.update(image="v1")
    prod.run(minutes=30)
    assert prod.images("b") == {"v1": 2}


def test_a_pool_that_has_started_goes_on_but_its_next_change_waits():
    dev, prod = waves("dev", "prod", pools=[pool("a", 4)])
    dev.update(image="v2")
    prod.update(image="v2")
    prod.run_until(lambda: prod.referee.grown)
    dev.update(image="v3")
    prod.run_until(lambda: len(prod.referee.grown) == 3)
    prod.update(image="v4")
    assert "the same image v4" in waiting_for(prod)
    assert "v4" not in prod.images("a")


def test_matching_can_order_a_token():
    dev, prod = waves("dev", "prod", matching=["rolloutToken"])
    prod.edit(rolloutToken="2")
    assert "the same rolloutToken 2" in waiting_for(prod)
    dev.edit(rolloutToken="2")
    prod.finish()


def test_approval_is_asked_for_only_when_the_wave_is_due():
    dev, prod = waves("dev", "prod")
    prod.update(image="v2", updateStrategy={"a": {"approval": "Manual"}})
    waiting_for(prod)
    assert prod.pool("a").rollout.approval == "Required"
    dev.update(image="v2")
    prod.run_until(lambda: prod.pool("a").rollout.approval == "Awaited")


def mistake(world):
    world.run(minutes=1)
    [shown] = (each.message for each in world.status.conditions if each.type == "InvalidAfter")
    world.update(image="v2", replicas=3)
    world.run(minutes=20)
    assert world.blocker("a", "InvalidSpec").message == shown
    assert (world.status.phase, world.images("a")) == ("Stuck", {"v1": 3})
    return shown


def test_a_missing_set_is_named(world):
    world.create(pool_set("a", after=[{"name": "typo"}]))
    assert "there is no NodePoolSet default/typo" in mistake(world)


def test_a_cycle_is_named():
    dev, _, _ = waves("dev", "staging", "prod")
    dev.edit(after=[{"name": "prod"}])
    found = mistake(dev)
    assert "default/prod after default/staging" in found
    assert "default/dev after default/prod" in found


def test_a_set_with_no_pool_in_common_is_named():
    dev, prod = waves("dev", "prod")
    dev.edit(nodePools=[pool("other")])
    assert "default/dev has no pool of the same name" in mistake(prod)


def test_a_set_in_another_namespace_has_to_allow_its_followers(world):
    dev, manifest = Scene(beside=world), pool_set("a", name="dev")
    manifest["metadata"]["namespace"] = "fleet"
    dev.create(manifest)
    world.create(pool_set("a", after=[{"name": "dev", "namespace": "fleet"}]))
    assert names.FOLLOWERS_ANNOTATION in mistake(world)
    dev.annotate(followers="other, default")
    dev.update(image="v2")
    world.finish()
