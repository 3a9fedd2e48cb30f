"""Sets that draw their extra machines from one SurgeQuota. The referee checks each machine."""

from dataclasses import replace

import pytest

from nodepoolset.api import names
from nodepoolset.api.quota import QuotaStatus
from nodepoolset.rollout.degraded import PartialSpec, degraded_plan
from nodepoolset.rollout.model.provider import Problem, Shape
from nodepoolset.rollout.quota import settle
from tests.support.fleet import QUOTA, extra_machines, on_quota, put_quota
from tests.support.manifests import pool, pool_set
from tests.support.scene import Scene


def fleet(count, *, cpus=(), limits=None, **fields):
    first = Scene()
    sets = [first, *(Scene(beside=first) for _ in range(count - 1))]
    put_quota(first, **limits or {"machines": 1})
    for number, each in enumerate(sets):
        each.cloud.cpus = cpus[number] if cpus else 4
        each.create(on_quota(pool_set(pool("a", **fields), name=f"set-{number}")))
    return sets


def roll(*sets):
    for each in sets:
        each.update(image="v2")


def status(world):
    return world.fleet.quotas[QUOTA].status


def peak_of(sets):
    peak = [0]
    for each in sets:
        each.cloud.watchers.append(lambda: peak.append(extra_machines(sets[0]).total()))
    return peak


def finish(sets):
    for each in sets:
        each.finish()
    assert (status(sets[0]).holders, set(status(sets[0]).used.values())) == ([], {0})


def test_sets_take_turns_and_fill_the_quota():
    sets = fleet(5, limits={"cpu": 9}, replicas=3)
    peak = peak_of(sets)
    roll(*sets)
    sets[0].run(seconds=10)
    summary = status(sets[0]).summary
    assert (summary.used, summary.waiting) == ("cpu 8/9", 3)
    assert summary.holders == "default/set-0, default/set-1"
    assert sets[4].pool("a").waiting_for == "its turn in SurgeQuota region"
    sets[0].run_until(lambda: sets[3].referee.grown)
    assert max(len(each.referee.grown) for each in sets) == 1
    finish(sets)
    assert max(peak) == 2
    assert all(each.seen == {"Ready", "Updating"} for each in sets)


def test_a_set_that_is_alone_is_hardly_slower():
    [world], plain = fleet(1, replicas=4), Scene()
    plain.create(pool_set(pool("a", 4)))
    roll(world, plain)
    assert world.finish() < plain.finish() + 1


def test_a_large_machine_is_not_starved_by_small_ones():
    *small, large = sets = fleet(4, cpus=[4, 4, 4, 12], limits={"cpu": 12}, replicas=8)
    for each in small:
        roll(each)
        each.run(seconds=25)
    roll(large)
    large.run_until(lambda: large.referee.grown)
    assert max(len(each.referee.grown) for each in small) <= 2
    finish(sets)


def test_a_set_that_waits_for_gpus_holds_back_no_more_than_it_needs():
    sets = fleet(3, limits={"cpu": 12, "nvidia.com/gpu": 8})
    for each in sets[:2]:
        each.cloud.shapes["a"] = Shape(allocatable={"cpu": 4, "nvidia.com/gpu": 8}, labels={})
    roll(*sets)
    finish(sets)
    for each in sets:
        each.update(image="v3")
    sets[0].run(seconds=10)
    assert [extra_machines(each)[each] for each in sets] == [1, 0, 1]


def test_a_machine_that_is_larger_than_the_quota_says_so_at_once():
    [world] = fleet(1, cpus=[16], limits={"cpu": 8})
    roll(world)
    world.run(seconds=3)
    assert "takes cpu 16, and all of SurgeQuota region is cpu 8" in (
        world.blocker("a", "SurgeQuota").message
    )
    put_quota(world, cpu=16)
    world.finish()


def test_an_unknown_size_blocks_until_a_first_node_shows_it():
    [world] = fleet(1, limits={"cpu": 8})
    for node in world.nodes():
        world.plane.change_node(node.name, labels={**node.labels, names.INSTANCE_TYPE_LABEL: "s"})
    world.update(machineType="large")
    world.run(minutes=5)
    assert "no node has its machine type" in world.blocker("a", "SurgeQuota").message
    assert world.referee.grown == []
    world.update(updateStrategy={"a": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}}})
    world.finish()


def test_the_size_that_the_backend_reports_counts():
    [world] = fleet(1, limits={"cpu": 100})
    observe = world.cloud.observe
    world.cloud.observe = lambda: replace(
        seen := observe(), groups=tuple(replace(g, machine_size={"cpu": 96}) for g in seen.groups)
    )
    roll(world)
    world.run(seconds=5)
    assert status(world).used == {"cpu": 96}


@pytest.mark.parametrize(
    ("limits", "words"),
    [(None, "no SurgeQuota region"), ({"machines": 1}, "does not allow namespace default")],
)
def test_without_a_usable_quota_a_set_is_created_and_grows_but_does_not_surge(world, limits, words):
    if limits:
        put_quota(world, namespaces=["other"], **limits)
    world.create(on_quota(pool_set("a")))
    assert "SurgeQuotaUnavailable" in [each.type for each in world.status.conditions]
    world.update(image="v2", replicas=3)
    world.run(minutes=10)
    assert words in world.blocker("a", "SurgeQuota").message
    assert world.size("a") == 3
    put_quota(world, machines=1)
    world.finish()


