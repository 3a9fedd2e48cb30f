"""The errors that cross the package's layers."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """An error that the user can fix. Only the message is shown, so it says what to fix and how."""


class RetryAfter(Exception):
    """The server was busy, there was a conflict, or the outcome is unknown. Not a failure."""

    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.seconds = seconds


class Failed(Exception):
    """A call was rejected and had no effect. Users see the reason and message in a blocker."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message

    @classmethod
    def owned(cls, pool: str, owner: str, field: str = "adopt") -> "Failed":
        message = f"{field}: {pool} belongs to {owner}; release it there, or drop the entry"
        return cls("InvalidSpec", message)


def untrusted(field: str, namespace: str, *, own: str, secret: str) -> UserError:
    return UserError(
        f"{field}: sets in namespace {namespace} may not use the operator's own {own}. Name a "
        f"Secret with {secret}, or have an admin add the namespace to the chart's trustedNamespaces"
    )


@contextmanager
def needing_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f'This command needs the extra "{name}", for the module {error.name}. Install '
            f"nodepoolset again as nodepoolset[{name}]."
        ) from error
