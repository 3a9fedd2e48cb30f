"""Groups as NodePools, whose Machines are in the hosted control plane's namespace."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from http import HTTPStatus

import structlog

from nodepoolset.api.spec import NodePool
from nodepoolset.api.status import Reason
from nodepoolset.backends.cluster_api.base import MachineBackend, unit_name
from nodepoolset.backends.cluster_api.sizes import Sizes
from nodepoolset.backends.cluster_api.unit_client import Layout, as_provider_call
from nodepoolset.backends.cluster_api.units import (
    MAX_SIZE,
    MIN_SIZE,
    TALLY,
    Record,
    Unit,
    annotations_of,
    is_deleting,
    name_of,
    tally_on,
)
from nodepoolset.backends.documents import at, compare, merged
from nodepoolset.backends.hypershift import from_zero
from nodepoolset.backends.hypershift.config import (
    OPERATOR_FIELDS,
    ZONE_FIELDS,
    Config,
    PoolConfig,
    machine_in,
    mistakes_in_pool,
    native_spec,
)
from nodepoolset.backends.hypershift.marks import SYNCED, labels_and_taints
from nodepoolset.backends.protocol import Access, Context, Scope
from nodepoolset.cluster.api import ApiError, Json, path
from nodepoolset.cluster.secrets import read_kubeconfig
from nodepoolset.cluster.wire import conditions_of, taint_of
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.provider import (
    ANY_ZONE,
    Bounds,
    Candidate,
    Group,
    GroupSpec,
    Inventory,
    Template,
)
from nodepoolset.versions import release_numbers

log = structlog.get_logger()

HYPERSHIFT = "apis/hypershift.openshift.io/v1beta1"
OWNER = "hypershift.openshift.io/nodePool"

_OLDEST, _NEWEST = "4.18", "5.0"
_ON_DELETE = {"replace": {"strategy": "OnDelete", "rollingUpdate": None}}
_DEFAULTS = {
    "nodePool": {
        "arch": "amd64",
        "nodeDrainTimeout": "0s",
        "nodeVolumeDetachTimeout": "0s",
        "platform": {
            "gcp": {
                "provisioningModel": "Standard",
                "bootDisk": {"diskSizeGB": 64, "diskType": "pd-balanced"},
            }
        },
    }
}
_REQUIRED_CONDITIONS = (
    *("ValidReleaseImage", "ValidMachineConfig", "ValidTuningConfig", "ValidPlatformImage"),
    *("ValidPlatformConfig", "ValidArchPlatform", "ValidMachineTemplate"),
    "UpdateManagementEnabled",
)


class HyperShiftBackend(MachineBackend[Config]):
    config_model = Config
    pool_config_model = PoolConfig
    optional_fields = frozenset({"adopt", "autoscaling"})
    kubeconfig_is_a_secret = True
    zones_are_fixed = True

    def __init__(self, context: Context, config: Config) -> None:
        namespace = context.namespace
        layout = Layout(
            owners=path(HYPERSHIFT, "nodepools", namespace=namespace),
            machine_namespace=f"{namespace}-{config.cluster_name}".replace(".", "-"),
            owns=lambda pool, md: annotations_of(md).get(OWNER) == f"{namespace}/{name_of(pool)}",
            # With autoscaling, the size is the MachineDeployment's replicas, clamped to the bounds.
            scales_itself=lambda pool: "autoScaling" not in pool["spec"],
        )
        super().__init__(
            context, config, layout, (HYPERSHIFT, "hostedclusters", config.cluster_name)
        )
        self._sizes = Sizes(context, self.client, machine_in)
        self._answers: dict[str, bool | None] = {}
        """By group, the answer about scaling from zero that is being stored now."""

    async def check_scaler(self, unit: Unit) -> None:
        # Once autoscaling is off, HyperShift would undo a change of the MachineDeployment.
        if unit.scaler is not unit.owner:
            owner = await self.client.api.get(f"{self.client.layout.owners}/{unit.name}")
            if self.client.layout.scales_itself(owner):
                raise RetryAfter(f"NodePool {unit.name} has just stopped autoscaling", 0.25)

    @classmethod
    def mistakes_in(cls, pool: NodePool, config: Config) -> Iterable[str]:
        return mistakes_in_pool(pool)

    @classmethod
    async def find_cluster(cls, scope: Scope, config: Config) -> Access:
        secret = f"{config.cluster_name}-admin-kubeconfig"
        return await read_kubeconfig(scope.api, scope.namespace, secret, "kubeconfig")

    def _completed_release(self) -> Json:
        history = at(self.cluster, "status.version.history") or ()
        done = (each for each in history if each["state"] == "Completed")
        # A new cluster completes its first release only once it has nodes.
        return next(done, history[-1] if history else {})

    async def control_plane_version(self) -> str | None:
        return self._completed_release().get("version")

    async def observe(self) -> Inventory:
        inventory = await self._sizes.added_to(await super().observe())
        unsupported = _why_unsupported(inventory.control_plane_version)
        unsupported = unsupported or inventory.unsupported_version
        return replace(inventory, node_setup_annotation=SYNCED, unsupported_version=unsupported)

    def _release_image(self, template: Template) -> str:
        """Defaults to the repository and the architecture of the cluster's own release image."""
        if mirrored := PoolConfig.model_validate(template.config).release_image:
            return mirrored
        current, image = self._completed_release(), self.cluster["spec"]["release"]["image"]
        if template.version in (None, current.get("version")):
            return str(current.get("image", image))
        repository = re.sub(r"(:[^:/@]+)?(@.*)?$", "", image, count=1)
        architecture = re.search(r"-(x86_64|aarch64|ppc64le|s390x)(@|$)", image)
        return f"{repository}:{template.version}-{architecture[1] if architecture else 'multi'}"

    def hold_on(self, unit: Unit) -> str | None:
        paused = conditions_of(unit.owner).get("ReconciliationActive", {}).get("status") == "False"
        if paused or str(at(unit.owner, "spec.pausedUntil")).lower() == "true":
            return f"NodePool {unit.name} to be unpaused"
        if unit.machines and (cause := self.why_cannot_create(unit)):
            return f"NodePool {unit.name} to be valid ({cause}); fix the NodePool itself"
        return None

    def why_cannot_create(self, unit: Unit) -> str | None:
        conditions = conditions_of(unit.owner)
        failed = (
            kind for kind in _REQUIRED_CONDITIONS if at(conditions, f"{kind}.status") == "False"
        )
        return next((f"{kind}: {conditions[kind].get('message', '')}" for kind in failed), None)

    def would_be_clamped(self, unit: Unit, size: int) -> bool:
        if unit.scaler is unit.owner:
            return "autoScaling" in unit.owner["spec"]
        marks = annotations_of(unit.deployment)
        return not int(marks.get(MIN_SIZE, 0)) <= size <= int(marks.get(MAX_SIZE, 0))

    async def new_owners(self, group: GroupSpec, template: Template) -> dict[str, Json]:
        own = {
            "clusterName": self.cluster_name,
            "release": {"image": self._release_image(template)},
            "replicas": 0,
            "management": {"upgradeType": "Replace", **_ON_DELETE},
            **labels_and_taints(group.labels, group.taints),
        }
        # An empty pool has no zone in which to try, so its next group inherits a yes.
        known = any(map(from_zero.stored, self.client.cached()))
        annotations = from_zero.as_annotations(known or None)
        return {
            zone: {
                "apiVersion": HYPERSHIFT.removeprefix("apis/"),
                "kind": "NodePool",
                "metadata": {"name": unit_name(group.name, zone), "annotations": annotations},
                "spec": merged(native_spec(template, zone), own),
            }
            for zone in group.zones
        }

    async def settings_patch(
        self, unit: Unit, record: Record, bounds: Bounds | None, smallest: int
    ) -> Json:
        spec = unit.owner["spec"]
        answers = (from_zero.shown(unit), self._answers.get(record.name), from_zero.stored(unit))
        answer = next((each for each in answers if each is not None), None)
        if bounds and not answer:
            trying = answer is None and from_zero.asks_for_zero(unit)
            least = 0 if trying else max(bounds.least, 1)
            bounds = bounds._replace(least=least) if smallest else None
        marks = labels_and_taints(record.labels, record.taints)
        marks["nodeLabels"] = dict.fromkeys(spec.get("nodeLabels", ())) | marks["nodeLabels"]
        annotations = from_zero.as_annotations(answer)
        if bounds:
            sizing = await self._autoscaling(unit, bounds)
        else:
            sizing = {"replicas": unit.replicas, "autoScaling": None}
            if unit.scaler is not unit.owner:
                annotations[TALLY] = unit.tally.model_dump_json()
        return {"spec": marks | sizing, "metadata": {"annotations": annotations}}

    async def _autoscaling(self, unit: Unit, bounds: Bounds) -> Json:
        if unit.scaler is unit.owner:
            await self._move_tally(unit)
        return {"replicas": None, "autoScaling": {"min": bounds.least, "max": bounds.most}}

    async def _sync_units(self) -> bool:
        done = await super()._sync_units()
        groups = defaultdict[str, list[Unit]](list)
        for unit in self.client.cached():
            groups[unit.record.name].append(unit)
        for name, units in groups.items():
            try:
                if self._needs_tending(units):
                    async with self._settings_of(name):
                        await self._tend(await self.client.read(name))
            except (ApiError, RetryAfter) as error:
                log.debug("Will try again", group=name, cause=error.message)
                done = False
        return done

    def _needs_tending(self, units: list[Unit]) -> bool:
        held = any(map(self.hold_on, units)) or any(map(is_deleting, self._clusters.items.values()))
        if held or not from_zero.is_settled(units):
            return False
        return from_zero.is_behind(units) or self._to_try(units) is not None

    def _to_try(self, units: list[Unit]) -> Unit | None:
        return from_zero.to_try(units, even_if_empty=self.config.scale_from_zero)

    async def _tend(self, units: list[Unit]) -> None:
        """Changes which zones autoscale. The planner would not ask: the group's bounds stay."""
        if not self._needs_tending(units):
            return
        if from_zero.is_behind(units):
            await self._store(units, from_zero.answer_of(units))
        elif unit := self._to_try(units):
            bounds = Bounds(0, at(unit.owner, "spec.autoScaling.max") or 1)
            try:
                await self.client.change_owner(
                    unit, {"spec": await self._autoscaling(unit, bounds)}
                )
            except ApiError as error:
                if error.status != HTTPStatus.UNPROCESSABLE_ENTITY:
                    raise
                await self._store(units, answer=False)

    async def _store(self, units: list[Unit], answer: bool | None) -> None:
        record = units[-1].record
        self._answers[record.name] = answer
        try:
            await self._apply_settings(units, record.as_spec())
        finally:
            del self._answers[record.name]

    async def _move_tally(self, unit: Unit) -> None:
        """Copies the tally to the MachineDeployment, whose replicas will now decide the size."""
        if unit.deployment is None or unit.deployment["spec"].get("replicas") != unit.replicas:
            raise RetryAfter(f"HyperShift has not scaled MachineDeployment {unit.name} yet", 1)
        if tally_on(unit.deployment) != unit.tally:
            patch = {"metadata": {"annotations": {TALLY: unit.tally.model_dump_json()}}}
            await self.client.patch_if_unchanged(
                self.client.path("machinedeployments"), unit.deployment, patch
            )

    async def inspect(self, name: str, template: Template) -> Candidate | None:
        with as_provider_call():
            unit = await self.find_unowned(name)
        if unit is None:
            return None
        spec = unit.owner["spec"]
        if spec["clusterName"] != self.cluster_name:
            raise Failed.owned(name, f"HostedCluster {spec['clusterName']}")
        if spec["management"]["upgradeType"] == "InPlace":
            message = f"adopt: NodePool {name} is InPlace, which cannot be changed"
            raise Failed(Reason.INVALID_SPEC, f"{message}; make a new pool, and drain that one")
        zones = PoolConfig.model_validate(template.config).zones
        described = (z for z, part in zones.items() if merged(spec, part) == merged(spec))
        field = ZONE_FIELDS.get(spec["platform"]["type"], "zone")
        zone = at(spec["platform"], field) or next(described, ANY_ZONE)
        release = spec["release"]["image"]
        stated = template.version or template.config.get("releaseImage")
        same = not stated or template.version == at(unit.owner, "status.version") is not None
        has = {"release": release, "nodePool": merged(spec, OPERATOR_FIELDS)}
        wants = {"release": release if same else self._release_image(template)}
        scaling = spec.get("autoScaling")
        group = Group(
            name=name,
            pool="",
            revision="",
            labels=spec.get("nodeLabels", {}),
            taints=frozenset(map(taint_of, spec.get("taints", ()))),
            zones=(zone,),
            bounds=Bounds(scaling["min"], scaling["max"]) if scaling else None,
            machines=tuple(unit.as_machines(zone)),
        )
        return Candidate(
            group, *compare(has, {**wants, "nodePool": native_spec(template, zone)}, _DEFAULTS)
        )

    def adoption_patch(self, unit: Unit) -> Json:
        return {"spec": {"management": _ON_DELETE}}


def _why_unsupported(version: str | None) -> str | None:
    minor = release_numbers(version or "")[:2]
    if not minor or release_numbers(_OLDEST) <= minor <= release_numbers(_NEWEST):
        return None
    return f"The HostedCluster runs OpenShift {version}. {_OLDEST} to {_NEWEST} are supported"
