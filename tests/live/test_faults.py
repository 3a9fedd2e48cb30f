"""The operator, the provider and the API server fail in mid-rollout."""

import signal
import time

import pytest

from nodepoolset.api.values import rfc3339
from nodepoolset.cluster.api import POLICY, path
from tests.support.manifests import pool, pool_set
from tests.support.proxy import Proxy

ONE_AT_A_TIME = {"maxUnavailable": 1}


@pytest.mark.long
def test_the_operator_is_killed_again_and_again(site):
    site.create(pool_set(pool("a", 2), pool("b", 1, surge=0, unavailable=1), total_surge=1))
    site.deploy("web", 3, budget=ONE_AT_A_TIME)
    site.stop_operator()
    site.update(image="v2")
    lives = 0
    while not site.is_at("Ready"):
        version = site.do(site.api.get(site.at))["metadata"]["resourceVersion"]
        site.wait_until(lambda v=version: site.resource["metadata"]["resourceVersion"] == v)
        site.start_operator(wait=False)
        # Every other life lasts past its status write, into what follows from it.
        site.wait_until(lambda v=version: site.resource["metadata"]["resourceVersion"] != v)
        if lives % 2:
            count = len(site.writes("sets", "nodes", "machines", "pods"))
            site.wait_until(
                lambda count=count: (
                    site.is_at("Ready")
                    or len(site.writes("sets", "nodes", "machines", "pods")) > count
                )
            )
        site.stop_operator(signal.SIGKILL)
        lives += 1
    site.finish()
    seen = site.witness()
    assert lives > 5
    assert (seen.machines_made, seen.peak_machines, seen.undrained) == (3, 4, [])
    assert (seen.fewest_ready, site.cordoned()) == ({"web": 2}, set())


@pytest.mark.long
def test_a_pdb_that_stays_charged_for_an_interrupted_eviction_only_delays_the_drain(site):
    site.create(pool_set(pool("a", 1)))
    site.deploy("web", 2, budget=ONE_AT_A_TIME)
    charged = {site.pods("web")[0]["metadata"]["name"]: rfc3339(time.time())}
    at = path(POLICY, "poddisruptionbudgets", "web", "status", namespace=site.name)
    site.do(site.api.merge(at, {"status": {"disruptedPods": charged, "disruptionsAllowed": 0}}))
    site.update(image="v2")
    site.wait_for_wait("PodDisruptionBudget")
    site.finish()
    assert site.witness().fewest_ready == {"web": 1}


def test_a_provider_that_lags_refuses_and_loses_replies_makes_no_duplicate(site):
    site.create(pool_set("a", "b", total_surge=1))
    site.cloud(readLag="300ms", busyEvery=3, loseReplyEvery=2)
    site.update(image="v2")
    site.finish()
    assert (site.witness().machines_made, site.witness().peak_machines) == (4, 5)


@pytest.mark.long
def test_a_machine_dies_and_status_is_wiped(site):
    site.create(pool_set(pool("a", 3)))
    site.deploy("web", 3, budget=ONE_AT_A_TIME)
    old = site.node_names()
    site.update(image="v2")
    site.kill_machine(min(site.wait_until(lambda: site.node_names() - old)))
    site.wait_until(lambda: not old <= site.node_names())
    site.do(site.api.patch(f"{site.at}/status", [{"op": "add", "path": "/status", "value": {}}]))
    site.finish()
    assert old.isdisjoint(site.node_names())


@pytest.mark.long
def test_the_api_server_restarts(site):
    site.create(pool_set(pool("a", 3)))
    site.deploy("web", 6, budget=ONE_AT_A_TIME)
    site.update(image="v2")
    site.wait_until(site.cordoned)
    site.sandbox.processes.stop("kube-apiserver", signal.SIGKILL)
    site.sandbox.start_server("kube-apiserver")
    site.sandbox.wait_for_api()
    site.finish()
    seen = site.witness()
    assert (seen.machines_made, seen.peak_machines, seen.undrained) == (3, 4, [])
    assert "A watch broke" in [line["event"] for line in site.log()]


@pytest.mark.long
def test_watches_that_go_silent_are_noticed(bare_site, client, tmp_path):
    site, proxy = bare_site, Proxy(client, bare_site.sandbox.kubeconfig)
    (tmp_path / "kubeconfig").write_text(proxy.kubeconfig)
    site.start_operator(kubeconfig=tmp_path / "kubeconfig")
    site.create(pool_set(pool("a", 1)))
    site.deploy("solo", budget={"minAvailable": 1})
    site.update(image="v2")
    site.wait_for_blocker("PodDisruptionBudget")
    [node] = site.wait_until(site.cordoned)

    proxy.silence()
    site.kubectl("delete", "deployment", "solo")
    site.run_pod("unseen", node)
    site.wait_for_blocker("PodUnmanaged")
    assert node in site.node_names()
    site.kubectl("delete", "pod", "unseen")
    site.finish()
    site.stop_operator()
    proxy.close()
