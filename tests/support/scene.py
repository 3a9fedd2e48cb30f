"""A simulated world with a referee, and the words that tests speak of it in."""

import copy
from collections import Counter, deque
from dataclasses import replace
from functools import partial

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.status import Status
from nodepoolset.backends.fake.autoscaler import Add, Autoscaler
from nodepoolset.rollout.model.actions import Grow
from nodepoolset.rollout.model.provider import Machine, MachineState
from nodepoolset.rollout.model.workload import Node, Placement, selector_of
from nodepoolset.rollout.validation import mistakes_in
from nodepoolset.simulation.apps import App, PDBSpec
from nodepoolset.simulation.world import World
from tests.support.faults import Faults, FaultyDriver
from tests.support.manifests import change_pools
from tests.support.referee import Referee

START = 1_800_000_000.0


def on_pool(name):
    return Placement(terms=(selector_of({names.POOL_LABEL: name}),))


class Scene(World):
    make_referee = Referee

    def __init__(self, beside=None):
        self.faults = Faults()
        self.referee = self.make_referee(self)
        self.manifest = None
        self.gatekeeper = None
        self.seen = set()
        """Each phase and blocker reason that a pool has shown."""
        driver = partial(FaultyDriver, faults=self.faults, scene=self)
        super().__init__(START, driver, beside=beside)
        self._complete_at = {}
        self._inventories = deque([(START, self.cloud.observe())])
        self.cloud.watchers.append(self._record_inventory)

    def _record_inventory(self):
        lag = self.faults.provider_lag
        seen = self.cloud.observe()
        if incomplete := tuple(g for g in seen.groups if self.is_incomplete(g.name)):
            groups = tuple(g for g in seen.groups if g not in incomplete)
            seen = replace(seen, groups=groups, incomplete=incomplete)
        self._inventories.append((self.agenda.now + lag, seen))
        if lag:
            self.agenda.after(lag, lambda: self.driver.requeue())

    def begin_group(self, spec, seconds):
        if spec.template and spec.name not in self.cloud.groups:
            self._complete_at[spec.name] = self.agenda.now + seconds
            self.agenda.after(seconds, self._record_inventory)
            self.agenda.after(seconds, lambda: self.driver.requeue())

    def is_incomplete(self, group):
        return self.agenda.now < self._complete_at.get(group, 0)

    def lagging_inventory(self):
        for pool in self.status.pools:
            self.seen |= {pool.phase, *(blocker.reason for blocker in pool.blockers)}
        while len(self._inventories) > 1 and self._inventories[1][0] <= self.agenda.now:
            self._inventories.popleft()
        return self._inventories[0][1]

    def is_untried(self, action):
        """The protocol lets a provider refuse a token only if it has made no machine for it."""
        return not isinstance(action, Grow) or action not in self.referee.grown

    # What a user does

    def apply(self, manifest):
        self.manifest = copy.deepcopy(manifest)
        self._record_inventory()
        before = self.store.resource
        resource = NodePoolSet.model_validate(manifest)
        assert not list(mistakes_in(resource.spec))
        generation = before.metadata.generation + (before.spec != resource.spec) if before else 1
        metadata = resource.metadata.model_copy(update={"generation": generation})
        status = before.status if before else Status()
        self.put(resource.model_copy(update={"metadata": metadata, "status": status}))
        self.referee.note_spec(self.judged_spec())

    def judged_spec(self):
        return self.resource.spec

    def create(self, manifest):
        self.apply(manifest)
        self.finish()
        self.forget()

    def update(self, **fields):
        self.apply(change_pools(self.manifest, **fields))

    def edit(self, **fields):
        self.apply({**self.manifest, "spec": self.manifest["spec"] | fields})

    def annotate(self, **values):
        annotations = {f"{names.GROUP}/{key}": value for key, value in values.items()}
        self.manifest["metadata"].setdefault("annotations", {}).update(annotations)
        self.apply(self.manifest)

    def delete(self):
        metadata = self.resource.metadata.model_copy(update={"deletion_timestamp": self.agenda.now})
        self.put(self.resource.model_copy(update={"metadata": metadata}))

    def wipe_status(self):
        self.referee.last_wipe = self.agenda.now
        self.put(self.resource.model_copy(update={"status": Status()}))

    def deploy(self, name, replicas=1, *, on=(), budget=None, **fields):
        """Starts an app, with its first pods on the given nodes, and waits until it runs."""
        app = App(name=name, replicas=replicas, labels={"app": name}, **fields)
        self.plane.apps.append(app)
        for node in on:
            self.plane.add_pod(app, node.name)
        if budget:
            self.protect(name, selector_of(app.labels), **budget)
        self.plane.react()
        self.run(seconds=min(app.start_time, 600) + 1)
        return app

    def protect(self, name, selector, **rule):
        self.plane.rules.append(PDBSpec(name=name, selector=selector, **rule))
        self.plane.react()

    def relax(self, name):
        self.plane.rules[:] = [rule for rule in self.plane.rules if rule.name != name]
        self.plane.react()

    def add_foreign_node(self, name="foreign", cpus=4):
        self.plane.add_node(
            Node(
                name=name,
                uid=name,
                provider_id=f"other://{name}",
                labels={names.HOSTNAME_LABEL: name},
                conditions={"Ready": self.agenda.now},
                allocatable={"cpu": cpus},
            )
        )
        return self.plane.cluster.nodes[name]

    def start_autoscaler(self, *, up=10, down=600):
        autoscaler, cloud = Autoscaler(), self.cloud

        def look():
            for group in map(self.as_autoscaled, cloud.observe().groups):
                shape, now = (
                    cloud.shape_of(group.pool, cloud.groups[group.name].template),
                    self.agenda.now,
                )
                match autoscaler.decide(group, shape, self.plane.cluster, now, up=up, down=down):
                    case Add(zone):
                        cloud.grow(group.name, zone, f"auto{now:.0f}")
                        self.referee.note_autoscaling(added_to=group.pool)
                    case Machine() as machine:
                        # Like the real one, it first keeps pods off the node.
                        if machine.id in self.node_names():
                            self.plane.change_node(machine.id, unschedulable=True)
                        cloud.remove(machine)
                        self.referee.note_autoscaling()
            self.agenda.after(10, look)

        look()

    def as_autoscaled(self, group):
        return group

    def scale(self, app, replicas):
        app.replicas = replicas
        for pod in [pod for pod in self.plane.pods_of(app) if not pod.terminating][replicas:]:
            self.plane.delete_pod(pod.uid)
        self.plane.react()

    # What befalls

    def kill_machine(self, name):
        owner = self.owner_of(name)
        owner.referee.last_accident = self.agenda.now
        owner.cloud.destroy(name)

    def delete_node(self, name):
        self.owner_of(name).referee.last_accident = self.agenda.now
        self.plane.delete_node(name)

    def set_ready(self, name, ready):
        self.owner_of(name).referee.last_accident = self.agenda.now
        self.plane.change_node(name, conditions={"Ready": self.agenda.now} if ready else {})

    # Time

    def run(self, *, minutes=0, seconds=0):
        self.agenda.run(minutes * 60 + seconds)

    def run_until(self, condition, minutes=120):
        assert self.agenda.run(minutes * 60, condition), f"never came about: {self.status.pools}"

    def finish(self, minutes=120):
        """Runs until the set is Ready, checks that it truly is, and returns how long that took."""
        start = self.agenda.now
        self.run(seconds=1)
        self.run_until(self.is_ready, minutes)
        took = self.agenda.now - start
        self.run(minutes=2)
        self.check_at_rest()
        return took

    def is_ready(self):
        current = self.status.observed_generation == self.resource.metadata.generation
        return current and self.status.phase == "Ready"

    def check_at_rest(self):
        assert self.is_ready()
        assert self.marks_left() == []
        for pool in self.resource.spec.node_pools:
            if pool.name not in self.resource.skipped and not pool.on_demand:
                [group] = [g for g in self.cloud.groups.values() if g.pool == pool.name]
                assert group.template.image == pool.image
                if scaling := pool.autoscaling:
                    assert group.bounds == (scaling.min_replicas, scaling.max_replicas)
                    assert scaling.min_replicas <= self.size(pool.name) <= scaling.max_replicas
                    continue
                assert self.referee.machines()[pool.name] == pool.replicas
                assert [node.ready for node in self.nodes(pool.name)] == [True] * pool.replicas

    def forget(self):
        """From here on, the referee's lists and peaks speak of what comes next."""
        self.seen.clear()
        self.store.events.clear()
        self.store.times.clear()
        self.referee = self.make_referee(self)
        self.referee.note_spec(self.judged_spec())

    # What a user sees

    @property
    def resource(self):
        return self.store.resource

    @property
    def status(self):
        return self.resource.status if self.resource else Status()

    def is_frozen(self, name):
        return self.resource.paused or name in self.resource.skipped

    def pool(self, name):
        return next(pool for pool in self.status.pools if pool.name == name)

    def phases(self):
        return {pool.name: pool.phase for pool in self.status.pools}

    def blocker(self, name, reason):
        found = [blocker for blocker in self.pool(name).blockers if blocker.reason == reason]
        assert found, self.pool(name)
        return found[0]

    def nodes(self, pool=None):
        nodes = self.plane.cluster.nodes.values()
        if pool is None:
            return list(nodes)
        return [n for n in nodes if self.pool_of(n) == pool and self.owner_of(n.name) is self]

    def pool_of(self, node):
        return node.labels.get(names.POOL_LABEL)

    def size(self, pool):
        machines = (m for g in self.cloud.observe().groups if g.pool == pool for m in g.machines)
        return sum(m.state is not MachineState.DELETING and not m.problem for m in machines)

    def node_names(self, pool=None):
        return {node.name for node in self.nodes(pool)}

    def images(self, pool):
        made = ((each, self.cloud.groups[each.group]) for each in self.cloud.instances.values())
        return Counter((each.template or g.template).image for each, g in made if g.pool == pool)

    def zones(self, pool):
        return Counter(node.labels[names.ZONE_LABEL] for node in self.nodes(pool))

    def cordoned(self):
        return {node.name for node in self.nodes() if node.unschedulable}

    def machine_names(self):
        return self.cloud.instances.keys()

    def owner_of(self, node):
        return next((each for each in self.sets if node in each.machine_names()), self)

    def marks_left(self):
        return [
            node.name
            for node in self.nodes()
            if self.owner_of(node.name) is self
            if (node.marks and (node.marks.cordon or node.marks.drain_since or node.marks.shield))
            or names.EXCLUDE_FROM_LOAD_BALANCERS_LABEL in node.labels
            or any(
                taint.key in (names.OUTDATED_TAINT, names.GANG_MOVING_TAINT)
                for taint in node.taints
            )
        ]

    def healthy(self, app):
        return sum(pod.healthy for pod in self.plane.pods_of(app))

    def events(self, *reasons):
        return [
            (event.reason, event.pool) for event in self.store.events if event.reason in reasons
        ]
