"""Puts the preview together."""

from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import partial

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.status import Blocker, PoolStatus, Reason, Status
from nodepoolset.api.strategy import UpdateStrategy
from nodepoolset.api.values import seconds
from nodepoolset.preview.after import order_of
from nodepoolset.preview.applied import annotations_after, as_applied
from nodepoolset.preview.changes import change_of, differences, set_fields
from nodepoolset.preview.deployments import note_on_deployments
from nodepoolset.preview.existing import notes_on_existing, refused_groups, unclaimed_groups
from nodepoolset.preview.fixes import FIXABLE, Fixes, fixes_for
from nodepoolset.preview.gates import job_blockers, notes_on_gates, with_gates
from nodepoolset.preview.in_place import empty_selections, update_blockers, updates_in_place
from nodepoolset.preview.notes import checks_that_are_off, notes_on_pods
from nodepoolset.preview.quota import QuotaModel, quota_model
from nodepoolset.preview.reading import Reading
from nodepoolset.preview.replica import Pace, populate
from nodepoolset.preview.results import Forecast, Preview
from nodepoolset.preview.spare_capacity import saving_of
from nodepoolset.preview.strategies import with_strategies
from nodepoolset.preview.timeline import Outcome, simulate
from nodepoolset.preview.updates import tickets_of, with_fresh_timeout
from nodepoolset.preview.warnings import (
    certainly_leaving,
    discarded_data,
    dropped_pools,
    is_awaited,
    on_nodes,
    preflight_blockers,
)
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.desired import resolve
from nodepoolset.rollout.model.text import moment, named
from nodepoolset.rollout.model.windows import next_opening
from nodepoolset.rollout.planner import observe
from nodepoolset.rollout.pools.adoption import unused_entries
from nodepoolset.simulation.world import World

MAX_NODES = 500
MAX_PODS = 15_000
_MAX_RUNS = 4
_GATES_PASS = (
    "Each approval is given at once, each check passes, and each hook succeeds within seconds. "
    "The times include the bake"
)


def preview(
    reading: Reading, wanted: NodePoolSet, pace: Pace, now: float, *, compare: bool
) -> Preview:
    live, own = (
        reading.live,
        wanted.spec.node_pool_update_policy.maximum_concurrent_node_pool_update,
    )
    world = _world(reading, wanted, pace, now, Fixes(), QuotaModel())
    ctx = observe(world.driver.snapshot(_applied(wanted, live, own, now)), now).ctx
    leaving = certainly_leaving(ctx)
    blockers = [*dict.fromkeys(update_blockers(ctx, leaving)), *preflight_blockers(ctx, leaving)]
    forecasts: dict[int, Forecast] = {}
    went_down: set[str] = set()
    saving = None

    pools = [with_gates(change_of(ctx, pool, live, wanted), pool, now) for pool in ctx.pools]
    jobs = list(job_blockers(ctx, reading))
    quota, order = quota_model(ctx, reading.quota, pools), order_of(ctx.snapshot, reading, now)
    taken_as_fixed = [*jobs, *order.warnings, *quota.warnings]
    selected = {member.name for _, member in ctx.members() if not member.deselected}

    def run(policy: int, fixes: Fixes, variant: NodePoolSet = wanted) -> Outcome:
        runnable = _unattended(_without_unseen_groups(_applied(variant, live, policy, now)), pace)
        world = _world(reading, wanted, pace, now, fixes, quota)
        return simulate(world, quota.applied_to(runnable), selected)

    def with_assumed_fixes(outcome: Outcome) -> Forecast:
        fixed = {b.reason for b in blockers} - {b.reason for b in outcome.forecast.blockers}
        fixed = fixed.intersection(FIXABLE) | {b.reason for b in taken_as_fixed}
        return outcome.forecast.model_copy(update={"assumes_fixed": sorted(fixed)})

    if len(reading.nodes) <= MAX_NODES and len(reading.pods) <= MAX_PODS:
        outcome, fixes, blockers = _run_past_blockers(ctx, partial(run, own), blockers, leaving)
        leaving, went_down = leaving | outcome.removed_nodes, outcome.went_down
        for policy in dict.fromkeys([0, 1, own] if compare else [own]):
            forecasts[policy] = with_assumed_fixes(outcome if policy == own else run(policy, fixes))
        if compare and any(pool.replaced_nodes for pool in pools):
            saving = saving_of(
                wanted, forecasts[own], lambda other: with_assumed_fixes(run(own, fixes, other))
            )
    assumptions = list(_assumptions(reading, wanted, pace, now, simulated=bool(forecasts)))
    if forecasts and any(gate.kind != "Job" for pool in pools for gate in pool.gates):
        assumptions.append(_GATES_PASS)
    if forecasts:
        assumptions += [*order.assumptions(), *quota.assumptions]
    return Preview(
        namespace=wanted.metadata.namespace,
        name=wanted.metadata.name,
        exists=live is not None,
        differences=differences(set_fields(live.spec), set_fields(wanted.spec)) if live else [],
        pools=[order.with_gates(pool) for pool in pools],
        warnings=[
            *dropped_pools(live, wanted),
            *refused_groups(live, wanted),
            *discarded_data(ctx, leaving),
            *taken_as_fixed,
            *blockers,
        ],
        notes=[
            *empty_selections(ctx),
            *notes_on_existing(live, wanted, reading.new_templates),
            *checks_that_are_off(reading.forbidden),
            *note_on_deployments(reading, wanted),
            *notes_on_gates(ctx, reading),
            *order.notes,
            *quota.notes,
            *notes_on_pods(ctx, leaving, went_down),
        ],
        assumptions=assumptions,
        forecast=forecasts.get(own),
        comparison=list(forecasts.values()) if compare else [],
        spare_capacity=saving,
        after=order.follows or None,
        surge_quota=wanted.spec.node_pool_update_policy.surge_quota,
    )


