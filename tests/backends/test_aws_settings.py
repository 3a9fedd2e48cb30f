"""What the AWS backend changes on a group, and that putting it back ends no instance."""

import math
from functools import partial
from itertools import count

import pytest

from nodepoolset.backends.aws import backend, settings
from nodepoolset.backends.protocol import RetryAfter
from tests.standins.aws_account import ZONES, suspended, tags_of
from tests.standins.aws_wire import AwsError
from tests.support.aws_calls import on_the_bench, poll


def write_stale_size(bench, size):
    bench.account.resize(bench.web, DesiredCapacity=size)
    bench.account.step()


@on_the_bench
async def test_the_stand_in_punishes_a_stale_size_and_uneven_zones(bench):
    web = await bench.claimed(4, zones=ZONES, MinSize=0)
    write_stale_size(bench, 3)
    assert len(bench.account.ended_by_aws) == 1
    web["Instances"][-1]["AvailabilityZone"] = web["Instances"][-2]["AvailabilityZone"] = ZONES[1]
    bench.account.step()
    assert len(bench.account.ended_by_aws) == 2
    bench.account.ended_by_aws.clear()


@on_the_bench
async def test_the_tags_are_a_stable_format(bench):
    web = await bench.claimed()
    web["Instances"][1]["ProtectedFromScaleIn"] = True
    first, kept = bench.ids
    await bench.remove(first)
    await bench.grow("t1", "t2")
    assert tags_of(web) == {
        "kubernetes.io/cluster/prod": "owned",
        "nodepoolset.dev/set": "ops/prod",
        "nodepoolset.dev/cluster-uid": "uid-1",
        "nodepoolset.dev/pool": "a",
        "nodepoolset.dev/min-size": "owner=2 operator=1",
        "nodepoolset.dev/max-size": "owner=2 operator=3",
        "nodepoolset.dev/suspended": "AZRebalance",
        "nodepoolset.dev/protects-new-instances": "owner=false operator=true",
        "nodepoolset.dev/owner-protects": "none",
        "nodepoolset.dev/owner-protects-except-0": kept,
    }
    assert list(bench.aws.launches) == ["nodepoolset-t1", "nodepoolset-t2"]


@on_the_bench
async def test_a_crash_after_any_write_loses_no_setting(bench):
    bench.patch(settings, "LONGEST_LAG", 0)
    await bench.claimed(4)
    bench.web["Instances"][3]["ProtectedFromScaleIn"] = True
    before, old = bench.settings, bench.ids[:3]
    steps = [
        *(partial(bench.grow, token) for token in ("t1", "t2")),
        *(partial(bench.remove, each) for each in old),
        partial(bench.grow, "t3"),
        bench.restore,
    ]
    for step in steps:
        for attempt in count():
            assert attempt < 10
            bench.lease_ends_at = bench.aws.writes + 1
            bench.start("web")
            try:
                await step()
                break
            except RetryAfter:
                assert bench.aws.writes == bench.lease_ends_at
                assert (await bench.seen()).existing.limits == (4, 4)
    assert (bench.settings, len(bench.account.servers)) == (before, 7)


@pytest.mark.long
@pytest.mark.parametrize("case", ["grow", "restore"])
@on_the_bench
async def test_a_crash_before_reads_show_a_change_loses_no_setting(bench, case):
    await bench.claimed()
    before = bench.settings

    def crash():
        bench.lease_ends_at = bench.aws.writes
        raise AwsError("InternalFailure", "the reply is lost", 500)

    bench.aws.delay = 0.5
    bench.aws.after["UpdateAutoScalingGroup"].append(crash)
    with pytest.raises(RetryAfter):
        await bench.remove(bench.ids[0])
    assert bench.sizes == (1, 2, 2)
    bench.lease_ends_at = math.inf
    bench.start("web")
    if case == "grow":
        await bench.grow("t1")
        await bench.remove(bench.ids[-1])
    await bench.restore()
    assert bench.settings == before


@pytest.mark.parametrize("case", [False, True])
@on_the_bench
async def test_the_owner_s_protection_and_suspended_processes_survive(bench, case):
    processes = [{"ProcessName": name} for name in ("AZRebalance", "HealthCheck")]
    web = await bench.claimed(
        80, SuspendedProcesses=processes, NewInstancesProtectedFromScaleIn=case
    )
    for instance in web["Instances"][:26]:
        instance["ProtectedFromScaleIn"] = True
    before, last = bench.settings, bench.ids[-1]
    await bench.grow("t1")
    assert len(bench.protected) == 81
    await bench.remove(last)
    await bench.restore()
    new = {bench.ids[-1]} if case else set()
    assert bench.settings == before | {"Instances": before["Instances"] | new}


