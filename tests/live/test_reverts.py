"""Reverting a change in the middle of its rollout."""

import pytest

from tests.support.manifests import pool, pool_set


@pytest.mark.long
def test_a_revert_stops_the_drain_of_a_pool_that_now_waits_for_another(site):
    site.create(pool_set(pool("first", 1), pool("second", 1, dependsOn=["first"])))
    site.deploy("solo", pool="second", budget={"minAvailable": 1})
    good = site.node_names("second")
    site.update(image="v2")
    site.wait_for_blocker("PodDisruptionBudget")
    site.wait_until(lambda: site.cordoned() == good)

    site.update(image="v1", updateStrategy={"first": {"minReadyTime": "1h"}})
    site.wait_until(lambda: len(site.nodes("first")) == 2 and not good & site.cordoned())
    site.relax("solo")
    site.update(updateStrategy={"first": {}})
    site.finish()
    assert (site.node_names("second"), site.witness().evicted) == (good, [])
