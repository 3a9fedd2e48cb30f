"""InPlace: a few nodes at a time are drained and updated by a Job. No machine comes or goes."""

from collections.abc import Collection, Iterator, Sequence

from nodepoolset.api.spec import DeletionPolicy, NodePool, Spec
from nodepoolset.rollout.drain.drain import Drain
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.member import Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.workload import NO_EXECUTE
from nodepoolset.rollout.strategy.base import Strategy
from nodepoolset.rollout.strategy.headroom import Headroom
from nodepoolset.rollout.strategy.surge import ScaleUp, SurgeBudget

_FOR_NEW_MACHINES = (
    "replicas",
    "zones",
    "machineType",
    "bootDiskSizeGB",
    "startupTaints",
    "repairAfter",
)


class _Headroom(Headroom):
    """It counts over the whole pool, since no node can stand in for one of another zone."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        deleted = len(pool.ledger.unmatched_tickets)
        self._taken = deleted + sum(not member.staying for member in pool.members)
        self._out = self._taken + sum(m.staying and not m.available for m in pool.members)

    def allows(self, member: Member) -> bool:
        if not (self._rolling_out and member.outdated and member.machine.removable):
            return False
        # An unavailable node counts already, and its update may be what repairs it.
        return (self._out if member.available else self._taken) < self._max_unavailable

    def take(self, member: Member) -> None:
        self._taken += 1
        self._out += member.available


class InPlace(Strategy):
    def mistakes_in(self, spec: Spec, pool: NodePool) -> Iterator[str]:
        strategy, given = spec.strategy_of(pool), pool.to_wire()
        if not (strategy.in_place and strategy.in_place.job):
            yield "updateStrategy.inPlace.job: is required; name a CronJob, as namespace/name"
        for field in (each for each in _FOR_NEW_MACHINES if each in given):
            yield f"{field}: InPlace keeps the machines that the pool selects; remove it"
        if any(taint.effect == NO_EXECUTE for taint in pool.taints or ()):
            yield "taints: NoExecute would evict pods past their PDBs; use NoSchedule"
        if (pool.deletion_policy or spec.deletion_policy) is DeletionPolicy.DELETE:
            yield "deletionPolicy: InPlace never removes a machine; set it to Orphan"
        if strategy.drain and strategy.drain.stop_daemon_pods:
            yield "updateStrategy.drain.stopDaemonPods: does not work with InPlace; remove it"
        if any(check.on_failure == "Rollback" for check in strategy.checks or ()):
            yield (
                "updateStrategy.checks: an update in place cannot be rolled back; set onFailure "
                "to Pause"
            )

    def request_surge(
        self, ctx: PlanContext, scale_ups: Sequence[ScaleUp], budget: SurgeBudget
    ) -> None:
        return

    def headroom(self, pool: Pool) -> Headroom:
        return _Headroom(pool)

    def after_drain(
        self, ctx: PlanContext, pool: Pool, drains: Sequence[Drain]
    ) -> Collection[Drain]:
        return ()
