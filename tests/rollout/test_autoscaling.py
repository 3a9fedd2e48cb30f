"""Rollouts beside the provider's autoscaler."""

import pytest

from nodepoolset.api import names
from tests.support.manifests import pool, pool_set
from tests.support.scene import on_pool

ZONES = ["zone-a", "zone-b"]


@pytest.fixture
def app(world):
    """It fills one node per replica."""
    bounds = {"minReplicas": 1, "maxReplicas": 6}
    world.create(pool_set(pool("a", 3, zones=ZONES, autoscaling=bounds)))
    deployed = world.deploy("web", 3, cpu=3, budget={"max_unavailable": 1})
    world.start_autoscaler(down=60)
    return deployed


def test_at_rest_the_size_is_the_autoscaler_s_and_the_pool_stays_ready(world, app):
    for replicas in (5, 2, 9):
        world.scale(app, replicas)
        world.run(minutes=10)
        assert world.pool("a").replicas == len(world.nodes()) == min(replicas, 6)
    world.update(replicas=1)
    world.finish()
    assert (world.referee.grown, world.referee.removed, world.seen) == ([], [], {"Ready"})


@pytest.mark.parametrize("replicas", [1, 5, 9])
@pytest.mark.parametrize("after", [1, 70, 130])
def test_a_resize_in_mid_rollout_is_kept(world, app, replicas, after):
    world.relax("web")
    world.update(image="v2")
    world.run(seconds=after)
    world.scale(app, replicas)
    world.finish()
    world.run(minutes=10)
    assert len(world.nodes()) == world.healthy(app) == min(replicas, 6)
    assert world.referee.peak_machines <= 7
    assert len(world.referee.grown) <= max(replicas, 3)


def test_the_live_size_and_zone_balance_are_rolled(world, app):
    world.scale(app, 6)
    world.run(minutes=10)
    for node in [node for node in world.nodes() if "zone-a" in node.labels.values()][:2]:
        for pod in world.plane.cluster.pods_to_drain(node.name):
            world.plane.delete_pod(pod.uid)
    world.scale(app, 4)
    world.run(minutes=5)
    assert world.zones("a") == {"zone-a": 1, "zone-b": 3}
    world.update(image="v2")
    world.finish()
    assert (world.zones("a"), len(world.referee.grown)) == ({"zone-a": 1, "zone-b": 3}, 4)


def test_the_autoscaler_cannot_refill_a_zone_that_is_being_left(world):
    bounds = {"minReplicas": 4, "maxReplicas": 6}
    world.create(pool_set(pool("a", 4, surge="50%", zones=["zone-a"], autoscaling=bounds)))
    # Two of its pods are always Pending, and a machine in another zone would suit them.
    world.deploy("web", 3, cpu=2, apart_by=[names.ZONE_LABEL], budget={"min_available": 1})
    world.start_autoscaler(down=120)
    world.update(zones=["zone-c"])
    world.finish()
    assert world.zones("a").keys() == {"zone-c"}


@pytest.mark.parametrize("after", [30, 61, 70, 100])
def test_with_status_lost_surge_is_not_taken_for_growth(world, app, after):
    world.cloud.quota = 4
    world.update(image="v2")
    world.run(seconds=after)
    world.wipe_status()
    world.run(seconds=1)
    assert world.pool("a").replicas == 3
    world.finish()


def test_with_status_lost_surge_that_is_listed_late_is_not_taken_for_growth(world, app):
    world.faults.provider_lag = 10
    world.update(image="v2")
    world.run_until(lambda: world.referee.peak_machines == 4)
    world.wipe_status()
    world.run(seconds=20)
    assert world.pool("a").replicas == 3
    world.finish()


def test_a_node_that_was_deleted_is_not_taken_for_one_that_boots(world, app):
    deleted = min(world.node_names())
    world.wipe_status()
    world.delete_node(deleted)
    world.run(minutes=4)
    assert deleted in world.referee.removed


def test_with_status_lost_nodes_in_use_are_not_taken_for_surge(world):
    world.create(pool_set(pool("a", 6, surge=2, autoscaling={"minReplicas": 1, "maxReplicas": 9})))
    app = world.deploy("web", 6, cpu=3)
    world.update(image="v2")
    world.run_until(lambda: len(world.nodes()) == 8)
    world.cloud.quota = 6
    world.run(minutes=10)
    world.wipe_status()
    world.run(minutes=1)
    world.cloud.quota = None
    world.finish()
    assert len(world.nodes()) == world.healthy(app) == 6


