"""Which drains have their node cordoned now, and which wait, so that they never deadlock.

The order covers the drains of every set on the cluster. Each set decides only about its own.
"""

from collections import Counter
from functools import cached_property

from nodepoolset.api import names
from nodepoolset.api.gates import HookPoint
from nodepoolset.api.status import Reason, Step
from nodepoolset.rollout.drain.control_plane import why_control_plane_needs
from nodepoolset.rollout.drain.drain import Drain
from nodepoolset.rollout.drain.gang_moves import units_of
from nodepoolset.rollout.drain.pinned import pinned_workloads, wait_for_node_of
from nodepoolset.rollout.drain.room import Room, has_room_for
from nodepoolset.rollout.drain.scarce_room import pods_that_must_run
from nodepoolset.rollout.drain.update_jobs import why_job_cannot_run
from nodepoolset.rollout.gates.checks import checks_hold
from nodepoolset.rollout.gates.hook_cleanup import end_drain_attempt
from nodepoolset.rollout.gates.hooks import run_drain_hooks
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.member import IRREVOCABLE, brings_a_node
from nodepoolset.rollout.model.peers import DrainState, DrainSummary
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.waits import Subject, Wait, WaitReason
from nodepoolset.rollout.model.workload import CORDON, Pod, could_host

# With too little room for any of them, drains would take turns for ever and evict at each turn.
_MAX_WASTED_WAITS = 2
# A drain's ticket lists the pods that tolerate a cordon, and each UID takes 40 bytes of status.
_MAX_RESIDENTS = 5000
# Bounds the cost of a pass.
_MAX_FORECASTS = 5


def order_drains(ctx: PlanContext, drains: list[Drain], awaiting_uncordon: set[Pool]) -> None:
    """`drains` is in order of rank."""
    if drains:
        ordering = _Ordering(ctx, drains)
        units = {drain: unit for unit in units_of(ctx, drains) for drain in unit}
        for drain in sorted(drains, key=ordering.would_leave_pods_pending):
            unit = units.get(drain, [drain])
            if drain is unit[0] and drain.ticket.step not in IRREVOCABLE:
                ordering.start_or_wait(unit, awaiting_uncordon, gang=drain in units)


def gets_a_node(ctx: PlanContext) -> bool:
    """Whether the set has a machine coming, or is removing one to make room for another."""
    return any(brings_a_node(t) and not t.held_since for pool in ctx.pools for t in pool.tickets)


