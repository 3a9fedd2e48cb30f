"""Gathers a set's snapshot from its backend and its cluster, or says why there is none."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.spec import BackendRef
from nodepoolset.api.status import Reason
from nodepoolset.backends import registry
from nodepoolset.backends.protocol import Backend, Context
from nodepoolset.cluster.api import Api
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.workload import WorkloadCluster
from nodepoolset.errors import Failed, RetryAfter, UserError
from nodepoolset.rollout.actions import Recall
from nodepoolset.rollout.provider import Inventory, Problem
from nodepoolset.rollout.state import Snapshot
from nodepoolset.rollout.words import quoted

# A restart of an API server, or a provider's bad moment, is not worth a word in status.
_CLUSTER_PATIENCE = 10.0
_PROVIDER_PATIENCE = 20.0
_LOOK_AGAIN_AFTER = 2.0
_OBSERVE_TIMEOUT = 60.0


@dataclass(frozen=True, slots=True)
class Blind:
    look_again_at: float | None
    problem: Problem | None = None
    """None while it is too early to complain."""


class Sight:
    def __init__(
        self, api: Api, workload: WorkloadCluster, tasks: Tasks, wake: Callable[[], None]
    ) -> None:
        self.workload = workload
        self._api = api
        self._tasks = tasks
        self._wake = wake
        self._open: tuple[BackendRef, Backend[Any], asyncio.Task[object]] | None = None
        self._provider_failing_since: float | None = None

    def backend_of(self, resource: NodePoolSet) -> Backend[Any]:
        ref, meta = resource.spec.backend, resource.metadata
        if self._open is None or self._open[0] != ref or self._open[2].done():
            context = Context(
                namespace=meta.namespace, name=meta.name, api=self._api, wake=self._wake
            )
            backend = registry.load(ref.name)(context, registry.config_of(ref))
            if self._open:
                self._open[2].cancel()
            self._open = (ref, backend, self._tasks.start(backend.run()))
        return self._open[1]

    async def look(self, resource: NodePoolSet, recall: Recall, now: float) -> Snapshot | Blind:
        inventory = await self._observe(self.backend_of(resource), now)
        if not self.workload.current:
            return self._without_cluster(now)
        if isinstance(inventory, Blind):
            return inventory
        pinned = resource.status.cluster_uid
        if pinned and pinned != self.workload.uid:
            raise UserError(
                f"status.clusterUID: the set's nodes are in the cluster {pinned}, but the operator "
                f"reaches {self.workload.uid}; point it back, or make a new NodePoolSet"
            )
        return Snapshot(
            resource=resource,
            inventory=inventory,
            cluster=self.workload.cache,
            cluster_uid=self.workload.uid,
            recall=recall,
        )

    def _without_cluster(self, now: float) -> Blind:
        outage = self.workload.outage
        if outage is None:
            return Blind(None)
        if now < outage.since + _CLUSTER_PATIENCE:
            return Blind(outage.since + _CLUSTER_PATIENCE)
        message = (
            f"Cannot watch the cluster's nodes, pods and budgets: {quoted(outage.cause)}. Mend the "
            "connection or the operator's rights; nothing is touched meanwhile"
        )
        return Blind(None, Problem(Reason.CLUSTER_UNREACHABLE, message))

    async def _observe(self, backend: Backend[Any], now: float) -> Inventory | Blind:
        reason: str = Reason.PROVIDER_ERROR
        wait, patience = _LOOK_AGAIN_AFTER, _PROVIDER_PATIENCE
        try:
            async with asyncio.timeout(_OBSERVE_TIMEOUT):
                inventory = await backend.observe()
        except Failed as error:
            reason, cause, patience = error.reason, error.message, 0.0
        except RetryAfter as error:
            cause, wait = error.message, error.seconds or wait
        except TimeoutError:
            cause = f"no answer within {_OBSERVE_TIMEOUT:.0f} s"
        else:
            self._provider_failing_since = None
            return inventory
        since = self._provider_failing_since = self._provider_failing_since or now
        message = (
            f"Cannot list the provider's machines: {quoted(cause)}. Mend that; nothing is touched "
            "meanwhile"
        )
        return Blind(now + wait, Problem(reason, message) if now >= since + patience else None)
