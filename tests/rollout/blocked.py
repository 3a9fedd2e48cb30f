"""One function for each way in which a rollout gets blocked. The blocked pool is always `a`."""

from dataclasses import replace

from nodepoolset.api import names
from nodepoolset.errors import Failed
from nodepoolset.rollout.model.workload import Placement, PodKind, Taint, selector_of
from nodepoolset.simulation.apps import NEVER, App
from tests.rollout.workloads import (
    ANYWHERE,
    BLUE_GREEN,
    NO_SURGE,
    ONE_AT_A_TIME,
    deploy_agent,
    deploy_on_local_volume,
    deploy_on_zonal_volume,
    first_node,
    keep_undoing,
    refuse_node_patches,
    rewrite_label,
)
from tests.support.manifests import pool, pool_set

SETUP = Taint("example.com/setup", "", "NoSchedule")
SSD = {"disk": "ssd"}


def create(world, *pools, **fields):
    world.create(pool_set(*(pools or [pool("a", 1)]), deadline="2m", **fields))


def _roll_with(world, *pools, replicas=1, **app):
    create(world, *pools)
    world.deploy("app", replicas, **app)
    world.update(image="v2")


# Pods


def held_pod(world):
    _roll_with(world, evict=False)


def held_job(world):
    impatient = pool("a", 1, strategy={"drain": {"waitForJobs": "1m"}})
    _roll_with(
        world, impatient, runs_to_completion=True, do_not_disrupt="karpenter.sh/do-not-disrupt"
    )


def held_daemon_pod(world):
    _roll_with(world, kind=PodKind.DAEMON, evict=False)


def bare_pod(world):
    create(world)
    world.plane.add_pod(App(name="app", kind=PodKind.BARE), first_node(world).name)
    world.update(image="v2")


def denied_eviction(world):
    world.plane.admit_eviction = lambda pod: "not during the sale"
    _roll_with(world)


def pod_that_never_ends(world):
    _roll_with(world, stop_time=NEVER)


def pod_on_a_dead_node(world):
    _roll_with(world)
    world.set_ready(first_node(world).name, False)


def pod_with_a_node_name(world):
    create(world)
    node = first_node(world)
    app = world.deploy("app", stop_time=20)
    world.update(image="v2")
    world.run_until(lambda: world.referee.evictions)
    world.run(seconds=10)
    world.plane.add_pod(app, node.name)


def pods_that_come_back(world):
    pools = pool("a", 1, **NO_SURGE)
    _roll_with(world, pools, replicas=2, placement=ANYWHERE, budget=ONE_AT_A_TIME)


def pods_that_come_back_in_spite_of_a_new_node(world):
    create(world)
    world.deploy("app", 2, cpu=1, placement=ANYWHERE, stop_time=0, budget=ONE_AT_A_TIME, evict=True)
    world.cloud.cpus = 0.5
    world.update(image="v2")


def pod_that_fits_no_new_node(world):
    create(world)
    node = first_node(world)
    world.plane.change_node(node.name, labels={**node.labels, names.INSTANCE_TYPE_LABEL: "old"})
    terms = (selector_of({names.INSTANCE_TYPE_LABEL: "old"}), selector_of(SSD))
    world.deploy("app", placement=Placement(terms=terms))
    world.update(machineType="new")


def pod_that_fits_only_a_later_pool(world):
    pod_that_fits_no_new_node(world)
    world.manifest["spec"]["nodePoolUpdatePolicy"]["maximumConcurrentNodePoolUpdate"] = 1
    world.edit(nodePools=[*world.manifest["spec"]["nodePools"], pool("b", 1, labels=SSD)])


def pod_that_would_preempt(world):
    create(world, pool("a", 1, **NO_SURGE), pool("b", 1))
    world.deploy("app", on=world.nodes("a"), cpu=3, priority=100)
    world.deploy("db", on=world.nodes("b"), cpu=3, budget={"min_available": 1})
    world.update(image={"a": "v2"})


# Volumes


def local_volume(world):
    create(world)
    deploy_on_local_volume(world, first_node(world))
    world.update(image="v2")


def local_volume_of_a_dropped_pool(world):
    create(world, pool("a", 1), pool("b", 1), deletionPolicy="Delete")
    deploy_on_local_volume(world, first_node(world, "a"))
    world.edit(nodePools=[pool("b", 1)])


