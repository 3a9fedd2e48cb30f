"""Removes one named Machine, in steps that can each be resumed after a crash.

If only the replicas are lowered, the MachineSet chooses which Machine to delete. If only the
Machine is deleted, the MachineSet replaces it. So the operator first deletes the Machine with a
pre-terminate hook that holds it. The MachineSet is now certain to choose that Machine, so the
operator lowers the replicas, and records a receipt in the same patch. Only then does it remove the
hook.
"""

from collections.abc import Awaitable, Callable

from nodepoolset.backends.cluster_api.late_nodes import still_in_use
from nodepoolset.backends.cluster_api.unit_client import UnitClient
from nodepoolset.backends.cluster_api.units import (
    HOOK,
    Unit,
    annotations_of,
    has_observed,
    is_deleting,
    name_of,
    new_conditions_of,
    old_conditions_of,
)
from nodepoolset.backends.documents import at
from nodepoolset.cluster.api import Json
from nodepoolset.errors import RetryAfter

__all__ = [
    "HOOK",
    "advance",
    "begin",
    "has_reached_the_hook",
    "is_held",
    "release",
    "release_abandoned",
    "settlement",
    "unmark",
    "was_left_marked",
]

# The operator has drained the node. Cluster API would drain it again, with no time limit.
_ALREADY_DRAINED = (
    "machine.cluster.x-k8s.io/exclude-node-draining",
    "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach",
)
_OURS = "nodepoolset"

Resize = Callable[[Unit, int, dict[str, object]], Awaitable[None]]


async def begin(client: UnitClient, machine: Json, *, drained: bool) -> None:
    """Cluster API cordons a Node only as a part of its drain, so it skips both or neither."""
    marks = dict.fromkeys([HOOK, *_ALREADY_DRAINED] if drained else [HOOK], _OURS)
    if not marks.items() <= annotations_of(machine).items():
        await _annotate(client, machine, dict(marks))
    options = {"preconditions": {"uid": machine["metadata"]["uid"]}}
    await client.api.delete(client.path("machines", name_of(machine)), options)


async def advance(client: UnitClient, unit: Unit, resize: Resize) -> None:
    """Takes the next step, if there is one, for the unit's Machines that have the hook."""
    hooked = list(filter(is_held, unit.machines))
    receipts = unit.tally.receipts
    due = [
        machine
        for machine in hooked
        if machine["metadata"]["uid"] not in receipts and unit.shrinks_with(machine)
        if has_reached_the_hook(machine)
    ]
    if due:
        by, receipts = settlement(unit, due)
        await resize(unit, by, {"receipts": receipts})
        return
    paid = [machine for machine in hooked if machine["metadata"]["uid"] in receipts]
    # Each kind has its own cache, so the MachineSets may be older than the MachineDeployment.
    if paid and _sets_have_shrunk(unit) and _sets_have_shrunk(await client.unit_of(unit.owner)):
        await release(client, paid)


def settlement(unit: Unit, due: list[Json]) -> tuple[int, list[str]]:
    """The change of the replicas for these held Machines, and the receipts to store with it."""
    alive = {machine["metadata"]["uid"] for machine in unit.machines}
    kept = [uid for uid in unit.tally.receipts if uid in alive]
    # Someone else may have lowered the replicas for these Machines already.
    counted = alive.difference(kept) - {
        m["metadata"]["uid"] for m in unit.machines if is_deleting(m) and not is_held(m)
    }
    excess = max(len(counted) - unit.replicas, 0)
    return -max(len(due) - excess, 0), kept + [machine["metadata"]["uid"] for machine in due]


def was_left_marked(machine: Json) -> bool:
    """A removal has put the hook on it, and has not deleted it."""
    return HOOK in annotations_of(machine) and not is_deleting(machine)


async def unmark(client: UnitClient, machine: Json) -> None:
    ours = [key for key in _ALREADY_DRAINED if annotations_of(machine).get(key) == _OURS]
    await _annotate(client, machine, dict.fromkeys([HOOK, *ours]))


async def release_abandoned(client: UnitClient) -> None:
    """A MachineDeployment that is being deleted no longer scales, and waits for its Machines."""
    for machine in filter(is_held, client.abandoned_machines()):
        await _annotate(client, machine, {HOOK: None})


def is_held(machine: Json) -> bool:
    return HOOK in annotations_of(machine) and is_deleting(machine)


def has_reached_the_hook(machine: Json) -> bool:
    """Cluster API before 1.9 has only the second condition."""
    return bool(
        at(new_conditions_of(machine), "Deleting.reason") == "WaitingForPreTerminateHook"
        or at(old_conditions_of(machine), "PreTerminateDeleteHookSucceeded.status") == "False"
    )


def _sets_have_shrunk(unit: Unit) -> bool:
    """Until it has seen the lower replicas, the MachineDeployment may still pass on higher ones."""
    if unit.deployment is None or not all(map(has_observed, (unit.deployment, *unit.sets))):
        return False
    in_sets = sum(each["spec"].get("replicas", 0) for each in unit.sets)
    return bool(max(in_sets, unit.deployment["spec"].get("replicas", 0)) <= unit.replicas)


async def release(client: UnitClient, machines: list[Json]) -> None:
    undrained = [m for m in machines if annotations_of(m).get(_ALREADY_DRAINED[0]) != _OURS]
    in_use = await still_in_use(client.workload, undrained)
    for machine in machines:
        if name_of(machine) not in in_use:
            await _annotate(client, machine, {HOOK: None})
    if in_use:
        raise RetryAfter(min(in_use.values()))


async def _annotate(client: UnitClient, machine: Json, annotations: dict[str, str | None]) -> None:
    await client.patch_if_unchanged(
        client.path("machines"), machine, {"metadata": {"annotations": annotations}}
    )
