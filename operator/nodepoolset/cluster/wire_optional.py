"""Converts the kinds that the operator can do without: volumes, claims, DaemonSets and Services."""

import json
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.cluster.api import CORE, Json, path
from nodepoolset.cluster.wire_scheduling import constraints_of, placement_of, requests_of, terms_of
from nodepoolset.rollout.model.cluster import ClusterObject
from nodepoolset.rollout.model.volumes import Claim, Volume
from nodepoolset.rollout.model.workload import (
    DaemonSet,
    Requirement,
    Selector,
    Service,
    selector_of,
)

_SHARED_MODES = frozenset({"ReadWriteMany", "ReadOnlyMany"})
_CRITICAL_CLASSES = ("system-node-critical", "system-cluster-critical")
# The scheduler also reads a volume's zone from its labels. Several zones are joined by "__".
_TOPOLOGY_LABELS = {
    names.ZONE_LABEL: names.ZONE_LABEL,
    "failure-domain.beta.kubernetes.io/zone": names.ZONE_LABEL,
}
_REGION_LABELS = ("topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region")


def volume_of(item: Json) -> Volume:
    meta, spec = item["metadata"], item["spec"]
    claim = spec.get("claimRef") if item.get("status", {}).get("phase") == "Bound" else None
    labels = meta.get("labels", {})
    zones = {key: labels[label] for label, key in _TOPOLOGY_LABELS.items() if label in labels}
    return Volume(
        name=meta["name"],
        claim=f"{claim['namespace']}/{claim['name']}" if claim else None,
        terms=_volume_terms(json.dumps([spec.get("nodeAffinity", {}).get("required"), zones])),
        on_disk="local" in spec or "hostPath" in spec,
        regions=tuple(
            Requirement(_REGION_LABELS[0], "In", tuple(labels[label].split("__")))
            for label in _REGION_LABELS
            if label in labels
        ),
        for_one_pod="ReadWriteOncePod" in spec.get("accessModes", ()),
    )


@lru_cache(maxsize=4096)
def _volume_terms(constraints: str) -> tuple[Selector, ...] | None:
    """Cached, so that the volumes of one zone share one copy."""
    required, labels = json.loads(constraints)
    zones = tuple(Requirement(key, "In", tuple(value.split("__"))) for key, value in labels.items())
    if required:
        return tuple(term + zones for term in terms_of(required))
    return (zones,) if zones else None


def claim_of(item: Json) -> Claim:
    meta = item["metadata"]
    owners = meta.get("ownerReferences", ())
    ephemeral = any(owner["kind"] == "Pod" and owner.get("controller") for owner in owners)
    return Claim(
        namespace=sys.intern(meta["namespace"]),
        name=meta["name"],
        disposable=ephemeral or "deletionTimestamp" in meta,
        shared=not _SHARED_MODES.isdisjoint(item.get("spec", {}).get("accessModes", ())),
    )


def daemon_set_of(item: Json) -> DaemonSet:
    meta, pod = item["metadata"], item["spec"]["template"]["spec"]
    return DaemonSet(
        namespace=meta["namespace"],
        name=meta["name"],
        placement=placement_of(pod),
        requests=requests_of(pod, {}),
        constraints=constraints_of(meta, pod),
        critical=pod.get("priorityClassName") in _CRITICAL_CLASSES
        and "deletionTimestamp" not in meta
        and "nodeName" not in pod,
    )


def service_of(item: Json) -> Service:
    meta, spec = item["metadata"], item.get("spec", {})
    local = (spec.get("type"), spec.get("externalTrafficPolicy")) == ("LoadBalancer", "Local")
    return Service(
        namespace=sys.intern(meta["namespace"]),
        name=meta["name"],
        local_selector=selector_of(spec["selector"]) if local and spec.get("selector") else None,
    )


class Kind(NamedTuple):
    path: str
    parse: Callable[[Json], ClusterObject]


OPTIONAL_KINDS = {
    "persistentvolumes": Kind(path(CORE, "persistentvolumes"), volume_of),
    "persistentvolumeclaims": Kind(path(CORE, "persistentvolumeclaims"), claim_of),
    "daemonsets.apps": Kind(path("apis/apps/v1", "daemonsets"), daemon_set_of),
    "services": Kind(path(CORE, "services"), service_of),
}
"""By the name that RBAC rules use. The first release did not ask for these."""