def local_volume_of_a_dropped_pool_that_set_block(world):
    careful = pool("a", 1, strategy={"drain": {"localVolumes": "Block"}})
    create(world, careful, pool("b", 1), deletionPolicy="Delete")
    deploy_on_local_volume(world, first_node(world, "a"))
    world.edit(nodePools=[pool("b", 1)])


def volume_in_a_dropped_zone(world):
    create(world, pool("a", 2, zones=["zone-a", "zone-b"]), at_once=1)
    deploy_on_zonal_volume(world, "zone-b")
    world.update(zones=["zone-a"])


# PodDisruptionBudgets


def pdb_that_never_allows(world):
    _roll_with(world, budget={"min_available": 1})


def pdb_with_no_amount(world):
    _roll_with(world, replicas=2)
    world.protect("app", selector_of({"app": "app"}))


def _distort_the_pdb_s_status(world, **changes):
    _roll_with(world, replicas=2, budget=ONE_AT_A_TIME)
    [rule] = world.plane.rules
    status = rule.status
    rule.status = lambda **counts: replace(status(**counts), allowed=0, **changes)
    world.plane.react()


def pdb_whose_status_cannot_be_computed(world):
    _distort_the_pdb_s_status(world, trouble="found no controllers for pod")


def pdb_whose_status_is_out_of_date(world):
    _distort_the_pdb_s_status(world, current=False)


def two_pdbs(world):
    _roll_with(world, replicas=2, budget=ONE_AT_A_TIME)
    world.protect("all", (), max_unavailable=1)


def failing_pods(world):
    _roll_with(world, replicas=2, failure="CrashLoopBackOff", budget=ONE_AT_A_TIME)


def replacement_that_never_starts(world):
    _roll_with(world, replicas=2, budget=ONE_AT_A_TIME)
    world.plane.apps[0].start_time = NEVER


def replica_on_a_node_that_is_not_ready(world):
    create(world, pool("a", 1), pool("b", 1))
    app = world.deploy("app", 2, on=world.nodes(), budget=ONE_AT_A_TIME)
    dead = first_node(world, "b").name
    world.set_ready(dead, False)
    [pod] = [each for each in world.plane.pods_of(app) if each.node == dead]
    world.plane.change_pod(pod.uid, ready=False)
    world.update(image={"a": "v2"})


def no_room_on_the_new_nodes(world):
    create(world)
    world.deploy("app", 3, cpu=1, budget=ONE_AT_A_TIME)
    world.cloud.cpus = 1.5
    world.update(image="v2")


def _fill_pool_a(world, **fields):
    create(world, pool("a", 1, **NO_SURGE), pool("b", 0), at_once=1, **fields)
    world.deploy("neighbour", on=[world.add_foreign_node("busy", cpus=2)], cpu=1)
    world.deploy("app", 2, cpu=2, budget=ONE_AT_A_TIME)


def no_room_in_an_update(world):
    _fill_pool_a(world)
    world.update(image={"a": "v2"})


def no_room_in_a_scale_down(world):
    _fill_pool_a(world)
    world.update(replicas={"a": 0})


def no_room_in_a_pool_removal(world):
    _fill_pool_a(world, deletionPolicy="Delete")
    world.edit(nodePools=[pool("b", 0)])


def no_room_in_the_set_s_deletion(world):
    _fill_pool_a(world, deletionPolicy="Delete")
    world.delete()


def spread_over_a_cordoned_node(world):
    _roll_with(world, pool("a", 3), replicas=12, max_skew=1, budget=ONE_AT_A_TIME)


# Nodes


def broken_image(world):
    world.cloud.broken_images.add("v2")
    _roll_with(world)


def node_that_is_not_ready(world):
    create(world, pool("a", 2))
    world.set_ready(first_node(world).name, False)


def node_that_is_not_ready_outside_a_window(world):
    create(world, pool("a", 2))
    windows = [{"schedule": "0 0 1 7 *", "duration": "1h"}]
    world.manifest["spec"]["nodePoolUpdatePolicy"]["maintenanceWindows"] = windows
    world.apply(world.manifest)
    world.set_ready(first_node(world).name, False)


def node_that_is_not_ready_behind_a_stuck_pool(world):
    create(world, pool("b", 1), pool("a", 2), at_once=1)
    world.cloud.broken_images.add("v2")
    world.update(image={"b": "v2"})
    world.set_ready(first_node(world, "a").name, False)


