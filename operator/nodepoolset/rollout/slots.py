"""Which pools may be created or updated now."""

from collections import Counter

from nodepoolset.api.status import Slot
from nodepoolset.rollout.state import Pool, Rollout, by_zone
from nodepoolset.rollout.windows import next_opening
from nodepoolset.rollout.words import counted, moment, named


def close_windows(rollout: Rollout) -> None:
    windows = rollout.snapshot.resource.spec.node_pool_update_policy.maintenance_windows
    opening = next_opening(windows or (), rollout.now)
    if opening is None or (rollout.passed(opening.start) and not rollout.passed(opening.end)):
        return
    rollout.opens_at = opening.start
    for pool in rollout.pools:
        pool.closed = not _ignores_windows(pool)
        if pool.closed and (needs_slot(pool) or pool.footprint > pool.replicas):
            pool.excuses.append(f"the maintenance window that opens at {moment(opening.start)}")


def _ignores_windows(pool: Pool) -> bool:
    """Nodes that soak or are idle have no pods to disturb."""
    creating = pool.slot is Slot.CREATE or not pool.groups
    return bool(creating or pool.soak_since or pool.idle_since or _is_reverting(pool))


def _is_reverting(pool: Pool) -> bool:
    """It still has all the nodes that it had, and only what came after them is left to go."""
    old = [m.node.created if m.node else float("inf") for m in pool.members if m.outdated]
    kept = (m for m in pool.members if m.node and m.node.created < min(old, default=0.0))
    return bool(old) and not Counter(pool.sizes) - by_zone(m for m in kept if not m.outdated)


def assign_slots(rollout: Rollout) -> None:
    for pool in rollout.pools:
        if pool.slot and gives_slot_back(rollout, pool):
            pool.slot = None
    # After a loss of status, the pools that were under way come first.
    for pool in sorted(rollout.pools, key=lambda p: bool(p.before.ledger or not p.current)):
        if pool.slot is None and not (pool.frozen or pool.closed) and needs_slot(pool):
            if obstacle := why_not_start(rollout, pool):
                pool.excuses.append(obstacle)
            else:
                _start(rollout, pool)


def release_slots(rollout: Rollout) -> None:
    """At the end of a pass, when it is known that no group or mark is left to see to."""
    for pool in rollout.pools:
        if pool.slot and pool.done:
            pool.slot = None


def needs_slot(pool: Pool) -> bool:
    if pool.intent is None:
        return False
    return not pool.intent.is_template and (
        pool.lacks_group or pool.has_outdated or _must_change_zones(pool)
    )


def gives_slot_back(rollout: Rollout, pool: Pool) -> bool:
    if pool.intent is None or pool.skipped:
        return True
    # A canary must try each revision first, also one that arrives while the others are under way.
    return pool.intent.revision != pool.before.revision and bool(unmet_dependencies(rollout, pool))


def why_not_start(rollout: Rollout, pool: Pool) -> str | None:
    if unmet := unmet_dependencies(rollout, pool):
        return f"{_named(unmet)} to be Ready (dependsOn)"
    # A pool can be Stuck without a slot, on a dead node, and then needs one for its fix.
    if not pool.stuck and (stuck := [each for each in rollout.pools if each.stuck]):
        return f"{_named(stuck)} to stop being Stuck"
    limit = rollout.snapshot.resource.spec.node_pool_update_policy
    holders = [each for each in rollout.pools if each.slot]
    if 0 < limit.maximum_concurrent_node_pool_update <= len(holders):
        return f"a slot, held by {_named(holders)}"
    # One pool's new machine could take the place that the other has just freed.
    updating = (each for each in holders if each.slot is Slot.UPDATE and pool.groups)
    if (name := _reservation(pool)) and (
        rivals := [p for p in updating if _reservation(p) == name]
    ):
        return f"{_named(rivals)} to finish, with which it shares reservation {name}"
    return None


def unmet_dependencies(rollout: Rollout, pool: Pool) -> list[Pool]:
    wanted = pool.intent.depends_on if pool.intent else ()
    return [p for p in rollout.pools if p.name in wanted and not (p.converged or p.skipped)]


def being_created(rollout: Rollout) -> list[Pool]:
    return [
        pool
        for pool in rollout.pools
        if pool.intent and not pool.skipped and (pool.slot is Slot.CREATE or _is_unborn(pool))
    ]


def _is_unborn(pool: Pool) -> bool:
    return not pool.groups and not (pool.intent and pool.intent.on_demand)


def _reservation(pool: Pool) -> str | None:
    reservation = pool.intent.template.reservation if pool.intent else None
    return reservation.name if reservation else None


def _must_change_zones(pool: Pool) -> bool:
    have, want = by_zone(m for m in pool.members if m.staying or not m.excused), Counter(pool.sizes)
    have += by_zone(pool.requested)
    return bool(have - want) and bool(want - have)


def _start(rollout: Rollout, pool: Pool) -> None:
    creating = not pool.groups
    pool.slot = Slot.CREATE if creating else Slot.UPDATE
    rollout.progressed(pool)
    revision = pool.intent.revision if pool.intent else ""
    if creating:
        rollout.note(
            pool,
            "PoolCreating",
            f"creating {counted(pool.replicas, 'node')} at revision {revision}",
        )
    else:
        rollout.note(pool, "PoolUpdating", f"updating to revision {revision}")


def _named(pools: list[Pool]) -> str:
    return named("pool", [pool.name for pool in pools])
