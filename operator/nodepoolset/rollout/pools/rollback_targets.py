"""Which template each pool goes back to. The operator and kubectl nps rollback both ask this."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from nodepoolset.api.history import Entry
from nodepoolset.api.in_place import IN_PLACE
from nodepoolset.api.names import entry_of
from nodepoolset.api.requests import RollbackRequest
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.rollouts import PoolTemplate, RolloutCause
from nodepoolset.api.status import PoolStatus
from nodepoolset.errors import UserError
from nodepoolset.rollout.model.history import History
from nodepoolset.rollout.model.templates import described, revision_for, template_in
from nodepoolset.rollout.model.text import listed, named, quoted


class Target(NamedTuple):
    template: PoolTemplate
    to: int | None
    """The history entry that ran it, unless that is pruned."""


def targets_of(
    resource: NodePoolSet, history: History, request: RollbackRequest
) -> dict[str, Target]:
    """By pool. To cancel, the targets are the spec's templates. Raises UserError if it has none."""
    listed_pools = {pool.name: pool for pool in resource.spec.node_pools}
    if unknown := [quoted(name, 40) for name in request.pools if name not in listed_pools]:
        raise UserError(
            f"The set has no {named('pool', unknown)}. Use {listed([*listed_pools], 9)}"
        )
    pools = [name for name in listed_pools if name in request.pools or not request.pools]
    if request.cancel:
        rolled_back = [name for name in pools if _status_of(resource, name).rollback]
        if not rolled_back:
            raise UserError("No such pool is rolled back, so there is nothing to cancel")
        return {n: Target(template_in(resource.spec, listed_pools[n]), None) for n in rolled_back}
    if any(resource.spec.strategy_of(listed_pools[name]).type == IN_PLACE for name in pools):
        raise UserError(
            "An update in place cannot be rolled back, because the operator cannot undo what its "
            "Job did. Make the Job undo it, and change the spec to run that"
        )
    if all(listed_pools[name].existing for name in pools):
        _refuse_existing(resource, pools)
    if history.unreadable:
        raise UserError(f"The history cannot be read: {quoted(history.unreadable)}. Edit the spec")
    if request.to:
        targets = _targets_in_entry(resource, history, request.to, pools)
    else:
        targets = _previous_targets(resource, history, request, pools)
    changing = {name: each for name, each in targets.items() if _changes(resource, name, each)}
    if not changing:
        raise UserError(
            f"There is nothing to roll back: {named('pool', [*targets])} would stay the same. "
            "See kubectl nps history, and choose an entry with --to"
        )
    _refuse_existing(resource, changing)
    return changing


def _refuse_existing(resource: NodePoolSet, pools: Collection[str]) -> None:
    own = resource.spec.node_pools
    if existing := [pool.name for pool in own if pool.existing and pool.name in pools]:
        others = "" if all(pool.existing for pool in own) else ". Name other pools with --pool"
        raise UserError(
            f"The template of {named('pool', existing)} is not the operator's to revert. Revert it "
            f"where the groups are defined, and the operator replaces the nodes{others}"
        )


def target_with(resource: NodePoolSet, history: History, name: str, revision: str) -> Target:
    _refuse_existing(resource, [name])
    if (template := history.template_of(revision)) is None:
        raise UserError(
            f"The history does not have the template that pool {name} ran before. Edit the spec"
        )
    entries = (each for each in history.entries.values() if each.templates.get(name) == template)
    return _checked(
        resource, name, Target(template, max((e.number for e in entries), default=None))
    )


