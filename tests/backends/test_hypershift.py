"""What is particular to HyperShift."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest

from nodepoolset.backends.documents import at
from nodepoolset.backends.hypershift.backend import HyperShiftBackend
from nodepoolset.backends.hypershift.config import Config
from nodepoolset.cluster.watch import Watch
from nodepoolset.controller.validation import validated
from nodepoolset.errors import RetryAfter, UserError
from tests.standins.cluster_api import MAX_SIZE, MIN_SIZE
from tests.standins.hypershift import SYNCED
from tests.support.rigs import blocked, created, example, on_the_rig

DEDICATED = {"key": "dedicated", "value": "db", "effect": "NoSchedule"}


@pytest.fixture
def rig(make_rig):
    return make_rig("hypershift")


def on_aws(least, replicas, **fields):
    workers = example("hypershift")["spec"]["nodePools"][0]
    scaling = {"minReplicas": least, "maxReplicas": 4}
    return workers | {"replicas": replicas, "autoscaling": scaling, **fields}


def generation(item):
    return item["metadata"]["generation"]


async def node_pools(run, condition):
    """Waits until every NodePool meets the condition."""
    pools = Watch(run.admin, run.rig.ours("nodepools"), dict)
    run.tasks.start(pools.run())
    await run.until(lambda: pools.current and all(map(condition, pools.items.values())))
    return list(pools.items.values())


async def answers(run):
    key = "nodepoolset.dev/scales-from-zero"
    pools = await node_pools(run, lambda it: key in it["metadata"]["annotations"])
    return {each["metadata"]["annotations"][key] for each in pools}


async def until_minimums(run, wanted):
    """Waits for the autoscaler's minimum in each zone. None stands for no autoscaling."""
    deployments = Watch(run.admin, run.rig.path("machinedeployments"), dict)
    run.tasks.start(deployments.run())

    def minimums():
        marks = [each["metadata"]["annotations"] for each in deployments.items.values()]
        return [int(m[MIN_SIZE]) if m[MAX_SIZE] != "0" else None for m in marks]

    await run.until(lambda: Counter(minimums()) == Counter(wanted))


@on_the_rig
async def test_hypershift_taints_a_node_first(run, rig):
    rig.setup_delay = 1.5
    await created(run, run.pool("a", replicas=1, taints=[DEDICATED]))
    await run.until(run.nodes)
    [node] = run.nodes().values()
    assert SYNCED in node.annotation_keys
    assert ([taint.key for taint in node.taints], rig.refused) == (["dedicated"], set())


@pytest.mark.long
@on_the_rig
async def test_a_raised_minimum_adds_no_machine_and_holds_no_removal(run, rig):
    await run.apply(on_aws(0, 1))
    run.start_operator(crashing=True)
    await run.reaches("Ready")
    assert await answers(run) == {"false"}
    await until_minimums(run, [1, None])
    old = set(run.nodes())
    await run.apply(on_aws(0, 1, rolloutToken="again"))
    await run.reaches("Ready")
    await until_minimums(run, [1, None])
    assert (rig.made, old & run.nodes().keys()) == (2, set())


@pytest.mark.long
@on_the_rig
async def test_an_empty_zone_autoscales_where_hypershift_can_scale_from_zero(run, rig):
    rig.scales_from_zero = True
    await created(run, on_aws(1, 1))
    await until_minimums(run, [1, 0])
    assert (await answers(run), rig.made) == ({"true"}, 1)


@on_the_rig
async def test_a_pool_that_starts_empty_autoscales_if_the_set_says_that_it_can(run, rig):
    rig.scales_from_zero, rig.config = True, {"scaleFromZero": True}
    await created(run, on_aws(0, 0))
    await until_minimums(run, [0, 0])
    assert rig.made == 0


@pytest.mark.long
@on_the_rig
async def test_a_minimum_of_zero_that_is_refused_is_not_asked_for_again(run, rig):
    await rig.refuse_a_minimum_of_zero()
    rig.scales_from_zero = True
    await created(run, on_aws(0, 1))
    assert await answers(run) == {"false"}
    await until_minimums(run, [1, None])


