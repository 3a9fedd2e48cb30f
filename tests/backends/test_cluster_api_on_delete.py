"""The stand-in under OnDelete, with no operator. Each test states what upstream's source does."""

import pytest

from tests.standins.cluster_api_controllers import annotations_of, is_deleting, name_of
from tests.support.deployments import Deployment, at_both_versions
from tests.support.rigs import on_the_rig

OTHER_HOOK = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/other"


@pytest.fixture
def rig(make_rig):
    return make_rig("cluster-api")


@at_both_versions
@on_the_rig
async def test_growth_goes_to_the_current_set_and_a_decrement_hits_the_oldest(run, rig):
    web = await Deployment.define(run, 2)
    await web.change_template("new", sizes=[2, 0])
    await web.patch(replicas=3)
    await web.settles([2, 1])
    await web.change_template("newer", sizes=[2, 1, 0])
    first, second = web.machines_of(0)
    await web.annotate_machine(*web.machines_of(1), {"cluster.x-k8s.io/delete-machine": "yes"})
    await web.patch(replicas=2)
    await web.settles([1, 1, 0])
    assert rig.faults.pop() == f"the MachineSet chose {first}, which has a node"

    await web.change_template("old", sizes=[1, 1, 0])
    await web.patch(replicas=3)
    await web.settles([2, 1, 0])
    assert second in web.machines_of(0)


@at_both_versions
@on_the_rig
async def test_a_deleted_machine_is_replaced_by_the_current_set_once_it_is_gone(run, rig):
    web = await Deployment.define(run, 2)
    await web.change_template("new", sizes=[2, 0])
    going, _ = web.machines_of(0)
    await web.annotate_machine(going, {OTHER_HOOK: ""})
    await rig.api.delete(rig.path("machines", going))
    await run.until(lambda: any(map(is_deleting, web.machines)))
    await web.is_reconciled()
    assert web.sizes == [1 if rig.serves_v1beta1 else 2, 0]
    await web.annotate_machine(going, {OTHER_HOOK: None})
    await web.settles([1, 1])


@on_the_rig
async def test_the_topology_takes_back_its_replicas_and_leaves_other_annotations(run, rig):
    web = await Deployment.watch(run, await rig.define_fixed_group("web", 1))
    rig.stall("machinedeployments")
    patch = {"metadata": {"annotations": {"a": "b"}}, "spec": {"replicas": 2}}
    generation = (await rig.api.merge(web.path, patch))["metadata"]["generation"]
    await run.until(lambda: web.item["metadata"]["generation"] > generation)
    assert (name_of(web.item), web.replicas) == ("prod-web-x7k2p", 1)
    assert annotations_of(web.item) == {"a": "b"}
