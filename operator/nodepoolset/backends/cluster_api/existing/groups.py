"""The backend's calls for existing MachineDeployments."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from nodepoolset.api.status import Reason
from nodepoolset.backends.cluster_api import growth, removal
from nodepoolset.backends.cluster_api.existing import shrinking
from nodepoolset.backends.cluster_api.existing.deployment import Deployment
from nodepoolset.backends.cluster_api.unit_client import UnitClient, as_provider_call
from nodepoolset.backends.cluster_api.units import CLAIM, TALLY, Claim, Unit, is_deleting, name_of
from nodepoolset.backends.protocol import Context
from nodepoolset.cluster.api import Json
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.provider import Group, Machine, MachineState


class ExistingGroups:
    def __init__(self, context: Context, client: UnitClient, cluster: Callable[[], Json]) -> None:
        self._context, self._client, self._cluster = context, client, cluster

    def _cached(self) -> list[Deployment]:
        return list(map(self._deployment_of, self._client.cached_existing()))

    def _deployment_of(self, unit: Unit) -> Deployment:
        return Deployment.of(unit, self._cluster(), self._context.name)

    def has(self, group: str) -> bool:
        return any(unit.name == group for unit in self._client.cached_existing())

    def groups(self) -> tuple[Group, ...]:
        return tuple(
            unit.as_group(unit.claim.pool if unit.claim else self._context.existing[unit.name])
            for unit in self._cached()
        )

    async def _read(self, group: str) -> Deployment | None:
        """Reads it from the API server, not the cache."""
        if found := await self._client.api.find(self._client.path("machinedeployments", group)):
            return self._deployment_of(await self._client.unit_from(found))
        return None

    def sync_steps(self) -> list[Callable[[], Awaitable[None]]]:
        try:
            return [partial(self._sync, unit) for unit in self._cached() if unit.claim]
        except Failed:  # There is no such Cluster, which `observe` reports.
            return []

    async def _sync(self, cached: Deployment) -> None:
        if await growth.record_arrivals(self._client, cached):
            return
        if any(map(removal.is_held, cached.machines)):
            live = await self._read(cached.name)
            # If a Machine went before the cache showed its receipt, it would seem to be missing.
            if live and _version_of(live) == _version_of(cached):
                await shrinking.advance(self._client, live)

    async def claim(self, group: str, pool: str) -> None:
        with as_provider_call():
            unit, claim = await self._read(group), Claim(set=self._context.name, pool=pool)
            if unit is None:
                raise Failed(Reason.PROVIDER_ERROR, f"there is no MachineDeployment {group}")
            if unit.other_owner:
                raise Failed.owned(group, unit.other_owner, "existing")
            if unit.claim != claim:
                _check_refusal(unit)
                marks = {CLAIM: claim.model_dump_json()}
                await self._client.change_owner(unit, {"metadata": {"annotations": marks}})

    async def restore(self, group: str, *, release: bool) -> None:
        with as_provider_call():
            unit = await self._read(group)
            if unit is None or unit.claim is None:
                return
            for machine in filter(removal.was_left_marked, unit.machines):
                await removal.unmark(self._client, machine)
            if not release:
                return
            if held := next(filter(removal.is_held, unit.machines), None):
                cause = unit.hold or f"the removal of Machine {name_of(held)}"
                raise RetryAfter(f"waiting for {cause}", 1)
            marks = dict.fromkeys((CLAIM, TALLY, shrinking.BARRIER))
            await self._client.change_owner(unit, {"metadata": {"annotations": marks}})

    async def grow(self, group: str, tokens: Sequence[str]) -> None:
        with as_provider_call():
            unit = await self._read(group)
            if unit is None or unit.claim is None:
                raise Failed(Reason.PROVIDER_ERROR, f"this set has no MachineDeployment {group}")
            if not (new := growth.new_tokens(unit, tokens)):
                return
            if obstacle := unit.refusal or unit.why_fixed:
                message = f"MachineDeployment {group} cannot grow, because {obstacle}"
                if len(new) < len(tokens):  # The other tokens have their Machines.
                    raise RetryAfter(message)
                raise Failed(Reason.PROVIDER_ERROR, message)
            _check_hold(unit)
            tally = unit.tally.model_copy(update=growth.request(unit, new))
            await self._client.scale(unit, len(new), tally)

    async def remove(self, group: str, machine: Machine) -> None:
        with as_provider_call():
            unit = await self._read(group)
            if unit is None or machine.id not in [each.id for each in unit.listed_machines]:
                return
            if unit.claim is None:
                raise Failed(Reason.PROVIDER_ERROR, f"this set has not claimed {group}")
            real = next((each for each in unit.machines if name_of(each) == machine.id), None)
            if real is None:
                # Lower replicas would cost a working Machine of an older MachineSet.
                raise RetryAfter("a Machine can be removed only once Cluster API has created it", 1)
            if real["spec"].get("providerID") != machine.provider_id:
                raise RetryAfter(f"Machine {machine.id} has only just started")
            if not is_deleting(real):
                _check_refusal(unit)
                _check_hold(unit)
                drained = machine.state is MachineState.RUNNING
                await removal.begin(self._client, real, drained=drained)


def _check_refusal(unit: Deployment) -> None:
    if unit.refusal:
        raise Failed(Reason.PROVIDER_ERROR, f"MachineDeployment {unit.name}: {unit.refusal}")


def _check_hold(unit: Deployment) -> None:
    if unit.hold:
        raise RetryAfter(f"waiting for {unit.hold}", 1)


def _version_of(unit: Deployment) -> str:
    return str(unit.owner["metadata"]["resourceVersion"])
