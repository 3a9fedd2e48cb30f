"""Gathers a set's snapshot from its backend and its cluster, or says why there is none."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.spec import Spec
from nodepoolset.api.status import Reason, Status
from nodepoolset.backends import registry
from nodepoolset.backends.protocol import Backend, Context, Scope
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.workload import WorkloadCluster
from nodepoolset.controller.backend_crashes import BackendCrashes
from nodepoolset.controller.cluster_connection import ClusterConnection
from nodepoolset.controller.history_store import HistoryStore
from nodepoolset.controller.job_watches import JobWatches
from nodepoolset.controller.observer import Observation, Observer
from nodepoolset.controller.shared import Shared
from nodepoolset.errors import Failed, RetryAfter, UserError
from nodepoolset.rollout.model.provider import Problem
from nodepoolset.rollout.model.snapshot import Snapshot
from nodepoolset.rollout.model.text import quoted
from nodepoolset.rollout.reconciler import Reconciler

# A restart of an API server, or a short failure at the provider, is not worth reporting.
_CLUSTER_GRACE = 10.0
_PROVIDER_GRACE = 20.0
_RETRY_AFTER = 2.0
_RECHECK_INVALID_AFTER = 10.0
_OBSERVE_TIMEOUT = 60.0


@dataclass(frozen=True, slots=True)
class Unavailable:
    retry_at: float | None
    problem: Problem | None = None
    """None while the failure is too short to report."""


@dataclass(frozen=True, slots=True)
class View:
    """A snapshot, with the clients through which to act on it."""

    snapshot: Snapshot
    backend: Backend[Any]
    workload: WorkloadCluster
    history: HistoryStore


class SnapshotSource:
    def __init__(
        self,
        connection: ClusterConnection,
        history: HistoryStore,
        shared: Shared,
        tasks: Tasks,
        wake: Callable[[], None],
    ) -> None:
        self._connection = connection
        self._history = history
        self._shared = shared
        self._tasks = tasks
        self._wake = wake
        self._open: tuple[object, Backend[Any], asyncio.Task[object]] | None = None
        self._provider_failing_since: float | None = None
        self._jobs = JobWatches(tasks, wake)
        self._deployments: tuple[WorkloadCluster, asyncio.Task[object]] | None = None
        self._crashes = BackendCrashes()
        self._crashed: Backend[Any] | None = None
        self._observer = Observer(wake)

    async def read(
        self, resource: NodePoolSet, reconciler: Reconciler, now: float
    ) -> View | Unavailable:
        await self._history.refresh(resource, now)
        try:
            scope, workload = await self._connection.refresh(resource, now)
            await self._jobs.follow(resource, workload.api)
            self.follow_deployments(resource.status, workload)
            backend = self._backend_of(resource.spec, scope, workload)
            seen = await self._observe(resource, backend, now)
        except (UserError, Failed, RetryAfter) as error:
            self._close_backend()
            self._jobs.stop()
            self.follow_deployments(resource.status, None)
            return Unavailable(None, _problem_of(error))
        if not workload.current:
            return _without_cluster(workload, now)
        pinned = resource.status.cluster_uid
        if pinned and pinned != workload.uid:
            message = (
                f"status.clusterUID: the set's nodes are in the cluster {pinned}, but the operator "
                f"reaches {quoted(workload.uid, 40)}; point it back, or make a new NodePoolSet"
            )
            return Unavailable(None, Problem(Reason.INVALID_SPEC, message))
        if isinstance(seen, Unavailable):
            return seen
        if (jobs := self._jobs.read()) is None:
            return Unavailable(None)
        snapshot = Snapshot(
            resource=resource,
            inventory=seen.inventory,
            shapes=seen.shapes,
            candidates=seen.candidates,
            jobs=jobs,
            history=self._history.known,
            quota=self._shared.quotas.read(
                resource.metadata.key, resource.spec.node_pool_update_policy.surge_quota, self._wake
            ),
            leaders=self._shared.leaders.read(resource, self._wake),
            cluster=workload.cache,
            cluster_uid=workload.uid,
            attempts=reconciler.attempts,
            readings=reconciler.readings,
            peers=reconciler.peers_on(workload.uid),
            forbidden=workload.forbidden,
            deployments_unread=workload.deployments.unread,
        )
        return View(snapshot, backend, workload, self._history)

    def follow_deployments(self, status: Status, workload: WorkloadCluster | None) -> None:
        """Deployments are watched only while the set may have a node to drain."""
        if not any(p.ledger and (p.ledger.slot or p.ledger.tickets) for p in status.pools):
            workload = None
        if self._deployments and self._deployments[0] is not workload:
            self._deployments[1].cancel()
            self._deployments = None
        if workload and not self._deployments:
            self._deployments = (workload, self._tasks.start(workload.deployments.follow()))

    def _backend_of(self, spec: Spec, scope: Scope, workload: WorkloadCluster) -> Backend[Any]:
        ref, existing = spec.backend, spec.existing_groups
        needs_sizes = spec.node_pool_update_policy.surge_quota is not None
        made_from = (ref, existing, needs_sizes, scope, workload)
        if self._open is None or self._open[0] != made_from or self._open[2].done():
            self._close_backend()
            given = {field.name: getattr(scope, field.name) for field in fields(scope)}
            given |= {"existing": existing, "needs_sizes": needs_sizes}
            context = Context(**given, workload=workload.api, wake=self._wake)
            backend = registry.load(ref.name)(context, registry.config_of(ref))
            self._open = (made_from, backend, self._tasks.start(self._follow(backend)))
        return self._open[1]

    def _close_backend(self) -> None:
        if self._open:
            self._open[2].cancel()
            self._open = None

    async def _follow(self, backend: Backend[Any]) -> None:
        """Once this task is done, the next pass makes a new backend."""
        delay = _RETRY_AFTER
        try:
            await backend.run()
        except Exception as error:
            self._crashed, delay = backend, self._crashes.add(error, time.time())
            self._wake()
        await asyncio.sleep(delay)
        self._wake()

    async def _observe(
        self, resource: NodePoolSet, backend: Backend[Any], now: float
    ) -> Observation | Unavailable:
        reason: str = Reason.PROVIDER_ERROR
        wait, grace = _RETRY_AFTER, _PROVIDER_GRACE
        try:
            if backend is self._crashed:  # what it remembers of the provider only grows stale
                raise RetryAfter("the backend has failed, and will be restarted")
            with self._shared.metrics.timing(resource.spec.backend.name, "observe"):
                async with asyncio.timeout(_OBSERVE_TIMEOUT):
                    observation = await self._observer.observe(resource, backend, now)
        except Failed as error:
            if error.reason == Reason.INVALID_SPEC:
                return Unavailable(now + _RECHECK_INVALID_AFTER, _problem_of(error))
            reason, cause, grace = error.reason, error.message, 0.0
        except RetryAfter as error:
            cause, wait = error.message, error.seconds or wait
            if crashes := self._crashes.explanation(now):
                cause, grace = crashes, 0.0
        except TimeoutError:
            cause = f"no answer within {_OBSERVE_TIMEOUT:.0f} s"
        else:
            self._provider_failing_since = None
            return observation
        since = self._provider_failing_since = self._provider_failing_since or now
        message = (
            f"Cannot list the provider's machines: {quoted(cause)}. Fix that; the operator changes "
            "nothing until then"
        )
        return Unavailable(now + wait, Problem(reason, message) if now >= since + grace else None)


def _problem_of(error: UserError | Failed | RetryAfter) -> Problem:
    if isinstance(error, UserError):
        return Problem(Reason.INVALID_SPEC, quoted(str(error)))
    reason = error.reason if isinstance(error, Failed) else Reason.CLUSTER_UNREACHABLE
    return Problem(reason, quoted(error.message))


def _without_cluster(workload: WorkloadCluster, now: float) -> Unavailable:
    outage = workload.outage
    if outage is None:
        return Unavailable(None)
    if now < outage.since + _CLUSTER_GRACE:
        return Unavailable(outage.since + _CLUSTER_GRACE)
    message = (
        f"Cannot watch the workload cluster: {quoted(outage.cause)}. Fix the "
        "connection or the operator's permissions; the operator changes nothing until then"
    )
    return Unavailable(None, Problem(Reason.CLUSTER_UNREACHABLE, message))