@pytest.mark.long
def test_the_example_rolls_on_a_release_that_serves_only_v1beta1(rig):
    @on_the_rig
    async def roll(run, rig):
        spec = example("hypershift")["spec"]
        workers = spec["nodePools"][0] | {"version": spec["version"]}
        assert "v1beta2" not in str(await rig.api.get("/apis/cluster.x-k8s.io"))
        await created(run, workers, **spec["nodePoolUpdatePolicy"])
        await run.deploy(3)
        old = set(run.nodes())
        await run.apply(workers | {"machineType": "m7i.xlarge"}, **spec["nodePoolUpdatePolicy"])
        await run.reaches("Ready")
        await run.until(lambda: len(run.nodes()) == 4 and old.isdisjoint(run.nodes()))
        assert (rig.made, rig.peak, run.fewest_ready, run.undrained) == (8, 5, 2, [])

    rig.serves_v1beta1 = True
    roll(rig)


@on_the_rig
async def test_a_zone_autoscales_from_its_first_machine_on(run, rig):
    await created(run, run.pool("a", replicas=1, autoscaling={"minReplicas": 0, "maxReplicas": 3}))
    await until_minimums(run, [1])
    # This is what is left if the bounds are set before the machine is requested.
    [name] = [each["metadata"]["name"] for each in await rig.api.items(rig.ours("nodepools"))]
    fixed = {"spec": {"autoScaling": None, "replicas": 1}}
    before = await rig.api.merge(rig.ours("nodepools", name), fixed)
    [pool] = await node_pools(run, lambda it: generation(it) > generation(before))
    assert pool["spec"]["autoScaling"] == {"min": 1, "max": 3}


@pytest.mark.long
@on_the_rig
async def test_growth_in_the_middle_of_an_ensure_undoes_none_of_it(run, rig):
    await created(run, on_aws(2, 2))
    await until_minimums(run, [1, 1])
    await run.tasks.cancel()
    context = SimpleNamespace(api=run.operator, workload=run.operator, wake=lambda: None)
    context.namespace = context.name = run.name
    backend = HyperShiftBackend(context, Config(clusterName="prod"))
    _, head = await backend.client.read(run.resource().status.pools[0].groups[0].name)
    growth, change_owner = [], backend.client.change_owner

    async def grow():
        while True:
            with suppress(RetryAfter):
                return await backend.grow(head.record.name, head.record.zone, ["token"])

    async def and_then_grow(unit, patch):
        changed = await change_owner(unit, patch)
        if not growth:
            growth.append(asyncio.create_task(grow()))
            await asyncio.wait(growth, timeout=2)  # it should not finish
        return changed

    backend.client.change_owner = and_then_grow
    running = asyncio.create_task(backend.run())
    try:
        await run.until(lambda: backend._clusters.current)
        await backend.ensure(replace(head.record.as_spec(), bounds=None))
        await growth[0]
    finally:
        running.cancel()
        await asyncio.wait([running])
    units = await backend.client.read(head.record.name)
    assert [unit.owner["spec"].get("replicas") for unit in units] == [1, 2]


@on_the_rig
async def test_a_release_outside_the_range_is_reported(run, rig):
    def warnings():
        found = run.resource().status.conditions
        return [each.message for each in found if each.type == "UnsupportedProviderVersion"]

    await created(run, run.pool("a", replicas=0))
    assert warnings() == []
    await rig.complete_release("4.17.9")
    await run.until(warnings)
    assert "4.17.9" in warnings()[0]


@pytest.mark.parametrize("longest", ["k" * 31, f"{'p' * 60}." * 3 + f"{'p' * 38}/{'k' * 63}"])
def test_a_label_key_must_leave_room_for_the_prefix(longest):
    manifest = example("hypershift")
    manifest["spec"]["nodePools"][0]["labels"] = {longest: "v"}
    validated(manifest)
    manifest["spec"]["nodePools"][0]["labels"] = {f"p{longest}": "v"}
    with pytest.raises(UserError, match=r"nodePools\[0\].labels: .* at most"):
        validated(manifest)


def test_a_node_pool_takes_fifty_taints():
    manifest = example("hypershift")
    taints = [DEDICATED | {"key": f"k{number}"} for number in range(51)]
    manifest["spec"]["nodePools"][0] |= {"taints": taints[:25], "startupTaints": taints[25:50]}
    validated(manifest)
    manifest["spec"]["nodePools"][0]["startupTaints"] = taints[25:]
    with pytest.raises(UserError, match="at most 50"):
        validated(manifest)


