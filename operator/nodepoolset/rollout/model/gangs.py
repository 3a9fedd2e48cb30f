"""Gangs: pods that all restart when one of them stops, and the nodes that they link."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from typing import TypeVar

from nodepoolset.api import names
from nodepoolset.rollout.model.workload import Pod, PodKind, PodPhase

LEADER_WORKER_SET_LABEL = "leaderworkerset.sigs.k8s.io/name"
OPT_OUT = (
    f'To move it node by node instead, annotate its pods {names.GANG_ANNOTATION}: "", also in '
    "their template"
)
_T = TypeVar("_T", bound=Hashable)


class Gangs:
    """The cluster's unfinished gang pods. It is false while there are none."""

    def __init__(self) -> None:
        self.by_name: dict[str, dict[str, Pod]] = {}

    def __bool__(self) -> bool:
        return bool(self.by_name)

    def put(self, pod: Pod) -> None:
        if pod.phase is not PodPhase.FINISHED and pod.kind is not PodKind.DAEMON:
            self.by_name.setdefault(pod.gang, {})[pod.uid] = pod

    def drop(self, pod: Pod) -> None:
        pods = self.by_name.get(pod.gang, {})
        if pods.pop(pod.uid, None) and not pods:
            del self.by_name[pod.gang]

    def pods_of(self, gang: str) -> Collection[Pod]:
        return self.by_name.get(gang, {}).values()

    def has(self, pod: Pod) -> bool:
        """A gang of one pod is an ordinary pod."""
        pods = self.by_name.get(pod.gang, ())
        return len(pods) > 1 and pod.uid in pods


def linked(gangs_on: Mapping[_T, Collection[str]]) -> list[list[_T]]:
    """Groups the nodes that share a gang, directly or through other nodes."""
    hosts = defaultdict[str, list[_T]](list)
    for host, gangs in gangs_on.items():
        for gang in gangs:
            hosts[gang].append(host)
    units, seen = [], set[_T]()
    for first, gangs in gangs_on.items():
        if gangs and first not in seen:
            seen.add(first)
            unit = [first]
            for host in unit:  # it grows as it is read
                for gang in sorted(gangs_on[host]):
                    found = [each for each in hosts.pop(gang, ()) if each not in seen]
                    seen.update(found)
                    unit += found
            units.append(unit)
    return units
