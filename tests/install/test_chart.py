"""What the chart renders, and the files that ship beside it."""

import json
import os
import re
import subprocess

import pytest
import yaml

from nodepoolset.controller.metrics import Metrics
from nodepoolset.sandbox import binaries
from tests.support.release import CHART, helm

ROOT = CHART.parent
ON = {"enabled": True}
BACKENDS = {"aws": ON, "gke": ON, "clusterAPI": ON, "hypershift": ON, "nodes": ON}
EVERYTHING = {"metrics": {"serviceMonitor": ON, "alerts": ON, "dashboard": ON}}
EVERYTHING |= {"backends": BACKENDS, "networkPolicy": ON}
EVERYTHING |= {"surgeNamespaces": ["shop"]}
EVERYTHING |= {"jobNamespaces": ["ceph"], "outboundHosts": ["prometheus.monitoring"]}


def rendered(*arguments, **values):
    result = helm("template", "x", CHART, *arguments, values=values)
    assert result.returncode == 0, result.stderr
    return [each for each in yaml.safe_load_all(result.stdout) if each]


def of_kind(objects, *kinds):
    return [each for each in objects if each["kind"] in kinds]


def tool(name, *arguments, **options):
    programs = binaries.fetch("test-tools-1", ["actionlint", "lua 5.*"])
    command = [programs / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_the_operator_has_no_wildcard_and_cannot_delete_pods_or_list_secrets():
    shipped = yaml.safe_load_all((CHART / "workload-cluster/rbac.yaml").read_text())
    roles = of_kind([*rendered(**EVERYTHING), *shipped], "Role", "ClusterRole")
    rules = [rule for role in roles for rule in role["rules"]]
    rights = {
        (kind, verb) for rule in rules for kind in rule["resources"] for verb in rule["verbs"]
    }
    assert "*" not in json.dumps(rules)
    assert {verb for kind, verb in rights if kind == "secrets"} == {"get"}
    assert {verb for kind, verb in rights if kind == "pods"} == {"get", "list", "watch"}
    assert "fake" not in json.dumps(rules)


@pytest.mark.parametrize(
    ("shipped", "rules"), [("rbac", "nodes"), ("fake-backend", "fake-backend")]
)
def test_a_workload_cluster_grants_what_the_operator_s_own_does(shipped, rules):
    objects = yaml.safe_load_all((CHART / f"workload-cluster/{shipped}.yaml").read_text())
    [role] = of_kind(objects, "ClusterRole")
    assert role["rules"] == yaml.safe_load((CHART / f"rules/{rules}.yaml").read_text())


def arguments_of(objects):
    [deployment] = of_kind(objects, "Deployment")
    return deployment["spec"]["template"]["spec"]["containers"][0]["args"]


@pytest.mark.parametrize(
    ("given", "trusted"), [(None, ["default"]), ([], [""]), (["a", "b"], ["a", "b"])]
)
def test_who_is_trusted(given, trusted):
    flags = [each.partition("=") for each in arguments_of(rendered(trustedNamespaces=given))]
    assert [value for flag, _, value in flags if flag == "--trusted-namespace"] == trusted


@pytest.mark.parametrize(
    ("backend", "groups"),
    [
        ("aws", set()),
        ("gke", set()),
        (
            "clusterAPI",
            {f"{part}cluster.x-k8s.io" for part in ("", "infrastructure.", "bootstrap.")},
        ),
        ("hypershift", {"cluster.x-k8s.io", "hypershift.openshift.io"}),
    ],
)
def test_only_a_backend_that_is_enabled_brings_rights(backend, groups):
    def groups_in(objects):
        return {
            g for r in of_kind(objects, "ClusterRole") for x in r["rules"] for g in x["apiGroups"]
        }

    before, after = rendered(), rendered(backends={backend: ON})
    assert groups_in(after) - groups_in(before) == groups
    assert len(arguments_of(after)) == len(arguments_of(before)) + 1


def test_the_backend_nodes_is_off_until_it_is_enabled_with_a_namespace_for_its_jobs():
    def tolerated(objects):
        [deployment] = of_kind(objects, "Deployment")
        return [each["key"] for each in deployment["spec"]["template"]["spec"]["tolerations"]]

    own, on = {"tolerations": [{"key": "own", "operator": "Exists"}]}, {"backends": {"nodes": ON}}
    # `helm upgrade --reuse-values` leaves out a key that the earlier release did not have.
    for off in (rendered(**own), rendered(**own, backends={"nodes": None})):
        assert "--backend=nodes" not in arguments_of(off)
        assert tolerated(off) == ["own"]
    here = rendered(**own, **on, jobNamespaces=["ops"])
    assert tolerated(here) == ["own", "node.kubernetes.io/unschedulable"]
    elsewhere = rendered(**on, ownCluster={"enabled": False})
    assert tolerated(elsewhere) == []
    assert all("--backend=nodes" in arguments_of(each) for each in (here, elsewhere))
    assert "namespace in jobNamespaces" in helm("template", "x", CHART, values=on).stderr


def test_deployments_may_be_patched_only_in_the_listed_namespaces():
    def rights(objects):
        roles = of_kind(objects, "Role", "ClusterRole")
        rules = ((role["kind"], rule) for role in roles for rule in role["rules"])
        return sorted((k, rule["verbs"]) for k, rule in rules if "deployments" in rule["resources"])

    read = ("ClusterRole", ["list", "watch"])
    shipped = yaml.safe_load_all((CHART / "workload-cluster/deployments.yaml").read_text())
    assert rights(rendered()) == []
    assert rights(rendered(surgeNamespaces=["a"])) == [read, ("Role", ["patch"])]
    assert rights(list(shipped)) == [read, ("Role", ["patch"])]
    assert rights(rendered(surgeNamespaces=["*"])) == [read, ("ClusterRole", ["patch"])]


def test_job_rights_exist_only_in_the_listed_namespaces():
    def with_jobs(objects):
        return [r for r in of_kind(objects, "Role", "ClusterRole") if "batch" in str(r["rules"])]

    assert with_jobs(rendered()) == []
    roles = with_jobs(rendered(jobNamespaces=["a", "123"]))
    assert [(r["kind"], r["metadata"]["namespace"]) for r in roles] == [
        ("Role", "a"),
        ("Role", "123"),
    ]
    [shipped] = with_jobs(
        list(yaml.safe_load_all((CHART / "workload-cluster/jobs.yaml").read_text()))
    )
    assert (shipped["kind"], shipped["rules"]) == ("Role", roles[0]["rules"])


@pytest.mark.parametrize("hosts", [[], ["prometheus:9090", "*.monitoring.svc", "[::1]:9090"]])
def test_checks_may_call_only_the_listed_hosts(hosts):
    flags = [each.partition("=") for each in arguments_of(rendered(outboundHosts=hosts))]
    assert [value for flag, _, value in flags if flag == "--outbound-host"] == hosts


def test_it_can_be_kept_to_namespaces():
    kept = {"watchNamespaces": ["a", "b"], "ownCluster": {"enabled": False}}
    assert of_kind(rendered(**kept, surgeQuotas={"enabled": False}), "ClusterRole") == []
    [role] = of_kind(rendered(**kept), "ClusterRole")
    assert [(rule["resources"], rule["verbs"]) for rule in role["rules"]] == [
        (["surgequotas"], ["get", "list", "watch"]),
        (["surgequotas/status"], ["patch"]),
    ]


def test_the_sets_of_a_leader_namespace_can_only_be_read():
    def added(**values):
        before, after = rendered(**values), rendered(**values, leaderNamespaces=["a", "dev"])
        roles = of_kind([each for each in after if each not in before], "Role", "ClusterRole")
        return [(role["metadata"]["namespace"], role["rules"]) for role in roles]

    read = {"apiGroups": ["nodepoolset.dev"], "resources": ["nodepoolsets"]}
    assert added(watchNamespaces=["a"]) == [("dev", [read | {"verbs": ["list", "watch"]}])]
    assert added() == []


@pytest.mark.parametrize(
    ("policy", "replicas", "budgets"), [("HighlyAvailable", 2, 1), ("SingleReplica", 1, 0)]
)
def test_the_availability_policy(policy, replicas, budgets):
    objects = rendered(controllerAvailabilityPolicy=policy)
    [spec] = [each["spec"] for each in of_kind(objects, "Deployment")]
    assert (spec["replicas"], len(of_kind(objects, "PodDisruptionBudget"))) == (replicas, budgets)
    assert ("affinity" in spec["template"]["spec"]) == (replicas > 1)


@pytest.mark.parametrize(
    ("given", "asked", "limit"),
    [
        ({}, "500m", None),
        ({"requests": {"cpu": 2}}, 2, None),
        ({"requests": {"cpu": "0.25"}, "limits": {"cpu": "300m"}}, "500m", "500m"),
        ({"requests": {"cpu": "750m"}, "limits": {"cpu": 1}}, "750m", 1),
    ],
)
def test_on_autopilot_our_pods_meet_the_floor(given, asked, limit):
    [deployment] = of_kind(rendered(autopilot={"enabled": True}, resources=given), "Deployment")
    resources = deployment["spec"]["template"]["spec"]["containers"][0]["resources"]
    assert resources["requests"] == {"cpu": asked, "memory": "512Mi"}
    assert resources["limits"].get("cpu") == limit


@pytest.mark.parametrize("served", [["v1alpha1"], ["v1alpha1", "v1beta1"], ["v1beta1", "v1"]])
def test_the_cpu_floor_takes_the_newest_version_served(served):
    group = "admissionregistration.k8s.io"
    flags = [f"--api-versions={group}/{each}/MutatingAdmissionPolicy" for each in served]
    objects = rendered(*flags, autopilot={"cpuFloorPolicy": {"enabled": True, "namespaces": ["a"]}})
    assert of_kind(objects, "MutatingAdmissionPolicy")[0]["apiVersion"] == f"{group}/{served[-1]}"


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"controllerAvailabilityPolicy": "Both"}, "SingleReplica"),
        ({"fakecloud": {"enabled": True}}, "fakecloud"),
        ({"watchNamespaces": ["*"]}, "watchNamespaces"),
        ({"leaderNamespaces": ["*"]}, "leaderNamespaces"),
        ({"commonLabels": {"app.kubernetes.io/name": "x"}}, "commonLabels: the chart selects"),
        ({"podLabels": {"app.kubernetes.io/instance": "x"}}, "podLabels: the chart selects"),
        ({"podLabels": {"tier": 1}}, "podLabels"),
        ({"affinity": {"nodeSelector": {}}}, "affinity"),
        ({"topologySpreadConstraints": [{"maxSkew": 1}]}, "topologyKey"),
        ({"extraArgs": "--backend=x"}, "extraArgs"),
        ({"extraVolumeMounts": [{"name": "x"}]}, "mountPath"),
        ({"serviceAccount": {"name": "Ours"}}, "serviceAccount"),
        ({"serviceAccount": {"create": False}}, "name in serviceAccount.name"),
        ({"serviceAccount": {"create": False, "name": "x", "annotations": {"a": ""}}}, "yourself"),
        ({"networkPolicy": {"egress": []}}, "egress"),
        ({"jobNamespaces": [""]}, "jobNamespaces"),
        ({"surgeNamespaces": ["*", "a"]}, "surgeNamespaces"),
        ({"surgeNamespaces": ["a"], "ownCluster": {"enabled": False}}, "needs ownCluster.enabled"),
        ({"jobNamespaces": ["a"], "ownCluster": {"enabled": False}}, "needs ownCluster.enabled"),
        ({"outboundHosts": ["*"]}, "outboundHosts"),
        ({"outboundHosts": ["http://prometheus"]}, "outboundHosts"),
        ({"outboundHosts": ["prometheus:65536"]}, "outboundHosts"),
        ({"autopilot": {"cpuFloorPolicy": {"enabled": True}}}, "does not serve"),
    ],
)
def test_bad_values_are_named(values, words):
    result = helm("template", "x", CHART, values=values)
    assert result.returncode == 1
    assert words in result.stderr


