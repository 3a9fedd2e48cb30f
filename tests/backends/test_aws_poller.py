"""The AWS backend's poller stops when it is cancelled."""

import asyncio
from types import SimpleNamespace

import pytest

from nodepoolset.backends.aws import poller
from nodepoolset.errors import Failed


class Refused(poller.Poller):
    """A lasting refusal puts it at rest after one read."""

    async def _read(self):
        raise Failed("ProviderError", "not allowed")


async def turns_of_the_loop(count):
    for _ in range(count):
        await asyncio.sleep(0)


@pytest.mark.parametrize("turns", range(4))
def test_it_stops_when_it_is_cancelled_just_after_a_write(turns, monkeypatch):
    monkeypatch.setattr(poller, "BUSY_EVERY", 0)

    async def stops():
        resting = Refused(SimpleNamespace(wake=lambda: None), None, None)
        task = asyncio.create_task(resting.run())
        await turns_of_the_loop(10)
        resting.expect_a_change()
        await turns_of_the_loop(turns)
        task.cancel()
        await turns_of_the_loop(10)
        return task.cancelled()

    assert asyncio.run(stops())
