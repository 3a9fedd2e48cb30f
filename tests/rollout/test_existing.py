"""Groups that someone else defines: what starts their rollout, and what they are left with."""

from dataclasses import replace

import pytest

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.rollout.degraded import PartialSpec, degraded_plan
from nodepoolset.rollout.model.provider import Bounds, Problem
from nodepoolset.rollout.validation import mistakes_in
from tests.support import gates
from tests.support.existing import ExistingScene
from tests.support.manifests import pool, pool_set
from tests.support.scene import Scene

ZONES = ["zone-a", "zone-b"]


@pytest.fixture
def world():
    return ExistingScene()


def changes(world):
    entries = sorted(world.store.history.items())
    return [own.change for _, entry in entries for own in entry.progress.pools.values()]


def refusal(world, name="a"):
    world.run(minutes=1)
    return world.blocker(name, "GroupRefused").message


def until_deleted(world):
    world.delete()
    world.run_until(lambda: world.resource is None)
    world.run(minutes=2)
    assert (world.claimed(), world.changed(), world.marks_left()) == (set(), set(), [])


def test_a_change_from_outside_is_rolled_in_the_same_groups_in_order(world):
    world.create(pool_set(pool("a", 3), pool("b", 2), at_once=1))
    app = world.deploy("web", 3, budget={"max_unavailable": 1})
    fewest, generation = [], world.resource.metadata.generation
    world.plane.watchers.append(lambda *_: fewest.append(world.healthy(app)))
    world.update(image="v2")
    world.finish()
    assert world.resource.metadata.generation == generation
    assert [each.group for each in world.referee.grown] == ["a", "a", "a", "b", "b"]
    assert (min(fewest), world.referee.peak_machines) == (2, 6)
    assert changes(world) == ["template v1 -> v2 of group a", "template v1 -> v2 of group b"]
    assert gates.history(world)[-1] == {"a": "Completed", "b": "Completed"}
    assert [(g.name, g.template, g.size) for g in world.pool("a").groups] == [("a", "v2", 3)]


@pytest.mark.parametrize("least", [1, 3])
def test_an_autoscaler_does_not_take_back_the_new_nodes_of_a_change_of_zones(world, least):
    gates.add_cron_jobs(world)
    slow = {"hooks": gates.hooks("afterReady", timeout="30m")}
    limits = {"minReplicas": least, "maxReplicas": 8}
    world.create(pool_set(pool("a", 3, zones=["zone-a"], strategy=slow, autoscaling=limits)))
    world.deploy("web", 3, on=world.nodes(), cpu=3)
    world.plane.jobs.script = lambda job: (700, "")
    world.start_autoscaler()
    world.update(zones=["zone-b"])
    world.run(minutes=60)
    assert (world.is_ready(), len(world.referee.grown), world.marks_left()) == (True, 3, [])


def test_groups_that_are_up_to_date_are_only_claimed_and_then_cost_nothing(world):
    world.apply(pool_set("a"))
    assert world.finish() >= world.cloud.boot_time
    assert (world.claimed(), world.referee.grown, world.referee.removed) == ({"a"}, [], [])
    writes = world.faults.side_effects
    world.restart_operator()
    world.run(minutes=30)
    assert world.faults.side_effects == writes


def test_a_set_that_starts_paused_shows_old_drift_and_touches_nothing(world):
    world.apply(pool_set(pool("a", 3), paused=True))
    world.run(minutes=3)
    world.update(image="v2", replicas=4)
    world.launch("a")
    world.run(minutes=10)
    status = world.pool("a")
    assert (status.replicas, status.updated_replicas) == (4, 1)
    assert status.rollout.change == "template v1 -> v2 of group a"
    assert (world.claimed(), world.referee.marked) == (set(), [])
    world.edit(paused=False)
    world.run_until(world.is_ready)
    assert world.images("a") == {"v2": 4}


