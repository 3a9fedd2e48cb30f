"""What plan foresees, and what it only notes."""

import pytest

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.preview import forecast
from nodepoolset.preview.warnings import dropped_pools
from tests.plugin.cluster_items import CSI_NODE, CSI_ZONE, Items
from tests.support.manifests import pool, pool_set

HELD = {names.EVICT_ANNOTATION: "false"}
OTHER_TOOLS = [
    {"karpenter.sh/do-not-disrupt": "true"},
    {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"},
]
DISCARD = {"drain": {"localVolumes": "Discard"}}


@pytest.fixture
def items():
    return Items("z1", "z1")


def reasons(findings):
    return [each.reason for each in findings]


@pytest.mark.parametrize("key", [names.HOSTNAME_LABEL, CSI_NODE])
@pytest.mark.parametrize("nodes", [["n0"], []], ids=["in use", "with no pod"])
def test_a_local_volume_blocks(items, key, nodes):
    items.volume("data", key, "n0")
    items.run("db", *nodes, claim="data")
    found = items.plan()
    assert [(each.reason, each.node) for each in found.warnings] == [("LocalVolume", "n0")]
    assert (found.forecast.finishes, found.forecast.assumes_fixed) == (True, ["LocalVolume"])
    assert items.plan(image="v1").warnings == []


def test_a_volume_that_is_tied_to_a_label_of_one_node_is_local(items):
    items.nodes[0]["metadata"]["labels"]["example.com/disk-id"] = "4711"
    items.volume("data", "example.com/disk-id", "4711")
    items.run("db", "n0", claim="data")
    found = items.plan()
    assert (reasons(found.warnings), found.forecast.finishes) == (["LocalVolume"], True)


@pytest.mark.parametrize("change", [{}, {"image": "v1", "replicas": 1}], ids=["update", "shrink"])
def test_discarding_a_local_volume_warns_that_its_data_is_destroyed(items, change):
    for node in ("n0", "n1"):
        items.volume(node, names.HOSTNAME_LABEL, node)
        items.run(f"db-{node}", node, claim=node)
    found = items.plan(strategy=DISCARD, **change)
    assert reasons(found.warnings) == ["LocalVolumeDiscarded"] * (1 if change else 2)
    assert "will be destroyed" in found.warnings[0].message


def test_a_scale_down_is_blocked_only_if_it_cannot_avoid_local_data(items):
    items.volume("first", names.HOSTNAME_LABEL, "n0")
    assert items.plan(image="v1", replicas=1).warnings == []
    items.volume("second", names.HOSTNAME_LABEL, "n1")
    found = items.plan(image="v1", replicas=1)
    assert (reasons(found.warnings), found.forecast.finishes) == (["LocalVolume"], True)


@pytest.mark.parametrize("key", [names.ZONE_LABEL, CSI_ZONE])
def test_a_zonal_volume_blocks_only_if_its_zone_is_dropped(key):
    items = Items("z1", "z2")
    items.volume("data", key, "z2")
    items.run("db", "n1", claim="data")
    assert items.plan().warnings == []
    found = items.plan(zones=["z1"])
    [warning] = found.warnings
    assert (warning.reason, "volume pv-data" in warning.message) == ("PodWouldNotFit", True)
    assert found.forecast.finishes


def test_a_held_daemon_pod_blocks(items):
    items.run("agent", "n0", kind="DaemonSet", annotations=HELD)
    found = items.plan()
    assert [(each.reason, each.pod) for each in found.warnings] == [
        ("PodHeld", "default/agent-0-x")
    ]
    assert (found.forecast.finishes, found.notes) == (True, [])


@pytest.mark.parametrize("annotations", [HELD, *OTHER_TOOLS])
@pytest.mark.parametrize("change", [{}, {"image": "v1", "replicas": 1}], ids=["update", "shrink"])
def test_a_wait_for_a_job_is_a_note(items, annotations, change):
    items.run("train", "n0", "n1", kind="Job", annotations=annotations)
    found = items.plan(strategy={"drain": {"waitForJobs": "2h"}}, **change)
    assert (found.warnings, found.forecast.finishes) == ([], True)
    assert reasons(found.notes) == ["WaitForJob"] * (1 if change else 2)
    assert f"{next(iter(annotations))}. After 2h00m" in found.notes[0].message


def test_a_job_that_is_not_waited_for_blocks(items):
    items.run("train", "n0", kind="Job", annotations=HELD)
    assert reasons(items.plan(strategy={"drain": {"waitForJobs": "0s"}}).warnings) == ["PodHeld"]


@pytest.mark.parametrize("annotations", OTHER_TOOLS)
def test_another_tool_s_annotation_on_a_pod_that_never_ends_is_a_note(items, annotations):
    items.run("web", "n0", "n1", annotations=annotations)
    found = items.plan()
    assert (found.warnings, reasons(found.notes)) == ([], ["AnnotationIgnored"])


@pytest.mark.parametrize(
    ("nodes", "budget", "settings", "cause"),
    [
        (["n0"], None, {}, "its only replica"),
        (["n0"], {"maxUnavailable": 1}, {}, "its only replica"),
        (["n0", "n0"], {"maxUnavailable": "100%"}, {}, "lets all of its replicas go"),
        (["n0", "n0"], None, {"strategy": {"drain": {"protectWithoutPDB": "0s"}}}, "is off"),
        (["n0", "n1"], None, {"pod_start": 900}, "no other replica will be ready"),
    ],
)
def test_downtime_is_a_note(items, nodes, budget, settings, cause):
    items.run("web", *nodes)
    if budget:
        items.protect("web", **budget)
    found = items.plan(**settings)
    [note] = found.notes
    assert (note.reason, note.workload) == ("Downtime", "default/StatefulSet/web")
    assert (cause in note.message, found.warnings) == (True, [])
    assert items.plan(image="v1", **settings).notes == []


def test_workloads_that_keep_serving_get_no_note(items):
    items.run("unprotected", "n0", "n0")
    items.run("protected", "n1", "n1")
    items.protect("protected", minAvailable=1)
    items.run("batch", "n0", kind="Job")
    items.run("agent", "n0", kind="DaemonSet")
    found = items.plan()
    assert (found.notes, found.warnings) == ([], [])


def test_a_cluster_too_large_for_a_timeline_is_still_checked(items, monkeypatch):
    monkeypatch.setattr(forecast, "MAX_NODES", 1)
    items.volume("data", names.HOSTNAME_LABEL, "n0")
    items.run("db", "n0", claim="data")
    found = items.plan()
    assert found.forecast is None
    assert reasons([*found.warnings, *found.notes]) == ["LocalVolume", "Downtime"]


def test_the_timeline_goes_on_as_if_a_budget_were_relaxed(items):
    items.run("web", "n0", "n1")
    items.protect("web", maxUnavailable=1)
    relaxed = items.plan().forecast
    items.pdbs[0]["spec"]["maxUnavailable"] = 0
    found = items.plan(compare=True)
    assert set(reasons(found.warnings)) == {"PodDisruptionBudget"}
    assert found.forecast == relaxed.model_copy(update={"assumes_fixed": ["PodDisruptionBudget"]})
    assert [each.finishes for each in found.comparison] == [True, True]


def test_the_timeline_goes_on_past_every_blocker_of_a_pod(items):
    items.run("held", "n0", annotations=HELD)
    items.run("bare", "n0", kind=None)
    items.protect("bare", maxUnavailable=1)
    items.run("pinned", "n1", nodeSelector={names.HOSTNAME_LABEL: "n1"})
    items.run("twice", "n0", "n1")
    items.protect("twice", maxUnavailable=1)
    items.protect("twice", "again", maxUnavailable=1)
    found = items.plan()
    expected = ["MultipleBudgets", "PodDisruptionBudget", "PodHeld", "PodUnmanaged"]
    assert found.forecast.assumes_fixed == [*expected, "PodWouldNotFit"]
    assert set(reasons(found.warnings)) == set(found.forecast.assumes_fixed)
    assert found.forecast.finishes


def test_new_nodes_get_their_daemons_and_lose_their_startup_taints(items):
    items.run("cni", "n0", "n1", kind="DaemonSet", priorityClassName="system-node-critical")
    items.run("logs", "n0", "n1", kind="DaemonSet")
    found = items.plan(
        startupTaints=[{"key": "example.com/booting", "effect": "NoSchedule"}],
        strategy={"readinessGates": [{"daemonSet": "default/logs"}]},
    )
    assert (found.warnings, found.forecast.finishes) == ([], True)


def test_a_gate_on_a_daemon_set_that_does_not_exist_blocks(items):
    strategy = {"readinessGates": [{"daemonSet": "default/absent"}]}
    [warning] = items.plan(strategy=strategy).warnings
    assert (warning.reason, "default/absent" in warning.message) == ("NodeNotReady", True)
    del items.optional["daemonsets.apps"]
    found = items.plan(strategy=strategy)
    assert (found.warnings, reasons(found.notes)) == ([], ["ChecksOff"])
    assert "volumes" not in found.notes[0].message


def test_daemons_take_room_on_new_nodes(items):
    items.run("big", "n0", cpu="1500m")
    assert items.plan(machineType="n2-standard-2").warnings == []
    items.run("agent", "n0", "n1", kind="DaemonSet", cpu="1")
    assert reasons(items.plan(machineType="n2-standard-2").warnings) == ["PodLeftPending"]


def test_a_dropped_pool_is_a_warning_that_tells_its_fate():
    live = NodePoolSet.model_validate(pool_set("a", "b", pool("c", deletionPolicy="Delete")))
    orphaned, deleted = dropped_pools(live, NodePoolSet.model_validate(pool_set("a")))
    assert ("pool b " in orphaned.message, "keep running" in orphaned.message) == (True, True)
    assert ("pool c " in deleted.message, "and deleted" in deleted.message) == (True, True)
    assert list(dropped_pools(live, live)) == []


def test_a_gang_that_the_limits_cannot_fit_blocks(items):
    items.run("train", "n0", "n1", annotations={names.GANG_ANNOTATION: "train"})
    found = items.plan()
    assert (reasons(found.warnings), found.forecast.finishes) == (["GangTooLarge"], False)
    found = items.plan(surge=2)
    assert (found.warnings, found.forecast.finishes) == ([], True)
    assert ["part of a gang" in note.message for note in found.notes] == [True]
