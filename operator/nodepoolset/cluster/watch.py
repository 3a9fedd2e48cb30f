"""A local copy of a collection, kept current by a watch."""

import asyncio
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Generic, NamedTuple, TypeVar

import structlog

from nodepoolset.cluster.api import Api, ApiError, Json

T = TypeVar("T")
Listener = Callable[[T | None, T | None], None]
"""Called with the old and new object, or with None for both when `current` may have changed."""

_MAX_RETRY_DELAY = 5.0
_MAX_FORBIDDEN_DELAY = 15.0

log = structlog.get_logger()


class Outage(NamedTuple):
    since: float
    cause: str
    forbidden: bool = False


def key_of(item: Json) -> str:
    meta = item["metadata"]
    return f"{meta['namespace']}/{meta['name']}" if "namespace" in meta else str(meta["name"])


class Watch(Generic[T]):
    def __init__(self, api: Api, at: str, parse: Callable[[Json], T], **query: str) -> None:
        self.items: dict[str, T] = {}
        self.listeners: list[Listener[T]] = []
        self.current = False
        """Whether `items` can be trusted."""
        self.outage: Outage | None = None
        self.logs_forbidden = True
        self._api = api
        self._at = at
        self._parse = parse
        self._query = query

    @property
    def forbidden(self) -> bool:
        return self.outage is not None and self.outage.forbidden

    async def run(self) -> None:
        delay = 0.1
        while True:
            try:
                version = await self._list()
                while True:
                    version = await self._follow(version)
                    delay = 0.1
            except ApiError as error:
                cause = None if error.status == HTTPStatus.GONE else error.message
                self._mark_broken(cause, forbidden=error.status == HTTPStatus.FORBIDDEN)
            except Exception:
                if self.outage is None:
                    log.exception("A reply could not be read", path=self._at)
                self._mark_broken("a reply could not be read; see the operator's log")
            await asyncio.sleep(delay)
            delay = min(delay * 2, _MAX_FORBIDDEN_DELAY if self.forbidden else _MAX_RETRY_DELAY)

    def _mark_broken(self, cause: str | None, *, forbidden: bool = False) -> None:
        if forbidden and self.forbidden and not self.current:
            return  # nothing has changed
        self.current = False
        if cause:
            if self.outage is None and (self.logs_forbidden or not forbidden):
                log.warning("A watch broke", path=self._at, cause=cause)
            since = self.outage.since if self.outage else time.time()
            self.outage = Outage(since, cause, forbidden)
        self._notify(None, None)

    async def _list(self) -> str:
        gone = set(self.items)
        async for page in self._api.pages(self._at, **self._query):
            for item in page["items"]:
                gone.discard(key := key_of(item))
                self._store(key, self._parse(item))
        for key in gone:
            self._store(key, None)
        self.current, self.outage = True, None
        self._notify(None, None)
        return str(page["metadata"]["resourceVersion"])

    async def _follow(self, version: str) -> str:
        async for event in self._api.watch(self._at, version, **self._query):
            item = event["object"]
            version = item["metadata"]["resourceVersion"]
            if event["type"] != "BOOKMARK":
                self._store(key_of(item), None if event["type"] == "DELETED" else self._parse(item))
        return version

    def _store(self, key: str, item: T | None) -> None:
        before = self.items.pop(key, None)
        if item is not None:
            self.items[key] = item
        if before is not None or item is not None:
            self._notify(before, item)

    def _notify(self, before: T | None, after: T | None) -> None:
        for listener in self.listeners:
            listener(before, after)
