"""Reads from a pod's labels and annotations which gang it belongs to."""

import sys

from nodepoolset.api import names
from nodepoolset.cluster.api import Json
from nodepoolset.rollout.model.gangs import LEADER_WORKER_SET_LABEL
from nodepoolset.rollout.model.text import quoted

# Unlike jobset-uid, the name is on the pods of every release of JobSet.
_JOB_SET = "jobset.sigs.k8s.io/jobset-name"
_GROUP_KEY = "leaderworkerset.sigs.k8s.io/group-key"
_GROUP_INDEX = "leaderworkerset.sigs.k8s.io/group-index"
_POD_GROUP = "kueue.x-k8s.io/pod-group-name"


def gang_of(meta: Json) -> str:
    """The value of `Pod.gang`. Our own annotation wins, and an empty one means no gang."""
    labels, annotations = meta.get("labels", {}), meta.get("annotations", {})
    if names.GANG_ANNOTATION in annotations:
        kind, name = "gang", annotations[names.GANG_ANNOTATION]
    elif _JOB_SET in labels:
        kind, name = "JobSet", labels[_JOB_SET]
    elif _GROUP_KEY in labels:
        index = labels.get(_GROUP_INDEX, labels[_GROUP_KEY])
        kind, name = "LeaderWorkerSet group", f"{labels.get(LEADER_WORKER_SET_LABEL, '')}-{index}"
    elif group := labels.get(_POD_GROUP) or annotations.get(_POD_GROUP):
        kind, name = "pod group", group
    else:
        return ""
    name = quoted(name, 253)
    return sys.intern(f"{kind} {meta['namespace']}/{name}") if name else ""
