"""The simulated operator with all that can go wrong around it."""

import random
from collections import defaultdict, deque
from dataclasses import dataclass, field

from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.actions import EnsureGroup, ProviderCall
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.workload import Node, Pod
from nodepoolset.simulation.driver import Driver


@dataclass
class Faults:
    """Lags are in seconds. The rest are the chances, per side effect, that it happens."""

    node_lag: float = 0
    pod_lag: float = 0
    budget_lag: float = 0
    provider_lag: float = 0
    reply_lag: float = 0
    """From a provider call's effect to its reply."""
    group_lag: float = 0
    """How long a new group is incomplete."""
    busy: float = 0
    refusal: float = 0
    lost_reply: float = 0
    crash: float = 0
    crash_after: int | None = None
    """The operator dies right after the side effect with this number."""
    side_effects: int = 0
    dice: random.Random = field(default_factory=lambda: random.Random(0))

    def strikes(self, chance):
        return chance > 0 and self.dice.random() < chance


def is_of_provider(action):
    return isinstance(action, ProviderCall)


class FaultyDriver(Driver):
    """It sees the world late, its calls go wrong, and it dies."""

    def __init__(self, agenda, store, plane, cloud, coordinator, *, faults, scene):
        super().__init__(agenda, store, plane, cloud, coordinator)
        self.faults = faults
        self.scene = scene
        truth = plane.cluster
        self.cache = Cluster(truth.objects())
        self.unseen = defaultdict(deque)

    def cluster_changed(self, thing, exists):
        lags = {Node: self.faults.node_lag, Pod: self.faults.pod_lag}
        lag = lags.get(type(thing), self.faults.budget_lag)
        self.unseen[type(thing)].append((self.agenda.now + lag, thing, exists))
        self.agenda.after(lag, self._catch_up)

    def _catch_up(self):
        for queue in list(self.unseen.values()):
            while queue and queue[0][0] <= self.agenda.now:
                _, thing, exists = queue.popleft()
                (self.cache.put if exists else self.cache.drop)(thing)
                super().cluster_changed(thing, exists)

    def view(self):
        return self.scene.lagging_inventory(), self.cache

    def store_status(self, resource, plan):
        super().store_status(resource, plan)
        self._after_side_effect()

    def _finish(self, action):
        super()._finish(action)
        if self.faults.reply_lag and is_of_provider(action):
            attempts = self.reconciler.attempts
            outcome = attempts.latest[action.key]
            attempts.began(action, self.agenda.now)

            def reply():
                attempts.latest[action.key] = outcome
                self.requeue()

            self.agenda.after(self.faults.reply_lag, reply)

    def carry_out(self, action):
        faults = self.faults
        if faults.strikes(faults.busy):
            raise RetryAfter("too many requests", 3)
        if (
            is_of_provider(action)
            and faults.strikes(faults.refusal)
            and self.scene.is_untried(action)
        ):
            raise Failed("ProviderError", "internal error")
        if isinstance(action, EnsureGroup) and faults.group_lag:
            self.scene.begin_group(action.spec, faults.group_lag)
        if self.scene.gatekeeper:
            self.scene.gatekeeper.judge(self.scene, action)
        with self.scene.referee.judging(action):
            super().carry_out(action)
        self._after_side_effect()
        if isinstance(action, EnsureGroup) and self.scene.is_incomplete(action.spec.name):
            raise RetryAfter("the group is being made", 5)
        if faults.strikes(faults.lost_reply):
            raise RetryAfter("the connection was reset")

    def _after_side_effect(self):
        faults = self.faults
        faults.side_effects += 1
        if faults.side_effects == faults.crash_after or faults.strikes(faults.crash):
            self.scene.stop_operator()
            self.agenda.after(0.5, self.scene.restart_operator)
