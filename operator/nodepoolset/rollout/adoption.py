"""Taking over pools that the provider already has. Until then, the pool does nothing else."""

from collections.abc import Iterator, Sequence

from nodepoolset.api import names
from nodepoolset.api.spec import Adoption
from nodepoolset.api.status import Blocker, PoolStatus, Reason
from nodepoolset.rollout.actions import EnsureGroup
from nodepoolset.rollout.intent import PoolIntent
from nodepoolset.rollout.marks import group_labels
from nodepoolset.rollout.provider import Candidate, Group, GroupSpec
from nodepoolset.rollout.state import Pool, Rollout
from nodepoolset.rollout.words import listed

_UNKNOWN_REVISION = "adopted"
_MOST_LISTED = 12


def unused(
    entries: Sequence[Adoption], before: PoolStatus | None, groups: Sequence[Group]
) -> list[Adoption]:
    used = {group.name for group in groups}
    used.update(before.ledger.adopted or () if before and before.ledger else ())
    return [entry for entry in entries if entry.name not in used]


def adopt_groups(rollout: Rollout) -> None:
    for pool in rollout.pools:
        if pool.intent and not pool.paused and not pool.skipped:
            for entry in pool.to_adopt:
                _adopt(rollout, pool, pool.intent, entry)


def _adopt(rollout: Rollout, pool: Pool, intent: PoolIntent, entry: Adoption) -> None:
    found = rollout.snapshot.candidates.get(entry.name)
    if found is None:
        _block(pool, f"The provider has no pool {entry.name}. Mend the name, or drop the entry")
        return
    candidates = (rollout.snapshot.candidates.get(each.name) for each in pool.to_adopt)
    groups = [*pool.groups, *(each.group for each in candidates if each)]
    covered = {zone for group in groups for zone in group.zones}
    replacing = [*found.differences, *_needs_other_nodes(intent, found.group, covered)]
    differences = [*replacing, *_would_be_dropped(intent, found.group)]
    told = listed(differences, _MOST_LISTED, separator="; ")
    if found.unstated:
        _block(pool, _unstated(entry, found))
    elif differences and not entry.replace:
        _block(
            pool,
            f"Pool {entry.name} differs from the spec: {told}. "
            "Make the spec match, or set replace: true in its adopt entry",
        )
    else:
        revision = _UNKNOWN_REVISION if found.differences else intent.revision
        spec = GroupSpec(
            name=entry.name,
            pool=pool.name,
            revision=revision,
            template=None,
            adopt=True,
            labels={**found.group.labels, **group_labels(rollout, intent, revision)},
            taints=found.group.taints,
            zones=found.group.zones,
            bounds=found.group.bounds,
        )
        rollout.call(pool, EnsureGroup(spec), f"pool {entry.name} to be adopted")


def _unstated(entry: Adoption, found: Candidate) -> str:
    return (
        f"Pool {entry.name} has settings that its successor would lose: "
        f"{listed(found.unstated, _MOST_LISTED)}. State each in the spec, with its value or another"
    )


def _needs_other_nodes(intent: PoolIntent, group: Group, covered: set[str]) -> Iterator[str]:
    """`covered` has the zones of all that the pool adopts."""
    for taint in sorted(intent.evicting_taints - group.taints):
        yield f"it lacks the taint {taint.slot}"
    if intent.zones and (elsewhere := sorted(set(group.zones) - set(intent.zones))):
        yield f"it is also in {listed(elsewhere)}"
    if missing := sorted(set(intent.zones) - (set(group.zones) if group.pinned else covered)):
        yield f"it is not in {listed(missing)}"


def _would_be_dropped(intent: PoolIntent, group: Group) -> Iterator[str]:
    # An adoption that is under way has put these on it.
    ours = {names.SET_LABEL, names.POOL_LABEL, names.REVISION_LABEL}
    for key in sorted(group.labels.keys() - intent.labels.keys() - ours):
        yield f"it has the label {key}"
    for taint in sorted(group.taints - intent.taints):
        yield f"it has the taint {taint.slot}"
    if group.bounds and not intent.bounds:
        yield "it is autoscaled"


def _block(pool: Pool, message: str) -> None:
    pool.blockers.append(Blocker(reason=Reason.ADOPTION_MISMATCH, message=message))
