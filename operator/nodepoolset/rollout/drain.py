"""One drain as it stands: which pods are left, and what keeps them there."""

from dataclasses import dataclass, field
from enum import IntEnum

from nodepoolset.api.status import Blocker, Reason, Ticket
from nodepoolset.rollout.actions import Result
from nodepoolset.rollout.obstacles import Obstacles, about
from nodepoolset.rollout.state import Member, Pool, Rollout
from nodepoolset.rollout.words import quoted
from nodepoolset.rollout.workload import CORDON, Budget, Pod

# A budget that has waited this long for the same pod is taken not to open soon.
_STALLS_AFTER = 60.0
# Past its grace period a pod is killed, and then takes a moment to be reported gone.
_KILL_TAKES = 5.0
# Pods that the scheduler placed just before the cordon, and clocks that differ a little.
_CORDON_TAKES = 3.0


class Pace(IntEnum):
    """Drains get budgets, and keep their cordons, in this order and then by age."""

    MOVING = 0
    STARVED = 1
    """For long, its budget has waited for a pod that finds no node."""
    BLOCKED = 2


@dataclass(slots=True, kw_only=True, eq=False)
class Drain:
    pool: Pool
    member: Member
    to_evict: list[Pod] = field(default_factory=list)
    ending: list[Pod] = field(default_factory=list)
    obstructed: list[Pod] = field(default_factory=list)
    returned: list[Pod] = field(default_factory=list)
    """Pods that came to the node in spite of its cordon. Evicting them would never end."""
    blockers: list[Blocker] = field(default_factory=list)
    budgets: dict[str, Budget] = field(default_factory=dict)
    """The budgets that it has yet to spend."""
    spent: set[str] = field(default_factory=set)
    """The budgets of its pods that are ending."""
    shut: set[str] = field(default_factory=set)
    """Those that it has yet to spend and that have stayed shut."""
    homeless: list[Pod] = field(default_factory=list)
    """Unschedulable pods that keep one of its budgets shut."""
    starting_on: set[str] = field(default_factory=set)
    """The nodes of pods that keep one of its budgets shut until they have started."""
    pace: Pace = Pace.MOVING

    @property
    def ticket(self) -> Ticket:
        assert self.member.ticket is not None
        return self.member.ticket

    @property
    def node(self) -> str:
        return self.ticket.node or self.member.name

    @property
    def pods_left(self) -> list[Pod]:
        return [*self.to_evict, *self.ending, *self.obstructed]

    @property
    def rank(self) -> tuple[Pace, float, str]:
        return (self.pace, self.ticket.since, self.ticket.token)

    @property
    def claims(self) -> set[str]:
        """While it is blocked, a drain holds no claim on its other budgets."""
        return {*self.budgets, *self.spent} if self.pace is Pace.MOVING else self.shut


def assess(rollout: Rollout, pool: Pool, member: Member, obstacles: Obstacles) -> Drain:
    drain = Drain(pool=pool, member=member)
    node = member.node.name if member.node else drain.ticket.node
    for pod in sorted(rollout.cluster.pods_to_drain(node), key=lambda pod: (pod.priority, pod.key)):
        _sort_pod(rollout, drain, pod, obstacles)
    if drain.blockers:
        drain.pace = Pace.BLOCKED
    for budget in drain.budgets.values():
        if budget.allowed <= 0:
            _judge_shut_budget(rollout, drain, budget)
    return drain


def _sort_pod(rollout: Rollout, drain: Drain, pod: Pod, obstacles: Obstacles) -> None:
    last = rollout.recall.get(("evict", pod.uid))
    if pod.terminating or (
        last and last.result is Result.DONE and not rollout.passed(last.repeat_at)
    ):
        drain.ending.append(pod)
        drain.spent.update(budget.key for budget in rollout.cluster.budgets_of(pod))
        if pod.ends_by and rollout.passed(pod.ends_by + _KILL_TAKES):
            drain.blockers.append(_overdue(drain, pod))
    elif obstacle := obstacles.of_pod(pod, drain.member) or _pinned(drain, pod):
        drain.obstructed.append(pod)
        drain.blockers.append(obstacle)
    elif _has_returned(drain, pod):
        drain.returned.append(pod)
    else:
        drain.to_evict.append(pod)
        drain.budgets |= {b.key: b for b in rollout.cluster.budgets_of(pod) if b.charges(pod)}
        if last and last.failed and last.problem:
            words = quoted(last.problem.message)
            message = (
                f"may not be evicted: {words}. Mend or lift that rule; the operator keeps trying"
            )
            drain.blockers.append(about(pod, Reason.EVICTION_DENIED, message))


def _has_returned(drain: Drain, pod: Pod) -> bool:
    residents = drain.ticket.residents
    return residents is not None and pod.placement.tolerates(CORDON) and pod.uid not in residents


def _pinned(drain: Drain, pod: Pod) -> Blocker | None:
    """Only a pod that names its node gets onto a cordoned one without tolerating the cordon."""
    node = drain.member.node
    since = node.marks.drain_since if node and node.marks and node.unschedulable else None
    if since is None or pod.created <= since + _CORDON_TAKES or pod.placement.tolerates(CORDON):
        return None
    return about(
        pod,
        Reason.POD_RETURNS,
        "was put on the cordoned node without the scheduler, and would be again after an "
        "eviction. Take spec.nodeName out of its workload",
    )


def _overdue(drain: Drain, pod: Pod) -> Blocker:
    node = drain.member.node
    mend = (
        "Look at its finalizers and at the kubelet"
        if node and node.ready
        else "Its node is not Ready, so nothing confirms that it has stopped. If the machine is "
        "dead, delete it at the provider"
    )
    return about(pod, Reason.POD_TERMINATING, f"has not ended within its grace period. {mend}")


def _judge_shut_budget(rollout: Rollout, drain: Drain, budget: Budget) -> None:
    for pod in rollout.cluster.unready_under(budget):
        if pod.unschedulable:
            drain.homeless.append(pod)
        elif pod.node and not pod.trouble:
            drain.starting_on.add(pod.node)
        if rollout.passed(pod.changed + _STALLS_AFTER):
            drain.shut.add(budget.key)
            drain.pace = max(drain.pace, Pace.STARVED if pod.unschedulable else Pace.BLOCKED)
