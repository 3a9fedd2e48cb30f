"""One instance of the backend under test, which is called with no planner in between."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, Self

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.backends import registry
from nodepoolset.backends.protocol import Backend, Context
from nodepoolset.cluster.pool import Clusters
from nodepoolset.conformance.harness import Harness
from nodepoolset.controller.cluster_connection import ClusterConnection
from nodepoolset.controller.metrics import Metrics
from nodepoolset.controller.shared import Shared
from nodepoolset.errors import RetryAfter
from nodepoolset.rollout.model.provider import Group


@dataclass(frozen=True)
class Caller:
    backend: Backend[Any]
    task: asyncio.Task[object]
    patience: float

    @classmethod
    async def start(
        cls,
        run: Harness,
        name: str = "",
        existing: Mapping[str, str] | None = None,
        *,
        needs_sizes: bool = False,
    ) -> Self:
        """For the set of that name, which does not have to exist."""
        metadata = {"name": name or run.name, "namespace": run.name}
        spec = {"backend": run.rig.backend, "nodePools": [{"name": "a", "replicas": 0}]}
        resource = NodePoolSet.model_validate({"metadata": metadata, "spec": spec})
        clusters = Clusters(run.operator, run.tasks)
        shared = Shared(
            api=run.operator, clusters=clusters, metrics=Metrics(), trusted_namespaces=None
        )
        scope, workload = await ClusterConnection(shared, lambda *_: None).refresh(resource, 0.0)
        given = {field.name: getattr(scope, field.name) for field in fields(scope)}
        given |= {"existing": existing or {}, "needs_sizes": needs_sizes}
        context = Context(**given, workload=workload.api, wake=lambda: None)
        ref = resource.spec.backend
        backend = registry.load(ref.name)(context, registry.config_of(ref))
        return cls(backend, run.tasks.start(backend.run()), run.patience)

    def crash(self) -> None:
        self.task.cancel()

    async def observe_until(
        self, condition: Callable[[tuple[Group, ...]], object], what: str = "the expected groups"
    ) -> tuple[Group, ...]:
        last: object = None
        with suppress(TimeoutError):
            async with asyncio.timeout(self.patience):
                while True:
                    try:
                        last = groups = (await self.backend.observe()).groups
                        if condition(groups):
                            return groups
                    except RetryAfter as error:
                        last = error
                    await asyncio.sleep(0.02)
        raise AssertionError(f"observe did not show {what}; its last answer: {last!r}")

    async def once(self, call: Callable[[], Awaitable[None]]) -> None:
        """Repeats the call until the provider accepts it."""
        last = None
        with suppress(TimeoutError):
            async with asyncio.timeout(self.patience):
                while True:
                    try:
                        return await call()
                    except RetryAfter as error:
                        last = error
                    await asyncio.sleep(0.05)
        raise AssertionError(f"the call was never accepted; its last answer: {last!r}")

    async def twice(self, call: Callable[[], Awaitable[None]]) -> None:
        await self.once(call)
        await self.once(call)
