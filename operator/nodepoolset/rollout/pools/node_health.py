"""Whether a Ready node really works: its startup taints, DaemonSets and readiness gates.

A new node is also compared with the nodes that the pool already had. Whatever works on those has
to work on the new one, and whatever already fails on them holds nothing up.
"""

from nodepoolset.api import names
from nodepoolset.api.status import Slot, Step
from nodepoolset.api.strategy import ReadinessGate
from nodepoolset.api.values import amount_of
from nodepoolset.rollout.gates.hooks import awaits_after_ready
from nodepoolset.rollout.model.availability import Cause, UnavailableReason
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.desired import STARTUP_TAINT_PREFIX, DesiredPool
from nodepoolset.rollout.model.member import ARRIVING, Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.text import quoted
from nodepoolset.rollout.model.workload import (
    AFTER_READY,
    PREFER_NO_SCHEDULE,
    Node,
    Taint,
    daemon_set_workload,
)

_NOT_LABELLED = UnavailableReason(Cause.INITIALIZING, "does not have the pool's labels yet")
_STARTUP_PREFIXES = (
    STARTUP_TAINT_PREFIX,
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "node.cluster.x-k8s.io/uninitialized",
)
# Cilium and AWS's CSI drivers name their startup taints this way.
_STARTUP_SUFFIX = "/agent-not-ready"
# A pool cannot list these.
_SYSTEM_PREFIXES = ("node.kubernetes.io/", "ToBeDeletedByClusterAutoscaler")
_EXPECTED_KEYS = (names.UNSCHEDULABLE_TAINT, names.REMOVING_TAINT, names.AFTER_READY_TAINT)
# A DaemonSet pod that is unready for less than this may only be restarting for an update.
_FAILS_AFTER = 60.0
_ON_TRIAL = (*ARRIVING, Step.UPDATING)
_MAX_COMPARED = 20
_MAX_STORED = 20
_AWAITS_HOOKS = UnavailableReason(Cause.AFTER_READY_HOOKS, "has not passed its afterReady hooks")
_NOT_READY_LONG_ENOUGH = UnavailableReason(
    Cause.MIN_READY_TIME, "has not stayed ready for minReadyTime"
)


def check_nodes(ctx: PlanContext, pool: Pool, desired: DesiredPool) -> None:
    """Sets `unavailable_reason` on the members that are Ready but do not work."""
    _NodeHealth(ctx, pool, desired).run()


