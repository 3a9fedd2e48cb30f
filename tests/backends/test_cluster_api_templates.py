"""The objects that make a Cluster API group: what they hold, and what a refusal leaves behind."""

import json

import pytest

from nodepoolset.api import names
from nodepoolset.backends.cluster_api import backend
from nodepoolset.cluster.api import CORE, path
from nodepoolset.cluster.watch import Watch
from nodepoolset.cluster.wire import node_of
from tests.standins import kubeadm
from tests.standins.cluster_api import INFRASTRUCTURE, capi
from tests.standins.cluster_api_webhooks import webhooks
from tests.support.crds import schemaless
from tests.support.release import Release, with_token
from tests.support.rigs import blocked, created, on_the_rig

TEAM = {"key": "team", "value": "x", "effect": "NoExecute"}
SLOW = {"key": "slow", "effect": "NoSchedule"}


@pytest.fixture
def rig(make_rig, request):
    rig = make_rig("cluster-api")
    if "released_rbac" in request.fixturenames:
        rig.operator_kubeconfig = request.getfixturevalue("released_rbac")
    rig.installed, rig.serves_v1beta1 = [], getattr(request, "param", None) == "v1beta1"
    yield rig
    for name in rig.installed:
        rig.sandbox.kubectl("delete", name)


@pytest.fixture
def released_rbac(sandbox, operator_kubeconfig):
    """The first release's chart had no rule for bootstrap templates or MachineHealthChecks."""
    name = "released-cluster-api"
    roles = json.loads(sandbox.kubectl("get", "clusterroles", "-ojson").stdout)["items"]
    rules = [
        rule
        for role in roles
        if role["metadata"]["name"].startswith("nodepoolset")
        for rule in role["rules"]
        if not {"kubeadmconfigtemplates", "machinehealthchecks"} & {*rule["resources"]}
    ]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "rules": rules}
    sandbox.kubectl("create", "-f-", stdin=json.dumps(role | {"metadata": {"name": name}}))
    sandbox.kubectl("create", "serviceaccount", name)
    subject = f"--serviceaccount=default:{name}"
    sandbox.kubectl("create", "clusterrolebinding", name, f"--clusterrole={name}", subject)
    token, file = Release(sandbox, "default").token(name), sandbox.directory / name
    file.write_text(with_token(sandbox.kubeconfig.read_text(), token))
    return file


def install(rig, crd):
    rig.sandbox.kubectl("apply", "--server-side", "-f-", stdin=json.dumps(crd))
    rig.installed.append(f"crd/{crd['metadata']['name']}")
    rig.sandbox.kubectl("wait", "--for=condition=Established", rig.installed[-1])


async def names_in(rig, *collections):
    return [each["metadata"]["name"] for at in collections for each in await rig.api.items(at)]


def with_webhooks(rig):
    return webhooks(rig.api, rig.path("machinedeployments"), rig.namespace)


@on_the_rig
async def test_a_node_registers_with_the_labels_and_taints_of_its_pool(run, rig):
    first_seen = {}
    nodes = Watch(rig.api, path(CORE, "nodes"), node_of)
    nodes.listeners.append(lambda _, node: node and first_seen.setdefault(node.name, node))
    run.tasks.start(nodes.run())
    await run.until(lambda: nodes.current)

    async def joins_with(**fields):
        before = set(run.nodes())
        await run.apply(run.pool("a", replicas=len(before) + 1, **fields))
        await run.reaches("Ready")
        await run.until(lambda: run.nodes().keys() & first_seen.keys() - before)
        [node] = [first_seen[name] for name in run.nodes().keys() - before]
        assert node.labels.get(names.POOL_LABEL) == "a"
        taints = {taint.key for taint in node.taints} & {"team", "slow"}
        return node.labels.get("tier"), node.labels.get("own"), taints

    async with with_webhooks(rig):
        run.start_operator()
        labels = {"tier": "web", "node-role.kubernetes.io/web": ""}
        assert await joins_with(labels=labels, taints=[TEAM]) == ("web", None, {"team"})
        await kubeadm.make_template(rig.api, rig.namespace, "join", **{"node-labels": "own=1"})
        more = await joins_with(labels={"tier": "db"}, taints=[TEAM, SLOW])
        assert more == ("db", "1", {"team", "slow"})
        await run.apply(run.pool("a"))
        await run.reaches("Ready")
        assert await joins_with() == (None, "1", set())
    assert not any(t.key in ("team", "slow") for n in run.nodes().values() for t in n.taints)
    assert (rig.made, len(await names_in(rig, rig.path("machinesets")))) == (3, 1)


@on_the_rig
async def test_a_group_at_rest_follows_its_bootstrap_template_and_outlives_it(run, rig):
    copies = Watch(rig.api, kubeadm.templates(rig.namespace), lambda each: str(each["spec"]))
    run.tasks.start(copies.run())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "_REFRESH_EVERY", 0.2)
        await created(run, run.pool("a", replicas=0))
        await kubeadm.make_template(rig.api, rig.namespace, "join", v="edited")
        await run.until(lambda: ["edited" in each for each in copies.items.values()] == [True] * 2)
    await rig.api.delete(kubeadm.templates(rig.namespace, "join"))
    await run.apply(run.pool("a", replicas=1))
    await run.reaches("Ready")
    assert rig.made == 1


