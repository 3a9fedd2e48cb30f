"""One set's reconcile loop: the I/O and the waiting around `rollout/reconciler.py`."""

import asyncio
import time
from contextlib import suppress
from http import HTTPStatus

import structlog

from nodepoolset.api.resource import NodePoolSet, Stored
from nodepoolset.api.status import Reason, UnsupportedPoolStatus
from nodepoolset.cluster.api import ApiError, Json
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.controller.cluster_connection import ClusterConnection
from nodepoolset.controller.events import Recorder
from nodepoolset.controller.executor import Executor
from nodepoolset.controller.failures import Failures
from nodepoolset.controller.history_store import HistoryStore
from nodepoolset.controller.shared import Shared
from nodepoolset.controller.snapshot_source import SnapshotSource, Unavailable, View
from nodepoolset.controller.stored import Gone, StoredSet, WriteFailed
from nodepoolset.controller.validation import partial_spec_of, validated
from nodepoolset.errors import UserError
from nodepoolset.rollout import planner
from nodepoolset.rollout.degraded import degraded_plan
from nodepoolset.rollout.model.cluster import ClusterObject
from nodepoolset.rollout.model.events import Event
from nodepoolset.rollout.model.provider import Problem
from nodepoolset.rollout.planner import Plan
from nodepoolset.rollout.reconciler import Reconciler, RemoveFinalizer, StartActions, StoreStatus
from nodepoolset.rollout.status.blockers import unsupported_status
from nodepoolset.rollout.triggers import NEVER

log = structlog.get_logger()

# Lets a burst of changes arrive, so that one pass handles them all.
_MIN_DELAY = 0.002
_RETRY_AFTER = 2.0
# More than the timeouts of all the calls in a pass.
_HUNG_AFTER = 300.0


