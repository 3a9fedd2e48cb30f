"""Fills the simulation from the live cluster. The provider is inferred from status and Nodes."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache

from nodepoolset.api import names
from nodepoolset.api.resource import Metadata, NodePoolSet
from nodepoolset.api.spec import NodePool
from nodepoolset.api.status import GroupStatus, PoolStatus, Status
from nodepoolset.api.values import amount_of
from nodepoolset.cluster import wire
from nodepoolset.cluster.api import Json
from nodepoolset.cluster.wire_optional import OPTIONAL_KINDS
from nodepoolset.preview.agents import Agents, assumed_daemon_sets
from nodepoolset.preview.deployments import copy_deployments
from nodepoolset.preview.existing import copy_existing_groups
from nodepoolset.preview.fixes import Fixes
from nodepoolset.preview.in_place import updates_in_place
from nodepoolset.preview.machine_sizes import size_from_name
from nodepoolset.preview.reading import Reading
from nodepoolset.preview.updates import is_update_pod, take_up_updates, without_passing_taints
from nodepoolset.rollout.model.desired import resolve
from nodepoolset.rollout.model.jobs import CronJob, cron_jobs_of
from nodepoolset.rollout.model.provider import GroupSpec, Machine, MachineState, Shape, Template
from nodepoolset.rollout.model.revision import group_name
from nodepoolset.rollout.model.volumes import Claim, Volume
from nodepoolset.rollout.model.workload import (
    NO_EXECUTE,
    DaemonSet,
    Node,
    Pod,
    PodKind,
    PodPhase,
    Service,
    Taint,
)
from nodepoolset.simulation.apps import App, PDBSpec
from nodepoolset.simulation.cloud import Instance
from nodepoolset.simulation.world import World

# Their values change with each revision.
PROVIDER_POOL_LABELS = (
    "cloud.google.com/gke-nodepool",
    "cluster.x-k8s.io/deployment-name",
    "hypershift.openshift.io/nodePool",
    names.REVISION_LABEL,
)
_UNLIMITED = float("inf")
_SLOW_START = 300.0
_MAX_SERIALS = 100


@dataclass(frozen=True, slots=True)
class Pace:
    boot: float
    delete: float
    pod_start: float
    pod_stop: float
    update: float = 0.0
    """Of the Job that updates a node in place. The reboot after it takes `boot`."""


def populate(world: World, reading: Reading, wanted: NodePoolSet, pace: Pace, fixes: Fixes) -> None:
    nodes = [without_passing_taints(wire.node_of(item)) for item in reading.nodes]
    world.cloud.selects_nodes = in_place = updates_in_place(wanted)
    world.updates.update_time, world.updates.reboot_time = pace.update, pace.boot
    if not in_place:
        _copy_provider(world, reading, wanted, pace, nodes)
    _copy_cluster(world, reading, wanted, pace, nodes, fixes)
    if reading.live:
        take_up_updates(world, reading.live, fixes)


def _copy_provider(
    world: World, reading: Reading, wanted: NodePoolSet, pace: Pace, nodes: list[Node]
) -> None:
    cloud = world.cloud
    cloud.boot_time, cloud.delete_time, cloud.machines_per_policy = pace.boot, pace.delete, None
    ours = [node for node in nodes if _belongs(node, wanted.metadata)]
    cloud.default_zones = tuple(sorted({_zone_of(n) for n in ours or nodes[:1]})) or ("default",)
    _copy_groups(world, reading.live or _orphaned(wanted, ours), ours)
    for stored in reading.live.status.pools if reading.live else ():
        if stored.ledger and stored.ledger.claimed:
            own = [node for node in ours if node.labels.get(names.POOL_LABEL) == stored.name]
            copy_existing_groups(cloud, stored, own, reading.new_templates)
    cloud.list_existing(wanted.spec.existing_groups)
    for pool in wanted.spec.node_pools:
        model = next((n for n in ours if n.labels.get(names.POOL_LABEL) == pool.name), None)
        cloud.shapes[pool.name] = shape = _shape_for(pool, model)
        for gate in resolve(wanted.spec, pool).gates:
            cloud.conditions.update(filter(None, [gate.condition_type]))
            for resource, least in (gate.allocatable or {}).items():
                offered = max(shape.allocatable.get(resource, 0), amount_of(least))
                shape = replace(shape, allocatable={**shape.allocatable, resource: offered})
                cloud.shapes[pool.name] = shape


def _copy_cluster(
    world: World, reading: Reading, wanted: NodePoolSet, pace: Pace, nodes: list[Node], fixes: Fixes
) -> None:
    for node in nodes:
        world.plane.add_node(node)
    _copy_optional_kinds(world, reading, wanted, fixes)
    meta = wanted.metadata
    runnable = CronJob(suspended=True, sets=frozenset({f"{meta.namespace}/{meta.name}"}))
    for key in (*cron_jobs_of(wanted), *cron_jobs_of(reading.live or wanted)):
        world.plane.jobs.cron_jobs[key] = runnable
    by_owner = copy_deployments(world, reading, wanted, _by_owner(reading.pods))
    for owned in filter(None, map(fixes.apply_to_pods, by_owner)):
        pods = [_with_failure(pod, world.agenda.now - pace.pod_start) for pod in owned]
        world.plane.take_over(_app_of(pods, pace), pods)
    world.plane.rules += fixes.apply_to_pdbs(map(_rule_of, reading.pdbs))
    world.plane.watchers.append(Agents(world, wanted, pace.pod_start).on_change)
    world.plane.react()


def _copy_optional_kinds(world: World, reading: Reading, wanted: NodePoolSet, fixes: Fixes) -> None:
    for kind, items in reading.optional.items():
        for item in map(OPTIONAL_KINDS[kind].parse, items):
            assert isinstance(item, Volume | Claim | DaemonSet | Service)
            if not (isinstance(item, Volume) and item.name in fixes.deleted_volumes):
                world.plane.add(item)
    if "daemonsets.apps" in reading.forbidden:
        for daemon_set in assumed_daemon_sets(wanted):
            world.plane.add(daemon_set)


def _belongs(node: Node, meta: Metadata) -> bool:
    """No label has the set's namespace. A group's name hashes it, and most nodes show that name."""
    labels = node.labels
    if labels.get(names.SET_LABEL) != meta.name:
        return False
    pool = "/".join(filter(None, map(labels.get, (names.POOL_LABEL, names.DEMAND_LABEL))))
    revision = labels.get(names.REVISION_LABEL, "")
    text = " ".join([node.name, *labels.values()])
    shown = re.findall(rf"-{re.escape(revision)}-([0-9a-f]{{8}})\b", text)
    return not (pool and shown) or not _endings(meta.namespace, meta.name, pool).isdisjoint(shown)


@cache
def _endings(namespace: str, name: str, pool: str) -> set[str]:
    groups = (group_name(namespace, name, pool, "", serial) for serial in range(_MAX_SERIALS))
    return {group.rpartition("-")[2] for group in groups}


def _zone_of(node: Node) -> str:
    return node.labels.get(names.ZONE_LABEL, "default")


def _orphaned(wanted: NodePoolSet, nodes: list[Node]) -> NodePoolSet:
    """A new set takes back what a deleted one of its name has orphaned."""
    pools = []
    for name in (pool.name for pool in wanted.spec.node_pools if not pool.existing):
        members = (node.labels for node in nodes if node.labels.get(names.POOL_LABEL) == name)
        sizes = Counter(labels.get(names.REVISION_LABEL, "") for labels in members)
        groups = [GroupStatus(name=f"{name}-{r}", revision=r, size=n) for r, n in sizes.items()]
        pools.append(PoolStatus(name=name, groups=groups))
    return wanted.model_copy(update={"status": Status(pools=pools)})


def _copy_groups(world: World, live: NodePoolSet, nodes: list[Node]) -> None:
    rollbacks = {pool.name: pool.rollback for pool in live.status.pools}
    by_name = {p.name: resolve(live.spec, p, rollbacks.get(p.name)) for p in live.spec.node_pools}
    left = sorted(nodes, key=lambda node: node.created)
    for pool in reversed(live.status.pools):  # groups made on demand before their template
        entry, _, value = pool.name.partition("/")
        desired, sizes = by_name.get(entry), pool.ledger.sizes if pool.ledger else {}
        claimed = pool.ledger.claimed or () if pool.ledger else ()
        made = (each for each in pool.groups if not (each.template or each.name in claimed))
        for group in (each for each in made if each.name not in world.cloud.groups):
            labels = {names.POOL_LABEL: entry, names.REVISION_LABEL: group.revision}
            labels |= (
                {names.DEMAND_LABEL: value, names.PLACEMENT_GROUP_LABEL: value} if value else {}
            )
            members = [node for node in left if labels.items() <= node.labels.items()][: group.size]
            left = [node for node in left if node not in members]
            taints = desired.taints if desired else frozenset[Taint]()
            world.cloud.groups[group.name] = GroupSpec(
                name=group.name,
                pool=entry,
                revision=group.revision,
                template=desired.template if desired else Template(),
                labels={
                    **(desired.labels if desired else {}),
                    **labels,
                    names.SET_LABEL: live.metadata.name,
                },
                taints=frozenset(
                    taint
                    for taint in taints
                    if taint.effect != NO_EXECUTE or all(taint in node.taints for node in members)
                ),
                zones=tuple(sorted(sizes)),
            )
            for node in members:
                zone = _zone_of(node) if _zone_of(node) in sizes or len(sizes) != 1 else min(sizes)
                machine = Machine(
                    id=node.name,
                    zone=zone,
                    state=MachineState.RUNNING,
                    provider_id=node.provider_id,
                )
                world.cloud.instances[node.name] = Instance(group.name, machine)


def _shape_for(pool: NodePool, model: Node | None) -> Shape:
    """Copies one of today's nodes. Another machine type is guessed from its name, generously."""
    labels = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    allocatable = dict.fromkeys(
        ["cpu", "memory", "ephemeral-storage", "nvidia.com/gpu"], _UNLIMITED
    )
    if model:
        ours = {*(model.marks.labels if model.marks else ()), *PROVIDER_POOL_LABELS}
        labels = {key: value for key, value in model.labels.items() if key not in ours}
        if pool.machine_type in (None, labels.get(names.INSTANCE_TYPE_LABEL)):
            return Shape(allocatable=model.allocatable, labels=labels)
    if kind := pool.machine_type:
        labels |= {names.INSTANCE_TYPE_LABEL: kind, names.MACHINE_FAMILY_LABEL: kind.split("-")[0]}
        allocatable |= size_from_name(kind)
    return Shape(allocatable=allocatable, labels=labels)


