"""Drains against the real scheduler, disruption controller and Eviction API."""

import json
import select
import socket

import pytest

from nodepoolset.api import names
from nodepoolset.backends.fake.resources import BEHAVIOR_ANNOTATION
from nodepoolset.cluster.api import CORE, path
from nodepoolset.cluster.pods import pods_on
from tests.support.manifests import pool, pool_set
from tests.support.site import one_per_node
from tests.support.witness import label

ONE_AT_A_TIME = {"maxUnavailable": 1}


def no_surge(name):
    return pool(name, 1, surge=0, unavailable=1)


def test_drains_that_share_every_budget_finish(site):
    site.create(pool_set(*map(no_surge, "abc")))
    apps = [f"app-{number}" for number in range(6)]
    for app in apps:
        site.deploy(app, 3, budget=ONE_AT_A_TIME, affinity=one_per_node(app))
    site.update(image="v2")
    site.finish()
    seen = site.witness()
    assert (seen.fewest_ready, seen.undrained) == (dict.fromkeys(apps, 2), [])
    assert (seen.peak_machines, len(seen.evicted)) == (3, 18)


def test_two_drains_that_need_each_other_s_node_finish(site):
    site.create(pool_set(*map(no_surge, "ab")))
    for name, other in ("ab", "ba"):
        [away] = site.node_names(other)
        site.kubectl("cordon", away)
        site.deploy(name, 2, cpu="1", budget=ONE_AT_A_TIME)
        site.kubectl("uncordon", away)
    site.update(image="v2")
    site.finish()
    seen = site.witness()
    assert (seen.fewest_ready, seen.undrained, seen.peak_machines) == ({"a": 1, "b": 1}, [], 2)


def test_a_budget_that_can_never_allow_goes_last_and_is_named(site):
    site.create(pool_set(pool("a", 3), deadline="3s"))
    site.deploy("solo", budget={"minAvailable": 1})
    (pod, node), old = site.only("solo"), site.node_names()
    site.update(image="v2")
    blocker = site.wait_for_blocker("PodDisruptionBudget", "can never allow an eviction")
    site.wait_for_phase("Stuck")
    named = (blocker["node"], blocker["pod"], blocker["pdb"])
    assert named == (node, f"{site.name}/{pod}", f"{site.name}/solo")
    assert (old & site.node_names(), site.witness().evicted) == ({node}, [])

    site.kubectl("scale", "deployment", "solo", "--replicas=2")
    site.finish()
    assert site.witness().fewest_ready == {"solo": 1}


def test_a_pod_under_two_budgets_names_both(site):
    site.create(pool_set(pool("a", 1)))
    site.deploy("web", 2, budget=ONE_AT_A_TIME)
    site.protect("all", {}, **ONE_AT_A_TIME)
    site.update(image="v2")
    message = site.wait_for_blocker("MultipleBudgets")["message"]
    assert f"{site.name}/all, {site.name}/web" in message
    assert site.witness().evicted == []

    site.relax("web")
    site.finish()
    assert site.witness().fewest_ready == {"web": 1}


@pytest.fixture
def no_evictions(site):
    """An admission rule that denies them in the test's namespace. Call it to lift the rule."""
    rule = {"apiGroups": [""], "apiVersions": ["*"], "operations": ["CREATE"]}
    ours = {"matchLabels": {"kubernetes.io/metadata.name": site.name}}
    specs = {
        "ValidatingAdmissionPolicy": {
            "matchConstraints": {
                "resourceRules": [rule | {"resources": ["pods/eviction"]}],
                "namespaceSelector": ours,
            },
            "validations": [{"expression": "false", "message": "not during the sale"}],
        },
        "ValidatingAdmissionPolicyBinding": {
            "policyName": site.name,
            "validationActions": ["Deny"],
        },
    }
    common = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": site.name}}
    text = "".join(json.dumps(common | {"kind": k, "spec": spec}) for k, spec in specs.items())
    assert site.kubectl("apply", "-f-", stdin=text).returncode == 0
    probe = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "x"}})
    at = path(CORE, "pods", "x", "eviction", namespace=site.name)
    site.sandbox.processes.wait_for(
        "the rule", lambda: "sale" in site.kubectl("create", "--raw", at, "-f-", stdin=probe).stderr
    )
    return lambda: site.kubectl("delete", "-f-", stdin=text)


def test_a_denied_eviction_is_quoted_and_its_pod_is_known_by_uid(site, no_evictions):
    site.create(pool_set(pool("a", 1)))
    site.deploy("db", kind="StatefulSet")
    [before] = site.pods("db")
    site.update(image="v2")
    assert site.wait_for_blocker("EvictionDenied", "not during the sale")["pod"].endswith("/db-0")

    no_evictions()
    site.finish()
    site.wait_until(lambda: site.healthy("db") == 1)
    assert site.only("db") == ("db-0", *site.node_names())
    evicted = [pod["metadata"]["uid"] for pod in site.witness().evicted]
    assert evicted == [before["metadata"]["uid"]]


