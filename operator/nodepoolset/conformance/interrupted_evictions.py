"""Shortens a wait that follows some crashes, so that a test need not sit through it.

The API server charges an eviction to the PDB and then deletes the pod. If the client dies between
the two, the PDB stays charged for a pod that keeps running. Kubernetes clears that after two
minutes, which is longer than a test waits.
"""

import asyncio
from contextlib import suppress

from nodepoolset.cluster import wire
from nodepoolset.cluster.api import CORE, POLICY, Api, ApiError, path
from nodepoolset.cluster.watch import Watch
from nodepoolset.rollout.model.workload import PDB

_LONGEST_EVICTION = 5.0


async def forget_interrupted_evictions(api: Api, namespace: str = "") -> None:
    """Runs until it is cancelled."""
    pdbs = Watch(api, path(POLICY, "poddisruptionbudgets", namespace=namespace), wire.pdb_of)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(pdbs.run())
        while True:
            before = dict(pdbs.items)
            await asyncio.sleep(_LONGEST_EVICTION)
            for key, pdb in before.items():
                if pdbs.items.get(key) == pdb:
                    with suppress(ApiError):  # the next turn tries again
                        await _forget(api, pdb)


async def _forget(api: Api, pdb: PDB) -> None:
    for name in pdb.disrupted:
        pod = await api.find(path(CORE, "pods", name, namespace=pdb.namespace))
        if pod and not wire.pod_of(pod).terminating:
            at = path(POLICY, "poddisruptionbudgets", pdb.name, "status", namespace=pdb.namespace)
            unchanged = {"metadata": {"resourceVersion": pdb.version}}
            await api.merge(at, unchanged | {"status": {"disruptedPods": {name: None}}})
