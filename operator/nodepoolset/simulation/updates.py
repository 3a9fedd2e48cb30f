"""What an update Job does to its node: it takes time, and may reboot it or upgrade its kubelet."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

from nodepoolset.rollout.model.actions import CreateJob
from nodepoolset.rollout.model.workload import Node
from nodepoolset.simulation.agenda import Agenda
from nodepoolset.simulation.control_plane import ControlPlane

_NOT_READY_AFTER = 50.0
_PODS_REPORTED_AFTER = 5.0
_KILLED = "BackoffLimitExceeded: container exited with code 255 (Unknown)"


@dataclass(frozen=True, slots=True, kw_only=True)
class Script:
    takes: float = 30.0
    failure: str = ""
    """With this, it fails before it has changed anything."""
    reboot_takes: float | None = None
    reboots_after: float | None = None
    """With this, it succeeds and schedules the reboot. Otherwise the reboot ends it."""
    upgrades: bool = True
    """It installs the kubelet of its VERSION."""


class NodeUpdates:
    def __init__(self, agenda: Agenda, plane: ControlPlane) -> None:
        self.script: Callable[[CreateJob, Node], Script] = self._as_expected
        self.update_time = 30.0
        self.reboot_time = 60.0
        self._agenda = agenda
        self._plane = plane
        self._boots = count(1)
        plane.jobs.run_update = self._run

    def _as_expected(self, job: CreateJob, node: Node) -> Script:
        reboots = node.in_place and node.in_place.attempt and node.in_place.attempt.boot_id
        return Script(takes=self.update_time, reboot_takes=self.reboot_time if reboots else None)

    def _run(self, job: CreateJob) -> tuple[float, str]:
        return self.run(job, self.script(job, self._plane.cluster.nodes[job.node or ""]))

    def run(self, job: CreateJob, script: Script) -> tuple[float, str]:
        """Returns how long the Job takes, and why it fails if it does."""
        node, after = self._plane.cluster.nodes[job.node or ""], self._agenda.after
        if script.failure or script.takes > job.timeout:
            return script.takes, script.failure
        kubelet = (script.upgrades and job.env["VERSION"]) or node.kubelet
        if script.reboot_takes is None:
            after(script.takes, partial(self._change, node.name, kubelet=kubelet))
            return script.takes, ""
        reboot = partial(self.reboot, node.name, script.reboot_takes, kubelet)
        after(script.takes + (script.reboots_after or 0), reboot)
        if script.reboots_after is None:
            return script.takes + script.reboot_takes + 1, _KILLED
        return script.takes, ""

    def reboot(self, name: str, takes: float, kubelet: str | None = None) -> None:
        node = self._plane.cluster.nodes.get(name)
        conditions = ["Ready", *(node.conditions if node else ())]
        if takes > _NOT_READY_AFTER:
            self._agenda.after(_NOT_READY_AFTER, partial(self._change, name, conditions={}))
        self._agenda.after(takes, partial(self._boot, name, kubelet, conditions))

    def _boot(self, name: str, kubelet: str | None, conditions: list[str]) -> None:
        if node := self._plane.cluster.nodes.get(name):
            self._change(
                name,
                boot_id=f"boot-{next(self._boots)}",
                kubelet=kubelet or node.kubelet,
                conditions=node.conditions
                if node.ready
                else dict.fromkeys(conditions, self._agenda.now),
            )
            self._agenda.after(_PODS_REPORTED_AFTER, partial(self._plane.restart_pods_on, name))

    def _change(self, name: str, **changes: object) -> None:
        if name in self._plane.cluster.nodes:
            self._plane.change_node(name, **changes)
