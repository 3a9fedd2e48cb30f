"""Joins the spec, the ledger, the provider's machines and the cluster's nodes into pools."""

from collections import defaultdict

from nodepoolset.api.spec import DeletionPolicy
from nodepoolset.api.status import Ledger, PoolPhase, PoolStatus, Step
from nodepoolset.api.values import seconds
from nodepoolset.rollout.intent import PoolIntent, resolve
from nodepoolset.rollout.provider import Group, Machine, MachineState
from nodepoolset.rollout.sizes import spread
from nodepoolset.rollout.soundness import counts_from, flaw_of
from nodepoolset.rollout.state import Member, Mode, Pool, Rollout, Snapshot, by_zone


def survey(snapshot: Snapshot, now: float) -> Rollout:
    resource = snapshot.resource
    spec = resource.spec
    rollout = Rollout(
        snapshot=snapshot,
        now=now,
        deadline=seconds(spec.node_pool_update_policy.progress_deadline),
        pools=[],
    )
    intents = {pool.name: resolve(spec, pool) for pool in spec.node_pools}
    before = {pool.name: pool for pool in resource.status.pools}
    groups = defaultdict[str, list[Group]](list)
    for group in sorted(snapshot.inventory.groups, key=lambda group: group.name):
        groups[group.pool].append(group)
    dropped = sorted((before.keys() | groups.keys()) - intents.keys())
    for name in [*intents, *dropped]:
        status = before.get(name) or PoolStatus(name=name)
        rollout.pools.append(_survey_pool(rollout, intents.get(name), status, groups[name]))
    return rollout


def _survey_pool(
    rollout: Rollout, intent: PoolIntent | None, before: PoolStatus, groups: list[Group]
) -> Pool:
    resource = rollout.snapshot.resource
    ledger = before.ledger or Ledger()
    mode = _mode_of(rollout, intent, before)
    if mode is not Mode.ACTIVE:
        intent = None
    fitting = [group for group in groups if intent and _fits(group, intent)]
    pool = Pool(
        name=before.name,
        intent=intent,
        mode=mode,
        paused=resource.paused,
        skipped=before.name in resource.skipped,
        before=before,
        groups=groups,
        current=max(fitting, key=lambda group: len(group.machines), default=None),
        members=[
            _survey_member(rollout, intent, group, machine)
            for group in groups
            for machine in group.machines
        ],
        sizes={},
        slot=ledger.slot,
        last_progress=ledger.last_progress,
        backoffs={backoff.zone: backoff for backoff in ledger.backoffs},
        loose=[],
    )
    _attach_tickets(pool, ledger)
    if intent:
        running = by_zone(member for member in pool.members if member.staying)
        had = ledger.sizes or dict(sorted(running.items()))
        defaults = rollout.snapshot.inventory.default_zones
        pool.sizes = had if pool.frozen else spread(intent.replicas, intent.zones, had, defaults)
    return pool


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
    return group.revision == intent.revision and intent.evicting_taints <= group.taints


def _survey_member(
    rollout: Rollout, intent: PoolIntent | None, group: Group, machine: Machine
) -> Member:
    node = rollout.cluster.node_of(machine.provider_id)
    outdated = intent is not None and (
        not _fits(group, intent) or machine.drifted or bool(node and node.replace)
    )
    # Old nodes may never have met the gates, and serve their pods all the same.
    judged_by = None if outdated else intent
    flaw = flaw_of(node, judged_by.gates if judged_by else ())
    if machine.state is MachineState.DELETING:
        flaw = "is being deleted"
    member = Member(machine=machine, group=group, node=node, outdated=outdated, flaw=flaw)
    if node and judged_by and not flaw and not rollout.passed(due := counts_from(node, judged_by)):
        member.flaw, member.sound_at = "has not yet been ready for minReadyTime", due
    return member


def _attach_tickets(pool: Pool, ledger: Ledger) -> None:
    by_id = {member.machine.id: member for member in pool.members}
    by_token = {member.machine.token: member for member in pool.members}
    for ticket in ledger.tickets:
        growing = ticket.step is Step.GROWING
        member = by_token.get(ticket.token) if growing else by_id.get(ticket.machine or "")
        if member:
            member.ticket = ticket
        else:
            pool.loose.append(ticket)
