"""Builds the cluster of a random rollout, as it is before the rollout begins."""

import random
from dataclasses import replace
from functools import partial

from nodepoolset.api import names
from nodepoolset.rollout.model.workload import NO_SCHEDULE, PodKind, Taint
from tests.support import controllers
from tests.support.cases import STARTUP_TAINT
from tests.support.existing import ExistingScene
from tests.support.in_place import InPlaceScene, add_trouble
from tests.support.scene import Scene
from tests.support.singles import deploy_single


def set_up(case):
    """Returns the first set's scene. Its `sets` holds all of them."""
    scene = partial(InPlaceScene, expect=case.in_place["expect"]) if case.in_place else Scene
    if case.existing:
        scene = partial(ExistingScene, **case.existing)
    world = scene()
    for _ in case.manifests[1:]:
        scene(beside=world)
    if case.agent_time:
        controllers.run_node_agent(world, STARTUP_TAINT, case.agent_time)
    for each, manifest in zip(world.sets, case.manifests, strict=True):
        each.cloud.boot_time = case.boot_time
        each.cloud.broken_images.add("broken")
        each.create(manifest)
        if case.existing:
            each.keep_replacing()
        if case.agent_time:  # the new image has the taint, whether or not its pool lists it
            each.cloud.boot_taints["v2"] = frozenset({Taint(STARTUP_TAINT, "", NO_SCHEDULE)})
    if case.in_place:
        add_trouble(world, case.in_place, case.seed)
    world.deploy("agent", kind=PodKind.DAEMON, cpu=0)
    apps = [_deploy(world, number, **fields) for number, fields in enumerate(case.apps)]
    for number, fields in enumerate(case.singles):
        deploy_single(world, f"single-{number}", **fields)
    if case.in_place and case.in_place["spare_node"]:  # it has no surge
        world.join("spare")
    movable = [app for app in apps if not app.placement.tolerations]
    if case.controller == "vm":
        controllers.run_migrating_vm(world, "vm")
    elif case.controller == "storage" and movable:
        controllers.run_storage_helpers(world, movable[0])
    for number, each in enumerate(world.sets):
        if case.spare_quota is not None:
            each.cloud.quota = len(each.cloud.instances) + case.spare_quota
        pools = each.manifest["spec"]["nodePools"]
        each.cloud.machines_per_policy = 1 + sum(p["replicas"] for p in pools if "placement" in p)
        if any("autoscaling" in pool for pool in pools):
            each.start_autoscaler(down=120)
        vars(each.faults).update(case.faults, dice=random.Random(case.seed + number))
    return world


def sized_to_fit(case):
    """The case, less replicas that cannot run and PDBs that never allow, and its scene."""
    world = set_up(case)
    healthy = {app.name: world.healthy(app) for app in world.plane.apps}
    apps = []
    for number, fields in enumerate(case.apps):
        replicas, budget = healthy[f"app-{number}"], fields["budget"]
        if replicas == 1 and "min_available" in (budget or {}):
            budget = {"max_unavailable": 1}
        apps.append(fields | {"replicas": replicas, "budget": budget})
    # With fewer replicas, an app may be placed differently and leave less room for the next.
    return (case, world) if apps == case.apps else sized_to_fit(replace(case, apps=apps))


def _deploy(world, number, *, packed, volumes, **fields):
    on = []
    # Packed, all of its pods start on one node, as after a node was added.
    if world.cloud.selects_nodes and volumes == names.HOSTNAME_LABEL:
        packed = False  # in place, their PDB would never let that node drain
    if packed and not fields["apart_by"] and (nodes := world.nodes()):
        node = nodes[number % len(nodes)]
        used = sum(world.plane.owners[p.uid].cpu for p in world.plane.cluster.pods_on(node.name))
        fits = used + fields["cpu"] * fields["replicas"] <= 4
        if fits and fields["placement"].allows(node.name, node.labels, ()):
            on = [node] * fields["replicas"]
    app = world.deploy(f"app-{number}", on=on, **fields)
    if volumes:
        controllers.give_volumes(world, app, volumes)
    return app
