"""With no surge node, the room that is left goes first to the pods that a PDB needs to run.

A PDB lets its last few pods leave whether or not their replacements find a node. Each one before
those has to run somewhere, or the drain never ends.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from nodepoolset.rollout.drain.drain import Drain
from nodepoolset.rollout.drain.room import Room
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.progress import is_overdue
from nodepoolset.rollout.model.workload import PDB, Pod


def pods_that_must_run(ctx: PlanContext, drain: Drain) -> list[Pod]:
    found = [pod for pod in drain.to_evict if pod.uid in drain.surging]
    evicted = (pod for pod in drain.to_evict if pod.uid not in drain.surging)
    for key, pods in _by_pdb(ctx, evicted).items():
        pdb = ctx.cluster.pdbs[key]
        if (spare := pdb.expected - pdb.desired) > 0:
            found += pods[:-spare]
    return found


def _by_pdb(ctx: PlanContext, pods: Iterable[Pod]) -> dict[str, list[Pod]]:
    by_pdb = defaultdict[str, list[Pod]](list)
    for pod in pods:
        for pdb in ctx.cluster.pdbs_charging(pod):
            by_pdb[pdb.key].append(pod)
    return by_pdb


class ScarceRoom:
    def __init__(self, ctx: PlanContext, drains: list[Drain]) -> None:
        self._ctx = ctx
        self._drains = drains
        self._waiting: dict[Drain, set[str]] = {}

    def must_stay(self, drain: Drain, pod: Pod, pdb: PDB | None) -> bool:
        """Whether the pod stays for now, because it could take the room that others need."""
        waiting = self._pdbs_that_need_room(drain)
        if not waiting or (pdb and pdb.key in waiting) or is_overdue(self._ctx, drain.pool):
            return False
        return not self._room.may_have_room(pod)

    def _pdbs_that_need_room(self, drain: Drain) -> set[str]:
        if drain not in self._waiting:
            # Critical pods go last, so no other pod may wait for them.
            first = [pod for pod in drain.to_evict if not pod.critical] or drain.to_evict
            first = [pod for pod in first if pod.uid not in drain.surging]
            self._waiting[drain] = {
                key
                for key, pods in _by_pdb(self._ctx, first).items()
                if len(pods) > self._ctx.cluster.pdbs[key].allowed
                if self._advances(drain, key, pods)
            }
            if self._waiting[drain]:
                self._room.set_aside_for(pods_that_must_run(self._ctx, drain))
        return self._waiting[drain]

    def _advances(self, drain: Drain, key: str, pods: list[Pod]) -> bool:
        """A PDB with no pod coming, or a webhook that denies, may wait for the other pods to go."""
        attempts = (self._ctx.attempts.last_eviction(pod.uid) for pod in pods)
        if any(last and last.failed for last in attempts):
            return False
        unready = self._ctx.cluster.unready_under(self._ctx.cluster.pdbs[key])
        coming = bool(unready) and all(pod.unschedulable or not pod.trouble for pod in unready)
        return coming or key not in drain.stalled_pdbs

    @cached_property
    def _room(self) -> Room:
        room = Room(self._ctx, self._drains)
        room.expect_unschedulable_pods()
        return room
