"""Makes the simulation take up the updates in place that the live set has under way."""

from collections.abc import Iterator
from dataclasses import replace

from nodepoolset.api import names
from nodepoolset.api.in_place import Update, UpdateState
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.status import Step, Ticket
from nodepoolset.cluster.api import Json
from nodepoolset.preview.fixes import Fixes
from nodepoolset.rollout.model.actions import CreateJob
from nodepoolset.rollout.model.in_place import JOB_POINT, has_rebooted, job_of
from nodepoolset.rollout.model.workload import Node
from nodepoolset.simulation.updates import Script
from nodepoolset.simulation.world import World

_CORDON_TAINT = "node.kubernetes.io/unschedulable"
_DOWN_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def tickets_of(resource: NodePoolSet | None) -> Iterator[Ticket]:
    for pool in resource.status.pools if resource else ():
        yield from pool.ledger.tickets if pool.ledger else ()


def is_update_pod(item: Json) -> bool:
    """A simulated Job has no pod, and a copy of the real one would never end."""
    return bool(item["metadata"].get("labels", {}).get(names.HOOK_LABEL) == JOB_POINT)


def without_passing_taints(node: Node) -> Node:
    """Kubernetes removes these when an update ends, but the simulation has no node controller."""
    if not (node.marks and node.in_place and node.marks.drain_since):
        return node
    passing = (_CORDON_TAINT, *(_DOWN_TAINTS if node.in_place.attempt else ()))
    return replace(node, taints=frozenset(t for t in node.taints if t.key not in passing))


def with_fresh_timeout(ticket: Ticket, now: float) -> Ticket:
    """The assumed times must not fail an update that has not failed."""
    if ticket.update is None or _has_failed(ticket.update, now):
        return ticket
    update = ticket.update.model_copy(update={"began": now, "failure": None})
    return ticket.model_copy(update={"update": update})


def _has_failed(update: Update, now: float) -> bool:
    awaits_node = update.state in (UpdateState.REBOOTING, UpdateState.VERIFYING)
    overdue = awaits_node and update.began + update.attempt.timeout <= now
    return overdue or update.state is UpdateState.FAILED


def take_up_updates(world: World, live: NodePoolSet, fixes: Fixes) -> None:
    plane, updates, now = world.plane, world.updates, world.agenda.now
    for ticket in (each for each in tickets_of(live) if each.step is Step.UPDATING):
        node, update = plane.cluster.nodes.get(ticket.node or ""), ticket.update
        if node is None or update is None:
            continue
        attempt = update.attempt
        if _has_failed(update, now):
            if request := fixes.answered_updates.get(node.name):
                plane.change_node(node.name, **{request: attempt.token})
                if not node.ready:
                    updates.reboot(node.name, 0)
            continue
        reboots = attempt.boot_id is not None and not has_rebooted(node, attempt)
        reboot_time = min(updates.reboot_time, attempt.timeout / 3)
        if update.state is UpdateState.RUNNING:
            left = max(update.began + updates.update_time - now, 0) if node.ready else 0
            script = Script(
                takes=min(left, attempt.timeout / 3),
                reboot_takes=reboot_time if reboots or not node.ready else None,
                reboots_after=0,
            )
            job = CreateJob(
                job=job_of(attempt),
                cron_job=attempt.job,
                point=JOB_POINT,
                env={"VERSION": attempt.version or ""},
                timeout=attempt.timeout,
                node=node.name,
                on_node=True,
            )
            plane.jobs.take_over(job, live.metadata.key, *updates.run(job, script))
        elif update.state is not UpdateState.CREATING:
            takes = reboot_time if reboots or not node.ready else 0
            updates.reboot(node.name, takes, attempt.version)
