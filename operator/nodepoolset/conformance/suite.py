"""The tests. Each checks the provider's own counters and a watch of Nodes and Pods."""

import asyncio
from typing import Any

from nodepoolset.api.status import Phase, Reason
from nodepoolset.backends import registry
from nodepoolset.cluster.api import Json
from nodepoolset.conformance.calls import repeat_every_call
from nodepoolset.conformance.harness import Harness
from nodepoolset.conformance.rig import DeletesCluster, HarmsNodes, HoldsMachines
from nodepoolset.conformance.running import controls, on_the_rig

_LAG = 1.0


async def _create(run: Harness, *pools: str, crashing: bool = False, **policy: Any) -> set[str]:
    await run.apply(*map(run.pool, pools), **policy)
    run.start_operator(crashing=crashing)
    await run.reaches(Phase.READY)
    await run.deploy(3)
    return set(run.nodes())


async def _expect_rolled_out(run: Harness, old: set[str], *, extra: int, wasted: int = 0) -> None:
    await run.reaches(Phase.READY)
    await run.until(lambda: len(run.nodes()) == len(old) and old.isdisjoint(run.nodes()))
    assert (run.rig.made, run.rig.peak) == (2 * len(old) + wasted, len(old) + extra)
    assert (run.fewest_ready, run.undrained) == (2, [])


def _supports(run: Harness, field: str) -> bool:
    return field in registry.load(run.rig.backend["name"]).optional_fields


def _blocked_by(run: Harness, pool: str, words: str) -> bool:
    pools = (each for each in run.pool_statuses() if each.name == pool)
    return any(words in blocker.message for each in pools for blocker in each.blockers)


