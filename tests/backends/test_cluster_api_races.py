"""Cluster API's controllers act late, and in an order that the test chooses."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from nodepoolset.backends.cluster_api.backend import ClusterApiBackend
from nodepoolset.cluster.api import CORE, POLICY, path
from nodepoolset.cluster.watch import Watch
from tests.standins.cluster_api import REAL_INTERVAL
from tests.standins.cluster_api_controllers import (
    UNINITIALIZED,
    annotations_of,
    is_deleting,
    name_of,
)
from tests.support.rigs import created, on_the_rig, restarted

HOOK = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/nodepoolset"
NO_DRAIN = "machine.cluster.x-k8s.io/exclude-node-draining"


@pytest.fixture
def rig(make_rig):
    return make_rig("cluster-api")


async def watched(run, kind):
    """The objects of that kind, as a view that stays current for as long as the rig runs."""
    watch = Watch(run.rig.api, run.rig.path(kind), dict)
    run.rig.tasks.start(watch.run())
    await run.until(lambda: watch.current)
    return watch.items.values()


def replicas(items):
    return [each["spec"]["replicas"] for each in items]


def is_settled(item):
    return item["status"]["observedGeneration"] == item["metadata"]["generation"]


@asynccontextmanager
async def until_called(owner, function, times=1):
    """Ends once the operator's calls of it have returned or raised that often."""
    real, ended = getattr(owner, function), asyncio.Semaphore(0)

    async def counted(*given):
        try:
            return await real(*given)
        finally:
            ended.release()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, function, counted)
        yield
        for _ in range(times):
            async with asyncio.timeout(60):
                await ended.acquire()


@on_the_rig
async def test_withdrawn_growth_waits_for_its_machine(run, rig):
    await created(run, run.pool("a", replicas=1))
    [working] = run.nodes()
    sets, machines = await watched(run, "machinesets"), await watched(run, "machines")
    deployments = await watched(run, "machinedeployments")
    marks = {"annotations": {"cluster.x-k8s.io/delete-machine": "yes"}}
    await rig.api.merge(rig.path("machines", working), {"metadata": marks})
    rig.stall("machinesets")
    await run.apply(run.pool("a", replicas=2))
    await run.until(lambda: replicas(sets) == [2])
    rig.stall("machinesets", "machinedeployments")
    async with until_called(ClusterApiBackend, "remove"):
        await run.apply(run.pool("a", replicas=1))
    async with restarted(run) as again:
        rig.stall("machinedeployments")
        await again.until(lambda: len(machines) == 2)
        rig.stall()
        await again.until(lambda: all(map(is_settled, [*deployments, *sets])))
        again.start_operator()
        await again.until(lambda: rig.faults or (replicas(sets), len(machines)) == ([1], 1))
    assert (rig.faults, [name_of(each) for each in machines]) == ([], [working])


@pytest.mark.long
@on_the_rig
async def test_growth_is_withdrawn_beside_unhealthy_nodes_at_the_real_pace(run, rig):
    await created(run, run.pool("a"))
    working, machines = set(run.nodes()), await watched(run, "machines")
    deployments = await watched(run, "machinedeployments")
    for node in working:
        pressure = [{"op": "replace", "path": "/status/conditions/0/status", "value": "True"}]
        await rig.api.patch(path(CORE, "nodes", node, "status"), pressure)
    rig.interval = REAL_INTERVAL
    await rig.set_cloud(bootTime="2s")
    await run.apply(run.pool("a", replicas=3))
    await run.until(lambda: replicas(deployments) == [3])
    await run.apply(run.pool("a"))
    await run.reaches("Ready")
    await run.until(lambda: len(machines) == 2)
    assert (rig.faults, replicas(deployments), run.undrained) == ([], [2], [])


@on_the_rig
async def test_the_hook_stays_until_the_deployment_has_seen_the_lower_replicas(run, rig):
    """Until then it may still pass on a larger number that it has read earlier."""
    await created(run, run.pool("a", replicas=1))
    [going] = run.nodes()
    deployments = await watched(run, "machinedeployments")
    [name] = map(name_of, deployments)
    rig.stall("machinedeployments")
    await run.apply(run.pool("a", replicas=2))
    await run.until(lambda: replicas(deployments) == [2])
    await rig.api.merge(rig.path("machines", going), {"metadata": {"annotations": {HOOK: ""}}})
    await rig.api.delete(rig.path("machines", going))
    await run.until(lambda: 'receipts":["' in str(list(deployments)))
    async with until_called(ClusterApiBackend, "_sync_units"):
        await rig.api.merge(
            rig.path("machinedeployments", name), {"metadata": {"labels": {"a": ""}}}
        )
    assert HOOK in annotations_of(await rig.api.get(rig.path("machines", going)))
    rig.stall()
    await run.until(lambda: going not in run.nodes())


