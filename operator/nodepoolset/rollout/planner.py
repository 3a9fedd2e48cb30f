"""From a snapshot and the time to the next status, and the actions that follow it.

A pass has five phases. Each takes the result of the one before, so mypy refuses any other order.

`reconciler.py` stores a plan's status first, by compare-and-swap, and acts only if that succeeds.
Every limit is checked against the ledger in that status, so neither a crash nor a stale cache can
pass one.
"""

from dataclasses import dataclass, field, replace
from functools import cache, partial

from nodepoolset.api.status import Phase, Status, Step
from nodepoolset.rollout.capacity.on_demand import explain_long_waits
from nodepoolset.rollout.drain.allowance import Allowance, removals_of
from nodepoolset.rollout.drain.drain import Drain, assess_drains
from nodepoolset.rollout.drain.evictions import (
    evict_from_deleted_nodes,
    evict_from_drains,
    nodes_to_evict_from,
)
from nodepoolset.rollout.drain.fit import outlook_of
from nodepoolset.rollout.drain.gang_moves import due_moves, evict_gangs
from nodepoolset.rollout.drain.gang_taints import nodes_closed_to_gangs
from nodepoolset.rollout.drain.making_room import make_room
from nodepoolset.rollout.drain.node_patches import (
    are_cordoned,
    patch_nodes,
    pools_awaiting_uncordon,
)
from nodepoolset.rollout.drain.ordering import gets_a_node, order_drains
from nodepoolset.rollout.drain.preflight import Preflight
from nodepoolset.rollout.drain.removal import remove_drained
from nodepoolset.rollout.gates.hook_cleanup import clean_up_hooks
from nodepoolset.rollout.gates.hooks import shared_hooks
from nodepoolset.rollout.model.actions import Action, Evict
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.events import Event
from nodepoolset.rollout.model.peers import Peer
from nodepoolset.rollout.model.pool import Mode, Pool
from nodepoolset.rollout.model.snapshot import Snapshot
from nodepoolset.rollout.pools.adoption import adopt_groups
from nodepoolset.rollout.pools.claims import awaits_claim, claim_groups, restore_groups
from nodepoolset.rollout.pools.gating import apply_gates, end_rollouts
from nodepoolset.rollout.pools.groups import awaits_group, reconcile_groups
from nodepoolset.rollout.pools.maintenance import apply_maintenance_windows
from nodepoolset.rollout.pools.observe import observe_pools
from nodepoolset.rollout.pools.rollback import observe_rollbacks
from nodepoolset.rollout.pools.rollouts import open_rollouts
from nodepoolset.rollout.pools.scale_down import admit_scale_downs
from nodepoolset.rollout.pools.scale_up import admit_scale_ups
from nodepoolset.rollout.pools.slots import assign_slots, release_slots
from nodepoolset.rollout.pools.sync import sync_ledgers
from nodepoolset.rollout.pools.updates import retry_updates
from nodepoolset.rollout.status.history import end_entry, write_history
from nodepoolset.rollout.status.left_behind import left_behind, marked_nodes
from nodepoolset.rollout.status.nodes import report_unavailable_nodes
from nodepoolset.rollout.status.set_status import build_status
from nodepoolset.rollout.strategy.registry import strategy_of
from nodepoolset.rollout.triggers import ReconcileTriggers

# With Orphan, how long a deleted set waits for a cluster or provider that does not answer.
ORPHAN_TIMEOUT = 30.0


@dataclass(frozen=True, slots=True)
class Observed:
    """Each pool has its members, its desired size, and the ledger as it was stored."""

    ctx: PlanContext


@dataclass(frozen=True, slots=True)
class Synced:
    """Each ledger agrees with the provider and the cluster."""

    ctx: PlanContext


@dataclass(frozen=True, slots=True)
class Admitted:
    """It is decided which pools have a slot, and which machines come and go."""

    ctx: PlanContext
    preflight: Preflight


@dataclass(frozen=True, slots=True)
class Drained:
    """Every node patch, eviction and removal of this pass is requested."""

    ctx: PlanContext
    evicting: frozenset[str]
    triggers: ReconcileTriggers
    for_peers: Peer


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    status: Status
    actions: list[Action] = field(default_factory=list)
    evicting: frozenset[str] = frozenset()
    """The nodes from which evictions may be sent, including those of earlier plans."""
    events: list[Event] = field(default_factory=list)
    requeue_at: float | None = None
    """When to plan again even if nothing has changed."""
    triggers: ReconcileTriggers | None = None
    """With None, any change in the cluster triggers a pass."""
    for_peers: Peer | None = None
    """What the other sets of the cluster need to know. With None, they use the status."""
    finished: bool = False
    """The set is deleted and nothing is left to do, so its finalizer can be removed."""


def plan(snapshot: Snapshot, now: float) -> Plan:
    return report(drain(admit(sync(observe(snapshot, now)))))


