"""Watches the sets that others follow. There is no watch until a set has `after`."""

from collections.abc import Callable
from functools import partial

from pydantic import ValidationError

from nodepoolset.api import names
from nodepoolset.api.names import namespace_of
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.cluster.api import OURS, Api, Json, path
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.watch import Watch, key_of
from nodepoolset.controller.stored import parsed
from nodepoolset.rollout.model.leaders import Found, Leaders, leader_of, leaders_of
from nodepoolset.rollout.model.quota import Unreadable
from nodepoolset.rollout.model.text import quoted

_Entry = tuple[str, Found]


class LeaderWatches:
    def __init__(self, api: Api, tasks: Tasks, *, all_namespaces: bool) -> None:
        self._api = api
        self._tasks = tasks
        self._all_namespaces = all_namespaces
        self._watches: dict[str, tuple[Watch[_Entry], Callable[[], object]]] = {}
        """By namespace, each with the function that stops it."""
        self._followers: dict[str, tuple[set[str], Callable[[], None]]] = {}
        """By set: the sets that it has looked for, and how to wake it."""

    def read(self, resource: NodePoolSet, wake: Callable[[], None]) -> Leaders:
        key, wanted = resource.metadata.key, set[str]()
        found = leaders_of(resource, partial(self._find, wanted))
        before, _ = self._followers.pop(key, (set(), wake))
        if wanted:
            self._followers[key] = (wanted, wake)
        if before - wanted:
            self._stop_unused()
        return found

    def forget(self, key: str) -> None:
        if self._followers.pop(key, None):
            self._stop_unused()

    def _scope_of(self, key: str) -> str:
        return "" if self._all_namespaces else namespace_of(key)

    def _find(self, wanted: set[str], key: str) -> Found:
        wanted.add(key)
        if (scope := self._scope_of(key)) not in self._watches:
            watch = Watch(self._api, path(OURS, names.PLURAL, namespace=scope), _entry_of)
            watch.listeners.append(self._on_change)
            self._watches[scope] = (watch, self._tasks.start(watch.run()).cancel)
        watch, _ = self._watches[scope]
        if watch.outage and watch.forbidden:
            return Unreadable(
                f"cannot watch NodePoolSet {key}: {quoted(watch.outage.cause, 300)}; add its "
                "namespace to the chart's leaderNamespaces"
            )
        return watch.items.get(key, (key, None))[1] if watch.current else Unreadable()

    def _stop_unused(self) -> None:
        used = {self._scope_of(key) for wanted, _ in self._followers.values() for key in wanted}
        for scope in self._watches.keys() - used:
            self._watches.pop(scope)[1]()

    def _on_change(self, before: _Entry | None, after: _Entry | None) -> None:
        entry = after or before
        for wanted, wake in self._followers.values():
            if entry is None or (before != after and entry[0] in wanted):
                wake()


def _entry_of(body: Json) -> _Entry:
    try:
        return key_of(body), leader_of(parsed(NodePoolSet, body))
    except ValidationError:
        return key_of(body), Unreadable(f"NodePoolSet {key_of(body)} is not valid; see its status")
