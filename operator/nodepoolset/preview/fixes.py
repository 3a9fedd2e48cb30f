"""What a user would do about each blocker, so that the timeline can go on past it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from nodepoolset.api.status import Blocker, Reason
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.workload import PDB, Pod, PodKind
from nodepoolset.simulation.apps import PDBSpec

_POD_REASONS = (Reason.POD_HELD, Reason.POD_UNMANAGED, Reason.POD_WOULD_NOT_FIT)
FIXABLE = (
    *_POD_REASONS,
    *(Reason.LOCAL_VOLUME, Reason.MULTIPLE_BUDGETS, Reason.POD_DISRUPTION_BUDGET),
    Reason.UPDATE_FAILED,
)


@dataclass(slots=True)
class Fixes:
    """How the simulated cluster differs from the real one. Objects are named by their keys."""

    deleted_pods: set[str] = field(default_factory=set)
    released_pods: set[str] = field(default_factory=set)
    relaxed_pdbs: set[str] = field(default_factory=set)
    deleted_pdbs: set[str] = field(default_factory=set)
    deleted_volumes: set[str] = field(default_factory=set)
    answered_updates: dict[str, str] = field(default_factory=dict)
    """For each node whose update has failed, the field of `Node` that gets the attempt's token."""

    def apply_to_pods(self, pods: Iterable[Pod]) -> list[Pod]:
        return [
            replace(pod, evict=None) if pod.key in self.released_pods else pod
            for pod in pods
            if pod.key not in self.deleted_pods
        ]

    def apply_to_pdbs(self, rules: Iterable[PDBSpec]) -> list[PDBSpec]:
        by_key = {f"{rule.namespace}/{rule.name}": rule for rule in rules}
        for key in self.relaxed_pdbs:
            by_key[key] = replace(by_key[key], min_available=None, max_unavailable=1)
        return [rule for key, rule in by_key.items() if key not in self.deleted_pdbs]


def fixes_for(ctx: PlanContext, blockers: Iterable[Blocker], leaving: Iterable[str]) -> Fixes:
    """The nodes in `leaving` finish their held Jobs and, if replaced, lose their local volumes."""
    cluster = ctx.cluster
    fixes, pods = Fixes(), {pod.key: pod for pod in cluster.pods.values()}
    nodes, failed = set(leaving), set[str | None]()
    for blocker in blockers:
        pod, pdb = pods.get(blocker.pod or ""), cluster.pdbs.get(blocker.pdb or "")
        if blocker.reason == Reason.LOCAL_VOLUME and blocker.node:
            nodes.add(blocker.node)
        elif blocker.reason == Reason.POD_DISRUPTION_BUDGET and pdb and pdb.never_allows:
            managed = pod is not None and pod.kind is PodKind.MANAGED
            (fixes.relaxed_pdbs if managed else fixes.deleted_pdbs).add(pdb.key)
        elif blocker.reason == Reason.UPDATE_FAILED:
            failed.add(blocker.node)
        elif blocker.reason == Reason.MULTIPLE_BUDGETS and pod:
            fixes.deleted_pdbs.update(sorted(_keys(cluster.pdbs_of(pod)))[1:])
        elif blocker.reason == Reason.POD_HELD and pod and not pod.runs_to_completion:
            fixes.released_pods.update(each.key for each in cluster.pods_of(pod.workload) or [pod])
        elif blocker.reason in _POD_REASONS and pod:
            _delete(fixes, cluster, pod)
    for pool, member in ctx.members():
        if member.update and member.name in failed:
            may_retry = not (pool.observed.frozen or member.deselected)
            fixes.answered_updates[member.name] = "retry_update" if may_retry else "accept_update"
        if (node := member.node) is None or node.name not in nodes:
            continue
        residents = cluster.pods_to_drain(node.name)
        local = cluster.volumes.local_to(node.name, node.labels, residents, member.group.labels)
        fixes.deleted_volumes.update(volume.name for volume in local if not pool.in_place)
        for pod in (each for each in residents if each.held and each.runs_to_completion):
            _delete(fixes, cluster, pod)
    return fixes


def _delete(fixes: Fixes, cluster: Cluster, pod: Pod) -> None:
    """Its PDBs go too, since they would wait for it for ever."""
    fixes.deleted_pods.add(pod.key)
    fixes.deleted_pdbs.update(_keys(cluster.pdbs_of(pod)))


def _keys(pdbs: Iterable[PDB]) -> list[str]:
    return [pdb.key for pdb in pdbs]
