"""The backend's settings, their mistakes, and the NodePool spec that they describe."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import Field

from nodepoolset.api.spec import NodePool
from nodepoolset.api.values import ObjectName, Zone
from nodepoolset.backends.cluster_api.fields import Fields
from nodepoolset.backends.cluster_api.sizes import Description, amounts_in
from nodepoolset.backends.documents import at, compare, merged, nested
from nodepoolset.backends.hypershift.marks import mistakes_in_marks
from nodepoolset.backends.protocol import Input
from nodepoolset.cluster.api import Json
from nodepoolset.rollout.model.provider import ANY_ZONE, Template

_FIELDS = {
    "AWS": Fields("aws.instanceType", "aws.ami", "aws.rootVolume.size"),
    "Azure": Fields("azure.vmSize", "azure.image.imageID", "azure.osDisk.sizeGiB"),
    "GCP": Fields("gcp.machineType", "gcp.image", "gcp.bootDisk.diskSizeGB"),
    "OpenStack": Fields("openstack.flavor", "openstack.imageName"),
}
ZONE_FIELDS = {
    "Azure": "azure.availabilityZone",
    "GCP": "gcp.zone",
    "OpenStack": "openstack.availabilityZone",
}
_RELEASE = r"[0-9]+\.[0-9]+\.[0-9]+"
_RELEASE_TAG = re.compile(
    rf":v?(?P<all>(?P<release>{_RELEASE}(-(rc|ec|[0-9]+)\.[^@]*?)??)"
    r"(-[a-z][a-z0-9_]*)*)(@|$)"
)
OPERATOR_FIELDS = {
    **dict.fromkeys(("clusterName", "release", "replicas", "autoScaling", "pausedUntil")),
    **dict.fromkeys(("nodeLabels", "taints")),
    "management": dict.fromkeys(("upgradeType", "replace", "inPlace")),
}


class Config(Input):
    cluster_name: ObjectName
    scale_from_zero: bool = False


class PoolConfig(Input):
    release_image: str | None = None
    node_pool: dict[str, Any]
    zones: dict[Zone, dict[str, Any]] = Field(default_factory=dict)

    @property
    def platform(self) -> str:
        return str(at(self.node_pool, "platform.type") or "")


def mistakes_in_pool(pool: NodePool) -> Iterable[str]:
    yield from mistakes_in_marks(pool)
    given = PoolConfig.model_validate(pool.config)
    if not given.platform:
        yield "config.nodePool.platform.type: is required; give the HostedCluster's platform"
        return
    where = "config.nodePool.platform"
    yield from _FIELDS.get(given.platform, Fields()).mistakes_in(pool, given.platform, where)
    yield from _mistakes_in_release(pool.version, given.release_image)
    parts = {"nodePool": given.node_pool} | {f"zones.{z}": p for z, p in given.zones.items()}
    for root, part in parts.items():
        for field in compare(part, merged(part, OPERATOR_FIELDS))[1]:
            in_place = at(part, field) == "InPlace"
            wrong = "InPlace is not supported" if in_place else "is set by the operator"
            yield f"config.{root}.{field}: {wrong}; remove it"
    for zone in pool.zones or ():
        if given.platform not in ZONE_FIELDS and zone not in given.zones:
            yield f"zones: {zone} cannot be mapped; describe it in config.zones"


def _mistakes_in_release(version: str | None, image: str | None) -> Iterable[str]:
    if not version:
        return
    if not re.fullmatch(f"{_RELEASE}(-.+)?", version):
        yield f"version: {version} names no release image; give the full version, such as 4.20.3"
    elif (tag := _RELEASE_TAG.search(image or "")) and version not in (tag["all"], tag["release"]):
        # Otherwise a new version would replace every node with a node of the same release.
        yield f"config.releaseImage: its tag is not version {version}; fix it, or give no version"


def machine_in(node_pool: Json) -> Description:
    """Only on KubeVirt does a NodePool itself give a size."""
    platform = node_pool["spec"]["platform"]
    path = _FIELDS.get(platform["type"], Fields()).machine_type
    compute = at(platform, "kubevirt.compute") or {}
    size = amounts_in({"cpu": compute.get("cores"), "memory": compute.get("memory")})
    return Description(size, at(platform, path) if path else None)


def native_spec(template: Template, zone: str) -> Json:
    given = PoolConfig.model_validate(template.config)
    platform = _FIELDS.get(given.platform, Fields()).of(template)
    if given.platform == "Azure" and template.image:
        platform = merged(platform, nested("azure.image.type", "ImageID"))
    if zone != ANY_ZONE and given.platform in ZONE_FIELDS:
        platform = merged(platform, nested(ZONE_FIELDS[given.platform], zone))
    # AWS requires a volume type whenever a volume size is set.
    sized = given.platform == "AWS" and template.boot_disk_size_gb
    fallback = nested("platform.aws.rootVolume.type", "gp3") if sized else {}
    return merged(fallback, given.node_pool, given.zones.get(zone, {}), {"platform": platform})
