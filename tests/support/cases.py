"""Draws a random rollout: sets, their workloads, the faults around them, and mishaps."""

import random
from dataclasses import dataclass

from nodepoolset.api import names
from nodepoolset.rollout.model.workload import Placement, Toleration
from tests.support.fleet import draw_fleet, with_a_shared_pool
from tests.support.gangs import draw_gangs
from tests.support.gatekeeper import draw_gates
from tests.support.manifests import pool, pool_set
from tests.support.scene import on_pool
from tests.support.singles import draw_singles

ZONES = ["zone-a", "zone-b", "zone-c"]
AMOUNTS = [(1, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2), ("50%", 0), (0, "50%")]
RULES = [
    {"max_unavailable": 1},
    None,
    {"max_unavailable": "50%"},
    {"min_available": 1},
    {"min_available": "50%"},
    {"max_unavailable": 1, "always_allows_unhealthy": True},
]
MISHAPS = [
    *("crash", "new image", "revert", "broken image", "resize", "rezone", "relabel", "replace"),
    *("pause", "skip", "stockout", "machine dies", "node deleted", "node flaps", "status lost"),
    "burst",
]
STARTUP_TAINT = "example.com/agent-not-ready"


@dataclass(frozen=True)
class Case:
    manifests: list
    apps: list
    controller: str | None
    """One that reacts to evictions: "vm" or "storage"."""
    agent_time: int | None
    """How long new nodes keep a startup taint."""
    spare_quota: int | None
    boot_time: int
    faults: dict
    mishaps: list
    """(seconds after the last, what, a number that picks its victim)"""
    seed: int
    gates: dict | None = None
    """Those of `draw_gates`."""
    singles: tuple = ()
    """Deployments with one replica that must always have a ready pod."""
    gangs: tuple = ()
    in_place: dict | None = None
    """With this, every set has the backend nodes."""
    existing: dict | None = None
    """With these options of `ExistingScene`, someone else defines every group."""
    fleet: dict | None = None
    """A SurgeQuota that the sets share, and an order among them."""


