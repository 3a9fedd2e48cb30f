"""The size that Cluster API and HyperShift report for a SurgeQuota."""

import asyncio
from http import HTTPStatus

import pytest

from nodepoolset.backends.cluster_api import sizes
from nodepoolset.backends.cluster_api.templates import Templates
from nodepoolset.backends.hypershift.config import machine_in
from nodepoolset.backends.protocol import NO_GPUS, ApiError, RetryAfter
from nodepoolset.conformance.caller import Caller
from tests.support.rigs import on_the_rig
from tests.support.sizes import group_of, sized_group_of, with_a_group

HINT = "capacity.cluster-autoscaler.kubernetes.io/"
GIB = 2**30


@pytest.fixture
def rig(make_rig):
    return make_rig("cluster-api")


def config_of(rig, **fields):
    return rig.template("old")["config"] | fields


def answer_reads_with(patch, status):
    async def find(self, kind, name):
        raise ApiError(status, "no template for you")

    patch.setattr(Templates, "find", find)


@pytest.mark.parametrize(
    ("hints", "size"),
    [
        ({"cpu": "3500m", "memory": "16G"}, {"cpu": 3.5, "memory": 16e9}),
        ({"gpu-count": "2", "gpu-type": "amd.com/gpu"}, {"amd.com/gpu": 2}),
        ({"gpu-count": "2"}, dict.fromkeys(NO_GPUS, 2)),
        ({"gpu-count": "0"}, NO_GPUS),
        ({"gpu-type": "nvidia.com/gpu"}, {}),
        ({"cpu": "many", "memory": "-1", "gpu-count": "NaN"}, {}),
        ({"cpu": "", "memory": "Infinity"}, {}),
    ],
)
def test_an_annotation_that_is_missing_or_mistyped_is_not_zero(hints, size):
    assert sizes.annotated_sizes({HINT + key: each for key, each in hints.items()}) == [size, {}]


@on_the_rig
async def test_the_larger_of_the_template_and_the_annotations_counts(run, rig):
    rig.reports_capacity = True
    hints = {f"{HINT}cpu": "2", f"{HINT}memory": "20Gi"}
    config = config_of(rig, autoscalerHints=hints)
    caller = await with_a_group(run, machine_type="g4dn.xlarge", config=config)
    group = await group_of(caller, lambda group: group.machine_size["cpu"] != 2)
    assert group.machine_size == {"cpu": 4, "memory": 20 * GIB}
    assert group.machine_types == {"g4dn.xlarge"}


@on_the_rig
async def test_an_existing_group_has_the_size_of_its_current_template(run, rig):
    rig.reports_capacity = True
    await rig.define_group("web", 1)
    caller = await Caller.start(run, existing={"web": "a"}, needs_sizes=True)
    old = await sized_group_of(caller)
    assert old.machine_size == {"cpu": 2, "memory": 8 * GIB}
    await rig.make_template("large", instanceType="c6i.4xlarge")
    await rig.change_template("web", "large")
    new = await group_of(caller, lambda group: group.revision != old.revision)
    assert new.machine_types == {"c6i.4xlarge"}
    assert new.machine_size != old.machine_size
    assert (await sized_group_of(caller)).machine_size == {"cpu": 16, "memory": 32 * GIB}


@on_the_rig
async def test_a_new_template_that_says_nothing_is_waited_for_briefly(run, rig):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sizes, "CAPACITY_COMES_WITHIN", 600)
        caller = await with_a_group(run, config=config_of(rig, infrastructure={"instanceType": ""}))
        assert "to report the capacity" in (await group_of(caller)).hold
        patch.setattr(sizes, "CAPACITY_COMES_WITHIN", 0)
        group = await group_of(caller, lambda group: not group.hold)
    assert (group.machine_size, group.machine_types) == (None, set())


@on_the_rig
async def test_only_a_set_with_a_quota_reads_templates_and_a_refusal_fails_nothing(run, rig):
    config = config_of(rig, autoscalerHints={f"{HINT}cpu": "2"})
    plain = await with_a_group(run, needs_sizes=False, config=config)
    await group_of(plain)
    with pytest.MonkeyPatch.context() as patch:
        answer_reads_with(patch, HTTPStatus.SERVICE_UNAVAILABLE)
        assert (await plain.backend.observe()).groups[0].machine_size is None
        caller = await Caller.start(run, needs_sizes=True)
        async with asyncio.timeout(run.patience):
            while True:
                with pytest.raises(RetryAfter) as caught:
                    await caller.backend.observe()
                if "no template for you" in caught.value.message:
                    break
                await asyncio.sleep(0.02)
        answer_reads_with(patch, HTTPStatus.FORBIDDEN)
        assert (await group_of(caller)).machine_size == {"cpu": 2}


class TestHyperShift:
    @pytest.fixture
    def rig(self, make_rig):
        rig = make_rig("hypershift")
        rig.use_aws()
        return rig

    @staticmethod
    @on_the_rig
    async def test_its_annotations_give_the_size(run, rig):
        group = await sized_group_of(await with_a_group(run, machine_type="g4dn.12xlarge"))
        assert group.machine_size == {"cpu": 48, "memory": 192 * GIB, **dict.fromkeys(NO_GPUS, 4)}

    @staticmethod
    @on_the_rig
    async def test_without_them_only_the_type_is_reported(run, rig):
        rig.annotates_capacity = False
        group = await group_of(await with_a_group(run))
        assert (group.machine_size, group.machine_types, group.hold) == (None, {"m6i.xlarge"}, None)

    def test_a_node_pool_on_kubevirt_states_its_size(self):
        platform = {"type": "KubeVirt", "kubevirt": {"compute": {"cores": 6, "memory": "8Gi"}}}
        assert machine_in({"spec": {"platform": platform}}).size == {"cpu": 6, "memory": 8 * GIB}