def deploy_homing(site, replicas, **fields):
    """It tolerates every taint and prefers today's revision, so it lands where it was."""
    revision = label(site.nodes()[0], names.REVISION_LABEL)
    same = {"key": names.REVISION_LABEL, "operator": "In", "values": [revision]}
    wish = {"weight": 100, "preference": {"matchExpressions": [same]}}
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [wish]}}
    site.deploy(
        "agent", replicas, tolerations=[{"operator": "Exists"}], affinity=affinity, **fields
    )


def test_a_pod_that_comes_back_is_evicted_once(site):
    site.create(pool_set(pool("a", 1)))
    deploy_homing(site, 1)
    [first], [old] = site.pods("agent"), site.node_names()
    site.update(image="v2")
    site.finish()
    seen = site.witness()
    assert seen.evicted[0]["metadata"]["uid"] == first["metadata"]["uid"]
    assert seen.bound[old] == 1
    assert "PodsLeftOnNode" in [line.get("reason") for line in site.log()]


def test_pods_that_come_back_hold_the_machine_for_their_budget(site):
    site.create(pool_set(pool("a", 1)))
    deploy_homing(site, 2, budget=ONE_AT_A_TIME)
    site.update(image="v2")
    assert site.wait_for_blocker("PodReturns")["pdb"] == f"{site.name}/agent"
    site.wait_until(lambda: site.healthy("agent") == 2)
    seen = site.witness()
    assert (len(seen.evicted), seen.fewest_ready, len(site.nodes())) == (2, {"agent": 1}, 2)

    site.relax("agent")
    site.wait_for_wait("protectWithoutPDB")
    assert (site.healthy("agent"), len(site.nodes())) == (2, 2)
    site.update(updateStrategy={"drain": {"protectWithoutPDB": "0s"}})
    site.finish()


def test_only_pods_that_can_come_back_are_evicted(site):
    site.create(pool_set(pool("a", 1)))
    [node] = site.node_names()
    site.deploy("agent", kind="DaemonSet")
    site.deploy("cache", volumes=[{"name": "scratch", "emptyDir": {}}])
    site.deploy("job", annotations={names.EVICT_ANNOTATION: "false"})
    site.run_pod("mirror", node, annotations={"kubernetes.io/config.mirror": "x"})
    site.run_pod("bare", node)
    done = site.run_pod("done", node)
    site.do(site.api.merge(f"{done}/status", {"status": {"phase": "Succeeded"}}))
    site.update(image="v2")
    assert site.wait_for_blocker("PodUnmanaged")["pod"] == f"{site.name}/bare"
    assert site.wait_for_blocker("PodHeld")["pod"] == f"{site.name}/{site.only('job')[0]}"
    site.wait_until(lambda: site.witness().evicted)
    assert [label(pod, "app") for pod in site.witness().evicted] == ["cache"]

    site.kubectl("annotate", "pod", "bare", f"{names.EVICT_ANNOTATION}=true")
    site.kubectl("annotate", "pod", site.only("job")[0], f"{names.EVICT_ANNOTATION}-")
    site.finish()
    assert site.witness().undrained == [f"{site.name}/mirror"]


def test_crashing_replicas_are_named_and_go_under_always_allow(site):
    site.create(pool_set(pool("a", 1)))
    failing = {BEHAVIOR_ANNOTATION: "NeverReady"}
    site.deploy("web", 2, ready=0, annotations=failing, budget=ONE_AT_A_TIME)
    site.update(image="v2")
    message = site.wait_for_blocker("PodDisruptionBudget", "CrashLoopBackOff")["message"]
    assert "unhealthyPodEvictionPolicy: AlwaysAllow" in message

    rule = ONE_AT_A_TIME | {"unhealthyPodEvictionPolicy": "AlwaysAllow"}
    site.protect("web", {"matchLabels": {"app": "web"}}, **rule)
    site.finish()
    assert site.witness().undrained == []


def test_a_pod_that_never_ends_holds_its_machine_until_that_dies(site):
    site.create(pool_set(pool("a", 1)))
    stubborn = {BEHAVIOR_ANNOTATION: "NeverStops"}
    site.deploy("web", annotations=stubborn, terminationGracePeriodSeconds=1)
    site.update(image="v2")
    node = site.wait_for_blocker("PodTerminating")["node"]
    assert node in site.node_names()
    site.kill_machine(node)
    site.finish()
    assert site.witness().machines_made == 1