def draw_case(seed, *, cramped=False, plain=False, in_place=0.15, existing=0.15, fleet=0.2):
    """With `plain`, it is the same case without what is opt-in, such as gates.

    `in_place` is the chance that it has that strategy. If not, `existing` is the chance that it has
    such groups. `fleet` is the chance that the sets share a quota or follow each other.
    """
    dice = random.Random(seed)

    def one_of(*options):
        return dice.choice(options)

    # Drains deadlock only with no room to spare, which chance alone seldom brings about.
    cramped = cramped or one_of(*[False] * 11, True)

    def unless_cramped(tight, *options):
        return tight if cramped else one_of(*options)

    pools, sets = [], [[]]
    agent_time = one_of(None, None, None, 3, 45)
    surging = []
    for name in "abcd"[: dice.randint(1 + cramped, 4 - cramped)]:
        # With no surge anywhere, most workloads could not be drained by anyone.
        amounts = AMOUNTS if surging else [each for each in AMOUNTS if each[0]]
        surge, unavailable = unless_cramped((0, 1), *amounts)
        surging += [name] * bool(surge)
        fields = {"zones": ZONES[: one_of(1, 1, 2, 3)]}
        if pools and one_of(False, False, True):
            sets.append([])
        if sets[-1] and one_of(False, False, False, True):
            fields["dependsOn"] = [sets[-1][0]["name"]]
        if agent_time and one_of(True, False):
            fields["startupTaints"] = [{"key": STARTUP_TAINT, "effect": "NoSchedule"}]
        strategy = {"minReadyTime": one_of("0s", "0s", "20s")}
        if one_of(*[False] * 5, True):
            strategy["drain"] = {"stopDaemonPods": True, "removeAfter": "30s"}
        replicas = unless_cramped(1, 1, 1, 2, 3, 4)
        kind = unless_cramped(
            "plain", *["plain"] * 5, "autoscaled", "autoscaled", "blue-green", "compact"
        )
        if kind == "autoscaled":
            fields["autoscaling"] = {"minReplicas": replicas, "maxReplicas": replicas + 2}
        elif kind == "blue-green":
            strategy |= {"type": "BlueGreen", "blueGreen": {"soak": "2m"}}
        elif kind == "compact":
            fields |= {"placement": {"type": "Compact", "policyName": "one"}, "zones": ZONES[:1]}
        pools.append(
            pool(name, replicas, surge=surge, unavailable=unavailable, strategy=strategy, **fields)
        )
        sets[-1].append(pools[-1])
    apps = [
        {
            "replicas": one_of(2, 2, 3, 3, 4, 1),
            "cpu": unless_cramped(1, 1, 1, 0.1, 0.5, 0.5, 2),
            "budget": unless_cramped(RULES[0], *RULES),
            "start_time": one_of(5, 1, 40, 100),
            "stop_time": one_of(2, 0, 25),
            "apart_by": one_of(*[()] * 5, [names.HOSTNAME_LABEL], [names.ZONE_LABEL]),
            "priority": one_of(0, 0, 0, 2_000_000_000),
            "placement": one_of(
                *[Placement()] * 4,
                on_pool(one_of(*surging)) if surging else Placement(),
                Placement(tolerations=(Toleration(operator="Exists"),)),
            ),
            "volumes": one_of(
                *[None] * 5, names.ZONE_LABEL, names.ZONE_LABEL, names.HOSTNAME_LABEL
            ),
            "packed": unless_cramped(True, False, True),
        }
        for _ in range(dice.randint(1 + cramped, 4 - cramped))
    ]
    lags = ("node_lag", "pod_lag", "budget_lag", "provider_lag")
    chances = ("crash", "lost_reply", "busy", "refusal")
    faults = {name: one_of(0, 0, 0.5, 10) for name in lags}
    faults |= {name: one_of(0, 0, 0.05, 0.2) for name in chances}
    mishaps = [
        (dice.randint(0, 200), one_of(*MISHAPS), dice.randint(0, 11))
        for _ in range(dice.randint(0, 3))
    ]
    if not plain:
        _draw_spare_capacity(random.Random(f"spare-{seed}"), pools)
    blue_green = any("type" in each["updateStrategy"] for each in pools)
    at_once, enough = one_of(0, 0, 1, 2), (4, 5) if blue_green else (1, 2)
    total_surge = one_of(None, *enough)
    singles = () if plain else draw_singles(random.Random(f"singles-{seed}"), pools)
    updates = None if plain else _draw_in_place(random.Random(f"in-place-{seed}"), in_place)
    manifests = [
        pool_set(*own, name=f"set-{n}", at_once=at_once, total_surge=total_surge, deadline="5m")
        for n, own in enumerate(sets)
    ]
    shared = None if plain else draw_fleet(seed, fleet)
    return Case(
        manifests=with_a_shared_pool(manifests, shared),
        fleet=shared,
        apps=apps,
        controller=one_of(*[None] * 4, "vm", "storage"),
        agent_time=agent_time,
        spare_quota=one_of(*[None, None, *enough] * 20, 0, 1),
        boot_time=one_of(60, 5),
        faults=faults,
        mishaps=mishaps,
        seed=seed,
        singles=singles,
        gangs=() if plain else tuple(draw_gangs(seed)),
        gates=draw_gates(dice) if not plain and dice.random() < 0.4 else None,
        in_place=updates,
        existing=None if plain or updates else _draw_existing(seed, existing, mishaps),
    )


def _draw_in_place(dice, chance):
    if dice.random() >= chance:
        return None
    return {
        "expect": dice.choice(["Ready", "Reboot", "Reboot"]),
        "failures": dice.choice([0, 0, 0.2]),
        "spare_node": dice.choice([True, True, False]),
        "control_plane": dice.choice([0, 0, 3]),
    }


def _draw_existing(seed, chance, mishaps):
    dice = random.Random(f"existing-{seed}")
    if dice.random() >= chance:
        return None
    if {what for _, what, _ in mishaps} & {"resize", "rezone"}:
        return {"sized": True}
    return {option: dice.random() < 0.5 for option in ("sized", "per_zone", "fixed")}


def _draw_spare_capacity(dice, pools):
    """The pools are small, so the default of a third would seldom allow a node."""
    for each in pools if dice.random() < 0.3 else ():
        each["updateStrategy"]["rollingUpdate"]["spareCapacity"] = {
            "maxUnavailable": dice.choice([1, 2, "50%", "100%"]),
            "maxUtilization": dice.choice(["85%", "100%"]),
        }
