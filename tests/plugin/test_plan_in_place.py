"""What plan and status say about a set that updates its nodes in place."""

import io
import json
import re

import pytest
from rich.console import Console

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.cli.plan_view import parts_of
from nodepoolset.cli.view import ProgressView, render_status
from nodepoolset.preview.forecast import preview
from nodepoolset.preview.reading import Reading
from nodepoolset.preview.replica import Pace
from nodepoolset.rollout.model.desired import resolve
from nodepoolset.rollout.model.jobs import CronJob
from nodepoolset.rollout.model.text import moment
from tests.plugin.cluster_items import EARLIER, NOW, READY, Items, metadata

OURS = frozenset({"default/prod"})
RETRY = f"kubectl annotate --overwrite node n0 {names.RETRY_UPDATE_ANNOTATION}=t0k"


def racks(*, selecting="a", expect="Reboot", strategy=None, at_once=1, **fields):
    """One pool for each letter of `selecting`, which is the rack that it selects."""
    pools = [
        {"name": f"p{index}", "config": {"selector": {"matchLabels": {"rack": rack}}}, **fields}
        for index, rack in enumerate(selecting)
    ]
    in_place = {"job": "ops/patch", "expect": expect, "maxUnavailable": at_once}
    policy = {"updateStrategy": {"type": "InPlace", "inPlace": in_place, **(strategy or {})}}
    policy["maximumConcurrentNodePoolUpdate"] = 1
    spec = {"backend": {"name": "nodes"}, "nodePools": pools, "nodePoolUpdatePolicy": policy}
    return {"metadata": metadata("prod"), "spec": spec}


def revision_of(**fields):
    spec = NodePoolSet.model_validate(racks(**fields)).spec
    return resolve(spec, spec.node_pools[0]).revision


class Metal(Items):
    """Starts with the nodes n0, n1 and n2 in rack a, which belong to no set."""

    def __init__(self):
        super().__init__("z", "z", "z")
        self.cron_jobs["ops/patch"] = CronJob(suspended=True, sets=OURS)
        for node in self.nodes:
            node["metadata"]["labels"] = {
                names.HOSTNAME_LABEL: node["metadata"]["name"],
                "rack": "a",
            }
            node["spec"] = {}
            node["status"]["nodeInfo"] = {"bootID": "first", "kubeletVersion": "v1.34.3"}

    def mark(self, index, marks=None, **fields):
        record = {"owner": "default/prod", "pool": "p0", "revision": revision_of(image="v1")}
        marks = {"inPlace": record | {"updatedAt": EARLIER} | fields, **(marks or {})}
        self.nodes[index]["metadata"]["annotations"] = {names.MARKS_ANNOTATION: json.dumps(marks)}

    def apply(self, image="v1", **status):
        for index in range(3):
            self.mark(index)
        pool = {"name": "p0", "revision": revision_of(image=image), "replicas": 3, **status}
        self.live = NodePoolSet.model_validate(racks(image=image) | {"status": {"pools": [pool]}})
        return self

    def begin(self, state, *, step="Updating", ready=True, boot_id="first", ago=60):
        """The image v2 is applied, and n0 is being updated."""
        since = moment(NOW - ago)
        attempt = {"token": "t0k", "job": "ops/patch", "revision": revision_of(image="v2")}
        attempt |= {"bootID": "first", "timeout": 1800}
        update = {"attempt": attempt, "state": state, "began": since, "since": since}
        update["failure"] = "Job ops/patch-t0k failed" if state == "Failed" else None
        ticket = {"token": "t", "step": step, "since": since, "group": "p0", "zone": "z"}
        ticket |= {"machine": "n0", "node": "n0", "update": update, "residents": []}
        self.apply("v2", phase="Updating", ledger={"slot": "Update", "tickets": [ticket]})
        self.mark(0, {"cordon": True, "drainSince": since}, attempt=attempt)
        taints = ["unschedulable", *([] if ready else ["unreachable"])]
        taints = [{"key": f"node.kubernetes.io/{key}", "effect": "NoSchedule"} for key in taints]
        self.nodes[0]["spec"] = {"unschedulable": True, "taints": taints}
        self.nodes[0]["status"]["nodeInfo"]["bootID"] = boot_id
        if not ready:
            self.nodes[0]["status"]["conditions"] = [READY[0] | {"status": "Unknown"}]
        return self

    def plan(self, *, compare=False, update=120, **fields):
        kinds = ("live", "nodes", "pods", "pdbs", "deployments", "optional", "cron_jobs")
        reading = Reading(**{kind: getattr(self, kind) for kind in kinds})
        wanted = NodePoolSet.model_validate(racks(**{"image": "v2"} | fields))
        return preview(reading, wanted, Pace(90, 30, 15, 5, update), NOW, compare=compare)