def test_a_second_change_heads_for_the_latest(world):
    world.create(pool_set(pool("a", 3)))
    world.update(image="v2")
    world.run_until(lambda: len(world.referee.grown) == 2)
    world.update(image="v3")
    world.finish()
    assert len(world.referee.grown) == 5
    assert [entry["a"] for entry in gates.history(world)[-2:]] == ["Superseded", "Completed"]


def test_a_revert_replaces_a_broken_machine_and_keeps_the_old_ones(world):
    world.create(pool_set(pool("a", 2)))
    old = world.node_names()
    world.cloud.broken_images.add("bad")
    world.update(image="bad")
    world.run_until(lambda: world.phases() == {"a": "Stuck"})
    world.update(image="v1")
    world.finish()
    assert world.node_names() == old
    assert gates.history(world)[-2] == {"a": "Reverted"}


def test_each_change_needs_its_own_approval(world):
    world.create(pool_set(pool("a", 3, strategy={"approval": "Manual"})))
    for image in ("v2", "v3"):
        world.update(image=image)
        world.run(minutes=30)
        assert world.images("a")[image] == 0
        gates.approve(world, "a")
        world.run_until(lambda image=image: world.images("a")[image])
    world.finish()


def test_a_closed_window_holds_the_rollout(world):
    manifest = pool_set("a")
    window = {"schedule": "0 12 * * *", "duration": "1h"}
    manifest["spec"]["nodePoolUpdatePolicy"]["maintenanceWindows"] = [window]
    world.create(manifest)
    world.update(image="v2")
    world.run(minutes=120)
    assert world.referee.grown == []
    world.finish(minutes=180)


def test_a_failing_check_holds_and_neither_it_nor_a_request_rolls_back(world):
    world.create(pool_set(pool("a", 3, strategy={"checks": [gates.check(on_failure="Rollback")]})))
    gates.answer(world, 0.0)
    world.update(image="v2")
    world.run_until(lambda: world.referee.removed)
    gates.answer(world, 0.5)
    world.annotate(rollback="previous")
    world.run(minutes=10)
    assert "not the operator's to revert" in world.blocker("a", "CheckFailed").message
    assert "not the operator's to revert" in world.status.history.rollback_refusal
    assert (world.pool("a").rollback, world.images("a")["v1"]) == (None, 2)


def test_only_the_group_that_changed_is_rolled():
    world = ExistingScene(per_zone=True)
    world.create(pool_set(pool("a", 4, zones=ZONES)))
    world.cloud.define(replace(world.cloud.groups["a-zone-b"], revision="other"))
    world.finish()
    assert [(each.group, each.zone) for each in world.referee.grown] == [("a-zone-b", "zone-b")] * 2


def test_replicas_are_spread_within_the_limits_of_each_group():
    world = ExistingScene(per_zone=True, sized=True)
    world.create(pool_set(pool("a", 2, zones=ZONES)))
    world.change_group("a-zone-a", limits=Bounds(1, 2))
    world.change_group("a-zone-b", limits=Bounds(1, 4))
    world.update(replicas=6)
    world.finish()
    assert world.zones("a") == {"zone-a": 2, "zone-b": 4}
    world.update(replicas=7)
    assert "allow at most 6" in refusal(world)


def test_without_replicas_the_pool_follows_its_owner_in_mid_rollout(world):
    world.create(pool_set(pool("a", 3)))
    world.update(image="v2")
    world.run_until(lambda: world.referee.removed)
    world.launch("a")
    world.update(replicas=4)
    world.finish()


def test_a_provider_that_refills_its_group_is_left_to_it(world):
    world.create(pool_set(pool("a", 2)))
    world.change_group("a", limits=Bounds(2, 5))
    world.kill_machine(min(world.node_names()))
    world.run(minutes=1)
    world.finish()
    assert (world.size("a"), world.referee.grown) == (2, [])


