"""The Job controller in memory. A Job takes its time and ends, with no pod that needs room."""

from collections.abc import Callable, Collection
from functools import partial

from nodepoolset.api.names import namespace_of
from nodepoolset.api.status import Reason
from nodepoolset.errors import Failed
from nodepoolset.rollout.model.actions import CreateJob
from nodepoolset.rollout.model.jobs import CronJob, Job, Jobs, why_not_run
from nodepoolset.simulation.agenda import Agenda


class JobController:
    def __init__(self, agenda: Agenda) -> None:
        self.cron_jobs: dict[str, CronJob] = {}
        self.unreadable: dict[str, str] = {}
        self.script: Callable[[CreateJob], tuple[float, str]] = lambda job: (5.0, "")
        """Returns how long the Job takes, and why it fails if it does."""
        self.run_update = self.script
        """The same for a Job that updates a node in place. `NodeUpdates` sets it."""
        self.created: list[CreateJob] = []
        self.jobs: dict[str, Job] = {}
        self.watchers: list[Callable[[], None]] = []
        self._set_of: dict[str, str] = {}
        self._agenda = agenda

    def seen_by(self, set_key: str, namespaces: Collection[str]) -> Jobs:
        watched = set(namespaces) - self.unreadable.keys()
        own = (key for key in self.jobs if self._set_of[key] == set_key)
        return Jobs(
            cron_jobs={k: v for k, v in self.cron_jobs.items() if namespace_of(k) in watched},
            jobs={key: self.jobs[key] for key in own if namespace_of(key) in watched},
            unreadable=dict(self.unreadable),
        )

    def create(self, job: CreateJob, set_key: str) -> None:
        if why := why_not_run(self.cron_jobs.get(job.cron_job), job.cron_job, set_key):
            raise Failed(Reason.HOOK_FAILED, why)
        if job.job in self.jobs:
            return
        takes, failure = self.run_update(job) if job.updates else self.script(job)
        if takes > job.timeout:
            takes, failure = (
                job.timeout,
                "DeadlineExceeded: Job was active longer than its deadline",
            )
        self.created.append(job)
        self.take_over(job, set_key, takes, failure)

    def take_over(self, job: CreateJob, set_key: str, takes: float, failure: str) -> None:
        self.jobs[job.job], self._set_of[job.job] = Job(), set_key
        self._agenda.after(takes, partial(self._end, job.job, failure))
        self.notify()

    def delete(self, key: str) -> None:
        if self.jobs.pop(key, None):
            self.notify()

    def _end(self, key: str, failure: str) -> None:
        if key in self.jobs:
            self.jobs[key] = Job(ended=True, failure=failure)
            self.notify()

    def notify(self) -> None:
        for watcher in self.watchers:
            watcher()
