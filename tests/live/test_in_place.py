"""Updates in place of Nodes with no providerID, with the real Job controller and scheduler."""

import re
import shlex
import signal
from pathlib import Path

import pytest

from nodepoolset.api import names
from nodepoolset.cluster.api import OURS, path
from tests.live.test_hooks import allow, behave, refuse, running_pod
from tests.support import metal
from tests.support.hooks import add_cron_job, env_of, jobs_ever, jobs_now
from tests.support.metal import in_place_set, story_of
from tests.support.witness import is_ready, label

long = pytest.mark.long
ENABLED = "--backend=nodes"
REBOOTED = "cordon job reboot uncordon"
EXAMPLES = Path(__file__).parents[2] / "examples/in-place"


@pytest.fixture
def site(bare_site):
    bare_site.start_operator(ENABLED)
    return bare_site


def start(site, count, behavior, **in_place):
    """Returns the nodes, of which the first apply has touched none."""
    nodes = metal.add_nodes(site, count)
    metal.create(site, in_place_set(site, add_cron_job(site, "update", behavior), **in_place))
    assert {story_of(site, node) for node in nodes} == {""}
    return nodes


def updates_of(site):
    ledgers = (each.get("ledger", {}) for each in site.status.get("pools", []))
    return [t["update"] for each in ledgers for t in each.get("tickets", []) if "update" in t]


def wait_for_state(site, state):
    site.wait_until(lambda: [each["state"] for each in updates_of(site)] == [state])


def test_the_backend_is_off_unless_it_is_named(bare_site):
    site = bare_site
    [node] = metal.add_nodes(site, 1)
    site.start_operator()
    site.apply(in_place_set(site, add_cron_job(site, "update")))
    site.wait_for_blocker("InvalidSpec", "backend nodes is not enabled")
    assert names.MARKS_ANNOTATION not in metal.node(site, node)["metadata"].get("annotations", {})
    site.stop_operator()
    site.start_operator(ENABLED)
    metal.finish(site)


def test_a_reboot_that_never_shows_as_not_ready_is_proved_by_the_boot_id(site):
    nodes = start(site, 2, "Reboots", expect="Reboot")
    seen = {node: len(metal.versions_of(site, node)) for node in nodes}
    site.update(image="v2")
    metal.finish(site)
    for node in nodes:
        assert story_of(site, node) == REBOOTED
        assert all(map(is_ready, metal.versions_of(site, node)[seen[node] :]))
        assert "providerID" not in metal.node(site, node)["spec"]
    revisions = {label(node, names.REVISION_LABEL) for node in site.nodes()}
    assert revisions == {site.status["pools"][0]["revision"]}
    assert [env_of(job)["IMAGE"] for job in jobs_ever(site)] == ["v2", "v2"]
    site.wait_until(lambda: not jobs_now(site))


@long
def test_nodes_reboot_one_at_a_time_under_a_pdb(site):
    site.cloud(bootTime="1s")
    nodes = start(site, 3, "RebootsSlowly", expect="Reboot")
    site.deploy("agent", 3, kind="DaemonSet")
    site.deploy("web", 4, budget={"maxUnavailable": 1})
    site.update(rolloutToken="2")
    metal.finish(site)
    assert [story_of(site, node) for node in nodes] == [REBOOTED] * 3
    seen = site.witness()
    assert (seen.peak_cordoned, seen.fewest_ready["web"]) == (1, 3)


@long
def test_the_first_apply_updates_only_the_kubelets_of_another_version(site):
    behind, current = metal.add_nodes(site, 2)
    site.patch_node(current, {"status": {"nodeInfo": {"kubeletVersion": "v1.35.1+k3s1"}}}, "status")
    site.wait_until(lambda: metal.node_info(site, "kubeletVersion")[current] == "v1.35.1+k3s1")
    job = add_cron_job(site, "update", "UpgradesKubelet")
    metal.create(site, in_place_set(site, job, spec={"version": "1.35.1"}))
    assert metal.node_info(site, "kubeletVersion")[behind] == "v1.35.1"
    assert (story_of(site, behind), story_of(site, current)) == ("cordon job uncordon", "")


@long
def test_a_kubelet_that_keeps_its_version_fails_the_update_until_it_reports_the_new_one(site):
    [node] = start(site, 1, "Succeeds", timeout="8s")
    site.update(version="1.35.1")
    site.wait_for_blocker("UpdateFailed", "v1.34.0")
    assert story_of(site, node) == "cordon job"
    site.patch_node(node, {"status": {"nodeInfo": {"kubeletVersion": "v1.35.1"}}}, "status")
    metal.finish(site)
    assert story_of(site, node) == "cordon job uncordon"


