"""Simulates the kubelets of fake nodes: starts and ends their pods, and reboots them."""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus

from nodepoolset.api.values import rfc3339, seconds
from nodepoolset.backends.fake.nodes import kubelet_version
from nodepoolset.backends.fake.resources import BEHAVIOR_ANNOTATION, CloudSpec
from nodepoolset.backends.fake.workers import Stopwatch, Workers
from nodepoolset.cluster import wire
from nodepoolset.cluster.api import CORE, Api, Json, path, tolerating
from nodepoolset.cluster.pods import pods_on
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.watch import Watch
from nodepoolset.rollout.model.workload import Pod, PodPhase

_GONE_OR_REPLACED = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY)
_EXIT_CODES = {"Succeeds": 0, "Fails": 1, "UpgradesKubelet": 0}
_SHOWS_AS_NOT_READY = {"Reboots": False, "RebootsSlowly": True}
_KILLED_BY_REBOOT = 255


@dataclass(frozen=True, slots=True)
class _FakePod:
    pod: Pod
    behavior: str
    containers: tuple[tuple[str, str], ...]
    version: str
    """VERSION in its first container's environment."""

    @classmethod
    def of(cls, item: Json) -> "_FakePod":
        behavior = item["metadata"].get("annotations", {}).get(BEHAVIOR_ANNOTATION, "")
        containers = tuple((c["name"], c.get("image", "")) for c in item["spec"]["containers"])
        env = item["spec"]["containers"][0].get("env", ())
        version = next((each.get("value", "") for each in env if each["name"] == "VERSION"), "")
        return cls(wire.pod_of(item), behavior, containers, version)

    @property
    def path(self) -> str:
        return path(CORE, "pods", self.pod.name, namespace=self.pod.namespace)


@dataclass(frozen=True, slots=True)
class _Reboot:
    boot_id: str
    takes: float
    shows_as_not_ready: bool


