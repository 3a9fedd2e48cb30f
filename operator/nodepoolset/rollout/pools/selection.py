"""Pools that select their Nodes: which pool each Node belongs to, and what it runs.

A pool claims a Node by a patch of its marks, so two sets can never both have it.
"""

from collections import defaultdict
from collections.abc import Mapping

from nodepoolset.api import names
from nodepoolset.api.status import PoolStatus, Reason, Step
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.desired import DesiredPool
from nodepoolset.rollout.model.in_place import records_end_of, reports_version
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import ANY_ZONE, Group, Machine, MachineState
from nodepoolset.rollout.model.selectors import selects
from nodepoolset.rollout.model.text import named, quoted
from nodepoolset.rollout.model.waits import Subject, Wait
from nodepoolset.rollout.model.workload import Node
from nodepoolset.rollout.pools.versions import kubelet_downgrade


class Selection:
    def __init__(
        self, ctx: PlanContext, entries: list[DesiredPool], stored: Mapping[str, PoolStatus]
    ) -> None:
        self._ctx = ctx
        self._desired = {each.name: each for each in entries}
        self._selectors = {each.name: each.in_place.selector for each in entries if each.in_place}
        self._stored = stored
        self._updating = {
            ticket.node: pool.name
            for pool in stored.values()
            for ticket in (pool.ledger.tickets if pool.ledger else ())
            if ticket.update
        }
        self._machines: dict[str, list[Machine]] = {name: [] for name in self._desired}
        self._waits = defaultdict[str, list[Wait]](list)
        self._deselected: set[str] = set()
        for name in sorted(ctx.cluster.nodes):
            self._place(ctx.cluster.nodes[name])

    @property
    def groups(self) -> list[Group]:
        """One for each pool. That of a dropped pool lasts until its nodes are released."""
        return [
            Group(name=name, pool=name, revision=self._revision_of(name), machines=tuple(machines))
            for name, machines in self._machines.items()
        ]

    def apply_to(self, pool: Pool) -> None:
        """Adds what `Machine` cannot say, once the pool has its members and its tickets."""
        if pool.desired and (waits := self._waits[pool.name]):
            pool.report.add(*waits)
            pool.report.in_sync = False
        for member in pool.members:
            assert member.node is not None
            member.deselected = member.name in self._deselected
            _follow_update(self._ctx, member, member.node)

    def _place(self, node: Node) -> None:
        selecting = [name for name, own in self._selectors.items() if selects(own, node.labels)]
        if owner := self._other_owner(node):
            for name in selecting:
                self._waits[name].append(_owned_elsewhere(self._ctx, node, name, owner))
            return
        marks = node.in_place
        home = marks.pool if marks and not marks.released else self._updating.get(node.name)
        if len(selecting) > 1:
            for name in selecting:
                self._waits[name].append(_selected_twice(node, selecting))
        elif selecting and home not in (None, *selecting):
            wait = _selected_twice(node, [home or "", *selecting])
            self._waits[selecting[0]].append(wait.timed(f"pool {home} to release node {node.name}"))
        elif selecting:
            home = selecting[0]
        if home:
            if home not in selecting:
                self._deselected.add(node.name)
            machine = self._machine(node, home, uncontested=selecting == [home])
            self._machines.setdefault(home, []).append(machine)

    def _other_owner(self, node: Node) -> str | None:
        """A set of another backend has only its labels on the node."""
        if (marks := node.in_place) is None:
            return node.labels.get(names.SET_LABEL) if node.name not in self._updating else None
        return None if marks.released or marks.owner == self._ctx.set_key else marks.owner

    def _machine(self, node: Node, pool: str, *, uncontested: bool) -> Machine:
        marks, desired = node.in_place, self._desired.get(pool)
        if marks and marks.owner != self._ctx.set_key:
            marks = None
        version = desired.template.version if desired else None
        accepted = marks is not None and marks.accepted_kubelet == node.kubelet
        drifted = not (accepted or reports_version(node, version))
        downgrade = kubelet_downgrade(self._ctx, node, version) if drifted else None
        if downgrade and node.name not in self._updating:
            self._waits[pool].append(downgrade)
        return Machine(
            id=node.name,
            zone=node.labels.get(names.ZONE_LABEL) or ANY_ZONE,
            state=MachineState.RUNNING,
            provider_id=node.provider_id or None,
            drifted=drifted,
            removable=node.ready and uncontested and not downgrade,
            revision=marks.revision if marks else self._assumed_revision(pool),
        )

    def _revision_of(self, pool: str) -> str:
        desired = self._desired.get(pool)
        return desired.revision if desired else self._assumed_revision(pool)

    def _assumed_revision(self, pool: str) -> str:
        """A node with no record runs what its pool ran before the change that is under way."""
        status, desired = self._stored.get(pool), self._desired.get(pool)
        before = status and (status.rollout.from_revision if status.rollout else status.revision)
        return before or (desired.revision if desired else "")


def _follow_update(ctx: PlanContext, member: Member, node: Node) -> None:
    marks = node.in_place
    member.born = marks.updated_at if marks and marks.owner == ctx.set_key else ctx.now
    if marks and marks.attempt and member.update is None:
        tickets.resume_update(ctx, member, marks.attempt)
    if member.step is Step.UPDATING:
        member.outdated = True  # even after a revert, since nobody knows what it runs now
    elif member.deselected or (member.update and not records_end_of(node, member.update)):
        member.outdated = member.differs = False
        member.born = ctx.now


def _selected_twice(node: Node, pools: list[str]) -> Wait:
    message = (
        f"Node {node.name} is selected by {named('pool', pools)}, so it is not updated. Change "
        "config.selector or the node's labels, so that only one pool selects it"
    )
    return Wait.blocked(Reason.NODE_CONFLICT, message, Subject(node=node.name))


def _owned_elsewhere(ctx: PlanContext, node: Node, pool: str, owner: str) -> Wait:
    its_pool = node.in_place.pool if node.in_place else node.labels.get(names.POOL_LABEL, "")
    message = (
        f"Node {node.name} is selected by pool {pool} of {ctx.set_key}, but belongs to pool "
        f"{quoted(its_pool, 63)} of NodePoolSet {quoted(owner, 127)}. Change config.selector. If "
        f"that set is gone, remove the node's annotation {names.MARKS_ANNOTATION} and its label "
        f"{names.SET_LABEL}"
    )
    return Wait.blocked(Reason.NODE_CONFLICT, message, Subject(node=node.name))
