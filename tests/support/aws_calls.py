"""Calls the AWS backend with no planner and no cluster, against the stand-in."""

import asyncio
import copy
import json
import math
from contextlib import suppress
from types import SimpleNamespace

from nodepoolset.backends.aws.backend import AwsBackend
from nodepoolset.backends.aws.config import Config
from nodepoolset.backends.protocol import Context, RetryAfter
from tests.standins.aws_account import CLUSTER, REGION, ZONES, Account, serving, tags_of
from tests.standins.aws_api import KEY, AwsApi
from tests.support.aws_wiring import connect_backend

CONFIG = Config(region=REGION, cluster=CLUSTER)


def context_of(*groups, uid="uid-1", fence=lambda: True, **fields):
    async def get(_):
        return {"metadata": {"uid": uid}}

    usual = {"namespace": "ops", "name": "prod", "trusted": False, "wake": lambda: None}
    return Context(
        **usual | {"credentials": json.dumps(KEY).encode()} | fields,
        api=SimpleNamespace(fence=fence),
        workload=SimpleNamespace(get=get),
        existing=dict.fromkeys(groups, "a"),
    )


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


async def poll(backend):
    """What a poll that begins now reports."""
    task = asyncio.create_task(backend.run())
    backend._poller.seen = unread = RetryAfter("unread")
    try:
        await until(lambda: task.done() or backend._poller.seen is not unread)
    finally:
        if not task.cancel():
            task.result()
    return await backend.observe()


async def accepted(call):
    async with asyncio.timeout(20):
        while True:
            with suppress(RetryAfter):
                return await call()
            await asyncio.sleep(0.02)


class Bench:
    """Most tests have one group, named web."""

    def __init__(self, patch):
        self.account, self.patch = Account(), patch
        self.aws = AwsApi(self.account)
        self.lease_ends_at = math.inf
        """After this many writes."""

    def start(self, *groups, **fields):
        context = context_of(*groups, fence=lambda: self.aws.writes < self.lease_ends_at, **fields)
        self.backend = AwsBackend(context, CONFIG)
        return self.backend

    async def claimed(self, size=2, **fields):
        self.web = self.account.define("web", size, **fields)
        await self.start("web").claim("web", "a")
        return self.web

    async def seen(self):
        [group] = (await poll(self.backend)).groups
        return group

    async def grow(self, *tokens, zone=ZONES[0]):
        await self.backend.grow("web", zone, tokens)
        self.account.step()

    async def remove(self, instance_id):
        await self.backend.remove("web", SimpleNamespace(id=instance_id))
        self.account.step()

    async def restore(self, *, release=False):
        await self.backend.restore("web", release=release)
        self.account.step()

    @property
    def ids(self):
        return [each["InstanceId"] for each in serving(self.web)]

    @property
    def protected(self):
        return {each["InstanceId"] for each in serving(self.web) if each["ProtectedFromScaleIn"]}

    @property
    def sizes(self):
        return self.web["MinSize"], self.web["DesiredCapacity"], self.web["MaxSize"]

    @property
    def settings(self):
        return copy.deepcopy(self.web) | {"Instances": self.protected, "Tags": tags_of(self.web)}


def on_the_bench(body):
    """Fails the test if AWS has terminated an instance of its own choice."""

    async def run(monkeypatch, case):
        bench = Bench(monkeypatch.setattr)
        async with bench.aws.serving():
            connect_backend(monkeypatch, bench.aws.url)
            await body(bench, *case)
            bench.account.step()
        assert (bench.aws.faults, bench.account.ended_by_aws) == ([], [])

    def test(monkeypatch):
        asyncio.run(run(monkeypatch, ()))

    def test_with_case(monkeypatch, case):
        asyncio.run(run(monkeypatch, (case,)))

    return test_with_case if body.__code__.co_argcount > 1 else test