@on_the_rig
async def test_a_refused_group_leaves_nothing_behind(run, rig):
    crd = json.loads(schemaless(f"{INFRASTRUCTURE}/v1beta1", "GCPMachineTemplate"))
    schema = {"type": "string"}
    for field in ("image", "spec", "template", "spec"):
        schema = {"type": "object", "properties": {field: schema}}
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema
    install(rig, crd)
    gcp = path(f"apis/{INFRASTRUCTURE}/v1beta1", "gcpmachinetemplates", namespace=rig.namespace)
    source = {"apiVersion": f"{INFRASTRUCTURE}/v1beta1", "kind": "GCPMachineTemplate"}
    await rig.api.create(gcp, source | {"metadata": {"name": "gcp"}, "spec": {}})

    mistakes = {
        "{{ .random }} is missing": {"machineDeployment": {"machineNaming": {"template": "a"}}},
        'unknown field "spec.template.spec.preemtible"': {
            "infrastructureTemplate": {"kind": "GCPMachineTemplate", "name": "gcp"},
            "infrastructure": {"preemtible": True},
        },
        "machineDeployment.typo: is not a known field": {"machineDeployment": {"typo": 1}},
        "there is no KubeadmConfigTemplate typo": {"bootstrapTemplate": {"name": "typo"}},
    }
    places = (rig.path("machinedeployments"), rig.templates(), gcp)
    async with with_webhooks(rig):
        run.start_operator()
        for words, mistake in mistakes.items():
            pool = run.pool("a", replicas=0)
            await run.apply(pool | {"config": pool["config"] | mistake})
            await run.until(lambda words=words: words in str(run.resource()))
            left = await names_in(rig, *places, kubeadm.templates(rig.namespace))
            assert left == ["base", "gcp", "join"]


async def old_pool_with_a_health_check(rig):
    api_version = capi("Machine", {}, {})["apiVersion"]
    install(rig, json.loads(schemaless(api_version, "MachineHealthCheck")))
    await rig.make_foreign_pool("old", 0)
    for name, labels, timeout in (
        ("all", {}, 900),
        ("quick", {"cluster.x-k8s.io/deployment-name": "old"}, 60),
        ("other", {"cluster.x-k8s.io/deployment-name": "other"}, 30),
    ):
        spec = {"clusterName": "prod", "selector": {"matchLabels": labels}}
        spec["checks"] = {"nodeStartupTimeoutSeconds": timeout}
        check = rig.as_served(capi("MachineHealthCheck", {"name": name}, spec))
        await rig.api.create(rig.path("machinehealthchecks"), check)


@pytest.mark.long
@pytest.mark.parametrize("rig", ["v1beta1", "v1beta2"], indirect=True)
@on_the_rig
async def test_adoption_waits_until_the_health_check_covers_the_successor(run, rig):
    async with with_webhooks(rig):
        await old_pool_with_a_health_check(rig)
        pool = run.pool("a", replicas=0, adopt=[{"name": "old"}])
        message = await blocked(run, "AdoptionMismatch", pool)
        assert message.count("MachineHealthCheck") == 1
        assert "MachineHealthCheck quick" in message
        assert "selector to health-check=old" in message

        labels = {"health-check": "old"}
        labelled = {"template": {"metadata": {"labels": labels}}}
        await rig.api.merge(rig.path("machinedeployments", "old"), {"spec": labelled})
        selector = {"matchLabels": labels | {"cluster.x-k8s.io/deployment-name": None}}
        await rig.api.merge(
            rig.path("machinehealthchecks", "quick"), {"spec": {"selector": selector}}
        )
        pool["config"] |= {"machineDeployment": labelled}
        await run.apply(pool)
        assert [g.name for g in (await run.reaches("Ready")).status.pools[0].groups] == ["old"]
        await run.apply(pool | {"image": "new"})
        await run.reaches("Ready")
        [successor] = await rig.api.items(rig.path("machinedeployments"))
        assert labels.items() < successor["spec"]["template"]["metadata"]["labels"].items()


@pytest.mark.long
@pytest.mark.usefixtures("released_rbac")
@on_the_rig
async def test_the_released_permissions_still_adopt_and_roll(run, rig):
    await old_pool_with_a_health_check(rig)
    adopt = [{"name": "old", "replace": True}]
    await created(run, run.pool("a", "new", replicas=1, taints=[TEAM], adopt=adopt))
    await run.until(lambda: ["team" in str(n.taints) for n in run.nodes().values()] == [True])
    assert await names_in(rig, kubeadm.templates(rig.namespace)) == ["join"]
    assert "old" not in await names_in(rig, rig.path("machinedeployments"))


@on_the_rig
async def test_a_group_that_another_set_released_is_adopted_with_its_taints(run, rig):
    await created(run, run.pool("a", replicas=0, taints=[TEAM]))
    await run.tasks.cancel()
    [name] = await names_in(rig, rig.path("machinedeployments"))
    released = {"metadata": {"labels": {names.SET_LABEL: None}}}
    await rig.api.merge(rig.path("machinedeployments", name), released)
    again = type(run)(rig, run.admin, run.operator)
    await again.apply(run.pool("b", replicas=0, adopt=[{"name": name}]), name="next")
    again.start_operator("next")
    message = (await again.blocker("AdoptionMismatch", "next")).message
    await again.tasks.cancel()
    assert "differs from the spec: it has the taint team:NoExecute. " in message
