"""Checks a NodePoolSet or a SurgeQuota offline, as the API server and the operator would."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from nodepoolset.api import names
from nodepoolset.api.base import Model, describe, did_you_mean
from nodepoolset.api.quota import PLAIN_RESOURCES, RESOURCE, SurgeQuota
from nodepoolset.api.resource import Metadata, NodePoolSet, Stored
from nodepoolset.api.spec import HAS_SIZES, Spec
from nodepoolset.api.values import DNS_LABEL, LabelKey, LabelValue
from nodepoolset.backends import registry
from nodepoolset.errors import UserError
from nodepoolset.rollout.model.text import quoted
from nodepoolset.rollout.validation import mistakes_in, mistakes_in_after

_TOP_LEVEL = ("apiVersion", "kind", "metadata", "spec", "status")
_METADATA = (
    *("name", "namespace", "labels", "annotations", "finalizers", "ownerReferences", "uid"),
    *("resourceVersion", "generation", "creationTimestamp", "managedFields", "deletionTimestamp"),
    *("generateName", "selfLink", "deletionGracePeriodSeconds"),
)
_MAX_NAME_LENGTH = 63
_MAX_QUOTA_NAME_LENGTH = 253
_MAX_UNKNOWN_KEYS = 20
_LABEL = TypeAdapter(tuple[LabelKey, LabelValue])
_M = TypeVar("_M", bound=Model)


class Checked(NamedTuple):
    name: str
    resource: NodePoolSet | None
    mistakes: list[str]


class CheckedQuota(NamedTuple):
    name: str
    resource: SurgeQuota | None
    mistakes: list[str]


def own_namespace(resource: NodePoolSet) -> str:
    """It is empty if the document leaves the namespace to the command."""
    meta = resource.metadata
    return meta.namespace if "namespace" in meta.model_fields_set else ""


def check(document: dict[str, Any]) -> Checked:
    name, mistakes = _name_in(document), list(_mistakes_in_envelope(document, names.KIND))
    try:
        resource = _parsed(NodePoolSet, document)
    except ValidationError as error:
        for line in describe(error, model=NodePoolSet):
            is_about_size = line.endswith(f": {HAS_SIZES.message}")
            mistakes += _lacking_sizes(line, document["spec"]) if is_about_size else [line]
        return Checked(name, None, [quoted(each) for each in mistakes])
    mistakes += [*_mistakes_in_metadata(resource.metadata), *_duplicates_in(resource.spec)]
    mistakes += mistakes_in_after(resource.spec, resource.metadata.name, own_namespace(resource))
    mistakes += mistakes_in(resource.spec)
    try:
        mistakes += registry.mistakes_in_pools(resource.spec, new_groups=True)
    except UserError as error:
        mistakes.append(str(error))
    return Checked(name, None if mistakes else resource, [quoted(each) for each in mistakes])


def check_quota(document: dict[str, Any]) -> CheckedQuota:
    name, mistakes = _name_in(document), list(_mistakes_in_envelope(document, names.QUOTA_KIND))
    try:
        quota = _parsed(SurgeQuota, document)
        meta = _parsed(Stored, document).metadata
    except ValidationError as error:
        mistakes += describe(error, model=SurgeQuota)
        return CheckedQuota(name, None, [quoted(each) for each in mistakes])
    mistakes += _mistakes_in_metadata(meta, _MAX_QUOTA_NAME_LENGTH)
    mistakes += _listed_twice("spec.namespaces", quota.spec.namespaces)
    for resource in quota.spec.limits:
        if not re.fullmatch(RESOURCE, resource):
            hint = did_you_mean(resource, [*PLAIN_RESOURCES, "nvidia.com/gpu"])
            fix = hint or "use machines, or a name such as cpu or nvidia.com/gpu"
            mistakes.append(f"spec.limits.{resource}: is not a resource of a Node; {fix}")
    return CheckedQuota(name, None if mistakes else quota, [quoted(each) for each in mistakes])


def _name_in(document: dict[str, Any]) -> str:
    metadata = document.get("metadata")
    return quoted(str(metadata.get("name", "")), 70) if isinstance(metadata, dict) else ""


def _parsed(model: type[_M], document: dict[str, Any]) -> _M:
    """It validates strictly and as JSON, since the API server does not convert types."""
    text = json.dumps({key: document[key] for key in ("metadata", "spec") if key in document})
    return model.model_validate_json(text, strict=True, by_name=False)


def _lacking_sizes(line: str, spec: dict[str, Any]) -> list[str]:
    """The rule for a pool cannot see the backend, and the rule for the set cannot name a pool."""
    field, backend = line.partition(":")[0], spec.get("backend")
    if field == "spec":
        pools = Spec.model_validate(spec).node_pools
        unsized = (index for index, pool in enumerate(pools) if not pool.has_size)
        return [f"spec.nodePools[{index}]: {HAS_SIZES.message}" for index in unsized]
    if isinstance(backend, dict) and backend.get("name") == "nodes":
        return [f"{field}.config.selector: is required; give the labels of the pool's nodes"]
    return [line]


def _mistakes_in_envelope(document: dict[str, Any], kind: str) -> Iterator[str]:
    for field, value in (("apiVersion", names.API_VERSION), ("kind", kind)):
        if document.get(field) != value:
            yield f"{field}: must be {value}"
    for root, part, known in (
        ("", document, _TOP_LEVEL),
        ("metadata.", document.get("metadata"), _METADATA),
    ):
        unknown = [key for key in part if key not in known] if isinstance(part, dict) else []
        for key in unknown[:_MAX_UNKNOWN_KEYS]:
            yield f"{root}{key}: is not a known field; {did_you_mean(key, known) or 'remove it'}"
        if more := unknown[_MAX_UNKNOWN_KEYS:]:
            yield f"and {len(more)} more unknown fields"


def _mistakes_in_metadata(meta: Metadata, longest_name: int = _MAX_NAME_LENGTH) -> Iterator[str]:
    for field, value, pattern, longest in (
        ("name", meta.name, rf"{DNS_LABEL}(\.{DNS_LABEL})*", longest_name),
        ("namespace", meta.namespace or "default", DNS_LABEL, _MAX_NAME_LENGTH),
    ):
        if len(value) > longest or not re.fullmatch(pattern, value):
            yield f"metadata.{field}: must be up to {longest} lowercase letters, digits and '-'"
    keys = dict.fromkeys([*meta.annotations, *meta.finalizers], "")
    for field, marks in (("labels", meta.labels), ("annotations or finalizers", keys)):
        for key, value in marks.items():
            try:
                _LABEL.validate_python((key, value))
            except ValidationError as error:
                yield f"metadata.{field}: {key}: {error.errors()[0]['msg']}"


def _duplicates_in(spec: Spec) -> Iterator[str]:
    for index, pool in enumerate(spec.node_pools):
        lists = {
            "zones": pool.zones,
            "dependsOn": pool.depends_on,
            "taints": [f"{taint.key}:{taint.effect}" for taint in pool.taints or ()],
            "onDemand.namespaces": pool.on_demand.namespaces if pool.on_demand else None,
        }
        for field, items in lists.items():
            yield from _listed_twice(f"spec.nodePools[{index}].{field}", items)
    for index, after in enumerate(spec.after or ()):
        yield from _listed_twice(f"spec.after[{index}].matching", after.matching)


def _listed_twice(field: str, items: Iterable[str] | None) -> Iterator[str]:
    for item in (item for item, count in Counter(items).items() if count > 1):
        yield f"{field}: {item} is listed twice; keep one"


def manifest_of(name: str, spec: dict[str, Any]) -> dict[str, Any]:
    """Raises UserError unless it is valid."""
    manifest = {"apiVersion": names.API_VERSION, "kind": names.KIND, "metadata": {"name": name}}
    if mistakes := check(manifest | {"spec": spec}).mistakes:
        raise UserError("\n  ".join(["The result would not be a valid NodePoolSet:", *mistakes]))
    return manifest | {"spec": spec}