def _run_past_blockers(
    ctx: PlanContext, run: Callable[[Fixes], Outcome], foreseen: list[Blocker], leaving: set[str]
) -> tuple[Outcome, Fixes, list[Blocker]]:
    """Runs the rollout with its blockers fixed, and again if it meets others that can be fixed."""
    # A pod that fits no node today may fit a pool that is created earlier in the rollout.
    blockers = [each for each in foreseen if each.reason != Reason.POD_WOULD_NOT_FIT]
    runs, fixes = 1, fixes_for(ctx, blockers, leaving)
    while True:
        outcome = run(fixes)
        met = outcome.forecast.blockers
        if not outcome.forecast.finishes:
            blockers = list(dict.fromkeys([*foreseen, *blockers]))
        known = {_subject(each) for each in blockers}
        new = [each for each in met if _subject(each) not in known]
        more = fixes_for(ctx, [*blockers, *new], leaving | outcome.removed_nodes)
        if not met or more == fixes or runs == _MAX_RUNS:
            return outcome, fixes, _without_waits_for_jobs(ctx, [*blockers, *new])
        # The other blockers may only follow from these. If not, the next run meets them again.
        blockers += (each for each in new if each.reason in FIXABLE)
        runs, fixes = runs + 1, more


def _without_waits_for_jobs(ctx: PlanContext, blockers: list[Blocker]) -> list[Blocker]:
    """No Job finishes in the simulation, so each that a scale-down waits for ends as a blocker."""
    awaited = {
        pod.key
        for pool, member in on_nodes(ctx, {each.node or "" for each in blockers})
        for pod in ctx.cluster.pods_to_drain(member.node_name)
        if is_awaited(pool, pod)
    }
    return [each for each in blockers if each.pod not in awaited]


def _subject(blocker: Blocker) -> tuple[str, str | None]:
    return blocker.reason, blocker.pdb or blocker.pod or blocker.node


def _world(
    reading: Reading, wanted: NodePoolSet, pace: Pace, now: float, fixes: Fixes, quota: QuotaModel
) -> World:
    world = quota.new_world(now)
    populate(world, reading, wanted, pace, fixes)
    world.agenda.run(1)
    return world


def _applied(wanted: NodePoolSet, live: NodePoolSet | None, policy: int, now: float) -> NodePoolSet:
    """The set as it would be stored, but not paused and with no maintenance windows."""
    changes = {"maximum_concurrent_node_pool_update": policy, "maintenance_windows": None}
    update_policy = wanted.spec.node_pool_update_policy.model_copy(update=changes)
    spec = wanted.spec.model_copy(
        update={"paused": False, "node_pool_update_policy": update_policy}
    )
    annotations = annotations_after(wanted, live)
    annotations.pop(names.PAUSED_ANNOTATION, None)
    annotations.pop(names.ROLLBACK_ANNOTATION, None)
    metadata = wanted.metadata.model_copy(update={"annotations": annotations, "generation": 1})
    in_place = updates_in_place(wanted)
    pools = live.status.pools if live else []
    status = Status(pools=[_taken_up(pool, now, in_place=in_place) for pool in pools])
    status = status.model_copy(update={"history": live and live.status.history})
    return NodePoolSet.model_construct(metadata=metadata, spec=spec, status=status)


def _unattended(resource: NodePoolSet, pace: Pace) -> NodePoolSet:
    """The set with no approvals, no checks and no `after`, and with deadlines that fit the pace.

    A slow step must not end the forecast, since the real operator continues when Stuck.
    """

    def long_enough(deadline: str) -> str:
        return f"{max(seconds(deadline), 2 * sum(astuple(pace))):.3f}s"

    def relaxed(strategy: UpdateStrategy) -> UpdateStrategy:
        deadline = strategy.progress_deadline and long_enough(strategy.progress_deadline)
        changes = {"approval": None, "checks": None, "progress_deadline": deadline}
        in_place = strategy.in_place and strategy.in_place.model_copy(update={"timeout": timeout})
        return strategy.model_copy(update={**changes, "in_place": in_place})

    rules = (resolve(resource.spec, pool).in_place for pool in resource.spec.node_pools)
    timeout = long_enough(f"{max((each.timeout for each in rules if each), default=0):.3f}s")
    deadline = long_enough(resource.spec.node_pool_update_policy.progress_deadline)
    alone = resource.model_copy(update={"spec": resource.spec.model_copy(update={"after": None})})
    return with_strategies(alone, relaxed, progress_deadline=deadline)


