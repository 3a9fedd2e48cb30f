"""Compact placement, shared policies and reservations."""

import pytest

from nodepoolset.controller.validation import validated
from nodepoolset.errors import UserError
from tests.support.manifests import pool, pool_set

COMPACT = {"type": "Compact"}
SHARED = COMPACT | {"policyName": "shared"}
RESERVED = {"affinity": "Specific", "name": "gpus"}


@pytest.mark.parametrize(
    ("pools", "words"),
    [
        ([pool("a", placement=COMPACT, machineType="e2-standard-4")], "machine family e2; use"),
        ([pool("a", 151, placement=COMPACT)], "at most 150 machines, and 151 could"),
        (
            [
                pool("a", 100, placement=SHARED),
                pool("b", 1, placement=SHARED, autoscaling={"maxReplicas": 51}),
            ],
            r"nodePools\[1\].placement.*151 could be in the one of pools a, b",
        ),
    ],
)
def test_the_backend_s_rules_are_named(pools, words):
    with pytest.raises(UserError, match=words):
        validated(pool_set(*pools))


def test_the_backend_s_rules_can_be_configured():
    config = {"machinesPerPolicy": 200, "compactFamilies": ["e2"]}
    big = pool("a", 200, placement=COMPACT, machineType="e2-standard-4")
    assert validated(pool_set(big, backend={"name": "fake", "config": config})).spec.node_pools


def test_surge_is_held_back_to_a_shared_policy_s_limit(world):
    world.cloud.machines_per_policy = 7
    world.create(pool_set(*(pool(name, 3, surge=2, placement=SHARED) for name in "ab")))
    world.update(image="v2")
    world.finish()
    assert world.referee.peak_machines == 7
    assert "Stuck" not in world.seen


def test_what_an_autoscaler_may_add_counts_toward_the_limit(world):
    world.cloud.machines_per_policy = 5
    scaled = pool("b", 1, placement=SHARED, autoscaling={"minReplicas": 1, "maxReplicas": 3})
    world.create(pool_set(pool("a", 2, surge=1, placement=SHARED), scaled))
    world.update(image={"a": "v2"})
    world.run(minutes=20)
    assert "policy shared is at its limit of 5" in world.blocker("a", "QuotaExceeded").message
    assert (world.phases()["a"], world.referee.grown) == ("Stuck", [])


def test_a_compact_pool_rolls_old_node_first_in_one_zone(world):
    world.cloud.default_zones = ("zone-a", "zone-b")
    world.create(pool_set(pool("a", 3, placement=COMPACT)))
    world.update(image="v2")
    world.finish()
    assert (world.referee.peak_machines, world.zones("a")) == (3, {"zone-a": 3})


def test_a_compact_pool_changes_zone_by_a_new_group(world):
    world.create(pool_set(pool("a", 2, placement=COMPACT)))
    [before] = world.cloud.groups
    world.update(zones=["zone-a"])
    world.finish()
    assert world.referee.grown == []
    world.update(zones=["zone-b"])
    world.finish()
    assert (before in world.cloud.groups, world.zones("a")) == (False, {"zone-b": 2})


@pytest.mark.parametrize(("before", "after"), [(None, COMPACT), (SHARED, None)])
def test_adding_or_dropping_placement_is_an_ordinary_rollout(world, before, after):
    world.create(pool_set(pool("a", 3, placement=before)))
    app, old = world.deploy("web", 3, budget={"max_unavailable": 1}), world.node_names()
    world.update(placement=after)
    world.finish()
    [group] = world.cloud.groups.values()
    assert (group.template.compact, set(world.referee.removed)) == (bool(after), old)
    assert world.healthy(app) == 3


def test_a_policy_that_the_provider_does_not_report_starts_no_rollout(world, monkeypatch):
    world.create(pool_set(pool("a", placement=SHARED)))
    monkeypatch.setattr("nodepoolset.simulation.cloud._policy_of", lambda group: None)
    world.update(labels={"tier": "ml"})
    world.finish()
    assert (world.referee.grown, world.referee.removed) == ([], [])


def share_a_full_reservation(world):
    world.cloud.reservations["gpus"] = 4
    world.create(pool_set(*(pool(name, placement=SHARED, reservation=RESERVED) for name in "ab")))
    world.update(image="v2")


def test_pools_that_share_a_reservation_roll_one_at_a_time(world):
    share_a_full_reservation(world)
    world.run(seconds=5)
    assert "with which it shares reservation gpus" in world.pool("b").waiting_for
    world.finish()
    assert (world.referee.peak_rolling, world.referee.peak_machines) == (1, 4)
    assert "ReservationExhausted" not in world.seen


def test_if_the_freed_place_is_taken_no_more_old_nodes_go(world):
    share_a_full_reservation(world)
    world.cloud.reservations["gpus"] = 3
    world.run(minutes=30)
    assert "reservation gpus is used up" in world.blocker("a", "ReservationExhausted").message
    assert (world.phases(), len(world.nodes())) == ({"a": "Stuck", "b": "Pending"}, 3)
    world.cloud.reservations["gpus"] = 4
    world.finish()
