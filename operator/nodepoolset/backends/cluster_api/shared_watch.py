"""One cache of a collection, for all the sets that read it."""

import asyncio
from collections.abc import Mapping
from typing import NamedTuple

from nodepoolset.backends.cluster_api.served import ServedApi
from nodepoolset.backends.documents import merged
from nodepoolset.cluster.api import Api, Json
from nodepoolset.cluster.watch import Listener, Outage, Watch


class _Running(NamedTuple):
    watch: Watch[Json]
    task: asyncio.Task[None]


_running: dict[tuple[Api, str], _Running] = {}


def slim(item: Json) -> Json:
    if item["kind"] == "MachineDeployment":  # Its managedFields tell who sets the replicas.
        return item
    return item | {"metadata": merged(item["metadata"], {"managedFields": None})}


class SharedWatch:
    """Reads like a `Watch`. The watch behind it lasts for as long as any of its readers runs."""

    def __init__(self, api: Api, at: str) -> None:
        self.listeners: list[Listener[Json]] = []
        self._key = (api, at)
        self._watch = Watch(ServedApi(api), at, slim)

    @property
    def items(self) -> Mapping[str, Json]:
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

    def _notify(self, before: Json | None, after: Json | None) -> None:
        for listener in self.listeners:
            listener(before, after)
