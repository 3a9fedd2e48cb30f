"""Reads what the scheduler reads in a pod's spec. The pods of one workload share each result."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

from kubernetes.utils.quantity import parse_quantity

from nodepoolset.cluster.api import Json
from nodepoolset.rollout.model.constraints import (
    ANY_ADDRESS,
    NO_POD,
    UNCONSTRAINED,
    Constraints,
    HostPort,
    PodTerm,
    Spread,
)
from nodepoolset.rollout.model.selectors import Requirement, Selector, selector_of
from nodepoolset.rollout.model.workload import NODE_NAME_FIELD, Placement, Toleration

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_DEFAULT_SCHEDULER = "default-scheduler"
# Volume sources that the scheduler checks against objects which do not exist yet, or are not read.
_OWN_DISKS = {
    *("ephemeral", "awsElasticBlockStore", "azureDisk", "azureFile", "cinder"),
    *("gcePersistentDisk", "iscsi", "portworxVolume", "rbd", "vsphereVolume"),
}
_Requests = tuple[tuple[str, str], ...]


def requests_of(spec: Json, status: Json) -> Mapping[str, float]:
    """A container that is being resized holds the larger of its old and its new requests."""
    statuses = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
    by_name = {each["name"]: each for each in statuses}

    def requests(container: Json) -> _Requests:
        resources, now = container.get("resources", {}), by_name.get(container.get("name"), {})
        # In a template, a limit has not yet been copied to a missing request.
        wanted = resources.get("limits", {}) | resources.get("requests", {})
        held = (now.get("resources") or {}).get("requests", {})
        return (*wanted.items(), *held.items(), *now.get("allocatedResources", {}).items())

    return _total(
        tuple((requests(each), _is_sidecar(each)) for each in spec.get("initContainers", ())),
        tuple(map(requests, spec.get("containers", ()))),
        tuple(spec.get("resources", {}).get("requests", {}).items()),
        tuple(spec.get("overhead", {}).items()),
    )


@lru_cache(maxsize=4096)
def _total(
    init_containers: tuple[tuple[_Requests, bool], ...],
    containers: tuple[_Requests, ...],
    pod_level: _Requests,
    overhead: _Requests,
) -> Mapping[str, float]:
    stages: list[list[_Requests]] = []
    sidecars: list[_Requests] = []
    for requests, is_sidecar in init_containers:
        stages.append([*sidecars, requests])
        if is_sidecar:
            sidecars.append(requests)
    total = _largest(pod_level)
    for stage in (*stages, [*containers, *sidecars]):
        together = defaultdict[str, float](float)
        for name, amount in (pair for each in stage for pair in _largest(each).items()):
            together[name] += amount
            total[name] = max(total.get(name, 0.0), together[name])
    for name, amount in _largest(overhead).items():
        total[name] = total.get(name, 0.0) + amount
    return total


def _largest(requests: _Requests) -> dict[str, float]:
    return dict(sorted((name, float(parse_quantity(quantity))) for name, quantity in requests))


def _is_sidecar(container: Json) -> bool:
    return bool(container.get("restartPolicy") == "Always")


def constraints_of(meta: Json, spec: Json) -> Constraints:
    rules, spreads = spec.get("affinity", {}), spec.get("topologySpreadConstraints", ())
    affinity, anti_affinity = (
        tuple(_pod_term(meta, each) for each in rules.get(kind, {}).get(_REQUIRED) or ())
        for kind in ("podAffinity", "podAntiAffinity")
    )
    disks = [kind for each in spec.get("volumes", ()) for kind in each if kind in _OWN_DISKS]
    unmodelled = {
        "schedulerName": spec.get("schedulerName", _DEFAULT_SCHEDULER) != _DEFAULT_SCHEDULER,
        "resourceClaims": spec.get("resourceClaims"),
        "schedulingGates": spec.get("schedulingGates"),
        "namespaceSelector": any(t.needs_namespace_labels for t in affinity + anti_affinity),
        "volumes": disks,
    }
    found = Constraints(
        affinity=affinity,
        anti_affinity=anti_affinity,
        spreads=tuple(
            _spread(meta, s) for s in spreads if s["whenUnsatisfiable"] == "DoNotSchedule"
        ),
        ports=tuple(_host_ports(spec)),
        own_disks=len(disks),
        unmodelled=next((field for field, used in unmodelled.items() if used), ""),
    )
    return UNCONSTRAINED if found == UNCONSTRAINED else _shared(found)


@lru_cache(maxsize=4096)
def _shared(constraints: Constraints) -> Constraints:
    return constraints


def _pod_term(meta: Json, term: Json) -> PodTerm:
    by_labels = term.get("namespaceSelector")
    own = (meta["namespace"],) if by_labels is None else ()
    return PodTerm(
        topology_key=term["topologyKey"],
        selector=_pod_selector(term, meta.get("labels", {})),
        namespaces=tuple(term.get("namespaces") or own),
        namespace_selector=None if by_labels is None else label_selector_of(by_labels),
    )


def _pod_selector(term: Json, labels: Mapping[str, str]) -> Selector:
    """Newer API servers have merged the keys into the selector already."""
    if term.get("labelSelector") is None:
        return NO_POD
    selector = label_selector_of(term["labelSelector"])
    merged = {(each.key, each.operator) for each in selector}
    return selector + tuple(
        Requirement(key, operator, (labels[key],))
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in term.get(field, ())
        if key in labels and (key, operator) not in merged
    )


def _spread(meta: Json, given: Json) -> Spread:
    term = _pod_term(meta, given)
    return Spread(
        # Here the scheduler counts no pod for an empty selector.
        term=term._replace(selector=term.selector or NO_POD),
        max_skew=given["maxSkew"],
        min_domains=given.get("minDomains", 1),
        honors_affinity=given.get("nodeAffinityPolicy") != "Ignore",
        honors_taints=given.get("nodeTaintsPolicy") == "Honor",
    )


def _host_ports(spec: Json) -> Iterator[HostPort]:
    sidecars = filter(_is_sidecar, spec.get("initContainers", ()))
    for container in (*spec.get("containers", ()), *sidecars):
        for port in container.get("ports", ()):
            default = port["containerPort"] if spec.get("hostNetwork") else 0
            if number := port.get("hostPort") or default:
                yield HostPort(
                    number, port.get("protocol", "TCP"), port.get("hostIP") or ANY_ADDRESS
                )


def placement_of(pod_spec: Json) -> Placement:
    affinity = pod_spec.get("affinity", {}).get("nodeAffinity", {})
    required = affinity.get(_REQUIRED)
    constraints = [pod_spec.get("nodeSelector", {}), required, pod_spec.get("tolerations", [])]
    return _placement_of(json.dumps(constraints))


def terms_of(node_selector: Json) -> list[Selector]:
    both = (
        _requirements(term.get("matchExpressions"))
        + tuple(r._replace(key=NODE_NAME_FIELD) for r in _requirements(term.get("matchFields")))
        for term in node_selector["nodeSelectorTerms"]
    )
    return [term for term in both if term]  # an empty term matches no node


@lru_cache(maxsize=4096)
def _placement_of(constraints: str) -> Placement:
    """Cached, so that the pods of one workload share one copy."""
    node_selector, required, tolerations = json.loads(constraints)
    terms = terms_of(required) if required else [()]
    return Placement(
        terms=tuple(selector_of(node_selector) + term for term in terms),
        tolerations=tuple(
            Toleration(**{field: each[field] for field in Toleration._fields if each.get(field)})
            for each in tolerations
        ),
    )


def label_selector_of(given: Json) -> Selector:
    return selector_of(given.get("matchLabels", {})) + _requirements(given.get("matchExpressions"))


def _requirements(expressions: list[Json] | None) -> Selector:
    return tuple(
        Requirement(each["key"], each["operator"], tuple(each.get("values") or ()))
        for each in expressions or ()
    )
