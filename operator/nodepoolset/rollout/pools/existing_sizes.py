"""How many machines a pool of existing groups should have in each zone."""

from collections import Counter
from dataclasses import replace

from nodepoolset.rollout.capacity.autoscaling import follow_autoscaler, guess_surge
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import by_zone
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import Bounds, Group, MachineState
from nodepoolset.rollout.model.sizes import spread
from nodepoolset.rollout.pools.existing import limits_of, state_of


def set_sizes_of_existing(ctx: PlanContext, pool: Pool) -> None:
    observed, desired = pool.observed, pool.desired
    sizes = _fixed_sizes(pool) if observed.fixed_size else _present_sizes(ctx, pool)
    replicas = (
        desired.replicas if desired and not (pool.autoscaled or observed.fixed_size) else None
    )
    keeps_its_size = observed.untouchable if replicas is None else observed.frozen
    if not (keeps_its_size or observed.fixed_size):
        sizes = _within_limits(pool, sizes, replicas)
    pool.ledger.sizes = dict(sorted(sizes.items()))
    if desired and replicas is None:
        pool.desired = replace(desired, replicas=pool.ledger.replicas, zones=())


def _present_sizes(ctx: PlanContext, pool: Pool) -> dict[str, int]:
    stored = pool.observed.stored_ledger
    if pool.autoscaled and stored.counted is not None:
        return follow_autoscaler(pool, stored.sizes, stored)
    if stored.sizes:
        return stored.sizes
    running = by_zone(m for m in pool.members if m.staying and not m.refusal)
    if pool.desired and pool.ledger.rebuilt_at:
        removed = [m for m in pool.members if m.outdated and not (m.staying or m.refusal)]
        max_surge = replace(pool.desired, replicas=running.total()).max_surge
        running -= guess_surge(ctx, pool, max_surge, 0)
        # An old machine that was removed with no surge node still has to be replaced.
        new = [m.zone for m in pool.members if m.staying and not (m.outdated or m.refusal)]
        removed.sort(key=lambda member: member.zone not in new)
        most = replace(pool.desired, replicas=running.total() + len(removed)).max_unavailable
        running += by_zone(removed[min(len(new), max_surge) :][:most])
    return dict(running)


def _fixed_sizes(pool: Pool) -> dict[str, int]:
    """The provider chooses the zones, and removes a surplus by itself."""
    sizes = Counter[str]()
    for group in pool.observed.groups:
        present = Counter(m.zone for m in group.machines if m.state is not MachineState.DELETING)
        size = max(state_of(group).fixed_size or 0, present.total())
        sizes.update(spread(size, sorted({*group.zones, *present}), present, (), even=False))
    return dict(sizes)


def _within_limits(pool: Pool, before: dict[str, int], replicas: int | None) -> dict[str, int]:
    groups = [group for group in pool.observed.groups if group.zones]
    owners = {machine.zone: group.name for group in groups for machine in group.machines}
    owners |= {zone: group.name for group in groups for zone in group.zones}
    shares = {g.name: {z: n for z, n in before.items() if owners.get(z) == g.name} for g in groups}
    limits = {g.name: limits_of(g) if replicas is not None else _followed(pool, g) for g in groups}
    totals = {name: limits[name].clamp(sum(share.values())) for name, share in shares.items()}

    def per_zone(group: Group) -> float:
        return totals[group.name] / len(group.zones)

    missing = 0 if replicas is None else replicas - sum(totals.values())
    for _ in range(missing):
        with_room = (group for group in groups if totals[group.name] < limits[group.name].most)
        totals[min(with_room, key=per_zone).name] += 1
    for _ in range(-missing):
        above = (group for group in groups if totals[group.name] > limits[group.name].least)
        totals[max(above, key=per_zone).name] -= 1
    sizes = Counter[str]()
    for group in groups:
        sizes.update(spread(totals[group.name], group.zones, shares[group.name], (), even=False))
    return dict(sizes)


def _followed(pool: Pool, group: Group) -> Bounds:
    """Outside a rollout it is the provider that refills a group, and both would do it twice.

    In a rollout, an autoscaler counts the surge toward the minimum, and may remove too many.
    """
    least, most = limits_of(group)
    present = sum(machine.state is not MachineState.DELETING for machine in group.machines)
    return Bounds(least if pool.ledger.slot else min(least, present), most)
