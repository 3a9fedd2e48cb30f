"""spareCapacity: an old node goes before its replacement exists, if its pods fit on new nodes.

The machine that it frees boots the next new node, so each round is larger than the last. Like any
drain, one on spare capacity is decided again in each pass.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from heapq import nlargest

from nodepoolset.api.status import Step, Ticket
from nodepoolset.api.values import count_of
from nodepoolset.rollout.capacity.backoff import FREED_BY_A_REMOVAL
from nodepoolset.rollout.drain.new_nodes import NewNodes, pods_needing_room
from nodepoolset.rollout.drain.preflight import Preflight
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.progress import is_overdue
from nodepoolset.rollout.model.waits import Wait, WaitReason
from nodepoolset.rollout.model.workload import could_host
from nodepoolset.rollout.strategy.headroom import Headroom

# These bound the cost of a pass. Another pass follows each one that starts a drain.
_MAX_NEW_DRAINS = 50
_MAX_MISFITS_PER_POOL = 20


@dataclass(slots=True, kw_only=True, eq=False)
class _Borrower:
    """A pool that may be short of nodes, and its old nodes in each zone, the emptiest last."""

    pool: Pool
    headroom: Headroom
    limit: int
    max_utilization: float
    tickets_left: int = 0
    misfits: int = 0
    candidates: dict[str, list[Member]] = field(default_factory=dict)

    def allows(self, member: Member) -> bool:
        eligible = member.outdated and member.available and member.staying
        return eligible and self.headroom.allows_on_spare_capacity(member, self.limit)

    def allows_ordinary_drain(self) -> bool:
        old = (member for member in self.pool.members if member.outdated and member.staying)
        return any(map(self.headroom.allows, old))

    def take(self, member: Member) -> None:
        self.headroom.take(member)
        member.has_surge_node = member.on_spare_capacity = True


class SpareCapacity:
    """It is good for one pass. `headrooms` has the pools that may drain."""

    def __init__(
        self, ctx: PlanContext, preflight: Preflight, headrooms: dict[Pool, Headroom]
    ) -> None:
        self._ctx = ctx
        self._preflight = preflight
        self._reserved_for: set[str] = set()
        self._borrowers = [
            _Borrower(
                pool=pool,
                headroom=headroom,
                limit=count_of(rules.unavailable, pool.ledger.replicas, round_up=False),
                max_utilization=rules.max_utilization,
            )
            for pool, headroom in headrooms.items()
            if pool.desired and (rules := pool.desired.spare) and pool.rolling_out
        ]

    def renew_drains(self, revoked: dict[Pool, dict[Member, Ticket]]) -> None:
        """The scheduler may have chosen otherwise, so a drain goes on while its pods fit at all."""
        left = [
            (ticket, member, each)
            for each in self._borrowers
            for member, ticket in revoked[each.pool].items()
            if member.ticket is None and not self._ctx.cluster.runs_a_gang(member.name)
        ]
        if not left:
            return
        self._reserve_for_drains()
        needs = pods_needing_room(self._ctx, (member.name for _, member, _ in left))
        why = self._why_no_more() if any(t.step is Step.WAITING for t, _, _ in left) else None
        # A waiting drain may need a new machine, and only an ordinary drain frees surge for one.
        gives_way = {each for each in self._borrowers if why and each.allows_ordinary_drain()}
        for ticket, member, each in sorted(left, key=lambda item: (item[0].since, item[0].token)):
            if each in gives_way and ticket.step is Step.WAITING:
                continue
            if each.allows(member) and self._new_nodes.reserve_all_or_none(needs[member.name], 1.0):
                each.take(member)
                tickets.renew_drain(member, ticket)
                self._reserved_for.add(member.name)
                if why and ticket.step is Step.WAITING:
                    member.has_surge_node, member.spare_capacity_awaits = False, why

    def queue_drains(self, max_leaving: int) -> None:
        """The pool with the most old nodes left goes first, so that all pools end together."""
        borrowers = [each for each in self._borrowers if self._find_candidates(each, max_leaving)]
        if borrowers and (why := self._why_no_more()):
            for each in (each for each in borrowers if each.pool.tickets):
                each.pool.report.add(Wait.expected(WaitReason.SPARE_CAPACITY, why))
            return
        if borrowers:
            self._reserve_for_drains()
            self._reserve_unused_surge()
        started = 0
        while borrowers and started < _MAX_NEW_DRAINS:
            each = max(borrowers, key=lambda each: sum(map(len, each.candidates.values())))
            if self._queue_one(each):
                started += 1
            else:
                borrowers.remove(each)

    def _find_candidates(self, each: _Borrower, max_leaving: int) -> bool:
        pool, by_zone = each.pool, defaultdict[str, list[Member]](list)
        each.tickets_left = max_leaving - sum(not member.staying for member in pool.members)
        for member in (m for m in pool.members if not self._ctx.cluster.runs_a_gang(m.name)):
            if member.outdated and member.available and member.staying and member.machine.removable:
                by_zone[member.zone].append(member)
        each.candidates = {zone: old for zone, old in by_zone.items() if each.allows(old[0])}
        for old in each.candidates.values():
            old.sort(key=lambda m: (self._utilization(m), m.name), reverse=True)
        return bool(each.candidates) and each.tickets_left > 0 and not is_overdue(self._ctx, pool)

    def _utilization(self, member: Member) -> float:
        return self._new_nodes.scheduling.utilization(member.node) if member.node else 0.0

    def _queue_one(self, each: _Borrower) -> bool:
        ctx = self._ctx
        while each.tickets_left > 0 and each.misfits < _MAX_MISFITS_PER_POOL:
            zones = [zone for zone, old in each.candidates.items() if old and each.allows(old[-1])]
            if not zones:
                break
            member = each.candidates[min(zones, key=each.headroom.shortfall_in)].pop()
            pods = ctx.cluster.pods_to_drain(member.name)
            if self._preflight.cost(each.pool, member).blocked:
                continue
            in_any_order = self._new_nodes.keeps_room_for_the_largest(pods)
            if in_any_order and self._new_nodes.reserve_all_or_none(pods, each.max_utilization):
                each.take(member)
                each.tickets_left -= 1
                tickets.queue_drain(ctx, member)
                return True
            each.misfits += 1
        return False

    @cached_property
    def _new_nodes(self) -> NewNodes:
        new_nodes = NewNodes(self._ctx)
        new_nodes.reserve(p for p in self._ctx.cluster.unbound_pods.values() if not p.terminating)
        return new_nodes

    def _reserve_for_drains(self) -> None:
        """Those of every set. A pod of an ordinary drain that does not fit goes elsewhere."""
        ctx = self._ctx
        own = (member.name for _, member in ctx.members() if not member.staying)
        others = (drain.node for peer in ctx.snapshot.peers() for drain in peer.drains)
        nodes = sorted({*own, *others} - self._reserved_for)
        self._reserved_for.update(nodes)
        for pods in pods_needing_room(ctx, nodes).values():
            self._new_nodes.reserve(pods)

    def _reserve_unused_surge(self) -> None:
        """A gang or a BlueGreen pool collects its new nodes before any of its old ones drains."""
        for pool in self._ctx.pools:
            available = [m for m in pool.members if m.available and m.staying]
            if (unused := len(available) - pool.ledger.replicas) > 0:
                old = (member for member in available if member.outdated)
                for member in nlargest(unused, old, lambda m: (m.in_unit, self._utilization(m))):
                    self._new_nodes.reserve(self._ctx.cluster.pods_to_drain(member.name))

    def _why_no_more(self) -> str | None:
        sign = next(self._signs_of_scarcity(), None)
        return sign and f"{sign}, before it takes more spare capacity"

    def _signs_of_scarcity(self) -> Iterator[str]:
        """Each completes the sentence "The pool is waiting for ..."."""
        ctx = self._ctx
        for pool in ctx.pools:
            # A request that the provider has accepted may yet be refused.
            machines = sum(bool(member.machine.provider_id) for member in pool.members)
            for backoff in pool.ledger.backoffs.values():
                # A quota that only refuses surge is the ordinary limit of a rollout.
                if machines < pool.ledger.replicas or backoff.reason not in FREED_BY_A_REMOVAL:
                    yield f"a machine for pool {pool.name} in zone {backoff.zone}"
            if any(member.autoscaler_owned for member in pool.members):
                yield f"the autoscaler to finish resizing pool {pool.name}"
        if unschedulable := [p for p in ctx.cluster.unbound_pods.values() if p.unschedulable]:
            # A pod that was Pending before, or that no node of the set could run, is not our doing.
            rollouts = (pool.ledger.rollout for pool in ctx.pools)
            began = min((each.started for each in rollouts if each and each.started), default=0.0)
            samples = {(m.group.name, m.zone): m.node for _, m in ctx.members() if m.node}
            for pod in sorted(unschedulable, key=lambda pod: pod.key):
                placement = ctx.cluster.volumes.placement_of(pod)
                if pod.created >= began // 1 and any(
                    could_host(n, placement) for n in samples.values()
                ):
                    yield f"pod {pod.key} to be scheduled"
