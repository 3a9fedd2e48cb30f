"""Runs the operator's own loop against a rig, and watches what happens to Nodes and Pods."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import aiohttp

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.status import Blocker, Phase, PoolStatus
from nodepoolset.cluster import wire
from nodepoolset.cluster.api import CORE, OURS, POLICY, Api, Json, path
from nodepoolset.cluster.connection import connect
from nodepoolset.cluster.pool import Clusters
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.watch import Watch
from nodepoolset.conformance.interrupted_evictions import forget_interrupted_evictions
from nodepoolset.conformance.rig import Image, Rig
from nodepoolset.controller.loop import SetLoop
from nodepoolset.controller.metrics import Metrics
from nodepoolset.controller.shared import Shared
from nodepoolset.rollout.model.workload import Node, Pod

TIMEOUT = 60.0
_APP = {"app": "conformance"}


class Harness:
    patience = TIMEOUT
    """How long a backend may take to accept a call, or to show its effect."""

    def __init__(self, rig: Rig, admin: Api, operator: Api) -> None:
        self.rig, self.admin, self.operator = rig, admin, operator
        self.name = name = rig.namespace
        self.tasks = Tasks()
        self.crashes = 0
        self.fewest_ready: int | None = None
        self.undrained: list[str] = []
        self.peak_rolling = 0
        self._api_writes = 0
        self._generation = 0
        self._operators: list[asyncio.Task[object]] = []
        self._killed_at = math.inf
        self._sets = Watch(admin, path(OURS, names.PLURAL, namespace=name), dict)
        self._nodes = Watch(admin, path(CORE, "nodes"), wire.node_of)
        self._pods = Watch(admin, path(CORE, "pods", namespace=name), wire.pod_of)
        watches: list[Watch[Any]] = [self._sets, self._nodes, self._pods]
        for watch in watches:
            watch.listeners.append(self._measure)
            self.tasks.start(watch.run())
        self.tasks.start(forget_interrupted_evictions(admin, name))
        options = operator.configuration.client_session_kwargs or {}
        options["middlewares"] += (self._count_writes,)

    def pool(self, name: str, image: Image = "old", **fields: Any) -> Json:
        return (
            {"name": name, "replicas": 2, "zones": self.rig.zones[:1]}
            | self.rig.template(image)
            | fields
        )

    async def apply(self, *pools: Json, name: str = "", **policy: Any) -> None:
        name = name or self.name
        spec = {"backend": self.rig.backend, "nodePoolUpdatePolicy": policy, "nodePools": pools}
        body = {"apiVersion": names.API_VERSION, "kind": names.KIND, "metadata": {"name": name}}
        at = path(OURS, names.PLURAL, name, namespace=self.name)
        stored = await self.admin.apply(at, body | {"spec": spec})
        if name == self.name:
            self._generation = stored["metadata"]["generation"]

    async def deploy(self, replicas: int) -> None:
        """Deploys an app on the set's nodes, with a PDB of maxUnavailable 1."""
        pod = {
            "nodeSelector": {names.SET_LABEL: self.name},
            "containers": [{"name": "a", "image": "a"}],
        }
        selector = {"selector": {"matchLabels": _APP}}
        template = {"replicas": replicas, "template": {"metadata": {"labels": _APP}, "spec": pod}}
        app = {"metadata": {"name": "app"}}
        at = path("apis/apps/v1", "deployments", namespace=self.name)
        await self.admin.create(at, app | {"spec": selector | template})
        await self.until(lambda: self._ready_pods() == replicas)
        # The PDB comes last, so that its controller finds the pods and their owners in its caches.
        at = path(POLICY, "poddisruptionbudgets", namespace=self.name)
        await self.admin.create(at, app | {"spec": selector | {"maxUnavailable": 1}})
        self.fewest_ready = replicas

    async def place_pod(self, node: str) -> Pod:
        """Puts a pod of a new Deployment on the node, as if the scheduler had just chosen it."""
        name = f"placed-{len(self._pods.items)}"
        labels = {"app": name}
        spec = {"schedulerName": "none", "containers": [{"name": "a", "image": "a"}]}
        template = {"metadata": {"labels": labels}, "spec": spec}
        body = {"selector": {"matchLabels": labels}, "template": template}
        at = path("apis/apps/v1", "deployments", namespace=self.name)
        await self.admin.create(at, {"metadata": {"name": name}, "spec": body})

        def made() -> list[Pod]:
            return [pod for pod in self._pods.items.values() if pod.labels.get("app") == name]

        await self.until(made)
        [pod] = made()
        binding = {"metadata": {"name": pod.name}, "target": {"kind": "Node", "name": node}}
        await self.admin.create(
            path(CORE, "pods", pod.name, "binding", namespace=self.name), binding
        )
        return pod

    def is_evicted(self, pod: Pod) -> bool:
        found = self._pods.items.get(pod.key)
        return found is None or found.terminating

    def on_node_removed(self, listener: Callable[[Node], None]) -> None:
        self._nodes.listeners.append(
            lambda before, after: listener(before) if before and not after else None
        )

    def start_operator(self, name: str = "", *, crashing: bool = False) -> None:
        """With `crashing`, the operator crashes and restarts after each write to the provider."""
        self._operators.append(
            self.tasks.start(self._operate(name or self.name, crashing=crashing))
        )

    async def kill_operator(self, after_writes: int = 0, within: float = TIMEOUT) -> None:
        """Kills it right after that many more writes to the provider, or when the time is up."""
        self._killed_at = self.writes + after_writes
        await self.until_writes(self._killed_at, within)
        self._killed_at = 0
        await asyncio.gather(*self._operators)
        self._operators, self._killed_at = [], math.inf

    async def until_writes(self, count: float, within: float = TIMEOUT) -> None:
        """Returns once `writes` has reached the count, or when the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(within):
                await self.until(lambda: self.writes >= count, patience=None)

    async def _operate(self, name: str, *, crashing: bool) -> None:
        key = f"{self.name}/{name}"
        await self.until(lambda: key in self._sets.items)
        while self.writes < self._killed_at:
            writes_at_start, tasks = self.writes, Tasks()

            def alive(writes_at_start: int = writes_at_start) -> bool:
                crashed = crashing and self.writes > writes_at_start
                return not crashed and self.writes < self._killed_at

            api = self.operator.fenced(alive)
            shared = Shared(
                api=api, clusters=Clusters(api, tasks), metrics=Metrics(), trusted_namespaces=None
            )
            loop = SetLoop(shared, self._sets.items[key])

            def on_set_change(
                before: Json | None, after: Json | None, loop: SetLoop = loop
            ) -> None:
                loop.on_version(after["metadata"]["resourceVersion"] if after else "")

            self._sets.listeners.append(on_set_change)
            tasks.start(loop.run())
            try:
                await self.until(lambda: not alive(), patience=None)
            finally:
                self._sets.listeners.remove(on_set_change)
                await tasks.cancel()
            self.crashes += 1

    @property
    def writes(self) -> int:
        """How many writes the provider has accepted from the operator."""
        return self._api_writes + self.rig.writes

    async def _count_writes(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        response = await send(request)
        to_the_provider = (
            request.url.path.startswith("/apis/") and names.PLURAL not in request.url.path
        )
        stored = request.method != "GET" and response.ok and "dryRun" not in request.url.query
        self._api_writes += stored and to_the_provider
        return response

    async def until(
        self, condition: Callable[[], object], patience: float | None = TIMEOUT
    ) -> None:
        try:
            async with asyncio.timeout(patience):
                while not condition():
                    await asyncio.sleep(0.02)
        except TimeoutError:
            raise AssertionError(
                f"timed out; statuses: {[s.get('status') for s in self._sets.items.values()]}"
            ) from None

    def resource(self, name: str = "") -> NodePoolSet | None:
        found = self._sets.items.get(f"{self.name}/{name or self.name}")
        return NodePoolSet.model_validate(found) if found else None

    def is_in(self, phase: Phase) -> bool:
        status = self._sets.items.get(f"{self.name}/{self.name}", {}).get("status", {})
        return (status.get("observedGeneration"), status.get("phase")) == (self._generation, phase)

    async def reaches(self, phase: Phase) -> NodePoolSet:
        await self.until(lambda: self.is_in(phase))
        return NodePoolSet.model_validate(self._sets.items[f"{self.name}/{self.name}"])

    def pool_statuses(self, name: str = "") -> list[PoolStatus]:
        return list(resource.status.pools) if (resource := self.resource(name)) else []

    async def blocker(self, reason: str, name: str = "") -> Blocker:
        def found() -> list[Blocker]:
            blockers = (each for pool in self.pool_statuses(name) for each in pool.blockers)
            return [each for each in blockers if each.reason == reason]

        await self.until(found)
        return found()[0]

    def nodes(self, pool: str | None = None) -> dict[str, Node]:
        return {
            name: node
            for name, node in self._nodes.items.items()
            if node.labels.get(names.SET_LABEL) == self.name
            if pool in (None, node.labels.get(names.POOL_LABEL))
        }

    def node(self, provider_id: str | None) -> Node | None:
        return next((n for n in self._nodes.items.values() if n.provider_id == provider_id), None)

    def _ready_pods(self) -> int:
        return sum(pod.healthy for pod in self._pods.items.values())

    def _measure(self, before: object, after: object) -> None:
        if self.fewest_ready is not None:
            self.fewest_ready = min(self.fewest_ready, self._ready_pods())
        if isinstance(before, Node) and after is None:
            pods = self._pods.items.values()
            self.undrained += [
                pod.key for pod in pods if pod.node == before.name and not pod.terminating
            ]
        labels = [node.labels for node in self.nodes().values()]
        groups = {(each[names.POOL_LABEL], each.get(names.REVISION_LABEL)) for each in labels}
        self.peak_rolling = max(self.peak_rolling, len(groups) - len({pool for pool, _ in groups}))


@asynccontextmanager
async def harnessed(rig: Rig) -> AsyncIterator[Harness]:
    async with AsyncExitStack() as stack:
        admin = await stack.enter_async_context(connect(rig.kubeconfig))
        operator = await stack.enter_async_context(connect(rig.operator_kubeconfig))
        await stack.enter_async_context(rig.running(admin))
        harness = Harness(rig, admin, operator)
        stack.push_async_callback(harness.tasks.cancel)
        yield harness
