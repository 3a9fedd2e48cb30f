"""The Grafana dashboard's queries, over metrics in which every panel has something to show."""

import json
import re
import time
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client import start_http_server

from nodepoolset.api.quota import QuotaStatus, QuotaSummary, SurgeQuota
from nodepoolset.api.status import Condition, GroupStatus, Ledger, Phase, Slot, Status
from nodepoolset.rollout.model.events import Event, EventReason
from nodepoolset.sandbox.processes import Processes
from tests.install.test_alerts import metrics_with_every_gate, pool
from tests.install.test_chart import ON, of_kind, rendered
from tests.support.prometheus import running_prometheus
from tests.support.release import CHART

DASHBOARD = json.loads((CHART / "dashboards/nodepoolset.json").read_text())
TARGETS = [(panel, each) for panel in DASHBOARD["panels"] for each in panel.get("targets", ())]
VARIABLES = [each["query"] for each in DASHBOARD["templating"]["list"] if each["type"] == "query"]
ADDED_BY_PROMETHEUS = {"job", "instance"}
PROMQL = {"sum", "max", "count", "rate", "histogram_quantile", "vector", "by", "on", "and", "or"}


@pytest.fixture
def metrics():
    metrics, key = metrics_with_every_gate(int(time.time())), ("team", "stuck")
    ledger, groups = Ledger.model_construct(slot=Slot.UPDATE), [GroupStatus.model_construct(size=3)]
    rolling = pool("web", replicas=2, updated_replicas=1, ledger=ledger, groups=groups)
    since = {"last_transition_time": 0, "reason": "X"}
    stalled = Condition.model_construct(type="Stalled", status="True", **since)
    status = Status.model_construct(phase=Phase.STUCK, pools=[rolling], conditions=[stalled])
    metrics.show(key, status)
    metrics.count(key, status, [Event(reason=EventReason.NODE_REMOVED, message="", pool="web")])
    metrics.evictions.labels(*key, "evicted").inc()
    metrics.requests.labels("GET").inc()
    with pytest.raises(TimeoutError), metrics.timing("fake", "grow"):
        raise TimeoutError
    spec = {"limits": {"cpu": "96", "memory": "1Ki"}, "namespaces": ["team"]}
    used = QuotaStatus(used={"cpu": 8}, summary=QuotaSummary(waiting=3))
    metrics.quotas = lambda: [SurgeQuota(metadata={"name": "us"}, spec=spec, status=used)]
    return metrics


def labels_shown_by(panel, target):
    columns = (
        name for t in panel.get("transformations", ()) for name in t["options"]["indexByName"]
    )
    return {*re.findall(r"{{(\w+)}}", target.get("legendFormat", "")), *columns} - {"Value"}


def test_the_gauges_of_a_quota(metrics):
    def value(name, **labels):
        labels["quota"] = "us"
        return metrics.registry.get_sample_value(f"nodepoolset_surge_quota_{name}", labels)

    assert (value("used", resource="cpu"), value("limit", resource="cpu")) == (8, 96)
    assert (value("used", resource="memory"), value("limit", resource="memory")) == (0, 1024)
    assert value("waiting_sets") == 3


def test_each_query_names_only_metrics_and_labels_that_we_export(metrics):
    samples = [sample for family in metrics.registry.collect() for sample in family.samples]
    exported = {sample.name: set(sample.labels) for sample in samples}
    queries = [target["expr"] for _, target in TARGETS] + VARIABLES
    assert len(queries) > len(VARIABLES) > 0
    for query in queries:
        words = set(re.findall(r"[a-z_]\w*", re.sub(r'"[^"]*"|\[[^]]*]', "", query)))
        named = words & exported.keys()
        labels = words - named - PROMQL - {"label_values"} - ADDED_BY_PROMETHEUS
        assert named, query
        assert [name for name in named if not labels <= exported[name]] == [], query


def test_the_chart_ships_it_for_grafana_s_sidecar():
    assert of_kind(rendered(), "ConfigMap") == []
    given = {"labels": {"team": "infra"}, "annotations": {"grafana_folder": "Nodes"}}
    [shipped] = of_kind(rendered(metrics={"dashboard": ON | given}), "ConfigMap")
    assert json.loads(shipped["data"]["nodepoolset.json"]) == DASHBOARD
    assert shipped["metadata"]["annotations"] == given["annotations"]
    assert {("grafana_dashboard", "1"), ("team", "infra")} <= shipped["metadata"]["labels"].items()


@pytest.mark.long
def test_a_real_prometheus_answers_each_query_with_the_labels_that_its_panel_shows(
    metrics, tmp_path
):
    server, _ = start_http_server(0, "127.0.0.1", metrics.registry)
    job = {"job_name": "x", "scrape_interval": "1s"}
    job["static_configs"] = [{"targets": [f"127.0.0.1:{server.server_port}"]}]
    with server, running_prometheus(tmp_path, scrape_configs=[job]) as url:

        def labels_from(query):
            filled = {"$namespace": "team", "$set": ".*", "$__rate_interval": "5m"}
            query = re.sub(r"\$\w+", lambda match: filled[match[0]], query)
            at = f"{url}/api/v1/query?{urlencode({'query': query})}"
            with build_opener(ProxyHandler({})).open(at) as reply:
                return [each["metric"].keys() for each in json.load(reply)["data"]["result"]]

        try:
            rate = "rate(nodepoolset_api_requests_total[5m])"
            Processes(tmp_path).wait_for("two scrapes", lambda: labels_from(rate))
            asked = [(each["expr"], labels_shown_by(panel, each)) for panel, each in TARGETS]
            parts = (re.fullmatch(r"label_values\((.*), (\w+)\)", each) for each in VARIABLES)
            for query, shown in asked + [(each[1], {each[2]}) for each in parts]:
                assert {shown <= labels for labels in labels_from(query)} == {True}, query
        finally:
            server.shutdown()
