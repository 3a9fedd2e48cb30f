"""The size of a group's machines, for a SurgeQuota, from what the cluster autoscaler reads."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

import structlog
from kubernetes.utils.quantity import parse_quantity

from nodepoolset.backends.cluster_api.infrastructure import machine_type_in
from nodepoolset.backends.cluster_api.templates import Templates
from nodepoolset.backends.cluster_api.unit_client import UnitClient, as_provider_call
from nodepoolset.backends.cluster_api.units import Unit, annotations_of
from nodepoolset.backends.documents import at
from nodepoolset.backends.protocol import NO_GPUS, Context, Failed, Group, Inventory, Json
from nodepoolset.backends.sizes import ASK_AGAIN_AFTER, Size, largest

log = structlog.get_logger()

CAPACITY_COMES_WITHIN = 15.0
"""A provider fills in a template's status.capacity soon after its creation, or never."""
_LOOK_AGAIN_AFTER = 1.0
_AUTOSCALER = "capacity.cluster-autoscaler.kubernetes.io"
_OPENSHIFT = "machine.openshift.io"


@dataclass(frozen=True, slots=True)
class Description:
    """What one object says about a machine."""

    size: Size = field(default_factory=dict)
    machine_type: str | None = None
    awaited: bool = False
    """The size is missing, but may be about to come."""


def amounts_in(quantities: Mapping[str, object]) -> dict[str, float]:
    """Users write some of these, so one that is no quantity is left out."""
    amounts = {}
    for name, quantity in quantities.items():
        with suppress(ValueError, ArithmeticError):
            if 0 <= (amount := float(parse_quantity(str(quantity)))) < float("inf"):
                amounts[name] = amount
    return amounts


def annotated_sizes(marks: Mapping[str, str]) -> list[Size]:
    """A count of GPUs with no type could be of either maker."""
    gpus, kind = marks.get(f"{_AUTOSCALER}/gpu-count"), marks.get(f"{_AUTOSCALER}/gpu-type")
    upstream = {name: marks.get(f"{_AUTOSCALER}/{name}") for name in ("cpu", "memory")}
    openshift = {
        "cpu": marks.get(f"{_OPENSHIFT}/vCPU"),
        "memory": f"{marks.get(f'{_OPENSHIFT}/memoryMb')}Mi",
    }
    return [
        amounts_in(upstream | dict.fromkeys([kind] if kind else NO_GPUS, gpus)),
        amounts_in(openshift | dict.fromkeys(NO_GPUS, marks.get(f"{_OPENSHIFT}/GPU"))),
    ]


class Sizes:
    def __init__(
        self,
        context: Context,
        client: UnitClient,
        in_owner: Callable[[Json], Description] = lambda owner: Description(),
    ) -> None:
        self._context, self._client, self._in_owner = context, client, in_owner
        self._templates = Templates(context.api, client.layout.machine_namespace, "infrastructure")
        self._known: dict[tuple[str, str], tuple[float, Description]] = {}
        """By a template's kind and name: when to read it again, and what it said."""
        self._units: tuple[tuple[Group, ...], dict[str, list[Unit]]] = ((), {})
        self._has_warned = False

    async def added_to(self, inventory: Inventory) -> Inventory:
        """Call it in the step that took the inventory, so that both see the same caches."""
        if not self._context.needs_sizes:
            return inventory
        units, now = self._units_of(inventory.groups), time.monotonic()
        self._known = {key: each for key, each in self._known.items() if now < each[0]}
        groups = [await self._sized(group, units[group.name]) for group in inventory.groups]
        return replace(inventory, groups=tuple(groups))

    def _units_of(self, groups: tuple[Group, ...]) -> dict[str, list[Unit]]:
        if groups is not self._units[0]:
            made = defaultdict[str, list[Unit]](list)
            for unit in self._client.cached():
                made[unit.record.name].append(unit)
            existing = {unit.name: [unit] for unit in self._client.cached_existing()}
            self._units = (groups, existing | made)
        return self._units[1]

    async def _sized(self, group: Group, units: list[Unit]) -> Group:
        zones = [await self._describe(unit) for unit in units]
        types = frozenset(each.machine_type for each in zones if each.machine_type)
        hold = group.hold
        # Otherwise the old nodes would stand in for a machine that may be larger.
        if any(each.awaited and not (each.size or each.machine_type) for each in zones):
            hold = hold or f"the provider to report the capacity of the machines of {group.name}"
        size = largest([each.size for each in zones])
        return replace(group, machine_size=size, machine_types=types, hold=hold)

    async def _describe(self, unit: Unit) -> Description:
        """The autoscaler prefers an annotation, but one may be stale. So the larger counts."""
        owner, template = self._in_owner(unit.owner), await self._template_of(unit)
        size: dict[str, float] = {}
        for each in (owner.size, template.size, *annotated_sizes(annotations_of(unit.deployment))):
            size |= {name: max(amount, size.get(name, 0)) for name, amount in each.items()}
        return Description(size, owner.machine_type or template.machine_type, template.awaited)

    async def _template_of(self, unit: Unit) -> Description:
        if not (reference := at(unit.deployment, "spec.template.spec.infrastructureRef")):
            return Description()
        if (key := (reference["kind"], reference["name"])) not in self._known:
            if (found := await self._read(*key)) is None:
                return Description()
            lasts = _LOOK_AGAIN_AFTER if found.awaited else ASK_AGAIN_AFTER
            self._known[key] = (time.monotonic() + lasts, found)
            if found.awaited:  # templates are not watched
                asyncio.get_running_loop().call_later(lasts + 0.1, self._context.wake)
        return self._known[key][1]

    async def _read(self, kind: str, name: str) -> Description | None:
        """None if there is no such template yet."""
        try:
            with as_provider_call():
                template = await self._templates.find(kind, name)
        except Failed as error:
            if not self._has_warned:
                log.warning("Cannot read a machine template's capacity", cause=error.message)
            self._has_warned = True
            return Description()
        if template is None:
            return None
        size = amounts_in(at(template, "status.capacity") or {})
        created = datetime.fromisoformat(template["metadata"]["creationTimestamp"]).timestamp()
        is_new = time.time() < created + CAPACITY_COMES_WITHIN
        return Description(size, machine_type_in(template), awaited=is_new and not size)
