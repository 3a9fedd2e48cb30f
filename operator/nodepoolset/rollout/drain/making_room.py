"""Evicts pods that could run elsewhere from the node that an unschedulable pod needs.

The scheduler never moves a running pod. So a pod that could run anywhere may keep the room on a
new node, while a pod that only that pool can run stays Pending, and its PDB stalls every drain.
A node that is updated in place may likewise fill up before its pinned pods are back.
"""

from collections.abc import Iterator
from itertools import islice

from nodepoolset.api.status import Step
from nodepoolset.rollout.capacity.packing import Bin
from nodepoolset.rollout.drain.allowance import Allowance
from nodepoolset.rollout.drain.drain import STALLS_AFTER, Drain
from nodepoolset.rollout.drain.last_replica import is_last_replica
from nodepoolset.rollout.drain.ordering import gets_a_node
from nodepoolset.rollout.drain.pinned import pods_not_back
from nodepoolset.rollout.drain.preflight import Preflight
from nodepoolset.rollout.drain.room import Room
from nodepoolset.rollout.drain.single_replicas import verdict_on
from nodepoolset.rollout.model.actions import Evict
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import record_progress
from nodepoolset.rollout.model.workload import Node, Pod, PodKind

# These bound the cost of a pass.
_MAX_PENDING_PODS = 5
_MAX_NODES = 20


def make_room(
    ctx: PlanContext, drains: list[Drain], allowance: Allowance, preflight: Preflight
) -> set[str]:
    """Helps one pod at a time. Returns the nodes from which it evicts."""
    stalled = list(islice(_stalled_pods(ctx, drains), _MAX_PENDING_PODS))
    if not stalled or gets_a_node(ctx) or any(peer.gets_a_node for peer in ctx.snapshot.peers()):
        return set()
    members = {member.name: member for member in _nodes_of_the_rollout(ctx)}
    for drain, pending in stalled:
        if nodes := _RoomFor(pending, ctx, drain, drains, allowance, preflight).make(members):
            return nodes
    return set()


def _stalled_pods(ctx: PlanContext, drains: list[Drain]) -> Iterator[tuple[Drain, Pod]]:
    seen = set[str]()
    running = (drain for drain in drains if drain.ticket.step is Step.DRAINING)
    for drain in (*running, *_returning(ctx)):
        if not drain.pool.observed.frozen:
            for pod in drain.unschedulable_pods:
                if pod.uid not in seen and ctx.set_timer(pod.changed + STALLS_AFTER).expired:
                    seen.add(pod.uid)
                    yield drain, pod


def _returning(ctx: PlanContext) -> Iterator[Drain]:
    for pool, member in ctx.members():
        if member.step is Step.RETURNING:
            pods = [pod for pod in pods_not_back(ctx.cluster, member) if pod.unschedulable]
            yield Drain(pool=pool, member=member, unschedulable_pods=pods)


def _nodes_of_the_rollout(ctx: PlanContext) -> Iterator[Member]:
    """Pods on the nodes that a rollout neither replaces nor has added expect no eviction."""
    unready = (
        c for c in ctx.resource.status.conditions if (c.type, c.status) == ("Ready", "False")
    )
    began = next((condition.last_transition_time for condition in unready), ctx.now)
    for pool, member in ctx.members():
        involved = member.node and (pool.ledger.slot or member.node.created > began)
        if involved and member.staying and not pool.observed.frozen:
            yield member


