"""Keeps a workload with no PDB serving: its last ready replica waits for another to be ready."""

from nodepoolset.rollout.drain.allowance import Allowance
from nodepoolset.rollout.drain.drain import Drain
from nodepoolset.rollout.drain.pinned import node_awaited_by
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.text import moment, named
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason
from nodepoolset.rollout.model.workload import Pod, PodPhase

# A StatefulSet creates the replacement only after the old pod is gone, and within this time.
_REPLACED_WITHIN = 5.0


def is_last_replica(ctx: PlanContext, drain: Drain, pod: Pod, allowance: Allowance) -> bool:
    """Whether it is the only ready pod of a workload that has others coming.

    A workload with a single replica has nothing to wait for.
    """
    if not (pod.workload and pod.healthy and drain.pool.drain_rules.protect_without_pdb):
        return False
    if pod.runs_to_completion or ctx.cluster.pdbs_of(pod) or ctx.tearing_down:
        return False
    others, in_place = False, drain.pool.in_place
    for other in ctx.cluster.pods_of(pod.workload):
        awaited = node_awaited_by(ctx, other) if in_place and not other.node else None
        if awaited and awaited.name == pod.node:
            continue  # It cannot start before this node's update has ended.
        if other.uid != pod.uid and other.phase is not PodPhase.FINISHED:
            goes_too = pod in drain.returned and other.node == pod.node
            has_node = other.node in ctx.cluster.nodes and not goes_too
            if other.healthy and has_node and not allowance.is_disrupted(other):
                return False
            others = True
    # If that pod's replacement is this one, no other is coming.
    return others or (pod.created < drain.ticket.since and has_just_lost_a_pod(ctx, pod.workload))


def has_just_lost_a_pod(ctx: PlanContext, workload: str) -> bool:
    """Its replacement may not exist yet."""
    stopped = ctx.cluster.last_stopped.get(workload)
    return stopped is not None and not ctx.set_timer(stopped + _REPLACED_WITHIN).expired


def must_wait(ctx: PlanContext, drain: Drain, last_replicas: list[Pod]) -> bool:
    """Runs the drain's timer for these pods, and reports the wait."""
    since = drain.ticket.last_replica_since or ctx.now
    tickets.record_last_replica_wait(drain.member, since if last_replicas else None)
    until = since + drain.pool.drain_rules.protect_without_pdb
    if not last_replicas or ctx.set_timer(until).expired:
        return False
    pods = named("pod", [pod.key for pod in last_replicas])
    waiting_for = (
        f"another ready replica before evicting {pods}, until {moment(until)} (protectWithoutPDB)"
    )
    drain.pool.report.add(Wait.expected(WaitReason.LAST_REPLICA, waiting_for, Subject(drain.node)))
    return True


def warn_of_downtime(ctx: PlanContext, drain: Drain, pod: Pod) -> None:
    message = f"stopping pod {pod.key}, the last ready replica: protectWithoutPDB has passed"
    ctx.record_event(drain.pool, EventReason.LAST_REPLICA_EVICTED, message, warning=True)
