"""What would block the drain of a node, as far as that can be seen before it starts."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.api.status import Reason, Step
from nodepoolset.rollout.drain.fit import SchedulingFit
from nodepoolset.rollout.drain.pinned import too_many_pinned
from nodepoolset.rollout.drain.single_replicas import Verdict, verdict_on
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import ARRIVING, Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import MachineState
from nodepoolset.rollout.model.text import named, quoted
from nodepoolset.rollout.model.volumes import Volume
from nodepoolset.rollout.model.waits import Subject, Wait
from nodepoolset.rollout.model.workload import PDB, Pod, PodKind, PodPhase
from nodepoolset.rollout.scheduling.simulation import Needs

_NO_NODE = "no node that will remain"


class Cost(NamedTuple):
    """How hard a node is to drain. The easiest sorts first."""

    blocked: bool
    rounds: int
    """How often its drain would have to wait for a PDB to allow another disruption."""
    pods: int


class Preflight:
    """Caches its answers, so it is good for one pass."""

    def __init__(self, ctx: PlanContext) -> None:
        self._ctx = ctx
        self._fit = SchedulingFit(ctx)
        self._costs: dict[Member, Cost] = {}
        self._local: dict[Member, list[Volume]] = {}

    def cost(self, pool: Pool, member: Member) -> Cost:
        if member not in self._costs:
            self._costs[member] = self._cost(pool, member)
        return self._costs[member]

    def _cost(self, pool: Pool, member: Member) -> Cost:
        cluster = self._ctx.cluster
        pods = cluster.pods_to_drain(member.node.name) if member.node else []
        evicted = (p for p in pods if cluster.pdbs_of(p) and verdict_on(self._ctx, pool, p).evicts)
        needs = Counter(pdb.key for p in evicted for pdb in cluster.pdbs_charging(p))
        if (
            self.node_blocker(pool, member)
            or any(cluster.pdbs[key].never_allows for key in needs)
            or any(self.first_blocker(pod, member) for pod in pods)
        ):
            return Cost(blocked=True, rounds=0, pods=len(pods))
        lacking = (count - cluster.pdbs[key].allowed for key, count in needs.items())
        return Cost(blocked=False, rounds=max(0, *lacking, 0), pods=len(pods))

    def local_data(self, member: Member) -> list[Volume]:
        """The volumes whose data would be lost with the machine."""
        return [v for v in self._local_volumes(member) if self._ctx.cluster.volumes.holds_data(v)]

    def _local_volumes(self, member: Member) -> list[Volume]:
        if member not in self._local:
            cluster, machine = self._ctx.cluster, member.machine
            node = member.node or cluster.deleted_nodes.get(machine.provider_id or "")
            name = node.name if node else member.node_name or machine.id
            pods = [pod for pod in cluster.pods_on(name) if pod.claims]
            labels = node.labels if node else {}
            found = cluster.volumes.local_to(name, labels, pods, member.group.labels)
            # If we never saw its Node go, any volume that has lost its node may be on it.
            if not (found or node) and _has_lost_its_node(member):
                found = self._volumes_without_a_node
            self._local[member] = found
        return self._local[member]

    @cached_property
    def _volumes_without_a_node(self) -> list[Volume]:
        return sorted(self._ctx.cluster.volumes.without_a_node(), key=lambda volume: volume.name)

    def node_blocker(self, pool: Pool, member: Member) -> Wait | None:
        """Why the node must be neither cordoned nor drained, nor its machine removed."""
        if pool.in_place:  # its disk stays
            return too_many_pinned(self._ctx.cluster, member.name)
        if pool.drain_rules.discard_local_volumes or not (volumes := self.local_data(member)):
            return None
        node = member.node_name or member.machine.id
        claims = [volume.claim or "" for volume in volumes]
        users = (p for p in self._ctx.cluster.pods_on(node) if not set(claims).isdisjoint(p.claims))
        # The settings of a pool that was dropped from the spec are gone with its entry.
        listed = any(each.name == pool.name for each in self._ctx.resource.spec.node_pools)
        if listed:
            how = "set updateStrategy"
        elif pool.observed.stored_ledger.keeps_local_volumes:
            how = "list the pool again with updateStrategy"
        else:
            how = "set nodePoolUpdatePolicy.updateStrategy"
        holds, first = "holds", "Move"
        if member.node is None:
            holds, first = "was deleted, but may hold", "Restart its kubelet, move"
        message = (
            f"Node {node} {holds} the data of {named('PersistentVolumeClaim', claims)} on "
            f"{named('local volume', [volume.name for volume in volumes])}, which would be lost "
            f"with its machine. {first} the data and delete the claim, or "
            f"{how}.drain.localVolumes: Discard"
        )
        subject = Subject(node=node, pod=min((pod.key for pod in users), default=None))
        return Wait.blocked(Reason.LOCAL_VOLUME, message, subject)

    def first_blocker(self, pod: Pod, member: Member) -> Wait | None:
        return None if pod.terminating else next(self.blockers(pod, member), None)

    def blockers(self, pod: Pod, member: Member) -> Iterator[Wait]:
        """Every reason not to ask for the pod's eviction. See also `never_allowed`."""
        if pod.held:
            yield Wait.blocked_by_pod(Reason.POD_HELD, pod, _held(pod))
        if pod.kind is PodKind.DAEMON:
            return
        if pod.kind is PodKind.BARE and not pod.evict:
            yield Wait.blocked_by_pod(
                Reason.POD_UNMANAGED,
                pod,
                "has no controller, so nothing would start it again. Delete it, or annotate it "
                f'{names.EVICT_ANNOTATION}: "true"',
            )
        pdbs = self._ctx.cluster.pdbs_of(pod) if pod.phase is PodPhase.RUNNING else []
        if len(pdbs) > 1:
            pdbs.sort(key=lambda pdb: pdb.name)
            yield Wait.blocked_by_pod(
                Reason.MULTIPLE_BUDGETS,
                pod,
                f"is selected by {named('PodDisruptionBudget', [pdb.key for pdb in pdbs])}, and "
                "Kubernetes never evicts such a pod. Change the selectors so that one is left",
                pdbs[0],
            )
        # When the whole set is deleted, its pods are not expected to find another node.
        if not pod.evict and not self._ctx.tearing_down and (why := self._no_fit(pod, member)):
            yield Wait.blocked_by_pod(Reason.POD_WOULD_NOT_FIT, pod, why)

    def _no_fit(self, pod: Pod, member: Member) -> str | None:
        volumes, placement = self._ctx.cluster.volumes, pod.placement
        local = frozenset[str]()
        if pod.claims and self._ctx.inventory.selects_nodes:
            placement = volumes.placement_of(pod)
        elif pod.claims:  # its local volumes are the business of `node_blocker`
            local = frozenset(volume.name for volume in self._local_volumes(member))
            placement = volumes.placement_of(pod, ignoring=local)
        size = pod.requests.get("cpu", 0.0), pod.requests.get("memory", 0.0)
        if (fit := self._fit.find(Needs(placement, *size), member)).found:
            return None
        if self._fit.find(Needs(placement), member).found:
            cause = "requests more CPU or memory than any node that will remain and could run it"
            advice = "Lower its requests, or give a pool a larger machineType"
        elif placement is not pod.placement and self._fit.find(Needs(pod.placement), member).found:
            tied = [v.name for v in volumes.of(pod) if v.terms is not None and v.name not in local]
            cause = f"uses {named('volume', tied)}, whose node affinity matches {_NO_NODE}"
            advice = "Keep a pool in the volume's zone, or move the data"
        elif pool := self._emptied_pools.get(member):
            fate, undo = "scales to 0", "Keep a node in that pool"
            if pool.desired is None:
                fate, undo = "is being deleted", "List that pool again"
            cause = f"can run on {_NO_NODE}, because pool {pool.name} {fate}"
            advice = f"{undo}, let another pool run the pod, or delete its workload"
        else:
            cause = f"has a node selector, affinity or tolerations that match {_NO_NODE}"
            advice = "Change the pod or a pool's labels and taints"
        if fit.later_pool:
            advice = f"Pool {fit.later_pool} could run it: list that pool before this one"
        return (
            f"{cause}. {advice}. To let the pod go Pending instead, "
            f'annotate it {names.EVICT_ANNOTATION}: "true"'
        )

    @cached_property
    def _emptied_pools(self) -> dict[Member, Pool]:
        """The pools that will have no node left, by their members."""
        pools = (p for p in self._ctx.pools if p.desired is None or not p.ledger.replicas)
        return {member: pool for pool in pools for member in pool.members}


