"""The operator on a real control plane: with 1,000 nodes and 30,000 pods, and with many sets."""

import argparse
import asyncio
import math
import time

from benchmarks import fleet
from benchmarks.judge import Judge, cpu_seconds, report_operator, report_rest
from benchmarks.stage import new_sandbox, say, writes_of
from nodepoolset.api import names
from nodepoolset.cluster.connection import connect
from tests.support.manifests import change_pools, pool, pool_set

# At a kubelet's 10 s, the Leases of 1,000 nodes take half of a small machine.
HEARTBEAT = 600


async def large(sandbox, judge, nodes):
    judge.start_operator(sandbox)
    manifest = pool_set(*(pool(f"p{n}", nodes // 10, surge="10%") for n in range(10)))
    await judge.apply(manifest)
    await judge.until(lambda: judge.ready_sets(1))
    for number in range(nodes):
        await judge.deploy(f"app-{number}", 30, {names.POOL_LABEL: f"p{number % 10}"}, 3)
    await judge.until(lambda: judge.ready.total() == 30 * nodes)
    say(f"{nodes} nodes, {30 * nodes} pods and {nodes} PDBs")

    sandbox.processes.stop("operator")
    manifest["spec"]["nodePoolUpdatePolicy"]["progressDeadline"] = "30m"
    await judge.apply(manifest)
    began = time.monotonic()
    process = judge.start_operator(sandbox)
    await judge.until(lambda: judge.ready_sets(2))
    say(f"first write {time.monotonic() - began:.1f} s after its start")

    await report_rest(sandbox, process)

    judge.begin()
    old, used, began = set(judge.nodes.items), cpu_seconds(process), time.monotonic()
    await judge.apply(change_pools(manifest, image="v2"))
    await judge.until(lambda: judge.ready_sets(3) and old.isdisjoint(judge.nodes.items))
    took = time.monotonic() - began
    say(f"rolled in {took:.0f} s on {(cpu_seconds(process) - used) / took:.0%} of a core")
    writes = (writes_of(sandbox, "operator") - judge.evicted) / nodes
    say(f"{judge.evicted / (30 * nodes):.3f} evictions per pod, {writes:.1f} other writes per node")
    say(f"the set took up to {judge.largest_set / 1024:.0f} KiB")
    report_operator(sandbox, process, judge)
    assert min(judge.fewest_ready.values()) >= 27
    assert judge.peak_machines <= nodes + 10 * math.ceil(nodes / 100)


async def measure(sandbox, scenario, size):
    async with connect(sandbox.kubeconfig) as api:
        judge = Judge(api)
        try:
            await scenario(sandbox, judge, size)
        finally:
            await judge.tasks.cancel()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    scenarios = {"nodes": large, "sets": fleet.on_one_quota, "resting-sets": fleet.at_rest}
    parser.add_argument("what", choices=scenarios)
    parser.add_argument("size", type=int)
    given = parser.parse_args()
    with new_sandbox(heartbeat=HEARTBEAT) as sandbox:
        asyncio.run(measure(sandbox, scenarios[given.what], given.size))


if __name__ == "__main__":
    main()
