"""Polls a set's groups, since AWS has no watch: often while something changes, otherwise rarely."""

import asyncio
import time
from contextlib import suppress

from nodepoolset.backends.aws import tags
from nodepoolset.backends.aws.clients import Clients
from nodepoolset.backends.aws.config import Config
from nodepoolset.backends.aws.groups import Instance, ScalingGroup, groups_named, groups_tagged
from nodepoolset.backends.aws.instances import Ec2Instance, instances_with
from nodepoolset.backends.aws.obstacles import disruption_risk, hold_on, refusal_of
from nodepoolset.backends.aws.sizes import Sizes
from nodepoolset.backends.aws.tags import Owner
from nodepoolset.backends.aws.templates import MissingTemplate, Target, target_of
from nodepoolset.backends.protocol import (
    ApiError,
    Context,
    Existing,
    Failed,
    Group,
    Inventory,
    Machine,
    MachineState,
    RetryAfter,
)
from nodepoolset.cluster.api import CORE, path

BUSY_EVERY = 5.0
AT_REST_EVERY = 60.0
EC2_LAGS_UP_TO = 30.0


class _Ec2Lags(Exception):
    """EC2 does not show a new instance yet. Without its token it would pass for an autoscaler's."""


class Poller:
    def __init__(self, context: Context, config: Config, clients: Clients) -> None:
        self.seen: Inventory | Failed | RetryAfter = RetryAfter("AWS has not been read yet")
        self.tokens: dict[str, str] = {}
        """By instance ID, the token of each launch that AWS has answered."""
        self._context = context
        self._config = config
        self._clients = clients
        self._sizes = Sizes(clients)
        self._owner: Owner | None = None
        self._in_ec2: dict[str, Ec2Instance] = {}
        self._listed_at: dict[str, float] = {}
        self._changed = asyncio.Event()

    def expect_a_change(self) -> None:
        self._changed.set()

    async def owner(self) -> Owner:
        if self._owner is None:
            context = self._context
            try:
                system = await context.workload.get(path(CORE, "namespaces", "kube-system"))
            except ApiError as error:
                raise RetryAfter(f"cannot read the cluster's UID: {error.message}") from error
            self._owner = Owner(f"{context.namespace}/{context.name}", system["metadata"]["uid"])
        return self._owner

    async def run(self) -> None:
        while True:
            self._changed.clear()
            before, at_rest = self.seen, False
            try:
                self.seen = inventory = await self._read()
                at_rest = inventory == before and all(map(_is_at_rest, inventory.groups))
            except _Ec2Lags:
                pass
            except (Failed, RetryAfter) as error:
                self.seen, at_rest = error, isinstance(error, Failed)
            if self.seen != before:
                self._context.wake()
            await asyncio.sleep(BUSY_EVERY)
            if at_rest:
                with suppress(TimeoutError):
                    async with asyncio.timeout(AT_REST_EVERY - BUSY_EVERY):
                        await self._changed.wait()

    async def _read(self) -> Inventory:
        me, listed = await self.owner(), self._context.existing
        claimed = await groups_tagged(self._clients, {**me.tags, tags.POOL: None})
        found = {group.name: group for group in claimed}
        for group in await groups_named(self._clients, listed.keys() - found.keys()):
            found[group.name] = group
        await self._look_up({each.id for group in found.values() for each in group.instances})
        groups = tuple([await self._group_of(found[name], me) for name in sorted(found)])
        return Inventory(
            groups=groups,
            default_zones=tuple(sorted({zone for group in groups for zone in group.zones})),
            may_disrupt=disruption_risk(found.values()),
        )

    async def _look_up(self, ids: set[str]) -> None:
        """Asks EC2 about each instance once, and forgets those that have gone."""
        now = time.monotonic()
        for gone in self._listed_at.keys() - ids:
            self._in_ec2.pop(gone, None)
            self.tokens.pop(gone, None)
        self._listed_at = {each: self._listed_at.get(each, now) for each in ids}
        found = await instances_with(self._clients, "instance-id", ids - self._in_ec2.keys())
        self._in_ec2 |= {each.id: each for each in found}
        unknown = ids - self._in_ec2.keys() - self.tokens.keys()
        if any(now < self._listed_at[each] + EC2_LAGS_UP_TO for each in unknown):
            raise _Ec2Lags

    async def _group_of(self, group: ScalingGroup, me: Owner) -> Group:
        claimed = Owner.of(group) == me and tags.POOL in group.tags
        refusal, target = refusal_of(group, self._config, me), None
        try:
            # This comes after the group was read, so no instance is newer than the target.
            if group.template:
                target = await target_of(self._clients, group, group.template)
        except MissingTemplate as missing:
            refusal = refusal or missing.refusal
        found = Group(
            name=group.name,
            pool=group.tags[tags.POOL] if claimed else self._context.existing[group.name],
            revision=target.revision if target else "unknown",
            zones=tuple(sorted(group.zones)),
            hold=await hold_on(self._clients, group) if claimed or not refusal else None,
            machines=tuple(
                self._machine_of(each, state, target)
                for each in sorted(group.instances, key=lambda each: each.id)
                if (state := each.state)
            ),
            existing=Existing(
                claimed=claimed,
                changed=claimed and tags.is_changed(group),
                refusal=refusal,
                limits=tags.owners_limits(group),
            ),
        )
        if target and self._context.needs_sizes:
            return await self._sizes.added_to(found, group, target)
        return found

    def _machine_of(
        self, instance: Instance, state: MachineState, target: Target | None
    ) -> Machine:
        in_ec2, source = self._in_ec2.get(instance.id), instance.launch_template
        if in_ec2 and not (source and source.version.isdecimal()):
            source = in_ec2.template or source
        return Machine(
            id=instance.id,
            zone=instance.zone,
            state=state,
            provider_id=f"aws:///{instance.zone}/{instance.id}",
            token=self.tokens.get(instance.id) or (in_ec2.token if in_ec2 else None),
            revision=target.revision_of(source, instance.instance_type) if target else None,
        )


def _is_at_rest(group: Group) -> bool:
    changed = group.existing and group.existing.changed
    running = all(machine.state is MachineState.RUNNING for machine in group.machines)
    return running and not changed and not group.hold