@pytest.mark.parametrize("case", ["grow", "remove", "restore", "release"])
@on_the_bench
async def test_a_stale_size_below_the_count_ends_no_instance(bench, case):
    await bench.claimed(3, MinSize=1, MaxSize=9)
    await bench.grow("t1", "t2")
    write_stale_size(bench, 3)
    if case == "grow":
        await bench.grow("t3")
    elif case == "remove":
        await bench.remove(bench.ids[0])
    else:
        await bench.restore(release=case == "release")
        assert bench.protected == set()
    size = {"grow": 6, "remove": 4}.get(case, 5)
    assert (len(bench.ids), bench.sizes) == (size, (1, size, 9))


@on_the_bench
async def test_a_size_that_falls_during_the_restore_keeps_the_protection(bench):
    await bench.claimed(3, MinSize=1, MaxSize=9)
    await bench.grow("t1")
    bench.aws.after["UpdateAutoScalingGroup"].append(lambda: write_stale_size(bench, 2))
    with pytest.raises(RetryAfter, match="resized"):
        await bench.restore()
    await bench.restore()
    assert (bench.sizes, bench.protected) == ((1, 4, 9), set())


@on_the_bench
async def test_protection_outlasts_an_autoscaler_s_cache_and_an_instance_refresh(bench):
    await bench.claimed(MaxSize=9)
    await bench.grow("t1")
    bench.patch(backend, "STALE_FOR", 90)
    for _ in ("the backend that grew it", "its successor"):
        with pytest.raises(RetryAfter, match="autoscaler") as raised:
            await bench.restore(release=True)
        assert 60 < raised.value.seconds <= 90
        bench.start("web")
    bench.patch(backend, "STALE_FOR", 0)
    bench.account.refreshes["web"] = ["InProgress"]
    with pytest.raises(RetryAfter, match="instance refresh"):
        await bench.restore(release=True)
    assert len(bench.protected) == 3


@on_the_bench
async def test_a_size_above_the_owner_s_maximum_is_kept_and_stays_recorded(bench):
    web = await bench.claimed()
    await bench.grow("t1")
    await bench.remove(bench.ids[0])
    bench.account.launch_error = "InsufficientInstanceCapacity"
    write_stale_size(bench, 3)
    with pytest.raises(RetryAfter, match="larger than its MaxSize of 2"):
        await bench.restore()
    bench.account.launch_error = None
    await bench.restore(release=True)
    ours = {key: value for key, value in tags_of(web).items() if key.startswith("nodepoolset")}
    assert ours == {"nodepoolset.dev/max-size": "owner=2 operator=3"}
    assert (bench.sizes, len(bench.ids), bench.protected) == ((2, 3, 3), 3, set())


@on_the_bench
async def test_an_owner_who_applies_the_old_maximum_again_ends_no_instance(bench):
    web = await bench.claimed()
    await bench.grow("t1")
    bench.account.resize(web, MaxSize=2)
    await bench.remove(bench.ids[0])
    await bench.restore()
    assert (bench.sizes, len(bench.ids)) == ((2, 2, 2), 2)


@on_the_bench
async def test_the_owner_s_later_changes_win(bench):
    web = await bench.claimed(NewInstancesProtectedFromScaleIn=True)
    first, second = bench.ids
    await bench.grow("t1")
    await bench.grow("t2")
    await bench.remove(first)
    # The operator has used that maximum too, before it went on to 4.
    bench.account.resize(web, MaxSize=3, MinSize=1, NewInstancesProtectedFromScaleIn=False)
    await bench.remove(second)
    await bench.restore()
    assert (bench.sizes, web["NewInstancesProtectedFromScaleIn"]) == ((1, 2, 3), False)


@on_the_bench
async def test_rebalancing_stays_suspended_until_the_zones_are_even(bench):
    web = await bench.claimed(zones=ZONES, MaxSize=9)
    await bench.grow("t1", "t2")
    await bench.restore()
    inventory = await poll(bench.backend)
    assert (suspended(web), inventory.groups[0].existing.changed) == ({"AZRebalance"}, False)
    assert "keeps AZRebalance suspended on Auto Scaling group web" in inventory.may_disrupt
    write_stale_size(bench, 5)
    assert (await bench.seen()).existing.changed
    await bench.restore()
    assert (suspended(web), (await bench.seen()).existing.changed) == (set(), False)


@on_the_bench
async def test_an_instance_that_a_launch_hook_holds_is_waited_for(bench):
    await bench.claimed(MaxSize=9)
    bench.account.hooks.add("Pending:Wait")
    write_stale_size(bench, 3)
    with pytest.raises(RetryAfter, match="cannot be protected until"):
        await bench.grow("t1")
    bench.account.hooks.clear()
    bench.account.step()
    bench.account.hooks.add("Pending:Wait")
    await bench.grow("t1")
    with pytest.raises(RetryAfter, match="stays protected until"):
        await bench.restore(release=True)
    bench.account.hooks.clear()
    bench.account.step()
    await bench.restore(release=True)
    assert (len(bench.ids), bench.protected) == (4, set())
