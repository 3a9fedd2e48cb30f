"""Claims existing fake groups, widens their size limits for a rollout, and restores them."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from urllib.parse import quote

from nodepoolset.api import names
from nodepoolset.backends.fake.existing import refusal_of
from nodepoolset.backends.fake.limits import owners_limits, patch_to
from nodepoolset.backends.fake.objects import read_machines
from nodepoolset.backends.fake.resources import CLAIM_ANNOTATION, GROUPS, FakeGroup, FakeMachine
from nodepoolset.backends.protocol import Bounds, Context, Failed, Json, Reason


class Claims:
    def __init__(self, context: Context, owner_labels: Mapping[str, str]) -> None:
        self._api = context.workload
        self._set = f"{context.namespace}/{context.name}"
        self._owner_labels = owner_labels
        self._one_at_a_time = asyncio.Lock()
        """Two calls that count the machines at once would each make room only for their own."""

    async def claim(self, name: str, pool: str) -> None:
        if (group := await self._read(name)) is None:
            raise Failed(Reason.PROVIDER_ERROR, f"the fake cloud has no group {name}")
        if refusal_of(group, self._set):
            raise Failed.owned(name, f"NodePoolSet {group.owner}", "existing")
        record = group.metadata.annotations.get(CLAIM_ANNOTATION, "{}")
        labels = {**self._owner_labels, names.POOL_LABEL: pool}
        metadata = {"labels": labels, "annotations": {CLAIM_ANNOTATION: record}}
        await self._patch(group, {"metadata": metadata})

    async def restore(self, name: str, *, release: bool) -> None:
        async with self._one_at_a_time:
            group = await self._read(name)
            if group is None or not self._is_ours(group):
                return
            patch: Json = {"metadata": {"annotations": {CLAIM_ANNOTATION: "{}"}}}
            if (size := group.spec.size) and not size.fixed:
                owners, count = owners_limits(group, size), len(await self._alive(name))
                # With a maximum below the group's size, the cloud would delete machines.
                most = max(owners.most, min(count, size.max))
                patch = patch_to(Bounds(owners.least, most), owners)
            if release:
                labels = dict.fromkeys([*self._owner_labels, names.POOL_LABEL])
                patch["metadata"] = {"labels": labels, "annotations": {CLAIM_ANNOTATION: None}}
            await self._patch(group, patch)

    @asynccontextmanager
    async def growing(self, name: str, tokens: Sequence[str]) -> AsyncIterator[None]:
        """Raises the maximum of an existing group, so that the tokens' machines may stay."""
        async with self._one_at_a_time:
            group = await self._claimed(name)
            if size := group.spec.size:
                if size.fixed:
                    raise Failed(Reason.PROVIDER_ERROR, f"the size of group {name} is fixed")
                machines = await read_machines(self._api, name)
                count = len(set(tokens) - {machine.spec.token for machine in machines})
                count += sum(machine.alive for machine in machines)
                if count > size.max:
                    limits = Bounds(size.min, count)
                    await self._patch(group, patch_to(limits, owners_limits(group, size)))
            yield

    @asynccontextmanager
    async def removing(self, machine: FakeMachine) -> AsyncIterator[None]:
        """Lowers the minimum of an existing group, or the cloud would replace the machine."""
        async with self._one_at_a_time:
            group = await self._claimed(name := machine.spec.group)
            if (size := group.spec.size) and not size.fixed:
                count = len(await self._alive(name) - {machine.metadata.name})
                if machine.alive and count < size.min:
                    limits = Bounds(count, size.max)
                    await self._patch(group, patch_to(limits, owners_limits(group, size)))
            yield

    def _is_ours(self, group: FakeGroup) -> bool:
        return group.claimed and group.owner == self._set

    async def _read(self, name: str) -> FakeGroup | None:
        found = await self._api.find(f"{GROUPS}/{quote(name, safe='')}")
        return FakeGroup.model_validate(found) if found else None

    async def _claimed(self, name: str) -> FakeGroup:
        if (group := await self._read(name)) and self._is_ours(group):
            return group
        raise Failed(Reason.PROVIDER_ERROR, f"this set has not claimed group {name}")

    async def _alive(self, name: str) -> set[str]:
        return {each.metadata.name for each in await read_machines(self._api, name) if each.alive}

    async def _patch(self, group: FakeGroup, patch: Json) -> None:
        metadata = patch["metadata"] | {"resourceVersion": group.metadata.resource_version}
        await self._api.merge(f"{GROUPS}/{group.metadata.name}", patch | {"metadata": metadata})
