"""Checks a NodePoolSet offline for everything that the API server or the operator rejects."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from nodepoolset.api import names
from nodepoolset.api.base import describe, did_you_mean
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.spec import HAS_SIZES, Spec
from nodepoolset.api.values import DNS_LABEL, LabelKey, LabelValue
from nodepoolset.backends import registry
from nodepoolset.errors import UserError
from nodepoolset.manifests.files import name_of, read_documents, without_blanks
from nodepoolset.rollout.model.text import quoted
from nodepoolset.rollout.validation import mistakes_in

_TOP_LEVEL = ("apiVersion", "kind", "metadata", "spec", "status")
_METADATA = (
    *("name", "namespace", "labels", "annotations", "finalizers", "ownerReferences", "uid"),
    *("resourceVersion", "generation", "creationTimestamp", "managedFields", "deletionTimestamp"),
    *("generateName", "selfLink", "deletionGracePeriodSeconds"),
)
_MAX_NAME_LENGTH = 63
_MAX_UNKNOWN_KEYS = 20
_LABEL = TypeAdapter(tuple[LabelKey, LabelValue])


class Checked(NamedTuple):
    name: str
    resource: NodePoolSet | None
    mistakes: list[str]


def check_file(file: str) -> list[Checked]:
    """Documents of other kinds are ignored."""
    documents = without_blanks(read_documents(file, _sets_in))
    ours = [each for document in documents for each in _sets_in(document)]
    if not ours:
        raise UserError(f"{name_of(file)}: it holds no document with kind: {names.KIND}.")
    return [check(each) for each in ours]


def _sets_in(document: dict[str, Any]) -> list[dict[str, Any]]:
    kind, items = str(document.get("kind")), document.get("items")
    if kind.endswith("List") and isinstance(items, list):
        return [each for item in items if isinstance(item, dict) for each in _sets_in(item)]
    misnamed = document.get("apiVersion") == names.API_VERSION and "Fake" not in kind
    return [document] if kind == names.KIND or misnamed else []


def check(document: dict[str, Any]) -> Checked:
    metadata = document.get("metadata")
    name = quoted(str(metadata.get("name", "")), 70) if isinstance(metadata, dict) else ""
    mistakes = list(_mistakes_in_envelope(document))
    try:
        # Validate strictly and as JSON, since the API server does not convert types.
        text = json.dumps({key: document[key] for key in ("metadata", "spec") if key in document})
        resource = NodePoolSet.model_validate_json(text, strict=True, by_name=False)
    except ValidationError as error:
        for line in describe(error, model=NodePoolSet):
            is_about_size = line.endswith(f": {HAS_SIZES.message}")
            mistakes += _lacking_sizes(line, document["spec"]) if is_about_size else [line]
        return Checked(name, None, [quoted(each) for each in mistakes])
    mistakes += [*_mistakes_in_names(resource), *_duplicates_in(resource.spec)]
    mistakes += mistakes_in(resource.spec)
    try:
        mistakes += registry.mistakes_in_pools(resource.spec, new_groups=True)
    except UserError as error:
        mistakes.append(str(error))
    return Checked(name, None if mistakes else resource, [quoted(each) for each in mistakes])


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


def _mistakes_in_envelope(document: dict[str, Any]) -> Iterator[str]:
    for field, value in (("apiVersion", names.API_VERSION), ("kind", names.KIND)):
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


def _mistakes_in_names(resource: NodePoolSet) -> Iterator[str]:
    meta = resource.metadata
    for field, value, pattern in (
        ("name", meta.name, rf"{DNS_LABEL}(\.{DNS_LABEL})*"),
        ("namespace", meta.namespace or "default", DNS_LABEL),
    ):
        if len(value) > _MAX_NAME_LENGTH or not re.fullmatch(pattern, value):
            yield f"metadata.{field}: must be up to 63 lowercase letters, digits and '-'"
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
            for item in (item for item, count in Counter(items).items() if count > 1):
                yield f"spec.nodePools[{index}].{field}: {item} is listed twice; keep one"


def manifest_of(name: str, spec: dict[str, Any]) -> dict[str, Any]:
    """Raises UserError unless it is valid."""
    manifest = {"apiVersion": names.API_VERSION, "kind": names.KIND, "metadata": {"name": name}}
    if mistakes := check(manifest | {"spec": spec}).mistakes:
        raise UserError("\n  ".join(["The result would not be a valid NodePoolSet:", *mistakes]))
    return manifest | {"spec": spec}
