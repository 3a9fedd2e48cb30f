"""The side effects that a plan asks for. Each has a key, under which its attempts are kept."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nodepoolset.api.history import Entry
from nodepoolset.rollout.model.provider import GroupSpec, Machine
from nodepoolset.rollout.model.readings import Query
from nodepoolset.rollout.model.revision import digest
from nodepoolset.rollout.model.workload import PDB, Marks, Node, Pod, Taint

Key = tuple[str, str]


@dataclass(frozen=True, slots=True)
class EnsureGroup:
    spec: GroupSpec

    @property
    def key(self) -> Key:
        return ("group", self.spec.name)


@dataclass(frozen=True, slots=True)
class DeleteGroup:
    group: str

    @property
    def key(self) -> Key:
        return ("group", self.group)


@dataclass(frozen=True, slots=True)
class ClaimGroup:
    group: str
    pool: str

    @property
    def key(self) -> Key:
        return ("group", self.group)


@dataclass(frozen=True, slots=True, kw_only=True)
class RestoreGroup:
    group: str
    revision: str
    """So that it is not delayed as a repeat of the restore that followed an earlier rollout."""
    release: bool

    @property
    def key(self) -> Key:
        return ("group", self.group)


@dataclass(frozen=True, slots=True)
class Grow:
    group: str
    zone: str
    token: str

    @property
    def key(self) -> Key:
        return ("grow", self.token)


@dataclass(frozen=True, slots=True, kw_only=True)
class Remove:
    """Carried out only if `live_check.why_not_remove` finds no reason in a live read."""

    group: str
    machine: Machine
    node: str | None
    node_uid: str | None
    returned_pods: frozenset[str] = frozenset()
    """The UIDs of the pods that stop with the machine: `Drain.returned` and `unconfirmed`."""
    nodes_ahead: tuple[str, ...] = ()
    """The nodes whose machines are removed before this one. Their pods use the PDBs first."""

    @property
    def key(self) -> Key:
        return ("remove", self.machine.id)


@dataclass(frozen=True, slots=True, kw_only=True)
class PatchNode:
    """A change to a node, which applies only if the node is still at resourceVersion `version`.

    Only one patch can follow a version, so any two patches of one version compare as equal, and
    the second is delayed as a repeat of the first.
    """

    node: str
    version: str
    labels: Mapping[str, str | None] = field(compare=False)
    """The labels to set. A value of None removes the label."""
    taints: frozenset[Taint] = field(compare=False)
    unschedulable: bool = field(compare=False)
    shielded: bool = field(compare=False)
    marks: Marks | None = field(compare=False)
    clears_requests: bool = field(default=False, compare=False)
    """It also removes the annotations replace, retry-update and accept-update."""

    @property
    def key(self) -> Key:
        return ("node", self.node)

    @property
    def effect(self) -> object:
        return (self.labels, self.taints, self.unschedulable, self.shielded)

    def for_node(self, node: Node) -> "PatchNode":
        return PatchNode(
            node=node.name,
            version=node.version,
            labels=self.labels,
            taints=self.taints,
            unschedulable=self.unschedulable,
            shielded=self.shielded,
            marks=self.marks,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Evict:
    namespace: str
    name: str
    uid: str
    node: str
    pdb: str | None = None
    """The PDB that must allow this eviction."""
    pdb_version: str | None = None
    probe: bool = False
    """The PDB is expected to refuse it. Some controllers move a pod once its eviction is asked."""

    @classmethod
    def of(cls, pod: Pod, pdb: PDB | None = None, *, probe: bool = False) -> "Evict":
        return cls(
            namespace=pod.namespace,
            name=pod.name,
            uid=pod.uid,
            node=pod.node or "",
            pdb=pdb.key if pdb else None,
            pdb_version=pdb.version if pdb else None,
            probe=probe,
        )

    @property
    def key(self) -> Key:
        return ("evict", self.uid)


@dataclass(frozen=True, slots=True, kw_only=True)
class Restart:
    """Replaces a pod by a rollout of its Deployment, if that is at resourceVersion `version`."""

    namespace: str
    deployment: str
    version: str = field(compare=False)
    pod: str
    uid: str
    node: str

    @property
    def key(self) -> Key:
        return ("restart", self.uid)


@dataclass(frozen=True, slots=True)
class RecordPodEvent:
    """An Event on a Pod that says why it gets no placement group."""

    namespace: str
    name: str
    uid: str
    message: str

    @property
    def key(self) -> Key:
        return ("pod-event", self.uid)


@dataclass(frozen=True, slots=True, kw_only=True)
class DrainedNode:
    """What `live_check.why_not_update` must find in a live read before a node's Job is created."""

    name: str
    token: str
    """Of the attempt in its marks."""
    returned_pods: frozenset[str]
    nodes_ahead: tuple[str, ...]
    """These two are as in `Remove`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CreateJob:
    """It succeeds if the Job exists. It fails if the CronJob no longer lets the set run it."""

    job: str
    """As namespace/name, like `cron_job`."""
    cron_job: str = field(compare=False)
    point: str = field(compare=False)
    env: Mapping[str, str] = field(compare=False)
    timeout: float = field(compare=False)
    node: str | None = field(compare=False)
    on_node: bool = field(compare=False)
    """Whether its pods must run on `node`. Otherwise they must not."""
    tolerates: frozenset[Taint] = field(default=frozenset(), compare=False)
    updates: DrainedNode | None = field(default=None, compare=False)
    """The Job updates that node in place. It has one pod, which is bound to it and never rerun."""

    @property
    def key(self) -> Key:
        return ("job", self.job)


@dataclass(frozen=True, slots=True)
class DeleteJob:
    job: str

    @property
    def key(self) -> Key:
        return ("job", self.job)


@dataclass(frozen=True, slots=True)
class RunQuery:
    """It always ends with a `Reading`, which holds any error."""

    query: Query
    at: float

    @property
    def key(self) -> Key:
        return ("query", digest(self.query, 16))


@dataclass(frozen=True, slots=True)
class WriteHistory:
    """Creates the entry. If it exists, only its `progress` is replaced."""

    entry: Entry

    @property
    def key(self) -> Key:
        return ("history", str(self.entry.number))


@dataclass(frozen=True, slots=True)
class PruneHistory:
    number: int

    @property
    def key(self) -> Key:
        return ("history", str(self.number))


GroupCall = EnsureGroup | DeleteGroup | ClaimGroup | RestoreGroup
ProviderCall = GroupCall | Grow | Remove
Action = (
    ProviderCall
    | PatchNode
    | Evict
    | Restart
    | RecordPodEvent
    | CreateJob
    | DeleteJob
    | RunQuery
    | WriteHistory
    | PruneHistory
)
