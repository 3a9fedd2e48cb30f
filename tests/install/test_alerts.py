"""The alert rules, over the metrics that the operator computes from a status."""

import json
import shutil
import subprocess
import time
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client import start_http_server

from nodepoolset.api.rollouts import CheckStatus, HistoryStatus, HookRun, Rollback, Rollout
from nodepoolset.api.status import Blocker, Condition, Ledger, PoolPhase, PoolStatus, Status
from nodepoolset.controller.metrics import Metrics
from nodepoolset.sandbox.processes import Processes
from tests.support.prometheus import running_prometheus
from tests.support.release import CHART

RULES = CHART / "rules/alerts.yaml"
# Each alert's labels besides the set's, and a minute when it fires and one when it does not.
ALERTS = {
    "AwaitsApproval": ({"pool": "waits"}, 0, None),
    "CheckFailed": ({"pool": "held", "check": "Failed"}, 1, 0),
    "CheckUnknown": ({"pool": "held", "check": "Unknown"}, 5, 4),
    "HookFailed": ({"pool": "hooked"}, 0, None),
    "UpdateFailed": ({"pool": "patched"}, 0, None),
    "RolledBack": ({"pool": "back"}, 0, None),
    "RolloutEnded": ({"cause": "Update"}, 9, 10),
    "HistoryUnavailable": ({}, 15, 14),
}


def pool(name, **fields):
    return PoolStatus.model_construct(name=name, phase=PoolPhase.UPDATING, **fields)


def rollout(**fields):
    same = {"id": "1", "cause": "Update", "change": "", "fromRevision": "a", "target": "b"}
    return Rollout(**same, since=0, **fields)


def metrics_with_every_gate(now):
    checks = [CheckStatus(name=r, result=r, message="", at=0) for r in ("Failed", "Unknown")]
    passed = [CheckStatus(name="errors", result="Passed", message="", at=0)]
    run = {"point": "beforeDrain", "job": "ceph/noout", "state": "Failed", "since": 0, "timeout": 1}
    runs = [HookRun(token=token, subject=token, **run) for token in "ab"]
    pools = [
        pool("waits", rollout=rollout(approval="Awaited")),
        pool("later", rollout=rollout(approval="Required")),
        pool("held", rollout=rollout(checks=checks)),
        pool("bakes", rollout=rollout(checks=passed, bakingSince=1)),
        pool(
            "hooked",
            blockers=[Blocker.model_construct(reason="HookFailed")],
            ledger=Ledger.model_construct(hook_runs=runs),
        ),
        pool("patched", blockers=[Blocker.model_construct(reason="UpdateFailed")]),
        pool("back", rollback=Rollback.model_construct()),
    ]
    no_history = Condition.model_construct(type="HistoryUnavailable", status="True", reason="X")
    ended = HistoryStatus(latest=3, cause="Update", since=0, ended=now)
    metrics = Metrics()
    metrics.leader.set(1)
    status = Status.model_construct(pools=pools, conditions=[no_history], history=ended)
    metrics.show(("team", "prod"), status)
    for name, history in (("new", {}), ("rolls", {"cause": "Update"})):
        metrics.show(("team", name), Status(history=HistoryStatus(since=now, **history)))
    return metrics


def labels_of(alert):
    return {"namespace": "team", "set": "prod"} | ALERTS[alert][0]


def test_the_gauges_that_no_alert_uses():
    registry = metrics_with_every_gate(0).registry

    def value(name, **labels):
        ours = {"namespace": "team", "set": "prod"}
        return registry.get_sample_value(f"nodepoolset_{name}", ours | labels)

    assert (value("pool_baking", pool="bakes"), value("pool_baking", pool="held")) == (1, 0)
    hook = {"point": "beforeDrain", "cronjob": "ceph/noout", "state": "Failed"}
    assert value("pool_hooks", pool="hooked", **hook) == 2
    assert value("rollout_number") == 3
    assert value("rollout_start_timestamp_seconds", cause="Update") == 0


@pytest.mark.long
def test_a_real_prometheus_raises_each_alert_for_the_right_pool_only(tmp_path):
    registry = metrics_with_every_gate(int(time.time())).registry
    server, _ = start_http_server(0, "127.0.0.1", registry)
    target = {"job_name": "x", "static_configs": [{"targets": [f"127.0.0.1:{server.server_port}"]}]}
    config = {"rule_files": [str(RULES)], "scrape_configs": [target]}
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    with server, running_prometheus(tmp_path, **config) as url:

        def raised():
            with build_opener(ProxyHandler({})).open(f"{url}/api/v1/alerts") as reply:
                found = [each["labels"] for each in json.load(reply)["data"]["alerts"]]
            return sorted((each for each in found if "set" in each), key=lambda x: x["alertname"])

        try:
            Processes(tmp_path).wait_for("the alerts", lambda: len(raised()) >= len(ALERTS))
        finally:
            server.shutdown()
        for alert, labels in zip(sorted(ALERTS), raised(), strict=True):
            assert labels.pop("severity") in ("info", "warning")
            assert labels == labels_of(alert) | {"alertname": f"NodePoolSet{alert}"}


@pytest.mark.skipif(not shutil.which("promtool"), reason="conda-forge has no promtool; Debian has")
def test_each_alert_fires_at_its_time(tmp_path):
    def selector(name, labels):
        return f"{name}{{{','.join(f'{k}={json.dumps(v)}' for k, v in labels.items())}}}"

    series = [
        {"series": selector(sample.name, sample.labels), "values": f"{sample.value:.0f}+0x20"}
        for family in metrics_with_every_gate(0).collect()
        for sample in family.samples
    ]
    cases = []
    for alert, (_, firing, quiet) in ALERTS.items():
        chosen = selector("ALERTS", {"alertname": f"NodePoolSet{alert}", "alertstate": "firing"})
        expr = f"sum without (alertname, alertstate, severity) ({chosen})"
        found = [{"labels": selector("", labels_of(alert)), "value": 1}]
        cases += [
            {"expr": expr, "eval_time": f"{minute}m", "exp_samples": samples}
            for minute, samples in ((firing, found), (quiet, []))
            if minute is not None
        ]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": cases}
    (tmp_path / "test.yaml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [test]}))
    command = ["promtool", "test", "rules", tmp_path / "test.yaml"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
