"""A pool during one pass, in three parts: what was observed, its ledger, and its report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Final

from nodepoolset.api.gates import HookPoint, Hooks
from nodepoolset.api.names import entry_of
from nodepoolset.api.rollouts import HookRun, Rollout, RolloutCause
from nodepoolset.api.spec import Adoption
from nodepoolset.api.status import (
    Backoff,
    Ledger,
    PoolStatus,
    Slot,
    Step,
    Ticket,
    UnsupportedPoolStatus,
)
from nodepoolset.rollout.model.desired import DesiredPool, DrainRules
from nodepoolset.rollout.model.member import Member, by_zone
from nodepoolset.rollout.model.provider import Group
from nodepoolset.rollout.model.waits import Wait, WaitKind
from nodepoolset.rollout.model.workload import Node, Pod, Taint

_NO_LEDGER = Ledger()


class Mode(Enum):
    ACTIVE = auto()
    DELETING = auto()
    ORPHANED = auto()
    RELEASING = auto()
    """It returns its existing groups to their size, and then gives up those that are not listed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ExistingGroups:
    """What is particular to a pool whose groups someone else defines."""

    to_release: frozenset[str] = frozenset()
    refusals: Sequence[Wait] = ()
    """While there is one, the pool's template counts as unknown."""
    to_claim: Sequence[str] = ()
    follows_size: bool = False
    """The groups' owner or an autoscaler decides the size."""
    fixed_size: bool = False
    """The operator adds no machine. The provider replaces each one that is removed."""
    change: str = ""
    """In words: the templates that outdated machines have, and those that they should have."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class ObservedPool:
    """What the snapshot says about the pool. It does not change during the pass."""

    mode: Mode
    paused: bool
    skipped: bool
    status: PoolStatus
    """As the previous pass stored it."""
    groups: list[Group]
    incomplete_groups: list[Group]
    """These cannot be used, and are not in `groups`."""
    current_group: Group | None
    """The group that makes machines of the desired revision, if it exists."""
    provider_hold: str | None
    """What the provider itself is doing to one of the groups."""
    to_adopt: Sequence[Adoption]
    pending_pods: Sequence[Pod]
    """For a group made on demand: the unschedulable Pods that select it."""
    existing: ExistingGroups | None = None

    @property
    def stored_ledger(self) -> Ledger:
        return self.status.ledger or _NO_LEDGER

    @property
    def orphaned(self) -> bool:
        return self.mode is Mode.ORPHANED

    @property
    def unsupported(self) -> bool:
        """A later release wrote its status. It counts toward limits, but nothing acts on it."""
        return isinstance(self.status, UnsupportedPoolStatus)

    @property
    def refused(self) -> bool:
        return bool(self.existing and self.existing.refusals)

    @property
    def fixed_size(self) -> bool:
        return bool(self.existing and self.existing.fixed_size)

    @property
    def taking_over(self) -> bool:
        """It has a group to adopt or to claim, or one that it may not use."""
        return bool(self.to_adopt or self.refused or (self.existing and self.existing.to_claim))

    @property
    def untouchable(self) -> bool:
        """No machine is added or removed, not even to replace one that has died."""
        return bool(self.taking_over or self.provider_hold) or self.unsupported

    @property
    def frozen(self) -> bool:
        """Changes to its spec are not applied, and none of its nodes is drained."""
        return self.paused or self.skipped or self.orphaned or self.untouchable

    @property
    def suspended(self) -> bool:
        """It is frozen, so its deadline does not run. An adoption does have a deadline."""
        return self.frozen and (self.paused or self.skipped or not self.taking_over)


@dataclass(slots=True, kw_only=True, eq=False)
class PoolLedger:
    """The next `status.pools[].ledger`, as the pass builds it. `Ledger` describes the fields."""

    sizes: dict[str, int]
    slot: Slot | None
    last_progress: float | None
    backoffs: dict[str, Backoff]
    soak_since: float | None
    idle_since: float | None
    slot_lent: bool
    stalled_seconds: int | None
    rebuilt_at: float | None
    old_taints: list[str]
    failing_daemon_sets: list[str]
    version: str | None
    rollout: Rollout | None
    hook_runs: dict[tuple[str, str, str], HookRun]
    """By point, subject and CronJob."""
    grown: int = 0
    unmatched_tickets: Final[Sequence[Ticket]] = ()
    """Their machine is not listed by the provider: not yet, or no longer.

    The other tickets are on the members. Only `tickets.py` writes either.
    """

    def change_rollout(self, **changes: object) -> None:
        assert self.rollout is not None
        self.rollout = self.rollout.model_copy(update=changes)

    @property
    def replicas(self) -> int:
        return sum(self.sizes.values())

    @property
    def requests(self) -> list[Ticket]:
        """The machines that were decided on, and that the provider does not list yet."""
        return [ticket for ticket in self.unmatched_tickets if ticket.step is Step.GROWING]

    @property
    def requests_to_send(self) -> list[Ticket]:
        return [ticket for ticket in self.requests if ticket.held_since is None]


@dataclass(slots=True, eq=False)
class PoolReport:
    """What the pass has found out for the pool's status."""

    waits: list[Wait] = field(default_factory=list)
    in_sync: bool = True
    """False while a group or a node still has to be changed to match the spec."""
    rollout_ends: bool = False
    """Its rollout has passed its last gate, and ends as soon as history shows that."""

    def add(self, *waits: Wait) -> None:
        self.waits += waits

    def of_kind(self, kind: WaitKind) -> list[Wait]:
        return [wait for wait in self.waits if wait.kind is kind]


