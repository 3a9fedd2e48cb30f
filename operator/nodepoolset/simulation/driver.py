"""Runs the operator's reconcile loop in virtual time, in place of `controller/`."""

from dataclasses import dataclass, field
from functools import partial

from nodepoolset.api.history import Entry
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.status import Status
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout import planner
from nodepoolset.rollout.coordinator import Coordinator
from nodepoolset.rollout.drain.live_check import why_not_remove, why_not_update
from nodepoolset.rollout.model.actions import (
    Action,
    ClaimGroup,
    CreateJob,
    DeleteGroup,
    DeleteJob,
    EnsureGroup,
    Evict,
    Grow,
    PatchNode,
    PruneHistory,
    RecordPodEvent,
    Remove,
    Restart,
    RestoreGroup,
    RunQuery,
    WriteHistory,
)
from nodepoolset.rollout.model.attempts import NotSent
from nodepoolset.rollout.model.cluster import Cluster, ClusterObject
from nodepoolset.rollout.model.desired import resolve
from nodepoolset.rollout.model.events import Event
from nodepoolset.rollout.model.history import HISTORY_UNAVAILABLE, History, needs_history
from nodepoolset.rollout.model.jobs import hook_namespaces
from nodepoolset.rollout.model.leaders import leaders_of
from nodepoolset.rollout.model.provider import Inventory
from nodepoolset.rollout.model.readings import Reading
from nodepoolset.rollout.model.snapshot import Snapshot
from nodepoolset.rollout.reconciler import Reconciler, RemoveFinalizer, StartActions, StoreStatus
from nodepoolset.simulation.agenda import Agenda
from nodepoolset.simulation.cloud import Cloud
from nodepoolset.simulation.control_plane import ControlPlane
from nodepoolset.simulation.fleet import Fleet

LATENCY = 0.02
_CLUSTER_UID = "simulated"


@dataclass(kw_only=True)
class Store:
    """The NodePoolSet as the API server holds it, with its Events."""

    uid: str
    fleet: Fleet
    resource: NodePoolSet | None = None
    events: list[Event] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    """When each Event was recorded."""
    revision: int = 0
    history: dict[int, Entry] = field(default_factory=dict)
    history_refusal: str | None = None
    """With this, the API server refuses every write of history."""

    def put(self, resource: NodePoolSet) -> None:
        self.revision += 1
        metadata = resource.metadata.model_copy(
            update={"uid": self.uid, "resource_version": str(self.revision)}
        )
        self.resource = resource.model_copy(update={"metadata": metadata})
        self.fleet.put_set(metadata.key, self.resource)

    def delete(self) -> None:
        assert self.resource is not None
        self.fleet.put_set(self.resource.metadata.key, None)
        self.resource = None


