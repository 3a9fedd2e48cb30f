"""Joins the spec, the stored ledger, the provider's machines and the cluster's nodes into pools."""

from collections import defaultdict
from dataclasses import replace

from nodepoolset.api.gates import Hooks
from nodepoolset.api.names import entry_of
from nodepoolset.api.spec import DeletionPolicy
from nodepoolset.api.status import Ledger, PoolPhase, PoolStatus
from nodepoolset.api.strategy import DrainSettings, UpdateStrategy
from nodepoolset.api.values import seconds
from nodepoolset.rollout.capacity.autoscaling import follow_autoscaler, guess_surge
from nodepoolset.rollout.capacity.on_demand import Demand, find_demands, pool_of, size_for
from nodepoolset.rollout.model import tickets
from nodepoolset.rollout.model.attempts import EFFECT_SHOWS_WITHIN
from nodepoolset.rollout.model.availability import BEING_DELETED, NOT_SET_UP, why_not_ready
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.desired import (
    NO_HOOKS,
    DesiredPool,
    DrainRules,
    drain_rules,
    resolve,
)
from nodepoolset.rollout.model.member import Member, by_zone
from nodepoolset.rollout.model.pool import Mode, ObservedPool, Pool, PoolLedger
from nodepoolset.rollout.model.provider import Group, Machine, MachineState
from nodepoolset.rollout.model.sizes import spread
from nodepoolset.rollout.model.workload import Node
from nodepoolset.rollout.pools.adoption import unused_entries
from nodepoolset.rollout.pools.existing import observe_existing
from nodepoolset.rollout.pools.existing_sizes import set_sizes_of_existing
from nodepoolset.rollout.pools.node_health import check_nodes
from nodepoolset.rollout.pools.repair import mark_old_nodes
from nodepoolset.rollout.pools.selection import Selection


def observe_pools(ctx: PlanContext) -> list[Pool]:
    """The pools of the spec in their order, and then those that were dropped from it."""
    spec = ctx.resource.spec
    entries = [resolve(spec, pool, ctx.rollbacks.get(pool.name)) for pool in spec.node_pools]
    stored = {pool.name: pool for pool in ctx.resource.status.pools}
    groups = defaultdict[str, list[Group]](list)
    selection = Selection(ctx, entries, stored) if ctx.inventory.selects_nodes else None
    listed = selection.groups if selection else ctx.inventory.groups
    for group in sorted(listed, key=lambda group: group.name):
        groups[pool_of(group)].append(group)
    for group in ctx.inventory.incomplete:
        groups.setdefault(pool_of(group), [])
    demands = find_demands(ctx, entries, groups, stored)
    order = {entry.name: index for index, entry in enumerate(entries)}
    wanted = [*entries, *(demand.desired for demand in demands.values())]
    desired = {d.name: d for d in sorted(wanted, key=lambda each: (order[each.entry], each.name))}
    dropped = sorted((stored.keys() | groups.keys()) - desired.keys())
    statuses = [stored.get(name) or PoolStatus(name=name) for name in [*desired, *dropped]]
    return [
        _observe_pool(ctx, desired.get(s.name), s, groups[s.name], demands.get(s.name), selection)
        for s in statuses
    ]


