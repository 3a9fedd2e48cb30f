"""The commands of kubectl nps that talk to a cluster."""

import json
import os
import re
import subprocess

import pytest

from nodepoolset.api import names
from nodepoolset.cluster.api import CORE, path
from tests.support.forked import ForkingSandbox
from tests.support.manifests import change_pools, pool, pool_set
from tests.support.program import PLUGIN, ROOT, nps
from tests.support.release import with_token

pytestmark = pytest.mark.long


def run(site, *arguments, **options):
    return nps(*arguments, "-n", site.name, KUBECONFIG=str(site.sandbox.kubeconfig), **options)


def plan(site, *flags, **changes):
    manifest = change_pools(json.loads(json.dumps(site.manifest)), **changes)
    return run(site, "plan", "-f-", *flags, stdin=json.dumps(manifest))


def preview(site, *flags, **changes):
    return json.loads(plan(site, "-ojson", *flags, **changes).stdout)["sets"][0]


def test_a_plan_foretells_the_rollout_and_writes_nothing(site):
    pools = (pool("a", 1), pool("b", 4, surge=2), pool("c", 1, dependsOn=["b"]))
    site.create(pool_set(*pools, at_once=2))
    site.deploy("web", 4, pool="b", budget={"maxUnavailable": 1})
    found = preview(site, "--compare", image="v2")
    assert site.writes("sets", "nodes", "machines") == []
    assert [(p["effects"], p["replacedNodes"]) for p in found["pools"]] == [
        (["replace"], count) for count in (1, 4, 1)
    ]
    by_policy = {each["policy"]: each for each in found["comparison"]}
    assert [by_policy[policy]["peakExtraMachines"] for policy in (0, 1, 2)] == [3, 2, 3]
    assert by_policy[1]["seconds"] > by_policy[2]["seconds"]

    site.update(image="v2")
    site.finish()
    witness, forecast = site.witness(), found["forecast"]
    started = [line["pool"] for line in site.log() if line.get("reason") == "PoolUpdating"]
    assert [stage["pool"] for stage in forecast["timeline"]] == started == ["a", "b", "c"]
    assert forecast["peakExtraMachines"] == witness.peak_machines - 6
    assert forecast["podsMoved"] == len(witness.evicted)


def test_a_plan_tells_each_kind_of_change(site):
    site.create(pool_set(*(pool(name, 1) for name in "abcd")))
    site.manifest["spec"]["nodePools"][3]["name"] = "e"
    printed = plan(site, labels={"b": {"tier": "web"}}, replicas={"c": 3}).stdout
    assert re.findall(r"Pool (.*)", printed) == [
        "a: nothing",
        "b: change in place",
        "c: resize from 1 to 3",
        "e: create 1 node",
        "d: orphan; its machines keep running",
    ]
    assert 'labels.tier: (none) -> "web"' in printed
    assert re.findall(r"PoolDropped: The file lacks pool (\w+)", printed) == ["d"]
    assert plan(site, "--strict").returncode == 3


def test_a_plan_warns_of_all_that_will_block(site):
    site.create(pool_set(pool("a", 1, labels={"disk": "ssd"})))
    [node] = site.nodes()
    revision = {names.REVISION_LABEL: node["metadata"]["labels"][names.REVISION_LABEL]}
    site.deploy("tight", budget={"minAvailable": 1})
    site.deploy("twice", 2, budget={"maxUnavailable": 1})
    site.protect("again", {"matchLabels": {"app": "twice"}}, maxUnavailable=1)
    site.deploy("held", annotations={names.EVICT_ANNOTATION: "false"})
    site.deploy("picky", nodeSelector={names.SET_LABEL: site.name, "disk": "ssd"})
    site.deploy("pinned", nodeSelector={names.SET_LABEL: site.name} | revision)
    site.run_pod("bare", node["metadata"]["name"])
    warnings = preview(site, image="v2", labels={})["warnings"]
    assert {(re.split("[/-]", w["pod"])[2], w["reason"]) for w in warnings} == {
        ("tight", "PodDisruptionBudget"),
        ("twice", "MultipleBudgets"),
        ("held", "PodHeld"),
        ("picky", "PodWouldNotFit"),
        ("pinned", "PodWouldNotFit"),
        ("pinned", "ProviderPoolLabel"),
        ("bare", "PodUnmanaged"),
    }
    assert plan(site, image="v2").returncode == 0
    assert plan(site, "--strict", image="v2").returncode == 3
    assert plan(site, "--strict").returncode == 0


