"""What the set's phase and conditions say about a rollback, an awaited approval and a pause."""

from nodepoolset.api import names
from nodepoolset.api.rollouts import RolloutCause
from nodepoolset.api.status import Condition, Phase, PoolPhase, Status
from nodepoolset.rollout.gates.approval import is_awaited
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.templates import described
from nodepoolset.rollout.model.text import named, plugin_command, quoted
from nodepoolset.rollout.status.conditions import conditions

_AT_REST = (PoolPhase.READY, PoolPhase.PENDING, PoolPhase.SKIPPED, PoolPhase.ORPHANED)


def pause_reason(ctx: PlanContext) -> str:
    given = ctx.resource.metadata.annotations.get(names.PAUSE_REASON_ANNOTATION, "")
    return f"Reason: {text}" if (text := quoted(given, 300)) else ""


def with_gates(ctx: PlanContext, status: Status) -> Status:
    if status.phase is Phase.PAUSED and (reason := pause_reason(ctx)):
        paused = [
            c.model_copy(update={"message": f"{c.message}. {reason}"}) for c in status.conditions
        ]
        status = status.model_copy(update={"conditions": paused})
    awaited = [pool.name for pool in ctx.pools if is_awaited(pool)]
    if awaited and status.phase is Phase.PROGRESSING:
        message = f"Waiting for the approval of {named('pool', awaited)}"
        status = _not_ready(ctx, status, "AwaitingApproval", message)
    rolled_back = [p.name for p in ctx.pools if p.desired and p.desired.rolled_back]
    if not (rolled_back := [name for name in rolled_back if name in ctx.rollbacks]):
        return status
    first = ctx.rollbacks[rolled_back[0]]
    message = (
        f"Rolled back: {named('pool', rolled_back)}, to the template with "
        f"{described(first.template)}, because {first.reason}. Change the template in the spec, "
        f"or run {plugin_command('rollback', ctx.resource.metadata, '--cancel')}"
    )
    if status.phase is Phase.PAUSED:
        message = ". ".join(filter(None, [message, "The set is paused", pause_reason(ctx)]))
    status = _not_ready(ctx, status, Phase.ROLLED_BACK, message)
    moving = any(pool.cause is RolloutCause.ROLLBACK for pool in ctx.pools) or any(
        pool.phase not in _AT_REST or pool.blockers for pool in status.pools
    )
    if status.phase in (Phase.READY, Phase.PROGRESSING):
        phase = Phase.PROGRESSING if moving else Phase.ROLLED_BACK
        shown = [
            _set(ctx, c, moving, phase, message) if c.type == "Reconciling" else c
            for c in status.conditions
        ]
        status = status.model_copy(update={"phase": phase, "conditions": shown})
    return status


def _not_ready(ctx: PlanContext, status: Status, reason: str, message: str) -> Status:
    """While the set is Stuck or paused, the other conditions go on saying why."""
    only_ready = status.phase not in (Phase.READY, Phase.PROGRESSING)
    shown = [
        _set(ctx, c, c.status == "True" and c.type != "Ready", reason, message)
        if c.type == "Ready" or not only_ready
        else c
        for c in status.conditions
    ]
    blocked = any(pool.blockers for pool in status.pools)
    summary = status.summary if blocked else status.summary.model_copy(update={"reason": reason})
    return status.model_copy(update={"conditions": shown, "summary": summary})


def _set(ctx: PlanContext, each: Condition, value: bool, reason: str, message: str) -> Condition:
    [condition] = conditions(ctx.resource, {each.type: value}, reason, message, ctx.now)
    return condition
