"""Follows the CronJobs and Jobs of one set's hooks. A set without hooks watches nothing."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.cluster.api import CORE, Api, ApiError, path
from nodepoolset.cluster.jobs import BATCH
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.watch import Outage, Watch
from nodepoolset.cluster.wire_jobs import (
    JOB_UID_LABEL,
    JobPod,
    JobState,
    cron_job_of,
    job_pod_of,
    job_state_of,
)
from nodepoolset.rollout.model.jobs import Job, Jobs, hook_namespaces


class JobWatches:
    def __init__(self, tasks: Tasks, wake: Callable[[], None]) -> None:
        self._tasks = tasks
        self._wake = wake
        self._namespaces: dict[str, _Namespace] = {}

    async def follow(self, resource: NodePoolSet, api: Api) -> None:
        """Starts and stops watches to match the set, and finds out why Jobs have failed."""
        wanted = hook_namespaces(resource)
        for name, namespace in list(self._namespaces.items()):
            if name not in wanted or namespace.api is not api:
                self._namespaces.pop(name).stop()
        for name in wanted - self._namespaces.keys():
            uid = resource.metadata.uid
            self._namespaces[name] = _Namespace(api, name, uid, self._tasks, self._wake)
        await asyncio.gather(*(each.explain_failures() for each in self._namespaces.values()))

    def stop(self) -> None:
        while self._namespaces:
            self._namespaces.popitem()[1].stop()

    def read(self) -> Jobs | None:
        """None during a list, when a Job that exists could seem to have been deleted."""
        unreadable = {n: each.outage.cause for n, each in self._namespaces.items() if each.outage}
        readable = [each for name, each in self._namespaces.items() if name not in unreadable]
        if not all(each.cron_jobs.current and each.jobs.current for each in readable):
            return None
        return Jobs(
            cron_jobs={key: job for each in readable for key, job in each.cron_jobs.items.items()},
            jobs={key: each.job(job) for each in readable for key, job in each.jobs.items.items()},
            unreadable=unreadable,
        )


class _Namespace:
    def __init__(
        self, api: Api, name: str, set_uid: str, tasks: Tasks, wake: Callable[[], None]
    ) -> None:
        ours = f"{names.SET_UID_LABEL}={set_uid}"
        self.api = api
        self._wake = wake
        self._pods_path = path(CORE, "pods", namespace=name)
        self.cron_jobs = Watch(api, path(BATCH, "cronjobs", namespace=name), cron_job_of)
        self.jobs = Watch(
            api, path(BATCH, "jobs", namespace=name), job_state_of, labelSelector=ours
        )
        pods = Watch(api, self._pods_path, job_pod_of, labelSelector=ours)
        self._troubles: dict[str, str] = {}
        """By the Job's UID. Kubernetes deletes the pods of a Job that passes its deadline."""
        self._failures: dict[str, str] = {}
        self.cron_jobs.listeners.append(self._changed)
        self.jobs.listeners.append(self._changed)
        pods.listeners.append(self._pod_changed)
        watches: list[Watch[Any]] = [self.cron_jobs, self.jobs, pods]
        self._running = [tasks.start(watch.run()) for watch in watches]

    @property
    def outage(self) -> Outage | None:
        return self.cron_jobs.outage or self.jobs.outage

    def stop(self) -> None:
        for task in self._running:
            task.cancel()

    def job(self, state: JobState) -> Job:
        """A failed Job has not ended until its pods are read, so its failure is complete."""
        failure = self._failures.get(state.uid, "")
        return Job(ended=state.complete or bool(failure), failure=failure)

    async def explain_failures(self) -> None:
        for job in list(self.jobs.items.values()):
            if job.failure and job.uid not in self._failures and not self.outage:
                failure = "; ".join(filter(None, [job.failure, await self._trouble_of(job)]))
                self._failures[job.uid] = failure

    async def _trouble_of(self, job: JobState) -> str:
        """Reads the pods live, since their watch may be behind the Job's."""
        with suppress(ApiError):
            pods = await self.api.items(self._pods_path, labelSelector=f"{JOB_UID_LABEL}={job.uid}")
            pods.sort(key=lambda pod: pod["metadata"]["creationTimestamp"], reverse=True)
            for pod in map(job_pod_of, pods):
                if pod.trouble and not pod.terminating:
                    return pod.trouble
        return self._troubles.get(job.uid, "")

    def _changed(self, before: object, after: object) -> None:
        if isinstance(before, JobState) and after is None:
            self._troubles.pop(before.uid, None)
            self._failures.pop(before.uid, None)
        if before != after or before is None:
            self._wake()

    def _pod_changed(self, _: JobPod | None, pod: JobPod | None) -> None:
        if pod and not pod.terminating:
            self._troubles[pod.job_uid] = pod.trouble