class Kubelets:
    def __init__(
        self,
        api: Api,
        tasks: Tasks,
        settings_on: Callable[[str], CloudSpec | None],
        power_changed: Callable[[str], None],
    ) -> None:
        """`power_changed` is called with a node that has gone down, or has come up again."""
        self.pods = Watch(api, path(CORE, "pods"), _FakePod.of)
        self.pods.listeners.append(self._changed)
        self._api = api
        self._settings_on = settings_on
        self._workers = Workers(tasks, self._sync_pod)
        self._stopwatch = Stopwatch()
        self._by_node = defaultdict[str | None, set[str]](set)
        self._power_changed = power_changed
        self._reboots: dict[str, _Reboot] = {}
        self._booting = Workers(tasks, self._boot)
        self._have_rebooted: set[str] = set()
        """UIDs of pods. The watch may still show one as running when its node is back."""

    def seems_down(self, node: str) -> bool:
        return node in self._reboots and self._reboots[node].shows_as_not_ready

    def enqueue_pods_on(self, node: str) -> None:
        for key in self._by_node.get(node, ()):
            self._workers.enqueue(key)

    async def power_off(self, node: str) -> None:
        status = {"phase": "Failed", "reason": "Terminated", "conditions": _conditions(ready=False)}
        for item in await pods_on(self._api, node, among=len(self.pods.items)):
            fake = _FakePod.of(item)
            if fake.pod.phase is not PodPhase.FINISHED:
                await self._patch_status(fake, status)
        self._by_node.pop(node, None)

    async def mark_not_ready(self, node: str) -> None:
        """What Kubernetes' node lifecycle controller does to the pods of an unreachable node."""
        for key in list(self._by_node.get(node, ())):
            if (fake := self.pods.items.get(key)) and fake.pod.ready:
                await self._patch_status(fake, {"conditions": _conditions(ready=False)})

    def _changed(self, before: _FakePod | None, after: _FakePod | None) -> None:
        if before:
            self._by_node.get(before.pod.node, set()).discard(before.pod.key)
        if after and after.pod.node:
            self._by_node[after.pod.node].add(after.pod.key)
            self._workers.enqueue(after.pod.key)
        elif before:
            self._stopwatch.forget(before.pod.uid)
            self._have_rebooted.discard(before.pod.uid)

    async def _sync_pod(self, key: str) -> float | None:
        fake = self.pods.items.get(key)
        settings = self._settings_on(fake.pod.node or "") if fake else None
        if fake is None or settings is None or fake.pod.node in self._reboots:
            return None
        pod, ready = fake.pod, fake.behavior != "NeverReady"
        if pod.terminating:
            if fake.behavior == "NeverStops":
                return None
            if left := self._stopwatch.left(pod.uid, "stopping", seconds(settings.pod_stop_time)):
                return left
            await self._finish_deletion(fake)
        elif pod.phase is PodPhase.RUNNING and fake.behavior in _SHOWS_AS_NOT_READY:
            self._reboot(fake, seconds(settings.boot_time))
        elif pod.phase is PodPhase.RUNNING and fake.behavior in _EXIT_CODES:
            if fake.behavior == "UpgradesKubelet" and fake.version:
                await self._report(pod.node or "", kubeletVersion=kubelet_version(fake.version))
            await self._patch_status(fake, _ended(fake, _EXIT_CODES[fake.behavior]))
        elif pod.phase is PodPhase.PENDING or (
            pod.phase is PodPhase.RUNNING and pod.ready != ready
        ):
            if left := self._stopwatch.left(pod.uid, "starting", seconds(settings.pod_start_time)):
                return left
            await self._patch_status(fake, _running(fake, ready=ready))
        return None

    def _reboot(self, fake: _FakePod, takes: float) -> None:
        if (node := fake.pod.node) and fake.pod.uid not in self._have_rebooted:
            self._have_rebooted.add(fake.pod.uid)
            slow = _SHOWS_AS_NOT_READY[fake.behavior]
            self._reboots[node] = _Reboot(str(uuid.uuid4()), takes, slow)
            self._booting.enqueue(node)
            self._power_changed(node)

    async def _boot(self, node: str) -> float | None:
        """As on a real node, pods keep their old status until after the new boot ID shows."""
        reboot = self._reboots[node]
        if left := self._stopwatch.left(node, reboot, reboot.takes):
            return left
        await self._report(node, bootID=reboot.boot_id)
        for key in list(self._by_node.get(node, ())):
            fake = self.pods.items.get(key)
            if fake and fake.pod.phase is PodPhase.RUNNING:
                self._stopwatch.forget(fake.pod.uid)
                if fake.pod.runs_to_completion:
                    await self._patch_status(fake, _ended(fake, _KILLED_BY_REBOOT))
                else:
                    await self._patch_status(fake, {"conditions": _conditions(ready=False)})
        del self._reboots[node]
        self._stopwatch.forget(node)
        self._power_changed(node)
        return None

    async def _report(self, node: str, **info: str) -> None:
        with tolerating(HTTPStatus.NOT_FOUND):
            at = path(CORE, "nodes", node, "status")
            await self._api.merge(at, {"status": {"nodeInfo": info}})

    async def _finish_deletion(self, fake: _FakePod) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": fake.pod.uid}}
        with tolerating(*_GONE_OR_REPLACED):
            await self._api.delete(fake.path, options)

    async def _patch_status(self, fake: _FakePod, status: Json) -> None:
        with tolerating(*_GONE_OR_REPLACED):
            patch = {"metadata": {"uid": fake.pod.uid}, "status": status}
            await self._api.merge(f"{fake.path}/status", patch)


def _running(fake: _FakePod, *, ready: bool) -> Json:
    now = rfc3339(time.time())
    state = (
        {"running": {"startedAt": now}} if ready else {"waiting": {"reason": "CrashLoopBackOff"}}
    )
    return {
        "phase": "Running",
        "startTime": now,
        "conditions": _conditions(ready=ready),
        "containerStatuses": _container_statuses(fake, state, ready=ready),
    }


def _ended(fake: _FakePod, exit_code: int) -> Json:
    reason = {0: "Completed", _KILLED_BY_REBOOT: "Unknown"}.get(exit_code, "Error")
    ending = {"exitCode": exit_code, "reason": reason, "finishedAt": rfc3339(time.time())}
    ending["message"] = f"{BEHAVIOR_ANNOTATION} is {fake.behavior}"
    return {
        "phase": "Failed" if exit_code else "Succeeded",
        "conditions": _conditions(ready=False),
        "containerStatuses": _container_statuses(fake, {"terminated": ending}, ready=False),
    }


def _container_statuses(fake: _FakePod, state: Json, *, ready: bool) -> list[Json]:
    common = {"imageID": "", "ready": ready, "restartCount": 0, "state": state}
    return [{"name": name, "image": image, **common} for name, image in fake.containers]


def _conditions(*, ready: bool) -> list[Json]:
    statuses = {"PodScheduled": True, "Initialized": True, "ContainersReady": ready, "Ready": ready}
    now = rfc3339(time.time())
    return [
        {"type": t, "status": str(value), "lastTransitionTime": now}
        for t, value in statuses.items()
    ]
