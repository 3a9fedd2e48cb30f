"""A workload cluster: one set of watches that its NodePoolSets share, and the writes to it."""

import asyncio
import time
from collections.abc import Callable, Container, Iterable
from http import HTTPStatus
from typing import Any

from nodepoolset.api.status import Reason
from nodepoolset.cluster import wire
from nodepoolset.cluster.api import CORE, POLICY, Api, ApiError, path
from nodepoolset.cluster.deployments import DeploymentWatch, restart
from nodepoolset.cluster.events import record
from nodepoolset.cluster.pods import pods_on
from nodepoolset.cluster.watch import Outage, Watch
from nodepoolset.cluster.wire_optional import OPTIONAL_KINDS
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.actions import (
    DrainedNode,
    Evict,
    PatchNode,
    RecordPodEvent,
    Remove,
    Restart,
)
from nodepoolset.rollout.model.cluster import Cluster, ClusterObject
from nodepoolset.rollout.model.workload import Node, Pod

_IDENTIFY_RETRY_AFTER = 2.0
_IDENTIFY_TIMEOUT = 10.0
_REJECTED_EVENT_RETRY_AFTER = 600.0
_MAX_CONCURRENT_WRITES = 32
_MAX_CONCURRENT_SEARCHES = 2

Listener = Callable[[ClusterObject | None, bool], None]
"""Called with the changed object and whether it still exists. None means "anything changed"."""