def test_a_pending_replacement_is_followed_to_the_scheduler(site):
    site.create(pool_set(pool("a", 3)))
    spread = {"maxSkew": 1, "topologyKey": names.HOSTNAME_LABEL}
    spread |= {
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "web"}},
    }
    site.deploy("web", 12, budget=ONE_AT_A_TIME, topologySpreadConstraints=[spread])
    site.update(image="v2")
    message = site.wait_for_blocker("PodDisruptionBudget", "is Pending")["message"]
    assert "didn't match pod topology spread constraints" in message
    assert "nodeTaintsPolicy: Honor" in message


@pytest.mark.long
@pytest.mark.parametrize(
    ("selector", "rule", "fewest"),
    [
        ({"matchExpressions": [{"key": "app", "operator": "Exists"}]}, {"minAvailable": "75%"}, 3),
        (
            {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["db"]}]},
            {"maxUnavailable": "30%"},
            2,
        ),
        (None, {"maxUnavailable": 0}, 0),
    ],
)
def test_no_eviction_is_refused_while_a_budget_keeps_recovering(site, selector, rule, fewest):
    """The operator asks in spite of a budget only when that has allowed nothing for 5 s."""
    site.create(pool_set(pool("a", 1, strategy={"drain": {"protectWithoutPDB": "0s"}})))
    site.deploy("web", 4)
    site.protect("odd", selector, **rule)
    site.cloud(podStartTime="1s")
    refused = site.requests('code="429"', 'subresource="eviction"')
    site.update(image="v2")
    site.finish()
    assert site.witness().fewest_ready == {"web": fewest}
    assert site.requests('code="429"', 'subresource="eviction"') == refused


def test_pause_skip_and_replace_by_annotation(site):
    site.create(pool_set(pool("a", 1), pool("b", 1), at_once=1))
    site.deploy("web", 4, pool="a", budget=ONE_AT_A_TIME)
    old = site.node_names("a")
    site.cloud(podStartTime="1h")
    site.update(image="v2")
    site.wait_until(lambda: site.healthy("web") == 3)
    site.annotate(paused="true")
    site.wait_for_phase("Paused")
    site.wait_until(lambda: not site.cordoned())
    site.cloud()
    site.wait_until(lambda: site.healthy("web") == 4)

    site.annotate(paused=None, skip="a")
    site.finish()
    assert site.phases() == {"a": "Skipped", "b": "Ready"}
    assert (len(site.witness().evicted), old <= site.node_names()) == (1, True)

    [node] = site.node_names("b")
    site.kubectl("annotate", "node", node, f"{names.REPLACE_ANNOTATION}=true")
    site.wait_until(lambda: node not in site.node_names())
    site.finish()


@pytest.fixture
def slow_evictions(site):
    """A webhook that never answers holds each one up for 3 s. Gives its socket."""
    at = path("apis/admissionregistration.k8s.io/v1", "validatingwebhookconfigurations")
    with socket.create_server(("127.0.0.1", 0), backlog=256) as silent:
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
        webhook = {
            "name": "slow.example.com",
            "clientConfig": {"url": f"https://127.0.0.1:{silent.getsockname()[1]}"},
            "rules": [rule | {"resources": ["pods/eviction"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": site.name}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Ignore",
            "timeoutSeconds": 3,
        }
        site.do(site.api.create(at, {"metadata": {"name": site.name}, "webhooks": [webhook]}))
        yield silent
        site.do(site.api.delete(f"{at}/{site.name}"))


def test_a_pause_stops_the_evictions_that_wait_to_be_sent(site, slow_evictions):
    site.create(pool_set(pool("a", 1)))
    site.deploy("web", 100, cpu="10m")
    site.update(image="v2")
    assert select.select([slow_evictions], [], [], 60)[0]
    site.annotate(paused="true")
    site.wait_until(lambda: not site.cordoned())
    assert len(site.wait_until(lambda: site.witness().evicted)) <= 64  # 32 are sent at a time


@pytest.mark.parametrize("cache_lags", [False, True])
def test_in_a_large_cluster_a_pod_is_read_once_it_is_bound(bare_site, monkeypatch, cache_lags):
    site, get = bare_site, bare_site.api.get

    async def from_the_future(at, **query):
        found = await get(at, **query)
        if "kube-system" in at:
            found["metadata"]["resourceVersion"] += "0"
        return found

    async def bind_and_read():
        spec = {"nodeName": site.name, "containers": [{"name": "app", "image": "app"}]}
        pod = {"metadata": {"name": "late"}, "spec": spec}
        await site.api.create(path(CORE, "pods", namespace=site.name), pod)
        return await pods_on(site.api, site.name, among=10_000)

    if cache_lags:
        monkeypatch.setattr(site.api, "get", from_the_future)
    assert [pod["metadata"]["name"] for pod in site.do(bind_and_read())] == ["late"]
