"""Polls a set's node pools, since GKE has no watch: often after a change, rarely when idle."""

import asyncio
import time
from contextlib import suppress

from google.api_core.exceptions import NotFound
from google.cloud import container_v1

from nodepoolset.api import names
from nodepoolset.backends.gke.clients import CALL, Clients, as_provider_call, reason_in
from nodepoolset.backends.gke.cluster import disruption_risk, read_cluster, unsupported_version
from nodepoolset.backends.gke.config import Config, as_json
from nodepoolset.backends.gke.instances import Manager
from nodepoolset.backends.gke.pools import NAMESPACE_LABEL, group_of, is_gke_taint, is_under_gke_io
from nodepoolset.backends.gke.sizes import Sizes
from nodepoolset.backends.protocol import Context, Taint
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.google_cloud import version_numbers
from nodepoolset.rollout.model.provider import Group, Inventory, Machine, MachineState

BUSY_EVERY = 5.0
AT_REST_EVERY = 60.0
_BUSY_AFTER_A_CALL = 30.0

_Operation = container_v1.Operation
_UPGRADES = (_Operation.Type.UPGRADE_NODES, _Operation.Type.AUTO_UPGRADE_NODES)
_Status = container_v1.NodePool.Status
PROVISIONING_OR_STOPPING = (_Status.PROVISIONING, _Status.STOPPING)
_UNUSABLE = (*PROVISIONING_OR_STOPPING, _Status.ERROR)


async def machines_of(clients: Clients, pool: container_v1.NodePool) -> list[Machine]:
    async def in_zone(url: str) -> list[Machine]:
        try:
            return await Manager.at(url).machines(clients)
        except NotFound:
            if pool.status in _UNUSABLE:
                return []
            raise

    zones = await asyncio.gather(*map(in_zone, pool.instance_group_urls))
    return [machine for machines in zones for machine in machines]


def owner_of(pool: container_v1.NodePool) -> tuple[str | None, str | None]:
    return pool.config.labels.get(NAMESPACE_LABEL), pool.config.labels.get(names.SET_LABEL)


class Poller:
    def __init__(self, context: Context, config: Config) -> None:
        self.seen: Inventory | Failed | RetryAfter = RetryAfter("GKE has not been read yet")
        self.auto_provisioning = False
        self._failed: dict[str, _Operation] = {}
        """For each pool, the last operation that the operator started on it, if that failed."""
        self._context = context
        self._config = config
        self._sizes = Sizes(config.project)
        self._started: dict[str, str] = {}
        self._busy_until = 0.0
        self._poll_soon = asyncio.Event()

    def expect_a_change(self) -> None:
        self._busy_until = time.monotonic() + _BUSY_AFTER_A_CALL
        self._poll_soon.set()

    def follow(self, pool: str, operation: container_v1.Operation) -> None:
        self._started[operation.name] = pool
        self._failed.pop(pool, None)

    def raise_failure(self, pool: str, *, deleting: bool = False) -> None:
        """Raises a failed operation's error once, if the caller wants that kind of operation."""
        last = self._failed.pop(pool, None)
        if last and deleting == (last.operation_type == _Operation.Type.DELETE_NODE_POOL):
            codes = " ".join(each.code.name for each in last.nodepool_conditions)
            raise Failed(reason_in(f"{codes} {last.error.message}"), last.error.message)

    def is_working_on(self, pool: str) -> bool:
        return pool in self._started.values()

    def busy_error(self, pool: str) -> RetryAfter:
        return RetryAfter(f"GKE is working on node pool {pool}", BUSY_EVERY)

    async def run(self, clients: Clients) -> None:
        while True:
            self._poll_soon.clear()
            before, changing = self.seen, True
            try:
                with as_provider_call():
                    self.seen, changing = await self._read(clients)
            except (Failed, RetryAfter) as error:
                self.seen, changing = error, isinstance(error, RetryAfter)
            if self.seen != before:
                self._context.wake()
            await asyncio.sleep(BUSY_EVERY)
            if not changing and time.monotonic() > self._busy_until:
                with suppress(TimeoutError):
                    async with asyncio.timeout(AT_REST_EVERY - BUSY_EVERY):
                        await self._poll_soon.wait()

    async def _read(self, clients: Clients) -> tuple[Inventory, bool]:
        """Returns the inventory, and whether anything is changing."""
        # Operations are read first, so that the reads below show the effect of each finished one.
        started = dict(self._started)
        operations = await clients.container.list_operations(
            {"parent": self._config.parent}, **CALL
        )
        cluster = await read_cluster(clients, self._config)
        self.auto_provisioning = cluster.autoscaling.enable_node_autoprovisioning
        running = [each for each in operations.operations if each.status != _Operation.Status.DONE]
        owner = (self._context.namespace, self._context.name)
        pools = [pool for pool in cluster.node_pools if owner_of(pool) == owner]
        groups: list[Group] = []
        incomplete: list[Group] = []
        for pool in pools:
            machines = await machines_of(clients, pool)
            group = group_of(as_json(pool), machines, self._hold_on(cluster, pool, running))
            if self._context.needs_sizes:
                group = await self._sizes.added_to(group, pool, clients)
            # A pool that autoscales was created successfully: autoscaling is enabled afterwards.
            usable = machines or pool.autoscaling.enabled or pool.status not in _UNUSABLE
            (groups if usable else incomplete).append(group)
        for each in operations.operations:
            if each.status == _Operation.Status.DONE and each.name in started:
                pool_name = self._started.pop(each.name)
                if each.error.code:
                    self._failed[pool_name] = each
        inventory = Inventory(
            groups=tuple(groups),
            incomplete=tuple(incomplete),
            default_zones=tuple(sorted(cluster.locations)),
            machines_per_policy=self._config.machines_per_policy,
            control_plane_version=cluster.current_master_version,
            is_own_taint=_is_own_taint,
            version_numbers=version_numbers,
            may_disrupt=disruption_risk(cluster, pools),
            unsupported_version=unsupported_version(cluster),
            autoscaler_stays_on=True,  # or the control plane restarts
            labels_groups_by_name=True,
        )
        moving = any(m.state is not MachineState.RUNNING for g in groups for m in g.machines)
        busy = any(p.status in PROVISIONING_OR_STOPPING for p in pools) or any(
            g.hold for g in groups
        )
        return inventory, moving or busy or bool(self._started)

    def _hold_on(
        self, cluster: container_v1.Cluster, pool: container_v1.NodePool, running: list[_Operation]
    ) -> str | None:
        if cluster.status == container_v1.Cluster.Status.STOPPING:
            return f"GKE to finish deleting cluster {self._config.cluster}"
        target = f"/clusters/{self._config.cluster}/nodePools/{pool.name}"
        for each in running:
            gke_upgrade = each.name not in self._started and each.operation_type in _UPGRADES
            if gke_upgrade and each.target_link.endswith(target):
                return f"GKE to finish upgrading node pool {pool.name} ({each.name})"
        return None


def _is_own_taint(taint: Taint) -> bool:
    return is_gke_taint(taint.key, taint.value) or is_under_gke_io(taint.key)
