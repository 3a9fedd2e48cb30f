"""The Prometheus metrics. Gauges are computed at scrape time, from each set and SurgeQuota."""

import time
from collections import Counter as Tally
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from nodepoolset.api.quota import SurgeQuota
from nodepoolset.api.rollouts import Approval, CheckResult
from nodepoolset.api.status import Phase, PoolPhase, PoolStatus, Slot, Status, Step
from nodepoolset.rollout.model.events import Event, EventReason
from nodepoolset.rollout.model.quota import limits_of

SetKey = tuple[str, str]
_Samples = Iterator[tuple[str, Sequence[str], float]]

_PREFIX = "nodepoolset_"
_SET = ("namespace", "set")
_POOL = (*_SET, "pool")
_GAUGES = {
    "phase": ("1 for the phase that the set is in", (*_SET, "phase")),
    "stuck_seconds": ("How long the set has been Stuck", _SET),
    "pool_phase": ("1 for the phase that the pool is in", (*_POOL, "phase")),
    "pool_blocked": ("1 for each reason that blocks the pool", (*_POOL, "reason")),
    "pool_nodes": ("The pool's desired, ready and updated nodes", (*_POOL, "state")),
    "pool_surge_machines": ("The extra machines of the pool's rollout", _POOL),
    "condition": ("1 if the condition is True, and 0 if not", (*_SET, "type", "reason")),
    "pool_awaiting_approval": ("1 while the pool's rollout waits for an approval", _POOL),
    "pool_check": ("1 for the check's latest result", (*_POOL, "check", "result")),
    "pool_baking": ("1 while the pool's bake time passes", _POOL),
    "pool_hooks": ("The pool's hook runs in each state", (*_POOL, "point", "cronjob", "state")),
    "pool_rolled_back": ("1 while a rollback overrides the pool's template", _POOL),
    "rollout_number": ("The number of the set's latest rollout", _SET),
    "rollout_start_timestamp_seconds": ("When the latest rollout began", (*_SET, "cause")),
    "rollout_end_timestamp_seconds": ("When the latest rollout ended", (*_SET, "cause")),
    "surge_quota_limit": ("The SurgeQuota's limit on the resource", ("quota", "resource")),
    "surge_quota_used": ("What rollouts have reserved of that limit", ("quota", "resource")),
    "surge_quota_waiting_sets": ("The sets that wait for a part of the SurgeQuota", ("quota",)),
}


class Metrics(Collector):
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self._statuses: dict[SetKey, Status] = {}
        self.quotas: Callable[[], Sequence[SurgeQuota]] = tuple
        self.leader = Gauge(f"{_PREFIX}leader", "1 on the replica that acts", registry=registry)
        self.passes = Histogram(
            f"{_PREFIX}reconcile_seconds", "One pass over one set", registry=registry
        )
        self._provider_calls = Histogram(
            f"{_PREFIX}provider_call_seconds",
            "One call to a backend",
            ("backend", "call", "result"),
            buckets=(0.01, 0.05, 0.25, 1, 2.5, 10, 30, 120),
            registry=registry,
        )
        self.evictions = Counter(
            f"{_PREFIX}evictions", "Evictions asked for", (*_SET, "result"), registry=registry
        )
        self.requests = Counter(
            f"{_PREFIX}api_requests", "Sent for sets, to any cluster", ["method"], registry=registry
        )
        self._replaced = Counter(
            f"{_PREFIX}nodes_replaced",
            "Nodes that updates have removed, or updated in place",
            _POOL,
            registry=registry,
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    @contextmanager
    def timing(self, backend: str, call: str) -> Iterator[None]:
        started, result = time.monotonic(), "error"
        try:
            yield
            result = "ok"
        finally:
            self._provider_calls.labels(backend, call, result).observe(time.monotonic() - started)

    def show(self, key: SetKey, status: Status) -> None:
        self._statuses[key] = status

    def count(self, key: SetKey, before: Status, events: Sequence[Event]) -> None:
        updating = {p.name for p in before.pools if p.ledger and p.ledger.slot is Slot.UPDATE}
        for event in events:
            replaced = event.reason == EventReason.NODE_REMOVED and event.pool in updating
            if replaced or event.reason == EventReason.NODE_UPDATED:
                self._replaced.labels(*key, event.pool).inc()

    def forget(self, key: SetKey) -> None:
        self._statuses.pop(key, None)
        for counter in (self.evictions, self._replaced):
            counter.remove_by_labels(dict(zip(_SET, key, strict=True)))

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(_PREFIX + name, text, labels=labels)
            for name, (text, labels) in _GAUGES.items()
        }
        for key, status in self._statuses.items():
            for name, labels, value in _samples(status):
                families[name].add_metric([*key, *labels], float(value))
        for quota in self.quotas():
            for name, labels, value in _quota_samples(quota):
                families[name].add_metric([quota.metadata.name, *labels], float(value))
        return iter(families.values())


def _quota_samples(quota: SurgeQuota) -> _Samples:
    for resource, limit in limits_of(quota).items():
        yield "surge_quota_limit", [resource], limit
        yield "surge_quota_used", [resource], quota.status.used.get(resource, 0)
    yield "surge_quota_waiting_sets", [], quota.status.summary.waiting


def _samples(status: Status) -> _Samples:
    for phase in Phase:
        yield "phase", [phase], status.phase is phase
    stalled = [c for c in status.conditions if (c.type, c.status) == ("Stalled", "True")]
    yield "stuck_seconds", [], sum(time.time() - each.last_transition_time for each in stalled)
    for condition in status.conditions:
        yield "condition", [condition.type, condition.reason], condition.status == "True"
    yield from _history_samples(status)
    for pool in status.pools:
        yield from _gate_samples(pool)
        for pool_phase in PoolPhase:
            yield "pool_phase", [pool.name, pool_phase], pool.phase is pool_phase
        for reason in sorted({blocker.reason for blocker in pool.blockers}):
            yield "pool_blocked", [pool.name, reason], 1
        yield "pool_nodes", [pool.name, "desired"], pool.replicas
        yield "pool_nodes", [pool.name, "ready"], pool.ready_replicas
        yield "pool_nodes", [pool.name, "updated"], pool.updated_replicas
        yield "pool_surge_machines", [pool.name], _surge(pool)


def _history_samples(status: Status) -> _Samples:
    if history := status.history:
        yield "rollout_number", [], history.latest
        for edge, at in (("start", history.since), ("end", history.ended)):
            if history.cause and at is not None:
                yield f"rollout_{edge}_timestamp_seconds", [history.cause], at


def _gate_samples(pool: PoolStatus) -> _Samples:
    rollout, name = pool.rollout, pool.name
    yield "pool_awaiting_approval", [name], bool(rollout and rollout.approval is Approval.AWAITED)
    yield "pool_baking", [name], bool(rollout and rollout.baking_since is not None)
    yield "pool_rolled_back", [name], pool.rollback is not None
    for check in (rollout and rollout.checks) or ():
        for result in CheckResult:
            yield "pool_check", [name, check.name, result], check.result is result
    runs = (pool.ledger and pool.ledger.hook_runs) or ()
    for labels, count in Tally((run.point, run.job, run.state) for run in runs).items():
        yield "pool_hooks", [name, *labels], count


def _surge(pool: PoolStatus) -> int:
    if pool.ledger is None or pool.ledger.slot is None:
        return 0
    asked = sum(ticket.step is Step.GROWING for ticket in pool.ledger.tickets)
    return max(sum(group.size for group in pool.groups) + asked - pool.replicas, 0)
