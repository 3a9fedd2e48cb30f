"""Nodes, Pods, PDBs, DaemonSets and Services, cut down to what decisions need."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.api.in_place import UpdateAttempt
from nodepoolset.rollout.model.constraints import UNCONSTRAINED, Constraints
from nodepoolset.rollout.model.selectors import Requirement as Requirement
from nodepoolset.rollout.model.selectors import Selector as Selector
from nodepoolset.rollout.model.selectors import compares
from nodepoolset.rollout.model.selectors import selector_of as selector_of
from nodepoolset.rollout.model.selectors import selects as selects

NO_EXECUTE = "NoExecute"
NO_SCHEDULE = "NoSchedule"
PREFER_NO_SCHEDULE = "PreferNoSchedule"

# Requirements on a node's name are stored as requirements on a label that no node can have.
NODE_NAME_FIELD = "(metadata.name)"

CRITICAL_PRIORITY = 2_000_000_000
_TEMPORARY_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    names.GANG_MOVING_TAINT,
)


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    @property
    def slot(self) -> str:
        """A node holds one taint per key and effect."""
        return f"{self.key}:{self.effect}"


CORDON = Taint(names.UNSCHEDULABLE_TAINT, "", NO_SCHEDULE)
GANG_MOVING = Taint(names.GANG_MOVING_TAINT, "", NO_SCHEDULE)
AFTER_READY = Taint(names.AFTER_READY_TAINT, "", NO_SCHEDULE)


class Toleration(NamedTuple):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            return compares(taint.value, self.operator, self.value)
        return self.operator == "Exists" or self.value == taint.value


class Placement(NamedTuple):
    """Where a pod may run, judged only by the labels, name and taints of a node."""

    terms: tuple[Selector, ...] = ((),)
    """One must match. Each combines the nodeSelector with a term of the required node affinity."""
    tolerations: tuple[Toleration, ...] = ()

    def tolerates(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)

    @property
    def demand(self) -> str | None:
        """The placement group that it selects."""
        for key, operator, values in self.terms[0] if self.terms else ():
            if key == names.PLACEMENT_GROUP_LABEL and operator == "In" and len(values) == 1:
                return values[0] or None
        return None

    def within(self, terms: tuple[Selector, ...]) -> "Placement":
        """The same placement, on only those nodes that match one of these terms too."""
        return self._replace(terms=tuple(own + other for own in self.terms for other in terms))

    def allows(self, name: str, labels: Mapping[str, str], taints: Iterable[Taint]) -> bool:
        return any(
            all(r.holds(name if r.key == NODE_NAME_FIELD else labels.get(r.key)) for r in term)
            for term in self.terms
        ) and all(self.tolerates(taint) for taint in taints if taint.effect != PREFER_NO_SCHEDULE)


@dataclass(frozen=True, slots=True, kw_only=True)
class InPlaceMarks:
    """Whose node it is and what it runs. No provider records that for a node updated in place."""

    owner: str
    """The set, as namespace/name."""
    pool: str
    revision: str
    updated_at: float
    """Its last update, or when it was first selected."""
    released: bool = False
    """The set or the pool is gone, and another may take the node."""
    accepted_kubelet: str | None = None
    """A person accepted this version, although the pool asks for another."""
    attempt: UpdateAttempt | None = None
    """Present from before its Job is created until the node is verified."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Marks:
    """The record, kept on a node, of what the operator put there. Only that is ever undone."""

    labels: frozenset[str] = frozenset()
    taints: frozenset[str] = frozenset()
    cordon: bool = False
    drain_since: float | None = None
    shield: bool = False
    in_place: InPlaceMarks | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Node:
    name: str
    uid: str
    version: str = field(default="", compare=False)
    provider_id: str = ""
    created: float = 0.0
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: frozenset[Taint] = frozenset()
    annotation_keys: frozenset[str] = frozenset()
    unschedulable: bool = False
    marks: Marks | None = None
    replace: bool = False
    shielded: bool = False
    """It has the cluster autoscaler's scale-down-disabled annotation."""
    conditions: Mapping[str, float] = field(default_factory=dict)
    """The conditions that are True, each with its last transition time."""
    trouble: str = ""
    """The kubelet's message, while the node is not Ready."""
    unready_since: float | None = None
    allocatable: Mapping[str, float] = field(default_factory=dict)
    capacity: Mapping[str, float] = field(default_factory=dict)
    volumes: tuple[str, ...] = ()
    boot_id: str = ""
    kubelet: str = ""
    """Its version."""
    retry_update: str = ""
    """Like `accept_update`, an annotation that names the token of an attempt."""
    accept_update: str = ""

    @property
    def in_place(self) -> InPlaceMarks | None:
        return self.marks.in_place if self.marks else None

    @property
    def is_control_plane(self) -> bool:
        return any(label in self.labels for label in names.CONTROL_PLANE_LABELS)

    @property
    def ready(self) -> bool:
        return "Ready" in self.conditions

    @property
    def cordoned_by_others(self) -> bool:
        return self.unschedulable and not (self.marks and self.marks.cordon)


