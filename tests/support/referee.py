"""Judges each side effect on a simulated world by what is true there, not by the status."""

from collections import Counter
from contextlib import contextmanager

from nodepoolset.api import names
from nodepoolset.api.values import count_of, is_zero
from nodepoolset.rollout.model.actions import Evict, Grow, PatchNode, Remove, Restart
from nodepoolset.rollout.model.desired import resolve
from nodepoolset.rollout.model.workload import AFTER_READY, CORDON, selector_of
from nodepoolset.simulation.apps import NEVER
from nodepoolset.simulation.driver import LATENCY
from tests.support.fleet import check_order, check_quota

# A ticket that was admitted under one spec may be carried out under the next.
GRACE = 300


def _total_surge(spec):
    limit = spec.node_pool_update_policy.max_total_surge
    size = sum(pool.largest for pool in spec.node_pools)
    return None if limit is None else count_of(limit, size, round_up=True)


def _is_open(node):
    """Until its afterReady hooks have passed, a node takes no pods."""
    return node.ready and AFTER_READY not in node.taints


class Referee:
    def __init__(self, world):
        self.world = world
        self.specs = []
        self.evictions = []
        self.removed = []
        self.restarted = set()
        self.grown = []
        self.marked = []
        self.autoscaled = []
        self.peak_machines = 0
        self.peak_rolling = 0
        self.last_accident = self.last_wipe = float("-inf")
        self.sizes = Counter()
        """What each pool may have without any of it being surge."""

    def note_spec(self, spec):
        self.specs.append((self.world.agenda.now, spec))
        self._update_sizes()

    def note_autoscaling(self, added_to=None):
        self.last_accident = self.world.agenda.now
        self.autoscaled.append((self.last_accident, added_to))

    @contextmanager
    def judging(self, action):
        """Around a side effect. One that is refused leaves by an exception, and is not judged."""
        cloud, cluster = self.world.cloud, self.world.plane.cluster
        machines = set(self.world.machine_names())
        check_order(self.world, action)
        pod = cluster.pods.get(action.uid) if isinstance(action, Evict) else None
        node = (
            cluster.nodes.get(action.node)
            if isinstance(action, Evict | PatchNode | Remove)
            else None
        )
        yield
        assert node is None or node.name in machines, f"{node.name} is not ours"
        match action:
            case Evict() if node and pod and not pod.terminating:
                assert pod.must_leave or self._stops_daemon_pods(node), f"{pod.key} had to stay"
                self.evictions.append(action)
                self._check_single_replica(pod)
                self._check_availability(node)
            case Remove() if action.machine.id in machines - set(self.removed):
                self.removed.append(action.machine.id)
                self._check_drained(action.machine.id)
                if node:
                    self._check_availability(node)
            case Grow() if cloud.instances.keys() - machines:
                assert action.token not in [each.token for each in self.grown], "a token was reused"
                self.grown.append(action)
                self._check_surge(cloud.groups[action.group].pool)
                self._check_policies()
            case Restart():
                assert action.node in machines or action.node not in cluster.nodes, "not our pod"
                assert action.uid not in self.restarted, f"{action.pod} caused a second restart"
                self.restarted.add(action.uid)
            case PatchNode():
                self.marked.append(action)
                if action.unschedulable and not node.unschedulable:
                    self._check_availability(node)
        self._update_sizes()

    def machines(self):
        cloud = self.world.cloud
        return Counter(cloud.groups[each.group].pool for each in cloud.instances.values())

    def _recent_specs(self):
        ends = [start for start, _ in self.specs[1:]] + [float("inf")]
        now = self.world.agenda.now
        return [spec for (_, spec), end in zip(self.specs, ends, strict=True) if end > now - GRACE]

    def _recent_limits(self, name):
        for spec in self._recent_specs():
            for pool in spec.node_pools:
                if pool.name == name:
                    groups = pool.on_demand.max_groups if pool.on_demand else 1
                    yield pool.largest * groups, *spec.amounts_of(pool)
                    if spare := resolve(spec, pool).spare:
                        least = pool.autoscaling.min_replicas if pool.autoscaling else pool.replicas
                        yield least, 0, count_of(spare.unavailable, least, round_up=False)
                    if pool.autoscaling:
                        yield pool.autoscaling.min_replicas, *spec.amounts_of(pool)

    def _update_sizes(self):
        machines = self.machines()
        for name in {*machines, *(pool.name for pool in self.specs[-1][1].node_pools)}:
            asked = [replicas for replicas, _, _ in self._recent_limits(name)]
            held = self.sizes[name] if self.world.is_frozen(name) else machines[name]
            self.sizes[name] = max([*asked, min(self.sizes[name], held)]) if asked else held

    def _check_surge(self, name):
        self._update_sizes()
        cloud, machines = self.world.cloud, self.machines()
        real = [each for each in cloud.instances.values() if each.machine.provider_id]
        self.peak_machines = max(self.peak_machines, len(real))
        stopped = {pool.name for pool in self.world.status.pools if pool.ledger.slot_lent}
        rolling = self._pools_between_revisions(real) - stopped
        self.peak_rolling = max(self.peak_rolling, len(rolling))

        if not self.knows_its_surge():
            return
        surge = machines - self.unseen_growth() - self.sizes
        if surge[name]:
            check_quota(self.world)
        limits = [count_of(s, size, round_up=True) for size, s, _ in self._recent_limits(name)]
        assert surge[name] <= max(limits, default=0), f"pool {name} passed maxSurge"
        totals = [_total_surge(spec) for spec in self._recent_specs()]
        if surge[name] and None not in totals:
            assert surge.total() <= max(totals), "maxTotalSurge was passed"

    def knows_its_surge(self):
        """With its ledger lost, the operator cannot tell surge from an autoscaler's growth."""
        autoscaled = any(pool.autoscaling for s in self._recent_specs() for pool in s.node_pools)
        return not (autoscaled and self.world.agenda.now < self.last_wipe + GRACE)

    def unseen_growth(self):
        """What the autoscaler adds while the provider's reads lag is not the operator's doing."""
        seen_until = self.world.agenda.now - self.world.faults.provider_lag - 2 * LATENCY
        return Counter(pool for at, pool in self.autoscaled if at >= seen_until)

    def _pools_between_revisions(self, instances):
        groups = self.world.cloud.groups
        counts = Counter(groups[name].pool for name in {each.group for each in instances})
        return {pool for pool, count in counts.items() if count > 1}

    def _check_policies(self):
        held = Counter()
        for group in self.world.cloud.observe().groups:
            held[group.policy] += len(group.machines) if group.policy else 0
        assert max(held.values()) <= self.world.cloud.machines_per_policy, "a policy overflowed"

    def _check_availability(self, node):
        name = self.world.pool_of(node)
        serving = [
            n for n in self.world.nodes(name) if _is_open(n) and not (n.marks and n.marks.cordon)
        ]
        floors = [
            size - max(count_of(spare, size, round_up=False), not is_zero(spare))
            for size, _, spare in self._recent_limits(name)
        ]
        listed = all(name in [p.name for p in s.node_pools] for s in self._recent_specs())
        deleted = not listed or self.world.resource.deleting
        if _is_open(node) and not deleted and self.world.agenda.now > self.last_accident + GRACE:
            assert len(serving) >= min(floors), f"pool {name} passed maxUnavailable"

    def _drain_settings(self):
        for spec in self._recent_specs():
            strategies = [spec.strategy_of(pool) for pool in spec.node_pools]
            strategies.append(spec.node_pool_update_policy.update_strategy)
            yield from (each.drain for each in strategies if each and each.drain)

    def _check_single_replica(self, pod):
        """`pod` is as it was before its eviction."""
        cluster, app = self.world.plane.cluster, self.world.plane.owners[pod.uid]
        deployment = cluster.deployments.get(pod.workload)
        if deployment is None or deployment.obstacle or pod.gang or self.world.resource.deleting:
            return
        by_default = [each.surge_single_replicas for each in self._drain_settings()]
        asked = by_default and all(by_default) if deployment.surge is None else deployment.surge
        plain = not (app.claims or app.placement.tolerations or names.ZONE_LABEL in app.apart_by)
        plain &= len(cluster.nodes) > 1 or not cluster.nodes[pod.node].in_place
        seen_ready = (
            pod.ready and pod.changed < self.world.agenda.now - self.world.faults.pod_lag - 1
        )
        assert not (asked and plain and seen_ready), f"the single replica {pod.key} was evicted"

    def _stops_daemon_pods(self, node):
        tainted = any(taint.key == names.REMOVING_TAINT for taint in node.taints)
        return tainted and any(each.stop_daemon_pods for each in self._drain_settings())

    def _check_data(self, name):
        volumes = self.world.plane.cluster.volumes
        if not any(each.local_volumes == "Discard" for each in self._drain_settings()):
            only_here = (selector_of({names.HOSTNAME_LABEL: name}),)
            for volume in volumes.by_name.values():
                claim = volumes.claims.get(volume.claim)
                if volume.terms == only_here and claim:
                    assert claim.disposable, f"{name} was removed with the data of {claim.key}"

    def _check_drained(self, name):
        self._check_data(name)
        self._check_pods_have_left(name)

    def _check_pods_have_left(self, name):
        cluster = self.world.plane.cluster
        node, pods = cluster.nodes.get(name), cluster.pods_to_drain(name)
        assert node is None or node.unschedulable, f"{name} was removed without a cordon"
        repairs = any(p.repair_after for s in self._recent_specs() for p in s.node_pools)
        for pod in pods:
            if (
                repairs
                and node
                and not node.ready
                and (pod.ends_by or NEVER) <= self.world.agenda.now
            ):
                continue
            assert pod.placement.tolerates(CORDON), f"{name} was removed under {pod.key}"
        spent = Counter(b.key for pod in pods if pod.healthy for b in cluster.pdbs_of(pod))
        for key, count in spent.items():
            assert cluster.pdbs[key].allowed >= count, f"removing {name} broke budget {key}"
        self._check_doomed_pods(spent)

    def _check_doomed_pods(self, pdbs):
        """A PDB counts a pod as healthy until its machine is gone, whichever set removes it."""
        cluster = self.world.plane.cluster
        going = [name for each in self.world.sets for name in each.referee.removed]
        pods = (p for name in going if name in cluster.nodes for p in cluster.pods_to_drain(name))
        doomed = Counter(b.key for pod in pods if pod.healthy for b in cluster.pdbs_of(pod))
        for key in pdbs:
            assert cluster.pdbs[key].allowed >= doomed[key], f"removals together broke budget {key}"
