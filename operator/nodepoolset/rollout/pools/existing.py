"""Pools of groups that someone else defines: their template, and whether they can be rolled."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import NamedTuple

from nodepoolset.api.rollouts import PoolTemplate
from nodepoolset.api.status import PoolStatus, Reason
from nodepoolset.api.values import is_zero
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.desired import ANY_SIZE, DesiredPool
from nodepoolset.rollout.model.pool import ExistingGroups, Mode
from nodepoolset.rollout.model.provider import Bounds, Existing, Group
from nodepoolset.rollout.model.templates import of_groups, revision_for
from nodepoolset.rollout.model.text import listed, named, quoted
from nodepoolset.rollout.model.waits import Wait


class Seen(NamedTuple):
    mode: Mode
    desired: DesiredPool | None
    groups: list[Group]
    existing: ExistingGroups | None


def state_of(group: Group) -> Existing:
    return group.existing or Existing()


def limits_of(*groups: Group) -> Bounds:
    limits = [state_of(group).limits or ANY_SIZE for group in groups]
    return Bounds(sum(each.least for each in limits), sum(each.most for each in limits))


def observe_existing(
    ctx: PlanContext,
    mode: Mode,
    desired: DesiredPool | None,
    status: PoolStatus,
    groups: list[Group],
) -> Seen:
    """Returns the groups with the pool's revisions in place of the provider's names."""
    wanted = desired.existing if desired and mode is Mode.ACTIVE else ()
    claimed = [group for group in groups if state_of(group).claimed]
    if to_release := frozenset(group.name for group in claimed if group.name not in wanted):
        return Seen(Mode.RELEASING, desired, claimed, _releasing(claimed, to_release, status))
    ours = [group for group in groups if group.existing is None]
    if not (desired and wanted):
        return Seen(mode, desired, ours, None)
    if ours:
        message = (
            f"The operator made {named('group', [group.name for group in ours])} for this pool, so "
            "it cannot change to existing. Give the existing groups a pool with a new name"
        )
        refused = ExistingGroups(refusals=[_refusal(message)])
        return Seen(mode, replace(desired, revision=status.revision), ours, refused)

    refusals = [*_unusable(ctx, desired, groups)] or [*map(_refusal, _mistakes(desired, groups))]
    # The nodes of a group that may be another's are not ours even to count.
    groups = [group for group in groups if state_of(group).claimed or not state_of(group).refusal]
    templates = {group.name: group.revision for group in groups}
    template, fixed = PoolTemplate(existing=templates), _has_a_fixed_size(groups)
    revision = status.revision if refusals else revision_for(template)
    existing = ExistingGroups(
        refusals=refusals,
        to_claim=[group.name for group in groups if not state_of(group).claimed],
        follows_size=desired.limits is not None and not fixed,
        fixed_size=fixed,
        change=_change(groups),
    )
    desired = replace(
        desired,
        stored_template=template,
        revision=revision,
        limits=limits_of(*groups) if existing.follows_size else None,
        zones=tuple(sorted({zone for group in groups for zone in group.zones})),
    )
    return Seen(mode, desired, [_renamed(g, templates, revision) for g in groups], existing)


def _releasing(
    claimed: list[Group], to_release: frozenset[str], status: PoolStatus
) -> ExistingGroups:
    fixed = _has_a_fixed_size(claimed)
    return ExistingGroups(
        to_release=to_release,
        refusals=[_refused_by_provider(group) for group in claimed if state_of(group).refusal],
        follows_size=not fixed and (status.ledger is None or status.ledger.counted is not None),
        fixed_size=fixed,
    )


def _has_a_fixed_size(groups: list[Group]) -> bool:
    return any(state_of(group).fixed_size is not None for group in groups)


def _renamed(group: Group, templates: dict[str, str], revision: str) -> Group:
    """An outdated machine gets the revision that the pool had with that machine's template."""

    @cache
    def revision_with(name: str | None) -> str | None:
        if name is None or name == group.revision:
            return None
        return revision_for(PoolTemplate(existing=templates | {group.name: name}))

    machines = tuple(replace(m, revision=revision_with(m.revision)) for m in group.machines)
    return replace(group, revision=revision, machines=machines)


def _change(groups: list[Group]) -> str:
    older = defaultdict[str, set[str]](set)
    for group in groups:
        for name in {machine.revision for machine in group.machines} - {group.revision}:
            if name is not None:
                older[group.name].add(quoted(name, 100))
    return of_groups(
        {
            group.name: f"{listed(sorted(names), 2)} -> {quoted(group.revision, 100)}"
            for group in groups
            if (names := older[group.name])
        }
    )


def _refusal(message: str) -> Wait:
    return Wait.blocked(Reason.GROUP_REFUSED, message)


def _refused_by_provider(group: Group) -> Wait:
    reason = quoted(state_of(group).refusal or "")
    return _refusal(f"Group {quoted(group.name)} cannot be rolled: {reason}")


def _unusable(ctx: PlanContext, desired: DesiredPool, groups: list[Group]) -> Iterator[Wait]:
    yield from (_refused_by_provider(group) for group in groups if state_of(group).refusal)
    elsewhere = {group.name: group.pool for group in ctx.inventory.groups}
    for name in sorted(set(desired.existing) - {group.name for group in groups}):
        if pool := elsewhere.get(name):
            wait = _refusal(f"Pool {pool} still has group {quoted(name)}. See what it waits for")
            yield wait.timed(f"pool {pool} to release group {quoted(name)}")
        else:
            yield _refusal(f"The provider has no group {quoted(name)}. Fix the name in existing")


def _mistakes(desired: DesiredPool, groups: list[Group]) -> Iterator[str]:
    for one, other in combinations(groups, 2):
        pair = f"Groups {quoted(one.name)} and {quoted(other.name)}"
        if shared := sorted(set(one.zones) & set(other.zones)):
            yield f"{pair} share {named('zone', shared)}. Give each a pool of its own"
        elif _has_a_fixed_size([one]) != _has_a_fixed_size([other]):
            yield f"{pair} differ in whether they can surge. Give each a pool of its own"
    has_replicas, (least, most) = desired.limits is None, limits_of(*groups)
    if fixed := next((group for group in groups if _has_a_fixed_size([group])), None):
        why = (
            f"Group {quoted(fixed.name)} cannot surge, because {quoted(state_of(fixed).why_fixed)}"
        )
        if desired.strategy != "RollingUpdate" or not is_zero(desired.surge):
            yield f"{why}. Use RollingUpdate with maxSurge: 0 and maxUnavailable: 1 or more"
        if has_replicas:
            yield f"{why}. Its size is not the operator's to set, so remove replicas"
    elif has_replicas and not least <= desired.replicas <= most:
        limit = f"at least {least}" if desired.replicas < least else f"at most {most}"
        yield (
            f"replicas is {desired.replicas}, and the pool's groups allow {limit}. Remove "
            "replicas, or change the limits where the groups are defined"
        )
