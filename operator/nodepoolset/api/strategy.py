"""How pools are updated: the policy over all pools, and the strategy within one."""

import re
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from nodepoolset.api.base import Input, Rule
from nodepoolset.api.gates import Checks, Hooks
from nodepoolset.api.in_place import IN_PLACE, InPlace
from nodepoolset.api.values import (
    Amount,
    Duration,
    LabelKey,
    NamespacedName,
    ObjectName,
    Percentage,
    PositiveDuration,
    Quantity,
    TotalAmount,
    is_zero,
    seconds,
)


class SpareCapacity(Input):
    """Lets an old node go before its replacement exists, if its pods fit on the new nodes that are
    already there. Its machine's place in the quota then boots the next new node. Write {} for the
    defaults."""

    max_unavailable: Amount | None = None
    """How many nodes the pool may be short of meanwhile: a number, or a percentage of replicas,
    rounded down. Defaults to 33%. 0 turns it off."""
    max_utilization: Percentage | None = None
    """No new node is planned to have more than this share of any resource requested. Defaults to
    85%."""


class RollingUpdate(Input):
    """How many of a pool's nodes are replaced at once. The two must not both be 0."""

    max_surge: Amount | None = None
    """Extra machines that the pool may have during an update: a number, or a percentage of
    replicas, rounded up. Defaults to 1, and in a compact pool to 0."""
    max_unavailable: Amount | None = None
    """Nodes that may be taken out before their replacement is ready: a number, or a percentage
    of replicas, rounded down. Defaults to 0, and in a compact pool with no surge to 1."""
    spare_capacity: SpareCapacity | None = None


class BlueGreen(Input):
    """Settings for the type BlueGreen."""

    soak: Duration | None = None
    """How long the drained old nodes stay, so that a revert is instant. Defaults to 1h."""


class ReadinessGate(Input):
    """Something that a new node must show, besides Ready, before it counts."""

    condition_type: LabelKey | None = None
    """A node condition that must be True."""
    allocatable: Annotated[dict[str, Quantity], Field(max_length=8)] | None = None
    """The least that the node must offer of each resource, such as nvidia.com/gpu: "8"."""
    daemon_set: NamespacedName | None = None
    """A DaemonSet, as namespace/name, whose pod on the node must be Ready."""


ONE_KIND_OF_GATE = Rule(
    "set exactly one of conditionType, allocatable and daemonSet in each gate",
    cel="self.all(gate, (has(gate.conditionType) ? 1 : 0) + (has(gate.allocatable) ? 1 : 0) + "
    "(has(gate.daemonSet) ? 1 : 0) == 1)",
    holds=lambda gates: all(len(gate.to_wire()) == 1 for gate in gates),
)


class DrainSettings(Input):
    """What a drain waits for, and what it may destroy."""

    local_volumes: Literal["Block", "Discard"] | None = None
    """With Block, the default, a node that holds a bound local PersistentVolume is not drained.
    With Discard, the node is replaced and the volume's data is lost."""
    wait_for_jobs: Duration | None = None
    """How long to wait for a pod that ends by itself and is annotated not to be disrupted, before
    reporting it as a blocker. It is never evicted. Defaults to 1h."""
    protect_without_pdb: Duration | None = Field(None, alias="protectWithoutPDB")
    """How long the last ready replica of a workload with no PodDisruptionBudget waits for another
    replica to be ready before it is evicted. Defaults to 5m. 0s turns the wait off."""
    stop_daemon_pods: bool | None = None
    """Whether to evict DaemonSet pods, so that they stop gracefully, just before the machine is
    removed. Defaults to false."""
    remove_after: Duration | None = None
    """How long to keep a drained machine, so that load balancers can deregister it. Defaults to
    0s."""
    surge_single_replicas: bool | None = None
    """Whether to restart a Deployment with one replica, so that its new pod is ready before the old
    one stops. Two copies then run for a while. The annotation nodepoolset.dev/surge on a Deployment
    overrides this. Defaults to false."""


_M = TypeVar("_M", bound=Input)


def _merged(own: _M, defaults: _M) -> _M:
    """Nested settings are merged field by field too. A list replaces the default list."""
    changes = {}
    for name, default in vars(defaults).items():
        if default is not None and (value := getattr(own, name)) is None:
            changes[name] = default
        elif isinstance(default, Input):
            changes[name] = _merged(value, default)
    return own.model_copy(update=changes) if changes else own


