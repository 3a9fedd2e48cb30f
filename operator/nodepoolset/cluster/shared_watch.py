"""One cache of a collection, for all the sets that read it."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple

from nodepoolset.cluster.api import Api, Json
from nodepoolset.cluster.watch import Listener, Outage, T, Watch


class _Running(NamedTuple):
    watch: Watch[Any]
    task: asyncio.Task[None]


_running: dict[tuple[Api, str], _Running] = {}


class SharedWatch(Generic[T]):
    """Reads like a `Watch`. The watch behind it lasts for as long as any of its readers runs."""

    def __init__(
        self, api: Api, at: str, parse: Callable[[Json], T], *, via: Api | None = None
    ) -> None:
        """Readers of the same `api` and `at` share a watch. It makes its requests with `via`."""
        self.listeners: list[Listener[T]] = []
        self._key = (api, at)
        self._watch = Watch(via or api, at, parse)

    @property
    def items(self) -> Mapping[str, T]:
        return self._watch.items

    @property
    def current(self) -> bool:
        return self._watch.current

    @property
    def outage(self) -> Outage | None:
        return self._watch.outage

    async def run(self) -> None:
        if self._key not in _running:
            _running[self._key] = _Running(self._watch, asyncio.create_task(self._watch.run()))
        self._watch, task = _running[self._key]
        self._watch.listeners.append(self._notify)
        try:
            self._notify(None, None)
            await asyncio.shield(task)
        finally:
            self._watch.listeners.remove(self._notify)
            if not self._watch.listeners:
                del _running[self._key]
                task.cancel()

    def _notify(self, before: T | None, after: T | None) -> None:
        for listener in self.listeners:
            listener(before, after)
