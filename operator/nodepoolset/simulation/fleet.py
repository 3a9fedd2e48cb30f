"""The SurgeQuotas and the order of sets in a simulation, in place of the operator's watches."""

from collections.abc import Callable

from nodepoolset.api.quota import SurgeQuota
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.rollout.model.leaders import Found, leader_of
from nodepoolset.rollout.model.quota import Unreadable
from nodepoolset.rollout.quota import settle
from nodepoolset.simulation.agenda import Agenda


class Fleet:
    def __init__(self, agenda: Agenda) -> None:
        self.quotas: dict[str, SurgeQuota] = {}
        """As they are stored."""
        self.sets: dict[str, NodePoolSet] = {}
        self.watchers: list[Callable[[], None]] = []
        self.lag = 0.02
        """Of each write to a quota, and of its watch."""
        self._seen: dict[str, SurgeQuota] = {}
        self._agenda = agenda

    def put_quota(self, quota: SurgeQuota) -> None:
        self.quotas[quota.metadata.name] = quota
        self._agenda.after(self.lag, lambda: self._show(quota))
        self._agenda.after(self.lag, self._settle)
        if (opens := quota.status.grants_from) and opens > self._agenda.now:
            self._agenda.at(opens, self._settle)

    def put_set(self, key: str, resource: NodePoolSet | None) -> None:
        before = self.sets.pop(key, None)
        if resource:
            self.sets[key] = resource
        if self.quotas:
            self._agenda.after(self.lag, self._settle)
        followed = any(each.spec.after for each in self.sets.values())
        if followed and (before and leader_of(before)) != self.find(key):
            self._notify()

    def quota(self, name: str | None) -> SurgeQuota | Unreadable | None:
        return (
            (self._seen.get(name) or Unreadable(f"There is no SurgeQuota {name}")) if name else None
        )

    def find(self, key: str) -> Found:
        return leader_of(self.sets[key]) if key in self.sets else None

    def _settle(self) -> None:
        for name, quota in list(self.quotas.items()):
            shares = ((key, each.status.surge_quota) for key, each in self.sets.items())
            records = {key: own for key, own in shares if own and own.name == name}
            gone = [h.set for h in quota.status.holders if not uses(self.sets.get(h.set), name)]
            if (status := settle(quota, records, gone, self._agenda.now)) != quota.status:
                self.put_quota(quota.model_copy(update={"status": status}))

    def _show(self, quota: SurgeQuota) -> None:
        self._seen[quota.metadata.name] = quota
        self._notify()

    def _notify(self) -> None:
        for watcher in self.watchers:
            watcher()


def uses(resource: NodePoolSet | None, quota: str) -> bool:
    if resource is None:
        return False
    shares = resource.status.surge_quota
    return quota in (resource.spec.node_pool_update_policy.surge_quota, shares and shares.name)
