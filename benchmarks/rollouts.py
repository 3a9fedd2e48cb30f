"""Rollout times, compared with kubectl drain loops. Watches of Nodes and Pods check each run."""

import argparse
import random
import statistics
import sys
import time
from collections import Counter
from dataclasses import replace
from itertools import count

from benchmarks.cases import CASES, EXTRA, OURS, PEERS
from benchmarks.peer import Deadlock, Peer
from benchmarks.stage import FLAGS, say, spread, watched_sandbox, writes_of
from nodepoolset.cluster import wire
from nodepoolset.cluster.api import CORE, POLICY, path
from nodepoolset.cluster.watch import Watch
from tests.support import client as test_client
from tests.support.manifests import pool, pool_set
from tests.support.site import Site, one_per_node
from tests.support.witness import is_ready, is_schedulable

MAX_EVICTIONS_PER_POD = 1.05
# At a kubelet's 10 s, the Leases of the fake nodes would take CPU from the rollout.
HEARTBEAT = 600


class Clock:
    """Measures the time from a PDB allowing a disruption to the eviction that waited for it."""

    def __init__(self, site):
        self.site, self.waits, self._opened = site, [], {}
        at = path(POLICY, "poddisruptionbudgets", namespace=site.name)
        watch = Watch(site.api, at, wire.pdb_of)
        watch.listeners.append(self._changed)
        self.watching = site.client.start(watch.run())

    def _changed(self, before, after):
        if not (before and after):
            return
        if after.allowed and not before.allowed:
            pods = self.site.pods(after.name)
            alive = (pod for pod in pods if "deletionTimestamp" not in pod["metadata"])
            if self.site.cordoned() & {pod["spec"].get("nodeName") for pod in alive}:
                self._opened[after.name] = time.monotonic()
        elif before.allowed and not after.allowed and after.name in self._opened:
            self.waits.append((time.monotonic() - self._opened.pop(after.name)) * 1000)


def prepare(site, case, who):
    site.start_operator(*FLAGS)
    amounts = {"surge": case.surge, "unavailable": 0 if case.surge else 1}
    pools = [pool(name, size, **amounts) for name, size in zip("abc", case.sizes, strict=True)]
    for each in pools if who == "spare" else ():
        each["updateStrategy"]["rollingUpdate"]["spareCapacity"] = {}
    site.create(pool_set(*pools, total_surge=EXTRA))
    apps = [f"app-{number}" for number in range(case.apps)]
    if case.evenly:
        deploy_evenly(site, case, apps)
    else:
        for app in apps:
            deploy(site, case, app)
    pace = {"bootTime": case.boot, "podStartTime": case.start, "podStopTime": case.stop}
    site.cloud(deleteTime="0s", **{key: f"{seconds}s" for key, seconds in pace.items()})
    site.start_watching()


def deploy(site, case, app, **fields):
    fields |= {"affinity": one_per_node(app)} if case.apart else {}
    site.deploy(app, case.replicas, cpu=case.cpu, budget={"maxUnavailable": 1}, **fields)


