"""Watches the SurgeQuotas, and writes into each what this operator's sets have stored."""

import asyncio
import time
from collections.abc import Callable, Collection
from http import HTTPStatus
from typing import NamedTuple

import structlog
from pydantic import ValidationError

from nodepoolset.api import names
from nodepoolset.api.base import describe
from nodepoolset.api.names import namespace_of
from nodepoolset.api.quota import SetShares, SurgeQuota
from nodepoolset.cluster.api import OURS, Api, ApiError, Json, path
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.watch import Watch, key_of
from nodepoolset.rollout.model.quota import Unreadable
from nodepoolset.rollout.model.text import quoted
from nodepoolset.rollout.quota import settle

log = structlog.get_logger()

# Lets one write carry the changes of many sets.
_WRITE_EVERY = 0.05
_RETRY_AFTER = 2.0


class _Invalid(NamedTuple):
    """It holds only the sets that name it."""

    name: str
    mistake: str


def _quota_of(body: Json) -> SurgeQuota | _Invalid:
    try:
        return SurgeQuota.model_validate(body)
    except ValidationError as error:
        return _Invalid(key_of(body), quoted(describe(error)[0], 300))


class Quotas:
    def __init__(self, api: Api, tasks: Tasks, namespaces: Collection[str]) -> None:
        """`namespaces` are those whose sets this operator has. Empty means all."""
        self._api = api
        self._tasks = tasks
        self._namespaces = namespaces
        self._watch = Watch(api, path(OURS, names.QUOTA_PLURAL), _quota_of)
        self._watch.listeners.append(self._on_change)
        self._started = False
        self._users: dict[str, tuple[str, Callable[[], None]]] = {}
        """By set: the quota that its spec names, and how to wake it."""
        self._records: dict[str, SetShares] = {}
        self._refusals: dict[str, str] = {}
        self._due = set[str]()
        self._woken = asyncio.Event()

    async def start_if_any(self) -> None:
        """A set may have been deleted while no operator ran, and no other may name its quota."""
        try:
            if (await self._api.get(path(OURS, names.QUOTA_PLURAL), limit=1))["items"]:
                self._start()
        except ApiError as error:
            log.debug("SurgeQuotas are not watched until a set names one", cause=error.message)

    def read(
        self, key: str, name: str | None, wake: Callable[[], None]
    ) -> SurgeQuota | Unreadable | None:
        if name is None:
            self._users.pop(key, None)
            return None
        self._users[key] = (name, wake)
        self._start()
        if outage := self._watch.outage:
            return Unreadable(
                f"Cannot watch SurgeQuota {name}: {quoted(outage.cause, 300)}. Upgrade the chart, "
                "which installs its CRD and the operator's rights"
            )
        if not self._watch.current:
            return Unreadable()
        if refusal := self._refusals.get(name):
            return Unreadable(
                f"Cannot write SurgeQuota {name}: {quoted(refusal, 300)}. Upgrade the chart"
            )
        if isinstance(quota := self._watch.items.get(name), _Invalid):
            return Unreadable(f"SurgeQuota {name} is not valid: {quota.mistake}. Correct it")
        return quota or Unreadable(
            f"There is no SurgeQuota {name}. Create it, or remove surgeQuota"
        )

    def known(self) -> list[SurgeQuota]:
        """Empty on a standby, which does not watch them, and while the watch is broken."""
        return self._valid() if self._watch.current else []

    def _valid(self) -> list[SurgeQuota]:
        return [each for each in self._watch.items.values() if isinstance(each, SurgeQuota)]

    def report(self, key: str, record: SetShares | None) -> None:
        """`record` must be from a status that is stored."""
        if (before := self._records.pop(key, None)) != record:
            self._request(*(each.name for each in (before, record) if each))
        if record:
            self._records[key] = record

    def forget(self, key: str) -> None:
        self._users.pop(key, None)
        self._records.pop(key, None)
        held = (q for q in self._valid() if any(h.set == key for h in q.status.holders))
        self._request(*(quota.metadata.name for quota in held))

    def _start(self) -> None:
        if not self._started:
            self._started = True
            self._tasks.start(self._watch.run())
            self._tasks.start(self._keep_writing())

    def _request(self, *quotas: str) -> None:
        if quotas:
            self._start()
            self._due.update(quotas)
            self._woken.set()

    def _on_change(
        self, before: SurgeQuota | _Invalid | None, after: SurgeQuota | _Invalid | None
    ) -> None:
        if not (quota := after or before):
            self._request(*self._watch.items)
            self._wake(None)
            return
        self._request(name := quota.name if isinstance(quota, _Invalid) else quota.metadata.name)
        if (
            isinstance(before, SurgeQuota)
            and isinstance(after, SurgeQuota)
            and (before.spec, _stalled(before)) == (after.spec, _stalled(after))
        ):
            old, new = ({each.set: each for each in q.status.holders} for q in (before, after))
            for key in self._users.keys() & (old.keys() | new.keys()):
                if old.get(key) != new.get(key):
                    self._users[key][1]()
        else:
            self._wake(name)

    def _wake(self, name: str | None) -> None:
        for used, wake in self._users.values():
            if name in (None, used):
                wake()

    async def _keep_writing(self) -> None:
        while await self._woken.wait():
            self._woken.clear()
            due, self._due = self._due, set()
            await asyncio.gather(*map(self._write_or_retry, due))
            await asyncio.sleep(_WRITE_EVERY)

    async def _write_or_retry(self, name: str) -> None:
        refusal = None
        try:
            if isinstance(quota := self._watch.items.get(name), SurgeQuota):
                await self._write(quota)
        except ApiError as error:
            # After a conflict the watch shows the other write, which asks for the next attempt.
            refusal = error.message if error.status == HTTPStatus.FORBIDDEN else None
            log.debug("Cannot write a SurgeQuota", name=name, cause=error.message)
            asyncio.get_running_loop().call_later(_RETRY_AFTER, self._request, name)
        except Exception:
            log.exception("A SurgeQuota could not be settled", name=name)
            asyncio.get_running_loop().call_later(_RETRY_AFTER, self._request, name)
        if self._refusals.pop(name, None) != refusal:
            self._wake(name)
        if refusal:
            self._refusals[name] = refusal

    async def _write(self, quota: SurgeQuota) -> None:
        """A holder is read after the quota, so the swap fails if it has come back in between."""
        name = quota.metadata.name
        unknown = [each.set for each in quota.status.holders if self._may_be_gone(each.set, name)]
        gone = [key for key in unknown if await self._is_gone(key, name)]
        records = {key: each for key, each in self._records.items() if each.name == name}
        status = settle(quota, records, gone, now := time.time())
        if status.grants_from and status.grants_from > now:
            asyncio.get_running_loop().call_later(status.grants_from - now, self._request, name)
        if status != quota.status:
            version = quota.metadata.resource_version
            operations: list[Json] = [
                {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
                {"op": "add", "path": "/status", "value": status.to_wire()},
            ]
            await self._api.patch(path(OURS, names.QUOTA_PLURAL, name, "status"), operations)

    def _may_be_gone(self, key: str, name: str) -> bool:
        record = self._records.get(key)
        ours = not self._namespaces or namespace_of(key) in self._namespaces
        return ours and not (record and record.name == name)

    async def _is_gone(self, key: str, name: str) -> bool:
        namespace, _, set_name = key.partition("/")
        if not (
            body := await self._api.find(path(OURS, names.PLURAL, set_name, namespace=namespace))
        ):
            return True
        meta = body["metadata"]
        if "deletionTimestamp" in meta and names.FINALIZER not in meta.get("finalizers", ()):
            return True
        in_spec = body["spec"].get("nodePoolUpdatePolicy", {}).get("surgeQuota")
        return name not in (in_spec, body.get("status", {}).get("surgeQuota", {}).get("name"))


def _stalled(quota: SurgeQuota) -> list[object]:
    return [(h.set, s.pool, s.machines) for h in quota.status.holders for s in h.pools if s.stalled]