class WorkloadCluster:
    def __init__(self, api: Api) -> None:
        self.cache = Cluster()
        self.uid = ""
        self.listeners: list[Listener] = []
        self.api = api
        self.deployments = DeploymentWatch(api, self._changed)
        self._writes = asyncio.Semaphore(_MAX_CONCURRENT_WRITES)
        self._searches = asyncio.Semaphore(_MAX_CONCURRENT_SEARCHES)
        self._unidentified: Outage | None = None
        self._optional = {name: Watch(api, *kind) for name, kind in OPTIONAL_KINDS.items()}
        self._watches: list[Watch[Any]] = [
            Watch(api, path(CORE, "nodes"), wire.node_of),
            Watch(api, path(CORE, "pods"), wire.pod_of),
            Watch(api, path(POLICY, "poddisruptionbudgets"), wire.pdb_of),
            *self._optional.values(),
        ]
        for watch in self._watches:
            watch.listeners.append(self._changed)

    @property
    def current(self) -> bool:
        return bool(self.uid) and all(watch.current for watch in self._needed)

    @property
    def forbidden(self) -> frozenset[str]:
        """The optional resources that the operator may not watch. It goes on without them."""
        return frozenset(name for name, watch in self._optional.items() if watch.forbidden)

    @property
    def _needed(self) -> list[Watch[Any]]:
        optional = self._optional.values()
        return [watch for watch in self._watches if not (watch.forbidden and watch in optional)]

    @property
    def outage(self) -> Outage | None:
        outages = [self._unidentified, *(watch.outage for watch in self._needed)]
        return next(filter(None, outages), None)

    async def run(self) -> None:
        since = time.time()
        while not self.uid:
            try:
                async with asyncio.timeout(_IDENTIFY_TIMEOUT):
                    namespace = await self.api.get(path(CORE, "namespaces", "kube-system"))
                self.uid, self._unidentified = namespace["metadata"]["uid"], None
            except Exception as error:  # a user's kubeconfig may lead to any server at all
                cause = f"no Kubernetes API answers at {self.api.configuration.host}"
                self._unidentified = Outage(since, getattr(error, "message", cause))
                self._changed(None, None)
                await asyncio.sleep(_IDENTIFY_RETRY_AFTER)
        async with asyncio.TaskGroup() as tasks:
            for watch in self._watches:
                tasks.create_task(watch.run())

    def _changed(self, before: ClusterObject | None, after: ClusterObject | None) -> None:
        # A relist can miss a pod's deletion, and a StatefulSet's new pod has the same name.
        if isinstance(before, Pod) and isinstance(after, Pod) and before.uid != after.uid:
            self._changed(before, None)
        if after:
            self.cache.put(after)
        elif before:
            self.cache.drop(before)
        changed = after or before
        if changed is None:
            self._forget_forbidden()
        # Nothing is planned during a list. When it ends, listeners are called once with None.
        if changed is None or (self.listeners and after != before and self.current):
            for listener in self.listeners:
                listener(changed, after is not None)

    def _forget_forbidden(self) -> None:
        """What was read before a permission was taken away would only grow stale."""
        for watch in self._optional.values():
            while watch.forbidden and watch.items:
                self.cache.drop(watch.items.popitem()[1])

    async def patch_node(self, change: PatchNode) -> None:
        at = path(CORE, "nodes", change.node)
        try:
            async with self._writes:
                node = await self.api.get(at)
                await self.api.merge(at, wire.node_patch(change, node))
        except ApiError as error:
            if error.passing or error.status == HTTPStatus.NOT_FOUND:
                raise RetryAfter(error.message) from error
            raise Failed(Reason.CLUSTER_UNREACHABLE, error.message) from error

    async def evict(self, eviction: Evict, wanted: Callable[[], bool]) -> None:
        """`wanted` is checked just before sending, as thousands of writes may be queued first."""
        at = path(CORE, "pods", eviction.name, namespace=eviction.namespace)
        body = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": eviction.name, "namespace": eviction.namespace},
            "deleteOptions": {"preconditions": {"uid": eviction.uid}},
        }
        try:
            async with self._writes:
                if not wanted():
                    raise RetryAfter("its drain has stopped")
                # An eviction that fails its UID precondition still uses up one of the PDB's allowed
                # disruptions, for two minutes.
                pod = wire.pod_of(await self.api.get(at))
                if pod.held:
                    raise RetryAfter("the pod has just been annotated not to be evicted")
                if pod.uid == eviction.uid and not pod.terminating:
                    await self.api.create(f"{at}/eviction", body)
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise _why_not_evicted(error) from error

    async def restart(self, action: Restart, wanted: Callable[[], bool]) -> None:
        async with self._writes:
            await restart(self.api, action, wanted)

    async def record_pod_event(self, event: RecordPodEvent) -> None:
        subject = {"apiVersion": "v1", "kind": "Pod", "uid": event.uid}
        subject |= {"namespace": event.namespace, "name": event.name}
        try:
            async with self._writes:
                await record(
                    self.api, subject, "PlacementGroupRefused", event.message, warning=True
                )
        except ApiError as error:
            raise RetryAfter(
                error.message, None if error.passing else _REJECTED_EVENT_RETRY_AFTER
            ) from error

    async def read_live(self, subject: Remove | DrainedNode) -> Cluster:
        """Reads the node, its pods, their PDBs and the pods on the nodes ahead, past the cache."""
        try:
            if isinstance(subject, Remove):
                name, nodes = subject.node, await self._nodes_to_remove(subject)
            else:
                name, nodes = subject.name, await self._nodes_named(subject.name)
            return Cluster([*nodes, *await self._pods_and_pdbs(name, subject.nodes_ahead)])
        except ApiError as error:
            raise RetryAfter(error.message) from error

    async def _nodes_named(self, name: str) -> list[Node]:
        item = await self.api.find(path(CORE, "nodes", name))
        return [wire.node_of(item)] if item else []

    async def _nodes_to_remove(self, removal: Remove) -> list[Node]:
        if removal.node_uid and (nodes := await self._nodes_named(removal.node or "")):
            return nodes
        provider_id = removal.machine.provider_id
        return await self._nodes_of(provider_id) if provider_id else []

    async def _pods_and_pdbs(self, node: str | None, ahead: Iterable[str]) -> list[ClusterObject]:
        api, objects = self.api, list[ClusterObject]()
        if node:
            found = await pods_on(api, node, among=len(self.cache.pods))
            pods = [pod for pod in map(wire.pod_of, found) if pod.must_leave]
            objects += pods
            for namespace in {pod.namespace for pod in pods}:
                at = path(POLICY, "poddisruptionbudgets", namespace=namespace)
                objects += map(wire.pdb_of, await api.items(at))
        for name in ahead:
            objects += map(wire.pod_of, await pods_on(api, name, among=len(self.cache.pods)))
        return objects

    async def _nodes_of(self, provider_id: str) -> list[Node]:
        """Few searches run at once, as many machines that never joined may be removed together."""
        async with self._searches:
            return await nodes_with(self.api, {provider_id})


async def nodes_with(api: Api, provider_ids: Container[str]) -> list[Node]:
    """Lists all nodes, since there is no field selector for the provider ID."""
    return [
        wire.node_of(item)
        async for page in api.pages(path(CORE, "nodes"))
        for item in page["items"]
        if item.get("spec", {}).get("providerID") in provider_ids
    ]


def _why_not_evicted(error: ApiError) -> RetryAfter | Failed:
    causes = {cause.get("reason") for cause in error.details.get("causes", ())}
    # Webhooks also answer 429 or 500 when they mean "not now". Users should see their message.
    by_admission = "admission" in error.message.lower() or "webhook" in error.message
    if "DisruptionBudget" in causes or (error.passing and not by_admission):
        return RetryAfter(error.message)
    return Failed(Reason.EVICTION_DENIED, error.message)
