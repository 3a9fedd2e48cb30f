"""Reads a NodePoolSet, and finds what the API server could not check."""

from collections.abc import Collection
from contextlib import suppress

from pydantic import ValidationError

from nodepoolset.api.base import describe
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.spec import DeletionPolicy
from nodepoolset.api.strategy import UpdatePolicy
from nodepoolset.api.values import seconds
from nodepoolset.backends import registry
from nodepoolset.cluster.api import Json
from nodepoolset.controller.stored import parsed
from nodepoolset.errors import UserError
from nodepoolset.rollout.degraded import PartialSpec, deletes_machines
from nodepoolset.rollout.model.text import listed, quoted
from nodepoolset.rollout.validation import mistakes_in, mistakes_in_windows


def validated(body: Json, backends: Collection[str] = ()) -> NodePoolSet:
    """Raises UserError, naming each field that is wrong."""
    try:
        resource = parsed(NodePoolSet, body)
    except ValidationError as error:
        raise _invalid(describe(error)) from error
    spec = resource.spec
    if backends and spec.backend.name not in backends:
        raise UserError(
            f"spec.backend.name: backend {spec.backend.name} is not enabled in this operator; use "
            f"{listed(sorted(backends), 9)}, or enable it in the chart"
        )
    if not backends and registry.load(spec.backend.name).updates_in_place:
        raise UserError(
            f"spec.backend.name: backend {spec.backend.name} is not enabled in this operator, "
            "because its Jobs change the nodes themselves; enable it in the chart, or start the "
            f"operator with --backend={spec.backend.name}"
        )
    if resource.deleting:
        return _valid_for_deletion(resource, partial_spec_of(body))
    if found := [*mistakes_in(spec), *registry.mistakes_in_pools(spec)]:
        raise _invalid(found)
    return resource


def _valid_for_deletion(resource: NodePoolSet, partial: PartialSpec) -> NodePoolSet:
    """Deleting a set creates no machines, so an invalid pool does not need to block it.

    An invalid window blocks it only if there are nodes to drain, since it says when that may be.
    """
    spec = resource.spec
    if not (found := list(mistakes_in_windows(spec))):
        return resource
    if deletes_machines(resource, partial):
        raise _invalid(found)
    policy = spec.node_pool_update_policy.model_copy(update={"maintenance_windows": None})
    spec = spec.model_copy(update={"node_pool_update_policy": policy})
    return resource.model_copy(update={"spec": spec})


def _invalid(mistakes: list[str]) -> UserError:
    return UserError(listed([quoted(each) for each in mistakes], separator=". "))


def partial_spec_of(body: Json) -> PartialSpec:
    spec = body["spec"]
    policy = UpdatePolicy()
    with suppress(ValidationError):
        policy = UpdatePolicy.model_validate(spec.get("nodePoolUpdatePolicy", {}))
    default = spec.get("deletionPolicy")
    own = {pool["name"]: pool.get("deletionPolicy") for pool in spec["nodePools"]}
    policies = [each or default for each in own.values()]
    return PartialSpec(
        pools={name: _policy_of(each) if each else None for name, each in own.items()},
        progress_deadline=seconds(policy.progress_deadline),
        deletes=DeletionPolicy.DELETE in (policies or [default]),
    )


def _policy_of(name: str) -> DeletionPolicy:
    """A policy of a later release must not remove a machine."""
    return DeletionPolicy.DELETE if name == DeletionPolicy.DELETE else DeletionPolicy.ORPHAN
