"""The backend nodes: which Nodes a pool has, and the pods and control plane that they carry."""

import pytest

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.backends.registry import mistakes_in_pools
from nodepoolset.rollout.model.workload import Placement, PodKind, Taint, selector_of
from nodepoolset.rollout.validation import mistakes_in
from nodepoolset.simulation.apps import App
from nodepoolset.simulation.updates import Script
from tests.support import gates
from tests.support.controllers import give_volumes
from tests.support.in_place import RACK, InPlaceScene, in_place_form
from tests.support.manifests import pool, pool_set

CONTROL_PLANE = {names.CONTROL_PLANE_LABELS[0]: ""}


@pytest.fixture
def world():
    return InPlaceScene(expect="Reboot")


def selecting(name, **labels):
    return pool(name, 0, config={"selector": {"matchLabels": labels}})


def test_the_first_apply_updates_only_the_nodes_with_another_kubelet(world):
    old = world.join("a", kubelet="v1.33.9+k3s1")
    world.join("a", kubelet="v1.34.0+k3s1")
    world.join("a", taints=frozenset({Taint("gpu", "", "NoSchedule")}))
    world.apply(pool_set(pool("a", 0), version="1.34"))
    world.finish()
    assert world.updated() == [old]
    assert world.pool("a").replicas == 3


def test_a_newer_kubelet_is_downgraded_only_on_request(world):
    world.apply(pool_set(pool("a", 2), version="1.33"))
    world.run(minutes=30)
    assert "Node a0 runs v1.34.3" in world.blocker("a", "VersionDowngrade").message
    assert world.updated() == []
    world.annotate(**{"downgrade-from": "v1.34.3"})
    world.finish()


def test_a_new_selector_updates_nothing_and_releases_what_it_drops(world):
    world.create(pool_set(pool("a", 2, labels={"tier": "web"})))
    world.label("a0", keep="yes")
    world.update(config={"a": {"selector": {"matchLabels": {"keep": "yes"}}}})
    world.run(minutes=5)
    assert (world.is_ready(), world.pool("a").replicas, world.updated()) == (True, 1, [])
    assert {"tier", names.POOL_LABEL}.isdisjoint(world.plane.cluster.nodes["a1"].labels)


def test_a_node_that_joins_is_updated_only_in_mid_rollout(world):
    world.create(pool_set(pool("a", 2)))
    world.update(image="v2")
    world.run_until(world.updated)
    during = world.join("a")
    world.finish()
    after = world.join("a")
    world.finish()
    assert (during in world.updated(), after in world.updated()) == (True, False)


def test_a_node_that_is_deleted_in_its_update_holds_its_place_for_a_while(world):
    world.create(pool_set(pool("a", 2)))
    world.update(image="v2")
    world.run_until(world.updated)
    world.delete_node("a0")
    world.run(seconds=100)
    assert world.cordoned() == set()
    world.finish()
    assert world.updated() == ["a0", "a1"]


def test_a_node_that_is_not_ready_counts_against_the_limit(world):
    world.create(pool_set(pool("a", 3)))
    world.set_ready("a2", False)
    world.update(image="v2")
    world.run(minutes=30)
    assert "counts against maxUnavailable" in world.blocker("a", "NodeNotReady").message
    assert world.updated() == []
    world.delete_node("a2")
    world.finish()


def test_a_node_that_two_pools_select_is_left_alone(world):
    world.create(pool_set(pool("a", 2), selecting("b", disk="ssd")))
    world.label("a0", disk="ssd")
    world.update(image="v2")
    world.run(minutes=30)
    for name in "ab":
        assert "a0 is selected by pools a, b" in world.blocker(name, "NodeConflict").message
    assert world.updated() == ["a1"]
    world.label("a0", disk="hdd")
    world.finish()