class _RoomFor:
    def __init__(
        self,
        pending: Pod,
        ctx: PlanContext,
        drain: Drain,
        drains: list[Drain],
        allowance: Allowance,
        preflight: Preflight,
    ) -> None:
        self._pending = pending
        self._ctx = ctx
        self._drain = drain
        self._drains = drains
        self._allowance = allowance
        self._preflight = preflight

    def make(self, members: dict[str, Member]) -> set[str]:
        nodes = [node for node in self._room().nodes_for(self._pending) if node.name in members]
        if with_room := [node.name for node in nodes if self._fits(node, without=[])]:
            return {n for n in with_room if any(map(self._leaves, self._ctx.cluster.pods_on(n)))}
        movable = ((node, self._movable(members[node.name])) for node in nodes)
        hopeful = ((node, pods) for node, pods in movable if self._fits(node, without=pods))
        for node, pods in islice(hopeful, _MAX_NODES):
            if victims := self._victims(node, pods):
                for pod in victims:
                    self._evict(pod)
                return {node.name}
        return set()

    def _room(self) -> Room:
        return Room(self._ctx, self._drains)

    def _leaves(self, pod: Pod) -> bool:
        return pod.terminating or self._allowance.is_disrupted(pod)

    def _staying_on(self, node: str) -> Iterator[Pod]:
        return (pod for pod in self._ctx.cluster.pods_on(node) if not self._leaves(pod))

    def _fits(self, node: Node, *, without: list[Pod]) -> bool:
        leaving = {pod.uid for pod in without}
        staying = (pod for pod in self._staying_on(node.name) if pod.uid not in leaving)
        return not Bin.of(node.allocatable, staying).lacks(self._pending)

    def _movable(self, member: Member) -> list[Pod]:
        # The replacement of a pod that is evicted here is newer, so no pod goes to and fro.
        until = self._pending.changed + STALLS_AFTER
        pool = next(pool for pool in self._ctx.pools if member in pool.members)
        return [
            pod
            for pod in self._staying_on(member.name)
            if pod.kind is PodKind.MANAGED and pod.must_leave and pod.created < until
            if not (
                pod.runs_to_completion or pod.gang or self._preflight.first_blocker(pod, member)
            )
            if self._may_evict(pod) and not self._is_to_be_surged(pool, pod)
        ]

    def _is_to_be_surged(self, pool: Pool, pod: Pod) -> bool:
        verdict = verdict_on(self._ctx, pool, pod)
        return bool(verdict.refusal) or not verdict.evicts

    def _may_evict(self, pod: Pod) -> bool:
        if pdb := self._ctx.cluster.pdb_to_ask(pod):
            return self._allowance.left(pdb) > 0
        return not is_last_replica(self._ctx, self._drain, pod, self._allowance)

    def _victims(self, node: Node, movable: list[Pod]) -> list[Pod]:
        """As few as will do: those with room on another node, then those that can do without."""
        room, victims = self._room(), list[Pod]()
        movable = sorted(movable, key=self._harm)
        for pod in movable:
            if not self._fits(node, without=victims) and room.reserve(pod):
                victims.append(pod)
        for pod in (each for each in movable if each not in victims):
            if not self._fits(node, without=victims) and self._may_stay_pending(pod, victims):
                victims.append(pod)
        if not self._fits(node, without=victims):
            return []
        for pod in victims[::-1]:
            if self._fits(node, without=[each for each in victims if each is not pod]):
                victims.remove(pod)
        return victims

    def _may_stay_pending(self, pod: Pod, victims: list[Pod]) -> bool:
        """Until the drained node is replaced, and without costing any drain a disruption."""
        pdb, cluster = self._ctx.cluster.pdb_to_ask(pod), self._ctx.cluster
        if (
            pdb is None
            or self._drain.member.has_surge_node
            or self._drain.ticket.step is Step.RETURNING
            or pod.priority > self._pending.priority
        ):
            return False
        others = (each for peer in self._ctx.snapshot.peers() for each in peer.drains)
        nodes = [*(each.node for each in self._drains), *(each.node for each in others)]
        leaving = (*victims, *(each for node in nodes for each in cluster.pods_to_drain(node)))
        return sum(pdb in cluster.pdbs_of(each) for each in leaving) < self._allowance.left(pdb)

    def _harm(self, pod: Pod) -> tuple[bool, int, float, str]:
        others = (each for each in self._ctx.cluster.pods_of(pod.workload) if each is not pod)
        downtime = pod.healthy and not any(each.healthy for each in others)
        return downtime, pod.priority, -pod.requests.get("cpu", 0), pod.key

    def _evict(self, pod: Pod) -> None:
        ctx, pdb = self._ctx, self._ctx.cluster.pdb_to_ask(pod)
        eviction = Evict.of(pod, pdb)
        if self._may_evict(pod) and ctx.set_timer(ctx.attempts.due_at(eviction)).expired:
            ctx.request(eviction)
            self._allowance.use(pod, pdb)
            if not ctx.attempts.last_eviction(pod.uid):
                record_progress(ctx, self._drain.pool)
                message = (
                    f"evicting pod {pod.key} from node {pod.node}, to make room for pod "
                    f"{self._pending.key}"
                )
                ctx.record_event(self._drain.pool, EventReason.MAKING_ROOM, message)
