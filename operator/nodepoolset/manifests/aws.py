"""Writes the set that rolls a cluster's Auto Scaling groups."""

import re
from pathlib import Path

from pydantic import ValidationError

from nodepoolset.api.base import describe
from nodepoolset.backends.aws.clients import Clients, blocking, has_own_identity
from nodepoolset.backends.aws.config import Config
from nodepoolset.backends.aws.credentials import Key, key_from
from nodepoolset.backends.aws.eks import find_eks_cluster
from nodepoolset.backends.aws.groups import ScalingGroup, groups_tagged
from nodepoolset.backends.aws.obstacles import disruption_risk, refusal_of
from nodepoolset.backends.aws.tags import PREFIX
from nodepoolset.backends.aws.templates import MissingTemplate, target_of
from nodepoolset.cluster.api import Json
from nodepoolset.errors import Failed, RetryAfter, UserError
from nodepoolset.manifests.checks import manifest_of
from nodepoolset.rollout.model.revision import digest
from nodepoolset.rollout.model.text import quoted

_MAX_NAME = 40
# kOps gives these groups the cluster's tag too.
_NOT_WORKERS = ("k8s.io/role/control-plane", "k8s.io/role/master", "k8s.io/role/bastion")
_PAUSED = (
    "The set is paused, because it replaces every instance whose launch template is not the "
    "group's current one. Check kubectl nps status, then remove spec.paused"
)
_TERRAFORM = (
    "If Terraform manages these groups, keep it from undoing a rollout: add ignore_tags { "
    f'key_prefixes = ["{PREFIX}"] }} to the provider, ignore changes to desired_capacity, '
    "min_size, max_size, protect_from_scale_in and suspended_processes, and remove instance_refresh"
)
_NOT_EKS = (
    "There is no EKS cluster of that name, so the set expects the operator to run in the cluster. "
    "If it runs elsewhere, add spec.kubeconfigSecretRef"
)


async def rolling_set(where: dict[str, str], key_file: Path | None) -> tuple[Json, list[str]]:
    """Returns the NodePoolSet, and warnings for the user."""
    try:
        config = Config.model_validate(where)
    except ValidationError as error:
        raise UserError(". ".join(f"--{each}" for each in describe(error))) from None
    try:
        key = await _key(key_file)
        clients = Clients(config.region, key)
        found = await groups_tagged(clients, {config.cluster_tag: None})
        found.sort(key=lambda group: group.name)
        refusals = {group.name: await _why_left_out(clients, config, group) for group in found}
        on_eks = bool(found and await find_eks_cluster(config, key))
    except (Failed, RetryAfter) as error:
        raise UserError(f"Cannot import the cluster: {quoted(error.message)}.") from error
    if not found:
        raise UserError(
            f"No Auto Scaling group in {config.region} has the tag {config.cluster_tag}. Check "
            "--region and --cluster, or add that tag to the cluster's groups."
        )
    notes = [f"Group {quoted(name)} is left out. {why}" for name, why in refusals.items() if why]
    if not (groups := [group for group in found if not refusals[group.name]]):
        raise UserError("\n  ".join(["No group can be rolled:", *notes]))
    spec = {
        "backend": {"name": "aws", "config": where | ({} if on_eks else {"access": "InCluster"})},
        "paused": True,
        "nodePools": [{"name": _name_for(each.name), "existing": [each.name]} for each in groups],
    }
    more = (None if on_eks else _NOT_EKS, disruption_risk(groups), _PAUSED, _TERRAFORM)
    return manifest_of(_name_for(config.cluster), spec), [*notes, *filter(None, more)]


async def _why_left_out(clients: Clients, config: Config, group: ScalingGroup) -> str | None:
    if tag := next((each for each in _NOT_WORKERS if each in group.tags), None):
        return f"Its tag {tag} says that its instances are not worker nodes"
    if (refusal := refusal_of(group, config, None)) or group.template is None:
        return refusal
    try:
        await target_of(clients, group, group.template)
    except MissingTemplate as missing:
        return missing.refusal
    return None


async def _key(key_file: Path | None) -> Key | None:
    if key_file:
        return key_from(key_file.read_bytes(), "--key-file")
    if not await blocking(has_own_identity):
        raise UserError("There are no AWS credentials. Set AWS_PROFILE, or give --key-file.")
    return None


def _name_for(name: str) -> str:
    """The name itself if Kubernetes allows it. Otherwise a hash keeps similar names apart."""
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
    if plain == name and len(name) <= _MAX_NAME:
        return name
    return f"{plain[: _MAX_NAME - 7].rstrip('-') or 'group'}-{digest(name, 6)}"
