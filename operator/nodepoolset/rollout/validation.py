"""The mistakes in a spec that the API server cannot see. Each names the field and the fix."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from nodepoolset.api import names
from nodepoolset.api.gates import HookPoint
from nodepoolset.api.spec import DeletionPolicy, NodePool, Spec
from nodepoolset.api.strategy import UpdateStrategy
from nodepoolset.rollout.model.provider import PlacementRules
from nodepoolset.rollout.model.text import listed, named, quoted
from nodepoolset.rollout.model.windows import mistakes_in_window
from nodepoolset.rollout.strategy.registry import STRATEGIES

_RESERVED_LABELS = (names.HOSTNAME_LABEL, names.ZONE_LABEL, names.INSTANCE_TYPE_LABEL)
_RESERVED_TAINT_PREFIXES = (f"{names.GROUP}/", "node.kubernetes.io/", names.AFTER_READY_TAINT)
_MAX_LABEL_KEY = 317
_NOT_WITH_EXISTING = (
    *("version", "machineType", "image", "bootDiskSizeGB", "placement", "reservation", "config"),
    *("rolloutToken", "zones", "autoscaling", "onDemand", "adopt"),
)
_T = TypeVar("_T")


def mistakes_in_windows(spec: Spec) -> Iterator[str]:
    for index, window in enumerate(spec.node_pool_update_policy.maintenance_windows or ()):
        for mistake in mistakes_in_window(window):
            yield f"spec.nodePoolUpdatePolicy.maintenanceWindows[{index}].{mistake}"


def mistakes_in(spec: Spec) -> Iterator[str]:
    yield from mistakes_in_windows(spec)
    for mistake in _mistakes_in_gates(spec.node_pool_update_policy.update_strategy):
        yield f"spec.nodePoolUpdatePolicy.{mistake}"
    earlier: set[str] = set()
    for name in _repeated(entry.name for pool in spec.node_pools for entry in pool.adopt or ()):
        yield f"spec.nodePools: {name} is in adopt more than once; keep one entry"
    for name in _repeated(group for pool in spec.node_pools for group in pool.existing or ()):
        yield f"spec.nodePools: {quoted(name, 80)} is in existing more than once; keep one entry"
    if all(pool.existing for pool in spec.node_pools) and spec.node_pools:
        for field in sorted(spec.to_wire().keys() & {"version", "rolloutToken"}):
            yield f"spec.{field}: has no effect on pools with existing; remove it"
    for index, pool in enumerate(spec.node_pools):
        for mistake in _mistakes_in_pool(spec, pool, earlier):
            yield f"spec.nodePools[{index}].{mistake}"
        earlier.add(pool.name)


def _mistakes_in_pool(spec: Spec, pool: NodePool, earlier: set[str]) -> Iterator[str]:
    for name in pool.depends_on or ():
        if name not in earlier:
            yield f"dependsOn: no pool {name} comes before {pool.name}; list it earlier or drop it"
    for key in pool.labels or {}:
        if key.startswith(f"{names.GROUP}/") or key in _RESERVED_LABELS:
            yield f"labels: {key} is set by the operator or the provider; use another key"
        if len(key) > _MAX_LABEL_KEY:
            yield f"labels: a key is longer than {_MAX_LABEL_KEY} characters; shorten it"
    permanent = {taint.key for taint in pool.taints or ()}
    for taint in pool.startup_taints or ():
        if taint.key in permanent:
            yield f"startupTaints: {taint.key} is in taints too; keep it in one of the two lists"
        if taint.key.startswith(_RESERVED_TAINT_PREFIXES):
            yield f"startupTaints: {taint.key} is reserved; use another key"
    for taint in pool.taints or ():
        if taint.key.startswith(_RESERVED_TAINT_PREFIXES):
            yield f"taints: {taint.key} is set by the operator or Kubernetes; use another key"
    if pool.adopt and pool.on_demand:
        yield "adopt: an entry with onDemand has no machines of its own; adopt in another pool"
    if pool.existing:
        yield from _mistakes_with_existing(spec, pool)
    yield from _mistakes_in_gates(pool.update_strategy)
    yield from STRATEGIES[spec.strategy_of(pool).type_name].mistakes_in(spec, pool)


def _mistakes_with_existing(spec: Spec, pool: NodePool) -> Iterator[str]:
    for field in filter(pool.to_wire().__contains__, _NOT_WITH_EXISTING):
        yield f"{field}: the owner of the groups in existing decides that; remove it"
    if (pool.deletion_policy or spec.deletion_policy) is DeletionPolicy.DELETE:
        yield "deletionPolicy: the groups in existing are never deleted; set it to Orphan here"


def _mistakes_in_gates(strategy: UpdateStrategy | None) -> Iterator[str]:
    checks = strategy.checks or [] if strategy else []
    for name in _repeated(check.name for check in checks):
        yield f"updateStrategy.checks: two checks are named {name}; give each its own name"
    for index, query in enumerate(check.prometheus for check in checks):
        if query.min and query.max and float(query.min) > float(query.max):
            yield f"updateStrategy.checks[{index}].prometheus.min: is above max; swap the two"
    hooks = strategy.hooks.cron_jobs() if strategy and strategy.hooks else ()
    for point, job in _repeated(each for each in hooks if each[0] is not HookPoint.UNDO):
        yield f"updateStrategy.hooks.{point}: {job} is listed twice; keep one entry"


def mistakes_in_after(spec: Spec, name: str, namespace: str) -> Iterator[str]:
    """Those that show without the other sets."""
    keys = [each.key_from(namespace) for each in spec.after or ()]
    for index, key in enumerate(keys):
        if key == f"{namespace}/{name}":
            yield f"spec.after[{index}]: a set cannot roll after itself; remove the entry"
        elif (first := keys.index(key)) < index:
            yield (
                f"spec.after[{index}]: {key.removeprefix('/')} is in spec.after[{first}] too; "
                "keep one entry"
            )


def cycles_in(after: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Each set of a cycle is after the next one, and the last is after the first."""
    left, cycles = {key: list(leaders) for key, leaders in sorted(after.items())}, []
    while True:
        try:
            TopologicalSorter(left).prepare()
        except CycleError as error:
            cycle = error.args[1][:0:-1]
            first = cycle.index(min(cycle))
            cycles.append(cycle[first:] + cycle[:first])
            left[cycle[-1]] = [key for key in left[cycle[-1]] if key != cycle[0]]
        else:
            return sorted(cycles)


