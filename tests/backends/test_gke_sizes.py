"""The size that the GKE backend reports for a SurgeQuota."""

import pytest
from google.cloud import compute_v1

from nodepoolset.backends.gke.config import parsed
from nodepoolset.backends.gke.sizes import size_of
from nodepoolset.backends.protocol import NO_GPUS, RetryAfter
from tests.standins.compute import RATE_LIMIT
from tests.support.rigs import created, on_the_rig
from tests.support.sizes import group_of, with_a_group

GPU = "nvidia.com/gpu"
T4 = {"acceleratorType": "nvidia-tesla-t4", "acceleratorCount": 2}
A100 = {"acceleratorType": "nvidia-tesla-a100", "acceleratorCount": 1}
SHARED = {"gpuSharingConfig": {"maxSharedClientsPerGpu": 3, "gpuSharingStrategy": "TIME_SHARING"}}


@pytest.fixture
def rig(make_rig):
    return make_rig("gke")


@pytest.mark.parametrize(
    ("attached", "built_in", "gpus"),
    [
        (None, None, 0),
        (T4, None, 2),
        (None, "nvidia-tesla-a100", 1),
        (A100, "nvidia-tesla-a100", 1),
        (T4 | SHARED, None, 6),
        (A100 | {"gpuPartitionSize": "2g.10gb"}, "nvidia-tesla-a100", 3),
        (A100 | SHARED | {"gpuPartitionSize": "1g.5gb"}, "nvidia-tesla-a100", 21),
        (None, "some-new-gpu", None),
    ],
)
def test_gpus_count_as_a_node_shows_them(attached, built_in, gpus):
    config = parsed({"config": {"accelerators": [attached] if attached else []}}).config
    cards = [{"guest_accelerator_type": built_in, "guest_accelerator_count": 1}] * bool(built_in)
    machine = compute_v1.MachineType(guest_cpus=12, memory_mb=1024, accelerators=cards)
    known = {} if gpus is None else {**NO_GPUS, GPU: gpus}
    assert size_of(config, machine) == {"cpu": 12, "memory": 2**30, **known}


def test_without_the_machine_type_only_attached_gpus_are_known():
    assert size_of(parsed({}).config, None) == {}
    assert size_of(parsed({"config": {"accelerators": [T4]}}).config, None) == {**NO_GPUS, GPU: 2}


@on_the_rig
async def test_an_empty_node_pool_has_a_size_from_the_start(run, rig):
    caller = await with_a_group(run, machine_type="a2-highgpu-1g")
    size = {"cpu": 12, "memory": 85 * 2**30, **NO_GPUS, GPU: 1}
    assert (await group_of(caller)).machine_size == size
    polls = rig.calls["GetCluster"]
    await run.until(lambda: rig.calls["GetCluster"] > polls + 1)
    assert rig.compute.calls["a2-highgpu-1g"] == 1


@on_the_rig
async def test_without_the_permission_only_the_type_is_reported(run, rig):
    message = "Required 'compute.machineTypes.get' permission"
    rig.compute.refuses_machine_types = (403, "forbidden", message)
    group = await group_of(await with_a_group(run))
    assert (group.machine_size, group.machine_types) == (None, {"n2-standard-4"})


@on_the_rig
async def test_a_rate_limit_is_not_taken_for_an_unknown_size(run, rig):
    caller = await with_a_group(run)
    caller.crash()
    rig.compute.refuses_machine_types = (403, "rateLimitExceeded", RATE_LIMIT)
    asked = rig.compute.calls["n2-standard-4"]
    caller = await type(caller).start(run, needs_sizes=True)
    await run.until(lambda: rig.compute.calls["n2-standard-4"] > asked + 2)
    with pytest.raises(RetryAfter, match=RATE_LIMIT):
        await caller.backend.observe()
    rig.compute.refuses_machine_types = None
    assert (await group_of(caller)).machine_size["cpu"] == 4


@on_the_rig
async def test_the_machine_type_is_read_only_once_the_set_names_a_quota(run, rig):
    await created(run, run.pool("a"))
    assert rig.compute.calls["n2-standard-4"] == 0
    await run.apply(run.pool("a"), surgeQuota="region")
    await run.until(lambda: rig.compute.calls["n2-standard-4"] == 1)