def _observe_pool(
    ctx: PlanContext,
    desired: DesiredPool | None,
    status: PoolStatus,
    groups: list[Group],
    demand: Demand | None,
    selection: Selection | None,
) -> Pool:
    stored, in_spec = status.ledger or Ledger(), desired
    mode, idle_since, existing = _mode_of(ctx, desired, status), None, None
    if (desired and desired.existing) or any(group.existing for group in groups):
        mode, desired, groups, existing = observe_existing(ctx, mode, desired, status, groups)
    if demand and not demand.pods and mode is Mode.ACTIVE and (rules := demand.desired.on_demand):
        idle_since = stored.idle_since or ctx.now
        unused = not (groups or stored.slot)
        if unused or ctx.set_timer(idle_since + seconds(rules.idle_timeout)).expired:
            mode = Mode.DELETING
    if desired:
        draining, hooks, deadline = desired.drain, desired.hooks, desired.progress_deadline
    else:
        draining, hooks, deadline = _rules_of_dropped_pool(ctx, stored)
    if mode is not Mode.ACTIVE:
        desired = None
    pool = Pool(
        name=status.name,
        desired=desired,
        drain_rules=draining,
        hooks=hooks,
        progress_deadline=deadline,
        members=[member for group in groups for member in _members_of(ctx, desired, group)],
        observed=replace(_observed(ctx, mode, desired, status, groups, demand), existing=existing),
        in_place=selection is not None,
        ledger=PoolLedger(
            sizes={},
            slot=stored.slot,
            last_progress=stored.last_progress,
            backoffs={backoff.zone: backoff for backoff in stored.backoffs},
            soak_since=stored.soak_since,
            idle_since=idle_since,
            slot_lent=bool(stored.slot_lent),
            stalled_seconds=stored.stalled_seconds,
            rebuilt_at=None if selection else _rebuilt_at(ctx, status, groups),
            old_taints=stored.old_taints or [],
            failing_daemon_sets=stored.failing_daemon_sets or [],
            version=stored.version,
            rollout=status.rollout,
            hook_runs={(r.point, r.subject, r.job): r for r in stored.hook_runs or ()},
        ),
    )
    tickets.load(pool, stored.tickets)
    if selection:
        selection.apply_to(pool)
        if in_spec and not desired:  # a deleted set still verifies its nodes by its own rules
            check_nodes(ctx, pool, in_spec)
    if desired:
        if (current := pool.observed.current_group) and current.version:
            pool.ledger.version = desired.template.version
        if desired.max_node_age:
            mark_old_nodes(ctx, pool, desired.max_node_age)
        check_nodes(ctx, pool, desired)
    if existing:
        set_sizes_of_existing(ctx, pool)
    elif desired:
        _set_sizes(ctx, pool, desired, demand)
    return pool


def _rules_of_dropped_pool(ctx: PlanContext, stored: Ledger) -> tuple[DrainRules, Hooks, float]:
    """The set's defaults, except for the safeguards that the pool itself had."""
    own = UpdateStrategy(
        drain=DrainSettings(local_volumes="Block") if stored.keeps_local_volumes else None,
        hooks=stored.drain_hooks,
    )
    strategy = own.over(ctx.policy.update_strategy or UpdateStrategy())
    deadline = seconds(strategy.progress_deadline or ctx.policy.progress_deadline)
    return drain_rules(strategy.drain), strategy.hooks or NO_HOOKS, deadline


def _rebuilt_at(ctx: PlanContext, status: PoolStatus, groups: list[Group]) -> float | None:
    """Set for as long as the provider may not yet list a machine that a lost ledger requested."""
    ours = any(group.existing is None or group.existing.claimed for group in groups)
    lost = status.ledger is None and ours and status.phase is not PoolPhase.ORPHANED
    since = ctx.now if lost else status.ledger and status.ledger.rebuilt_at
    return since if since and not ctx.set_timer(since + EFFECT_SHOWS_WITHIN).expired else None


def _observed(
    ctx: PlanContext,
    mode: Mode,
    desired: DesiredPool | None,
    status: PoolStatus,
    groups: list[Group],
    demand: Demand | None,
) -> ObservedPool:
    name = status.name
    matching = [
        g for g in groups if desired and g.revision == desired.revision and _suits(g, desired)
    ]
    incomplete = [group for group in ctx.inventory.incomplete if pool_of(group) == name]
    # If a pool has groups, an adopt entry that the provider does not know was replaced long ago.
    entries = unused_entries(desired.adopt if desired else (), status, groups)
    return ObservedPool(
        mode=mode,
        paused=ctx.resource.paused,
        skipped=not ctx.resource.skipped.isdisjoint([name, entry_of(name)]),
        status=status,
        groups=groups,
        incomplete_groups=incomplete,
        current_group=max(matching, key=lambda group: len(group.machines), default=None),
        provider_hold=next((group.hold for group in groups + incomplete if group.hold), None),
        to_adopt=[each for each in entries if each.name in ctx.snapshot.candidates or not groups],
        pending_pods=[pod for pod in demand.pods if pod.unschedulable] if demand else [],
    )


