"""Copies the single-replica Deployments into the simulation."""

from collections.abc import Iterator
from dataclasses import replace

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.cluster.deployments import deployment_of
from nodepoolset.preview.reading import Reading
from nodepoolset.preview.results import Note
from nodepoolset.rollout.model.desired import resolve
from nodepoolset.rollout.model.workload import Pod
from nodepoolset.simulation.world import World


def surges_by_default(wanted: NodePoolSet) -> bool:
    pools = (resolve(wanted.spec, pool) for pool in wanted.spec.node_pools)
    return any(pool.drain.surge_single_replicas for pool in pools)


def note_on_deployments(reading: Reading, wanted: NodePoolSet) -> Iterator[Note]:
    if reading.deployments is None and surges_by_default(wanted):
        message = (
            "You may not list deployments.apps in the workload cluster, so this plan evicts single "
            "replicas in spite of surgeSingleReplicas. Ask for permission to list them in all "
            "namespaces"
        )
        yield Note(reason="ChecksOff", message=message)


def copy_deployments(
    world: World, reading: Reading, wanted: NodePoolSet, by_owner: list[list[Pod]]
) -> list[list[Pod]]:
    """Returns `by_owner` as it will be once the rollouts that a drain would wait for have ended."""
    by_default, surging = surges_by_default(wanted), set[str]()
    for deployment in map(deployment_of, reading.deployments or ()):
        if deployment.replicas == 1:
            world.plane.deployments.put(replace(deployment, rolling=False, restarted_for=""))
            if by_default if deployment.surge is None else deployment.surge:
                surging.add(deployment.workload)
    of_surging = (pods for pods in by_owner if pods[0].workload in surging)
    ranked = sorted(of_surging, key=lambda pods: (pods[0].ready, pods[0].created))
    kept = {pods[0].workload: pods for pods in ranked}
    return [pods for pods in by_owner if kept.get(pods[0].workload, pods) is pods]
