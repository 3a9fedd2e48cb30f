"""approve, history, rollback and pause --reason, and the guide that shows them."""

import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from nodepoolset.api import names
from tests.support.forked import ForkingSandbox
from tests.support.manifests import pool, pool_set
from tests.support.program import ROOT, nps
from tests.support.prometheus import running_prometheus

pytestmark = pytest.mark.long

MANUAL = {"approval": "Manual"}


def run(site, command, *arguments):
    kubeconfig = str(site.sandbox.kubeconfig)
    return nps(command, site.name, *arguments, "-n", site.name, KUBECONFIG=kubeconfig)


def fails(result, saying, code=1):
    assert (result.returncode, saying in result.stderr) == (code, True), result


def outcomes(site):
    rollouts = json.loads(run(site, "history", "-ojson").stdout)["rollouts"]
    return [(p["name"], p["change"], p.get("outcome")) for r in rollouts for p in r["pools"]]


def images(site):
    return [node["status"]["nodeInfo"]["osImage"] for node in site.nodes()]


def test_an_approval_is_for_one_rollout_of_one_pool(site):
    site.create(pool_set(pool("a", 1, strategy=MANUAL), pool("b", 1, strategy=MANUAL)))
    fails(run(site, "approve"), "No pool needs approval")
    site.update(image="v2")
    site.wait_for_wait("approval")
    shown = run(site, "status").stdout
    assert "(Update): image v1 -> v2" in shown
    assert f"needs approval: kubectl nps approve -n {site.name} {site.name} b" in shown
    fails(run(site, "approve", "aa"), "no pool aa; did you mean a?")
    assert run(site, "approve", "a").stdout.endswith(": pool a approved: image v1 -> v2\n")
    site.wait_until(lambda: site.phases() == {"a": "Ready", "b": "Pending"})
    fails(run(site, "approve", "a"), "Approval is needed for pool b")

    site.stop_operator()
    site.update(image={"b": "v3"})
    fails(run(site, "approve"), "has not seen the set's latest change")
    site.start_operator()
    site.wait_for_phase("Progressing")
    assert run(site, "approve").stdout.endswith(": pool b approved: image v1 -> v3\n")
    site.finish()
    approved = site.resource["metadata"]["annotations"][names.APPROVED_ANNOTATION]
    assert re.fullmatch("b=[^,]+", approved)
    assert outcomes(site)[2:] == [
        ("a", "image v1 -> v2", "Completed"),
        ("b", "image v1 -> v2", "Superseded"),
        ("b", "image v1 -> v3", "Completed"),
    ]


@contextmanager
def self_healing(site):
    """Applies the manifest again and again, on the client's side and on the server's."""
    stop, results = threading.Event(), []

    def heal():
        while not results or not stop.wait(0.5):
            flags = ["--server-side", "--force-conflicts"] * (len(results) % 2)
            results.append(site.kubectl("apply", *flags, "-f-", stdin=json.dumps(site.manifest)))

    thread = threading.Thread(target=heal)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert {each.returncode for each in results} == {0}


def test_a_rollback_keeps_the_old_nodes_while_the_spec_is_applied_again_and_again(site):
    site.create(pool_set(pool("a", 2)))
    fails(run(site, "rollback"), "no change of a template")
    site.deploy("web", 2, budget={"minAvailable": 2})
    old = site.node_names()
    site.update(image="v2")
    site.wait_until(site.cordoned)
    with self_healing(site):
        printed = run(site, "rollback")
        assert "Pool a: image v2 -> v1, as in rollout 1\n  Keeps " in printed.stdout, printed
        assert printed.stdout.endswith(": rollback accepted\n"), printed
        fails(run(site, "status", "--watch", "--timeout=2m"), "the set is RolledBack", 3)
    site.wait_until(lambda: images(site) == ["v1", "v1"] and not site.cordoned())
    assert {pod["spec"]["nodeName"] for pod in site.pods("web")} <= old & site.node_names()
    assert site.resource["spec"]["nodePools"][0]["image"] == "v2"
    assert "rolled back to image v1, because kubectl nps" in run(site, "status").stdout
    history = run(site, "history").stdout
    assert re.search(r"\n2 +a +Update +\S+Z +\w+s +RolledBack +image v1 -> v2\n", history)
    assert re.search(r"\n3 +a +Rollback .* Completed +image v2 -> v1, because ", history)

    site.relax("web")
    assert run(site, "rollback", "--cancel").stdout.endswith(": rollback cancelled\n")
    site.finish()


