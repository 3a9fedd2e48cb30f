"""The size of the largest instance that a group may launch, for a SurgeQuota."""

from dataclasses import replace
from functools import partial

from nodepoolset.backends.aws.clients import Clients
from nodepoolset.backends.aws.groups import ScalingGroup
from nodepoolset.backends.aws.templates import Target
from nodepoolset.backends.documents import at
from nodepoolset.backends.protocol import NO_GPUS, Group, Json
from nodepoolset.backends.sizes import MIB, MachineTypes, Size, largest

_GPU_NAMES = {"NVIDIA": "nvidia.com/gpu", "AMD": "amd.com/gpu"}


class Sizes:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._types = MachineTypes[Size]()

    async def added_to(self, group: Group, source: ScalingGroup, target: Target) -> Group:
        choices = _choices_of(source, target)
        types = [each for each in choices if isinstance(each, str)]
        sizes = [await self._types.get(each, partial(self._read, each)) or {} for each in types]
        sizes += [_most_allowed_by(each) for each in choices if not isinstance(each, str)]
        return replace(
            group,
            machine_size=largest(sizes),
            machine_types=frozenset(types if types == choices else ()),
        )

    async def _read(self, name: str) -> Size:
        reply = await self._clients.read_all("ec2", "describe_instance_types", InstanceTypes=[name])
        return largest([_size_of(each) for each in reply.get("InstanceTypes", ())]) or {}


def _choices_of(group: ScalingGroup, target: Target) -> list[str | Json]:
    """Each is an instance type, or the attributes by which AWS chooses one."""
    choices: list[str | Json] = []
    for index, (kind, version) in enumerate(target.choices):
        attributes = group.overrides[index].instance_requirements if group.overrides else None
        choices.append(kind or attributes or version.instance_choice or {})
    return choices


def _size_of(described: Json) -> Size:
    size = {
        "cpu": described["VCpuInfo"]["DefaultVCpus"],
        "memory": described["MemoryInfo"]["SizeInMiB"] * MIB,
    }
    gpus = dict(NO_GPUS)
    for each in at(described, "GpuInfo.Gpus") or ():
        if (name := _GPU_NAMES.get(each.get("Manufacturer"))) is None:
            return size
        # A fraction of a GPU has the count 0, and is one device.
        gpus[name] += max(each.get("Count", 0), each.get("LogicalGpuCount", 0), 1)
    return size | gpus


def _most_allowed_by(attributes: Json) -> Size:
    units = {"cpu": ("VCpuCount", 1), "memory": ("MemoryMiB", MIB)}
    units |= dict.fromkeys(NO_GPUS, ("AcceleratorCount", 1))
    return {
        name: most * unit
        for name, (field, unit) in units.items()
        if (most := at(attributes, f"{field}.Max")) is not None
    }
