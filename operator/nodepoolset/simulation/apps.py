"""What runs on a simulated cluster: apps, and their PDBs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from nodepoolset.api import names
from nodepoolset.api.values import count_of
from nodepoolset.rollout.model.constraints import UNCONSTRAINED, Constraints, PodTerm, Spread
from nodepoolset.rollout.model.selectors import selector_of
from nodepoolset.rollout.model.workload import PDB, Node, Placement, PodKind, Selector

NEVER = float("inf")


@dataclass(kw_only=True, eq=False)
class App:
    """A controller with its pod template. A change applies to the pods that it makes next."""

    name: str
    namespace: str = "default"
    replicas: int = 1
    kind: PodKind = PodKind.MANAGED
    labels: Mapping[str, str] = field(default_factory=dict)
    cpu: float = 0.1
    extras: Mapping[str, float] = field(default_factory=dict)
    """Its other requests."""
    placement: Placement = field(default_factory=Placement)
    constraints: Constraints = UNCONSTRAINED
    apart_by: Sequence[str] = ()
    """Topology keys of a required anti-affinity among its own pods."""
    max_skew: int | None = None
    """A hard topology spread by hostname."""
    priority: int = 0
    evict: bool | None = None
    start_time: float = 5.0
    stop_time: float = 2.0
    grace_period: float = 30.0
    failure: str = ""
    """Why its containers fail, if they do."""
    fails_on: Callable[[Node], bool] | None = None
    """With this, they fail only on the nodes for which it holds."""
    claims: Sequence[tuple[str, ...]] = ()
    """The claims of each replica. As in a StatefulSet, a replica is replaced once it is gone."""
    runs_to_completion: bool = False
    do_not_disrupt: str = ""
    gang: str = ""
    """When a pod of the gang goes, all of its pods restart, in every app that names it."""
    workload: str = ""
    """Its pods' `workload`. By default it is made from the kind and the name."""

    def __post_init__(self) -> None:
        if not self.labels and (self.apart_by or self.max_skew):
            self.labels = {"app": self.name}
        if not self.workload and self.kind is not PodKind.BARE:
            kind = "DaemonSet" if self.kind is PodKind.DAEMON else "Deployment"
            self.workload = f"{self.namespace}/{kind}/{self.name}"

    def pod_constraints(self) -> Constraints:
        """`constraints`, with what `apart_by` and `max_skew` stand for."""
        if not (self.apart_by or self.max_skew):
            return self.constraints
        own = PodTerm(names.HOSTNAME_LABEL, selector_of(self.labels), (self.namespace,))
        apart = tuple(own._replace(topology_key=key) for key in self.apart_by)
        spreads = (Spread(own, self.max_skew),) if self.max_skew else ()
        return self.constraints._replace(
            anti_affinity=self.constraints.anti_affinity + apart,
            spreads=self.constraints.spreads + spreads,
        )

    def failure_on(self, node: Node | None) -> str:
        return self.failure if self.fails_on is None or (node and self.fails_on(node)) else ""


@dataclass(kw_only=True, eq=False)
class PDBSpec:
    name: str
    namespace: str = "default"
    selector: Selector | None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    always_allows_unhealthy: bool = False

    def status(self, *, pods: int, scale: int, healthy: int) -> PDB:
        """What the disruption controller makes of the selected pods and their controllers."""
        expected = pods if isinstance(self.min_available, int) else scale
        if self.min_available is not None:
            desired = count_of(self.min_available, expected, round_up=True)
        elif self.max_unavailable is not None:
            spare = count_of(self.max_unavailable, expected, round_up=True)
            desired = max(expected - spare, 0)
        else:
            expected = desired = 0
        return PDB(
            namespace=self.namespace,
            name=self.name,
            selector=self.selector,
            allowed=max(healthy - desired, 0) if expected else 0,
            expected=expected,
            healthy=healthy,
            desired=desired,
            always_allows_unhealthy=self.always_allows_unhealthy,
        )
