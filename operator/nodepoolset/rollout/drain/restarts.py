"""Restarts the Deployment of a single replica, and explains the wait for its new pod."""

from nodepoolset.api import names
from nodepoolset.api.status import Reason
from nodepoolset.rollout.drain.single_replicas import Move, Verdict, deployment_of, siblings_of
from nodepoolset.rollout.model.actions import Evict, Restart
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.deployments import Unread
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.text import quoted
from nodepoolset.rollout.model.waits import Wait
from nodepoolset.rollout.model.workload import Pod

_OPT_OUT = f'To evict the pod instead, annotate the Deployment {names.SURGE_ANNOTATION}: "false"'
_GRANT = (
    "Add the namespace to the chart's surgeNamespaces. For another cluster, apply "
    "workload-cluster/deployments.yaml there"
)


def restart(ctx: PlanContext, pool: Pool, pod: Pod) -> None:
    deployment = deployment_of(ctx.cluster, pod)
    action = Restart(
        namespace=pod.namespace,
        deployment=deployment.name,
        version=deployment.version,
        pod=pod.name,
        uid=pod.uid,
        node=pod.node or "",
    )
    ctx.request(action)
    if not ctx.attempts.last_restart(pod.uid):
        message = f"restarting Deployment {deployment.key}, to replace pod {pod.key} first"
        ctx.record_event(pool, EventReason.SURGE_STARTED, message)


def warn_of_refusal(ctx: PlanContext, pool: Pool, pod: Pod, verdict: Verdict) -> None:
    """To be called when the pod's eviction is requested."""
    last = ctx.attempts.last_eviction(pod.uid)
    is_first = last is None or (isinstance(last.action, Evict) and last.action.probe)
    if verdict.refusal and is_first:
        message = f"evicting pod {pod.key} with downtime. {verdict.advice}"
        ctx.record_event(pool, EventReason.SURGE_REFUSED, message, warning=True)


def denial(ctx: PlanContext, pod: Pod, verdict: Verdict) -> Wait | None:
    """What keeps the restart from being made at all."""
    unread, last = ctx.snapshot.deployments_unread, ctx.attempts.last_restart(pod.uid)
    if verdict.move is Move.AWAIT_DEPLOYMENTS and unread and unread.forbidden:
        return _blocked(
            pod,
            "is a single replica, but the operator may not list and watch deployments.apps. "
            f"{_GRANT}. Or turn surgeSingleReplicas off",
        )
    if verdict.move is Move.RESTART and last and last.failed and last.problem:
        said = last.problem.message
        fix = _GRANT if "cannot patch resource" in said else "Change the rule that denies it"
        cause = f"stays, because its Deployment may not be restarted: {quoted(said)}"
        return _blocked(pod, f"{cause}. {fix}. {_OPT_OUT}")
    return None


def wait_for_replacement(ctx: PlanContext, pod: Pod, verdict: Verdict) -> Wait:
    if verdict.move is Move.AWAIT_DEPLOYMENTS:
        unread = ctx.snapshot.deployments_unread or Unread()
        wait = _blocked(
            pod,
            f"may be a single replica, and Deployments cannot be read: {quoted(unread.cause)}. "
            "Look at the API server",
        )
        return wait.timed(f"the Deployment of pod {pod.key} to be read")
    key = deployment_of(ctx.cluster, pod).key
    message = f"stays until Deployment {key} has replaced it. {_why_not_yet(ctx, pod)}. {_OPT_OUT}"
    return _blocked(pod, message).timed(
        f"Deployment {key} to replace pod {pod.key} on node {pod.node} (surgeSingleReplicas)"
    )


def _why_not_yet(ctx: PlanContext, pod: Pod) -> str:
    if obstacle := deployment_of(ctx.cluster, pod).obstacle:
        return f"The Deployment {obstacle}. Change that"
    siblings = siblings_of(ctx.cluster, pod)
    new = next((each for each in (*siblings, pod) if not each.ready), None)
    if new is None and siblings:
        return f"Pod {siblings[0].key} is Ready too. Look at minReadySeconds and the rollout"
    if new is None:
        return "It has no new pod. Look at the Events of its ReplicaSets, and at ResourceQuotas"
    if new.unschedulable:
        return (
            f'Pod {new.key} is Pending. The scheduler says: "{quoted(new.trouble)}". '
            "Make room for it beside the old pod: add a node, or raise maxSurge"
        )
    if new.trouble:
        return f"Pod {new.key} is failing ({quoted(new.trouble)}). Fix the workload"
    return (
        f"Pod {new.key} is not Ready. Look at its readiness probe, which may wait for a lock that "
        "the old pod holds"
    )


def _blocked(pod: Pod, predicate: str) -> Wait:
    return Wait.blocked_by_pod(Reason.POD_NOT_REPLACED, pod, predicate)
