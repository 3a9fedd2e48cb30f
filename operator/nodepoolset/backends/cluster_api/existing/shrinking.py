"""Lowers an existing MachineDeployment's replicas for the Machines that the operator has deleted.

Under OnDelete, lower replicas shrink the oldest MachineSet, whichever one the deleted Machine is
in. So the operator leaves the MachineDeployment nothing to shrink. While the hook holds a Machine:

1. It lowers the replicas of that Machine's own MachineSet, which is certain to choose it. The
   MachineDeployment does not give the free replica away, because it still counts the Machine.
2. It waits until the MachineDeployment's controller has seen that. The controller writes the
   replicas of MachineSets with no precondition, so an earlier reconcile could still undo step 1.
   It also copies the MachineDeployment's annotations to a MachineSet, one reconcile at a time. So
   once a new annotation has been copied, all earlier reconciles have ended.
3. It lowers the MachineDeployment's replicas, and records a receipt in the same patch.
4. Once the controller has seen those replicas, it removes the hook.

Each step is chosen from what the API server holds, so a crash between any two loses nothing.
"""

from collections import Counter

from nodepoolset.api import names
from nodepoolset.backends.cluster_api import removal
from nodepoolset.backends.cluster_api.existing.deployment import Deployment
from nodepoolset.backends.cluster_api.unit_client import UnitClient
from nodepoolset.backends.cluster_api.units import (
    TALLY,
    annotations_of,
    has_observed,
    name_of,
    set_of,
)
from nodepoolset.backends.documents import at
from nodepoolset.cluster.api import Json
from nodepoolset.rollout.model.revision import digest

BARRIER = f"{names.GROUP}/machine-sets"


async def advance(client: UnitClient, unit: Deployment) -> None:
    """Takes the next step, if there is one. `unit` must come from the API server, not a cache."""
    held = list(filter(removal.is_held, unit.machines))
    paid = [each for each in held if each["metadata"]["uid"] in unit.tally.receipts]
    due = [each for each in held if each not in paid and removal.has_reached_the_hook(each)]
    free = paid if has_observed(unit.owner) else []
    if unit.why_fixed or unit.refusal:  # The replicas stay, so Cluster API replaces the Machine.
        free += due
    elif due and not unit.hold:
        await _shrink(client, unit, due)
    await removal.release(client, free)


async def _shrink(client: UnitClient, unit: Deployment, due: list[Json]) -> None:
    if not all(map(has_observed, (unit.owner, *unit.sets))):
        return
    sizes, leaving = Counter(map(set_of, unit.machines)), Counter(map(set_of, due))
    for each in unit.sets:
        size, rest = sizes[name_of(each)], sizes[name_of(each)] - leaving[name_of(each)]
        # A MachineSet that lacks a Machine may be creating it now, and would then delete two.
        if rest < _replicas_of(each) <= size:
            patch = {"spec": {"replicas": rest}}
            await client.patch_if_unchanged(client.path("machinesets"), each, patch)
            return
    by, receipts = removal.settlement(unit, due)
    if not _would_leave_its_sets_alone(unit, sizes, unit.replicas + by):
        return
    barrier = digest(
        {each["metadata"]["uid"]: each["metadata"]["generation"] for each in unit.sets}
    )
    if annotations_of(unit.owner).get(BARRIER) != barrier:
        await client.change_owner(unit, {"metadata": {"annotations": {BARRIER: barrier}}})
    elif any(annotations_of(each).get(BARRIER) == barrier for each in unit.sets):
        tally = unit.tally.model_copy(update={"receipts": receipts}).model_dump_json()
        marks = {"annotations": {TALLY: tally, BARRIER: None}}
        await client.change_owner(
            unit, {"metadata": marks, "spec": {"replicas": unit.replicas + by}}
        )


def _would_leave_its_sets_alone(unit: Deployment, sizes: Counter[str | None], wanted: int) -> bool:
    """It is not about to grow a MachineSet, and with the wanted replicas it would shrink none."""
    if any((at(each, "status.replicas") or 0) != sizes[name_of(each)] for each in unit.sets):
        return False
    counted = sum(max(_replicas_of(each), sizes[name_of(each)]) for each in unit.sets)
    return counted >= unit.replicas and sum(map(_replicas_of, unit.sets)) <= wanted


def _replicas_of(machine_set: Json) -> int:
    return int(machine_set["spec"].get("replicas", 0))
