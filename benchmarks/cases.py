"""The rollouts that are timed, and who rolls each."""

import math
from dataclasses import dataclass, field, replace

EXTRA = 3
OURS = ("operator", "spare")
"""The operator without spareCapacity, and with it."""
PEERS = ("sequential", "parallel", "shared", "bold")
"""The methods of `Peer`."""


@dataclass(frozen=True, kw_only=True)
class Case:
    sizes: tuple = (4, 4, 4)
    surge: int = 1
    apps: int = 6
    replicas: int = 8
    cpu: str = "500m"
    boot: float = 6
    start: float = 2
    stop: float = 1
    apart: bool = False
    evenly: bool = False
    """Whether every node starts with the same number of pods."""
    runs: int = 3
    contenders: tuple = ("operator", "sequential", "parallel")
    speedups: dict = field(default_factory=dict)
    """How many times as fast as each of these contenders `spare` must be."""
    unavailable: int | None = None
    patience: int = 600
    known_bound: float = 0

    @property
    def nodes(self):
        return sum(self.sizes)

    @property
    def pods(self):
        return self.apps * self.replicas

    @property
    def bound(self):
        """A lower bound on the time of a rollout in which each drain waits for its own new node.

        Each extra machine must boot and wait for a drain, and a PDB allows one eviction at a time.
        """
        machines = math.ceil(self.nodes / EXTRA) * (self.boot + self.stop)
        budgets = self.boot + (self.replicas - 1) * self.start + self.stop
        return max(machines, budgets, self.known_bound)


def filled(percent, *peers, **speedups):
    """48 nodes of four CPUs, at a fifth of a cloud's times. Each has room for ten pods."""
    return Case(
        sizes=(16, 16, 16),
        surge=EXTRA,
        apps=48 * 10 * percent // 100 // 8,
        cpu="400m",
        boot=18,
        start=3,
        evenly=True,
        runs=1,
        contenders=(*OURS, *peers),
        speedups=speedups,
    )


CASES = {
    # Any two of its nodes share a PDB, so the drains of a round also wait for pods to start.
    "even": Case(known_bound=32),
    "uneven": Case(
        sizes=(20, 4, 2),
        surge=3,
        apps=13,
        contenders=("operator", "sequential", "parallel", "shared"),
    ),
    "tight": Case(sizes=(2, 2, 2), apps=3, replicas=12, boot=2, start=3),
    "crossed": Case(
        sizes=(1, 1, 1),
        surge=0,
        replicas=3,
        boot=1,
        start=0.5,
        stop=0.2,
        apart=True,
        runs=20,
        patience=25,
    ),
    "cloud": Case(boot=90, start=15, stop=5, runs=1, contenders=("operator", "parallel")),
    "full-50": filled(50, "shared", "bold", operator=2, shared=2.2),
    "full-70": filled(70, "bold", operator=1.35),
    "full-90": filled(90, operator=1),
    # It tries the benchmark itself, in about two minutes.
    "small": replace(
        filled(50, "shared", "bold", operator=1),
        sizes=(4, 4, 4),
        apps=12,
        replicas=2,
        cpu="1",
        boot=3,
        start=0.3,
        stop=0.1,
    ),
}
