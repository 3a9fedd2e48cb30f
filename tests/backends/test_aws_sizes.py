"""The size that the AWS backend reports for a SurgeQuota."""

import pytest

from nodepoolset.backends import sizes
from nodepoolset.backends.protocol import NO_GPUS, RetryAfter
from tests.backends.test_aws_inventory import mixed
from tests.standins.aws_wire import AwsError
from tests.support.aws_calls import on_the_bench

ACTION = "DescribeInstanceTypes"
GIB = 2**30


def define(bench, *, needs_sizes=True):
    bench.account.define("web", 1)
    bench.start("web", needs_sizes=needs_sizes)
    return bench.account.template_of("web")


def add_version(template, **data):
    template.images.append("new")
    template.data[len(template.images)] = data


def fail_with(bench, code, status, times=1):
    def fail():
        raise AwsError(code, status=status)

    bench.aws.before[ACTION].extend([fail] * times)


@pytest.mark.parametrize(
    "case",
    [
        ("c6i.4xlarge", {"cpu": 16, "memory": 32 * GIB, **NO_GPUS}),
        ("g4dn.12xlarge", {"cpu": 48, "memory": 192 * GIB, **NO_GPUS, "nvidia.com/gpu": 4}),
        ("g4ad.xlarge", {"cpu": 4, "memory": 16 * GIB, **NO_GPUS, "amd.com/gpu": 1}),
        ("g6f.xlarge", {"cpu": 4, "memory": 16 * GIB, **NO_GPUS, "nvidia.com/gpu": 1}),
        ("dl1.24xlarge", {"cpu": 96, "memory": 768 * GIB}),
        ("zz9.large", None),
    ],
    ids=lambda case: case[0],
)
@on_the_bench
async def test_the_size_is_that_of_the_next_launch(bench, case):
    (name, size), template = case, define(bench)
    assert (await bench.seen()).machine_size == {"cpu": 4, "memory": 16 * GIB, **NO_GPUS}
    add_version(template, InstanceType=name)
    for _ in range(2):
        group = await bench.seen()
        assert (group.machine_size, group.machine_types) == (size, {name})
    assert bench.aws.calls[f"ec2:{ACTION}"] == 2


@on_the_bench
async def test_a_mixed_policy_counts_the_most_of_each_resource(bench):
    template, types = define(bench), ["c6i.4xlarge", "r6i.2xlarge", "g4dn.xlarge"]
    bench.account.change("web", **mixed(template, *({"InstanceType": each} for each in types)))
    group = await bench.seen()
    assert group.machine_size == {"cpu": 16, "memory": 64 * GIB, **NO_GPUS, "nvidia.com/gpu": 1}
    assert group.machine_types == set(types)

    types.append("zz9.large")
    bench.account.change("web", **mixed(template, *({"InstanceType": each} for each in types)))
    assert (await bench.seen()).machine_size is None


@pytest.mark.parametrize("case", ["override", "template"])
@on_the_bench
async def test_types_that_are_chosen_by_attributes_count_as_their_maximums(bench, case):
    attributes = {"VCpuCount": {"Min": 2, "Max": 32}, "MemoryMiB": {"Min": 1024}}
    template, choice = define(bench), {"InstanceRequirements": attributes}
    if case == "template":
        add_version(template, **choice)
    bench.account.change("web", **mixed(template, *[choice] * (case == "override")))
    group = await bench.seen()
    assert (group.machine_size, group.machine_types) == ({"cpu": 32}, set())


@on_the_bench
async def test_a_set_with_no_quota_does_not_ask(bench):
    define(bench, needs_sizes=False)
    assert (await bench.seen()).machine_size is None
    assert f"ec2:{ACTION}" not in bench.aws.calls


@on_the_bench
async def test_without_the_permission_only_the_type_is_reported(bench):
    define(bench)
    fail_with(bench, "UnauthorizedOperation", 403)
    for _ in range(2):
        group = await bench.seen()
        assert (group.machine_size, group.machine_types) == (None, {"m6i.xlarge"})
    bench.patch(sizes, "ASK_AGAIN_AFTER", 0)
    assert (await bench.seen()).machine_size["cpu"] == 4


@on_the_bench
async def test_a_passing_failure_is_not_taken_for_an_unknown_size(bench):
    define(bench)
    fail_with(bench, "Unavailable", 503, times=3)
    with pytest.raises(RetryAfter, match="Unavailable"):
        await bench.seen()
    assert (await bench.seen()).machine_size["cpu"] == 4
