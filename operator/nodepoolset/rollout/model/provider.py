"""A provider's groups and machines, as backends report them to the planner."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from nodepoolset.api.capacity import Reservation
from nodepoolset.rollout.model.workload import Taint
from nodepoolset.versions import release_numbers

ANY_ZONE = "default"
"""The zone of a machine for which the template, or the provider, chooses."""
NO_GPUS: Mapping[str, float] = {"nvidia.com/gpu": 0, "amd.com/gpu": 0}
"""A part of `Group.machine_size`, for a provider that would tell of any GPU."""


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
    """The labels that the provider adds."""
    unsupported_selectors: Mapping[str, str] = field(default_factory=dict)
    """Label keys that Pods cannot select on such a node. Each value completes "The pool ..."."""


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
    """Why the provider cannot do something: a blocker reason, and the provider's message."""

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
    revision: str | None = None
    """The revision that this machine runs. None means its group's."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Existing:
    """The state of a group that someone else defines."""

    claimed: bool = False
    """It is marked as this set's, for `Group.pool`."""
    changed: bool = False
    """`grow` or `remove` has changed a setting of it, and `restore` has not yet put that back."""
    refusal: str | None = None
    """Why it cannot be rolled safely, and what to do. Another owner is such a reason."""
    limits: Bounds | None = None
    """The sizes that its owner allows, whatever a rollout has set for the moment."""
    fixed_size: int | None = None
    """Set if the size cannot be changed. The provider then replaces each removed machine."""
    why_fixed: str = ""
    """Completes "It cannot surge, because ..."."""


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
    """For a compact group, the name of its placement policy, or else the group's own name."""
    zones_are_fixed: bool = False
    superseded: bool = False
    """It must not grow, so the pool moves to a new group of the same revision."""
    hold: str | None = None
    """What to wait for, while the provider itself works on it or would not act on a change."""
    machines: tuple[Machine, ...] = ()
    version: str | None = None
    """The version that it runs now, if the provider may upgrade it in place."""
    own_taints: frozenset[Taint] = frozenset()
    """Those that the provider gave it. They are not in `taints`, and `ensure` never gets them."""
    kept_taints: frozenset[Taint] = frozenset()
    """Those of `taints` that stay if the spec lacks them. The group then gets no successor."""
    machine_size: Mapping[str, float] | None = None
    """The most that a machine it makes now can have, named as in a Node's capacity. A SurgeQuota
    counts these. The planner takes a missing resource from a Node, so "no GPU" must be a 0."""
    machine_types: frozenset[str] = frozenset()
    """The instance types that it may make now, if known. Only such Nodes then show its size."""
    existing: Existing | None = None
    """Set if someone else defines it. `revision` is then the provider's own short name for what it
    would build now, such as "web:7", and each machine's `revision` names what that was built from.
    """

    @property
    def pinned(self) -> bool:
        return self.zones_are_fixed or self.policy is not None


class Candidate(NamedTuple):
    """A provider's pool that no set owns, compared with a template."""

    group: Group
    differences: tuple[str, ...]
    unstated: tuple[str, ...]
    """Its settings that the template does not mention, and that a new group would lose."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Inventory:
    """Everything that the provider holds for one set."""

    groups: tuple[Group, ...]
    default_zones: tuple[str, ...]
    """Where a new pool goes when it names no zones."""
    incomplete: tuple[Group, ...] = ()
    """Groups with no machines that are half made, half deleted or broken. Not in `groups`.

    `ensure` is given the template of one that is still wanted, and must finish it or begin again.
    `delete` must take the rest as they are.
    """
    machines_per_policy: int | None = None
    control_plane_version: str | None = None
    version_numbers: Callable[[str], tuple[int, ...]] = release_numbers
    """Turns a version into the numbers by which the provider orders its versions."""
    is_own_taint: Callable[[Taint], bool] | None = None
    """Whether the provider itself puts that taint on some nodes, and leaves it there."""
    taints_running_nodes: bool = True
    """Whether a taint that is added to a group may also be put on the nodes that it has."""
    may_disrupt: str | None = None
    """How the provider could evict pods by itself, ignoring their PDBs."""
    unsupported_version: str | None = None
    """The provider's version, and those that the backend supports, if it is not among them."""
    node_setup_annotation: str | None = None
    """The provider puts this key on a Node once it has given it the group's labels and taints.

    Until then the node is unavailable, and the operator adds no taint to it.
    """
    autoscaler_stays_on: bool = False
    """Turning the autoscaler off for all groups is disruptive, so a rollout never does that.

    A group's maximum may then be set below its size, which must not remove a machine.
    """
    selects_nodes: bool = False
    """It has no groups. The planner makes one for each pool, from the Nodes that it selects."""
    labels_groups_by_name: bool = False
    """The provider sets the placement group label itself, to the group's name."""
