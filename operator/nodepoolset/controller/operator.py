"""Wires kopf to the loops. kopf only watches: its own writes have no compare-and-swap."""

import asyncio
import itertools
import time
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Any, cast

import kopf
import structlog
from pydantic import ValidationError

from nodepoolset.api import names
from nodepoolset.api.resource import Stored
from nodepoolset.cluster.api import (
    OURS,
    WATCH_CLIENT_TIMEOUT,
    WATCH_SERVER_TIMEOUT,
    Api,
    ApiError,
    Json,
    path,
)
from nodepoolset.cluster.connection import new_session, require
from nodepoolset.cluster.lease import Leadership
from nodepoolset.cluster.pool import Clusters
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.controller.endpoints import serving
from nodepoolset.controller.loop import SetLoop
from nodepoolset.controller.metrics import Metrics
from nodepoolset.controller.shared import Shared
from nodepoolset.controller.signals import STOP_SIGNALS, exit_while_starting
from nodepoolset.controller.stored import parsed
from nodepoolset.controller.watch_health import WatchHealth
from nodepoolset.errors import UserError

log = structlog.get_logger()

_LOG_IN_AGAIN_AFTER = 2.0
_LIST_AGAIN_AFTER = 2.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    namespaces: Sequence[str] = ()
    trusted_namespaces: Sequence[str] | None = None
    backends: Sequence[str] = ()
    outbound_hosts: Sequence[str] = ()
    lease: tuple[str, str] | None = None
    listen: tuple[str, int] | None = None


