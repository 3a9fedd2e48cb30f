"""A set's history entries, as the API server stores them."""

import json

import pytest

from nodepoolset.api.history import Entry, Progress
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.rollouts import PoolTemplate
from nodepoolset.cluster.api import CORE, path
from nodepoolset.cluster.history import list_entries
from nodepoolset.controller.history_store import HistoryStore
from tests.support.manifests import pool, pool_set
from tests.support.release import with_token

AWKWARD = {"z": "<a> & é \u2028", "a": [1.5, 2**60, None, {}], "none": None}


def entry(number, image="v1", spent=None):
    templates = {"a": PoolTemplate(image=image, config=AWKWARD)}
    return Entry(
        number=number, since=1, templates=templates, progress=Progress(spent_rollback=spent)
    )


@pytest.fixture
def owner(bare_site):
    bare_site.apply(pool_set("a"))
    return NodePoolSet.model_validate(bare_site.do(bare_site.api.get(bare_site.at)))


def test_only_an_entry_s_progress_changes_and_the_memory_follows_the_server(bare_site, owner):
    site, meta, store = bare_site, owner.metadata, HistoryStore(bare_site.api)
    site.do(store.refresh(owner, 0))

    def written(new):
        site.do(store.write(meta, new))
        assert store.known.entries == site.do(list_entries(site.api, meta))
        return store.known.entries[new.number]

    assert written(entry(1)) == entry(1)
    assert written(entry(1, "v2", spent="x")) == entry(1, spent="x")
    unchanged = store.known
    written(entry(1, spent="x"))
    assert store.known is unchanged

    site.kubectl("delete", "controllerrevisions", "--all")
    assert written(entry(1, "v3")) == entry(1, "v3")
    assert site.do(list_entries(site.api, meta.model_copy(update={"uid": "recreated"}))) == {}
    site.do(store.prune(meta, 1))
    assert store.known.entries == site.do(list_entries(site.api, meta)) == {}


def test_an_entry_that_cannot_be_parsed_is_skipped_and_gives_up_its_number(bare_site, owner):
    site, store = bare_site, HistoryStore(bare_site.api)
    site.do(store.write(owner.metadata, entry(1)))
    [item] = json.loads(site.kubectl("get", "controllerrevisions", "-ojson").stdout)["items"]
    item["data"]["templates"] = "damaged"
    assert site.kubectl("replace", "--force", "-f-", stdin=json.dumps(item)).returncode == 0
    site.do(store.refresh(owner, 0))
    assert store.known.entries == {}
    site.do(store.write(owner.metadata, entry(1, "v2")))
    assert site.do(list_entries(site.api, owner.metadata)) == {1: entry(1, "v2")}


@pytest.mark.long
def test_a_set_at_rest_neither_reads_nor_writes_its_history_after_a_restart(site):
    site.create(pool_set(pool("a", 1)))
    meta = NodePoolSet.model_validate(site.resource).metadata

    def is_recorded():
        first = site.do(list_entries(site.api, meta)).get(1)
        return first and first.progress.pools["a"].outcome

    site.sandbox.processes.wait_for("the history entry", is_recorded)
    site.stop_operator()

    def requests():
        """The controller manager lists and watches them in all namespaces at once."""
        scopes = ('scope="namespace"', 'scope="resource"')
        return sum(site.requests('resource="controllerrevisions"', each) for each in scopes)

    before = requests()
    site.start_operator()
    site.annotate(paused="true")
    site.wait_for_phase("Paused")
    site.annotate(paused=None)
    site.finish()
    assert requests() == before


@pytest.mark.long
def test_rollouts_go_on_without_the_right_to_keep_history(bare_site, tmp_path):
    site, rbac = bare_site, "apis/rbac.authorization.k8s.io/v1"
    groups = ["", "policy", "nodepoolset.dev", "apiextensions.k8s.io", "coordination.k8s.io"]
    rules = [
        {"apiGroups": groups, "resources": ["*"], "verbs": ["*"]},
        {"apiGroups": ["apps"], "resources": ["daemonsets"], "verbs": ["list", "watch"]},
    ]
    site.add(path(CORE, "serviceaccounts", namespace=site.name), "operator")
    site.add(path(rbac, "clusterroles"), site.name, rules=rules)
    site.add(
        path(rbac, "clusterrolebindings"),
        site.name,
        roleRef={"kind": "ClusterRole", "name": site.name},
        subjects=[{"kind": "ServiceAccount", "name": "operator", "namespace": site.name}],
    )
    token = site.kubectl("create", "token", "operator").stdout.strip()
    (tmp_path / "config").write_text(with_token(site.sandbox.kubeconfig.read_text(), token))
    site.start_operator(kubeconfig=tmp_path / "config")
    site.create(pool_set(pool("a", 1)))
    site.update(image="v2")
    site.finish()
    assert "cannot list resource" in site.condition("HistoryUnavailable")["message"]
