"""What the rules share about nodes that are updated in place."""

import re
from dataclasses import dataclass

from nodepoolset.api.in_place import (
    SELECTOR_KEY,
    InPlace,
    LabelSelector,
    Update,
    UpdateAttempt,
)
from nodepoolset.api.spec import NodePool
from nodepoolset.api.values import seconds
from nodepoolset.rollout.model.jobs import job_name
from nodepoolset.rollout.model.selectors import Requirement, Selector, selector_of
from nodepoolset.rollout.model.workload import Node

JOB_POINT = "inPlace"
"""The value of the Job's hook label."""


@dataclass(frozen=True, slots=True, kw_only=True)
class InPlaceRules:
    """`InPlace` with the defaults filled in, and the pool's selector."""

    job: str
    reboots: bool
    timeout: float
    selector: Selector


def in_place_rules(pool: NodePool, given: InPlace | None) -> InPlaceRules:
    given = given or InPlace()
    return InPlaceRules(
        job=given.job or "",
        reboots=given.expect == "Reboot",
        timeout=seconds(given.timeout or "30m"),
        selector=_selector_in(pool),
    )


def _selector_in(pool: NodePool) -> Selector:
    try:
        given = LabelSelector.model_validate((pool.config or {}).get(SELECTOR_KEY))
    except ValueError:  # the spec of a deleted set is not validated
        return (Requirement("", "In"),)
    expressions = (Requirement(e.key, e.operator, tuple(e.values)) for e in given.match_expressions)
    return (*selector_of(given.match_labels), *expressions)


def job_of(attempt: UpdateAttempt) -> str:
    return job_name(attempt.job, attempt.token)


def reports_version(node: Node, version: str | None) -> bool:
    """The kubelet v1.34.3+k3s1 reports 1.34, 1.34.3 and v1.34.3+k3s1."""
    if not version:
        return True
    return bool(re.match(rf"v?{re.escape(version.removeprefix('v'))}($|[-+.])", node.kubelet))


def has_rebooted(node: Node, attempt: UpdateAttempt) -> bool:
    return attempt.boot_id is not None and node.boot_id not in ("", attempt.boot_id)


def records_end_of(node: Node, update: Update) -> bool:
    """Whether the node's marks show that it was verified. The same patch has uncordoned it."""
    marks = node.in_place
    return marks is not None and marks.attempt is None and marks.updated_at > update.since - 0.002
