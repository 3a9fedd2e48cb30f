"""What all the loops of one operator have in common."""

from collections.abc import Collection
from dataclasses import dataclass

from nodepoolset.cluster.api import Api
from nodepoolset.cluster.pool import Clusters
from nodepoolset.controller.metrics import Metrics


@dataclass(frozen=True, slots=True, kw_only=True)
class Shared:
    api: Api
    """The cluster that holds the sets. It refuses writes unless this replica leads."""
    clusters: Clusters
    metrics: Metrics
    trusted_namespaces: Collection[str] | None
    """Whose sets may use the operator's own identity. None is all."""

    backends: Collection[str] = ()
    """The only ones that sets may name. Empty is all."""

    def trusts(self, namespace: str) -> bool:
        return self.trusted_namespaces is None or namespace in self.trusted_namespaces
