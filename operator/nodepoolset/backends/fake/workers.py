"""Runs a function for each key that is poked, never twice at once for one key."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from nodepoolset.cluster.api import ApiError
from nodepoolset.cluster.tasks import Tasks

log = structlog.get_logger()

_RETRY_AFTER = 0.5
_AT_ONCE = 64


class Workers:
    def __init__(self, tasks: Tasks, tend: Callable[[str], Awaitable[float | None]]) -> None:
        """`tend` returns the seconds after which to look again, if any."""
        self._tasks = tasks
        self._tend = tend
        self._poked_again: dict[str, bool] = {}
        self._room = asyncio.Semaphore(_AT_ONCE)

    def poke(self, key: str) -> None:
        if key not in self._poked_again:
            self._tasks.start(self._work(key))
        self._poked_again[key] = True

    async def _work(self, key: str) -> None:
        try:
            while self._poked_again[key]:
                self._poked_again[key] = False
                try:
                    async with self._room:
                        delay = await self._tend(key)
                except ApiError as error:
                    log.debug("Will try again", key=key, cause=error.message)
                    delay = _RETRY_AFTER
                if delay is not None:
                    asyncio.get_running_loop().call_later(delay, self.poke, key)
        finally:
            del self._poked_again[key]


class Stopwatch:
    """Times each stage of an object from when this process first saw it there."""

    def __init__(self) -> None:
        self._started: dict[str, tuple[object, float]] = {}

    def left(self, key: str, stage: object, takes: float) -> float:
        now = asyncio.get_running_loop().time()
        if key not in self._started or self._started[key][0] != stage:
            self._started[key] = (stage, now)
        return max(self._started[key][1] + takes - now, 0.0)

    def forget(self, key: str) -> None:
        self._started.pop(key, None)