def test_a_plan_reads_volumes_or_says_that_it_may_not(site, tmp_path):
    site.create(pool_set(pool("a", 1)))
    site.deploy("single")
    harmless = plan(site, "--strict", image="v2")
    assert harmless.returncode == 0
    assert f"Notes\n  Downtime: Deployment {site.name}/single" in re.sub(
        " +\n", "\n", harmless.stdout
    )

    size = {"storage": "1Gi"}
    on_node = {"key": names.HOSTNAME_LABEL, "operator": "In", "values": [*site.node_names()]}
    shared = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    volumes = path(CORE, "persistentvolumes")
    claims = path(CORE, "persistentvolumeclaims", namespace=site.name)
    specs = {
        volumes: {
            "capacity": size,
            "local": {"path": "/data"},
            "claimRef": {"namespace": site.name, "name": site.name},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_node]}]}},
        },
        claims: {"resources": {"requests": size}, "volumeName": site.name},
    }
    for collection, spec in specs.items():
        site.add(collection, site.name, spec=shared | spec)
    # The sandbox need not run the controller that binds volumes.
    bound = json.dumps({"status": {"phase": "Bound"}})
    site.kubectl("patch", "pv", site.name, "--subresource=status", "--type=merge", "-p", bound)
    blocked = plan(site, "--strict", image="v2")
    assert (blocked.returncode, "LocalVolume: Node" in blocked.stdout) == (3, True)
    assert "That is once these are fixed: LocalVolume." in blocked.stdout

    released = "--resource=nodepoolsets,nodes,pods,poddisruptionbudgets,namespaces"
    site.kubectl("create", "serviceaccount", "reader")
    site.kubectl("create", "clusterrole", site.name, "--verb=get,list", released)
    account = f"--serviceaccount={site.name}:reader"
    site.kubectl("create", "clusterrolebinding", site.name, f"--clusterrole={site.name}", account)
    token = site.kubectl("create", "token", "reader").stdout.strip()
    (tmp_path / "config").write_text(with_token(site.sandbox.kubeconfig.read_text(), token))
    found = preview(site, "--kubeconfig", tmp_path / "config", image="v2")
    assert (found["warnings"], found["notes"][0]["reason"]) == ([], "ChecksOff")
    assert "may not list persistentvolumes, " in found["notes"][0]["message"]


def test_a_plan_warns_of_pods_that_would_find_no_room(site):
    site.create(pool_set(pool("a", 1), deadline="10s"))
    site.deploy("big", 2, cpu="1500m")
    assert preview(site, image="v2")["warnings"] == []
    too_small = preview(site, machineType="n2-standard-1")["warnings"]
    assert {warning["reason"] for warning in too_small} == {"PodWouldNotFit"}
    [warning] = preview(site, machineType="n2-standard-2")["warnings"]
    assert (warning["reason"], "Insufficient cpu" in warning["message"]) == ("PodLeftPending", True)


def test_a_plan_knows_what_an_apply_takes_off_and_takes_back(site):
    site.create(pool_set(pool("a", 1)))
    skipping = {"name": site.name, "annotations": {names.SKIP_ANNOTATION: "a"}}
    site.kubectl("apply", "-f-", stdin=json.dumps(site.manifest | {"metadata": skipping}))
    assert preview(site, image="v2")["pools"][0]["effects"] == ["replace"]
    site.kubectl("delete", "nodepoolset", site.name)
    assert preview(site, image="v2")["pools"][0]["effects"] == ["replace"]


def test_a_plan_leaves_a_namesake_s_nodes_alone(site):
    site.create(pool_set(pool("a", 1, labels={"tier": "web"})))
    elsewhere = json.dumps(site.manifest | {"metadata": {"name": site.name, "namespace": "other"}})
    result = nps("plan", "-f-", stdin=elsewhere, KUBECONFIG=str(site.sandbox.kubeconfig))
    assert "Pool a: create 1 node" in result.stdout
    site.kubectl("delete", "nodepoolset", site.name)
    assert preview(site)["pools"][0]["effects"] == ["nothing"]
    assert preview(site, labels={"a": {"tier": "db"}})["pools"][0]["effects"] == ["in place"]


def test_a_plan_shows_where_long_values_differ_and_whether_the_set_is_paused(bare_site):
    taints = [{"key": f"example.com/{key * 50}", "effect": "NoSchedule"} for key in "abc"]
    bare_site.apply(pool_set(pool("a", 1, taints=taints)))
    bare_site.manifest["spec"]["nodePools"][0]["taints"][2]["effect"] = "NoExecute"
    for paused in ("true", "false"):
        bare_site.manifest["metadata"]["annotations"] = {names.PAUSED_ANNOTATION: paused}
        printed = " ".join(plan(bare_site).stdout.split())
        assert re.search(r'"NoSchedule"}] -> \.\.\..*"NoExecute"}]', printed)
        assert ("The set is paused" in printed) == (paused == "true")


