"""Judges each side effect on a simulated world by what is true there, not by the status."""

from collections import Counter

from nodepoolset.api import names
from nodepoolset.api.values import count_of, is_zero
from nodepoolset.rollout.actions import Evict, Grow, MarkNode, Remove
from nodepoolset.rollout.workload import CORDON

# A ticket that was admitted under one spec may be carried out under the next.
GRACE = 300


class Referee:
    def __init__(self, world):
        self.world = world
        self.specs = []
        self.evictions = []
        self.removed = []
        self.grown = []
        self.marked = []
        self.peak_machines = 0
        self.peak_rolling = 0
        self.last_accident = float("-inf")
        self.sizes = Counter()
        """What each pool may have without any of it being surge."""

    def note_spec(self, spec):
        self.specs.append((self.world.agenda.now, spec))
        self._update_sizes()

    def before(self, action):
        cluster = self.world.plane.cluster
        match action:
            case Evict() if (pod := cluster.pods.get(action.uid)) and not pod.terminating:
                assert pod.must_leave, f"{pod.key} is part of its node"
                assert pod.node not in cluster.nodes or pod.node in self.world.cloud.instances
            case MarkNode() if node := cluster.nodes.get(action.node):
                assert node.name in self.world.cloud.instances, f"{node.name} is not ours"
        self._terminating = isinstance(action, Evict) and (
            action.uid not in cluster.pods or cluster.pods[action.uid].terminating
        )
        self._known = set(self.world.cloud.instances)
        self._cordoned = {node.name for node in cluster.nodes.values() if node.unschedulable}

    def after(self, action):
        match action:
            case Evict() if not self._terminating:
                self.evictions.append(action)
            case Remove() if action.machine.id in self._known - set(self.removed):
                self.removed.append(action.machine.id)
                self._check_drained(action.machine.id)
            case Grow() if self.world.cloud.instances.keys() - self._known:
                assert action.token not in [each.token for each in self.grown], "a token was reused"
                self.grown.append(action)
                self._check_surge(self.world.cloud.groups[action.group].pool)
            case MarkNode():
                self.marked.append(action)
                if action.unschedulable and action.node not in self._cordoned:
                    self._check_availability(self.world.plane.cluster.nodes[action.node])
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
                    yield pool.replicas, *spec.strategy_of(pool).amounts()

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
        groups = Counter(cloud.groups[group].pool for group in {each.group for each in real})
        self.peak_rolling = max(self.peak_rolling, sum(count > 1 for count in groups.values()))

        surge = machines - self.sizes
        limits = [count_of(s, size, round_up=True) for size, s, _ in self._recent_limits(name)]
        assert surge[name] <= max(limits, default=0), f"pool {name} passed maxSurge"
        totals = [spec.node_pool_update_policy.max_total_surge for spec in self._recent_specs()]
        if surge[name] and None not in totals:
            assert surge.total() <= max(totals), "maxTotalSurge was passed"

    def _check_availability(self, node):
        name = node.labels[names.POOL_LABEL]
        serving = [n for n in self.world.nodes(name) if n.ready and not n.unschedulable]
        floors = [
            size - max(count_of(spare, size, round_up=False), not is_zero(spare))
            for size, _, spare in self._recent_limits(name)
        ]
        deleted = len(floors) < len(self._recent_specs()) or self.world.resource.deleting
        if node.ready and not deleted and self.world.agenda.now > self.last_accident + GRACE:
            assert len(serving) >= min(floors), f"pool {name} passed maxUnavailable"

    def _check_drained(self, name):
        cluster = self.world.plane.cluster
        node, pods = cluster.nodes.get(name), cluster.pods_to_drain(name)
        assert node is None or node.unschedulable, f"{name} was removed without a cordon"
        for pod in pods:
            assert pod.placement.tolerates(CORDON), f"{name} was removed under {pod.key}"
        spent = Counter(b.key for pod in pods if pod.healthy for b in cluster.budgets_of(pod))
        for key, count in spent.items():
            assert cluster.budgets[key].allowed >= count, f"removing {name} broke budget {key}"
