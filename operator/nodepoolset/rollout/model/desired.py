"""A pool's spec with everything inherited filled in."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.api import spec as api
from nodepoolset.api.capacity import OnDemand
from nodepoolset.api.gates import Check, Hooks
from nodepoolset.api.in_place import IN_PLACE
from nodepoolset.api.names import entry_of
from nodepoolset.api.rollouts import PoolTemplate, Rollback
from nodepoolset.api.spec import Adoption, DeletionPolicy, NodePool, Spec
from nodepoolset.api.strategy import BlueGreen, DrainSettings, ReadinessGate, UpdateStrategy
from nodepoolset.api.values import count_of, is_zero, seconds
from nodepoolset.rollout.model.in_place import InPlaceRules, in_place_rules
from nodepoolset.rollout.model.provider import Bounds, Template
from nodepoolset.rollout.model.templates import for_provider, revision_for, template_in
from nodepoolset.rollout.model.workload import AFTER_READY, NO_EXECUTE, Taint

# The cluster autoscaler's convention for taints that an agent removes.
STARTUP_TAINT_PREFIX = "startup-taint.cluster-autoscaler.kubernetes.io/"
_DEFAULT_DRAIN = DrainSettings()
NO_HOOKS = Hooks()
ANY_SIZE = Bounds(0, sys.maxsize)


@dataclass(frozen=True, slots=True, kw_only=True)
class DrainRules:
    """`DrainSettings` with the defaults filled in, and durations in seconds."""

    discard_local_volumes: bool
    wait_for_jobs: float
    protect_without_pdb: float
    stop_daemon_pods: bool
    remove_after: float
    surge_single_replicas: bool


class SpareRules(NamedTuple):
    """`SpareCapacity` with the defaults filled in."""

    unavailable: int | str
    max_utilization: float


@dataclass(frozen=True, slots=True, kw_only=True)
class DesiredPool:
    name: str
    """For a group made on demand: its entry's name, a slash, and the value that Pods select."""
    replicas: int
    limits: Bounds | None
    on_demand: OnDemand | None
    zones: tuple[str, ...]
    labels: Mapping[str, str]
    taints: frozenset[Taint]
    startup_taints: frozenset[Taint]
    template: Template
    stored_template: PoolTemplate
    """The same, with its tokens, as history stores it."""
    revision: str
    rolled_back: bool
    """A rollback has put an earlier template in place of the spec's."""
    own_deletion_policy: DeletionPolicy | None
    keeps_local_volumes: bool
    """The pool itself says so, whatever the policy's default."""
    depends_on: tuple[str, ...]
    adopt: tuple[Adoption, ...]
    existing: tuple[str, ...]
    strategy: str
    """updateStrategy.type"""
    surge: int | str
    unavailable: int | str
    spare: SpareRules | None
    in_place: InPlaceRules | None
    soak: float
    min_ready_time: float
    gates: tuple[ReadinessGate, ...]
    drain: DrainRules
    progress_deadline: float
    needs_approval: bool
    bake: float
    checks: tuple[Check, ...]
    hooks: Hooks
    own_drain_hooks: Hooks | None
    """Those that the pool itself lists."""
    max_node_age: float | None
    repair_after: float | None

    @property
    def entry(self) -> str:
        """The name in spec.nodePools."""
        return entry_of(self.name)

    @property
    def is_template(self) -> bool:
        return self.on_demand is not None and self.name == self.entry

    @property
    def bounds(self) -> Bounds | None:
        """For the provider's autoscaler. The operator itself grows groups made on demand."""
        return None if self.on_demand else self.limits

    @property
    def max_surge(self) -> int:
        return count_of(self.surge, self.replicas, round_up=True)

    @property
    def max_unavailable(self) -> int:
        count = count_of(self.unavailable, self.replicas, round_up=False)
        # With no surge, 10% of three nodes must still allow one.
        return max(count, self.max_surge == 0 and not is_zero(self.unavailable))

    @property
    def evicting_taints(self) -> frozenset[Taint]:
        return frozenset(taint for taint in self.taints if taint.effect == NO_EXECUTE)

    def labels_for(self, set_name: str, revision: str) -> dict[str, str]:
        """The labels of a group, and of its nodes."""
        return {
            **self.labels,
            names.SET_LABEL: set_name,
            names.POOL_LABEL: self.entry,
            names.REVISION_LABEL: revision,
        }

    def fallback_taints(self, present: frozenset[Taint], wanted: set[Taint]) -> set[Taint]:
        """The taints to keep because the spec has changed their effect to NoExecute.

        NoExecute is never put on a running node, which would otherwise be left with no taint.
        """
        keys = {taint.key for taint in self.evicting_taints - present}
        slots = {taint.slot for taint in wanted}
        return {taint for taint in present if taint.key in keys and taint.slot not in slots}


