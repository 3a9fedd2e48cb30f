"""Carries out a plan's actions side by side, and records how each went."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import structlog

from nodepoolset.backends.protocol import Backend
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.workload import WorkloadCluster
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout import guard
from nodepoolset.rollout.actions import (
    Action,
    DeleteGroup,
    EnsureGroup,
    Evict,
    Grow,
    MarkNode,
    Recall,
    Remove,
)

log = structlog.get_logger()

_CALL_TIMEOUT = 120.0


class Executor:
    def __init__(self, tasks: Tasks, wake: Callable[[], None]) -> None:
        self.recall = Recall()
        self._tasks = tasks
        self._wake = wake

    def start(
        self, actions: Sequence[Action], backend: Backend[Any], workload: WorkloadCluster
    ) -> None:
        calls = defaultdict[object, list[Action]](list)
        for action in actions:
            self.recall.began(action)
            calls[_call_of(action)].append(action)
        for together in calls.values():
            self._tasks.start(self._attempt(together, backend, workload))

    async def _attempt(
        self, together: list[Action], backend: Backend[Any], workload: WorkloadCluster
    ) -> None:
        first, error = together[0], None
        fields = {"action": type(first).__name__, "target": first.key[1]}
        try:
            async with asyncio.timeout(_CALL_TIMEOUT):
                await _carry_out(together, backend, workload)
        except (RetryAfter, Failed) as refusal:
            error = refusal
        except TimeoutError:
            error = RetryAfter(f"no answer within {_CALL_TIMEOUT:.0f} s")
        except Exception as bug:
            log.exception("An action broke", **fields)
            error = RetryAfter(f"{type(bug).__name__}; see the operator's log")
        log.debug("Action ended", **fields, cause=error.message if error else None)
        for action in together:
            self.recall.ended(action, time.time(), error)
        self._wake()


def _call_of(action: Action) -> object:
    """Machines for one group and zone are asked for in one call."""
    return ("machines", action.group, action.zone) if isinstance(action, Grow) else action.key


async def _carry_out(
    together: list[Action], backend: Backend[Any], workload: WorkloadCluster
) -> None:
    match action := together[0]:
        case EnsureGroup():
            await backend.ensure(action.spec)
        case DeleteGroup():
            await backend.delete(action.group)
        case Grow():
            tokens = [each.token for each in together if isinstance(each, Grow)]
            await backend.grow(action.group, action.zone, tokens)
        case Remove():
            if objection := guard.objection(action, await workload.read_live(action)):
                raise RetryAfter(objection)
            await backend.remove(action.group, action.machine)
        case MarkNode():
            await workload.mark(action)
        case Evict():
            await workload.evict(action)
