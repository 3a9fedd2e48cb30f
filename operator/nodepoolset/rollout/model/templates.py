"""A pool's template in the form that history and rollbacks store, and how two of them differ."""

from collections.abc import Mapping

from nodepoolset.api.capacity import CompactPlacement
from nodepoolset.api.in_place import IN_PLACE
from nodepoolset.api.rollouts import PoolTemplate, Rollback
from nodepoolset.api.spec import NodePool, Spec
from nodepoolset.rollout.model.provider import Template
from nodepoolset.rollout.model.revision import digest, revision_of
from nodepoolset.rollout.model.text import listed, quoted

_SHOWN_WITH_VALUES = ("version", "image", "machineType", "bootDiskSizeGB")
# `config` may hold scripts and other text that does not belong in an Event.
_ONLY_NAMED = {key: key for key in ("placement", "reservation", "config")}
_ONLY_NAMED["rolloutTokens"] = "rolloutToken"
_COMPACT = CompactPlacement(type="Compact")


def template_in(spec: Spec, pool: NodePool, rollback: Rollback | None = None) -> PoolTemplate:
    """What the pool is to run. Only the provider can name the templates of existing groups."""
    if pool.existing:
        return PoolTemplate(existing=dict.fromkeys(pool.existing, ""))
    tokens = [token for token in (spec.rollout_token, pool.rollout_token) if token] or None
    if rollback and digest(tokens) == rollback.spec_tokens:
        return rollback.template
    if rollback:
        return rollback.template.model_copy(update={"rollout_tokens": tokens})
    return PoolTemplate(
        version=pool.version or spec.version or None,
        machine_type=pool.machine_type or None,
        image=pool.image or None,
        boot_disk_size_gb=pool.boot_disk_size_gb,
        placement=pool.placement or (_COMPACT if pool.on_demand else None),
        reservation=pool.reservation,
        # In place, the config only selects the nodes, and says nothing about what they run.
        config=None if spec.strategy_of(pool).type == IN_PLACE else pool.config or None,
        rollout_tokens=tokens,
    )


def for_provider(stored: PoolTemplate) -> Template:
    return Template(
        version=stored.version,
        machine_type=stored.machine_type,
        image=stored.image,
        boot_disk_size_gb=stored.boot_disk_size_gb,
        compact=stored.placement is not None,
        policy_name=stored.placement.policy_name if stored.placement else None,
        reservation=stored.reservation,
        config=stored.config or {},
    )


def revision_for(stored: PoolTemplate) -> str:
    if stored.existing:
        return digest({"existing": stored.existing})
    return revision_of(for_provider(stored), stored.rollout_tokens or ())


def revision_without_tokens(stored: PoolTemplate) -> str:
    return revision_for(stored.model_copy(update={"rollout_tokens": None}))


def described(template: PoolTemplate) -> str:
    """Such as "version 1.34, image cos"."""
    if template.existing:
        return of_groups({group: _value(name) for group, name in template.existing.items()})
    fields = template.to_wire()
    shown = [f"{key} {_value(fields[key])}" for key in _SHOWN_WITH_VALUES if key in fields]
    return ", ".join(shown) or "the backend's defaults"


def change_between(before: PoolTemplate, after: PoolTemplate) -> str:
    """Such as "image v1 -> v2, new config"."""
    if before.existing or after.existing:
        return described(after)
    old, new = before.to_wire(), after.to_wire()
    changed = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
    words = [
        f"{key} {_value(old.get(key))} -> {_value(new.get(key))}"
        for key in _SHOWN_WITH_VALUES
        if key in changed
    ]
    return ", ".join(words + [f"new {name}" for key, name in _ONLY_NAMED.items() if key in changed])


def of_groups(templates: Mapping[str, str]) -> str:
    """Such as "template web:7 of group web"."""
    words = [f"template {text} of group {_value(name)}" for name, text in sorted(templates.items())]
    return listed(words, 4)


def _value(value: object) -> str:
    return "(default)" if value is None else quoted(str(value), 100)
