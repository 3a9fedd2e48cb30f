"""Launches and terminations on AWS, through the real SDK."""

import asyncio

import pytest

from nodepoolset.backends.aws import groups
from nodepoolset.backends.protocol import Failed, MachineState, RetryAfter
from tests.standins.aws_account import ZONES
from tests.standins.aws_wire import AwsError
from tests.support.aws_calls import accepted, on_the_bench, poll

LAUNCH, TERMINATE = "LaunchInstances", "TerminateInstanceInAutoScalingGroup"


def failing(code, status=400):
    def fail():
        raise AwsError(code, status=status)

    return fail


@on_the_bench
async def test_an_instance_is_launched_in_the_zone_that_was_asked_for(bench):
    await bench.claimed(zones=ZONES)
    await bench.grow("t1", "t2", zone=ZONES[1])
    added = [each for each in (await bench.seen()).machines if each.token]
    assert {(each.token, each.zone) for each in added} == {("t1", ZONES[1]), ("t2", ZONES[1])}
    assert added[0].provider_id == f"aws:///{ZONES[1]}/{added[0].id}"


@pytest.mark.parametrize("case", ["ec2 lags", "the token has expired"])
@on_the_bench
async def test_a_launch_whose_reply_was_lost_is_not_repeated(bench, case):
    await bench.claimed()
    bench.aws.after[LAUNCH].append(failing("InternalFailure", 500))
    with pytest.raises(RetryAfter):
        await bench.grow("t1")
    if case == "ec2 lags":
        bench.aws.ec2_delay = 600
    else:
        bench.aws.launches.clear()
    bench.start("web")
    await bench.grow("t1")
    assert len(bench.account.servers) == 3


@on_the_bench
async def test_a_new_instance_is_never_listed_without_its_token(bench):
    await bench.claimed()
    await bench.grow("t1")
    bench.aws.ec2_delay = 0.7
    bench.start("web")
    assert [each.token for each in (await bench.seen()).machines if each.token] == ["t1"]


@pytest.mark.parametrize("case", ["ec2 remembers it", "only the token is remembered"])
@on_the_bench
async def test_a_token_whose_instance_has_ended_fails(bench, case):
    await bench.claimed()
    await bench.grow("t1")
    await bench.remove(spent := bench.ids[-1])
    if case != "ec2 remembers it":
        del bench.account.servers[spent]
        bench.patch(groups, "LONGEST_LAG", 0.5)
    with pytest.raises(Failed, match="already been terminated"):
        await bench.grow("t1")
    assert len(bench.ids) == 2


@pytest.mark.parametrize(
    "case",
    [
        ("InsufficientInstanceCapacity", "Stockout"),
        ("VcpuLimitExceeded", "QuotaExceeded"),
        ("InsufficientFreeAddressesInSubnet", "QuotaExceeded"),
        ("InvalidAMIID.NotFound", "ProviderError"),
    ],
)
@on_the_bench
async def test_a_failed_launch_has_a_reason_and_leaves_the_capacity(bench, case):
    await bench.claimed()
    bench.account.launch_error, reason = case
    with pytest.raises(Failed, match=case[0]) as raised:
        await bench.grow("t1")
    assert (raised.value.reason, bench.web["DesiredCapacity"]) == (reason, 2)


@on_the_bench
async def test_a_call_that_launched_some_instances_has_not_failed(bench):
    await bench.claimed()
    bench.account.quota = 3
    for _ in range(2):
        with pytest.raises(RetryAfter, match="VcpuLimitExceeded"):
            await bench.grow("t1", "t2")
    with pytest.raises(Failed, match="VcpuLimitExceeded"):
        await bench.grow("t2")
    assert len(bench.ids) == 3


@pytest.mark.parametrize(
    "case", [("Throttling", 400), ("ResourceContention", 500), ("IdempotentCallInProgress", 500)]
)
@on_the_bench
async def test_a_busy_aws_is_no_failure(bench, case):
    await bench.claimed()
    bench.aws.before[LAUNCH].append(failing(*case))
    with pytest.raises(RetryAfter, match=case[0]):
        await bench.grow("t1")


@on_the_bench
async def test_room_that_an_autoscaler_took_is_made_again(bench):
    web = await bench.claimed()
    bench.aws.before[LAUNCH].append(lambda: bench.account.resize(web, DesiredCapacity=3))
    with pytest.raises(RetryAfter):
        await bench.grow("t1")
    await bench.grow("t1")
    assert bench.sizes == (2, 4, 4)
    with pytest.raises(Failed, match="not a zone"):
        await bench.grow("t2", zone=ZONES[1])


@on_the_bench
async def test_a_termination_whose_reply_was_lost_decrements_once(bench):
    await bench.claimed(3, MinSize=0)
    bench.account.hooks.add("Terminating:Wait")
    bench.aws.after[TERMINATE].append(failing("InternalFailure", 500))
    with pytest.raises(RetryAfter):
        await bench.remove(first := bench.ids[0])
    await bench.remove(first)
    assert (bench.aws.calls[f"autoscaling:{TERMINATE}"], bench.sizes) == (1, (0, 2, 3))
    states = {each.id: each.state for each in (await bench.seen()).machines}
    assert states[first] is MachineState.DELETING


@on_the_bench
async def test_a_termination_that_a_lagging_read_repeats_ends_no_other_instance(bench):
    await bench.claimed(3, MinSize=0)
    bench.account.hooks.add("Terminating:Wait")
    bench.aws.before[TERMINATE].append(lambda: setattr(bench.aws, "delay", 600))
    bench.aws.after[TERMINATE].append(failing("InternalFailure", 500))
    bench.aws.after[TERMINATE].append(lambda: setattr(bench.aws, "delay", 0))
    first = bench.ids[0]
    await accepted(lambda: bench.remove(first))
    assert bench.sizes == (0, 1, 3)
    await bench.restore()
    assert (bench.sizes, len(bench.ids)) == ((0, 2, 3), 2)


@on_the_bench
async def test_only_the_instances_of_a_claimed_group_are_touched(bench):
    other = bench.account.define("other", 1)["Instances"][0]["InstanceId"]
    await bench.claimed()
    await bench.remove(other)
    await bench.restore(release=True)
    writes = bench.aws.writes
    for call in (bench.remove(bench.ids[0]), bench.grow("t1")):
        with pytest.raises(Failed, match="has not claimed"):
            await call
    assert (bench.aws.writes, bench.account.servers[other].state) == (writes, "running")


@on_the_bench
async def test_concurrent_calls_with_lagging_reads_keep_the_sizes_right(bench):
    await bench.claimed(4, zones=ZONES)
    before, (first, second, *_) = bench.settings, bench.ids
    bench.aws.delay = 0.1
    calls = [bench.grow("t1"), bench.remove(first)]
    old, new = bench.backend, bench.start("web")
    calls += [old.grow("web", ZONES[1], ["t2"]), bench.remove(second)]
    await asyncio.gather(*calls)
    await accepted(lambda: new.restore("web", release=False))
    assert (bench.settings, len(bench.account.servers)) == (before, 6)


@on_the_bench
async def test_every_page_is_read_and_a_throttled_read_is_repeated(bench):
    names = [f"group {number} <&>" for number in range(51)]
    for name in names:
        bench.account.define(name, 5)
    bench.aws.before["DescribeAutoScalingGroups"].append(failing("Throttling"))
    found = (await poll(bench.start(*names))).groups
    assert {group.name: len(group.machines) for group in found} == dict.fromkeys(names, 5)
