"""The annotations with which people approve a rollout and ask for a rollback."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from nodepoolset.api import names

_ENTRY = "[1-9][0-9]{0,8}"


def approvals_in(annotations: Mapping[str, str]) -> dict[str, str]:
    """For each pool, the ID of the rollout that is approved. The format is "web=ID,batch=ID"."""
    words = annotations.get(names.APPROVED_ANNOTATION, "").replace(",", " ").split()
    return dict(word.partition("=")[::2] for word in words)


def approvals_text(approvals: Mapping[str, str]) -> str:
    return ",".join(f"{pool}={rollout}" for pool, rollout in sorted(approvals.items()))


@dataclass(frozen=True, slots=True, kw_only=True)
class RollbackRequest:
    """The format is an entry's number, previous or cancel, and then any of pool=P, now and at=N."""

    to: int | None = None
    """The history entry whose templates to run. None undoes the latest change."""
    cancel: bool = False
    pools: tuple[str, ...] = ()
    """Empty means every pool that it applies to."""
    now: bool = False
    at: int | None = None
    """The request is refused unless this is still the set's latest rollout."""

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """None if it is not in that format."""
        first, *rest = text.replace(",", " ").split() or [""]
        if not re.fullmatch(f"{_ENTRY}|previous|cancel", first):
            return None
        if not all(re.fullmatch(f"now|pool=[-a-z0-9]+|at=(0|{_ENTRY})", word) for word in rest):
            return None
        options = [word.partition("=")[::2] for word in rest]
        return cls(
            to=int(first) if first.isdigit() else None,
            cancel=first == "cancel",
            pools=tuple(value for key, value in options if key == "pool"),
            now="now" in rest,
            at=next((int(value) for key, value in options if key == "at"), None),
        )

    def __str__(self) -> str:
        words = ["cancel" if self.cancel else str(self.to or "previous")]
        words += [f"pool={pool}" for pool in self.pools]
        words += ["now"] * self.now + [f"at={self.at}"] * (self.at is not None)
        return ",".join(words)
