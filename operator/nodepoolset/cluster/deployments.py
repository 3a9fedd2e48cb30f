"""Reads and restarts Deployments. They are watched only while a set has nodes to replace."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus

from nodepoolset.api import names
from nodepoolset.api.status import Reason
from nodepoolset.api.values import count_of
from nodepoolset.cluster.api import CORE, Api, ApiError, Json, path
from nodepoolset.cluster.watch import Listener, Watch
from nodepoolset.cluster.wire import pod_of
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.actions import Restart
from nodepoolset.rollout.model.deployments import Deployment, Unread

_APPS = "apis/apps/v1"
DEPLOYMENTS = path(_APPS, "deployments")


def deployment_of(item: Json) -> Deployment:
    meta, spec, status = item["metadata"], item["spec"], item.get("status", {})
    asked = meta.get("annotations", {}).get(names.SURGE_ANNOTATION, "").strip().lower()
    of_template = spec["template"]["metadata"].get("annotations", {})
    return Deployment(
        namespace=meta["namespace"],
        name=meta["name"],
        version=meta["resourceVersion"],
        replicas=spec["replicas"],
        # Any value but "true" is a no, so that a typing mistake never runs two copies.
        surge=asked == "true" if asked else None,
        restarted_for=of_template.get(names.RESTARTED_FOR_ANNOTATION, ""),
        rolling=status.get("observedGeneration", 0) < meta["generation"]
        or status.get("replicas", 0) != status.get("updatedReplicas", 0),
        obstacle=_obstacle_in(meta, spec),
    )


def _obstacle_in(meta: Json, spec: Json) -> str:
    if owners := meta.get("ownerReferences"):
        return f"belongs to {owners[0]['kind']} {owners[0]['name']}, which could undo a restart"
    if spec["strategy"]["type"] != "RollingUpdate":
        return f"has the strategy {spec['strategy']['type']}, not RollingUpdate"
    amounts = spec["strategy"]["rollingUpdate"]
    if not count_of(amounts["maxSurge"], 1, round_up=True):
        return "has a maxSurge of 0"
    if count_of(amounts["maxUnavailable"], 1, round_up=False):
        return f"has a maxUnavailable of {amounts['maxUnavailable']}, not 0"
    if spec.get("paused"):
        return "is paused"
    if "deletionTimestamp" in meta:
        return "is being deleted"
    if spec["template"]["spec"].get("nodeName"):
        return "sets spec.nodeName, so its new pod would start on the same node"
    return ""


class DeploymentWatch:
    """One for all the sets of a cluster."""

    def __init__(self, api: Api, listener: Listener[Deployment]) -> None:
        self._api = api
        self._listener = listener
        self._followers = 0
        self._running: tuple[Watch[Deployment], asyncio.Task[None]] | None = None

    @property
    def unread(self) -> Unread | None:
        watch = self._running[0] if self._running else None
        if watch and watch.current:
            return None
        return Unread(watch.outage.cause, watch.forbidden) if watch and watch.outage else Unread()

    async def follow(self) -> None:
        """Keeps the watch running until this is cancelled."""
        if self._running is None:
            watch = Watch(self._api, DEPLOYMENTS, deployment_of)
            watch.logs_forbidden = False
            watch.listeners.append(self._listener)
            self._running = (watch, asyncio.create_task(watch.run()))
        watch, task = self._running
        self._followers += 1
        try:
            await asyncio.Future()
        finally:
            self._followers -= 1
            if not self._followers:
                self._running = None
                task.cancel()
                for deployment in watch.items.values():
                    self._listener(deployment, None)


async def restart(api: Api, action: Restart, wanted: Callable[[], bool]) -> None:
    """The API server names the field manager after our User-Agent, so no apply undoes this."""
    template = {"metadata": {"annotations": {names.RESTARTED_FOR_ANNOTATION: action.uid}}}
    patch = {"metadata": {"resourceVersion": action.version}, "spec": {"template": template}}
    namespace = action.namespace
    try:
        pod = pod_of(await api.get(path(CORE, "pods", action.pod, namespace=namespace)))
        if not wanted() or pod.uid != action.uid or pod.terminating or pod.held:
            raise RetryAfter("the pod no longer has to be replaced")
        await api.merge(path(_APPS, "deployments", action.deployment, namespace=namespace), patch)
    except ApiError as error:
        refused_by_webhook = "webhook" in error.message
        if error.status == HTTPStatus.NOT_FOUND or (error.passing and not refused_by_webhook):
            raise RetryAfter(error.message) from error
        raise Failed(Reason.POD_NOT_REPLACED, error.message) from error
