"""Why a group cannot be rolled, has to wait, or may lose nodes that nobody has drained."""

from collections.abc import Collection, Iterator

from nodepoolset.backends.aws import tags
from nodepoolset.backends.aws.clients import Clients
from nodepoolset.backends.aws.config import Config
from nodepoolset.backends.aws.groups import ScalingGroup
from nodepoolset.backends.aws.tags import REBALANCE, Owner, Record
from nodepoolset.rollout.model.text import listed, named, quoted

_REFRESHING = ("Pending", "InProgress", "Baking", "Cancelling", "RollbackInProgress")


def other_owner(group: ScalingGroup, me: Owner | None) -> str | None:
    if (owner := Owner.of(group)) is None or owner == me:
        return None
    elsewhere = me and me.cluster_uid != owner.cluster_uid
    return f"NodePoolSet {quoted(owner.set, 130)}{' of another cluster' if elsewhere else ''}"


def refusal_of(group: ScalingGroup, config: Config, me: Owner | None) -> str | None:
    return next(_refusals(group, config, me), None)


def _refusals(group: ScalingGroup, config: Config, me: Owner | None) -> Iterator[str]:
    if owner := other_owner(group, me):
        yield (
            f"It belongs to {owner}. Drop it there, or if that set is gone, delete the group's "
            f"tag {tags.SET}"
        )
    if "eks:nodegroup-name" in group.tags:
        yield (
            "It belongs to an EKS managed node group, which only EKS may update. Use aws eks "
            "update-nodegroup-version, or move to a self-managed group"
        )
    if group.manager:
        yield f"Only {quoted(group.manager, 130)} may change it. Use a self-managed group"
    # The instances of another cluster have no Nodes here, and would be replaced as lost.
    if config.cluster_tag not in group.tags:
        yield (
            f"It has no tag {config.cluster_tag}. Add that tag if its instances join this "
            "cluster, or else correct spec.backend.config.cluster"
        )
    if group.warm_pool is not None:
        yield "It has a warm pool, so AWS cannot launch single instances in it. Delete that pool"
    if group.template is None:
        yield "It has a launch configuration. Give it a launch template instead"
    if _mixes_markets(group):
        yield (
            "It mixes Spot and On-Demand instances, so AWS cannot launch single instances in it. "
            "Use one group for each"
        )
    weighted = any(each.weighted_capacity != "1" for each in group.overrides)
    if weighted or group.desired_capacity_type != "units":
        yield "Its capacity is not a number of instances. Remove the weights or DesiredCapacityType"
    if stopped := sorted(group.suspended & {"Launch", "Terminate"}):
        yield f"It has suspended {listed(stopped)}. Run aws autoscaling resume-processes"
    if (extra := tags.tags_needed(group) - tags.MAX_TAGS) > 0:
        yield f"It has no room for the tags that record a rollout. Remove {extra} of its tags"


def _mixes_markets(group: ScalingGroup) -> bool:
    if group.mixed is None:
        return False
    split = group.mixed.instances_distribution
    on_demand = split.on_demand_percentage_above_base_capacity
    return on_demand < 100 and bool(on_demand or split.on_demand_base_capacity)


async def hold_on(clients: Clients, group: ScalingGroup) -> str | None:
    if group.status:
        return f"AWS to finish with Auto Scaling group {group.name}, which is being deleted"
    if standby := [each.id for each in group.instances if each.in_standby]:
        return f"{named('instance', standby)} of Auto Scaling group {group.name} to leave Standby"
    return await refresh_of(clients, group)


async def refresh_of(clients: Clients, group: ScalingGroup) -> str | None:
    """The newest comes first, and only one can run."""
    reply = await clients.read(
        "autoscaling", "describe_instance_refreshes", AutoScalingGroupName=group.name, MaxRecords=1
    )
    if any(each.get("Status") in _REFRESHING for each in reply.get("InstanceRefreshes", ())):
        return f"AWS to finish the instance refresh of Auto Scaling group {group.name}"
    return None


def disruption_risk(groups: Collection[ScalingGroup]) -> str | None:
    if uneven := sorted(group.name for group in groups if tags.keeps_rebalance_off(group)):
        return (
            f"The operator keeps {REBALANCE} suspended on {named('Auto Scaling group', uneven)} "
            "until the zones are even, because AWS would terminate instances without a drain. "
            "Drain and terminate instances in the largest zone, or resume the process yourself"
        )
    exposed = {group.name: risks for group in groups if (risks := list(_risks(group)))}
    if not exposed:
        return None
    settings = sorted({risk for risks in exposed.values() for risk in risks})
    return (
        f"AWS may terminate instances of {named('Auto Scaling group', sorted(exposed))} without a "
        f"drain. Turn off {listed(settings)}, or drain them from a termination lifecycle hook"
    )


def _risks(group: ScalingGroup) -> Iterator[str]:
    if group.max_instance_lifetime:
        yield "MaxInstanceLifetime"
    if group.capacity_rebalance:
        yield "CapacityRebalance"
    rebalances = REBALANCE not in group.suspended or Record.of(group).suspended_rebalance
    if rebalances and len(group.zones) > 1:
        yield REBALANCE
