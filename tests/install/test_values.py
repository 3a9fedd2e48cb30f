"""The values that fit the chart into a team's cluster, and the upgrade from 0.1.0."""

from pathlib import Path

import pytest
import yaml

from tests.install.test_chart import EVERYTHING, ON, arguments_of, of_kind, rendered
from tests.support.release import Release, helm

# Made by `helm package deploy` at commit b0cf139. It never changes.
RELEASED = Path(__file__).parent / "released/nodepoolset-0.1.0.tgz"

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
NO_SPOT = {"matchExpressions": [{"key": "spot", "operator": "DoesNotExist"}]}
APART = {"topologyKey": "rack", "labelSelector": {"matchLabels": {"app": "db"}}}
AFFINITY = {
    "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [NO_SPOT]}},
    "podAntiAffinity": {REQUIRED: [APART]},
}
SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
LABELS = {"commonLabels": {"team": "infra", "cost": "42"}, "podLabels": {"team": "", "on": "true"}}
EXTRAS = {
    "extraArgs": ["--outbound-host", "*.example"],
    "extraVolumes": [{"name": "ca", "configMap": {"name": "ca"}}],
    "extraVolumeMounts": [{"name": "ca", "mountPath": "/etc/ca", "readOnly": True}],
}
MONITORING = [{"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}]
HTTPS = [{"ports": [{"protocol": "TCP", "port": 443}]}]


def pod_of(objects, component="operator"):
    templates = (each["spec"]["template"] for each in of_kind(objects, "Deployment"))
    [pod] = [each for each in templates if each["spec"]["containers"][0]["name"] == component]
    return pod


def selectors_in(tree):
    if isinstance(tree, list):
        return [found for each in tree for found in selectors_in(each)]
    items = tree.items() if isinstance(tree, dict) else ()
    return [
        found
        for key, value in items
        for found in ([value] if key.lower().endswith("selector") else selectors_in(value))
    ]


def test_labels_reach_every_object_and_pod_but_no_selector():
    served = "--api-versions=admissionregistration.k8s.io/v1/MutatingAdmissionPolicy"
    values = EVERYTHING | {"fakeCloud": ON, "topologySpreadConstraints": [SPREAD]}
    values["autopilot"] = {"cpuFloorPolicy": ON | {"namespaces": ["a"]}}
    plain, objects = rendered(served, **values), rendered(served, **values, **LABELS)
    assert {"CustomResourceDefinition", "NetworkPolicy", "Role"} <= {x["kind"] for x in objects}
    for before, after in zip(plain, objects, strict=True):
        own = before["metadata"].get("labels", {})
        assert after["metadata"]["labels"] == own | LABELS["commonLabels"], after["kind"]
    for component in ("operator", "fake-cloud"):
        own = pod_of(plain, component)["metadata"]["labels"]
        given = LABELS["commonLabels"] | LABELS["podLabels"]
        assert pod_of(objects, component)["metadata"]["labels"] == own | given
    assert selectors_in(objects) == selectors_in(plain) != []


def test_affinity_adds_to_the_terms_that_keep_the_replicas_apart():
    ours = pod_of(rendered())["spec"]["affinity"]["podAntiAffinity"]
    [by_node], [by_zone] = ours[REQUIRED], ours[PREFERRED]
    assert by_node["topologyKey"] == "kubernetes.io/hostname"
    assert by_zone["podAffinityTerm"]["topologyKey"] == "topology.kubernetes.io/zone"
    both = AFFINITY | {"podAntiAffinity": {REQUIRED: [by_node, APART], PREFERRED: [by_zone]}}
    assert pod_of(rendered(affinity=AFFINITY))["spec"]["affinity"] == both
    alone = rendered(affinity=AFFINITY, controllerAvailabilityPolicy="SingleReplica")
    assert pod_of(alone)["spec"]["affinity"] == AFFINITY


@pytest.mark.parametrize(("kind", "cpu"), [("nodeAffinity", "100m"), ("podAntiAffinity", "500m")])
def test_on_autopilot_a_single_replica_meets_the_floor_if_it_has_anti_affinity(kind, cpu):
    values = {"autopilot": ON, "controllerAvailabilityPolicy": "SingleReplica"}
    [container] = pod_of(rendered(**values, affinity={kind: AFFINITY[kind]}))["spec"]["containers"]
    assert container["resources"]["requests"]["cpu"] == cpu


def test_a_spread_constraint_selects_the_operator_unless_it_has_a_selector():
    given = [SPREAD, SPREAD | APART, SPREAD | {"labelSelector": {}}]
    pod = pod_of(rendered(topologySpreadConstraints=given))
    ours = {"labelSelector": {"matchLabels": pod["metadata"]["labels"]}}
    assert pod["spec"]["topologySpreadConstraints"] == [SPREAD | ours, *given[1:]]


def test_extra_arguments_and_volumes_follow_ours_and_only_the_operator_gets_them():
    assert arguments_of(rendered(**EXTRAS)) == arguments_of(rendered()) + EXTRAS["extraArgs"]
    plain, objects = rendered(fakeCloud=ON), rendered(fakeCloud=ON, **EXTRAS)
    before, after = pod_of(plain)["spec"], pod_of(objects)["spec"]
    assert after["volumes"] == before["volumes"] + EXTRAS["extraVolumes"]
    mounts = before["containers"][0]["volumeMounts"] + EXTRAS["extraVolumeMounts"]
    assert after["containers"][0]["volumeMounts"] == mounts
    assert pod_of(objects, "fake-cloud") == pod_of(plain, "fake-cloud")


@pytest.mark.parametrize("create", [True, False])
def test_a_named_account_runs_the_operator_and_has_its_roles(create):
    objects = rendered(**EVERYTHING, serviceAccount={"name": "123", "create": create})
    made = [each["metadata"]["name"] for each in of_kind(objects, "ServiceAccount")]
    assert made == (["123"] if create else [])
    assert pod_of(objects)["spec"]["serviceAccountName"] == "123"
    bindings = of_kind(objects, "RoleBinding", "ClusterRoleBinding")
    assert {subject["name"] for each in bindings for subject in each["subjects"]} == {"123"}


@pytest.mark.parametrize(
    ("given", "peers", "egress"),
    [
        ({}, [{"namespaceSelector": {}}], [{}]),
        ({"metricsFrom": MONITORING, "egress": HTTPS}, MONITORING, HTTPS),
        ({"metricsFrom": []}, None, [{}]),
    ],
)
def test_the_network_policy(given, peers, egress):
    assert of_kind(rendered(networkPolicy=given), "NetworkPolicy") == []
    objects = rendered(networkPolicy=ON | given, metrics={"port": 9000})
    [spec] = [each["spec"] for each in of_kind(objects, "NetworkPolicy")]
    assert spec["podSelector"] == {"matchLabels": pod_of(objects)["metadata"]["labels"]}
    assert (spec["policyTypes"], spec["egress"]) == (["Ingress", "Egress"], egress)
    ports = [{"protocol": "TCP", "port": 9000}]
    assert spec.get("ingress") == (peers and [{"from": peers, "ports": ports}])


@pytest.mark.long
def test_an_upgrade_from_0_1_0_keeps_its_values_and_takes_the_new_ones(bare):
    release = Release(bare, "default")

    def assert_is_as_if_new(**values):
        where = ["--namespace=default", f"--kubeconfig={bare.kubeconfig}"]
        installed = helm("get", "manifest", "nodepoolset", *where).stdout
        new = release.helm("template", **values).stdout
        assert [*filter(None, yaml.safe_load_all(installed))] == [*yaml.safe_load_all(new)]

    old = {"watchNamespaces": ["default"], "backends": {"clusterAPI": ON}, "fakeCloud": ON}
    old["serviceAccount"] = {"annotations": {"role": "operator"}}
    release.helm("install", chart=RELEASED, **old)
    other = Release(bare, "kube-public", "nodepoolset-other")
    shared = {"watchNamespaces": ["kube-public"], "crds": {"install": False}}
    assert "older than this chart" in other.helm("install", **shared).stdout

    release.helm("upgrade", "--reuse-values")
    assert_is_as_if_new(**old)
    assert release.get("surgequotas")["items"] == []
    assert "older than this chart" not in other.helm("upgrade", "--reuse-values").stdout

    new = LABELS | EXTRAS | {"affinity": AFFINITY, "topologySpreadConstraints": [SPREAD]}
    new |= {"networkPolicy": ON, "metrics": {"dashboard": ON}, "leaderNamespaces": ["kube-public"]}
    new["serviceAccount"] = old["serviceAccount"] | {"name": "named"}
    release.helm("upgrade", "--reuse-values", **new)
    assert_is_as_if_new(**old | new)

    def accounts_of_new_pods():
        return {
            each["spec"]["serviceAccountName"] for each in release.get("pods", "-lcost")["items"]
        }

    bare.processes.wait_for("a pod", lambda: "named" in accounts_of_new_pods())
    release.helm("upgrade", networkPolicy=ON | {"metricsFrom": MONITORING, "egress": HTTPS})
    assert release.get("networkpolicy/nodepoolset")["spec"]["egress"] == HTTPS