def printed(*parts, width=200):
    console = Console(file=(out := io.StringIO()), width=width)
    for part in parts:
        console.print(part, crop=False)
    return out.getvalue()


def reasons(findings):
    return [each.reason for each in findings]


def test_a_first_apply_only_records_the_revision():
    found = Metal().plan()
    assert (found.pools[0].effects, found.pools[0].gates, found.warnings) == (["record"], [], [])
    assert (found.forecast.finishes, found.forecast.lowest_capacity.nodes) == (True, 3)
    text = printed(*parts_of(found))
    assert "Selects 3 nodes: n0, n1, n2" in text
    assert "drains nothing and runs no Job" in text


def test_a_first_apply_updates_a_node_whose_kubelet_differs():
    metal = Metal()
    metal.nodes[1]["status"]["nodeInfo"]["kubeletVersion"] = "v1.33.0"
    found = metal.plan(version="1.34")
    nodes = found.pools[0].nodes
    assert (nodes.to_update, nodes.to_record) == (["n1"], ["n0", "n2"])
    assert (found.forecast.finishes, found.forecast.timeline[0].nodes) == (True, ["n1"])
    assert reasons(metal.plan(version="1.33").warnings) == ["VersionDowngrade"] * 2


@pytest.mark.parametrize(
    ("fields", "least"), [({}, 630), ({"expect": "Ready"}, 360), ({"at_once": 3}, 210)]
)
def test_the_timeline_has_the_update_and_the_reboot(fields, least):
    found = Metal().apply().plan(compare=True, **fields)
    [pool], forecast = found.pools, found.forecast
    assert (pool.effects, pool.replaced_nodes, found.warnings) == (["update"], 0, [])
    assert [(gate.kind, gate.message.split()[0]) for gate in pool.gates] == [("Job", "ops/patch")]
    assert (forecast.finishes, forecast.peak_extra_machines) == (True, 0)
    assert least <= forecast.seconds < least + 60
    assert sorted(forecast.timeline[0].nodes) == ["n0", "n1", "n2"]
    assert forecast.lowest_capacity.nodes == 3 - fields.get("at_once", 1)
    text = printed(*parts_of(found)).replace("no extra machines", "")
    assert not re.search("replac|machine|surge|spare|BlueGreen", text, re.IGNORECASE)


def test_times_over_the_timeout_are_said_and_do_not_end_the_timeline():
    found = Metal().apply().plan(update=3600)
    assert found.forecast.finishes
    assert any("over inPlace.timeout of pool p0" in each for each in found.assumptions)


def test_a_readiness_gate_passes_again_after_the_reboot():
    metal = Metal().apply()
    for node in metal.nodes:
        node["status"]["conditions"] = [*READY, READY[0] | {"type": "GPUReady"}]
    found = metal.plan(strategy={"readinessGates": [{"conditionType": "GPUReady"}]})
    assert (found.forecast.finishes, found.warnings) == (True, [])


def test_a_failure_that_is_only_foreseen_has_no_command():
    found = Metal().apply().plan(strategy={"readinessGates": [{"conditionType": "Missing"}]})
    [failure] = (each.message for each in found.warnings if each.reason == "UpdateFailed")
    assert ("within 30m00s" in failure, "kubectl" in failure) == (True, False)
    assert not found.forecast.finishes


