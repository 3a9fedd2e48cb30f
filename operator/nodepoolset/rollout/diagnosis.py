"""Says why a wait lasts, following the chain from the node to the cause, and what would mend it."""

from nodepoolset.api import names
from nodepoolset.api.status import Blocker, Reason
from nodepoolset.rollout.drain import Drain
from nodepoolset.rollout.obstacles import about
from nodepoolset.rollout.provider import MachineState
from nodepoolset.rollout.state import ARRIVING, Member, Pool, Rollout
from nodepoolset.rollout.words import named, quoted
from nodepoolset.rollout.workload import Budget, Pod

# A replacement pod that is ready sooner than this is not worth a blocker.
_SLOW_AFTER = 5.0


def report_shut_budget(rollout: Rollout, drain: Drain, pod: Pod, budget: Budget) -> None:
    unready = rollout.cluster.unready_under(budget)
    message = (
        f"waits for PodDisruptionBudget {budget.key}, {_why_shut(drain.pool, budget, unready)}"
    )
    blocker = about(pod, Reason.POD_DISRUPTION_BUDGET, message, budget)
    if any(each.trouble or rollout.passed(each.changed + _SLOW_AFTER) for each in unready):
        drain.pool.blockers.append(blocker)
    else:
        drain.pool.delay(
            f"PodDisruptionBudget {budget.key} to let pod {pod.key} off node {pod.node}", blocker
        )


def _why_shut(pool: Pool, budget: Budget, unready: list[Pod]) -> str:
    if not budget.current:
        return "whose status is out of date. If that lasts, look at the kube-controller-manager"
    shut = f"which has {budget.healthy} healthy of the {budget.desired} it needs and none to spare"
    if homeless := [pod for pod in unready if pod.unschedulable]:
        said = homeless[0].trouble
        mend = "Make room for it: add nodes, or raise maxSurge"
        if pool.intent is None:
            mend = "Move or delete the workload, relax the budget, or set deletionPolicy: Orphan"
        elif not pool.rolling:
            mend = "Make room for it: add nodes, or shrink the pool less"
        elif "topology spread" in said:
            mend = (
                "A cordoned node still counts as a domain of a topology spread: raise maxSurge, "
                "or set nodeTaintsPolicy: Honor on the constraint"
            )
        return (
            f"{shut}, because the replacement {homeless[0].key} is Pending. "
            f'The scheduler says: "{quoted(said)}". {mend}'
        )
    if failing := [pod for pod in unready if pod.trouble]:
        policy = ""
        if not budget.always_allows_unhealthy:
            policy = ", or set unhealthyPodEvictionPolicy: AlwaysAllow so that failing pods can go"
        return (
            f"{shut}, because of failing {named('pod', [pod.key for pod in failing])} "
            f"({quoted(failing[0].trouble)}). Mend the workload{policy}"
        )
    if unready:
        return (
            f"{shut} until {named('pod', [pod.key for pod in unready])} turns Ready. This is slow "
            "rather than hopeless; if it lasts, look at the readiness probe"
        )
    return f"{shut} until a replacement pod exists. If none comes, look at the workload's Events"


def report_ending(drain: Drain) -> None:
    """A pod has its whole grace period, however short the deadline."""
    if drain.ending:
        pods = named("pod", [pod.key for pod in drain.ending])
        drain.pool.excuses.append(f"{pods} on node {drain.node} to end")


def report_unsound_nodes(rollout: Rollout) -> None:
    for pool in rollout.pools:
        for node in pool.shunned if pool.rolling else ():
            message = (
                f"New node {node.name} was cordoned by someone else, so no more old nodes go. "
                f'Uncordon it, or annotate it {names.REPLACE_ANNOTATION}: "true"'
            )
            pool.blockers.append(
                Blocker(reason=Reason.NODE_NOT_READY, message=message, node=node.name)
            )
    for pool, member in rollout.members():
        if member.sound or not pool.intent:
            continue
        if member.excused and not pool.slot and (member.staying or not pool.lacks_machines):
            continue
        if member.sound_at:
            pool.excuses.append(f"node {member.name} to stay ready for minReadyTime")
        elif member.staying:
            _report_unsound(pool, member)
        elif member.machine.state is MachineState.DELETING and member.ticket is None:
            message = f"The provider has yet to finish deleting machine {member.machine.id}"
            pool.delay(
                f"machine {member.machine.id} to go",
                Blocker(reason=Reason.PROVIDER_ERROR, message=message, zone=member.zone),
            )


def _report_unsound(pool: Pool, member: Member) -> None:
    new = member.step in ARRIVING
    if new:
        mend = "Look at its image, version and bootstrap; a mended template replaces it"
    elif member.node and "gate" in (member.flaw or ""):
        mend = f'Mend it or the gate, or annotate it {names.REPLACE_ANNOTATION}: "true"'
    elif member.node:
        mend = f'Repair it, or annotate it {names.REPLACE_ANNOTATION}: "true"'
    else:
        mend = "Unless it joins soon, the operator replaces it"
    noun = "node" if member.node else "machine"
    subject = f"New {noun}" if new else noun.capitalize()
    blocker = Blocker(
        reason=Reason.NODE_NOT_READY,
        message=f"{subject} {member.name} {member.flaw}. {mend}",
        node=member.node.name if member.node else None,
        zone=member.zone,
    )
    starting = member.node is None or member.node.ready
    if new and starting and "gate" not in (member.flaw or ""):
        pool.delay(f"new {noun} {member.name} to be ready", blocker)
    else:
        pool.blockers.append(blocker)
