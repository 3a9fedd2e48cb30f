"""One set's loop: look, plan, store the status, and only then act."""

import asyncio
import time
from contextlib import suppress
from http import HTTPStatus

import structlog

from nodepoolset.api.resource import NodePoolSet, Stored
from nodepoolset.api.status import Reason
from nodepoolset.cluster.api import ApiError, Json
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.controller.events import announce
from nodepoolset.controller.executor import Executor
from nodepoolset.controller.link import Link
from nodepoolset.controller.shared import Shared
from nodepoolset.controller.sight import Blind, Sight, View
from nodepoolset.controller.stored import Gone, StoredSet
from nodepoolset.controller.validation import outline_of, validated
from nodepoolset.errors import UserError
from nodepoolset.rollout import planner
from nodepoolset.rollout.actions import Action, Evict
from nodepoolset.rollout.attention import AT_ONCE, NEVER, SOON, Attention
from nodepoolset.rollout.cluster import Thing
from nodepoolset.rollout.halt import halted
from nodepoolset.rollout.planner import Plan
from nodepoolset.rollout.provider import Problem

log = structlog.get_logger()

# Lets a burst of changes arrive, to be planned for once.
_SHORTEST_REST = 0.002
_RETRY_AFTER = 2.0
# More than the timeouts of all the calls in a pass.
_LONGEST_PASS = 300.0


class SetLoop:
    def __init__(self, shared: Shared, body: Json) -> None:
        self._api = shared.api
        self._metrics = shared.metrics
        self._backends = shared.backends
        self._set = StoredSet(shared.api, body)
        self._key = (self._set.namespace, self._set.name)
        self._tasks = Tasks()
        self._woken = asyncio.Event()
        self._link = Link(shared, self._cluster_changed)
        self._sight = Sight(self._link, shared.metrics, self._tasks, self._pass_within)
        self._executor = Executor(shared, self._tasks, self._action_ended)
        self._pass_began: float | None = None
        self._parsed: tuple[Json, NodePoolSet] | None = None
        self._due_at = NEVER
        self._rests_until = 0.0
        self._last: tuple[Attention, View] | None = None
        self._stored_at = 0.0

    def heard_of(self, version: str) -> None:
        if self._set.heard_of(version):
            self._pass_within()

    def hangs(self, now: float) -> bool:
        """`now` is by the monotonic clock."""
        return self._pass_began is not None and now > self._pass_began + _LONGEST_PASS

    async def run(self) -> None:
        structlog.contextvars.bind_contextvars(set=f"{self._set.namespace}/{self._set.name}")
        try:
            with suppress(Gone):
                while True:
                    await self._turn()
        finally:
            self._metrics.forget(self._key)
            await self._tasks.cancel()
            self._link.close()

    def _cluster_changed(self, thing: Thing | None, exists: bool) -> None:
        if thing and self._last:
            self._pass_within(self._last[0].notice(thing, exists=exists))
        else:
            self._pass_within()

    def _action_ended(self, action: Action, succeeded: bool) -> None:
        if succeeded and isinstance(action, Evict) and self._last:
            self._last[0].look_at(action.budget)
            self._pass_within(SOON)
        else:
            self._pass_within()

    def _pass_within(self, seconds: float = AT_ONCE) -> None:
        if seconds == NEVER:
            return
        due_at = time.time() + seconds
        if due_at < self._due_at or (self._last and self._last[0].opened):
            self._due_at = min(self._due_at, due_at)
            self._woken.set()

    async def _wait(self) -> None:
        """Until a pass is due. Meanwhile it evicts under the budgets that open."""
        while (left := self._due_at - time.time()) > 0:
            self._woken.clear()
            if self._last and self._last[0].opened:
                if not await self._set.is_latest():
                    return
                if self._due_at > time.time():
                    self._executor.start(self._last[0].evictions(time.time()), self._last[1])
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(None if left == NEVER else left):
                    await self._woken.wait()

    async def _turn(self) -> None:
        self._due_at, self._last, self._pass_began = NEVER, None, time.monotonic()
        try:
            with self._metrics.passes.time():
                wake_at = await self._pass()
            self._pass_began = None
            self._due_at = min(self._due_at, NEVER if wake_at is None else wake_at)
            await self._wait()
        except Gone:
            raise
        except ApiError as error:
            overtaken = error.status in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND)
            if not overtaken:
                log.warning("Cannot read or write the set", cause=error.message)
                await asyncio.sleep(_RETRY_AFTER)
        except Exception:
            log.exception("A pass broke")
            await asyncio.sleep(_RETRY_AFTER)
        await asyncio.sleep(max(self._rests_until - time.monotonic(), _SHORTEST_REST))

    async def _pass(self) -> float | None:
        """Returns when to pass again if nothing changes."""
        await self._set.refresh()
        if "deletionTimestamp" in self._set.body["metadata"] and not self._set.held:
            raise Gone
        try:
            resource = self._resource()
        except UserError as error:
            return await self._halt(Blind(None, Problem(Reason.INVALID_SPEC, str(error))))
        return _earliest(await self._advance(resource), self._link.due_at)

    async def _advance(self, resource: NodePoolSet) -> float | None:
        recall = self._executor.recall
        recall.forget_old(time.time())
        seen = await self._sight.look(resource, recall, time.time())
        if isinstance(seen, Blind):
            return await self._halt(seen)
        if not self._set.held:
            await self._set.hold()
            return 0.0

        began = time.monotonic()
        plan = planner.plan(seen.snapshot, time.time())
        # The watches, the Lease and the other sets get twice the time that this took.
        self._rests_until = began + 3 * (time.monotonic() - began)
        self._executor.evicting = plan.evicting
        self._last = (plan.attention, seen) if plan.attention else None
        store_at = await self._store(resource, plan)
        if plan.actions:
            if not await self._set.is_latest():
                return 0.0
            self._executor.start(plan.actions, seen)
        return _earliest(store_at, plan.wake_at)

    def _resource(self) -> NodePoolSet:
        if self._parsed is None or self._parsed[0] is not self._set.body:
            self._parsed = (self._set.body, validated(self._set.body, self._backends))
        return self._parsed[1]

    async def _halt(self, blind: Blind) -> float | None:
        self._executor.evicting = ()
        if blind.problem is None:
            return blind.look_again_at
        stored = self._set.outline()
        plan = halted(stored, outline_of(self._set.body), blind.problem, time.time())
        return _earliest(await self._store(stored, plan), plan.wake_at, blind.look_again_at)

    async def _store(self, stored: Stored, plan: Plan) -> float | None:
        """Returns when to come back, if the status is only a report and can wait."""
        if plan.finished and not self._executor.recall.busy:
            await self._set.release()
            log.info("The set is deleted")
            raise Gone
        self._metrics.show(self._key, plan.status)
        due = planner.store_at(stored.status, plan.status, self._stored_at)
        if due is None or due > time.time():
            return due
        await self._set.write_status(plan.status)
        self._stored_at = time.time()
        self._metrics.count(self._key, stored.status, plan.notes)
        if plan.notes:
            self._tasks.start(announce(self._api, self._set, plan.notes))
        return 0.0


def _earliest(*moments: float | None) -> float | None:
    return min((moment for moment in moments if moment is not None), default=None)
