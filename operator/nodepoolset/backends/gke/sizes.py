"""The size of the machines that a node pool makes, for a SurgeQuota."""

import re
from dataclasses import replace

from google.cloud import compute_v1, container_v1

from nodepoolset.backends.gke import defaults
from nodepoolset.backends.gke.clients import CALL, Clients, as_provider_call, blocking
from nodepoolset.backends.protocol import NO_GPUS, Group
from nodepoolset.backends.sizes import MIB, MachineTypes, Size

_COMPUTE_UNITS_PER_GPU = 7


class Sizes:
    def __init__(self, project: str) -> None:
        self._project = project
        self._types = MachineTypes[compute_v1.MachineType]()

    async def added_to(self, group: Group, pool: container_v1.NodePool, clients: Clients) -> Group:
        name = pool.config.machine_type or defaults.MACHINE_TYPE

        async def read() -> compute_v1.MachineType:
            which = {"project": self._project, "zone": group.zones[0], "machine_type": name}
            with as_provider_call():
                return await blocking(lambda: clients.machine_types.get(which, **CALL))

        machine = await self._types.get(name, read) if group.zones else None
        size = size_of(pool.config, machine)
        return replace(group, machine_size=size or None, machine_types=frozenset({name}))


def size_of(config: container_v1.NodeConfig, machine: compute_v1.MachineType | None) -> Size:
    """Some machine types come with GPUs, so only the type can show that there are none."""
    size = {"cpu": machine.guest_cpus, "memory": machine.memory_mb * MIB} if machine else {}
    cards = [(a.accelerator_type, a.accelerator_count) for a in config.accelerators]
    built_in = [
        (each.guest_accelerator_type, each.guest_accelerator_count)
        for each in (machine.accelerators if machine else ())
    ]
    if not (machine or cards) or not all(kind.startswith("nvidia") for kind, _ in cards + built_in):
        return size
    count = max(sum(count for _, count in source) for source in (cards, built_in))
    devices = max(map(_devices_per_gpu, config.accelerators), default=1)
    return {**size, **NO_GPUS, "nvidia.com/gpu": count * devices}


def _devices_per_gpu(accelerator: container_v1.AcceleratorConfig) -> int:
    """A Node counts each partition of a GPU, times the clients that may share it.

    A partition such as 2g.10gb takes 2 compute units. Its memory may allow fewer partitions.
    """
    partitions = 1
    if accelerator.gpu_partition_size:
        units = re.match(r"([1-7])g\.", accelerator.gpu_partition_size)
        partitions = _COMPUTE_UNITS_PER_GPU // (int(units[1]) if units else 1)
    return partitions * max(int(accelerator.gpu_sharing_config.max_shared_clients_per_gpu), 1)
