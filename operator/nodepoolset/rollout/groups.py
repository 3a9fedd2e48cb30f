"""Creates the group of each new revision, keeps groups' labels right, and deletes empty ones."""

from itertools import count

from nodepoolset.rollout.actions import DeleteGroup, EnsureGroup
from nodepoolset.rollout.intent import PoolIntent
from nodepoolset.rollout.marks import group_labels, stand_ins
from nodepoolset.rollout.provider import Group, GroupSpec
from nodepoolset.rollout.revision import group_name
from nodepoolset.rollout.state import Pool, Rollout
from nodepoolset.rollout.workload import NO_EXECUTE


def keep_groups(rollout: Rollout) -> None:
    for pool in rollout.pools:
        if pool.frozen:
            continue
        if pool.intent and pool.slot and pool.current is None:
            _ensure(rollout, pool, _new_group(rollout, pool, pool.intent))
        wanted = {ticket.group for ticket in pool.tickets}
        wanted |= {group.name for group in (pool.home, pool.current) if group}
        for group in pool.groups:
            if not group.machines and group.name not in wanted:
                pool.tidy = False
                rollout.call(pool, DeleteGroup(group.name), f"group {group.name} to be deleted")
            elif pool.intent:
                spec = _updated_group(rollout, pool, pool.intent, group)
                if (spec.labels, spec.taints) != (group.labels, group.taints):
                    _ensure(rollout, pool, spec)


def awaits_group(rollout: Rollout, pool: Pool) -> bool:
    """Whether a group that was lately asked for may yet show up."""
    return any(
        isinstance(last.action, EnsureGroup)
        and last.action.spec.pool == pool.name
        and not rollout.passed(last.repeat_at)
        for last in rollout.recall.outcomes.values()
    )


def _ensure(rollout: Rollout, pool: Pool, spec: GroupSpec) -> None:
    pool.tidy = False
    rollout.call(pool, EnsureGroup(spec), f"group {spec.name} to be set up")


def _new_group(rollout: Rollout, pool: Pool, intent: PoolIntent) -> GroupSpec:
    meta = rollout.snapshot.resource.metadata
    taken = {group.name for group in pool.groups}
    names = (group_name(meta.namespace, meta.name, pool.name, intent.revision, n) for n in count())
    return GroupSpec(
        name=next(name for name in names if name not in taken),
        pool=pool.name,
        revision=intent.revision,
        template=intent.template,
        labels=group_labels(rollout, intent, intent.revision),
        taints=intent.taints,
    )


def _updated_group(rollout: Rollout, pool: Pool, intent: PoolIntent, group: Group) -> GroupSpec:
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
    return GroupSpec(
        name=group.name,
        pool=pool.name,
        revision=group.revision,
        template=None,
        labels=labels,
        taints=frozenset(taints),
    )
