"""Two releases in one cluster, each with a namespace of its own, as docs/install.md splits them."""

from contextlib import closing

import pytest

from nodepoolset.api import names
from nodepoolset.cluster.api import OURS, path
from tests.live.test_clusters import REMOTE, shipped_token
from tests.support.client import Client
from tests.support.manifests import pool, pool_set
from tests.support.release import Release, with_token
from tests.support.replica import leads, metric
from tests.support.site import Site
from tests.support.witness import label

pytestmark = pytest.mark.long

QUOTA = path(OURS, names.QUOTA_PLURAL, "region")
REPLICAS, SURGE = 3, 2
# Three of the fake cloud's machines: more than one set may add, and fewer than both want.
EXTRA, LIMITS = 3, {"cpu": "12"}


def drawing_on_the_quota(**fields):
    manifest = pool_set(pool("web", REPLICAS, surge=SURGE), **fields)
    manifest["spec"]["nodePoolUpdatePolicy"]["surgeQuota"] = "region"
    return manifest


def versions_at_which_machines_came_and_went(site, since):
    came, went = {}, []
    with site.client.changed:
        events = [each for each in site.client.history if each[1] == "machines"]
    for version, _, key, item in events:
        if item and label(item, names.SET_LABEL) == site.name:
            came.setdefault(key, version)
        elif not item and key in came:
            went.append(version)
    return [[each for each in versions if each > since] for versions in (came.values(), went)]


def test_two_releases_share_one_quota_and_one_follows_the_other(bare):
    for namespace in ("dev", "prod"):
        bare.kubectl("create", "namespace", namespace)
    first, second = Release(bare, "ops"), Release(bare, "ops", "nodepoolset-prod")
    own = {"fakeCloud": {"enabled": True}, "trustedNamespaces": ["dev"]}
    first.helm("install", "--create-namespace", watchNamespaces=["dev"], **own)
    values = {"watchNamespaces": ["prod"], "leaderNamespaces": ["dev"]}
    values |= {"ownCluster": {"enabled": False}, "serviceAccount": {"name": "prod"}}
    with pytest.raises(AssertionError, match=r"CustomResourceDefinition .* cannot be imported"):
        second.helm("install", **values)
    second.helm("install", crds={"install": False}, **values)
    first.start("cloud", "nodepoolset-fake-cloud")
    first.start("first")
    second.start("second")

    with closing(Client(bare.kubeconfig)) as client:
        dev, prod = Site(bare, client, "dev"), Site(bare, client, "prod")
        quota = {"apiVersion": names.API_VERSION, "kind": "SurgeQuota"}
        quota["spec"] = {"limits": LIMITS, "namespaces": ["dev", "prod"]}
        client.do(client.api.apply(QUOTA, quota | {"metadata": {"name": "region"}}))

        def grant_from(year):
            status = {"grantsFrom": f"{year}-01-01T00:00:00Z"}
            client.do(client.api.merge(f"{QUOTA}/status", {"status": status}))

        def wait_for_gauge(name, value):
            def shown():
                sample = f"nodepoolset_surge_quota_{name}"
                return {metric(bare, each, sample, quota="region") for each in ("first", "second")}

            bare.processes.wait_for(f"{name} to be {value}", lambda: shown() == {value})

        grant_from(2100)
        dev.create(drawing_on_the_quota())
        dev.annotate(followers="prod")
        prod.secret("remote", value=with_token(bare.kubeconfig.read_text(), shipped_token(bare)))
        prod.create(drawing_on_the_quota(after=[{"name": "dev", "namespace": "dev"}], **REMOTE))
        assert (leads(bare, "first"), leads(bare, "second")) == (True, True)

        # `after` does not order a change of the disk, so the sets compete for the quota.
        for site in (dev, prod):
            site.cloud(bootTime="1h")
            site.update(bootDiskSizeGB=200)
        wait_for_gauge("waiting_sets", 2)
        grant_from(2000)
        dev.wait_until(lambda: len(client.now["machines"]) >= 2 * REPLICAS + EXTRA)
        wait_for_gauge("used", int(LIMITS["cpu"]))
        for site in (dev, prod):
            site.cloud()
        for site in (dev, prod):
            site.finish()
        assert prod.witness(dev).machines_made == 2 * REPLICAS

        since = int(
            client.do(client.api.get(path(OURS, names.PLURAL)))["metadata"]["resourceVersion"]
        )
        prod.update(image="v2")
        prod.wait_for_wait("set dev/dev")
        dev.update(image="v2")
        for site in (dev, prod):
            site.finish()
        _, left_dev = versions_at_which_machines_came_and_went(dev, since)
        came_to_prod, _ = versions_at_which_machines_came_and_went(prod, since)
        assert (len(left_dev), len(came_to_prod)) == (REPLICAS, REPLICAS)
        assert max(left_dev) < min(came_to_prod)
        assert prod.witness(dev).peak_machines == 2 * REPLICAS + EXTRA
        wait_for_gauge("used", 0)

    first.stop("first")
    second.stop("second")
    second.helm("uninstall")
    assert [each["metadata"]["name"] for each in first.get("surgequotas")["items"]] == ["region"]
    left = bare.kubectl("get", "clusterroles,roles", "-A", "-oname").stdout
    assert ("nodepoolset.ops.quotas" in left, "nodepoolset-prod" in left) == (True, False)