async def delete_a_booting_machine(run, rig):
    """The hook holds it until the test lets the controllers go on."""
    machines = await watched(run, "machines")
    await rig.set_cloud(bootTime="1h")
    await run.apply(run.pool("a", replicas=1))
    run.start_operator()
    await run.until(lambda: any("providerID" in each["spec"] for each in machines))
    rig.stall("machinedeployments")
    await run.apply(run.pool("a", replicas=0))
    await run.until(lambda: "WaitingForPreTerminateHook" in str(list(machines)))
    [machine] = machines
    return name_of(machine), machines


@on_the_rig
async def test_a_node_that_joins_after_its_machine_was_deleted_is_drained_first(run, rig):
    late, machines = await delete_a_booting_machine(run, rig)
    async with restarted(run) as again:
        await rig.set_cloud(bootTime="0s")
        await again.until(lambda: (n := again.node(f"fake://{late}")) and not n.taints)
        labels = {"app": "held"}
        pod = {"nodeName": late, "containers": [{"name": "a", "image": "a"}]}
        pods = path(CORE, "pods", namespace=rig.namespace)
        owner = await rig.api.get(path(CORE, "secrets", "prod-kubeconfig", namespace=rig.namespace))
        owner = {"name": name_of(owner), "uid": owner["metadata"]["uid"], "controller": True}
        owners = [owner | {"apiVersion": "v1", "kind": "Secret"}]
        metadata = {"name": "held", "labels": labels, "ownerReferences": owners}
        metadata["annotations"] = {"nodepoolset.dev/evict": "true"}  # it has no other node
        await rig.api.create(pods, {"metadata": metadata, "spec": pod})
        pdbs = path(POLICY, "poddisruptionbudgets", namespace=rig.namespace)
        budget = {"selector": {"matchLabels": labels}, "minAvailable": 1}
        await rig.api.create(pdbs, {"metadata": {"name": "held"}, "spec": budget})

        sets = await watched(again, "machinesets")
        rig.stall()
        again.start_operator()
        await again.until(lambda: not machines or again.node(f"fake://{late}").unschedulable)
        await again.until(lambda: replicas(sets) == [0] and all(map(is_settled, sets)))
        async with until_called(ClusterApiBackend, "_sync_units", times=2):
            for value in "ab":
                marks = {"metadata": {"annotations": {"poke": value}}}
                await rig.api.merge(rig.path("machinesets", name_of(*sets)), marks)
        marks = annotations_of(await rig.api.get(rig.path("machines", late)))
        assert (HOOK in marks, NO_DRAIN in marks) == (True, False)

        await rig.api.delete(f"{pdbs}/held")
        await again.until(lambda: not machines)
        assert again.undrained == []


@on_the_rig
async def test_a_node_is_not_available_until_cluster_api_has_initialized_it(run, rig):
    await rig.set_cloud(bootTime="1h")
    machines = await watched(run, "machines")
    await run.apply(run.pool("a", replicas=1), progressDeadline="2s")
    run.start_operator()
    await run.until(lambda: any("providerID" in each["spec"] for each in machines))
    rig.stall("machines")
    await rig.set_cloud(bootTime="0s")
    await run.until(lambda: UNINITIALIZED["key"] in str(run.resource().status.pools))
    assert run.resource().status.phase != "Ready"
    rig.stall()
    await run.reaches("Ready")


@on_the_rig
async def test_a_cluster_that_is_being_deleted_gets_nothing_new_and_is_not_held_up(run, rig):
    _, machines = await delete_a_booting_machine(run, rig)
    deployments, at = await watched(run, "machinedeployments"), rig.path("clusters", "prod")
    [first] = map(name_of, deployments)
    await rig.api.patch(at, [{"op": "add", "path": "/metadata/finalizers/-", "value": "a.b/c"}])
    await rig.api.delete(at)
    await run.until(lambda: all(map(is_deleting, deployments)))
    rig.stall()
    await run.until(lambda: not machines and first not in map(name_of, deployments))
    await run.apply(run.pool("a", "new"))
    assert "Cluster prod is being deleted" in (await run.blocker("ProviderError")).message
    assert (list(deployments), (await rig.api.get(at))["metadata"]["finalizers"]) == ([], ["a.b/c"])


@on_the_rig
async def test_a_paused_cluster_gets_nothing_new(run, rig):
    await rig.api.merge(rig.path("clusters", "prod"), {"spec": {"paused": True}})
    async with until_called(ClusterApiBackend, "ensure"):
        await run.apply(run.pool("a", replicas=0))
        run.start_operator()
    assert await rig.api.items(rig.path("machinedeployments")) == []
    assert len(await rig.api.items(rig.templates())) == 1
    assert "Cluster prod is paused" in (await run.blocker("ProviderError")).message
    await rig.api.merge(rig.path("clusters", "prod"), {"spec": {"paused": False}})
    await run.reaches("Ready")
