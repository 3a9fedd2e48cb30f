"""What all the loops of one operator have in common."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from nodepoolset.cluster.api import Api
from nodepoolset.cluster.pool import Clusters
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.controller.leaders import LeaderWatches
from nodepoolset.controller.metrics import Metrics
from nodepoolset.controller.quotas import Quotas
from nodepoolset.rollout.coordinator import Coordinator

MAX_PROVIDER_CALLS = 64


@dataclass(frozen=True, kw_only=True)
class Shared:
    api: Api
    """The cluster that holds the sets. Writes are rejected unless this replica is the leader."""
    clusters: Clusters
    metrics: Metrics
    trusted_namespaces: Collection[str] | None
    """The namespaces whose sets may use the operator's own identity. None means all."""

    backends: Collection[str] = ()
    """The backends that sets may use. Empty means all but those that update nodes in place."""

    outbound_hosts: Collection[str] = ()
    """The hosts that checks may call. Empty means none."""

    namespaces: Collection[str] = ()
    """Those whose sets this operator has. Empty means all."""

    tasks: Tasks = field(default_factory=Tasks)
    coordinator: Coordinator = field(default_factory=Coordinator)
    provider_calls: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(MAX_PROVIDER_CALLS)
    )
    """Limits the calls that change something at a provider, over all sets."""

    @cached_property
    def quotas(self) -> Quotas:
        return Quotas(self.api, self.tasks, self.namespaces)

    @cached_property
    def leaders(self) -> LeaderWatches:
        return LeaderWatches(self.api, self.tasks, all_namespaces=not self.namespaces)

    def trusts(self, namespace: str) -> bool:
        return self.trusted_namespaces is None or namespace in self.trusted_namespaces
