"""What a SurgeQuota counts for a machine whose backend tells only a part of its size."""

from dataclasses import replace

import pytest

from nodepoolset.api import names
from nodepoolset.rollout.model.provider import Shape
from tests.support.fleet import QUOTA, on_quota, put_quota
from tests.support.manifests import pool_set

GPU = "nvidia.com/gpu"
GIB = 2**30


def start(world, *, node, kind=None, **reported):
    """Its nodes have the capacity `node` and the instance type `kind`. Then a rollout begins."""
    put_quota(world, cpu=200, **{GPU: 16})
    labels = {names.INSTANCE_TYPE_LABEL: kind} if kind else {}
    world.cloud.shapes["a"] = Shape(allocatable=node, labels=labels)
    world.create(on_quota(pool_set("a")))
    observe = world.cloud.observe
    world.cloud.observe = lambda: replace(
        seen := observe(), groups=tuple(replace(group, **reported) for group in seen.groups)
    )
    world.update(image="v2")
    world.run(seconds=5)


def used(world):
    return world.fleet.quotas[QUOTA].status.used


def expect_blocked(world):
    world.run(minutes=5)
    assert "counts machines by size" in world.blocker("a", "SurgeQuota").message
    assert world.referee.grown == []


def test_a_resource_that_is_not_reported_comes_from_the_nodes(world):
    size = {"cpu": 8, "memory": 32 * GIB}
    start(world, node={"cpu": 8, "memory": 30 * GIB, GPU: 2}, machine_size=size)
    assert used(world) == {"cpu": 8, GPU: 2}


def test_a_reported_zero_is_believed(world):
    start(world, node={"cpu": 8, GPU: 2}, machine_size={"cpu": 4, GPU: 0})
    assert used(world) == {"cpu": 4, GPU: 0}


@pytest.mark.parametrize("size", [{"cpu": 96}, {"cpu": 2}, {"cpu": 4, "memory": 61 * GIB}])
def test_old_nodes_of_another_size_do_not_show_that_there_is_no_gpu(world, size):
    start(world, node={"cpu": 4, "memory": 15 * GIB}, machine_size=size)
    expect_blocked(world)


def test_old_nodes_of_another_type_do_not_show_that_there_is_no_gpu(world):
    reported = {"machine_size": {"cpu": 4}, "machine_types": frozenset({"g4dn.xlarge"})}
    start(world, node={"cpu": 4}, kind="m5.xlarge", **reported)
    expect_blocked(world)


def test_old_nodes_of_the_same_type_show_the_size(world):
    types = frozenset({"Standard_NC6"})
    start(world, node={"cpu": 6, GPU: 1}, kind="standard_nc6", machine_types=types)
    assert used(world) == {"cpu": 6, GPU: 1}


def test_a_group_of_several_types_needs_a_node_of_each(world):
    start(world, node={"cpu": 4}, kind="small", machine_types=frozenset({"small", "large"}))
    expect_blocked(world)
    node = world.nodes()[0]
    labels = {**node.labels, names.INSTANCE_TYPE_LABEL: "large"}
    world.plane.change_node(node.name, labels=labels, capacity={"cpu": 64})
    world.run_until(lambda: world.referee.grown)
    assert used(world) == {"cpu": 64, GPU: 0}
