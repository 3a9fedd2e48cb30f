"""The status of a NodePoolSet: what the operator reports, and its ledger of work in progress."""

from contextlib import suppress
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import (
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapSerializer,
    WrapValidator,
)

from nodepoolset.api.base import Model, field_path
from nodepoolset.api.gates import Hooks
from nodepoolset.api.in_place import Update
from nodepoolset.api.quota import SetShares
from nodepoolset.api.rollouts import HistoryStatus, HookRun, Rollback, Rollout
from nodepoolset.api.spec import DeletionPolicy
from nodepoolset.api.values import Timestamp


class Phase(StrEnum):
    READY = "Ready"
    PROGRESSING = "Progressing"
    PAUSED = "Paused"
    STUCK = "Stuck"
    DELETING = "Deleting"
    ROLLED_BACK = "RolledBack"


class PoolPhase(StrEnum):
    PENDING = "Pending"
    CREATING = "Creating"
    UPDATING = "Updating"
    READY = "Ready"
    STUCK = "Stuck"
    SKIPPED = "Skipped"
    DELETING = "Deleting"
    ORPHANED = "Orphaned"


class Reason(StrEnum):
    """The blocker reasons that the operator itself gives. Backends may add others."""

    POD_DISRUPTION_BUDGET = "PodDisruptionBudget"
    MULTIPLE_BUDGETS = "MultipleBudgets"
    EVICTION_DENIED = "EvictionDenied"
    POD_TERMINATING = "PodTerminating"
    POD_HELD = "PodHeld"
    POD_UNMANAGED = "PodUnmanaged"
    POD_RETURNS = "PodReturns"
    POD_WOULD_NOT_FIT = "PodWouldNotFit"
    POD_NOT_REPLACED = "PodNotReplaced"
    GANG_TOO_LARGE = "GangTooLarge"
    LOCAL_VOLUME = "LocalVolume"
    VOLUME_ATTACHED = "VolumeAttached"
    HOOK_FAILED = "HookFailed"
    CHECK_FAILED = "CheckFailed"
    UPDATE_FAILED = "UpdateFailed"
    QUOTA_EXCEEDED = "QuotaExceeded"
    SURGE_HELD = "SurgeHeld"
    SURGE_QUOTA = "SurgeQuota"
    STOCKOUT = "Stockout"
    RESERVATION_EXHAUSTED = "ReservationExhausted"
    NODE_NOT_READY = "NodeNotReady"
    NODE_CONFLICT = "NodeConflict"
    CONTROL_PLANE_BEHIND = "ControlPlaneBehind"
    VERSION_DOWNGRADE = "VersionDowngrade"
    ADOPTION_MISMATCH = "AdoptionMismatch"
    GROUP_REFUSED = "GroupRefused"
    PROVIDER_ERROR = "ProviderError"
    CLUSTER_UNREACHABLE = "ClusterUnreachable"
    INVALID_SPEC = "InvalidSpec"
    INTERNAL_ERROR = "InternalError"
    UNSUPPORTED_STATUS = "UnsupportedStatus"


class Blocker(Model):
    """Something that keeps the pool from going on."""

    reason: str
    """The kind of blocker, such as PodDisruptionBudget."""
    message: str
    """What is wrong, and how to fix it."""
    since: Timestamp | None = None
    """When it was first seen."""
    node: str | None = None
    """The node concerned."""
    pod: str | None = None
    """The pod concerned, as namespace/name."""
    pdb: str | None = None
    """The PodDisruptionBudget concerned, as namespace/name."""
    zone: str | None = None
    """The zone concerned."""


class Step(StrEnum):
    GROWING = "Growing"
    BOOTING = "Booting"
    MISSING = "Missing"
    WAITING = "Waiting"
    DRAINING = "Draining"
    REMOVING = "Removing"
    UPDATING = "Updating"
    RETURNING = "Returning"


