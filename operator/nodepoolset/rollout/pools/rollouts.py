"""When a pool's rollout begins and why, and the gates at its start and its end."""

from nodepoolset.api.rollouts import PoolTemplate, Rollout, RolloutCause
from nodepoolset.api.status import Slot
from nodepoolset.rollout.gates.approval import sync_approval
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.desired import DesiredPool
from nodepoolset.rollout.model.events import Event, EventReason
from nodepoolset.rollout.model.history import History
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.revision import digest
from nodepoolset.rollout.model.templates import (
    change_between,
    described,
    revision_for,
    revision_without_tokens,
)
from nodepoolset.rollout.model.text import listed
from nodepoolset.rollout.pools.slots import must_change_zones, needs_slot

_CREATE, _UPDATE, _REVERT, _ROLLBACK, _REPLACE = RolloutCause


def open_rollouts(ctx: PlanContext) -> None:
    """The rollouts that begin in one pass share one history entry."""
    history = ctx.stored_history
    opened: dict[Pool, Rollout] = {}
    for pool in ctx.supported_pools:
        if pool.desired is None:
            pool.ledger.rollout = None
        elif pool.observed.refused:
            continue
        elif rollout := _next_rollout(ctx, pool, pool.desired, history):
            pool.ledger.rollout = rollout
            made_on_demand = rollout.cause is _CREATE and pool.name != pool.entry
            if rollout.cause is not _REPLACE and not made_on_demand:
                opened[pool] = rollout
    if opened or _has_unrecorded_template(ctx, history):
        _begin_entry(ctx, history, opened)
    for pool in ctx.supported_pools:
        if pool.ledger.rollout:
            sync_approval(ctx, pool, has_work=needs_slot(pool))


def _next_rollout(
    ctx: PlanContext, pool: Pool, desired: DesiredPool, history: History
) -> Rollout | None:
    last_revision = pool.observed.status.revision or _recover(ctx, pool, desired, history)
    revised, before = last_revision not in ("", desired.revision), pool.ledger.rollout
    rollback = ctx.rollbacks.get(pool.entry)
    if rollback and rollback.number is None:
        cause = _ROLLBACK
    elif revised or (_is_outgrown(pool, desired, before) if before else needs_slot(pool)):
        cause = _cause_of(pool, desired, revised=revised)
    elif desired.is_template and not last_revision:
        cause = _CREATE
    else:
        return None
    # After an update that never finished, the last good template is the one from before it.
    if before and (not revised or before.cause is cause is _UPDATE) and before.cause is not _CREATE:
        from_revision = before.from_revision
    else:
        running = (member.revision for member in pool.members if member.differs)
        from_revision = last_revision if revised else next(running, desired.revision)
    owes = before and before.cause is not _CREATE and (before.started or before.owes_after_pool)
    returns = cause is _UPDATE and history.is_return(pool.name, from_revision, desired.revision)
    return Rollout(
        id=ctx.new_token(),
        first_number=_first_number(before, history.template_of(last_revision), desired),
        cause=cause,
        change=_change(pool, desired, cause, from_revision, history),
        from_revision=from_revision,
        target=_target_of(desired),
        since=ctx.now,
        returns=returns or None,
        owes_after_pool=True if owes and pool.hooks.after_pool else None,
    )


def _first_number(
    before: Rollout | None, its_template: PoolTemplate | None, desired: DesiredPool
) -> int | None:
    """A new token does not make a change that was rolled back elsewhere into another change."""
    if before is None or before.cause is not _UPDATE:
        return None
    wanted = revision_without_tokens(desired.stored_template)
    if its_template and revision_without_tokens(its_template) != wanted:
        return None
    return before.first_number or before.number


def _target_of(desired: DesiredPool) -> str:
    return digest([desired.revision, desired.zones, sorted(desired.evicting_taints)])


def _is_outgrown(pool: Pool, desired: DesiredPool, rollout: Rollout) -> bool:
    """Whether there is another change, besides a new revision, that this rollout is not for."""
    if rollout.target != _target_of(desired) and rollout.cause is not _ROLLBACK:
        return True
    differing = [member for member in pool.members if member.differs]
    if rollout.cause is _CREATE:
        return any(member.available for member in differing)
    if rollout.cause is _REPLACE or rollout.baked_seconds is not None:
        return bool(differing) or pool.lacks_group
    # A node that the rollout itself has made drifts only if the provider's template changed again.
    began = rollout.started if rollout.approved and rollout.started else float("inf")
    return any(m.machine.drifted and m.node and m.born > began for m in differing)


