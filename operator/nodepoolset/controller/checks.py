"""Runs a check's query against the Prometheus that its Secret names."""

import asyncio
import base64
import re
import ssl
from collections.abc import Collection

from yarl import URL

from nodepoolset.cluster.api import CORE, Api, ApiError, path
from nodepoolset.controller import outbound, prometheus
from nodepoolset.controller.prometheus import CannotEvaluate, Server
from nodepoolset.rollout.model.actions import RunQuery
from nodepoolset.rollout.model.readings import Reading
from nodepoolset.rollout.model.text import quoted

TIMEOUT = 10.0
_KEYS = ("url", "token", "ca.crt")
_ONE_WORD = re.compile(r"[!-~]*")


async def run_query(api: Api, namespace: str, hosts: Collection[str], action: RunQuery) -> Reading:
    """Never raises, since a logged traceback could show the URL."""
    name = action.query.secret
    try:
        async with asyncio.timeout(TIMEOUT):
            server = _server_of(name, await _read_keys(api, namespace, name), hosts)
            return Reading(at=action.at, values=await prometheus.query(server, action.query.text))
    except CannotEvaluate as error:
        why = str(error)
    except TimeoutError:
        why = (
            f"there is no answer within {TIMEOUT:.0f} s. Check the url in Secret {name} and the "
            "network, or make the query cheaper"
        )
    except Exception as error:
        why = f"the request fails with {type(error).__name__}. Check the keys of Secret {name}"
    return Reading(at=action.at, error=why)


async def _read_keys(api: Api, namespace: str, name: str) -> dict[str, str]:
    try:
        secret = await api.find(path(CORE, "secrets", name, namespace=namespace))
    except ApiError as error:
        raise CannotEvaluate(
            f"Secret {name} cannot be read ({quoted(error.message, 300)}). Check that the operator "
            "may get it"
        ) from None
    if secret is None:
        raise CannotEvaluate(f"there is no Secret {namespace}/{name}. Create it, with the key url")
    data = secret.get("data", {})
    return {
        key: base64.b64decode(data.get(key, "")).decode("utf-8-sig", "replace").strip()
        for key in _KEYS
    }


def _server_of(name: str, keys: dict[str, str], hosts: Collection[str]) -> Server:
    url = _url_of(name, keys["url"])
    if not outbound.allows(hosts, url):
        raise CannotEvaluate(
            f"the operator may not call the host in Secret {name}. Have an admin add it to the "
            "chart's outboundHosts (the flag --outbound-host)"
        )
    if not _ONE_WORD.fullmatch(keys["token"]):
        raise CannotEvaluate(
            f"the token in Secret {name} is not one word of ASCII. Give it alone, without Bearer"
        )
    try:
        tls = ssl.create_default_context(cadata=keys["ca.crt"]) if keys["ca.crt"] else None
    except (ssl.SSLError, TypeError):  # TypeError is for text that is not ASCII
        raise CannotEvaluate(
            f"ca.crt in Secret {name} is not a certificate. Give it in PEM format"
        ) from None
    return Server(secret=name, url=url, token=keys["token"], tls=tls)


def _url_of(name: str, text: str) -> URL:
    if not text:
        raise CannotEvaluate(f"Secret {name} has no key url. Add it, with Prometheus's address")
    malformed = CannotEvaluate(
        f"the url in Secret {name} is not valid. Write it as http(s)://HOST[:PORT][/PATH]"
    )
    try:
        url = URL(text)
    except ValueError:
        raise malformed from None
    if url.raw_user is not None or url.raw_password is not None:
        raise CannotEvaluate(
            f"the url in Secret {name} has a user or a password. Remove it, and use the key token"
        )
    plain = _ONE_WORD.fullmatch(text) and not (url.query_string or url.fragment)
    if not (plain and url.scheme in ("http", "https") and url.raw_host):
        raise malformed
    return url
