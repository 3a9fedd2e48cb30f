"""Why a node is not available. `pools/node_health.py` applies the pool's own rules."""

from enum import Enum, auto
from typing import NamedTuple

from nodepoolset.rollout.model.text import quoted
from nodepoolset.rollout.model.workload import Node

# Kubernetes keeps pods off a node with these taints for a moment after it reports Ready.
_INITIALIZING_TAINTS = frozenset(
    {
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/unreachable",
        "node.kubernetes.io/network-unavailable",
        "node.cloudprovider.kubernetes.io/uninitialized",
    }
)


class Cause(Enum):
    NO_NODE = auto()
    NOT_READY = auto()
    INITIALIZING = auto()
    STARTUP_TAINT = auto()
    AFTER_READY_HOOKS = auto()
    UNEXPECTED_TAINT = auto()
    SYSTEM_TAINT = auto()
    DAEMON_STARTING = auto()
    DAEMON_FAILING = auto()
    READINESS_GATE = auto()
    MIN_READY_TIME = auto()
    DELETING = auto()
    RETURNING = auto()


class UnavailableReason(NamedTuple):
    cause: Cause
    text: str
    """Completes the sentence "Node X ..."."""
    pod: str | None = None


BEING_DELETED = UnavailableReason(Cause.DELETING, "is being deleted")
NOT_SET_UP = UnavailableReason(
    Cause.INITIALIZING, "has not been given its labels and taints by the provider"
)


def why_not_ready(node: Node | None) -> UnavailableReason | None:
    """By what Kubernetes itself says about the node."""
    if node is None:
        return UnavailableReason(Cause.NO_NODE, "has not joined the cluster")
    if not node.ready:
        detail = f" ({quoted(node.trouble)})" if node.trouble else ""
        return UnavailableReason(Cause.NOT_READY, f"is not Ready{detail}")
    if node.taints and (keys := [t.key for t in node.taints if t.key in _INITIALIZING_TAINTS]):
        return UnavailableReason(Cause.INITIALIZING, f"still has the taint {min(keys)}")
    return None
