"""The limit on machines per placement policy, over every pool that shares one."""

from collections import Counter

from nodepoolset.api.status import Blocker, Reason
from nodepoolset.rollout.provider import Group
from nodepoolset.rollout.state import Pool, Rollout
from nodepoolset.rollout.words import named


class PolicyRoom:
    """Counted down as machines are asked for."""

    def __init__(self, rollout: Rollout) -> None:
        self._rollout = rollout
        self._limit = rollout.snapshot.inventory.machines_per_policy
        self._used = Counter[str | None]()
        for pool in rollout.pools:
            asked = Counter(ticket.group for ticket in pool.requested)
            for group in pool.groups:
                self._used[group.policy] += len(group.machines) + asked[group.name]
            if pool.intent and pool.intent.bounds and (home := pool.home):
                self._used[home.policy] += max(pool.intent.bounds.most - pool.replicas, 0)

    def has_room(self, group: Group) -> bool:
        return not group.policy or self._limit is None or self._used[group.policy] < self._limit

    def take(self, group: Group) -> None:
        self._used[group.policy] += 1

    def report_full(self, pool: Pool, group: Group) -> None:
        moving = [
            each.name
            for each in self._rollout.pools
            if each.tickets and any(other.policy == group.policy for other in each.groups)
        ]
        if not moving:
            message = (
                f"Placement policy {group.policy} is at its limit of {self._limit} machines, "
                "autoscaling maxima included. Set maxUnavailable so that old nodes go first, or "
                "shrink a pool that shares it"
            )
            pool.blockers.append(Blocker(reason=Reason.QUOTA_EXCEEDED, message=message))
        elif pool.name not in moving:
            held = named("pool", moving)
            pool.excuses.append(f"room in placement policy {group.policy}, held by {held}")
