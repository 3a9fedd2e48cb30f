"""What a backend must do. Plugins import what they need from here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar

from pydantic import BaseModel

from nodepoolset.api.base import Input
from nodepoolset.api.capacity import Reservation
from nodepoolset.api.spec import NodePool
from nodepoolset.api.status import Reason
from nodepoolset.cluster.access import Access
from nodepoolset.cluster.api import Api, ApiError, Json
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.provider import (
    ANY_ZONE,
    NO_GPUS,
    Bounds,
    Candidate,
    Existing,
    Group,
    GroupSpec,
    Inventory,
    Machine,
    MachineState,
    PlacementRules,
    Problem,
    Shape,
    Template,
)
from nodepoolset.rollout.model.workload import Taint

__all__ = [
    "ANY_ZONE",
    "NO_GPUS",
    "Access",
    "Api",
    "ApiError",
    "Backend",
    "Bounds",
    "Candidate",
    "Context",
    "Existing",
    "Failed",
    "Group",
    "GroupSpec",
    "Input",
    "Inventory",
    "Json",
    "Machine",
    "MachineState",
    "NodePool",
    "PlacementRules",
    "Problem",
    "Reason",
    "Reservation",
    "RetryAfter",
    "Scope",
    "Shape",
    "Taint",
    "Template",
]

ConfigT = TypeVar("ConfigT", bound=BaseModel)


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    """The NodePoolSet that a backend works for."""

    namespace: str
    name: str
    """With `namespace`, it identifies the owner of the groups. A recreated set finds them by it."""
    api: Api
    """The cluster that holds the NodePoolSet.

    This client has the operator's permissions, so use it only in `namespace`.
    """
    trusted: bool
    """Whether the set may use the operator's own identity, such as ambient cloud credentials."""
    credentials: bytes | None = field(default=None, repr=False)
    """The content of the Secret key that spec.backend.credentialsSecretRef names."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Context(Scope):
    workload: Api
    """The cluster that the machines join."""
    wake: Callable[[], None]
    """Call this when `observe` would return something new."""
    existing: Mapping[str, str] = field(default_factory=dict)
    """Each group that a pool lists in `existing`, with that pool. A change makes a new backend.

    `observe` lists those of them that the provider has. It also lists every other group that this
    set has claimed, and gives a claimed group the pool that it was claimed for.
    """
    needs_sizes: bool = False
    """The set names a SurgeQuota, so `Group.machine_size` is read. A change makes a new backend."""


class Backend(ABC, Generic[ConfigT]):
    """One set's client for its provider.

    Each call returns once the provider has accepted it, and is safe to repeat. A call raises
    `Failed` only if it certainly had no effect, and otherwise `RetryAfter`. Users see the messages
    of both.
    """

    config_model: ClassVar[type[BaseModel]] = Input
    """Validates spec.backend.config."""
    pool_config_model: ClassVar[type[BaseModel]] = Input
    """Validates each pool's config."""

    optional_fields: ClassVar[frozenset[str]] = frozenset()
    """Which of adopt, autoscaling, existing, onDemand, placement and reservation it supports."""
    updates_in_place: ClassVar[bool] = False
    """Its pools are selectors over Nodes. They have the strategy InPlace, which no others may."""
    kubeconfig_is_a_secret: ClassVar[bool] = False
    """Whether `find_cluster` needs only `scope.api`, so that `plan` can call it too."""

    def __init__(self, context: Context, config: ConfigT) -> None:
        self.context = context
        self.config = config

    @classmethod
    def mistakes_in(cls, pool: NodePool, config: ConfigT) -> Iterable[str]:
        """The settings that this backend rejects, each as "field: what is wrong; how to fix it".

        If the pool has no version of its own, `pool.version` is the set's version.
        """
        return ()

    @classmethod
    def mistakes_in_new_groups(cls, pool: NodePool) -> Iterable[str]:
        """Like `mistakes_in`, for settings that a working set may already hold.

        Only `validate` reports these. `ensure` must refuse to create a group that has one.
        """
        return ()

    @classmethod
    def placement_rules(cls, config: ConfigT) -> PlacementRules | None:
        return None

    async def shape_of(self, template: Template, zones: Sequence[str]) -> Shape:
        """Required for onDemand. It is called in every pass."""
        raise NotImplementedError

    async def inspect(self, name: str, template: Template) -> Candidate | None:
        """Required for adopt. Returns None if there is no such pool.

        Raises `Failed.owned` if the pool has another owner.
        """
        raise NotImplementedError

    async def claim(self, group: str, pool: str) -> None:
        """Required for existing. Marks the group as this set's, and changes nothing else.

        Raises `Failed.owned` if another set has it. Only a claimed group gets `grow` or `remove`,
        and none gets `ensure` or `delete`. Before `grow` and `remove` change any setting of the
        group, such as its maximum, they record its value at the provider.
        """
        raise NotImplementedError

    async def restore(self, group: str, *, release: bool) -> None:
        """Required for existing. Puts back each recorded setting that nobody has changed since.

        It never makes the provider remove a machine. With `release` it also removes the claim. It
        succeeds, and does nothing, if the group is gone or is not this set's.
        """
        raise NotImplementedError

    @classmethod
    async def find_cluster(cls, scope: Scope, config: ConfigT) -> Access | None:
        """Returns the workload cluster's address and credentials, or None for the operator's own.

        It is called once a minute, unless the set names a kubeconfig.
        """
        return None

    @abstractmethod
    async def run(self) -> None:
        """Watches or polls the provider until it is cancelled."""

    @abstractmethod
    async def observe(self) -> Inventory:
        """Returns all of the set's groups and machines, or raises. It is called in every pass.

        The result may lag behind the provider, but must never be older than an earlier result.
        """

    @abstractmethod
    async def ensure(self, group: GroupSpec) -> None:
        """Creates the group empty, adopts it, or updates its labels, taints, zones and bounds."""

    @abstractmethod
    async def grow(self, group: str, zone: str, tokens: Sequence[str]) -> None:
        """Creates exactly one machine per token. Raises `Failed` only if no token has a machine.

        A quota or stockout error may instead appear later, as the `problem` of a machine. If the
        machine of every token was already created and deleted, the backend must create them again
        or raise `Failed`, because the planner cannot detect that case.
        """

    @abstractmethod
    async def remove(self, group: str, machine: Machine) -> None:
        """Removes that machine and no other. It succeeds if the machine is already gone.

        If the machine was observed with no provider ID and now has one, it may be running pods, and
        must not be removed.
        """

    @abstractmethod
    async def delete(self, group: str) -> None:
        """Deletes the group, or raises `RetryAfter` if it is not empty."""
