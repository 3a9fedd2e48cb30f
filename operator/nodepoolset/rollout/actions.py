"""The side effects that a plan asks for, and the short memory of how they went."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from nodepoolset.api.status import Reason
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.provider import GroupSpec, Machine, Problem
from nodepoolset.rollout.workload import Marks, Node, Taint

Key = tuple[str, str]


@dataclass(frozen=True, slots=True)
class EnsureGroup:
    spec: GroupSpec

    @property
    def key(self) -> Key:
        return ("group", self.spec.name)


@dataclass(frozen=True, slots=True)
class DeleteGroup:
    group: str

    @property
    def key(self) -> Key:
        return ("group", self.group)


@dataclass(frozen=True, slots=True)
class Grow:
    group: str
    zone: str
    token: str

    @property
    def key(self) -> Key:
        return ("grow", self.token)


@dataclass(frozen=True, slots=True, kw_only=True)
class Remove:
    """Carried out only if `guard.objection` finds nothing in a live read."""

    group: str
    machine: Machine
    node: str | None
    node_uid: str | None
    spared: frozenset[str] = frozenset()
    """UIDs of pods that came back after their eviction, and go down with the machine."""

    @property
    def key(self) -> Key:
        return ("remove", self.machine.id)


@dataclass(frozen=True, slots=True, kw_only=True)
class MarkNode:
    """A change to a node, which holds only if the node is still at `version`.

    Only one change can follow a version, so a second one is paced as a repeat of the first.
    """

    node: str
    version: str
    labels: Mapping[str, str | None] = field(compare=False)
    """The labels to set, and with None those to take off."""
    taints: frozenset[Taint] = field(compare=False)
    unschedulable: bool = field(compare=False)
    shielded: bool = field(compare=False)
    marks: Marks | None = field(compare=False)

    @property
    def key(self) -> Key:
        return ("node", self.node)

    def on(self, node: Node) -> "MarkNode":
        return MarkNode(
            node=node.name,
            version=node.version,
            labels=self.labels,
            taints=self.taints,
            unschedulable=self.unschedulable,
            shielded=self.shielded,
            marks=self.marks,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Evict:
    namespace: str
    name: str
    uid: str
    node: str
    budget: str | None = None
    """The budget that this eviction spends."""
    budget_version: str | None = None

    @property
    def key(self) -> Key:
        return ("evict", self.uid)


@dataclass(frozen=True, slots=True)
class Tell:
    """An Event on a Pod that asks for a placement group in vain."""

    namespace: str
    name: str
    uid: str
    message: str

    @property
    def key(self) -> Key:
        return ("tell", self.uid)


Action = EnsureGroup | DeleteGroup | Grow | Remove | MarkNode | Evict | Tell


class Result(Enum):
    RUNNING = auto()
    DONE = auto()
    RETRY = auto()
    """Busy, in conflict or of unknown outcome. Not a failure."""
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class Outcome:
    action: Action
    result: Result
    repeat_at: float
    problem: Problem | None = None
    """Kept through a retry, so that a blocker does not flicker."""
    failed: bool = False
    attempts: int = 0
    lately: str | None = None
    """What the provider has said since, if `problem` is from an earlier try."""

    @property
    def shows_by(self) -> float:
        """When its effect, if it had one, is sure to be seen."""
        return self.repeat_at + (_EFFECT_SHOWS_WITHIN if self.result is Result.RETRY else 0)


_EFFECT_SHOWS_WITHIN = 30.0
_EVENTS_LAST = 3600.0
_FIRST_RETRY = {Result.RETRY: 0.25, Result.FAILED: 2.0}
_LONGEST_RETRY = 30.0
_FORGET_AFTER = 300.0
_FORGET_EVERY = 30.0


class Recall:
    """What this process lately tried. It paces repeats; safety never rests on it."""

    def __init__(self) -> None:
        self.outcomes: dict[Key, Outcome] = {}
        self._by_budget: dict[str, set[Key]] = {}
        self._forgot_at = 0.0

    def evictions_under(self, budget: str) -> Iterator[tuple[Evict, Outcome]]:
        for last in (self.outcomes[key] for key in self._by_budget.get(budget, ())):
            if isinstance(last.action, Evict) and last.action.budget == budget:
                yield last.action, last

    def get(self, key: Key) -> Outcome | None:
        return self.outcomes.get(key)

    def due_at(self, action: Action) -> float:
        last = self.outcomes.get(action.key)
        if last and (last.result is Result.RUNNING or last.action == action):
            return last.repeat_at
        return 0.0

    def last_try(self, action: Action) -> Outcome | None:
        """All calls on a group share a key, but how one fared says nothing of another."""
        last = self.outcomes.get(action.key)
        if last and isinstance(action, EnsureGroup | DeleteGroup) and last.action != action:
            return None
        return last

    def began(self, action: Action) -> None:
        last = self.last_try(action)
        past = (last.problem, last.failed, last.attempts, last.lately) if last else ()
        self.outcomes[action.key] = Outcome(action, Result.RUNNING, float("inf"), *past)
        if isinstance(action, Evict) and action.budget:
            self._by_budget.setdefault(action.budget, set()).add(action.key)

    def ended(self, action: Action, now: float, error: RetryAfter | Failed | None = None) -> None:
        if error is None:
            rest = _EVENTS_LAST if isinstance(action, Tell) else _EFFECT_SHOWS_WITHIN
            self.outcomes[action.key] = Outcome(action, Result.DONE, now + rest)
            return
        last = self.outcomes[action.key]
        if isinstance(error, Failed):
            result, reason, asked = Result.FAILED, error.reason, None
        else:
            result, reason, asked = Result.RETRY, Reason.PROVIDER_ERROR, error.seconds
        delay = asked or min(_FIRST_RETRY[result] * 2 ** min(last.attempts, 16), _LONGEST_RETRY)
        problem = Problem(reason, error.message)
        outcome = Outcome(
            action, result, now + delay, problem, result is Result.FAILED, last.attempts + 1
        )
        # A provider may take minutes over each try at a group, and is only busy meanwhile.
        if last.failed and not outcome.failed and isinstance(action, EnsureGroup | DeleteGroup):
            outcome = replace(outcome, problem=last.problem, failed=True, lately=error.message)
        self.outcomes[action.key] = outcome

    def forget_old(self, now: float) -> None:
        if now < self._forgot_at + _FORGET_EVERY:
            return
        self._forgot_at, kept = now, self.outcomes.items()
        self.outcomes = {key: last for key, last in kept if now < last.repeat_at + _FORGET_AFTER}
        left = ((b, self.outcomes.keys() & keys) for b, keys in self._by_budget.items())
        self._by_budget = {budget: keys for budget, keys in left if keys}

    @property
    def busy(self) -> bool:
        return any(last.result is Result.RUNNING for last in self.outcomes.values())