def _targets_in_entry(
    resource: NodePoolSet, history: History, number: int, pools: list[str]
) -> dict[str, Target]:
    if (entry := history.entries.get(number)) is None:
        kept = listed([str(each) for each in sorted(history.entries, reverse=True)], 10)
        raise UserError(f"The history has no entry {number}. It has: {kept or 'none'}")
    if not (known := [name for name in pools if name in entry.templates]):
        raise UserError(f"Entry {number} is from before {named('pool', pools)}. Choose a later one")
    for pool in (each for each in resource.spec.node_pools if each.name in known):
        manual = resource.spec.strategy_of(pool).approval == "Manual"
        if manual and _never_started(history, pool.name, revision_for(entry.templates[pool.name])):
            raise UserError(
                f"Pool {pool.name} needs approval, and never ran the template of entry {number}. "
                "Choose another entry, or put that template in the spec"
            )
    return {name: _checked(resource, name, Target(entry.templates[name], number)) for name in known}


def _never_started(history: History, name: str, revision: str) -> bool:
    rollouts = [own for each in history.entries.values() if (own := each.progress.pools.get(name))]
    if any(own.from_revision == revision and own.cause is RolloutCause.UPDATE for own in rollouts):
        return False
    toward = [own for own in rollouts if own.revision == revision]
    return bool(toward) and not any(own.started for own in toward)


def _previous_targets(
    resource: NodePoolSet, history: History, request: RollbackRequest, pools: list[str]
) -> dict[str, Target]:
    updates = {name: found for name in pools if (found := list(_updates_of(history, name)))}
    if not updates:
        raise UserError("The history has no change of a template that could be rolled back")
    newest = max(found[0].number for found in updates.values())
    targets = {}
    for name, (latest, *earlier) in updates.items():
        status = _status_of(resource, name)
        if status.rollback and (request.pools or request.now or latest.number == newest):
            targets[name] = Target(status.rollback.template, status.rollback.to)
        elif request.pools or latest.number == newest:
            if request.now and earlier:
                _refuse_if_ambiguous(status, latest, earlier[0])
            before = latest.progress.pools[name].from_revision
            targets[name] = target_with(resource, history, name, before)
    return targets


def _updates_of(history: History, name: str) -> Iterator[Entry]:
    """Newest first. A rollback or a revert is never undone unless --to asks for that."""
    for number in sorted(history.entries, reverse=True):
        own = history.entries[number].progress.pools.get(name)
        if own and own.cause is RolloutCause.UPDATE and own.from_revision != own.revision:
            yield history.entries[number]


def _refuse_if_ambiguous(status: PoolStatus, latest: Entry, earlier: Entry) -> None:
    """Whoever has reverted the spec, and finds it waiting for a window, wants to hurry it."""
    name, rollout = status.name, status.rollout
    returns = latest.progress.pools[name].revision == earlier.progress.pools[name].from_revision
    if returns and rollout and rollout.number == latest.number:
        raise UserError(
            f"Pool {name} is already on its way back to {described(latest.templates[name])}. To "
            f"hurry that, add --to {latest.number}. To undo it, add --to {earlier.number}"
        )


def _changes(resource: NodePoolSet, name: str, target: Target) -> bool:
    """A rollback to the template that a pool is heading for still frees it from its gates."""
    own = (p for p in resource.status.pools if entry_of(p.name) == name)
    under_way = any(pool.rollout and pool.rollout.number for pool in own)
    return under_way or revision_for(target.template) != _status_of(resource, name).revision


def _checked(resource: NodePoolSet, name: str, target: Target) -> Target:
    """The zones and the strategy stay as the spec has them, and may not suit the old placement."""
    spec, placement = resource.spec, target.template.placement
    [pool] = (each for each in spec.node_pools if each.name == name)
    if target.template.existing and not pool.existing:
        raise UserError(f"Pool {name} had existing groups then. List them in the spec again")
    blue_green = spec.strategy_of(pool).type == "BlueGreen"
    if placement and (len(pool.zones or ()) > 1 or (placement.policy_name and blue_green)):
        raise UserError(
            f"The earlier template of pool {name} has compact placement, which its present zones "
            "or strategy do not allow. Edit the spec"
        )
    return target


def _status_of(resource: NodePoolSet, name: str) -> PoolStatus:
    return next((p for p in resource.status.pools if p.name == name), PoolStatus(name=name))
