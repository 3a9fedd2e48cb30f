"""Wires kopf to the loops. kopf only watches: its own writes have no compare-and-swap."""

import asyncio
import itertools
from collections.abc import Sequence
from typing import Any

import kopf
import structlog

from nodepoolset.api import names
from nodepoolset.cluster.api import WATCH_IS_SILENT_AFTER, WATCH_LASTS, Api, Json
from nodepoolset.cluster.connection import new_session, require
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.workload import WorkloadCluster
from nodepoolset.controller.loop import SetLoop

log = structlog.get_logger()


class Operator:
    def __init__(self, api: Api, namespaces: Sequence[str]) -> None:
        self._api = api
        self._namespaces = namespaces
        self._workload = WorkloadCluster(api)
        self._tasks = Tasks()
        self._loops: dict[str, SetLoop] = {}

    async def run(self) -> None:
        """Returns on SIGTERM or Ctrl-C."""
        for namespace in self._namespaces or [""]:
            await require(self._api, names.PLURAL, namespace)
        registry = kopf.OperatorRegistry()
        kopf.on.login(registry=registry)(self._login)
        kopf.on.event(names.GROUP, names.VERSION, names.PLURAL, registry=registry)(self._heard)
        kopf.on.cleanup(registry=registry)(self._stop)
        kopf.on.startup(registry=registry)(self._start)
        try:
            await kopf.operator(
                registry=registry,
                settings=_kopf_settings(),
                standalone=True,
                clusterwide=not self._namespaces,
                namespaces=self._namespaces,
            )
        finally:
            await self._stop()

    async def _start(self, **_: Any) -> None:
        self._tasks.start(self._workload.run())
        log.info("The operator is running", namespaces=list(self._namespaces) or "all")

    async def _login(self, **_: Any) -> kopf.AiohttpSession:
        server = self._api.configuration.host
        return kopf.AiohttpSession(server=server, aiohttp_session=new_session(self._api))

    async def _heard(self, *, event: Any, **_: Any) -> None:
        body: Json = event["object"]
        uid = body["metadata"]["uid"]
        if loop := self._loops.get(uid):
            deleted = event["type"] == "DELETED"
            loop.heard_of("deleted" if deleted else body["metadata"]["resourceVersion"])
        elif event["type"] != "DELETED":
            loop = self._loops[uid] = SetLoop(self._api, self._workload, body)
            task: asyncio.Task[object] = self._tasks.start(loop.run())
            task.add_done_callback(lambda _: self._loops.pop(uid))

    async def _stop(self, **_: Any) -> None:
        await self._tasks.cancel()


def _kopf_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.watching.server_timeout = WATCH_LASTS
    settings.watching.client_timeout = WATCH_IS_SILENT_AFTER
    settings.networking.connect_timeout = 5
    settings.networking.request_timeout = 30
    settings.networking.error_backoffs = itertools.repeat(1.0)
    return settings
