"""What a set knows of those that it follows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.api.after import TemplateField
from nodepoolset.api.names import entry_of, namespace_of
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.rollouts import PoolTemplate, RolloutCause
from nodepoolset.api.spec import NodePool
from nodepoolset.api.status import Phase, PoolPhase
from nodepoolset.rollout.model.quota import Unreadable
from nodepoolset.rollout.model.templates import template_in


class LeaderPool(NamedTuple):
    template: PoolTemplate
    finished_at: float | None
    """Since when it has run that template. None while it does not."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Leader:
    after: tuple[str, ...]
    """As namespace/name."""
    followers: frozenset[str]
    """The namespaces whose sets may follow it, its own included."""
    halted: str | None
    """Such as "is Stuck"."""
    pools: Mapping[str, LeaderPool]

    def allows(self, key: str) -> bool:
        return namespace_of(key) in self.followers


Found = Leader | Unreadable | None
"""None means that there is no such set."""
Leaders = Mapping[str, Found]


def keys_in_after(resource: NodePoolSet) -> tuple[str, ...]:
    return tuple(each.key_from(resource.metadata.namespace) for each in resource.spec.after or ())


def leader_of(resource: NodePoolSet) -> Leader:
    meta, spec = resource.metadata, resource.spec
    listed = meta.annotations.get(names.FOLLOWERS_ANNOTATION, "").replace(",", " ").split()
    return Leader(
        after=keys_in_after(resource),
        followers=frozenset({meta.namespace, *listed}),
        halted=_halted(resource),
        pools={
            pool.name: LeaderPool(template_in(spec, pool), _finished_at(resource, pool))
            for pool in spec.node_pools
        },
    )


def _halted(resource: NodePoolSet) -> str | None:
    states = {
        "is being deleted": resource.deleting,
        "is Stuck": resource.status.phase is Phase.STUCK,
        "is rolled back": any(pool.rollback for pool in resource.status.pools),
        "is paused": resource.paused,
    }
    return next((words for words, holds in states.items() if holds), None)


def _finished_at(resource: NodePoolSet, pool: NodePool) -> float | None:
    status = resource.status
    own = [each for each in status.pools if entry_of(each.name) == pool.name]
    for each in own:
        # Under maxNodeAge a pool may always be replacing some node.
        renews = each.rollout is not None and each.rollout.cause is RolloutCause.REPLACE
        if not (renews or (each.phase is PoolPhase.READY and each.rollout is None)):
            return None
    if not (own and resource.current):
        return None
    history = status.history
    known = history and ((history.finished or {}).get(pool.name) or history.ended or history.since)
    return known or next(
        (c.last_transition_time for c in status.conditions if c.type == "Ready"), None
    )


def leaders_of(resource: NodePoolSet, find: Callable[[str], Found]) -> Leaders:
    """It goes on from a set only if that allows its follower, so no set can probe for others."""
    found: dict[str, Found] = {}
    edges = [(resource.metadata.key, key) for key in keys_in_after(resource)]
    for follower, key in edges:  # it grows as it is read
        if key in found:
            continue
        if isinstance(leader := find(key), Leader) and leader.allows(follower):
            found[key] = leader
            edges += [(key, each) for each in leader.after]
        elif follower == resource.metadata.key:
            found[key] = leader
    return found


def values_of(template: PoolTemplate, fields: tuple[TemplateField, ...]) -> dict[str, object]:
    wire = template.to_wire()
    wire["rolloutToken"] = ", ".join(template.rollout_tokens or ()) or None
    return {name: wire.get(name) for name in fields}