class Conformance:
    @on_the_rig
    async def test_every_call_can_be_repeated(self, run: Harness) -> None:
        await repeat_every_call(run)

    @on_the_rig
    async def test_a_crash_after_every_write(self, run: Harness) -> None:
        old = await _create(run, "a", crashing=True)
        await run.apply(run.pool("a", "new"))
        await _expect_rolled_out(run, old, extra=1)
        assert run.crashes >= 8

    @on_the_rig
    async def test_reads_that_lag(self, run: Harness) -> None:
        old = await _create(run, "a")
        await run.rig.lag(0.3)
        await run.apply(run.pool("a", "new"))
        await _expect_rolled_out(run, old, extra=1)

    @on_the_rig
    async def test_machines_that_fail_late(self, run: Harness) -> None:
        old = await _create(run, "a")
        await run.rig.run_out_of_stock(True)
        await run.apply(run.pool("a", "new"))
        assert (await run.blocker(Reason.STOCKOUT)).zone == run.rig.zones[0]
        assert (set(run.nodes()), run.fewest_ready) == (old, 3)
        await run.rig.run_out_of_stock(False)
        await _expect_rolled_out(run, old, extra=1)

    @on_the_rig
    async def test_a_sequential_rollout_that_gets_stuck(self, run: Harness) -> None:
        policy: Json = {"maximumConcurrentNodePoolUpdate": 1, "progressDeadline": "3s"}
        old = await _create(run, "a", "b")
        await run.apply(run.pool("a", "broken"), run.pool("b", "new"), **policy)
        await run.blocker(Reason.NODE_NOT_READY)
        await run.reaches(Phase.STUCK)
        assert (run.rig.made, run.fewest_ready) == (len(old) + 1, 3)
        await run.apply(run.pool("a", "new"), run.pool("b", "new"), **policy)
        await _expect_rolled_out(run, old, extra=1, wasted=1)
        assert run.peak_rolling == 1

    @on_the_rig
    async def test_a_parallel_rollout(self, run: Harness) -> None:
        old = await _create(run, "a", "b")
        await run.apply(run.pool("a", "new"), run.pool("b", "new"))
        await _expect_rolled_out(run, old, extra=2)

    @on_the_rig
    async def test_a_competing_autoscaler(self, run: Harness) -> None:
        fields: Json = {"zones": run.rig.zones, "autoscaling": {"minReplicas": 2, "maxReplicas": 5}}
        await run.apply(run.pool("a", **fields))
        run.start_operator()
        if not _supports(run, "autoscaling"):
            assert "autoscaling" in (await run.blocker(Reason.INVALID_SPEC)).message
            return
        [group] = (await run.reaches(Phase.READY)).status.pools[0].groups
        await run.deploy(3)
        # A broken revision keeps the pool in mid-rollout. The old group must still autoscale.
        await run.apply(run.pool("a", "broken", **fields))
        await run.blocker(Reason.NODE_NOT_READY)
        await run.rig.autoscale(group.name, run.rig.zones[1])
        await run.until(lambda: sum(node.ready for node in run.nodes().values()) == 3)
        old = set(run.nodes())
        await run.apply(run.pool("a", "new", **fields))
        assert (await run.reaches(Phase.READY)).status.pools[0].replicas == 3
        await run.until(lambda: len(run.nodes()) == 3 and old.isdisjoint(run.nodes()))
        assert (run.rig.made, run.rig.peak, run.fewest_ready, run.undrained) == (7, 4, 2, [])

    @on_the_rig
    async def test_adoption(self, run: Harness) -> None:
        entry = {"name": f"old-{run.name}"}
        if not _supports(run, "adopt"):
            await run.apply(run.pool("a", adopt=[entry]))
            run.start_operator()
            assert "adopt" in (await run.blocker(Reason.INVALID_SPEC)).message
            return
        await run.rig.make_foreign_pool(entry["name"], 2)
        await run.apply(run.pool("a", "new", adopt=[entry]))
        run.start_operator()
        assert "replace: true" in (await run.blocker(Reason.ADOPTION_MISMATCH)).message

        await run.apply(run.pool("a", adopt=[entry]))
        await run.reaches(Phase.READY)
        await run.deploy(3)
        old = set(run.nodes("a"))
        assert (len(old), run.rig.made) == (2, 2)

        await run.apply(run.pool("a", adopt=[entry]), name="rival")
        run.start_operator("rival")
        refusal = await run.blocker(Reason.INVALID_SPEC, "rival")
        assert f"belongs to NodePoolSet {run.name}/{run.name}" in refusal.message

        await run.apply(run.pool("a", "new", adopt=[entry]))
        await _expect_rolled_out(run, old, extra=1)

    @on_the_rig
    async def test_a_version_that_the_control_plane_lacks(self, run: Harness) -> None:
        await run.apply(run.pool("a", version="99.0.0"))
        run.start_operator()
        assert "99.0.0" in (await run.blocker(Reason.CONTROL_PLANE_BEHIND)).message
        assert run.rig.made == 0

    @on_the_rig
    async def test_growth_that_is_withdrawn_beside_an_unhealthy_machine(self, run: Harness) -> None:
        """A provider that is only told the smaller size removes the unhealthy machine."""
        harm = controls(run, HarmsNodes)
        old = await _create(run, "a")
        for node in old:
            await run.place_pod(node)  # so that the new node, if it joins, is the easiest to drain
            await harm.make_unhealthy(node)
        await run.rig.lag(_LAG)
        due = run.writes + 1
        await run.apply(run.pool("a", replicas=3))
        await run.until_writes(due)
        await asyncio.sleep(_LAG / 3)  # the request is now on its way through the provider
        await run.apply(run.pool("a"))
        await run.kill_operator(after_writes=1, within=_LAG)
        await asyncio.sleep(2 * _LAG)  # the provider is left alone with that one write
        await run.rig.lag(0)
        run.start_operator()
        await run.reaches(Phase.READY)
        await run.until(lambda: len(run.nodes()) <= len(old))
        assert (set(run.nodes()), run.fewest_ready, run.undrained) == (old, 3, [])

    @on_the_rig
    async def test_a_node_that_joins_while_its_machine_is_being_removed(self, run: Harness) -> None:
        machines = controls(run, HoldsMachines)
        old = await _create(run, "a")
        await machines.hold_machines(True)
        await run.apply(run.pool("a", replicas=3))
        await run.until(lambda: run.rig.made == 3)
        await run.apply(run.pool("a"), progressDeadline="1s")
        await run.until(lambda: _blocked_by(run, "a", "still deleting machine"))
        await run.kill_operator()

        provider_id = await machines.join_held_machine()
        await run.until(lambda: run.node(provider_id))
        node = run.node(provider_id)
        assert node
        pod = await run.place_pod(node.name)
        run.start_operator()
        await run.until(lambda: (now := run.node(provider_id)) and now.unschedulable)
        await run.until(lambda: run.is_evicted(pod))

        await machines.hold_machines(False)
        await run.reaches(Phase.READY)
        await run.until(lambda: run.node(provider_id) is None)
        assert (set(run.nodes()), run.rig.made, run.undrained) == (old, 3, [])

    @on_the_rig
    async def test_a_cluster_that_is_being_deleted(self, run: Harness) -> None:
        """Whatever is created now is left behind, or keeps the deletion from finishing."""
        provider = controls(run, DeletesCluster)
        await run.apply(run.pool("a"))
        run.start_operator()
        await run.reaches(Phase.READY)
        before = set(await provider.provider_objects())
        await provider.begin_cluster_deletion()
        await run.apply(run.pool("a", replicas=3), run.pool("b"), progressDeadline="2s")
        await run.until(lambda: _blocked_by(run, "b", "being deleted"))
        assert (set(await provider.provider_objects()) - before, run.rig.made) == (set(), 2)
