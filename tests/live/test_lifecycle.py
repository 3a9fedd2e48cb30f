"""A set's life on a real control plane: rest, changes in place, reverts and deletion."""

import json

from nodepoolset.api import names
from nodepoolset.cluster.api import CORE, path
from tests.support.manifests import pool, pool_set
from tests.support.site import has_rollout_marks

DEDICATED = {"key": "dedicated", "value": "ml", "effect": "NoSchedule"}


def status_writes(site):
    return site.requests('resource="nodepoolsets"', 'subresource="status"')


def test_a_restart_and_the_same_spec_write_nothing(site):
    site.create(pool_set(pool("a", labels={"tier": "web"}, taints=[DEDICATED]), version="1.34.3"))
    site.wait_until(lambda: all("annotations" in node["metadata"] for node in site.nodes()))
    site.stop_operator()
    site.patch_node(min(site.node_names()), {"metadata": {"labels": {"provider.example/x": "1"}}})
    site.apply(site.manifest)
    writes = status_writes(site)
    site.start_watching()
    site.start_operator()
    # Once a later set has its status, the new operator has looked at the earlier one.
    assert site.kubectl("apply", "-f-", stdin=json.dumps(pool_set(name="probe"))).returncode == 0
    assert site.kubectl("wait", "--for=condition=Ready", "nodepoolset/probe").returncode == 0
    ended = "--for=jsonpath={.status.history.ended}"
    assert site.kubectl("wait", ended, "nodepoolset/probe").returncode == 0
    assert set(site.writes("nodes", "machines", "sets")) <= {f"{site.name}/probe"}
    assert status_writes(site) == writes + 2  # the probe's status, and the end of its first entry


def test_labels_and_taints_change_in_place(site):
    site.create(pool_set(pool("a", labels={"tier": "web", "gone": "soon"})))
    old = site.node_names()
    site.patch_node(min(old), {"metadata": {"labels": {"team": "x"}}})
    site.update(labels={"tier": "ml"}, taints=[DEDICATED])
    site.finish()
    site.wait_until(lambda: all(node["spec"].get("taints") == [DEDICATED] for node in site.nodes()))
    labels = [node["metadata"]["labels"] for node in site.nodes()]
    assert [(each["tier"], "gone" in each) for each in labels] == [("ml", False)] * 2
    assert sorted(each.get("team", "") for each in labels) == ["", "x"]
    assert (site.node_names(), site.witness().machines_made) == (old, 0)


def test_a_revert_in_mid_drain_keeps_the_old_nodes(site):
    site.create(pool_set("a"))
    site.deploy("web", 6, budget={"maxUnavailable": 1})
    old = site.node_names()
    site.cloud(podStartTime="1h")
    site.update(image="v2")
    site.wait_until(lambda: site.healthy("web") == 5)
    site.update(image="v1")
    site.wait_until(lambda: site.cordoned().isdisjoint(old))
    site.cloud()
    site.finish()
    seen = site.witness()
    assert (site.node_names(), seen.fewest_ready, seen.undrained) == (old, {"web": 5}, [])


def test_resizing_drains_what_goes(site):
    site.create(pool_set(pool("a", 3, zones=["zone-a", "zone-b", "zone-c"])))
    site.deploy("web", 6, budget={"minAvailable": 5})
    site.update(replicas=2, zones=["zone-a", "zone-b"])
    site.finish()
    zones = sorted(node["metadata"]["labels"][names.ZONE_LABEL] for node in site.nodes())
    seen = site.witness()
    assert (zones, seen.fewest_ready, seen.undrained) == (["zone-a", "zone-b"], {"web": 5}, [])
    assert seen.machines_made == 0


def test_a_deleted_set_leaves_its_machines_and_takes_them_back(site):
    site.create(pool_set("a"))
    site.deploy("solo", budget={"minAvailable": 1})
    site.update(image="v2")
    site.wait_for_blocker("PodDisruptionBudget")
    site.wait_until(lambda: len(site.cordoned()) == 1 and site.witness().machines_made == 2)
    assert site.kubectl("delete", "nodepoolset", site.name).returncode == 0
    site.wait_until(
        lambda: len(site.nodes()) == 3 and not any(map(has_rollout_marks, site.nodes()))
    )
    assert (site.cordoned(), site.healthy("solo")) == (set(), 1)

    site.relax("solo")
    site.apply(site.manifest)
    site.finish()
    assert site.witness().machines_made == 2


