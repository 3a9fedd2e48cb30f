"""One set's history in memory: listed once a pass needs it, then kept current by its writes."""

from collections.abc import Iterator
from contextlib import contextmanager

from nodepoolset.api.history import Entry
from nodepoolset.api.resource import Metadata, NodePoolSet
from nodepoolset.cluster.api import Api, ApiError
from nodepoolset.cluster.history import delete_entry, list_entries, write_entry
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.history import HISTORY_UNAVAILABLE, History, needs_history

_RETRY_REFUSED_AFTER = 60.0


class HistoryStore:
    def __init__(self, api: Api) -> None:
        self.known: History | None = None
        self.due_at: float | None = None
        """When to list again, after a refusal."""
        self._api = api

    async def refresh(self, resource: NodePoolSet, now: float) -> None:
        """Raises a transient ApiError, since a pass without the entries could decide wrongly."""
        if self.due_at is not None and now >= self.due_at:
            self.known = self.due_at = None
        if self.known is not None or not needs_history(resource):
            return
        try:
            self.known = History(entries=await list_entries(self._api, resource.metadata))
        except ApiError as error:
            if error.passing:
                raise
            self.known, self.due_at = History(unreadable=error.message), now + _RETRY_REFUSED_AFTER

    async def write(self, owner: Metadata, entry: Entry) -> None:
        with _as_an_action():
            self._remember(entry.number, await write_entry(self._api, owner, entry))

    async def prune(self, owner: Metadata, number: int) -> None:
        with _as_an_action():
            await delete_entry(self._api, owner, number)
        self._remember(number, None)

    def _remember(self, number: int, entry: Entry | None) -> None:
        known = self.known
        if known is None or known.unreadable or known.entries.get(number) == entry:
            return
        entries = {**known.entries, number: entry}
        self.known = History(entries={key: each for key, each in entries.items() if each})


@contextmanager
def _as_an_action() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.passing:
            raise RetryAfter(error.message) from error
        raise Failed(HISTORY_UNAVAILABLE, error.message) from error
