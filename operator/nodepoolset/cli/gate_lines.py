"""The lines with which `status` shows approvals, checks, bakes, hooks, rollbacks and pauses."""

from collections.abc import Iterator
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.api.resource import Stored
from nodepoolset.api.rollouts import CheckResult, HookRun, HookState, Rollout, RolloutCause
from nodepoolset.api.status import PoolStatus
from nodepoolset.rollout.model.history import HISTORY_UNAVAILABLE
from nodepoolset.rollout.model.templates import described
from nodepoolset.rollout.model.text import moment, plugin_command, quoted, span

_MAX_HOOK_RUNS = 20
_CHECK_COLORS = {CheckResult.FAILED: "red", CheckResult.UNKNOWN: "yellow"}


class Line(NamedTuple):
    text: str
    style: str = ""


def pause_reason(stored: Stored) -> str:
    """A reason can outlive its pause, if someone removes only the other annotation."""
    annotations = stored.metadata.annotations
    paused = annotations.get(names.PAUSED_ANNOTATION, "false") != "false"
    given = annotations.get(names.PAUSE_REASON_ANNOTATION, "")
    return quoted(given) if paused or stored.status.phase == "Paused" else ""


def approve_command(stored: Stored, pool: PoolStatus) -> str:
    return plugin_command("approve", stored.metadata, names.entry_of(pool.name))


def lines_of_set(stored: Stored) -> Iterator[Line]:
    status = stored.status
    if reason := pause_reason(stored):
        yield Line(f"Paused: {reason}", "yellow")
    if request := stored.rollback_request:
        yield Line(f"The rollback request {quoted(request, 100)} waits for the operator", "yellow")
    elif status.history and (refusal := status.history.rollback_refusal):
        yield Line(f"The last rollback request was refused: {quoted(refusal)}", "yellow")
    for each in status.conditions:
        if each.type == HISTORY_UNAVAILABLE:
            yield Line(quoted(each.message, 1000), "yellow")


def lines_of_pool(stored: Stored, pool: PoolStatus, now: float | None) -> Iterator[Line]:
    """Without `now`, no line changes just because time passes."""
    if rollback := pool.rollback:
        template, reason = described(rollback.template), quoted(rollback.reason)
        yield Line(f"rolled back to {template}, because {reason}", "yellow")
    if (rollout := pool.rollout) and rollout.cause is not RolloutCause.CREATE:
        title = f"rollout {rollout.number}" if rollout.number else "rollout"
        yield Line(f"{title} ({rollout.cause}): {quoted(rollout.change)}")
        if rollout.unapproved:
            yield Line(f"needs approval: {approve_command(stored, pool)}", "yellow")
        yield from _gates(rollout, now)
    runs = (pool.ledger.hook_runs if pool.ledger else None) or []
    runs = sorted(runs, key=lambda run: run.state is HookState.SUCCEEDED)
    yield from map(_hook, runs[:_MAX_HOOK_RUNS])
    if more := runs[_MAX_HOOK_RUNS:]:
        yield Line(f"and {len(more)} more hooks", "dim")


def _gates(rollout: Rollout, now: float | None) -> Iterator[Line]:
    if rollout.approved:
        yield Line(f"approved at {moment(rollout.approved)}", "dim")
    for check in rollout.checks or ():
        text = f"check {check.name} {check.result}: {quoted(check.message)}"
        yield Line(text, _CHECK_COLORS.get(check.result, "green"))
    if (baked := rollout.baked_seconds) is None:
        return
    if rollout.baking_since is None:
        yield Line(f"the bake is held after {span(baked)}", "yellow")
    elif now is not None:
        yield Line(f"baked for {span(baked + now - rollout.baking_since)}")


def _hook(run: HookRun) -> Line:
    text = f"hook {run.point} {run.job}{f' for {run.node}' if run.node else ''}: {run.state}"
    if run.attempt > 1:
        text += f", attempt {run.attempt}"
    if run.failure and run.state is not HookState.SUCCEEDED:
        text += f", last failure: {run.failure}"
    return Line(quoted(text, 1000), "red" if run.state is HookState.FAILED else "")