@pytest.mark.parametrize("crowded", [False, True])
def test_a_late_request_waits_if_the_autoscaler_has_filled_the_pool(world, crowded):
    bounds = {"minReplicas": 2, "maxReplicas": 3}
    world.create(pool_set(pool("a", 3, surge=0, unavailable=1, autoscaling=bounds)))
    app = world.deploy("web", 3 * crowded, cpu=3, budget={"max_unavailable": 1})
    world.update(image="v2")
    world.run_until(lambda: world.images("a") == {"v1": 1, "v2": 1})
    world.faults.busy = 1
    world.run(seconds=1)
    [new] = [group.name for group in world.cloud.groups.values() if group.template.image == "v2"]
    world.cloud.grow(new, "zone-a", "auto")
    world.referee.note_autoscaling(added_to="a")
    world.scale(app, 4 * crowded)
    world.run(seconds=70)
    world.faults.busy = 0
    world.run(minutes=30)
    assert world.status.phase == ("Stuck" if crowded else "Ready")
    assert world.referee.peak_machines == 3


def fill_the_last_place(world, name):
    """The autoscaler makes a machine while the provider is too busy for the operator."""
    world.faults.busy = 1
    world.run(seconds=1)
    assert [ticket.step for ticket in world.pool(name).ledger.tickets] == ["Growing"]
    [group] = [g.name for g in world.cloud.groups.values() if g.pool == name and g.bounds]
    world.cloud.grow(group, "zone-a", "auto")
    world.referee.note_autoscaling(added_to=name)
    world.run(seconds=10)
    world.faults.busy = 0


@pytest.mark.parametrize("restarts", [False, True])
def test_a_request_lapses_if_no_removal_will_make_room(world, restarts):
    bounds = {"minReplicas": 2, "maxReplicas": 2}
    world.create(pool_set(pool("a", 2, surge=0, unavailable=1, autoscaling=bounds)))
    world.update(image="v2")
    world.run_until(lambda: world.images("a") == {"v2": 1} and len(world.referee.removed) == 2)
    fill_the_last_place(world, "a")
    if restarts:
        world.restart_operator()
    world.run(seconds=80)
    assert "room under maxReplicas" in world.pool("a").waiting_for
    world.finish()
    assert (world.referee.peak_machines, len(world.referee.grown)) == (2, 1)


def test_a_request_that_the_autoscaler_has_made_surge_keeps_to_the_total(world):
    bounds = {"minReplicas": 2, "maxReplicas": 2}
    pools = [pool("b", 3), pool("a", 2, surge=1, unavailable=1, autoscaling=bounds)]
    world.create(pool_set(*pools, total_surge=1))
    world.deploy("held", 3, cpu=3, placement=on_pool("b"), budget={"max_unavailable": 0})
    world.update(image={"b": "v2"})
    world.run(minutes=2)
    world.update(image="v2")
    world.run_until(lambda: world.images("a") == {"v2": 1} and len(world.referee.removed) == 2)
    fill_the_last_place(world, "a")
    world.run(minutes=10)
    assert (world.phases()["a"], world.referee.peak_machines) == ("Ready", 6)


def test_a_surge_node_is_shielded_while_it_is_needed(world, app):
    world.protect("all", (), max_unavailable=0)
    world.update(image="v2")
    world.run(minutes=30)
    newest = max(world.nodes(), key=lambda node: node.created)
    assert [node for node in world.nodes() if node.shielded] == [newest]
    assert len(world.referee.grown) == 1
    world.relax("all")
    world.finish()
    assert not any(node.shielded for node in world.nodes())


def test_a_shield_that_is_not_ours_stays(world, app):
    old = world.node_names()
    world.update(image="v2", updateStrategy={"minReadyTime": "1m"})
    world.run_until(lambda: world.node_names() - old)
    [new] = world.node_names() - old
    world.plane.change_node(new, shielded=True)
    world.finish()
    assert [node.name for node in world.nodes() if node.shielded] == [new]


def test_a_broken_image_never_disables_scale_up(world, app):
    world.cloud.broken_images.add("broken")
    world.update(image="broken")
    world.run(minutes=5)
    world.scale(app, 5)
    world.run(minutes=20)
    assert (world.healthy(app), world.images("a")) == (5, {"v1": 5, "broken": 1})
    assert world.phases() == {"a": "Stuck"}


