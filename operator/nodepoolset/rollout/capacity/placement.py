"""The limit on machines in one placement policy, counted over every pool that shares it."""

import sys
from collections import Counter

from nodepoolset.api.status import Reason
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import Group
from nodepoolset.rollout.model.text import named
from nodepoolset.rollout.model.waits import Wait, WaitReason


def lasting_policy(pool: Pool) -> str | None:
    """The policy that has all of the pool's machines, and will have their replacements too."""
    policy = pool.desired.template.policy_name if pool.desired else None
    return policy if all(member.group.policy == policy for member in pool.members) else None


def room_for_surge(ctx: PlanContext, policy: str) -> int:
    """The most that the policy can ever take besides the pools that stay in it."""
    if (room := ctx.inventory.machines_per_policy) is None:
        return sys.maxsize
    for pool in ctx.pools:
        if pool.desired and lasting_policy(pool) == policy:
            room -= pool.desired.bounds.most if pool.desired.bounds else pool.ledger.replicas
    return max(room, 0)


class PlacementLimits:
    """The room in each policy. It shrinks as the pass requests machines."""

    def __init__(self, ctx: PlanContext) -> None:
        self._ctx = ctx
        self._limit = ctx.inventory.machines_per_policy
        self._used = Counter[str | None]()
        for pool in ctx.pools:
            requested = Counter(ticket.group for ticket in pool.ledger.requests)
            for group in pool.observed.groups:
                self._used[group.policy] += len(group.machines) + requested[group.name]
            if pool.desired and pool.desired.bounds and (growing := pool.scale_up_group):
                autoscaler_may_add = pool.desired.bounds.most - pool.ledger.replicas
                self._used[growing.policy] += max(autoscaler_may_add, 0)

    def has_room(self, group: Group) -> bool:
        return not group.policy or self._limit is None or self._used[group.policy] < self._limit

    def take(self, group: Group) -> None:
        self._used[group.policy] += 1

    def report_full(self, pool: Pool, group: Group) -> None:
        busy = [
            each.name
            for each in self._ctx.pools
            if each.tickets and any(other.policy == group.policy for other in each.observed.groups)
        ]
        if not busy:
            message = (
                f"Placement policy {group.policy} is at its limit of {self._limit} machines, "
                "counting each autoscaled pool at its maxReplicas. Set maxUnavailable so that old "
                "nodes are removed first, or shrink a pool that shares the policy"
            )
            pool.report.add(Wait.blocked(Reason.QUOTA_EXCEEDED, message))
        elif pool.name not in busy:
            waiting_for = f"room in placement policy {group.policy}, held by {named('pool', busy)}"
            pool.report.add(Wait.expected(WaitReason.SHARED_PLACEMENT_POLICY, waiting_for))