def follow_advice(site, message, annotation):
    """The message gives the command to retry, and names the annotation to use instead."""
    [command] = re.findall(r"kubectl annotate \S+ node \S+ \S+=\w+", message)
    assert annotation in message
    command = command.replace(names.RETRY_UPDATE_ANNOTATION, annotation)
    result = site.kubectl(*shlex.split(command)[1:])
    assert result.returncode == 0, result.stderr


@long
def test_a_failure_stops_at_one_node_and_the_commands_in_its_message_work(site):
    nodes = start(site, 2, "Fails")
    site.update(image="v2")
    blocker = site.wait_for_blocker("UpdateFailed", "exited with code 1")
    [first] = jobs_ever(site)
    failed, [other] = blocker["node"], set(nodes) - {blocker["node"]}
    assert first["metadata"]["name"] in blocker["message"]

    follow_advice(site, blocker["message"], names.RETRY_UPDATE_ANNOTATION)
    second = site.wait_until(lambda: jobs_ever(site)[1:])[0]["metadata"]["name"]
    blocker = site.wait_for_blocker("UpdateFailed", f"{second} failed")
    assert (story_of(site, failed), story_of(site, other)) == ("cordon job job", "")

    add_cron_job(site, "update")
    follow_advice(site, blocker["message"], names.ACCEPT_UPDATE_ANNOTATION)
    metal.finish(site)
    assert story_of(site, failed) == "cordon job job uncordon"
    assert story_of(site, other) == "cordon job uncordon"
    left = metal.node(site, failed)["metadata"]["annotations"]
    assert not {names.RETRY_UPDATE_ANNOTATION, names.ACCEPT_UPDATE_ANNOTATION} & {*left}


@long
def test_a_job_that_is_deleted_is_not_run_again_until_a_new_revision(site):
    [node] = start(site, 1, "")
    site.update(image="v2")
    wait_for_state(site, "Running")
    assert site.kubectl("delete", "jobs", "--all").returncode == 0
    site.wait_for_blocker("UpdateFailed", "is gone")
    assert story_of(site, node) == "cordon job"
    add_cron_job(site, "update")
    site.update(image="v3")
    metal.finish(site)
    assert story_of(site, node) == "cordon job job uncordon"


@long
def test_pinned_pods_wait_for_their_nodes_under_one_pdb(site):
    site.cloud(podStartTime="1s")
    nodes = start(site, 2, "Reboots", expect="Reboot")
    for node in nodes:
        site.deploy(node, nodeSelector={names.HOSTNAME_LABEL: node})
    both = {"matchExpressions": [{"key": "app", "operator": "In", "values": nodes}]}
    site.protect("db", both, minAvailable=1)
    site.apply(in_place_set(site, f"{site.name}/update", expect="Reboot", maxUnavailable=2))
    site.update(image="v2")
    metal.finish(site)
    assert all(story_of(site, node).endswith(REBOOTED) for node in nodes)
    assert [env_of(job)["IMAGE"] for job in jobs_ever(site)] == ["v2", "v2"]
    assert {label(pod, "app") for pod in site.witness().evicted} >= set(nodes)
    site.wait_until(lambda: all(map(site.healthy, nodes)))


def crash(site, *, wipe, meanwhile=lambda: None):
    site.stop_operator(signal.SIGKILL)
    if wipe:
        site.do(site.api.merge(f"{site.at}/status", {"status": None}))
        site.wait_until(lambda: "pools" not in site.status)
    meanwhile()
    site.start_operator(ENABLED)