def _has_lost_its_node(member: Member) -> bool:
    running = member.machine.state is MachineState.RUNNING
    return running and member.step not in (*ARRIVING, Step.REMOVING)


def never_allowed(pod: Pod, pdb: PDB, verdict: Verdict) -> Wait:
    """For a PDB that `never_allows`. The drain still asks for the pod's eviction."""
    if pdb.trouble:
        why = f"Kubernetes cannot compute its status ({quoted(pdb.trouble)}). Fix the PDB"
    elif not pdb.expected:
        why = (
            "it expects no pods, because it sets no amount or its pods have no controller. Give "
            "it a whole number in minAvailable"
        )
    else:
        why = (
            f"it requires {pdb.desired} healthy pods of {pdb.expected}. If a controller moves the "
            "pod when its eviction is requested, look at that controller: the operator asks every "
            "5 s. Otherwise add a replica, or relax the PDB"
        )
        why = ". ".join(filter(None, [why, verdict.advice]))
    message = f"is under PodDisruptionBudget {pdb.key}, which can never allow an eviction: {why}"
    return Wait.blocked_by_pod(Reason.POD_DISRUPTION_BUDGET, pod, message, pdb)


def _held(pod: Pod) -> str:
    if pod.evict is None:
        return (
            f"is held by its annotation {pod.do_not_disrupt}. Let it finish, or annotate it "
            f'{names.EVICT_ANNOTATION}: "true"'
        )
    finish = "Let it finish, or remove" if pod.kind is not PodKind.DAEMON else "Remove"
    return (
        f'is held by its annotation {names.EVICT_ANNOTATION}, which is not "true". '
        f"{finish} the annotation"
    )
