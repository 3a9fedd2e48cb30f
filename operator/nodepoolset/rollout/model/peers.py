"""What a set's planner knows about the other sets that drain the same workload cluster.

PDBs and free room belong to the cluster, so every rule about them counts the drains of all its
sets. `coordinator.py` passes these summaries from one set to the others.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from nodepoolset.api.gates import HookPoint
from nodepoolset.api.rollouts import HookRun, HookState
from nodepoolset.api.status import Step, Ticket
from nodepoolset.rollout.model.actions import Evict
from nodepoolset.rollout.model.attempts import Attempts
from nodepoolset.rollout.model.workload import Node, Pod, Taint


class DrainState(IntEnum):
    """Drains get PDBs, and keep their cordons, in this order and then by age."""

    MOVING = 0
    STARVED = 1
    """One of its PDBs has waited over a minute for a pod that is unschedulable."""
    BLOCKED = 2


class Rank(NamedTuple):
    state: DrainState
    since: float
    token: str


@dataclass(frozen=True, slots=True, kw_only=True)
class DrainSummary:
    """What other drains need to know about one drain. `Drain` describes the fields."""

    set_uid: str
    node: str
    step: Step
    rank: Rank
    running: bool = False
    """It is cordoned, and its pool is not frozen."""
    empty: bool = False
    needs_room: bool = True
    """False once its pods have left, even if its machine stays for a soak or removeAfter."""
    moves_pods: bool = False
    """Its pods are on their way to other nodes, or will be as soon as it is cordoned."""
    needed_pdbs: frozenset[str] = frozenset()
    awaited_pdbs: frozenset[str] = frozenset()
    claims: frozenset[str] = frozenset()
    unschedulable: tuple[Pod, ...] = ()
    """The unschedulable pods that its PDBs wait for."""
    starving: bool = False
    """One of those pods has been unschedulable for long enough that other drains give way."""
    starting_on: frozenset[str] = frozenset()


class Removal(NamedTuple):
    """A machine that is being removed for good. Pods that are still on it stop with it."""

    ticket: Ticket
    machine_gone: bool


class FutureNode(NamedTuple):
    pool: str
    labels: Mapping[str, str]
    taints: frozenset[Taint]
    coming: bool
    """False if the pool has to wait for its turn before it gets this node."""
    today: list[Node]
    """The nodes that the pool has now."""
    like: Node | None
    """One of them that has the new template, and so the same size."""


class Outlook(NamedTuple):
    """How a set's nodes will have changed when its rollout ends."""

    leaving: set[str]
    future: list[FutureNode]


class SharedHooks(NamedTuple):
    """The CronJobs of beforeDrain hooks. An effect such as Ceph's noout is cluster-wide."""

    in_use: frozenset[str] = frozenset()
    being_undone: frozenset[str] = frozenset()

    @classmethod
    def of(cls, runs: Iterable[HookRun]) -> "SharedHooks":
        begun = [run for run in runs if run.state is not HookState.WAITING]
        return cls(
            frozenset(run.job for run in begun if run.point is HookPoint.BEFORE_DRAIN),
            frozenset(run.undoes for run in begun if run.undoes),
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Peer:
    drains: tuple[DrainSummary, ...]
    removals: tuple[Removal, ...]
    gets_a_node: bool
    hooks: SharedHooks = SharedHooks()  # noqa: RUF009 - immutable
    stuck: str = ""
    """The set's namespace and name, while it is Stuck. A wait for it may then never end."""
    outlook: Callable[[], Outlook] = field(compare=False)
    """It is only computed when a rule needs it."""
    evictions: tuple[Evict, ...] = field(default=(), compare=False)
    """Those of its latest plan. They start only after its status is stored."""
    planned_at: float = field(default=0.0, compare=False)
    attempts: Attempts = field(default_factory=Attempts, compare=False)
