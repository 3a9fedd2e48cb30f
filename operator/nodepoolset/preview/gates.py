"""What a pool's rollout has to pass, and which of its Jobs could not run."""

from collections.abc import Iterator

from nodepoolset.api.gates import Check, DrainHook, Hook, HookPoint
from nodepoolset.api.status import Blocker, Reason
from nodepoolset.preview.reading import Reading
from nodepoolset.preview.results import Gate, Note, PoolChange
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.desired import DesiredPool
from nodepoolset.rollout.model.in_place import InPlaceRules
from nodepoolset.rollout.model.jobs import why_not_run
from nodepoolset.rollout.model.pool import Mode, Pool
from nodepoolset.rollout.model.text import counted, named, plugin_command, quoted, span

_DRAIN_POINTS = (HookPoint.BEFORE_DRAIN, HookPoint.AFTER_DRAIN)


def with_gates(change: PoolChange, pool: Pool, now: float) -> PoolChange:
    if pool.observed.frozen:
        return change
    gates = [*_replacements(pool, now)]
    replaces = change.replaced_nodes > 0 or "update" in change.effects
    if replaces and pool.desired and (rules := pool.desired.in_place):
        gates.append(Gate(kind="Job", message=_job_in_words(pool.desired, rules)))
    if pool.desired and replaces and not pool.desired.rolled_back:
        gates += _before_and_after(pool, pool.desired)
    gates += (
        Gate(kind="Hook", message=_hook_in_words(point, hook))
        for point in HookPoint
        if point is not HookPoint.UNDO and (replaces or _runs_without_rollout(point, change))
        for hook in pool.hooks.at(point)
    )
    return change.model_copy(update={"gates": gates})


def _job_in_words(desired: DesiredPool, rules: InPlaceRules) -> str:
    goal = (
        "The node must reboot and be Ready"
        if rules.reboots
        else "It must succeed, and the node be Ready"
    )
    if version := desired.template.version:
        goal += f" with kubelet {quoted(version, 80)}"
    at_once = counted(desired.max_unavailable, "node")
    runs = f"{rules.job} runs on each drained node, at most {at_once} at a time"
    return f"{runs}. {goal} within {span(rules.timeout)}"


def _runs_without_rollout(point: HookPoint, change: PoolChange) -> bool:
    if change.nodes:
        return False
    if point is HookPoint.AFTER_READY:
        return change.replicas_after > change.replicas_before or "create" in change.effects
    shrinks = "resize" in change.effects and change.replicas_after < change.replicas_before
    removes = shrinks or "delete" in change.effects or "clean up" in change.effects
    return removes and point in _DRAIN_POINTS


def _replacements(pool: Pool, now: float) -> Iterator[Gate]:
    desired, nodes = pool.desired, [member.node for member in pool.members if member.node]
    age = desired and desired.max_node_age
    if age and (old := sum(m.born + age <= now for m in pool.members if m.node)):
        words = "updates {} not updated for {}" if pool.in_place else "replaces {} older than {}"
        message = words.format(counted(old, "node"), span(age))
        yield Gate(kind="MaxNodeAge", message=message)
    wait = desired and desired.repair_after
    if wait and (unready := sorted(node.name for node in nodes if not node.ready)):
        message = (
            f"replaces {named('node', unready)} once NotReady for {span(wait)}, one at a time, "
            "unless more than a third of the pool is unhealthy"
        )
        yield Gate(kind="RepairAfter", message=message)


def _before_and_after(pool: Pool, desired: DesiredPool) -> Iterator[Gate]:
    """Nodes that are only old or annotated are replaced with no approval and no bake."""
    differs = any(member.differs for member in pool.members)
    if desired.needs_approval and differs:
        yield Gate(kind="Approval", message="does not start without kubectl nps approve")
    yield from (Gate(kind="Check", message=_check_in_words(each)) for each in desired.checks)
    if desired.bake and differs:
        yield Gate(kind="Bake", message=f"{span(desired.bake)} after the last node")


def _check_in_words(check: Check) -> str:
    limits = {"at least": check.prometheus.min, "at most": check.prometheus.max}
    bounds = " and ".join(f"{words} {n}" for words, n in limits.items() if n is not None)
    otherwise = "rolls back" if check.on_failure == "Rollback" else "pauses"
    return f"{check.name} must be {bounds}, or the pool {otherwise}"


def _hook_in_words(point: HookPoint, hook: Hook) -> str:
    undo = f" (undo: {hook.undo})" if isinstance(hook, DrainHook) and hook.undo else ""
    outcome = "may fail" if hook.on_failure == "Continue" else "must succeed"
    return f"{point} runs {hook.job}{undo}, which {outcome}"


def job_blockers(ctx: PlanContext, reading: Reading) -> Iterator[Blocker]:
    pools = [pool for pool in ctx.pools if pool.observed.mode in (Mode.ACTIVE, Mode.DELETING)]
    for reason, subject, keys in (
        (Reason.HOOK_FAILED, "A hook", _cron_jobs_of_hooks(pools)),
        (Reason.UPDATE_FAILED, "The update Job", _cron_jobs_of_updates(pools)),
    ):
        for key in sorted(keys & reading.cron_jobs.keys()):
            if why := why_not_run(reading.cron_jobs[key], key, ctx.set_key):
                yield Blocker(reason=reason, message=f"{subject} cannot run: {why}")


def _cron_jobs_of_hooks(pools: list[Pool]) -> set[str]:
    return {key for pool in pools for _, key in pool.hooks.cron_jobs()}


def _cron_jobs_of_updates(pools: list[Pool]) -> set[str]:
    return {pool.desired.in_place.job for pool in pools if pool.desired and pool.desired.in_place}


def notes_on_gates(ctx: PlanContext, reading: Reading) -> Iterator[Note]:
    keys = _cron_jobs_of_hooks(ctx.pools) | _cron_jobs_of_updates(ctx.pools)
    if unread := sorted(keys - reading.cron_jobs.keys()):
        message = (
            f"You may not get {named('CronJob', unread)}, so this plan does not check that the "
            "Jobs can run. Ask for that permission in the workload cluster"
        )
        yield Note(reason="ChecksOff", message=message)
    if held := [pool.name for pool in ctx.pools if pool.desired and pool.desired.rolled_back]:
        cancel = plugin_command("rollback", ctx.resource.metadata, "--cancel")
        message = (
            f"A rollback keeps {named('pool', held)} on an earlier template than the file's. To "
            f"end it, change the template, or run {cancel}"
        )
        yield Note(reason="RolledBack", message=message)
