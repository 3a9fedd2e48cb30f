"""A provider in memory, with the calls of the backend protocol."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from nodepoolset import google_cloud
from nodepoolset.api import names
from nodepoolset.api.status import Reason
from nodepoolset.api.values import amount_of
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.provider import (
    Group,
    GroupSpec,
    Inventory,
    Machine,
    MachineState,
    Problem,
    Shape,
    Template,
)
from nodepoolset.rollout.model.revision import digest
from nodepoolset.rollout.model.workload import Node, Taint
from nodepoolset.simulation.agenda import Agenda
from nodepoolset.simulation.control_plane import ControlPlane
from nodepoolset.simulation.existing import ExistingGroup

_REFUSAL_SHOWS_AFTER = 1.0


@dataclass(slots=True)
class Instance:
    group: str
    machine: Machine
    template: Template | None = None
    """What it was made from, if its group's template can change."""


def _policy_of(group: GroupSpec) -> str | None:
    template = group.template or Template()
    return template.policy_name or group.name if template.compact else None


def _reservation_of(group: GroupSpec) -> str:
    reservation = group.template.reservation if group.template else None
    return reservation.name or "" if reservation else ""


class Cloud:
    def __init__(self, agenda: Agenda, plane: ControlPlane) -> None:
        self.boot_time = 60.0
        self.delete_time = 20.0
        self.cpus = 4.0
        self.conditions = {"Ready"}
        self.quota: int | None = None
        self.machines_per_policy: int | None = 150
        self.reservations: dict[str, int] = {}
        """How many machines each reservation has available for this set."""
        self.labels_groups_by_name = False
        self.selects_nodes = False
        """It stands for the backend nodes."""
        self.stockout_zones: set[str] = set()
        self.broken_images: set[str] = set()
        self.boot_taints: dict[str | None, frozenset[Taint]] = {}
        """By image: the taints that its nodes register with, besides their group's."""
        self.default_zones: tuple[str, ...] = ("zone-a",)
        self.shapes: dict[str, Shape] = {}
        self.groups: dict[str, GroupSpec] = {}
        self.existing: dict[str, ExistingGroup] = {}
        """Those of `groups` that someone else defines."""
        self._listed: Mapping[str, str] = {}
        self.instances: dict[str, Instance] = {}
        self.watchers: list[Callable[[], None]] = []
        self._agenda = agenda
        self._plane = plane

    def observe(self) -> Inventory:
        machines = defaultdict[str, list[Machine]](list)
        for instance in self.instances.values():
            machines[instance.group].append(instance.machine)
        groups = (
            Group(
                name=spec.name,
                pool=spec.pool,
                revision=spec.revision,
                labels=spec.labels,
                taints=spec.taints,
                zones=spec.zones,
                bounds=spec.bounds,
                policy=_policy_of(spec),
                machines=tuple(machines[spec.name]),
            )
            for spec in self.groups.values()
        )
        return Inventory(
            groups=tuple(filter(None, map(self._as_the_set_sees, groups))),
            default_zones=self.default_zones,
            machines_per_policy=self.machines_per_policy,
            taints_running_nodes=False,
            selects_nodes=self.selects_nodes,
            labels_groups_by_name=self.labels_groups_by_name,
        )

    def _as_the_set_sees(self, group: Group) -> Group | None:
        existing = self.existing.get(group.name)
        return existing.seen(group, self._listed.get(group.name)) if existing else group

    def list_existing(self, pools_by_group: Mapping[str, str]) -> None:
        if pools_by_group != self._listed:
            self._listed = pools_by_group
            self._notify()

    def define(self, spec: GroupSpec) -> ExistingGroup:
        """Creates or changes a group, as its owner would."""
        self.groups[spec.name] = spec
        existing = self.existing.setdefault(spec.name, ExistingGroup())
        self._notify()
        return existing

    def claim(self, group: str, pool: str) -> None:
        self.existing[group].claimed_for = pool
        self._notify()

    def restore(self, group: str, *, release: bool) -> None:
        self.existing[group].set_changed(False)
        if release:
            self.existing[group].claimed_for = None
        self._notify()

    def shape_of(self, pool: str, template: Template) -> Shape:
        unsupported = google_cloud.unsupported_selectors(template.version)
        if pool in self.shapes:
            return replace(self.shapes[pool], unsupported_selectors=unsupported)
        family = (template.machine_type or "n2").partition("-")[0]
        extras = template.config.get("allocatable", {})
        allocatable = {"cpu": self.cpus} | {key: amount_of(str(n)) for key, n in extras.items()}
        labels = {names.MACHINE_FAMILY_LABEL: family}
        return Shape(allocatable=allocatable, labels=labels, unsupported_selectors=unsupported)

    def ensure(self, spec: GroupSpec) -> None:
        if before := self.groups.get(spec.name):
            self.groups[spec.name] = replace(spec, template=before.template)
        elif spec.template:
            self.groups[spec.name] = spec
        self._notify()

    def prepare(self, group: str) -> None:
        """Before the operator grows or shrinks it."""
        if existing := self.existing.get(group):
            existing.set_changed(True)
            self._notify()

    def grow(self, group: str, zone: str, token: str) -> None:
        name = f"{group}-{token}"
        if name in self.instances:
            return
        if group not in self.groups:
            raise Failed(Reason.PROVIDER_ERROR, f"there is no group {group}")
        problem = self._refusal(self.groups[group], zone)
        machine = Machine(id=name, zone=zone, state=MachineState.CREATING, token=token)
        self.instances[name] = instance = Instance(group, machine)
        if group in self.existing:
            instance.machine = replace(machine, revision=self.groups[group].revision)
            instance.template = self.groups[group].template
        if problem:
            self._agenda.after(_REFUSAL_SHOWS_AFTER, partial(self.change, name, problem=problem))
        else:
            self.change(name, provider_id=f"simulated://{name}")
            self._agenda.after(self.boot_time, partial(self._boot, name))
        self._notify()

    def remove(self, seen: Machine) -> None:
        instance = self.instances.get(seen.id)
        if instance is None or instance.machine.state is MachineState.DELETING:
            return
        if instance.machine.provider_id != seen.provider_id:
            raise RetryAfter("the machine has started since it was observed")
        self.change(seen.id, state=MachineState.DELETING)
        takes = self.delete_time if seen.provider_id else _REFUSAL_SHOWS_AFTER
        self._agenda.after(takes, partial(self.destroy, seen.id))

    def delete(self, group: str) -> None:
        if any(instance.group == group for instance in self.instances.values()):
            raise RetryAfter("the group is not empty")
        self.groups.pop(group, None)
        self._notify()

    def change(self, name: str, **changes: object) -> None:
        if instance := self.instances.get(name):
            instance.machine = replace(instance.machine, **changes)  # type: ignore[arg-type]
            self._notify()

    def destroy(self, name: str) -> None:
        if instance := self.instances.pop(name, None):
            if name in self._plane.cluster.nodes:
                self._plane.delete_node(name)
            existing = self.existing.get(instance.group)
            if existing and existing.state.fixed_size is not None:
                self.grow(instance.group, instance.machine.zone, digest(name))
            self._notify()

    def _refusal(self, group: GroupSpec, zone: str) -> Problem | None:
        admitted = [self.groups[i.group] for i in self.instances.values() if i.machine.provider_id]
        name = _reservation_of(group)
        if name in self.reservations and self.reservations[name] <= sum(
            _reservation_of(each) == name for each in admitted
        ):
            return Problem(Reason.RESERVATION_EXHAUSTED, f"reservation {name} is used up")
        if self.quota is not None and len(admitted) >= self.quota:
            return Problem(Reason.QUOTA_EXCEEDED, f"the quota of {self.quota} machines is used up")
        if zone in self.stockout_zones:
            return Problem(Reason.STOCKOUT, f"zone {zone} has no machines left")
        return None

    def _boot(self, name: str) -> None:
        instance = self.instances.get(name)
        if instance is None or instance.machine.state is not MachineState.CREATING:
            return
        group, machine = self.groups[instance.group], instance.machine
        template = instance.template or group.template or Template()
        image = template.image
        broken = image in self.broken_images
        self.change(name, state=MachineState.RUNNING)
        shape = self.shape_of(group.pool, template)
        topology = {names.HOSTNAME_LABEL: name, names.ZONE_LABEL: machine.zone}
        self._plane.add_node(
            Node(
                name=name,
                uid=name,
                provider_id=machine.provider_id or "",
                created=self._agenda.now,
                labels={**shape.labels, **group.labels, **topology},
                taints=group.taints | self.boot_taints.get(image, frozenset()),
                conditions={} if broken else dict.fromkeys(self.conditions, self._agenda.now // 1),
                trouble="the container runtime is down" if broken else "",
                allocatable=shape.allocatable,
                capacity=shape.allocatable,
            )
        )

    def _notify(self) -> None:
        for watcher in self.watchers:
            watcher()
