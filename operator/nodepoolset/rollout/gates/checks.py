"""Runs a rollout's checks, and judges what their queries return.

A check that fails stops the pool as a pause would. One that cannot be evaluated only keeps the next
drain from starting, since its query may need a new node before it returns anything.
"""

import math

from nodepoolset.api.gates import Check
from nodepoolset.api.rollouts import CheckResult, CheckStatus, RolloutCause
from nodepoolset.api.status import Reason
from nodepoolset.rollout.model.actions import RunQuery
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.readings import Query, Reading
from nodepoolset.rollout.model.text import listed, named, plugin_command, quoted
from nodepoolset.rollout.model.waits import Wait

ASK_EVERY = 10.0
_ASK_AT_MOST_EVERY = 1.0
_STALE_AFTER = 3 * ASK_EVERY
# A value changes with each query, and each change of status costs a write.
_SHOW_NEW_VALUE_EVERY = 60.0
_NOT_PASSED = (CheckResult.FAILED, CheckResult.UNKNOWN)
_SINCE_THEN = ". Since then it cannot be evaluated: "


def checks_of(pool: Pool) -> tuple[Check, ...]:
    """None apply to a creation, or to taking back a change that a check may be failing for."""
    rollout = pool.ledger.rollout
    applies = pool.owes_bake or (rollout and rollout.started and pool.cause is RolloutCause.REPLACE)
    return pool.desired.checks if applies and pool.desired else ()


def run_checks(ctx: PlanContext, pool: Pool) -> list[Check]:
    """Updates the results in status. Returns the checks whose latest query has failed."""
    rollout, checks = pool.ledger.rollout, checks_of(pool)
    if rollout is None or not (checks or rollout.checks):
        return []
    stored, statuses, failed = {each.name: each for each in rollout.checks or ()}, [], []
    for check in checks:
        reading = _reading(ctx, pool, check, since=ctx.now - ASK_EVERY)
        latest = _judge(check, reading) if reading else None
        if latest and latest.result is CheckResult.FAILED:
            failed.append(check)
        if status := _to_show(stored.get(check.name), latest):
            statuses.append(status)
    pool.ledger.change_rollout(checks=statuses or None)
    return failed


def _to_show(stored: CheckStatus | None, latest: CheckStatus | None) -> CheckStatus | None:
    if not (stored and latest):
        return stored or latest
    if stored.result is CheckResult.FAILED and latest.result is CheckResult.UNKNOWN:
        # Only a pass ends a failure.
        failure = stored.message.partition(_SINCE_THEN)[0]
        return stored.model_copy(update={"message": f"{failure}{_SINCE_THEN}{latest.message}"})
    same = stored.result is latest.result and latest.at < stored.at + _SHOW_NEW_VALUE_EVERY
    return stored if same else latest


def report_checks(ctx: PlanContext, pool: Pool, note: str = "") -> None:
    """One blocker names every check that does not pass."""
    statuses = pool.ledger.rollout.checks or () if pool.ledger.rollout else ()
    failed = [f"Check {s.name} fails: {s.message}" for s in statuses if s.result == "Failed"]
    unknown = [
        f"Check {s.name} cannot be evaluated: {s.message}"
        for s in statuses
        if s.result == "Unknown"
    ]
    if failed:
        advice = "The pool goes on when it passes"
        if pool.cause is RolloutCause.UPDATE:
            command = plugin_command("rollback", ctx.resource.metadata)
            advice += f". To undo the change, run {command}"
    elif unknown:
        advice = "The rollout waits until it can be"
    else:
        return
    message = ". ".join(filter(None, [listed(failed + unknown, separator=". "), note or advice]))
    pool.report.add(Wait.blocked(Reason.CHECK_FAILED, message))


def checks_hold(ctx: PlanContext, pool: Pool, *, since: float = 0.0) -> bool:
    """Whether every check passes, by a query that was asked at `since` or later."""
    readings = [(check, _reading(ctx, pool, check, since=since)) for check in checks_of(pool)]
    if awaited := [check.name for check, each in readings if each is None or each.at < since]:
        message = f"There is no result for {named('check', awaited)}. See the operator's log"
        wait = Wait.blocked(Reason.CHECK_FAILED, message)
        if not pool.ledger.rollout or not pool.ledger.rollout.has_check(*_NOT_PASSED):
            pool.report.add(wait.timed(f"the result of {named('check', awaited)}"))
        return False
    return all(r and _judge(check, r).result is CheckResult.PASSED for check, r in readings)


def _reading(ctx: PlanContext, pool: Pool, check: Check, *, since: float) -> Reading | None:
    """The latest reading, unless it is stale. Asks again if it is from before `since`."""
    query = Query(check.prometheus.secret_ref.name, check.prometheus.query)
    last, rollout = ctx.snapshot.readings.get(query), pool.ledger.rollout
    if last and rollout and last.at < (rollout.started or 0.0):
        last = None  # it says nothing about this rollout
    due = last.at + (_ASK_AT_MOST_EVERY if last.at < since else ASK_EVERY) if last else 0.0
    if ctx.set_timer(due).expired and (action := RunQuery(query, ctx.now)) not in ctx.actions:
        ctx.request(action)
    return last if last and not ctx.set_timer(last.at + _STALE_AFTER).expired else None


def _judge(check: Check, reading: Reading) -> CheckStatus:
    result, message = _verdict(check, reading)
    return CheckStatus(name=check.name, result=result, message=message, at=reading.at)


def _verdict(check: Check, reading: Reading) -> tuple[CheckResult, str]:
    least, most = check.prometheus.min, check.prometheus.max
    if reading.error:
        return CheckResult.UNKNOWN, quoted(reading.error, 300)
    if not reading.values:
        return CheckResult.UNKNOWN, (
            "the query returns no series. Fix it, or append `or vector(0)` if that means 0"
        )
    numbers = [value for value in reading.values if not math.isnan(value)]
    if numbers and most is not None and max(numbers) > float(most):
        return CheckResult.FAILED, f"the value {max(numbers):.10g} is above the max {most}"
    if numbers and least is not None and min(numbers) < float(least):
        return CheckResult.FAILED, f"the value {min(numbers):.10g} is below the min {least}"
    if len(numbers) < len(reading.values):
        return CheckResult.UNKNOWN, (
            "the query returns NaN, as a ratio does with no traffic. Make it return a number"
        )
    bounds = " and ".join(f"{k} {v}" for k, v in (("min", least), ("max", most)) if v is not None)
    nearest = min(numbers) if most is None else max(numbers)
    return CheckResult.PASSED, f"the value {nearest:.10g} is within the {bounds}"
