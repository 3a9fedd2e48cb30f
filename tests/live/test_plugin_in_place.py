"""The commands of kubectl nps, for a set that updates its nodes in place."""

import json
import re

import pytest

from nodepoolset.api import names
from tests.live.test_plugin import plan, preview, run
from tests.support import metal
from tests.support.hooks import add_cron_job, env_of, jobs_ever

pytestmark = pytest.mark.long


def test_plan_and_status_follow_an_update_through_its_failure(bare_site):
    site = bare_site
    site.start_operator("--backend=nodes")
    nodes = metal.add_nodes(site, 2)
    site.manifest = metal.in_place_set(site, add_cron_job(site, "update", "Fails"))
    name = site.manifest["metadata"]["name"] = site.name
    first = plan(site, "--strict")
    assert (first.returncode, "record the revision on 2 nodes" in first.stdout) == (0, True)

    metal.create(site, site.manifest)
    found = preview(site, image="v2")
    assert (found["pools"][0]["nodes"]["toUpdate"], found["warnings"]) == (nodes, [])

    site.update(image="v2")
    site.wait_for_blocker("UpdateFailed", "has failed")
    shown, planned = run(site, "status", name).stdout, plan(site, "--strict")
    assert re.search(r"Updating: Failed,\s+Job", shown)
    command = re.search(r"kubectl annotate --overwrite node (\S+) (\S+retry-update=\w+)", shown)
    assert (planned.returncode, command[0] in planned.stdout) == (3, True)
    assert "once these are fixed: UpdateFailed" in planned.stdout

    refused = run(site, "rollback", name)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "An update in place cannot be rolled back" in refused.stderr
    assert (
        names.ROLLBACK_ANNOTATION not in site.kubectl("get", "nodepoolset", name, "-ojson").stdout
    )

    add_cron_job(site, "update", "Succeeds")
    assert site.kubectl(*command[0].split()[1:]).returncode == 0
    metal.finish(site)
    updated = dict.fromkeys(env_of(job)["NODE_NAME"] for job in jobs_ever(site))
    assert found["forecast"]["timeline"][0]["nodes"] == list(updated)
    assert preview(site)["pools"][0]["effects"] == ["nothing"]
    latest = json.loads(run(site, "history", name, "-ojson").stdout)["rollouts"][-1]
    assert [(p["change"], p["outcome"]) for p in latest["pools"]] == [
        ("image v1 -> v2", "Completed")
    ]
