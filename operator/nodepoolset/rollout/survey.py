"""Joins the spec, the ledger, the provider's machines and the cluster's nodes into pools."""

from collections import defaultdict
from dataclasses import replace

from nodepoolset.api.spec import DeletionPolicy
from nodepoolset.api.status import Ledger, PoolPhase, PoolStatus
from nodepoolset.api.values import seconds
from nodepoolset.rollout.adoption import unused
from nodepoolset.rollout.autoscaling import guessed_surge, live_sizes
from nodepoolset.rollout.demand import Demand, find_demands, pool_of, size_for
from nodepoolset.rollout.intent import PoolIntent, resolve
from nodepoolset.rollout.provider import Group, Machine, MachineState
from nodepoolset.rollout.sizes import spread
from nodepoolset.rollout.soundness import counts_from, flaw_of
from nodepoolset.rollout.state import ARRIVING, Member, Mode, Pool, Rollout, Snapshot, by_zone


def survey(snapshot: Snapshot, now: float) -> Rollout:
    resource = snapshot.resource
    spec = resource.spec
    rollout = Rollout(
        snapshot=snapshot,
        now=now,
        deadline=seconds(spec.node_pool_update_policy.progress_deadline),
        pools=[],
    )
    entries = [resolve(spec, pool) for pool in spec.node_pools]
    before = {pool.name: pool for pool in resource.status.pools}
    groups = defaultdict[str, list[Group]](list)
    for group in sorted(snapshot.inventory.groups, key=lambda group: group.name):
        groups[pool_of(group)].append(group)
    for group in snapshot.inventory.incomplete:
        groups.setdefault(pool_of(group), [])
    demands = find_demands(rollout, entries, groups, before)
    order = {intent.name: index for index, intent in enumerate(entries)}
    wanted = [*entries, *(demand.intent for demand in demands.values())]
    intents = {i.name: i for i in sorted(wanted, key=lambda each: (order[each.entry], each.name))}
    dropped = sorted((before.keys() | groups.keys()) - intents.keys())
    for name in [*intents, *dropped]:
        status = before.get(name) or PoolStatus(name=name)
        pool = _survey_pool(rollout, intents.get(name), status, groups[name], demands.get(name))
        rollout.pools.append(pool)
    return rollout


def _survey_pool(
    rollout: Rollout,
    intent: PoolIntent | None,
    before: PoolStatus,
    groups: list[Group],
    demand: Demand | None,
) -> Pool:
    resource = rollout.snapshot.resource
    ledger = before.ledger or Ledger()
    mode = _mode_of(rollout, intent, before)
    idle_since = None
    if demand and not demand.pods and mode is Mode.ACTIVE and (asked := demand.intent.on_demand):
        idle_since = ledger.idle_since or rollout.now
        if not (groups or ledger.slot) or rollout.passed(idle_since + seconds(asked.idle_timeout)):
            mode = Mode.DELETING
    if mode is not Mode.ACTIVE:
        intent = None
    fitting = [group for group in groups if intent and _fits(group, intent)]
    incomplete = [g for g in rollout.snapshot.inventory.incomplete if pool_of(g) == before.name]
    pool = Pool(
        name=before.name,
        intent=intent,
        mode=mode,
        paused=resource.paused,
        skipped=not resource.skipped.isdisjoint([before.name, before.name.partition("/")[0]]),
        before=before,
        groups=groups,
        incomplete=incomplete,
        current=max(fitting, key=lambda group: len(group.machines), default=None),
        members=[member for group in groups for member in _members_of(rollout, intent, group)],
        sizes={},
        slot=ledger.slot,
        last_progress=ledger.last_progress,
        backoffs={backoff.zone: backoff for backoff in ledger.backoffs},
        loose=[],
        hold=next((group.hold for group in groups + incomplete if group.hold), None),
        soak_since=ledger.soak_since,
        idle_since=idle_since,
        asking=[pod for pod in demand.pods if pod.unschedulable] if demand else [],
    )
    _attach_tickets(pool, ledger)
    if intent:
        # With groups of its own, a pool has long since replaced what it can no longer find.
        waiting = unused(intent.adopt, before, groups)
        pool.to_adopt = [e for e in waiting if e.name in rollout.snapshot.candidates or not groups]
        _settle_sizes(rollout, pool, intent, ledger, demand)
    return pool


