"""One machine of a pool, together with its node and its ticket."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Final

from nodepoolset.api.in_place import Update, UpdateState
from nodepoolset.api.status import Step, Ticket
from nodepoolset.rollout.model.availability import UnavailableReason
from nodepoolset.rollout.model.provider import Group, Machine, MachineState, Problem
from nodepoolset.rollout.model.workload import Node

ARRIVING = (Step.GROWING, Step.BOOTING)
IRREVOCABLE = (Step.REMOVING, Step.UPDATING)
LEAVING = (Step.WAITING, Step.DRAINING, *IRREVOCABLE)
_DELETING = MachineState.DELETING


@dataclass(slots=True, kw_only=True, eq=False)
class Member:
    machine: Machine
    zone: str
    group: Group
    node: Node | None
    born: float = 0.0
    """When its Node was created, or last updated in place."""
    outdated: bool
    """It has to be replaced."""
    differs: bool = False
    """It is outdated because a new machine would be different, and not only newer."""
    unavailable_reason: UnavailableReason | None
    ticket: Final[Ticket | None] = None
    """Only `tickets.py` writes it. `Final` makes mypy refuse any other assignment."""
    autoscaler_owned: bool = False
    """The autoscaler is adding or removing it, so a rollout neither counts it nor waits for it."""
    awaits_setup: bool = False
    """Its node lacks `Inventory.node_setup_annotation`."""
    under_repair: bool = False
    """It has been NotReady for repairAfter, and it is the one node that the pool repairs now."""
    has_surge_node: bool = False
    """It is leaving, and an extra node is available for its pods, or spare capacity is."""
    on_spare_capacity: bool = False
    spare_capacity_awaits: str = ""
    """Its drain on spare capacity is queued, and does not start until this has cleared."""
    in_unit: bool = False
    """It is outdated and runs a gang, so it leaves only with that gang's other outdated nodes."""
    deselected: bool = False
    """The pool's selector no longer matches it. It is a member until its marks are undone."""

    @property
    def name(self) -> str:
        return self.node.name if self.node else self.machine.id

    @property
    def node_name(self) -> str | None:
        """Also known for a while after its Node is deleted."""
        return self.node.name if self.node else self.ticket.node if self.ticket else None

    @property
    def revision(self) -> str:
        if (update := self.update) and update.state is UpdateState.VERIFYING:
            return update.attempt.revision
        return self.machine.revision or self.group.revision

    @property
    def update(self) -> Update | None:
        return self.ticket.update if self.ticket else None

    @property
    def available(self) -> bool:
        return self.unavailable_reason is None

    @property
    def refusal(self) -> Problem | None:
        """Why the provider could not create the machine after it had accepted the request."""
        never_started = self.machine.state is MachineState.CREATING and self.node is None
        return self.machine.problem if never_started else None

    @property
    def step(self) -> Step | None:
        return self.ticket.step if self.ticket else None

    @property
    def staying(self) -> bool:
        """Neither the operator nor the provider is removing it."""
        if self.machine.state is _DELETING or (self.autoscaler_owned and self.refusal):
            return False
        return self.ticket is None or self.ticket.step not in LEAVING


def may_stop_pods(ticket: Ticket) -> bool:
    """Pods that are still on its node will stop without an eviction."""
    if ticket.update:
        return ticket.update.state not in (UpdateState.VERIFYING, UpdateState.FAILED)
    return ticket.step is Step.REMOVING


def brings_a_node(ticket: Ticket) -> bool:
    """A machine is coming, is making way for another, or is on its way back from an update."""
    if ticket.update:
        return ticket.step is Step.UPDATING and ticket.update.state is not UpdateState.FAILED
    return ticket.step in (*ARRIVING, Step.REMOVING)


_zone_of = attrgetter("zone")


def by_zone(items: Iterable[Member | Ticket]) -> Counter[str]:
    return Counter(map(_zone_of, items))
