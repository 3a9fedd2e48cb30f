"""Order and blocking on a real control plane, judged from a watch of Nodes and Pods."""

import pytest

from tests.support.manifests import pool, pool_set


def deploy_on_each(site, pools):
    for name in pools:
        site.deploy(name, 3, pool=name, budget={"maxUnavailable": 1})


def test_one_at_a_time_creates_pools_in_list_order(site):
    site.apply(pool_set("c", "a", "b", at_once=1))
    site.finish()
    arrivals = site.witness().arrivals
    assert [name for name, _ in arrivals] == ["c", "c", "a", "a", "b", "b"]
    assert (arrivals[2][1], arrivals[4][1]) == ({"c": 2}, {"c": 2, "a": 2})


def test_one_at_a_time_rolls_with_one_extra_machine(site):
    site.create(pool_set("a", "b", "c", at_once=1))
    deploy_on_each(site, "abc")
    old = site.node_names()
    site.update(image={"a": "v2"}, machineType={"b": "n2-standard-8"}, version={"c": "1.35.0"})
    site.finish()
    seen = site.witness()
    assert site.node_names().isdisjoint(old)
    assert [name for name, _ in seen.arrivals] == ["a", "a", "b", "b", "c", "c"]
    assert (seen.peak_nodes, seen.peak_machines, seen.peak_rolling) == (7, 7, 1)
    assert (seen.fewest_ready, seen.undrained) == ({"a": 2, "b": 2, "c": 2}, [])
    assert {node["status"]["allocatable"]["cpu"] for node in site.nodes("b")} == {"8"}


@pytest.mark.parametrize(("at_once", "expected"), [(0, 3), (2, 2)])
def test_pools_roll_together_up_to_the_policy(site, at_once, expected):
    site.create(pool_set("a", "b", "c", at_once=at_once))
    deploy_on_each(site, "abc")
    site.update(image="v2")
    site.finish()
    seen = site.witness()
    assert (seen.peak_rolling, seen.peak_nodes) == (expected, 6 + expected)
    assert (seen.fewest_ready, seen.undrained) == ({"a": 2, "b": 2, "c": 2}, [])


def test_a_stuck_pool_holds_back_the_next_until_it_is_mended(site):
    site.cloud(brokenImages=["broken"])
    site.create(pool_set("a", "b", "c", at_once=1, deadline="3s"))
    deploy_on_each(site, "bc")
    old = site.node_names("b") | site.node_names("c")
    site.update(image={"a": "v2", "b": "broken", "c": "v2"})
    site.wait_for_blocker("NodeNotReady", "image broken does not start")
    site.wait_until(lambda: site.phases() == {"a": "Ready", "b": "Stuck", "c": "Pending"})
    seen = site.witness()
    assert old <= site.node_names() - seen.cordoned
    assert ([name for name, _ in seen.arrivals], seen.evicted) == (["a", "a", "b"], [])
    table = site.kubectl("get", "nodepoolset").stdout.split()
    assert table[:7] == ["NAME", "PHASE", "POOLS", "NODES", "UPDATING", "REASON", "AGE"]
    assert table[8:13] == ["Stuck", "1/3", "2/6", "b", "NodeNotReady"]

    site.update(image="v2")
    assert (
        site.kubectl(
            "wait", "--for=condition=Ready", "nodepoolset", site.name, "--timeout=2m"
        ).returncode
        == 0
    )
    assert site.do(site.api.get(site.at))["status"]["observedGeneration"] == site.generation
    site.finish()
    assert (site.witness().peak_nodes, site.witness().undrained) == (7, [])


def test_a_pool_that_cannot_be_created_holds_back_the_next(site):
    site.cloud(stockoutZones=["zone-x"])
    site.apply(pool_set(pool("a", zones=["zone-x"]), "b", at_once=1, deadline="2s"))
    site.wait_for_phase("Stuck")
    assert site.wait_for_blocker("Stockout")["zone"] == "zone-x"
    assert (site.witness().arrivals, site.machines("b")) == ([], [])

    site.cloud()
    site.finish()
    assert [name for name, _ in site.witness().arrivals] == ["a", "a", "b", "b"]