class _Ordering:
    def __init__(self, ctx: PlanContext, drains: list[Drain]) -> None:
        self._ctx = ctx
        self._drains = drains
        self._short_of_room: dict[Pool, Pod] = {}
        self._forecasts_left = _MAX_FORECASTS
        self._peers = ctx.snapshot.peers()
        summaries = [drain.summary(ctx) for drain in drains]
        summaries += (summary for peer in self._peers for summary in peer.drains)
        self._by_token = {s.rank.token: s for s in sorted(summaries, key=lambda s: s.rank)}
        self._residents = sum(len(drain.ticket.residents or ()) for drain in drains)

    def would_leave_pods_pending(self, drain: Drain) -> bool:
        """Such a drain starts last. The others' pods and new nodes may make room for its own."""
        if drain.ticket.step is not Step.WAITING or drain.member.has_surge_node:
            return False
        if drain.holds_data or self._forecasts_left <= 0:
            return False
        self._forecasts_left -= 1
        room = Room(self._ctx, self._drains)
        return not all(map(room.may_have_room, pods_that_must_run(self._ctx, drain)))

    def start_or_wait(self, unit: list[Drain], awaiting_uncordon: set[Pool], *, gang: bool) -> None:
        """The drains of a unit start together or not at all. Without a gang it has one drain."""
        steps = {drain: drain.ticket.step for drain in unit}
        waiting = [drain for drain in unit if steps[drain] is Step.WAITING]
        free = [d for d in unit if self._is_free(d, unit, awaiting_uncordon, gang=gang)]
        # The hooks of all its nodes run at the same time, so this list is not cut short.
        if len(free) == len(unit) and all([_passes_its_gates(self._ctx, d) for d in waiting]):  # noqa: C419
            for drain in waiting:
                self._start(drain)
        elif gang:
            for drain in (each for each in waiting if each in free and len(free) < len(unit)):
                _wait(drain, WaitReason.GANG, "the other nodes of a gang, to drain them together")
        for drain in (each for each in unit if each.ticket.step is not steps[each]):
            self._by_token[drain.ticket.token] = summary = drain.summary(self._ctx)
            if summary.moves_pods:
                self._room.expect_drain(drain.node)

    def _is_free(
        self, drain: Drain, unit: list[Drain], awaiting_uncordon: set[Pool], *, gang: bool
    ) -> bool:
        """Whether the node may be, or stay, cordoned. If not, it waits."""
        ctx, rank, own = self._ctx, drain.rank, {each.ticket.token for each in unit}
        others = self._by_token.values()
        waiting = drain.ticket.step is Step.WAITING
        gave_way_to = self._by_token.get(drain.ticket.gave_way_to or "")
        starving = (e for e in others if e.starving and e.rank < rank and e.rank.token not in own)
        ahead = (e for e in others if must_queue(drain, e) and e.rank.token not in own)
        if waiting and drain.pool in awaiting_uncordon:
            _wait(drain, WaitReason.UNCORDON, "the uncordon of a node whose drain was undone")
        elif drain.holds_data:
            tickets.suspend_drain(drain.member)
            end_drain_attempt(drain.pool, drain.member)
        elif (
            waiting
            and gave_way_to
            and gave_way_to.rank.token not in own
            and still_gives_way(drain, gave_way_to)
        ):
            _wait_for_end_of(ctx, gave_way_to, drain)
        elif other := next((each for each in starving if must_give_way(ctx, drain, each)), None):
            tickets.give_way(drain.member, to=other.rank.token)
            _wait_for_end_of(ctx, other, drain)
            if not waiting:
                message = f"uncordoning node {drain.node}: the pods of {other.node} need the room"
                ctx.record_event(drain.pool, EventReason.DRAIN_GAVE_WAY, message)
        elif not waiting:
            return True
        elif waiting_for := drain.member.spare_capacity_awaits:
            drain.pool.report.add(Wait.expected(WaitReason.SPARE_CAPACITY, waiting_for))
        elif wait := self._why_not_in_place(drain):
            drain.pool.report.add(wait)
        elif first := next(ahead, None):
            wait_for_claim(ctx, drain, first, min(first.claims & drain.needed_pdbs.keys()))
        elif gang and _may_get_a_surge_node(drain):
            _wait(drain, WaitReason.GANG, "the new nodes on which a gang will restart")
        elif not gang and (pod := self._pod_that_lacks_room(drain)):
            self._wait_for_room(drain, pod)
        elif self._residents >= _MAX_RESIDENTS:
            _wait(drain, WaitReason.STATUS_SIZE, "other drains to finish, to keep status small")
        else:
            return True
        return False

    def _why_not_in_place(self, drain: Drain) -> Wait | None:
        ctx, node = self._ctx, drain.member.node
        if drain.awaits_node and not drain.member.has_surge_node:
            return wait_for_node_of(*drain.awaits_node, drain.node)
        if not (drain.pool.in_place and node):
            return None
        taken = {each.node for each in self._by_token.values() if each.step is not Step.WAITING}
        return why_job_cannot_run(ctx, drain.pool, node) or why_control_plane_needs(
            ctx, node, taken
        )

    def _pod_that_lacks_room(self, drain: Drain) -> Pod | None:
        """Where room is short, a drain with no surge node waits for the nodes that are in flight.

        Its pods would otherwise compete with theirs, and could leave a PDB without room for good.
        """
        if drain.member.has_surge_node:
            return None
        if drain.unschedulable_pods and self._a_node_is_coming:
            return drain.unschedulable_pods[0]
        busy = self._a_node_is_coming or any(each.moves_pods for each in self._by_token.values())
        # An autoscaler makes room only once a pod is Pending.
        if not busy or drain.pool.autoscaled:
            return None
        # To bound the cost of a pass, one such pod holds back the rest of its pool's queue.
        if pod := self._short_of_room.get(drain.pool) or self._place_pods(drain):
            self._short_of_room[drain.pool] = pod
        return pod

    def _wait_for_room(self, drain: Drain, pod: Pod) -> None:
        waiting_for = f"a node for pod {pod.key}, before another node is cordoned"
        if stuck := self._stuck_set_that_holds_the_room:
            message = (
                f"Node {drain.node} is not cordoned, because pod {pod.key} has no room until "
                f"NodePoolSet {stuck} has replaced a node. That set is Stuck. Resolve its "
                "blockers, add a node, or raise maxSurge"
            )
            subject = Subject(node=drain.node, pod=pod.key)
            wait = Wait.blocked(Reason.POD_WOULD_NOT_FIT, message, subject)
            drain.pool.report.add(wait.timed(waiting_for))
        else:
            _wait(drain, WaitReason.ROOM_FOR_POD, waiting_for)

    @cached_property
    def _stuck_set_that_holds_the_room(self) -> str:
        """Empty while this set, or one that is not Stuck, has a node or pods in flight."""
        uid = self._ctx.resource.metadata.uid
        own = (each for each in self._by_token.values() if each.set_uid == uid)
        if gets_a_node(self._ctx) or any(map(_in_flight, own)):
            return ""
        busy = (
            peer for peer in self._peers if peer.gets_a_node or any(map(_in_flight, peer.drains))
        )
        return min((peer.stuck for peer in busy), default="")

    def _place_pods(self, drain: Drain) -> Pod | None:
        """Returns a pod that would take another drain's room, or whose PDB needs it to run."""
        cluster, room = self._ctx.cluster, self._room
        contested = room.nodes_in_demand()
        unplaced = [pod for pod in drain.to_evict if not room.may_have_room(pod)]
        pending = Counter(pdb.key for pod in unplaced for pdb in cluster.pdbs_of(pod))
        for pod in unplaced:
            # The last pods to leave may stay Pending, as many as the PDB allows.
            pdbs = cluster.pdbs_charging(pod)
            must_run = pod.uid in drain.surging or any(pending[b.key] > b.allowed for b in pdbs)
            if must_run or room.fits_on(pod, contested):
                return pod
        return None

    @cached_property
    def _a_node_is_coming(self) -> bool:
        return (
            gets_a_node(self._ctx)
            or any(peer.gets_a_node for peer in self._peers)
            or any(map(_is_drained, self._by_token.values()))
        )

    @cached_property
    def _room(self) -> Room:
        room = Room(self._ctx, self._drains)
        for other in self._by_token.values():
            if other.moves_pods:
                room.expect_drain(other.node)
        return room

    def _start(self, drain: Drain) -> None:
        gave_way_to = self._by_token.get(drain.ticket.gave_way_to or "")
        if gave_way_to and gave_way_to.step is Step.DRAINING:
            tickets.count_wasted_wait(drain.member)
        drain.to_evict += drain.returned
        drain.returned = []
        pods = drain.pods_left
        residents = [pod.uid for pod in pods if pod.placement.tolerates(CORDON)]
        self._residents += len(residents)
        tickets.start_drain(drain.member, residents=residents, pods=len(pods))
        if drain.pool.in_place:
            tickets.record_pinned(drain.member, pinned_workloads(self._ctx.cluster, pods))
        message = f"cordoning and draining node {drain.node}"
        message += " onto spare capacity" if drain.member.on_spare_capacity else ""
        self._ctx.record_event(drain.pool, EventReason.DRAIN_STARTED, message, node=drain.node)


