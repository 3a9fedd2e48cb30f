"""A provider's groups and machines, as backends and the planner speak of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from nodepoolset.rollout.workload import Taint


@dataclass(frozen=True, slots=True, kw_only=True)
class Template:
    """What a group's machines are made from. None leaves the choice to the backend."""

    version: str | None = None
    machine_type: str | None = None
    image: str | None = None
    boot_disk_size_gb: int | None = None
    config: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupSpec:
    """A group as it should be. With no template, the group exists and keeps the one it has."""

    name: str
    pool: str
    revision: str
    template: Template | None
    labels: Mapping[str, str]
    taints: frozenset[Taint]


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
    problem: Problem | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Group:
    name: str
    pool: str
    revision: str
    labels: Mapping[str, str] = field(default_factory=dict)
    """The labels that `ensure` gave it, without any that the provider adds."""
    taints: frozenset[Taint] = frozenset()
    machines: tuple[Machine, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Inventory:
    """Everything that the provider holds for one set."""

    groups: tuple[Group, ...]
    default_zones: tuple[str, ...]
    """Where a new pool goes when it names no zones."""
