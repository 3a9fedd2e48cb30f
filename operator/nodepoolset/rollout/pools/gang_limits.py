"""Whether the limits could ever let a unit's nodes leave together, and if not, which would."""

from collections import Counter
from collections.abc import Collection, Iterator

from nodepoolset.api.capacity import MAX_REPLICAS
from nodepoolset.api.quota import SurgeQuota
from nodepoolset.api.status import Reason
from nodepoolset.rollout.capacity.machine_size import machine_size
from nodepoolset.rollout.capacity.placement import lasting_policy, room_for_surge
from nodepoolset.rollout.drain.gang_moves import disruptions_of
from nodepoolset.rollout.gates.hooks import MAX_NODES_WITH_HOOKS
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.gangs import OPT_OUT
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.quota import how_many_fit, limits_of
from nodepoolset.rollout.model.text import counted, listed, named
from nodepoolset.rollout.model.waits import Subject, Wait
from nodepoolset.rollout.pools.gang_units import Unit
from nodepoolset.rollout.pools.slots import needs_slot, slot_holders, unmet_dependencies
from nodepoolset.rollout.strategy.registry import STRATEGIES


def too_large(unit: Unit, why: str) -> Wait:
    nodes = counted(len(unit.members), "node")
    message = (
        f"To restart {unit.name} only once, {nodes} must be drained together. {why}. {OPT_OUT}"
    )
    return Wait.blocked(Reason.GANG_TOO_LARGE, message, Subject(node=unit.members[0].name))


def surges_whole(pool: Pool) -> bool:
    return pool.desired is not None and STRATEGIES[pool.desired.strategy].all_or_nothing


def least_surge(unit: Unit, pool: Pool) -> int:
    """How many extra machines the pool must have at once before the unit can leave."""
    if pool.desired is None or pool.desired.max_unavailable >= pool.ledger.replicas:
        return pool.ledger.replicas if surges_whole(pool) else 0
    if surges_whole(pool):
        return pool.ledger.replicas
    return max(len(unit.by_pool[pool]) - pool.desired.max_unavailable, 0)


def most_surge(ctx: PlanContext, pools: Collection[Pool]) -> float:
    """How many extra machines these pools can surely have together, in any mix."""
    most = ctx.max_total_surge
    if isinstance(quota := ctx.snapshot.quota, SurgeQuota):
        limits = limits_of(quota)
        for size in filter(None, (machine_size(ctx, pool, limits) for pool in pools)):
            most = min(most, how_many_fit(size, limits, MAX_REPLICAS))
    return most


def lacks_slot(pool: Pool) -> bool:
    return needs_slot(pool) and (pool.ledger.slot is None or pool.ledger.slot_lent)


def why_never_drained(ctx: PlanContext, unit: Unit) -> list[str]:
    """What holds the unit even when its pools can spare the nodes."""
    return [*_pdbs(ctx, unit), *_status_size(ctx, unit)]


def why_never_spared(ctx: PlanContext, unit: Unit, awaiting_slots: Collection[Pool]) -> list[str]:
    """`awaiting_slots` are the pools that cannot finish until another pool has a slot."""
    surge = [*_amounts(ctx, unit), *_quota(ctx, unit), *_placement(ctx, unit)]
    return [*surge, *_slots(ctx, unit, awaiting_slots)]


def _amounts(ctx: PlanContext, unit: Unit) -> Iterator[str]:
    for pool, members in unit.by_pool.items():
        desired, least = pool.desired, least_surge(unit, pool)
        if desired and not surges_whole(pool) and least > desired.max_surge:
            limits = f"maxUnavailable {desired.max_unavailable}"
            fix = f"maxUnavailable to {len(members) - desired.max_surge}"
            if not pool.in_place:
                limits = f"maxSurge {desired.max_surge} and {limits}"
                fix = f"maxSurge to {least}, or {fix}"
            yield f"Pool {pool.name} has {len(members)} of them, with {limits}: raise {fix}"
    if (total := sum(least_surge(unit, pool) for pool in unit.by_pool)) > ctx.max_total_surge:
        yield (
            f"They need {counted(total, 'extra machine')} at once, and maxTotalSurge allows "
            f"{ctx.max_total_surge}: raise it to {total}"
        )