class Driver:
    """One run of the operator's process, from its start until it dies."""

    def __init__(
        self,
        agenda: Agenda,
        store: Store,
        plane: ControlPlane,
        cloud: Cloud,
        coordinator: Coordinator,
    ) -> None:
        self.agenda = agenda
        self.store = store
        self.plane = plane
        self.cloud = cloud
        self.reconciler = Reconciler(
            store.uid, coordinator, lambda: agenda.now, self.requeue, self._evict_soon
        )
        self.alive = True
        self._history: History | None = None
        self._next_pass: float | None = None

    def requeue(self, at: float = 0.0) -> None:
        at = max(at, self.agenda.now + LATENCY)
        if self._next_pass is None or at < self._next_pass:
            self._next_pass = at
            self.agenda.at(at, partial(self._pass, at))

    def cluster_changed(self, item: ClusterObject, exists: bool) -> None:
        self.reconciler.cluster_changed(item, exists)

    def _evict_soon(self) -> None:
        self.agenda.after(LATENCY, self._evict_between_passes)

    def _evict_between_passes(self) -> None:
        due = self._next_pass is not None and self._next_pass <= self.agenda.now + LATENCY
        if self.alive and not due and self.reconciler.has_evictions:
            self._start(self.reconciler.evictions())

    def _start(self, actions: list[Action]) -> None:
        if not self.alive:
            return
        self.reconciler.start(actions)
        for action in actions:
            self.agenda.after(LATENCY, partial(self._finish, action))

    def view(self) -> tuple[Inventory, Cluster]:
        return self.cloud.observe(), self.plane.cluster

    def snapshot(self, resource: NodePoolSet) -> Snapshot:
        inventory, cluster = self.view()
        if self._history is None and needs_history(resource):
            self._history = History(entries=dict(self.store.history))
        return Snapshot(
            resource=resource,
            inventory=inventory,
            cluster=cluster,
            cluster_uid=_CLUSTER_UID,
            peers=self.reconciler.peers_on(_CLUSTER_UID),
            attempts=self.reconciler.attempts,
            readings=self.reconciler.readings,
            jobs=self.plane.jobs.seen_by(resource.metadata.key, hook_namespaces(resource)),
            history=self._history,
            quota=self.store.fleet.quota(resource.spec.node_pool_update_policy.surge_quota),
            leaders=leaders_of(resource, self.store.fleet.find),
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
        if (resource := self.store.resource) is None:
            return
        self.reconciler.begin_pass()
        plan = planner.plan(self.snapshot(resource), self.agenda.now)
        for step in self.reconciler.steps(resource.status, plan):
            match step:
                case RemoveFinalizer():
                    self._record_events(plan)
                    self.store.delete()
                    self.reconciler.close()
                case StoreStatus():
                    self.store_status(resource, plan)
                case StartActions(actions):
                    self._start(actions)

    def store_status(self, resource: NodePoolSet, plan: planner.Plan) -> None:
        status = Status.model_validate(plan.status.to_wire())
        self.store.put(resource.model_copy(update={"status": status}))
        self._record_events(plan)

    def _record_events(self, plan: planner.Plan) -> None:
        self.store.events += plan.events
        self.store.times += [self.agenda.now] * len(plan.events)

    def _finish(self, action: Action) -> None:
        if not self.alive:
            return
        try:
            self.carry_out(action)
        except (RetryAfter, Failed) as error:
            self.reconciler.action_ended(action, error)
        else:
            self.reconciler.action_ended(action, None)

    def carry_out(self, action: Action) -> None:
        match action:
            case EnsureGroup():
                self.cloud.ensure(action.spec)
            case DeleteGroup():
                self.cloud.delete(action.group)
            case ClaimGroup():
                self.cloud.claim(action.group, action.pool)
            case RestoreGroup():
                self.cloud.restore(action.group, release=action.release)
            case Grow():
                self.cloud.prepare(action.group)
                self.cloud.grow(action.group, action.zone, action.token)
            case Remove():
                if reason := why_not_remove(action, self.plane.cluster):
                    raise NotSent(reason)
                self.cloud.prepare(action.group)
                self.cloud.remove(action.machine)
            case PatchNode():
                self.plane.patch(action)
            case Evict():
                if not self.reconciler.still_wants(action):
                    raise RetryAfter("its drain has stopped")
                self.plane.evict(action)
            case Restart():
                if not self.reconciler.still_wants(action):
                    raise RetryAfter("its drain has stopped")
                self.plane.deployments.restart(action)
            case RecordPodEvent():
                self.plane.pod_events.append(action)
            case CreateJob():
                assert self.store.resource is not None
                drained = None if action.job in self.plane.jobs.jobs else action.updates
                if drained and (reason := why_not_update(drained, self.plane.cluster)):
                    raise NotSent(reason)
                self.plane.jobs.create(action, self.store.resource.metadata.key)
            case DeleteJob():
                self.plane.jobs.delete(action.job)
            case RunQuery():
                answer = self.plane.answer_query(action.query)
                values, error = ((), answer) if isinstance(answer, str) else (answer, "")
                reading = Reading(at=action.at, values=values, error=error)
                self.reconciler.readings[action.query] = reading
            case WriteHistory() | PruneHistory():
                self._write_history(action)

    def _write_history(self, action: WriteHistory | PruneHistory) -> None:
        entries = self.store.history
        if refusal := self.store.history_refusal:
            raise Failed(HISTORY_UNAVAILABLE, refusal)
        if isinstance(action, PruneHistory):
            entries.pop(action.number, None)
        else:
            new = Entry.model_validate(action.entry.to_wire())
            stored = entries.get(new.number, new)
            entries[new.number] = stored.model_copy(update={"progress": new.progress})
        self._history = History(entries=dict(entries))
