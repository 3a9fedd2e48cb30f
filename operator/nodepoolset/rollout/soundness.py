"""When a node counts as ready."""

from nodepoolset.api.strategy import ReadinessGate
from nodepoolset.api.values import amount_of
from nodepoolset.rollout.intent import PoolIntent
from nodepoolset.rollout.words import quoted
from nodepoolset.rollout.workload import Node

# Kubernetes keeps pods off a node with these for a moment after it reports Ready.
_NOT_YET_TAINTS = frozenset(
    {
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/unreachable",
        "node.kubernetes.io/network-unavailable",
        "node.cloudprovider.kubernetes.io/uninitialized",
    }
)


def flaw_of(node: Node | None, gates: tuple[ReadinessGate, ...]) -> str | None:
    """What is wrong with it, worded to follow its name."""
    if node is None:
        return "has not joined the cluster"
    if not node.ready:
        return f"is not Ready ({quoted(node.trouble)})" if node.trouble else "is not Ready"
    if node.taints and (
        held := [taint.key for taint in node.taints if taint.key in _NOT_YET_TAINTS]
    ):
        return f"still has the taint {min(held)}"
    for gate in gates:
        if gate.condition_type and gate.condition_type not in node.conditions:
            return f"fails a readiness gate: its condition {gate.condition_type} is not True"
        for resource, least in (gate.allocatable or {}).items():
            if node.allocatable.get(resource, 0) < amount_of(least):
                return f"fails a readiness gate: it offers less than {least} {resource}"
    return None


def counts_from(node: Node, intent: PoolIntent) -> float:
    """When a flawless node will have been so for minReadyTime."""
    if not intent.min_ready_time:
        return 0.0
    types = ["Ready", *(gate.condition_type for gate in intent.gates if gate.condition_type)]
    # A condition's time is cut to the second, so the change may have come a second later.
    return max(node.conditions[each] for each in types) + 1 + intent.min_ready_time
