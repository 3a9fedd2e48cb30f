"""Changes a group's settings for a rollout, and puts them back.

Each change is recorded in a tag before it is made, and the tag is deleted after it is undone. So
every step can be repeated after a crash. AWS has no compare-and-swap: what keeps a stale size from
ending an instance, whoever writes it, is that every instance is protected from scale-in.
"""

import asyncio
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from nodepoolset.backends.aws.clients import Clients
from nodepoolset.backends.aws.errors import Rejected
from nodepoolset.backends.aws.groups import LONGEST_LAG, ScalingGroup, once_shown
from nodepoolset.backends.aws.tags import (
    REBALANCE,
    Limit,
    Protection,
    Record,
    is_in_doubt,
    owners_limits,
    recorded_in,
)
from nodepoolset.backends.protocol import Bounds, RetryAfter

_PROTECTED_PER_CALL = 50


class Settings:
    """One call's view of a group. Each method returns once AWS shows what it has written."""

    def __init__(self, clients: Clients, group: ScalingGroup) -> None:
        self._clients = clients
        self.group = group

    async def prepare(self, change: int) -> None:
        """Makes it safe and possible to change the number of instances by `change`."""
        await self._outwait_lag()
        group, record = self.group, Record.of(self.group)
        record = replace(
            record,
            suspended_rebalance=record.suspended_rebalance or REBALANCE not in group.suspended,
            protects_new=record.protects_new or not group.protects_new,
            protection=record.protection or Protection.of(group),
        )
        least = max(min(group.min_size, group.size + change), 0)
        most = max(group.max_size, group.size + max(change, 0))
        await self._update(record, Bounds(least, most), protects_new=True)
        if REBALANCE not in self.group.suspended:
            await self._write("suspend_processes", ScalingProcesses=[REBALANCE])
            await self._until(lambda group: REBALANCE in group.suspended)
        exposed = [e.id for e in self.group.serving if not e.protected and not e.is_pending]
        await self._protect(exposed, protected=True)
        if self.group.wants_to_scale_in:
            count = len(self.group.serving)
            await self._write("update_auto_scaling_group", DesiredCapacity=count)
            await self._until(lambda group: not group.wants_to_scale_in)

    async def restore(self) -> None:
        """Puts back what it safely can. The rest stays recorded."""
        await self._outwait_lag()
        if Record.of(self.group).protection and self.group.wants_to_scale_in:
            await self.prepare(0)
        record, owners = Record.of(self.group), owners_limits(self.group)
        most = max(owners.most, min(self.group.size, self.group.max_size))
        protects_new = self.group.protects_new and not record.protects_new
        await self._update(record, Bounds(owners.least, most), protects_new=protects_new)
        if record.protection:
            await self._lift(record.protection)
        if record.suspended_rebalance and not self.group.would_rebalance:
            await self._write("resume_processes", ScalingProcesses=[REBALANCE])
            await self._until(lambda group: REBALANCE not in group.suspended)
        await self._record(replace(Record.of(self.group), protection=None))

    async def _outwait_lag(self) -> None:
        """After a crash or a lost reply, a stale read would make us drop a tag that is needed."""
        if is_in_doubt(self.group):
            await asyncio.sleep(LONGEST_LAG)
            await self._until(lambda _: True)

    async def _lift(self, owners: Protection) -> None:
        group = self.group
        ours = [e for e in group.instances if e.is_live and e.protected and not owners.covers(e.id)]
        if pending := [each.id for each in ours if each.is_pending]:
            raise RetryAfter(f"instance {pending[0]} stays protected until it is InService")
        if group.wants_to_scale_in:
            raise RetryAfter(f"someone has just resized Auto Scaling group {group.name}")
        await self._protect([each.id for each in ours], protected=False)

    async def _update(self, record: Record, limits: Bounds, *, protects_new: bool) -> None:
        """Sends only what differs, so that it cannot undo the owner's change to anything else."""
        group, owners = self.group, owners_limits(self.group)
        await self._record(
            replace(
                record,
                min_size=_limit(owners.least, group.min_size, limits.least),
                max_size=_limit(owners.most, group.max_size, limits.most),
            )
        )
        wanted = _fields(limits, protects_new)
        if changes := wanted.items() - _fields_of(group):
            await self._write("update_auto_scaling_group", **dict(changes))
            await self._until(lambda group: changes <= _fields_of(group))
            await self._record(
                replace(
                    record,
                    min_size=_limit(owners.least, limits.least),
                    max_size=_limit(owners.most, limits.most),
                )
            )

    async def _protect(self, ids: list[str], *, protected: bool) -> None:
        for at in range(0, len(ids), _PROTECTED_PER_CALL):
            batch = ids[at : at + _PROTECTED_PER_CALL]
            try:
                await self._write(
                    "set_instance_protection", InstanceIds=batch, ProtectedFromScaleIn=protected
                )
            except Rejected as error:
                if error.code == "ValidationError":  # an instance has left since it was read
                    raise RetryAfter(error.message) from error
                raise
        if asked := set(ids):
            await self._until(
                lambda g: all(e.protected == protected for e in g.serving if e.id in asked)
            )

    async def _record(self, record: Record) -> None:
        await self.tag(record.tags, delete=recorded_in(self.group.tags).keys() - record.tags.keys())

    async def tag(self, tags: Mapping[str, str], *, delete: Collection[str] = ()) -> None:
        which = {"ResourceId": self.group.name, "ResourceType": "auto-scaling-group"}
        new = tags.items() - self.group.tags.items()
        old = self.group.tags.keys() & set(delete)
        if new:
            added = [which | {"Key": k, "Value": v, "PropagateAtLaunch": False} for k, v in new]
            await self._clients.write("create_or_update_tags", Tags=added)
        if old:
            await self._clients.write("delete_tags", Tags=[which | {"Key": key} for key in old])
        if new or old:
            await self._until(lambda g: new <= g.tags.items() and old.isdisjoint(g.tags))

    async def _write(self, operation: str, /, **request: object) -> None:
        await self._clients.write(operation, AutoScalingGroupName=self.group.name, **request)

    async def _until(self, shows: Callable[[ScalingGroup], object]) -> None:
        self.group = await once_shown(self._clients, self.group.name, shows)


def _limit(owners: int, *values: int) -> Limit | None:
    ours = frozenset(values) - {owners}
    return Limit(owners, ours) if ours else None


def _fields(limits: Bounds, protects_new: bool) -> dict[str, int]:
    return {
        "MinSize": limits.least,
        "MaxSize": limits.most,
        "NewInstancesProtectedFromScaleIn": protects_new,
    }


def _fields_of(group: ScalingGroup) -> set[tuple[str, int]]:
    return set(_fields(Bounds(group.min_size, group.max_size), group.protects_new).items())
