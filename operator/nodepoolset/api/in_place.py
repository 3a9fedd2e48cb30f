"""The settings of the strategy InPlace, and the record of one node's update."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from nodepoolset.api.base import Input, Model, Rule
from nodepoolset.api.values import (
    Amount,
    LabelKey,
    LabelValue,
    NamespacedName,
    PositiveDuration,
    Timestamp,
    is_zero,
)

IN_PLACE = "InPlace"
SELECTOR_KEY = "selector"
"""The key in a pool's `config`."""


class InPlace(Input):
    """Settings for the type InPlace, which drains a node and runs a Job on it."""

    job: NamespacedName | None = None
    """A suspended CronJob in the workload cluster, as namespace/name, whose Job updates one node.
    Its annotation nodepoolset.dev/sets must name this set. Required."""
    expect: Literal["Ready", "Reboot"] | None = None
    """With Ready, the default, the Job must succeed. With Reboot, the node's boot ID must change,
    whatever becomes of the Job. The node must then be Ready."""
    max_unavailable: (
        Annotated[
            Amount,
            Rule(
                "must be 1 or more, or no node could ever be updated",
                cel="type(self) == int ? self != 0 : self != '0' && self != '0%'",
                holds=lambda value: not is_zero(value),
            ),
        ]
        | None
    ) = None
    """Nodes that may be out of service at once, failed ones included: a number, or a percentage of
    the pool, rounded down to at least 1. Defaults to 1."""
    timeout: PositiveDuration | None = None
    """How long a node may take from the creation of its Job until it is verified. Defaults to
    30m."""


class LabelRequirement(Input):
    key: LabelKey
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: list[LabelValue] = Field(default_factory=list, max_length=1000)


class LabelSelector(Input):
    """As in a Deployment."""

    match_labels: dict[LabelKey, LabelValue] = Field(default_factory=dict, max_length=64)
    match_expressions: list[LabelRequirement] = Field(default_factory=list, max_length=64)


class UpdateAttempt(Model):
    """One run of the update Job. The node's marks hold it too, from before the Job is created."""

    token: str
    """It gives the Job's name."""
    job: str
    """The CronJob, as namespace/name."""
    revision: str
    """What the node runs afterwards."""
    version: str | None = None
    """What the kubelet must report afterwards."""
    image: str | None = None
    """For the Job's environment."""
    boot_id: str | None = Field(None, alias="bootID")
    """With expect: Reboot, the boot ID that has to change."""
    timeout: float
    """The seconds that it may take."""


class UpdateState(StrEnum):
    CREATING = "Creating"
    RUNNING = "Running"
    REBOOTING = "Rebooting"
    VERIFYING = "Verifying"
    FAILED = "Failed"


class Update(Model):
    """The update of a node in place."""

    attempt: UpdateAttempt
    state: UpdateState
    """Creating and Running are about the Job. In Rebooting the Job has ended, and the boot ID has
    not changed yet. Failed needs a retry."""
    began: Timestamp
    """When the timeout started."""
    since: Timestamp
    """When it entered that state."""
    failure: str | None = None
    """How the Job failed. In Rebooting, the reboot may be the cause."""
    missing_since: Timestamp | None = None
    """Since when the Node has been deleted."""
