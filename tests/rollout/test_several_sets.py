"""Sets that share a workload cluster share its PDBs and its room."""

import pytest

from nodepoolset.rollout.coordinator import Coordinator
from nodepoolset.rollout.model.workload import Placement, Toleration
from tests.rollout.workloads import AUTOSCALED
from tests.support.manifests import pool, pool_set
from tests.support.scene import Scene, on_pool

TOLERATES_ALL = Placement(tolerations=(Toleration(operator="Exists"),))


@pytest.fixture
def sets(world):
    """Two sets of one node, with no surge."""
    other = Scene(beside=world)
    for each, name in ((world, "a"), (other, "b")):
        each.create(pool_set(pool(name, 1, surge=0, unavailable=1), name=name, deadline="5m"))
    return world, other


def roll(sets):
    for each in sets:
        each.update(image="v2")


def finish(sets):
    sets[0].run(seconds=1)
    sets[0].run_until(lambda: all(each.is_ready() for each in sets))
    sets[0].run(minutes=2)
    for each in sets:
        each.check_at_rest()


def fewest_serving(world, app):
    """A list that grows with each change. A pod whose Node is gone serves nothing."""
    counts, nodes = [], world.plane.cluster.nodes

    def count(*_):
        counts.append(sum(p.healthy and p.node in nodes for p in world.plane.pods_of(app)))

    world.plane.watchers.append(count)
    return counts


def deploy_returning_pods(world):
    fields = {"placement": TOLERATES_ALL, "start_time": 15, "budget": {"min_available": 1}}
    return world.deploy("web", 2, on=world.nodes(), **fields)


def deploy_crossed_apps(world):
    for node in world.nodes():
        world.deploy(f"on-{node.name}", 2, on=[node] * 2, cpu=1, budget={"max_unavailable": 1})


@pytest.mark.parametrize("restart_after", [None, 10, 25, 40])
def test_pods_that_return_do_not_go_down_with_two_sets_machines(sets, restart_after):
    world = sets[0]
    counts = fewest_serving(world, deploy_returning_pods(world))
    if restart_after:
        world.agenda.after(restart_after, world.restart_operator)
    roll(sets)
    finish(sets)
    assert min(counts) == 1


@pytest.mark.parametrize("in_one_set", [True, False])
def test_returned_pods_that_turn_ready_before_two_removals_do_not_both_stop(world, in_one_set):
    other = world if in_one_set else Scene(beside=world)
    pools = [pool(name, 1, surge=0, unavailable=1) for name in "ab"]
    world.create(pool_set(*(pools if in_one_set else pools[:1])))
    if not in_one_set:
        other.create(pool_set(pools[1], name="other"))
    for each in world.sets:
        each.update(image="v2")
    world.run_until(lambda: len(world.cordoned()) == 2)
    for each in world.sets:
        each.faults.busy = 1
    counts = fewest_serving(world, deploy_returning_pods(world))
    for each in world.sets:
        each.faults.busy = 0
    finish(world.sets)
    assert min(counts) == 1


def test_two_drains_in_two_sets_that_need_each_other_s_node_finish(sets):
    deploy_crossed_apps(sets[0])
    roll(sets)
    finish(sets)
    assert all("Stuck" not in each.seen for each in sets)


def test_if_both_are_cordoned_one_gives_way(sets):
    for each, name in zip(sets, "ab", strict=True):
        each.update(autoscaling={name: AUTOSCALED["autoscaling"]})
    deploy_crossed_apps(sets[0])
    roll(sets)
    finish(sets)
    assert [reason for each in sets for reason, _ in each.events("DrainGaveWay")] == [
        "DrainGaveWay"
    ]


def test_without_the_coordinator_those_drains_deadlock(sets, monkeypatch):
    monkeypatch.setattr(Coordinator, "peers_of", lambda *_: [])
    deploy_crossed_apps(sets[0])
    roll(sets)
    sets[0].run(minutes=30)
    assert [each.status.phase for each in sets] == ["Stuck", "Stuck"]


def test_a_set_that_waits_for_another_set_s_blocked_drain_says_so(sets):
    first, second = sets
    app = first.deploy("web", 2, on=first.nodes(), budget={"max_unavailable": 1})
    app.replicas, app.failure = 3, "CrashLoopBackOff"
    first.plane.react()
    first.update(image="v2")
    first.run(seconds=5)
    second.update(image="v2")
    first.run(minutes=10)
    assert second.status.phase == "Stuck"
    assert first.nodes("a")[0].name in second.blocker("b", "PodDisruptionBudget").message

    app.failure = ""
    first.scale(app, 2)
    finish(sets)


def test_a_node_that_another_set_is_removing_does_not_count_as_remaining(sets):
    first, second = sets
    first.deploy("web", on=first.nodes("a"))
    first.deploy("held", on=second.nodes("b"), placement=on_pool("b"), evict=False)
    second.update(replicas=0)
    first.run(seconds=5)
    first.update(replicas=0)
    first.run(minutes=2)
    assert first.blocker("a", "PodWouldNotFit").pod.startswith("default/web")
    assert first.referee.evictions == []


def wait_for_room_behind_a_stuck_set(sets):
    """The first set gives up its node, and its new one does not boot."""
    first, second = sets
    first.deploy("web", 2, on=second.nodes("b") * 2, cpu=1, budget={"max_unavailable": 1})
    first.cloud.broken_images.add("broken")
    first.update(image="broken")
    first.run(seconds=30)
    second.update(image="v2")
    first.run(minutes=15)
    assert (first.cordoned(), first.referee.evictions) == (set(), [])
    assert [each.status.phase for each in sets] == ["Stuck", "Stuck"]
    assert "NodePoolSet default/a has" in second.blocker("b", "PodWouldNotFit").message


@pytest.mark.parametrize(
    "follow_advice",
    [
        lambda first, _: first.update(image="v2"),
        lambda first, _: first.add_foreign_node(),
        lambda _, second: second.update(updateStrategy={"rollingUpdate": {"maxSurge": 1}}),
    ],
    ids=["fix the other set", "add a node", "raise maxSurge"],
)
def test_a_set_that_waits_for_room_behind_a_stuck_set_says_so(sets, follow_advice):
    wait_for_room_behind_a_stuck_set(sets)
    follow_advice(*sets)
    sets[0].run_until(sets[1].is_ready)


def test_pods_that_return_after_the_removal_was_decided_are_named_as_the_blocker(world):
    world.create(pool_set(pool("a", 1, surge=0, unavailable=1)))
    world.update(image="v2")
    world.run_until(world.cordoned)
    world.faults.busy = 1
    world.run(seconds=10)
    world.deploy(
        "web", 2, on=world.nodes() * 2, placement=TOLERATES_ALL, budget={"min_available": 1}
    )
    world.faults.busy = 0
    world.run(minutes=15)
    assert [blocker.reason for blocker in world.status.pools[0].blockers] == ["PodReturns"]
    world.relax("web")
    world.finish()
