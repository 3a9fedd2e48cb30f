"""What a preview finds. `plan -o json` prints these."""

from typing import Any

from pydantic import Field

from nodepoolset.api.base import Model
from nodepoolset.api.status import Blocker

LEADER_HALTED = "LeaderHalted"
"""The reason of a note on a set that follows a Stuck, paused or rolled-back one."""


class Difference(Model):
    field: str
    before: Any = None
    after: Any = None


class Gate(Model):
    kind: str
    """After, Approval, Check, Bake, Hook, Job, MaxNodeAge or RepairAfter."""
    message: str


class SelectedNodes(Model):
    """The nodes of a pool that is updated in place, by name."""

    selected: list[str]
    """All that the selector matches, even those that another pool or set has."""
    to_update: list[str]
    to_record: list[str]
    """They are new to the pool, and only get its labels, its taints and a record."""
    to_release: list[str]


class PoolChange(Model):
    name: str
    differences: list[Difference]
    effects: list[str]
    """What happens to the pool.

    The values are: nothing, in place, resize, replace, clean up, create, adopt, delete, orphan and
    skipped. With InPlace, also update, record and release. With existing, also claim and release.
    """
    replicas_before: int
    replicas_after: int
    replaced_nodes: int
    gates: list[Gate] = Field(default_factory=list)
    nodes: SelectedNodes | None = None


class Note(Model):
    """A finding that neither blocks the rollout nor destroys anything."""

    reason: str
    message: str
    node: str | None = None
    pod: str | None = None
    workload: str | None = None
    """As namespace/Kind/name."""


class Stage(Model):
    pool: str
    start_seconds: float
    end_seconds: float | None = None
    nodes: list[str] | None = None
    """With InPlace, in the order in which they are updated."""


class Capacity(Model):
    """The fewest nodes of the set that are Ready and schedulable at one time."""

    nodes: int
    nodes_before: int
    percent: int
    """Of the nodes before, rounded down."""


class Forecast(Model):
    policy: int
    """maximumConcurrentNodePoolUpdate"""
    finishes: bool
    seconds: float
    """The time until the set is Ready or, if it gets stuck, until its last progress."""
    peak_extra_machines: int
    peak_quota: dict[str, int] | None = None
    """The most that the set reserves of each resource of its SurgeQuota."""
    pods_moved: int
    lowest_capacity: Capacity | None = None
    """Absent if the set starts with no such node."""
    timeline: list[Stage]
    blockers: list[Blocker]
    assumes_fixed: list[str] = Field(default_factory=list)
    """The reasons of the warnings that it takes as fixed, in order to go on."""


class SpareCapacitySaving(Model):
    in_file: bool
    """Whether a pool of the file has spareCapacity. If none has, `on` gives all the defaults."""
    off: Forecast
    on: Forecast
    seconds_saved: float | None = None
    """Absent if one of the two gets stuck."""


class Follows(Model):
    """One entry of `after`."""

    set: str
    """As namespace/name."""
    pools: list[str]
    """Those that wait for it."""
    soak_seconds: float
    soak_left_seconds: float | None = None
    """Present if that set has finished the change already."""
    blocks: bool = False
    """It will never let the pools start. A warning says why."""


class Preview(Model):
    namespace: str
    name: str
    exists: bool
    differences: list[Difference]
    pools: list[PoolChange]
    warnings: list[Blocker]
    notes: list[Note]
    assumptions: list[str]
    forecast: Forecast | None = None
    comparison: list[Forecast] = Field(default_factory=list)
    spare_capacity: SpareCapacitySaving | None = None
    after: list[Follows] | None = None
    surge_quota: str | None = None

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class Wave(Model):
    number: int
    sets: list[str]
    changing: list[str]
    """Those of its sets that have something to do."""
    start_seconds: float | None = None
    end_seconds: float | None = None
    """Both are absent if no set changes, or if the time of one is not known."""


class QuotaPeak(Model):
    name: str
    sets: list[str]
    limits: dict[str, int] | None = None
    """Absent if the quota does not exist, or cannot be read."""
    peak: dict[str, int] | None = None
    """The most that the sets reserve at one time."""
    demand: dict[str, int] | None = None
    """The largest sum of the own peaks of sets that roll together. Over a limit, they queue."""


class FleetPreview(Model):
    waves: list[Wave]
    in_no_wave: list[str]
    """The sets in a cycle, or after one."""
    seconds: float | None = None
    """Until the last set is Ready. Absent if the time of a set is not known."""
    unknown: dict[str, str]
    """By set, why its time is not known."""
    quotas: list[QuotaPeak]
    assumptions: list[str]
