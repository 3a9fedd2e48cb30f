"""An update in place that begins late passes the same guards as one that begins at once."""

import pytest

from nodepoolset.api import names
from nodepoolset.errors import Failed
from nodepoolset.simulation.updates import Script
from tests.support.gates import approve
from tests.support.in_place import RACK, InPlaceScene
from tests.support.manifests import pool, pool_set

CONTROL_PLANE = {names.CONTROL_PLANE_LABELS[0]: ""}


@pytest.fixture
def world():
    return InPlaceScene(expect="Ready")


def fail_once(world, **change):
    world.script = lambda job: None if world.runs else Script(failure="exit code 1")
    world.update(**change)
    world.run_until(lambda: "UpdateFailed" in world.seen)
    return world.updated()[0]


def with_control_plane(world, **fields):
    nodes = {world.join("a", labels=CONTROL_PLANE) for _ in range(3)}
    world.create(pool_set(pool("a", 0, **fields)))
    return nodes


def refuse_jobs(world, **change):
    """Returns the function that ends the refusal."""

    def refuse(*_):
        raise Failed("UpdateFailed", "exceeded quota")

    world.plane.jobs.create = refuse
    world.update(**change)
    world.run_until(lambda: "UpdateFailed" in world.seen)
    return lambda: vars(world.plane.jobs).pop("create")


def test_a_retry_waits_for_the_other_control_plane_nodes(world):
    nodes = with_control_plane(world)
    down = min(nodes - {fail_once(world, image="v2")})
    world.set_ready(down, False)
    world.answer("a", "retry")
    world.run(minutes=10)
    assert len(world.runs) == 1
    world.set_ready(down, True)
    world.finish()


def test_a_retry_does_not_downgrade_the_kubelet(world):
    world.create(pool_set(pool("a", 1, version="1.34.3")))
    node = fail_once(world, version="1.35.0")
    world.update(version="1.32.0")
    world.run(minutes=10)
    assert len(world.runs) == 1
    assert node in world.blocker("a", "VersionDowngrade").message


def test_a_retry_that_waits_for_an_approval_says_so(world):
    world.create(pool_set(pool("a", 1)))
    fail_once(world, image="v2")
    world.update(image="v3", updateStrategy={"approval": "Manual"})
    node = world.answer("a", "retry")
    world.run(minutes=30)
    assert any(f"retry of node {node} waits for" in b.message for b in world.pool("a").blockers)
    assert len(world.runs) == 1
    approve(world, "a")
    world.finish()


def test_a_retry_leaves_a_node_that_two_pools_select(world):
    world.create(pool_set(pool("a", 1)))
    fail_once(world, image="v2")
    rival = pool("b", 0, config={"selector": {"matchLabels": {RACK: "a"}}})
    world.edit(nodePools=[*world.manifest["spec"]["nodePools"], rival])
    world.answer("a", "retry")
    world.run(minutes=10)
    assert len(world.runs) == 1


def test_a_node_that_is_deleted_in_its_update_holds_the_control_plane(world):
    with_control_plane(world, unavailable=2)
    world.script = lambda job: Script(takes=100)
    world.update(image="v2")
    world.run_until(lambda: world.runs)
    world.delete_node(world.updated()[0])
    world.run(seconds=110)
    assert len(world.runs) == 1
    world.finish()


def test_a_job_that_was_refused_is_not_created_during_a_pause_or_after_a_revert(world):
    world.create(pool_set(pool("a", 2)))
    allow = refuse_jobs(world, image="v2")
    world.annotate(paused="true")
    allow()
    world.run(minutes=10)
    assert (world.runs, len(world.cordoned())) == ([], 1)
    world.update(image="v1")
    world.annotate(paused="false")
    world.finish()
    assert [job.env["IMAGE"] for job, *_ in world.runs] == ["v1"]


def test_a_job_that_was_refused_waits_for_the_other_control_plane_nodes(world):
    nodes = with_control_plane(world)
    allow = refuse_jobs(world, image="v2")
    world.set_ready(down := min(nodes - world.cordoned()), False)
    allow()
    world.run(minutes=10)
    assert world.runs == []
    world.set_ready(down, True)
    world.finish()
