"""What a rollout has to pass besides its own limits: checks and hooks."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from nodepoolset.api.base import Input, Rule
from nodepoolset.api.values import DNS_LABEL, NamespacedName, Number, ObjectName, PositiveDuration

MAX_CHECKS = 8
MAX_HOOKS = 4


class PrometheusSecret(Input):
    """Where to ask."""

    name: ObjectName
    """A Secret in the set's own namespace, with the key url and optionally the key token."""


class PrometheusQuery(Input):
    """An instant query. Every value that it returns must be within the bounds."""

    secret_ref: PrometheusSecret
    query: Annotated[str, Field(min_length=1, max_length=4096)]
    """PromQL that returns a scalar or an instant vector."""
    min: Number | None = None
    """The lowest value that passes. Quote a fraction: "0.99"."""
    max: Number | None = None
    """The highest value that passes. Quote a fraction: "0.01"."""


HAS_A_BOUND = Rule(
    "set min, max or both",
    cel="has(self.min) || has(self.max)",
    holds=lambda query: query.min is not None or query.max is not None,
)


class Check(Input):
    """Something that must hold before each drain of a rollout, and throughout its bake."""

    name: Annotated[str, Field(max_length=63, pattern=f"^{DNS_LABEL}$")]
    """Unique in the list. Status and Events use it."""
    prometheus: Annotated[PrometheusQuery, HAS_A_BOUND]
    on_failure: Literal["Pause", "Rollback"] | None = None
    """Pause, the default, stops the pool until the check passes again. Rollback returns the pool
    to its previous template."""


def _keyed_by(key: str, most: int) -> object:
    extra = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]}
    return Field(max_length=most, json_schema_extra=dict(extra))  # type: ignore[arg-type]


Checks = Annotated[list[Check], _keyed_by("name", MAX_CHECKS)]


class Hook(Input):
    """A Job that the operator makes from a CronJob's template, and waits for."""

    job: NamespacedName
    """A suspended CronJob in the workload cluster, as namespace/name. Its annotation
    nodepoolset.dev/sets must name this set."""
    timeout: PositiveDuration | None = None
    """A Job that runs longer than this has failed. Defaults to 10m."""
    on_failure: Literal["Block", "Continue"] | None = None
    """Block, the default, runs the Job again with backoff until it succeeds. Continue records a
    warning and goes on."""


class DrainHook(Hook):
    """A Job that the operator makes from a CronJob's template, and waits for."""

    undo: NamespacedName | None = None
    """A CronJob, as namespace/name, whose Job runs if the drain is undone."""


class HookPoint(StrEnum):
    BEFORE_POOL = "beforePool"
    BEFORE_DRAIN = "beforeDrain"
    AFTER_DRAIN = "afterDrain"
    AFTER_READY = "afterReady"
    AFTER_POOL = "afterPool"
    UNDO = "undo"


_HookList = Annotated[list[Hook], _keyed_by("job", MAX_HOOKS)]


class Hooks(Input):
    """Jobs that run at five points of a rollout. Those of one point run one after another."""

    before_pool: _HookList | None = None
    """Before the first node of the pool is replaced."""
    before_drain: Annotated[list[DrainHook], _keyed_by("job", MAX_HOOKS)] | None = None
    """Before a node is cordoned."""
    after_drain: _HookList | None = None
    """Once a node's pods have left, and before its machine is removed."""
    after_ready: _HookList | None = None
    """On each new node. It takes no other pods until they have passed."""
    after_pool: _HookList | None = None
    """After the pool's last node and its bake."""

    def at(self, point: HookPoint) -> list[Hook]:
        if point is HookPoint.UNDO:
            drains = self.before_drain or ()
            return [hook.model_copy(update={"job": hook.undo}) for hook in drains if hook.undo]
        return getattr(self, point.name.lower()) or []

    def cron_jobs(self) -> Iterator[tuple[HookPoint, str]]:
        return ((point, hook.job) for point in HookPoint for hook in self.at(point))
