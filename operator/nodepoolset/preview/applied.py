"""What the API server holds once a set of the files is applied."""

from collections.abc import Collection
from contextlib import suppress

from pydantic import ValidationError

from nodepoolset.api.resource import NodePoolSet, Stored

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def annotations_after(wanted: NodePoolSet, live: NodePoolSet | None) -> dict[str, str]:
    """An apply removes the annotations that the last apply set and the file no longer has."""
    had = live.metadata.annotations if live else {}
    applied: Collection[str] = ()
    with suppress(ValidationError):
        applied = Stored.model_validate_json(had.get(_LAST_APPLIED, "")).metadata.annotations
    return {k: value for k, value in had.items() if k not in applied} | wanted.metadata.annotations


def as_applied(wanted: NodePoolSet, live: NodePoolSet | None) -> NodePoolSet:
    """Its status is still that of the live set."""
    metadata = wanted.metadata.model_copy(update={"annotations": annotations_after(wanted, live)})
    return wanted.model_copy(update={"metadata": metadata, "status": (live or wanted).status})