def _cause_of(pool: Pool, desired: DesiredPool, *, revised: bool) -> RolloutCause:
    before, differing = pool.ledger.rollout, [m for m in pool.members if m.differs]
    creating = pool.ledger.slot is Slot.CREATE or pool.cause is _CREATE or not pool.observed.groups
    if creating and not desired.is_template and not any(m.available for m in differing):
        return _CREATE
    if before and revised and (before.cause, before.from_revision) == (_UPDATE, desired.revision):
        return _REVERT
    changed = revised or differing or pool.lacks_group or must_change_zones(pool)
    return _UPDATE if changed or pool.cause in (_UPDATE, _REVERT) else _REPLACE


def _change(
    pool: Pool, desired: DesiredPool, cause: RolloutCause, from_revision: str, history: History
) -> str:
    if cause is _REPLACE and pool.in_place:
        return "an update of the nodes that are past maxNodeAge or annotated"
    if cause is _REPLACE:
        return "new nodes for those that are too old, annotated or lost"
    if (existing := pool.observed.existing) and not must_change_zones(pool):
        return existing.change or described(desired.stored_template)
    if cause is not _CREATE and from_revision != desired.revision:
        if before := history.template_of(from_revision):
            return change_between(before, desired.stored_template)
        return (
            f"revision {from_revision} -> {desired.revision} ({described(desired.stored_template)})"
        )
    if cause is _UPDATE:
        group = pool.serving_group
        if pool.in_place:
            return f"nodes that do not run {described(desired.stored_template)}"
        if must_change_zones(pool):
            return f"zones {listed(list(pool.ledger.sizes), 16)}"
        if group and (new := desired.evicting_taints - group.taints):
            return f"new taint {min(new).slot}"
        if any(member.differs for member in pool.members):
            return "the provider's template has changed"
    return described(desired.stored_template)


def _recover(ctx: PlanContext, pool: Pool, desired: DesiredPool, history: History) -> str:
    """After a lost status: takes up an unfinished rollout, and returns the last known revision."""
    if history.latest is None or pool.entry not in history.latest.templates:
        return ""
    if not (pool.observed.groups or desired.is_template):
        return ""
    entries = (each for each in history.entries.values() if pool.name in each.progress.pools)
    entry = max(entries, key=lambda each: each.number, default=None)
    if entry and (own := entry.progress.pools[pool.name]).ended is None:
        pool.ledger.rollout = Rollout(
            id=ctx.new_token(),
            number=entry.number,
            cause=own.cause,
            change=own.change,
            from_revision=own.from_revision,
            target=_target_of(desired),
            since=entry.since,
            started=own.started,
            returns=own.returns,
        )
    return revision_for(history.latest.templates[pool.entry]) if pool.name == pool.entry else ""


def _has_unrecorded_template(ctx: PlanContext, history: History) -> bool:
    """As after a time in which the operator could not write its history."""
    if (entry := history.entries.get(ctx.history.latest)) is None:
        return False
    return any(
        (stored := entry.templates.get(each.name)) is None
        or (stored != each.stored_template and revision_for(stored) != each.revision)
        for each in (pool.recorded for pool in ctx.pools)
        if each
    )


def _begin_entry(ctx: PlanContext, history: History, opened: dict[Pool, Rollout]) -> None:
    causes = {rollout.cause for rollout in opened.values()}
    cause = next((each for each in (_ROLLBACK, _UPDATE, _REVERT, _CREATE) if each in causes), None)
    # Number 1 is kept for the entry that records what a set already ran. It may be on its way.
    existed = any(pool.observed.groups for pool in ctx.pools)
    number = max(ctx.history.latest, int(existed), *history.entries) + 1
    changes = {"latest": number, "cause": cause, "since": ctx.now, "ended": None}
    ctx.history = ctx.history.model_copy(update=changes)
    for pool in opened:
        pool.ledger.change_rollout(number=number)
    for name, rollback in ctx.rollbacks.items():
        if rollback.number is None:
            ctx.rollbacks[name] = rollback.model_copy(update={"number": number})
    if opened:
        words = [f"pool {pool.name}: {rollout.change}" for pool, rollout in opened.items()]
        message = f"Rollout {number} ({cause}): {listed(words, 6, separator='; ')}"
        ctx.events.append(Event(EventReason.ROLLOUT_STARTED, message))
