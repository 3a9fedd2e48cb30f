"""The spec of a NodePoolSet."""

import re
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from nodepoolset.api.after import After
from nodepoolset.api.base import Input, Rule
from nodepoolset.api.capacity import (
    MIN_WITHIN_MAX,
    NAMED_IF_SPECIFIC,
    Autoscaling,
    CompactPlacement,
    OnDemand,
    Reservation,
    Size,
)
from nodepoolset.api.strategy import UpdatePolicy, UpdateStrategy
from nodepoolset.api.values import (
    AS_SET,
    LONG_PREFIX,
    MAX_KEY_PREFIX,
    QUALIFIED_NAME,
    QUALIFIED_NAME_HINT,
    FreeForm,
    LabelKey,
    LabelValue,
    ObjectName,
    PoolName,
    PositiveDuration,
    SecretKey,
    Zone,
    is_zero,
)

MAX_POOLS = 200
DEFAULT_HISTORY_LIMIT = 10

Text = Annotated[str, Field(max_length=512)]
GroupName = Annotated[str, Field(min_length=1, max_length=255)]


class DeletionPolicy(StrEnum):
    ORPHAN = "Orphan"
    DELETE = "Delete"


class Taint(Input):
    """A taint on every node of the pool."""

    key: LabelKey
    """The taint's key."""
    value: LabelValue | None = None
    """The taint's value."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
    """What happens to pods that do not tolerate the taint."""


TaintList = Annotated[
    list[Taint],
    Field(
        max_length=32,
        json_schema_extra={
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["key", "effect"],
        },
    ),
]


class Adoption(Input):
    """A pool that the provider already has."""

    name: ObjectName
    """The provider's name for it."""
    replace: bool = False
    """Whether to take it over although it differs from the spec, and replace what differs."""


class NodePool(Input):
    """Identical machines. A change to version, machineType, image, bootDiskSizeGB, placement,
    reservation, config or rolloutToken is a new revision, and replaces the nodes."""

    name: PoolName
    """Unique in the set. Nodes carry it in the label nodepoolset.dev/pool. A new name is a new
    pool."""
    replicas: Size | None = None
    """The number of nodes, over all zones. With autoscaling it is optional, and only the size that
    the pool starts at. A pool of the backend nodes has none. Without it, a pool with existing keeps
    the size that its groups have."""
    autoscaling: Annotated[Autoscaling, MIN_WITHIN_MAX] | None = None
    on_demand: OnDemand | None = None
    zones: Annotated[list[Zone], Field(max_length=16), AS_SET] | None = None
    """The zones to spread the nodes over. Dropping one drains it. By default the nodes stay in
    the zones they are in, and a new pool uses the backend's."""
    labels: (
        Annotated[
            dict[str, LabelValue],
            Field(max_length=64),
            Rule(
                f"each key must be {QUALIFIED_NAME_HINT}",
                cel=f"self.all(key, key.matches('^{QUALIFIED_NAME}$'))",
                holds=lambda labels: all(re.fullmatch(QUALIFIED_NAME, key) for key in labels),
            ),
            Rule(
                LONG_PREFIX,
                cel=f"self.all(key, key.indexOf('/') <= {MAX_KEY_PREFIX})",
                holds=lambda labels: all(key.find("/") <= MAX_KEY_PREFIX for key in labels),
            ),
        ]
        | None
    ) = None
    """Labels on every node. Changed in place."""
    taints: TaintList | None = None
    """Taints on every node. Changed in place, except that a new NoExecute taint replaces the
    nodes: put on a running node, it would evict pods without regard to their PDBs."""
    startup_taints: TaintList | None = None
    """Taints that a new node starts with and that an agent on it removes. The node is not
    available while it has one. The operator never puts them on a running node, or removes them."""
    version: Text | None = None
    """The Kubernetes version of the nodes. Defaults to spec.version."""
    machine_type: Text | None = None
    """The provider's name for the machine size. Defaults to the backend's."""
    image: Text | None = None
    """The provider's name for the node image. Defaults to the backend's."""
    boot_disk_size_gb: Annotated[int, Field(ge=1, le=65536)] | None = Field(
        None, alias="bootDiskSizeGB"
    )
    """The size of the boot disk. Defaults to the backend's."""
    placement: CompactPlacement | None = None
    reservation: Annotated[Reservation, NAMED_IF_SPECIFIC] | None = None
    config: FreeForm | None = None
    """Settings that only this backend knows. The operator checks them."""
    rollout_token: Text | None = None
    """Any new value replaces every node of this pool."""
    max_node_age: PositiveDuration | None = None
    """A node that is older than this is replaced, in a maintenance window if there are any."""
    repair_after: PositiveDuration | None = None
    """A node that has been NotReady this long is replaced, one at a time, unless more than a third
    of the pool is unhealthy."""
    deletion_policy: DeletionPolicy | None = None
    """What happens to the machines when the pool is dropped or the set is deleted. Defaults to
    spec.deletionPolicy."""
    depends_on: Annotated[list[PoolName], Field(max_length=16), AS_SET] | None = None
    """Pools earlier in the list that must be Ready or Skipped before this one starts."""
    adopt: Annotated[list[Adoption], Field(max_length=16)] | None = None
    """Provider pools to take over. One that matches the template keeps its nodes. An entry that
    has been used has no further effect."""
    existing: Annotated[list[GroupName], Field(min_length=1, max_length=16), AS_SET] | None = None
    """Provider groups that someone else defines. The operator never creates, renames or deletes
    them. It replaces the machines that the provider would build differently now, so the pool has
    no template fields. No two of the groups may share a zone."""
    update_strategy: UpdateStrategy | None = None
    """How this pool's nodes are replaced. Fields left out come from
    spec.nodePoolUpdatePolicy.updateStrategy."""

    @property
    def compact(self) -> bool:
        return bool(self.placement or self.on_demand)

    @property
    def has_size(self) -> bool:
        return self.replicas is not None or bool(self.autoscaling or self.existing)

    @property
    def policy_name(self) -> str | None:
        return self.placement.policy_name if self.placement else None

    @property
    def largest(self) -> int:
        return self.autoscaling.max_replicas if self.autoscaling else self.replicas or 0


