"""What plan says about approvals, checks, bakes and hooks."""

import pytest

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.rollouts import PoolTemplate
from nodepoolset.rollout.model.jobs import CronJob
from nodepoolset.rollout.model.revision import digest
from nodepoolset.rollout.model.templates import revision_for
from tests.plugin.cluster_items import EARLIER, Items, metadata
from tests.support.manifests import pool, pool_set

POINTS = ("beforePool", "beforeDrain", "afterDrain", "afterReady", "afterPool")
HOOKS = {point: [{"job": "ops/hook"}] for point in POINTS}
QUERY = {"secretRef": {"name": "prom"}, "query": "errors", "max": "0.01"}
CHECKS = [{"name": "errors", "prometheus": QUERY, "onFailure": "Rollback"}]
GATES = {"approval": "Manual", "bake": "2h", "checks": CHECKS, "hooks": HOOKS}
OURS = frozenset({"default/prod"})


@pytest.fixture
def items():
    items = Items("z1", "z1")
    items.cron_jobs["ops/hook"] = CronJob(suspended=True, sets=OURS)
    return items


def kinds(found):
    return [gate.kind for gate in found.pools[0].gates]


def test_every_gate_shows_and_the_timeline_goes_through_them(items):
    found = items.plan(strategy=GATES)
    assert kinds(found) == ["Approval", "Check", "Bake", *["Hook"] * 5]
    assert found.pools[0].gates[1].message == "errors must be at most 0.01, or the pool rolls back"
    assert (found.warnings, found.notes, found.forecast.finishes) == ([], [], True)
    assert 7200 <= found.forecast.seconds - items.plan().forecast.seconds < 7500
    assert "Each approval is given at once" in found.assumptions[-1]


@pytest.mark.parametrize(
    ("replicas", "points"), [(2, []), (3, ["afterReady"]), (1, ["beforeDrain", "afterDrain"])]
)
def test_a_pool_that_does_not_roll_shows_only_the_hooks_that_run(items, replicas, points):
    found = items.plan(strategy=GATES, image="v1", replicas=replicas)
    assert [gate.message.split()[0] for gate in found.pools[0].gates] == points
    assert found.forecast.finishes


@pytest.mark.parametrize(
    ("cron_job", "why"),
    [
        (None, "there is no CronJob ops/hook"),
        (CronJob(suspended=True, sets=frozenset({"other/prod"})), "does not name this set"),
        (CronJob(suspended=False, sets=OURS), "Set its suspend to true"),
    ],
)
def test_a_hook_that_cannot_run_is_a_warning(items, cron_job, why):
    items.cron_jobs["ops/hook"] = cron_job
    found = items.plan(strategy={"hooks": HOOKS})
    [warning] = found.warnings
    assert (warning.reason, why in warning.message) == ("HookFailed", True)
    assert (found.forecast.finishes, found.forecast.assumes_fixed) == (True, ["HookFailed"])


def test_a_cron_job_that_the_user_may_not_get_is_a_note(items):
    items.cron_jobs.clear()
    found = items.plan(strategy={"hooks": HOOKS})
    assert (found.warnings, [note.reason for note in found.notes]) == ([], ["ChecksOff"])


def test_old_nodes_are_replaced_with_no_approval(items):
    found = items.plan(image="v1", maxNodeAge="30d", strategy={"approval": "Manual"})
    assert (kinds(found), found.pools[0].replaced_nodes) == (["MaxNodeAge"], 2)
    assert found.forecast.finishes


def test_a_node_that_is_not_ready_shows_its_repair():
    items = Items("z1", "z1", "z1")
    [ready] = items.nodes[0]["status"]["conditions"]
    items.nodes[0]["status"]["conditions"] = [ready | {"status": "Unknown"}]
    found = items.plan(image="v1", repairAfter="10m")
    assert (kinds(found), found.forecast.finishes) == (["RepairAfter"], True)


def test_a_pool_s_own_short_deadline_does_not_end_the_timeline(items):
    found = items.plan(strategy={"progressDeadline": "30s"})
    assert (found.forecast.finishes, found.forecast.blockers) == (True, [])
    assert any("over progressDeadline" in each for each in found.assumptions)


def test_a_rollback_holds_until_the_file_changes_the_template(items):
    old, new = (revision_for(PoolTemplate(image=image)) for image in ("v1", "v2"))
    rollback = {"template": {"image": "v1"}, "of": 2, "number": 3, "reason": "a check failed"}
    rollback |= {"since": EARLIER, "specTemplate": new, "specTokens": digest(None)}
    stored = {"name": "a", "phase": "Ready", "revision": old, "replicas": 2, "rollback": rollback}
    stored["groups"] = [{"name": "a-1", "revision": old, "size": 2}]
    status = {"pools": [stored], "history": {"latest": 3, "ended": EARLIER}}
    live = pool_set(pool("a", image="v2")) | {"metadata": metadata("prod"), "status": status}
    items.live = NodePoolSet.model_validate(live)

    found = items.plan(image="v2")
    assert (found.pools[0].effects, found.notes[0].reason) == (["nothing"], "RolledBack")
    assert (found.forecast.finishes, found.forecast.seconds < 60) == (True, True)
    found = items.plan(image="v3")
    assert (found.pools[0].replaced_nodes, found.notes, found.forecast.finishes) == (2, [], True)
