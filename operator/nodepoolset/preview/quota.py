"""What a set's SurgeQuota would stop, and the copy of it that the simulation draws on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from nodepoolset.api.quota import MACHINES, QuotaStatus, SurgeQuota
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.status import Blocker, Reason
from nodepoolset.preview.linked import QuotaReading
from nodepoolset.preview.machine_sizes import Size, size_of
from nodepoolset.preview.results import Note, PoolChange
from nodepoolset.rollout.model.amounts import amount_in_words, amounts_in_words
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.desired import DesiredPool
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.provider import Inventory
from nodepoolset.rollout.model.quota import limits_of
from nodepoolset.rollout.model.text import counted, named, quoted
from nodepoolset.rollout.pools.surge_quota import why_no_quota
from nodepoolset.rollout.strategy.registry import STRATEGIES
from nodepoolset.simulation.driver import Driver
from nodepoolset.simulation.world import World

_ONE_MACHINE = {MACHINES: 1}


@dataclass(slots=True)
class QuotaModel:
    warnings: list[Blocker] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    quota: SurgeQuota | None = None
    sizes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """By the pool's name in the spec."""
    is_unread: bool = False

    def new_world(self, now: float) -> World:
        """The quota is open, and no other set holds any of it."""
        if self.quota is None:
            return World(now)
        world = World(now, partial(_SizingDriver, self.sizes))
        status = QuotaStatus(grants_from=now)
        world.fleet.put_quota(self.quota.model_copy(update={"status": status}))
        return world

    def applied_to(self, resource: NodePoolSet) -> NodePoolSet:
        """The timeline leaves out a quota that blocks, in order to go on."""
        if not (self.warnings or self.is_unread):
            return resource
        policy = resource.spec.node_pool_update_policy.model_copy(update={"surge_quota": None})
        spec = resource.spec.model_copy(update={"node_pool_update_policy": policy})
        return resource.model_copy(update={"spec": spec})

    def add(self, problem: str, pools: Sequence[DesiredPool]) -> None:
        """`pools` would surge, but for the problem."""
        if any(pool.max_unavailable == 0 for pool in pools):
            self.warnings.append(Blocker(reason=Reason.SURGE_QUOTA, message=problem))
        else:
            effect = "maxUnavailable lets the rollout go on" if pools else "this change needs none"
            message = f"{problem}. That allows no extra machine, but {effect}"
            self.notes.append(Note(reason="NoSurge", message=message))


class _SizingDriver(Driver):
    """Reports machine sizes as a backend does. The simulated nodes lack a true capacity."""

    def __init__(self, sizes: Mapping[str, Mapping[str, int]], *parts: Any) -> None:
        super().__init__(*parts)
        self._sizes = sizes

    def view(self) -> tuple[Inventory, Cluster]:
        inventory, cluster = super().view()
        groups = (
            replace(group, machine_size=self._sizes.get(group.pool, _ONE_MACHINE))
            for group in inventory.groups
        )
        return replace(inventory, groups=tuple(groups)), cluster


def quota_model(
    ctx: PlanContext, reading: QuotaReading | None, changes: Sequence[PoolChange]
) -> QuotaModel:
    if reading is None:
        return QuotaModel(is_unread=True)
    if reading.quota is None and not reading.is_missing:
        message = (
            f"{reading.why}. This plan leaves its limits out, unless you give its file with -f"
        )
        return QuotaModel(notes=[Note(reason="ChecksOff", message=message)], is_unread=True)
    model, quota = QuotaModel(quota=reading.quota), reading.quota
    surging = {
        pool: (pool.desired, change.replaced_nodes)
        for pool, change in zip(ctx.pools, changes, strict=True)
        if pool.desired and pool.desired.max_surge and change.replaced_nodes
    }
    why = reading.why or why_no_quota(replace(ctx, snapshot=replace(ctx.snapshot, quota=quota)))
    if why:
        model.add(why, [desired for desired, _ in surging.values()])
    if quota is None:
        return model
    sizes = {pool: size_of(ctx, pool, quota.spec.limits) for pool in ctx.pools}
    model.sizes = {pool.entry: size.amounts for pool, size in sizes.items() if size}
    for pool, (desired, count) in surging.items():
        at_once = count if STRATEGIES[desired.strategy].all_or_nothing else 1
        if problem := _why_never_served(quota, pool, sizes[pool], at_once):
            model.add(problem, [desired])
    if surging and not model.warnings:
        guessed = [pool.name for pool in surging if (size := sizes[pool]) and size.is_guessed]
        model.assumptions += _assumptions(quota, ctx.set_key, guessed)
    return model


def _why_never_served(quota: SurgeQuota, pool: Pool, size: Size | None, count: int) -> str | None:
    name = quota.metadata.name
    if size is None:
        kind = pool.desired and pool.desired.template.machine_type
        return (
            f"SurgeQuota {name} counts machines by size, and no node shows the size of "
            f"{quoted(kind or 'the machines', 80)} in pool {pool.name}. If the backend reports "
            "none either, a first new node has to show it, which takes maxUnavailable: 1. Or "
            "limit only machines in the quota"
        )
    for resource, limit in sorted(limits_of(quota).items()):
        if (needed := size.amounts.get(resource, 0) * count) > limit:
            guess = ", by a guess of their size" if size.is_guessed else ""
            return (
                f"Pool {pool.name} needs {counted(count, 'extra machine')} at once, which takes "
                f"{resource} {amount_in_words(resource, needed)}{guess}, and all of SurgeQuota "
                f"{name} is {resource} {amount_in_words(resource, limit)}. Raise that limit, or "
                "use RollingUpdate with maxSurge: 0"
            )
    return None


def _assumptions(quota: SurgeQuota, key: str, guessed: list[str]) -> Iterator[str]:
    alone = (
        f"A set's own timeline has all of SurgeQuota {quota.metadata.name} "
        f"({amounts_in_words(limits_of(quota))})"
    )
    others = [holder.set for holder in quota.status.holders if holder.set != key]
    yield f"{alone}. It is now held or awaited by {named('set', others)}" if others else alone
    if guessed:
        yield (
            f"The machine size of {named('pool', guessed)} is guessed from the name of the machine "
            "type and from today's nodes"
        )
