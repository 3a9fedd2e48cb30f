"""The backend protocol on Cluster API's Machines. Subclasses define which object owns them."""

import asyncio
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import ClassVar
from urllib.parse import quote
from weakref import WeakValueDictionary

import structlog

from nodepoolset.api import names
from nodepoolset.api.status import Reason
from nodepoolset.backends.cluster_api import growth, removal
from nodepoolset.backends.cluster_api.inventory import inventory_of
from nodepoolset.backends.cluster_api.served import why_unsupported
from nodepoolset.backends.cluster_api.unit_client import Layout, UnitClient, as_provider_call
from nodepoolset.backends.cluster_api.units import (
    DELETING,
    RECORD,
    Record,
    Unit,
    claim_on,
    is_deleting,
    is_paused,
    name_of,
    split,
)
from nodepoolset.backends.documents import merged
from nodepoolset.backends.protocol import Backend, ConfigT, Context
from nodepoolset.cluster.api import ApiError, Json, path, tolerating
from nodepoolset.cluster.shared_watch import SharedWatch
from nodepoolset.cluster.watch import Watch
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.provider import (
    ANY_ZONE,
    Bounds,
    Group,
    GroupSpec,
    Inventory,
    Machine,
    MachineState,
    Template,
)
from nodepoolset.rollout.model.revision import digest

log = structlog.get_logger()

_RETRY_AFTER = 1.0


