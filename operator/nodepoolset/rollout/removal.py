"""The end of a drain: volumes detach, the ticket becomes irrevocable, and the machine goes."""

from collections import Counter

from nodepoolset.api.status import Blocker, Reason, Step
from nodepoolset.rollout.actions import Remove
from nodepoolset.rollout.autoscaling import may_shrink
from nodepoolset.rollout.blue_green import kept_for_soak
from nodepoolset.rollout.drain import Drain
from nodepoolset.rollout.evictions import Allowance
from nodepoolset.rollout.fit import could_host
from nodepoolset.rollout.marks import is_cordoned
from nodepoolset.rollout.obstacles import about
from nodepoolset.rollout.provider import MachineState
from nodepoolset.rollout.state import Pool, Rollout, amended
from nodepoolset.rollout.words import named

# A DaemonSet's volume never detaches, so the wait has an end.
VOLUME_WAIT = 120.0


def remove_drained(
    rollout: Rollout, drains: list[Drain], allowance: Allowance, short: set[Pool]
) -> None:
    """The pools in `short` await an uncordon, and give up no machine before it."""
    soaking = kept_for_soak(rollout, drains)
    for drain in drains:
        node = drain.member.node
        _notice_progress(rollout, drain)
        if drain.pods_left or drain in soaking or (node and not is_cordoned(rollout, node)):
            continue
        due = drain.ticket.step is Step.DRAINING and drain.pool not in short
        if due and may_remove(rollout, drain, allowance):
            drain.member.ticket = amended(drain.ticket, step=Step.REMOVING)
            rollout.progressed(drain.pool)
            if drain.returned:
                pods = named("pod", [pod.key for pod in drain.returned])
                message = f"removing node {drain.node} under {pods}, which came after its cordon"
                rollout.note(drain.pool, "PodsLeftOnNode", message, warning=True)
        if drain.ticket.step is Step.REMOVING:
            _remove(rollout, drain)


def may_remove(rollout: Rollout, drain: Drain, allowance: Allowance) -> bool:
    return _volumes_detached(rollout, drain) and _budgets_cover_returned(rollout, drain, allowance)


def _notice_progress(rollout: Rollout, drain: Drain) -> None:
    """Each pod that leaves is progress, recorded only often enough to keep the deadline away."""
    left, fewest = len(drain.pods_left), drain.ticket.pods_left
    if fewest is None or left >= fewest:
        return
    if rollout.clock_is_stale(drain.pool) or drain.ticket.vain_waits:
        drain.member.ticket = amended(drain.ticket, pods_left=left, vain_waits=None)
        rollout.progressed(drain.pool)


def _volumes_detached(rollout: Rollout, drain: Drain) -> bool:
    node = drain.member.node
    if node is None or not node.volumes:
        return True
    since = drain.ticket.empty_since or rollout.now
    drain.member.ticket = amended(drain.ticket, empty_since=since)
    if rollout.passed(since + VOLUME_WAIT):
        message = f"node {node.name} still has {named('volume', node.volumes)}; removing it anyway"
        rollout.note(drain.pool, "VolumeWaitExpired", message, warning=True)
        return True
    message = (
        f"Node {node.name} is drained, but still has {named('volume', node.volumes)} attached. "
        f"Its machine goes after {VOLUME_WAIT:.0f} s at most; if this recurs, see the CSI driver"
    )
    drain.pool.blockers.append(
        Blocker(reason=Reason.VOLUME_ATTACHED, message=message, node=node.name)
    )
    return False


def _budgets_cover_returned(rollout: Rollout, drain: Drain, allowance: Allowance) -> bool:
    cluster = rollout.cluster
    charges = [(p, budget) for p in drain.returned if p.healthy for budget in cluster.budgets_of(p)]
    needs = Counter(budget.key for _, budget in charges)
    for pod, budget in charges:
        if allowance.left(budget) < needs[budget.key]:
            message = (
                "tolerates the cordon and came back after an eviction, and removing the machine "
                f"under it would break PodDisruptionBudget {budget.key}. Narrow its tolerations, "
                "or relax the budget"
            )
            drain.pool.blockers.append(about(pod, Reason.POD_RETURNS, message, budget))
            _evict_again_for_a_new_node(rollout, drain)
            return False
    for _, budget in charges:
        allowance.spend(budget)
    return True


def _evict_again_for_a_new_node(rollout: Rollout, drain: Drain) -> None:
    """A pod may have come back only because it had no other node at the time."""
    nodes = [node for node in rollout.cluster.nodes.values() if not node.unschedulable]
    again = [
        pod.uid
        for pod in drain.returned
        if any(
            pod.created < node.conditions.get("Ready", 0) <= rollout.now
            and could_host(node, pod.placement)
            for node in nodes
        )
    ]
    if again:
        drain.member.ticket = amended(drain.ticket, residents=sorted(again))


def _remove(rollout: Rollout, drain: Drain) -> None:
    member = drain.member
    name = member.machine.id
    if member.machine.state is MachineState.DELETING:
        message = f"The provider has yet to finish deleting machine {name}. Look at it there"
        blocker = Blocker(reason=Reason.PROVIDER_ERROR, message=message, node=drain.ticket.node)
        drain.pool.delay(f"machine {name} to go", blocker)
        return
    removal = Remove(
        group=member.group.name,
        machine=member.machine,
        node=member.node.name if member.node else drain.ticket.node,
        node_uid=member.node.uid if member.node else None,
        spared=frozenset(pod.uid for pod in drain.returned),
    )
    if member.refusal or may_shrink(drain.pool, member.group):
        rollout.call(drain.pool, removal, f"machine {name} to be removed")
