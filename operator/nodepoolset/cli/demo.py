"""The demo, on a temporary sandbox. Its figures come from watches of machines and pods."""

import asyncio
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from nodepoolset.api import names
from nodepoolset.api.resource import Stored
from nodepoolset.api.status import Phase, Reason, Status
from nodepoolset.backends.fake.resources import CLOUDS, MACHINES, FakeMachine
from nodepoolset.cli import demo_manifests as manifests
from nodepoolset.cli.demo_manifests import BAD_IMAGE, NODES_PER_POOL, POOLS
from nodepoolset.cli.demo_race import Lane, Race, show_race
from nodepoolset.cli.logs import configure_logging
from nodepoolset.cli.sandbox import interrupt_on_termination
from nodepoolset.cli.view import ProgressView
from nodepoolset.cluster import wire
from nodepoolset.cluster.api import CORE, OURS, Api, path
from nodepoolset.cluster.connection import connect
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.watch import Watch
from nodepoolset.errors import UserError
from nodepoolset.sandbox.sandbox import Sandbox

_PODS_PER_APP = 4
_TIMEOUT = 180.0


@dataclass
class Measurement:
    name: str
    seconds: float = 0.0
    peak_surge: int = 0
    fewest_ready: int = _PODS_PER_APP


def run_demo() -> None:
    console = Console(highlight=False)
    configure_logging()
    interrupt_on_termination()
    console.print("Starting a real Kubernetes control plane, a fake cloud and the operator.")
    with (
        tempfile.TemporaryDirectory(prefix="nodepoolset-") as folder,
        Sandbox(Path(folder)) as sandbox,
    ):
        measurements, lanes = asyncio.run(_run(sandbox, console))
        console.print("\n$ kubectl get nps", style="bold")
        console.out(sandbox.kubectl("get", "nps").stdout)
    figures = (
        Column(title, justify="right") for title in ("TIME", "PEAK SURGE", "FEWEST PODS READY")
    )
    table = Table("ROLL", *figures, box=None, pad_edge=False)
    for each in measurements:
        ready = f"{each.fewest_ready} of {_PODS_PER_APP}"
        table.add_row(each.name, f"{each.seconds:.1f} s", str(each.peak_surge), ready)
    console.print(table)
    console.print()
    show_race(console, lanes)


async def _run(sandbox: Sandbox, console: Console) -> tuple[list[Measurement], list[Lane]]:
    async with connect(sandbox.kubeconfig) as api:
        demo, tasks = Demo(api, console), Tasks()
        for watch in demo.watches:
            tasks.start(watch.run())
        try:
            measurements = await _steps(demo)
            demo.announce("6. Two equal sets, side by side: one without spareCapacity, one with it")
            console.print(
                f"Each replaces {manifests.RACE_NODES} half-full nodes, on 1 extra machine."
            )
            return measurements, await demo.race()
        finally:
            await tasks.cancel()


async def _steps(demo: "Demo") -> list[Measurement]:
    demo.announce("1. Create three pools, each with a Deployment and a PodDisruptionBudget")
    await demo.api.apply(f"{CLOUDS}/default", manifests.CLOUD)
    await demo.apply(_all("os-v1"), at_once=0)
    await demo.deploy()

    demo.announce("2. A new image, one pool at a time (maximumConcurrentNodePoolUpdate: 1)")
    sequential = demo.measure("sequential")
    await demo.apply(_all("os-v2"), at_once=1)

    demo.announce("3. A new image, all pools at once (maximumConcurrentNodePoolUpdate: 0)")
    parallel = demo.measure("parallel")
    await demo.apply(_all("os-v3"), at_once=0)

    demo.announce("4. One at a time again, with a bad image on the second pool")
    blocked = demo.measure("blocked, then fixed")
    _, second, third = POOLS
    before = demo.machines_of(second), demo.machines_of(third)
    await demo.apply(_all("os-v4") | {second: BAD_IMAGE}, at_once=1, deadline="4s", until=_blocked)
    if not before[0] <= demo.machines_of(second) or before[1] != demo.machines_of(third):
        raise UserError(
            "The demo lost a node during the rollout of the bad image. Please report this."
        )
    demo.console.print(f"Pool {second} has all its old nodes, and pool {third} is untouched.")

    demo.announce("5. Fix the image: the rollout continues by itself")
    await demo.apply(_all("os-v4"), at_once=1)
    return [sequential, parallel, blocked]


