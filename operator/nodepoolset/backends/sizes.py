"""What the backends share to report `Group.machine_size`."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Generic, TypeVar

import structlog

from nodepoolset.errors import Failed

log = structlog.get_logger()

T = TypeVar("T")
Size = Mapping[str, float]

MIB = 2**20
ASK_AGAIN_AFTER = 60.0


def largest(sizes: Sequence[Size]) -> Size | None:
    """For a group that may make any of these. A resource is known only if all of them have it."""
    known = [name for name in (sizes[0] if sizes else ()) if all(name in each for each in sizes)]
    return {name: max(each[name] for each in sizes) for name in known} or None


class MachineTypes(Generic[T]):
    """What a cloud has said about each machine type. That never changes, so it is asked once."""

    def __init__(self) -> None:
        self._known: dict[str, T] = {}
        self._refused_at: dict[str, float] = {}

    async def get(self, name: str, read: Callable[[], Awaitable[T]]) -> T | None:
        """None if the cloud refuses, as for a missing permission. `RetryAfter` is passed on."""
        refused_at = self._refused_at.get(name, float("-inf"))
        if name not in self._known and time.monotonic() >= refused_at + ASK_AGAIN_AFTER:
            try:
                self._known[name] = await read()
            except Failed as error:
                if name not in self._refused_at:
                    log.warning("Cannot read a machine type's size", type=name, cause=error.message)
                self._refused_at[name] = time.monotonic()
        return self._known.get(name)
