"""The arithmetic of a SurgeQuota, which the planner and the quota's writer share."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from nodepoolset.api.quota import PoolShare, SurgeQuota
from nodepoolset.api.values import amount_of

Amounts = Mapping[str, int]


class Unreadable(NamedTuple):
    """Stands for an object that another one names, and that the operator cannot see."""

    why: str | None = None
    """A sentence with the fix. None while the first read is still under way."""


def limits_of(quota: SurgeQuota) -> dict[str, int]:
    return {resource: int(amount_of(limit)) for resource, limit in quota.spec.limits.items()}


def shares_in(quota: SurgeQuota) -> list[PoolShare]:
    return [share for holder in quota.status.holders for share in holder.pools]


def used_by(shares: Iterable[PoolShare]) -> Counter[str]:
    used = Counter[str]()
    for share in shares:
        used.update({resource: each * share.machines for resource, each in share.size.items()})
    return used


def left_by(shares: Iterable[PoolShare], limits: Amounts) -> dict[str, int]:
    used = used_by(shares)
    return {resource: limit - used[resource] for resource, limit in limits.items()}


def how_many_fit(size: Amounts, free: Amounts, most: int) -> int:
    counts = (free[resource] // size[resource] for resource in free if size.get(resource))
    return max(min([most, *counts]), 0)


def least_grant(share: PoolShare) -> int:
    return share.wants if share.at_once else min(share.wants, 1)


def could_be_served(share: PoolShare, staying: Iterable[PoolShare], limits: Amounts) -> bool:
    """Whether it fits once all machines but those of `staying` are released.

    A pool that needs its machines at once keeps those that it has until it gets the rest.
    """
    if share.at_once and not (share.stalled or share.outside_window):
        staying = [*staying, share]
    return how_many_fit(share.size, left_by(staying, limits), share.wants) >= least_grant(share)
