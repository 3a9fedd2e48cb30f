"""A blocking client for live tests, which also records all that the API server's watches show."""

import asyncio
import threading
import time
from collections import defaultdict

from nodepoolset.backends.fake.resources import MACHINES
from nodepoolset.cluster.api import CORE, OURS, path
from nodepoolset.cluster.connection import connect
from nodepoolset.cluster.watch import Watch, key_of

PATIENCE = 120
WATCHED = {
    "nodes": path(CORE, "nodes"),
    "pods": path(CORE, "pods"),
    "jobs": path("apis/batch/v1", "jobs"),
    "machines": MACHINES,
    "sets": path(OURS, "nodepoolsets"),
    "quotas": path(OURS, "surgequotas"),
}


class Client:
    def __init__(self, kubeconfig, changed=None):
        """Clients that share `changed` can be waited on together."""
        self.changed = changed or threading.Condition()
        self.now = defaultdict(dict)
        """The objects of each kind, by key."""
        self.history = []
        """(resourceVersion, kind, key, object or None)"""
        self.seen_at = {}
        """When the watches showed each resourceVersion."""
        self._connected = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(kubeconfig)))
        self._thread.start()
        assert self._connected.wait(PATIENCE)

    async def _serve(self, kubeconfig):
        self.loop, self._closed = asyncio.get_running_loop(), asyncio.Event()
        async with connect(kubeconfig) as self.api:
            tasks = [asyncio.create_task(_Recorder(self, kind).run()) for kind in WATCHED]
            self._connected.set()
            await self._closed.wait()
            for task in tasks:
                task.cancel()

    def close(self):
        self.loop.call_soon_threadsafe(self._closed.set)
        self._thread.join()

    def start(self, call):
        return asyncio.run_coroutine_threadsafe(call, self.loop)

    def do(self, call):
        return self.start(call).result(PATIENCE)

    def wait_until(self, condition):
        with self.changed:
            return self.changed.wait_for(condition, PATIENCE)


class _Recorder(Watch):
    def __init__(self, client, kind):
        super().__init__(client.api, WATCHED[kind], lambda item: item)
        self.client, self.kind = client, kind

    async def _follow(self, version):
        # A deletion's own resourceVersion orders it among the other kinds' events.
        async for event in self._api.watch(self._at, version):
            item = event["object"]
            version = item["metadata"]["resourceVersion"]
            if event["type"] != "BOOKMARK":
                self._store(key_of(item), None if event["type"] == "DELETED" else item, version)
        return version

    def _store(self, key, item, version=None):
        super()._store(key, item)
        version = version or (item["metadata"]["resourceVersion"] if item else "0")
        with self.client.changed:
            self.client.now[self.kind] = dict(self.items)
            self.client.history.append((int(version), self.kind, key, item))
            self.client.seen_at[int(version)] = time.monotonic()
            self.client.changed.notify_all()
