"""Which machines may leave.

Until its ticket is `Removing`, each pass decides again whether a node may drain, by the same rules
as for a new drain. If not, the ticket is closed and the node uncordoned. That one mechanism undoes
a drain after a pause, a skip, a revert, or the failure of a new node.
"""

from collections import Counter

from nodepoolset.api.status import Step, Ticket
from nodepoolset.rollout.drain.node_patches import awaits_uncordon
from nodepoolset.rollout.drain.preflight import Preflight
from nodepoolset.rollout.drain.removal import warn_of_data_loss
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import EventReason
from nodepoolset.rollout.model.member import ARRIVING, Member, by_zone
from nodepoolset.rollout.model.pool import Mode, Pool
from nodepoolset.rollout.model.provider import MachineState
from nodepoolset.rollout.model.text import named
from nodepoolset.rollout.model.waits import Wait, WaitReason
from nodepoolset.rollout.pools.gang_admission import GangAdmission
from nodepoolset.rollout.pools.repair import repair_one_node
from nodepoolset.rollout.pools.slots import being_created, waits_for_lent_slot
from nodepoolset.rollout.pools.spare_capacity import SpareCapacity
from nodepoolset.rollout.pools.sync import is_broken, is_lost
from nodepoolset.rollout.strategy.headroom import Headroom
from nodepoolset.rollout.strategy.registry import strategy_of

# In a large set, the easiest drains are picked from this many more nodes than are needed.
_EXTRA_CANDIDATES_PER_SET = 100


def admit_scale_downs(ctx: PlanContext, preflight: Preflight) -> GangAdmission:
    """Drains that are under way, in all pools, come before any new one."""
    share, pools = tickets.share_per_pool(ctx), ctx.supported_pools
    revoked: dict[Pool, dict[Member, Ticket]] = {}
    headrooms: dict[Pool, Headroom] = {}
    for pool in pools:
        strategy, revoked[pool] = strategy_of(pool), tickets.revoke_drains(pool)
        stops = pool.observed.skipped or pool.observed.mode is Mode.RELEASING
        gives_back = stops or (not revoked[pool] and strategy.gives_surge_back(ctx, pool))
        _remove_unused(
            ctx, pool, preflight, whole_surge=gives_back and not awaits_uncordon(ctx, pool)
        )
        if wait := why_not_drain(ctx, pool):
            pool.report.add(wait)
        elif not (pool.held or waits_for_lent_slot(ctx, pool)):
            headrooms[pool] = strategy.headroom(pool)
    gangs = GangAdmission(ctx, preflight, headrooms, revoked)
    gangs.renew_drains()
    for pool in headrooms:
        _renew_drains(headrooms[pool], revoked[pool])
    spare = SpareCapacity(ctx, preflight, headrooms)
    spare.renew_drains(revoked)
    for pool in pools:
        if headroom := headrooms.get(pool):
            _queue_drains(ctx, pool, headroom, preflight, strategy_of(pool).max_leaving(share))
        if pool.desired and not pool.observed.frozen:
            _let_a_broken_machine_go(ctx, pool, revoked[pool], preflight)
        repair_one_node(ctx, pool, revoked[pool], preflight)
    spare.queue_drains(share)
    gangs.queue_drains()
    for pool in pools:
        for member, ticket in revoked[pool].items():
            if member.ticket is None and ticket.step is Step.DRAINING:
                message = f"no longer draining node {ticket.node}"
                ctx.record_event(pool, EventReason.DRAIN_STOPPED, message, node=ticket.node)
    return gangs


def why_not_drain(ctx: PlanContext, pool: Pool) -> Wait | None:
    """A wait here holds new drains of the pool, and undoes those that are running."""
    if pool.held:
        return None  # these are reported elsewhere
    being_dropped = pool.observed.mode is Mode.DELETING and not pool.ledger.idle_since
    if being_dropped and (creating := being_created(ctx)):
        waiting_for = f"{named('pool', [each.name for each in creating])} to be created"
        return Wait.expected(WaitReason.POOL_CREATION, waiting_for)
    return None


def _remove_unused(
    ctx: PlanContext, pool: Pool, preflight: Preflight, *, whole_surge: bool
) -> None:
    """Removes machines that serve no pods: those of a superseded revision, or the whole surge."""
    observed = pool.observed
    if observed.paused or observed.orphaned or observed.untouchable:
        return
    surplus = by_zone(m for m in pool.members if m.staying) - Counter(pool.ledger.sizes)
    # After a change of zones, one zone's surplus may stand in for another's missing machine.
    spare = sum(member.staying for member in pool.members) - pool.ledger.replicas
    # A machine that is still booting does not stand in for one that works.
    booting = {member for member in pool.members if member.step in ARRIVING}
    releasing = observed.mode is Mode.RELEASING
    for member in sorted(pool.members, key=lambda member: member.available):
        if whole_surge:
            extra = surplus[member.zone] > 0 and spare > (len(booting) if member.available else 0)
            unwanted = extra and (releasing or (pool.has_outdated and not member.outdated))
        else:
            unwanted = member.step is Step.BOOTING and _is_superseded(pool, member)
        never_ready = not (whole_surge or (member.node and member.node.ready))
        idle = unwanted and (never_ready or _runs_no_pods(ctx, member))
        unused = idle and not preflight.local_data(member)
        if unused and _is_candidate(ctx, member):
            surplus[member.zone] -= 1
            spare -= 1
            booting.discard(member)
            tickets.remove_unused(ctx, member)