class MachineBackend(Backend[ConfigT]):
    zones_are_fixed: ClassVar[bool] = False

    def __init__(
        self, context: Context, config: ConfigT, layout: Layout, cluster: tuple[str, str, str]
    ) -> None:
        """`cluster` is the API, plural and name of the cluster object that the machines join."""
        super().__init__(context, config)
        self.client = UnitClient(context, layout)
        api, plural, self.cluster_name = cluster
        self._clusters_at = path(api, plural, namespace=context.namespace)
        self._by_name = f"metadata.name={self.cluster_name}"
        self._clusters = Watch(
            self.client.api, self._clusters_at, dict, fieldSelector=self._by_name
        )
        self._watches: list[Watch[Json] | SharedWatch[Json]] = [self.client.owners, self._clusters]
        self._watches += self.client.shared
        self._inventory: Inventory | None = None
        self._locks = WeakValueDictionary[str, asyncio.Lock]()

    @abstractmethod
    async def new_owners(self, group: GroupSpec, template: Template) -> dict[str, Json]:
        """For each zone, the object to create, with no replicas."""

    @abstractmethod
    async def settings_patch(
        self, unit: Unit, record: Record, bounds: Bounds | None, smallest: int
    ) -> Json:
        """The patch that gives the owner the record's labels and taints, and these bounds.

        `smallest` is the smaller of the unit's current size and the size that it is about to have.
        """

    @abstractmethod
    async def control_plane_version(self) -> str | None: ...

    def copy_for(self, unit: Unit, name: str, zone: str) -> Json:
        """A copy of the unit's owner for another zone. Required unless `zones_are_fixed`."""
        raise NotImplementedError

    def hold_on(self, unit: Unit) -> str | None:
        """Why the provider would not act on a change of replicas now."""
        return None

    def why_cannot_create(self, unit: Unit) -> str | None:
        """Why the provider cannot create Machines for this unit."""
        return None

    def would_be_clamped(self, unit: Unit, size: int) -> bool:
        return False

    async def check_scaler(self, unit: Unit) -> None:
        """Raises RetryAfter if the unit's scaler no longer decides its size."""

    async def clean_up(self, unit: Unit) -> None:
        """Deletes the other objects that were created for the unit's group."""

    @property
    def cluster(self) -> Json:
        if found := next(iter(self._clusters.items.values()), None):
            return found
        message = f"spec.backend.config.clusterName: there is no cluster {self.cluster_name}"
        raise Failed(Reason.INVALID_SPEC, f"{message} in this namespace; fix the name")

    async def run(self) -> None:
        changed = asyncio.Event()

        def on_change(before: Json | None, after: Json | None) -> None:
            self._inventory = None
            changed.set()
            self.context.wake()

        def on_shared_change(before: Json | None, after: Json | None) -> None:
            items = [each for each in (before, after) if each]
            if not items or any(map(self.client.concerns, items)):
                on_change(before, after)

        async with asyncio.TaskGroup() as tasks:
            for watch in self._watches:
                watch.listeners.append(
                    on_shared_change if watch in self.client.shared else on_change
                )
                tasks.create_task(watch.run())
            while True:
                await changed.wait()
                changed.clear()
                if all(watch.current for watch in self._watches) and not await self._sync_units():
                    asyncio.get_running_loop().call_later(_RETRY_AFTER, changed.set)

    async def _sync_units(self) -> bool:
        """Records which token each new Machine belongs to, and advances removals.

        Returns False if something must be retried.
        """
        done = True
        for step in self.sync_steps():
            try:
                await step()
            except (ApiError, RetryAfter) as error:
                log.debug("Will try again", cause=error.message)
                done = False
        return done

    def sync_steps(self) -> list[Callable[[], Awaitable[None]]]:
        steps = [partial(self._sync_unit, unit) for unit in self.client.cached()]
        return [*steps, partial(removal.release_abandoned, self.client)]

    async def _sync_unit(self, unit: Unit) -> None:
        if not await growth.record_arrivals(self.client, unit):
            await removal.advance(self.client, unit, self._resize)

    async def observe(self) -> Inventory:
        if outage := next((watch.outage for watch in self._watches if watch.outage), None):
            raise RetryAfter(outage.cause)
        if not all(watch.current for watch in self._watches):
            raise RetryAfter("the Machines have not been read yet")
        version = await self.control_plane_version()
        with as_provider_call():
            unsupported = why_unsupported(await self.client.api.versions())
        self._inventory = self._inventory or self.take_inventory()
        return replace(
            self._inventory, control_plane_version=version, unsupported_version=unsupported
        )

    def take_inventory(self) -> Inventory:
        return inventory_of(self.client.cached(), self._group_of)

    def _group_of(self, units: list[Unit]) -> Group:
        record = units[-1].record
        machines = [
            m for u in units for m in u.as_machines(u.record.zone, self.why_cannot_create(u))
        ]
        # Only a complete group gets machines. If it has machines and no head unit, someone has
        # deleted the head.
        broken = any(unit.deleting for unit in units) or bool(machines and not record.head)
        ending = f"the deletion of {self._cluster_title}" if is_deleting(self.cluster) else None
        return Group(
            name=record.name,
            pool=record.pool,
            revision=record.revision,
            labels=record.labels,
            taints=frozenset(record.taints),
            zones=tuple(record.zones),
            zones_are_fixed=self.zones_are_fixed,
            bounds=record.bounds,
            superseded=any(m.drifted for m in machines) or broken,
            hold=ending or next(filter(None, map(self.hold_on, units)), None),
            machines=tuple(machines),
        )

    @property
    def _cluster_title(self) -> str:
        return f"{self.cluster['kind']} {self.cluster_name}"

    async def _why_closed(self) -> str | None:
        """Why nothing may be created now. The cache could show a deletion after its effects."""
        match await self.client.api.items(self._clusters_at, fieldSelector=self._by_name):
            case [cluster] if cluster["apiVersion"] != self.cluster["apiVersion"]:
                raise RetryAfter("Cluster API has only just been upgraded")
            case [cluster] if not is_deleting(cluster):
                paused = is_paused(cluster)
                return f"{self._cluster_title} is paused; unpause it" if paused else None
            case _:
                return f"{self._cluster_title} is being deleted; delete this NodePoolSet too"

    def _settings_of(self, group: str) -> asyncio.Lock:
        """A resize applies the head's record to every zone. That would undo half of an `ensure`."""
        return self._locks.setdefault(group, asyncio.Lock())

    async def ensure(self, group: GroupSpec) -> None:
        async with self._settings_of(group.name):
            await self._ensure(group)

    async def _ensure(self, group: GroupSpec) -> None:
        with as_provider_call():
            units = await self.client.read(group.name)
            if reason := await self._why_closed():
                raise Failed(Reason.PROVIDER_ERROR, reason)
            if not any(unit.record.head or unit.machines for unit in units):
                if any(is_deleting(unit.owner) for unit in units):
                    raise RetryAfter(f"an earlier group {group.name} is still being deleted")
                if group.adopt:
                    await self._adopt(group)
                elif group.template:
                    await self._create_group(group, group.template)
                return
            for zone in sorted(set(group.zones) - {unit.record.zone for unit in units}):
                owner = self.copy_for(units[-1], unit_name(group.name, zone), zone)
                await self._create(owner, Record.of(group, zone, head=False))
            await self._apply_settings(await self.client.read(group.name), group)

    async def _create_group(self, group: GroupSpec, template: Template) -> None:
        owners = await self.new_owners(group, template)
        # Some units may exist already, with other zones or another head in their records.
        by_zone = {unit.record.zone: unit for unit in await self.client.read(group.name)}
        for zone, owner in owners.items():
            record = Record.of(group, zone, head=zone == group.zones[-1])
            if zone not in by_zone:
                await self._create(owner, record)
            elif by_zone[zone].record != record:
                await self.client.change_owner(by_zone[zone], self._ownership_patch(record))

    async def _create(self, owner: Json, record: Record) -> None:
        with tolerating(HTTPStatus.CONFLICT):
            await self.client.api.create(
                self.client.layout.owners, merged(owner, self._ownership_patch(record))
            )

    def _ownership_patch(self, record: Record) -> Json:
        marks = {"annotations": {RECORD: record.model_dump_json()}}
        return {"metadata": marks | {"labels": {names.SET_LABEL: self.context.name}}}

    async def find_unowned(self, name: str) -> Unit | None:
        """Raises Failed if the operator must not take it over."""
        owner = await self.client.api.find(f"{self.client.layout.owners}/{quote(name, safe='')}")
        if owner and (other := owner["metadata"].get("labels", {}).get(names.SET_LABEL)):
            if other == self.context.name:
                raise RetryAfter(f"{name} already belongs to this set, perhaps in another pool")
            raise Failed.owned(name, f"NodePoolSet {self.context.namespace}/{other}")
        if claim := claim_on(owner):
            raise Failed.owned(name, f"NodePoolSet {self.context.namespace}/{claim.set}")
        return await self.client.unit_of(owner) if owner else None

    @abstractmethod
    def adoption_patch(self, unit: Unit) -> Json:
        """The patch that stops the provider from replacing the unit's Machines by itself."""

    async def _adopt(self, group: GroupSpec) -> None:
        if unit := await self.find_unowned(group.name):
            mark = self._ownership_patch(Record.of(group, group.zones[0], head=True))
            await self.client.change_owner(unit, mark | self.adoption_patch(unit))

    async def _apply_settings(
        self, units: list[Unit], group: GroupSpec, resized: dict[str, int] | None = None
    ) -> bool:
        """Returns whether it patched anything. `resized` has the units' upcoming sizes."""
        active = [unit for unit in units if unit.record.zone in group.zones]
        sizes = {unit.name: unit.replicas for unit in units} | (resized or {})
        shares = split(group.bounds, [sizes[unit.name] for unit in active]) if group.bounds else []
        bounds = {unit.name: share for unit, share in zip(active, shares, strict=False)}
        wrote = False
        for unit in units:
            record, share = (
                Record.of(group, unit.record.zone, head=unit.record.head),
                bounds.get(unit.name),
            )
            if share:
                share = Bounds(min(share.least, unit.replicas), max(share.most, unit.replicas))
            smallest = min(unit.replicas, sizes[unit.name])
            patch = await self.settings_patch(
                unit, record, share if share and share.most else None, smallest
            )
            marks = patch.get("metadata", {}).get("annotations", {})
            patch["metadata"] = {"annotations": marks | {RECORD: record.model_dump_json()}}
            if merged(unit.owner, patch) != merged(unit.owner):
                await self.client.change_owner(unit, patch)
                wrote = True
        return wrote

    async def _resize(self, unit: Unit, by: int, changes: dict[str, object]) -> None:
        """Widens the autoscaler's bounds first, so that the new size is not clamped to them."""
        size = unit.replicas + by
        async with self._settings_of(unit.record.name):
            await self.check_scaler(unit)
            if by and unit.record.bounds:
                units = await self.client.read(unit.record.name)
                if await self._apply_settings(units, units[-1].record.as_spec(), {unit.name: size}):
                    raise RetryAfter("the autoscaler's bounds are being widened", 0.25)
            if self.would_be_clamped(unit, size):
                raise RetryAfter("the autoscaler's bounds have not taken effect yet", 0.25)
            await self.client.scale(unit, by, unit.tally.model_copy(update=changes))

    async def grow(self, group: str, zone: str, tokens: Sequence[str]) -> None:
        with as_provider_call():
            unit = next((u for u in await self.client.read(group) if u.record.zone == zone), None)
            if unit is None:
                raise Failed(Reason.PROVIDER_ERROR, f"group {group} is not in zone {zone}")
            if new := growth.new_tokens(unit, tokens):
                if reason := await self._why_closed():
                    raise RetryAfter(reason)
                if unit.deleting:
                    raise RetryAfter(f"{unit.name} is being deleted")
                await self._resize(unit, len(new), growth.request(unit, new))

    async def remove(self, group: str, machine: Machine) -> None:
        with as_provider_call():
            for unit in await self.client.read(group):
                if unit.record.zone == machine.zone:
                    await self._remove_from(unit, machine)

    async def _remove_from(self, unit: Unit, machine: Machine) -> None:
        if machine.id not in [each.id for each in unit.as_machines(machine.zone)]:
            return
        if hold := self.hold_on(unit):
            raise RetryAfter(f"waiting for {hold}")
        real = next((each for each in unit.machines if name_of(each) == machine.id), None)
        if not (real and is_deleting(real)) and not unit.shrinks_with(real):
            raise RetryAfter("the Machines of an older MachineSet must be removed first")
        if real is None:
            if machine.token in unit.arrivals or not unit.unfilled:
                raise RetryAfter("its Machine has only just been created")
            # If its Machine is already on the way, the MachineSet could delete another instead.
            if unit.deployment and not (unit.obstacle or self.why_cannot_create(unit)):
                raise RetryAfter("Cluster API has yet to create the Machine, or to say why not", 1)
            asked = [token for token in unit.tally.asked if token != machine.token]
            await self._resize(unit, -1, {"asked": asked})
        elif real["spec"].get("providerID") != machine.provider_id:
            raise RetryAfter(f"Machine {machine.id} has only just started")
        elif not is_deleting(real):
            await removal.begin(self.client, real, drained=machine.state is MachineState.RUNNING)

    async def delete(self, group: str) -> None:
        with as_provider_call():
            units = await self.client.read(group)
            if any(unit.machines or unit.replicas for unit in units):
                raise RetryAfter(f"group {group} is not empty")
            if any(unit.lags and not self.why_cannot_create(unit) for unit in units):
                raise RetryAfter(f"a MachineDeployment of group {group} has yet to scale to 0", 1)
            if units and not units[-1].deleting:
                # Mark the group first, so that after a crash a revert does not reuse what is left
                # of it.
                mark = {"metadata": {"annotations": {DELETING: "true"}}}
                units[-1] = replace(
                    units[-1], owner=await self.client.change_owner(units[-1], mark)
                )
            for unit in units:
                if unit is units[-1]:
                    await self.clean_up(unit)
                version = {"resourceVersion": unit.owner["metadata"]["resourceVersion"]}
                owner = f"{self.client.layout.owners}/{unit.name}"
                await self.client.api.delete(owner, {"preconditions": version})


def unit_name(group: str, zone: str) -> str:
    return group if zone == ANY_ZONE else f"{group[:56]}-{digest(zone, 6)}"
