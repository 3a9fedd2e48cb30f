"""maxNodeAge and repairAfter."""

import pytest

from nodepoolset.api import names
from tests.support import controllers
from tests.support.gates import history
from tests.support.manifests import pool, pool_set

NEXT_YEAR = [{"schedule": "0 0 1 1 *", "duration": "1h"}]


def with_windows(world, windows):
    policy = world.manifest["spec"]["nodePoolUpdatePolicy"]
    world.edit(nodePoolUpdatePolicy=policy | {"maintenanceWindows": windows})


def test_old_nodes_are_replaced_within_the_limits_with_no_approval_and_no_entry(world):
    world.create(pool_set(pool("a", 3, maxNodeAge="1d", strategy={"approval": "Manual"})))
    old = world.node_names()
    world.run(minutes=23 * 60)
    assert world.node_names() == old
    world.run(minutes=90)
    assert old.isdisjoint(world.node_names())
    assert (world.referee.peak_machines, len(history(world)), world.is_ready()) == (4, 1, True)


def test_age_waits_for_a_window(world):
    world.create(pool_set(pool("a", maxNodeAge="1h")))
    with_windows(world, NEXT_YEAR)
    world.run(minutes=300)
    assert (world.referee.grown, world.phases()) == ([], {"a": "Pending"})


def test_an_age_shorter_than_a_rollout_still_lets_the_next_pool_have_its_turn(world):
    world.create(pool_set(pool("a", 4), pool("b", dependsOn=["a"]), at_once=1))
    world.update(maxNodeAge={"a": "2m"})
    world.run(minutes=3)
    world.update(image={"b": "v2"})
    world.run(minutes=30)
    assert world.images("b") == {"v2": 2}


@pytest.fixture
def six(world):
    world.create(pool_set(pool("a", 6, repairAfter="10m", strategy={"approval": "Manual"})))
    world.deploy("web", 6, on=world.nodes(), budget={"max_unavailable": 3})
    return world


def break_nodes(world, count):
    dead = sorted(world.node_names())[:count]
    for name in dead:
        world.set_ready(name, False)
    return dead


def test_repair_needs_no_window_and_takes_one_node_at_a_time(six):
    with_windows(six, NEXT_YEAR)
    dead = break_nodes(six, 2)
    six.run(minutes=9)
    assert "(repairAfter)" in six.blocker("a", "NodeNotReady").message
    assert not six.cordoned()
    six.run_until(lambda: six.referee.removed)
    six.run_until(lambda: six.events("NodeReady"))
    assert len(six.events("DrainStarted")) <= 2
    assert six.referee.removed == dead[:1]
    six.finish()
    assert (six.referee.removed, six.referee.peak_machines) == (dead, 6)


def test_it_waits_for_the_grace_period_of_the_evicted_pods(six):
    [dead] = break_nodes(six, 1)
    six.deploy("slow", 1, on=[six.plane.cluster.nodes[dead]], grace_period=600)
    six.run(minutes=19)
    assert six.referee.removed == []
    six.run(minutes=2)
    assert six.referee.removed == [dead]


def test_it_stops_when_more_than_a_third_is_unhealthy(six):
    dead = break_nodes(six, 3)
    six.run(minutes=60)
    assert "3 of the pool's 6 nodes" in six.pool("a").blockers[0].message
    assert (six.cordoned(), six.referee.removed) == (set(), [])
    six.set_ready(dead[0], True)
    six.finish()


def test_a_node_that_comes_back_is_uncordoned_and_kept(six):
    [dead] = break_nodes(six, 1)
    six.run_until(six.cordoned)
    six.set_ready(dead, True)
    six.finish()
    assert six.referee.removed == []


def test_it_does_not_pass_a_pdb_or_a_pause(six):
    six.deploy(
        "db", 1, on=sorted(six.nodes(), key=lambda n: n.name)[:1], budget={"min_available": 1}
    )
    break_nodes(six, 1)
    six.annotate(paused="true")
    six.run(minutes=30)
    assert not six.cordoned()
    six.annotate(paused="false")
    six.run(minutes=30)
    assert six.blocker("a", "PodDisruptionBudget")
    assert six.referee.removed == []


def test_local_data_blocks_that_node_and_no_other(six):
    app = six.deploy("db", 1, on=sorted(six.nodes(), key=lambda node: node.name)[:1])
    controllers.give_volumes(six, app, names.HOSTNAME_LABEL)
    dead = break_nodes(six, 2)
    six.run(minutes=60)
    assert (six.blocker("a", "LocalVolume").node, six.referee.removed) == (dead[0], dead[1:])


def test_local_data_blocks_age_too(world):
    world.create(pool_set(pool("a", 1, maxNodeAge="1h")))
    controllers.give_volumes(world, world.deploy("db"), names.HOSTNAME_LABEL)
    world.run(minutes=90)
    assert world.blocker("a", "LocalVolume")


def test_a_new_node_that_never_turns_ready_is_not_replaced_again_and_again(world):
    world.create(pool_set(pool("a", 6, repairAfter="2m")))
    world.cloud.broken_images.add("broken")
    world.update(image="broken")
    world.run(minutes=60)
    assert (len(world.referee.grown), world.phases()) == (1, {"a": "Stuck"})


def test_a_pool_may_have_a_progress_deadline_of_its_own(world):
    world.create(pool_set("a", pool("b", strategy={"progressDeadline": "2h"})))
    world.cloud.broken_images.add("broken")
    world.update(image="broken")
    world.run(minutes=60)
    assert world.phases() == {"a": "Stuck", "b": "Updating"}
