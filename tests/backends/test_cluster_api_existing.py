"""What the backend reports of existing MachineDeployments, and the conformance suite for them."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from nodepoolset.backends.cluster_api.existing.deployment import revision_of
from nodepoolset.backends.cluster_api.existing.size_owner import why_fixed
from nodepoolset.backends.documents import merged
from nodepoolset.conformance import ExistingConformance
from nodepoolset.conformance.group_caller import GroupCaller
from nodepoolset.controller.validation import validated
from nodepoolset.errors import Failed, RetryAfter, UserError
from tests.standins.cluster_api import MAX_SIZE, MIN_SIZE, ClusterApiRig
from tests.standins.cluster_api_topology import apply_as
from tests.standins.cluster_api_webhooks import webhooks
from tests.support.deployments import Deployment
from tests.support.rigs import blocked, example, on_the_rig

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


@pytest.fixture
def rig(make_rig):
    return make_rig("cluster-api")


@pytest.mark.long
class TestConformance(ExistingConformance):
    @pytest.fixture
    def rig(self, rig):
        """Only a group with no zones has the name of its MachineDeployment."""
        template = rig.template
        rig.template = lambda image: template(image) | {"zones": []}
        return rig


def manifest(*, v1beta1=False, **template):
    rig = object.__new__(ClusterApiRig)
    rig.serves_v1beta1 = v1beta1
    return merged(rig.manifest("web", "old"), {"spec": {"template": template}})


def test_the_revision_changes_with_exactly_the_fields_that_cluster_api_compares():
    different = [
        {},
        {"version": "v1.34.0"},
        {"failureDomain": "other"},
        {"infrastructureRef": {"name": "new"}},
        {"infrastructureRef": {"kind": "OtherMachineTemplate"}},
        {"bootstrap": {"configRef": {"name": "new"}}},
        {"bootstrap": {"configRef": None, "dataSecretName": "a"}},
        {"bootstrap": {"configRef": None, "dataSecretName": "b"}},
    ]
    assert len({revision_of(manifest(spec=each)) for each in different}) == len(different)
    alike = [
        manifest(),
        manifest(v1beta1=True),
        manifest(v1beta1=True, spec={"infrastructureRef": {"namespace": "a"}}),
        manifest(metadata={"labels": {"a": "b"}}),
        manifest(spec={"deletion": {"nodeDrainTimeoutSeconds": 5}, "minReadySeconds": 5}),
    ]
    assert set(map(revision_of, alike)) == {"v1.33.0:ee1e7f"}  # users have it in their history


def managed(manager, operation, field="f:replicas"):
    entry = {"manager": manager, "operation": operation, "fieldsV1": {"f:spec": {field: {}}}}
    return {"managedFields": [entry]}


def last_applied(**spec):
    return {"annotations": {LAST_APPLIED: json.dumps({"spec": spec})}}


@pytest.mark.parametrize(
    ("metadata", "writer"),
    [
        (managed("kustomize-controller", "Apply"), "the field manager kustomize-controller"),
        (managed("kubectl", "Apply"), "the field manager kubectl"),
        (managed("helm", "Update"), "the field manager helm"),
        (last_applied(replicas=0), "the manifest that was last applied to it"),
        ({"annotations": {MIN_SIZE: "1", MAX_SIZE: "3"}}, "the cluster autoscaler"),
        (managed("kustomize-controller", "Apply", "f:template"), ""),
        (managed("kubectl", "Update"), ""),
        (managed("nodepoolset", "Apply"), ""),
        (last_applied(clusterName="prod"), ""),
        ({"annotations": {LAST_APPLIED: "{"}}, ""),
    ],
)
def test_who_else_sets_the_replicas(metadata, writer):
    why = why_fixed({"metadata": metadata}, {}) or ""
    assert why.partition(" sets its replicas")[0] == writer


def test_hypershift_has_no_existing():
    body = example("cluster-api-existing")
    assert validated(body).spec.existing_groups
    body["spec"]["backend"]["name"] = "hypershift"
    with pytest.raises(UserError, match="existing: backend hypershift does not support it"):
        validated(body)


@on_the_rig
async def test_git_hands_the_replicas_over_as_the_docs_say(run, rig):
    at, template = rig.path("machinedeployments", "web"), await rig.template_with("old")
    async with webhooks(rig.api, rig.path("machinedeployments"), rig.namespace):
        await apply_as(rig.api, "kustomize-controller", at, rig.manifest("web", template, 2))
        ours = await GroupCaller.start(run, "web")
        assert "kustomize-controller" in (await ours.claim()).existing.why_fixed
        with pytest.raises(Failed, match="cannot grow, because the field manager"):
            await ours.grow(["a"])

        body = rig.manifest("web", template)
        await rig.api.apply(at, body | {"spec": {"replicas": 2}})
        stored = await apply_as(rig.api, "kustomize-controller", at, body)
        assert stored["spec"]["replicas"] == 2
        group = await ours.sees("a free size", lambda group: group.existing.fixed_size is None)
        assert group.existing.claimed


@on_the_rig
async def test_what_is_refused_and_what_is_waited_for(run, rig):
    web = await Deployment.define(run, 1)
    ours = await GroupCaller.start(run, "web")
    await ours.claim()
    [machine] = (await ours.sees_running(1)).machines
    backend = ours.caller.backend

    async def holds(words):
        await ours.sees(words, lambda group: words in (group.hold or ""))
        for call in (backend.grow("web", rig.zones[0], ["a"]), backend.remove("web", machine)):
            with pytest.raises(RetryAfter, match=words):
                await call

    await web.patch(template={"spec": {"infrastructureRef": {"name": "typo"}}})
    await holds("a MachineSet for the template")
    await rig.change_template("web", "old")
    await web.patch(paused=True)
    await holds("MachineDeployment web to be unpaused")

    await web.patch(paused=None, rollout={"strategy": {"type": "RollingUpdate"}})
    group = await ours.sees("a refusal", lambda group: group.existing.refusal)
    assert "Set rollout.strategy.type to OnDelete" in group.existing.refusal
    with pytest.raises(Failed, match="its strategy is RollingUpdate"):
        await backend.remove("web", machine)

    await ours.restore(release=True)
    await web.patch(clusterName="other", rollout={"strategy": {"type": "OnDelete"}})
    with pytest.raises(Failed, match="it belongs to Cluster other"):
        await backend.claim("web", "a")
    await run.until(lambda: web.item["spec"]["clusterName"] == "other")
    assert (web.marks, web.replicas, web.machines_of(0)) == (set(), 1, [machine.id])


@on_the_rig
async def test_a_claimed_deployment_cannot_be_adopted(run, rig):
    await (await GroupCaller.start(run, await rig.define_group("web", 0), of_set="rival")).claim()
    message = await blocked(run, "InvalidSpec", run.pool("a", adopt=[{"name": "web"}]))
    assert f"web belongs to NodePoolSet {run.name}/rival" in message


@on_the_rig
async def test_rollout_after_outdates_machines_and_a_revert_brings_the_revision_back(run, rig):
    web = await Deployment.define(run, 1)
    ours = await GroupCaller.start(run, "web")
    first = await ours.sees_running(1)
    await web.change_template("new", sizes=[1, 0])
    await ours.sees("a new revision", lambda group: group.revision != first.revision)
    await web.change_template("old", sizes=[1, 0])
    await ours.sees("the revert", lambda group: group == first)

    born = datetime.fromisoformat(web.sets[0]["metadata"]["creationTimestamp"])
    after = born + timedelta(seconds=1)
    await run.until(lambda: datetime.now(UTC) > after)
    await web.patch(rollout={"after": f"{after:%Y-%m-%dT%H:%M:%SZ}"})
    group = await ours.sees("drift", lambda group: group.machines[0].drifted)
    assert (group.revision, group.hold) == (first.revision, None)
