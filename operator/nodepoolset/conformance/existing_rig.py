"""What the author of a backend with `existing` supplies: groups that someone else defines."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from nodepoolset.cluster.api import Json
from nodepoolset.conformance.rig import Image, Provider
from nodepoolset.rollout.model.provider import Bounds


@dataclass(frozen=True, slots=True, kw_only=True)
class Definition:
    """A group as the provider has it now. The suite only compares these values."""

    identity: object
    """What would differ if the group were renamed, or deleted and created again."""
    template: object
    """Everything that its next machine would be built from."""
    size: int
    """How many machines the provider aims for."""
    limits: Bounds | None
    """Its minimum and maximum size, or None if it has none."""
    settings: object = None
    """Its other settings, including any that the backend changes for a rollout."""
    marks: Collection[str] = ()
    """The keys of its tags, labels and annotations."""


class ExistingRig(Provider, Protocol):
    async def define_group(self, name: str, size: int) -> str:
        """Creates a group as its owner would: from the old image, in the first zone.

        If the provider has a minimum and a maximum size, both are `size`. Returns the name to list
        in `existing`, once the group's nodes are up.
        """

    async def change_template(self, group: str, image: Image) -> None:
        """Changes what the group builds next, as its owner would. No machine is replaced."""

    async def definition_of(self, group: str) -> Definition:
        """Reads the group from the provider, without the backend."""


# The controls below are optional. A test that needs one that the rig lacks is skipped, and says so.


class ChangesLimits(Protocol):
    async def change_maximum(self, group: str, most: int) -> None:
        """Sets the group's maximum size, as its owner would."""


class FixesSizes(Protocol):
    async def define_fixed_group(self, name: str, size: int) -> str:
        """Like `define_group`, but the backend cannot change the size of this group."""


class MakesGroups(Protocol):
    def template(self, image: Image) -> Json:
        """As in `Rig`, for a backend that also creates groups of its own."""