def test_pools_go_in_order_and_a_dropped_one_is_released():
    metal = Metal()
    metal.nodes[0]["metadata"]["labels"]["rack"] = "b"
    first, second = metal.plan(selecting="ab", version="1.35").forecast.timeline
    assert (first.nodes, second.nodes) == (["n1", "n2"], ["n0"])
    assert first.end_seconds <= second.start_seconds

    found = metal.apply().plan(selecting="c", name="other")
    assert (found.pools[1].effects, reasons(found.warnings)) == (["orphan"], ["PoolDropped"])
    assert found.forecast.finishes
    assert "machine" not in printed(*parts_of(found))


def test_a_selector_that_matches_nothing_is_a_note_and_releases_its_nodes():
    found = Metal().apply().plan(selecting="b", image="v1")
    assert (found.pools[0].effects, found.pools[0].replicas_after) == (["release"], 0)
    assert (reasons(found.notes), found.warnings) == (["NoNodesSelected"], [])
    assert found.forecast.finishes


def test_a_node_that_two_pools_select_is_a_warning():
    found = Metal().plan(selecting="aa")
    assert [(w.reason, w.node) for w in found.warnings] == [
        ("NodeConflict", f"n{index}") for index in range(3)
    ]
    assert (found.notes, found.forecast.finishes, found.forecast.seconds < 60) == ([], False, True)


def test_a_node_of_another_set_is_a_warning():
    metal = Metal()
    metal.mark(1, owner="other/prod")
    found = metal.plan()
    [warning] = found.warnings
    assert (warning.reason, "NodePoolSet other/prod" in warning.message) == ("NodeConflict", True)
    assert found.pools[0].nodes.to_record == ["n0", "n2"]


@pytest.mark.parametrize(
    "cron_job",
    [None, CronJob(suspended=True, sets=frozenset()), CronJob(suspended=False, sets=OURS)],
)
def test_a_job_that_cannot_run_is_a_warning(cron_job):
    metal = Metal().apply()
    metal.cron_jobs["ops/patch"] = cron_job
    found = metal.plan()
    assert reasons(found.warnings) == found.forecast.assumes_fixed == ["UpdateFailed"]
    metal.cron_jobs.clear()
    assert reasons(metal.plan().notes) == ["ChecksOff"]


def test_a_node_with_no_boot_id_is_a_warning():
    metal = Metal().apply()
    del metal.nodes[2]["status"]["nodeInfo"]["bootID"]
    assert [(w.reason, w.node) for w in metal.plan().warnings] == [("UpdateFailed", "n2")]


@pytest.mark.parametrize("volumes", ["Block", "Discard"])
def test_pinned_pods_are_notes(volumes):
    metal = Metal().apply()
    metal.volume("data", names.HOSTNAME_LABEL, "n0")
    metal.run("db", "n0", claim="data")
    metal.run("cam", "n1", nodeSelector={names.HOSTNAME_LABEL: "n1"})
    found = metal.plan(strategy={"drain": {"localVolumes": volumes}})
    assert (found.warnings, found.forecast.finishes) == ([], True)
    assert reasons(found.notes) == ["Downtime"] * 2
    assert "downtime: pod default/db-0-x can run only on node n0" in found.notes[0].message


def test_pinned_replicas_under_a_pdb_go_down_one_at_a_time():
    metal = Metal().apply()
    for node in ("n0", "n1"):
        metal.volume(node, names.HOSTNAME_LABEL, node)
    metal.run("db", "n0", "n1", claim="n0")
    metal.pods[1]["spec"]["volumes"] = [{"persistentVolumeClaim": {"claimName": "n1"}}]
    metal.protect("db", maxUnavailable=1)
    found = metal.plan(at_once=3)
    assert (found.warnings, found.forecast.finishes, found.forecast.seconds > 420) == (
        [],
        True,
        True,
    )
    assert ["short of replicas" in note.message for note in found.notes] == [True]


