"""The tags that say which set has a group, and what that set has changed on it.

Users' groups hold these tags, so their keys and values must stay readable by later releases.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from nodepoolset.api import names
from nodepoolset.backends.aws.groups import ScalingGroup
from nodepoolset.backends.protocol import Bounds

PREFIX = f"{names.GROUP}/"
SET, CLUSTER_UID, POOL = CLAIM = (f"{PREFIX}set", f"{PREFIX}cluster-uid", f"{PREFIX}pool")
_MIN_SIZE, _MAX_SIZE = f"{PREFIX}min-size", f"{PREFIX}max-size"
_SUSPENDED, _PROTECTS_NEW = f"{PREFIX}suspended", f"{PREFIX}protects-new-instances"
_PROTECTION, _EXCEPTIONS = f"{PREFIX}owner-protects", f"{PREFIX}owner-protects-except-"
_SINGLE = (_MIN_SIZE, _MAX_SIZE, _SUSPENDED, _PROTECTS_NEW, _PROTECTION)
_IDS_PER_TAG = 12  # a value holds 256 characters
MAX_TAGS = 50
REBALANCE = "AZRebalance"


class Owner(NamedTuple):
    """It has the UID because two clusters in one account may each hold a set of the same name."""

    set: str
    cluster_uid: str

    @classmethod
    def of(cls, group: ScalingGroup) -> Self | None:
        return cls(group.tags[SET], group.tags.get(CLUSTER_UID, "")) if SET in group.tags else None

    @property
    def tags(self) -> dict[str, str]:
        return {SET: self.set, CLUSTER_UID: self.cluster_uid}


class Limit(NamedTuple):
    """MinSize or MaxSize, while the operator has changed it."""

    owners: int
    ours: frozenset[int]
    """Two values while the operator moves from one to the other, since it may crash in between."""

    def __str__(self) -> str:
        return f"owner={self.owners} operator={'/'.join(map(str, sorted(self.ours)))}"


def _limit_in(text: str, current: int) -> Limit | None:
    """None also if the group has a value that is not the operator's: that one is the owner's."""
    if match := re.fullmatch(r"owner=([0-9]+) operator=([0-9]+(?:/[0-9]+)?)", text):
        ours = frozenset(map(int, match[2].split("/")))
        return Limit(int(match[1]), ours) if current in ours else None
    return None


class Protection(NamedTuple):
    """Which instances the owner protects from scale-in. It also covers those launched later."""

    default: bool
    exceptions: frozenset[str]

    @classmethod
    def of(cls, group: ScalingGroup) -> Self:
        live = (each for each in group.instances if each.is_live)
        others = frozenset(each.id for each in live if each.protected != group.protects_new)
        return cls(group.protects_new, others)

    def covers(self, instance_id: str) -> bool:
        return self.default != (instance_id in self.exceptions)


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """The operator's changes that are still in force."""

    min_size: Limit | None = None
    max_size: Limit | None = None
    suspended_rebalance: bool = False
    protects_new: bool = False
    protection: Protection | None = None
    """Set while the operator protects every instance."""

    @classmethod
    def of(cls, group: ScalingGroup) -> Self:
        tags, protection = group.tags, None
        if _PROTECTION in tags:
            ids = " ".join(value for key, value in tags.items() if key.startswith(_EXCEPTIONS))
            protection = Protection(tags[_PROTECTION] == "all", frozenset(ids.split()))
        return cls(
            min_size=_limit_in(tags.get(_MIN_SIZE, ""), group.min_size),
            max_size=_limit_in(tags.get(_MAX_SIZE, ""), group.max_size),
            suspended_rebalance=_SUSPENDED in tags and REBALANCE in group.suspended,
            protects_new=_PROTECTS_NEW in tags and group.protects_new,
            protection=protection,
        )

    @property
    def tags(self) -> dict[str, str]:
        tags = {
            _MIN_SIZE: str(self.min_size or ""),
            _MAX_SIZE: str(self.max_size or ""),
            _SUSPENDED: REBALANCE if self.suspended_rebalance else "",
            _PROTECTS_NEW: "owner=false operator=true" if self.protects_new else "",
        }
        if self.protection:
            tags[_PROTECTION] = "all" if self.protection.default else "none"
            ids = sorted(self.protection.exceptions)
            for number, at in enumerate(range(0, len(ids), _IDS_PER_TAG)):
                tags[f"{_EXCEPTIONS}{number}"] = " ".join(ids[at : at + _IDS_PER_TAG])
        return {key: value for key, value in tags.items() if value}


def recorded_in(tags: Mapping[str, str]) -> dict[str, str]:
    return {k: value for k, value in tags.items() if k in _SINGLE or k.startswith(_EXCEPTIONS)}


def is_in_doubt(group: ScalingGroup) -> bool:
    """A tag records a change that the group may not show yet, or that may never have been made."""
    record = Record.of(group)
    moving = any(len(limit.ours) > 1 for limit in (record.min_size, record.max_size) if limit)
    return moving or recorded_in(group.tags) != record.tags


def keeps_rebalance_off(group: ScalingGroup) -> bool:
    """All else is restored. This can last for weeks, so it must not keep a rollout from ending."""
    only = recorded_in(group.tags).keys() == {_SUSPENDED}
    return only and REBALANCE in group.suspended and group.would_rebalance


def is_changed(group: ScalingGroup) -> bool:
    return bool(recorded_in(group.tags)) and not keeps_rebalance_off(group)


def owners_limits(group: ScalingGroup) -> Bounds:
    record = Record.of(group)
    least = record.min_size.owners if record.min_size else group.min_size
    most = record.max_size.owners if record.max_size else group.max_size
    # They cross only if the owner has changed one since, and then that one wins.
    if record.min_size:
        least = min(least, most)
    return Bounds(least, max(least, most))


def tags_needed(group: ScalingGroup) -> int:
    """The most that the group has during a rollout. AWS does not count its own."""
    record = Record(protection=Record.of(group).protection or Protection.of(group))
    others = (key for key in group.tags if not key.startswith("aws:"))
    return len({*others, *CLAIM, *_SINGLE, *record.tags})
