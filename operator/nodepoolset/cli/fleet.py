"""Reads the sets that -A and -l select, with the sets that they follow and their quotas."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from nodepoolset.cli.links import LinkedSet
from nodepoolset.cli.session import path_of_key
from nodepoolset.cluster.api import Api, ApiError
from nodepoolset.preview.linked import QuotaReading, read_quota
from nodepoolset.preview.waves import waves_of
from nodepoolset.rollout.model.quota import Unreadable
from nodepoolset.rollout.model.text import quoted
from nodepoolset.rollout.validation import cycles_in

_READ_LEADERS_EVERY = 5.0


@dataclass(frozen=True, kw_only=True)
class Fleet:
    sets: Mapping[str, LinkedSet]
    """The selected ones, by namespace/name."""
    others: Mapping[str, LinkedSet | Unreadable | None]
    """The sets before them that are not selected. None means that there is no such set."""
    quotas: Mapping[str, QuotaReading]

    @cached_property
    def _after(self) -> dict[str, list[str]]:
        known = {**self.others, **self.sets}
        return {key: each.leaders for key, each in known.items() if isinstance(each, LinkedSet)}

    @cached_property
    def waves(self) -> dict[int, list[str]]:
        return waves_of(self.sets, self._after)

    @cached_property
    def cycles(self) -> list[list[str]]:
        return cycles_in(self._after)

    @cached_property
    def missing(self) -> dict[str, list[str]]:
        """For each set that does not exist, the sets that name it."""
        followers = defaultdict[str, list[str]](list)
        for key, leaders in sorted(self._after.items()):
            for leader in (each for each in leaders if each in self.others):
                if self.others[leader] is None:
                    followers[leader].append(key)
        return dict(followers)

    def users_of(self, quota: str) -> list[str]:
        return [key for key, each in self.sets.items() if each.quota == quota]


class FleetReader:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._leaders: dict[str, tuple[float, LinkedSet | Unreadable | None]] = {}

    async def around(self, selected: Iterable[LinkedSet]) -> Fleet:
        sets = dict(sorted((each.metadata.key, each) for each in selected))
        others: dict[str, LinkedSet | Unreadable | None] = {}
        keys = [key for each in sets.values() for key in each.leaders]
        for key in keys:  # it grows as it is read
            if key not in sets and key not in others:
                others[key] = leader = await self._leader(key)
                keys += leader.leaders if isinstance(leader, LinkedSet) else ()
        used = sorted({each.quota for each in sets.values() if each.quota})
        quotas = {name: await read_quota(self._api, name) for name in used}
        return Fleet(sets=sets, others=others, quotas=quotas)

    async def _leader(self, key: str) -> LinkedSet | Unreadable | None:
        now = time.monotonic()
        if key not in self._leaders or now > self._leaders[key][0] + _READ_LEADERS_EVERY:
            try:
                body = await self._api.find(path_of_key(key))
                self._leaders[key] = now, LinkedSet.for_a_command(body) if body else None
            except ApiError as error:
                self._leaders[key] = now, Unreadable(quoted(error.message, 300))
        return self._leaders[key][1]
