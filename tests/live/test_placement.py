"""Placement, blue-green, autoscaling and groups on demand, with the real scheduler."""

import json

from nodepoolset.api import names
from nodepoolset.cluster.api import CORE, path
from tests.support.manifests import pool, pool_set
from tests.support.witness import label

SHARED = {"type": "Compact", "policyName": "shared"}


def test_a_compact_pool_rolls_old_node_first(site):
    site.create(pool_set(pool("a", 3, placement={"type": "Compact"})))
    site.deploy("web", 3, budget={"maxUnavailable": 1})
    site.update(image="v2")
    site.finish()
    seen = site.witness()
    assert (seen.peak_machines, seen.peak_cordoned) == (3, 1)
    assert (seen.fewest_ready, seen.undrained) == ({"web": 2}, [])


def test_the_fake_cloud_enforces_policies_and_reservations(site):
    reserved = {"affinity": "Specific", "name": "gpus"}
    site.cloud(machinesPerPolicy=3, reservations=[{"name": "gpus", "count": 1}])
    site.apply(pool_set(pool("a", 4, placement=SHARED), pool("b", 2, reservation=reserved)))
    site.wait_for_blocker("QuotaExceeded", "placement policy shared holds its 3 machines")
    site.wait_for_blocker("ReservationExhausted", "all 1 places of reservation gpus")
    site.wait_until(lambda: (len(site.nodes("a")), len(site.nodes("b"))) == (3, 1))
    site.cloud()
    site.finish()


def test_a_revert_in_the_soak_takes_the_old_nodes_back(site):
    site.cloud(bootTime="1s")
    site.create(pool_set(pool("a", 2, strategy={"type": "BlueGreen"})))
    site.deploy("web", 4, budget={"maxUnavailable": 1})
    old = site.node_names()
    site.update(image="v2")
    site.wait_until(lambda: "the soak" in site.status["pools"][0]["waitingFor"])
    site.wait_until(lambda: site.cordoned() == old)
    site.update(image="v1")
    site.finish()
    seen = site.witness()
    assert (site.node_names(), seen.machines_made, seen.fewest_ready) == (old, 2, {"web": 3})


def test_the_autoscaler_resizes_a_pool_in_mid_rollout(site):
    site.cloud(scaleUpDelay="0s", scaleDownDelay="4s")
    bounds = {"minReplicas": 2, "maxReplicas": 5}
    site.create(pool_set(pool("a", 2, autoscaling=bounds)))
    site.deploy("web", 2, cpu="3", budget={"maxUnavailable": 0})
    site.update(image="v2")

    def shielded():
        marks = (node["metadata"].get("annotations", {}) for node in site.nodes())
        return sum(each.get(names.NO_SCALE_DOWN_ANNOTATION) == "true" for each in marks)

    site.wait_until(lambda: shielded() == 1 and site.cordoned())
    site.kubectl("scale", "deployment", "web", "--replicas=4")
    site.wait_until(lambda: site.healthy("web") == 4)
    site.protect("web", {"matchLabels": {"app": "web"}}, maxUnavailable=1)
    site.manifest["spec"]["nodePools"][0]["replicas"] = 4  # what to expect, and never applied
    site.finish()
    site.wait_until(lambda: site.healthy("web") == 4 and not shielded())
    assert site.witness().peak_machines <= 6


def test_pods_get_their_groups_and_a_stranger_an_event(site):
    demand = {"namespaces": [site.name], "idleTimeout": "1s"}
    site.create(pool_set(pool("ml", None, onDemand=demand, autoscaling={"maxReplicas": 4})))
    own = {"key": names.PLACEMENT_GROUP_LABEL, "value": "x", "effect": "NoSchedule"}
    site.deploy("x", 3, cpu="2", nodeSelector={own["key"]: "x"}, tolerations=[own])
    site.deploy("y", 1, cpu="2", nodeSelector={own["key"]: "y"})
    assert sorted(label(node, own["key"]) for node in site.nodes()) == ["x", "x", "y"]
    assert sum(own in node["spec"].get("taints", []) for node in site.nodes()) == 2
    assert len(site.machines("ml")) == 3

    overrides = json.dumps({"spec": {"nodeSelector": {own["key"]: "z"}}})
    site.sandbox.kubectl("run", "stranger", "--image=x", f"--overrides={overrides}")

    def told():
        events = site.do(site.api.items(path(CORE, "events", namespace="default")))
        return [each["message"] for each in events if each["reason"] == "PlacementGroupRefused"]

    site.sandbox.processes.wait_for("the Event", told)
    site.sandbox.kubectl("delete", "pod", "stranger")
    assert "does not list namespace default" in told()[0]
    site.kubectl("delete", "deployment", "x")
    site.wait_until(lambda: list(site.phases()) == ["ml", "ml/y"])
    assert (len(site.machines()), site.healthy("y")) == (1, 1)
