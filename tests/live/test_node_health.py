"""New nodes that are Ready but do not work: startup taints and failing DaemonSets."""

import json

import pytest

from nodepoolset.api import names
from nodepoolset.backends.fake.resources import BEHAVIOR_ANNOTATION
from nodepoolset.cluster.api import CORE, path
from tests.support.manifests import pool, pool_set
from tests.support.witness import node_of, taint_keys

ADMISSION = "apis/admissionregistration.k8s.io/v1beta1"
FAILING = {BEHAVIOR_ANNOTATION: "NeverReady"}
CRITICAL = {"priorityClassName": "system-node-critical"}


def taint_new_nodes(site, key):
    """As a provider or an image does, without the pool's spec saying so."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    taint = json.dumps({"key": key, "effect": "NoSchedule"})
    patch = f'[JSONPatch{{op: "add", path: "/spec/taints/-", value: {taint}}}]'
    ours = {names.SET_LABEL: site.name}
    policy = {
        "matchConstraints": {
            "resourceRules": [rule | {"resources": ["nodes"]}],
            "objectSelector": {"matchLabels": ours},
        },
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}],
    }
    site.add(path(ADMISSION, "mutatingadmissionpolicies"), site.name, spec=policy)
    binding = {"policyName": site.name}
    site.add(path(ADMISSION, "mutatingadmissionpolicybindings"), site.name, spec=binding)
    probe = json.dumps({"metadata": {"name": "probe", "labels": ours}})
    dry_run = ("create", "--raw", f"{path(CORE, 'nodes')}?dryRun=All", "-f-")
    site.sandbox.processes.wait_for(
        "the policy", lambda: key in site.kubectl(*dry_run, stdin=probe).stdout
    )


def remove_taint(site, node, key):
    assert site.kubectl("taint", "node", node, f"{key}-").returncode == 0


def break_new_pods(site, daemon_set):
    """Its running pods stay as they are."""
    spec = {"updateStrategy": {"type": "OnDelete"}, "template": {"metadata": {}}}
    spec["template"]["metadata"]["annotations"] = FAILING
    at = path("apis/apps/v1", "daemonsets", daemon_set, namespace=site.name)
    site.do(site.api.merge(at, {"spec": spec}))


@pytest.mark.parametrize("key", ["node.cilium.io/agent-not-ready", "example.com/unheard-of"])
def test_no_old_node_drains_while_a_new_one_keeps_a_taint(site, key):
    site.create(pool_set(pool("a", 2), deadline="3s"))
    site.deploy("web", 2)
    old = site.node_names()
    taint_new_nodes(site, key)
    site.update(image="v2")
    first = site.wait_for_blocker("NodeNotReady", key)["node"]
    site.wait_for_phase("Stuck")
    seen = site.witness()
    assert (site.node_names(), seen.cordoned, seen.evicted) == (old | {first}, set(), [])

    remove_taint(site, first, key)
    [second] = site.wait_until(lambda: site.node_names() - old - {first})
    assert len(old & site.node_names()) == 1
    remove_taint(site, second, key)
    site.finish()
    assert site.witness().fewest_ready == {"web": 1}


@pytest.mark.parametrize(
    ("field", "key"),
    [
        ("startupTaints", "example.com/installing"),
        ("taints", "startup-taint.cluster-autoscaler.kubernetes.io/driver"),
    ],
)
def test_a_startup_taint_is_waited_for_and_never_put_back(site, field, key):
    taints = {field: [{"key": key, "effect": "NoSchedule"}]}
    site.apply(pool_set(pool("a", 1, **taints), deadline="2s"))
    old = site.wait_for_blocker("NodeNotReady", key)["node"]
    remove_taint(site, old, key)
    site.finish()
    site.deploy("web")

    site.update(image="v2")
    new = site.wait_for_blocker("NodeNotReady", key)["node"]
    assert site.witness().cordoned == set()
    remove_taint(site, new, key)
    site.finish()
    site.update(labels={"team": "blue"})
    site.wait_until(lambda: "team" in site.nodes()[0]["metadata"]["labels"])
    site.finish()
    site.wait_until(lambda: site.healthy("web") == 1)
    assert (site.only("web")[1], key in taint_keys(site.nodes()[0])) == (new, False)


@pytest.mark.long
@pytest.mark.parametrize("gated", [False, True], ids=["critical", "readiness gate"])
def test_no_old_node_drains_while_a_daemon_set_fails_on_the_new_one(site, gated):
    site.create(pool_set(pool("a", 1), deadline="3s"))
    site.deploy("network", kind="DaemonSet", **({} if gated else CRITICAL))
    site.deploy("web")
    break_new_pods(site, "network")
    gates = {"readinessGates": [{"daemonSet": f"{site.name}/network"}]} if gated else {}
    site.update(image="v2", updateStrategy=gates)
    blocker = site.wait_for_blocker("NodeNotReady", "CrashLoopBackOff")
    site.wait_for_phase("Stuck")
    [pod] = [p["metadata"]["name"] for p in site.pods("network") if node_of(p) == blocker["node"]]
    seen = site.witness()
    assert (blocker["pod"], seen.cordoned, seen.evicted) == (f"{site.name}/{pod}", set(), [])

    site.kubectl("annotate", "pod", pod, f"{BEHAVIOR_ANNOTATION}-")
    site.finish()
    assert site.node_names() == {blocker["node"]}


@pytest.mark.parametrize("surge", [1, 0])
def test_a_critical_daemon_set_that_already_fails_holds_nothing_up(site, surge):
    site.create(pool_set(pool("a", 2, surge=surge, unavailable=1 - surge)))
    site.deploy("network", 2, kind="DaemonSet", ready=0, annotations=FAILING, **CRITICAL)
    site.wait_until(lambda: all(p["status"]["phase"] == "Running" for p in site.pods("network")))
    old = site.node_names()
    site.update(image="v2")
    site.finish()
    assert (old & site.node_names(), site.witness().machines_made) == (set(), 2)
