"""Which drains have their node cordoned, so that they never block each other."""

from nodepoolset.api.status import Step
from nodepoolset.rollout.drain import Drain, Pace
from nodepoolset.rollout.fit import could_host
from nodepoolset.rollout.state import Pool, Rollout, amended
from nodepoolset.rollout.workload import CORDON

# Time for the scheduler to find a place, once a pod that was in the way has ended.
_GIVE_WAY_AFTER = 5.0
# With too little room for any of them, drains would take turns for ever, evicting at each.
_MOST_VAIN_WAITS = 2


def take_turns(rollout: Rollout, drains: list[Drain], short: set[Pool]) -> None:
    """`drains` is in order of rank. The pools in `short` await an uncordon."""
    by_token = {drain.ticket.token: drain for drain in drains}
    starving: list[Drain] = []
    for drain in drains:
        if drain.ticket.step is Step.WAITING and drain.pool in short:
            _wait(drain, "a node that is to stay to be uncordoned")
        elif drain.ticket.step is not Step.REMOVING:
            _take_turn(
                rollout, drain, drains, starving, by_token.get(drain.ticket.gave_way_to or "")
            )
        if drain.ticket.step is not Step.WAITING and _is_starving(rollout, drain):
            starving.append(drain)


def _take_turn(
    rollout: Rollout,
    drain: Drain,
    drains: list[Drain],
    starving: list[Drain],
    favoured: Drain | None,
) -> None:
    waiting = drain.ticket.step is Step.WAITING
    if waiting and favoured and still_gives_way(drain, favoured):
        _wait(drain, f"the drain of node {favoured.node} to end, which needs the room")
    elif needy := next((other for other in starving if must_give_way(drain, other)), None):
        drain.member.ticket = amended(
            drain.ticket, step=Step.WAITING, gave_way_to=needy.ticket.token
        )
        _wait(drain, f"the drain of node {needy.node} to end, which needs the room")
        if not waiting:
            message = f"uncordoning node {drain.node}: the drain of {needy.node} needs the room"
            rollout.note(drain.pool, "DrainGaveWay", message)
    elif waiting and (rival := next((other for other in drains if must_queue(drain, other)), None)):
        budget = min(rival.claims & drain.budgets.keys())
        _wait(
            drain, f"the drain of node {rival.node}, which has PodDisruptionBudget {budget} first"
        )
    elif waiting and awaits_room(rollout, drain, drains):
        _wait(drain, f"a node for pod {drain.homeless[0].key}, before another is cordoned")
    elif waiting:
        if favoured and favoured.ticket.step is Step.DRAINING:
            waits = (drain.ticket.vain_waits or 0) + 1
            drain.member.ticket = amended(drain.ticket, vain_waits=waits)
        _begin(rollout, drain)


def must_queue(drain: Drain, other: Drain) -> bool:
    """Without spare room, a node is not cordoned while it shares a budget with a running drain."""
    under_way = other.ticket.step is not Step.WAITING and not other.pool.frozen
    return under_way and not drain.member.backed and not other.claims.isdisjoint(drain.budgets)


def awaits_room(rollout: Rollout, drain: Drain, drains: list[Drain]) -> bool:
    """Pods that an earlier drain left with no node keep its budget shut, and a node is coming."""
    if drain.member.backed or not drain.homeless:
        return False
    return any(map(_gets_a_node, rollout.pools)) or any(
        other.ticket.step is Step.DRAINING and not other.pods_left and not other.returned
        for other in drains
    )


def _gets_a_node(pool: Pool) -> bool:
    steps = (Step.REMOVING, Step.GROWING, Step.BOOTING)
    return any(ticket.step in steps and not ticket.held_since for ticket in pool.tickets)


def must_give_way(drain: Drain, starving: Drain) -> bool:
    node = drain.member.node
    if node is None or not node.ready or not (drain.to_evict or drain.obstructed):
        return False
    # Having once waited for it in vain, it does not again: its own pods would go to and fro.
    if drain.ticket.gave_way_to == starving.ticket.token and starving.pace > Pace.MOVING:
        return drain.pace > Pace.MOVING and drain.ticket.step is Step.WAITING
    return any(could_host(node, pod.placement) for pod in starving.homeless)


def still_gives_way(drain: Drain, favoured: Drain) -> bool:
    """It stays uncordoned until the other ends, unless that one turns out to go nowhere."""
    if favoured.homeless:
        in_vain = favoured.pace > drain.pace and (drain.ticket.vain_waits or 0) < _MOST_VAIN_WAITS
    else:
        in_vain = favoured.pace is Pace.BLOCKED
    # To cordon again would evict the very pod that the other waits for.
    hosts = drain.node in favoured.starting_on
    return favoured.ticket.step is Step.DRAINING and (hosts or not in_vain)


def _is_starving(rollout: Rollout, drain: Drain) -> bool:
    return any(rollout.passed(pod.changed + _GIVE_WAY_AFTER) for pod in drain.homeless)


def _wait(drain: Drain, reason: str) -> None:
    drain.pool.excuses.append(reason)


def _begin(rollout: Rollout, drain: Drain) -> None:
    pods = [*drain.pods_left, *drain.returned]
    drain.to_evict += drain.returned
    drain.returned = []
    drain.member.ticket = amended(
        drain.ticket,
        step=Step.DRAINING,
        residents=sorted(pod.uid for pod in pods if pod.placement.tolerates(CORDON)),
        pods_left=len(pods) if drain.ticket.pods_left is None else drain.ticket.pods_left,
    )
    rollout.note(drain.pool, "DrainStarted", f"cordoning and draining node {drain.node}")