def test_a_rollback_says_what_holds_it_and_overwrites_no_request(site):
    site.create(pool_set(pool("a", 1)))
    site.update(image="v2")
    site.finish()
    never_now = {"schedule": "0 0 29 2 *", "duration": "1m"}
    site.manifest["spec"]["nodePoolUpdatePolicy"]["maintenanceWindows"] = [never_now]
    site.apply(site.manifest)
    site.finish()
    fails(run(site, "rollback", "--to=9"), "no entry 9. It has: 2, 1")
    fails(run(site, "rollback", "--pool=b"), "no pool b")
    fails(run(site, "rollback", "--cancel"), "nothing to cancel")
    fails(run(site, "rollback", "--cancel", "--now"), "neither", 2)
    fails(run(site, "pause", "--reason", "x" * 301), "at most 300")
    run(site, "pause", "--reason", "[red]INC-7\x1b[2J")
    assert "Paused: [red]INC-7[2J\n" in run(site, "status").stdout
    printed = run(site, "rollback", "--dry-run").stdout
    for words in ("Replaces 1 node.", "until the set is resumed", "window at", "add --now"):
        assert words in printed
    run(site, "resume")
    site.wait_until(lambda: not site.resource["metadata"].get("annotations"))

    site.stop_operator()
    fails(run(site, "rollback", "--timeout=100ms"), "The request stays", 4)
    fails(run(site, "rollback", "--now"), 'the earlier request "previous,at=2"')
    site.start_operator()
    site.wait_for_wait("window")
    answered = set()
    for _ in range(2):  # the same request is answered anew
        assert run(site, "rollback").returncode == 0
        answered.add(site.do(site.api.get(site.at))["status"]["history"]["spentRollback"])
    assert len(answered) == 2
    assert run(site, "rollback", "--now").returncode == 0
    site.wait_for_phase("RolledBack")
    site.wait_until(lambda: images(site) == ["v1"])


@contextmanager
def serving(folder):
    folder.mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_the_production_guide(tmp_path):
    """Only the ports differ from the guide's."""
    guide = (ROOT / "docs/production.md").read_text()
    config = (ROOT / "examples/production/prometheus.yaml").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", guide, re.S))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with (
        serving(tmp_path / "app") as app,
        running_prometheus(
            tmp_path, **yaml.safe_load(config.replace("127.0.0.1:8000", app))
        ) as url,
        ForkingSandbox(tmp_path / ".sandbox"),
    ):
        result = subprocess.run(
            ["sh", "-ec", script.replace("http://127.0.0.1:9090", url)],
            cwd=tmp_path,
            env={"PATH": os.defpath, "HOME": str(tmp_path), "PYTHONPATH": str(ROOT / "operator")},
            capture_output=True,
            text=True,
            check=False,
        )
    printed = result.stdout
    print(printed)
    assert result.returncode == 0, result.stderr
    assert "needs approval: kubectl nps approve -n default prod web" in printed
    assert "pool web approved: version 1.33.5 -> 1.34.3" in printed
    assert "the value 0.2 is above the max 0.01" in result.stderr
    nodes = printed.partition("exit code 3\n")[2]
    assert re.findall(r" Ready .* (v[\d.]+) +\w+\n", nodes) == ["v1.34.3"] * 3
    rows = [line.split() for line in printed.partition("\nROLLOUT ")[2].splitlines()[1:]]
    assert [(*row[:3], row[5]) for row in rows][2:7] == [
        ("2", "canary", "Update", "Completed"),
        ("2", "web", "Update", "Completed"),
        ("3", "canary", "Update", "RolledBack"),
        ("3", "web", "Update", "Reverted"),
        ("4", "canary", "Rollback", "Completed"),
    ]
