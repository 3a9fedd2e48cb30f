"""The conformance suite and whole rollouts of the real operator, over the stand-in for AWS."""

import json
import re
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from nodepoolset.api import names
from nodepoolset.backends.aws import backend
from nodepoolset.cluster.api import OURS, path
from nodepoolset.conformance import ExistingConformance
from tests.standins.aws_account import ZONES, serving
from tests.support.rigs import created, on_the_rig

pytestmark = pytest.mark.long
MANUAL = Path(__file__).parents[2] / "docs/aws.md"
POOL = {"name": "a", "existing": ["web"]}


@pytest.fixture
def rig(make_rig):
    return make_rig("aws")


class TestAws(ExistingConformance):
    pass


async def at_rest(run, rig, size, pool=POOL, **fields):
    """Returns the group's definition, from before the operator has seen it."""
    await rig.define_group("web", size, **fields)
    before = await rig.definition_of("web")
    await created(run, pool)
    await run.deploy(size)
    return before


def instances(rig):
    return serving(rig.account.groups["web"])


def images(rig):
    return Counter(rig.account.servers[each["InstanceId"]].image for each in instances(rig))


async def rolled(run, rig, image, before, size=None):
    size = size or before.size
    await run.until(lambda: images(rig) == {image: size} and len(run.nodes()) == size)
    await run.until(lambda: run.is_in("Ready") and len(rig.account.groups["web"]["Tags"]) == 4)
    now = await rig.definition_of("web")
    assert replace(now, template=None, marks=()) == replace(
        before, template=None, marks=(), size=size
    )
    assert (run.undrained, run.fewest_ready >= before.size - 1) == ([], True)


@on_the_rig
async def test_two_changes_roll_an_eks_cluster_with_the_documented_policy(run, rig):
    rig.access = "EKS"
    before = await at_rest(run, rig, 3, zones=ZONES)
    zones = Counter(each["AvailabilityZone"] for each in instances(rig))
    await rig.change_template("web", "new")
    await run.until(lambda: images(rig)["new"])
    await rig.change_template("web", "newer")
    await rolled(run, rig, "newer", before)
    assert (rig.peak, Counter(each["AvailabilityZone"] for each in instances(rig))) == (4, zones)
    assert {"PATCH", "POST"} < set(rig.eks_requests)

    await run.admin.delete(path(OURS, names.PLURAL, run.name, namespace=run.name))
    await run.until(lambda: run.resource() is None)
    policy = json.loads(re.search(r"```json\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    allowed = {action for each in policy["Statement"] for action in each["Action"]}
    on_our_behalf = {"ec2:CreateFleet", "ec2:RunInstances", "ec2:CreateTags", "iam:PassRole"}
    assert set(rig.aws.calls) == allowed - on_our_behalf


@on_the_rig
async def test_throttling_and_the_wait_for_an_autoscaler_s_cache_are_no_blockers(run, rig):
    rig.monkeypatch.setattr(backend, "STALE_FOR", 2)
    before, blockers = await at_rest(run, rig, 1), []
    await rig.change_template("web", "new")
    await rig.fail_operations(True)
    throttled_from = rig.aws.calls.total()

    def restored():
        blockers.extend(each for pool in run.pool_statuses() for each in pool.blockers)
        return images(rig) == {"new": 1} and len(rig.account.groups["web"]["Tags"]) == 4

    await run.until(restored)
    launched_at = max(each.launched_at for each in rig.account.servers.values())
    assert (blockers, time.monotonic() > launched_at + 2) == ([], True)
    assert rig.aws.calls.total() > throttled_from + rig.aws.throttle_every
    await rolled(run, rig, "new", before)


@on_the_rig
async def test_hooks_hold_the_rollout_and_a_stale_autoscaler_ends_no_node(run, rig):
    surge = {"updateStrategy": {"rollingUpdate": {"maxSurge": 2}}}
    before = await at_rest(run, rig, 2, POOL | surge, MaxSize=6)
    web, hooks = rig.account.groups["web"], rig.account.hooks
    hooks |= {"Pending:Wait", "Terminating:Wait"}
    await rig.change_template("web", "new")
    await run.until(lambda: len(run.nodes()) == 4)
    assert [node.name for node in run.nodes().values() if node.unschedulable] == []

    hooks.remove("Pending:Wait")
    rig.account.step()
    rig.account.resize(web, DesiredCapacity=3)  # it saw 2, and wants one more
    await run.until(lambda: len(instances(rig)) == 2)
    assert (len(run.nodes()), run.is_in("Ready")) == (4, False)
    rig.account.resize(web, DesiredCapacity=3)  # and it asks again
    hooks.clear()
    await rolled(run, rig, "new", before, size=3)


@on_the_rig
async def test_a_stockout_and_a_quota_block_the_rollout_and_cost_no_node(run, rig):
    before = await at_rest(run, rig, 2)
    await rig.run_out_of_stock(True)
    await rig.change_template("web", "new")
    assert "InsufficientInstanceCapacity" in (await run.blocker("Stockout")).message
    rig.account.launch_error, rig.account.quota = None, 2
    await rig.change_template("web", "newer")  # a new revision ends the backoff
    assert "VcpuLimitExceeded" in (await run.blocker("QuotaExceeded")).message
    assert (images(rig), rig.account.groups["web"]["DesiredCapacity"]) == ({"old": 2}, 2)
    rig.account.quota = 3
    await rig.change_template("web", "newest")
    await rolled(run, rig, "newest", before)


@on_the_rig
async def test_a_set_that_is_deleted_in_mid_rollout_leaves_the_group_as_it_was(run, rig):
    before = await at_rest(run, rig, 2)
    await rig.change_template("web", "broken")
    await run.until(lambda: images(rig)["broken"])
    await run.kill_operator()
    await run.admin.delete(path(OURS, names.PLURAL, run.name, namespace=run.name))
    run.start_operator()
    await run.until(lambda: run.resource() is None)
    assert replace(await rig.definition_of("web"), template=before.template) == before
    assert (images(rig), run.undrained) == ({"old": 2}, [])
