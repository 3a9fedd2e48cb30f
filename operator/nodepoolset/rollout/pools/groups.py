"""Creates the group of each new revision, keeps groups up to date, and deletes unused ones."""

from dataclasses import replace
from itertools import count

from nodepoolset.api.status import Reason
from nodepoolset.rollout.capacity.handover import next_bounds
from nodepoolset.rollout.capacity.on_demand import pool_of
from nodepoolset.rollout.model.actions import DeleteGroup, EnsureGroup
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.desired import DesiredPool
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import Group, GroupSpec
from nodepoolset.rollout.model.revision import group_name
from nodepoolset.rollout.model.waits import Wait
from nodepoolset.rollout.model.workload import NO_EXECUTE
from nodepoolset.rollout.pools.adoption import successor_would_lose_a_taint
from nodepoolset.rollout.pools.versions import control_plane_is_behind, unasked_downgrade


def reconcile_groups(ctx: PlanContext) -> None:
    for pool in ctx.supported_pools:
        observed = pool.observed
        if observed.orphaned or observed.untouchable or pool.in_place or observed.existing:
            continue
        held = observed.frozen or pool.gated
        if pool.desired and pool.ledger.slot and not (observed.current_group or held):
            _create(ctx, pool, pool.desired)
        in_use = {ticket.group for ticket in pool.tickets}
        in_use |= {group.name for group in (pool.scale_up_group, observed.current_group) if group}
        for group in observed.groups:
            unused = not group.machines and group.name not in in_use and not observed.frozen
            _update_or_delete(ctx, pool, group, unused=unused)
        if observed.incomplete_groups and not observed.frozen:
            _delete_incomplete(ctx, pool)


def awaits_group(ctx: PlanContext, pool: Pool) -> bool:
    """Whether a group that was requested recently may still appear."""
    return any(
        isinstance(last.action, EnsureGroup)
        and pool_of(last.action.spec) == pool.name
        and not ctx.set_timer(last.visible_by).expired
        for last in ctx.attempts.latest.values()
    )


def _create(ctx: PlanContext, pool: Pool, desired: DesiredPool) -> None:
    spec = GroupSpec(
        name=_next_name(ctx, pool, desired),
        pool=desired.entry,
        revision=desired.revision,
        template=desired.template,
        labels=desired.labels_for(ctx.resource.metadata.name, desired.revision),
        taints=desired.taints | desired.startup_taints,
        zones=tuple(pool.ledger.sizes),
    )
    wrong_version = control_plane_is_behind(ctx, desired) or unasked_downgrade(ctx, pool, desired)
    if (
        wait := wrong_version
        or successor_would_lose_a_taint(pool)
        or _name_is_taken(ctx, pool, spec.name)
    ):
        pool.report.in_sync = False
        pool.report.add(wait)
    else:
        _ensure(ctx, pool, spec)


def _name_is_taken(ctx: PlanContext, pool: Pool, name: str) -> Wait | None:
    """Where Pods choose the name of a group, two pools can want the same one."""
    for other in ctx.pools:
        groups = other.observed.groups + other.observed.incomplete_groups
        if other is not pool and any(group.name == name for group in groups):
            message = (
                f"Pool {other.name} has a group named {name}. Delete it, or choose another name"
            )
            wait = Wait.blocked(Reason.PROVIDER_ERROR, message)
            return wait.timed(f"group {name} of pool {other.name} to be deleted")
    return None


def _update_or_delete(ctx: PlanContext, pool: Pool, group: Group, *, unused: bool) -> None:
    # Autoscaling goes on during a pause, and is turned off before a group is deleted.
    spec = replace(_spec_of(group), bounds=next_bounds(ctx, pool, group, unused=unused))
    if pool.desired and not pool.observed.frozen and not unused:
        spec = _updated(ctx, pool, pool.desired, group, spec)
    if spec != _spec_of(group):
        _ensure(ctx, pool, spec)
    elif unused and group.bounds:  # until the autoscaler is on for the next group
        pool.report.in_sync = False
    elif unused:
        _delete(ctx, pool, group.name)


def _ensure(ctx: PlanContext, pool: Pool, spec: GroupSpec) -> None:
    pool.report.in_sync = False
    ctx.call_provider(pool, EnsureGroup(spec), f"group {spec.name} to be set up")


def _delete(ctx: PlanContext, pool: Pool, name: str) -> None:
    pool.report.in_sync = False
    ctx.call_provider(pool, DeleteGroup(name), f"group {name} to be deleted")


def _delete_incomplete(ctx: PlanContext, pool: Pool) -> None:
    wanted = _next_name(ctx, pool, pool.desired) if pool.desired and pool.lacks_group else None
    for group in pool.observed.incomplete_groups:
        if group.name != wanted:
            _delete(ctx, pool, group.name)


def _next_name(ctx: PlanContext, pool: Pool, desired: DesiredPool) -> str:
    if desired.on_demand and ctx.inventory.labels_groups_by_name:
        return pool.name.partition("/")[2]
    for begun in pool.observed.incomplete_groups:
        reusable = not begun.superseded and begun.name not in pool.adopted
        if begun.revision == desired.revision and reusable:
            return begun.name
    meta = ctx.resource.metadata
    taken = {group.name for group in pool.observed.groups}
    names = (group_name(meta.namespace, meta.name, pool.name, desired.revision, n) for n in count())
    return next(name for name in names if name not in taken)


def _updated(
    ctx: PlanContext, pool: Pool, desired: DesiredPool, group: Group, spec: GroupSpec
) -> GroupSpec:
    labels = desired.labels_for(ctx.resource.metadata.name, group.revision)
    # A provider may put a group's taints on its running nodes, so NoExecute is never added.
    taints = {t for t in desired.taints if t.effect != NO_EXECUTE or t in group.taints}
    taints |= desired.fallback_taints(group.taints, taints)
    taints = (taints - group.own_taints) | pool.unlisted_taints(group)
    reaches_nodes = ctx.inventory.taints_running_nodes
    taints |= desired.startup_taints & group.taints if reaches_nodes else desired.startup_taints
    # A new node's record of our labels and taints is copied from its group. So the group keeps
    # all of them while one of its nodes has no record yet.
    unrecorded = any(ticket.group == group.name for ticket in pool.ledger.requests) or any(
        member.group is group and member.staying and not (member.node and member.node.marks)
        for member in pool.members
    )
    if unrecorded:
        labels = {**group.labels, **labels}
        slots = {taint.slot for taint in taints}
        taints |= {taint for taint in group.taints if taint.slot not in slots}
    # A change sends the whole list, and no agent would remove a startup taint from a node again.
    if reaches_nodes and taints != group.taints:
        taints -= desired.startup_taints
    if group is pool.scale_up_group and not group.pinned:
        in_use = {m.zone for m in group.machines} | {t.zone for t in pool.ledger.requests}
        spec = replace(spec, zones=tuple(sorted(pool.ledger.sizes.keys() | in_use)))
    return replace(spec, labels=labels, taints=frozenset(taints))


def _spec_of(group: Group) -> GroupSpec:
    return GroupSpec(
        name=group.name,
        pool=group.pool,
        revision=group.revision,
        template=None,
        labels=group.labels,
        taints=group.taints,
        zones=group.zones,
        bounds=group.bounds,
    )
