"""The end of a drain: volumes detach, the ticket becomes irrevocable, and the machine goes.

In place, the node's Job is created instead.
"""

from collections import Counter
from collections.abc import Callable, Collection

from nodepoolset.api import names
from nodepoolset.api.gates import HookPoint
from nodepoolset.api.in_place import UpdateState
from nodepoolset.api.status import Reason, Step
from nodepoolset.rollout.capacity.handover import bounds_allow_removal
from nodepoolset.rollout.drain import last_replica
from nodepoolset.rollout.drain.allowance import Allowance
from nodepoolset.rollout.drain.daemon_pods import stop_daemon_pods, warn_of_tolerating_pods
from nodepoolset.rollout.drain.drain import Drain
from nodepoolset.rollout.drain.node_patches import is_cordoned
from nodepoolset.rollout.drain.preflight import Preflight
from nodepoolset.rollout.drain.update_jobs import create_job, start_attempt, why_not_start_attempt
from nodepoolset.rollout.gates.hooks import run_drain_hooks
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.actions import DrainedNode, Remove
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.member import IRREVOCABLE, Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import progress_is_worth_storing, record_progress
from nodepoolset.rollout.model.provider import MachineState
from nodepoolset.rollout.model.text import moment, named
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason
from nodepoolset.rollout.model.workload import CORDON, PDB, could_host

# A DaemonSet's volume never detaches, so this wait needs a limit.
VOLUME_WAIT = 120.0


def remove_drained(
    ctx: PlanContext,
    drains: list[Drain],
    allowance: Allowance,
    preflight: Preflight,
    *,
    kept: Collection[Drain],
    awaiting_uncordon: Collection[Pool],
) -> None:
    """`kept` are the drains whose machine the pool's strategy does not want removed yet."""
    removing = []
    for drain in drains:
        node, update = drain.member.node, drain.member.update
        if update and update.state is not UpdateState.CREATING:
            continue
        _record_pods_leaving(ctx, drain)
        _record_late_residents(ctx, drain)
        if drain.pods_left or drain.holds_data or (node and not is_cordoned(ctx, node)):
            tickets.record_not_empty(drain.member)
            continue
        if drain.ticket.step is Step.WAITING:
            continue
        tickets.forget_residents(drain.member)
        hooks_passed = _run_after_drain_hooks(ctx, drain)
        if not (_await_remove_after(ctx, drain) and hooks_passed) or drain in kept:
            continue
        due = drain.ticket.step is Step.DRAINING and drain.pool not in awaiting_uncordon
        if (
            due
            and _await_volume_detach(ctx, drain)
            and _may_update(ctx, drain)
            and _reserve_for_returned(ctx, drain, allowance)
        ):
            _commit(ctx, drain, preflight)
            allowance.add_removal(drain.ticket)
        if drain.ticket.step in IRREVOCABLE:
            removing.append(drain)
    for drain in removing:
        (_update if drain.pool.in_place else _remove)(ctx, drain, allowance)


def _run_after_drain_hooks(ctx: PlanContext, drain: Drain) -> bool:
    committed = drain.ticket.step in IRREVOCABLE
    return committed or run_drain_hooks(ctx, drain.pool, drain.member, HookPoint.AFTER_DRAIN)


def _record_pods_leaving(ctx: PlanContext, drain: Drain) -> None:
    left, fewest = len(drain.pods_left), drain.ticket.pods_left
    if fewest is None or left >= fewest:
        return
    if progress_is_worth_storing(ctx, drain.pool) or drain.ticket.vain_waits:
        tickets.record_pods_left(drain.member, left)
        record_progress(ctx, drain.pool)


