"""surgeSingleReplicas with the real Deployment controller."""

import json
import signal

import pytest
import yaml

from nodepoolset.api import names
from nodepoolset.cluster.api import CORE, path
from tests.live.test_permissions import grant, shipped_rules
from tests.support.manifests import pool, pool_set
from tests.support.release import CHART, with_token
from tests.support.singles import SURGING


def deployment(site, name):
    return site.do(site.api.get(path("apis/apps/v1", "deployments", name, namespace=site.name)))


def templates(site):
    return len(site.do(site.api.items(path("apis/apps/v1", "replicasets", namespace=site.name))))


def watches(site):
    """Of Deployments in all namespaces. The controller manager has one of its own."""
    lines = site.sandbox.kubectl("get", "--raw=/metrics").stdout.splitlines()
    wanted = ("apiserver_longrunning_requests", 'resource="deployments"', 'verb="WATCH"')
    return sum(int(line.split()[-1]) for line in lines if all(each in line for each in wanted))


@pytest.mark.long
def test_deployments_are_watched_only_during_a_rollout(bare_site):
    site, without_operator = bare_site, watches(bare_site)
    site.start_operator()
    site.create(pool_set(pool("a", 1)))
    site.deploy("web", budget={"minAvailable": 1})
    site.update(image="v2")
    site.wait_for_blocker("PodDisruptionBudget", "surgeSingleReplicas: true")
    assert watches(site) == without_operator + 1
    site.update(updateStrategy=SURGING)
    site.finish()
    assert any(watches(site) == without_operator for _ in range(20))


def test_a_single_replica_is_never_without_a_ready_pod(site):
    site.create(pool_set(pool("a", 1)))
    site.deploy("web", budget={"minAvailable": 1})
    site.deploy("plain")
    site.kubectl("annotate", "deployment", "web", f"{names.SURGE_ANNOTATION}=true")
    [old] = site.pods("web")
    site.update(image="v2")
    site.finish()
    seen = site.witness()
    assert (seen.fewest_ready, seen.undrained) == ({"web": 1, "plain": 0}, [])
    annotations = deployment(site, "web")["spec"]["template"]["metadata"]["annotations"]
    assert annotations == {names.RESTARTED_FOR_ANNOTATION: old["metadata"]["uid"]}
    assert "ReplicaSurged" in [line.get("reason") for line in site.log()]


@pytest.mark.long
def test_neither_a_kill_nor_an_apply_restarts_it_again(site):
    site.create(pool_set(pool("a", 1, strategy=SURGING)))
    site.deploy("web")
    before = deployment(site, "web")
    in_git = {key: before[key] for key in ("apiVersion", "kind", "spec")}
    in_git = json.dumps(in_git | {"metadata": {"name": "web"}})
    apply = ("apply", "--server-side", "--force-conflicts", "--field-manager=gitops", "-f", "-")
    assert site.kubectl(*apply, stdin=in_git).returncode == 0
    site.cloud(podStartTime="1h")
    site.update(image="v2")
    site.wait_until(lambda: len(site.pods("web")) == 2)
    restarted = deployment(site, "web")
    ours = [f for f in restarted["metadata"]["managedFields"] if "restarted-for" in str(f)]
    assert [(each["manager"], each["operation"]) for each in ours] == [("nodepoolset", "Update")]

    site.stop_operator(signal.SIGKILL)
    assert site.kubectl(*apply, stdin=in_git).returncode == 0
    site.start_operator()
    site.update(updateStrategy=SURGING | {"progressDeadline": "1s"})
    site.wait_for_blocker("PodNotReplaced", "is not Ready")
    site.cloud()
    site.finish()
    assert (deployment(site, "web")["spec"], templates(site)) == (restarted["spec"], 2)
    assert (site.witness().fewest_ready, site.witness().undrained) == ({"web": 1}, [])


@pytest.mark.long
def test_each_missing_right_is_named_and_the_shipped_ones_are_enough(site):
    site.add(path(CORE, "serviceaccounts", namespace=site.name), "operator")
    grant(site, "base", shipped_rules("rbac.yaml") + shipped_rules("fake-backend.yaml"))
    token = site.kubectl("create", "token", "operator").stdout.strip()
    site.secret("remote", value=with_token(site.sandbox.kubeconfig.read_text(), token))
    site.create(pool_set(pool("a", 1), kubeconfigSecretRef={"name": "remote"}))
    site.deploy("web")
    site.update(image="v2")
    site.finish()
    assert site.condition("MissingPermissions") is None
    assert [line for line in site.log() if "deployments" in str(line)] == []

    site.wait_until(lambda: site.healthy("web"))
    site.start_watching()
    site.update(image="v3", updateStrategy=SURGING)
    site.wait_for_blocker("PodNotReplaced", "may not list and watch deployments.apps")
    grant(site, "read", shipped_rules("deployments.yaml"))
    blocker = site.wait_for_blocker("PodNotReplaced", 'cannot patch resource "deployments"')
    assert "workload-cluster/deployments.yaml" in blocker["message"]
    shipped = yaml.safe_load_all((CHART / "workload-cluster/deployments.yaml").read_text())
    grant(site, "patch", next(each["rules"] for each in shipped if each["kind"] == "Role"))
    site.finish()
    assert site.witness().fewest_ready == {"web": 1}
