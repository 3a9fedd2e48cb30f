"""The working state of one planning pass. Nothing here outlives the pass."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from operator import attrgetter
from typing import Any

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.spec import Adoption
from nodepoolset.api.status import Backoff, Blocker, PoolStatus, Reason, Slot, Step, Ticket
from nodepoolset.rollout.actions import Action, Recall
from nodepoolset.rollout.cluster import Cluster
from nodepoolset.rollout.intent import PoolIntent
from nodepoolset.rollout.provider import (
    Candidate,
    Group,
    Inventory,
    Machine,
    MachineState,
    Problem,
    Shape,
)
from nodepoolset.rollout.revision import digest
from nodepoolset.rollout.words import quoted
from nodepoolset.rollout.workload import Node, Pod

ARRIVING = (Step.GROWING, Step.BOOTING)
LEAVING = (Step.WAITING, Step.DRAINING, Step.REMOVING)
_DELETING = MachineState.DELETING

# Keeps status far below etcd's limit on the size of an object.
_TICKETS_PER_SET = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    resource: NodePoolSet
    inventory: Inventory
    cluster: Cluster
    cluster_uid: str
    recall: Recall
    shapes: Mapping[str, Shape] = field(default_factory=dict)
    """For each pool with onDemand."""
    candidates: Mapping[str, Candidate] = field(default_factory=dict)
    """For each adopt entry that is not yet used, if the provider has such a pool."""


@dataclass(frozen=True, slots=True)
class Note:
    """A step worth telling users about."""

    reason: str
    message: str
    pool: str | None = None
    warning: bool = False


class Mode(Enum):
    ACTIVE = auto()
    DELETING = auto()
    ORPHANED = auto()


@dataclass(slots=True, kw_only=True, eq=False)
class Member:
    """A machine of a pool, with its node and its ticket if it has them."""

    machine: Machine
    zone: str
    group: Group
    node: Node | None
    outdated: bool
    flaw: str | None
    """Why it does not count as ready."""
    sound_at: float | None = None
    """When it will count, if minReadyTime is all that it lacks."""
    ticket: Ticket | None = None
    backed: bool = False
    """It is on its way out, and a surge node stands ready for its pods."""
    excused: bool = False
    """The autoscaler is adding or removing it, which is no concern of a rollout's."""

    @property
    def name(self) -> str:
        return self.node.name if self.node else self.machine.id

    @property
    def sound(self) -> bool:
        return self.flaw is None

    @property
    def refusal(self) -> Problem | None:
        unborn = self.machine.state is MachineState.CREATING and self.node is None
        return self.machine.problem if unborn else None

    @property
    def step(self) -> Step | None:
        return self.ticket.step if self.ticket else None

    @property
    def staying(self) -> bool:
        if self.machine.state is _DELETING or (self.excused and self.refusal):
            return False
        return self.ticket is None or self.ticket.step not in LEAVING


@dataclass(slots=True, kw_only=True, eq=False)
class Pool:
    name: str
    intent: PoolIntent | None
    """None once the pool is dropped or the set deleted."""
    mode: Mode
    paused: bool
    skipped: bool
    before: PoolStatus
    groups: list[Group]
    incomplete: list[Group]
    """Not among `groups`, since they cannot be used."""
    current: Group | None
    """The group in which machines of the wanted revision are made, if it exists."""
    members: list[Member]
    sizes: dict[str, int]
    slot: Slot | None
    last_progress: float | None
    backoffs: dict[str, Backoff]
    loose: list[Ticket]
    """Tickets whose machine the provider does not show: not yet, or no longer."""
    hold: str | None
    """What the provider is doing to one of its groups."""
    grown: int = 0
    closed: bool = False
    """What it has to do must wait for a maintenance window."""
    asking: list[Pod] = field(default_factory=list)
    """For a group made on demand, its Pods that have no node."""
    to_adopt: list[Adoption] = field(default_factory=list)
    soak_since: float | None = None
    idle_since: float | None = None
    stuck: bool = False
    out_of_quota: bool = False
    """True in the pass that learns of it."""
    tidy: bool = True
    """False while a group or a node's marks still have to change."""
    blockers: list[Blocker] = field(default_factory=list)
    delays: list[tuple[str, Blocker]] = field(default_factory=list)
    """Ordinary waits. They count toward the deadline, and become blockers when it passes."""
    excuses: list[str] = field(default_factory=list)
    """Waits that do not count toward the deadline."""

    def delay(self, waiting_for: str, once_stuck: Blocker) -> None:
        self.delays.append((waiting_for, once_stuck))

    @property
    def orphaned(self) -> bool:
        return self.mode is Mode.ORPHANED

    @property
    def frozen(self) -> bool:
        return self.paused or self.skipped or self.orphaned or self.untouchable

    @property
    def adopted(self) -> list[str]:
        entries = {entry.name for entry in self.intent.adopt} if self.intent else set()
        known = self.before.ledger.adopted or () if self.before.ledger else ()
        return sorted(entries & {*known, *(group.name for group in self.groups)})

    @property
    def untouchable(self) -> bool:
        """Not even a machine that dies is replaced."""
        return bool(self.to_adopt or self.hold)

    @property
    def autoscaled(self) -> bool:
        return self.intent is not None and self.intent.bounds is not None

    @property
    def blue_green(self) -> bool:
        return self.rolling and self.intent is not None and self.intent.soak is not None

    @property
    def lacks_group(self) -> bool:
        """An entry with onDemand needs none of its own."""
        return self.current is None and not (self.intent and self.intent.is_template)

    @property
    def rolling(self) -> bool:
        return (
            self.slot is not None and self.current is not None and not (self.frozen or self.closed)
        )

    @property
    def replicas(self) -> int:
        return sum(self.sizes.values())

    @property
    def tickets(self) -> list[Ticket]:
        return [*self.loose, *(member.ticket for member in self.members if member.ticket)]

    @property
    def has_remains(self) -> bool:
        return bool(self.groups or self.incomplete or self.tickets)

    @property
    def requested(self) -> list[Ticket]:
        return [ticket for ticket in self.loose if ticket.step is Step.GROWING]

    @property
    def to_send(self) -> list[Ticket]:
        return [ticket for ticket in self.requested if ticket.held_since is None]

    @property
    def footprint(self) -> int:
        """Every machine that the provider has, or may have, for this pool."""
        return len(self.members) + len(self.requested)

    @property
    def lacks_machines(self) -> bool:
        return sum(member.staying for member in self.members) + len(self.requested) < self.replicas

    @property
    def has_outdated(self) -> bool:
        return any(member.outdated for member in self.members)

    @property
    def shunned(self) -> list[Node]:
        """Replacements that someone else has cordoned. A revert's nodes are older, and are none."""
        old = [m.node.created for m in self.members if m.node and m.outdated and m.sound]
        new = (m.node for m in self.members if m.node and not m.outdated and m.staying)
        first = min(old, default=float("inf"))
        return [node for node in new if node.cordoned_by_others and node.created > first]

    @property
    def matches_spec(self) -> bool:
        """False while a pause or a skip keeps it from a new size."""
        intent = self.intent
        if intent is None or intent.replicas != self.replicas:
            return False
        return not intent.zones or set(intent.zones) == self.sizes.keys()

    @property
    def converged(self) -> bool:
        if self.lacks_group or self.to_adopt or self.loose or not self.matches_spec:
            return False
        members = [member for member in self.members if member.staying or not member.excused]
        settled = all((m.sound or m.excused) and m.staying and not m.outdated for m in members)
        return settled and by_zone(members) == Counter(self.sizes)

    @property
    def done(self) -> bool:
        return self.tidy and self.converged

    @property
    def home(self) -> Group | None:
        """The group that grows. Without a slot, a pool stays on the revision that it runs."""
        if self.intent is None or self.intent.is_template or self.untouchable:
            return None
        moving = self.slot is not None and not (self.frozen or self.closed)
        return self.current if moving else self.serving

    @property
    def serving(self) -> Group | None:
        sound = Counter(member.group.name for member in self.members if member.sound)
        return max(self.groups, key=lambda g: (sound[g.name], g is self.current), default=None)


