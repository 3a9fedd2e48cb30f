"""Rollbacks: a pool runs an earlier template, recorded in status, while its spec stays as it is."""

from nodepoolset.api import names
from nodepoolset.api.history import Entry
from nodepoolset.api.names import entry_of
from nodepoolset.api.requests import RollbackRequest
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.rollouts import HistoryStatus, Rollback, RolloutCause
from nodepoolset.api.spec import NodePool
from nodepoolset.errors import UserError
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import Event, EventReason
from nodepoolset.rollout.model.history import is_revised
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.revision import digest
from nodepoolset.rollout.model.templates import (
    described,
    revision_for,
    revision_without_tokens,
    template_in,
)
from nodepoolset.rollout.pools.rollback_targets import Target, target_with, targets_of


def observe_rollbacks(ctx: PlanContext) -> None:
    """Sets `ctx.history` and `ctx.rollbacks`, which decide what each pool is to run."""
    resource = ctx.resource
    ctx.history = resource.status.history or HistoryStatus()
    ctx.rollbacks = {pool.name: pool.rollback for pool in resource.status.pools if pool.rollback}
    if not ctx.history.latest and ctx.snapshot.history and (entry := ctx.snapshot.history.latest):
        _recover(ctx, entry)
    listed = {pool.name: pool for pool in resource.spec.node_pools}
    for name in list(ctx.rollbacks):
        if name in listed:
            _follow_spec(ctx, listed[name])
        else:
            del ctx.rollbacks[name]
    given = resource.metadata.annotations.get(names.ROLLBACK_ANNOTATION) or None
    if given != ctx.history.spent_rollback and not resource.deleting:
        refusal = _carry_out(ctx, given) if given else None
        changes = {"spent_rollback": given, "rollback_refusal": refusal}
        ctx.history = ctx.history.model_copy(update=changes)
        if refusal:
            ctx.events.append(Event(EventReason.ROLLBACK_REFUSED, refusal, warning=True))


def _recover(ctx: PlanContext, entry: Entry) -> None:
    """Without this, a lost status would roll forward to the template that was taken back."""
    ctx.history = HistoryStatus(
        latest=entry.number,
        cause=entry.cause,
        since=entry.since,
        ended=ctx.stored_history.end_after(entry.since),
        spent_rollback=ctx.history.spent_rollback or entry.progress.spent_rollback,
    )
    for name, terms in entry.progress.rollbacks.items():
        if template := entry.templates.get(name):
            ctx.rollbacks[name] = Rollback(**dict(terms), template=template)


def _follow_spec(ctx: PlanContext, pool: NodePool) -> None:
    """A spec that is reverted to the same template lets the rollback finish first, as it began."""
    rollback, spec = ctx.rollbacks[pool.name], ctx.resource.spec
    in_spec = template_in(spec, pool)
    if revision_for(in_spec) == revision_for(template_in(spec, pool, rollback)):
        own = (p for p in ctx.resource.status.pools if entry_of(p.name) == pool.name)
        running = any(p.rollout and p.rollout.cause is RolloutCause.ROLLBACK for p in own)
        if running or rollback.number is None:
            changes = {"spec_template": revision_without_tokens(in_spec)}
            ctx.rollbacks[pool.name] = rollback.model_copy(update=changes)
        else:
            _end(ctx, pool.name, "the spec now has the same template")
    elif revision_without_tokens(in_spec) != rollback.spec_template:
        _end(ctx, pool.name, "the template in the spec has changed")


def _end(ctx: PlanContext, name: str, why: str) -> None:
    if ctx.rollbacks.pop(name, None):
        message = f"Pool {name}: no longer rolled back, because {why}"
        ctx.events.append(Event(EventReason.ROLLBACK_ENDED, message, name))


def _carry_out(ctx: PlanContext, text: str) -> str | None:
    """Returns why the request is refused, if it is."""
    if (request := RollbackRequest.parse(text)) is None:
        return (
            f"The annotation {names.ROLLBACK_ANNOTATION} is not understood. Set it to the number "
            "of a history entry, or use kubectl nps rollback"
        )
    if request.at is not None and (request.at != ctx.history.latest or _spec_is_new(ctx.resource)):
        return "The set has changed since the rollback was asked for. Look at it, and ask again"
    try:
        targets = targets_of(ctx.resource, ctx.stored_history, request)
    except UserError as error:
        return str(error)
    for name, target in targets.items():
        if request.cancel:
            _end(ctx, name, "the rollback was cancelled")
        else:
            _begin(ctx, name, target, "kubectl nps rollback asked for it", now=request.now)
    return None


def _spec_is_new(resource: NodePoolSet) -> bool:
    stored = {pool.name: pool for pool in resource.status.pools}
    return any(
        is_revised(resource.spec, pool, own)
        for pool in resource.spec.node_pools
        if (own := stored.get(pool.name))
    )


def _begin(ctx: PlanContext, name: str, target: Target, reason: str, *, now: bool = False) -> None:
    spec = ctx.resource.spec
    [in_spec] = (template_in(spec, pool) for pool in spec.node_pools if pool.name == name)
    if (running := ctx.rollbacks.get(name)) and running.template == target.template:
        ctx.rollbacks[name] = running.model_copy(update={"now": now or running.now})
        return
    ctx.rollbacks[name] = Rollback(
        template=target.template,
        to=target.to,
        of=ctx.history.latest,
        reason=reason,
        since=ctx.now,
        now=now or None,
        spec_template=revision_without_tokens(in_spec),
        spec_tokens=digest(in_spec.rollout_tokens),
    )
    message = f"Pool {name}: rolling back to {described(target.template)}, because {reason}"
    ctx.events.append(Event(EventReason.ROLLED_BACK, message, name, warning=True))


def roll_back_automatically(ctx: PlanContext, pool: Pool, reason: str) -> str:
    """It takes effect in the next pass. Returns a note for users if the change is to blame."""
    rollout, desired = pool.ledger.rollout, pool.desired
    if not (rollout and desired) or rollout.from_revision == desired.revision:
        return ""
    # What fails before the first new node has joined is not the new template's fault.
    if not any(member.node and not member.differs for member in pool.members):
        return ""
    try:
        history = ctx.stored_history
        target = target_with(ctx.resource, history, pool.entry, rollout.from_revision)
    except UserError as error:
        return f"It cannot be rolled back. {error}"
    _begin(ctx, pool.entry, target, reason)
    return "The pool is being rolled back"


def is_urgent(ctx: PlanContext, pool: Pool) -> bool:
    """rollback --now"""
    rollback = ctx.rollbacks.get(pool.entry)
    return pool.cause is RolloutCause.ROLLBACK and rollback is not None and bool(rollback.now)
