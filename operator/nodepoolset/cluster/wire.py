"""Converts Kubernetes JSON to and from the planner's Nodes, Pods and PDBs."""

import sys
from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from functools import lru_cache

from kubernetes.utils.quantity import parse_quantity
from pydantic import ValidationError

from nodepoolset.api import names
from nodepoolset.api.base import Model
from nodepoolset.api.in_place import UpdateAttempt
from nodepoolset.api.values import Timestamp
from nodepoolset.cluster.api import Json
from nodepoolset.cluster.wire_gangs import gang_of
from nodepoolset.cluster.wire_scheduling import (
    constraints_of,
    label_selector_of,
    placement_of,
    requests_of,
)
from nodepoolset.rollout.model.actions import PatchNode
from nodepoolset.rollout.model.workload import (
    PDB,
    InPlaceMarks,
    Marks,
    Node,
    Pod,
    PodKind,
    PodPhase,
    Taint,
)

_MIRROR_ANNOTATION = "kubernetes.io/config.mirror"
STARTING = ("ContainerCreating", "PodInitializing")
_PHASES = {"Pending": PodPhase.PENDING, "Succeeded": PodPhase.FINISHED, "Failed": PodPhase.FINISHED}
_BOOLEANS = {"true": True, "false": False}
_DO_NOT_DISRUPT = {
    "karpenter.sh/do-not-disrupt": True,
    "cluster-autoscaler.kubernetes.io/safe-to-evict": False,
}
_REQUESTS = (
    names.REPLACE_ANNOTATION,
    names.RETRY_UPDATE_ANNOTATION,
    names.ACCEPT_UPDATE_ANNOTATION,
)


class InPlaceRecord(Model):
    """It has the fields of InPlaceMarks."""

    owner: str
    pool: str
    revision: str
    updated_at: Timestamp
    released: bool = False
    accepted_kubelet: str | None = None
    attempt: UpdateAttempt | None = None


class MarksRecord(Model):
    """The annotation nodepoolset.dev/marks. It is stored on users' nodes: only add fields."""

    labels: tuple[str, ...] = ()
    taints: tuple[str, ...] = ()
    cordon: bool = False
    drain_since: Timestamp | None = None
    shield: bool = False
    in_place: InPlaceRecord | None = None


def moment(text: str | None) -> float:
    return datetime.fromisoformat(text).timestamp() if text else 0.0


def conditions_of(item: Json) -> dict[str, Json]:
    return {each["type"]: each for each in item.get("status", {}).get("conditions") or ()}


def taint_of(item: Json) -> Taint:
    return Taint(item["key"], item.get("value", ""), item["effect"])


def taint_to_wire(taint: Taint) -> Json:
    return {field: value for field, value in taint._asdict().items() if value}


@lru_cache(maxsize=256)
def _amounts(*quantities: tuple[str, str]) -> Mapping[str, float]:
    """Nodes of one size share the result."""
    return {resource: float(parse_quantity(text)) for resource, text in quantities}


