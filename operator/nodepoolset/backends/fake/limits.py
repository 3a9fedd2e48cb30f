"""The record, on a claimed group, of the size limits that a set has changed."""

from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from nodepoolset.backends.fake.resources import CLAIM_ANNOTATION, FakeGroup, GroupSize
from nodepoolset.cluster.api import Json
from nodepoolset.rollout.model.provider import Bounds


class _Change(NamedTuple):
    owners: int
    ours: int


_RECORD = TypeAdapter(dict[str, _Change])


def _record_of(group: FakeGroup) -> dict[str, _Change]:
    try:
        return _RECORD.validate_json(group.metadata.annotations.get(CLAIM_ANNOTATION, "{}"))
    except ValidationError:
        return {}  # someone has edited it, so the limits that the group has now are the owner's


def is_changed(group: FakeGroup) -> bool:
    return bool(_record_of(group))


def owners_limits(group: FakeGroup, size: GroupSize) -> Bounds:
    """A limit that no longer has the value that we gave it is the owner's later choice."""
    values = {"min": size.min, "max": size.max}
    for key, change in _record_of(group).items():
        if values.get(key) == change.ours and not size.fixed:
            values[key] = change.owners
    if values["min"] <= values["max"]:
        return Bounds(values["min"], values["max"])
    # The owner has moved one limit past the recorded value of the other.
    both = size.min if values["min"] == size.min else size.max
    return Bounds(both, both)


def patch_to(limits: Bounds, owners: Bounds) -> Json:
    """One merge patch sets the limits and records the owner's, so a crash cannot part them."""
    changes = {"min": _Change(owners.least, limits.least), "max": _Change(owners.most, limits.most)}
    record = {key: change for key, change in changes.items() if change.owners != change.ours}
    return {
        "metadata": {"annotations": {CLAIM_ANNOTATION: _RECORD.dump_json(record).decode()}},
        "spec": {"size": {"min": limits.least, "max": limits.most}},
    }
