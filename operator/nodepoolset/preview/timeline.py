"""Runs one rollout in virtual time, and reports what happened in it."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.status import Blocker, Phase, PoolPhase, Reason, Status
from nodepoolset.api.values import seconds
from nodepoolset.preview.results import Capacity, Forecast, Stage
from nodepoolset.rollout.model.cluster import ClusterObject
from nodepoolset.rollout.model.desired import resolve
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.text import counted
from nodepoolset.rollout.model.workload import Node, Pod
from nodepoolset.simulation.apps import App
from nodepoolset.simulation.world import World

_MAX_SIMULATED_TIME = timedelta(days=60).total_seconds()
_STARTS = (
    EventReason.POOL_CREATING,
    EventReason.POOL_UPDATING,
    EventReason.POOL_DELETING,
    EventReason.MACHINES_REQUESTED,
    EventReason.DRAIN_STARTED,
)
_NODE_STARTS = EventReason.NODE_UPDATING
_AT_REST = (PoolPhase.READY, PoolPhase.SKIPPED, PoolPhase.ORPHANED)
_ENDS = (EventReason.POOL_READY, EventReason.POOL_DELETED)


class Outcome(NamedTuple):
    forecast: Forecast
    removed_nodes: set[str]
    went_down: set[str]
    """The workloads that lost their last ready pod to an eviction."""


def simulate(world: World, resource: NodePoolSet, selected: Collection[str] = ()) -> Outcome:
    """`selected` are the nodes of a set that updates in place. They may lack its label yet."""
    cluster = world.plane.cluster
    nodes, went_down = set(cluster.nodes), set[str]()

    def look_for_downtime(item: ClusterObject, exists: bool) -> None:
        if not (exists and isinstance(item, Pod) and item.terminating and item.ready):
            return
        if not any(pod.healthy for pod in cluster.pods_of(item.workload)):
            went_down.add(item.workload)

    world.plane.watchers.append(look_for_downtime)
    forecast = _forecast(world, resource, selected)
    return Outcome(forecast, nodes - cluster.nodes.keys(), went_down)


class _CapacityGauge:
    """Follows the nodes of one set that are Ready and schedulable."""

    def __init__(self, world: World, set_name: str, selected: Collection[str]) -> None:
        self._selected = selected if world.cloud.selects_nodes else None
        self._set_name = set_name
        self._usable = {n.name for n in world.plane.cluster.nodes.values() if self._counts(n)}
        self._before = self._fewest = len(self._usable)
        world.plane.watchers.append(self._on_change)

    def lowest(self) -> Capacity | None:
        if not self._before:
            return None
        percent = 100 * self._fewest // self._before
        return Capacity(nodes=self._fewest, nodes_before=self._before, percent=percent)

    def _counts(self, node: Node) -> bool:
        ours = node.labels.get(names.SET_LABEL) == self._set_name
        if self._selected is not None:
            ours = node.name in self._selected
        return ours and node.ready and not node.unschedulable

    def _on_change(self, item: ClusterObject, exists: bool) -> None:
        if not isinstance(item, Node):
            return
        if exists and self._counts(item):
            self._usable.add(item.name)
        else:
            self._usable.discard(item.name)
            self._fewest = min(self._fewest, len(self._usable))


def _forecast(world: World, resource: NodePoolSet, selected: Collection[str]) -> Forecast:
    start, cloud, store = world.agenda.now, world.cloud, world.store
    sizes = [len(cloud.instances)]
    cloud.watchers.append(lambda: sizes.append(len(cloud.instances)))
    pending_before = Counter(
        world.plane.owners[uid] for uid, p in world.plane.cluster.pods.items() if p.node is None
    )
    capacity = _CapacityGauge(world, resource.metadata.name, selected)
    reserved = dict[str, int]()
    world.fleet.watchers.append(lambda: _raise_to_present_use(reserved, world))
    world.put(resource)

    def status() -> Status:
        return store.resource.status if store.resource else Status()

    def finished() -> bool:
        """A set is not Ready while a pool is rolled back, even once nothing is left to do."""
        pools = status().pools
        at_rest = all(pool.phase in _AT_REST and not pool.rollout for pool in pools)
        observed = status().observed_generation > 0
        rolled_back = observed and at_rest and any(pool.rollback for pool in pools)
        return status().phase is Phase.READY or rolled_back

    def settled() -> bool:
        others_idle = not any(
            p.ledger and p.ledger.last_progress and p.phase != "Stuck" for p in status().pools
        )
        return finished() or (status().phase is Phase.STUCK and others_idle)

    world.agenda.run(_MAX_SIMULATED_TIME, settled)
    active = {pool.name for pool in resource.spec.node_pools}.difference(resource.skipped)
    ledgers = {pool.name: pool.ledger for pool in resource.status.pools if pool.name in active}
    under_way = {name: ledger.tickets for name, ledger in ledgers.items() if ledger}
    stages = {name: Stage(pool=name, start_seconds=0) for name, own in under_way.items() if own}
    for at, event in zip(store.times, store.events, strict=True):
        if event.pool and event.reason in _STARTS:
            stages.setdefault(event.pool, Stage(pool=event.pool, start_seconds=round(at - start)))
        elif event.pool in stages and event.reason in _ENDS:
            stages[event.pool] = stages[event.pool].model_copy(
                update={"end_seconds": round(at - start)}
            )
    for name, stage in stages.items() if cloud.selects_nodes else ():
        begun = (ticket.node for ticket in under_way.get(name, ()) if ticket.update)
        later = (e.node for e in store.events if (e.pool, e.reason) == (name, _NODE_STARTS))
        stages[name] = stage.model_copy(update={"nodes": [*dict.fromkeys([*begun, *later])]})
    finishes = finished()
    waited = 0 if finishes else _longest_deadline(resource, status())
    return Forecast(
        policy=resource.spec.node_pool_update_policy.maximum_concurrent_node_pool_update,
        finishes=finishes,
        seconds=max(round(world.agenda.now - start - waited), 0),
        peak_extra_machines=max(sizes) - max(sizes[0], sizes[-1] if finishes else 0),
        peak_quota=reserved or None,
        lowest_capacity=capacity.lowest(),
        pods_moved=world.plane.evictions + world.plane.deployments.restarts,
        timeline=list(stages.values()),
        blockers=[
            *(
                _with_real_pod_names(world, each)
                for pool in status().pools
                for each in pool.blockers
            ),
            *_left_pending(world, pending_before),
        ],
    )


def _raise_to_present_use(peak: dict[str, int], world: World) -> None:
    for quota in world.fleet.quotas.values():
        for resource, used in quota.status.used.items():
            peak[resource] = max(peak.get(resource, 0), used)


def _longest_deadline(resource: NodePoolSet, status: Status) -> float:
    """Of the Stuck pools. That is how long the simulation went on with no progress."""
    spec = resource.spec
    stuck = {names.entry_of(pool.name) for pool in status.pools if pool.phase == "Stuck"}
    deadlines = (resolve(spec, p).progress_deadline for p in spec.node_pools if p.name in stuck)
    return max(deadlines, default=seconds(spec.node_pool_update_policy.progress_deadline))


def _with_real_pod_names(world: World, blocker: Blocker) -> Blocker:
    """Names each simulated replacement pod after a real pod of the same workload."""
    message, name = blocker.message, blocker.pod
    if blocker.reason == Reason.UPDATE_FAILED:  # its command has the token of a simulated attempt
        message = message.partition(". The node stays cordoned")[0]
    for uid, pod in world.plane.cluster.pods.items():
        if pod.name == uid:
            real = f"{pod.namespace}/{world.plane.owners[uid].name}"
            message = message.replace(f"{pod.key} ", f"{real} ")
            name = real if name == pod.key else name
    return blocker.model_copy(update={"since": None, "message": message, "pod": name})


def _left_pending(world: World, before: Counter[App]) -> Iterator[Blocker]:
    for app in world.plane.apps:
        pending = [pod for pod in world.plane.pods_of(app) if pod.unschedulable]
        if len(pending) > before[app]:
            pod = f"{app.namespace}/{app.name}"
            message = (
                f"The workload of pod {pod} would have {counted(len(pending), 'pod')} Pending: "
                f"{pending[0].trouble} Make room, or lower its requests"
            )
            yield Blocker(reason="PodLeftPending", message=message, pod=pod)
