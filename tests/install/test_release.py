"""helm install, upgrade and uninstall, on a real API server."""

import json
import shutil
from contextlib import closing

import pytest

from nodepoolset.api import names
from nodepoolset.backends.fake.resources import BEHAVIOR_ANNOTATION, TAINT
from tests.support.client import Client
from tests.support.manifests import pool, pool_set
from tests.support.release import CHART, Release
from tests.support.replica import leads
from tests.support.site import Site
from tests.support.witness import is_ready, label

pytestmark = pytest.mark.long

FAKE = {"fakeCloud": {"enabled": True}}
CRD = "crd/nodepoolsets.nodepoolset.dev"


def test_install_roll_upgrade_and_uninstall(bare, tmp_path):
    bare.kubectl("create", "namespace", "ops")
    bare.kubectl("label", "namespace", "ops", "pod-security.kubernetes.io/enforce=restricted")
    earlier = shutil.copytree(CHART, tmp_path / "earlier")
    crd = earlier / "generated/nodepoolsets.yaml"
    crd.write_text(crd.read_text().replace("- nps\n", "- old\n"))
    release = Release(bare, "ops")
    release.helm("install", chart=earlier)
    assert bare.kubectl("get", "crd", "-oname").stdout.count("\n") == 2

    release.helm("upgrade", **FAKE, trustedNamespaces=["team"])
    assert release.get(CRD)["spec"]["names"]["shortNames"] == ["nps"]
    # The restricted profile lets both Deployments make their pods.
    bare.processes.wait_for("the pods", lambda: len(release.get("pods")["items"]) == 3)
    release.start("cloud", "nodepoolset-fake-cloud")
    release.start("operator")
    with closing(Client(bare.kubeconfig)) as client:
        site, stranger = Site(bare, client, "team"), Site(bare, client, "stranger")
        stranger.apply(pool_set("a"))
        stranger.wait_for_blocker("InvalidSpec", "may not use the operator's own cluster")
        site.create(pool_set("a", "b"))
        site.deploy("web", 4, budget={"maxUnavailable": 1})
        site.update(image="v2")
        site.finish()
        assert (site.witness().fewest_ready, site.witness().undrained) == ({"web": 3}, [])
        assert stranger.machines() == []
        bare.processes.wait_for(
            "the history", lambda: site.kubectl("get", "controllerrevisions").stdout
        )
        assert site.condition("HistoryUnavailable") is None
        assert [pod["spec"].get("nodeName") for pod in release.get("pods")["items"]] == [None] * 3

        release.stop("operator")
        release.stop("cloud")
        release.helm("uninstall")
        assert len(release.get("nodes")["items"]) == 4
        assert (
            release.get("nodepoolsets", "--all-namespaces")["items"][1]["status"]["phase"]
            == "Ready"
        )
        assert bare.kubectl("get", "crd", "-oname").stdout.count("\n") == 5
        assert "nodepoolset" not in bare.kubectl("get", "clusterroles,deploy", "-A").stdout


def test_the_operator_drains_the_nodes_that_it_runs_on(bare):
    release = Release(bare, "ops")
    tolerant = [{"key": TAINT, "operator": "Exists"}]
    values = {"tolerations": tolerant, "watchNamespaces": ["ops"]}
    # A pod ends only once its process has.
    values["podAnnotations"] = {BEHAVIOR_ANNOTATION: "NeverStops"}
    release.helm("install", "--create-namespace", **FAKE, **values)
    release.start("cloud", "nodepoolset-fake-cloud")
    bare.kubectl("-n", "ops", "scale", "deployment/nodepoolset-fake-cloud", "--replicas=0")
    release.start("first")
    with closing(Client(bare.kubeconfig)) as client:
        site = Site(bare, client, "ops")
        site.create(pool_set(pool("a", 2)))

        def replicas():
            ours = (p for p in site.pods() if label(p, "app.kubernetes.io/component") == "operator")
            return {pod["metadata"]["name"] for pod in ours if is_ready(pod)}

        site.wait_until(lambda: len(replicas()) == 2)
        release.stop("first")
        started = replicas()
        for name in replicas():
            release.start(name)
        site.update(image="v2")
        while not site.is_at("Ready"):
            wanted, running = replicas(), release.running - {"cloud"}
            for name in running - wanted:
                release.stop(name)
                site.kubectl("delete", "pod", name, "--force")
            for name in wanted - running:
                release.start(name)
            started |= wanted
            site.wait_until(lambda had=wanted: replicas() != had or site.is_at("Ready"))
        site.finish()
        assert sum(leads(bare, name) for name in started) >= 2
        assert (site.witness().peak_machines, site.witness().undrained) == (3, [])


def test_the_cpu_floor_raises_pods_with_anti_affinity_and_lowers_none(bare):
    floor = {"enabled": True, "namespaces": ["default"]}
    Release(bare, "default").helm("install", autopilot={"cpuFloorPolicy": floor})
    term = {"topologyKey": names.HOSTNAME_LABEL, "labelSelector": {}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}

    def admitted(*resources, namespace="default", **spec):
        containers = [
            {"name": f"c{n}", "image": "x", "resources": r} for n, r in enumerate(resources)
        ]
        spec = {"containers": containers, "affinity": apart, **spec}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "x"}, "spec": spec}
        dry_run = ("create", "-n", namespace, "--dry-run=server", "-ojson", "-f-")
        result = bare.kubectl(*dry_run, stdin=json.dumps(pod))
        assert result.returncode == 0 or "not yet synced" in result.stderr, result.stderr
        return result.stdout and [
            c["resources"] for c in json.loads(result.stdout)["spec"]["containers"]
        ]

    def asks(cpu, **more):
        return {"requests": {"cpu": cpu, **more}}

    bare.processes.wait_for("the policy", lambda: admitted({}) == [asks("500m")])
    assert admitted(asks("0.1", memory="1Gi")) == [asks("500m", memory="1Gi")]
    assert admitted(asks("100m"), asks("150m")) == [asks("350m"), asks("150m")]
    assert admitted({"limits": {"cpu": "200m"}}) == [{"limits": {"cpu": "500m"}, **asks("500m")}]
    roomy = {"limits": {"cpu": "2", "memory": "1Gi"}}
    assert admitted(roomy | asks("1m", memory="1Gi")) == [roomy | asks("500m", memory="1Gi")]
    for untouched in ([asks("2")], [asks("500m")], [asks("300m"), asks("300m")]):
        assert admitted(*untouched) == untouched
    small = asks("100m")
    assert admitted(small, affinity={}) == [small]
    assert admitted(small, namespace="kube-public") == [small]
    assert admitted(small, resources=asks("200m")) == [small]
