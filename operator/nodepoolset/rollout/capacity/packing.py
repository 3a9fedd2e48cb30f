"""How many nodes a placement group's pending Pods need, by first fit, largest first."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product

from nodepoolset.api import names
from nodepoolset.rollout.model.neighbours import ROUNDING, repel
from nodepoolset.rollout.model.workload import Pod, PodPhase

_ON_EVERY_NODE = ("pods", "memory", "ephemeral-storage")


@dataclass(slots=True)
class Bin:
    free: dict[str, float]
    pods: list[Pod] = field(default_factory=list)

    @classmethod
    def of(cls, allocatable: Mapping[str, float], pods: Iterable[Pod] = ()) -> "Bin":
        result = cls(dict(allocatable))
        for pod in pods:
            if pod.phase is not PodPhase.FINISHED:
                result.put(pod)
        return result

    def fits(self, pod: Pod) -> bool:
        return not self.lacks(pod) and not any(_exclude(pod, other) for other in self.pods)

    def lacks(self, pod: Pod) -> list[str]:
        needs = _needs(pod, self.free).items()
        return sorted(name for name, amount in needs if self.free.get(name, 0) + ROUNDING < amount)

    def put(self, pod: Pod) -> None:
        if pod.must_leave:
            self.pods.append(pod)
        for resource, amount in _needs(pod, self.free).items():
            self.free[resource] = self.free.get(resource, 0) - amount


def _needs(pod: Pod, offered: Mapping[str, float]) -> Mapping[str, float]:
    needs = {"pods": 1, **pod.requests}
    return {k: v for k, v in needs.items() if k in offered or k not in _ON_EVERY_NODE}


def _exclude(one: Pod, other: Pod) -> bool:
    ports = product(one.constraints.ports, other.constraints.ports)
    return any(a.clashes_with(b) for a, b in ports) or repel(one, other, names.HOSTNAME_LABEL)


def pack(pods: Iterable[Pod], bins: list[Bin], empty: Bin, most: int) -> list[Pod]:
    """Adds copies of `empty` to `bins`, up to `most`. Returns the Pods that are left over."""
    left = []
    for pod in sorted(pods, key=lambda pod: (-pod.requests.get("cpu", 0), pod.created, pod.key)):
        target = next((each for each in bins if each.fits(pod)), None)
        if target is None and len(bins) < most and empty.fits(pod):
            bins.append(target := Bin(dict(empty.free)))
        if target:
            target.put(pod)
        else:
            left.append(pod)
    return left
