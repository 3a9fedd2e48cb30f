"""What plan says of single-replica Deployments."""

import pytest

from nodepoolset.api import names
from tests.plugin.cluster_items import Items, metadata
from tests.support.singles import SURGING


def rolling(surge="25%", unavailable="25%"):
    amounts = {"maxSurge": surge, "maxUnavailable": unavailable}
    return {"type": "RollingUpdate", "rollingUpdate": amounts}


def cluster_with(meta=None, **spec):
    items = Items("z1", "z1")
    items.run("web", "n0", kind="Deployment")
    template = {"metadata": {}, "spec": {}}
    spec = {"replicas": 1, "strategy": rolling(), "template": template, **spec}
    items.deployments = [{"metadata": metadata("web", **meta or {}), "spec": spec}]
    return items


@pytest.mark.parametrize("protected", [True, False])
@pytest.mark.parametrize(("strategy", "annotation"), [(SURGING, ""), ({}, "true")])
def test_one_that_is_surged_neither_blocks_nor_has_downtime(protected, strategy, annotation):
    items = cluster_with({"annotations": {names.SURGE_ANNOTATION: annotation}})
    if protected:
        items.protect("web", minAvailable=1)
    found = items.plan(strategy=strategy)
    assert (found.warnings, found.notes) == ([], [])
    assert (found.forecast.finishes, found.forecast.pods_moved) == (True, 1)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"strategy": {"type": "Recreate"}}, "strategy Recreate"),
        ({"strategy": rolling(surge=0, unavailable=1)}, "maxSurge of 0"),
        ({"strategy": rolling(unavailable="100%")}, "maxUnavailable of 100%"),
        ({"paused": True}, "is paused"),
        ({"meta": {"ownerReferences": [{"kind": "Grafana", "name": "g"}]}}, "belongs to Grafana g"),
        ({"meta": {"annotations": {names.SURGE_ANNOTATION: "yes"}}}, "turns surgeSingleReplicas"),
    ],
)
def test_one_that_is_not_surged_says_why(fields, cause):
    items = cluster_with(**fields)
    [note] = items.plan(strategy=SURGING).notes
    assert (note.reason, cause in note.message) == ("Downtime", True)
    items.protect("web", minAvailable=1)
    [warning] = items.plan(strategy=SURGING).warnings
    assert (warning.reason, cause in warning.message) == ("PodDisruptionBudget", True)


def test_a_user_who_may_not_list_deployments_is_told_so():
    items = cluster_with()
    items.deployments = None
    assert [note.reason for note in items.plan(strategy=SURGING).notes] == ["ChecksOff", "Downtime"]
    assert [note.reason for note in items.plan().notes] == ["Downtime"]