def resolve(spec: Spec, pool: NodePool, rollback: Rollback | None = None) -> DesiredPool:
    strategy, scaling = spec.strategy_of(pool), pool.autoscaling
    template = template_in(spec, pool, rollback)
    revision, hooks = revision_for(template), strategy.hooks or NO_HOOKS
    surge, unavailable = strategy.amounts(compact=template.placement is not None)
    limits = Bounds(scaling.min_replicas, scaling.max_replicas) if scaling else None
    if pool.existing and pool.replicas is None:
        limits = ANY_SIZE
    replicas = pool.replicas or 0
    own_drain = pool.update_strategy.drain if pool.update_strategy else None
    listed = _taints(pool.taints)
    startup = {taint for taint in listed if taint.key.startswith(STARTUP_TAINT_PREFIX)}
    policy = spec.node_pool_update_policy
    total_surge = policy.max_total_surge
    return DesiredPool(
        name=pool.name,
        replicas=0 if pool.on_demand else limits.clamp(replicas) if limits else replicas,
        limits=limits,
        on_demand=pool.on_demand,
        zones=tuple(sorted(pool.zones or ())),
        labels=pool.labels or {},
        taints=listed - startup,
        startup_taints=_taints(pool.startup_taints)
        | startup
        | ({AFTER_READY} if hooks.after_ready else set()),
        template=for_provider(template),
        stored_template=template,
        revision=revision,
        rolled_back=rollback is not None and revision != revision_for(template_in(spec, pool)),
        own_deletion_policy=pool.deletion_policy,
        keeps_local_volumes=own_drain is not None and own_drain.local_volumes == "Block",
        depends_on=tuple(pool.depends_on or ()),
        adopt=tuple(pool.adopt or ()),
        existing=tuple(sorted(pool.existing or ())),
        strategy=strategy.type_name,
        surge=0 if total_surge is not None and is_zero(total_surge) else surge,
        unavailable=unavailable,
        spare=_spare_rules(strategy),
        in_place=in_place_rules(pool, strategy.in_place) if strategy.type == IN_PLACE else None,
        soak=seconds((strategy.blue_green or BlueGreen()).soak or "1h"),
        min_ready_time=seconds(strategy.min_ready_time or "0"),
        gates=tuple(strategy.readiness_gates or ()),
        drain=drain_rules(strategy.drain),
        progress_deadline=seconds(strategy.progress_deadline or policy.progress_deadline),
        needs_approval=strategy.approval == "Manual",
        bake=seconds(strategy.bake or "0"),
        checks=tuple(strategy.checks or ()),
        hooks=hooks,
        own_drain_hooks=_own_drain_hooks(pool),
        max_node_age=seconds(pool.max_node_age) if pool.max_node_age else None,
        repair_after=seconds(pool.repair_after) if pool.repair_after else None,
    )


def _spare_rules(strategy: UpdateStrategy) -> SpareRules | None:
    given = strategy.rolling_update.spare_capacity if strategy.rolling_update else None
    if given is None or strategy.type_name != "RollingUpdate":
        return None
    unavailable = "33%" if given.max_unavailable is None else given.max_unavailable
    percent = int((given.max_utilization or "85%").removesuffix("%"))
    return None if is_zero(unavailable) else SpareRules(unavailable, percent / 100)


def _own_drain_hooks(pool: NodePool) -> Hooks | None:
    own = pool.update_strategy.hooks if pool.update_strategy else None
    if own is None or (own.before_drain is None and own.after_drain is None):
        return None
    return Hooks(before_drain=own.before_drain, after_drain=own.after_drain)


def drain_rules(given: DrainSettings | None) -> DrainRules:
    given = given or _DEFAULT_DRAIN
    return DrainRules(
        discard_local_volumes=given.local_volumes == "Discard",
        wait_for_jobs=seconds(given.wait_for_jobs or "1h"),
        protect_without_pdb=seconds(given.protect_without_pdb or "5m"),
        stop_daemon_pods=bool(given.stop_daemon_pods),
        remove_after=seconds(given.remove_after or "0"),
        surge_single_replicas=bool(given.surge_single_replicas),
    )


def _taints(given: list[api.Taint] | None) -> frozenset[Taint]:
    return frozenset(Taint(each.key, each.value or "", each.effect) for each in given or ())