class UpdateStrategy(Input):
    """How the nodes of one pool are replaced."""

    type: Literal["RollingUpdate", "BlueGreen", "InPlace"] | None = None
    """RollingUpdate, the default, replaces a few nodes at a time. BlueGreen brings up every new
    node first. InPlace, for the backend nodes, keeps each machine and runs a Job on it."""
    rolling_update: RollingUpdate | None = None
    blue_green: BlueGreen | None = None
    in_place: InPlace | None = None
    min_ready_time: Duration | None = None
    """A new node counts once it has been ready this long. Defaults to 0s."""
    readiness_gates: (
        Annotated[list[ReadinessGate], Field(max_length=8), ONE_KIND_OF_GATE] | None
    ) = None
    """What a node must show, besides Ready, to count. Outdated nodes are exempt."""
    drain: DrainSettings | None = None
    progress_deadline: PositiveDuration | None = None
    """Overrides spec.nodePoolUpdatePolicy.progressDeadline."""
    approval: Literal["Automatic", "Manual"] | None = None
    """With Manual, each rollout of the pool waits for kubectl nps approve. Defaults to
    Automatic."""
    bake: Duration | None = None
    """How long the pool runs on its new nodes, with its checks passing, before its rollout ends.
    Defaults to 0s."""
    checks: Checks | None = None
    """What must hold before each drain of a rollout, and throughout its bake."""
    hooks: Hooks | None = None

    @property
    def type_name(self) -> str:
        return self.type or "RollingUpdate"

    def over(self, defaults: "UpdateStrategy") -> "UpdateStrategy":
        """This strategy, with each field that it leaves out taken from `defaults`."""
        return _merged(self, defaults)

    def amounts(self, *, compact: bool) -> tuple[int | str, int | str]:
        """maxSurge and maxUnavailable, with their defaults."""
        if self.type == "BlueGreen":
            return ("100%", 0)
        if self.type == IN_PLACE:
            return (0, (self.in_place or InPlace()).max_unavailable or 1)
        given = self.rolling_update or RollingUpdate()
        surge, unavailable = given.max_surge, given.max_unavailable
        if surge is None:
            surge = int(not compact or (unavailable is not None and is_zero(unavailable)))
        return (surge, int(compact and is_zero(surge)) if unavailable is None else unavailable)


class MaintenanceWindow(Input):
    """A time in which nodes may be drained."""

    schedule: Annotated[str, Field(max_length=128)]
    """When it opens, as five cron fields, such as "0 2 * * sat"."""
    duration: Annotated[
        Duration,
        Rule(
            "must be whole minutes, hours or days, and more than 0, such as 4h or 1h30m",
            cel="self.matches('^([0-9]+[mhd])+$') && self.matches('[1-9]')",
            holds=lambda value: re.fullmatch("([0-9]+[mhd])+", value) and seconds(value) > 0,
        ),
    ]
    """How long it stays open, in real time, whatever the clocks do."""
    time_zone: Annotated[str, Field(max_length=64)] = "UTC"
    """The schedule's zone, such as Europe/Berlin."""


class UpdatePolicy(Input):
    """How the pools share the work of being created and updated."""

    maximum_concurrent_node_pool_update: Annotated[
        int,
        Rule(
            "must be 0 (all pools at once), 1 (one at a time) or more",
            cel="self >= 0",
            holds=lambda value: value >= 0,
        ),
    ] = 0
    """How many pools are created or updated at once: 0 is all of them, 1 is one at a time in
    list order, N is at most N. While the creation or update of a pool is Stuck, no pool after
    it starts."""
    max_total_surge: TotalAmount | None = None
    """The most extra machines that updates may add over all pools together: a number, or a
    percentage of the replicas of all pools, rounded up. By default only each pool's maxSurge
    limits them."""
    surge_quota: ObjectName | None = None
    """A SurgeQuota that this set shares with others. Each extra machine is reserved there first."""
    progress_deadline: PositiveDuration = "15m"
    """A pool that makes no progress for this long is reported Stuck. It goes on by itself when
    the cause is gone."""
    update_strategy: UpdateStrategy | None = None
    """The default strategy of the pools, field by field."""
    maintenance_windows: Annotated[list[MaintenanceWindow], Field(max_length=16)] | None = None
    """Nodes are replaced and drained only while one of these is open. Creation, scale-up and
    cleaning up after a revert do not wait."""