def deploy_evenly(site, case, apps):
    """The scheduler spreads pods only roughly, so the first ones are bound by hand."""
    nodes, load, dice = sorted(site.node_names()), Counter(), random.Random(0)
    for node in nodes:
        site.patch_node(node, {"spec": {"unschedulable": True}})
    for app in apps:
        deploy(site, case, app, ready=0)
        emptiest = sorted(nodes, key=lambda node: (load[node], dice.random()))[: case.replicas]
        for pod, node in zip(site.pods(app), emptiest, strict=True):
            name = pod["metadata"]["name"]
            at = path(CORE, "pods", name, "binding", namespace=site.name)
            site.do(site.api.create(at, {"metadata": {"name": name}, "target": {"name": node}}))
            load[node] += 1
    for node in nodes:
        site.patch_node(node, {"spec": {"unschedulable": None}})
    site.wait_until(lambda: all(map(is_ready, site.pods())))
    site.wait_until(lambda: not any(node["spec"].get("taints") for node in site.nodes()))
    site.finish()
    placed = Counter(pod["spec"]["nodeName"] for pod in site.pods())
    assert {placed[node] for node in nodes} == {case.pods // case.nodes}, placed


def roll_with_operator(site, case):
    old, operator, now = site.node_names(), f"operator-{site.name}", site.client.now
    clock, before = Clock(site), writes_of(site.sandbox, operator)
    began = time.monotonic()
    site.update(image="v2")
    site.wait_until(lambda: old.isdisjoint(now["machines"]) and old.isdisjoint(now["nodes"]))
    site.wait_until(lambda: sum(map(is_schedulable, site.nodes())) == case.nodes)
    figures = {"seconds": time.monotonic() - began}
    site.finish()
    clock.watching.cancel()
    witness = site.witness()
    writes = writes_of(site.sandbox, operator) - before - len(witness.evicted)
    figures["writes per node"] = writes / case.nodes
    # Each machine and group is made once and deleted once. Only this cloud lives in the API.
    figures["of which to the cloud"] = 2 * (case.nodes + len(case.sizes)) / case.nodes
    if clock.waits:
        figures["ms from an open budget to the eviction"] = statistics.median(clock.waits)
    return figures, witness


def roll_with_peer(site, case, who):
    site.stop_operator()
    peer = Peer(site, surges=bool(case.surge), patience=case.patience, unavailable=case.unavailable)
    began = time.monotonic()
    getattr(peer, who)()
    seconds = time.monotonic() - began
    site.wait_until(lambda: sum(map(is_ready, site.pods())) == case.pods)
    return {"seconds": seconds}, site.witness()


def run(site, case, who):
    """The figures of one rollout, and the conditions that it broke.

    It ends when its last old machine is gone and the pools have all their nodes again.
    """
    prepare(site, case, who)
    say(f"{who}: rolling {case.nodes} nodes with {case.pods} pods")
    ours = who in OURS
    figures, witness = roll_with_operator(site, case) if ours else roll_with_peer(site, case, who)
    evictions, most = len(witness.evicted) / case.pods, case.nodes + (EXTRA if case.surge else 0)
    figures |= {
        "evictions per 100 pods": 100 * evictions,
        "pods ever unschedulable": len(witness.unschedulable),
        "pod-seconds Pending with no node": witness.pending_seconds,
        "peak machines": witness.peak_machines,
        "fewest schedulable Ready nodes": witness.fewest_schedulable,
    }
    say(f"{who}: " + "; ".join(f"{figure} {round(n, 1)}" for figure, n in figures.items()))
    conditions = {
        "no node is removed undrained": witness.undrained == [],
        f"at most {most} machines": witness.peak_machines <= most,
        "no app misses more than one pod": min(witness.fewest_ready.values()) == case.replicas - 1,
    }
    if ours and case.speedups:
        conditions |= {
            "no pod is unschedulable": not witness.unschedulable,
            f"at most {MAX_EVICTIONS_PER_POD} evictions a pod": evictions <= MAX_EVICTIONS_PER_POD,
        }
    return figures, [condition for condition, holds in conditions.items() if not holds]


def measure(name, case):
    """Prints the figures, and yields each condition or target that was missed."""
    serial, seconds = count(), {}
    bound = f", bound {case.bound:g} s without spareCapacity" if case.surge else ""
    say(f"{name}: {case.runs} runs{bound}")
    with watched_sandbox(heartbeat=HEARTBEAT) as (sandbox, client):
        for who in case.contenders:
            runs, title = [], f"{name}, {who}"
            title += f" with {case.unavailable} unavailable" if who == "bold" else ""
            for _ in range(case.runs):
                site = Site(sandbox, client, f"run-{next(serial)}")
                try:
                    figures, broken = run(site, case, who)
                except Deadlock:
                    continue
                finally:
                    site.close()
                runs.append(figures)
                yield from (f"{title}: {condition}" for condition in broken)
            say(f"{title}: {case.runs - len(runs)} deadlocks")
            for figure in runs[0] if len(runs) > 1 else ():
                say(f"{title}: {figure}: {spread([r[figure] for r in runs if figure in r])}")
            if runs:
                seconds[who] = statistics.median(each["seconds"] for each in runs)
            if who == "spare" and case.unavailable is None:
                fewest = min(each["fewest schedulable Ready nodes"] for each in runs)
                case = replace(case, unavailable=case.nodes - fewest)
                say(f"{title}: to match it, give bold --unavailable {case.unavailable}")
    for other, target in case.speedups.items():
        if {"spare", other} <= seconds.keys():
            speedup = seconds[other] / seconds["spare"]
            say(f"{name}: spare is {speedup:.2f} times as fast as {other}; the target is {target}")
            if speedup < target:
                yield f"{name}: spare is {target} times as fast as {other}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--runs", type=int)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=OURS + PEERS,
        help="the contenders to run: spare is the operator with spareCapacity",
    )
    parser.add_argument(
        "--unavailable",
        type=int,
        help="the nodes that bold takes out at once; by default, as many as spare did",
    )
    given = parser.parse_args()
    if "bold" in (given.only or ()) and "spare" not in given.only and given.unavailable is None:
        parser.error("--only bold needs --unavailable, or spare beside it to measure that")
    test_client.PATIENCE = 1200
    missed = []
    for name in given.cases:
        case = replace(CASES[name], runs=given.runs or CASES[name].runs)
        wanted = given.only or case.contenders
        chosen = [who for who in OURS + (() if given.no_peers else PEERS) if who in wanted]
        missed += measure(name, replace(case, contenders=chosen, unavailable=given.unavailable))
    if missed:
        sys.exit("\n  ".join(["These do not hold:", *missed]))


if __name__ == "__main__":
    main()
