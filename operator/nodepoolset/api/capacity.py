"""Where a pool's machines come from, and who decides how many there are."""

from typing import Annotated, Literal

from pydantic import Field

from nodepoolset.api.base import Input, Rule
from nodepoolset.api.values import AS_SET, DNS_LABEL, Duration

MAX_REPLICAS = 5000

Size = Annotated[int, Field(ge=0, le=MAX_REPLICAS)]
_Name = Annotated[str, Field(max_length=63, pattern=f"^{DNS_LABEL}$")]


class CompactPlacement(Input):
    """Puts the machines close together, in one zone. The pool then rolls old node first, unless
    its strategy says otherwise."""

    type: Literal["Compact"]
    """Compact is the only type."""
    policy_name: _Name | None = None
    """A placement policy that exists at the provider. Pools that share it share its limit."""


class Reservation(Input):
    """Which reserved capacity the machines use."""

    affinity: Literal["Specific", "Any", "None"]
    """Specific uses only the named reservation, Any whichever matches, and None none."""
    name: _Name | None = None
    """The reservation, with Specific."""
    project: _Name | None = None
    """The project that shares the reservation, if it is another."""


NAMED_IF_SPECIFIC = Rule(
    "affinity Specific needs a name, and only Specific takes a name or a project",
    cel="self.affinity == 'Specific' ? has(self.name) : !has(self.name) && !has(self.project)",
    holds=lambda r: r.name if r.affinity == "Specific" else not r.name and not r.project,
)


class Autoscaling(Input):
    """Bounds for the provider's autoscaler, over all zones. With onDemand, for each group."""

    min_replicas: Size = 0
    """The fewest nodes."""
    max_replicas: Annotated[Size, Field(ge=1)]
    """The most nodes, besides surge."""


MIN_WITHIN_MAX = Rule(
    "minReplicas must be at most maxReplicas",
    cel="self.minReplicas <= self.maxReplicas",
    holds=lambda bounds: bounds.min_replicas <= bounds.max_replicas,
)


class OnDemand(Input):
    """Makes this entry a template. Unschedulable Pods that select
    cloud.google.com/gke-placement-group get one compact group per value."""

    namespaces: Annotated[list[_Name], Field(min_length=1, max_length=64), AS_SET]
    """The workload cluster's namespaces whose Pods may ask."""
    max_groups: Annotated[int, Field(ge=1, le=50)] = 4
    """The most groups at once."""
    idle_timeout: Duration = "10m"
    """A group that no Pod has selected for this long is drained and removed."""
