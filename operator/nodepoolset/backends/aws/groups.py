"""An Auto Scaling group as DescribeAutoScalingGroups reports it, and the calls that read groups."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import Annotated

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_pascal

from nodepoolset.backends.aws.clients import Clients
from nodepoolset.backends.protocol import Json, MachineState, RetryAfter

LOOK_AGAIN_AFTER = 0.5
LONGEST_LAG = 20.0
_NAMES_PER_CALL = 50

Tags = Annotated[
    dict[str, str], BeforeValidator(lambda tags: {t["Key"]: t.get("Value", "") for t in tags})
]


class Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal, frozen=True)


class TemplateRef(Reply):
    id: str | None = Field(None, alias="LaunchTemplateId")
    name: str | None = Field(None, alias="LaunchTemplateName")
    version: str = "$Default"


class Override(Reply):
    instance_type: str | None = None
    instance_requirements: Json | None = None
    weighted_capacity: str = "1"
    template: TemplateRef | None = Field(None, alias="LaunchTemplateSpecification")


class Distribution(Reply):
    on_demand_base_capacity: int = 0
    on_demand_percentage_above_base_capacity: int = 100


class MixedPolicy(Reply):
    template: TemplateRef | None = Field(
        None, validation_alias=AliasPath("LaunchTemplate", "LaunchTemplateSpecification")
    )
    overrides: tuple[Override, ...] = Field(
        (), validation_alias=AliasPath("LaunchTemplate", "Overrides")
    )
    instances_distribution: Distribution = Distribution()


class Instance(Reply):
    id: str = Field(alias="InstanceId")
    zone: str = Field(alias="AvailabilityZone")
    lifecycle_state: str
    protected: bool = Field(alias="ProtectedFromScaleIn")
    instance_type: str | None = None
    launch_template: TemplateRef | None = None

    @property
    def state(self) -> MachineState | None:
        """None if it is no longer in the group. A lifecycle hook prolongs the first two."""
        match self.lifecycle_state.partition(":")[0]:
            case "Pending":
                return MachineState.CREATING
            case "Terminating":
                return MachineState.DELETING
            case "Terminated" | "Detaching" | "Detached" | "Warmed":
                return None
            case _:
                return MachineState.RUNNING

    @property
    def in_standby(self) -> bool:
        return self.lifecycle_state in ("EnteringStandby", "Standby")

    @property
    def is_pending(self) -> bool:
        return self.state is MachineState.CREATING

    @property
    def is_live(self) -> bool:
        return self.state in (MachineState.CREATING, MachineState.RUNNING)


class ScalingGroup(Reply):
    name: str = Field(alias="AutoScalingGroupName")
    min_size: int
    max_size: int
    desired_capacity: int
    desired_capacity_type: str = "units"
    zones: tuple[str, ...] = Field(alias="AvailabilityZones")
    instances: tuple[Instance, ...] = ()
    tags: Tags = Field(default_factory=dict)
    suspended: Annotated[
        frozenset[str], BeforeValidator(lambda items: {each["ProcessName"] for each in items})
    ] = Field(frozenset(), alias="SuspendedProcesses")
    protects_new: bool = Field(False, alias="NewInstancesProtectedFromScaleIn")
    launch_template: TemplateRef | None = None
    mixed: MixedPolicy | None = Field(None, alias="MixedInstancesPolicy")
    warm_pool: Json | None = Field(None, alias="WarmPoolConfiguration")
    manager: str | None = Field(None, validation_alias=AliasPath("Operator", "Principal"))
    max_instance_lifetime: int = 0
    capacity_rebalance: bool = False
    status: str | None = None
    """Present only while the group is being deleted."""

    @property
    def template(self) -> TemplateRef | None:
        return self.mixed.template if self.mixed else self.launch_template

    @property
    def overrides(self) -> tuple[Override, ...]:
        return self.mixed.overrides if self.mixed else ()

    @property
    def serving(self) -> list[Instance]:
        """The instances that AWS compares with the desired capacity."""
        return [each for each in self.instances if each.is_live and not each.in_standby]

    @property
    def size(self) -> int:
        """The lowest desired capacity that neither ends an instance nor cancels a launch."""
        return max(self.desired_capacity, len(self.serving))

    @property
    def wants_to_scale_in(self) -> bool:
        return self.desired_capacity < len(self.serving)

    @property
    def would_rebalance(self) -> bool:
        """Whether the process AZRebalance, if it ran, could terminate an instance."""
        found = Counter(each.zone for each in self.serving)
        counts = [found[zone] for zone in self.zones]
        even = found.keys() <= set(self.zones) and max(counts) - min(counts) <= 1
        return not even and not all(each.protected for each in self.serving)

    def instance(self, instance_id: str) -> Instance | None:
        return next((each for each in self.instances if each.id == instance_id), None)


async def _describe(clients: Clients, **request: object) -> list[ScalingGroup]:
    reply = await clients.read_all("autoscaling", "describe_auto_scaling_groups", **request)
    return [ScalingGroup.model_validate(each) for each in reply.get("AutoScalingGroups", ())]


async def groups_named(clients: Clients, names: Collection[str]) -> list[ScalingGroup]:
    ordered = sorted(names)
    batches = (ordered[at : at + _NAMES_PER_CALL] for at in range(0, len(names), _NAMES_PER_CALL))
    return [g for batch in batches for g in await _describe(clients, AutoScalingGroupNames=batch)]


async def groups_tagged(clients: Clients, tags: Mapping[str, str | None]) -> list[ScalingGroup]:
    """Those that have all of the tags. None matches any value."""
    filters = [
        {"Name": f"tag:{key}", "Values": [value]} if value else {"Name": "tag-key", "Values": [key]}
        for key, value in tags.items()
    ]
    return await _describe(clients, Filters=filters)


async def find_group(clients: Clients, name: str) -> ScalingGroup | None:
    return next(iter(await groups_named(clients, [name])), None)


class NotShown(RetryAfter):
    pass


async def once_shown(
    clients: Clients, name: str, shows: Callable[[ScalingGroup], object]
) -> ScalingGroup:
    """Waits until reads show a write, so that the next write is not based on an older state."""
    give_up_at = time.monotonic() + LONGEST_LAG
    while (group := await find_group(clients, name)) and time.monotonic() < give_up_at:
        if shows(group):
            return group
        await asyncio.sleep(LOOK_AGAIN_AFTER)
    raise NotShown(f"AWS does not yet show the last change to Auto Scaling group {name}")
