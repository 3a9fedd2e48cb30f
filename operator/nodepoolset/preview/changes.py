"""The differences between the live set and the file, and their effect on each pool."""

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.spec import Spec
from nodepoolset.api.status import PoolPhase
from nodepoolset.backends.documents import leaves
from nodepoolset.cluster.api import Json
from nodepoolset.preview.in_place import nodes_of
from nodepoolset.preview.results import Difference, PoolChange
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import by_zone
from nodepoolset.rollout.model.pool import Mode, Pool


def differences(before: Json, after: Json) -> list[Difference]:
    old, new = dict(leaves(before)), dict(leaves(after))
    changed = (f for f in dict.fromkeys([*new, *old]) if old.get(f) != new.get(f))
    return [Difference(field=f, before=old.get(f), after=new.get(f)) for f in changed]


def set_fields(spec: Spec) -> Json:
    return {key: value for key, value in spec.to_wire().items() if key != "nodePools"}


def _pool_fields(resource: NodePoolSet | None, name: str) -> Json:
    """Includes inherited fields, so that moving a field to the set is not a difference."""
    for pool in resource.spec.node_pools if resource else ():
        if resource and pool.name == name:
            inherited = {
                "version": resource.spec.version,
                "spec.rolloutToken": resource.spec.rollout_token,
            }
            return inherited | {k: value for k, value in pool.to_wire().items() if k != "name"}
    return {}


def change_of(
    ctx: PlanContext, pool: Pool, live: NodePoolSet | None, wanted: NodePoolSet
) -> PoolChange:
    entry = names.entry_of(pool.name)
    had = _pool_fields(live, entry)
    differing = differences(had, _pool_fields(wanted, entry)) if had else []
    before = pool.observed.status.replicas or len(pool.members)
    kept = by_zone(member for member in pool.members if not member.outdated)
    to_create = sum(max(size - kept[zone], 0) for zone, size in pool.ledger.sizes.items())
    replaced = (
        0 if pool.observed.frozen else max(to_create - max(pool.ledger.replicas - before, 0), 0)
    )
    marks = any(
        each.field.split(".")[0] in ("labels", "taints", "autoscaling") for each in differing
    )
    marks = marks if had else _lacks_labels_or_taints(pool)
    effects = {"replace": replaced, "resize": pool.ledger.replicas != before, "in place": marks}
    effects["clean up"] = (
        not replaced
        and not pool.observed.frozen
        and pool.has_outdated
        and pool.ledger.replicas == before
    )
    nodes = nodes_of(ctx, pool) if pool.in_place else None
    if nodes:
        replaced = 0
        effects = {
            "update": bool(nodes.to_update),
            "record": bool(nodes.to_record),
            "release": bool(nodes.to_release),
            "in place": marks,
        }
    if pool.observed.skipped:
        effects = {"skipped": True}
    elif pool.observed.mode is Mode.RELEASING:
        effects = {"release": True}
    elif pool.observed.existing and pool.observed.taking_over:
        effects = {"claim": True}
    elif pool.observed.mode is not Mode.ACTIVE:
        orphaned = pool.observed.status.phase is PoolPhase.ORPHANED
        effects = {"delete" if pool.observed.mode is Mode.DELETING else "orphan": not orphaned}
    elif pool.observed.to_adopt:
        effects = {"adopt": True}
    elif pool.lacks_group and not pool.observed.groups:
        effects = {"create": True}
    return PoolChange(
        name=pool.name,
        differences=differing if pool.desired else [],
        effects=[effect for effect, applies in effects.items() if applies] or ["nothing"],
        replicas_before=before,
        replicas_after=pool.ledger.replicas - len(nodes.to_release if nodes else ()),
        replaced_nodes=replaced,
        nodes=nodes,
    )


def _lacks_labels_or_taints(pool: Pool) -> bool:
    """For an orphaned pool that is listed again, and so has no live spec to compare with."""
    desired, nodes = pool.desired, (member.node for member in pool.members if member.node)
    return desired is not None and not all(
        desired.labels.items() <= node.labels.items() and desired.taints <= node.taints
        for node in nodes
    )
