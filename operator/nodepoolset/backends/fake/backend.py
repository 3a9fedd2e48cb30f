"""The operator's side of the fake cloud."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from http import HTTPStatus
from itertools import count
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError

from nodepoolset import google_cloud
from nodepoolset.api import names
from nodepoolset.api.spec import NodePool
from nodepoolset.api.values import LabelKey, LabelValue, PoolName, Quantity, seconds
from nodepoolset.backends.documents import compare
from nodepoolset.backends.fake import resources
from nodepoolset.backends.fake.claims import Claims
from nodepoolset.backends.fake.existing import ExistingGroups
from nodepoolset.backends.fake.nodes import shape_of
from nodepoolset.backends.fake.objects import body_of, groups_of, new_machine, read_machines
from nodepoolset.backends.fake.resources import (
    ADOPTING_ANNOTATION,
    CLOUDS,
    DEFAULT_MACHINE_TYPE,
    GROUPS,
    MACHINES,
    CloudSpec,
    FakeCloud,
    FakeGroup,
    FakeGroupSpec,
    FakeMachine,
)
from nodepoolset.backends.protocol import (
    Backend,
    Candidate,
    Context,
    Failed,
    GroupSpec,
    Input,
    Inventory,
    Machine,
    PlacementRules,
    Reason,
    RetryAfter,
    Shape,
    Taint,
    Template,
)
from nodepoolset.cluster.api import ApiError, Json, tolerating
from nodepoolset.cluster.shared_watch import SharedWatch
from nodepoolset.cluster.wire import taint_to_wire

_Object = FakeCloud | FakeGroup | FakeMachine
_LABEL_VALUE: TypeAdapter[str] = TypeAdapter(LabelValue)


class Config(Input):
    cloud: PoolName = "default"
    machines_per_policy: int = Field(resources.MACHINES_PER_POLICY, ge=1)
    compact_families: frozenset[str] = google_cloud.COMPACT_FAMILIES


class PoolConfig(Input):
    allocatable: dict[LabelKey, Quantity] = Field(default_factory=dict)


def _is_own_taint(taint: Taint) -> bool:
    return taint.key == resources.TAINT


class FakeBackend(Backend[Config]):
    config_model = Config
    pool_config_model = PoolConfig
    optional_fields = frozenset(
        {"adopt", "autoscaling", "existing", "onDemand", "placement", "reservation"}
    )

    def __init__(self, context: Context, config: Config) -> None:
        super().__init__(context, config)
        self._api = context.workload
        self._owner = {resources.NAMESPACE_LABEL: context.namespace, names.SET_LABEL: context.name}
        self._clouds = SharedWatch(self._api, CLOUDS, FakeCloud.model_validate)
        self._groups = SharedWatch(self._api, GROUPS, FakeGroup.model_validate)
        self._machines = SharedWatch(self._api, MACHINES, FakeMachine.model_validate)
        self._watches: list[SharedWatch[Any]] = [self._clouds, self._groups, self._machines]
        self._existing = ExistingGroups(context, self._groups, self._machines)
        self._claims = Claims(context, self._owner)
        self._changed = asyncio.Event()
        self._inventory: Inventory | None = None
        self._calls = count(1)

    @classmethod
    def mistakes_in(cls, pool: NodePool, config: Config) -> Iterable[str]:
        try:
            _LABEL_VALUE.validate_python(pool.machine_type or "")
        except ValidationError:
            yield "machineType: is not the name of a machine type; use one such as n2-standard-4"

    @classmethod
    def placement_rules(cls, config: Config) -> PlacementRules:
        return PlacementRules(
            families=config.compact_families,
            machines_per_policy=config.machines_per_policy,
            default_machine_type=DEFAULT_MACHINE_TYPE,
        )

    @property
    def _cloud(self) -> CloudSpec:
        cloud = self._clouds.items.get(self.config.cloud)
        return cloud.spec if cloud else CloudSpec()

    def _cloud_is_deleting(self) -> str | None:
        cloud = self._clouds.items.get(self.config.cloud)
        if cloud and cloud.metadata.deletion_timestamp:
            return f"FakeCloud {self.config.cloud} is being deleted, so nothing is created in it"
        return None

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for watch in self._watches:
                watch.listeners.append(self._on_change)
                tasks.create_task(watch.run())
            while True:
                await self._changed.wait()
                self._changed.clear()
                inventory = self._read()
                await asyncio.sleep(seconds(self._cloud.read_lag))
                self._inventory = inventory or self._inventory
                self.context.wake()

    def _on_change(self, before: _Object | None, after: _Object | None) -> None:
        if not (before or after) or any(map(self._concerns, filter(None, (before, after)))):
            self._changed.set()

    def _concerns(self, item: _Object) -> bool:
        if isinstance(item, FakeCloud):
            return item.metadata.name == self.config.cloud
        group = item.spec.group if isinstance(item, FakeMachine) else item.metadata.name
        return self._is_ours(item) or self._existing.has(group)

    def _is_ours(self, item: FakeGroup | FakeMachine) -> bool:
        return self._owner.items() <= item.metadata.labels.items()

    def _read(self) -> Inventory | None:
        groups = {name: each for name, each in self._groups.items.items() if self._is_ours(each)}
        machines = list(filter(self._is_ours, self._machines.items.values()))
        complete = all(machine.spec.group in groups for machine in machines)
        if not complete or not all(watch.current for watch in self._watches):
            return None
        settled = {
            name: group
            for name, group in groups.items()
            if ADOPTING_ANNOTATION not in group.metadata.annotations
            if not self._existing.includes(group)
        }
        return Inventory(
            groups=(*groups_of(settled, machines), *self._existing.groups()),
            control_plane_version=self._cloud.control_plane_version,
            is_own_taint=_is_own_taint,
            taints_running_nodes=False,
            version_numbers=google_cloud.version_numbers,
            default_zones=(resources.DEFAULT_ZONE,),
            machines_per_policy=self.config.machines_per_policy,
        )

    async def shape_of(self, template: Template, zones: Sequence[str]) -> Shape:
        extras = PoolConfig.model_validate(template.config).allocatable
        shape = shape_of(template.machine_type or DEFAULT_MACHINE_TYPE, extras)
        version = template.version or self._cloud.control_plane_version
        return replace(shape, unsupported_selectors=google_cloud.unsupported_selectors(version))

    async def observe(self) -> Inventory:
        if outage := next((watch.outage for watch in self._watches if watch.outage), None):
            raise RetryAfter(
                f"cannot read the fake cloud, whose CRDs must be installed: {outage.cause}"
            )
        if self._inventory is None:
            raise RetryAfter("the fake cloud has not been read yet")
        return self._inventory

    async def ensure(self, group: GroupSpec) -> None:
        marks = {
            "labels": dict(group.labels),
            "taints": [taint_to_wire(taint) for taint in sorted(group.taints)],
            "zones": list(group.zones),
            "bounds": list(group.bounds or ()),
        }
        with self._call():
            labels = {names.POOL_LABEL: group.pool, names.REVISION_LABEL: group.revision}
            if group.adopt:
                await self._adopt(group.name, self._owner | labels, marks)
                return
            if template := group.template:
                if deleting := self._cloud_is_deleting():
                    raise Failed(Reason.PROVIDER_ERROR, deleting)
                spec = self._spec_of(template)
                metadata = {"name": group.name, "labels": self._owner | labels}
                with tolerating(HTTPStatus.CONFLICT):
                    await self._api.create(
                        GROUPS, body_of("FakeGroup", metadata, spec.to_wire() | marks)
                    )
                    return
            changes = [{"op": "add", "path": f"/spec/{k}", "value": v} for k, v in marks.items()]
            with tolerating(HTTPStatus.NOT_FOUND):
                await self._api.patch(f"{GROUPS}/{group.name}", changes)

    def _spec_of(self, template: Template) -> FakeGroupSpec:
        return FakeGroupSpec(
            cloud=self.config.cloud,
            version=template.version or resources.DEFAULT_VERSION,
            machine_type=template.machine_type or DEFAULT_MACHINE_TYPE,
            image=template.image or "fake-os",
            boot_disk_size_gb=template.boot_disk_size_gb or 100,
            compact=template.compact,
            policy_name=template.policy_name,
            reservation=template.reservation.name if template.reservation else None,
            allocatable=PoolConfig.model_validate(template.config).allocatable,
        )

    async def _unowned(self, name: str) -> tuple[FakeGroup, list[FakeMachine]] | None:
        if (found := await self._api.find(f"{GROUPS}/{name}")) is None:
            return None
        group = FakeGroup.model_validate(found)
        owner = [group.metadata.labels.get(key) for key in self._owner]
        if group.claimed or (any(owner) and owner != list(self._owner.values())):
            raise Failed.owned(name, f"NodePoolSet {owner[0]}/{owner[1]}")
        return group, await read_machines(self._api, name)

    async def inspect(self, name: str, template: Template) -> Candidate | None:
        with self._call():
            found = await self._unowned(name)
        if found is None:
            return None
        marks = {"labels", "taints", "zones", "bounds", "size"}
        specs = (found[0].spec, self._spec_of(template))
        has, wants = (spec.model_dump(mode="json", exclude=marks) for spec in specs)
        return Candidate(groups_of({name: found[0]}, found[1])[0], *compare(has, wants))

    async def _adopt(self, name: str, labels: dict[str, str], marks: Json) -> None:
        """The group is left out of the inventory until the watch has seen all of its machines."""
        if (found := await self._unowned(name)) is None:
            return
        group, machines = found
        if not labels.items() <= group.metadata.labels.items():
            claim = {"resourceVersion": group.metadata.resource_version, "labels": labels}
            claim["annotations"] = {ADOPTING_ANNOTATION: "true"}
            await self._api.merge(
                f"{GROUPS}/{name}", {"metadata": claim, "spec": marks | {"size": None}}
            )
        elif ADOPTING_ANNOTATION not in group.metadata.annotations:
            return
        seen = {name for name, each in self._machines.items.items() if self._is_ours(each)}
        unseen = [m.metadata.name for m in machines if m.metadata.name not in seen]
        for each in unseen:
            patch = {"metadata": {"labels": labels | {resources.GROUP_LABEL: name}}}
            await self._api.merge(f"{MACHINES}/{each}", patch)
        if unseen:
            raise RetryAfter("the adopted machines are not visible yet")
        done = {"metadata": {"annotations": {ADOPTING_ANNOTATION: None}}}
        await self._api.merge(f"{GROUPS}/{name}", done)

    async def claim(self, group: str, pool: str) -> None:
        with self._call():
            await self._claims.claim(group, pool)

    async def restore(self, group: str, *, release: bool) -> None:
        with self._call():
            await self._claims.restore(group, release=release)

    async def grow(self, group: str, zone: str, tokens: Sequence[str]) -> None:
        with self._call():
            found = await self._api.find(f"{GROUPS}/{group}")
            if found is None:
                raise Failed("ProviderError", f"the fake cloud has no group {group}")
            if deleting := self._cloud_is_deleting():
                raise RetryAfter(deleting)  # an earlier call may have made some of the machines
            source = FakeGroup.model_validate(found)
            async with (
                nullcontext() if source.made_by_a_set else self._claims.growing(group, tokens)
            ):
                for token in tokens:
                    with tolerating(HTTPStatus.CONFLICT):
                        await self._api.create(MACHINES, new_machine(source, zone, token))

    async def remove(self, group: str, machine: Machine) -> None:
        at = f"{MACHINES}/{machine.id}"
        with self._call():
            if found := await self._api.find(at):
                live = FakeMachine.model_validate(found)
                if live.status.provider_id != machine.provider_id:
                    raise RetryAfter(f"machine {machine.id} has only just started")
                version = live.metadata.resource_version
                ours = (known := self._groups.items.get(group)) and known.made_by_a_set
                async with nullcontext() if ours else self._claims.removing(live):
                    await self._api.delete(at, {"preconditions": {"resourceVersion": version}})

    async def delete(self, group: str) -> None:
        with self._call():
            if await self._api.items(MACHINES, labelSelector=f"{resources.GROUP_LABEL}={group}"):
                raise RetryAfter(f"group {group} is not empty")
            await self._api.delete(f"{GROUPS}/{group}")

    @contextmanager
    def _call(self) -> Iterator[None]:
        """Injects the rate limits and lost replies that the FakeCloud's spec asks for."""
        number, cloud = next(self._calls), self._cloud
        if cloud.busy_every and number % cloud.busy_every == 0:
            raise RetryAfter("the fake cloud is rate-limiting")
        try:
            yield
        except ApiError as error:
            raise RetryAfter(error.message) from error
        if cloud.lose_reply_every and number % cloud.lose_reply_every == 0:
            raise RetryAfter("the fake cloud's reply was lost")
