"""Small helpers for the messages that users read."""

from collections.abc import Sequence
from datetime import UTC, datetime

from nodepoolset.api.resource import Metadata


def listed(items: Sequence[str], most: int = 3, *, separator: str = ", ") -> str:
    """Names the first few and counts the rest, so that a message stays short at any scale."""
    rest = len(items) - most
    return separator.join(items[:most]) + (f" and {rest} more" if rest > 0 else "")


def named(noun: str, items: Sequence[str]) -> str:
    return f"{noun}{'' if len(items) == 1 else 's'} {listed(items)}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def moment(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"


def span(seconds: float) -> str:
    minutes, rest = divmod(max(round(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def plugin_command(verb: str, of: Metadata, *arguments: str) -> str:
    return " ".join(["kubectl nps", verb, "-n", of.namespace, of.name, *arguments])


def quoted(text: str, most: int = 500) -> str:
    """Makes text from outside safe to show: one line, limited in length, no control characters."""
    line = "".join(char for char in " ".join(text.split()) if char.isprintable()).rstrip(".")
    return line if len(line) <= most else f"{line[:most]}..."
