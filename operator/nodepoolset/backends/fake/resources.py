"""The fake cloud's API: its settings, groups and machines."""

import hashlib
import json
from typing import Annotated, Any

from pydantic import Field

from nodepoolset.api import names
from nodepoolset.api.base import Input, Model, Rule, cel
from nodepoolset.api.crd import Column, custom_resource_definition
from nodepoolset.api.resource import Metadata
from nodepoolset.api.values import Duration, Quantity, Zone
from nodepoolset.cluster.api import OURS, path
from nodepoolset.rollout.model.provider import MachineState

PREFIX = f"fake.{names.GROUP}"
NAMESPACE_LABEL = f"{PREFIX}/namespace"
GROUP_LABEL = f"{PREFIX}/group"
CLOUD_LABEL = f"{PREFIX}/cloud"
"""On a Node without a providerID, it names the FakeCloud that gives the Node a kubelet."""
BEHAVIOR_ANNOTATION = f"{PREFIX}/behavior"
TAINT = f"{PREFIX}/node"
ADOPTING_ANNOTATION = f"{PREFIX}/adopting"
CLAIM_ANNOTATION = f"{PREFIX}/claim"
"""On an existing group that a set has claimed. It holds the limits that the set has changed."""
FINALIZER = f"{PREFIX}/shutdown"
PROVIDER = "fake://"
DEFAULT_ZONE = "zone-a"
DEFAULT_VERSION = "1.34.0"
DEFAULT_MACHINE_TYPE = "n2-standard-4"

CLOUDS = path(OURS, "fakeclouds")
GROUPS = path(OURS, "fakegroups")
MACHINES = path(OURS, "fakemachines")

Count = Annotated[int, Field(ge=0)]


MACHINES_PER_POLICY = 150


class FakeReservation(Input):
    """Places that are kept for the pools that name them, even in a stockout."""

    name: str
    """As in a pool's reservation.name."""
    count: Count
    """How many machines it holds."""
    placement_policy: str | None = None
    """The placement policy that its machines must name."""


class CloudSpec(Input):
    """Every field is optional, and edits take effect at once."""

    boot_time: Duration = "1s"
    """From the request for a machine to its Node. A reboot takes as long."""
    delete_time: Duration = "200ms"
    """From the request to delete a machine until it is gone and its quota is free."""
    pod_start_time: Duration = "200ms"
    """From a pod's arrival on a node until it is Ready."""
    pod_stop_time: Duration = "200ms"
    """From a pod's deletion until it has ended."""
    machine_quota: Count | None = None
    """The most machines, booting ones too. One past it is accepted, and then shows a problem."""
    stockout_zones: Annotated[list[Zone], Field(max_length=64)] = Field(default_factory=list)
    """Zones in which a new machine is accepted, and then shows a problem."""
    broken_images: list[str] = Field(default_factory=list)
    """Images whose nodes register and are not Ready."""
    unreachable_nodes: list[str] = Field(default_factory=list)
    """Nodes whose kubelet does not answer. They are not Ready, and their pods never stop."""
    machines_per_policy: Count = MACHINES_PER_POLICY
    """The most machines in one placement policy. Any name is a policy."""
    reservations: list[FakeReservation] = Field(default_factory=list)
    """A reservation that is not listed has no limit."""
    scale_up_delay: Duration = "1s"
    """How long a pod is unschedulable before the autoscaler adds a machine."""
    scale_down_delay: Duration = "10m"
    """How long a node is empty before the autoscaler removes it."""
    control_plane_version: str | None = None
    """Pools that ask for a later version wait. By default any version will do."""
    read_lag: Duration = "0s"
    """How long a change takes to show in what the operator reads."""
    busy_every: Count = 0
    """Every Nth call is turned away as rate-limited. 0 is none."""
    lose_reply_every: Count = 0
    """Every Nth call takes effect and then fails. 0 is none."""


class FakeCloud(Model):
    """How the fake cloud behaves. A set uses the one named default, unless its
    spec.backend.config.cloud names another."""

    metadata: Metadata
    spec: CloudSpec = Field(default_factory=CloudSpec)


class GroupTaint(Model):
    key: str
    value: str = ""
    effect: str


class MachineTemplate(Model):
    """What a machine is built from. A change reaches only the machines that come later."""

    version: str = DEFAULT_VERSION
    machine_type: str = DEFAULT_MACHINE_TYPE
    image: str = "fake-os"
    boot_disk_size_gb: int = Field(100, alias="bootDiskSizeGB")
    allocatable: dict[str, Quantity] = Field(default_factory=dict)

    @property
    def revision(self) -> str:
        """The image, and a hash that tells the other fields apart."""
        digest = hashlib.sha256(json.dumps(self.to_wire(), sort_keys=True).encode()).hexdigest()
        return f"{self.image[-40:]}@{digest[:5]}"


