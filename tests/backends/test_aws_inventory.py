"""What the AWS backend reports of a group, and which groups it refuses."""

import pytest

from nodepoolset.backends.protocol import Failed, MachineState, RetryAfter
from tests.standins.aws_account import ZONES
from tests.support.aws_calls import on_the_bench, poll


def mixed(template, *overrides, **distribution):
    policy = {"LaunchTemplateSpecification": template.ref(), "Overrides": list(overrides)}
    policy = {"LaunchTemplate": policy, "InstancesDistribution": distribution}
    return {"LaunchTemplate": None, "MixedInstancesPolicy": policy}


async def revisions(bench):
    group = await bench.seen()
    by_id = {each.id: each.revision for each in group.machines}
    return group.revision, [by_id[each] for each in bench.ids]


@pytest.mark.parametrize("case", [("$Latest", 3), ("$Default", 2), ("1", 1)])
@on_the_bench
async def test_the_revision_is_the_version_that_would_be_launched(bench, case):
    await bench.claimed(1)
    template = bench.account.template_of("web")
    template.images, template.default = ["old", "new", "newer"], 2
    bench.account.change("web", LaunchTemplate=template.ref(case[0]))
    await bench.grow("t1")
    assert await revisions(bench) == (f"lt.0:{case[1]}", ["lt.0:1", f"lt.0:{case[1]}"])


@on_the_bench
async def test_a_template_that_was_made_again_is_another_one(bench):
    await bench.claimed(1)
    first = bench.account.templates.pop(bench.account.template_of("web").id)
    assert "lt.0:$Latest does not exist" in (await bench.seen()).existing.refusal
    bench.account.change("web", LaunchTemplate=bench.account.new_template("lt.0").ref())
    assert await revisions(bench) == ("lt.0:1", [f"{first.id}:1"])


@on_the_bench
async def test_each_instance_type_of_a_mixed_policy_has_its_own_template(bench):
    await bench.claimed(1)
    base, arm = bench.account.template_of("web"), bench.account.new_template("arm")
    types = [{"InstanceType": "m7g.xlarge", "LaunchTemplateSpecification": arm.ref()}]
    policy = mixed(
        base, *types, {"InstanceType": "m6i.xlarge"}, OnDemandPercentageAboveBaseCapacity=0
    )
    bench.account.change("web", **policy)
    await bench.grow("t1")
    assert await revisions(bench) == ("arm:1+lt.0:1", ["arm:1+lt.0:1"] * 2)
    arm.images.append("new")
    assert await revisions(bench) == ("arm:2+lt.0:1", ["arm:2+lt.0:1", "arm:1"])
    bench.account.change("web", **mixed(base, {"InstanceType": "m7i.xlarge"}))
    assert await revisions(bench) == ("lt.0:1", ["lt.0:1 as m6i.xlarge", "arm:1"])


@on_the_bench
async def test_ec2_s_tags_stand_in_for_a_version_that_the_group_does_not_give(bench):
    first, second, attached = (await bench.claimed(3))["Instances"]
    first["LaunchTemplate"] = bench.account.template_of("web").ref("$Latest")
    del second["LaunchTemplate"], attached["LaunchTemplate"]
    bench.account.servers[attached["InstanceId"]].source = {"LaunchTemplateId": "", "Version": ""}
    assert await revisions(bench) == ("lt.0:1", ["lt.0:1", "lt.0:1", "no launch template"])


