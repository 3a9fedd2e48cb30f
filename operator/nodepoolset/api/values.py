"""Scalar types of the API: names, durations, amounts and times."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any

import durationpy
from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema

from nodepoolset.api.base import Rule

DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAME_PART = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
QUALIFIED_NAME = rf"({DNS_LABEL}([.]{DNS_LABEL})*/)?{_NAME_PART}"
QUALIFIED_NAME_HINT = (
    "an optional DNS prefix and '/', then up to 63 letters, digits, '-', '_' or '.', "
    "with a letter or digit at each end"
)


def matching(pattern: str, message: str) -> Rule:
    return Rule(
        message,
        cel=f"self.matches('^({pattern})$')",
        holds=re.compile(pattern).fullmatch,
    )


PoolName = Annotated[
    str,
    Field(max_length=40),
    matching(DNS_LABEL, "must be lowercase letters, digits and '-', with no '-' at either end"),
]
ObjectName = Annotated[str, Field(max_length=253, pattern=f"^{DNS_LABEL}([.]{DNS_LABEL})*$")]
Namespace = Annotated[str, Field(max_length=63, pattern=f"^{DNS_LABEL}$")]
NamespacedName = Annotated[
    str, Field(max_length=317, pattern=f"^{DNS_LABEL}/{DNS_LABEL}([.]{DNS_LABEL})*$")
]
SecretKey = Annotated[str, Field(max_length=253, pattern="^[-._a-zA-Z0-9]+$")]
AS_SET = Field(json_schema_extra={"x-kubernetes-list-type": "set"})
MAX_KEY_PREFIX = 253
LONG_PREFIX = f"the prefix of a key, before '/', must be at most {MAX_KEY_PREFIX} characters"
# These two are used in lists inside the list of pools, where matching their patterns in CEL would
# exceed the cost limit.
LabelKey = Annotated[
    str,
    Field(max_length=317, pattern=f"^{QUALIFIED_NAME}$"),
    Rule(
        LONG_PREFIX,
        cel=f"self.indexOf('/') <= {MAX_KEY_PREFIX}",
        holds=lambda key: key.find("/") <= MAX_KEY_PREFIX,
    ),
]
LabelValue = Annotated[str, Field(max_length=63, pattern=f"^({_NAME_PART})?$")]
Zone = Annotated[str, Field(max_length=63, pattern=f"^{_NAME_PART}$")]

Duration = Annotated[
    str,
    Field(max_length=32),
    matching(
        r"0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4}",
        "must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m",
    ),
]


@lru_cache(maxsize=1024)
def seconds(duration: str) -> float:
    return float(durationpy.from_str(duration).total_seconds())


PositiveDuration = Annotated[
    Duration,
    Rule(
        "must be longer than 0, such as 15m",
        cel="self.matches('[1-9]')",
        holds=lambda value: seconds(value) > 0,
    ),
]


_INT_OR_STRING = {"x-kubernetes-int-or-string": True}
_AMOUNT = r"0|[1-9][0-9]{0,3}|([1-9]?[0-9]|100)%"
Amount = Annotated[
    int | str,
    WithJsonSchema({**_INT_OR_STRING, "maxLength": 8}),
    Rule(
        "must be a whole number from 0 to 9999, or a percentage from 0% to 100%",
        cel=f"type(self) == int ? self >= 0 && self <= 9999 : self.matches('^({_AMOUNT})$')",
        holds=lambda value: re.fullmatch(_AMOUNT, str(value)),
    ),
]


_TOTAL = r"0|[1-9][0-9]{0,5}|1000000|([1-9]?[0-9]|100)%"
TotalAmount = Annotated[
    int | str,
    WithJsonSchema({**_INT_OR_STRING, "maxLength": 8}),
    Rule(
        "must be 0 or more: a whole number up to 1000000, or a percentage up to 100%",
        cel=f"type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^({_TOTAL})$')",
        holds=lambda value: re.fullmatch(_TOTAL, str(value)),
    ),
]


Percentage = Annotated[
    str,
    Field(max_length=4),
    matching("([1-9][0-9]?|100)%", "must be a percentage from 1% to 100%"),
]


def is_zero(amount: int | str) -> bool:
    return int(str(amount).removesuffix("%")) == 0


def count_of(amount: int | str, total: int, *, round_up: bool) -> int:
    if isinstance(amount, str) and amount.endswith("%"):
        return (int(amount[:-1]) * total + (99 if round_up else 0)) // 100
    return int(amount)


_SCALES: dict[str, int | str] = {"m": "0.001", "k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_SCALES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_QUANTITY = f"^[0-9]{{1,18}}([.][0-9]{{1,9}})?({'|'.join(_SCALES)})?$"
Quantity = Annotated[
    str,
    Field(pattern=_QUANTITY),
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
    WithJsonSchema({**_INT_OR_STRING, "pattern": _QUANTITY}),
]


_NUMBER = "^-?[0-9]{1,18}([.][0-9]{1,18})?([eE][-+]?[0-9]{1,2})?$"
Number = Annotated[
    str,
    Field(pattern=_NUMBER),
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
    WithJsonSchema({**_INT_OR_STRING, "pattern": _NUMBER}),
]


def amount_of(quantity: str) -> float:
    """The value of a `Quantity`. The planner needs it, and may not import the Kubernetes client."""
    number = quantity.rstrip("".join(_SCALES))
    return float(Decimal(number) * Decimal(_SCALES.get(quantity.removeprefix(number), 1)))


FreeForm = Annotated[
    dict[str, Any],
    WithJsonSchema({"type": "object", "x-kubernetes-preserve-unknown-fields": True}),
]


def rfc3339(moment: float) -> str:
    text = datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def _epoch_seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        # RFC 3339 allows a lower-case t and z, and so does the API server.
        moment = round(datetime.fromisoformat(value.upper()).timestamp(), 3)
        rfc3339(moment)  # it has to be written back
    except (ValueError, OverflowError):
        raise ValueError("must be a time such as 2027-01-15T08:00:00Z") from None
    return moment


# Seconds since the epoch in Python, RFC 3339 on the wire.
Timestamp = Annotated[
    float,
    BeforeValidator(_epoch_seconds),
    PlainSerializer(rfc3339, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
