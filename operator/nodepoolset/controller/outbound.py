"""The hosts to which checks may send requests."""

import re
from collections.abc import Iterable

from yarl import URL

from nodepoolset.api.values import DNS_LABEL

HOST_PATTERN = (
    rf"(?:(?P<wildcard>\*\.)?(?P<name>{DNS_LABEL}(?:\.{DNS_LABEL})*)|\[(?P<ipv6>[0-9a-f:]+)\])"
    r"(?::(?P<port>[0-9]{1,5}))?"
)


def allows(patterns: Iterable[str], url: URL) -> bool:
    """Compares the host as it will be sent. What a name resolves to is not checked."""
    host = url.raw_host or ""
    entries = filter(None, (re.fullmatch(HOST_PATTERN, pattern) for pattern in patterns))
    return any(
        _has_host(entry, host) and int(entry["port"] or url.port or 0) == url.port
        for entry in entries
    )


def _has_host(entry: re.Match[str], host: str) -> bool:
    if entry["wildcard"]:
        return re.fullmatch(rf"(?:{DNS_LABEL}\.)+{re.escape(entry['name'])}", host) is not None
    return host in (entry["name"], entry["ipv6"])
