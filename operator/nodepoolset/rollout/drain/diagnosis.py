"""Explains what a drain is waiting for, from the node down to the cause, and how to fix it."""

from nodepoolset.api.status import Reason
from nodepoolset.rollout.drain.drain import Drain
from nodepoolset.rollout.drain.pinned import node_awaited_by, wait_for_node_of
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.text import named, quoted
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason
from nodepoolset.rollout.model.workload import PDB, Placement, Pod

# A replacement pod that is ready sooner than this is not worth a blocker.
_SLOW_AFTER = 5.0


def report_pdb_wait(ctx: PlanContext, drain: Drain, pod: Pod, pdb: PDB) -> None:
    unready = ctx.cluster.unready_under(pdb)
    for each in unready:
        if node := node_awaited_by(ctx, each):
            drain.pool.report.add(wait_for_node_of(each, node, drain.node))
            return
    message = f"waits for PodDisruptionBudget {pdb.key}, {_why_none(ctx, drain.pool, pdb, unready)}"
    wait = Wait.blocked_by_pod(Reason.POD_DISRUPTION_BUDGET, pod, message, pdb)
    if not any(p.trouble or ctx.set_timer(p.changed + _SLOW_AFTER).expired for p in unready):
        wait = wait.timed(
            f"PodDisruptionBudget {pdb.key} to allow evicting pod {pod.key} from {pod.node}"
        )
    drain.pool.report.add(wait)


def _why_none(ctx: PlanContext, pool: Pool, pdb: PDB, unready: list[Pod]) -> str:
    """Why the PDB allows no disruptions."""
    if not pdb.current:
        return "whose status is out of date. If that lasts, look at the kube-controller-manager"
    start = f"which allows no disruptions ({pdb.healthy} pods healthy, {pdb.desired} required)"
    if pending := next((pod for pod in unready if pod.unschedulable), None):
        advice = _how_to_reach_volume(ctx, pending) or _how_to_make_room(pool, pending)
        return (
            f"{start} because the replacement {pending.key} is Pending. "
            f'The scheduler says: "{quoted(pending.trouble)}". {advice}'
        )
    if failing := [pod for pod in unready if pod.trouble]:
        policy = ""
        if not pdb.always_allows_unhealthy:
            policy = (
                ", or set unhealthyPodEvictionPolicy: AlwaysAllow to let failing pods be evicted"
            )
        return (
            f"{start} because of failing {named('pod', [pod.key for pod in failing])} "
            f"({quoted(failing[0].trouble)}). Fix the workload{policy}"
        )
    nodes = ((pod, ctx.cluster.nodes.get(pod.node or "")) for pod in unready)
    if cut_off := next((pod for pod, node in nodes if node and not node.ready), None):
        return (
            f"{start} because pod {cut_off.key} is on node {cut_off.node}, which is not Ready. "
            "Repair that node, or delete its machine at the provider"
        )
    if unready:
        return (
            f"{start} until {named('pod', [pod.key for pod in unready])} turns Ready. It may only "
            "be slow to start. If this lasts, look at its readiness probe"
        )
    return f"{start} until a replacement pod exists. If none comes, look at the workload's Events"


def _how_to_reach_volume(ctx: PlanContext, pod: Pod) -> str | None:
    nodes = ctx.cluster.nodes.values()
    for volume in ctx.cluster.volumes.of(pod):
        if volume.terms is not None:
            placement = Placement(volume.terms)
            if not any(placement.allows(node.name, node.labels, ()) for node in nodes):
                return (
                    f"Its PersistentVolumeClaim {volume.claim} is on volume {volume.name}, whose "
                    "node affinity matches no node. Add a node that it matches, or, if its data is "
                    "lost, delete the claim and the pod"
                )
    return None


def _how_to_make_room(pool: Pool, pod: Pod) -> str:
    if pool.desired is None:
        return "Move or delete the workload, relax the PDB, or set deletionPolicy: Orphan"
    if pool.in_place:
        return "Make room for it: add a node, or relax the PDB so that it may wait for this one"
    if not pool.rolling_out:
        return "Make room for it: add nodes to another pool, or shrink this pool less"
    if any(not spread.honors_taints for spread in pod.constraints.spreads):
        return (
            "Make room for it. Its topology spread constraint still counts a cordoned node as a "
            "domain: set nodeTaintsPolicy: Honor on the constraint, or relax the PDB"
        )
    updated = sum(member.staying and not member.outdated for member in pool.members)
    field = "maxSurge" if updated < pool.ledger.replicas else "replicas"
    return (
        f"Make room for it: raise {field}, add nodes to another pool, or list a new pool before "
        "this one"
    )


def report_terminating_pods(drain: Drain) -> None:
    """A pod gets its whole grace period, however short the progress deadline is."""
    if drain.terminating:
        pods = named("pod", [pod.key for pod in drain.terminating])
        waiting_for = f"{pods} on node {drain.node} to terminate"
        subject = Subject(node=drain.node)
        drain.pool.report.add(Wait.expected(WaitReason.GRACE_PERIOD, waiting_for, subject))
