"""Reads and writes a set's units, whichever kind of object owns them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from nodepoolset.api import names
from nodepoolset.api.status import Reason
from nodepoolset.backends.cluster_api.served import ServedApi
from nodepoolset.backends.cluster_api.units import (
    CAPI,
    DEPLOYMENT_LABEL,
    HOOK,
    RECORD,
    TALLY,
    Tally,
    Unit,
    annotations_of,
    claim_on,
    head_last,
    is_deleting,
    name_of,
)
from nodepoolset.backends.documents import at, merged
from nodepoolset.backends.protocol import Context
from nodepoolset.cluster.api import ApiError, Json, path
from nodepoolset.cluster.shared_watch import SharedWatch
from nodepoolset.cluster.watch import Watch
from nodepoolset.errors import Failed, RetryAfter

_KINDS = ("machinedeployments", "machinesets", "machines")


@dataclass(frozen=True, slots=True, kw_only=True)
class Layout:
    owners: str
    """The API path of the owners: MachineDeployments or NodePools."""
    machine_namespace: str
    owns: Callable[[Json, Json], bool]
    """Whether an owner really owns the MachineDeployment that has the same name."""
    scales_itself: Callable[[Json], bool]


@contextmanager
def as_provider_call() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.passing:
            raise RetryAfter(error.message) from error
        raise Failed(Reason.PROVIDER_ERROR, error.message) from error


def _slim(item: Json) -> Json:
    if item["kind"] == "MachineDeployment":  # Its managedFields tell who sets the replicas.
        return item
    return item | {"metadata": merged(item["metadata"], {"managedFields": None})}


class UnitClient:
    def __init__(self, context: Context, layout: Layout) -> None:
        self.api = ServedApi(context.api)
        self.workload = context.workload
        self.layout = layout
        self._context = context
        self._set_selector = f"{names.SET_LABEL}={context.name}"
        self.owners = Watch(self.api, layout.owners, _slim, labelSelector=self._set_selector)
        self.shared = [
            SharedWatch(context.api, self.path(kind), _slim, via=ServedApi(context.api))
            for kind in _KINDS
        ]
        """The MachineDeployments, MachineSets and Machines of the whole namespace."""

    def path(self, kind: str, name: str = "") -> str:
        return path(CAPI, kind, name, namespace=self.layout.machine_namespace)

    def cached(self) -> list[Unit]:
        owners = [each for each in self.owners.items.values() if RECORD in annotations_of(each)]
        return self._join(owners, *(watch.items.values() for watch in self.shared))

    def cached_existing(self) -> list[Unit]:
        """The MachineDeployments that the set lists in `existing`, or has claimed."""
        caches = [watch.items.values() for watch in self.shared]
        found = list(filter(self._is_existing, caches[0]))
        return self._join(found, *caches) if found else []

    def _is_existing(self, deployment: Json) -> bool:
        claim, context = claim_on(deployment), self._context
        return name_of(deployment) in context.existing or bool(claim and claim.set == context.name)

    def concerns(self, item: Json) -> bool:
        """Whether a change of this object of the shared caches can matter to the set."""
        name = _deployment_of(item) if item["kind"] != "MachineDeployment" else name_of(item)
        cached = self.shared[0].items.get(f"{self.layout.machine_namespace}/{name}")
        deployment = item if item["kind"] == "MachineDeployment" else cached
        if deployment and self._is_existing(deployment):
            return True
        owners = self.owners.items.values()
        return HOOK in annotations_of(item) or any(name_of(each) == name for each in owners)

    def abandoned_machines(self) -> list[Json]:
        """Those whose MachineDeployment is being deleted or gone, and so belongs to no set."""
        deployments, _, machines = (watch.items.values() for watch in self.shared)
        alive = {name_of(each) for each in deployments if not is_deleting(each)}
        return [each for each in machines if _deployment_of(each) not in alive]

    async def read(self, group: str) -> list[Unit]:
        """Reads the group's units from the API server, not the cache. The head unit comes last."""
        owners = await self.api.items(self.layout.owners, labelSelector=self._set_selector)
        ours = self._join([each for each in owners if RECORD in annotations_of(each)], [], [], [])
        units = [await self.unit_of(unit.owner) for unit in ours if unit.record.name == group]
        return sorted(units, key=head_last)

    async def unit_of(self, owner: Json) -> Unit:
        deployment = await self.api.find(self.path("machinedeployments", name_of(owner)))
        return await self._with_machines(owner, deployment)

    async def unit_from(self, deployment: Json) -> Unit:
        """For a MachineDeployment that is its own owner, and has just been read."""
        return await self._with_machines(deployment, deployment)

    async def _with_machines(self, owner: Json, deployment: Json | None) -> Unit:
        """Reads the Machines last, so that it misses none that were created for these replicas."""
        selector = f"{DEPLOYMENT_LABEL}={name_of(owner)}"
        rest = [await self.api.items(self.path(k), labelSelector=selector) for k in _KINDS[1:]]
        return self._join([owner], [deployment] if deployment else [], *rest)[0]

    def _join(self, owners: Iterable[Json], *others: Iterable[Json]) -> list[Unit]:
        deployments = {name_of(each): each for each in others[0]}
        sets, machines = (_by_deployment(items) for items in others[1:])
        units = []
        for owner in owners:
            found = deployments.get(name := name_of(owner))
            deployment = found if found and self.layout.owns(owner, found) else None
            units.append(
                Unit(
                    owner=owner,
                    deployment=deployment,
                    scaler=owner if self.layout.scales_itself(owner) else deployment or owner,
                    sets=sets[name] if deployment else [],
                    machines=machines[name] if deployment else [],
                )
            )
        return units

    async def change_owner(self, unit: Unit, patch: Json) -> Json:
        return await self.patch_if_unchanged(self.layout.owners, unit.owner, patch)

    async def scale(self, unit: Unit, by: int, tally: Tally) -> None:
        collection = self.layout.owners if unit.scaler is unit.owner else self.path(_KINDS[0])
        patch: Json = {"metadata": {"annotations": {TALLY: tally.model_dump_json()}}}
        if by:
            patch["spec"] = {"replicas": unit.replicas + by}
        await self.patch_if_unchanged(collection, unit.scaler, patch)

    async def patch_if_unchanged(self, collection: str, item: Json, patch: Json) -> Json:
        """A merge patch with the object's resourceVersion as a precondition."""
        version = {"resourceVersion": item["metadata"]["resourceVersion"]}
        guarded = patch | {"metadata": patch.get("metadata", {}) | version}
        return await self.api.merge(f"{collection}/{name_of(item)}", guarded)


def _deployment_of(item: Json) -> str:
    return str((at(item, "metadata.labels") or {}).get(DEPLOYMENT_LABEL, ""))


def _by_deployment(items: Iterable[Json]) -> dict[str, list[Json]]:
    found = defaultdict[str, list[Json]](list)
    for item in sorted(items, key=lambda i: (i["metadata"]["creationTimestamp"], name_of(i))):
        found[_deployment_of(item)].append(item)
    return found