class GroupSize(Model):
    """The cloud adds machines up to min, and deletes those past max without a drain."""

    min: Annotated[int, Field(ge=0, le=5000)]
    max: Count
    fixed: bool = False
    """No set may change the size, so the cloud replaces each machine that a set removes."""


_MIN_WITHIN_MAX = Rule(
    "min must not be above max", cel="self.min <= self.max", holds=lambda size: size.min <= size.max
)
_FIXED_HAS_ONE_SIZE = Rule(
    "with fixed, min and max must be equal",
    cel="!self.fixed || self.min == self.max",
    holds=lambda size: not size.fixed or size.min == size.max,
)


class FakeGroupSpec(MachineTemplate):
    """What the group's machines are made from."""

    cloud: str = "default"
    compact: bool = False
    policy_name: str | None = None
    reservation: str | None = None
    zones: list[str] = Field(default_factory=list)
    bounds: list[int] = Field(default_factory=list)
    """The autoscaler's least and most machines. Empty turns it off."""
    labels: dict[str, str] = Field(default_factory=dict)
    taints: list[GroupTaint] = Field(default_factory=list)
    size: Annotated[GroupSize, _MIN_WITHIN_MAX, _FIXED_HAS_ONE_SIZE] | None = None
    """For a group that you define. Without it, the cloud starts no machine by itself."""

    @property
    def template(self) -> MachineTemplate:
        return MachineTemplate(**{key: getattr(self, key) for key in MachineTemplate.model_fields})


class FakeGroup(Model):
    """Identical machines of the fake cloud. Deleting it deletes them."""

    metadata: Metadata
    spec: FakeGroupSpec

    @property
    def policy(self) -> str | None:
        return self.spec.policy_name or self.metadata.name if self.spec.compact else None

    @property
    def owner(self) -> str | None:
        """The set that made or claimed it, as namespace/name."""
        labels = self.metadata.labels
        name = labels.get(names.SET_LABEL)
        return f"{labels.get(NAMESPACE_LABEL)}/{name}" if name else None

    @property
    def claimed(self) -> bool:
        return self.owner is not None and CLAIM_ANNOTATION in self.metadata.annotations

    @property
    def made_by_a_set(self) -> bool:
        return self.owner is not None and not self.claimed


class MachineSpec(Model):
    """Where the machine belongs."""

    cloud: str
    group: str
    zone: str
    token: str
    provider_id: str | None = Field(None, alias="providerID")
    """For a stand-in of another cloud, which has its own form."""


class MachineStatus(Model):
    """What became of the request."""

    state: MachineState = MachineState.CREATING
    provider_id: str | None = Field(None, alias="providerID")
    reason: str | None = None
    message: str | None = None
    built_from: MachineTemplate | None = None
    """Its group's template when the cloud admitted it."""


class FakeMachine(Model):
    """A VM of the fake cloud, from the accepted request to its end. Deleting it is a VM dying."""

    metadata: Metadata
    spec: MachineSpec
    status: MachineStatus = Field(default_factory=MachineStatus)

    @property
    def alive(self) -> bool:
        return self.metadata.deletion_timestamp is None

    def spec_in(self, group: FakeGroup) -> FakeGroupSpec:
        """The group's spec, with the template that this machine was built from."""
        return group.spec.model_copy(update=dict(self.status.built_from or {}))

    @property
    def provider_id(self) -> str:
        return self.spec.provider_id or PROVIDER + self.metadata.name


def definitions() -> list[dict[str, Any]]:
    image = [Column("Type", ".spec.machineType"), Column("Image", ".spec.image")]
    image += [
        Column("Min", ".spec.size.min", "integer"),
        Column("Max", ".spec.size.max", "integer"),
    ]
    state = [
        Column("Zone", ".spec.zone"),
        Column("State", ".status.state"),
        Column("Image", ".status.builtFrom.image"),
        Column("Problem", ".status.reason"),
    ]
    short_name = cel(
        "!has(self.spec.size) || self.metadata.name.size() <= 52",
        "metadata.name must be at most 52 characters, because it begins the names of the nodes",
    )
    return [
        custom_resource_definition(FakeCloud, plural="fakeclouds", scope="Cluster"),
        custom_resource_definition(
            FakeGroup, plural="fakegroups", scope="Cluster", columns=image, rules=[short_name]
        ),
        custom_resource_definition(
            FakeMachine, plural="fakemachines", scope="Cluster", columns=state
        ),
    ]