class Ticket(Model):
    """One machine on its way in or out. Written before the operator acts on it."""

    token: str
    """Makes the provider call safe to repeat."""
    step: Step
    """In: Growing (asked for), Booting (not yet ready). Out: Waiting (for another drain),
    Draining, Removing (cannot be undone). Missing: the machine runs but has no Node. In place:
    Updating (cannot be undone), Returning (verified, and waiting for its pinned pods)."""
    since: Timestamp
    """When the ticket was opened."""
    group: str
    """The provider's group."""
    zone: str
    """The machine's zone."""
    machine: str | None = None
    """The provider's name for the machine, once it is known."""
    node: str | None = None
    """The machine's node, once it has had one."""
    pods_left: int | None = None
    """The fewest pods that the drain has had left. A lower number is progress."""
    residents: list[str] | None = None
    """UIDs of the pods that tolerate a cordon and were on the node before the drain."""
    gave_way_to: str | None = None
    """The token of the drain for which this one last uncordoned its node."""
    vain_waits: int | None = None
    """How often it cordoned again because the drain that it gave way to got nowhere, since its
    own last progress."""
    empty_since: Timestamp | None = None
    """Since when the node has been drained, if its machine waits for volumes or removeAfter."""
    last_replica_since: Timestamp | None = None
    """Since when the drain has been waiting because a pod is its workload's last ready replica."""
    by_autoscaler: bool | None = None
    """True for a machine that the provider's autoscaler asked for."""
    held_since: Timestamp | None = None
    """Since when the request is not sent, because the autoscaler has taken its place."""
    update: Update | None = None
    pinned: list[str] | None = None
    """In place: the workloads that had a ready pod on the node that can run nowhere else."""


class Backoff(Model):
    """A zone in which the provider refused a machine."""

    zone: str
    """The zone."""
    reason: str
    """The kind of refusal."""
    message: str
    """The provider's message."""
    attempts: int
    """Refusals in a row."""
    until: Timestamp
    """When to ask again."""
    ceiling: int | None = None
    """How many machines the set had when quota ran out. Below that, there is no need to wait."""


class Slot(StrEnum):
    CREATE = "Create"
    UPDATE = "Update"


class Ledger(Model):
    """The operator's own record of work in flight. Do not edit it."""

    slot: Slot | None = None
    """Set while the pool counts toward maximumConcurrentNodePoolUpdate."""
    slot_lent: bool | None = None
    """True while a pool that was moved ahead of this Stuck one uses its slot."""
    sizes: dict[str, int] = Field(default_factory=dict)
    """The nodes that each zone should have."""
    counted: dict[str, int] | None = None
    """With autoscaling, the machines in each zone after the last pass, surge included."""
    grown: int | None = None
    """How many of them the autoscaler has added during this update."""
    adopted: list[str] | None = None
    """The adopt entries that have been used."""
    claimed: list[str] | None = None
    """The existing groups that are marked as this set's."""
    soak_since: Timestamp | None = None
    """With BlueGreen, when the last old node was drained."""
    idle_since: Timestamp | None = None
    """For a group made on demand, since when no Pod has selected it."""
    deletion_policy: DeletionPolicy | None = None
    """The pool's own policy, kept for when the pool is no longer in the spec."""
    keeps_local_volumes: bool | None = None
    """The pool itself sets `localVolumes: Block`. That holds when it is no longer in the spec."""
    last_progress: Timestamp | None = None
    """When the progress deadline last started. Absent while it does not run."""
    stalled_seconds: int | None = None
    """While an ordinary wait pauses the progress deadline, how much of it has been used."""
    rebuilt_at: Timestamp | None = None
    """When the ledger was rebuilt after status was lost. It is kept for 30 seconds."""
    old_taints: list[str] | None = None
    """During an update, the keys of unexpected taints that the old nodes had too."""
    failing_daemon_sets: list[str] | None = None
    """During an update, the critical DaemonSets that already failed on the old nodes."""
    version: str | None = None
    """Where the provider can upgrade a group: the version that the latest one was made for."""
    drain_hooks: Hooks | None = None
    """The pool's own drain hooks, kept for when the pool is no longer in the spec."""
    hook_runs: list[HookRun] | None = None
    """The hooks that are running, or whose outcome is still needed."""
    tickets: list[Ticket] = Field(default_factory=list)
    """The machines in flight."""
    backoffs: list[Backoff] = Field(default_factory=list)
    """The zones in which the provider refused a machine."""


class GroupStatus(Model):
    """One of the provider's groups."""

    name: str
    """The provider's name for it."""
    revision: str
    """The revision of its machines. For an existing group, of those that it would make now."""
    template: str | None = None
    """For an existing group, the provider's name for what it would make now."""
    size: int
    """Its machines."""


class PoolStatus(Model):
    """The state of one pool."""

    name: str
    """The pool's name. For a group made on demand, a slash and the Pods' value follow it."""
    phase: PoolPhase = PoolPhase.PENDING
    """Where the pool stands."""
    waiting_for: str = ""
    """What the pool is waiting for, in words."""
    revision: str = ""
    """The hash of the template that the pool is heading for."""
    replicas: int = 0
    """The nodes that the pool should have."""
    ready_replicas: int = 0
    """Its ready nodes, of any revision."""
    updated_replicas: int = 0
    """Its ready nodes that need no replacing."""
    groups: list[GroupStatus] = Field(default_factory=list)
    """The provider's groups that hold its machines."""
    blockers: list[Blocker] = Field(default_factory=list)
    """What keeps it from going on: the first few, sorted."""
    rollout: Rollout | None = None
    rollback: Rollback | None = None
    ledger: Ledger | None = None