def node_of(item: Json) -> Node:
    meta, spec, status = item["metadata"], item.get("spec", {}), item.get("status", {})
    conditions = conditions_of(item)
    ready = conditions.get("Ready", {})
    is_ready = ready.get("status") == "True"
    annotations, info = meta.get("annotations", {}), status.get("nodeInfo", {})
    return Node(
        name=meta["name"],
        uid=meta["uid"],
        version=meta["resourceVersion"],
        provider_id=spec.get("providerID", ""),
        created=moment(meta["creationTimestamp"]),
        labels=_interned(meta.get("labels", {})),
        taints=frozenset(map(taint_of, spec.get("taints", ()))),
        annotation_keys=_shared(frozenset(annotations)),
        unschedulable=spec.get("unschedulable", False),
        marks=_marks_of(annotations.get(names.MARKS_ANNOTATION)),
        replace=bool(_bool_annotation(meta, names.REPLACE_ANNOTATION)),
        shielded=bool(_bool_annotation(meta, names.NO_SCALE_DOWN_ANNOTATION)),
        conditions={
            kind: moment(each.get("lastTransitionTime"))
            for kind, each in conditions.items()
            if each["status"] == "True"
        },
        trouble="" if is_ready else ready.get("message", ""),
        unready_since=None
        if is_ready
        else moment(ready.get("lastTransitionTime") or meta["creationTimestamp"]),
        allocatable=_amounts(*status.get("allocatable", {}).items()),
        capacity=_amounts(*status.get("capacity", {}).items()),
        volumes=tuple(sorted(volume["name"] for volume in status.get("volumesAttached") or ())),
        boot_id=info.get("bootID", ""),
        kubelet=sys.intern(info.get("kubeletVersion", "")),
        retry_update=annotations.get(names.RETRY_UPDATE_ANNOTATION, "").strip(),
        accept_update=annotations.get(names.ACCEPT_UPDATE_ANNOTATION, "").strip(),
    )


def _marks_of(text: str | None) -> Marks | None:
    if text is None:
        return None
    try:
        record = MarksRecord.model_validate_json(text)
    except ValidationError:
        return Marks()  # without a record, nothing on the node counts as the operator's
    return Marks(
        labels=frozenset(record.labels),
        taints=frozenset(record.taints),
        cordon=record.cordon,
        drain_since=record.drain_since,
        shield=record.shield,
        in_place=InPlaceMarks(**dict(record.in_place)) if record.in_place else None,
    )


def node_patch(change: PatchNode, now: Json) -> Json:
    """A merge patch. Taints that remain are sent unchanged, so that they keep `timeAdded`."""
    kept = {taint_of(each): each for each in now["spec"].get("taints", ())}
    record = None
    if marks := change.marks:
        record = MarksRecord(
            labels=tuple(sorted(marks.labels)),
            taints=tuple(sorted(marks.taints)),
            cordon=marks.cordon,
            drain_since=marks.drain_since,
            shield=marks.shield,
            in_place=InPlaceRecord(**asdict(marks.in_place)) if marks.in_place else None,
        ).model_dump_json(exclude_defaults=True)
    annotations = {names.MARKS_ANNOTATION: record}
    if change.clears_requests:
        annotations |= dict.fromkeys(_REQUESTS)
    if change.shielded != bool(_bool_annotation(now["metadata"], names.NO_SCALE_DOWN_ANNOTATION)):
        annotations[names.NO_SCALE_DOWN_ANNOTATION] = "true" if change.shielded else None
    return {
        "metadata": {
            "resourceVersion": change.version,
            "labels": dict(change.labels),
            "annotations": annotations,
        },
        "spec": {
            "unschedulable": change.unschedulable or None,
            "taints": [kept.get(t) or taint_to_wire(t) for t in sorted(change.taints)] or None,
        },
    }