class SetLoop:
    def __init__(self, shared: Shared, body: Json) -> None:
        self._api = shared.api
        self._metrics = shared.metrics
        self._backends = shared.backends
        self._quotas = shared.quotas
        self._leaders = shared.leaders
        self._set = StoredSet(shared.api, body)
        self._key = (self._set.namespace, self._set.name)
        self._tasks = Tasks()
        self._woken = asyncio.Event()
        self._reconciler = Reconciler(
            self._set.uid, shared.coordinator, time.time, self._requeue, self._woken.set
        )
        self._connection = ClusterConnection(shared, self._cluster_changed)
        self._history = HistoryStore(shared.api)
        self._source = SnapshotSource(
            self._connection, self._history, shared, self._tasks, self._requeue
        )
        self._executor = Executor(shared, self._tasks, self._reconciler)
        self._recorder = Recorder(shared.api, self._set)
        self._failures = Failures()
        self._pass_began: float | None = None
        self._parsed: tuple[Json, NodePoolSet] | None = None
        self._view: View | None = None
        self._due_at = NEVER
        self._not_before = 0.0

    def on_version(self, version: str) -> None:
        """Called when the watch reports this resourceVersion of the set."""
        if self._set.on_version(version):
            self._requeue()
            self._woken.set()  # it also ends a backoff, in which a pass may be due already

    def is_hung(self, now: float) -> bool:
        """`now` is from the monotonic clock."""
        return self._pass_began is not None and now > self._pass_began + _HUNG_AFTER

    async def run(self) -> None:
        structlog.contextvars.bind_contextvars(set=f"{self._set.namespace}/{self._set.name}")
        try:
            with suppress(Gone):
                while True:
                    await self._pass_and_wait()
        finally:
            self._metrics.forget(self._key)
            self._quotas.forget("/".join(self._key))
            self._leaders.forget("/".join(self._key))
            self._reconciler.close()
            await self._tasks.cancel()
            self._connection.close()

    def _requeue(self, at: float | None = 0.0) -> None:
        if at is not None and at < self._due_at:
            self._due_at = at
            self._woken.set()

    def _cluster_changed(self, item: ClusterObject | None, exists: bool) -> None:
        """An exception here would break a watch that all sets of the cluster share."""
        try:
            self._reconciler.cluster_changed(item, exists)
        except Exception:
            log.exception("A change in the cluster could not be handled", set="/".join(self._key))
            self._reconciler.begin_pass()
            self._requeue()

    async def _pass_and_wait(self) -> None:
        self._due_at, self._view, self._pass_began = NEVER, None, time.monotonic()
        self._reconciler.begin_pass()
        try:
            with self._metrics.passes.time():
                await self._pass()
            self._pass_began = None
            await self._wait()
            self._failures.clear()
        except Gone:
            raise
        except ApiError as error:
            await self._after_api_error(error)
        except Exception as error:
            await self._back_off(error)
        await asyncio.sleep(max(self._not_before - time.monotonic(), _MIN_DELAY))

    async def _after_api_error(self, error: ApiError) -> None:
        if error.status in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
            return
        if isinstance(error, WriteFailed):
            await self._back_off(error)
        else:
            log.warning("Cannot read or write the set", cause=error.message)
            await asyncio.sleep(_RETRY_AFTER)

    async def _back_off(self, error: Exception) -> None:
        """Reports a failed pass, and waits. Only an edit of the set ends the wait early."""
        self._view = None
        self._reconciler.stop_evictions()
        problem = self._failures.add(error)
        retry_at = time.time() + self._failures.delay
        if problem:
            retry_at = min(retry_at, await self._report(problem) or NEVER)
        self._pass_began = None
        with suppress(TimeoutError):
            async with asyncio.timeout(retry_at - time.time()):
                while not self._set.has_news:
                    self._woken.clear()
                    await self._woken.wait()

    async def _report(self, problem: Problem) -> float | None:
        """Shows the problem in as much of the status as can be stored, or else only in an Event.

        Returns when a deleted set may go.
        """
        held = None
        try:
            await self._set.refresh()
            stored = self._set.without_spec()
            held = self._degraded_plan(stored, problem)
            await self._carry_out(stored, held)
        except Gone:
            raise
        except Exception as error:
            log.warning("Cannot show the failure in each pool", cause=type(error).__name__)
            if self._failures.is_new:
                warning = Event(problem.reason, problem.message, warning=True)
                self._tasks.start(self._recorder.record([warning]))
            if held:
                with suppress(ApiError):
                    await self._set.write_status_except_pools(held.status)
        return held.requeue_at if held else None

    async def _wait(self) -> None:
        """Waits until a pass is due. Meanwhile it sends evictions as soon as PDBs allow them."""
        while (left := self._due_at - time.time()) > 0:
            self._woken.clear()
            if self._view and self._reconciler.has_evictions:
                if not await self._set.is_latest():
                    return
                if self._due_at > time.time():
                    self._executor.start(self._reconciler.evictions(), self._view)
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(None if left == NEVER else left):
                    await self._woken.wait()

    async def _pass(self) -> None:
        await self._set.refresh()
        if "deletionTimestamp" in self._set.body["metadata"] and not self._set.has_finalizer:
            raise Gone
        try:
            resource = self._resource()
        except UserError as error:
            await self._degrade(Unavailable(None, Problem(Reason.INVALID_SPEC, str(error))))
            return
        view = await self._source.read(resource, self._reconciler, time.time())
        self._requeue(self._connection.due_at)
        self._requeue(self._history.due_at)
        if isinstance(view, Unavailable):
            await self._degrade(view)
        elif not self._set.has_finalizer:
            await self._set.add_finalizer()
            self._requeue()
        else:
            began = time.monotonic()
            self._view, plan = view, planner.plan(view.snapshot, time.time())
            # Leave twice the planning time free for the watches, the Lease and the other sets.
            self._not_before = began + 3 * (time.monotonic() - began)
            await self._carry_out(resource, plan)

    def _resource(self) -> NodePoolSet:
        if self._parsed is None or self._parsed[0] is not self._set.body:
            self._parsed = (self._set.body, validated(self._set.body, self._backends))
        return self._parsed[1]

    async def _degrade(self, unavailable: Unavailable) -> None:
        self._reconciler.stop_evictions()
        self._requeue(unavailable.retry_at)
        if unavailable.problem:
            stored = self._set.without_spec()
            await self._carry_out(stored, self._degraded_plan(stored, unavailable.problem))

    def _degraded_plan(self, stored: Stored, problem: Problem) -> Plan:
        return degraded_plan(stored, partial_spec_of(self._set.body), problem, time.time())

    async def _carry_out(self, stored: Stored, plan: Plan) -> None:
        self._metrics.show(self._key, plan.status)
        self._quotas.report(stored.metadata.key, stored.status.surge_quota)
        for step in self._reconciler.steps(stored.status, plan):
            match step:
                case RemoveFinalizer():
                    await self._recorder.record(plan.events)
                    await self._set.remove_finalizer()
                    log.info("The set is deleted")
                    raise Gone
                case StoreStatus():
                    if not await self._store(stored, plan):
                        return
                case StartActions(actions):
                    if self._view and await self._set.is_latest():
                        self._executor.start(actions, self._view)
                    else:
                        self._requeue()

    async def _store(self, stored: Stored, plan: Plan) -> bool:
        try:
            await self._set.write_status(plan.status)
        except ApiError as error:
            pools = [p for p in stored.status.pools if isinstance(p, UnsupportedPoolStatus)]
            if error.status != HTTPStatus.UNPROCESSABLE_ENTITY or not pools:
                raise
            # The CRD does not know that value either, so no ledger can be stored.
            wait, self._view = unsupported_status(pools[0]), None
            self._reconciler.stop_evictions()
            message = f"The CRD rejects the stored status, so every pool waits. {wait.message}"
            held = self._degraded_plan(stored, Problem(wait.reason, message))
            await self._set.write_status_except_pools(held.status)
            self._requeue(held.requeue_at)
            self._requeue(plan.requeue_at)
            return False
        self._quotas.report(stored.metadata.key, plan.status.surge_quota)
        self._source.follow_deployments(plan.status, self._view.workload if self._view else None)
        self._metrics.count(self._key, stored.status, plan.events)
        if plan.events:
            workload = self._view.workload.api if self._view else None
            self._tasks.start(self._recorder.record(plan.events, workload))
        return True