def _taken_up(pool: PoolStatus, now: float, *, in_place: bool) -> PoolStatus:
    """Tickets are kept only in place. Others name the provider's machines, which are not known."""
    kept = pool.ledger.tickets if pool.ledger and in_place else []
    tickets = [with_fresh_timeout(ticket, now) for ticket in kept]
    cleared = {"counted": None, "last_progress": None, "tickets": tickets, "backoffs": []}
    cleared["hook_runs"] = None
    return pool.model_copy(
        update={"ledger": pool.ledger and pool.ledger.model_copy(update=cleared)}
    )


def _adopting(resource: NodePoolSet, status: Status) -> list[str]:
    before = {pool.name: pool for pool in status.pools}
    return [
        pool.name
        for pool in resource.spec.node_pools
        if unused_entries(pool.adopt or (), had := before.get(pool.name), ())
        and not (had and had.groups)
    ]


def _without_unseen_groups(resource: NodePoolSet) -> NodePoolSet:
    left_out = [*_adopting(resource, resource.status), *unclaimed_groups(resource, resource.status)]
    pools = [pool for pool in resource.spec.node_pools if pool.name not in left_out]
    return resource.model_copy(
        update={"spec": resource.spec.model_copy(update={"node_pools": pools})}
    )


def _assumptions(
    reading: Reading, wanted: NodePoolSet, pace: Pace, now: float, *, simulated: bool
) -> Iterator[str]:
    live = reading.live
    if simulated:
        yield from _assumptions_of_the_timeline(wanted, pace, now)
    else:
        yield f"No timeline: the cluster has over {MAX_NODES} nodes or {MAX_PODS:,} pods"
    applied = as_applied(wanted, live)
    if applied.paused:
        yield "The set is paused. This is what follows once it is resumed"
    if applied.rollback_request:
        yield "A rollback that the operator has not begun yet is left out"
    if adopting := _adopting(wanted, applied.status):
        yield f"What {named('pool', adopting)} would adopt is left out: only the operator sees it"
    if any(tickets_of(live)) and updates_in_place(wanted):
        yield "A rollout is under way. The updates that have begun and not failed will succeed"
    elif any(tickets_of(live)):
        yield "A rollout is under way. Machines that have not joined yet are left out"


def _assumptions_of_the_timeline(wanted: NodePoolSet, pace: Pace, now: float) -> Iterator[str]:
    policy = wanted.spec.node_pool_update_policy
    yield from (_of_updates if updates_in_place(wanted) else _of_replacements)(wanted, pace)
    yield (
        "Not modelled: the time to detach and attach volumes, a node's limit of volumes, "
        "preemption, admission rules, controllers that react to evictions, when Jobs finish, and "
        "the drains of other sets"
    )
    if opening := next_opening(policy.maintenance_windows or (), now):
        when = f"opens at {moment(opening.start)}" if opening.start > now else "is open now"
        yield f"The times leave out waits for a maintenance window. The next one {when}"


def _of_updates(wanted: NodePoolSet, pace: Pace) -> Iterator[str]:
    pools = {p.name: r for p in wanted.spec.node_pools if (r := resolve(wanted.spec, p).in_place)}
    reboots = any(rules.reboots for rules in pools.values())
    reboot = f", and the reboot after it {pace.boot:g} s (--boot-time)" if reboots else ""
    yield (
        f"The update Job takes {pace.update:g} s (--update-time){reboot}; a pod starts in "
        f"{pace.pod_start:g} s and stops in {pace.pod_stop:g} s"
    )
    yield (
        "Each update Job works, and installs the kubelet of version if the file has one. No node "
        "joins or leaves"
    )
    if late := [n for n, r in pools.items() if pace.update + r.reboots * pace.boot > r.timeout]:
        yield f"That is over inPlace.timeout of {named('pool', late)}, so its updates would fail"


def _of_replacements(wanted: NodePoolSet, pace: Pace) -> Iterator[str]:
    yield (
        f"A machine boots in {pace.boot:g} s and is deleted in {pace.delete:g} s; a pod starts in "
        f"{pace.pod_start:g} s and stops in {pace.pod_stop:g} s"
    )
    yield (
        "There is enough quota and stock, new nodes are healthy and like today's, and nothing "
        "autoscales. DaemonSets work on new nodes as they do today, and startup taints are "
        "removed in the time that a pod takes to start"
    )
    if any(pace.boot > resolve(wanted.spec, p).progress_deadline for p in wanted.spec.node_pools):
        yield "That boot time is over progressDeadline, so pools would show as Stuck meanwhile"
