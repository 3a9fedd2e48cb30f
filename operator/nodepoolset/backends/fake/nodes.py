"""The Node that a fake machine registers, and the status of one that has no machine."""

import re
import time
from collections.abc import Mapping

from nodepoolset.api import names
from nodepoolset.api.values import amount_of, rfc3339
from nodepoolset.backends.fake.resources import (
    DEFAULT_VERSION,
    FakeGroupSpec,
    FakeMachine,
    MachineTemplate,
)
from nodepoolset.cluster.api import Json
from nodepoolset.rollout.model.provider import NO_GPUS, Shape
from nodepoolset.rollout.model.workload import Node

_GIB_PER_CPU = {"highmem": 8, "highcpu": 1}


def new_node(machine: FakeMachine, group: FakeGroupSpec, *, healthy: bool) -> Json:
    name = machine.metadata.name
    resources = size_of(group.machine_type) | group.allocatable
    labels = {**shape_of(group.machine_type, {}).labels, names.HOSTNAME_LABEL: name}
    labels[names.ZONE_LABEL] = machine.spec.zone
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels | group.labels},
        "spec": {
            "providerID": machine.status.provider_id,
            "taints": [taint.to_wire() for taint in group.taints],
        },
        "status": {
            "capacity": resources,
            "allocatable": resources,
            "conditions": node_conditions(group.image, healthy=healthy),
            "nodeInfo": {
                "bootID": machine.metadata.uid,
                "kubeletVersion": kubelet_version(group.version),
                "osImage": group.image,
            },
        },
    }


def first_status(node: Node) -> Json:
    """For a Node that a user has created. A size or a version in its manifest stays."""
    size = {} if node.allocatable else dict.fromkeys(("capacity", "allocatable"), size_of(""))
    info = {"bootID": node.uid, "kubeletVersion": node.kubelet or kubelet_version(DEFAULT_VERSION)}
    return {**size, "conditions": node_conditions("", healthy=True), "nodeInfo": info}


def kubelet_version(version: str) -> str:
    return f"v{version.removeprefix('v')}"


def shape_of(machine_type: str, extras: Mapping[str, str]) -> Shape:
    resources = {**size_of(machine_type), **extras}
    return Shape(
        allocatable={name: amount_of(quantity) for name, quantity in resources.items()},
        labels={
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
            names.INSTANCE_TYPE_LABEL: machine_type,
            names.MACHINE_FAMILY_LABEL: machine_type.partition("-")[0].rstrip("._"),
        },
    )


def machine_size_of(template: MachineTemplate) -> dict[str, float]:
    return {**NO_GPUS, **shape_of(template.machine_type, template.allocatable).allocatable}


def size_of(machine_type: str) -> dict[str, str]:
    """Parses a name such as n2-standard-4. Any other name gets the size of n2-standard-4."""
    match = re.search(r"-([a-z]+)-([1-9][0-9]{0,2})$", machine_type)
    family, cpus = (match[1], int(match[2])) if match else ("standard", 4)
    memory = f"{cpus * _GIB_PER_CPU.get(family, 4)}Gi"
    return {"cpu": str(cpus), "memory": memory, "ephemeral-storage": "100Gi", "pods": "110"}


def node_conditions(image: str, *, healthy: bool, reachable: bool = True) -> list[Json]:
    now = rfc3339(time.time())
    times = {"lastHeartbeatTime": now, "lastTransitionTime": now}
    ready = {"status": "True", "reason": "KubeletReady", "message": "the kubelet is ready"}
    if not reachable:
        message = "the kubelet does not answer"
        ready = {"status": "Unknown", "reason": "NodeStatusUnknown", "message": message}
    elif not healthy:
        message = f"the container runtime of image {image} does not start"
        ready = {"status": "False", "reason": "KubeletNotReady", "message": message}
    pressures = ("MemoryPressure", "DiskPressure", "PIDPressure")
    return [
        *({"type": kind, "status": "False", **times} for kind in pressures),
        {"type": "Ready", **ready, **times},
    ]
