"""Carries out a plan's actions concurrently, and reports the result of each."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager
from functools import partial

import structlog

from nodepoolset.cluster.api import NOT_LEADING
from nodepoolset.cluster.jobs import create_job, delete_job
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.controller.checks import run_query
from nodepoolset.controller.shared import Shared
from nodepoolset.controller.snapshot_source import View
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.drain.live_check import why_not_remove, why_not_update
from nodepoolset.rollout.model.actions import (
    Action,
    ClaimGroup,
    CreateJob,
    DeleteGroup,
    DeleteJob,
    DrainedNode,
    EnsureGroup,
    Evict,
    Grow,
    PatchNode,
    ProviderCall,
    PruneHistory,
    RecordPodEvent,
    Remove,
    Restart,
    RestoreGroup,
    RunQuery,
    WriteHistory,
)
from nodepoolset.rollout.model.attempts import NotSent
from nodepoolset.rollout.reconciler import Reconciler

log = structlog.get_logger()

MAX_PROVIDER_CALLS_PER_SET = 16
_CALL_TIMEOUT = 120.0
# A call that has waited this long for its turn is dropped, and a later pass decides it again.
_QUEUE_TIMEOUT = 30.0


class Executor:
    def __init__(self, shared: Shared, tasks: Tasks, reconciler: Reconciler) -> None:
        self._shared = shared
        self._tasks = tasks
        self._reconciler = reconciler
        self._provider_calls = asyncio.Semaphore(MAX_PROVIDER_CALLS_PER_SET)

    def start(self, actions: list[Action], view: View) -> None:
        calls = defaultdict[object, list[Action]](list)
        self._reconciler.start(actions)
        for action in actions:
            calls[_call_of(action)].append(action)
        for batch in calls.values():
            self._tasks.start(self._attempt(batch, view))

    async def _attempt(self, batch: list[Action], view: View) -> None:
        first, error = batch[0], None
        fields = {"action": type(first).__name__, "target": first.key[1]}
        try:
            async with self._turn_of(first), asyncio.timeout(_CALL_TIMEOUT):
                await self._carry_out(batch, view)
        except (RetryAfter, Failed) as refusal:
            error = refusal
        except TimeoutError:
            error = RetryAfter(f"no answer within {_CALL_TIMEOUT:.0f} s")
        except Exception as bug:
            log.exception("An action raised an exception", **fields)
            error = RetryAfter(f"{type(bug).__name__}; see the operator's log")
        log.debug("Action ended", **fields, cause=error.message if error else None)
        for action in batch:
            self._reconciler.action_ended(action, error)
        if isinstance(first, Evict):
            meta = view.snapshot.resource.metadata
            result = "denied" if isinstance(error, Failed) else "retry" if error else "evicted"
            self._shared.metrics.evictions.labels(meta.namespace, meta.name, result).inc()

    @asynccontextmanager
    async def _turn_of(self, action: Action) -> AsyncIterator[None]:
        """Waits until a provider call fits the limits. The workload cluster limits its own writes.

        The set's limit comes first, so that one set cannot fill the queue that all sets share.
        """
        async with AsyncExitStack() as held:
            if isinstance(action, ProviderCall):
                try:
                    async with asyncio.timeout(_QUEUE_TIMEOUT):
                        await held.enter_async_context(self._provider_calls)
                        await held.enter_async_context(self._shared.provider_calls)
                except TimeoutError:
                    raise RetryAfter("earlier calls to the provider have not ended yet") from None
            yield

    async def _carry_out(self, batch: list[Action], view: View) -> None:
        backend, workload = view.backend, view.workload
        match action := batch[0]:
            case EnsureGroup():
                with self._calling(view, "ensure"):
                    await backend.ensure(action.spec)
            case DeleteGroup():
                with self._calling(view, "delete"):
                    await backend.delete(action.group)
            case ClaimGroup():
                with self._calling(view, "claim"):
                    await backend.claim(action.group, action.pool)
            case RestoreGroup():
                with self._calling(view, "restore"):
                    await backend.restore(action.group, release=action.release)
            case Grow():
                tokens = [each.token for each in batch if isinstance(each, Grow)]
                with self._calling(view, "grow"):
                    await backend.grow(action.group, action.zone, tokens)
            case Remove():
                if reason := why_not_remove(action, await workload.read_live(action)):
                    raise NotSent(reason)
                with self._calling(view, "remove"):
                    await backend.remove(action.group, action.machine)
            case CreateJob():
                check = partial(_require_drained, view, action.updates) if action.updates else None
                await create_job(workload.api, action, view.snapshot.resource.metadata, check)
            case DeleteJob():
                await delete_job(workload.api, action, view.snapshot.resource.metadata)
            case WriteHistory():
                await view.history.write(view.snapshot.resource.metadata, action.entry)
            case PruneHistory():
                await view.history.prune(view.snapshot.resource.metadata, action.number)
            case RunQuery():
                namespace, shared = view.snapshot.resource.metadata.namespace, self._shared
                reading = await run_query(shared.api, namespace, shared.outbound_hosts, action)
                self._reconciler.readings[action.query] = reading
            case PatchNode():
                await workload.patch_node(action)
            case Evict():
                await workload.evict(action, lambda: self._reconciler.still_wants(action))
            case Restart():
                await workload.restart(action, lambda: self._reconciler.still_wants(action))
            case RecordPodEvent():
                await workload.record_pod_event(action)

    def _calling(self, view: View, call: str) -> AbstractContextManager[None]:
        """Checks the Lease, since a backend may write through its own client, which does not."""
        if not self._shared.api.fence():
            raise RetryAfter(NOT_LEADING)
        return self._shared.metrics.timing(view.snapshot.resource.spec.backend.name, call)


async def _require_drained(view: View, node: DrainedNode) -> None:
    if reason := why_not_update(node, await view.workload.read_live(node)):
        raise NotSent(reason)


def _call_of(action: Action) -> object:
    """Machines for the same group and zone are requested in one call."""
    return ("machines", action.group, action.zone) if isinstance(action, Grow) else action.key
