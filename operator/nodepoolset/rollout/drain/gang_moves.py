"""Evicts all of a gang's pods in one pass, once nothing would keep any of them back."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from nodepoolset.api.status import Reason, Step
from nodepoolset.rollout.drain.allowance import Allowance
from nodepoolset.rollout.drain.drain import STALLS_AFTER, Drain
from nodepoolset.rollout.drain.last_replica import has_just_lost_a_pod
from nodepoolset.rollout.model.actions import Evict
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.gangs import LEADER_WORKER_SET_LABEL, OPT_OUT, linked
from nodepoolset.rollout.model.member import IRREVOCABLE
from nodepoolset.rollout.model.text import listed
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason
from nodepoolset.rollout.model.workload import Pod

# No trigger follows the pods of other groups, or those that a gang's taint keeps Pending.
LOOK_AGAIN_AFTER = 5.0
_REPLICATED = ("/Deployment/", "/StatefulSet/")


@dataclass(slots=True, eq=False)
class GangMove:
    gang: str
    drains: list[Drain] = field(default_factory=list)
    pods: list[Pod] = field(default_factory=list)
    """Those that are still to be evicted."""


def moves_with_gang(ctx: PlanContext, drain: Drain, pod: Pod) -> bool:
    """On a node that is not Ready, the pod has already broken its gang."""
    if not ctx.cluster.gangs.has(pod) or ctx.tearing_down:
        return False
    node = drain.member.node
    return node is not None and node.ready and drain.ticket.step not in IRREVOCABLE


def units_of(ctx: PlanContext, drains: list[Drain]) -> list[list[Drain]]:
    """The drains that gangs link. Once its gang pods are evicted, a drain is an ordinary one."""
    if not ctx.cluster.gangs:
        return []
    return linked(
        {
            d: {p.gang for p in (*d.to_evict, *d.not_evictable) if moves_with_gang(ctx, d, p)}
            for d in drains
        }
    )


def disruptions_of(ctx: PlanContext, gang: str) -> Counter[str]:
    """By PDB. The gang's pods on nodes that stay count too, because they restart with it."""
    cluster = ctx.cluster
    pods = cluster.gangs.pods_of(gang)
    return Counter(pdb.key for pod in pods for pdb in cluster.pdbs_charging(pod))


def due_moves(ctx: PlanContext, drains: list[Drain]) -> list[GangMove]:
    """The gangs that may be evicted as soon as the nodes are patched. The others get a wait."""
    units = units_of(ctx, drains)
    if not units:
        return []
    due, allowance = list[GangMove](), Allowance(ctx, drains)
    for unit in units:
        # Evicting the gang would gain nothing while one of its nodes cannot be replaced.
        if held := next(filter(_is_held, unit), None):
            _report_held(unit, held)
            _report_lack_of_room(ctx, unit, held)
            continue
        for move in _moves_of(ctx, unit):
            if wait := _wait_for_group(ctx, move, allowance) or _wait_for_pdb(ctx, move, allowance):
                for pool in {drain.pool for drain in move.drains}:
                    pool.report.add(wait)
            else:
                due.append(move)
                _use_disruptions(ctx, move, allowance)
    return due


def evict_gangs(ctx: PlanContext, moves: list[GangMove], allowance: Allowance) -> None:
    for move in moves:
        for pod in move.pods:
            ctx.request(Evict.of(pod, ctx.cluster.pdb_to_ask(pod)))
        _use_disruptions(ctx, move, allowance)


def _is_held(drain: Drain) -> bool:
    blocked = drain.holds_data or bool(drain.not_evictable) or _would_strand_a_gang(drain)
    return blocked or drain.ticket.step is Step.WAITING or drain.pool.observed.frozen


def _would_strand_a_gang(drain: Drain) -> bool:
    """With no surge node, a gang is down until this node is replaced, and a replica prevents that.

    The pod of another controller may be a per-node helper, which waits for the gang to leave.
    """
    blocked = {wait.subject.pod for wait in drain.waits}
    return not drain.member.has_surge_node and any(
        pod.key in blocked and not pod.gang and any(kind in pod.workload for kind in _REPLICATED)
        for pod in drain.to_evict
    )


def _report_held(unit: list[Drain], held: Drain) -> None:
    """That node's own pool says what holds it."""
    for pool in {drain.pool for drain in unit} - {held.pool}:
        waiting_for = f"node {held.node} of pool {held.pool.name}, which shares a gang"
        pool.report.add(Wait.expected(WaitReason.GANG, waiting_for))


