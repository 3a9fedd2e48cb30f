"""Pools of existing groups in a preview. It knows of them only what status and the Nodes show."""

from collections.abc import Collection, Iterator

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.status import Blocker, PoolStatus, Reason, Status
from nodepoolset.preview.results import Note
from nodepoolset.rollout.model.provider import ANY_ZONE, GroupSpec, Machine, MachineState, Template
from nodepoolset.rollout.model.text import named, quoted
from nodepoolset.rollout.model.workload import Node
from nodepoolset.simulation.cloud import Cloud, Instance

_EARLIER, _NEXT = "(an earlier one)", "(the next one)"


def copy_existing_groups(
    cloud: Cloud, pool: PoolStatus, nodes: list[Node], new_templates: Collection[str]
) -> None:
    """Status does not say which group a node is in, so one group gets them all."""
    assert pool.ledger is not None
    groups = [group for group in pool.groups if group.name in (pool.ledger.claimed or ())]
    for group in groups:
        template, first = group.template or _EARLIER, group is groups[0]
        spec = GroupSpec(
            name=group.name,
            pool=pool.name,
            revision=_NEXT if pool.name in new_templates else template,
            template=Template(),
            labels={},
            taints=frozenset.intersection(*(node.taints for node in nodes))
            if nodes
            else frozenset(),
            zones=tuple(sorted(pool.ledger.sizes)) if first else (),
        )
        cloud.define(spec).claimed_for = pool.name
        for node in nodes if first else ():
            zone, current = node.labels.get(names.ZONE_LABEL), node.labels.get(names.REVISION_LABEL)
            machine = Machine(
                id=node.name,
                zone=zone if zone in spec.zones else min(spec.zones, default=ANY_ZONE),
                state=MachineState.RUNNING,
                provider_id=node.provider_id,
                revision=template if current == pool.revision else _EARLIER,
            )
            cloud.instances[node.name] = Instance(group.name, machine)


def unclaimed_groups(resource: NodePoolSet, status: Status) -> dict[str, list[str]]:
    """By pool, for the pools that have any."""
    claimed = {pool.name: pool.ledger.claimed or () for pool in status.pools if pool.ledger}
    return {
        pool.name: unclaimed
        for pool in resource.spec.node_pools
        if (unclaimed := [g for g in pool.existing or () if g not in claimed.get(pool.name, ())])
    }


def refused_groups(live: NodePoolSet | None, wanted: NodePoolSet) -> Iterator[Blocker]:
    """What the operator refuses today, in the pools that the file does not change."""
    if live:
        same = {pool.name for pool in wanted.spec.node_pools if pool in live.spec.node_pools}
        blockers = (each for p in live.status.pools if p.name in same for each in p.blockers)
        yield from (each for each in blockers if each.reason == Reason.GROUP_REFUSED)


def notes_on_existing(
    live: NodePoolSet | None, wanted: NodePoolSet, new_templates: Collection[str]
) -> Iterator[Note]:
    unclaimed = unclaimed_groups(wanted, live.status if live else Status())
    for pool in (each for each in wanted.spec.node_pools if each.existing):
        if groups := [quoted(name, 80) for name in unclaimed.get(pool.name, ())]:
            message = (
                f"Pool {pool.name} is left out, because the operator has not claimed "
                f"{named('group', groups)}, and this command does not ask the provider. Once the "
                "set runs, it replaces every node that the provider would build differently now. "
                "To look first, apply it paused or with approval: Manual, and read its status"
            )
        else:
            next_change = (
                "This plan assumes a new one, whose nodes are like today's"
                if pool.name in new_templates
                else f"To preview its next change, add --new-template {pool.name}"
            )
            message = (
                f"The template of pool {pool.name} is not in this file, and its groups' size "
                "limits are not known here. Its outdated nodes are those that the operator last "
                f"saw. {next_change}"
            )
        yield Note(reason="ExistingGroups", message=message)