def _record_late_residents(ctx: PlanContext, drain: Drain) -> None:
    """Pods that land on a machine that needed no drain are evicted once, as in a drain."""
    if drain.ticket.step is not Step.REMOVING or drain.ticket.residents is not None:
        return
    last = ctx.attempts.last_removal(drain.ticket)
    sent = last is not None and last.may_have_effect(ctx.now)
    if drain.to_evict and not sent and drain.member.machine.state is not MachineState.DELETING:
        pods = (*drain.pods_left, *drain.returned)
        tickets.record_residents(
            drain.member, (p.uid for p in pods if p.placement.tolerates(CORDON))
        )


def _await_remove_after(ctx: PlanContext, drain: Drain) -> bool:
    """Gives load balancers time to deregister the node. Returns whether the wait is over."""
    node, wait = drain.member.node, drain.pool.drain_rules.remove_after
    if not wait or node is None or not node.ready:
        return True
    if names.EXCLUDE_FROM_LOAD_BALANCERS_LABEL not in node.labels and not drain.returned:
        return drain.member.machine.state is MachineState.DELETING  # the patch is on its way
    until = tickets.record_empty(ctx, drain.member) + wait
    if ctx.set_timer(until).expired:
        return True
    verb = "update" if drain.pool.in_place else "remove"
    waiting_for = f"{moment(until)}, to {verb} the drained node {node.name} (removeAfter)"
    drain.pool.report.add(Wait.expected(WaitReason.REMOVE_AFTER, waiting_for, Subject(node.name)))
    return False


def _await_volume_detach(ctx: PlanContext, drain: Drain) -> bool:
    """Returns whether the wait is over."""
    node = drain.member.node
    if node is None or not node.volumes:
        return True
    volumes = named("volume", node.volumes)
    if ctx.set_timer(tickets.record_empty(ctx, drain.member) + VOLUME_WAIT).expired:
        message = f"node {node.name} still has {volumes}; going on anyway"
        ctx.record_event(drain.pool, EventReason.VOLUME_WAIT_EXPIRED, message, warning=True)
        return True
    message = (
        f"Node {node.name} is drained, but still has {volumes} attached. "
        f"The operator goes on after {VOLUME_WAIT:.0f} s at most. If this happens often, look "
        "at the CSI driver"
    )
    drain.pool.report.add(Wait.blocked(Reason.VOLUME_ATTACHED, message, Subject(node=node.name)))
    return False


def _reserve_for_returned(ctx: PlanContext, drain: Drain, allowance: Allowance) -> bool:
    """Pods that came back stop with the machine. Returns whether their PDBs allow that."""
    if not _pdbs_allow_returned(ctx, drain, allowance.left):
        return False
    healthy = [pod for pod in drain.returned if pod.healthy]
    last = [pod for pod in healthy if last_replica.is_last_replica(ctx, drain, pod, allowance)]
    if last_replica.must_wait(ctx, drain, last):
        _evict_again_for_a_new_node(ctx, drain)
        return False
    for pod in last:
        last_replica.warn_of_downtime(ctx, drain, pod)
    for pod in healthy:
        allowance.reserve(pod)
    return True


def _pdbs_allow_returned(ctx: PlanContext, drain: Drain, allowed: Callable[[PDB], int]) -> bool:
    healthy = (pod for pod in drain.returned if pod.healthy)
    disruptions = [(pod, pdb) for pod in healthy for pdb in ctx.cluster.pdbs_of(pod)]
    needs = Counter(pdb.key for _, pdb in disruptions)
    for pod, pdb in disruptions:
        if allowed(pdb) < needs[pdb.key]:
            message = (
                "tolerates the cordon and came back after an eviction. Removing the machine while "
                f"it runs would violate PodDisruptionBudget {pdb.key}. Narrow its tolerations, "
                "or relax the PDB"
            )
            drain.pool.report.add(Wait.blocked_by_pod(Reason.POD_RETURNS, pod, message, pdb))
            _evict_again_for_a_new_node(ctx, drain)
            return False
    return True


