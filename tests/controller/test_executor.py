"""The limits on provider calls in flight."""

import asyncio
import time
from collections import Counter
from types import SimpleNamespace

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.controller import executor
from nodepoolset.controller.metrics import Metrics
from nodepoolset.controller.shared import Shared
from nodepoolset.controller.snapshot_source import View
from nodepoolset.rollout.model.actions import DeleteGroup, Grow
from nodepoolset.rollout.model.attempts import Result
from nodepoolset.rollout.reconciler import Reconciler
from tests.support.manifests import pool_set

CALLS = [
    *(DeleteGroup(f"old-{n}") for n in range(50)),
    *(Grow(f"{n}", "z", f"{n}") for n in range(50)),
]


class SlowProvider:
    """It answers no call until it is told to."""

    def __init__(self):
        self.answers = asyncio.Event()
        self.in_flight, self.peaks = Counter(), Counter()
        self.tasks, self.ended = Tasks(), asyncio.Queue()
        api = SimpleNamespace(fence=lambda: True)
        self.shared = Shared(api=api, clusters=None, metrics=Metrics(), trusted_namespaces=None)

    def start(self, name):
        async def call(*_):
            self.in_flight.update([name, "all"])
            self.peaks |= self.in_flight
            await self.answers.wait()
            self.in_flight.subtract([name, "all"])

        snapshot = SimpleNamespace(resource=NodePoolSet.model_validate(pool_set()))
        view = View(snapshot, SimpleNamespace(delete=call, grow=call), None, None)
        reconciler = Reconciler(
            name, self.shared.coordinator, time.time, self.ended.put_nowait, None
        )
        executor.Executor(self.shared, self.tasks, reconciler).start(CALLS, view)
        return reconciler.attempts

    async def wait_for_results(self, count):
        for _ in range(count):
            await self.ended.get()


def results(*attempts):
    return Counter(last.result for each in attempts for last in each.latest.values())


def test_calls_are_limited_per_set_and_over_all_sets_and_none_is_lost():
    async def scenario():
        provider = SlowProvider()
        attempts = [provider.start(name) for name in "abcdef"]
        await asyncio.sleep(0)  # every call runs until it has to wait
        provider.answers.set()
        await provider.wait_for_results(600)
        return provider.peaks, results(*attempts)

    peaks, ended = asyncio.run(scenario())
    assert (peaks.pop("all"), max(peaks.values()), ended) == (64, 16, {Result.DONE: 600})


def test_a_call_that_gets_no_turn_is_left_to_a_later_pass(monkeypatch):
    async def scenario():
        provider = SlowProvider()
        attempts = provider.start("a")
        await provider.wait_for_results(84)
        provider.answers.set()
        await provider.wait_for_results(16)
        return results(attempts)

    monkeypatch.setattr(executor, "_QUEUE_TIMEOUT", 0.01)
    assert asyncio.run(scenario()) == {Result.RETRY: 84, Result.DONE: 16}