def test_a_group_of_a_fixed_size_is_refilled_by_the_provider():
    world = ExistingScene(fixed=True)
    world.create(pool_set(pool("a", 4, surge=0, unavailable=2)))
    world.update(image="v2")
    assert world.finish() < 200
    assert (world.referee.grown, world.seen) == ([], {"Ready", "Updating"})


def test_a_refused_replacement_in_a_group_of_a_fixed_size_stops_the_pool():
    world = ExistingScene(fixed=True)
    world.create(pool_set(pool("a", 3, surge=0, unavailable=1)))
    world.cloud.stockout_zones.add("zone-a")
    world.update(image="v2")
    world.run(minutes=30)
    assert "no machines left" in world.blocker("a", "Stockout").message
    assert len(world.referee.removed) == 1


def test_surge_is_refused_for_a_group_of_a_fixed_size_until_the_advice_is_followed(world):
    world.create(pool_set("a"))
    world.change_group("a", fixed_size=2, why_fixed="its ClusterClass owns replicas")
    world.update(image="v2")
    assert "its ClusterClass owns replicas. Use RollingUpdate with maxSurge: 0" in refusal(world)
    world.update(updateStrategy={"a": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}})
    world.finish()


def test_a_group_that_is_refused_or_missing_blocks_and_its_nodes_are_left_alone(world):
    world.apply(pool_set("a", pool("b", existing=["typo"])))
    world.change_group("a", refusal="NodePoolSet x/y has it")
    assert "NodePoolSet x/y has it" in refusal(world)
    assert "no group typo" in refusal(world, "b")
    world.run(minutes=20)
    assert world.phases() == {"a": "Stuck", "b": "Stuck"}
    assert (world.claimed(), world.referee.marked) == (set(), [])
    until_deleted(world)


@pytest.mark.parametrize("unknown", [1, 3])
def test_a_group_is_not_claimed_while_a_running_machine_matches_no_node(world, unknown):
    world.apply(pool_set(pool("a", 3), paused=True))
    world.run(minutes=3)
    world.deploy("web", 3)
    ids = {node.name: node.provider_id for node in world.nodes("a")[:unknown]}
    for name in ids:
        world.plane.change_node(name, provider_id=f"k3s://{name}")
    world.update(image="v2")
    world.edit(paused=False)
    world.run(minutes=60)
    assert (world.claimed(), world.referee.removed) == (set(), [])
    assert f"no Node has the provider ID {ids[min(ids)]}" in refusal(world)
    for name, provider_id in ids.items():
        world.plane.change_node(name, provider_id=provider_id)
    world.finish()


def test_a_refusal_that_passes_starts_no_rollout(world):
    world.create(pool_set("a"))
    history = gates.history(world)
    world.change_group("a", refusal="it has a warm pool")
    refusal(world)
    world.change_group("a", refusal=None)
    world.finish()
    assert gates.history(world) == history


def test_groups_of_one_pool_may_not_share_a_zone(world):
    world.apply(pool_set("a", "b", paused=True))
    world.apply(pool_set(pool("a", existing=["a", "b"])))
    assert "share zone zone-a" in refusal(world)


def test_a_pool_with_groups_of_ours_cannot_change_to_existing():
    world = Scene()
    world.create(pool_set("a"))
    world.edit(nodePools=[{"name": "a", "existing": ["other"]}])
    assert "a pool with a new name" in refusal(world)
    assert world.size("a") == 2


@pytest.mark.parametrize("amounts", [(2, 0), (0, 2)])
@pytest.mark.parametrize("after", [1, 15, 30, 62, 70, 100])
def test_a_set_that_is_deleted_in_mid_rollout_leaves_the_size_that_it_found(world, amounts, after):
    world.create(pool_set(pool("a", 4, surge=amounts[0], unavailable=amounts[1], zones=ZONES)))
    world.deploy("web", 4, cpu=1, budget={"max_unavailable": 1})
    world.update(image="v2")
    world.run(seconds=after)
    until_deleted(world)
    assert world.zones("a") == {"zone-a": 2, "zone-b": 2}


