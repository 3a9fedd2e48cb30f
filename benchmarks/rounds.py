"""The rounds of booting that a large rollout takes, in virtual time, and the cost of its passes."""

import argparse
import statistics
import time
from bisect import bisect_right

from nodepoolset.api.resource import NodePoolSet
from nodepoolset.cli.services import reduce_gc_frequency
from nodepoolset.rollout import planner
from nodepoolset.rollout.model.workload import Pod, selector_of
from nodepoolset.simulation.apps import App, PDBSpec
from nodepoolset.simulation.world import World
from tests.support.manifests import change_pools, pool, pool_set

EXTRA = 10
PODS_PER_NODE = 6  # of 400m on 4 CPUs
REPLICAS = 8
BOOT, START, STOP = 18, 3, 1


class Rollout:
    def __init__(self, nodes, *, spare):
        self.world = world = World(1_800_000_000.0)
        world.cloud.boot_time, world.cloud.delete_time = BOOT, 0
        entry = pool("a", nodes, surge=EXTRA)
        if spare:
            entry["updateStrategy"]["rollingUpdate"]["spareCapacity"] = {}
        self.manifest = pool_set(entry)
        self.apply()
        self.deploy()
        self.requested, self.unschedulable, self.passes = {}, set(), []
        self.peak = self.fewest = nodes

    def apply(self):
        store = self.world.store
        resource = NodePoolSet.model_validate(self.manifest)
        status = store.resource.status if store.resource else resource.status
        self.world.put(resource.model_copy(update={"status": status}))
        self.world.agenda.run(1)
        assert self.world.agenda.run(10**5, lambda: store.resource.status.phase == "Ready")

    def deploy(self):
        plane = self.world.plane
        hosts = list(plane.cluster.nodes)
        for number in range(len(hosts) * PODS_PER_NODE // REPLICAS):
            name = f"app-{number}"
            times = {"start_time": START, "stop_time": STOP}
            app = App(name=name, labels={"app": name}, replicas=REPLICAS, cpu=0.4, **times)
            plane.apps.append(app)
            plane.rules.append(
                PDBSpec(name=name, selector=selector_of(app.labels), max_unavailable=1)
            )
            for replica in range(REPLICAS):
                # Each layer of pods is dealt in another order, so that no two nodes are alike.
                layer, place = divmod(number * REPLICAS + replica, len(hosts))
                plane.add_pod(app, hosts[place * (1, 7, 13, 29, 53, 97)[layer] % len(hosts)])
        plane.react()
        self.world.agenda.run(10)

    def roll(self):
        world, plan = self.world, planner.plan
        old, began = set(world.cloud.instances), world.agenda.now

        def timed_plan(snapshot, now):
            start = time.process_time()
            result = plan(snapshot, now)
            self.passes.append((time.process_time() - start) * 1000)
            machines, nodes = world.cloud.instances, world.plane.cluster.nodes.values()
            for name in machines.keys() - old - self.requested.keys():
                self.requested[name] = now
            self.peak = max(self.peak, len(machines))
            self.fewest = min(self.fewest, sum(not node.unschedulable for node in nodes))
            return result

        def watch(item, exists):
            if isinstance(item, Pod) and item.unschedulable:
                self.unschedulable.add(item.uid)

        world.plane.watchers.append(watch)
        planner.plan = timed_plan
        try:
            change_pools(self.manifest, image="v2")
            self.apply()
        finally:
            planner.plan = plan
        return world.agenda.now - began

    def rounds(self):
        """The longest chain of machines of which each was requested after the last had booted."""
        starts, count, index = sorted(self.requested.values()), 0, 0
        while index < len(starts):
            count, index = count + 1, bisect_right(starts, starts[index] + BOOT - 0.1)
        return count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--without", action="store_true", help="leave spareCapacity off")
    given = parser.parse_args()
    reduce_gc_frequency()
    rollout = Rollout(given.nodes, spare=not given.without)
    seconds, passes = rollout.roll(), sorted(rollout.passes)
    evictions = rollout.world.plane.evictions / (given.nodes * PODS_PER_NODE)
    print(f"{rollout.rounds()} rounds of booting, {seconds:.0f} s")
    print(f"{evictions:.2f} evictions per pod, {len(rollout.unschedulable)} pods unschedulable")
    print(f"at most {rollout.peak} machines, at least {rollout.fewest} schedulable nodes")
    print(
        f"{len(passes)} passes, in ms: median {statistics.median(passes):.0f}, "
        f"99th percentile {passes[len(passes) * 99 // 100]:.0f}, longest {passes[-1]:.0f}"
    )
    assert (rollout.unschedulable, rollout.peak) == (set(), given.nodes + EXTRA)
    assert evictions <= 1.05


if __name__ == "__main__":
    main()