def test_bounds_always_bracket_a_group(world, app):
    def check():
        for group in world.cloud.observe().groups:
            size = sum(machine.state != "Deleting" for machine in group.machines)
            assert group.bounds is None or group.bounds.least <= size <= group.bounds.most

    world.update(autoscaling={"minReplicas": 3, "maxReplicas": 3})
    world.finish()
    world.cloud.watchers.append(check)
    for image, rolling in (("v2", {}), ("v3", {"maxSurge": 0, "maxUnavailable": 1})):
        world.update(image=image, updateStrategy={"rollingUpdate": rolling})
        world.finish()
    assert len(world.referee.removed) == 6


def test_new_bounds_resize_the_pool_and_dropping_them_fixes_it(world, app):
    world.relax("web")
    world.update(autoscaling={"minReplicas": 0, "maxReplicas": 2})
    world.finish()
    assert len(world.nodes()) == 2
    world.update(autoscaling=None, replicas=4)
    world.finish()
    assert [group.bounds for group in world.cloud.groups.values()] == [None]


def test_a_pause_keeps_the_surge_node_and_the_size(world, app):
    world.protect("all", (), max_unavailable=0)
    world.update(image="v2")
    world.run(minutes=3)
    world.annotate(paused="true")
    world.run(minutes=30)
    assert (world.pool("a").replicas, len(world.nodes())) == (3, 4)


def test_growth_into_the_place_that_an_old_node_freed_is_no_growth(world, app):
    world.cloud.quota = 3
    world.update(image="v2", updateStrategy={"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}})
    world.cloud.delete_time = 1
    world.faults.provider_lag = 15
    world.finish()
    assert (world.healthy(app), "Stuck" in world.seen) == (3, False)


def test_the_autoscaler_s_own_refusals_are_left_to_it(world, app):
    world.cloud.quota = 3
    world.scale(app, 4)
    world.run(minutes=30)
    assert (world.seen, world.referee.removed) == ({"Ready"}, [])


def test_a_refusal_in_a_group_that_the_autoscaler_has_lost_is_given_back_at_once(world, app):
    world.cloud.quota, world.cloud.boot_time = 4, 35
    world.update(image="v2")
    world.run_until(lambda: world.referee.grown)
    world.scale(app, 4)
    world.run(seconds=30)
    [refused] = [name for name, each in world.cloud.instances.items() if each.machine.problem]
    world.run_until(lambda: world.events("NodeReady"))
    world.run(seconds=5)
    assert refused in world.referee.removed


def test_growth_does_not_start_a_soak_over(world, app):
    world.update(image="v2", updateStrategy={"type": "BlueGreen"})
    world.run(minutes=30)
    world.scale(app, 4)
    assert world.finish() < 35 * 60
    assert (len(world.events("SoakStarted")), len(world.referee.evictions)) == (1, 3)


def test_a_full_pool_names_the_deletion_that_keeps_it_from_a_replacement(world):
    bounds = {"minReplicas": 2, "maxReplicas": 2}
    world.create(pool_set(pool("a", 2, surge=0, unavailable=1, autoscaling=bounds)))
    world.cloud.delete_time = 3600
    doomed = next(iter(world.cloud.instances.values())).machine
    world.cloud.remove(doomed)
    world.run(minutes=40)
    assert (world.status.phase, world.events("MachinesRequested")) == ("Stuck", [])
    assert doomed.id in world.blocker("a", "ProviderError").message
    world.finish()


def test_after_status_is_lost_a_refused_machine_does_not_count_as_size(world):
    world.create(pool_set(pool("a", 1, autoscaling={"minReplicas": 1, "maxReplicas": 3})))
    world.cloud.quota = 1
    world.cloud.grow(next(iter(world.cloud.groups)), "zone-a", "auto")
    world.run(seconds=2)
    world.wipe_status()
    world.run(minutes=10)
    assert (world.pool("a").replicas, world.referee.grown) == (1, [])


def test_the_surge_for_a_replaced_node_is_not_scaled_down_at_the_minimum(world):
    world.create(pool_set(pool("a", 3, autoscaling={"minReplicas": 3, "maxReplicas": 6})))
    [old, *_] = world.nodes()
    world.deploy("db", on=[old], budget={"min_available": 1})
    world.start_autoscaler(down=60)
    world.plane.change_node(old.name, replace=True)
    world.run(minutes=20)
    assert (len(world.referee.grown), world.referee.autoscaled) == (1, [])
    world.relax("db")
    world.finish()
    assert world.marks_left() == []
