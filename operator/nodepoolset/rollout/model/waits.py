"""What a pool is waiting for. Any rule adds a wait with `pool.report.add(...)`.

The kind of a wait decides whether the progress deadline runs and what status shows. Code decides
on a wait's kind, reason and subject. Its texts are only for people.
"""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from nodepoolset.api.status import Blocker, Reason
from nodepoolset.rollout.model.workload import PDB, Pod


class WaitKind(Enum):
    EXPECTED = auto()
    """It is part of the plan, such as a wait for a slot. Status shows it in `waitingFor`."""
    TIMED = auto()
    """It should end soon, such as a boot. It is in `waitingFor`, and a blocker once Stuck."""
    BLOCKED = auto()
    """Someone probably has to act. Status shows it in `blockers` at once."""


class WaitReason(StrEnum):
    """The reasons for expected waits. The other kinds use `Reason`, which status shows."""

    SLOT = auto()
    DEPENDENCY = auto()
    STUCK_POOL = auto()
    SHARED_RESERVATION = auto()
    MAINTENANCE_WINDOW = auto()
    POOL_CREATION = auto()
    SURGE_LIMIT = auto()
    SHARED_QUOTA = auto()
    SHARED_PLACEMENT_POLICY = auto()
    STATUS_SIZE = auto()
    LOST_STATUS = auto()
    MIN_READY_TIME = auto()
    UNCORDON = auto()
    OTHER_DRAIN = auto()
    ROOM_FOR_POD = auto()
    GRACE_PERIOD = auto()
    JOB = auto()
    GANG = auto()
    LAST_REPLICA = auto()
    REMOVE_AFTER = auto()
    SOAK = auto()
    SPARE_CAPACITY = auto()
    APPROVAL = auto()
    BAKE = auto()
    HOOK = auto()
    HELD_BY_POOL = auto()
    UPDATE = auto()
    LEADER = auto()


class Subject(NamedTuple):
    """The objects that a wait is about. Pods and PDBs are named as namespace/name."""

    node: str | None = None
    pod: str | None = None
    pdb: str | None = None
    zone: str | None = None


_WHOLE_POOL = Subject()


@dataclass(frozen=True, slots=True)
class Wait:
    kind: WaitKind
    reason: str
    subject: Subject
    waiting_for: str = ""
    """Completes the sentence "The pool is waiting for ..."."""
    message: str = ""
    """For a blocker: what is wrong, and how to fix it."""
    urgent: bool = False
    """Status lists it first, and so it is also the one that an Event reports."""

    @classmethod
    def expected(
        cls, reason: WaitReason, waiting_for: str, subject: Subject = _WHOLE_POOL
    ) -> "Wait":
        return cls(WaitKind.EXPECTED, reason, subject, waiting_for=waiting_for)

    @classmethod
    def blocked(cls, reason: str, message: str, subject: Subject = _WHOLE_POOL) -> "Wait":
        return cls(WaitKind.BLOCKED, reason, subject, message=message)

    @classmethod
    def blocked_by_pod(
        cls, reason: Reason, pod: Pod, predicate: str, pdb: PDB | None = None
    ) -> "Wait":
        """`predicate` completes the sentence "Pod X on node Y ..."."""
        subject = Subject(node=pod.node, pod=pod.key, pdb=pdb.key if pdb else None)
        return cls.blocked(reason, f"Pod {pod.key} on node {pod.node} {predicate}", subject)

    @classmethod
    def of_blocker(cls, blocker: Blocker) -> "Wait":
        subject = Subject(blocker.node, blocker.pod, blocker.pdb, blocker.zone)
        return cls.blocked(blocker.reason, blocker.message, subject)

    def timed(self, waiting_for: str) -> "Wait":
        """The same wait, but shown as a blocker only once the progress deadline has passed."""
        return replace(self, kind=WaitKind.TIMED, waiting_for=waiting_for)

    @property
    def counts_toward_deadline(self) -> bool:
        return self.kind is not WaitKind.EXPECTED

    def as_blocker(self, since: float | None = None) -> Blocker:
        return Blocker(
            reason=self.reason, message=self.message, since=since, **self.subject._asdict()
        )
