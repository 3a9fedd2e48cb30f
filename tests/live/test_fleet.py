"""SurgeQuota and `after`, between sets in several namespaces and with several operators."""

import signal

import pytest

from nodepoolset.api import names
from nodepoolset.cluster.api import CORE, OURS, ApiError, path
from tests.support.manifests import pool, pool_set
from tests.support.release import with_token
from tests.support.site import Site

QUOTAS = path(OURS, names.QUOTA_PLURAL)
OPEN = {"status": {"grantsFrom": "2020-01-01T00:00:00Z"}}
RBAC = "apis/rbac.authorization.k8s.io/v1"


@pytest.fixture
def sites(bare_site):
    """No operator runs yet."""
    other = Site(bare_site.sandbox, bare_site.client, f"{bare_site.name}-other")
    yield bare_site, other
    other.close()


def add_quota(sites, **limits):
    first = sites[0]
    spec = {"limits": limits, "namespaces": [site.name for site in sites]}
    first.add(QUOTAS, first.name, apiVersion=names.API_VERSION, kind="SurgeQuota", spec=spec)
    first.do(first.api.merge(f"{QUOTAS}/{first.name}/status", OPEN))


def on_quota(owner, *pools):
    manifest = pool_set(*pools)
    manifest["spec"]["nodePoolUpdatePolicy"]["surgeQuota"] = owner.name
    return manifest


def summary(owner):
    return owner.client.now["quotas"].get(owner.name, {}).get("status", {}).get("summary", {})


def hold(first, second):
    """The first set takes the only machine and cannot drain. The second waits for it."""
    for site in (first, second):
        site.create(on_quota(first, pool("a", 1)))
    first.deploy("db", budget={"maxUnavailable": 0})
    first.update(image="v2")
    first.wait_for_blocker("PodDisruptionBudget")
    second.update(image="v2")
    second.wait_for_wait(f"its turn in SurgeQuota {first.name}")
    first.wait_until(lambda: summary(first).get("waiting") == 1)


@pytest.mark.parametrize(
    ("limits", "words"), [({"machines": -1}, "0 or more"), ({"cpus": 4}, "each key must be")]
)
def test_a_limit_that_could_not_work_is_refused(bare_site, limits, words):
    with pytest.raises(ApiError, match=words):
        add_quota([bare_site], **limits)


def test_a_quota_that_cannot_be_read_holds_only_its_own_sets(sites):
    first, second = sites
    add_quota([first], machines=1)
    add_quota([second], machines=10**18)
    for site in sites:
        site.start_operator()
        site.create(on_quota(site, pool("a", 1)))
        site.update(image="v2")
    second.wait_for_blocker("SurgeQuota", f"{second.name} is not valid: spec.limits.machines")
    first.finish()
    second.do(second.api.merge(f"{QUOTAS}/{second.name}", {"spec": {"limits": {"machines": 1}}}))
    second.finish()


@pytest.mark.long
def test_two_operators_share_one_quota_through_a_crash_and_a_lost_status(sites):
    first, second = sites
    add_quota(sites, cpu="12")
    for site in sites:
        site.start_operator()
    first.create(on_quota(first, pool("a", 6, surge=3)))
    second.create(on_quota(first, pool("a", 6, surge=3)))
    first.start_watching()
    for site in sites:
        site.update(image="v2")
    first.wait_until(lambda: first.witness().machines_made >= 2)
    first.stop_operator(signal.SIGKILL)
    first.do(first.api.patch(f"{first.at}/status", [{"op": "remove", "path": "/status"}]))
    first.start_operator()
    for site in sites:
        site.finish()
    seen = first.witness(second)
    assert (seen.peak_machines, seen.undrained) == (12 + 3, [])
    first.wait_until(lambda: summary(first)["used"] == "cpu 0/12")


def test_kubectl_get_shows_use_and_holders_and_a_deleted_holder_releases_its_share(sites):
    first, second = sites
    add_quota(sites, machines="1", cpu="64")
    first.start_operator("-n", second.name)
    hold(first, second)
    row = first.kubectl("get", "surgequota", first.name).stdout.splitlines()[1]
    assert row.split()[1:7] == [
        "cpu",
        "4/64,",
        "machines",
        "1/1",
        f"{first.name}/{first.name}",
        "1",
    ]
    assert len(second.machines()) == 1

    first.relax("db")
    first.do(first.api.delete(first.at))
    second.finish()
    first.wait_until(lambda: summary(first)["used"] == "cpu 0/64, machines 0/1")


