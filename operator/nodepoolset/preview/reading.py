"""Reads what a preview needs from the cluster, with the user's permissions. It never writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from http import HTTPStatus

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.backends import registry
from nodepoolset.backends.protocol import Scope
from nodepoolset.cluster.access import Access
from nodepoolset.cluster.api import CORE, OURS, POLICY, Api, Json, path, tolerating
from nodepoolset.cluster.connection import api_for
from nodepoolset.cluster.deployments import DEPLOYMENTS
from nodepoolset.cluster.history import list_entries
from nodepoolset.cluster.jobs import batch_path
from nodepoolset.cluster.secrets import read_kubeconfig
from nodepoolset.cluster.wire_jobs import cron_job_of
from nodepoolset.cluster.wire_optional import OPTIONAL_KINDS
from nodepoolset.errors import Failed, RetryAfter, UserError
from nodepoolset.preview.linked import LeaderReadings, QuotaReading
from nodepoolset.rollout.model.history import History
from nodepoolset.rollout.model.jobs import CronJob, cron_jobs_of


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    live: NodePoolSet | None
    nodes: list[Json]
    pods: list[Json]
    pdbs: list[Json]
    optional: Mapping[str, list[Json]]
    """The items of each of `OPTIONAL_KINDS` that the user may list."""
    deployments: list[Json] | None = None
    """None if the user may not list them."""
    cron_jobs: Mapping[str, CronJob | None] = field(default_factory=dict)
    """Those of the hooks and updates that the user may get. None means that it does not exist."""
    new_templates: frozenset[str] = frozenset()
    """The pools whose existing groups are assumed to get another template."""
    quota: QuotaReading | None = None
    """The one that the set names."""
    leaders: LeaderReadings = field(default_factory=dict)
    history: History | None = None
    """It is read only for a live set with `after`."""

    @property
    def forbidden(self) -> set[str]:
        return OPTIONAL_KINDS.keys() - self.optional.keys()


async def read(api: Api, workload: Api | None, wanted: NodePoolSet) -> Reading:
    meta = wanted.metadata
    body = await api.find(path(OURS, names.PLURAL, meta.name, namespace=meta.namespace))
    live = NodePoolSet.for_a_command(body) if body else None
    if live and live.spec.backend.name != wanted.spec.backend.name:
        raise UserError("spec.backend.name: cannot be changed; make a new NodePoolSet instead.")
    history = await _history_of(api, live) if live and wanted.spec.after else None
    if workload or not (access := await _access_of(api, wanted)):
        return replace(await _read_from(workload or api, live, wanted), history=history)
    remote = api_for(access)
    try:
        return replace(await _read_from(remote, live, wanted), history=history)
    finally:
        await remote.close()


async def _history_of(api: Api, live: NodePoolSet) -> History:
    with tolerating(HTTPStatus.FORBIDDEN):
        return History(entries=await list_entries(api, live.metadata))
    return History(unreadable="You may not list controllerrevisions")


async def _access_of(api: Api, wanted: NodePoolSet) -> Access | None:
    meta, backend = wanted.metadata, wanted.spec.backend
    try:
        if secret := wanted.spec.kubeconfig_secret_ref:
            return await read_kubeconfig(api, meta.namespace, secret.name, secret.key)
        if (kind := registry.load(backend.name)).kubeconfig_is_a_secret:
            scope = Scope(namespace=meta.namespace, name=meta.name, api=api, trusted=False)
            return await kind.find_cluster(scope, registry.config_of(backend))
    except (Failed, RetryAfter) as error:
        raise UserError(f"{error.message}. Or give --workload-context.") from error
    return None


async def _read_from(api: Api, live: NodePoolSet | None, wanted: NodePoolSet) -> Reading:
    if live and (pinned := live.status.cluster_uid):
        system = await api.get(path(CORE, "namespaces", "kube-system"))
        if system["metadata"]["uid"] != pinned:
            raise UserError(
                "The set's nodes are in another cluster. Name it with --workload-context."
            )
    optional = {}
    for name, kind in OPTIONAL_KINDS.items():
        with tolerating(HTTPStatus.FORBIDDEN):
            optional[name] = await api.items(kind.path)
    deployments = None
    with tolerating(HTTPStatus.FORBIDDEN):
        deployments = await api.items(DEPLOYMENTS)
    cron_jobs = {}
    for key in {*cron_jobs_of(wanted), *(cron_jobs_of(live) if live else ())}:
        with tolerating(HTTPStatus.FORBIDDEN):
            item = await api.find(batch_path("cronjobs", key))
            cron_jobs[key] = cron_job_of(item) if item else None
    return Reading(
        cron_jobs=cron_jobs,
        deployments=deployments,
        optional=optional,
        live=live,
        nodes=await api.items(path(CORE, "nodes")),
        pods=await api.items(path(CORE, "pods")),
        pdbs=await api.items(path(POLICY, "poddisruptionbudgets")),
    )