def _all(image: str) -> dict[str, str]:
    return dict.fromkeys(POOLS, image)


def _ready(status: Status) -> bool:
    return status.phase is Phase.READY


def _blocked(status: Status) -> bool:
    bad = any("does not start" in b.message for pool in status.pools for b in pool.blockers)
    return status.phase is Phase.STUCK and status.summary.reason == Reason.NODE_NOT_READY and bad


class Demo:
    def __init__(self, api: Api, console: Console) -> None:
        self.api = api
        self.console = console
        self._sets = Watch(api, path(OURS, names.PLURAL), Stored.model_validate)
        self._machines = Watch(api, MACHINES, FakeMachine.model_validate)
        self._pods = Watch(api, path(CORE, "pods"), wire.pod_of)
        self._nodes = Watch(api, path(CORE, "nodes"), wire.node_of)
        self.watches: list[Watch[Any]] = [self._sets, self._machines, self._pods, self._nodes]
        self._changed = asyncio.Event()
        self._measurement = Measurement("")
        for watch in self.watches:
            watch.listeners.append(self._on_change)

    def announce(self, title: str) -> None:
        self.console.print(f"\n{title}", style="bold", soft_wrap=True)

    def measure(self, name: str) -> Measurement:
        self._measurement = Measurement(name)
        return self._measurement

    def machines_of(self, pool: str) -> set[str]:
        machines = self._machines.items.items()
        return {name for name, each in machines if each.metadata.labels[names.POOL_LABEL] == pool}

    async def apply(
        self,
        images: Mapping[str, str],
        *,
        at_once: int,
        deadline: str = "15m",
        until: Callable[[Status], bool] = _ready,
    ) -> None:
        started = time.monotonic()
        at = path(OURS, names.PLURAL, manifests.NAME, namespace=manifests.NAMESPACE)
        stored = await self.api.apply(
            at, manifests.pool_set(images, at_once=at_once, deadline=deadline)
        )

        def reached() -> bool:
            for each in self._sets.items.values():
                if each.status.observed_generation == stored["metadata"]["generation"]:
                    view.show(each)
                    return until(each.status)
            return False

        with ProgressView(self.console) as view:
            await self._wait(reached)
        self._measurement.seconds += time.monotonic() - started

    async def deploy(self) -> None:
        for pool in POOLS:
            await manifests.deploy(self.api, manifests.deployment(pool, _PODS_PER_APP))
        await self._wait(lambda: self._fewest_ready() == _PODS_PER_APP)

    async def race(self) -> list[Lane]:
        # The machines of the race must not count as the surge of the step before.
        self.measure("")
        return await Race(
            api=self.api,
            console=self.console,
            sets=self._sets,
            machines=self._machines,
            nodes=self._nodes,
            pods=self._pods,
            wait=self._wait,
        ).run()

    def _fewest_ready(self) -> int:
        ready = Counter(pod.labels["app"] for pod in self._pods.items.values() if pod.healthy)
        return min(ready[pool] for pool in POOLS)

    def _on_change(self, *_: object) -> None:
        surge = len(self._machines.items) - len(POOLS) * NODES_PER_POOL
        self._measurement.peak_surge = max(self._measurement.peak_surge, surge)
        self._measurement.fewest_ready = min(self._measurement.fewest_ready, self._fewest_ready())
        self._changed.set()

    async def _wait(self, condition: Callable[[], bool]) -> None:
        try:
            async with asyncio.timeout(_TIMEOUT):
                while not condition():
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError as error:
            raise UserError(
                f"The demo made no progress in {_TIMEOUT:.0f} s. To investigate, try the same on "
                "`nodepoolset sandbox`, which keeps its logs."
            ) from error
