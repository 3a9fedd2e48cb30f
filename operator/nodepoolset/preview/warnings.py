"""What would block the rollout, or destroy something. `plan --strict` fails on these."""

from collections.abc import Collection, Iterator

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.spec import DeletionPolicy
from nodepoolset.api.status import Blocker
from nodepoolset.preview.in_place import updates_in_place
from nodepoolset.preview.replica import PROVIDER_POOL_LABELS
from nodepoolset.rollout.drain.preflight import Preflight, never_allowed
from nodepoolset.rollout.drain.single_replicas import verdict_on
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.text import named
from nodepoolset.rollout.model.workload import Pod


def certainly_leaving(ctx: PlanContext) -> set[str]:
    """A scale-down removes other nodes too, but only the simulation shows which."""
    return {
        member.node.name
        for pool, member in ctx.members()
        if member.node and not pool.observed.frozen
        if member.outdated or not pool.ledger.sizes.get(member.zone)
    }


def on_nodes(ctx: PlanContext, nodes: Collection[str]) -> Iterator[tuple[Pool, Member]]:
    return ((pool, member) for pool, member in ctx.members() if member.node_name in nodes)


def is_awaited(pool: Pool, pod: Pod) -> bool:
    """A drain waits for such a pod to finish, and does not count that as being blocked."""
    return pod.held and pod.runs_to_completion and pool.drain_rules.wait_for_jobs > 0


def preflight_blockers(ctx: PlanContext, leaving: Collection[str]) -> Iterator[Blocker]:
    """Checks every one of these nodes. A real rollout would stop at the first."""
    preflight = Preflight(ctx)
    for pool, member in on_nodes(ctx, leaving):
        if wait := preflight.node_blocker(pool, member):
            yield wait.as_blocker()
        for pod in ctx.cluster.pods_to_drain(member.node_name):
            if is_awaited(pool, pod):
                continue
            verdict = verdict_on(ctx, pool, pod)
            for pdb in ctx.cluster.pdbs_of(pod) if verdict.evicts else ():
                if pdb.never_allows and pdb.charges(pod):
                    yield never_allowed(pod, pdb, verdict).as_blocker()
            yield from (wait.as_blocker() for wait in preflight.blockers(pod, member))
            yield from _provider_pool_labels(pool, pod)


def _provider_pool_labels(pool: Pool, pod: Pod) -> Iterator[Blocker]:
    keys = {requirement.key for term in pod.placement.terms for requirement in term}
    changing = (
        [names.REVISION_LABEL] if pool.in_place or pool.observed.existing else PROVIDER_POOL_LABELS
    )
    for key in sorted(keys.intersection(changing)):
        message = (
            f"Pod {pod.key} selects the label {key}, whose value changes with each "
            f"revision. Select {names.POOL_LABEL} instead"
        )
        yield Blocker(reason="ProviderPoolLabel", message=message, node=pod.node, pod=pod.key)


def discarded_data(ctx: PlanContext, leaving: Collection[str]) -> Iterator[Blocker]:
    preflight = Preflight(ctx)
    for pool, member in on_nodes(ctx, leaving):
        discards = pool.drain_rules.discard_local_volumes and not pool.in_place
        if discards and (volumes := preflight.local_data(member)):
            claims = named("PersistentVolumeClaim", [volume.claim or "" for volume in volumes])
            message = (
                f"The data of {claims} on {named('local volume', [v.name for v in volumes])} will "
                f"be destroyed with node {member.node_name}, because drain.localVolumes is "
                "Discard. A pod that uses such a claim stays Pending until the claim is deleted. "
                "To keep the data, move it first, or set Block"
            )
            yield Blocker(reason="LocalVolumeDiscarded", message=message, node=member.node_name)


def dropped_pools(live: NodePoolSet | None, wanted: NodePoolSet) -> Iterator[Blocker]:
    kept = {pool.name for pool in wanted.spec.node_pools}
    noun = "nodes" if updates_in_place(wanted) else "machines"
    for pool in live.spec.node_pools if live else ():
        if pool.name not in kept:
            policy = pool.deletion_policy or wanted.spec.deletion_policy
            deleted = policy is DeletionPolicy.DELETE and not pool.existing
            fate = "be drained and deleted" if deleted else "keep running, but no longer be managed"
            message = (
                f"The file lacks pool {pool.name} of the live set, so its {noun} will "
                f"{fate}. If that is a mistake, list it again. A Kustomize merge patch replaces "
                "the whole list of pools, so use a JSON patch to change one"
            )
            yield Blocker(reason="PoolDropped", message=message)