def test_blue_green_gets_all_of_its_machines_or_none():
    strategy = {"type": "BlueGreen", "blueGreen": {"soak": "1m"}}
    sets = fleet(2, limits={"machines": 16}, replicas=12, strategy=strategy)
    roll(*sets)
    sets[0].run(seconds=30)
    assert [len(each.referee.grown) for each in sets] == [12, 0]
    finish(sets)


@pytest.mark.parametrize("total_surge", [2, 3])
def test_a_pool_that_max_total_surge_holds_says_so_and_reserves_nothing(world, total_surge):
    put_quota(world, machines=10)
    strategy = {"type": "BlueGreen", "blueGreen": {"soak": "1h"}}
    pools = [pool(name, 2, strategy=strategy) for name in "ab"]
    world.create(on_quota(pool_set(*pools, total_surge=total_surge)))
    roll(world)
    world.run(minutes=30)
    assert "maxTotalSurge" in world.status.pools[1].waiting_for
    assert [share.pool for share in world.status.surge_quota.pools] == ["a"]
    finish([world])


def test_nothing_is_kept_free_for_a_pool_that_waits_for_the_window_of_another():
    holder, large, small = fleet(3, limits={"machines": 3}, replicas=3)
    roll(holder)
    holder.run_until(lambda: holder.referee.grown)
    windows = [{"schedule": "0 0 29 2 *", "duration": "1h"}]
    holder.edit(nodePoolUpdatePolicy={"surgeQuota": QUOTA, "maintenanceWindows": windows})
    large.update(image="v2", updateStrategy={"a": {"type": "BlueGreen"}})
    large.run(minutes=5)
    roll(small)
    small.run(minutes=30)
    assert (small.images("a"), status(small).used) == ({"v2": 3}, {"machines": 1})
    assert (large.referee.grown, "Stuck" in large.seen) == ([], False)


def test_memory_is_shown_with_a_unit():
    [world] = fleet(1, limits={"memory": "100Gi"})
    world.run(seconds=5)
    assert status(world).summary.used == "memory 0/100Gi"


def test_a_stuck_holder_is_named():
    holder, waiter = sets = fleet(2)
    holder.cloud.broken_images.add("v2")
    roll(*sets)
    holder.run(minutes=20)
    assert "set default/set-0" in waiter.blocker("a", "SurgeHeld").message
    holder.update(image="v3")
    finish(sets)


@pytest.mark.parametrize("lag", [0.02, 10])
@pytest.mark.parametrize("after", [0.1, 1, 11, 25, 70])
@pytest.mark.parametrize("mishap", ["crash", "set's status", "quota's status", "recreated"])
def test_the_quota_holds_through(mishap, after, lag):
    first, _ = sets = fleet(2)
    first.fleet.lag = first.faults.provider_lag = lag
    peak = peak_of(sets)
    roll(*sets)
    first.run(seconds=after)
    if mishap == "crash":
        first.restart_operator()
    elif mishap == "quota's status":
        quota = first.fleet.quotas[QUOTA]
        first.fleet.put_quota(quota.model_copy(update={"status": QuotaStatus()}))
    else:
        first.store.uid += "-again" * (mishap == "recreated")
        first.wipe_status()
    finish(sets)
    assert max(peak) == 1


def test_a_deleted_set_keeps_its_share_until_its_extra_machine_is_gone():
    first, second = sets = fleet(2)
    first.edit(deletionPolicy="Delete")
    roll(*sets)
    first.run(seconds=10)
    first.delete()
    second.run_until(lambda: second.referee.grown)
    assert len(first.cloud.instances) <= 2
    finish([second])


def test_the_share_of_a_set_that_has_vanished_is_reclaimed():
    first, second = sets = fleet(2)
    roll(*sets)
    first.run(seconds=10)
    first.store.delete()
    finish([second])


def test_a_set_that_cannot_read_its_provider_keeps_its_share_and_leaves_the_queue():
    first, second = sets = fleet(2)
    roll(*sets)
    first.run(seconds=10)
    spec = PartialSpec(pools={"a": None}, progress_deadline=900, deletes=False)
    outage, now = Problem("ProviderError", "no answer"), first.agenda.now + 86400
    kept, left = (degraded_plan(each.resource, spec, outage, now).status for each in sets)
    assert [(share.machines, share.stalled) for share in kept.surge_quota.pools] == [(1, True)]
    assert left.surge_quota.pools == []
    assert second.status.surge_quota.pools[0].wants == 1


def test_an_operator_with_an_older_record_releases_nothing():
    [world] = fleet(1)
    older = world.status.surge_quota
    roll(world)
    world.run(seconds=10)
    quota = world.fleet.quotas[QUOTA]
    assert settle(quota, {"default/set-0": older}, (), world.agenda.now).used == {"machines": 1}


def test_a_lower_limit_takes_effect_as_machines_go():
    [world] = fleet(1, limits={"machines": 3}, replicas=9, surge=3)
    roll(world)
    world.run(seconds=10)
    put_quota(world, machines=1)
    world.finish()
    assert len(world.referee.grown) == 9
