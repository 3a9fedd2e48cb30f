"""The demo's last step: two equal sets roll side by side, and only one has spareCapacity."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from rich.console import Console
from rich.table import Column, Table

from nodepoolset.api import names
from nodepoolset.api.resource import Stored
from nodepoolset.api.status import Phase
from nodepoolset.backends.fake.resources import CLOUDS, FakeMachine
from nodepoolset.cli import demo_manifests as manifests
from nodepoolset.cli.demo_manifests import NAMESPACE, RACE_APPS, RACE_NODES, RACE_PODS, RACERS
from nodepoolset.cluster.api import OURS, Api, path
from nodepoolset.cluster.watch import Watch
from nodepoolset.rollout.model.workload import Node, Pod


@dataclass
class Lane:
    """One of the two sets, and what the watches showed of its rollout."""

    name: str
    generation: int = 0
    old: set[str] = field(default_factory=set)
    seconds: float = 0.0
    """0 until it is Ready."""
    peak_surge: int = 0
    fewest_nodes: int = RACE_NODES
    evicted: set[str] = field(default_factory=set)
    unschedulable: set[str] = field(default_factory=set)


@dataclass(kw_only=True)
class Race:
    api: Api
    console: Console
    sets: Watch[Stored]
    machines: Watch[FakeMachine]
    nodes: Watch[Node]
    pods: Watch[Pod]
    wait: Callable[[Callable[[], bool]], Awaitable[None]]
    _started: float = 0.0
    _last_line: str = ""
    _lanes: list[Lane] = field(default_factory=lambda: [Lane(name) for name in RACERS])

    async def run(self) -> list[Lane]:
        await self._prepare()
        for lane in self._lanes:
            lane.old = self._machines_of(lane)
        for watch in (self.machines, self.nodes, self.pods):
            watch.listeners.append(self._measure)
        self._started = time.monotonic()
        await self._apply("os-v2")
        await self.wait(self._follow)
        return self._lanes

    async def _prepare(self) -> None:
        await self._apply("os-v1")
        await self.wait(lambda: all(map(self._is_ready, self._lanes)))
        for name in RACERS:
            for app in (f"{name}-{number}" for number in range(RACE_APPS)):
                await manifests.deploy(self.api, manifests.racing_deployment(name, app))
        await self.api.apply(f"{CLOUDS}/default", manifests.SLOWER_CLOUD)
        await self.wait(
            lambda: all(
                sum(pod.healthy for pod in self._pods_of(lane)) == RACE_PODS for lane in self._lanes
            )
        )

    async def _apply(self, image: str) -> None:
        for lane in self._lanes:
            at = path(OURS, names.PLURAL, lane.name, namespace=NAMESPACE)
            stored = await self.api.apply(at, manifests.racing_set(lane.name, image))
            lane.generation = stored["metadata"]["generation"]

    def _follow(self) -> bool:
        """Prints the progress, and says whether both sets are done."""
        now, parts = time.monotonic() - self._started, []
        for lane in self._lanes:
            if not lane.seconds and self._is_ready(lane):
                lane.seconds = now
            gone = len(lane.old - self._machines_of(lane))
            state = "Ready" if lane.seconds else f"{gone}/{RACE_NODES}"
            parts.append(f"{lane.name} {'█' * gone:░<{RACE_NODES}} {state:>5}")
        if (line := "    ".join(parts)) != self._last_line:
            self.console.out(f"{now:6.1f}s  {line}")
            self._last_line = line
        return all(lane.seconds for lane in self._lanes)

    def _measure(self, *_: object) -> None:
        for lane in self._lanes:
            nodes = (n for n in self.nodes.items.values() if n.labels[names.SET_LABEL] == lane.name)
            usable = sum(node.ready and not node.unschedulable for node in nodes)
            lane.fewest_nodes = min(lane.fewest_nodes, usable)
            lane.peak_surge = max(lane.peak_surge, len(self._machines_of(lane)) - RACE_NODES)
            pods = self._pods_of(lane)
            lane.evicted.update(pod.uid for pod in pods if pod.terminating)
            lane.unschedulable.update(pod.uid for pod in pods if pod.unschedulable)

    def _is_ready(self, lane: Lane) -> bool:
        return any(
            (each.metadata.name, each.status.observed_generation, each.status.phase)
            == (lane.name, lane.generation, Phase.READY)
            for each in self.sets.items.values()
        )

    def _machines_of(self, lane: Lane) -> set[str]:
        machines = self.machines.items.items()
        return {key for key, each in machines if each.metadata.labels[names.SET_LABEL] == lane.name}

    def _pods_of(self, lane: Lane) -> list[Pod]:
        return [p for p in self.pods.items.values() if p.labels["app"].startswith(lane.name)]


def show_race(console: Console, lanes: list[Lane]) -> None:
    titles = ("TIME", "PEAK SURGE", "EVICTIONS", "UNSCHEDULABLE", "FEWEST NODES")
    columns = (Column(title, justify="right") for title in titles)
    table = Table("SET", *columns, box=None, pad_edge=False)
    for lane in lanes:
        table.add_row(
            lane.name,
            f"{lane.seconds:.1f} s",
            str(lane.peak_surge),
            f"{len(lane.evicted)} of {RACE_PODS}",
            str(len(lane.unschedulable)),
            f"{lane.fewest_nodes} of {RACE_NODES}",
        )
    console.print(table)
    plain, spare = (lane.seconds for lane in lanes)
    console.print(f"With spareCapacity, the rollout was {plain / spare:.1f} times as fast.")