_zone_of = attrgetter("zone")


def by_zone(things: Iterable[Member | Ticket]) -> Counter[str]:
    return Counter(map(_zone_of, things))


def amended(ticket: Ticket, **changes: Any) -> Ticket:
    return ticket.model_copy(update=changes)


@dataclass(slots=True, kw_only=True)
class Rollout:
    snapshot: Snapshot
    now: float
    deadline: float
    pools: list[Pool]
    actions: list[Action] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    wake_at: float | None = None
    opens_at: float | None = None
    """The next maintenance window, while none is open."""
    told: set[str] = field(default_factory=set)
    _tokens: int = 0

    @property
    def cluster(self) -> Cluster:
        return self.snapshot.cluster

    @property
    def recall(self) -> Recall:
        return self.snapshot.recall

    def ticket_share(self) -> int:
        """How many machines each pool that has work may have on their way in, and as many out."""
        busy = sum(bool(p.slot or p.footprint != p.replicas or p.tickets) for p in self.pools)
        return max(_TICKETS_PER_SET // max(busy, 1), 1)

    def members(self) -> Iterator[tuple[Pool, Member]]:
        return ((pool, member) for pool in self.pools for member in pool.members)

    def passed(self, moment: float) -> bool:
        """Whether the moment has come. If not, there will be another pass when it does."""
        if self.now >= moment:
            return True
        if moment < (self.wake_at or float("inf")):
            self.wake_at = moment
        return False

    def request(self, action: Action) -> None:
        """Asks for the action, unless it is under way or was tried too lately."""
        if self.passed(self.recall.due_at(action)):
            self.actions.append(action)

    def call(self, pool: Pool, action: Action, waiting_for: str) -> None:
        """Requests an action of the provider, and reports how the wait for its effect fares."""
        self.request(action)
        last = self.recall.last_try(action)
        problem = last.problem if last else None
        cause = quoted(problem.message) if problem else "the provider does not show it yet"
        if last and last.lately:
            cause += f"; now: {quoted(last.lately)}"
        blocker = Blocker(
            reason=problem.reason if problem else Reason.PROVIDER_ERROR,
            message=f"Waiting for {waiting_for}: {cause}. See to that; the operator keeps trying",
        )
        if last and last.failed:
            pool.blockers.append(blocker)
        else:
            pool.delay(waiting_for, blocker)

    def open_ticket(self, step: Step, group: str, zone: str, machine: str | None = None) -> Ticket:
        # Only one status write can follow a resourceVersion, so no two stored tokens are equal.
        self._tokens += 1
        meta = self.snapshot.resource.metadata
        token = digest([meta.uid, meta.resource_version, self.now, self._tokens], length=10)
        return Ticket(
            token=token, step=step, since=self.now, group=group, zone=zone, machine=machine
        )

    def progressed(self, pool: Pool) -> None:
        pool.last_progress = self.now
        pool.stuck = False

    def clock_is_stale(self, pool: Pool) -> bool:
        """Setting the clock costs a write, so small steps leave a fresh one alone."""
        return pool.last_progress is None or self.passed(pool.last_progress + self.deadline / 10)

    def note(self, pool: Pool, reason: str, message: str, *, warning: bool = False) -> None:
        self.notes.append(Note(reason, f"Pool {pool.name}: {message}", pool.name, warning))
