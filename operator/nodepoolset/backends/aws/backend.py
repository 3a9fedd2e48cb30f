"""The backend protocol on Auto Scaling groups. Each write first reads the group again."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import NoReturn
from weakref import WeakValueDictionary

import structlog

from nodepoolset.backends.aws import tags
from nodepoolset.backends.aws.clients import Clients
from nodepoolset.backends.aws.config import Config
from nodepoolset.backends.aws.credentials import key_of
from nodepoolset.backends.aws.eks import access_to
from nodepoolset.backends.aws.errors import Rejected, error_for
from nodepoolset.backends.aws.groups import NotShown, ScalingGroup, find_group, once_shown
from nodepoolset.backends.aws.instances import TOKEN_PREFIX, instances_with
from nodepoolset.backends.aws.obstacles import hold_on, other_owner, refresh_of, refusal_of
from nodepoolset.backends.aws.poller import Poller
from nodepoolset.backends.aws.settings import Settings
from nodepoolset.backends.aws.tags import Owner, Record
from nodepoolset.backends.protocol import (
    Access,
    Backend,
    Context,
    Failed,
    GroupSpec,
    Inventory,
    Machine,
    NodePool,
    Reason,
    RetryAfter,
    Scope,
)
from nodepoolset.rollout.model.text import quoted

log = structlog.get_logger()

# The cluster autoscaler writes absolute sizes, from a cache that it renews once a minute.
STALE_FOR = 90.0
_SPENT = "the instance of this request has already been terminated"
# Not in the backend, because an edit to the set makes a new one while the old one's calls run.
_locks = WeakValueDictionary[tuple[str, str, str], asyncio.Lock]()


class AwsBackend(Backend[Config]):
    config_model = Config
    optional_fields = frozenset({"existing"})

    def __init__(self, context: Context, config: Config) -> None:
        super().__init__(context, config)
        self._clients = Clients(config.region, key_of(context), lambda: context.api.fence())
        self._poller = Poller(context, config, self._clients)
        self._made_at = time.monotonic()
        self._grown_at: dict[str, float] = {}

    @classmethod
    def mistakes_in(cls, pool: NodePool, config: Config) -> Iterable[str]:
        if not pool.existing:
            yield "existing: backend aws creates no groups; list the pool's Auto Scaling groups"
        for name in pool.existing or ():
            if ":" in name or not name.isprintable():
                shown = quoted(name, 80)
                yield f"existing: {shown} is not a group's name; use the name, and not the ARN"

    @classmethod
    async def find_cluster(cls, scope: Scope, config: Config) -> Access | None:
        return await access_to(config, key_of(scope)) if config.access == "EKS" else None

    async def run(self) -> None:
        await self._poller.run()

    async def observe(self) -> Inventory:
        seen = self._poller.seen
        if isinstance(seen, Exception):
            raise seen.with_traceback(None)
        return seen

    async def ensure(self, group: GroupSpec) -> NoReturn:
        raise Failed(Reason.INVALID_SPEC, "backend aws neither creates nor defines groups")

    async def delete(self, group: str) -> NoReturn:
        raise Failed(Reason.INVALID_SPEC, "backend aws never deletes a group")

    @asynccontextmanager
    async def _changing(self, name: str) -> AsyncIterator[ScalingGroup | None]:
        """Yields the group as it is now, to one call at a time."""
        key = (self.context.namespace, self.context.name, name)
        try:
            async with _locks.setdefault(key, asyncio.Lock()):
                yield await find_group(self._clients, name)
        finally:
            self._poller.expect_a_change()

    def _require_accepted(self, group: ScalingGroup, me: Owner) -> None:
        if refusal := refusal_of(group, self.config, me):
            raise Failed(Reason.GROUP_REFUSED, f"Auto Scaling group {group.name}: {refusal}")

    async def _prepared(self, group: ScalingGroup, change: int) -> ScalingGroup:
        me = await self._poller.owner()
        self._require_accepted(group, me)
        if Owner.of(group) != me:
            raise Failed(Reason.PROVIDER_ERROR, f"this set has not claimed group {group.name}")
        if hold := await hold_on(self._clients, group):
            raise RetryAfter(f"waiting for {hold}")
        settings = Settings(self._clients, group)
        await settings.prepare(change)
        return settings.group

    async def claim(self, group: str, pool: str) -> None:
        me = await self._poller.owner()
        async with self._changing(group) as found:
            if found is None:
                raise _no_such_group(group)
            if owner := other_owner(found, me):
                raise Failed.owned(group, owner, "existing")
            self._require_accepted(found, me)
            await Settings(self._clients, found).tag(me.tags | {tags.POOL: pool})

    async def grow(self, group: str, zone: str, tokens: Sequence[str]) -> None:
        async with self._changing(group) as found:
            if found is None:
                raise _no_such_group(group)
            # AWS replays a token for only 8 hours, but an instance keeps it for life.
            runs = await self._launched(found, tokens)
            if new := [token for token in tokens if token not in runs]:
                try:
                    found = await self._prepared(found, len(new))
                    _require_protected(found)
                    for token in new:
                        found = await self._launch(found, zone, token)
                        runs[token] = True
                except Failed as error:
                    if any(runs.values()):  # Failed would say that no token has a machine
                        raise RetryAfter(error.message) from error
                    raise
            if not any(runs.values()):
                raise Failed(Reason.PROVIDER_ERROR, _SPENT)

    async def _launched(self, group: ScalingGroup, tokens: Sequence[str]) -> dict[str, bool]:
        """For each token that has had an instance, whether it still has one."""
        asked = [TOKEN_PREFIX + token for token in tokens]
        runs = {
            each.token: not each.has_ended or group.instance(each.id) is not None
            for each in await instances_with(self._clients, "client-token", asked)
            if each.token
        }
        answered = (self._poller.tokens.get(each.id) for each in group.instances)
        return runs | {token: True for token in answered if token and token in tokens}

    async def _launch(self, group: ScalingGroup, zone: str, token: str) -> ScalingGroup:
        try:
            reply = await self._clients.write(
                "launch_instances",
                AutoScalingGroupName=group.name,
                RequestedCapacity=1,
                ClientToken=TOKEN_PREFIX + token,
                AvailabilityZones=[zone],
                RetryStrategy="none",
            )
        except Rejected as error:
            raise await self._unless_resized(group, error) from None
        finally:
            self._grown_at[group.name] = time.monotonic()
        ids = [each for batch in reply.get("Instances", ()) for each in batch["InstanceIds"]]
        if not ids:
            first = (reply.get("Errors") or [{}])[0]
            message = first.get("ErrorMessage", "AWS launched no instance")
            raise error_for(first.get("ErrorCode", "Unknown"), message)
        self._poller.tokens[ids[0]] = token
        try:
            return await once_shown(self._clients, group.name, lambda now: now.instance(ids[0]))
        except NotShown:
            if all(e.has_ended for e in await instances_with(self._clients, "instance-id", ids)):
                raise Failed(Reason.PROVIDER_ERROR, _SPENT) from None
            raise

    async def remove(self, group: str, machine: Machine) -> None:
        async with self._changing(group) as found:
            if found is None or not _has(found, machine.id):
                return
            found = await self._prepared(found, -1)
            if not _has(found, machine.id):
                return
            try:
                await self._clients.write(
                    "terminate_instance_in_auto_scaling_group",
                    InstanceId=machine.id,
                    ShouldDecrementDesiredCapacity=True,
                )
            except Rejected as error:
                raise await self._unless_resized(found, error) from None
            await once_shown(self._clients, group, lambda now: not _has(now, machine.id))

    async def _unless_resized(self, before: ScalingGroup, error: Rejected) -> Failed | RetryAfter:
        """AWS has one code for a limit that someone else has just used up, and for real faults."""
        if error.code != "ValidationError":
            return error
        now = await find_group(self._clients, before.name)
        return error if now and _sizes(now) == _sizes(before) else RetryAfter(error.message)

    async def restore(self, group: str, *, release: bool) -> None:
        me = await self._poller.owner()
        async with self._changing(group) as found:
            if found is None or Owner.of(found) != me or found.status:
                return
            if Record.of(found).protection:
                await self._require_no_scale_in(found)
            settings = Settings(self._clients, found)
            await settings.restore()
            if release:
                await settings.tag({}, delete=tags.CLAIM)
                if left := tags.recorded_in(settings.group.tags):
                    log.warning("Not restored, as AWS would end an instance", group=group, **left)
            elif limit := Record.of(settings.group).max_size:
                raise RetryAfter(f"{group} is still larger than its MaxSize of {limit.owners}")

    async def _require_no_scale_in(self, group: ScalingGroup) -> None:
        """Waits for whatever would terminate instances as soon as their protection is lifted."""
        grown_at = self._grown_at.get(group.name, self._made_at)
        if (wait := grown_at + STALE_FOR - time.monotonic()) > 0:
            raise RetryAfter(f"an autoscaler may not yet know the size of {group.name}", wait)
        if refresh := await refresh_of(self._clients, group):
            raise RetryAfter(f"waiting for {refresh}")


def _no_such_group(name: str) -> Failed:
    return Failed(Reason.PROVIDER_ERROR, f"there is no Auto Scaling group {name}")


def _has(group: ScalingGroup, instance_id: str) -> bool:
    instance = group.instance(instance_id)
    return instance is not None and instance.is_live


def _sizes(group: ScalingGroup) -> tuple[int, ...]:
    return group.min_size, group.max_size, group.desired_capacity, len(group.serving)


def _require_protected(group: ScalingGroup) -> None:
    """An instance that was already Pending cannot be protected, and may soon run pods."""
    if exposed := [each.id for each in group.serving if not each.protected]:
        raise RetryAfter(f"instance {exposed[0]} cannot be protected until it is InService")
