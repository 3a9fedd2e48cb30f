"""Plain JSON calls to one API server. The client's models use 100 times as much memory."""

import asyncio
import copy
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp
from kubernetes.aio.client import ApiClient, Configuration
from pydantic_core import from_json

from nodepoolset.api import names

Json = dict[str, Any]

CORE = "api/v1"
POLICY = "apis/policy/v1"
OURS = f"apis/{names.API_VERSION}"

NOT_LEADING = "this replica no longer holds the Lease"

_TIMEOUT = aiohttp.ClientTimeout(total=30, sock_connect=5)
_PAGE = 500
# Each call that runs at once needs a TLS connection, and thousands of handshakes stall both ends.
MAX_CONCURRENT_CALLS = 128
# If the server has not ended a watch on time, the connection is assumed to be dead.
WATCH_SERVER_TIMEOUT = 20
WATCH_CLIENT_TIMEOUT = WATCH_SERVER_TIMEOUT + 5


def path(
    api: str, plural: str, name: str = "", subresource: str = "", *, namespace: str = ""
) -> str:
    steps = [*(("namespaces", namespace) if namespace else ()), plural, name, subresource]
    return "/".join(["", api, *(quote(step, safe="") for step in steps if step)])


class ApiError(Exception):
    """An error response from the API server. Status 0 means that there was no response."""

    def __init__(self, status: int, message: str, details: Json | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.details = details or {}

    @property
    def passing(self) -> bool:
        """Whether the error is transient: the same call may succeed later with nothing fixed."""
        busy = (0, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)
        return self.status in busy or self.status >= HTTPStatus.INTERNAL_SERVER_ERROR


@contextmanager
def tolerating(*statuses: HTTPStatus) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status not in statuses:
            raise


class Api:
    def __init__(self, configuration: Configuration) -> None:
        self.configuration = configuration
        self.client = ApiClient(configuration)
        self.namespace = "default"
        """The namespace of the kubeconfig's context."""
        self.fence: Callable[[], bool] = lambda: True
        """Called before each write. If it returns False, the write is not sent."""
        self.on_request: Callable[[str], None] = lambda method: None
        self._call_limit: AbstractAsyncContextManager[object] = nullcontext()

    def fenced(self, fence: Callable[[], bool]) -> "Api":
        """The same connection, but it sends writes only while `fence` returns True.

        It also limits concurrent calls. The original has no limit, so the Lease never waits.
        """
        result = copy.copy(self)
        result.fence, result._call_limit = fence, asyncio.Semaphore(MAX_CONCURRENT_CALLS)
        return result

    async def close(self) -> None:
        await self.client.close()

    async def get(self, at: str, **query: str | int) -> Json:
        return await self._call("GET", at, query=query)

    async def find(self, at: str) -> Json | None:
        with tolerating(HTTPStatus.NOT_FOUND):
            return await self.get(at)
        return None

    async def pages(self, at: str, **query: str | int) -> AsyncIterator[Json]:
        more: dict[str, str] = {}
        while True:
            page = await self.get(at, limit=_PAGE, **query, **more)
            yield page
            if not (token := page["metadata"].get("continue")):
                return
            more = {"continue": token}

    async def items(self, at: str, **query: str | int) -> list[Json]:
        return [item async for page in self.pages(at, **query) for item in page["items"]]

    async def create(self, at: str, body: Json, **query: str) -> Json:
        return await self._call("POST", at, body, query=query)

    async def apply(self, at: str, body: Json) -> Json:
        query = {"fieldManager": "nodepoolset", "force": "true"}
        return await self._call("PATCH", at, body, "application/apply-patch+yaml", query)

    async def merge(self, at: str, patch: Json) -> Json:
        return await self._call("PATCH", at, patch, "application/merge-patch+json")

    async def patch(self, at: str, operations: list[Json]) -> Json:
        return await self._call("PATCH", at, operations, "application/json-patch+json")

    async def delete(self, at: str, options: Json | None = None) -> None:
        with tolerating(HTTPStatus.NOT_FOUND):
            await self._call("DELETE", at, options)

    async def watch(self, at: str, since: str, **query: str | int) -> AsyncIterator[Json]:
        """The events of one watch request. Returns when the server ends it."""
        query |= {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": since}
        query["timeoutSeconds"] = WATCH_SERVER_TIMEOUT
        timeout = aiohttp.ClientTimeout(total=WATCH_CLIENT_TIMEOUT, sock_connect=5)
        with self._transport():
            async with await self._send("GET", at, None, "", query, timeout) as response:
                async for line in response.content:
                    event = from_json(line)
                    if event["type"] == "ERROR":
                        raise ApiError(event["object"]["code"], event["object"]["message"])
                    yield event

    async def _call(
        self,
        method: str,
        at: str,
        body: object = None,
        content_type: str = "",
        query: Mapping[str, str | int] | None = None,
    ) -> Json:
        with self._transport():
            async with (
                self._call_limit,
                await self._send(method, at, body, content_type, query, _TIMEOUT) as reply,
            ):
                result: Json = from_json(await reply.read())
                return result

    async def _send(
        self,
        method: str,
        at: str,
        body: object,
        content_type: str,
        query: Mapping[str, str | int] | None,
        timeout: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        if method != "GET" and not self.fence():
            raise ApiError(0, NOT_LEADING)
        self.on_request(method)
        url = f"{self.configuration.host}{at}" + (f"?{urlencode(query)}" if query else "")
        headers = {"Content-Type": content_type or "application/json", "User-Agent": "nodepoolset"}
        reply = await self.client.rest_client.request(method, url, headers, body, None, timeout)
        response: aiohttp.ClientResponse = reply.response
        if response.ok:
            return response
        async with response:
            status = await response.json() if response.content_type == "application/json" else {}
        message = status.get("message") or f"{response.status} {response.reason}"
        raise ApiError(response.status, message, status.get("details"))

    @contextmanager
    def _transport(self) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, OSError, ValueError) as error:
            cause = str(error) or "the request timed out"
            raise ApiError(0, f"no answer from {self.configuration.host}: {cause}") from error
