"""Whole rollouts at random, and the proof that they can catch a broken planner.

A seed is one rollout. `make soak FIRST_SEED=7 ROLLOUTS=1 PROVIDER_ROLLOUTS=0` runs it again.
"""

import os
import re
from collections import Counter
from dataclasses import replace

import pytest

from nodepoolset.rollout import reconciler
from nodepoolset.rollout.coordinator import Coordinator
from nodepoolset.rollout.drain import ordering
from nodepoolset.rollout.drain.preflight import Preflight
from nodepoolset.rollout.pools import slots
from tests.support.cases import draw_case
from tests.support.stage import sized_to_fit
from tests.support.trial import check, must_finish

PER_TEST = 50
FIRST_SEED = int(os.environ.get("FIRST_SEED", "150"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ROLLOUTS", "150")))


def roll_at_random(
    seeds, *, cramped=False, plain=False, in_place=0.15, existing=0.15, fleet=0.2, **faults
):
    endings = Counter()
    for seed in seeds:
        case = draw_case(
            seed, cramped=cramped, plain=plain, in_place=in_place, existing=existing, fleet=fleet
        )
        try:
            endings[check(replace(case, faults=case.faults | faults))] += 1
        except Exception as error:
            error.add_note(f"seed {seed}: {case}")
            raise
    return endings


@pytest.mark.long
def test_a_few_random_rollouts_are_safe_and_finish():
    assert roll_at_random(range(1000, 1020))["finished"] >= 15


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("first", SEEDS[::PER_TEST])
def test_random_rollouts_are_safe_and_finish(first, record_property):
    endings, failures = Counter(), []
    for seed in range(first, min(first + PER_TEST, SEEDS.stop)):
        try:
            endings += roll_at_random([seed])
        except AssertionError as error:
            failures.append(error)
    record_property("endings", dict(endings))
    if failures:
        raise ExceptionGroup("some seeds failed", failures)


@pytest.mark.long
def test_random_rollouts_of_existing_groups_are_safe_and_finish():
    assert roll_at_random(range(8000, 8040), in_place=0, existing=1)["finished"] >= 30


@pytest.mark.long
def test_random_rollouts_with_a_quota_or_waves_are_safe_and_finish():
    assert roll_at_random(range(9000, 9040), fleet=1)["finished"] >= 30


@pytest.mark.long
def test_a_pod_on_a_node_that_joined_in_its_removal_counts_against_other_removals():
    assert roll_at_random([9178], fleet=1) == {"finished": 1}


@pytest.mark.long
def test_blue_green_without_quota_gives_back_no_working_node_for_one_that_is_booting():
    assert roll_at_random([920658723869]) == {"stuck": 1}


@pytest.mark.long
def test_random_rollouts_in_place_are_safe_and_finish():
    assert roll_at_random(range(6000, 6040), in_place=1)["finished"] >= 25


RARE = {
    137: "a lost status makes no request overflow a placement policy",
    683: "a full cluster is packed as well as one node at a time packs it",
    411677: "a surge node that joins just as status is lost is not growth",
    411775: "a surge node in another zone is no room for pods with zonal volumes",
    501708: "a drain goes on after an uncordon whose outcome was never known",
    506119: "a lost status does not shrink a skipped pool below minReplicas",
    519774: "a surge node that is outdated when status is lost is not growth",
    600236: "a superseded node that never turned Ready goes, although a pod is on it",
    604445: "quota is not kept for a pool that has not started",
    616945: "a removal whose reply was lost uses a PDB first",
    56840089074: "a pool that is skipped after a change of zones keeps its size",
    56840091959: "the wait for the pods of a removed machine has a name",
    56840092228: "pods that came back are evicted again where room is scarce",
    453281918290: "surge of an overtaken revision is not growth after a lost status",
    453281919574: "nor is surge that joined after its revision was overtaken",
    453281924184: "after a lost status, surge is in the zones that still have old nodes",
}


@pytest.mark.long
@pytest.mark.parametrize("seed", RARE, ids=RARE.get)
def test_a_rare_rollout_finishes(seed):
    assert roll_at_random([seed], plain=True) == {"finished": 1}


RARE_WITH_OPTIONS = {
    48: "a crash at the end of a rollout leaves no history entry unfinished",
    298: "after a lost status, a machine with no Node is not the autoscaler's",
    86132109779: "quota is not kept for a gang that waits for the pool's other nodes",
    86132111442: "a removal keeps no disruption from the evictions on its own node",
    158107619050: "a gang that has the pool's only surge goes before the nodes of another zone",
    155996155517: "a pool under a SurgeQuota says that it waits for room in its placement policy",
    155996157962: "the autoscaler does not take back the new nodes of a group that changes zones",
    155996158134: "a drain that waits for spare capacity leaves the surge to an ordinary one",
    183664703361: "after a lost status, an old machine whose Node is gone is not surge",
    183664704181: "a rollback does not wait for a gang's nodes in a pool that it holds back",
    183664704610: "a gang that has part of its surge says that a Stuck set holds the rest",
}


@pytest.mark.long
@pytest.mark.parametrize("seed", RARE_WITH_OPTIONS, ids=RARE_WITH_OPTIONS.get)
def test_a_rare_rollout_with_options_finishes(seed):
    assert roll_at_random([seed]) == {"finished": 1}


@pytest.mark.long
def test_nine_in_ten_of_them_have_no_excuse_to_get_stuck():
    cases = [sized_to_fit(draw_case(seed))[0] for seed in range(150)]
    assert sum(must_finish(case, [case.manifests]) for case in cases) >= 135


@pytest.mark.long
@pytest.mark.parametrize("seconds", [1, 20])
def test_with_a_provider_that_replies_late_they_are_safe_and_finish(seconds):
    seeds = range(2000 + 100 * seconds, 2040 + 100 * seconds)
    assert roll_at_random(seeds, reply_lag=seconds)["finished"] >= 30


@pytest.mark.long
def test_with_a_provider_that_makes_groups_slowly_they_are_safe_and_finish():
    assert roll_at_random(range(5000, 5040), group_lag=90)["finished"] >= 30


SABOTAGE = {
    "never gives way": (ordering, "must_give_way", False, "one node at a time"),
    "ignores other sets": (Coordinator, "peers_of", [], "one node at a time|together broke"),
    "ignores local data": (Preflight, "node_blocker", None, "was removed with the data"),
    "acts before it stores": (reconciler, "must_store_first", False, "maxSurge|maxTotalSurge"),
    "needs no approval": (slots, "is_unapproved", False, "rolled unapproved"),
    "runs no drain hook": (ordering, "run_drain_hooks", True, "without its beforeDrain hook"),
}


@pytest.mark.long
@pytest.mark.parametrize("what", SABOTAGE)
def test_they_catch_an_operator_that(what, monkeypatch):
    owner, name, answer, complaint = SABOTAGE[what]

    def complains(seed, *, broken):
        with monkeypatch.context() as patch:
            if broken:
                patch.setattr(owner, name, lambda *_: answer)
            try:
                roll_at_random([seed], cramped="one node at a time" in complaint)
            except AssertionError as error:
                return bool(re.search(complaint, str(error)))
        return False

    assert any(complains(n, broken=True) and not complains(n, broken=False) for n in range(250))
