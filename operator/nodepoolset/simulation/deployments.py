"""The Deployment controller's rolling restart: an old pod stops once the new ones are ready."""

from collections.abc import Callable
from dataclasses import replace

from nodepoolset.api.status import Reason
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.actions import Restart
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.deployments import Deployment
from nodepoolset.rollout.model.workload import Pod
from nodepoolset.simulation.apps import App


class DeploymentController:
    def __init__(
        self, cluster: Cluster, put: Callable[[Deployment], None], stop: Callable[[Pod], None]
    ) -> None:
        self.denial: str | None = None
        """With this, the API server refuses every restart."""
        self.restarts = 0
        self._cluster = cluster
        self._put = put
        self._stop = stop
        self._superseded: set[str] = set()
        self._version = 0

    def put(self, deployment: Deployment) -> None:
        """An app is a Deployment only once one of its workload's name is put here."""
        self._version += 1
        self._put(replace(deployment, version=str(self._version)))

    def restart(self, action: Restart) -> None:
        if self.denial:
            raise Failed(Reason.POD_NOT_REPLACED, self.denial)
        pod = self._cluster.pods.get(action.uid)
        if pod is None or pod.terminating:
            raise RetryAfter("the pod no longer has to be replaced")
        deployment = self._cluster.deployments[pod.workload]
        if deployment.version != action.version:
            raise RetryAfter("the Deployment has changed")
        self.restarts += 1
        self.roll_out(replace(deployment, restarted_for=action.uid))

    def roll_out(self, deployment: Deployment) -> None:
        """Its pod template has changed."""
        self._superseded.update(pod.uid for pod in self._cluster.pods_of(deployment.workload))
        self.put(replace(deployment, rolling=True))

    def reconcile(self, app: App, pods: list[Pod]) -> list[Pod]:
        """Returns the pods of the current template."""
        if (deployment := self._cluster.deployments.get(app.workload)) is None:
            return pods
        new = [pod for pod in pods if pod.uid not in self._superseded]
        old = [pod for pod in pods if pod.uid in self._superseded and not pod.terminating]
        if sum(pod.healthy for pod in new) >= app.replicas:
            while old:
                self._stop(old.pop())
        if (now := replace(deployment, rolling=bool(old), replicas=app.replicas)) != deployment:
            self.put(now)
        return new
