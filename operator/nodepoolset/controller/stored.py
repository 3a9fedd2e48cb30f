"""One NodePoolSet in the API server. Every write is a compare-and-swap."""

import time
from collections import deque

from nodepoolset.api import names
from nodepoolset.api.resource import Stored
from nodepoolset.api.status import Status
from nodepoolset.cluster.api import OURS, Api, Json, path

# Without a write to prove it, how long a copy is trusted enough to act on.
_TRUSTED_FOR = 2.0


class Gone(Exception):
    """The set no longer exists."""


class StoredSet:
    def __init__(self, api: Api, body: Json) -> None:
        self.body = body
        self.stale = False
        self._api = api
        self._confirmed_at = float("-inf")
        self._seen = deque([body["metadata"]["resourceVersion"]], maxlen=64)
        self._heard: set[str] = set()
        meta = body["metadata"]
        self.namespace: str = meta["namespace"]
        self.name: str = meta["name"]
        self.uid: str = meta["uid"]
        self._at = path(OURS, names.PLURAL, self.name, namespace=self.namespace)

    @property
    def held(self) -> bool:
        return names.FINALIZER in self.body["metadata"].get("finalizers", ())

    def heard_of(self, version: str) -> bool:
        """Whether it is news. A watch may be behind our writes, so it only tells when to read."""
        self._heard.add(version)
        return version not in self._seen

    async def refresh(self) -> None:
        self.stale |= not self._heard.issubset(self._seen)
        self._heard.clear()
        if self.stale:
            await self._read()

    async def is_latest(self) -> bool:
        version = self._seen[-1]
        if time.monotonic() > self._confirmed_at + _TRUSTED_FOR:
            await self._read()
        return bool(version == self._seen[-1] and self._heard.issubset(self._seen))

    async def write_status(self, status: Status) -> None:
        await self._swap("/status", "/status", status.to_wire())

    async def hold(self) -> None:
        await self._swap("", "/metadata/finalizers", [*self._other_finalizers(), names.FINALIZER])

    async def release(self) -> None:
        await self._swap("", "/metadata/finalizers", self._other_finalizers())

    def outline(self) -> Stored:
        return Stored.model_validate(self.body)

    def _other_finalizers(self) -> list[str]:
        return [f for f in self.body["metadata"].get("finalizers", ()) if f != names.FINALIZER]

    async def _swap(self, subresource: str, field: str, value: object) -> None:
        operations = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": self._seen[-1]},
            {"op": "add", "path": field, "value": value},
        ]
        self.stale = True  # until the reply says how the write ended
        self._adopt(await self._api.patch(self._at + subresource, operations))

    async def _read(self) -> None:
        body = await self._api.find(self._at)
        if body is None or body["metadata"]["uid"] != self.uid:
            raise Gone
        self._adopt(body)

    def _adopt(self, body: Json) -> None:
        self.body, self.stale, self._confirmed_at = body, False, time.monotonic()
        if (version := body["metadata"]["resourceVersion"]) != self._seen[-1]:
            self._seen.append(version)
