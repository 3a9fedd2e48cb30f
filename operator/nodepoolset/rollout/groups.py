"""Creates the group of each new revision, keeps groups' labels right, and deletes unused ones."""

from dataclasses import replace
from itertools import count

from nodepoolset.api.status import Blocker, Reason
from nodepoolset.rollout.actions import DeleteGroup, EnsureGroup
from nodepoolset.rollout.autoscaling import bounds_for
from nodepoolset.rollout.demand import pool_of
from nodepoolset.rollout.intent import PoolIntent
from nodepoolset.rollout.marks import group_labels, stand_ins
from nodepoolset.rollout.provider import Group, GroupSpec
from nodepoolset.rollout.revision import group_name
from nodepoolset.rollout.state import Pool, Rollout
from nodepoolset.rollout.words import numbers_in, quoted
from nodepoolset.rollout.workload import NO_EXECUTE


def keep_groups(rollout: Rollout) -> None:
    for pool in rollout.pools:
        if pool.orphaned or pool.untouchable:
            continue
        if pool.intent and pool.slot and pool.current is None and not pool.frozen:
            _create(rollout, pool, pool.intent)
        wanted = {ticket.group for ticket in pool.tickets}
        wanted |= {group.name for group in (pool.home, pool.current) if group}
        for group in pool.groups:
            # Autoscaling goes on through a pause, and is off before a group is deleted.
            spec = replace(_as_it_is(group), bounds=bounds_for(pool, group))
            spent = not group.machines and group.name not in wanted and not pool.frozen
            if spent:
                spec = replace(spec, bounds=None)
            elif pool.intent and not pool.frozen:
                spec = _updated(rollout, pool, pool.intent, group, spec)
            if spec != _as_it_is(group):
                _ensure(rollout, pool, spec)
            elif spent:
                _delete(rollout, pool, group.name)
        if pool.incomplete and not pool.frozen:
            _delete_left_behind(rollout, pool)


def awaits_group(rollout: Rollout, pool: Pool) -> bool:
    """Whether a group that was lately asked for may yet show up."""
    return any(
        isinstance(last.action, EnsureGroup)
        and pool_of(last.action.spec) == pool.name
        and not rollout.passed(last.shows_by)
        for last in rollout.recall.outcomes.values()
    )


def _create(rollout: Rollout, pool: Pool, intent: PoolIntent) -> None:
    wanted, served = intent.template.version, rollout.snapshot.inventory.control_plane_version
    ours, theirs = numbers_in(wanted or ""), numbers_in(served or "")
    if ours[: len(theirs)] > theirs[: len(ours)]:
        message = (
            f"The control plane is at {quoted(served or '', 80)}, older than the version "
            f"{quoted(wanted or '', 80)}. Upgrade the control plane, or lower the version"
        )
        pool.tidy = False
        pool.blockers.append(Blocker(reason=Reason.CONTROL_PLANE_BEHIND, message=message))
        return
    spec = _new_group(rollout, pool, intent)
    if holder := _other_holder(rollout, pool, spec.name):
        message = (
            f"Pool {holder.name} has a group named {spec.name}. Delete it, or choose another name"
        )
        pool.tidy = False
        pool.delay(
            f"group {spec.name} of pool {holder.name} to be deleted",
            Blocker(reason=Reason.PROVIDER_ERROR, message=message),
        )
    else:
        _ensure(rollout, pool, spec)


def _other_holder(rollout: Rollout, pool: Pool, name: str) -> Pool | None:
    """Where Pods choose a group's name, two pools can come to want the same."""
    others = (each for each in rollout.pools if each is not pool)
    return next((p for p in others for g in p.groups + p.incomplete if g.name == name), None)


def _ensure(rollout: Rollout, pool: Pool, spec: GroupSpec) -> None:
    pool.tidy = False
    rollout.call(pool, EnsureGroup(spec), f"group {spec.name} to be set up")


def _delete(rollout: Rollout, pool: Pool, name: str) -> None:
    pool.tidy = False
    rollout.call(pool, DeleteGroup(name), f"group {name} to be deleted")


def _delete_left_behind(rollout: Rollout, pool: Pool) -> None:
    wanted = _next_name(rollout, pool, pool.intent) if pool.intent and pool.lacks_group else None
    for group in pool.incomplete:
        if group.name != wanted:
            _delete(rollout, pool, group.name)


def _next_name(rollout: Rollout, pool: Pool, intent: PoolIntent) -> str:
    if intent.on_demand and rollout.snapshot.inventory.labels_groups_by_name:
        return pool.name.partition("/")[2]
    for begun in pool.incomplete:
        if begun.revision == intent.revision and not (
            begun.superseded or begun.name in pool.adopted
        ):
            return begun.name
    meta = rollout.snapshot.resource.metadata
    taken = {group.name for group in pool.groups}
    names = (group_name(meta.namespace, meta.name, pool.name, intent.revision, n) for n in count())
    return next(name for name in names if name not in taken)


def _new_group(rollout: Rollout, pool: Pool, intent: PoolIntent) -> GroupSpec:
    return GroupSpec(
        name=_next_name(rollout, pool, intent),
        pool=intent.entry,
        revision=intent.revision,
        template=intent.template,
        labels=group_labels(rollout, intent, intent.revision),
        taints=intent.taints,
        zones=tuple(pool.sizes),
    )


def _updated(
    rollout: Rollout, pool: Pool, intent: PoolIntent, group: Group, spec: GroupSpec
) -> GroupSpec:
    labels = group_labels(rollout, intent, group.revision)
    # A provider may put a group's taints on its running nodes, so NoExecute is never added.
    taints = {t for t in intent.taints if t.effect != NO_EXECUTE or t in group.taints}
    taints |= stand_ins(intent, group.taints, taints)
    # What a node was born with is recorded as ours from its group, so nothing leaves the group
    # while one of its nodes has no record yet.
    unrecorded = any(ticket.group == group.name for ticket in pool.requested) or any(
        member.group is group and member.staying and not (member.node and member.node.marks)
        for member in pool.members
    )
    if unrecorded:
        labels = {**group.labels, **labels}
        slots = {taint.slot for taint in taints}
        taints |= {taint for taint in group.taints if taint.slot not in slots}
    if group is pool.home and not group.pinned:
        in_use = {m.zone for m in group.machines} | {t.zone for t in pool.requested}
        spec = replace(spec, zones=tuple(sorted(pool.sizes.keys() | in_use)))
    return replace(spec, labels=labels, taints=frozenset(taints))


def _as_it_is(group: Group) -> GroupSpec:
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