def test_a_holder_that_vanished_while_no_operator_ran_is_reclaimed(sites):
    first, second = sites
    add_quota(sites, machines="1")
    first.start_operator("-n", second.name)
    hold(first, second)
    first.stop_operator()
    first.do(first.api.merge(first.at, {"metadata": {"finalizers": None}}))
    first.do(first.api.delete(first.at))
    first.start_operator("-n", second.name)
    second.finish()
    first.wait_until(lambda: summary(first)["used"] == "machines 0/1")


@pytest.mark.long
def test_an_operator_does_not_reclaim_from_a_set_that_another_one_runs(sites):
    first, second = sites
    add_quota(sites, machines="1")
    for site in sites:
        site.start_operator()
    hold(first, second)
    first.stop_operator(signal.SIGKILL)
    second.stop_operator()
    second.start_operator()
    first.do(first.api.merge(f"{QUOTAS}/{first.name}", {"spec": {"limits": {"cpu": "64"}}}))
    first.wait_until(lambda: summary(first)["used"].startswith("cpu "))
    assert summary(first)["used"].endswith("machines 1/1")
    assert summary(first)["holders"] == f"{first.name}/{first.name}"


@pytest.mark.long
def test_a_quota_that_is_made_again_first_learns_what_the_sets_hold(sites):
    first, second = sites
    add_quota(sites, machines="1")
    first.start_operator("-n", second.name)
    hold(first, second)
    first.do(first.api.delete(f"{QUOTAS}/{first.name}"))
    second.wait_for_blocker("SurgeQuota", f"There is no SurgeQuota {first.name}")
    spec = {"limits": {"machines": "1"}, "namespaces": [site.name for site in sites]}
    first.add(QUOTAS, first.name, apiVersion=names.API_VERSION, kind="SurgeQuota", spec=spec)
    first.wait_until(lambda: summary(first).get("holders") == f"{first.name}/{first.name}")
    first.relax("db")
    for site in sites:
        site.finish()
    assert first.witness(second).peak_machines == 3


def test_without_rights_on_quotas_only_a_set_that_names_one_waits(bare_site):
    site = bare_site
    site.add(path(CORE, "serviceaccounts", namespace=site.name), "operator")
    ours = ["nodepoolsets", "nodepoolsets/status", "fakeclouds", "fakegroups", "fakemachines"]
    rules = [
        {"apiGroups": ["", "apps", "policy", "batch"], "resources": ["*"], "verbs": ["*"]},
        {"apiGroups": [names.GROUP], "resources": ours, "verbs": ["*"]},
    ]
    site.add(path(RBAC, "clusterroles"), site.name, rules=rules)
    site.add(
        path(RBAC, "clusterrolebindings"),
        site.name,
        roleRef={"kind": "ClusterRole", "name": site.name},
        subjects=[{"kind": "ServiceAccount", "name": "operator", "namespace": site.name}],
    )
    token = site.kubectl("create", "token", "operator").stdout.strip()
    kubeconfig = site.sandbox.kubeconfig.with_name(f"{site.name}.kubeconfig")
    kubeconfig.write_text(with_token(site.sandbox.kubeconfig.read_text(), token))
    site.start_operator(kubeconfig=kubeconfig)
    site.create(on_quota(site, pool("a", 1)))
    site.update(image="v2")
    site.wait_for_blocker("SurgeQuota", "Upgrade the chart")
    assert len(site.machines()) == 1
    site.apply(pool_set(pool("a", 1, image="v2")))
    site.finish()


def test_a_set_follows_one_that_another_operator_runs(sites):
    first, second = sites
    for site in sites:
        site.start_operator()
    first.create(pool_set(pool("a", 1)))
    after = [{"name": first.name, "namespace": first.name, "soak": "1s"}]
    second.create(pool_set(pool("a", 1), after=after))
    second.update(image="v2")
    second.wait_for_blocker("InvalidSpec", f"does not allow namespace {second.name}")
    first.annotate(followers=second.name)
    second.wait_for_wait("to have the same image")

    first.annotate(paused="true")
    first.update(image="v2")
    second.wait_for_wait("which is paused")
    first.start_watching()
    first.annotate(paused=None)
    for site in sites:
        site.finish()
    assert first.witness(second).peak_machines == 3