_NEEDS_REPLICAS = "replicas is required, unless the pool has autoscaling, existing or a selector"
CheckedPool = Annotated[
    NodePool,
    Rule(
        _NEEDS_REPLICAS,
        cel="has(self.replicas) || has(self.autoscaling) || has(self.existing) || has(self.config)",
        holds=lambda pool: pool.has_size or pool.config is not None,
    ),
    Rule(
        "onDemand needs autoscaling.maxReplicas, the most nodes in each group",
        cel="!has(self.onDemand) || has(self.autoscaling)",
        holds=lambda pool: not pool.on_demand or pool.autoscaling,
    ),
    Rule(
        "compact placement needs a single zone; list only one in zones",
        cel="!has(self.placement) && !has(self.onDemand) || self.?zones.orValue([]).size() <= 1",
        holds=lambda pool: not pool.compact or len(pool.zones or ()) <= 1,
    ),
]


class CredentialsRef(Input):
    """The provider's credentials, for a backend that takes any. By default it uses the operator's
    own, where the namespace is trusted."""

    name: ObjectName
    """A Secret in the set's own namespace."""
    key: SecretKey = "key.json"
    """The key that holds them."""


class BackendRef(Input):
    """Who makes the machines."""

    name: Annotated[
        PoolName,
        Rule("cannot be changed; make a new NodePoolSet instead", cel="self == oldSelf"),
    ]
    """fake, aws, gke, cluster-api, hypershift, nodes or a plugin's. Cannot be changed."""
    credentials_secret_ref: CredentialsRef | None = None
    config: FreeForm | None = None
    """Settings that only this backend knows. The operator checks them."""


class KubeconfigRef(Input):
    """A kubeconfig for the cluster that the nodes join, with a token or a client certificate and
    all data inline. By default the backend finds the cluster."""

    name: ObjectName
    """A Secret in the set's own namespace."""
    key: SecretKey = "value"
    """The key that holds the kubeconfig."""


