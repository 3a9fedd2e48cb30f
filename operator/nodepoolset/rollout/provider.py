"""A provider's groups and machines, as backends and the planner speak of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from nodepoolset.api.capacity import Reservation
from nodepoolset.rollout.workload import Taint

ANY_ZONE = "default"
"""The zone of a machine for which the template, or the provider, chooses."""

# The machine families that Google Cloud can place compactly.
COMPACT_FAMILIES = frozenset(
    {"a2", "a3", "a4", "c2", "c2d", "c3", "c3d", "c4", "c4d", "g2", "g4", "h3", "h4d", "n2", "n2d"}
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Template:
    """What a group's machines are made from. None leaves the choice to the backend."""

    version: str | None = None
    machine_type: str | None = None
    image: str | None = None
    boot_disk_size_gb: int | None = None
    compact: bool = False
    policy_name: str | None = None
    reservation: Reservation | None = None
    config: Mapping[str, Any] = field(default_factory=dict)


class Bounds(NamedTuple):
    least: int
    most: int

    def clamp(self, size: int) -> int:
        return max(self.least, min(size, self.most))


@dataclass(frozen=True, slots=True, kw_only=True)
class Shape:
    """What a node of some template will offer."""

    allocatable: Mapping[str, float]
    labels: Mapping[str, str]
    """Those that the provider adds."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PlacementRules:
    families: frozenset[str]
    machines_per_policy: int
    default_machine_type: str


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupSpec:
    """A group as it should be. With no template, the group exists and keeps the one it has."""

    name: str
    pool: str
    revision: str
    template: Template | None
    labels: Mapping[str, str]
    taints: frozenset[Taint]
    zones: tuple[str, ...] = ()
    bounds: Bounds | None = None
    """For the provider's autoscaler, over all zones. None turns it off."""
    adopt: bool = False
    """The provider has a pool of this name, which becomes the group."""


class MachineState(StrEnum):
    CREATING = "Creating"
    RUNNING = "Running"
    DELETING = "Deleting"


@dataclass(frozen=True, slots=True)
class Problem:
    """Why the provider cannot do something: a blocker reason, and the provider's words."""

    reason: str
    message: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Machine:
    id: str
    zone: str
    state: MachineState
    provider_id: str | None = None
    token: str | None = None
    """The token of the `grow` that made it."""
    drifted: bool = False
    """The provider itself would make this machine differently today."""
    removable: bool = True
    """False while the provider can only remove others of its group."""
    problem: Problem | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Group:
    name: str
    pool: str
    revision: str
    labels: Mapping[str, str] = field(default_factory=dict)
    """The labels that `ensure` gave it, without any that the provider adds."""
    taints: frozenset[Taint] = frozenset()
    zones: tuple[str, ...] = ()
    bounds: Bounds | None = None
    policy: str | None = None
    """If it is compact: its placement policy's name, or for want of one its own."""
    zones_are_fixed: bool = False
    superseded: bool = False
    """It must not grow, so the pool moves to a new group of the same revision."""
    hold: str | None = None
    """What to wait for, while the provider itself works on it or would not act on a change."""
    machines: tuple[Machine, ...] = ()

    @property
    def pinned(self) -> bool:
        return self.zones_are_fixed or self.policy is not None


class Candidate(NamedTuple):
    """A provider's pool that is nobody's, held against a template."""

    group: Group
    differences: tuple[str, ...]
    unstated: tuple[str, ...]
    """Its settings of which the template says nothing, and which a successor would lose."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Inventory:
    """Everything that the provider holds for one set."""

    groups: tuple[Group, ...]
    default_zones: tuple[str, ...]
    """Where a new pool goes when it names no zones."""
    incomplete: tuple[Group, ...] = ()
    """Not among `groups`: those with no machines that are half made, half deleted or broken.

    `ensure` is given the template of one that is still wanted, and must finish it or begin again.
    `delete` must take the rest as they are.
    """
    machines_per_policy: int | None = None
    control_plane_version: str | None = None
    may_disrupt: str | None = None
    """How the provider could evict pods by itself, past their budgets."""
    labels_groups_by_name: bool = False
    """The provider sets the placement group label itself, to the group's name."""