def _settle_sizes(
    rollout: Rollout, pool: Pool, intent: PoolIntent, ledger: Ledger, demand: Demand | None
) -> None:
    running = by_zone(member for member in pool.members if member.staying)
    adopting = pool.to_adopt or pool.adopted != (ledger.adopted or [])
    if adopting:
        ledger = Ledger()  # the machines that come with it are no growth, and no surplus
    had, replicas = ledger.sizes or dict(sorted(running.items())), intent.replicas
    if demand:
        replicas = size_for(rollout, pool, demand, sum(had.values()))
    elif intent.bounds and (had or pool.groups):
        if ledger.counted is not None:
            had = live_sizes(pool, had, ledger)
        elif not (ledger.sizes or adopting):
            had = dict(running - guessed_surge(pool, intent.max_surge))
        replicas = intent.bounds.clamp(sum(had.values()))
    pool.intent = replace(intent, replicas=replicas)

    zones, defaults = intent.zones, rollout.snapshot.inventory.default_zones
    if intent.template.compact and not zones:
        made_in = pool.current.zones if pool.current else ()
        zones = made_in or (max(had, key=had.__getitem__, default=defaults[0]),)
    even = intent.bounds is None
    pool.sizes = had if pool.frozen else spread(replicas, zones, had, defaults, even=even)


def _mode_of(rollout: Rollout, intent: PoolIntent | None, before: PoolStatus) -> Mode:
    resource = rollout.snapshot.resource
    if intent and not resource.deleting:
        return Mode.ACTIVE
    if intent:
        policy = intent.own_deletion_policy
    elif before.ledger and before.phase is not PoolPhase.ORPHANED:
        policy = before.ledger.deletion_policy
    else:
        # Let go earlier, or of unknown past: a later change of the set's policy is not about it.
        return Mode.ORPHANED
    delete = (policy or resource.spec.deletion_policy) is DeletionPolicy.DELETE
    return Mode.DELETING if delete else Mode.ORPHANED


def _fits(group: Group, intent: PoolIntent) -> bool:
    same = group.revision == intent.revision and intent.evicting_taints <= group.taints
    return same and not group.superseded and _has_the_zones(group, intent)


def _has_the_zones(group: Group, intent: PoolIntent) -> bool:
    if not intent.zones or not (group.pinned or intent.template.compact):
        return True
    # An autoscaler would go on using a zone that was dropped.
    return group.zones == intent.zones if intent.bounds else set(intent.zones) <= set(group.zones)


def _members_of(rollout: Rollout, intent: PoolIntent | None, group: Group) -> list[Member]:
    old = intent is not None and not _fits(group, intent)
    return [_survey_member(rollout, intent, group, each, old=old) for each in group.machines]


def _survey_member(
    rollout: Rollout, intent: PoolIntent | None, group: Group, machine: Machine, *, old: bool
) -> Member:
    node = rollout.cluster.node_of(machine.provider_id)
    outdated = old or (intent is not None and (machine.drifted or bool(node and node.replace)))
    # Old nodes may never have met the gates, and serve their pods all the same.
    judged_by = None if outdated else intent
    flaw = flaw_of(node, judged_by.gates if judged_by else ())
    if machine.state is MachineState.DELETING:
        flaw = "is being deleted"
    member = Member(
        machine=machine, zone=machine.zone, group=group, node=node, outdated=outdated, flaw=flaw
    )
    if node and judged_by and not flaw and not rollout.passed(due := counts_from(node, judged_by)):
        member.flaw, member.sound_at = "has not yet been ready for minReadyTime", due
    return member


def _attach_tickets(pool: Pool, ledger: Ledger) -> None:
    by_id = {member.machine.id: member for member in pool.members}
    by_token = {member.machine.token: member for member in pool.members}
    for ticket in ledger.tickets:
        # A provider may name a machine only some time after it has accepted the request.
        arriving = ticket.step in ARRIVING
        member = (arriving and by_token.get(ticket.token)) or by_id.get(ticket.machine or "")
        if member:
            member.ticket = ticket
        else:
            pool.loose.append(ticket)
