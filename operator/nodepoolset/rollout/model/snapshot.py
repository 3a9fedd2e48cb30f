"""The planner's input."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from nodepoolset.api.quota import SurgeQuota
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.rollout.model.attempts import Attempts
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.deployments import Unread
from nodepoolset.rollout.model.history import History
from nodepoolset.rollout.model.jobs import Jobs
from nodepoolset.rollout.model.leaders import Leaders
from nodepoolset.rollout.model.peers import Peer
from nodepoolset.rollout.model.provider import Candidate, Inventory, Shape
from nodepoolset.rollout.model.quota import Unreadable
from nodepoolset.rollout.model.readings import Query, Reading


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    """Everything that is known about one set at the start of a pass."""

    resource: NodePoolSet
    inventory: Inventory
    cluster: Cluster
    cluster_uid: str
    attempts: Attempts
    peers: Callable[[], Sequence[Peer]] = tuple
    """The cluster's other sets. Like `cluster`, this stays current between passes."""
    forbidden: frozenset[str] = frozenset()
    """The optional resources that the operator may not watch, such as daemonsets.apps."""
    deployments_unread: Unread | None = None
    """With this, `cluster.deployments` cannot be trusted. They are not read for a set at rest."""
    shapes: Mapping[str, Shape] = field(default_factory=dict)
    """What a new node would offer, for each pool with onDemand."""
    candidates: Mapping[str, Candidate] = field(default_factory=dict)
    """The provider's pool for each adopt entry that is still unused, if that pool exists."""
    jobs: Jobs = field(default_factory=Jobs)
    readings: Mapping[Query, Reading] = field(default_factory=dict)
    quota: SurgeQuota | Unreadable | None = None
    """The one that the spec names."""
    leaders: Leaders = field(default_factory=dict)
    """The sets in `after`, and those that they follow in turn."""
    history: History | None = None
    """It must be there if `needs_history` says so."""
