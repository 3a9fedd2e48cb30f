"""Many sets in one operator: rolling on one SurgeQuota, and at rest."""

import asyncio
import time
from collections import Counter

from benchmarks.judge import report_operator, report_rest
from benchmarks.stage import say, spread, writes_of
from nodepoolset.api import names
from nodepoolset.api.quota import SurgeQuota
from nodepoolset.backends.fake.resources import CLOUDS
from nodepoolset.cluster.api import OURS, path
from nodepoolset.cluster.watch import Watch
from tests.support.manifests import change_pools, pool, pool_set
from tests.support.replica import metric

QUOTA = "region"
QUOTAS = path(OURS, names.QUOTA_PLURAL)
CPUS, GPUS, GPU = 128, 8, "nvidia.com/gpu"
REPLICAS = 2
QUIET = 5
PACE = {"bootTime": "18s", "podStartTime": "3s", "podStopTime": "1s"}


def size_of(number):
    """The CPUs and GPUs of a machine of that set."""
    return (32, GPUS) if number % 50 == 25 else (16, 0) if number % 20 == 10 else (4, 0)


def set_on_quota(number, replicas):
    cpus, gpus = size_of(number)
    fields = {"config": {"allocatable": {GPU: str(gpus)}}} if gpus else {}
    only = pool("a", replicas, machineType=f"n2-standard-{cpus}", **fields)
    manifest = pool_set(only, name=f"set-{number}")
    manifest["spec"]["nodePoolUpdatePolicy"]["surgeQuota"] = QUOTA
    return manifest


async def put(judge, at, kind, name, spec):
    body = {"apiVersion": names.API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}
    await judge.api.apply(f"{at}/{name}", body)


async def create(judge, manifests):
    limits = {"cpu": str(CPUS), GPU: str(GPUS)}
    await put(judge, QUOTAS, "SurgeQuota", QUOTA, {"limits": limits, "namespaces": ["default"]})
    for manifest in manifests:
        await judge.apply(manifest)
    await judge.until(lambda: len(judge.ready_sets(1)) == len(manifests))


class Meter:
    """The quota's use by its own status, and by the machines that the fake cloud really has."""

    def __init__(self, judge, sizes):
        self.waits = {name: [] for name in sizes}
        """By set: the seconds from each of its requests to the grant."""
        self.busy = self.reserved = self.running = 0.0
        """The seconds in which a set waited, and the CPU-seconds within those."""
        self.most_cpus = self.most_gpus = 0
        self._judge, self._sizes = judge, sizes
        self._at, self._reserved, self._running = time.monotonic(), 0, 0
        self._waiting_since = {}
        watch = Watch(judge.api, QUOTAS, SurgeQuota.model_validate)
        watch.listeners.append(self._quota_changed)
        judge.machines.listeners.append(self._machines_changed)
        judge.tasks.start(watch.run())

    def _advance(self):
        passed, self._at = time.monotonic() - self._at, time.monotonic()
        if self._waiting_since:
            self.busy += passed
            self.reserved += passed * self._reserved
            self.running += passed * self._running

    def _quota_changed(self, before, quota):
        if quota:
            self._advance()
            self._reserved = quota.status.used.get("cpu", 0)
            holders = quota.status.holders
            waiting = {h.set.partition("/")[2] for h in holders if any(s.wants for s in h.pools)}
            for name in self._waiting_since.keys() - waiting:
                self.waits[name].append(self._at - self._waiting_since.pop(name))
            self._waiting_since = dict.fromkeys(waiting, self._at) | self._waiting_since

    def _machines_changed(self, before, after):
        self._advance()
        counts = Counter(self._judge.machines.items.values())
        extra = [self._sizes[name] for name in counts for _ in range(counts[name] - REPLICAS)]
        self._running = sum(cpus for cpus, _ in extra)
        self.most_cpus = max(self.most_cpus, self._running)
        self.most_gpus = max(self.most_gpus, sum(gpus for _, gpus in extra))


async def on_one_quota(sandbox, judge, sets):
    process = judge.start_operator(sandbox)
    manifests = [set_on_quota(number, REPLICAS) for number in range(sets)]
    sizes = {f"set-{number}": size_of(number) for number in range(sets)}
    await create(judge, manifests)
    for name in sizes:
        await judge.deploy(name, 4, {names.SET_LABEL: name}, 1)
    await judge.until(lambda: judge.ready.total() == 4 * sets)
    await put(judge, CLOUDS, "FakeCloud", "default", PACE)

    judge.begin()
    meter, began, old = Meter(judge, sizes), time.monotonic(), set(judge.nodes.items)
    await asyncio.gather(*(judge.apply(change_pools(each, image="v2")) for each in manifests))
    await judge.until(
        lambda: len(judge.ready_sets(2)) == sets and old.isdisjoint(judge.nodes.items)
    )
    say(f"{sets} sets of {REPLICAS} nodes were Ready after {time.monotonic() - began:.0f} s")
    reserved, running = (each / meter.busy / CPUS for each in (meter.reserved, meter.running))
    say(f"while sets waited, {reserved:.1%} of the CPUs were reserved and {running:.1%} in use")
    say(f"at most {meter.most_cpus} of {CPUS} CPUs and {meter.most_gpus} of {GPUS} GPUs in use")
    for size in sorted(set(sizes.values())):
        waits = [wait for name in sizes if sizes[name] == size for wait in meter.waits[name]]
        say(f"a machine of {size[0]} CPUs and {size[1]} GPUs waited {spread(waits or [0])} s")
    report_operator(sandbox, process, judge)
    assert min(judge.fewest_ready.values()) == 3
    assert meter.most_cpus <= CPUS
    assert meter.most_gpus <= GPUS


async def at_rest(sandbox, judge, sets):
    """Each set has one node and names the quota. They form waves of three."""
    judge.start_operator(sandbox)
    manifests = [set_on_quota(number, 1) for number in range(sets)]
    for number, manifest in enumerate(manifests):
        if number % 3:
            manifest["spec"]["after"] = [{"name": f"set-{number - 1}"}]
    await create(judge, manifests)
    await until_quiet(sandbox, sets)

    sandbox.processes.stop("operator")
    began, process = time.monotonic(), judge.start_operator(sandbox)
    sandbox.wait_for_service("operator")
    await until_quiet(sandbox, sets)
    say(f"{sets} sets were at rest {time.monotonic() - began - QUIET:.0f} s after a restart")
    await report_rest(sandbox, process)
    report_operator(sandbox, process, judge)
    assert writes_of(sandbox, "operator") == 0


async def until_quiet(sandbox, sets):
    before, passes = 0, 0
    while passes < sets or passes != before:
        await asyncio.sleep(QUIET)
        before, passes = passes, metric(sandbox, "operator", "nodepoolset_reconcile_seconds_count")
