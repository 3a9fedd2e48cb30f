"""What the queries of a set's checks last returned. This memory is lost on a restart."""

from dataclasses import dataclass
from typing import NamedTuple


class Query(NamedTuple):
    secret: str
    """The Secret in the set's namespace that says where to ask."""
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    at: float
    """When the planner asked. The answer is no older."""
    values: tuple[float, ...] = ()
    """One for each series, including any NaN. Empty if the result was empty."""
    error: str = ""
    """Why there is no result, and how to fix it. It holds nothing from the Secret."""


Readings = dict[Query, Reading]
