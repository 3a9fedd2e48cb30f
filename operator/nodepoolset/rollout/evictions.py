"""Which pods to evict now: as many as their budgets allow, and not one more."""

from collections import Counter
from collections.abc import Iterator

from nodepoolset.api.status import Step
from nodepoolset.rollout.actions import Evict, Outcome, Result
from nodepoolset.rollout.diagnosis import report_ending, report_shut_budget
from nodepoolset.rollout.drain import Drain, Pace
from nodepoolset.rollout.marks import is_cordoned
from nodepoolset.rollout.provider import MachineState
from nodepoolset.rollout.state import Rollout
from nodepoolset.rollout.workload import Budget, Pod


class Allowance:
    """What each budget still allows, less what its status cannot know yet."""

    def __init__(self, rollout: Rollout, drains: list[Drain], only: set[str] | None = None) -> None:
        """With `only`, other budgets count as shut: an older drain may have the first claim."""
        self._only = only
        self._rollout = rollout
        self._spent = Counter[str]()
        self._unseen: dict[str, int] = {}
        for pod in _going_down(rollout, drains):
            if pod.healthy:
                self._spent.update(budget.key for budget in rollout.cluster.budgets_of(pod))

    def left(self, budget: Budget) -> int:
        key = budget.key
        if not budget.current or budget.allowed <= 0 or (self._only and key not in self._only):
            return 0
        if key not in self._unseen:
            sent = self._rollout.recall.evictions_under(key)
            self._unseen[key] = sum(self._is_unseen(budget, *each) for each in sent)
        return budget.allowed - self._unseen[key] - self._spent[key]

    def _is_unseen(self, budget: Budget, eviction: Evict, last: Outcome) -> bool:
        if last.result is Result.DONE and eviction.budget_version == budget.version:
            # If the pod had already gone, the budget will never show it.
            return not self._rollout.passed(last.repeat_at)
        return last.result is Result.RUNNING and eviction.name not in budget.disrupted

    def spend(self, budget: Budget) -> None:
        self._spent[budget.key] += 1


def _going_down(rollout: Rollout, drains: list[Drain]) -> Iterator[Pod]:
    """Pods that go down with their machine, and so are disrupted without an eviction."""
    ended = [ticket for pool in rollout.pools for ticket in pool.loose]
    for drain in drains:
        if drain.member.machine.state is MachineState.DELETING:
            ended.append(drain.ticket)
        elif drain.ticket.step is Step.REMOVING:
            # Any other pod keeps the machine until it is evicted.
            yield from drain.returned
    for ticket in ended:
        if ticket.step is Step.REMOVING:
            pods = rollout.cluster.pods_to_drain(ticket.node)
            yield from (pod for pod in pods if pod.uid not in (ticket.residents or ()))


def evict_from_drains(
    rollout: Rollout, drains: list[Drain], allowance: Allowance, *, marked: bool
) -> None:
    """`drains` is in order of rank, which gives the oldest the first claim on each budget."""
    claimed: dict[str, Drain] = {}
    for drain in drains:
        if drain.pool.frozen:
            continue
        drain.pool.blockers += drain.blockers
        if drain.ticket.step is Step.WAITING:
            continue
        node = drain.member.node
        may_evict = marked and (node is None or is_cordoned(rollout, node))
        _evict_from(rollout, drain, allowance, claimed, may_evict=may_evict)
        report_ending(drain)


def evict_strays(rollout: Rollout) -> None:
    """Their machine is gone. Evicting them has them replaced at once."""
    for pool in rollout.pools:
        for ticket in pool.loose:
            if ticket.node and ticket.node not in rollout.cluster.nodes and not pool.frozen:
                for pod in rollout.cluster.pods_to_drain(ticket.node):
                    if not pod.terminating:
                        rollout.request(_eviction(pod, None))


def nodes_to_evict_from(rollout: Rollout, drains: list[Drain]) -> frozenset[str]:
    going = [d for d in drains if not d.pool.frozen and d.ticket.step is not Step.WAITING]
    gone = (ticket.node for pool in rollout.pools if not pool.frozen for ticket in pool.loose)
    # A ticket that was opened before the node registered does not name it.
    nodes = (drain.member.node.name if drain.member.node else drain.node for drain in going)
    return frozenset(filter(None, (*nodes, *gone)))


def _evict_from(
    rollout: Rollout,
    drain: Drain,
    allowance: Allowance,
    claimed: dict[str, Drain],
    *,
    may_evict: bool,
) -> None:
    waits: dict[str, Pod] = {}
    ordinary_left = any(not pod.critical for pod in drain.pods_left)
    for pod in drain.to_evict:
        if (pod.critical and ordinary_left) or _is_under_way(rollout, pod):
            continue
        budget = next((b for b in rollout.cluster.budgets_of(pod) if b.charges(pod)), None)
        if budget and allowance.left(budget) <= 0:
            waits.setdefault(budget.key, pod)
        elif may_evict and not (budget and _holds_back(rollout, drain, pod, budget)):
            eviction = _eviction(pod, budget)
            if budget and rollout.now >= rollout.recall.due_at(eviction):
                allowance.spend(budget)
            rollout.request(eviction)
    for key, pod in waits.items():
        first = claimed.setdefault(key, drain)
        if first is drain:
            report_shut_budget(rollout, drain, pod, rollout.cluster.budgets[key])
        else:
            drain.pool.excuses.append(
                f"the drain of node {first.node}, which has PodDisruptionBudget {key} first"
            )


def _holds_back(rollout: Rollout, drain: Drain, pod: Pod, budget: Budget) -> bool:
    """A blocked drain with no room for its pods would only shut budgets that others need."""
    last = rollout.recall.get(("evict", pod.uid))
    retry = last is not None and last.failed
    blocked = drain.pace is Pace.BLOCKED and not drain.member.backed
    return blocked and not retry and budget.key not in drain.shut


def _is_under_way(rollout: Rollout, pod: Pod) -> bool:
    last = rollout.recall.get(("evict", pod.uid))
    return last is not None and last.result is Result.RUNNING


def _eviction(pod: Pod, budget: Budget | None) -> Evict:
    return Evict(
        namespace=pod.namespace,
        name=pod.name,
        uid=pod.uid,
        node=pod.node or "",
        budget=budget.key if budget else None,
        budget_version=budget.version if budget else None,
    )
