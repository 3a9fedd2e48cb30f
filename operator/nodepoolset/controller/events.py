"""Logs each of a plan's Events, and records most of them on the set and some on a Node."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from typing import NamedTuple

import structlog

from nodepoolset.api import names
from nodepoolset.cluster.api import Api, ApiError
from nodepoolset.cluster.events import node_subject, record, record_again
from nodepoolset.controller.stored import StoredSet
from nodepoolset.rollout.model.events import Event, EventReason

log = structlog.get_logger()

# These occur for every new node, and the status already shows the same.
_LOG_ONLY = (EventReason.MACHINES_REQUESTED, EventReason.NODE_READY)
# These occur for many nodes, or again and again.
# Events about lost data or pods are not here, as each message counts.
_FOLDED = (
    EventReason.DRAIN_STARTED,
    EventReason.DRAIN_STOPPED,
    EventReason.DRAIN_GAVE_WAY,
    EventReason.NODE_REMOVED,
    EventReason.NODE_UPDATING,
    EventReason.NODE_UPDATED,
    EventReason.HOOK_STARTED,
    EventReason.POOL_READY,
)
_RESTART_COUNTS = (EventReason.POOL_UPDATING, EventReason.POOL_DELETING, EventReason.POOL_DELETED)
_PATCH_AGAIN_AFTER = 600.0


class _Series(NamedTuple):
    at: str
    total: int


class Recorder:
    """One set's Events. Those that repeat share one object for each pool and reason."""

    def __init__(self, api: Api, subject: StoredSet) -> None:
        self._api = api
        self._about = {"apiVersion": names.API_VERSION, "kind": names.KIND, "uid": subject.uid}
        self._about |= {"namespace": subject.namespace, "name": subject.name}
        self._series: dict[str | None, dict[str, _Series]] = {}
        self._in_order = asyncio.Lock()
        self._patch_from = 0.0

    async def record(self, events: Sequence[Event], workload: Api | None = None) -> None:
        for event in events:
            write_log = log.warning if event.warning else log.info
            write_log(event.message, reason=event.reason, pool=event.pool)
        kept = [event for event in events if event.reason not in _LOG_ONLY]
        async with self._in_order:
            for batch in _batches(kept):
                with _best_effort():
                    await self._record_on_set(batch)
        for event in kept:
            if event.node and workload:
                node = node_subject(event.node)
                with _best_effort():
                    await record(workload, node, event.reason, event.message, warning=event.warning)

    async def _record_on_set(self, batch: list[Event]) -> None:
        last, count = batch[-1], len(batch)
        if last.reason in _RESTART_COUNTS:
            self._series.pop(last.pool, None)
        if await self._added_to_series(last, count):
            return
        at = await record(
            self._api, self._about, last.reason, last.message, warning=last.warning, count=count
        )
        if _folds(last):
            self._series.setdefault(last.pool, {})[last.reason] = _Series(at, count)

    async def _added_to_series(self, event: Event, count: int) -> bool:
        series = self._series.get(event.pool, {}).get(event.reason)
        if not (series and _folds(event)) or time.monotonic() < self._patch_from:
            return False
        series = self._series[event.pool][event.reason] = _Series(series.at, series.total + count)
        try:
            await record_again(self._api, series.at, event.message, series.total)
        except ApiError as error:
            if error.status == HTTPStatus.FORBIDDEN:  # an earlier chart grants only create
                self._patch_from = time.monotonic() + _PATCH_AGAIN_AFTER
            elif error.status != HTTPStatus.NOT_FOUND:  # by default an Event expires in an hour
                raise
            return False
        return True


def _folds(event: Event) -> bool:
    return event.reason in _FOLDED and not event.warning


def _batches(events: Sequence[Event]) -> list[list[Event]]:
    """Each batch takes one write."""
    batches: dict[object, list[Event]] = {}
    for position, event in enumerate(events):
        key = (event.pool, event.reason) if _folds(event) else position
        batches.setdefault(key, []).append(event)
    return list(batches.values())


@contextmanager
def _best_effort() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        log.debug("An Event was not recorded", cause=error.message)
