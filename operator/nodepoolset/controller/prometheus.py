"""One instant query to a Prometheus.

An error never quotes the HTTP client or the server, since both may repeat the URL or the token. The
one exception is a PromQL parse error that has no part of either.
"""

import re
import ssl
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote

import aiohttp
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from yarl import URL

from nodepoolset.rollout.model.text import quoted

MAX_REPLY = 1024 * 1024
_SHORTEST_ECHO = 8
_PARSE_ERROR = re.compile(r"\d+:\d+: parse error: .*")
_SAMPLES = TypeAdapter(list[tuple[float, float]])


class CannotEvaluate(Exception):
    """Its text completes "Check X cannot be evaluated: ", and is safe to show."""


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Server:
    secret: str
    """The name of the Secret that the rest comes from."""
    url: URL
    token: str
    tls: ssl.SSLContext | None


class _Data(BaseModel):
    result_type: str = Field(alias="resultType")
    result: list[Any]


class _Reply(BaseModel):
    status: str
    data: _Data | None = None
    error_type: str = Field("", alias="errorType")
    error: str = ""
    warnings: list[str] | None = None
    is_partial: bool = Field(False, alias="isPartial")


async def query(server: Server, text: str) -> tuple[float, ...]:
    """The caller limits the time."""
    where = f"the url in Secret {server.secret}"
    try:
        status, body = await _post(server, text)
    except aiohttp.ClientSSLError:
        raise CannotEvaluate(
            f"TLS fails with {where}. Check its scheme and host, and put the server's CA in the "
            "key ca.crt"
        ) from None
    except (aiohttp.ClientError, OSError):
        raise CannotEvaluate(
            f"the connection to {where} fails. Check the url, the network and that Prometheus runs"
        ) from None
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        raise CannotEvaluate(f"{where} redirects, which is never followed. Give the final address")
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise CannotEvaluate(f"{where} answers HTTP {status}. Put a valid token in the key token")
    try:
        return _values_of(_data_of(_Reply.model_validate_json(body), status, server))
    except (ValidationError, KeyError, TypeError):
        raise CannotEvaluate(
            f"{where} answers HTTP {status} with no query result. Check that Prometheus runs, and "
            "that the url is its address without /api/v1/query"
        ) from None


async def _post(server: Server, text: str) -> tuple[int, bytes]:
    # Nothing is decompressed, so the limit on the reply is also the limit on memory.
    headers = {"User-Agent": "nodepoolset", "Accept-Encoding": "identity"}
    if server.token:
        headers["Authorization"] = f"Bearer {server.token}"
    async with (
        aiohttp.ClientSession(trust_env=False, auto_decompress=False) as session,
        session.post(
            server.url / "api/v1/query",
            data={"query": text},
            headers=headers,
            allow_redirects=False,
            ssl=server.tls or True,
        ) as reply,
    ):
        if reply.ok and reply.headers.get("Content-Encoding", "identity") != "identity":
            raise CannotEvaluate(
                "the reply is compressed, though the request forbids that. Turn compression off "
                "in the proxy in front of Prometheus"
            )
        body = bytearray()
        async for chunk in reply.content.iter_any():
            body += chunk
            if len(body) > MAX_REPLY:
                raise CannotEvaluate(
                    "the reply is larger than 1 MiB. Aggregate the query, for example with max()"
                )
        return reply.status, bytes(body)


def _data_of(reply: _Reply, status: int, server: Server) -> _Data:
    if reply.error_type in ("bad_data", "execution"):
        found = _PARSE_ERROR.search(reply.error)
        why = quoted(found[0], 200) if found else ""
        detail = f" ({why})" if why and not _echoes(why, server) else ""
        raise CannotEvaluate(
            f"Prometheus rejects the query{detail}. Try it in Prometheus, and correct it"
        )
    if reply.status != "success" or reply.data is None or status != HTTPStatus.OK:
        raise CannotEvaluate(f"Prometheus answers with an error (HTTP {status}). See its log")
    # A store that did not answer is only a warning, and the failing series may be in that store.
    if reply.is_partial or any(not each.startswith("PromQL ") for each in reply.warnings or ()):
        raise CannotEvaluate(
            "Prometheus warns that the result may be incomplete. Try the query there to see why"
        )
    return reply.data


def _values_of(data: _Data) -> tuple[float, ...]:
    if data.result_type == "scalar":
        samples = [data.result]
    elif data.result_type != "vector":
        kind = "a range vector" if data.result_type == "matrix" else "no number"
        raise CannotEvaluate(f"the query returns {kind}. Make it a scalar or an instant vector")
    elif any("histogram" in series for series in data.result):
        raise CannotEvaluate("the query returns a histogram. Wrap it in histogram_quantile()")
    else:
        samples = [series["value"] for series in data.result]
    return tuple(value for _, value in _SAMPLES.validate_python(samples))


def _echoes(text: str, server: Server) -> bool:
    shown = f"{text} {unquote(text)}".lower()
    url = server.url
    for secret in filter(None, (server.token, url.raw_host, url.path.strip("/"))):
        size = min(len(secret), _SHORTEST_ECHO)
        if any(secret[at : at + size].lower() in shown for at in range(len(secret) - size + 1)):
            return True
    return False