class Operator:
    def __init__(self, api: Api, options: Options) -> None:
        self._api = api
        self._options = options
        self._tasks = Tasks()
        self._leadership = Leadership(api, *options.lease) if options.lease else None
        fenced = api.fenced(self._leads)
        self._shared = Shared(
            api=fenced,
            clusters=Clusters(fenced, self._tasks),
            metrics=Metrics(),
            namespaces=options.namespaces,
            tasks=self._tasks,
            trusted_namespaces=options.trusted_namespaces,
            backends=options.backends,
            outbound_hosts=options.outbound_hosts,
        )
        fenced.on_request = lambda method: self._shared.metrics.requests.labels(method).inc()
        self._shared.metrics.leader.set_function(self._leads)
        self._shared.metrics.quotas = self._shared.quotas.known
        self._watch_health = WatchHealth(options.namespaces, self._on_crd_deleted)
        self._loops: dict[str, SetLoop] = {}
        self._running: dict[str, asyncio.Task[object]] = {}
        self._logged_in = False
        self._elected = False
        self._lost_lease = False
        self._crd_deleted = False
        self._stopping = asyncio.Event()

    async def run(self) -> None:
        """Returns on SIGTERM or Ctrl-C."""
        options = self._options
        for namespace in options.namespaces or [""]:
            await require(self._api, names.PLURAL, namespace)
        registry = kopf.OperatorRegistry()
        kopf.on.login(registry=registry)(self._login)
        kopf.on.event(names.GROUP, names.VERSION, names.PLURAL, registry=registry)(
            self._on_set_event
        )
        kopf.on.cleanup(registry=registry)(self._stop)
        kopf.on.startup(registry=registry)(self._start)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._stop)
            if address := options.listen:
                metrics = self._shared.metrics.registry
                checks = serving(
                    address, metrics, alive=self._liveness_problems, ready=self._not_ready_reasons
                )
                await stack.enter_async_context(checks)
            ours = asyncio.all_tasks()
            kopf_tasks = await kopf.spawn_tasks(
                registry=registry,
                settings=_kopf_settings(),
                standalone=True,
                # By default kopf looks up the user's name, and a container's user may have none.
                identity=cast(Any, "nodepoolset"),
                clusterwide=not options.namespaces,
                namespaces=options.namespaces,
                stop_flag=self._stopping,
            )
            for number in STOP_SIGNALS:  # these replace kopf's handlers
                asyncio.get_running_loop().add_signal_handler(number, self._on_signal, number)
            await kopf.run_tasks(kopf_tasks, ignored=ours)
        if self._crd_deleted:
            raise UserError(
                f"The CRD {names.PLURAL}.{names.GROUP} was deleted, so the operator stops. Install "
                "it again: nodepoolset crds | kubectl apply --server-side -f -"
            )
        if self._lost_lease:
            log.error("This replica lost its Lease and exits. After a restart it is a standby")
            raise SystemExit(1)

    def _on_signal(self, number: int) -> None:
        if not self._watch_health.started.is_set():
            exit_while_starting(number)
        self._stopping.set()

    def _on_crd_deleted(self) -> None:
        self._crd_deleted = True
        self._stopping.set()

    def _liveness_problems(self) -> Iterator[str]:
        """The problems that only a restart can fix."""
        now = time.monotonic()
        yield from self._watch_health.dead(now)
        if not self._shared.clusters.watched:
            yield "the watches of a workload cluster have ended"
        for uid, task in self._running.items():
            if task.done() or self._loops[uid].is_hung(now):
                yield f"the loop of the set with UID {uid} has stopped"

    def _not_ready_reasons(self) -> Iterator[str]:
        yield from self._watch_health.unanswered()
        if self._leadership and not self._leadership.reachable:
            yield "cannot read the Lease"

    def _leads(self) -> bool:
        return self._leadership is None or self._leadership.held

    async def _start(self, **_: Any) -> None:
        self._tasks.start(self._lead())

    async def _lead(self) -> None:
        await self._watch_health.started.wait()  # until then a signal exits with no cleanup
        log.info("The operator is running", namespaces=list(self._options.namespaces) or "all")
        leadership = self._leadership
        try:
            if leadership:
                await leadership.acquire()
                log.info("This replica leads", identity=leadership.identity)
            self._tasks.start(self._start_loops())
            await (leadership.keep() if leadership else asyncio.Future())
        except Exception:
            log.exception("Leader election failed")
        self._lost_lease = True
        self._stopping.set()

    async def _start_loops(self) -> None:
        """No set plans until the coordinator knows the removals that all sets have stored."""
        for namespace in self._options.namespaces or [""]:
            for body in await self._list_sets(namespace):
                with suppress(ValidationError):  # its own loop will report that
                    stored = parsed(Stored, body)
                    self._shared.coordinator.publish_stored(stored.metadata.uid, stored.status)
        self._tasks.start(self._shared.quotas.start_if_any())
        self._elected = True
        for uid in self._loops:
            self._run(uid)

    async def _list_sets(self, namespace: str) -> list[Json]:
        while True:
            try:
                return await self._api.items(path(OURS, names.PLURAL, namespace=namespace))
            except ApiError as error:
                log.warning("Cannot list the sets", cause=error.message)
                await asyncio.sleep(_LIST_AGAIN_AFTER)

    async def _login(self, **_: Any) -> kopf.AiohttpSession:
        # kopf logs in again after each 401, at once.
        if self._logged_in:
            log.warning("The API server does not accept the operator's credentials")
            await asyncio.sleep(_LOG_IN_AGAIN_AFTER)
        self._logged_in = True
        session = new_session(self._api, self._watch_health)
        return kopf.AiohttpSession(server=self._api.configuration.host, aiohttp_session=session)

    async def _on_set_event(self, *, event: Any, **_: Any) -> None:
        body: Json = event["object"]
        uid, deleted = body["metadata"]["uid"], event["type"] == "DELETED"
        if uid in self._running:
            self._loops[uid].on_version(
                "deleted" if deleted else body["metadata"]["resourceVersion"]
            )
        elif deleted:
            self._loops.pop(uid, None)
            self._shared.coordinator.withdraw(uid)
        else:
            self._loops[uid] = SetLoop(self._shared, body)
            if self._elected:
                self._run(uid)

    def _run(self, uid: str) -> None:
        async def until_gone() -> None:
            await self._loops[uid].run()
            del self._loops[uid], self._running[uid]

        self._running[uid] = self._tasks.start(until_gone())

    async def _stop(self, **_: Any) -> None:
        self._elected = False
        self._stopping.set()  # otherwise kopf waits 5 s for its task that watches the flag
        await self._tasks.cancel()
        if self._leadership:
            await self._leadership.release()


def _kopf_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.watching.server_timeout = WATCH_SERVER_TIMEOUT
    settings.watching.client_timeout = WATCH_CLIENT_TIMEOUT
    settings.networking.connect_timeout = 5
    settings.networking.request_timeout = 30
    settings.networking.error_backoffs = itertools.repeat(1.0)
    return settings
