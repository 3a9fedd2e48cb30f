"""One set's connection to its workload cluster. Rotated credentials are picked up in a minute."""

import asyncio
from typing import NamedTuple

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.status import Reason
from nodepoolset.backends import registry
from nodepoolset.backends.protocol import Scope
from nodepoolset.cluster.access import Access
from nodepoolset.cluster.secrets import MissingSecret, read_kubeconfig, read_secret
from nodepoolset.cluster.workload import Listener, WorkloadCluster
from nodepoolset.controller.shared import Shared
from nodepoolset.errors import Failed, RetryAfter, UserError, untrusted

# Watching a Secret needs permission to list all Secrets, so it is polled instead.
_READ_EVERY = 60.0
_READ_WHILE_FAILING_EVERY = 5.0
_TIMEOUT = 30.0
# The deletion of a namespace, or of a file's objects, may reach the Secret before the set.
_DELETION_FOLLOWS_WITHIN = 60.0


class _Lost(NamedTuple):
    """Credentials that worked until their Secret could no longer be read."""

    access: Access | None
    scope: Scope
    at: float


class ClusterConnection:
    def __init__(self, shared: Shared, listener: Listener) -> None:
        self._shared = shared
        self._listener = listener
        self._open: tuple[Access | None, Scope, WorkloadCluster] | None = None
        self._lost: _Lost | None = None
        self._source: object = None
        self._read_at = 0.0
        self._error: RetryAfter | Failed | UserError | None = None

    @property
    def due_at(self) -> float | None:
        if self._open and self._open[0] is None:
            return None
        failing = self._open is None or self._open[2].outage
        return self._read_at + (_READ_WHILE_FAILING_EVERY if failing else _READ_EVERY)

    async def refresh(self, resource: NodePoolSet, now: float) -> tuple[Scope, WorkloadCluster]:
        source = (resource.spec.backend, resource.spec.kubeconfig_secret_ref)
        changed = source != self._source
        if changed or now >= (self.due_at or float("inf")):
            await self._read(resource, now, changed=changed)
            self._source, self._read_at = source, now
        if self._lost and (changed or self._open or now > self._lost.at + _DELETION_FOLLOWS_WITHIN):
            self._lost = None
        if self._lost and resource.deleting:
            self._use(self._lost.access, self._lost.scope)
        if self._open is None:
            raise self._why_closed(resource).with_traceback(None)
        return self._open[1:]

    async def _read(self, resource: NodePoolSet, now: float, *, changed: bool) -> None:
        """A set that is being deleted keeps its connection, since its Secret may never return."""
        try:
            self._use(*await self._find(resource))
        except (RetryAfter, Failed, UserError) as error:
            self._error = error
            if changed or not (isinstance(error, RetryAfter) or resource.deleting):
                if self._open:
                    self._lost = _Lost(self._open[0], self._open[1], now)
                self.close()

    def _why_closed(self, resource: NodePoolSet) -> Exception:
        if isinstance(self._error, MissingSecret) and resource.deleting:
            return Failed(
                self._error.reason,
                f"There is no Secret {self._error.secret}. Restore it, unless its namespace is "
                "being deleted too, where Kubernetes refuses a new Secret",
            )
        return self._error or RetryAfter("the cluster was not found")

    def close(self) -> None:
        if self._open:
            access, _, workload = self._open
            workload.listeners.remove(self._listener)
            self._shared.clusters.release(access)
            self._open = None

    def _use(self, access: Access | None, scope: Scope) -> None:
        workload = self._shared.clusters.acquire(access)
        self.close()
        workload.listeners.append(self._listener)
        self._open = (access, scope, workload)

    async def _find(self, resource: NodePoolSet) -> tuple[Access | None, Scope]:
        try:
            async with asyncio.timeout(_TIMEOUT):
                scope = await self._scope_of(resource)
                access = await _access_of(resource, scope)
        except TimeoutError as error:
            raise RetryAfter(f"no answer within {_TIMEOUT:.0f} s") from error
        if access is None and not scope.trusted:
            raise untrusted(
                "spec.kubeconfigSecretRef", scope.namespace, own="cluster", secret="a kubeconfig"
            )
        return access, scope

    async def _scope_of(self, resource: NodePoolSet) -> Scope:
        meta, credentials = resource.metadata, None
        if secret := resource.spec.backend.credentials_secret_ref:
            where = (meta.namespace, secret.name, secret.key)
            credentials = await read_secret(self._shared.api, *where, Reason.PROVIDER_ERROR)
        return Scope(
            namespace=meta.namespace,
            name=meta.name,
            api=self._shared.api,
            trusted=self._shared.trusts(meta.namespace),
            credentials=credentials,
        )


async def _access_of(resource: NodePoolSet, scope: Scope) -> Access | None:
    backend, secret = resource.spec.backend, resource.spec.kubeconfig_secret_ref
    if secret is None:
        return await registry.load(backend.name).find_cluster(scope, registry.config_of(backend))
    return await read_kubeconfig(scope.api, scope.namespace, secret.name, secret.key)