def _report_lack_of_room(ctx: PlanContext, unit: list[Drain], held: Drain) -> None:
    """No node of a unit gives way to another, so only a node from outside can end this wait."""
    pending = (
        p for p in held.unschedulable_pods if ctx.set_timer(p.changed + STALLS_AFTER).expired
    )
    if len(unit) > 1 and (pod := next(pending, None)) and (moves := _moves_of(ctx, unit)):
        gangs = listed([move.gang for move in moves])
        message = (
            f"To restart {gangs} only once, {len(unit)} nodes are cordoned together, and pod "
            f"{pod.key} has no room on any other. Add a node, or raise maxSurge. {OPT_OUT}"
        )
        subject = Subject(held.node, pod.key)
        held.pool.report.add(Wait.blocked(Reason.GANG_TOO_LARGE, message, subject))


def _moves_of(ctx: PlanContext, unit: list[Drain]) -> list[GangMove]:
    pods = defaultdict[str, list[Pod]](list)
    for drain in unit:
        for pod in drain.to_evict:
            if moves_with_gang(ctx, drain, pod):
                pods[pod.gang].append(pod)
    return [GangMove(gang, unit, pods[gang]) for gang in sorted(pods)]


def _use_disruptions(ctx: PlanContext, move: GangMove, allowance: Allowance) -> None:
    for pod in ctx.cluster.gangs.pods_of(move.gang):
        if not (pod.terminating or allowance.is_disrupted(pod)):
            allowance.use(pod, ctx.cluster.pdb_to_ask(pod))


def _wait_for_pdb(ctx: PlanContext, move: GangMove, allowance: Allowance) -> Wait | None:
    cluster = ctx.cluster
    pods = [pod for pod in cluster.gangs.pods_of(move.gang) if not allowance.is_disrupted(pod)]
    needs = Counter(pdb.key for pod in pods for pdb in cluster.pdbs_charging(pod))
    for key, count in sorted(needs.items()):
        if allowance.left(pdb := cluster.pdbs[key]) < count:
            message = (
                f"The pods of {move.gang} are evicted together, which takes {count} disruptions "
                f"of PodDisruptionBudget {key}, and it allows {pdb.allowed}. Make its other pods "
                f"ready, or relax it. {OPT_OUT}"
            )
            subject = Subject(node=move.pods[0].node, pod=move.pods[0].key, pdb=key)
            wait = Wait.blocked(Reason.POD_DISRUPTION_BUDGET, message, subject)
            return wait.timed(f"PodDisruptionBudget {key} to allow all of {move.gang}")
    return None


def _wait_for_group(ctx: PlanContext, move: GangMove, allowance: Allowance) -> Wait | None:
    """The groups of a LeaderWorkerSet move one at a time. One that is down has nothing to lose."""
    first, own = move.pods[0], ctx.cluster.gangs.pods_of(move.gang)
    if LEADER_WORKER_SET_LABEL not in first.labels or not all(_is_up(p, allowance) for p in own):
        return None
    if other := next(_restarting_groups(ctx, move, allowance), None):
        ctx.set_timer(ctx.now + LOOK_AGAIN_AFTER)
        message = (
            f"The pods of {move.gang} are not evicted until {other} is ready, so that one group "
            f"moves at a time. Make it ready, or raise maxSurge if it has no room. {OPT_OUT}"
        )
        wait = Wait.blocked(Reason.GANG_TOO_LARGE, message, Subject(first.node, first.key))
        return wait.timed(f"{other} to be ready, before {move.gang} moves")
    return None


def _restarting_groups(ctx: PlanContext, move: GangMove, allowance: Allowance) -> Iterator[str]:
    def owner(pod: Pod) -> tuple[str, str | None]:
        return pod.namespace, pod.labels.get(LEADER_WORKER_SET_LABEL)

    gangs, own = ctx.cluster.gangs, ctx.cluster.gangs.pods_of(move.gang)
    began = min(drain.ticket.since for drain in move.drains)
    rollouts = (drain.pool.ledger.rollout for drain in move.drains)
    began = min([began, *(each.started for each in rollouts if each and each.started)]) // 1
    for name, by_uid in sorted(gangs.by_name.items()):
        pods = by_uid.values()
        if name != move.gang and owner(next(iter(pods))) == owner(move.pods[0]):
            stopping = any(pod.terminating or allowance.is_disrupted(pod) for pod in pods)
            # A leader can be ready before its workers exist.
            starting = len(pods) < len(own) or not all(pod.ready for pod in pods)
            if stopping or (starting and any(pod.created >= began for pod in pods)):
                yield name
    # For a moment a group has no pod at all. The leaders of all groups share one StatefulSet.
    if any(has_just_lost_a_pod(ctx, pod.workload) for pod in own):
        yield "the group that has just stopped"


def _is_up(pod: Pod, allowance: Allowance) -> bool:
    return pod.healthy and not allowance.is_disrupted(pod)
