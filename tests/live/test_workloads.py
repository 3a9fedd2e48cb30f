"""What a drain does for each kind of workload: ingress, VMs, storage helpers, Jobs and daemons."""

import time

import pytest

from nodepoolset.api import names
from nodepoolset.backends.fake.resources import BEHAVIOR_ANNOTATION
from nodepoolset.cluster.api import CORE, path
from tests.support.manifests import pool, pool_set
from tests.support.webhook import eviction_webhook
from tests.support.witness import is_excluded, label, node_of

MIGRATING = {"allowed": False, "status": {"code": 429, "message": "the VM is being migrated"}}


def test_a_node_stays_in_the_load_balancer_while_it_has_a_local_endpoint(site):
    site.create(pool_set(pool("a", 1, strategy={"drain": {"removeAfter": "1s"}}), deadline="3s"))
    service = {"type": "LoadBalancer", "externalTrafficPolicy": "Local", "ports": [{"port": 443}]}
    services = path(CORE, "services", namespace=site.name)
    site.add(services, "ingress", spec=service | {"selector": {"app": "ingress"}})
    site.deploy("ingress", budget={"minAvailable": 1})
    old = site.node_names()
    site.update(image="v2")
    site.wait_for_blocker("PodDisruptionBudget")
    site.wait_until(lambda: site.cordoned() == old and site.is_at("Stuck"))
    assert site.witness().excluded == set()

    site.kubectl("scale", "deployment", "ingress", "--replicas=2")
    site.finish()
    seen = site.witness()
    assert (seen.excluded, seen.cut_off, seen.fewest_ready) == (old, set(), {"ingress": 1})


@pytest.mark.long
@pytest.mark.parametrize("response", [{"allowed": True}, MIGRATING], ids=["budget", "webhook"])
def test_a_controller_that_waits_for_a_refused_eviction_is_asked_again(site, response):
    site.create(pool_set(pool("a", 1)))
    site.deploy("vm", budget={"minAvailable": 1})
    with eviction_webhook(site, response) as asked:
        site.update(image="v2")
        site.wait_until(lambda: len(asked) >= 2)
        assert asked[1] - asked[0] >= 4
        assert site.witness().evicted == []

        # Like a live migration, this starts the new pod before it stops the old one.
        site.kubectl("rollout", "restart", "deployment/vm")
        site.finish()
    seen = site.witness()
    assert (seen.fewest_ready, seen.undrained) == ({"vm": 1}, [])


def test_helpers_that_are_released_once_the_app_has_left_do_not_hold_the_app(site):
    site.create(pool_set(pool("a", 2, surge=0, unavailable=1)))
    manager = site.add(path(CORE, "configmaps", namespace=site.name), "manager")["metadata"]
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "manager", "uid": manager["uid"]}
    helpers = {node: f"helper-{number}" for number, node in enumerate(site.node_names())}
    for node, helper in helpers.items():
        site.run_pod(helper, node, ownerReferences=[owner | {"controller": True}])
        site.protect(helper, {"matchLabels": {"app": helper}}, minAvailable=1)
    term = {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": names.HOSTNAME_LABEL}
    apart = [{"weight": 100, "podAffinityTerm": term}]
    affinity = {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": apart}}
    site.deploy("db", 2, budget={"maxUnavailable": 1}, affinity=affinity)
    assert set(map(node_of, site.pods("db"))) == helpers.keys()

    site.update(image="v2")
    while helpers:
        for node in site.wait_until(lambda: helpers.keys() - map(node_of, site.pods("db"))):
            site.relax(helpers.pop(node))
    site.finish()
    seen = site.witness()
    assert (seen.fewest_ready["db"], seen.undrained, seen.peak_machines) == (1, [], 2)


def test_the_last_ready_replica_of_a_workload_with_no_budget_waits_for_another(site):
    site.create(pool_set(pool("a", 1)))
    site.deploy("web", 3)
    site.cloud(podStartTime="1h")
    site.update(image="v2")
    site.wait_for_wait("protectWithoutPDB")
    site.wait_until(lambda: site.healthy("web") == 1)

    site.cloud()
    site.finish()
    seen = site.witness()
    assert (seen.fewest_ready, len(seen.evicted), seen.undrained) == ({"web": 1}, 3, [])


@pytest.mark.parametrize(
    ("annotations", "behavior", "outcome"),
    [
        ({"karpenter.sh/do-not-disrupt": "true"}, "Succeeds", "Complete"),
        ({"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "Fails", "Failed"),
    ],
)
def test_a_job_that_must_not_be_disrupted_ends_by_itself(site, annotations, behavior, outcome):
    site.create(pool_set(pool("a", 1)))
    site.deploy("report", kind="Job", annotations=annotations)
    pod, _ = site.only("report")
    site.update(image="v2")
    site.wait_for_wait("waitForJobs")
    assert site.status["pools"][0]["blockers"] == []
    site.update(updateStrategy={"drain": {"waitForJobs": "1s"}})
    assert site.wait_for_blocker("PodHeld", *annotations)["pod"] == f"{site.name}/{pod}"
    assert (site.witness().evicted, site.healthy("report")) == ([], 1)

    site.kubectl("annotate", "pod", pod, f"{BEHAVIOR_ANNOTATION}={behavior}")
    site.finish()
    assert site.witness().undrained == []
    assert site.kubectl("wait", f"--for=condition={outcome}", "job/report").returncode == 0


def test_a_drained_machine_waits_for_load_balancers_and_then_stops_its_daemons(site):
    drain = {"removeAfter": "3s", "stopDaemonPods": True}
    site.create(pool_set(pool("a", 1, strategy={"drain": drain})))
    [old] = site.node_names()
    site.deploy("network", kind="DaemonSet", priorityClassName="system-node-critical")
    site.deploy("logs", kind="DaemonSet")
    site.deploy("everywhere", kind="DaemonSet", tolerations=[{"operator": "Exists"}])
    site.deploy("web", budget={"minAvailable": 1})
    site.update(image="v2")
    site.wait_until(lambda: any(map(is_excluded, site.nodes())))
    released = time.monotonic()
    site.relax("web")
    site.wait_until(lambda: len(site.witness().evicted) > 1)
    assert time.monotonic() - released >= 2  # status stores times to the second

    site.finish()
    seen = site.witness()
    assert [label(pod, "app") for pod in seen.evicted] == ["web", "logs", "network"]
    assert seen.bound[old] == 0
    assert "DaemonPodsLeft" in [line.get("reason") for line in site.log()]
