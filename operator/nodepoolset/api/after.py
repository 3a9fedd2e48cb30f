"""The sets that roll before this one."""

from typing import Annotated, Literal

from pydantic import Field

from nodepoolset.api.base import Input
from nodepoolset.api.values import AS_SET, Duration, Namespace, ObjectName

TemplateField = Literal[
    "version", "image", "machineType", "bootDiskSizeGB", "config", "rolloutToken"
]
_DEFAULT_MATCHING: tuple[TemplateField, ...] = ("version", "image")


class After(Input):
    """A set that has to finish a change before this one starts it."""

    name: ObjectName
    """The set's name."""
    namespace: Namespace | None = None
    """Defaults to this set's. A set in another one has to list this namespace in its annotation
    nodepoolset.dev/followers."""
    soak: Duration | None = None
    """How long its pool must have run the change. Defaults to 0s."""
    matching: Annotated[list[TemplateField], Field(min_length=1, max_length=6), AS_SET] | None = (
        None
    )
    """The fields whose changes are ordered. Its pool of the same name must run the same values.
    Defaults to version and image."""

    def key_from(self, namespace: str) -> str:
        return f"{self.namespace or namespace}/{self.name}"

    @property
    def ordered_fields(self) -> tuple[TemplateField, ...]:
        return tuple(self.matching or _DEFAULT_MATCHING)
