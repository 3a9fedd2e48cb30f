"""Following the advice for a status that cannot be stored ends the failure."""

import json
import time

import pytest

from nodepoolset.api import names
from nodepoolset.api.resource import definition
from nodepoolset.cluster.api import CORE, ApiError, path
from tests.live.test_failures import ETCD_LIMIT, events, wait_for
from tests.live.test_later_release import install
from tests.live.test_permissions import grant, shipped_rules
from tests.support.manifests import pool, pool_set
from tests.support.release import with_token

pytestmark = pytest.mark.long

# Annotations may take only 256 KiB, so labels have to fill most of the object.
LABEL_PREFIX = ".".join(["x" * 60] * 4)
LABELS = {f"{LABEL_PREFIX}/{n:04}": "v" * 60 for n in range((ETCD_LIMIT - 150_000) // 314)}


def set_notes(site, size):
    site.do(site.api.merge(site.at, {"metadata": {"annotations": {"notes": "x" * size}}}))


def fill(site, *, leaving):
    """Makes the set as large as can be stored, less this many bytes."""
    site.do(site.api.merge(site.at, {"metadata": {"labels": LABELS, "managedFields": [{}]}}))
    fits, too_much = 0, 200_000
    while too_much - fits > 200:
        size = (fits + too_much) // 2
        try:
            set_notes(site, size)
            fits = size
        except ApiError:
            too_much = size
    set_notes(site, fits - leaving)


def set_pools(site, pools):
    """Returns the new generation. An apply would bring back the set's managedFields."""
    stored = site.do(site.api.merge(site.at, {"spec": {"nodePools": pools}}))
    return stored["metadata"]["generation"]


def wait_for_advice(site, words):
    wait_for(site, lambda: any(words in message for _, message in events(site, "InternalError")))


def wait_until_stored(site, generation):
    def is_stored():
        failing = site.status["summary"]["reason"] == "InternalError"
        return site.status["observedGeneration"] == generation and not failing

    site.wait_until(is_stored)


@pytest.fixture
def many_pools(site):
    """The set has room for these pools, but not for their status."""
    site.create(pool_set(pool("a", 1)))
    fill(site, leaving=8000)
    pools = [pool("a", 1), *(pool(f"more-{n}", 0) for n in range(50))]
    return pools, set_pools(site, pools)


def test_removing_a_large_annotation_makes_room_for_the_status(site, many_pools):
    pools, generation = many_pools
    wait_for_advice(site, "Remove large annotations")
    set_notes(site, 0)
    wait_until_stored(site, generation)
    assert len(site.status["pools"]) == len(pools)


def test_a_set_with_fewer_pools_has_room_for_its_status(site, many_pools):
    wait_for_advice(site, "split its pools over several sets")
    set_pools(site, many_pools[0][:3])
    site.wait_until(lambda: list(site.phases().values()) == ["Ready"] * 3)


def test_lower_surge_makes_room_for_the_status(site):
    site.create(pool_set(pool("a", 40)))
    fill(site, leaving=3500)
    set_pools(site, [pool("a", 40, image="v2", surge=40)])
    wait_for_advice(site, "lower maxSurge")
    assert site.witness().machines_made == 0
    wait_until_stored(site, set_pools(site, [pool("a", 40, image="v2", surge=1)]))
    site.wait_until(lambda: site.status["pools"][0]["updatedReplicas"] > 0)


def test_granting_the_right_to_write_status_ends_the_failure(bare_site, tmp_path):
    site, group = bare_site, {"apiGroups": [names.GROUP], "verbs": ["*"]}
    site.add(path(CORE, "serviceaccounts", namespace=site.name), "operator")
    rules = [*shipped_rules("rbac.yaml"), *shipped_rules("fake-backend.yaml")]
    grant(site, "without-status", [*rules, group | {"resources": [names.PLURAL]}])
    token = site.kubectl("create", "token", "operator").stdout.strip()
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(with_token(site.sandbox.kubeconfig.read_text(), token))
    site.start_operator(kubeconfig=kubeconfig)
    site.apply(pool_set(pool("a", 1)))
    wait_for_advice(site, "Check RBAC")
    assert site.machines() == []
    grant(site, "status", [group | {"resources": [f"{names.PLURAL}/status"]}])
    site.finish()


def test_installing_the_release_s_crd_ends_the_failure(site):
    site.create(pool_set(pool("a", 1)))
    earlier = json.loads(json.dumps(definition()).replace('"Growing", ', ""))
    ticket = {"step": "Growing", "token": "t", "group": "g", "zone": "z"}
    ticket["since"] = time.strftime("%FT%TZ")
    change = [{"op": "add", "path": "/status/pools/0/ledger/tickets/0", "value": ticket}]
    probe = (
        "patch",
        "nodepoolset",
        site.name,
        "--subresource=status",
        "--type=json",
        "--dry-run=server",
    )
    install(site, earlier)
    try:
        wait_for(site, lambda: "Growing" in site.kubectl(*probe, "-p", json.dumps(change)).stderr)
        site.update(image="v2")
        site.wait_for_blocker("InternalError", "the CRD is of the operator's release")
        assert site.witness().machines_made == 0
    finally:
        install(site, definition())
    site.finish()