def pod_of(item: Json) -> Pod:
    meta, spec, status = item["metadata"], item["spec"], item.get("status", {})
    conditions = conditions_of(item)
    owner = next((ref for ref in meta.get("ownerReferences", ()) if ref.get("controller")), None)
    node, ready = spec.get("nodeName"), conditions.get("Ready", {})
    latest = ready if node else conditions.get("PodScheduled", {})
    kind = _kind_of(meta, owner)
    mirror = _MIRROR_ANNOTATION in meta.get("annotations", {})
    return Pod(
        namespace=sys.intern(meta["namespace"]),
        name=meta["name"],
        uid=meta["uid"],
        labels=_interned(meta.get("labels", {})),
        node=sys.intern(node) if node else None,
        kind=kind,
        phase=_PHASES.get(status.get("phase", "Pending"), PodPhase.RUNNING),
        ready=ready.get("status") == "True",
        created=moment(meta["creationTimestamp"]),
        changed=moment(latest.get("lastTransitionTime") or meta["creationTimestamp"]),
        trouble=_failure_of(status) if node else latest.get("message", ""),
        ends_by=moment(meta.get("deletionTimestamp")) or None,
        evict=_evict_annotation(meta),
        priority=spec.get("priority", 0),
        placement=placement_of(spec),
        requests=requests_of(spec, status),
        constraints=constraints_of(meta, spec),
        workload=_workload_of(meta, owner) if owner and not mirror else "",
        claims=tuple(
            f"{meta['namespace']}/{each['persistentVolumeClaim']['claimName']}"
            for each in spec.get("volumes", ())
            if "persistentVolumeClaim" in each
        ),
        runs_to_completion=spec.get("restartPolicy", "Always") != "Always",
        do_not_disrupt=next(
            (key for key, value in _DO_NOT_DISRUPT.items() if _bool_annotation(meta, key) is value),
            "",
        ),
        gang=gang_of(meta),
        preempts=spec.get("preemptionPolicy") != "Never",
    )


def _evict_annotation(meta: Json) -> bool | None:
    """Any value but "true" holds the pod, so that a typing mistake never costs an eviction."""
    given = meta.get("annotations", {}).get(names.EVICT_ANNOTATION, "").strip()
    return bool(_bool_annotation(meta, names.EVICT_ANNOTATION)) if given else None


def _workload_of(meta: Json, owner: Json) -> str:
    kind, name = owner["kind"], owner["name"]
    suffix = f"-{meta.get('labels', {}).get('pod-template-hash')}"
    if kind == "ReplicaSet" and name.endswith(suffix):
        kind, name = "Deployment", name.removesuffix(suffix)
    return sys.intern(f"{meta['namespace']}/{kind}/{name}")


def _kind_of(meta: Json, owner: Json | None) -> PodKind:
    if _MIRROR_ANNOTATION in meta.get("annotations", {}) or (
        owner and owner["kind"] == "DaemonSet"
    ):
        return PodKind.DAEMON
    return PodKind.MANAGED if owner else PodKind.BARE


def _failure_of(status: Json) -> str:
    for each in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        reason = each.get("state", {}).get("waiting", {}).get("reason")
        if reason and reason not in STARTING:
            return f"container {each['name']}: {reason}"
        if each.get("restartCount") and not each.get("ready"):
            return f"container {each['name']} keeps restarting"
    return ""


def pdb_of(item: Json) -> PDB:
    meta, spec, status = item["metadata"], item.get("spec", {}), item.get("status", {})
    selector = None if spec.get("selector") is None else label_selector_of(spec["selector"])
    condition = conditions_of(item).get("DisruptionAllowed", {})
    failed = condition.get("reason") == "SyncFailed"
    return PDB(
        namespace=meta["namespace"],
        name=meta["name"],
        version=meta["resourceVersion"],
        selector=selector,
        # The disruption controller never sets observedGeneration on a PDB that fails to sync.
        current=failed or status.get("observedGeneration", 0) >= meta["generation"],
        allowed=status.get("disruptionsAllowed", 0),
        expected=status.get("expectedPods", 0),
        healthy=status.get("currentHealthy", 0),
        desired=status.get("desiredHealthy", 0),
        disrupted=frozenset(status.get("disruptedPods") or ()),
        always_allows_unhealthy=spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow",
        trouble=condition.get("message", "") if failed else "",
    )


def _bool_annotation(meta: Json, annotation: str) -> bool | None:
    return _BOOLEANS.get(meta.get("annotations", {}).get(annotation, "").strip().lower())


@lru_cache(maxsize=256)
def _shared(keys: frozenset[str]) -> frozenset[str]:
    """Most nodes have the same keys, and so can hold the same set."""
    return keys


def _interned(labels: Mapping[str, str]) -> dict[str, str]:
    return {sys.intern(key): sys.intern(value) for key, value in labels.items()}
