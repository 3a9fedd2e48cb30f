"""Creates and deletes the Jobs of a set's hooks and of its updates in place."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus

from nodepoolset.api import names
from nodepoolset.api.names import namespace_of
from nodepoolset.api.resource import Metadata
from nodepoolset.api.status import Reason
from nodepoolset.cluster.api import Api, ApiError, path
from nodepoolset.cluster.wire_jobs import cron_job_of, new_job
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.actions import CreateJob, DeleteJob
from nodepoolset.rollout.model.jobs import why_not_run

BATCH = "apis/batch/v1"


def batch_path(plural: str, key: str) -> str:
    namespace, _, name = key.partition("/")
    return path(BATCH, plural, name, namespace=namespace)


async def create_job(
    api: Api,
    request: CreateJob,
    owner: Metadata,
    last_check: Callable[[], Awaitable[None]] | None = None,
) -> None:
    """`last_check` runs just before the Job is created, and raises to prevent that."""
    refused = Reason.UPDATE_FAILED if request.updates else Reason.HOOK_FAILED
    with _refusals(refused):
        # An earlier call may have lost its reply. Its Job counts, whatever has changed since.
        if await api.find(batch_path("jobs", request.job)):
            return
        source = await api.find(batch_path("cronjobs", request.cron_job))
        cron_job = cron_job_of(source) if source else None
        if reason := why_not_run(cron_job, request.cron_job, f"{owner.namespace}/{owner.name}"):
            raise Failed(refused, reason)
        assert source is not None
        jobs = path(BATCH, "jobs", namespace=namespace_of(request.job))
        if last_check:
            await last_check()
        try:
            await api.create(jobs, new_job(request, source, owner))
        except ApiError as error:
            # A ResourceQuota also answers 409, when its own update conflicts.
            if (error.status, error.details.get("kind")) != (HTTPStatus.CONFLICT, "jobs"):
                raise


async def delete_job(api: Api, request: DeleteJob, owner: Metadata) -> None:
    at = batch_path("jobs", request.job)
    with _refusals(Reason.HOOK_FAILED):
        job = await api.find(at)
        if job and job["metadata"].get("labels", {}).get(names.SET_UID_LABEL) == owner.uid:
            same = {"uid": job["metadata"]["uid"]}
            await api.delete(at, {"propagationPolicy": "Background", "preconditions": same})


@contextmanager
def _refusals(reason: Reason) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.passing or error.status == HTTPStatus.UNAUTHORIZED:
            raise RetryAfter(error.message) from error
        raise Failed(reason, error.message) from error