def _set_sizes(ctx: PlanContext, pool: Pool, desired: DesiredPool, demand: Demand | None) -> None:
    if pool.in_place:
        pool.desired = replace(desired, replicas=len(pool.members))
        pool.ledger.sizes = dict(sorted(by_zone(pool.members).items()))
        return
    observed, stored = pool.observed, pool.observed.stored_ledger
    running = by_zone(member for member in pool.members if member.staying)
    adopting = observed.to_adopt or pool.adopted != (stored.adopted or [])
    if adopting:
        stored = Ledger()  # adopted machines are neither the autoscaler's growth nor a surplus
    sizes, replicas = stored.sizes or dict(sorted(running.items())), desired.replicas
    if demand:
        replicas = size_for(ctx, pool, demand, sum(sizes.values()))
    elif desired.bounds and (sizes or observed.groups):
        if stored.counted is not None:
            sizes = follow_autoscaler(pool, sizes, stored)
        elif not (stored.sizes or adopting):
            refused = by_zone(m for m in pool.members if m.staying and m.refusal)
            surge = guess_surge(ctx, pool, desired.max_surge, desired.bounds.least)
            sizes = dict(running - refused - surge)
        replicas = desired.bounds.clamp(sum(sizes.values()))
    pool.desired = replace(desired, replicas=replicas)

    zones, defaults = desired.zones, ctx.inventory.default_zones
    if desired.template.compact and not zones:
        made_in = observed.current_group.zones if observed.current_group else ()
        zones = made_in or (max(sizes, key=sizes.__getitem__, default=defaults[0]),)
    if not observed.frozen:
        sizes = spread(replicas, zones, sizes, defaults, even=desired.bounds is None)
    pool.ledger.sizes = sizes


def _mode_of(ctx: PlanContext, desired: DesiredPool | None, status: PoolStatus) -> Mode:
    if desired and not ctx.resource.deleting:
        return Mode.ACTIVE
    if desired:
        policy = desired.own_deletion_policy
    elif status.ledger and status.phase is not PoolPhase.ORPHANED:
        policy = status.ledger.deletion_policy
    else:
        # It was orphaned earlier, or its past is unknown. The set's policy today does not cover it.
        return Mode.ORPHANED
    delete = (policy or ctx.resource.spec.deletion_policy) is DeletionPolicy.DELETE
    return Mode.DELETING if delete and not ctx.inventory.selects_nodes else Mode.ORPHANED


def _suits(group: Group, desired: DesiredPool) -> bool:
    """Whether the group has everything, besides the revision, that cannot change in place."""
    if group.existing:
        return True
    if group.superseded or not desired.evicting_taints <= group.taints:
        return False
    if not desired.zones or not (group.pinned or desired.template.compact):
        return True
    # An autoscaler would go on using a zone that was dropped.
    return (
        group.zones == desired.zones if desired.bounds else set(desired.zones) <= set(group.zones)
    )


def _members_of(ctx: PlanContext, desired: DesiredPool | None, group: Group) -> list[Member]:
    suits = desired is None or _suits(group, desired)
    return [_member(ctx, desired, group, each, group_suits=suits) for each in group.machines]


def _member(
    ctx: PlanContext,
    desired: DesiredPool | None,
    group: Group,
    machine: Machine,
    *,
    group_suits: bool,
) -> Member:
    cluster, by_name = ctx.cluster, ctx.inventory.selects_nodes
    node = cluster.nodes[machine.id] if by_name else cluster.node_of(machine.provider_id)
    differs = desired is not None and (
        not group_suits
        or (machine.revision or group.revision) != desired.revision
        or machine.drifted
    )
    reason = BEING_DELETED if machine.state is MachineState.DELETING else why_not_ready(node)
    awaits_setup = node is not None and _awaits_setup(node, ctx.inventory.node_setup_annotation)
    return Member(
        machine=machine,
        zone=machine.zone,
        group=group,
        node=node,
        born=node.created if node else 0.0,
        outdated=differs or bool(desired and node and node.replace),
        differs=differs,
        unavailable_reason=reason or (NOT_SET_UP if awaits_setup else None),
        awaits_setup=awaits_setup,
    )


def _awaits_setup(node: Node, annotation: str | None) -> bool:
    # A release that knew no such annotation may have tainted the node first, so it never comes.
    tainted_by_us = node.marks is not None and node.marks.taints
    return annotation is not None and annotation not in node.annotation_keys and not tainted_by_us