@on_the_rig
async def test_the_example_makes_a_node_pool_per_zone(run, rig):
    workers = example("hypershift")["spec"]["nodePools"][0] | {"replicas": 0, "version": "4.19.9"}
    mirrored = run.pool("mirrored", replicas=0)
    mirrored["config"] = mirrored["config"] | {"releaseImage": "mirror.example/ocp:1"}
    await created(run, workers, mirrored)
    other, *specs = [each["spec"] for each in await rig.api.items(rig.ours("nodepools"))]
    assert other["release"] == {"image": "mirror.example/ocp:1"}
    assert len({at(spec, "platform.aws.subnet.id") for spec in specs}) == 2
    for spec in specs:
        assert spec["release"] == {"image": "registry.example/ocp-release:4.19.9-multi"}
        assert (
            at(spec, "platform.aws.instanceType"),
            at(spec, "platform.aws.rootVolume.size"),
        ) == ("m6i.xlarge", 120)
        assert at(spec, "management.replace") == {"strategy": "OnDelete"}


@pytest.mark.long
@on_the_rig
async def test_a_change_to_the_hosted_cluster_is_rolled_by_the_operator(run, rig):
    [group] = (await created(run, run.pool("a"))).status.pools[0].groups
    await run.deploy(3)
    old = set(run.nodes())
    rig.pull_secret = "second"
    await rig.reconcile()
    await run.until(lambda: len(run.nodes()) == 2 and old.isdisjoint(run.nodes()))
    [successor] = (await run.reaches("Ready")).status.pools[0].groups
    assert (successor.revision, successor.name != group.name) == (group.revision, True)
    assert (rig.made, rig.peak, run.fewest_ready, run.undrained) == (4, 3, 2, [])


@on_the_rig
async def test_a_paused_node_pool_holds_the_rollout(run, rig):
    await created(run, run.pool("a", replicas=1))
    [name] = [each["metadata"]["name"] for each in await rig.api.items(rig.ours("nodepools"))]
    await rig.api.merge(rig.ours("nodepools", name), {"spec": {"pausedUntil": "true"}})
    await run.until(lambda: "to be unpaused" in run.resource().status.pools[0].waiting_for)
    await run.apply(run.pool("a", "new", replicas=1))
    await run.reaches("Progressing")
    assert rig.made == 1
    await rig.api.merge(rig.ours("nodepools", name), {"spec": {"pausedUntil": None}})
    await run.reaches("Ready")


@on_the_rig
async def test_an_in_place_pool_is_not_adopted(run, rig):
    await rig.make_foreign_pool("old", 0, "InPlace")
    assert "is InPlace" in await blocked(run, "InvalidSpec", run.pool("a", adopt=[{"name": "old"}]))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"nodePool": {"platform": {"type": "AWS"}, "management": {"upgradeType": "InPlace"}}},
            "InPlace is not",
        ),
        ({"nodePool": {"platform": {"type": "Agent"}}}, "machineType: cannot be mapped to Agent"),
        ({"zones": {}}, "us-east-1a cannot be mapped"),
        ({"zones": {"z": {"pausedUntil": "true"}}}, "zones.z.pausedUntil: is set by the operator"),
    ],
)
def test_what_cannot_be_mapped_is_refused(change, words):
    manifest = example("hypershift")
    manifest["spec"]["nodePools"][0]["config"] |= change
    with pytest.raises(UserError, match=words):
        validated(manifest)


@pytest.mark.parametrize(
    ("version", "words"),
    [("4.21.0", "tag is not version 4.21.0"), ("4.20", "^spec.version: .*give the full version")],
)
def test_a_version_that_would_not_reach_the_nodes_is_refused(version, words):
    manifest = example("hypershift")
    manifest["spec"]["version"] = "4.20.3"
    for image in ("mirror.example:5000/ocp@sha256:0a", "mirror.example/ocp:v4.20.3-multi"):
        manifest["spec"]["nodePools"][0]["config"]["releaseImage"] = image
        validated(manifest)
    manifest["spec"]["version"] = version
    with pytest.raises(UserError, match=words):
        validated(manifest)


@pytest.mark.parametrize("suffix", ["", "-multi", "-x86_64@sha256:0a"])
@pytest.mark.parametrize("release", ["4.21.0", "4.21.0-rc.1", "4.21.0-0.nightly-2026-01-02-0304"])
def test_a_tag_must_name_the_very_release(release, suffix):
    manifest = example("hypershift")
    manifest["spec"]["nodePools"][0]["config"]["releaseImage"] = f"m.example/o:{release}{suffix}"
    manifest["spec"]["version"] = release
    validated(manifest)
    for other in {"4.21.0", "4.21.0-rc.2"} - {release}:
        manifest["spec"]["version"] = other
        with pytest.raises(UserError, match="tag is not version"):
            validated(manifest)
