"""The SurgeQuota, and the record that a set keeps of its share."""

from typing import Annotated, Any

from pydantic import Field

from nodepoolset.api import names
from nodepoolset.api.base import Input, Model, Rule
from nodepoolset.api.crd import Column, custom_resource_definition
from nodepoolset.api.values import AS_SET, Namespace, Quantity, Timestamp

MACHINES = "machines"
PLAIN_RESOURCES = (MACHINES, "cpu", "memory", "ephemeral-storage", "pods")
RESOURCE = f"{'|'.join(PLAIN_RESOURCES)}|hugepages-.+|.+/.+"
"""A limit that no Node matches would bound nothing."""


class PoolShare(Model):
    """What one pool has reserved, and what it waits for."""

    pool: str
    """The pool's name."""
    size: dict[str, int]
    """What each machine takes of the quota's resources."""
    replicas: int
    """The pool's size without its extra machines."""
    machines: int = 0
    """How many extra machines are reserved."""
    wants: int = 0
    """How many more it waits for."""
    at_once: bool | None = None
    """True if it needs all of those together."""
    since: Timestamp | None = None
    """Since when it has waited. The earliest is served first."""
    stalled: bool | None = None
    """True if the pool is Stuck, paused or dropped, and so will not release its machines soon."""
    outside_window: bool | None = None
    """True if the pool keeps its machines until its next maintenance window."""


class Shares(Model):
    serial: int
    """It rises with each change, so that an older record never replaces a newer one."""
    pools: list[PoolShare] = Field(default_factory=list)
    """The pools that hold a part of the quota, or wait for one."""


class SetShares(Shares):
    """The set's share of its SurgeQuota. It is stored here first, and then copied there."""

    name: str
    """The SurgeQuota."""


class Holder(Shares):
    """One set's record, plus the machines that were granted to it since."""

    set: str
    """As namespace/name."""


class QuotaSummary(Model):
    """The columns of kubectl get."""

    used: str = ""
    """Each resource's use and limit."""
    holders: str = ""
    """The first sets that have reserved machines."""
    waiting: int = 0
    """How many sets wait."""


class QuotaStatus(Model):
    """The operators' shared ledger. Do not edit it."""

    grants_from: Timestamp | None = None
    """Nothing is granted before this, so that every set can first report what it already has."""
    used: dict[str, int] = Field(default_factory=dict)
    """What is reserved of each resource."""
    summary: QuotaSummary = Field(default_factory=QuotaSummary)
    holders: list[Holder] = Field(default_factory=list)
    """The sets that hold a part of the quota, or wait for one."""


class QuotaSpec(Input):
    """What the rollouts of several sets may add together."""

    limits: Annotated[
        dict[str, Quantity],
        Field(min_length=1, max_length=16),
        Rule(
            f"each key must be {', '.join(PLAIN_RESOURCES)} or a name such as nvidia.com/gpu",
            cel=f"self.all(key, key.matches('^({RESOURCE})$'))",
        ),
        Rule(
            "each limit must be 0 or more",
            cel="self.all(key, type(self[key]) != int || self[key] >= 0)",
        ),
    ]
    """By resource: machines, or any in a Node's capacity, such as cpu or nvidia.com/gpu."""
    namespaces: Annotated[list[Namespace], Field(min_length=1, max_length=1000), AS_SET]
    """The namespaces whose sets may draw on it."""


class QuotaMetadata(Model):
    name: str
    resource_version: str = ""


class SurgeQuota(Model):
    """A limit on the extra machines that the rollouts of many NodePoolSets have at one time."""

    metadata: QuotaMetadata
    spec: QuotaSpec
    status: QuotaStatus = Field(default_factory=QuotaStatus)


def definition() -> dict[str, Any]:
    return custom_resource_definition(
        SurgeQuota,
        plural=names.QUOTA_PLURAL,
        scope="Cluster",
        columns=[
            Column("Used", ".status.summary.used"),
            Column("Holders", ".status.summary.holders"),
            Column("Waiting", ".status.summary.waiting", "integer"),
        ],
    )
