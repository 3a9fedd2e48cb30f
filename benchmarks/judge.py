"""Watches a large sandbox, and the operator's process on it."""

import asyncio
import json
import os
import time
from collections import Counter
from itertools import count
from pathlib import Path

from benchmarks.stage import FLAGS, say, writes_of
from nodepoolset.api import names
from nodepoolset.backends.fake.resources import MACHINES
from nodepoolset.cli import demo_manifests
from nodepoolset.cluster import wire
from nodepoolset.cluster.api import CORE, OURS, POLICY, path
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.cluster.watch import Watch
from tests.support.replica import log_of, metric

APPS = "apis/apps/v1"
APPS_PER_NAMESPACE = 10
REST = 60


class Judge:
    """Checks watch events as they arrive, since their history would not fit in memory."""

    def __init__(self, api):
        self.api, self.tasks, self._apps = api, Tasks(), count()
        self.operator = None
        self.ready, self.fewest_ready = Counter(), {}
        self.undrained = self.evicted = self.peak_machines = self.largest_set = 0
        self.sets = Watch(api, path(OURS, names.PLURAL), self._status_of)
        self.machines = Watch(
            api, MACHINES, lambda item: item["metadata"]["labels"][names.SET_LABEL]
        )
        self.nodes = Watch(api, path(CORE, "nodes"), bool)
        self.pods = Watch(api, path(CORE, "pods"), wire.pod_of)
        self.pods.listeners.append(self._pod_changed)
        self.machines.listeners.append(self._machines_changed)
        for watch in (self.sets, self.machines, self.nodes, self.pods):
            self.tasks.start(watch.run())

    def _status_of(self, item):
        self.largest_set = max(self.largest_set, len(json.dumps(item, separators=(",", ":"))))
        status = item.get("status", {})
        current = status.get("observedGeneration") == item["metadata"]["generation"]
        return item["metadata"]["generation"], current and status.get("phase")

    def _machines_changed(self, before, after):
        self.peak_machines = max(self.peak_machines, len(self.machines.items))

    def _pod_changed(self, before, after):
        for pod, sign in ((before, -1), (after, 1)):
            if pod:
                self.ready[pod.labels["app"]] += sign * pod.healthy
        if before and after:
            app = after.labels["app"]
            self.evicted += after.terminating and not before.terminating
            # The fake cloud marks pods as Failed if their machine is deleted while they run.
            self.undrained += before.must_leave and not after.must_leave
            self.fewest_ready[app] = min(self.fewest_ready.get(app, 1e9), self.ready[app])

    def start_operator(self, sandbox):
        self.operator = sandbox.start_service("operator", "run", *FLAGS)
        return self.operator

    def begin(self):
        self.fewest_ready, self.peak_machines = dict(self.ready), 0

    def ready_sets(self, generation):
        return {key for key, state in self.sets.items.items() if state == (generation, "Ready")}

    async def until(self, condition):
        said = time.monotonic()
        while not condition():
            assert self.operator.poll() is None, "the operator has ended: it lost its Lease"
            await asyncio.sleep(0.1)
            if time.monotonic() > said + 60:
                said = time.monotonic()
                say(f"  {self.ready.total()} pods ready, {self.evicted} evicted")

    async def apply(self, manifest):
        at = path(OURS, names.PLURAL, manifest["metadata"]["name"], namespace="default")
        await self.api.apply(at, manifest)

    async def deploy(self, app, replicas, selector, spare):
        # The controller manager matches each pod against every PDB of its namespace.
        namespace = f"team-{next(self._apps) // APPS_PER_NAMESPACE}"
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
        await self.api.apply(path(CORE, "namespaces", namespace), body)
        deployment = demo_manifests.deployment(app, replicas)
        template = deployment["spec"]["template"]["spec"]
        template["nodeSelector"] = selector
        template["containers"][0]["resources"] = {"requests": {"cpu": "100m"}}
        pdb = demo_manifests.pdb(app)
        pdb["spec"]["maxUnavailable"] = spare
        await self.api.apply(path(APPS, "deployments", app, namespace=namespace), deployment)
        await self.api.apply(path(POLICY, "poddisruptionbudgets", app, namespace=namespace), pdb)


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def peak_mib(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def report_operator(sandbox, process, judge):
    log = log_of(sandbox, "operator")
    assert (judge.undrained, [line for line in log if "exception" in line]) == (0, [])
    failed = sum(line["event"] == "Cannot renew the Lease" for line in log)
    say(f"peak memory {peak_mib(process):.0f} MiB; Lease kept, {failed} renewals failed")
    passes, seconds = (
        metric(sandbox, "operator", f"nodepoolset_reconcile_seconds_{part}")
        for part in ("count", "sum")
    )
    say(f"{passes:.0f} passes of {1000 * seconds / passes:.0f} ms, waits for the API included")


async def report_rest(sandbox, process):
    writes, used = writes_of(sandbox, "operator"), cpu_seconds(process)
    await asyncio.sleep(REST)
    share, writes = (cpu_seconds(process) - used) / REST, writes_of(sandbox, "operator") - writes
    say(f"at rest: {share:.1%} of a core, {writes:.0f} writes, {peak_mib(process):.0f} MiB")
    assert writes == 0
