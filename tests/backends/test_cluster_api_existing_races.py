"""Removals from an existing MachineDeployment, in orders that the test chooses.

The rig fails any test in which a MachineSet chooses a Machine that has a node.
"""

import secrets

import pytest

from nodepoolset.backends.cluster_api.existing import shrinking
from nodepoolset.conformance.group_caller import GroupCaller
from nodepoolset.errors import RetryAfter
from tests.standins.cluster_api_controllers import (
    CONTROLLERS,
    DeploymentController,
    annotations_of,
    is_hooked,
    name_of,
)
from tests.support.deployments import Deployment, at_both_versions
from tests.support.rigs import on_the_rig

HOOK = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/nodepoolset"
NO_DRAIN = "machine.cluster.x-k8s.io/exclude-node-draining"


@pytest.fixture
def rig(make_rig):
    return make_rig("cluster-api")


async def with_two_sets(run):
    """One Machine of the old template, and one of the new."""
    web = await Deployment.define(run, 1)
    ours = await GroupCaller.start(run, "web")
    await ours.claim()
    await web.change_template("new", sizes=[1, 0])
    await ours.grow(["a"])
    await web.settles([1, 1])
    old, new = sorted((await ours.sees_running(2)).machines, key=lambda machine: machine.id)
    return web, ours, old, new


async def takes_another_look(web):
    """Until the operator has taken its next step from what the API server holds now."""
    real, look, steps = shrinking.advance, secrets.token_hex(4), []

    async def advance(fleet, unit):
        await real(fleet, unit)
        steps.append(annotations_of(unit.owner).get("look"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shrinking, "advance", advance)
        await web.annotate({"look": look})
        await web.run.until(lambda: look in steps or not any(map(is_hooked, web.machines)))


@at_both_versions
@on_the_rig
async def test_a_machine_of_a_later_set_goes_while_the_oldest_keeps_its_own(run, rig):
    web, ours, old, new = await with_two_sets(run)
    await ours.grow(["b"])
    await web.settles([1, 2])
    await ours.remove(new)
    await web.settles([1, 1])
    await web.change_template("newer", sizes=[1, 1, 0])
    [middle] = [m for m in (await ours.sees_running(2)).machines if m.id != old.id]
    await ours.remove(middle)
    await web.settles([1, 0, 0])
    assert (web.replicas, web.machines_of(0), rig.made) == (1, [old.id], 3)


@pytest.mark.long
@on_the_rig
async def test_a_revert_that_arrives_with_the_lower_replicas_costs_no_other_machine(run, rig):
    web, ours, old, new = await with_two_sets(run)

    def stall_once_lowered(before, after):
        if after and (before["spec"]["replicas"], after["spec"]["replicas"]) == (2, 1):
            rig.stall("machinedeployments")

    rig.interval = 0.3  # The controller must not be quicker than this test's watch.
    web.watches[0].listeners.append(stall_once_lowered)
    await ours.remove(old)
    await run.until(lambda: rig.stalled)
    await rig.change_template("web", "old")
    await takes_another_look(web)
    assert is_hooked(await rig.api.get(rig.path("machines", old.id)))
    rig.stall()
    await web.settles([0, 1])
    assert (web.machines_of(1), rig.made) == ([new.id], 2)


@on_the_rig
async def test_a_slow_reconcile_that_raises_the_set_again_costs_no_other_machine(run, rig):
    web, ours, old, new = await with_two_sets(run)
    await web.is_reconciled()
    rig.stall("machinedeployments")
    await web.annotate({"note": "makes the controller write its MachineSets"})
    stale = {each.kind: await rig.api.items(rig.path(each.kind)) for each in CONTROLLERS}
    await ours.remove(new)
    await run.until(lambda: shrinking.BARRIER in annotations_of(web.item) or web.replicas == 1)
    await takes_another_look(web)
    assert ((await rig.api.get(web.path))["spec"]["replicas"], web.sizes) == (2, [1, 0])

    ours.caller.crash()
    await DeploymentController(rig).sync(*stale["machinedeployments"], stale)
    await run.until(lambda: web.sizes == [1, 1])
    rig.stall()
    await web.is_reconciled()
    await ours.restarted()
    await web.settles([1, 0])
    assert (web.replicas, web.machines_of(0), rig.made) == (1, [old.id], 2)


@pytest.mark.long
@on_the_rig
async def test_a_request_that_preflight_holds_back_is_not_taken_back(run, rig):
    web, ours, old, new = await with_two_sets(run)
    await rig.fail_operations(True)
    await ours.grow(["b"])
    group = await ours.sees("the obstacle", lambda group: any(m.problem for m in group.machines))
    [request] = [each for each in group.machines if each.problem]
    assert "preflight check failed" in request.problem.message
    with pytest.raises(RetryAfter, match="only once Cluster API has created it"):
        await ours.caller.backend.remove("web", request)

    await ours.remove(new)  # Its MachineSet lacks a Machine, so this has to wait.
    await run.until(lambda: "WaitingForPreTerminateHook" in str(list(web.machines)))
    await takes_another_look(web)
    with pytest.raises(RetryAfter, match=f"the removal of Machine {new.id}"):
        await ours.caller.backend.restore("web", release=True)
    assert (web.replicas, web.sizes) == (3, [1, 2])
    await rig.fail_operations(False)
    await web.settles([1, 1])
    group = await ours.sees_running(2, without=new)
    assert {(m.id == old.id, m.token) for m in group.machines} == {(True, None), (False, "b")}


@pytest.mark.long
@on_the_rig
async def test_replicas_that_the_owner_has_lowered_are_not_lowered_again(run, rig):
    web, ours, old, new = await with_two_sets(run)
    rig.stall("machines")
    await ours.remove(old)
    await web.patch(replicas=1)
    rig.stall()
    await web.settles([0, 1])
    assert (web.replicas, web.machines_of(1)) == (1, [new.id])


@on_the_rig
async def test_the_marks_of_a_removal_that_never_deleted_are_taken_off(run, rig):
    web = await Deployment.define(run, 1)
    ours = await GroupCaller.start(run, "web")
    await ours.claim()
    [machine] = web.machines_of(0)
    theirs = {"machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach": "true"}
    await web.annotate_machine(machine, dict.fromkeys((HOOK, NO_DRAIN), "nodepoolset") | theirs)
    await ours.sees("a change", lambda group: group.existing.changed)
    await ours.restore()
    await run.until(lambda: not any(map(is_hooked, web.machines)))
    assert {name_of(each): annotations_of(each) for each in web.machines} == {machine: theirs}
