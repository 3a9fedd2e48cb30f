"""Turns the suite's coroutines into pytest tests, and skips those that the rig cannot serve."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar, cast
from unittest import SkipTest

from nodepoolset.conformance.harness import Harness, harnessed
from nodepoolset.conformance.rig import Rig

SuiteT = TypeVar("SuiteT")
ControlT = TypeVar("ControlT")


def on_the_rig(body: Callable[[SuiteT, Harness], Awaitable[None]]) -> Callable[[SuiteT, Rig], None]:
    """Turns a coroutine that takes a harness into a test that takes the fixture `rig`."""

    async def run(self: SuiteT, rig: Rig) -> None:
        async with harnessed(rig) as harness:
            await body(self, harness)

    def test(self: SuiteT, rig: Rig) -> None:
        asyncio.run(run(self, rig))

    return test


def controls(run: Harness, kind: Callable[..., ControlT]) -> ControlT:
    """The rig as `kind`, one of the optional protocols. Skips the test if it lacks a method."""
    wanted = (name for name in vars(kind) if not name.startswith("_"))
    if missing := [name for name in wanted if not hasattr(run.rig, name)]:
        raise SkipTest(f"the rig lacks the optional {' and '.join(missing)}")
    return cast(ControlT, run.rig)
