"""What status says about a pool's rollout, its gates and its rollback."""

from enum import StrEnum

from pydantic import Field

from nodepoolset.api.base import Model
from nodepoolset.api.capacity import CompactPlacement, Reservation
from nodepoolset.api.gates import HookPoint
from nodepoolset.api.values import FreeForm, Timestamp


class RolloutCause(StrEnum):
    CREATE = "Create"
    UPDATE = "Update"
    REVERT = "Revert"
    ROLLBACK = "Rollback"
    REPLACE = "Replace"


class Outcome(StrEnum):
    COMPLETED = "Completed"
    SUPERSEDED = "Superseded"
    REVERTED = "Reverted"
    ROLLED_BACK = "RolledBack"


class Approval(StrEnum):
    REQUIRED = "Required"
    AWAITED = "Awaited"
    APPROVED = "Approved"


class CheckResult(StrEnum):
    PASSED = "Passed"
    FAILED = "Failed"
    UNKNOWN = "Unknown"


class CheckStatus(Model):
    """The latest result of one check. While the result stays, it is refreshed once a minute."""

    name: str
    """The check's name."""
    result: CheckResult
    """Unknown if it could not be evaluated."""
    message: str
    """The value and its bounds, or why there is no value."""
    at: Timestamp
    """When the query was asked."""


class Rollout(Model):
    """The pool's way to one target, from the change until its last gate has passed."""

    id: str
    """Never recurs. An approval names it."""
    number: int | None = None
    """Its entry in kubectl nps history. A Replace has none."""
    first_number: int | None = None
    """The entry of the update that it superseded, if only tokens, zones or taints have changed."""
    cause: RolloutCause
    """Revert is an edit that undoes an unfinished Update. Replace keeps the template, and replaces
    nodes that are too old or are annotated."""
    change: str
    """What changes, in words."""
    from_revision: str
    """The revision that the pool ran before."""
    target: str
    """A hash of the revision, zones and NoExecute taints. Another target is another rollout."""
    since: Timestamp
    """When the change was first seen."""
    started: Timestamp | None = None
    """When the pool got its slot."""
    returns: bool | None = None
    """True if this Update takes back the pool's last one. It then waits for no set in after."""
    owes_after_pool: bool | None = None
    """True if it superseded a rollout that had started, whose afterPool hooks never ran."""
    approval: Approval | None = None
    """With approval: Manual. Required turns into Awaited when it is the pool's turn."""
    approved: Timestamp | None = None
    """When the operator saw the approval."""
    checks: list[CheckStatus] | None = None
    """The results of the pool's checks."""
    baked_seconds: float | None = None
    """How much of the bake has passed until bakingSince. Absent before the bake."""
    baking_since: Timestamp | None = None
    """Since when the bake has gone on. Absent while a check or a pause holds it."""

    @property
    def unapproved(self) -> bool:
        return self.approval in (Approval.REQUIRED, Approval.AWAITED)

    def has_check(self, *results: CheckResult) -> bool:
        return any(check.result in results for check in self.checks or ())


class HookState(StrEnum):
    WAITING = "Waiting"
    CREATING = "Creating"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    IGNORED = "Ignored"


class HookRun(Model):
    """One hook for one drain, node or rollout. Written before its Job is created."""

    token: str
    """With attempt, it gives the Job's name."""
    point: HookPoint
    """When it runs."""
    job: str
    """The CronJob, as namespace/name."""
    subject: str
    """The drain's token, the node's UID or the rollout's ID."""
    node: str | None = None
    """The node that it is for."""
    state: HookState
    """Of the latest attempt. Waiting is an undo that waits for other drains. Ignored is a
    failure under onFailure: Continue."""
    since: Timestamp
    """When it entered that state."""
    attempt: int = 1
    """The number of the latest attempt."""
    timeout: float
    """The seconds that each attempt may take."""
    failure: str | None = None
    """Why the last failed attempt failed."""
    undo: str | None = None
    """The CronJob to run if the drain is undone."""
    undoes: str | None = None
    """For an undo, the CronJob of its beforeDrain hook."""


class PoolTemplate(Model):
    """Everything that a pool's revision is the hash of."""

    version: str | None = None
    """As in the spec, with spec.version filled in."""
    machine_type: str | None = None
    """As in the spec."""
    image: str | None = None
    """As in the spec."""
    boot_disk_size_gb: int | None = Field(None, alias="bootDiskSizeGB")
    """As in the spec."""
    placement: CompactPlacement | None = None
    reservation: Reservation | None = None
    config: FreeForm | None = None
    """As in the spec."""
    rollout_tokens: list[str] | None = None
    """The set's rolloutToken and the pool's, if they have one."""
    existing: dict[str, str] | None = None
    """For a pool of existing groups: the provider's name for the template of each."""


class RollbackTerms(Model):
    """Why a pool is rolled back, and until when."""

    to: int | None = None
    """The history entry that the template is from, unless that entry is pruned."""
    of: int
    """The set's latest rollout when the rollback was asked for."""
    number: int | None = None
    """The history entry of the rollback itself."""
    reason: str
    """Who asked for it, or which check failed."""
    since: Timestamp
    """When it was asked for."""
    now: bool | None = None
    """True if it ignores maintenance windows, dependsOn and Stuck pools."""
    spec_template: str
    """The hash of the spec's template, without its tokens. The rollback ends when that changes."""
    spec_tokens: str
    """The hash of the spec's tokens. A new token replaces the nodes, on the earlier template."""


class Rollback(RollbackTerms):
    """An earlier template that the pool runs in place of the one in the spec."""

    template: PoolTemplate


class HistoryStatus(Model):
    """The set's latest rollout. kubectl nps history has the rest."""

    latest: int = 0
    """Its number."""
    cause: RolloutCause | None = None
    """Absent for an entry that only records what the set already ran."""
    since: Timestamp | None = None
    """When it began."""
    ended: Timestamp | None = None
    """When the last pool ended its rollout. Absent while one has not."""
    finished: dict[str, Timestamp] | None = None
    """When each pool last finished a rollout. The soak of a set that follows counts from then."""
    spent_rollback: str | None = None
    """The value of the annotation nodepoolset.dev/rollback that has been dealt with."""
    rollback_refusal: str | None = None
    """Why that request was not carried out."""
