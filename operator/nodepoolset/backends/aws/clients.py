"""The SDK's clients for one identity and region. They block, so each call runs in a thread."""

import asyncio
import threading
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, TypeVar

from botocore.config import Config as SdkConfig
from botocore.session import Session

from nodepoolset.backends.aws.credentials import Key
from nodepoolset.backends.aws.errors import as_provider_call
from nodepoolset.backends.protocol import Failed, Json, Reason, RetryAfter
from nodepoolset.cluster.api import NOT_LEADING

T = TypeVar("T")

READ_ATTEMPTS = 3
_session_lock = threading.Lock()


@cache
def _session() -> Session:
    """Shared, because each session parses its own copy of the service models."""
    return Session()


def has_own_identity() -> bool:
    with _session_lock:
        return _session().get_credentials() is not None


def new_client(service: str, region: str, key: Key | None, *, attempts: int = 1) -> Any:
    config = SdkConfig(
        connect_timeout=5,
        read_timeout=30,
        retries={"mode": "standard", "total_max_attempts": attempts},
    )
    if key is None and not has_own_identity():
        raise Failed(
            Reason.PROVIDER_ERROR,
            "the operator has no AWS identity. Give its ServiceAccount an IAM role, or set "
            "spec.backend.credentialsSecretRef",
        )
    with _session_lock:
        return _session().create_client(
            service,
            region,
            aws_access_key_id=key.id if key else None,
            aws_secret_access_key=key.secret if key else None,
            aws_session_token=key.session if key else None,
            config=config,
        )


_client = lru_cache(maxsize=256)(new_client)


async def blocking(call: Callable[[], T]) -> T:
    with as_provider_call():
        return await asyncio.to_thread(call)


class Clients:
    def __init__(self, region: str, key: Key | None, fence: Callable[[], bool] = bool) -> None:
        """Without a `fence` it cannot write."""
        self._region = region
        self._key = key
        self._fence = fence

    def _reader(self, service: str) -> Any:
        return _client(service, self._region, self._key, attempts=READ_ATTEMPTS)

    async def read(self, service: str, operation: str, /, **request: object) -> Json:
        return dict(await blocking(lambda: getattr(self._reader(service), operation)(**request)))

    async def read_all(self, service: str, operation: str, /, **request: object) -> Json:
        """Joins all pages into one reply."""

        def call() -> Any:
            pages = self._reader(service).get_paginator(operation).paginate(**request)
            return pages.build_full_result()

        return dict(await blocking(call))

    async def write(self, operation: str, /, **request: object) -> Json:
        """Sends one request to Auto Scaling, once: a repeated termination may decrement twice."""

        def call() -> Any:
            client = _client("autoscaling", self._region, self._key)
            if not self._fence():
                raise RetryAfter(NOT_LEADING)
            return getattr(client, operation)(**request)

        sending = asyncio.ensure_future(blocking(call))
        try:
            reply: Json = await asyncio.shield(sending)
        except asyncio.CancelledError:
            # A thread cannot be cancelled, and the group's lock must outlast its request.
            await asyncio.gather(sending, return_exceptions=True)
            raise
        return reply
