"""What can be seen, before a drain starts, to stand in its way."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.api.status import Blocker, Reason
from nodepoolset.rollout.fit import Fitter
from nodepoolset.rollout.state import Member, Rollout
from nodepoolset.rollout.words import named, quoted
from nodepoolset.rollout.workload import Budget, Pod, PodKind, PodPhase


class Cost(NamedTuple):
    """How hard a node is to drain. Less is easier."""

    obstructed: bool
    rounds: int
    """How often its drain would have to wait for a budget to open again."""
    pods: int


def about(pod: Pod, reason: Reason, message: str, budget: Budget | None = None) -> Blocker:
    return Blocker(
        reason=reason,
        message=f"Pod {pod.key} on node {pod.node} {message}",
        node=pod.node,
        pod=pod.key,
        pdb=budget.key if budget else None,
    )


class Obstacles:
    """Answers for one pass, and works each node out at most once."""

    def __init__(self, rollout: Rollout) -> None:
        self._rollout = rollout
        self._fitter = Fitter(rollout)
        self._costs: dict[Member, Cost] = {}

    def cost(self, member: Member) -> Cost:
        if member not in self._costs:
            self._costs[member] = self._cost(member)
        return self._costs[member]

    def _cost(self, member: Member) -> Cost:
        cluster = self._rollout.cluster
        pods = cluster.pods_to_drain(member.node.name) if member.node else []
        if any(self.of_pod(pod, member) for pod in pods):
            return Cost(obstructed=True, rounds=0, pods=len(pods))
        needs = Counter(b.key for pod in pods for b in cluster.budgets_of(pod) if b.charges(pod))
        short = (count - cluster.budgets[key].allowed for key, count in needs.items())
        return Cost(obstructed=False, rounds=max(0, *short, 0), pods=len(pods))

    def of_pod(self, pod: Pod, member: Member) -> Blocker | None:
        return None if pod.terminating else next(self.all_of(pod, member), None)

    def all_of(self, pod: Pod, member: Member) -> Iterator[Blocker]:
        if pod.evict is False:
            yield about(
                pod,
                Reason.POD_HELD,
                f'is held by its annotation {names.EVICT_ANNOTATION}: "false". Let it finish, '
                "or remove the annotation",
            )
        if pod.kind is PodKind.BARE and not pod.evict:
            yield about(
                pod,
                Reason.POD_UNMANAGED,
                "has no controller, so nothing would start it again. Delete it, or annotate it "
                f'{names.EVICT_ANNOTATION}: "true"',
            )
        budgets = self._rollout.cluster.budgets_of(pod) if pod.phase is PodPhase.RUNNING else []
        if len(budgets) > 1:
            budgets.sort(key=lambda budget: budget.name)
            yield about(
                pod,
                Reason.MULTIPLE_BUDGETS,
                f"is selected by {named('PodDisruptionBudget', [b.key for b in budgets])}, and "
                "Kubernetes never evicts such a pod. Change their selectors so that one is left",
                budgets[0],
            )
        elif budgets and budgets[0].never_allows and budgets[0].charges(pod):
            yield about(pod, Reason.POD_DISRUPTION_BUDGET, _never(budgets[0]), budgets[0])
        # Whoever deletes the whole set has said that nothing of it will remain.
        if not pod.evict and not self._rollout.snapshot.resource.deleting:
            fit = self._fitter.fit(pod.placement, member)
            if not fit.found:
                yield about(pod, Reason.POD_WOULD_NOT_FIT, _no_fit(fit.later_pool))


def _never(budget: Budget) -> str:
    start = f"is under PodDisruptionBudget {budget.key}, which can never allow an eviction"
    if budget.trouble:
        return f"{start}: Kubernetes cannot work it out ({quoted(budget.trouble)}). Mend the budget"
    return (
        f"{start}: it wants {budget.desired} healthy of {budget.expected}. Add a replica, or "
        "relax the budget"
    )


def _no_fit(later_pool: str | None) -> str:
    start = "has a node selector, affinity or tolerations that match no node that will remain"
    if later_pool:
        return f"{start}. Pool {later_pool} would take it: list that pool earlier"
    return (
        f"{start}. Change the pod or a pool's labels and taints, or annotate the pod "
        f'{names.EVICT_ANNOTATION}: "true" to let it go Pending'
    )
