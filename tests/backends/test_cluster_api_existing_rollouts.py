"""Whole rollouts of existing MachineDeployments, with the real operator."""

import pytest

from nodepoolset.api import names
from nodepoolset.cluster.api import OURS, path
from tests.standins.cluster_api_controllers import is_deleting
from tests.support.deployments import Deployment
from tests.support.rigs import blocked, created, on_the_rig

pytestmark = pytest.mark.long

NO_SURGE = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}


@pytest.fixture
def rig(make_rig):
    return make_rig("cluster-api")


def pool(web, **fields):
    return {"name": "a", "existing": [web.name], **fields}


async def ends_with(web, image, size=2):
    await web.run.until(lambda: web.images == [image] * size and len(web.machines) == size)
    await web.run.reaches("Ready")
    assert (web.replicas, web.run.undrained) == (size, [])


async def delete_the_set(run):
    await run.admin.delete(path(OURS, names.PLURAL, run.name, namespace=run.name))
    await run.until(lambda: run.resource() is None)


@on_the_rig
async def test_a_rollout_surges_and_survives_a_crash_after_each_write(run, rig):
    web = await Deployment.define(run, 2)
    await run.apply(pool(web))
    run.start_operator(crashing=True)
    await run.reaches("Ready")
    await run.deploy(2)
    await rig.change_template(web.name, "new")
    await ends_with(web, "new")
    assert (rig.made, rig.peak) == (4, 3)
    assert run.fewest_ready >= 1
    assert run.crashes >= 12


@on_the_rig
async def test_a_second_change_replaces_the_broken_machine_of_the_first(run, rig):
    web = await Deployment.watch(run, await rig.define_in_topology("web", 2))
    await created(run, pool(web))
    await rig.change_template(web.name, "broken")
    await run.until(lambda: len(run.nodes()) == 3)
    assert web.images == ["broken", "old", "old"]
    await rig.change_template(web.name, "new")
    await ends_with(web, "new")
    assert (rig.made, rig.peak) == (5, 3)


@on_the_rig
async def test_a_topology_that_sets_the_replicas_is_rolled_without_surge(run, rig):
    web = await Deployment.watch(run, await rig.define_fixed_group("web", 2))
    sizes = set()
    web.watches[0].listeners.append(lambda *_: sizes.add(web.replicas))
    message = await blocked(run, "GroupRefused", pool(web))
    assert "cannot surge, because the topology of Cluster prod sets its replicas" in message
    assert "Use RollingUpdate with maxSurge: 0" in message
    await run.apply(pool(web, updateStrategy=NO_SURGE))
    await run.reaches("Ready")
    await run.deploy(2)
    rig.stall("machines")
    await rig.change_template(web.name, "new")
    await run.until(lambda: any(map(is_deleting, web.machines)))
    await run.kill_operator()
    rig.stall()
    await run.until(lambda: "WaitingForPreTerminateHook" in str(list(web.machines)))
    run.start_operator()
    await ends_with(web, "new")
    assert (rig.made, rig.peak, sizes) == (4, 2, {2})
    assert run.fewest_ready >= 1
    await delete_the_set(run)
    await run.until(lambda: not web.marks)


@on_the_rig
async def test_a_set_that_is_deleted_in_mid_rollout_gives_the_surge_back(run, rig):
    web = await Deployment.define(run, 2)
    old = web.machines_of(0)
    await created(run, pool(web))
    await rig.change_template(web.name, "broken")
    await run.until(lambda: len(run.nodes()) == 3)
    await delete_the_set(run)
    await web.settles([2, 0])
    await run.until(lambda: not web.marks)
    assert (web.replicas, web.machines_of(0)) == (2, old)
    await rig.api.delete(web.path)
    await run.until(lambda: not web.machines)


@on_the_rig
async def test_a_rollout_waits_for_preflight_and_follows_a_new_failure_domain(run, rig):
    web = await Deployment.define(run, 1)
    await created(run, pool(web))
    await rig.fail_operations(True)
    await web.patch(template={"spec": {"failureDomain": rig.zones[1]}})
    assert "preflight check failed" in (await run.blocker("ProviderError")).message
    assert len(web.machines) == 1
    await rig.fail_operations(False)
    await web.settles([0, 1])
    await ends_with(web, "old", size=1)
    assert ([node.labels[names.ZONE_LABEL] for node in run.nodes().values()], rig.peak) == (
        [rig.zones[1]],
        2,
    )
