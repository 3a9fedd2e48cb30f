"""The fake kubelet reboots a node as a real one does."""

import pytest

from nodepoolset.cluster.api import CORE, path
from tests.support import metal
from tests.support.hooks import cron_job
from tests.support.witness import is_ready


def run_to_its_end(site, node, behavior, **pod):
    template = cron_job(site.name, "x", behavior, nodeName=node, **pod)["spec"]["jobTemplate"]
    body = template["spec"]["template"]
    body["metadata"] |= {"name": "job", "labels": {"app": "job"}}
    site.do(site.api.create(path(CORE, "pods", namespace=site.name), body))
    [ended] = site.wait_until(
        lambda: [p for p in site.pods("job") if p["status"]["phase"] in ("Succeeded", "Failed")]
    )
    return ended["status"]["containerStatuses"][0]["state"]["terminated"]


@pytest.mark.parametrize(("behavior", "shows"), [("Reboots", False), ("RebootsSlowly", True)])
def test_a_reboot_changes_the_boot_id_and_fails_the_pod(bare_site, behavior, shows):
    site = bare_site
    site.cloud(bootTime="1s")
    [node] = metal.add_nodes(site, 1)
    site.run_pod("agent", node)
    before, seen = metal.boot_ids(site), len(metal.versions_of(site, node))
    ending = run_to_its_end(site, node, behavior)
    assert (ending["exitCode"], ending["reason"]) == (255, "Unknown")
    site.wait_until(lambda: metal.boot_ids(site) != before and is_ready(metal.node(site, node)))
    site.wait_until(lambda: site.healthy("agent"))
    since = metal.versions_of(site, node)[seen - 1 :]
    assert any(not is_ready(each) for each in since) == shows
    assert len({each["status"]["nodeInfo"]["bootID"] for each in since}) == 2


def test_a_pod_upgrades_the_kubelet_to_its_version(bare_site):
    [node] = metal.add_nodes(bare_site, 1)
    container = {"name": "job", "image": "job", "env": [{"name": "VERSION", "value": "1.35.1"}]}
    ending = run_to_its_end(bare_site, node, "UpgradesKubelet", containers=[container])
    assert ending["exitCode"] == 0
    bare_site.wait_until(lambda: metal.node_info(bare_site, "kubeletVersion") == {node: "v1.35.1"})