SPOT = {"OnDemandPercentageAboveBaseCapacity": 0}
TYPE = {"InstanceType": "m6i.xlarge"}
REFUSED = {
    "managed node group": lambda _: {"Tags": [{"Key": "eks:nodegroup-name", "Value": "a"}]},
    "Only ecs.amazonaws.com": lambda _: {"Operator": {"Principal": "ecs.amazonaws.com"}},
    "no tag kubernetes.io/cluster/prod": lambda _: {"Tags": [{"Key": "kubernetes.io/cluster/b"}]},
    "warm pool": lambda _: {"WarmPoolConfiguration": {"MinSize": 0}},
    "launch configuration": lambda _: {"LaunchTemplate": None, "LaunchConfigurationName": "a"},
    "mixes Spot": lambda template: mixed(template, TYPE, OnDemandPercentageAboveBaseCapacity=50),
    "Spot and On-Demand": lambda template: mixed(template, TYPE, OnDemandBaseCapacity=1, **SPOT),
    "weights": lambda template: mixed(template, TYPE | {"WeightedCapacity": "4"}),
    "DesiredCapacityType": lambda _: {"DesiredCapacityType": "vcpu"},
    "suspended Terminate": lambda _: {"SuspendedProcesses": [{"ProcessName": "Terminate"}]},
    "Remove 1 of its tags": lambda _: {
        "Tags": [{"Key": key} for key in ("kubernetes.io/cluster/prod", *map(str, range(42)))]
    },
}


@pytest.mark.parametrize("case", REFUSED)
@on_the_bench
async def test_what_cannot_be_made_safe_is_refused(bench, case):
    bench.account.define("web", 1)
    bench.account.change("web", **REFUSED[case](bench.account.template_of("web")))
    for tag in bench.account.groups["web"]["Tags"]:
        tag.setdefault("Value", "")
    bench.start("web")
    assert case in (await bench.seen()).existing.refusal
    with pytest.raises(Failed, match=case):
        await bench.backend.claim("web", "a")
    assert bench.aws.writes == 0


@on_the_bench
async def test_a_set_of_the_same_name_in_another_cluster_is_another_set(bench):
    await bench.claimed()
    await bench.grow("t1")
    writes = bench.aws.writes
    assert (await poll(bench.start(uid="uid-2"))).groups == ()
    bench.start("web", uid="uid-2")
    state = (await bench.seen()).existing
    assert (state.claimed, state.changed) == (False, False)
    assert "NodePoolSet ops/prod of another cluster" in state.refusal
    await bench.restore(release=True)
    assert bench.aws.writes == writes


@pytest.mark.parametrize("case", ["instance refresh", "Standby", "being deleted"])
@on_the_bench
async def test_a_passing_state_holds_the_group(bench, case):
    web = await bench.claimed(MinSize=0)
    bench.account.refreshes["web"] = ["Successful"]
    assert (await bench.seen()).hold is None
    if case == "instance refresh":
        bench.account.refreshes["web"].append("Baking")
    elif case == "Standby":
        web["Instances"][1]["LifecycleState"], web["DesiredCapacity"] = "Standby", 1
    else:
        web["Status"] = "Delete in progress"
    writes = bench.aws.writes
    assert case in (await bench.seen()).hold
    for call in (bench.grow("t1"), bench.remove(bench.ids[0])):
        with pytest.raises(RetryAfter, match=case):
            await call
    assert bench.aws.writes == writes


@on_the_bench
async def test_an_instance_is_creating_until_its_launch_hook_ends(bench):
    await bench.claimed(0)
    bench.account.hooks.add("Pending:Wait")
    await bench.grow("t1")
    assert [each.state for each in (await bench.seen()).machines] == [MachineState.CREATING]


@on_the_bench
async def test_the_settings_by_which_aws_ends_instances_are_reported(bench):
    await bench.claimed(1)
    assert (await poll(bench.backend)).may_disrupt is None
    risks = {"MaxInstanceLifetime": 86400, "CapacityRebalance": True}
    bench.account.change("web", AvailabilityZones=list(ZONES), **risks)
    await bench.grow("t1", zone=ZONES[1])
    message = (await poll(bench.backend)).may_disrupt
    assert "AZRebalance, CapacityRebalance, MaxInstanceLifetime" in message


@on_the_bench
async def test_a_claim_that_has_lost_its_pool_is_made_again(bench):
    web = await bench.claimed()
    web["Tags"] = [tag for tag in web["Tags"] if tag["Key"] != "nodepoolset.dev/pool"]
    assert not (await bench.seen()).existing.claimed
    assert (await poll(bench.start())).groups == ()
    await bench.backend.claim("web", "b")
    assert (await bench.seen()).pool == "b"