def test_a_node_of_another_set_is_left_alone_until_that_set_is_deleted(world):
    world.create(pool_set(pool("a", 1, labels={"tier": "web"})))
    other = InPlaceScene(beside=world)
    other.apply(pool_set(selecting("b", **{RACK: "a"}), name="second"))
    other.update(image="v2")
    world.run(minutes=30)
    message = other.blocker("b", "NodeConflict").message
    assert "pool b of default/second, but belongs to pool a of NodePoolSet default/prod" in message
    assert (world.is_ready(), other.is_ready(), other.referee.marked) == (True, False, [])
    other.racks = world.racks
    world.delete()
    world.run(minutes=10)
    assert (other.is_ready(), other.pool("b").replicas) == (True, 1)
    assert world.nodes()[0].labels["tier"] == "web"


def test_a_node_of_a_set_with_another_backend_is_left_alone(world):
    world.join("a", labels={names.SET_LABEL: "cloud", names.POOL_LABEL: "web"})
    world.apply(pool_set(pool("a", 0)))
    world.run(minutes=1)
    assert "pool web of NodePoolSet cloud" in world.blocker("a", "NodeConflict").message


def test_a_set_that_is_made_again_goes_on_where_it_was(world):
    world.create(pool_set(pool("a", 3)))
    world.update(image="v2")
    world.run_until(world.updated)
    world.delete()
    world.run_until(lambda: world.resource is None)
    world.restart_operator()
    world.apply(world.manifest)
    world.finish()
    assert sorted(world.updated()) == ["a0", "a1", "a2"]


def test_control_plane_nodes_go_first_and_one_at_a_time_over_all_sets(world):
    other = InPlaceScene(beside=world, expect="Reboot")
    world.join("a")
    first = {world.join("a", labels=CONTROL_PLANE) for _ in range(2)}
    other.join("b", labels=CONTROL_PLANE)
    world.create(pool_set(pool("a", 0, unavailable=2)))
    other.create(pool_set(pool("b", 0), name="second"))
    most = []
    world.plane.watchers.append(lambda *_: most.append(len(world.cordoned() - {"a0"})))
    for each in world.sets:
        each.update(image="v2")
    world.finish()
    other.finish()
    assert max(most) == 1
    assert next(name for name in world.updated() if name[0] == "a") in first


def test_a_control_plane_node_waits_for_the_etcd_of_the_others(world):
    world.join("a", labels=CONTROL_PLANE)
    outside = world.join("elsewhere", labels=CONTROL_PLANE)
    world.create(pool_set(pool("a", 0)))
    etcd = world.plane.add_pod(App(name="etcd", kind=PodKind.DAEMON, start_time=1800), outside)
    world.plane.change_pod(etcd.uid, workload="")
    world.update(image="v2")
    world.run(minutes=20)
    assert "static pod default/etcd" in world.blocker("a", "NodeNotReady").message
    assert world.cordoned() == set()
    world.finish()


def test_pods_with_local_volumes_wait_for_their_node_and_keep_it_unavailable(world):
    world.create(pool_set(pool("a", 3)))
    database = world.deploy("db", 3, on=world.nodes(), start_time=200)
    give_volumes(world, database, names.HOSTNAME_LABEL)
    fewest = []
    world.plane.watchers.append(lambda *_: fewest.append(world.healthy(database)))
    world.update(image="v2")
    world.finish()
    assert (min(fewest), world.healthy(database)) == (2, 3)
    assert world.seen <= {"Ready", "Updating"}


def test_pinned_pods_take_turns_under_their_pdb_and_no_drain_gives_way(world):
    world.create(pool_set(pool("a", 3, unavailable=3)))
    database = world.deploy("db", 3, on=world.nodes(), budget={"max_unavailable": 1})
    give_volumes(world, database, names.HOSTNAME_LABEL)
    world.script = lambda job: Script(takes=300, reboot_takes=60)
    world.update(image="v2")
    world.finish()
    assert (world.plane.evictions, world.events("DrainGaveWay")) == (3, [])
    assert world.seen <= {"Ready", "Updating"}


def test_a_pinned_pod_is_evicted_after_the_others_of_its_pdb(world):
    world.create(pool_set(pool("a", 2)))
    here = Placement(terms=(selector_of({names.HOSTNAME_LABEL: "a0"}),))
    for name, placement in (("first", here), ("second", Placement())):
        app = App(name=name, labels={"app": "shared"}, placement=placement)
        world.plane.apps.append(app)
        world.plane.add_pod(app, "a0")
    world.protect("shared", selector_of({"app": "shared"}), max_unavailable=1)
    world.run(minutes=1)
    world.update(image="v2")
    world.finish()