def test_monitoring_finds_the_service_and_names_real_metrics():
    objects = rendered(**EVERYTHING)
    [monitor], [service] = of_kind(objects, "ServiceMonitor"), of_kind(objects, "Service")
    assert (
        monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    )
    used = set(re.findall(r"nodepoolset_\w+", json.dumps(of_kind(objects, "PrometheusRule"))))
    assert len(used) == 8
    assert used <= {family.name for family in Metrics().registry.collect()}


@pytest.mark.parametrize("scraped_by_us", [True, False])
def test_the_alert_for_no_leader_looks_at_its_own_release_if_it_can_tell_which(scraped_by_us):
    metrics = {"alerts": ON, "serviceMonitor": {"enabled": scraped_by_us}}
    objects = rendered("--namespace=ops", metrics=metrics)
    [rules], [service] = of_kind(objects, "PrometheusRule"), of_kind(objects, "Service")
    exprs = {rule["alert"]: rule["expr"] for rule in rules["spec"]["groups"][0]["rules"]}
    own = f'{{namespace="ops",job="{service["metadata"]["name"]}"}}' if scraped_by_us else ""
    assert exprs["NodePoolSetOperatorHasNoLeader"] == f"absent(nodepoolset_leader{own} == 1)"


@pytest.mark.parametrize(
    ("status", "health"),
    [
        ("nil", "Progressing"),
        ('{observedGeneration = 1, phase = "Ready"}', "Progressing"),
        ('{observedGeneration = 2, phase = "Ready"}', "Healthy"),
        ('{observedGeneration = 2, phase = "Paused"}', "Suspended"),
        ('{observedGeneration = 2, phase = "Stuck", conditions = {{message = "x"}}}', "Degraded"),
    ],
)
def test_the_argo_cd_health_check_in_the_docs(status, health):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/operate.md").read_text(), re.DOTALL)
    [check] = yaml.safe_load(next(each for each in blocks if "health" in each)).values()
    script = f"obj = {{metadata = {{generation = 2}}, status = {status}}}\n"
    result = tool("lua", "-", input=f"{script}print((function() {check} end)().status)")
    assert (result.stdout.strip(), result.stderr) == (health, "")


def test_the_workflows_pass_actionlint():
    result = tool("actionlint", *ROOT.glob(".github/workflows/*"))
    assert (result.returncode, result.stdout) == (0, "")


def test_kind_without_an_engine_says_so(tmp_path):
    for engine in ("docker", "podman"):
        (tmp_path / engine).symlink_to("/bin/false")
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    result = subprocess.run([CHART / "kind/up.sh"], env=env, capture_output=True, check=False)
    assert result.returncode == 1
    assert b"kind needs a running Docker or Podman" in result.stderr