class UnsupportedPoolStatus(PoolStatus):
    """A pool's status with a step, phase or field of a later release.

    It is written back as it was read, with only its blockers replaced. Its `ledger` holds just
    enough for the pool to count toward the set's limits.
    """

    stored: dict[str, Any]
    unknown: list[str]
    """The paths of the fields that this release does not understand."""


def _read_pool(given: object) -> PoolStatus:
    if not isinstance(given, dict):
        return PoolStatus.model_validate(given)
    # Blockers are rewritten in every pass, so fields that a later release added can be dropped.
    blockers = [Blocker.model_validate(each) for each in given.get("blockers", ())]
    try:
        return PoolStatus.model_validate(given | {"blockers": blockers}, extra="forbid")
    except ValidationError as error:
        unknown = [item["loc"] for item in error.errors()]
    replaced = {"blockers", "waitingFor"} | (set() if ("phase",) in unknown else {"phase"})
    readable = {k: v for k, v in given.items() if all(k != path[0] for path in unknown)}
    return UnsupportedPoolStatus.model_validate(
        {"phase": PoolPhase.STUCK}
        | readable
        | {
            "ledger": _approximate_ledger(given.get("ledger", {})),
            "stored": {key: value for key, value in given.items() if key not in replaced},
            "unknown": [field_path("", path) for path in unknown],
        }
    )


def _approximate_ledger(ledger: dict[str, Any]) -> Ledger:
    """An unknown slot counts as an update, and any ticket with no machine as a request for one."""
    slot = ledger.get("slot")
    slot = slot if slot in (None, *Slot) else Slot.UPDATE
    with suppress(ValidationError):
        requests = [
            t | {"step": "Growing"} for t in ledger.get("tickets", ()) if "machine" not in t
        ]
        kept = {key: ledger[key] for key in ("sizes", "deletionPolicy") if key in ledger}
        return Ledger.model_validate(kept | {"slot": slot, "tickets": requests})
    return Ledger(slot=slot)


def _write_pool(pool: PoolStatus, default: SerializerFunctionWrapHandler) -> Any:
    wire = default(pool)
    if not isinstance(pool, UnsupportedPoolStatus):
        return wire
    return {key: wire[key] for key in ("phase", "waitingFor", "blockers")} | pool.stored


def _or_none(given: object, validate: ValidatorFunctionWrapHandler) -> Any:
    with suppress(ValidationError):
        return validate(given)
    return None


_StoredPool = Annotated[
    PoolStatus, WrapValidator(lambda given, _: _read_pool(given)), WrapSerializer(_write_pool)
]


class Condition(Model):
    """A standard condition."""

    type: str
    """Ready, Reconciling or Stalled, or a warning that is present only while it is True."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: str
    """Why, in one word."""
    message: str
    """Why, in a sentence."""
    last_transition_time: Timestamp
    """When the status last changed."""
    observed_generation: int
    """The generation of the spec that it was computed for."""


class Summary(Model):
    """The columns of kubectl get."""

    pools: str = ""
    """Ready pools, of all."""
    nodes: str = ""
    """Updated nodes, of all."""
    updating: str = ""
    """The pools under way."""
    reason: str = ""
    """The reason of the first blocker, or else RolledBack or AwaitingApproval."""
    unfinished: list[str] | None = None
    """One line for each of the first pools that are not simply Ready, for kubectl describe."""


class Status(Model):
    """What the operator last saw."""

    # Fields from a later release are kept. The CRD still allows no unknown fields, so the API
    # server prunes any others.
    model_config = ConfigDict(
        extra="allow", json_schema_extra=lambda schema: schema.update(additionalProperties=False)
    )

    observed_generation: int = 0
    """The generation of the spec that this status was computed for."""
    phase: Annotated[Phase | None, WrapValidator(_or_none)] = None
    """Where the set stands."""
    summary: Summary = Field(default_factory=Summary)
    conditions: list[Condition] = Field(
        default_factory=list,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """Ready, Reconciling and Stalled, as kstatus reads them."""
    pools: list[_StoredPool] = Field(default_factory=list)
    """The pools of the spec, then those that were dropped from it and still have machines."""
    history: HistoryStatus | None = None
    surge_quota: SetShares | None = None
    next_maintenance_window: Timestamp | None = None
    """When the next one opens. Absent while one is open."""
    cluster_uid: str | None = Field(None, alias="clusterUID")
    """The UID of the workload cluster's kube-system namespace. A set never moves to another."""
