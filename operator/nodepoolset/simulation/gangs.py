"""The controller of gangs. When one pod goes it stops the others, and then starts them all anew."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.workload import Pod, PodPhase
from nodepoolset.simulation.agenda import Agenda

_NOTICES_AFTER = 1.0


class GangController:
    def __init__(self, agenda: Agenda, cluster: Cluster, stop: Callable[[Pod], None]) -> None:
        self.restarts = Counter[str]()
        self.stopping: set[str] = set()
        """The gangs that get no new pod until all of their old ones are gone."""
        self._agenda = agenda
        self._cluster = cluster
        self._stop = stop

    def on_change(self, pod: Pod, *, exists: bool) -> bool:
        """Returns whether the gang may start again now."""
        lost = (pod.terminating or not exists) and pod.phase is not PodPhase.FINISHED
        if lost and pod.gang not in self.stopping:
            self.stopping.add(pod.gang)
            self.restarts[pod.gang] += 1
            uids = [each.uid for each in self._cluster.gangs.pods_of(pod.gang)]
            self._agenda.after(_NOTICES_AFTER, partial(self._stop_all, uids))
        stopped = pod.gang in self.stopping and not self._cluster.gangs.pods_of(pod.gang)
        if stopped:
            self.stopping.remove(pod.gang)
        return stopped

    def _stop_all(self, uids: list[str]) -> None:
        for uid in uids:
            if (pod := self._cluster.pods.get(uid)) and not pod.terminating:
                self._stop(pod)