@pytest.mark.parametrize("room_elsewhere", [True, False])
def test_a_pod_that_took_a_pinned_pod_s_room_is_moved_if_it_fits_elsewhere(world, room_elsewhere):
    world.create(pool_set(pool("a", 1)))
    [node] = world.nodes()
    database = world.deploy("db", cpu=3)
    give_volumes(world, database, names.HOSTNAME_LABEL)
    world.script = lambda job: Script(takes=300, reboot_takes=60)
    world.update(image="v2")
    world.run_until(lambda: world.runs)
    web = world.deploy("web", 2, on=[node] * 2, cpu=1, budget={"max_unavailable": 2})
    if room_elsewhere:
        world.add_foreign_node()
    world.run(minutes=30)
    assert (world.healthy(database), world.healthy(web)) == (int(room_elsewhere), 2)
    assert len(world.events("MakingRoom")) == int(room_elsewhere)
    assert world.status.phase == ("Ready" if room_elsewhere else "Stuck")


def test_more_pinned_pods_than_their_pdb_can_lose_block_before_the_cordon(world):
    world.create(pool_set(pool("a", 2)))
    database = world.deploy("db", 2, on=world.nodes()[:1] * 2, budget={"max_unavailable": 1})
    give_volumes(world, database, names.HOSTNAME_LABEL)
    world.update(image="v2")
    world.run(minutes=30)
    assert "never allows 2 disruptions" in world.blocker("a", "PodDisruptionBudget").message
    assert (world.updated(), world.cordoned(), world.healthy(database)) == (["a1"], set(), 2)
    world.relax("db")
    world.finish()


def test_a_single_node_is_updated_although_its_pods_have_no_other(world):
    world.create(pool_set(pool("a", 1)))
    app = world.deploy("web")
    world.update(image="v2")
    world.finish()
    assert (world.updated(), world.healthy(app)) == (["a0"], 1)


def selector(**given):
    return {"config": {"selector": given}}


def strategy(**given):
    return {"updateStrategy": {"type": "InPlace", "inPlace": {"job": "ops/patch"}} | given}


MISTAKES = {
    "replicas: InPlace keeps": {"replicas": 3},
    "repairAfter: InPlace keeps": {"repairAfter": "5m"},
    "autoscaling: backend nodes": {"autoscaling": {"minReplicas": 1, "maxReplicas": 2}},
    "taints: NoExecute": {"taints": [{"key": "a", "effect": "NoExecute"}]},
    "deletionPolicy: InPlace never": {"deletionPolicy": "Delete"},
    "inPlace.job: is required": strategy(inPlace={}),
    "type: backend nodes cannot": strategy(type="RollingUpdate"),
    "stopDaemonPods": strategy(drain={"stopDaemonPods": True}),
    "cannot be rolled back": strategy(checks=[gates.check(on_failure="Rollback")]),
    "selector: is empty": selector(),
    "selector.role: is not a known field": selector(role="worker"),
    "itself sets nodepoolset.dev/pool": selector(matchLabels={names.POOL_LABEL: "a"}),
    "In needs at least one": selector(matchExpressions=[{"key": "a", "operator": "In"}]),
}


def mistakes(manifest):
    spec = NodePoolSet.model_validate(manifest).spec
    return [*mistakes_in(spec), *mistakes_in_pools(spec)]


@pytest.mark.parametrize("expected", MISTAKES)
def test_a_mistake_names_its_field(expected):
    manifest = in_place_form(pool_set("a"), {})
    assert mistakes(manifest) == []
    manifest["spec"]["nodePools"][0] |= MISTAKES[expected]
    [mistake] = mistakes(manifest)
    assert expected in mistake


def test_other_backends_refuse_in_place():
    manifest = pool_set(pool("a", **strategy()))
    assert any("InPlace needs the backend nodes" in each for each in mistakes(manifest))