def _passes_its_gates(ctx: PlanContext, drain: Drain) -> bool:
    """A node that is not Ready serves nothing, so no check has to protect it."""
    pool, node = drain.pool, drain.member.node
    if node and node.ready and not checks_hold(ctx, pool, since=drain.ticket.since):
        return False
    return run_drain_hooks(ctx, pool, drain.member, HookPoint.BEFORE_DRAIN)


def _may_get_a_surge_node(drain: Drain) -> bool:
    """A gang is down until its last pod has a node, so it waits for the machines in flight."""
    coming = (t for t in drain.pool.tickets if brings_a_node(t))
    return not drain.member.has_surge_node and any(not ticket.held_since for ticket in coming)


def _is_drained(drain: DrainSummary) -> bool:
    return drain.step is Step.DRAINING and drain.empty


def _in_flight(drain: DrainSummary) -> bool:
    return drain.moves_pods or _is_drained(drain)


def must_queue(drain: Drain, other: DrainSummary) -> bool:
    """With no surge node, a node is not cordoned while it shares a PDB with a running drain."""
    shares = other.running and not other.claims.isdisjoint(drain.needed_pdbs)
    return shares and not drain.member.has_surge_node


def must_give_way(ctx: PlanContext, drain: Drain, starving: DrainSummary) -> bool:
    """Whether to uncordon the drain's node, because it could run a pod that `starving` needs."""
    node = drain.member.node
    if node is None or not node.ready or not (drain.to_evict or drain.not_evictable):
        return False
    # After one wasted wait for that drain it keeps its cordon, or its pods would move to and fro.
    if drain.ticket.gave_way_to == starving.rank.token and starving.rank.state > DrainState.MOVING:
        return drain.state > DrainState.MOVING and drain.ticket.step is Step.WAITING
    cluster = ctx.cluster
    return any(
        could_host(node, cluster.volumes.placement_of(pod)) and has_room_for(cluster, node, pod)
        for pod in starving.unschedulable
    )