def _evict_again_for_a_new_node(ctx: PlanContext, drain: Drain) -> None:
    """A pod may have come back only because it had no other node at the time."""
    nodes = [node for node in ctx.cluster.nodes.values() if not node.unschedulable]
    again = [
        pod.uid
        for pod in drain.returned
        if any(
            pod.created < node.conditions.get("Ready", 0) <= ctx.now
            and could_host(node, ctx.cluster.volumes.placement_of(pod))
            for node in nodes
        )
    ]
    if again:
        tickets.record_residents(drain.member, again)


def _may_update(ctx: PlanContext, drain: Drain) -> bool:
    """These held when the drain began, which may be long ago."""
    if not (drain.pool.in_place and (node := drain.member.node)):
        return True
    wait = why_not_start_attempt(ctx, drain.pool, node)
    drain.pool.report.add(*filter(None, [wait]))
    return wait is None


def _commit(ctx: PlanContext, drain: Drain, preflight: Preflight) -> None:
    if drain.pool.in_place:
        start_attempt(ctx, drain.pool, drain.member)
    else:
        tickets.commit_removal(drain.member)
        record_progress(ctx, drain.pool)
        warn_of_tolerating_pods(ctx, drain)
        warn_of_data_loss(ctx, drain.pool, drain.member, preflight)
    if drain.returned:
        pods = named("pod", [pod.key for pod in drain.returned])
        verb = "updating" if drain.pool.in_place else "removing"
        message = f"{verb} node {drain.node} with {pods}, which arrived after the cordon"
        ctx.record_event(drain.pool, EventReason.PODS_LEFT_ON_NODE, message, warning=True)


def warn_of_data_loss(ctx: PlanContext, pool: Pool, member: Member, preflight: Preflight) -> None:
    if claims := [volume.claim or "" for volume in preflight.local_data(member)]:
        message = (
            f"removing node {member.node_name or member.name} with the data of "
            f"{named('PersistentVolumeClaim', claims)}. "
            "Delete each claim and its pod, so that a new volume is made"
        )
        ctx.record_event(pool, EventReason.LOCAL_VOLUME_DISCARDED, message, warning=True)


def _update(ctx: PlanContext, drain: Drain, allowance: Allowance) -> None:
    node, update = drain.member.node, drain.member.update
    if node and update and _pdbs_allow_returned(ctx, drain, lambda pdb: pdb.allowed):
        has_pdbs = any(map(ctx.cluster.pdbs_of, drain.returned))
        drained = DrainedNode(
            name=node.name,
            token=update.attempt.token,
            returned_pods=frozenset(pod.uid for pod in drain.returned),
            nodes_ahead=allowance.nodes_ahead_of(drain.ticket) if has_pdbs else (),
        )
        create_job(ctx, drain.pool, node, update.attempt, drained)


def _remove(ctx: PlanContext, drain: Drain, allowance: Allowance) -> None:
    member = drain.member
    name = member.machine.id
    if member.machine.state is MachineState.DELETING:
        message = (
            f"The provider is still deleting machine {name}. Check the machine at the provider"
        )
        wait = Wait.blocked(Reason.PROVIDER_ERROR, message, Subject(node=drain.ticket.node))
        drain.pool.report.add(wait.timed(f"machine {name} to be deleted"))
        return
    # Pods may come back, or turn ready, after the removal has become irrevocable.
    if not _pdbs_allow_returned(ctx, drain, lambda pdb: pdb.allowed):
        return
    if not stop_daemon_pods(ctx, drain):
        return
    has_pdbs = any(map(ctx.cluster.pdbs_of, drain.returned))
    removal = Remove(
        group=member.group.name,
        machine=member.machine,
        node=member.node_name,
        node_uid=member.node.uid if member.node else None,
        returned_pods=frozenset(pod.uid for pod in (*drain.returned, *drain.unconfirmed)),
        nodes_ahead=allowance.nodes_ahead_of(drain.ticket) if has_pdbs else (),
    )
    if member.refusal or bounds_allow_removal(ctx, drain.pool, member.group):
        ctx.call_provider(drain.pool, removal, f"machine {name} to be removed")
