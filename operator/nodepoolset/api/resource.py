"""The NodePoolSet as a whole."""

from typing import Annotated, Any, Self

from pydantic import Field, ValidationError

from nodepoolset.api import names
from nodepoolset.api.base import Model, cel
from nodepoolset.api.crd import Column, custom_resource_definition
from nodepoolset.api.spec import CAN_ROLL, HAS_SIZES, NO_BLUE_GREEN_IN_A_POLICY, Spec
from nodepoolset.api.status import Status
from nodepoolset.api.values import Timestamp
from nodepoolset.errors import UserError


class Metadata(Model):
    name: str
    namespace: str = "default"
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)
    finalizers: list[str] = Field(default_factory=list)
    deletion_timestamp: Timestamp | None = None

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class Stored(Model):
    """The parts of a NodePoolSet that can be read even when its spec cannot."""

    metadata: Metadata
    status: Status = Field(default_factory=Status)

    @classmethod
    def for_a_command(cls, body: object) -> Self:
        """Parses a set for a CLI command, which may be older than the operator."""
        try:
            return cls.model_validate(body)
        except ValidationError as error:
            raise UserError(
                "The live set has fields that this command does not know. Upgrade it."
            ) from error

    @property
    def deleting(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def current(self) -> bool:
        """Whether the status reflects the latest spec."""
        return self.status.observed_generation >= self.metadata.generation

    @property
    def rollback_request(self) -> str | None:
        """The value of the annotation, unless it has been dealt with."""
        given, history = (
            self.metadata.annotations.get(names.ROLLBACK_ANNOTATION),
            self.status.history,
        )
        return given if given and given != (history and history.spent_rollback) else None

    @property
    def skipped(self) -> frozenset[str]:
        listed = self.metadata.annotations.get(names.SKIP_ANNOTATION, "")
        return frozenset(listed.replace(",", " ").split())


class NodePoolSet(Stored):
    """Node pools that are created and updated together: one at a time, N at a time or all at
    once, never past a PodDisruptionBudget."""

    spec: Annotated[Spec, CAN_ROLL, HAS_SIZES, NO_BLUE_GREEN_IN_A_POLICY]

    @property
    def paused(self) -> bool:
        return self.spec.paused or self._paused_annotation not in ("", "false")

    @property
    def unreadable_pause(self) -> str | None:
        """The paused annotation's value, if it is neither true nor false. That pauses too."""
        return None if self._paused_annotation in ("", "true", "false") else self._paused_annotation

    @property
    def _paused_annotation(self) -> str:
        return self.metadata.annotations.get(names.PAUSED_ANNOTATION, "").strip().lower()


def definition() -> dict[str, Any]:
    return custom_resource_definition(
        NodePoolSet,
        plural=names.PLURAL,
        scope="Namespaced",
        short_names=["nps"],
        columns=[
            Column("Phase", ".status.phase"),
            Column("Pools", ".status.summary.pools"),
            Column("Nodes", ".status.summary.nodes"),
            Column("Updating", ".status.summary.updating"),
            Column("Reason", ".status.summary.reason"),
        ],
        rules=[
            cel(
                "self.metadata.name.size() <= 63",
                "metadata.name must be at most 63 characters, because nodes carry it in a label",
            )
        ],
        # Without this, kstatus would report a new set as Current until the operator writes a
        # status.
        initial_status={"observedGeneration": 0},
    )