def still_gives_way(drain: Drain, other: DrainSummary) -> bool:
    """The node stays uncordoned until the other drain ends, unless that one makes no progress."""
    if other.unschedulable:
        may_retry = (drain.ticket.vain_waits or 0) < _MAX_WASTED_WAITS
        wasted = other.rank.state > drain.state and may_retry
    else:
        wasted = other.rank.state is DrainState.BLOCKED
    # Draining this node again would evict the very pod that the other drain waits for.
    hosts_awaited_pod = drain.node in other.starting_on
    return other.step is Step.DRAINING and other.needs_room and (hosts_awaited_pod or not wasted)


def wait_for_claim(ctx: PlanContext, drain: Drain, first: DrainSummary, pdb: str) -> None:
    _wait_for_drain(ctx, drain, first, f"which uses PodDisruptionBudget {pdb} first")


def _wait_for_end_of(ctx: PlanContext, other: DrainSummary, drain: Drain) -> None:
    _wait_for_drain(ctx, drain, other, f"whose pods need room on {drain.node}")


def _wait_for_drain(ctx: PlanContext, drain: Drain, other: DrainSummary, why: str) -> None:
    """A drain of this set shows its own blockers here. One of another set does not."""
    waiting_for = f"the drain of node {other.node}, {why}"
    stuck = any(peer.stuck and other in peer.drains for peer in ctx.snapshot.peers())
    goes_on = other.rank.state is DrainState.MOVING and not stuck
    if other.set_uid == ctx.resource.metadata.uid or goes_on:
        _wait(drain, WaitReason.OTHER_DRAIN, waiting_for)
        return
    message = (
        f"Node {drain.node} waits for {waiting_for}. That drain is blocked. Resolve the blockers "
        f"of the NodePoolSet that its node's label {names.SET_LABEL} names"
    )
    wait = Wait.blocked(Reason.POD_DISRUPTION_BUDGET, message, Subject(node=drain.node))
    drain.pool.report.add(wait.timed(waiting_for))


def _wait(drain: Drain, reason: WaitReason, waiting_for: str) -> None:
    drain.pool.report.add(Wait.expected(reason, waiting_for, Subject(node=drain.node)))
