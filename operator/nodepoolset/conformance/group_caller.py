"""A set's calls about one existing group. Each call is made twice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from nodepoolset.conformance.caller import Caller
from nodepoolset.conformance.harness import Harness
from nodepoolset.rollout.model.provider import Existing, Group, Machine, MachineState


def state_of(group: Group) -> Existing:
    assert group.existing, f"{group.name} is listed without Group.existing"
    return group.existing


def ids_of(group: Group) -> set[str]:
    return {machine.id for machine in group.machines}


@dataclass(frozen=True)
class GroupCaller:
    run: Harness
    caller: Caller
    name: str

    @classmethod
    async def start(cls, run: Harness, group: str, *, of_set: str = "") -> Self:
        """The set lists the group in its pool "a"."""
        return cls(run, await Caller.start(run, of_set, {group: "a"}), group)

    async def restarted(self, *, listed: bool = True) -> Self:
        """A new instance of the backend, which knows only what the provider has stored."""
        self.caller.crash()
        existing = {self.name: "a"} if listed else {}
        name = self.caller.backend.context.name
        return type(self)(self.run, await Caller.start(self.run, name, existing), self.name)

    async def sees(self, what: str, condition: Callable[[Group], object]) -> Group:
        groups = await self.caller.observe_until(
            lambda groups: any(each.name == self.name and condition(each) for each in groups), what
        )
        return next(each for each in groups if each.name == self.name)

    async def sees_running(self, count: int, without: Machine | None = None) -> Group:
        return await self.sees(
            f"{count} running machines" + (f", without {without.id}" if without else ""),
            lambda group: (
                [each.state for each in group.machines] == [MachineState.RUNNING] * count
                and not (without and without.id in ids_of(group))
            ),
        )

    async def claim(self) -> Group:
        await self.sees("the group", bool)
        await self.caller.twice(lambda: self.caller.backend.claim(self.name, "a"))
        return await self.sees("the claim", lambda group: state_of(group).claimed)

    async def grow(self, tokens: Sequence[str]) -> None:
        zone = self.run.rig.zones[0]
        await self.caller.twice(lambda: self.caller.backend.grow(self.name, zone, tokens))

    async def remove(self, machine: Machine) -> None:
        await self.sees(
            f"{machine.id} as removable",
            lambda group: all(each.removable for each in group.machines if each.id == machine.id),
        )
        await self.caller.twice(lambda: self.caller.backend.remove(self.name, machine))

    async def restore(self, *, release: bool = False) -> None:
        await self.caller.twice(lambda: self.caller.backend.restore(self.name, release=release))