def node_that_fails_a_gate(world):
    world.cloud.conditions.add("GPUReady")
    create(world, pool("a", 1, strategy={"readinessGates": [{"conditionType": "GPUReady"}]}))
    world.plane.change_node(first_node(world).name, conditions={"Ready": world.agenda.now})


def new_node_cordoned_by_someone_else(world):
    create(world, pool("a", 2, strategy={"minReadyTime": "10s"}))
    old = world.node_names()
    world.update(image="v2")
    world.run_until(lambda: world.node_names() - old)
    world.plane.change_node(min(world.node_names() - old), unschedulable=True)


def startup_taint(world):
    world.cloud.boot_taints["v2"] = frozenset({SETUP._replace(key="example.com/agent-not-ready")})
    _roll_with(world)


def unexpected_taint(world):
    world.cloud.boot_taints["v2"] = frozenset({SETUP})
    _roll_with(world, placement=ANYWHERE)


def disk_pressure(world):
    taint = SETUP._replace(key="node.kubernetes.io/disk-pressure")
    world.cloud.boot_taints["v2"] = frozenset({taint})
    _roll_with(world)


def failing_daemon_set(world):
    create(world)
    deploy_agent(world, fails_on_image="v2")
    world.update(image="v2")


def refused_node_patches(world):
    _roll_with(world)
    refuse_node_patches(world)


def rewritten_label(world):
    create(world, pool("a", 1, labels={"team": "ours"}))
    world.stop_other_controller = keep_undoing(world, rewrite_label("team", "theirs"))


# The provider and the set's limits


def no_quota_for_surge(world):
    world.cloud.quota = 1
    _roll_with(world)


def no_quota_for_blue_green(world):
    world.cloud.quota = 3
    _roll_with(world, pool("a", 2, strategy=BLUE_GREEN))


def no_quota_for_replicas(world):
    world.cloud.quota = 1
    create(world)
    world.update(replicas=2)


def stockout(world):
    _roll_with(world, pool("a", 2, zones=["zone-a", "zone-b"]))
    world.cloud.stockout_zones.add("zone-b")


def full_reservation(world):
    world.cloud.reservations["gpus"] = 1
    reservation = {"affinity": "Specific", "name": "gpus"}
    _roll_with(world, pool("a", 1, surge=1, unavailable=0, reservation=reservation))


def full_placement_policy(world):
    world.cloud.machines_per_policy = 2
    placement = {"type": "Compact", "policyName": "shared"}
    create(world, *(pool(name, 1, surge=1, unavailable=0, placement=placement) for name in "ab"))
    world.update(image={"a": "v2"})


def failing_provider_call(world):
    def refuse(spec):
        raise Failed("ProviderError", "the subnet is full")

    _roll_with(world)
    world.cloud.ensure = refuse


def slow_deletion(world):
    world.cloud.delete_time = NEVER
    _roll_with(world)


def blue_green_over_a_percentage(world):
    autoscaled = pool("b", 1, autoscaling={"minReplicas": 1, "maxReplicas": 8})
    create(world, pool("a", 2, strategy=BLUE_GREEN), autoscaled, total_surge="20%")
    world.update(image={"a": "v2"})


def set_control_plane_version(world, version):
    vars(world.cloud).pop("observe", None)
    observe = world.cloud.observe
    world.cloud.observe = lambda: replace(observe(), control_plane_version=version)
    for watcher in world.cloud.watchers:
        watcher()


def old_control_plane(world):
    set_control_plane_version(world, "1.34.0")
    create(world)
    world.update(version="1.35.0")


def _spend_the_surge_on_pool_b(world):
    create(world, pool("b", 1), pool("a", 1), at_once=1, total_surge=1)
    world.deploy("app", 2, on=world.nodes("b") * 2, start_time=300, budget=ONE_AT_A_TIME)
    world.update(image="v2")
    world.run_until(lambda: world.referee.evictions)
    world.run(seconds=5)


def surge_held_by_a_skipped_pool(world):
    _spend_the_surge_on_pool_b(world)
    world.annotate(skip="b")


def surge_held_by_a_stuck_pool(world):
    _spend_the_surge_on_pool_b(world)
    world.run_until(lambda: world.phases()["b"] == "Stuck")
    world.edit(nodePools=world.manifest["spec"]["nodePools"][::-1])
