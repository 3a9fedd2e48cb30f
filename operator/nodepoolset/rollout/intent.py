"""A pool's spec with everything inherited filled in, and the checks that need the whole spec."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from nodepoolset.api import names
from nodepoolset.api.spec import DeletionPolicy, NodePool, Spec
from nodepoolset.api.strategy import ReadinessGate
from nodepoolset.api.values import count_of, is_zero, seconds
from nodepoolset.rollout.provider import Template
from nodepoolset.rollout.revision import revision_of
from nodepoolset.rollout.workload import NO_EXECUTE, Taint

_RESERVED_LABELS = (names.HOSTNAME_LABEL, names.ZONE_LABEL, names.INSTANCE_TYPE_LABEL)
_RESERVED_TAINT_PREFIXES = (f"{names.GROUP}/", "node.kubernetes.io/")
_MAX_LABEL_KEY = 317


@dataclass(frozen=True, slots=True, kw_only=True)
class PoolIntent:
    name: str
    replicas: int
    zones: tuple[str, ...]
    labels: Mapping[str, str]
    taints: frozenset[Taint]
    template: Template
    revision: str
    own_deletion_policy: DeletionPolicy | None
    depends_on: tuple[str, ...]
    max_surge: int
    max_unavailable: int
    min_ready_time: float
    gates: tuple[ReadinessGate, ...]

    @property
    def evicting_taints(self) -> frozenset[Taint]:
        return frozenset(taint for taint in self.taints if taint.effect == NO_EXECUTE)


def resolve(spec: Spec, pool: NodePool) -> PoolIntent:
    strategy = spec.strategy_of(pool)
    surge, unavailable = strategy.amounts()
    max_surge = count_of(surge, pool.replicas, round_up=True)
    max_unavailable = count_of(unavailable, pool.replicas, round_up=False)
    if spec.node_pool_update_policy.max_total_surge == 0:
        max_surge = 0
    if max_surge == 0 and not is_zero(unavailable):
        max_unavailable = max(max_unavailable, 1)  # 10% of three nodes must still allow one
    template = Template(
        version=pool.version or spec.version or None,
        machine_type=pool.machine_type or None,
        image=pool.image or None,
        boot_disk_size_gb=pool.boot_disk_size_gb,
        config=pool.config or {},
    )
    return PoolIntent(
        name=pool.name,
        replicas=pool.replicas,
        zones=tuple(sorted(pool.zones or ())),
        labels=pool.labels or {},
        taints=frozenset(Taint(t.key, t.value or "", t.effect) for t in pool.taints or ()),
        template=template,
        revision=revision_of(template, [spec.rollout_token, pool.rollout_token]),
        own_deletion_policy=pool.deletion_policy,
        depends_on=tuple(pool.depends_on or ()),
        max_surge=max_surge,
        max_unavailable=max_unavailable,
        min_ready_time=seconds(strategy.min_ready_time or "0"),
        gates=tuple(strategy.readiness_gates or ()),
    )


def mistakes_in(spec: Spec) -> Iterator[str]:
    """What the API server cannot check. Each line names the field and the mend."""
    earlier: set[str] = set()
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
    for taint in pool.taints or ():
        if taint.key.startswith(_RESERVED_TAINT_PREFIXES):
            yield f"taints: {taint.key} is set by the operator or Kubernetes; use another key"
    _, unavailable = spec.strategy_of(pool).amounts()
    if spec.node_pool_update_policy.max_total_surge == 0 and is_zero(unavailable):
        yield (
            "updateStrategy.rollingUpdate.maxUnavailable: must be 1 or more when maxTotalSurge "
            "is 0, or no node could ever be replaced"
        )
