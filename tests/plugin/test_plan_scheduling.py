"""`plan` respects the live pods' constraints, and blocks on none that it cannot predict."""

import pytest

from nodepoolset.api import names
from tests.plugin.cluster_items import Items


def rule(kind, app, key=names.HOSTNAME_LABEL, **fields):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}, **fields}
    return {"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


BY_TEAM = {"namespaceSelector": {"matchLabels": {"team": "a"}}}
FINISHES = {
    "affinity to a DaemonSet": (rule("podAffinity", "agent"), True),
    "affinity to an app that is gone": (rule("podAffinity", "gone"), False),
    "anti-affinity to another app": (rule("podAntiAffinity", "agent"), False),
    "affinity by a namespace's labels": (rule("podAffinity", "gone", **BY_TEAM), True),
    "another scheduler": ({"schedulerName": "volcano"}, True),
}


@pytest.mark.parametrize(("spec", "finishes"), FINISHES.values(), ids=FINISHES)
def test_a_pod_with(spec, finishes):
    items = Items("zone-a", "zone-a")
    items.run("agent", "n0", "n1", kind="DaemonSet")
    items.run("web", "n0", "n1", kind="ReplicaSet", **spec)
    items.protect("web", maxUnavailable=1)
    found = items.plan()
    assert found.forecast.finishes == finishes
    assert any("affinity rules" in each.message for each in found.warnings) != finishes
