"""The marks of a node that is updated in place, on their way to its annotation and back."""

from dataclasses import replace

import pytest

from nodepoolset.api import names
from nodepoolset.api.in_place import UpdateAttempt
from nodepoolset.cluster import wire
from nodepoolset.rollout.model.actions import PatchNode
from nodepoolset.rollout.model.workload import InPlaceMarks, Marks

AT_REST = InPlaceMarks(owner="ops/metal", pool="web", revision="r1", updated_at=1_800_000_000.123)
ATTEMPT = UpdateAttempt(token="t", job="ops/patch", revision="r2", boot_id="b", timeout=1800)
REQUESTS = {
    names.REPLACE_ANNOTATION: "true",
    names.RETRY_UPDATE_ANNOTATION: "t1",
    names.ACCEPT_UPDATE_ANNOTATION: " t2\n",
}


def node(annotations):
    meta = {"name": "n", "uid": "u", "resourceVersion": "1", "annotations": annotations}
    meta["creationTimestamp"] = "2027-01-15T08:00:00Z"
    status = {"nodeInfo": {"bootID": "b", "kubeletVersion": "v1.34.3+k3s1"}}
    return {"metadata": meta, "spec": {}, "status": status}


def patched(annotations, **fields):
    same = {"labels": {}, "taints": frozenset(), "unschedulable": False, "shielded": False}
    change = PatchNode(node="n", version="1", **same, **fields)
    merged = annotations | wire.node_patch(change, node(annotations))["metadata"]["annotations"]
    return wire.node_of(node({key: value for key, value in merged.items() if value is not None}))


@pytest.mark.parametrize(
    "in_place",
    [
        None,
        AT_REST,
        replace(AT_REST, attempt=ATTEMPT, released=True, accepted_kubelet="v1.33.0"),
        replace(AT_REST, attempt=ATTEMPT.model_copy(update={"boot_id": "", "version": "1.34"})),
    ],
)
def test_the_marks_come_back_equal(in_place):
    marks = Marks(cordon=True, in_place=in_place)
    assert patched({}, marks=marks).marks == marks


def test_requests_stay_until_a_patch_clears_them():
    kept, cleared = (patched(REQUESTS, marks=None, clears_requests=c) for c in (False, True))
    assert (kept.boot_id, kept.kubelet) == ("b", "v1.34.3+k3s1")
    assert (kept.replace, kept.retry_update, kept.accept_update) == (True, "t1", "t2")
    assert (cleared.replace, cleared.retry_update, cleared.accept_update) == (False, "", "")