def cycle_in_words(cycle: Sequence[str]) -> str:
    chain = quoted(" after ".join([*cycle, cycle[0]]), 400)
    return f"the sets wait for each other ({chain}); remove one of these entries"


def _repeated(items: Iterable[_T]) -> list[_T]:
    return [item for item, count in Counter(items).items() if count > 1]


def mistakes_in_placement(spec: Spec, rules: PlacementRules) -> Iterator[str]:
    sharing = defaultdict[object, list[tuple[int, NodePool]]](list)
    for index, pool in enumerate(spec.node_pools):
        if not pool.compact:
            continue
        family = (pool.machine_type or rules.default_machine_type).partition("-")[0].lower()
        if family not in rules.families:
            yield (
                f"spec.nodePools[{index}].machineType: compact placement does not support the "
                f"machine family {family}; use one of {listed(sorted(rules.families), 30)}"
            )
        sharing[pool.policy_name or index].append((index, pool))
    for policy, pools in sharing.items():
        shared = isinstance(policy, str)
        total = sum(
            pool.largest * (pool.on_demand.max_groups if pool.on_demand and shared else 1)
            for _, pool in pools
        )
        if total > rules.machines_per_policy:
            yield (
                f"spec.nodePools[{pools[-1][0]}].placement: a placement policy holds at most "
                f"{rules.machines_per_policy} machines, and {total} could be in the one of "
                f"{named('pool', [pool.name for _, pool in pools])}; lower replicas, "
                "autoscaling.maxReplicas or onDemand.maxGroups, or use more policies"
            )
