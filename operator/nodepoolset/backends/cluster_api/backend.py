"""Groups as MachineDeployments, each group with its own copies of the user's templates."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from http import HTTPStatus

import structlog

from nodepoolset.api import names
from nodepoolset.api.spec import NodePool
from nodepoolset.api.status import Reason
from nodepoolset.backends.cluster_api import bootstrap, infrastructure
from nodepoolset.backends.cluster_api.base import MachineBackend, unit_name
from nodepoolset.backends.cluster_api.config import (
    CLUSTER_LABEL,
    HINT,
    OPERATOR_FIELDS,
    Config,
    PoolConfig,
    droppable_fields,
    mistakes_in_deployment,
)
from nodepoolset.backends.cluster_api.existing.groups import ExistingGroups
from nodepoolset.backends.cluster_api.fields import Fields
from nodepoolset.backends.cluster_api.health_checks import lost_health_checks
from nodepoolset.backends.cluster_api.sizes import Sizes
from nodepoolset.backends.cluster_api.templates import COPY_OF, Templates, copy_of, create_strictly
from nodepoolset.backends.cluster_api.unit_client import Layout, as_provider_call
from nodepoolset.backends.cluster_api.units import (
    CAPI,
    DEPLOYMENT_LABEL,
    MAX_SIZE,
    MIN_SIZE,
    RECORD,
    Record,
    Unit,
    annotations_of,
    is_paused,
)
from nodepoolset.backends.documents import at, compare, merged, spelled_out
from nodepoolset.backends.protocol import Access, Context, Scope
from nodepoolset.cluster.api import ApiError, Json, path, tolerating
from nodepoolset.cluster.secrets import read_kubeconfig
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.provider import (
    ANY_ZONE,
    Bounds,
    Candidate,
    Group,
    GroupSpec,
    Inventory,
    Machine,
    Template,
)
from nodepoolset.versions import release_numbers

log = structlog.get_logger()

_TOPOLOGY_LABEL = "topology.cluster.x-k8s.io/owned"
_BOOTSTRAP_REF = "spec.template.spec.bootstrap.configRef"
_ON_DELETE = {"strategy": {"type": "OnDelete", "rollingUpdate": None}}
# What the webhook of v1beta1 fills in.
_OLD_DEFAULTS = {"machineDeployment": {"progressDeadlineSeconds": 600, "revisionHistoryLimit": 1}}
_VERSION_CACHE_TTL = 60.0
_REFRESH_EVERY = 60.0


class ClusterApiBackend(MachineBackend[Config]):
    config_model = Config
    pool_config_model = PoolConfig
    optional_fields = frozenset({"adopt", "autoscaling", "existing"})
    kubeconfig_is_a_secret = True

    def __init__(self, context: Context, config: Config) -> None:
        layout = Layout(
            owners=path(CAPI, "machinedeployments", namespace=context.namespace),
            machine_namespace=context.namespace,
            owns=lambda owner, deployment: True,
            scales_itself=lambda owner: True,
        )
        super().__init__(context, config, layout, (CAPI, "clusters", config.cluster_name))
        self._version: tuple[float, str | None] = (float("-inf"), None)
        self._infrastructure = Templates(context.api, context.namespace, "infrastructure")
        self._bootstrap = Templates(context.api, context.namespace, "bootstrap")
        self._sizes = Sizes(context, self.client)
        self._ensuring: dict[str, asyncio.Event] = {}
        self._existing = ExistingGroups(context, self.client, lambda: self.cluster)

    @classmethod
    def mistakes_in(cls, pool: NodePool, config: Config) -> Iterable[str]:
        if pool.existing:
            return
        given = PoolConfig.model_validate(pool.config)
        kind = given.infrastructure_template.kind
        fields = infrastructure.FIELDS.get(kind, Fields())
        yield from fields.mistakes_in(pool, kind, "config.infrastructure")
        yield from mistakes_in_deployment(pool, given.machine_deployment)

    @classmethod
    def mistakes_in_new_groups(cls, pool: NodePool) -> Iterable[str]:
        if pool.existing:
            return ()
        return droppable_fields(PoolConfig.model_validate(pool.config).machine_deployment)

    @classmethod
    async def find_cluster(cls, scope: Scope, config: Config) -> Access:
        secret = f"{config.cluster_name}-kubeconfig"
        return await read_kubeconfig(scope.api, scope.namespace, secret, "value")

    @property
    def _is_v1beta1(self) -> bool:
        return str(self.cluster["apiVersion"]).endswith("/v1beta1")

    async def control_plane_version(self) -> str | None:
        """The oldest version among the control plane's machines.

        For a managed control plane, it is the version that the API server reports.
        """
        if versions := at(self.cluster, "status.controlPlane.versions"):
            return min((str(each["version"]) for each in versions), key=release_numbers)
        if time.monotonic() > self._version[0] + _VERSION_CACHE_TTL:
            with as_provider_call():
                served = await self.context.workload.get("/version")
            self._version = (time.monotonic(), served["gitVersion"])
        return self._version[1]

    def hold_on(self, unit: Unit) -> str | None:
        if is_paused(self.cluster):
            return f"Cluster {self.cluster_name} to be unpaused"
        if is_paused(unit.owner):
            return f"MachineDeployment {unit.name} to be unpaused"
        return None

    async def run(self) -> None:
        """Also refreshes the bootstrap copies, for the Machines that others ask for."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(super().run())
            while True:
                await asyncio.sleep(_REFRESH_EVERY)
                for group in {unit.record.name for unit in self.client.cached()}:
                    await self._try_to_refresh(group)

    async def observe(self) -> Inventory:
        inventory = await self._sizes.added_to(await super().observe())
        return replace(inventory, taints_running_nodes=False)

    def take_inventory(self) -> Inventory:
        made = super().take_inventory()
        listed = tuple(group for group in self._existing.groups() if self._is_existing(group.name))
        return replace(made, groups=made.groups + listed)

    def sync_steps(self) -> list[Callable[[], Awaitable[None]]]:
        return super().sync_steps() + self._existing.sync_steps()

    def _is_existing(self, group: str) -> bool:
        """A group that the set has made stays its own, even if a pool lists it in `existing`."""
        if any(unit.record.name == group for unit in self.client.cached()):
            return False
        return group in self.context.existing or self._existing.has(group)

    async def claim(self, group: str, pool: str) -> None:
        await self._existing.claim(group, pool)

    async def restore(self, group: str, *, release: bool) -> None:
        await self._existing.restore(group, release=release)

    async def remove(self, group: str, machine: Machine) -> None:
        remove = self._existing.remove if self._is_existing(group) else super().remove
        await remove(group, machine)

    async def ensure(self, group: GroupSpec) -> None:
        done = self._ensuring[group.name] = asyncio.Event()
        try:
            await super().ensure(group)
            await self._try_to_refresh(group.name)
        finally:
            self._ensuring.pop(group.name, None)
            done.set()

    async def grow(self, group: str, zone: str, tokens: Sequence[str]) -> None:
        if self._is_existing(group):
            await self._existing.grow(group, tokens)
            return
        try:
            await self._refresh_bootstrap(group)
        except (ApiError, Failed) as error:  # An earlier call may have had its effect.
            raise RetryAfter(error.message) from error
        if ensured := self._ensuring.get(group):  # One edit may add a taint and a machine.
            await ensured.wait()
        await super().grow(group, zone, tokens)

    async def _try_to_refresh(self, group: str) -> None:
        try:
            await self._refresh_bootstrap(group)
        except (ApiError, Failed) as error:
            log.warning("Cannot update a bootstrap template", group=group, cause=error.message)

    async def _refresh_bootstrap(self, group: str) -> None:
        """Brings the group's copy up to date with its source, and with the group's record.

        The copy is changed in place: a new name would make Cluster API's Machines outdated.
        """
        units = (unit for unit in self.client.cached() if unit.record.name == group)
        head = next((unit for unit in units if unit.record.head), None)
        if head is None or at(head.owner, f"{_BOOTSTRAP_REF}.name") != group:
            return
        if not (copy := await self._bootstrap_copy(head)):
            return
        # These are read after the copy, so that its resourceVersion guards against a stale write.
        source = await self._bootstrap.find(copy["kind"], annotations_of(copy)[COPY_OF]) or copy
        owner = await self.client.api.find(f"{self.client.layout.owners}/{head.name}")
        record = replace(head, owner=owner).record if owner else head.record
        if (spec := bootstrap.spec_of_copy(source, record.labels, record.taints)) != copy["spec"]:
            await self._bootstrap.replace_spec(copy, spec)

    async def _bootstrap_copy(self, unit: Unit) -> Json | None:
        reference = at(unit.owner, _BOOTSTRAP_REF) or {}
        if reference.get("kind") in bootstrap.KINDS:
            with tolerating(HTTPStatus.FORBIDDEN):
                return await self._bootstrap.find_copy(reference["kind"], reference["name"])
        return None

    async def _bootstrap_to_copy(self, kind: str, name: str) -> Json | None:
        if kind in bootstrap.KINDS:
            with tolerating(HTTPStatus.FORBIDDEN):
                return await self._bootstrap.get(kind, name)
            log.warning("Upgrade the chart, so that nodes register with their taints", kind=kind)
        return None

    async def new_owners(self, group: GroupSpec, template: Template) -> dict[str, Json]:
        given = PoolConfig.model_validate(template.config)
        if mistake := next(droppable_fields(given.machine_deployment), None):
            raise Failed(Reason.INVALID_SPEC, mistake)
        source = await self._infrastructure.get(**given.infrastructure_template.to_wire())
        spec = infrastructure.spec_of_copy(source, template, given.infrastructure)
        copies = [copy_of(source, group.name, spec, self.cluster)]
        join = given.bootstrap_template.to_wire()
        if found := await self._bootstrap_to_copy(**join):
            spec = bootstrap.spec_of_copy(found, group.labels, group.taints)
            copies.append(copy_of(found, group.name, spec, self.cluster))
            join["name"] = group.name
        version = template.version or await self.control_plane_version() or ""
        machine = {
            "clusterName": self.cluster_name,
            "version": f"v{version.removeprefix('v')}",
            "bootstrap": {"configRef": await self._reference(self._bootstrap, **join)},
            "infrastructureRef": await self._reference(
                self._infrastructure, source["kind"], group.name
            ),
        }
        spec = merged(given.machine_deployment, {"template": {"spec": machine}})
        hints = given.autoscaler_hints
        owners = {
            z: self._deployment(spec, hints, unit_name(group.name, z), z) for z in group.zones
        }
        # Nothing is stored until the API server and its webhooks have accepted every object.
        for body in (*owners.values(), *copies):
            await create_strictly(self.client.api, self.context.namespace, body, dryRun="All")
        # Copies are found only through a MachineDeployment, so a crash must not leave them alone.
        zone = group.zones[0]
        await self._create(owners[zone], Record.of(group, zone, head=False))
        for body in copies:
            await create_strictly(self.client.api, self.context.namespace, body)
        return owners

    async def _reference(self, templates: Templates, kind: str, name: str) -> Json:
        if self._is_v1beta1:
            return {"apiVersion": await templates.api_version(kind), "kind": kind, "name": name}
        return {"apiGroup": templates.api_group, "kind": kind, "name": name}

    def copy_for(self, unit: Unit, name: str, zone: str) -> Json:
        return self._deployment(unit.owner["spec"], _hints_of(unit), name, zone)

    def _deployment(self, spec: Json, hints: Json, name: str, zone: str) -> Json:
        labels = {CLUSTER_LABEL: self.cluster_name, DEPLOYMENT_LABEL: name}
        machine = {"failureDomain": None if zone == ANY_ZONE else zone}
        own = {"clusterName": self.cluster_name, "replicas": 0, "selector": {"matchLabels": labels}}
        own["template"] = {"metadata": {"labels": labels}, "spec": machine}
        return {
            "apiVersion": self.cluster["apiVersion"],
            "kind": "MachineDeployment",
            "metadata": {
                "name": name,
                "labels": {CLUSTER_LABEL: self.cluster_name, names.SET_LABEL: self.context.name},
                "annotations": hints,
            },
            "spec": merged(spec, {"selector": None}, own, self._on_delete),
        }

    @property
    def _on_delete(self) -> Json:
        if self._is_v1beta1:
            return {**_ON_DELETE, "rolloutAfter": None}
        return {"rollout": {**_ON_DELETE, "after": None}}

    async def settings_patch(
        self, unit: Unit, record: Record, bounds: Bounds | None, smallest: int
    ) -> Json:
        least, most = map(str, bounds) if bounds else (None, None)
        return {"metadata": {"annotations": {MIN_SIZE: least, MAX_SIZE: most}}}

    async def clean_up(self, unit: Unit) -> None:
        kind = at(unit.owner, "spec.template.spec.infrastructureRef.kind")
        await self._infrastructure.delete_copy(kind, unit.record.name)
        if (kind := at(unit.owner, f"{_BOOTSTRAP_REF}.kind")) in bootstrap.KINDS:
            with tolerating(HTTPStatus.FORBIDDEN):
                await self._bootstrap.delete_copy(kind, unit.record.name)

    async def inspect(self, name: str, template: Template) -> Candidate | None:
        with as_provider_call():
            unit = await self.find_unowned(name)
            if unit is None:
                return None
            spec, given = unit.owner["spec"], PoolConfig.model_validate(template.config)
            if _TOPOLOGY_LABEL in unit.owner["metadata"].get("labels", {}):
                raise Failed.owned(name, "a ClusterClass")
            if spec["clusterName"] != self.cluster_name:
                raise Failed.owned(name, f"Cluster {spec['clusterName']}")
            machine = spec["template"]["spec"]
            reference = machine["infrastructureRef"]
            theirs = await self._infrastructure.get(reference["kind"], reference["name"])
            source = await self._infrastructure.get(**given.infrastructure_template.to_wire())
            copy = await self._bootstrap_copy(unit)
            checks = await self._health_checks()
        version = machine.get("version", "").removeprefix("v")
        ours = infrastructure.spec_of_copy(source, template, given.infrastructure)
        join = annotations_of(copy).get(COPY_OF) or at(unit.owner, f"{_BOOTSTRAP_REF}.name")
        has = {
            "version": version,
            "bootstrapTemplate": join,
            "infrastructure": spelled_out(theirs["spec"]["template"]["spec"]),
            "autoscalerHints": _hints_of(unit),
            "machineDeployment": merged(spec, OPERATOR_FIELDS),
        }
        wants = {
            "version": (template.version or version).removeprefix("v"),
            "bootstrapTemplate": given.bootstrap_template.name,
            "infrastructure": spelled_out(ours["template"]["spec"]),
            "autoscalerHints": given.autoscaler_hints,
            "machineDeployment": given.machine_deployment,
        }
        sizes = [annotations_of(unit.owner).get(key) for key in (MIN_SIZE, MAX_SIZE)]
        group = Group(
            name=name,
            pool="",
            revision="",
            zones=(zone := machine.get("failureDomain", ANY_ZONE),),
            bounds=Bounds(int(sizes[0]), int(sizes[1])) if sizes[0] and sizes[1] else None,
            machines=tuple(unit.as_machines(zone)),
        )
        if copy and RECORD in annotations_of(unit.owner):  # Another set has made it.
            group = replace(group, labels=unit.record.labels, taints=frozenset(unit.record.taints))
        differences, unstated = compare(has, wants, _OLD_DEFAULTS if self._is_v1beta1 else None)
        lost = lost_health_checks(checks, unit, given.machine_deployment)
        return Candidate(group, differences, (*lost, *unstated))

    async def _health_checks(self) -> list[Json]:
        with tolerating(HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            return await self.client.api.items(self.client.path("machinehealthchecks"))
        log.warning("Cannot list MachineHealthChecks to check an adoption. Upgrade the chart")
        return []

    def adoption_patch(self, unit: Unit) -> Json:
        return {"spec": self._on_delete}


def _hints_of(unit: Unit) -> Json:
    return {k: value for k, value in annotations_of(unit.owner).items() if re.match(HINT, k)}
