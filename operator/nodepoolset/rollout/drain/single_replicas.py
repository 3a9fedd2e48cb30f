"""Whether the only pod of a Deployment is evicted, or is replaced by a restart of the Deployment.

Nothing is stored for this. The pod template names the pod for which it was restarted, so the same
restart is never made twice.
"""

from enum import Enum, auto
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.rollout.drain.pinned import is_pinned
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.deployments import Deployment, is_deployment
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.workload import CORDON, Pod, PodPhase, could_host


class Move(Enum):
    EVICT = auto()
    RESTART = auto()
    AWAIT_ROLLOUT = auto()
    """Ours or someone else's. It either replaces the pod, or leaves it as the only one."""
    AWAIT_DEPLOYMENTS = auto()


class Verdict(NamedTuple):
    move: Move
    refusal: str = ""
    """Why the new pod cannot start first, although that was asked for."""
    hint: str = ""
    """How to ask for it, where that has not been done."""

    @property
    def evicts(self) -> bool:
        return self.move is Move.EVICT

    @property
    def advice(self) -> str:
        refusal = self.refusal and f"surgeSingleReplicas does not apply, because {self.refusal}"
        return refusal or self.hint


_EVICT = Verdict(Move.EVICT)
_NOT_ASKED_FOR = Verdict(
    Move.EVICT,
    hint="To start its new pod first, set updateStrategy.drain.surgeSingleReplicas: true",
)
_OPTED_OUT = Verdict(
    Move.EVICT,
    hint=f"Its Deployment's annotation {names.SURGE_ANNOTATION} turns surgeSingleReplicas off",
)


def verdict_on(ctx: PlanContext, pool: Pool, pod: Pod) -> Verdict:
    # When the whole set is deleted, its pods are not expected to find another node.
    if not is_deployment(pod.workload) or ctx.tearing_down:
        return _EVICT
    cluster, by_default = ctx.cluster, pool.drain_rules.surge_single_replicas
    deployment, unread = cluster.deployments.get(pod.workload), ctx.snapshot.deployments_unread
    if unread or deployment is None:
        return _EVICT if pod.gang else _without_deployment(ctx, pod, by_default=by_default)
    if not (by_default if deployment.surge is None else deployment.surge):
        if deployment.replicas != 1 or pod.gang:
            return _EVICT
        return _NOT_ASKED_FOR if deployment.surge is None else _OPTED_OUT
    if pod.gang:
        refusal = f"the pod is evicted with the rest of {pod.gang}"
        return Verdict(Move.EVICT, refusal=refusal) if deployment.replicas == 1 else _EVICT
    node = cluster.nodes.get(pod.node or "")
    if not (pod.ready or (node and node.ready)):
        return _EVICT
    if deployment.restarted_for == pod.uid:
        return Verdict(Move.AWAIT_ROLLOUT)
    if deployment.replicas != 1 or (pod.trouble and not pod.ready):
        return _EVICT
    if obstacle := deployment.obstacle or _obstacle_in(cluster, pod):
        return Verdict(Move.EVICT, refusal=f"Deployment {deployment.key} {obstacle}")
    # A new pod that the cache shows as starting may be ready by now, and the only one left.
    if deployment.rolling or siblings_of(cluster, pod):
        return Verdict(Move.AWAIT_ROLLOUT)
    return Verdict(Move.RESTART) if pod.ready else _EVICT


def _without_deployment(ctx: PlanContext, pod: Pod, *, by_default: bool) -> Verdict:
    """Without the right to read Deployments, no annotation can ask for a restart."""
    unread, pods = ctx.snapshot.deployments_unread, ctx.cluster.pods_of(pod.workload)
    may_be_asked_for = unread and (by_default or not unread.forbidden)
    # In the middle of a restart, a single replica has one pod of each template.
    template = pod.labels.get(names.TEMPLATE_HASH_LABEL)
    alike = (p for p in pods if p.labels.get(names.TEMPLATE_HASH_LABEL) == template)
    if any(other.uid != pod.uid and _is_alive(other) for other in alike):
        return _EVICT
    if may_be_asked_for and (pod.ready or not pod.trouble):
        return Verdict(Move.AWAIT_DEPLOYMENTS)
    return _EVICT if by_default else _NOT_ASKED_FOR


def _is_alive(pod: Pod) -> bool:
    return not pod.terminating and pod.phase is not PodPhase.FINISHED


def siblings_of(cluster: Cluster, pod: Pod) -> list[Pod]:
    others = (each for each in cluster.pods_of(pod.workload) if each.uid != pod.uid)
    return sorted(filter(_is_alive, others), key=lambda each: each.name)


def deployment_of(cluster: Cluster, pod: Pod) -> Deployment:
    """For a pod whose move is RESTART or AWAIT_ROLLOUT."""
    return cluster.deployments[pod.workload]


def _obstacle_in(cluster: Cluster, pod: Pod) -> str:
    for key in pod.claims:
        if not ((claim := cluster.volumes.claims.get(key)) and claim.shared):
            return (
                f"uses PersistentVolumeClaim {key}, which is not known to be ReadWriteMany or "
                "ReadOnlyMany"
            )
    if pod.placement.tolerates(CORDON):
        return "tolerates the cordon, so its new pod could start on the same node"
    node = cluster.nodes.get(pod.node or "")
    if node and node.in_place and is_pinned(cluster, pod):
        return "can run on no other node"
    terms = pod.constraints.anti_affinity
    own = (each for each in terms if each.matches(pod.namespace, pod.labels, if_unknown=True))
    for key in (each.topology_key for each in own):
        if key != names.HOSTNAME_LABEL and node and (here := node.labels.get(key)):
            elsewhere = (each for each in cluster.nodes.values() if each.labels.get(key) != here)
            if not any(could_host(each, pod.placement) for each in elsewhere):
                return f"has a required anti-affinity by {key}, and all its nodes share one value"
    return ""
