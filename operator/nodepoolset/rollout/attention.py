"""What a change in the cluster means for the last plan, judged without a pass over the cluster."""

from collections import defaultdict
from dataclasses import replace

from nodepoolset.api.status import Step
from nodepoolset.rollout.actions import Action
from nodepoolset.rollout.cluster import Thing
from nodepoolset.rollout.drain import Drain, assess
from nodepoolset.rollout.evictions import Allowance, evict_from_drains
from nodepoolset.rollout.obstacles import Obstacles
from nodepoolset.rollout.state import Rollout
from nodepoolset.rollout.workload import Budget, Node, Pod

AT_ONCE = 0.0
SOON = 1.0
"""For what changes only a report, or a decision that waits for seconds anyway."""
LATER = 10.0
"""For what goes on beside a drain, and only seldom bears on it."""
NEVER = float("inf")


class Attention:
    """Holds until the set, its machines or its nodes change, which calls for a pass at once."""

    def __init__(
        self, rollout: Rollout, drains: list[Drain], obstacles: Obstacles, *, marked: bool
    ) -> None:
        self.opened: set[str] = set()
        """Budgets that may allow an eviction which a drain waits for."""
        self._rollout = rollout
        self._drains = drains
        self._obstacles = obstacles
        self._marked = marked
        self._machines = {member.machine.provider_id for _, member in rollout.members()}
        self._namespaces: set[str] = set()
        self._budgets: set[str] = set()
        self._waiting = defaultdict[str, list[Drain]](list)
        self._awaited: dict[str | None, set[str]] = {
            ticket.node: set() for pool in rollout.pools for ticket in pool.loose if ticket.node
        }
        """For each node that is leaving, the pods whose end lets its drain take its next step."""
        for drain in drains:
            pods = drain.pods_left
            first = [pod for pod in pods if not pod.critical] or pods
            self._awaited[drain.node] = {pod.uid for pod in first}
            for pod in (*pods, *drain.returned):
                self._namespaces.add(pod.namespace)
                self._budgets.update(budget.key for budget in rollout.cluster.budgets_of(pod))
            for key in drain.budgets if drain.ticket.step is not Step.WAITING else ():
                self._waiting[key].append(drain)

    def notice(self, thing: Thing, *, exists: bool) -> float:
        """Returns within how many seconds there must be a pass."""
        on_demand = bool(self._rollout.snapshot.shapes)
        match thing:
            case Node():
                if thing.provider_id in self._machines or thing.name in self._awaited:
                    return AT_ONCE
                return SOON if on_demand else LATER if self._awaited else NEVER
            case Pod() if thing.node in self._awaited:
                awaited = self._awaited[thing.node]
                if not exists or not thing.must_leave:
                    awaited.discard(thing.uid)
                return SOON if awaited else AT_ONCE
            case Pod() if on_demand:
                return AT_ONCE if thing.placement.demand else SOON
            case Budget() if exists:
                self.look_at(thing.key)
            case Budget() if thing.key in self._waiting:
                return AT_ONCE
        if thing.namespace not in self._namespaces:
            return NEVER
        budgets = self._rollout.cluster.budgets_of(thing) if isinstance(thing, Pod) else [thing]
        return SOON if any(budget.key in self._budgets for budget in budgets) else LATER

    def look_at(self, budget: str | None) -> None:
        found = self._rollout.cluster.budgets.get(budget or "")
        if (
            found
            and found.key in self._waiting
            and (found.allowed or found.always_allows_unhealthy)
        ):
            self.opened.add(found.key)

    def evictions(self, now: float) -> list[Action]:
        """Those that the opened budgets allow, by the rules of a whole pass."""
        opened, self.opened = self.opened, set()
        rollout = replace(self._rollout, now=now, actions=[])
        waiting = {drain for key in opened for drain in self._waiting[key]}
        drains = [assess(rollout, each.pool, each.member, self._obstacles) for each in waiting]
        allowance = Allowance(rollout, self._drains, only=opened)
        drains.sort(key=lambda drain: drain.rank)
        evict_from_drains(rollout, drains, allowance, marked=self._marked)
        return rollout.actions
