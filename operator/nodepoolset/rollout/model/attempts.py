"""What this process has recently tried, and when each action may be repeated.

This memory is lost on a restart. It only spaces out repeats: no safety rule depends on it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from nodepoolset.api.status import Reason, Ticket
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.actions import (
    Action,
    CreateJob,
    DeleteJob,
    Evict,
    GroupCall,
    Grow,
    Key,
    PatchNode,
    RecordPodEvent,
)
from nodepoolset.rollout.model.provider import Problem


class Result(Enum):
    RUNNING = auto()
    DONE = auto()
    RETRY = auto()
    """The server was busy, there was a conflict, or the outcome is unknown. Not a failure."""
    FAILED = auto()


EFFECT_SHOWS_WITHIN = 30.0
_TAKING_EFFECT = (Result.RUNNING, Result.DONE)
_EVENT_TTL = 3600.0
_FIRST_RETRY = {Result.RETRY: 0.25, Result.FAILED: 2.0}
_LONGEST_RETRY = 30.0
PROBE_EVERY = 5.0
# After this many identical patches in a row, someone else must be undoing them.
_CONTESTED_AFTER = 3
_LONGEST_CONTESTED_WAIT = 60.0
_FORGET_AFTER = 300.0
_FORGET_EVERY = 30.0


class NotSent(RetryAfter):
    """The operator held the call back, so it is sure to have had no effect."""


@dataclass(frozen=True, slots=True)
class Attempt:
    action: Action
    result: Result
    repeat_at: float
    problem: Problem | None = None
    """It is kept while the action is retried, so that a blocker does not come and go."""
    failed: bool = False
    errors: int = 0
    """How many attempts in a row have ended in an error."""
    latest_message: str | None = None
    """What the provider has said since, if `problem` is from an earlier attempt."""
    began_at: float = 0.0
    ended_at: float | None = None
    applied: int = 0
    """For a node patch: how often in a row the same change has been applied."""
    in_doubt_until: float = 0.0
    """Until then, this call or an earlier one may have had an effect that does not show yet."""

    @property
    def contested(self) -> bool:
        return self.applied >= _CONTESTED_AFTER

    def may_have_effect(self, now: float) -> bool:
        return self.result in _TAKING_EFFECT or now < self.in_doubt_until

    @property
    def visible_by(self) -> float:
        """When its effect, if it had one, is sure to be in the snapshot."""
        return self.repeat_at + (EFFECT_SHOWS_WITHIN if self.result is Result.RETRY else 0)


class Attempts:
    def __init__(self) -> None:
        self.latest: dict[Key, Attempt] = {}
        self._by_pdb: dict[str, set[Key]] = {}
        self._forgot_at = 0.0

    def evictions_under(self, pdb: str) -> Iterator[tuple[Evict, Attempt]]:
        for last in (self.latest[key] for key in self._by_pdb.get(pdb, ())):
            if isinstance(last.action, Evict) and last.action.pdb == pdb:
                yield last.action, last

    def last_eviction(self, pod_uid: str) -> Attempt | None:
        return self.latest.get(("evict", pod_uid))

    def is_being_evicted(self, pod_uid: str, now: float) -> bool:
        """The eviction is running, or it succeeded so recently that a cache may not show it."""
        last = self.last_eviction(pod_uid)
        return last is not None and last.result in _TAKING_EFFECT and now < last.repeat_at

    def last_restart(self, pod_uid: str) -> Attempt | None:
        return self.latest.get(("restart", pod_uid))

    def last_patch(self, node: str) -> Attempt | None:
        return self.latest.get(("node", node))

    def last_call_on_job(self, job: str) -> Attempt | None:
        return self.latest.get(("job", job))

    def last_call_on_entry(self, number: int) -> Attempt | None:
        return self.latest.get(("history", str(number)))

    def last_request(self, ticket: Ticket) -> Attempt | None:
        return self.last_of(Grow(ticket.group, ticket.zone, ticket.token))

    def last_removal(self, ticket: Ticket) -> Attempt | None:
        return self.latest.get(("remove", ticket.machine or ""))

    def last_of(self, action: Action) -> Attempt | None:
        last = self.latest.get(action.key)
        # All calls on a group or a Job share a key, but one's result says nothing about another.
        shares_key = isinstance(action, GroupCall | CreateJob | DeleteJob)
        if last and shares_key and last.action != action:
            return None
        return last

    def due_at(self, action: Action) -> float:
        last = self.latest.get(action.key)
        if last and (last.result is Result.RUNNING or last.action == action):
            return last.repeat_at
        if last and last.contested and _has_the_same_effect(last.action, action):
            wait = min(2.0 ** min(last.applied - _CONTESTED_AFTER + 1, 16), _LONGEST_CONTESTED_WAIT)
            return (last.ended_at or 0.0) + wait
        return 0.0

    def began(self, action: Action, now: float) -> None:
        attempt = Attempt(action, Result.RUNNING, float("inf"), began_at=now)
        if last := self.last_of(action):
            attempt = replace(
                attempt,
                problem=last.problem,
                failed=last.failed,
                errors=last.errors,
                latest_message=last.latest_message,
                in_doubt_until=last.in_doubt_until,
                applied=last.applied if _has_the_same_effect(last.action, action) else 0,
            )
        self.latest[action.key] = attempt
        if isinstance(action, Evict) and action.pdb:
            self._by_pdb.setdefault(action.pdb, set()).add(action.key)

    def ended(self, action: Action, now: float, error: RetryAfter | Failed | None = None) -> None:
        last = self.latest[action.key]
        ended = Attempt(action, Result.DONE, now, began_at=last.began_at, ended_at=now)
        if error is None:
            delay = _EVENT_TTL if isinstance(action, RecordPodEvent) else EFFECT_SHOWS_WITHIN
            applied = last.applied + isinstance(action, PatchNode)
            self.latest[action.key] = replace(
                ended, repeat_at=now + delay, applied=applied, in_doubt_until=now + delay
            )
            return
        if isinstance(error, Failed):
            result, reason, asked = Result.FAILED, error.reason, None
        else:
            result, reason, asked = Result.RETRY, Reason.PROVIDER_ERROR, error.seconds
        delay = asked or min(_FIRST_RETRY[result] * 2 ** min(last.errors, 16), _LONGEST_RETRY)
        probe = isinstance(action, Evict) and action.probe
        unknown = not isinstance(error, Failed | NotSent)
        attempt = replace(
            ended,
            result=result,
            repeat_at=now + (PROBE_EVERY if probe else delay),
            problem=Problem(reason, error.message),
            failed=result is Result.FAILED,
            errors=0 if probe else last.errors + 1,
            applied=last.applied,
            in_doubt_until=now + EFFECT_SHOWS_WITHIN if unknown else last.in_doubt_until,
        )
        # One attempt at a group can take minutes, in which the provider only says that it is busy.
        if last.failed and not attempt.failed and isinstance(action, GroupCall):
            attempt = replace(
                attempt, problem=last.problem, failed=True, latest_message=error.message
            )
        self.latest[action.key] = attempt

    def forget_old(self, now: float) -> None:
        if now < self._forgot_at + _FORGET_EVERY:
            return
        self._forgot_at, known = now, self.latest.items()
        self.latest = {key: last for key, last in known if now < last.repeat_at + _FORGET_AFTER}
        left = ((pdb, self.latest.keys() & keys) for pdb, keys in self._by_pdb.items())
        self._by_pdb = {pdb: keys for pdb, keys in left if keys}

    @property
    def any_running(self) -> bool:
        return any(last.result is Result.RUNNING for last in self.latest.values())


def _has_the_same_effect(one: Action, other: Action) -> bool:
    return (
        isinstance(one, PatchNode) and isinstance(other, PatchNode) and one.effect == other.effect
    )