def test_with_delete_machines_are_drained_and_then_removed(site):
    site.create(
        pool_set("a", "b", pool("kept", 1, deletionPolicy="Orphan"), deletionPolicy="Delete")
    )
    site.deploy("web", 5, budget={"maxUnavailable": 1})
    del site.manifest["spec"]["nodePools"][1]
    site.apply(site.manifest)
    site.finish()
    assert site.phases() == {"a": "Ready", "kept": "Ready"}
    assert site.kubectl("delete", "nodepoolset", site.name).returncode == 0
    site.wait_until(lambda: site.node_names() == site.node_names("kept"))
    seen = site.witness()
    assert (len(site.nodes()), seen.fewest_ready, seen.undrained) == (1, {"web": 4}, [])
    groups = site.kubectl("get", "fakegroups", "-l", f"{names.SET_LABEL}={site.name}", "-oname")
    assert len(groups.stdout.split()) == 1


def test_each_step_is_a_log_line_and_all_but_the_routine_ones_are_events(site):
    site.create(pool_set(pool("a", 1)))
    site.update(image="v2")
    site.finish()
    steps = ["PoolCreating", "MachinesRequested", "NodeReady", "PoolReady", "PoolUpdating"]
    steps += ["MachinesRequested", "NodeReady", "DrainStarted", "NodeRemoved", "PoolReady"]

    def events():
        found = site.do(site.api.items(path(CORE, "events", namespace=site.name)))
        return [each["reason"] for each in found if each["involvedObject"]["kind"] == names.KIND]

    told = [step for step in steps if step not in ("MachinesRequested", "NodeReady")]
    told += ["RolloutStarted", "RolloutEnded"] * 2
    site.sandbox.processes.wait_for("the Events", lambda: len(events()) >= len(told))
    assert sorted(events()) == sorted(told)
    lines = [line for line in site.log() if line.get("pool") == "a"]
    assert [line["reason"] for line in lines] == steps
    assert {line["set"] for line in lines} == {f"{site.name}/{site.name}"}


def test_an_invalid_spec_is_stuck_at_once_and_touches_nothing(site):
    site.create(pool_set("a", "b"))
    site.update(image="v2", config={"b": {"alocatable": {}}}, dependsOn={"a": ["b"]})
    site.wait_for_phase("Stuck")
    message = site.wait_for_blocker("InvalidSpec")["message"]
    assert "spec.nodePools[0].dependsOn: no pool b comes before a" in message
    assert "spec.nodePools[1].config.alocatable: is not a known field" in message
    assert site.writes("nodes", "machines") == []

    site.update(config={}, dependsOn=[])
    site.finish()


def test_an_unknown_backend_is_named_and_does_not_hold_up_deletion(site):
    site.apply(pool_set("a", backend={"name": "nimbus"}))
    assert "no backend nimbus is installed" in site.wait_for_blocker("InvalidSpec")["message"]
    assert "finalizers" not in site.resource["metadata"]


def test_a_set_never_moves_to_another_cluster(site):
    site.create(pool_set(pool("a", 1)))
    site.do(site.api.merge(f"{site.at}/status", {"status": {"clusterUID": "another"}}))
    site.update(image="v2")
    site.wait_for_phase("Stuck")
    site.wait_for_blocker("InvalidSpec", "the set's nodes are in the cluster another")
    assert site.writes("nodes", "machines") == []


def test_a_pool_s_policy_is_recorded_even_from_an_invalid_spec(site):
    site.create(pool_set(pool("a", 1), pool("kept", 1), deletionPolicy="Delete"))
    site.update(deletionPolicy={"kept": "Orphan"}, config={"a": {"typo": 1}})
    site.wait_for_phase("Stuck")
    site.apply(pool_set(pool("a", 1), deletionPolicy="Delete"))
    site.finish()
    assert (site.phases()["kept"], len(site.nodes("kept"))) == ("Orphaned", 1)
