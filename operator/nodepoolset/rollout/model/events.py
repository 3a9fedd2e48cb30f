"""The Events that a pass asks the controller to record on the set."""

from dataclasses import dataclass
from enum import StrEnum


class EventReason(StrEnum):
    """A new blocker is an Event too, under the blocker's own reason."""

    PAUSED = "Paused"
    RESUMED = "Resumed"
    UNREADABLE_ANNOTATION = "UnreadableAnnotation"
    UNKNOWN_POOL = "UnknownPool"
    POOL_CREATING = "PoolCreating"
    POOL_UPDATING = "PoolUpdating"
    POOL_READY = "PoolReady"
    POOL_STUCK = "PoolStuck"
    POOL_RESUMED = "PoolResumed"
    POOL_SKIPPED = "PoolSkipped"
    POOL_ORPHANED = "PoolOrphaned"
    POOL_DELETING = "PoolDeleting"
    POOL_DELETED = "PoolDeleted"
    APPROVAL_AWAITED = "ApprovalAwaited"
    APPROVED = "Approved"
    BAKE_STARTED = "BakeStarted"
    HOOK_STARTED = "HookStarted"
    HOOK_IGNORED = "HookIgnored"
    UNDO_ABANDONED = "UndoAbandoned"
    ROLLED_BACK = "RolledBack"
    ROLLBACK_ENDED = "RollbackEnded"
    ROLLBACK_REFUSED = "RollbackRefused"
    ROLLOUT_STARTED = "RolloutStarted"
    ROLLOUT_ENDED = "RolloutEnded"
    REPAIR_STARTED = "RepairStarted"
    SLOT_LENT = "SlotLent"
    MACHINES_REQUESTED = "MachinesRequested"
    NODE_READY = "NodeReady"
    NODE_REMOVED = "NodeRemoved"
    NODE_UPDATING = "NodeUpdating"
    NODE_UPDATED = "NodeUpdated"
    DRAIN_STARTED = "DrainStarted"
    DRAIN_STOPPED = "DrainStopped"
    DRAIN_GAVE_WAY = "DrainGaveWay"
    MAKING_ROOM = "MakingRoom"
    SOAK_STARTED = "SoakStarted"
    PODS_LEFT_ON_NODE = "PodsLeftOnNode"
    LAST_REPLICA_EVICTED = "LastReplicaEvicted"
    SURGE_STARTED = "ReplicaSurged"
    SURGE_REFUSED = "ReplicaNotSurged"
    LOCAL_VOLUME_DISCARDED = "LocalVolumeDiscarded"
    DAEMON_PODS_LEFT = "DaemonPodsLeft"
    MARKS_LEFT_BEHIND = "MarksLeftBehind"
    MISSING_PERMISSIONS = "MissingPermissions"
    VOLUME_WAIT_EXPIRED = "VolumeWaitExpired"


@dataclass(frozen=True, slots=True)
class Event:
    reason: str
    message: str
    pool: str | None = None
    warning: bool = False
    node: str | None = None
    """This Node gets the Event too."""
