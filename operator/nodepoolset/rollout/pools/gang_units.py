"""A unit is the outdated nodes that gangs link, over all pools. It leaves whole or not at all."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from nodepoolset.api.status import Step, Ticket
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.gangs import linked
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.text import listed
from nodepoolset.rollout.model.workload import CORDON, Pod
from nodepoolset.rollout.pools.slots import held_by_rollback


@dataclass(frozen=True, slots=True, eq=False)
class Unit:
    gangs: list[str]
    by_pool: dict[Pool, list[Member]]

    @property
    def members(self) -> list[Member]:
        return [member for members in self.by_pool.values() for member in members]

    @property
    def name(self) -> str:
        return listed(self.gangs)


def find_units(ctx: PlanContext, revoked: Mapping[Pool, Mapping[Member, Ticket]]) -> list[Unit]:
    """A node that is not Ready has already broken its gang, so it leaves alone."""
    if not ctx.cluster.gangs or ctx.tearing_down:
        return []
    gangs_on, pool_of = dict[Member, set[str]](), dict[Member, Pool]()
    for pool, drains in revoked.items():
        stays = pool.observed.skipped or pool.observed.orphaned or held_by_rollback(ctx, pool)
        for member in () if stays else pool.members:
            if member.outdated and member.staying and member.node and member.node.ready:
                pods = filter(ctx.cluster.gangs.has, ctx.cluster.pods_on(member.name))
                gangs_on[member] = {p.gang for p in pods if _has_to_move(p, drains.get(member))}
                pool_of[member] = pool
    units = []
    for members in linked(gangs_on):
        by_pool = defaultdict[Pool, list[Member]](list)
        for member in sorted(members, key=lambda member: (member.available, member.name)):
            by_pool[pool_of[member]].append(member)
        gangs = sorted({gang for member in members for gang in gangs_on[member]})
        units.append(Unit(gangs, {pool: by_pool[pool] for pool in revoked if pool in by_pool}))
    return units


def _has_to_move(pod: Pod, drain: Ticket | None) -> bool:
    """A pod that was evicted, or that came back after that, must not undo its node's drain."""
    if drain and drain.step is Step.DRAINING and pod.placement.tolerates(CORDON):
        return not pod.terminating and pod.uid in (drain.residents or ())
    return not pod.terminating