def _by_owner(items: list[Json]) -> list[list[Pod]]:
    owned = defaultdict[str, list[Pod]](list)
    for item in (each for each in items if not is_update_pod(each)):
        pod, owners = wire.pod_of(item), item["metadata"].get("ownerReferences", ())
        if pod.phase is not PodPhase.FINISHED and not pod.terminating:
            owned[next((ref["uid"] for ref in owners if ref.get("controller")), pod.uid)].append(
                pod
            )
    return list(owned.values())


def _with_failure(pod: Pod, started_by: float) -> Pod:
    """A pod that has been running unready for long is failing, not starting."""
    unready = pod.node and not pod.ready and pod.changed < started_by - _SLOW_START
    return replace(pod, trouble=pod.trouble or "it does not turn Ready") if unready else pod


def _app_of(pods: list[Pod], pace: Pace) -> App:
    pod = pods[0]
    return App(
        name=pod.name,
        namespace=pod.namespace,
        replicas=len(pods),
        # A DaemonSet's pods stay where they are. `Agents` starts those of new nodes.
        kind=PodKind.BARE if pod.kind is PodKind.DAEMON else pod.kind,
        labels=pod.labels,
        cpu=pod.requests.get("cpu", 0.0),
        extras={name: amount for name, amount in pod.requests.items() if name != "cpu"},
        placement=pod.placement,
        constraints=pod.constraints,
        priority=pod.priority,
        evict=pod.evict,
        workload=pod.workload,
        gang=pod.gang,
        claims=[each.claims for each in pods] if pod.claims else (),
        start_time=pace.pod_start,
        stop_time=pace.pod_stop,
        grace_period=pace.pod_stop + 30,
        failure=pod.trouble if all(each.node and each.trouble for each in pods) else "",
    )


def _rule_of(item: Json) -> PDBSpec:
    pdb, spec = wire.pdb_of(item), item.get("spec", {})
    return PDBSpec(
        name=pdb.name,
        namespace=pdb.namespace,
        selector=pdb.selector,
        min_available=spec.get("minAvailable"),
        max_unavailable=spec.get("maxUnavailable"),
        always_allows_unhealthy=pdb.always_allows_unhealthy,
    )
