"""Revision hashes and group names. Users' clusters hold them: a change here replaces nodes."""

import hashlib
import json
from collections.abc import Mapping, Sequence

from nodepoolset.rollout.provider import Template

_HASH_LENGTH = 8
_MAX_GROUP_NAME = 39  # GKE's limit, the tightest


def digest(value: object, length: int = _HASH_LENGTH) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def revision_of(template: Template, rollout_tokens: Sequence[str | None] = ()) -> str:
    """What is left out, empty or null hashes alike, so a new optional field changes no hash."""
    fields = {
        "version": template.version or None,
        "machineType": template.machine_type or None,
        "image": template.image or None,
        "bootDiskSizeGB": template.boot_disk_size_gb,
        "placement": {"type": "Compact", "policyName": template.policy_name}
        if template.compact
        else None,
        "reservation": template.reservation.to_wire() if template.reservation else None,
        "config": template.config,
        "rolloutTokens": [token for token in rollout_tokens if token],
    }
    return digest(_normalised(fields))


def _normalised(value: object) -> object:
    match value:
        case Mapping():
            items = ((key, _normalised(item)) for key, item in value.items())
            return {key: item for key, item in items if item not in (None, {}, [])}
        case list():
            return [_normalised(item) for item in value]
        case float() if value.is_integer():
            return int(value)
        case _:
            return value


def group_name(namespace: str, set_name: str, pool: str, revision: str, serial: int = 0) -> str:
    """The serial tells apart groups of one revision, which a new NoExecute taint calls for."""
    suffix = f"-{revision}-{digest([namespace, set_name, pool, serial])}"
    stem = (pool if pool[0].isalpha() else f"p{pool}").partition("/")[0]
    return stem[: _MAX_GROUP_NAME - len(suffix)].rstrip("-") + suffix
