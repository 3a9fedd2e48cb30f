"""Which old nodes get a NoSchedule taint, so that an evicted gang does not restart on them.

A taint keeps every pod off. So it comes off a node that another pod needs, even if the gang may
then restart twice.
"""

from itertools import islice

from nodepoolset.api.status import Step
from nodepoolset.rollout.drain.drain import STALLS_AFTER, Drain
from nodepoolset.rollout.drain.gang_moves import LOOK_AGAIN_AFTER, GangMove
from nodepoolset.rollout.drain.ordering import gets_a_node
from nodepoolset.rollout.drain.room import has_room_for
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import brings_a_node
from nodepoolset.rollout.model.peers import DrainState
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.workload import GANG_MOVING, Node, Pod, could_host

# The longest that another pod waits for a node that is on its way.
_MAX_WAIT_FOR_A_NODE = 300.0
# Bounds the cost of a pass.
_MAX_PENDING_PODS = 20


def nodes_closed_to_gangs(ctx: PlanContext, drains: list[Drain], due: list[GangMove]) -> set[str]:
    cluster = ctx.cluster
    moving = [pod for move in due for pod in move.pods]
    moving += (pod for d in drains for pod in d.terminating if pod.gang and d.member.outdated)
    # Between its eviction and its restart a gang may have no pods. Only the taint then shows it.
    if not (moving or any(_replaces_its_last_nodes(pool, drains) for pool in ctx.pools)):
        return set()
    active = (pool for pool in ctx.pools if not pool.observed.frozen)
    old = [m.node for pool in active for m in pool.members if m.outdated and m.node]
    if not (moving or any(GANG_MOVING in node.taints for node in old)):
        return set()
    ctx.set_timer(ctx.now + LOOK_AGAIN_AFTER)
    moving += (pod for pod in cluster.unbound_pods.values() if pod.gang)
    kinds = list({(pod.placement, *pod.requests.items()): pod for pod in moving}.values())
    closed = [
        node
        for node in old
        if GANG_MOVING in node.taints or any(could_host(node, pod.placement) for pod in kinds)
    ]
    return {node.name for node in closed} - _needed_by_others(ctx, closed, kinds)


def _replaces_its_last_nodes(pool: Pool, drains: list[Drain]) -> bool:
    """Units leave last, so this lasts from a gang's eviction until its nodes are replaced."""
    if not (pool.ledger.slot or pool.has_outdated) or pool.held or pool.ledger.soak_since:
        return False
    if any(m.outdated and m.staying and not m.in_unit for m in pool.members):
        return False
    own = (each for each in drains if each.pool is pool and each.ticket.step is Step.DRAINING)
    return any(map(brings_a_node, pool.tickets)) or any(
        each.state is DrainState.MOVING and not each.member.in_unit for each in own
    )


def _needed_by_others(ctx: PlanContext, closed: list[Node], gang_pods: list[Pod]) -> set[str]:
    """The nodes with room for an unschedulable pod. Those that also fit a gang pod open later."""
    cluster, needed = ctx.cluster, set[str]()

    def takes(node: Node, pod: Pod) -> bool:
        placement = cluster.volumes.placement_of(pod)
        return could_host(node, placement) and has_room_for(cluster, node, pod)

    pending = (pod for pod in cluster.unbound_pods.values() if pod.unschedulable and not pod.gang)
    patience = _MAX_WAIT_FOR_A_NODE if gets_a_node(ctx) else STALLS_AFTER
    kinds = {pod.workload or pod.uid: pod for pod in sorted(pending, key=lambda p: -p.created)}
    for pod in islice(kinds.values(), _MAX_PENDING_PODS):
        hosts = [node for node in closed if not node.unschedulable and takes(node, pod)]
        waited = ctx.now >= pod.created + patience
        needed.update(n.name for n in hosts if waited or not any(takes(n, g) for g in gang_pods))
    return needed