class Spec(Input):
    """The pools, and how to update them."""

    backend: BackendRef
    kubeconfig_secret_ref: KubeconfigRef | None = None
    version: Text | None = None
    """The default Kubernetes version of the pools. Quote it: YAML reads 1.30 as a number."""
    rollout_token: Text | None = None
    """Any new value replaces every node of every pool."""
    paused: bool = False
    """Stops evictions at once, undoes the operator's cordons and starts nothing new. The
    annotation nodepoolset.dev/paused: "true" does the same."""
    deletion_policy: DeletionPolicy = DeletionPolicy.ORPHAN
    """What happens to the machines of a dropped pool or a deleted set. Orphan leaves them
    running. Delete drains and removes them."""
    after: Annotated[list[After], Field(max_length=16)] | None = None
    """Sets that roll first. An update of a pool waits until each has finished the same change.
    Creation, growth, repair and a return to the previous template do not wait."""
    history_limit: Annotated[int, Field(ge=0, le=100)] | None = None
    """How many rollouts kubectl nps history keeps. One that is in use is always kept. Defaults to
    10."""
    node_pool_update_policy: UpdatePolicy = Field(default_factory=UpdatePolicy)
    node_pools: Annotated[
        list[CheckedPool],
        Field(max_length=MAX_POOLS),
        Rule(
            "two pools have the same name; give each its own",
            cel="[self.map(pool, pool.name)].all(names, "
            "names.all(name, names.indexOf(name) == names.lastIndexOf(name)))",
            holds=lambda pools: len({pool.name for pool in pools}) == len(pools),
        ),
    ]
    """The pools, in the order in which they are created and updated."""

    def strategy_of(self, pool: NodePool) -> UpdateStrategy:
        own, defaults = pool.update_strategy, self.node_pool_update_policy.update_strategy
        return own.over(defaults) if own and defaults else own or defaults or UpdateStrategy()

    @property
    def existing_groups(self) -> dict[str, str]:
        """The name of the pool that lists each group in `existing`."""
        return {group: pool.name for pool in self.node_pools for group in pool.existing or ()}

    def amounts_of(self, pool: NodePool) -> tuple[int | str, int | str]:
        return self.strategy_of(pool).amounts(compact=pool.compact)


def _inherited(path: str, default: str) -> str:
    path = f"?updateStrategy.{path}"
    return f"pool.{path}.orValue(self.?nodePoolUpdatePolicy.{path}.orValue({default}))"


_ZERO = "in [dyn(0), dyn('0'), dyn('0%')]"
_BLUE_GREEN = _inherited("?type", "''") + " == 'BlueGreen'"
_ROLLING = _inherited("?type", "'RollingUpdate'") + " == 'RollingUpdate'"
_UNAVAILABLE = "has(pool.placement) || has(pool.onDemand) ? 1 : 0"

CAN_ROLL = Rule(
    "a pool has both maxSurge and maxUnavailable 0, so its nodes could never be replaced; set one "
    "of them to 1 or more in updateStrategy.rollingUpdate (maxUnavailable defaults to 0)",
    cel=f"!self.nodePools.exists(pool, {_inherited('?rollingUpdate.?maxSurge', '1')} {_ZERO} "
    f"&& {_inherited('?rollingUpdate.?maxUnavailable', _UNAVAILABLE)} {_ZERO} "
    f"&& {_ROLLING})",
    holds=lambda spec: not any(all(map(is_zero, spec.amounts_of(p))) for p in spec.node_pools),
)
# A pool's own rule cannot see the backend, and so lets any pool with a config pass.
HAS_SIZES = Rule(
    _NEEDS_REPLICAS,
    cel="self.backend.name == 'nodes' || self.nodePools.all(pool, "
    "has(pool.replicas) || has(pool.autoscaling) || has(pool.existing) || !has(pool.config))",
    holds=lambda spec: spec.backend.name == "nodes" or all(p.has_size for p in spec.node_pools),
)
NO_BLUE_GREEN_IN_A_POLICY = Rule(
    "BlueGreen cannot be combined with placement.policyName; give that pool the type "
    "RollingUpdate, or drop the name",
    cel=f"!self.nodePools.exists(pool, pool.?placement.?policyName.hasValue() && {_BLUE_GREEN})",
    holds=lambda spec: (
        not any(
            pool.policy_name and spec.strategy_of(pool).type == "BlueGreen"
            for pool in spec.node_pools
        )
    ),
)