@pytest.mark.parametrize("after", range(1, 40, 3))
def test_settings_are_restored_wherever_the_operator_dies(world, after):
    world.create(pool_set("a"))
    world.faults.crash_after = world.faults.side_effects + after
    world.update(image="v2")
    world.finish()
    assert len(world.referee.grown) == 2


def test_a_claim_that_does_not_show_yet_is_released_too(world):
    world.faults.provider_lag = 10
    world.apply(pool_set("a"))
    world.run_until(world.claimed)
    until_deleted(world)


def test_a_surplus_that_cannot_be_drained_holds_the_deletion_until_the_pool_is_skipped(world):
    world.create(pool_set(pool("a", 1)))
    world.deploy("old", on=world.nodes(), budget={"min_available": 1})
    world.update(image="v2")
    world.run_until(lambda: len(world.nodes()) == 2)
    world.deploy("new", on=world.nodes()[1:], budget={"min_available": 1})
    world.delete()
    world.run(minutes=20)
    world.blocker("a", "PodDisruptionBudget")
    skip = {"annotations": {"nodepoolset.dev/skip": "a"}}
    metadata = world.resource.metadata.model_copy(update=skip)
    world.put(world.resource.model_copy(update={"metadata": metadata}))
    until_deleted(world)
    assert world.size("a") == 2


def test_a_group_moves_to_another_pool_and_keeps_its_nodes():
    world = ExistingScene(per_zone=True)
    world.create(pool_set(pool("a", 4, zones=ZONES)))
    nodes = world.node_names()
    world.apply(pool_set(pool("a", existing=["a-zone-a"]), pool("b", existing=["a-zone-b"])))
    world.run(seconds=1)
    world.run_until(world.is_ready)
    assert [(p.replicas, p.ledger.claimed) for p in world.status.pools] == [
        (2, ["a-zone-a"]),
        (2, ["a-zone-b"]),
    ]
    assert world.node_names() == nodes


def test_a_deleted_set_waits_for_its_provider_and_then_says_what_it_left(world):
    world.create(pool_set("a"))
    world.update(image="v2")
    world.run_until(world.changed)
    world.delete()
    spec = PartialSpec(pools={"a": None}, progress_deadline=900, deletes=False)
    outage, now = Problem("ProviderError", "no answer"), world.agenda.now
    assert not degraded_plan(world.resource, spec, outage, now + 800).finished
    last = degraded_plan(world.resource, spec, outage, now + 901)
    assert last.finished
    assert "could not restore and release a" in last.events[-1].message


@pytest.mark.parametrize(
    ("own", "shared", "mistake"),
    [
        ({"image": "v1"}, {}, "spec.nodePools[0].image: the owner"),
        ({"zones": ["a"]}, {}, "spec.nodePools[0].zones: the owner"),
        ({}, {"deletionPolicy": "Delete"}, "spec.nodePools[0].deletionPolicy: "),
        ({}, {"rolloutToken": "1"}, "spec.rolloutToken: has no effect"),
    ],
)
def test_what_belongs_to_the_owner_is_refused(own, shared, mistake):
    manifest = pool_set({"name": "a", "existing": ["g"], **own}, **shared)
    [found] = mistakes_in(NodePoolSet.model_validate(manifest).spec)
    assert found.startswith(mistake)


@pytest.mark.parametrize(("surge", "unavailable"), [(0, 2), (1, 1), (2, 0)])
def test_a_status_that_is_lost_while_machines_are_deleted_changes_no_size(
    world, surge, unavailable
):
    world.create(pool_set(pool("a", 4, surge=surge, unavailable=unavailable)))
    world.update(image="v2")
    world.run_until(
        lambda: any(e.machine.state == "Deleting" for e in world.cloud.instances.values())
    )
    world.run(seconds=1)
    world.wipe_status()
    world.finish()
    assert world.size("a") == 4
