"""Puts a pool's machineType, image and bootDiskSizeGB into each provider's machine template."""

import re

from nodepoolset.backends.cluster_api.fields import Fields
from nodepoolset.backends.documents import at, merged
from nodepoolset.cluster.api import Json
from nodepoolset.rollout.model.provider import Template

FIELDS = {
    "AWSMachineTemplate": Fields("instanceType", "ami.id", "rootVolume.size"),
    "AzureMachineTemplate": Fields("vmSize", "image.id", "osDisk.diskSizeGB"),
    "DockerMachineTemplate": Fields(image="customImage"),
    "GCPMachineTemplate": Fields("instanceType", "image", "rootDeviceSize"),
    "HCloudMachineTemplate": Fields("type", "imageName"),
    "OpenStackMachineTemplate": Fields("flavor.filter.name", "image.id", "rootVolume.sizeGiB"),
    "VSphereMachineTemplate": Fields(image="template", disk="diskGiB"),
}
# Other ways to say what a mapped field says. The provider would prefer them, or refuse both.
_ALTERNATIVES: dict[str, dict[str, tuple[str, ...]]] = {
    "AzureMachineTemplate": {"image": ("image",)},
    "HCloudMachineTemplate": {"imageName": ("imageURL", "imageURLCommand")},
    "OpenStackMachineTemplate": {"flavor": ("flavor", "flavorID"), "image": ("image",)},
}
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


def spec_of_copy(source: Json, template: Template, extra: Json) -> Json:
    """`extra` is the pool's config.infrastructure."""
    mapped = _fields_of(source, template).of(template)
    alternatives = _ALTERNATIVES.get(source["kind"], {})
    undone: Json = {other: None for key in mapped for other in alternatives.get(key, ())}
    resized = mapped.get("diskGiB") not in (None, at(source, "spec.template.spec.diskGiB"))
    if source["kind"] == "VSphereMachineTemplate" and resized:
        undone["cloneMode"] = "fullClone"  # A linked clone, which is the default, ignores diskGiB.
    changes = ({"template": {"spec": each}} for each in (undone, extra, mapped))
    return merged(source["spec"], *changes)


def machine_type_in(source: Json) -> str | None:
    path = _fields_of(source, Template()).machine_type
    found = at(source, f"spec.template.spec.{path}") if path else None
    return found if isinstance(found, str) else None


def _fields_of(source: Json, template: Template) -> Fields:
    fields = FIELDS.get(source["kind"], Fields())
    if source["kind"] == "OpenStackMachineTemplate":
        if source["apiVersion"].endswith("/v1beta1"):
            fields = fields._replace(machine_type="flavor")
        if not _UUID.fullmatch(template.image or ""):
            fields = fields._replace(image="image.filter.name")
    return fields
