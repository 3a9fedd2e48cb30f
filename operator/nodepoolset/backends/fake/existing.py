"""Lists the fake groups that someone else defines."""

from collections.abc import Iterator
from dataclasses import replace

from nodepoolset.api import names
from nodepoolset.backends.fake.limits import is_changed, owners_limits
from nodepoolset.backends.fake.nodes import machine_size_of
from nodepoolset.backends.fake.objects import machine_of
from nodepoolset.backends.fake.resources import (
    DEFAULT_ZONE,
    FakeGroup,
    FakeMachine,
)
from nodepoolset.backends.protocol import Context, Existing, Group, Machine
from nodepoolset.cluster.shared_watch import SharedWatch


def refusal_of(group: FakeGroup, our_set: str) -> str | None:
    if group.made_by_a_set:
        return f"NodePoolSet {group.owner} made it. List a FakeGroup that you define yourself"
    if group.owner not in (None, our_set):
        return f"NodePoolSet {group.owner} has claimed it. Remove it from one of the two sets"
    return None


class ExistingGroups:
    def __init__(
        self, context: Context, groups: SharedWatch[FakeGroup], machines: SharedWatch[FakeMachine]
    ) -> None:
        self._listed = context.existing
        self._set = f"{context.namespace}/{context.name}"
        self._groups = groups
        self._machines = machines

    def has(self, name: str) -> bool:
        group = self._groups.items.get(name)
        return name in self._listed or bool(group and group.claimed and group.owner == self._set)

    def includes(self, group: FakeGroup) -> bool:
        pool = self._listed.get(group.metadata.name)
        if group.owner != self._set:
            return pool is not None
        # A group that this set made stays with its pool, even if another pool lists it.
        return group.claimed or pool == group.metadata.labels.get(names.POOL_LABEL, "")

    def groups(self) -> Iterator[Group]:
        for name in sorted(filter(self.has, self._groups.items)):
            if self.includes(group := self._groups.items[name]):
                machines = sorted(self._machines.items.items())
                yield self._group_of(group, [m for _, m in machines if m.spec.group == name])

    def _group_of(self, group: FakeGroup, machines: list[FakeMachine]) -> Group:
        name, size = group.metadata.name, group.spec.size
        claimed = group.claimed and group.owner == self._set
        fixed_size = size.min if size and size.fixed else None
        return Group(
            name=name,
            pool=group.metadata.labels.get(names.POOL_LABEL, "") if claimed else self._listed[name],
            revision=group.spec.template.revision,
            zones=tuple(group.spec.zones or [DEFAULT_ZONE]),
            machines=tuple(_machine_in(group, machine) for machine in machines),
            machine_size=machine_size_of(group.spec),
            existing=Existing(
                claimed=claimed,
                changed=claimed and is_changed(group),
                refusal=refusal_of(group, self._set),
                limits=owners_limits(group, size) if size else None,
                fixed_size=fixed_size,
                why_fixed="" if fixed_size is None else "its spec.size.fixed is true",
            ),
        )


def _machine_in(group: FakeGroup, machine: FakeMachine) -> Machine:
    template = machine.status.built_from or group.spec.template
    return replace(machine_of(machine), revision=template.revision)