def observe(snapshot: Snapshot, now: float) -> Observed:
    ctx = PlanContext(snapshot=snapshot, now=round(now, 3))
    observe_rollbacks(ctx)
    ctx.pools = observe_pools(ctx)
    return Observed(ctx)


def sync(observed: Observed) -> Synced:
    ctx = observed.ctx
    sync_ledgers(ctx)
    adopt_groups(ctx)
    claim_groups(ctx)
    open_rollouts(ctx)
    apply_maintenance_windows(ctx)
    return Synced(ctx)


def admit(synced: Synced) -> Admitted:
    ctx, preflight = synced.ctx, Preflight(synced.ctx)
    assign_slots(ctx)
    apply_gates(ctx)
    retry_updates(ctx)
    gangs = admit_scale_downs(ctx, preflight)
    admit_scale_ups(ctx, preflight)
    gangs.report_waits()
    reconcile_groups(ctx)
    return Admitted(ctx, preflight)


def drain(admitted: Admitted) -> Drained:
    ctx, preflight = admitted.ctx, admitted.preflight
    drains = assess_drains(ctx, preflight)
    awaiting_uncordon = pools_awaiting_uncordon(ctx, drains)
    order_drains(ctx, drains, awaiting_uncordon)
    gangs = due_moves(ctx, drains)
    nodes_patched = patch_nodes(ctx, drains, nodes_closed_to_gangs(ctx, drains, gangs))
    allowance = Allowance(ctx, drains)
    evict_gangs(ctx, [g for g in gangs if nodes_patched and are_cordoned(ctx, g.drains)], allowance)
    kept = _kept_by_strategy(ctx, drains)
    remove_drained(
        ctx, drains, allowance, preflight, kept=kept, awaiting_uncordon=awaiting_uncordon
    )
    evict_from_drains(ctx, drains, allowance, nodes_patched=nodes_patched)
    evict_from_deleted_nodes(ctx)
    evicting = nodes_to_evict_from(ctx, drains) | make_room(ctx, drains, allowance, preflight)
    triggers = ReconcileTriggers(ctx, drains, preflight, nodes_patched=nodes_patched)
    return Drained(ctx, evicting, triggers, _for_peers(ctx, drains))


def report(drained: Drained) -> Plan:
    ctx = drained.ctx
    restore_groups(ctx)
    end_rollouts(ctx)
    clean_up_hooks(ctx)
    release_slots(ctx)
    end_entry(ctx)
    report_unavailable_nodes(ctx)
    explain_long_waits(ctx)
    deleted = ctx.resource.metadata.deletion_timestamp
    finished = deleted is not None and all(_may_let_go(ctx, pool, deleted) for pool in ctx.pools)
    status = build_status(ctx)
    write_history(ctx, status)
    if finished:
        ctx.events += left_behind(marked_nodes(ctx))
    return Plan(
        status=status,
        actions=ctx.actions,
        evicting=drained.evicting,
        events=ctx.events,
        requeue_at=ctx.requeue_at,
        triggers=drained.triggers,
        for_peers=replace(
            drained.for_peers,
            stuck=ctx.set_key if status.phase == Phase.STUCK else "",
            hooks=shared_hooks(ctx),
        ),
        finished=finished,
    )


def _for_peers(ctx: PlanContext, drains: list[Drain]) -> Peer:
    return Peer(
        drains=tuple(each.summary(ctx) for each in drains),
        removals=tuple(removals_of(ctx, drains)),
        gets_a_node=gets_a_node(ctx),
        outlook=cache(partial(outlook_of, ctx)),
        evictions=tuple(action for action in ctx.actions if isinstance(action, Evict)),
        planned_at=ctx.now,
        attempts=ctx.attempts,
    )


def _kept_by_strategy(ctx: PlanContext, drains: list[Drain]) -> set[Drain]:
    by_pool: dict[Pool, list[Drain]] = {pool: [] for pool in ctx.supported_pools}
    for each in drains:
        by_pool[each.pool].append(each)
    return {
        d for pool, own in by_pool.items() for d in strategy_of(pool).after_drain(ctx, pool, own)
    }


def _may_let_go(ctx: PlanContext, pool: Pool, deleted_at: float) -> bool:
    """Whether a set that is being deleted has nothing left to do for this pool."""
    if pool.ledger.hook_runs or any(ticket.update for ticket in pool.tickets):
        return False
    if pool.observed.mode is Mode.RELEASING or awaits_claim(ctx, pool):
        return False
    if pool.observed.mode is Mode.DELETING:
        return not (pool.has_remains or awaits_group(ctx, pool))
    calling = any(ticket.step in (Step.GROWING, Step.REMOVING) for ticket in pool.tickets)
    busy = calling or not pool.report.in_sync
    return not busy or ctx.set_timer(deleted_at + ORPHAN_TIMEOUT).expired