def test_no_fix_proposes_other_machines():
    metal = Metal().apply()
    metal.nodes[0]["status"]["allocatable"] = {"cpu": "16"}
    metal.run("big", "n0", cpu="8")
    metal.run("bare", "n1", kind=None)
    metal.run("db", "n1", "n2")
    metal.protect("db", minAvailable=2)
    found = metal.plan(compare=True)
    assert {"PodUnmanaged", "PodDisruptionBudget"} <= set(reasons(found.warnings))
    assert (found.forecast.finishes, found.spare_capacity) == (True, None)
    text = printed(*parts_of(found)).replace("no extra machines", "")
    assert not re.search("replac|machine|surge|spare|BlueGreen", text, re.IGNORECASE), text


def test_a_percentage_is_of_the_selected_nodes():
    [gate] = Metal().apply().plan(at_once="70%").pools[0].gates
    assert "at most 2 nodes at a time" in gate.message


def test_max_node_age_counts_from_the_last_update():
    metal = Metal().apply()
    metal.mark(0, updatedAt=moment(NOW - 60))
    [pool] = metal.plan(image="v1", maxNodeAge="30d").pools
    assert pool.nodes.to_update == ["n1", "n2"]
    assert pool.gates[0].message.startswith("updates 2 nodes")


@pytest.mark.parametrize(
    ("state", "fields", "left"),
    [
        ("Creating", {}, 210),
        ("Running", {}, 150),
        ("Running", {"ready": False}, 90),
        ("Running", {"boot_id": "second"}, 60),
        ("Rebooting", {"ready": False, "ago": 1790}, 90),
        ("Verifying", {"boot_id": "second"}, 0),
        ("Verifying", {"boot_id": "second", "step": "Returning"}, 0),
    ],
)
def test_an_update_that_is_under_way_is_taken_up(state, fields, left):
    metal = Metal().begin(state, **fields)
    if state == "Running":
        metal.run("patch", "n0", kind="Job", annotations={names.EVICT_ANNOTATION: "false"})
        metal.pods[0]["metadata"]["labels"] = {names.HOOK_LABEL: "inPlace"}
    found = metal.plan()
    assert (found.warnings, found.notes, found.forecast.finishes) == ([], [], True)
    assert found.forecast.timeline[0].nodes == ["n0", "n1", "n2"]
    assert 0 <= found.forecast.seconds - 420 - left < 60


@pytest.mark.parametrize(
    ("state", "fields"), [("Failed", {}), ("Rebooting", {"ready": False, "ago": 1900})]
)
def test_a_failed_update_is_a_warning_with_its_command(state, fields):
    found = Metal().begin(state, **fields).plan()
    assert reasons(found.warnings) == found.forecast.assumes_fixed == ["UpdateFailed"]
    assert found.forecast.finishes
    assert RETRY in printed(*parts_of(found), width=40)


def test_a_new_revision_retries_a_failed_update():
    found = Metal().begin("Failed").plan(image="v3")
    assert (found.warnings, found.forecast.finishes) == ([], True)


@pytest.mark.parametrize(
    ("state", "step", "shown"),
    [
        ("Rebooting", "Updating", "Updating: Rebooting"),
        ("Verifying", "Returning", "Returning: Verified"),
    ],
)
def test_status_shows_the_state_and_the_job_of_an_update(state, step, shown):
    stored, line = Metal().begin(state, step=step).live, f"{shown}, Job ops/patch-t0k"
    assert f"n0  {line}  1m00s" in printed(render_status(stored, NOW))
    ProgressView(Console(file=(out := io.StringIO()))).show(stored)
    assert f"node n0 {line}" in out.getvalue()


def test_status_does_not_break_the_command_that_retries():
    blocker = {"reason": "UpdateFailed", "message": f"It has failed. Retry with: {RETRY}"}
    stored = Metal().apply(blockers=[blocker]).live
    assert RETRY in printed(render_status(stored, NOW), width=40)
