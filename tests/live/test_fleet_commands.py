"""plan, status, pause and resume for many sets."""

import json
import os
import re
import subprocess

import pytest

from nodepoolset.api import names
from nodepoolset.cluster.api import OURS, path
from tests.support.forked import ForkingSandbox
from tests.support.manifests import pool, pool_set
from tests.support.program import ROOT, nps

pytestmark = pytest.mark.long


def run(site, *arguments, **options):
    return nps(*arguments, "-n", site.name, KUBECONFIG=str(site.sandbox.kubeconfig), **options)


def member(name, *after, quota=None, size=2, **fields):
    manifest = pool_set(pool("web", size, surge=size), name=name, **fields)
    manifest["metadata"]["labels"] = {"fleet": "shop"}
    if after:
        manifest["spec"]["after"] = [{"name": each, "soak": "1h"} for each in after]
    if quota:
        manifest["spec"]["nodePoolUpdatePolicy"]["surgeQuota"] = quota
    return manifest


def store(site, *manifests):
    for each in manifests:
        each["spec"]["backend"]["config"] = {"cloud": site.name}
        at = path(OURS, names.PLURAL, each["metadata"]["name"], namespace=site.name)
        site.do(site.api.apply(at, each))


def reasons_of_pauses(site):
    sets = site.do(site.api.items(path(OURS, names.PLURAL, namespace=site.name)))
    marks = {each["metadata"]["name"]: each["metadata"].get("annotations", {}) for each in sets}
    return {
        name: own.get(names.PAUSE_REASON_ANNOTATION)
        for name, own in marks.items()
        if names.PAUSED_ANNOTATION in own
    }


def test_resume_ends_only_the_pauses_that_its_reason_began(bare_site):
    site = bare_site
    store(site, member("a"), member("b"), member("c"), pool_set("web", name="outside"))
    run(site, "pause", "b", "--reason", "a bad disk")
    paused = run(site, "pause", "-lfleet=shop", "--reason", "incident")
    assert f"{site.name}/b is already paused: a bad disk" in paused.stdout
    assert reasons_of_pauses(site) == {"a": "incident", "b": "a bad disk", "c": "incident"}

    refused = run(site, "resume", "-lfleet=shop")
    assert (refused.returncode, len(reasons_of_pauses(site))) == (1, 3)
    assert run(site, "resume", "-lfleet=shop", "--reason", "incident").returncode == 0
    assert reasons_of_pauses(site) == {"b": "a bad disk"}
    run(site, "resume", "-lfleet=shop", "--any-reason")
    assert reasons_of_pauses(site) == {}


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["-l", ""], 2, "give labels"),
        (["a", "-lfleet=shop"], 2, "but not both"),
        (["-A"], 2, "takes no --namespace"),
        (["-l", "fleet=shop&x=("], 1, "--selector"),
        (["-lfleet=other"], 1, "matches fleet=other"),
    ],
)
def test_a_wrong_selection_pauses_nothing(bare_site, arguments, code, words):
    store(bare_site, member("a"))
    result = run(bare_site, "pause", *arguments)
    assert (result.returncode, words in result.stderr) == (code, True)
    assert reasons_of_pauses(bare_site) == {}


def test_status_shows_waves_cycles_and_what_is_missing(bare_site):
    site, key = bare_site, f"{bare_site.name}/{{}}".format
    store(site, pool_set("web", name="dev"), member("staging", "dev"), member("prod", "staging"))
    store(site, member("x", "y"), member("y", "x"), member("lost", "gone", quota="absent"))
    found = json.loads(run(site, "status", "-lfleet=shop", "-ojson").stdout)
    assert found["waves"] == [
        {"number": 2, "sets": [key("lost"), key("staging")]},
        {"number": 3, "sets": [key("prod")]},
    ]
    assert [sorted(each) for each in found["cycles"]] == [[key("x"), key("y")]]
    assert found["missing"] == [{"set": key("gone"), "followers": [key("lost")]}]
    assert [(each["name"], "error" in each) for each in found["quotas"]] == [("absent", True)]
    screen = run(site, "status", "-lfleet=shop").stdout
    assert re.findall(r"^(Cycle|Missing|Wave \d|In or after a cycle)", screen, re.M) == [
        *("Cycle", "Missing", "Wave 2", "Wave 3", "In or after a cycle")
    ]
    everywhere = nps("status", "-A", KUBECONFIG=str(site.sandbox.kubeconfig)).stdout
    assert re.search(rf"^  {key('dev')} ", everywhere, re.M)
    assert run(site, "status", "-lfleet=shop", "--watch", "--timeout=1s").returncode == 4


