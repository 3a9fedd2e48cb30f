"""A rollout that a check on a real Prometheus holds and releases."""

import json

import pytest

from tests.support.manifests import pool, pool_set
from tests.support.prometheus import running_prometheus


def checked_by(query):
    prometheus = {"secretRef": {"name": "prom"}, "query": query, "max": "0.01"}
    return {"checks": [{"name": "errors", "prometheus": prometheus}]}


@pytest.mark.long
def test_a_check_holds_a_rollout_until_it_passes(bare_site, tmp_path):
    site = bare_site
    site.start_operator("--outbound-host=127.0.0.1")
    with running_prometheus(tmp_path) as url:
        site.create(pool_set(pool("a", 2, strategy=checked_by("vector(0.25)"))))
        old = site.node_names()
        site.update(image="v2")
        site.wait_until(lambda: "there is no Secret" in json.dumps(site.status))
        site.secret("prom", url=url, token="s3cr3t")
        site.wait_for_blocker("CheckFailed", "0.25")
        assert (old <= site.node_names(), site.cordoned()) == (True, set())

        site.update(updateStrategy={"a": checked_by("vector(0.001)")})
        site.finish()
    assert not old & site.node_names()
    shown = site.kubectl("get", "nodepoolset,events", "-oyaml").stdout + json.dumps(site.log())
    assert "CheckFailed" in shown
    assert [part for part in ("s3cr3t", url.split("/")[2]) if part in shown] == []
    drains = site.kubectl("get", "events", "-ndefault", "--field-selector=reason=DrainStarted")
    assert all(f"node/{node}" in drains.stdout for node in old)
