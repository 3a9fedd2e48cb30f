"""A downgrade: the API server holds a status that only a later release's CRD allows."""

import copy
from contextlib import suppress

import pytest

from nodepoolset.api.resource import definition
from nodepoolset.cluster.api import ApiError
from tests.support.later_release import CHANGES, without_blockers
from tests.support.manifests import pool, pool_set

CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/nodepoolsets.nodepoolset.dev"


def install(site, crd):
    site.do(site.api.merge(CRD, {"spec": crd["spec"]}))


def is_accepted(site, status, *, dry_run=False):
    with suppress(ApiError):
        at = f"{site.at}/status" + "?dryRun=All" * dry_run
        return site.do(site.api.merge(at, {"status": status}))
    return None


@pytest.fixture
def written(bare_site):
    """Pool a is in mid-drain at an unknown step, and no operator is running."""
    site, later = bare_site, definition()
    site.start_operator()
    site.create(pool_set(pool("a", 1), pool("b", 1)))
    site.deploy("web", pool="a", budget={"minAvailable": 1})
    site.update(image={"a": "v2"})
    site.wait_for_blocker("PodDisruptionBudget")
    site.wait_until(site.cordoned)
    site.stop_operator()

    [version] = later["spec"]["versions"]
    pools = version["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"]["pools"]
    tickets = pools["items"]["properties"]["ledger"]["properties"]["tickets"]
    tickets["items"]["properties"]["step"]["enum"].append("Rebooting")
    install(site, later)
    status = site.do(site.api.get(site.at))["status"]
    CHANGES["ledger.tickets[0].step"](status)
    site.sandbox.processes.wait_for("the later CRD", lambda: is_accepted(site, status))
    site.relax("web")
    yield status
    install(site, definition())


def remove_the_pool_s_entry(site):
    patch = '[{"op": "remove", "path": "/status/pools/0"}]'
    result = site.kubectl(
        "patch", "nodepoolset", site.name, "--subresource=status", "--type=json", "-p", patch
    )
    assert result.returncode == 0, result.stderr


def test_the_pool_is_held_while_the_others_roll(bare_site, written):
    site, cordoned = bare_site, bare_site.cordoned()
    site.start_operator()
    site.update(image="v2")
    site.wait_until(lambda: site.is_at("Stuck") and site.phases() == {"a": "Stuck", "b": "Ready"})
    site.wait_for_blocker("UnsupportedStatus", "ledger.tickets[0].step")
    assert without_blockers(site.status["pools"][0]) == without_blockers(written["pools"][0])
    assert (site.witness().evicted, cordoned <= site.cordoned()) == ([], True)

    remove_the_pool_s_entry(site)
    site.finish()


@pytest.mark.long
def test_with_the_crd_downgraded_too_the_set_says_why_it_waits(bare_site, written):
    site, changed = bare_site, copy.deepcopy(written)
    changed["pools"][1]["waitingFor"] = "something"
    install(site, definition())
    site.sandbox.processes.wait_for(
        "the earlier CRD", lambda: not is_accepted(site, changed, dry_run=True)
    )
    site.start_operator()
    site.wait_for_phase("Stuck")
    assert site.status["summary"]["reason"] == "UnsupportedStatus"
    assert "ledger.tickets[0].step" in site.status["conditions"][0]["message"]
    assert (site.status["pools"], site.witness().evicted) == (written["pools"], [])

    remove_the_pool_s_entry(site)
    site.finish()