@dataclass(slots=True, kw_only=True, eq=False)
class Pool:
    """Its properties answer the questions that need more than one of its parts."""

    name: str
    desired: DesiredPool | None
    """None once the pool is dropped from the spec, or the set is deleted."""
    drain_rules: DrainRules
    """A pool that was dropped from the spec has the set's defaults."""
    hooks: Hooks
    progress_deadline: float
    members: list[Member]
    observed: ObservedPool
    ledger: PoolLedger
    in_place: bool = False
    """Its nodes are selected, and no machine is ever added or removed."""
    report: PoolReport = field(default_factory=PoolReport)
    outside_window: bool = False
    """Its drains have to wait for a maintenance window. The sync phase decides this."""
    gated: bool = False
    """It has a slot, but a failing check or a beforePool hook stops it as a pause would."""
    awaits_quota: bool = False
    """It has asked its SurgeQuota for more machines."""
    surge_by_zone: Counter[str] | None = None
    """While gangs wait to move, the most extra machines that each zone may have."""

    @property
    def entry(self) -> str:
        """The name in spec.nodePools. A group made on demand has a longer one."""
        return entry_of(self.name)

    @property
    def recorded(self) -> DesiredPool | None:
        """`desired`, if a history entry holds this pool's template."""
        return self.desired if self.name == self.entry and not self.observed.refused else None

    @property
    def cause(self) -> RolloutCause | None:
        return self.ledger.rollout.cause if self.ledger.rollout else None

    @property
    def autoscaled(self) -> bool:
        if existing := self.observed.existing:
            return existing.follows_size
        return self.desired is not None and self.desired.bounds is not None

    @property
    def adopted(self) -> list[str]:
        """The adopt entries that have been used."""
        entries = {entry.name for entry in self.desired.adopt} if self.desired else set()
        known = self.observed.stored_ledger.adopted or ()
        return sorted(entries & {*known, *(group.name for group in self.observed.groups)})

    def unlisted_taints(self, group: Group) -> frozenset[Taint]:
        """Those that the group keeps although the spec lacks them."""
        listed = self.desired.taints | self.desired.startup_taints if self.desired else ()
        slots = {taint.slot for taint in listed}
        return frozenset(taint for taint in group.kept_taints if taint.slot not in slots)

    @property
    def lacks_group(self) -> bool:
        """An entry with onDemand is only a template, and needs no group of its own."""
        is_template = self.desired is not None and self.desired.is_template
        return self.observed.current_group is None and not is_template

    @property
    def held(self) -> bool:
        """No healthy node of the pool is drained now."""
        return self.observed.frozen or self.outside_window or self.gated

    @property
    def may_use_slot(self) -> bool:
        has_slot = self.ledger.slot is not None and not self.ledger.slot_lent
        return has_slot and not self.held

    @property
    def rolling_out(self) -> bool:
        """It may replace nodes now: it has a slot, and a group for the new ones."""
        return self.observed.current_group is not None and self.may_use_slot

    @property
    def tickets(self) -> list[Ticket]:
        matched = (member.ticket for member in self.members if member.ticket)
        return [*self.ledger.unmatched_tickets, *matched]

    @property
    def has_remains(self) -> bool:
        groups = self.observed.groups or self.observed.incomplete_groups
        return bool(groups or self.tickets or self.ledger.hook_runs)

    @property
    def machine_count(self) -> int:
        """Every machine that the provider has, or may have, for this pool."""
        return len(self.members) + len(self.ledger.requests)

    @property
    def staying_count(self) -> int:
        """The machines that are not being removed, including those that are only requested."""
        return sum(member.staying for member in self.members) + len(self.ledger.requests)

    @property
    def has_outdated(self) -> bool:
        return any(member.outdated for member in self.members)

    @property
    def externally_cordoned(self) -> list[Node]:
        """The new nodes that someone else has cordoned.

        After a revert the up-to-date nodes are the older ones, and they are not new.
        """
        if self.in_place:
            return []
        old = [m.node.created for m in self.members if m.node and m.outdated and m.available]
        new = (m.node for m in self.members if m.node and not m.outdated and m.staying)
        first = min(old, default=float("inf"))
        return [node for node in new if node.cordoned_by_others and node.created > first]

    @property
    def has_desired_size(self) -> bool:
        """False while a pause or a skip keeps the ledger at an earlier size."""
        desired = self.desired
        if desired is None or desired.replicas != self.ledger.replicas:
            return False
        return not desired.zones or set(desired.zones) == self.ledger.sizes.keys()

    @property
    def converged(self) -> bool:
        """It has exactly the machines that it should, and they are available."""
        unfinished = self.lacks_group or self.observed.taking_over or self.ledger.unmatched_tickets
        if unfinished or self.observed.unsupported or not self.has_desired_size:
            return False
        members = [m for m in self.members if m.staying or not m.autoscaler_owned]
        return all(
            (m.available or m.autoscaler_owned) and m.staying and not m.outdated for m in members
        ) and by_zone(members) == Counter(self.ledger.sizes)

    @property
    def owes_bake(self) -> bool:
        """With checks and no bake, they still have to pass once after the last node."""
        rollout, desired = self.ledger.rollout, self.desired
        if not (rollout and desired and rollout.started and rollout.cause is RolloutCause.UPDATE):
            return False
        runs = self.ledger.hook_runs.values()
        over = any((run.point, run.subject) == (HookPoint.AFTER_POOL, rollout.id) for run in runs)
        return bool(desired.bake or desired.checks) and not over

    @property
    def owes_after_pool(self) -> bool:
        rollout = self.ledger.rollout
        if not (rollout and self.hooks.after_pool) or rollout.cause is RolloutCause.CREATE:
            return False
        return bool(rollout.started or rollout.owes_after_pool)

    @property
    def settled(self) -> bool:
        """It has converged, and no gate is left between that and the end of its rollout."""
        return self.converged and not (self.owes_bake or self.owes_after_pool)

    @property
    def done(self) -> bool:
        return self.report.in_sync and self.converged

    @property
    def scale_up_group(self) -> Group | None:
        """The group that gets new machines. Without a slot, a pool stays on its revision."""
        if self.in_place or self.observed.untouchable or self.observed.fixed_size:
            return None
        if self.observed.existing:
            return self.observed.groups[0]  # it stands for all of them: each zone has its own
        if self.desired is None or self.desired.is_template:
            return None
        return self.observed.current_group if self.may_use_slot else self.serving_group

    @property
    def serving_group(self) -> Group | None:
        """The group with the most available nodes."""
        counts = Counter(member.group.name for member in self.members if member.available)
        current = self.observed.current_group
        return max(self.observed.groups, key=lambda g: (counts[g.name], g is current), default=None)
