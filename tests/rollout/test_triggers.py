"""Which changes cost a planning pass."""

import pytest

from nodepoolset.api import names
from nodepoolset.rollout import planner
from tests.support.manifests import pool, pool_set


@pytest.fixture
def passes(world, monkeypatch):
    """Their times, from the first eviction of a long drain on."""
    world.create(pool_set(pool("a", 1)))
    world.deploy("web", 20, start_time=0.25, stop_time=0, budget={"max_unavailable": 1})
    world.add_foreign_node()
    world.update(image="v2")
    world.run_until(lambda: world.referee.evictions)
    times, plan = [], planner.plan
    monkeypatch.setattr(planner, "plan", lambda seen, now: times.append(now) or plan(seen, now))
    return times


def test_a_budget_that_opens_is_spent_at_once_with_no_pass(world, passes):
    began = world.agenda.now
    world.run_until(lambda: len(world.referee.evictions) == 20)
    assert world.agenda.now - began < 19 * (0.25 + 0.15)
    assert len(passes) <= world.agenda.now - began + 1


def test_pods_that_waited_for_scarce_room_go_with_those_of_the_last_pdb_to_open(world):
    world.create(pool_set(pool("a", 3, surge=0, unavailable=1)))
    fields = {"apart_by": [names.HOSTNAME_LABEL], "budget": {"max_unavailable": 1}}
    for number, start_time in enumerate([5, 5.25]):
        world.deploy(f"app-{number}", 3, start_time=start_time, **fields)
    world.update(image="v2")
    world.run_until(lambda: len(world.referee.evictions) > 2)
    world.run(seconds=0.1)
    assert len(world.referee.evictions) == 4


def test_pods_that_no_drain_is_about_cost_no_pass(world, passes):
    world.protect("shut", (), max_unavailable=0)
    world.run(seconds=30)
    passes.clear()
    world.deploy("other", 5, namespace="other", on=[world.plane.cluster.nodes["foreign"]] * 5)
    assert passes == []


def test_another_app_s_churn_in_the_same_namespace_costs_few_passes(world, passes):
    for pod in world.plane.cluster.pods_to_drain(world.referee.evictions[0].node):
        world.plane.change_pod(pod.uid, evict=False)
    world.run(seconds=90)
    passes.clear()
    for number in range(30):
        foreign = world.plane.cluster.nodes["foreign"]
        world.deploy(f"other-{number}", on=[foreign], start_time=1, budget={"min_available": 1})
    assert 0 < len(passes) <= 7


def test_a_large_pool_drains_its_few_free_nodes_first(world):
    world.create(pool_set(pool("a", 150)))
    *held, free = world.nodes()
    world.deploy("held", len(held), on=held, evict=False)
    world.update(image="v2")
    world.run_until(lambda: world.referee.removed)
    assert world.referee.removed == [free.name]
