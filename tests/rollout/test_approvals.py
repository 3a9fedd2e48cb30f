"""approval: Manual."""

import pytest

from tests.support.gates import approve, ready_condition
from tests.support.manifests import pool, pool_set

MANUAL = {"approval": "Manual"}


@pytest.fixture
def waiting(world):
    world.create(pool_set(pool("a", strategy=MANUAL)))
    world.update(image="v2")
    world.run(minutes=1)
    return world


def test_a_pool_waits_untouched_and_never_turns_stuck(waiting):
    waiting.run(minutes=600)
    assert (waiting.status.phase, waiting.phases()) == ("Progressing", {"a": "Pending"})
    assert (ready_condition(waiting).status, ready_condition(waiting).reason) == (
        "False",
        "AwaitingApproval",
    )
    assert "kubectl nps approve -n default prod a" in waiting.pool("a").waiting_for
    assert (len(waiting.cloud.groups), waiting.referee.marked) == (1, [])
    assert waiting.events("ApprovalAwaited") == [("ApprovalAwaited", "a")]
    approve(waiting, "a")
    waiting.finish()


def test_an_approval_is_spent_even_if_the_revision_recurs(waiting):
    approve(waiting, "a")
    waiting.finish()
    for image in ("v1", "v2"):
        waiting.update(image=image)
        waiting.run(minutes=30)
        assert image not in waiting.images("a")
        approve(waiting, "a")
        waiting.finish()


@pytest.mark.parametrize(
    "change",
    [{"image": "v3"}, {"zones": ["zone-b"]}, {"taints": [{"key": "k", "effect": "NoExecute"}]}],
    ids=str,
)
def test_a_further_change_in_mid_rollout_needs_its_own(waiting, change):
    approve(waiting, "a")
    waiting.run_until(lambda: waiting.referee.removed)
    waiting.update(**change)
    waiting.run(minutes=60)
    assert waiting.pool("a").rollout.approval == "Awaited"
    assert waiting.images("a") == {"v1": 1, "v2": 1}
    approve(waiting, "a")
    waiting.finish()


def test_it_lasts_when_the_annotation_is_removed(waiting):
    approve(waiting, "a")
    waiting.run(seconds=5)
    waiting.annotate(approved="")
    waiting.finish()


def test_growth_needs_none_and_stays_on_the_old_template(waiting):
    waiting.update(replicas=3)
    waiting.run(minutes=10)
    assert waiting.images("a") == {"v1": 3}


def test_a_revert_of_what_was_never_approved_needs_none(waiting):
    waiting.update(image="v1")
    waiting.finish()


@pytest.fixture
def in_line(world):
    pools = pool("canary"), pool("a", strategy=MANUAL), pool("b"), pool("c", strategy=MANUAL)
    world.create(pool_set(*pools, at_once=1))
    world.update(image="v2")
    return world


def test_it_is_asked_for_only_when_it_is_the_turn_of_the_pool(in_line):
    in_line.run(seconds=30)
    assert in_line.pool("a").rollout.approval == "Required"
    in_line.run(minutes=60)
    assert in_line.events("ApprovalAwaited") == [("ApprovalAwaited", "a")]


def test_a_pool_keeps_its_place_in_the_order_unless_a_later_one_is_approved(in_line):
    in_line.run(minutes=60)
    assert in_line.phases() == {"canary": "Ready", "a": "Pending", "b": "Pending", "c": "Pending"}
    approve(in_line, "c")
    in_line.run(minutes=60)
    assert in_line.phases() == {"canary": "Ready", "a": "Pending", "b": "Pending", "c": "Ready"}


def test_a_rollback_does_not_run_what_was_never_approved(waiting):
    waiting.update(image="v3")
    waiting.run(minutes=1)
    waiting.annotate(rollback="2")
    waiting.run(minutes=10)
    assert "never ran the template of entry 2" in waiting.status.history.rollback_refusal
    assert waiting.images("a") == {"v1": 2}
