"""Workload clusters that are reached through a Secret."""

import base64
import json
from contextlib import closing

import pytest
import yaml

from tests.support.client import Client
from tests.support.forked import ForkingSandbox
from tests.support.manifests import pool, pool_set
from tests.support.proxy import Proxy
from tests.support.release import CHART, with_token
from tests.support.site import Site

pytestmark = pytest.mark.long

REMOTE = {"kubeconfigSecretRef": {"name": "remote"}}


def shipped_token(cluster):
    """Grants the shipped RBAC, and returns its account's token."""
    assert cluster.kubectl("apply", "-f", str(CHART / "workload-cluster")).returncode == 0
    ask = ("get", "secret/nodepoolset-token", "-nkube-system", "-ojsonpath={.data.token}")
    cluster.processes.wait_for("the token", lambda: cluster.kubectl(*ask).stdout)
    return base64.b64decode(cluster.kubectl(*ask).stdout).decode()


def test_a_second_control_plane_rolls_with_only_the_shipped_rights(bare_site, tmp_path):
    home = bare_site
    home.start_operator("--trusted-namespace=")
    with (
        ForkingSandbox(tmp_path, operator=False) as cluster,
        closing(Client(cluster.kubeconfig, home.client.changed)) as client,
    ):
        site, token = Site(cluster, client, home.name, home=home.client), shipped_token(cluster)
        site.apply(pool_set("a", "b", **REMOTE))
        site.wait_for_blocker("ClusterUnreachable", f"There is no Secret {home.name}/remote")
        home.secret("remote", value=with_token(cluster.kubeconfig.read_text(), token))
        site.finish()
        site.deploy("web", 4, budget={"maxUnavailable": 1})
        site.update(image="v2")
        site.finish()
        assert (site.witness().fewest_ready, site.witness().undrained) == ({"web": 3}, [])
        assert (len(site.nodes()), home.nodes(), home.machines()) == (4, [], [])

        cluster.kubectl("delete", "-f", str(CHART / "workload-cluster"))
        site.wait_for_blocker("ClusterUnreachable")
        home.secret("remote", value=cluster.kubeconfig.read_text())
        site.update(image="v3")
        site.finish()

        home.secret("home", value=home.sandbox.kubeconfig.read_text())
        site.apply(pool_set("a", "b", kubeconfigSecretRef={"name": "home"}))
        site.wait_for_blocker("InvalidSpec", "point it back")
        assert home.machines() == []
        assert token not in json.dumps([home.log(), site.status])


def test_an_unreachable_cluster_holds_up_no_other(site, client):
    proxy = Proxy(client, site.sandbox.kubeconfig)
    proxy.cut()
    site.secret("remote", value=proxy.kubeconfig)
    away = pool_set(name="away", **REMOTE)
    away["spec"]["nodePools"] = [pool("a", 0)]
    site.kubectl("apply", "-f-", stdin=json.dumps(away))
    site.create(pool_set("a"))
    site.update(image="v2")
    site.finish()

    def column(name):
        return (
            client.now["sets"][f"{site.name}/away"].get("status", {}).get("summary", {}).get(name)
        )

    site.wait_until(lambda: column("reason") == "ClusterUnreachable")
    proxy.mend()
    site.wait_until(lambda: column("pools") == "1/1")
    site.stop_operator()
    proxy.close()


def test_sets_of_one_cluster_share_its_watches(site):
    def lists_of_budgets():
        return site.requests('resource="poddisruptionbudgets"', 'scope="cluster"', 'verb="LIST"')

    before = lists_of_budgets()
    for name in ("one", "two", "three"):
        site.secret(name, value=site.sandbox.kubeconfig.read_text())
        manifest = pool_set(name=name, kubeconfigSecretRef={"name": name})
        site.kubectl("apply", "-f-", stdin=json.dumps(manifest))
    assert site.kubectl("wait", "--for=condition=Ready", "nodepoolset", "--all").returncode == 0
    assert lists_of_budgets() == before + 1


@pytest.mark.parametrize("damage", ["exec", "client-key-data"])
def test_a_kubeconfig_that_cannot_be_used_is_invalid(site, tmp_path, damage):
    config, trace = yaml.safe_load(site.sandbox.kubeconfig.read_text()), tmp_path / "ran"
    plugin = {"command": "touch", "args": [str(trace)]}
    config["users"][0]["user"][damage] = plugin if damage == "exec" else "czNjcmV0"
    site.secret("remote", value=yaml.safe_dump(config))
    site.apply(pool_set("a", **REMOTE))
    site.wait_for_blocker("InvalidSpec", "user.exec: not allowed" if damage == "exec" else "key")
    assert not trace.exists()
    assert site.machines() == []
