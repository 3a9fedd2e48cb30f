"""A set's history entries, which are read only once a pass needs them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from nodepoolset.api.history import Entry
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.rollouts import PoolTemplate, RolloutCause
from nodepoolset.api.spec import NodePool, Spec
from nodepoolset.api.status import PoolStatus
from nodepoolset.rollout.model.templates import revision_for, template_in

HISTORY_UNAVAILABLE = "HistoryUnavailable"


@dataclass(frozen=True, kw_only=True)
class History:
    entries: Mapping[int, Entry] = field(default_factory=dict)
    unreadable: str | None = None
    """Why the entries could not be listed."""

    @property
    def latest(self) -> Entry | None:
        return self.entries[max(self.entries)] if self.entries else None

    def end_after(self, since: float) -> float | None:
        """When the last pool ended, if all have. A pool may still be on an earlier entry."""
        ends = [own.ended for each in self.entries.values() for own in each.progress.pools.values()]
        return max(filter(None, [since, *ends])) if all(ends) else None

    def template_of(self, revision: str) -> PoolTemplate | None:
        return self._by_revision.get(revision)

    def is_return(self, pool: str, from_revision: str, revision: str) -> bool:
        """Whether this change undoes the pool's last update. To undo a return is not a return.

        Each entry records whether it was a return, since the entry before it may be pruned.
        """
        entries = (self.entries[number] for number in sorted(self.entries, reverse=True))
        for own in (entry.progress.pools.get(pool) for entry in entries):
            if own and own.started and own.from_revision != own.revision:
                undone = (own.from_revision, own.revision) == (revision, from_revision)
                return undone and own.cause is RolloutCause.UPDATE and not own.returns
        return False

    @cached_property
    def _by_revision(self) -> dict[str, PoolTemplate]:
        entries = self.entries.values()
        templates = (t for e in entries for t in (*e.templates.values(), *e.before.values()))
        return {revision_for(template): template for template in templates}


def needs_history(resource: NodePoolSet) -> bool:
    """False for a set at rest, so that its history costs it nothing."""
    status, spec = resource.status, resource.spec
    if resource.deleting:
        return False
    if not (status.history and status.history.ended and resource.current):
        return True
    if resource.rollback_request or any(c.type == HISTORY_UNAVAILABLE for c in status.conditions):
        return True
    stored = {pool.name: pool for pool in status.pools}
    return any(
        (own := stored.get(pool.name)) is None
        or (own.rollback is not None and own.rollback.number is None)
        or is_revised(spec, pool, own)
        for pool in spec.node_pools
    )


def is_revised(spec: Spec, pool: NodePool, status: PoolStatus) -> bool:
    """Whether the spec has a template that the status has yet to show."""
    revision = revision_for(template_in(spec, pool, status.rollback))
    return status.revision != revision and not pool.existing
