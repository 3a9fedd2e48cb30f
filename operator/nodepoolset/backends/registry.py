"""Finds backends by entry point, and validates a spec against the backend that it names."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from pydantic import BaseModel, ValidationError

from nodepoolset.api.base import describe
from nodepoolset.api.in_place import IN_PLACE
from nodepoolset.api.spec import BackendRef, Spec
from nodepoolset.backends.protocol import Backend
from nodepoolset.errors import UserError
from nodepoolset.rollout.validation import mistakes_in_placement

ENTRY_POINT_GROUP = "nodepoolset.backends"
_OPTIONAL_FIELDS = {"adopt", "autoscaling", "existing", "onDemand", "placement", "reservation"}


def installed_names() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINT_GROUP).names)


@cache
def load(name: str, field: str = "spec.backend.name") -> type[Backend[Any]]:
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        choices = ", ".join(installed_names())
        raise UserError(f"{field}: no backend {name} is installed; use one of {choices}")
    try:
        backend: type[Backend[Any]] = installed[name].load()
    except ImportError as error:
        raise UserError(
            f"{field}: backend {name} needs the module {error.name}; install it, "
            f"for example with the extra nodepoolset[{name}]"
        ) from error
    return backend


def config_of(ref: BackendRef) -> BaseModel:
    try:
        return load(ref.name).config_model.model_validate(ref.config or {})
    except ValidationError as error:
        raise UserError(
            ". ".join(describe(error, "spec.backend.config", load(ref.name).config_model))
        ) from error


def mistakes_in_pools(spec: Spec, *, new_groups: bool = False) -> list[str]:
    return list(dict.fromkeys(_mistakes_in_pools(spec, new_groups=new_groups)))


def _wrong_strategy(spec: Spec, backend: type[Backend[Any]]) -> str:
    if backend.updates_in_place:
        return f"backend {spec.backend.name} cannot replace machines; set it to {IN_PLACE}"
    return f"{IN_PLACE} needs the backend nodes; use RollingUpdate or BlueGreen"


def _mistakes_in_pools(spec: Spec, *, new_groups: bool) -> Iterator[str]:
    backend, config = load(spec.backend.name), config_of(spec.backend)
    if rules := backend.placement_rules(config):
        yield from mistakes_in_placement(spec, rules)
    for index, pool in enumerate(spec.node_pools):
        root = f"spec.nodePools[{index}]"
        for field in sorted(pool.to_wire().keys() & _OPTIONAL_FIELDS - backend.optional_fields):
            yield f"{root}.{field}: backend {spec.backend.name} does not support it; remove it"
        if (spec.strategy_of(pool).type == IN_PLACE) != backend.updates_in_place:
            yield f"{root}.updateStrategy.type: {_wrong_strategy(spec, backend)}"
        if pool.existing and "existing" not in backend.optional_fields:
            continue
        try:
            if not pool.existing:  # Such a pool has no config.
                backend.pool_config_model.model_validate(pool.config or {})
        except ValidationError as error:
            yield from describe(error, f"{root}.config", backend.pool_config_model)
        else:
            versioned = pool.model_copy(update={"version": pool.version or spec.version})
            later = backend.mistakes_in_new_groups(versioned) if new_groups else ()
            for mistake in (*backend.mistakes_in(versioned, config), *later):
                inherited = mistake.startswith("version:") and not pool.version
                yield f"{'spec' if inherited else root}.{mistake}"
