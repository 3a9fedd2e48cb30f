"""The operator's side of the fake cloud."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from itertools import count
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError

from nodepoolset.api import names
from nodepoolset.api.spec import NodePool
from nodepoolset.api.values import LabelKey, LabelValue, PoolName, Quantity, seconds
from nodepoolset.backends.fake import resources
from nodepoolset.backends.fake.resources import (
    CLOUDS,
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
    Context,
    Failed,
    Group,
    GroupSpec,
    Input,
    Inventory,
    Machine,
    MachineState,
    Problem,
    RetryAfter,
    Taint,
)
from nodepoolset.cluster.api import ApiError, Json, tolerating
from nodepoolset.cluster.watch import Watch
from nodepoolset.cluster.wire import taint_to_wire

_LABEL_VALUE: TypeAdapter[str] = TypeAdapter(LabelValue)


class Config(Input):
    cloud: PoolName = "default"


class PoolConfig(Input):
    allocatable: dict[LabelKey, Quantity] = Field(default_factory=dict)


class FakeBackend(Backend[Config]):
    config_model = Config
    pool_config_model = PoolConfig

    def __init__(self, context: Context, config: Config) -> None:
        super().__init__(context, config)
        self._api = context.workload
        self._owner = {resources.NAMESPACE_LABEL: context.namespace, names.SET_LABEL: context.name}
        ours = ",".join(f"{key}={value}" for key, value in self._owner.items())
        self._clouds = Watch(self._api, CLOUDS, FakeCloud.model_validate)
        self._groups = Watch(self._api, GROUPS, FakeGroup.model_validate, labelSelector=ours)
        self._machines = Watch(self._api, MACHINES, FakeMachine.model_validate, labelSelector=ours)
        self._watches: list[Watch[Any]] = [self._clouds, self._groups, self._machines]
        self._changed = asyncio.Event()
        self._inventory: Inventory | None = None
        self._calls = count(1)

    @classmethod
    def mistakes_in(cls, pool: NodePool, config: Config) -> Iterable[str]:
        try:
            _LABEL_VALUE.validate_python(pool.machine_type or "")
        except ValidationError:
            yield "machineType: is not the name of a machine type; use one such as n2-standard-4"

    @property
    def _cloud(self) -> CloudSpec:
        cloud = self._clouds.items.get(self.config.cloud)
        return cloud.spec if cloud else CloudSpec()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for watch in self._watches:
                watch.listeners.append(lambda before, after: self._changed.set())
                tasks.create_task(watch.run())
            while True:
                await self._changed.wait()
                self._changed.clear()
                inventory = self._read()
                await asyncio.sleep(seconds(self._cloud.read_lag))
                self._inventory = inventory or self._inventory
                self.context.wake()

    def _read(self) -> Inventory | None:
        machines = defaultdict[str, list[Machine]](list)
        for _, machine in sorted(self._machines.items.items()):
            machines[machine.spec.group].append(_machine_of(machine))
        complete = machines.keys() <= self._groups.items.keys()
        if not complete or not all(watch.current for watch in self._watches):
            return None
        groups = (
            Group(
                name=name,
                pool=group.metadata.labels[names.POOL_LABEL],
                revision=group.metadata.labels[names.REVISION_LABEL],
                labels=group.spec.labels,
                taints=frozenset(Taint(t.key, t.value, t.effect) for t in group.spec.taints),
                machines=tuple(machines[name]),
            )
            for name, group in self._groups.items.items()
        )
        return Inventory(groups=tuple(groups), default_zones=("zone-a",))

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
        }
        with self._call():
            if template := group.template:
                spec = FakeGroupSpec(
                    cloud=self.config.cloud,
                    version=template.version or "1.34.0",
                    machine_type=template.machine_type or "n2-standard-4",
                    image=template.image or "fake-os",
                    boot_disk_size_gb=template.boot_disk_size_gb or 100,
                    allocatable=PoolConfig.model_validate(template.config).allocatable,
                )
                labels = {names.POOL_LABEL: group.pool, names.REVISION_LABEL: group.revision}
                metadata = {"name": group.name, "labels": self._owner | labels}
                with tolerating(HTTPStatus.CONFLICT):
                    await self._api.create(
                        GROUPS, _body("FakeGroup", metadata, spec.to_wire() | marks)
                    )
                    return
            changes = [{"op": "add", "path": f"/spec/{k}", "value": v} for k, v in marks.items()]
            with tolerating(HTTPStatus.NOT_FOUND):
                await self._api.patch(f"{GROUPS}/{group.name}", changes)

    async def grow(self, group: str, zone: str, tokens: Sequence[str]) -> None:
        with self._call():
            found = await self._api.find(f"{GROUPS}/{group}")
            if found is None:
                raise Failed("ProviderError", f"the fake cloud has no group {group}")
            owner = {"apiVersion": names.API_VERSION, "kind": "FakeGroup", "name": group}
            metadata = {
                "labels": found["metadata"]["labels"] | {resources.GROUP_LABEL: group},
                "ownerReferences": [owner | {"uid": found["metadata"]["uid"]}],
                "finalizers": [resources.FINALIZER],
            }
            for token in tokens:
                spec = {"cloud": self.config.cloud, "group": group, "zone": zone, "token": token}
                body = _body("FakeMachine", metadata | {"name": f"{group}-{token}"}, spec)
                with tolerating(HTTPStatus.CONFLICT):
                    await self._api.create(MACHINES, body)

    async def remove(self, group: str, machine: Machine) -> None:
        at = f"{MACHINES}/{machine.id}"
        with self._call():
            if found := await self._api.find(at):
                live = FakeMachine.model_validate(found)
                if live.status.provider_id != machine.provider_id:
                    raise RetryAfter(f"machine {machine.id} has only just started")
                version = live.metadata.resource_version
                await self._api.delete(at, {"preconditions": {"resourceVersion": version}})

    async def delete(self, group: str) -> None:
        with self._call():
            if await self._api.items(MACHINES, labelSelector=f"{resources.GROUP_LABEL}={group}"):
                raise RetryAfter(f"group {group} is not empty")
            await self._api.delete(f"{GROUPS}/{group}")

    @contextmanager
    def _call(self) -> Iterator[None]:
        """As awkward as the FakeCloud asks."""
        number, cloud = next(self._calls), self._cloud
        if cloud.busy_every and number % cloud.busy_every == 0:
            raise RetryAfter("the fake cloud is rate-limiting")
        try:
            yield
        except ApiError as error:
            raise RetryAfter(error.message) from error
        if cloud.lose_reply_every and number % cloud.lose_reply_every == 0:
            raise RetryAfter("the fake cloud's reply was lost")


def _body(kind: str, metadata: Json, spec: Json) -> Json:
    return {"apiVersion": names.API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}


def _machine_of(machine: FakeMachine) -> Machine:
    status = machine.status
    return Machine(
        id=machine.metadata.name,
        zone=machine.spec.zone,
        state=MachineState.DELETING if machine.metadata.deletion_timestamp else status.state,
        provider_id=status.provider_id,
        token=machine.spec.token,
        problem=Problem(status.reason, status.message or "") if status.reason else None,
    )
