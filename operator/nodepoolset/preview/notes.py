"""What is worth knowing but stops nothing. `plan --strict` does not fail on these."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from nodepoolset.api import names
from nodepoolset.preview.results import Note
from nodepoolset.preview.warnings import is_awaited, on_nodes
from nodepoolset.rollout.drain.pinned import is_pinned
from nodepoolset.rollout.drain.single_replicas import verdict_on
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.text import named, span
from nodepoolset.rollout.model.workload import Pod, PodKind
from nodepoolset.rollout.status.permissions import checks_without, unread_resources


def checks_that_are_off(forbidden: Collection[str]) -> Iterator[Note]:
    if resources := unread_resources(forbidden):
        message = (
            f"You may not list {resources} in the workload cluster, so this plan does not check: "
            f"{checks_without(forbidden)}. Ask for permission to list them in all namespaces"
        )
        yield Note(reason="ChecksOff", message=message)


def notes_on_pods(
    ctx: PlanContext, leaving: Collection[str], went_down: Collection[str]
) -> list[Note]:
    """`went_down` names the workloads that lost their last ready pod in the simulation.

    A workload gets one note of each kind, but each pod that a drain waits for gets its own.
    """
    notes: dict[tuple[str, str], Note] = {}
    seen: set[str] = set()
    pinned = defaultdict[str, list[Pod]](list)
    for pool, member in on_nodes(ctx, leaving):
        for pod in sorted(ctx.cluster.pods_to_drain(member.node_name), key=lambda pod: pod.key):
            owner = pod.workload or pod.key
            if is_awaited(pool, pod):
                notes["wait", pod.key] = _wait_for_job(pool, pod)
            elif pod.held or pod.kind is PodKind.DAEMON:
                continue
            elif pod.do_not_disrupt and pod.evict is None:
                notes.setdefault(("annotation", owner), _ignored_annotation(pod))
            if not (pod.workload and pod.healthy) or pod.runs_to_completion:
                continue
            if pool.in_place and is_pinned(ctx.cluster, pod):
                pinned[owner].append(pod)
            elif owner not in seen:
                seen.add(owner)
                verdict = verdict_on(ctx, pool, pod)
                why = _why_down(ctx.cluster, pool, pod, owner in went_down)
                if why and verdict.evicts:
                    why = ". ".join(filter(None, [why, verdict.advice]))
                    notes["downtime", owner] = _downtime(pod, why)
    for owner, pods in pinned.items():
        notes.setdefault(("downtime", owner), _pinned(ctx.cluster, pods, owner in went_down))
    return list(notes.values())


def _pinned(cluster: Cluster, pods: list[Pod], went_down: bool) -> Note:
    first, subject = pods[0], named("pod", [pod.key for pod in pods])
    if len(pods) == 1:
        why = f"{subject} can run only on node {first.node}, and is down while that is updated"
    else:
        why = f"{subject} can each run on only one node, and are down while it is updated"
    ready = (pod for pod in cluster.pods_of(first.workload) if pod.healthy)
    if went_down or all(pod.node == first.node for pod in ready):
        return _downtime(first, why)
    namespace, kind, name = first.workload.split("/", 2)
    return _note("Downtime", first, f"{kind} {namespace}/{name} will be short of replicas: {why}")


def _note(reason: str, pod: Pod, message: str) -> Note:
    return Note(
        reason=reason, message=message, node=pod.node, pod=pod.key, workload=pod.workload or None
    )


def _wait_for_job(pool: Pool, pod: Pod) -> Note:
    annotation = pod.do_not_disrupt if pod.evict is None else names.EVICT_ANNOTATION
    message = (
        f"The drain of node {pod.node} will wait for pod {pod.key} to finish, because of its "
        f"annotation {annotation}. After {span(pool.drain_rules.wait_for_jobs)} (waitForJobs) "
        "that is reported as PodHeld. The timeline leaves this wait out"
    )
    return _note("WaitForJob", pod, message)


def _ignored_annotation(pod: Pod) -> Note:
    message = (
        f"Pod {pod.key} will be evicted in spite of its annotation {pod.do_not_disrupt}, which "
        "counts only on pods that end by themselves. To hold its node, annotate it "
        f'{names.EVICT_ANNOTATION}: "false"'
    )
    return _note("AnnotationIgnored", pod, message)


def _downtime(pod: Pod, why: str) -> Note:
    namespace, kind, name = pod.workload.split("/", 2)
    return _note("Downtime", pod, f"{kind} {namespace}/{name} will have downtime: {why}")


def _why_down(cluster: Cluster, pool: Pool, pod: Pod, went_down: bool) -> str | None:
    pods = cluster.pods_of(pod.workload)
    if pod.gang and went_down:
        return "it is part of a gang, which restarts as a whole when its nodes are drained"
    if len(pods) == 1:
        return f"its only replica is on node {pod.node}. Add a replica and a PodDisruptionBudget"
    if not went_down and any(each.healthy and each.node != pod.node for each in pods):
        return None
    if sum(each.healthy for each in pods) == 1 and any(each.trouble for each in pods):
        return "it has only one ready replica, and the others do not start. Fix them first"
    if pdbs := cluster.pdbs_of(pod):
        if pdbs[0].desired and not went_down:
            return None
        return f"PodDisruptionBudget {pdbs[0].key} lets all of its replicas go. Tighten it"
    if not pool.drain_rules.protect_without_pdb:
        return "it has no PodDisruptionBudget, and protectWithoutPDB is off. Give it one"
    if went_down:
        return (
            "it has no PodDisruptionBudget, and no other replica will be ready within "
            "protectWithoutPDB. Give it one"
        )
    return None