@long
@pytest.mark.parametrize("wipe", [False, True], ids=["status kept", "status lost"])
def test_a_node_gets_one_job_and_stays_cordoned_however_the_operator_is_killed(site, wipe):
    """Admission holds the operator just before the Job's creation, and before its deletion."""
    refuse(site, "CREATE")
    refuse(site, "DELETE")
    nodes = start(site, 2, "", expect="Reboot")
    trial = ("create", "job", "trial", "--image=x", "--dry-run=server")
    site.sandbox.processes.wait_for("the policy", lambda: "denied" in site.kubectl(*trial).stderr)
    site.update(image="v2")
    site.wait_for_blocker("UpdateFailed", "is not created")
    crash(site, wipe=wipe, meanwhile=lambda: allow(site, "CREATE"))
    if wipe:  # Nothing is left to say that the Job was never created, so a person has to.
        message = site.wait_for_blocker("UpdateFailed", "is gone")["message"]
        assert sorted(story_of(site, node) for node in nodes) == ["", "cordon"]
        follow_advice(site, message, names.RETRY_UPDATE_ANNOTATION)
    pod = running_pod(site, "inPlace")
    crash(site, wipe=wipe)
    wait_for_state(site, "Running")
    add_cron_job(site, "update", "Reboots")

    def reboot():
        behave(site, pod, "Reboots")
        site.wait_until(lambda: jobs_now(site)[0]["status"].get("failed"))
        assert sorted(story_of(site, node) for node in nodes) == ["", "cordon job reboot"]

    crash(site, wipe=wipe, meanwhile=reboot)
    site.wait_until(lambda: story_of(site, pod["spec"]["nodeName"]) == REBOOTED)
    crash(site, wipe=wipe, meanwhile=lambda: allow(site, "CREATE", "DELETE"))
    metal.finish(site)
    assert [story_of(site, node) for node in nodes] == [REBOOTED] * 2
    site.wait_until(lambda: not jobs_now(site))


@long
def test_a_pause_and_a_deletion_wait_for_the_node_that_is_being_updated(site):
    nodes = start(site, 2, "", expect="Reboot")
    site.update(image="v2")
    pod = running_pod(site, "inPlace")
    site.annotate(paused="true")
    site.wait_for_phase("Paused")
    site.annotate(paused=None)
    site.do(site.api.delete(site.at))
    site.wait_until(lambda: site.status.get("phase") == "Deleting")
    assert sorted(story_of(site, node) for node in nodes) == ["", "cordon job"]
    behave(site, pod, "Reboots")
    site.wait_until(lambda: site.resource is None)
    site.wait_until(lambda: sorted(story_of(site, node) for node in nodes) == ["", REBOOTED])
    site.wait_until(lambda: not jobs_now(site))


@long
def test_a_node_stays_with_the_set_that_had_it_first(site):
    [node] = start(site, 1, "Succeeds")
    key = f"{site.name}/second"
    second = in_place_set(site, add_cron_job(site, "other", sets=key), spec={"version": "1.35.0"})
    second["metadata"]["name"] = "second"
    at = path(OURS, names.PLURAL, "second", namespace=site.name)
    site.do(site.api.apply(at, second))

    def blockers():
        pools = site.client.now["sets"].get(key, {}).get("status", {}).get("pools", [])
        return [blocker for each in pools for blocker in each["blockers"]]

    [blocker] = site.wait_until(blockers)
    assert (blocker["reason"], blocker["node"]) == ("NodeConflict", node)
    assert key in blocker["message"]
    assert f"{site.name}/{site.name}" in blocker["message"]
    site.update(image="v2")
    metal.finish(site)
    site.do(site.api.delete(at))
    site.wait_until(lambda: key not in site.client.now["sets"])
    assert [job["metadata"]["labels"]["from"] for job in jobs_ever(site)] == ["update"]
    assert (story_of(site, node), site.node_names()) == ("cordon job uncordon", {node})


@long
def test_the_example_for_the_sandbox_reboots_its_nodes(site):
    text = (EXAMPLES / "sandbox.yaml").read_text().replace("default", site.name)
    text = text.replace("/metal}", f"/{site.name}}}").replace(
        "name: metal}", f"name: {site.name}}}"
    )
    try:
        assert site.kubectl("apply", "-f-", stdin=text).stderr == ""
        site.wait_until(lambda: len(site.nodes()) == 3 and site.status.get("phase") == "Ready")
        site.do(site.api.merge(site.at, {"spec": {"rolloutToken": "2"}}))
        site.generation = 2
        metal.finish(site)
        assert [story_of(site, node) for node in site.node_names()] == [REBOOTED] * 3
    finally:
        site.kubectl("delete", "nodes", "metal-1", "metal-2", "metal-3")


@pytest.mark.parametrize("example", ["os-patch", "k3s-upgrade"])
def test_the_api_server_accepts_the_examples_for_real_nodes(bare_site, example):
    text = (EXAMPLES / f"{example}.yaml").read_text()
    text = re.sub(r"namespace: (ops|nodepoolset)\b", f"namespace: {bare_site.name}", text)
    result = bare_site.kubectl("apply", "--dry-run=server", "-f-", stdin=text)
    assert (result.returncode, result.stderr) == (0, "")
