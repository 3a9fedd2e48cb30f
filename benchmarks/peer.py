"""The loop that most tools use: surge a node, `kubectl drain` an old one, delete it."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from queue import SimpleQueue

from nodepoolset.api import names
from nodepoolset.backends.fake.objects import body_of, new_machine
from nodepoolset.backends.fake.resources import GROUPS, MACHINES, FakeGroup
from tests.support.witness import is_ready, label


class Deadlock(Exception):
    pass


class Peer:
    def __init__(self, site, *, surges, patience, unavailable):
        """A drain times out after `patience` seconds. Only `bold` reads `unavailable`."""
        self.unavailable = unavailable
        self.site, self.surges, self.patience = site, surges, patience
        self.pools = [each["name"] for each in site.manifest["spec"]["nodePools"]]
        self.old = {pool: sorted(site.node_names(pool)) for pool in self.pools}
        self.groups = {pool: self._new_group(pool) for pool in self.pools}

    def sequential(self):
        """One pool after another, with all the extra machines on that pool."""
        for pool in self.pools:
            self._side_by_side([[(pool, node)] for node in self.old[pool]])

    def parallel(self):
        """A loop per pool."""
        self._side_by_side([[(pool, node) for node in self.old[pool]] for pool in self.pools])

    def shared(self):
        """One loop per pool, but all loops take nodes from one shared queue."""
        self._from_one_queue([self.surges] * len(self.pools))

    def bold(self):
        """The shared queue, with more loops that drain first and replace a machine once it is gone.

        Each of those keeps one node unavailable, and needs no extra machine.
        """
        self._from_one_queue([self.surges] * len(self.pools) + [False] * self.unavailable)

    def _from_one_queue(self, loops):
        """`loops` says of each loop whether it surges."""
        nodes, queue = (
            ((pool, node) for pool in self.pools for node in self.old[pool]),
            SimpleQueue(),
        )
        for each in chain(nodes, [None] * len(loops)):
            queue.put(each)

        def loop(surges):
            for pool, node in iter(queue.get, None):
                self._replace(pool, node, surges)

        with ThreadPoolExecutor(len(loops)) as threads:
            list(threads.map(loop, loops))

    def _side_by_side(self, jobs):
        with ThreadPoolExecutor(len(self.pools)) as threads:
            list(threads.map(lambda job: [self._replace(*each, self.surges) for each in job], jobs))

    def _replace(self, pool, node, surges):
        site = self.site
        if surges:
            self._add(pool)
        drained = site.kubectl("drain", node, "--ignore-daemonsets", f"--timeout={self.patience}s")
        if drained.returncode:
            assert "timeout" in drained.stderr, drained.stderr
            raise Deadlock
        site.kill_machine(node)
        site.wait_until(lambda: node not in site.client.now["machines"])
        if not surges:
            self._add(pool)

    def _add(self, pool):
        site, machine = self.site, new_machine(self.groups[pool], "zone-a", secrets.token_hex(5))
        site.do(site.api.create(MACHINES, machine))
        name = machine["metadata"]["name"]

        def usable():
            node = site.client.now["nodes"].get(name)
            return node and is_ready(node) and not node["spec"].get("taints")

        site.wait_until(usable)

    def _new_group(self, pool):
        site = self.site
        old = site.do(site.api.get(f"{GROUPS}/{site.machines(pool)[0]['spec']['group']}"))
        labels = {key: label(old, key) for key in (names.SET_LABEL, names.POOL_LABEL)}
        spec = old["spec"] | {"image": "v2", "labels": labels | {names.REVISION_LABEL: "peer"}}
        group = body_of("FakeGroup", {"name": f"{site.name}-{pool}", "labels": labels}, spec)
        return FakeGroup.model_validate(site.do(site.api.create(GROUPS, group)))
