"""Gangs, with the real scheduler. Deployments stand in for them, so no pod stops another."""

import pytest

from nodepoolset.api import names
from tests.support.manifests import pool, pool_set
from tests.support.witness import label, taint_keys


@pytest.mark.long
def test_on_a_compact_pool_with_no_surge_each_gang_moves_once(site):
    site.create(pool_set(pool("a", 4, surge=0, unavailable=2, placement={"type": "Compact"})))
    old = sorted(site.node_names())
    for name, nodes in (("one", old[:2]), ("two", old[2:])):
        term = {
            "matchExpressions": [{"key": names.HOSTNAME_LABEL, "operator": "In", "values": nodes}]
        }
        preferred = [{"weight": 100, "preference": term}]
        affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
        site.deploy(name, 2, affinity=affinity, annotations={names.GANG_ANNOTATION: name})
    site.update(image="v2")
    site.finish()
    seen = site.witness()
    assert sorted(label(pod, "app") for pod in seen.evicted) == ["one", "one", "two", "two"]
    assert (seen.peak_machines, seen.peak_cordoned, seen.undrained) == (4, 2, [])
    assert not any(names.GANG_MOVING_TAINT in taint_keys(node) for node in site.nodes())