class PodKind(StrEnum):
    MANAGED = "Managed"
    BARE = "Bare"
    DAEMON = "Daemon"
    """Part of its node: a DaemonSet's pod, or the mirror of a static one."""


class PodPhase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    FINISHED = "Finished"


@dataclass(frozen=True, slots=True, kw_only=True)
class Pod:
    namespace: str
    name: str
    uid: str
    labels: Mapping[str, str] = field(default_factory=dict)
    node: str | None = None
    kind: PodKind = PodKind.MANAGED
    phase: PodPhase = PodPhase.RUNNING
    ready: bool = True
    created: float = 0.0
    changed: float = 0.0
    """When it last became ready, unready or unschedulable."""
    trouble: str = ""
    """The scheduler's message while it has no node. After that, why a container fails."""
    ends_by: float | None = None
    """Once it is terminating, the end of its grace period."""
    evict: bool | None = None
    priority: int = 0
    placement: Placement = Placement()  # noqa: RUF009 - immutable
    requests: Mapping[str, float] = field(default_factory=dict)
    constraints: Constraints = UNCONSTRAINED
    workload: str = ""
    """Its controller as namespace/Kind/name. For a Deployment's pod, that is the Deployment."""
    claims: tuple[str, ...] = ()
    """Its PersistentVolumeClaims as namespace/name, except the ephemeral ones."""
    runs_to_completion: bool = False
    """It ends by itself, as a Job's pod does."""
    do_not_disrupt: str = ""
    """The key of another tool's annotation that asks not to evict it."""
    preempts: bool = True
    gang: str = ""
    """The pods that restart with it, named as in "JobSet namespace/name"."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def must_leave(self) -> bool:
        """Whether a drain has to wait until it is gone."""
        if self.phase is PodPhase.FINISHED:
            return False
        return self.kind is not PodKind.DAEMON or self.evict is False

    @property
    def static(self) -> bool:
        """It is the mirror of a static pod that is meant to keep running."""
        return self.kind is PodKind.DAEMON and not (self.workload or self.runs_to_completion)

    @property
    def held(self) -> bool:
        """It must not be evicted. Other tools' annotations count only on a pod that will end."""
        if self.evict is None:
            return self.runs_to_completion and bool(self.do_not_disrupt)
        return not self.evict

    @property
    def terminating(self) -> bool:
        return self.ends_by is not None

    @property
    def healthy(self) -> bool:
        return self.ready and not self.terminating

    @property
    def unschedulable(self) -> bool:
        return self.node is None and bool(self.trouble) and not self.terminating

    @property
    def critical(self) -> bool:
        return self.priority >= CRITICAL_PRIORITY


@dataclass(frozen=True, slots=True, kw_only=True)
class PDB:
    namespace: str
    name: str
    version: str = ""
    selector: Selector | None = None
    """Empty selects every pod of the namespace. None selects no pod."""
    current: bool = True
    """Whether the status below was computed for the latest spec."""
    allowed: int = 0
    expected: int = 0
    healthy: int = 0
    desired: int = 0
    disrupted: frozenset[str] = frozenset()
    always_allows_unhealthy: bool = False
    trouble: str = ""
    """The disruption controller's message when it cannot compute the status."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def never_allows(self) -> bool:
        """Whether it allows no disruptions even though every pod is healthy."""
        settled = self.current and not self.disrupted and self.healthy >= self.expected
        return settled and self.allowed <= 0 and bool(self.expected or self.healthy or self.trouble)

    def charges(self, pod: Pod) -> bool:
        """Whether evicting the pod uses one of the allowed disruptions, as in the Eviction API."""
        if pod.phase is not PodPhase.RUNNING or pod.terminating:
            return False
        spare = self.always_allows_unhealthy or self.healthy >= self.desired > 0
        return pod.ready or not spare


@dataclass(frozen=True, slots=True, kw_only=True)
class DaemonSet:
    namespace: str
    name: str
    placement: Placement = Placement()  # noqa: RUF009 - immutable
    critical: bool = False
    """It has one of the two system priority classes."""
    requests: Mapping[str, float] = field(default_factory=dict)
    constraints: Constraints = UNCONSTRAINED

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Service:
    namespace: str
    name: str
    local_selector: Selector | None = None
    """The selector of a LoadBalancer with externalTrafficPolicy: Local. None for any other."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


def daemon_set_workload(key: str) -> str:
    """The value of `Pod.workload` for the pods of the DaemonSet namespace/name."""
    return key.replace("/", "/DaemonSet/", 1)


def could_host(node: Node, placement: Placement) -> bool:
    """Ignores cordons and node conditions, which are temporary."""
    taints = [taint for taint in node.taints if not taint.key.startswith(_TEMPORARY_TAINTS)]
    return placement.allows(node.name, node.labels, taints)