class _NodeHealth:
    def __init__(self, ctx: PlanContext, pool: Pool, desired: DesiredPool) -> None:
        self._ctx = ctx
        self._pool = pool
        self._desired = desired
        self._permanent = {taint.key for taint in desired.taints}
        self._startup = {taint.key for taint in desired.startup_taints}
        self._compares_taints = True

    def run(self) -> None:
        ready = [(m, m.node) for m in self._pool.members if m.node and m.unavailable_reason is None]
        booting = {member for member, _ in ready if member.ticket and member.step in _ON_TRIAL}
        outdated = [(m, node) for m, node in ready if m.outdated and m not in booting]
        # A revision that was given up half way proves nothing about what a node should be like.
        first = min(outdated, key=lambda each: each[0].born, default=None)
        old = [(m, node) for m, node in outdated if first and m.revision == first[0].revision]
        first_old, baseline = first[0].born if first else float("inf"), dict(old)
        if old or booting:
            self._record_baseline(old or [each for each in ready if each[0] not in booting])
        for member, node in ready:
            reason = self._startup_taint(node) if node.taints else None
            if not reason and (
                AFTER_READY in node.taints or awaits_after_ready(self._pool, member)
            ):
                reason = _AWAITS_HOOKS
            if not reason and member in booting and self._awaits_labels(node):
                reason = _NOT_LABELLED
            # Old nodes may never have passed today's checks, and still serve their pods.
            if not reason and member not in baseline:
                if member in booting or member.born > first_old:
                    reason = self._unexpected_taint(member, node) or self._critical_daemon(node)
                if not reason and (not member.outdated or member in booting):
                    reason = self._failed_gate(node) or self._too_recent(member, node)
            member.unavailable_reason = reason

    def _awaits_labels(self, node: Node) -> bool:
        """A node of an existing group joins without the labels that pods may select."""
        observed = self._pool.observed
        return (
            bool(observed.existing) and not observed.frozen and names.POOL_LABEL not in node.labels
        )

    def _record_baseline(self, settled: list[tuple[Member, Node]]) -> None:
        """With no surge the last old node goes first, so what was wrong with it is stored."""
        ledger, cluster = self._pool.ledger, self._ctx.cluster
        if settled:
            keys = {t.key for m, node in settled for t in node.taints if self._is_unexpected(m, t)}
            nodes = [node for _, node in settled[:_MAX_COMPARED]]
            ledger.old_taints = sorted(keys)[:_MAX_STORED]
            ledger.failing_daemon_sets = self._failing_on_all(nodes)[:_MAX_STORED]
        elif ledger.slot is not Slot.UPDATE:
            # A new pool has nothing to be compared with, except that a DaemonSet works elsewhere.
            self._compares_taints = False
            ledger.failing_daemon_sets = [
                key
                for key, each in sorted(cluster.daemon_sets.items())
                if each.critical
                if not any(pod.healthy for pod in cluster.pods_of(daemon_set_workload(key)))
            ]

    def _failing_on_all(self, nodes: list[Node]) -> list[str]:
        cluster, expected, working = self._ctx.cluster, set[str](), set[str]()
        for node in nodes:
            for key in {each.key for each in cluster.critical_daemon_sets(node)} - working:
                expected.add(key)
                pod = cluster.daemon_pod(key, node.name)
                if pod and (pod.ready or not (pod.trouble or self._is_old(pod.changed))):
                    working.add(key)
        return sorted(expected - working)

    def _is_old(self, moment: float) -> bool:
        return self._ctx.set_timer(moment + _FAILS_AFTER).expired

    def _startup_taint(self, node: Node) -> UnavailableReason | None:
        keys = [
            key
            for key, _, effect in node.taints - {AFTER_READY}
            if key in self._startup
            or (effect != PREFER_NO_SCHEDULE and _is_startup(key) and key not in self._permanent)
        ]
        if not keys:
            return None
        return UnavailableReason(Cause.STARTUP_TAINT, f"still has the startup taint {min(keys)}")

    def _is_unexpected(self, member: Member, taint: Taint) -> bool:
        if taint.effect == PREFER_NO_SCHEDULE or taint.key in _EXPECTED_KEYS:
            return False
        # Machines that were not made from one template each have taints of their own.
        if self._pool.in_place and not taint.key.startswith(_SYSTEM_PREFIXES):
            return False
        is_providers, node = self._ctx.inventory.is_own_taint, member.node
        ours = node is not None and node.marks is not None and taint.slot in node.marks.taints
        return not (
            ours
            or taint.key in self._permanent
            or taint in member.group.taints
            or (is_providers is not None and is_providers(taint))
        )

    def _unexpected_taint(self, member: Member, node: Node) -> UnavailableReason | None:
        known = self._pool.ledger.old_taints
        taints = [t for t in node.taints if t.key not in known and self._is_unexpected(member, t)]
        if not taints or not self._compares_taints:
            return None
        if system := [taint.slot for taint in taints if taint.key.startswith(_SYSTEM_PREFIXES)]:
            return UnavailableReason(Cause.SYSTEM_TAINT, f"has the taint {min(system)}")
        text = f"has the taint {min(taints).slot}, which the pool does not list and old nodes lack"
        return UnavailableReason(Cause.UNEXPECTED_TAINT, text)

    def _critical_daemon(self, node: Node) -> UnavailableReason | None:
        cluster, failing = self._ctx.cluster, self._pool.ledger.failing_daemon_sets
        if not (expected := cluster.critical_daemon_sets(node)):
            return None
        ready = cluster.ready_daemons(node.name)
        keys = (each.key for each in expected if each.key not in failing)
        key = min((key for key in keys if daemon_set_workload(key) not in ready), default=None)
        return self._daemon_problem(node, key, "critical DaemonSet") if key else None

    def _daemon_problem(self, node: Node, key: str, noun: str) -> UnavailableReason | None:
        pod = self._ctx.cluster.daemon_pod(key, node.name)
        if pod is None:
            return UnavailableReason(Cause.DAEMON_STARTING, f"has no pod of {noun} {key} yet")
        if pod.healthy:
            return None
        text = f"has pod {pod.key} of {noun} {key}, which is not Ready"
        if pod.trouble:
            return UnavailableReason(
                Cause.DAEMON_FAILING, f"{text} ({quoted(pod.trouble)})", pod.key
            )
        return UnavailableReason(Cause.DAEMON_STARTING, text, pod.key)

    def _failed_gate(self, node: Node) -> UnavailableReason | None:
        for gate in self._desired.gates:
            if key := gate.daemon_set:
                if reason := self._daemon_problem(node, key, "the readiness gate's DaemonSet"):
                    return reason
            elif failure := _failure_of(gate, node):
                return UnavailableReason(Cause.READINESS_GATE, f"fails a readiness gate: {failure}")
        return None

    def _too_recent(self, member: Member, node: Node) -> UnavailableReason | None:
        if not (wait := self._desired.min_ready_time):
            return None
        times, booting = [node.conditions["Ready"]], member.step in _ON_TRIAL
        if booting and member.update:  # a quick reboot leaves no trace in the conditions
            times.append(member.update.since)
        for gate in self._desired.gates:
            pod = gate.daemon_set and self._ctx.cluster.daemon_pod(gate.daemon_set, node.name)
            times.append(pod.changed if pod else node.conditions.get(gate.condition_type or "", 0))
        cluster, failing = self._ctx.cluster, self._pool.ledger.failing_daemon_sets
        # A pod that keeps crashing is Ready for a moment after each restart.
        for each in cluster.critical_daemon_sets(node) if booting else ():
            if each.key not in failing and (pod := cluster.daemon_pod(each.key, node.name)):
                times.append(pod.changed)
        # A condition's time is cut to the second, so the change may have come a second later.
        return (
            None if self._ctx.set_timer(max(times) + 1 + wait).expired else _NOT_READY_LONG_ENOUGH
        )


def _is_startup(key: str) -> bool:
    return key.startswith(_STARTUP_PREFIXES) or key.endswith(_STARTUP_SUFFIX)


def _failure_of(gate: ReadinessGate, node: Node) -> str | None:
    if gate.condition_type and gate.condition_type not in node.conditions:
        return f"its condition {gate.condition_type} is not True"
    for resource, least in (gate.allocatable or {}).items():
        if node.allocatable.get(resource, 0) < amount_of(least):
            return f"it offers less than {least} {resource}"
    return None
