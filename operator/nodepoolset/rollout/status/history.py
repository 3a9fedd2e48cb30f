"""Keeps the set's history in step with its status, and prunes it."""

from nodepoolset.api.history import Entry, PoolProgress, Progress
from nodepoolset.api.rollouts import Outcome, RollbackTerms, RolloutCause
from nodepoolset.api.spec import DEFAULT_HISTORY_LIMIT
from nodepoolset.api.status import PoolPhase, PoolStatus, Status
from nodepoolset.rollout.model.actions import PruneHistory, WriteHistory
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import Event, EventReason
from nodepoolset.rollout.model.history import History
from nodepoolset.rollout.model.text import quoted, span

_OUTCOME_BY_SUCCESSOR = {
    RolloutCause.ROLLBACK: Outcome.ROLLED_BACK,
    RolloutCause.REVERT: Outcome.REVERTED,
}


def end_entry(ctx: PlanContext) -> None:
    """The set's rollout ends when its last pool has, and history shows that.

    Until then `needs_history` holds, so a crash cannot leave an entry unfinished.
    """
    latest, history = ctx.history, ctx.stored_history
    rollouts = (pool.ledger.rollout for pool in ctx.pools)
    if not latest.since or latest.ended or any(each and each.number for each in rollouts):
        return
    recorded = history.end_after(latest.since) if latest.latest in history.entries else None
    if ctx.resource.deleting or not (recorded or why_no_history(ctx)):
        return
    ended = recorded or ctx.now
    ctx.history = latest.model_copy(update={"ended": ended})
    if latest.cause:
        took = span(ended - latest.since)
        message = f"Rollout {latest.latest} ({latest.cause}) has ended, after {took}"
        ctx.events.append(Event(EventReason.ROLLOUT_ENDED, message))


def why_no_history(ctx: PlanContext) -> str | None:
    if (history := ctx.snapshot.history) is None or ctx.resource.deleting:
        return None
    numbers = {max(ctx.history.latest, 1), *history.entries}
    attempts = (ctx.attempts.last_call_on_entry(number) for number in sorted(numbers))
    refusals = (last.problem.message for last in attempts if last and last.failed and last.problem)
    if not (cause := history.unreadable or next(refusals, None)):
        return None
    return (
        f"The operator cannot keep the set's history: {quoted(cause, 300)}. Rollouts go on, but "
        "cannot be rolled back. Upgrade the chart, or let the operator manage ControllerRevisions"
    )


def write_history(ctx: PlanContext, status: Status) -> None:
    """`status` is the one that this pass stores."""
    history = ctx.snapshot.history
    if history is None or history.unreadable or ctx.resource.deleting:
        return
    entries, latest = dict(history.entries), max(ctx.history.latest, 1)
    if latest not in entries:
        entries[latest] = _new_entry(ctx, history, latest)
    in_use = {latest, *(pool.rollout.number for pool in status.pools if pool.rollout)}
    in_use.update(n for each in ctx.rollbacks.values() for n in (each.to, each.number))
    limit = ctx.resource.spec.history_limit
    kept = sorted(entries, reverse=True)[: DEFAULT_HISTORY_LIMIT if limit is None else limit]
    for number, entry in entries.items():
        if number not in kept and number not in in_use:
            _request(ctx, PruneHistory(number))
            continue
        progress = _with_ends(ctx, number, progress_of(entry, status, history, ctx.now))
        if number not in history.entries or progress != entry.progress:
            _request(ctx, WriteHistory(entry.model_copy(update={"progress": progress})))


def _with_ends(ctx: PlanContext, number: int, progress: Progress) -> Progress:
    pools = dict(progress.pools)
    for pool in (each for each in ctx.pools if each.report.rollout_ends):
        if pool.ledger.rollout and pool.ledger.rollout.number == number and pool.name in pools:
            end = {"ended": ctx.now, "outcome": Outcome.COMPLETED}
            pools[pool.name] = pools[pool.name].model_copy(update=end)
    return progress.model_copy(update={"pools": pools})


def _request(ctx: PlanContext, action: WriteHistory | PruneHistory) -> None:
    """An entry may differ in each pass, so the backoff after an error goes by its number."""
    last = ctx.attempts.latest.get(action.key)
    if not (last and last.problem) or ctx.set_timer(last.repeat_at).expired:
        ctx.request(action)


def _new_entry(ctx: PlanContext, history: History, number: int) -> Entry:
    pools = [(pool, pool.recorded) for pool in ctx.pools if pool.recorded]
    changing = {p.name: r for p, _ in pools if (r := p.ledger.rollout) and r.cause != "Create"}
    before = {name: history.template_of(each.from_revision) for name, each in changing.items()}
    return Entry(
        number=number,
        cause=ctx.history.cause,
        since=ctx.history.since or ctx.now,
        templates={pool.name: desired.stored_template for pool, desired in pools},
        before={name: template for name, template in before.items() if template},
    )


def progress_of(entry: Entry, status: Status, history: History, now: float) -> Progress:
    """The entry's progress as the status has it. What is stored in the entry may lag behind."""
    pools, live = dict(entry.progress.pools), {pool.name: pool for pool in status.pools}
    for name, own in entry.progress.pools.items():
        if own.ended is None:
            pools[name] = _ended(own, entry, live.get(name), status, history, now)
    for pool in status.pools:
        if (rollout := pool.rollout) and rollout.number == entry.number:
            pools[pool.name] = PoolProgress(
                cause=rollout.cause,
                change=rollout.change,
                from_revision=rollout.from_revision,
                revision=pool.revision,
                returns=rollout.returns,
                approved=rollout.approved,
                started=rollout.started,
            )
    changes: dict[str, object] = {"pools": pools}
    if status.history and status.history.latest == entry.number:
        changes["spent_rollback"] = status.history.spent_rollback
        changes["rollbacks"] = {
            pool.name: RollbackTerms.model_validate(pool.rollback.to_wire())
            for pool in status.pools
            if pool.rollback
        }
    return entry.progress.model_copy(update=changes)


def _ended(
    own: PoolProgress,
    entry: Entry,
    pool: PoolStatus | None,
    status: Status,
    history: History,
    now: float,
) -> PoolProgress:
    """The pool no longer has this rollout. What came after it tells how it ended."""
    if status.history is None:
        return own  # the status is lost, and the next pass takes the rollout up again
    successors = [
        (later.since, later.progress.pools[pool.name].cause)
        for later in history.entries.values()
        if pool and later.number > entry.number and pool.name in later.progress.pools
    ]
    if pool and pool.rollout and (pool.rollout.number or 0) > entry.number:
        successors.append((pool.rollout.since, pool.rollout.cause))
    ended, outcome = status.history.ended or now, Outcome.COMPLETED
    if successors:
        ended, cause = min(successors)
        outcome = _OUTCOME_BY_SUCCESSOR.get(cause, Outcome.SUPERSEDED)
    elif pool is None or pool.phase in (PoolPhase.DELETING, PoolPhase.ORPHANED, PoolPhase.PENDING):
        outcome = Outcome.SUPERSEDED
    return own.model_copy(update={"ended": ended, "outcome": outcome})