def _is_superseded(pool: Pool, member: Member) -> bool:
    if pool.observed.existing:
        return member.differs and not (member.autoscaler_owned or pool.observed.fixed_size)
    return member.group not in (pool.scale_up_group, pool.observed.current_group)


def _let_a_broken_machine_go(
    ctx: PlanContext, pool: Pool, revoked: dict[Member, Ticket], preflight: Preflight
) -> None:
    """It serves nothing, so it needs no slot, window or surge. The pool then refills its place.

    Only one goes at a time, in case the Nodes were deleted by mistake and come back.
    """
    broken = [member for member in pool.members if member.outdated and is_broken(ctx, member)]
    for lost in [each for each in broken if each.node is None and each.staying]:
        if blocker := preflight.node_blocker(pool, lost):
            pool.report.add(blocker)
            broken.remove(lost)
    if any(not member.staying for member in broken):
        return
    candidates = (member for member in broken if _is_candidate(ctx, member))
    if member := min(candidates, key=lambda m: (m not in revoked, m.name), default=None):
        if member in revoked:
            tickets.renew_drain(member, revoked[member])
        else:
            _let_go(ctx, pool, member, preflight)


def _let_go(ctx: PlanContext, pool: Pool, member: Member, preflight: Preflight) -> None:
    if member.node:
        tickets.queue_drain(ctx, member)
    elif blocker := preflight.node_blocker(pool, member):
        pool.report.add(blocker)  # a removal cannot be undone, and its Node may come back
    else:
        warn_of_data_loss(ctx, pool, member, preflight)
        tickets.remove_unused(ctx, member)


def _runs_no_pods(ctx: PlanContext, member: Member) -> bool:
    return member.node is None or not ctx.cluster.pods_to_drain(member.node.name)


def _is_candidate(ctx: PlanContext, member: Member) -> bool:
    in_doubt = member.step in (Step.GROWING, Step.MISSING) and not is_lost(ctx, member)
    # A machine with no Node and no ticket is waiting for room in status to be tracked.
    in_doubt |= (
        member.ticket is None
        and member.node is None
        and not member.outdated
        and (member.machine.state is MachineState.RUNNING)
    )
    being_added = member.autoscaler_owned and not member.available
    return member.staying and member.machine.removable and not in_doubt and not being_added


def _renew_drains(headroom: Headroom, revoked: dict[Member, Ticket]) -> None:
    # The autoscaler adds nodes for the pods that a drain evicts. That must not undo the drain.
    with headroom.ignoring_autoscaler_growth():
        for member in sorted(revoked, key=lambda m: (revoked[m].since, revoked[m].token)):
            if member.staying and not member.in_unit and headroom.allows(member):
                headroom.take(member)
                tickets.renew_drain(member, revoked[member])


def _queue_drains(
    ctx: PlanContext, pool: Pool, headroom: Headroom, preflight: Preflight, max_leaving: int
) -> None:
    free = max_leaving - sum(not member.staying for member in pool.members)
    for member in _easiest_first(ctx, pool, headroom, preflight, max_leaving):
        if free > 0 and headroom.allows(member):
            free -= 1
            headroom.take(member)
            _let_go(ctx, pool, member, preflight)


def _easiest_first(
    ctx: PlanContext, pool: Pool, headroom: Headroom, preflight: Preflight, max_leaving: int
) -> list[Member]:
    def rank(member: Member) -> tuple[object, ...]:
        cost = preflight.cost(pool, member)
        schedulable = member.node is not None and not member.node.unschedulable
        harm = (ctx.cluster.runs_a_gang(member.name), schedulable, cost)
        later = not goes_first(member)
        return (cost.blocked, member.available, not member.outdated, later, harm, member.name)

    def goes_first(member: Member) -> bool:
        return pool.in_place and member.node is not None and member.node.is_control_plane

    def is_likely(member: Member) -> bool:
        return bool(member.node and member.node.unschedulable) or goes_first(member)

    # Headroom depends only on these values, so one member answers for all of its kind.
    kinds = {(m.zone, m.outdated, m.available): m for m in pool.members if m.machine.removable}
    allowed = [kind for kind, member in kinds.items() if headroom.allows(member)]
    if not allowed:
        return []
    extra = _EXTRA_CANDIDATES_PER_SET // (len(ctx.pools) * len(allowed)) + 1
    wanted = dict.fromkeys(allowed, min(headroom.upper_bound(), max_leaving) + extra)
    candidates = []
    for member in sorted(pool.members, key=lambda member: not is_likely(member)):
        kind = (member.zone, member.outdated, member.available)
        if wanted.get(kind) and not member.in_unit and _is_candidate(ctx, member):
            candidates.append(member)
            hard = preflight.cost(pool, member).blocked or ctx.cluster.runs_a_gang(member.name)
            wanted[kind] -= not hard
    return sorted(candidates, key=rank)
