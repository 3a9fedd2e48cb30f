"""Reads the SurgeQuota and the sets that a set names, with the user's permissions."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import NamedTuple

from pydantic import ValidationError

from nodepoolset.api import names
from nodepoolset.api.quota import SurgeQuota
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.cluster.api import OURS, Api, ApiError, path
from nodepoolset.preview.applied import as_applied
from nodepoolset.rollout.model.leaders import keys_in_after
from nodepoolset.rollout.model.quota import Unreadable
from nodepoolset.rollout.model.text import quoted


class QuotaReading(NamedTuple):
    quota: SurgeQuota | None
    why: str = ""
    """Why there is none, as a sentence."""
    is_missing: bool = False
    """It does not exist. Otherwise it only cannot be read."""


class LeaderReading(NamedTuple):
    resource: NodePoolSet
    """As it is once the files are applied."""
    live: NodePoolSet | None
    in_files: bool


LeaderReadings = Mapping[str, LeaderReading | Unreadable | None]
"""By namespace/name. None means that there is no such set."""


async def read_quota(api: Api, name: str) -> QuotaReading:
    try:
        body = await api.get(path(OURS, names.QUOTA_PLURAL, name))
        return QuotaReading(SurgeQuota.model_validate(body))
    except ValidationError:
        why = f"SurgeQuota {name} has fields that this command cannot read. Check it, or upgrade"
        return QuotaReading(None, why)
    except ApiError as error:
        if error.status == HTTPStatus.FORBIDDEN:
            why = f"You may not get SurgeQuota {name}. Ask for that permission in a ClusterRole"
            return QuotaReading(None, why)
        if error.status != HTTPStatus.NOT_FOUND:
            return QuotaReading(None, f"Cannot read SurgeQuota {name}: {quoted(error.message)}")
        # Without the CRD, the answer names no object.
        fix = "Create it" if error.details.get("name") else "Install its CRD and create it"
        why = f"There is no SurgeQuota {name}. {fix}, or remove surgeQuota"
        return QuotaReading(None, why, is_missing=True)


async def read_quotas(
    api: Api, sets: Sequence[NodePoolSet], in_files: Sequence[SurgeQuota]
) -> dict[str, QuotaReading]:
    """A quota among the files has their spec, and the holders that the cluster shows."""
    used = (each.spec.node_pool_update_policy.surge_quota for each in sets)
    found = {name: await read_quota(api, name) for name in sorted(set(filter(None, used)))}
    for given in (each for each in in_files if each.metadata.name in found):
        live = found[given.metadata.name].quota or given
        found[given.metadata.name] = QuotaReading(given.model_copy(update={"status": live.status}))
    return found


async def read_leaders(api: Api, sets: Sequence[NodePoolSet]) -> LeaderReadings:
    """All that come before `sets`, directly or not."""
    in_files = {each.metadata.key: each for each in sets}
    found: dict[str, LeaderReading | Unreadable | None] = {}
    keys = [key for each in sets for key in keys_in_after(each)]
    for key in keys:  # it grows as it is read
        if key not in found:
            found[key] = leader = await _read_leader(api, key, in_files.get(key))
            keys += keys_in_after(leader.resource) if isinstance(leader, LeaderReading) else ()
    return found


async def _read_leader(
    api: Api, key: str, wanted: NodePoolSet | None
) -> LeaderReading | Unreadable | None:
    namespace, _, name = key.partition("/")
    try:
        body = await api.find(path(OURS, names.PLURAL, name, namespace=namespace))
        live = NodePoolSet.model_validate(body) if body else None
    except ValidationError:
        return Unreadable(f"NodePoolSet {key} has fields that this command cannot read")
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        return Unreadable(f"You may not get NodePoolSet {key}")
    if wanted:
        return LeaderReading(as_applied(wanted, live), live, in_files=True)
    return LeaderReading(live, live, in_files=False) if live else None
