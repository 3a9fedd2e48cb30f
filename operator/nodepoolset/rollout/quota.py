"""The next status of a SurgeQuota, from its present one and the records of the sets.

Any operator may compute it, and stores it by compare-and-swap. A set stores its own record first,
so it has stopped using a machine's place before that is granted to another.
"""

from collections.abc import Collection, Mapping

from nodepoolset.api.names import namespace_of
from nodepoolset.api.quota import Holder, QuotaStatus, QuotaSummary, SetShares, SurgeQuota
from nodepoolset.rollout.model.amounts import amounts_in_words
from nodepoolset.rollout.model.quota import (
    could_be_served,
    how_many_fit,
    least_grant,
    left_by,
    limits_of,
    used_by,
)
from nodepoolset.rollout.model.text import listed

# Longer than a watch can be broken unnoticed.
REPORTS_ARRIVE_WITHIN = 30.0
# Keeps status far below etcd's limit on the size of an object. The others wait for a place.
MAX_SHARES = 3000


def settle(
    quota: SurgeQuota, records: Mapping[str, SetShares], gone: Collection[str], now: float
) -> QuotaStatus:
    """`records` are by set. `gone` are the holders that a live read has shown not to use it."""
    limits = limits_of(quota)
    grants_from = quota.status.grants_from or round(now + REPORTS_ARRIVE_WITHIN, 3)
    holders = _with_records(quota, records, gone)
    if now >= grants_from:
        holders = _with_grants(quota, holders)
    used = used_by(share for holder in holders for share in holder.pools)
    return QuotaStatus(
        grants_from=grants_from,
        used={resource: used[resource] for resource in limits},
        holders=holders,
        summary=QuotaSummary(
            used=amounts_in_words(used, limits),
            holders=listed([h.set for h in holders if any(share.machines for share in h.pools)]),
            waiting=sum(any(share.wants for share in holder.pools) for holder in holders),
        ),
    )


def _may_draw(quota: SurgeQuota, key: str) -> bool:
    return namespace_of(key) in quota.spec.namespaces


def _with_records(
    quota: SurgeQuota, records: Mapping[str, SetShares], gone: Collection[str]
) -> list[Holder]:
    holders = {holder.set: holder for holder in quota.status.holders if holder.set not in gone}
    room = MAX_SHARES - sum(len(holder.pools) for holder in holders.values())

    def waits_since(key: str) -> float:
        return min((share.since or 0 for share in records[key].pools), default=0)

    for key in sorted(records, key=waits_since):
        record, known = records[key], holders.get(key)
        has_machines = any(share.machines for share in record.pools)
        admitted = record.pools and _may_draw(quota, key) and (room > 0 or has_machines)
        if record.serial > known.serial if known else admitted:
            room -= len(record.pools) - len(known.pools if known else ())
            holders[key] = Holder(set=key, serial=record.serial, pools=record.pools)
    return [holders[key] for key in sorted(holders) if holders[key].pools]


def _with_grants(quota: SurgeQuota, holders: list[Holder]) -> list[Holder]:
    """What the longest waiter lacks is kept for it, so small machines cannot starve a large one."""
    limits = limits_of(quota)
    shares = {(holder.set, share.pool): share for holder in holders for share in holder.pools}
    free = left_by(shares.values(), limits)
    staying = [share for share in shares.values() if share.stalled or share.outside_window]
    waiting = (key for key, share in shares.items() if share.wants and _may_draw(quota, key[0]))
    for key in sorted(waiting, key=lambda key: (shares[key].since or 0, key)):
        share = shares[key]
        count = how_many_fit(share.size, free, share.wants)
        if count >= least_grant(share):
            changes = {"machines": share.machines + count, "wants": share.wants - count}
            shares[key] = share.model_copy(update=changes)
        else:
            count = least_grant(share) if could_be_served(share, staying, limits) else 0
        free = {name: left - count * share.size.get(name, 0) for name, left in free.items()}
    return [
        holder.model_copy(update={"pools": [shares[holder.set, s.pool] for s in holder.pools]})
        for holder in holders
    ]
