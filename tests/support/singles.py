"""Single-replica Deployments in a simulated world, and in the random rollouts."""

from dataclasses import replace

from nodepoolset.api import names
from nodepoolset.rollout.model.deployments import Deployment

SURGING = {"drain": {"surgeSingleReplicas": True}}
BUDGETS = [None, None, {"max_unavailable": 1}, {"min_available": 1}]


def deploy_single(world, name="app", *, surge=None, obstacle="", **app):
    deployed = world.deploy(name, 1, **app)
    deployment = Deployment(namespace="default", name=name, surge=surge, obstacle=obstacle)
    world.plane.deployments.put(deployment)
    world.run(seconds=1)
    return deployed


def change_deployment(world, app, **changes):
    world.plane.deployments.put(replace(world.plane.cluster.deployments[app.workload], **changes))


def draw_singles(dice, pools):
    """Either the pools ask for it, or each Deployment does."""
    if dice.random() >= 0.2:
        return ()
    by_default = dice.choice([True, False])
    for each in pools if by_default else ():
        strategy = each["updateStrategy"]
        strategy["drain"] = strategy.get("drain", {}) | SURGING["drain"]
    return tuple(
        {
            "surge": None if by_default else True,
            "cpu": dice.choice([0.1, 0.1, 0.5, 1]),
            "budget": dice.choice(BUDGETS),
            "start_time": dice.choice([1, 5, 40, 100]),
            "stop_time": dice.choice([0, 2, 25]),
            "apart_by": dice.choice([(), (), [names.HOSTNAME_LABEL]]),
        }
        for _ in range(dice.randint(1, 3))
    )


def accept_downtime(world, blocker):
    """Only if the new pod really has no node beside the old one."""
    cluster = world.plane.cluster
    [old] = [pod for pod in cluster.pods.values() if pod.key == blocker.pod]
    app = world.plane.owners[old.uid]
    no_room = any(pod.node is None for pod in world.plane.pods_of(app))
    if not no_room or cluster.deployments[app.workload].surge is False:
        return False
    change_deployment(world, app, surge=False)
    world.relax(app.name)
    return True


def accept_downtime_on_the_only_node(world, blocker):
    """In place, a single replica in a cluster of one node cannot move without breaking its PDB."""
    cluster = world.plane.cluster
    alone = world.cloud.selects_nodes and len(cluster.nodes) == 1
    if not alone or "can run on no other node" not in blocker.message:
        return False
    pods = (pod for pod in cluster.pods.values() if pod.key == blocker.pod)
    pdbs = [pdb.name for pod in pods for pdb in cluster.pdbs_of(pod)]
    for name in pdbs:
        world.relax(name)
    return bool(pdbs)
