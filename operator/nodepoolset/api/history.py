"""One entry of a set's history. It is stored in users' clusters: only add optional fields."""

from pydantic import Field

from nodepoolset.api.base import Model
from nodepoolset.api.rollouts import Outcome, PoolTemplate, RollbackTerms, RolloutCause
from nodepoolset.api.values import Timestamp


class PoolProgress(Model):
    cause: RolloutCause
    change: str
    from_revision: str
    revision: str
    returns: bool | None = None
    approved: Timestamp | None = None
    started: Timestamp | None = None
    ended: Timestamp | None = None
    outcome: Outcome | None = None


class Progress(Model):
    """The part of an entry that changes after it was created."""

    pools: dict[str, PoolProgress] = Field(default_factory=dict)
    """The pools that this rollout changes."""
    rollbacks: dict[str, RollbackTerms] = Field(default_factory=dict)
    spent_rollback: str | None = None
    """This and `rollbacks` are copies, from which a lost status is rebuilt."""


class Entry(Model):
    number: int
    cause: RolloutCause | None = None
    """None if it only records what the set already ran."""
    since: Timestamp
    templates: dict[str, PoolTemplate]
    """What every pool of the set was to run."""
    before: dict[str, PoolTemplate] = Field(default_factory=dict)
    """What the pools that were changing ran before, as far as that is known."""
    progress: Progress = Field(default_factory=Progress)
