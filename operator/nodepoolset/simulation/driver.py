"""The controller's loop in virtual time: plan, store the status, then act."""

from dataclasses import dataclass, field
from functools import partial

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.status import Status
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout import guard, planner
from nodepoolset.rollout.actions import (
    Action,
    DeleteGroup,
    EnsureGroup,
    Evict,
    Grow,
    MarkNode,
    Recall,
    Remove,
    Tell,
)
from nodepoolset.rollout.attention import AT_ONCE, NEVER, SOON, Attention
from nodepoolset.rollout.cluster import Cluster, Thing
from nodepoolset.rollout.intent import resolve
from nodepoolset.rollout.provider import Inventory
from nodepoolset.rollout.state import Note, Snapshot
from nodepoolset.simulation.agenda import Agenda
from nodepoolset.simulation.cloud import Cloud
from nodepoolset.simulation.control_plane import ControlPlane

LATENCY = 0.02


@dataclass(kw_only=True)
class Store:
    """The NodePoolSet as the API server holds it, with its Events."""

    resource: NodePoolSet | None = None
    notes: list[Note] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    """Of the notes."""
    revision: int = 0

    def put(self, resource: NodePoolSet) -> None:
        self.revision += 1
        metadata = resource.metadata.model_copy(update={"resource_version": str(self.revision)})
        self.resource = resource.model_copy(update={"metadata": metadata})


class Driver:
    """One life of the operator's process."""

    def __init__(self, agenda: Agenda, store: Store, plane: ControlPlane, cloud: Cloud) -> None:
        self.agenda = agenda
        self.store = store
        self.plane = plane
        self.cloud = cloud
        self.recall = Recall()
        self.alive = True
        self._next_pass: float | None = None
        self._stored_at = 0.0
        self._attention: Attention | None = None
        self._evicting: frozenset[str] = frozenset()

    def wake(self, at: float | None = None) -> None:
        at = max(at or 0.0, self.agenda.now + LATENCY)
        if self._next_pass is None or at < self._next_pass:
            self._next_pass = at
            self.agenda.at(at, partial(self._pass, at))

    def notice(self, thing: Thing, exists: bool) -> None:
        self._heed(self._attention.notice(thing, exists=exists) if self._attention else AT_ONCE)

    def _heed(self, within: float) -> None:
        if within < NEVER:
            self.wake(self.agenda.now + within)
        if self._attention and self._attention.opened:
            self.agenda.after(LATENCY, self._evict_more)

    def _evict_more(self) -> None:
        due = self._next_pass is not None and self._next_pass <= self.agenda.now + LATENCY
        if self.alive and not due and self._attention and self._attention.opened:
            self._start(self._attention.evictions(self.agenda.now))

    def _start(self, actions: list[Action]) -> None:
        for action in actions if self.alive else ():
            self.recall.began(action)
            self.agenda.after(LATENCY, partial(self._finish, action))

    def view(self) -> tuple[Inventory, Cluster]:
        return self.cloud.observe(), self.plane.cluster

    def snapshot(self, resource: NodePoolSet) -> Snapshot:
        inventory, cluster = self.view()
        return Snapshot(
            resource=resource,
            inventory=inventory,
            cluster=cluster,
            cluster_uid="simulated",
            recall=self.recall,
            shapes={
                pool.name: self.cloud.shape_of(pool.name, resolve(resource.spec, pool).template)
                for pool in resource.spec.node_pools
                if pool.on_demand
            },
        )

    def _pass(self, due: float) -> None:
        if due != self._next_pass or not self.alive:
            return
        self._next_pass = None
        resource, now = self.store.resource, self.agenda.now
        if resource is None:
            return
        self.recall.forget_old(now)
        plan = planner.plan(self.snapshot(resource), now)
        self._attention, self._evicting = plan.attention, plan.evicting
        if plan.finished and not self.recall.busy:
            self.store.resource = None
            return
        store_at = planner.store_at(resource.status, plan.status, self._stored_at)
        if store_at is not None:
            if store_at <= now:
                self._stored_at = now
                self.store_status(resource, plan)
            self.wake(store_at)
        self._start(plan.actions)
        if plan.wake_at is not None:
            self.wake(plan.wake_at)

    def store_status(self, resource: NodePoolSet, plan: planner.Plan) -> None:
        status = Status.model_validate(plan.status.to_wire())
        self.store.put(resource.model_copy(update={"status": status}))
        self.store.notes += plan.notes
        self.store.times += [self.agenda.now] * len(plan.notes)

    def _finish(self, action: Action) -> None:
        if not self.alive:
            return
        try:
            self.carry_out(action)
        except (RetryAfter, Failed) as error:
            self.recall.ended(action, self.agenda.now, error)
        else:
            self.recall.ended(action, self.agenda.now)
            if isinstance(action, Evict) and self._attention:
                self._attention.look_at(action.budget)
                self._heed(SOON)
                return
        self.wake()

    def carry_out(self, action: Action) -> None:
        match action:
            case EnsureGroup():
                self.cloud.ensure(action.spec)
            case DeleteGroup():
                self.cloud.delete(action.group)
            case Grow():
                self.cloud.grow(action.group, action.zone, action.token)
            case Remove():
                if objection := guard.objection(action, self.plane.cluster):
                    raise RetryAfter(objection)
                self.cloud.remove(action.machine)
            case MarkNode():
                self.plane.patch(action)
            case Evict():
                if action.node not in self._evicting:
                    raise RetryAfter("its drain has stopped")
                self.plane.evict(action)
            case Tell():
                self.plane.told.append(action)