def test_plan_gives_the_waves_and_the_peak_and_warns_of_what_never_starts(site):
    def sets(version="1.35.0", **changed):
        wanted = {"dev": (), "eu": ("dev",), "us": ("dev",)}
        return [
            member(name, *after, quota=site.name, version=changed.get(name, version))
            for name, after in wanted.items()
        ]

    def plan(manifests, **limits):
        for each in manifests:
            each["spec"]["backend"]["config"] = {"cloud": site.name}
        quota = {"apiVersion": names.API_VERSION, "kind": "SurgeQuota"}
        quota["metadata"] = {"name": site.name}
        quota["spec"] = {"limits": limits, "namespaces": [site.name]}
        text = json.dumps({"kind": "List", "items": [*manifests, *([quota] if limits else [])]})
        found = json.loads(run(site, "plan", "-f-", "-ojson", stdin=text).stdout)
        warnings = {s["name"]: [w["reason"] for w in s["warnings"]] for s in found["sets"]}
        notes = {s["name"]: [n["reason"] for n in s["notes"]] for s in found["sets"]}
        return found["fleet"], warnings, notes

    store(site, *sets("1.34.3"))
    assert run(site, "status", "-lfleet=shop", "--watch", "--timeout=2m").returncode == 0

    roomy, warnings, _ = plan(sets(), cpu="100")
    first, second = roomy["waves"]
    assert (len(first["sets"]), len(second["sets"]), any(warnings.values())) == (1, 2, False)
    assert second["startSeconds"] == first["endSeconds"] + 3600
    assert roomy["quotas"][0]["peak"] == {"cpu": 16}
    tight = plan(sets(), cpu="8")[0]
    assert (tight["quotas"][0]["peak"], tight["quotas"][0]["demand"]) == ({"cpu": 8}, {"cpu": 16})
    assert tight["seconds"] > roomy["seconds"]

    fleet, warnings, _ = plan(sets(us="1.35.1"), cpu="100")
    assert (warnings["eu"], warnings["us"], "seconds" in fleet) == ([], ["LeaderDiffers"], False)
    assert plan(sets(), cpu="3")[1]["dev"] == plan(sets())[1]["dev"] == ["SurgeQuota"]
    unordered = sets("1.34.3")
    unordered[1]["spec"]["nodePools"][0]["bootDiskSizeGB"] = 200
    assert plan(unordered, cpu="100")[2]["eu"] == ["NotOrdered"]
    untried = sets()
    untried[0]["spec"]["nodePools"][0]["replicas"] = 0
    assert plan(untried, cpu="100")[2]["eu"] == ["NotTried"]
    assert "SurgeQuota" in plan(sets())[0]["unknown"][f"{site.name}/dev"]

    store(site, sets()[0])
    run(site, "pause", "dev")
    fleet, _, notes = plan(sets()[1:], cpu="100")
    assert ("LeaderHalted" in notes["eu"], "seconds" in fleet) == (True, False)
    assert "paused or rolled back" in fleet["unknown"][f"{site.name}/eu"]
    for name in ("dev", "eu", "us"):
        site.do(site.api.delete(path(OURS, names.PLURAL, name, namespace=site.name)))


def test_the_guide(tmp_path):
    [script] = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/fleet.md").read_text(), re.S)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with ForkingSandbox(tmp_path / ".sandbox") as sandbox:
        env = {"PATH": f"{sandbox.bin}:{os.defpath}", "KUBECONFIG": str(sandbox.kubeconfig)}
        env["HOME"] = str(tmp_path)
        command = ["sh", "-ec", f"{script}kubectl get nodes --no-headers"]
        result = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False
        )
    assert result.returncode == 0, result.stderr
    assert "SurgeQuota us-central1: about cpu 12/12, machines 3/3" in result.stdout
    assert re.search(r"Wave 3, after staging\n +production ", result.stdout)
    assert [line.split()[-1] for line in result.stdout.splitlines()[-10:]] == ["v1.35.0"] * 10