def test_watching_without_the_right_to_ends_at_once(bare_site, tmp_path):
    site = bare_site
    site.apply(pool_set("a"))
    site.kubectl("create", "serviceaccount", "reader")
    site.kubectl("create", "role", "reader", "--verb=get,list", "--resource=nodepoolsets")
    account = f"--serviceaccount={site.name}:reader"
    site.kubectl("create", "rolebinding", "reader", "--role=reader", account)
    token = site.kubectl("create", "token", "reader").stdout.strip()
    (tmp_path / "config").write_text(with_token(site.sandbox.kubeconfig.read_text(), token))
    result = run(site, "status", site.name, "-w", "--kubeconfig", tmp_path / "config")
    assert result.returncode == 1
    assert re.search("Error: .*cannot watch", result.stderr)


def test_watching_ends_with_a_code_that_a_pipeline_can_use(site):
    site.cloud(brokenImages=["broken"])
    site.apply(pool_set(pool("a", 1), deadline="10m"))
    assert run(site, "status", site.name, "--watch").returncode == 0
    site.update(image="broken")
    site.wait_for_blocker("NodeNotReady")
    assert run(site, "status", site.name, "-w", "--timeout=100ms").returncode == 4
    site.apply(pool_set(pool("a", 1, image="broken"), deadline="1s"))
    result = run(site, "status", site.name, "-w", "-ojson")
    assert (result.returncode, "does not start" in result.stderr) == (3, True)
    assert json.loads(result.stdout.splitlines()[-1])["phase"] == "Stuck"

    shown = run(site, "status", f"nps/{site.name}", FORCE_COLOR="1", NO_COLOR="1").stdout
    assert re.search(r"a +Stuck +(\x1b\[2m)?░+.* 0/1", shown)
    assert re.search(r"Booting +\d+s", shown)
    assert ("and the operator replaces it" in " ".join(shown.split()), "[31m" in shown) == (
        True,
        False,
    )


def test_steering(site):
    site.create(pool_set(pool("a", 1), pool("b", 1)))
    assert run(site, "pause", site.name).stdout.endswith(" paused\n")
    site.update(image="v2")
    site.wait_for_phase("Paused")
    assert "no pool bb; did you mean b?" in run(site, "skip", site.name, "bb").stderr
    run(site, "skip", site.name, "a")
    run(site, "resume", site.name)
    site.wait_until(lambda: site.phases() == {"a": "Skipped", "b": "Ready"})
    site.stop_operator()
    run(site, "unskip", site.name, "a")
    assert run(site, "status", site.name, "-w", "--timeout=100ms").returncode == 4
    site.start_operator()
    site.wait_until(lambda: site.phases() == {"a": "Ready", "b": "Ready"})
    assert not site.resource["metadata"].get("annotations")


@pytest.mark.parametrize("name", ["absent", "../../nodes", "a?watch=1"])
def test_a_set_that_does_not_exist_is_named(bare_site, name):
    result = run(bare_site, "status", name)
    assert (result.returncode, f"no NodePoolSet {name} in" in result.stderr) == (1, True)


def test_kubectl_completes_commands_and_names(bare_site):
    bare_site.apply(pool_set("a"))
    env = {"PATH": str(bare_site.sandbox.bin), "KUBECONFIG": str(bare_site.sandbox.kubeconfig)}

    def offers(*words):
        command = ["kubectl", "__complete", "nps", *words]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout

    assert offers("pa").split()[0] == "pause"
    assert offers("status", "-n", bare_site.name, "").split()[0] == bare_site.name


def test_a_window_holds_an_update_back(site):
    never_now = {"schedule": "0 0 29 2 *", "duration": "1m", "timeZone": "Europe/Berlin"}
    site.create(pool_set(pool("a", 1), nodePoolUpdatePolicy={"maintenanceWindows": [never_now]}))
    site.update(image="v2")
    site.wait_until(lambda: "window" in site.status["pools"][0]["waitingFor"])
    assert re.fullmatch(r"\d{4}-02-28T23:00:00.000Z", site.status["nextMaintenanceWindow"])
    site.apply(pool_set(pool("a", 1, image="v2")))
    site.finish()
    assert "nextMaintenanceWindow" not in site.status


def test_the_walk_through(tmp_path):
    script = "".join(
        re.findall(r"```sh\n(.*?)```", (ROOT / "docs/walkthrough.md").read_text(), re.S)
    )
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with ForkingSandbox(tmp_path / ".sandbox") as sandbox:
        assert (sandbox.bin / "kubectl-nps").resolve() == PLUGIN.resolve()
        env = {"PATH": os.defpath, "HOME": str(tmp_path)}
        result = subprocess.run(
            ["sh", "-ec", script],
            cwd=tmp_path,
            env=env,
            capture_output=True,
            text=True,
            check=False,
        )
        assert "AdoptionMismatch" not in sandbox.processes.log_of("operator").read_text()
    assert result.returncode == 0, result.stderr
    assert re.search(r"old-web-1 +Ready .* web\n", result.stdout)
    assert "Pool web: replace 2 nodes" in result.stdout
    assert [line.split()[-1] for line in result.stdout.splitlines()[-4:]] == [
        "VERSION",
        *["v1.34.3"] * 3,
    ]