def _quota(ctx: PlanContext, unit: Unit) -> Iterator[str]:
    if not isinstance(quota := ctx.snapshot.quota, SurgeQuota):
        return
    limits, needed = limits_of(quota), Counter[str]()
    for pool in unit.by_pool:
        size = machine_size(ctx, pool, limits) or {}
        needed.update({name: each * least_surge(unit, pool) for name, each in size.items()})
    for name, limit in sorted(limits.items()):
        if needed[name] > limit:
            yield (
                f"Their extra machines take {name} {needed[name]} at once, and all of SurgeQuota "
                f"{quota.metadata.name} is {name} {limit}: raise that limit"
            )


def _placement(ctx: PlanContext, unit: Unit) -> Iterator[str]:
    needed = Counter[str]()
    for pool in unit.by_pool:
        if policy := lasting_policy(pool):
            needed[policy] += least_surge(unit, pool)
    for policy, count in sorted(needed.items()):
        if count > (room := room_for_surge(ctx, policy)):
            yield (
                f"They need {counted(count, 'extra machine')} at once, and placement policy "
                f"{policy} has room for {room}: raise maxUnavailable, or shrink a pool in it"
            )


def _slots(ctx: PlanContext, unit: Unit, awaiting_slots: Collection[Pool]) -> Iterator[str]:
    waiting = list(filter(lacks_slot, unit.by_pool))
    for pool in waiting:
        if first := [each.name for each in _dependencies(ctx, pool) if each in unit.by_pool]:
            yield (
                f"Pool {pool.name} starts only after {named('pool', first)}, and both have some "
                "of them: change dependsOn so that they can update together"
            )
    holders, limit = slot_holders(ctx), ctx.policy.maximum_concurrent_node_pool_update
    if waiting and 0 < limit <= len(holders) and all(each in awaiting_slots for each in holders):
        yield (
            f"Pools {listed([pool.name for pool in unit.by_pool])} must update at the same time: "
            f"raise maximumConcurrentNodePoolUpdate to {len(holders) + len(waiting)}"
        )


def _dependencies(ctx: PlanContext, pool: Pool) -> list[Pool]:
    found = unmet_dependencies(ctx, pool)
    for each in found:  # it grows as it is read
        found += [other for other in unmet_dependencies(ctx, each) if other not in found]
    return found


def _pdbs(ctx: PlanContext, unit: Unit) -> Iterator[str]:
    most = Counter[str]()
    for gang in unit.gangs:
        most |= disruptions_of(ctx, gang)
    for key, count in sorted(most.items()):
        pdb = ctx.cluster.pdbs[key]
        if pdb.current and count > (spare := max(pdb.expected - pdb.desired, 0)):
            yield (
                f"PodDisruptionBudget {key} never allows more than {counted(spare, 'disruption')}: "
                f"relax it to allow {count}"
            )


def _status_size(ctx: PlanContext, unit: Unit) -> Iterator[str]:
    for pool, members in unit.by_pool.items():
        if len(members) > (most := max_leaving(ctx, pool)):
            yield f"Status has room for {most} drains of pool {pool.name}: use smaller gangs"
    hooked = (p for p in unit.by_pool if p.hooks.before_drain or p.hooks.after_drain)
    if sum(len(unit.by_pool[pool]) for pool in hooked) > MAX_NODES_WITH_HOOKS:
        yield f"At most {MAX_NODES_WITH_HOOKS} nodes can have drain hooks at once: remove the hooks"


def max_leaving(ctx: PlanContext, pool: Pool) -> int:
    strategy = STRATEGIES[pool.desired.strategy if pool.desired else "RollingUpdate"]
    return strategy.max_leaving(tickets.share_per_pool(ctx))
