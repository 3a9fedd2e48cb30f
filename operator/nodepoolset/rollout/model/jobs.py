"""The Jobs of a set's hooks and updates in place, and the CronJobs that they are made from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from nodepoolset.api import names
from nodepoolset.api.names import namespace_of
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.rollout.model.text import quoted

_MAX_STEM = 44  # a Job's name is a label value too


@dataclass(frozen=True, slots=True, kw_only=True)
class CronJob:
    suspended: bool
    sets: frozenset[str]
    """Those that may run it, as namespace/name."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    ended: bool = False
    failure: str = ""
    """Why it failed. Empty if it succeeded, or has not ended."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Jobs:
    """What the namespaces of `hook_namespaces` hold. Keys are namespace/name."""

    cron_jobs: Mapping[str, CronJob] = field(default_factory=dict)
    jobs: Mapping[str, Job] = field(default_factory=dict)
    """Only those that the operator made for this set."""
    unreadable: Mapping[str, str] = field(default_factory=dict)
    """For each namespace whose Jobs or CronJobs cannot be watched, why not."""

    def why_unreadable(self, key: str) -> str | None:
        namespace = namespace_of(key)
        if (cause := self.unreadable.get(namespace)) is None:
            return None
        return (
            f"the operator cannot watch Jobs and CronJobs in namespace {namespace} "
            f"({quoted(cause, 200)}). Add the namespace to the chart's jobNamespaces, or grant "
            "those rights in the workload cluster"
        )

    def why_not_run(self, key: str, set_key: str) -> str | None:
        """Why the set cannot make a Job from that CronJob, and how to fix it."""
        return self.why_unreadable(key) or why_not_run(self.cron_jobs.get(key), key, set_key)


def job_name(cron_job: str, suffix: str) -> str:
    namespace, _, name = cron_job.partition("/")
    return f"{namespace}/{name[:_MAX_STEM].rstrip('-.')}-{suffix}"


def why_not_run(cron_job: CronJob | None, key: str, set_key: str) -> str | None:
    if cron_job is None:
        return f"there is no CronJob {key}. Create it, with suspend: true, or fix its name"
    if set_key not in cron_job.sets:
        return (
            f"CronJob {key} does not name this set. Add {set_key} to its annotation "
            f"{names.SETS_ANNOTATION}"
        )
    if not cron_job.suspended:
        return f"CronJob {key} would also run on its schedule. Set its suspend to true"
    return None


def hook_namespaces(resource: NodePoolSet) -> set[str]:
    """Empty for a set that runs no Jobs, for which nothing is watched."""
    return {namespace_of(key) for key in cron_jobs_of(resource)}


def cron_jobs_of(resource: NodePoolSet) -> Iterator[str]:
    spec = resource.spec
    strategies = [pool.update_strategy for pool in spec.node_pools]
    strategies.append(spec.node_pool_update_policy.update_strategy)
    ledgers = [pool.ledger for pool in resource.status.pools if pool.ledger]
    listed = [each.hooks for each in strategies if each] + [each.drain_hooks for each in ledgers]
    yield from (key for hooks in listed if hooks for _, key in hooks.cron_jobs())
    for run in (run for ledger in ledgers for run in ledger.hook_runs or ()):
        yield from filter(None, (run.job, run.undo))
    yield from (s.in_place.job for s in strategies if s and s.in_place and s.in_place.job)
    yield from (t.update.attempt.job for ledger in ledgers for t in ledger.tickets if t.update)
