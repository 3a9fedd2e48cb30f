"""A simulated set of the backend nodes, and a referee for its updates in place."""

import copy
import random
from collections import Counter
from contextlib import contextmanager
from itertools import count

from nodepoolset.api import names
from nodepoolset.api.values import count_of
from nodepoolset.rollout.model.actions import CreateJob, PatchNode, ProviderCall
from nodepoolset.rollout.model.jobs import CronJob
from nodepoolset.rollout.model.workload import Node
from nodepoolset.simulation.updates import Script
from tests.support.referee import GRACE, Referee
from tests.support.scene import Scene

RACK = "example.com/rack"
JOB = "ops/patch"
_OWNER = "example.com/owner"
_KEPT = ("name", "image", "version", "labels", "dependsOn", "maxNodeAge", "rolloutToken")


def in_place_form(manifest, settings):
    """The same pools as selectors, less what InPlace refuses."""
    manifest = copy.deepcopy(manifest)
    spec = manifest["spec"]
    spec["backend"] = {"name": "nodes"}
    for check in spec["nodePoolUpdatePolicy"].get("updateStrategy", {}).get("checks", ()):
        check["onFailure"] = "Pause"
    for index, given in enumerate(spec["nodePools"]):
        strategy = given.get("updateStrategy", {})
        strategy.get("drain", {}).pop("stopDaemonPods", None)
        own = {"job": JOB, **settings}
        if unavailable := strategy.pop("rollingUpdate", {}).get("maxUnavailable"):
            own["maxUnavailable"] = unavailable
        labels = {RACK: given["name"]}
        if given["name"] == "shared":  # several sets have it, and must not select each other's
            labels[_OWNER] = manifest["metadata"]["name"]
        spec["nodePools"][index] = {key: given[key] for key in _KEPT if key in given} | {
            "config": given.get("config") or {"selector": {"matchLabels": labels}},
            "updateStrategy": strategy | {"type": "InPlace", "inPlace": own},
        }
    return manifest


def add_trouble(world, drawn, seed):
    """For a random rollout: control-plane nodes, Jobs that fail, and a person who retries them."""
    dice, reboots = random.Random(seed), drawn["expect"] == "Reboot"
    for node in world.nodes()[::2][: drawn["control_plane"]]:
        world.label(node.name, **{names.CONTROL_PLANE_LABELS[0]: ""})

    def script(job):
        takes = dice.choice([1, 30, 200])
        if job.env["IMAGE"] == "broken" or dice.random() < drawn["failures"]:
            return Script(takes=takes, failure="exit code 1")
        down, delay = dice.choice([10, 40, 90, 400]), dice.choice([None, None, 60])
        return Script(takes=takes, reboot_takes=down if reboots else None, reboots_after=delay)

    def look():
        for each in world.sets:
            failed = [
                (pool.name, blocker.node)
                for pool in each.status.pools
                for blocker in pool.blockers
                if "retry-update" in blocker.message and blocker.node in each.node_names()
            ]
            for name, node in failed:
                each.answer(name, "retry", node)
        world.agenda.after(100, look)

    for each in world.sets:
        each.script = script
    look()


def accept_held_update(world):
    """The set that it follows may wait for the failed node too, to undo a hook that they share."""
    for pool in world.status.pools:
        if any("waits for set default/" in each.message for each in pool.blockers):
            return world.answer(pool.name, "accept")
    return None


def replace_lost_nodes(world):
    """No provider does that for these pools, so their owner must."""
    lost = [(each, node) for each in world.sets for node in each.lost]
    for each, node in lost:
        labels = {key: node.labels[key] for key in node.labels.keys() & {_OWNER}}
        each.join(node.labels[RACK], zone=node.labels[names.ZONE_LABEL], labels=labels)
        each.lost.remove(node)
    return bool(lost)


class InPlaceReferee(Referee):
    @contextmanager
    def judging(self, action):
        assert not isinstance(action, ProviderCall), "there is no provider"
        plane = self.world.plane
        is_new = isinstance(action, CreateJob) and action.job not in plane.jobs.jobs
        node = plane.cluster.nodes.get(action.node) if isinstance(action, PatchNode) else None
        with super().judging(action):
            yield
        if is_new and action.updates:
            self._check_update(plane.cluster.nodes[action.node])
        if node and node.unschedulable and not action.unschedulable:
            assert self.world.is_well(node) or node.accept_update, f"{node.name} was uncordoned"

    def _check_update(self, node):
        self._check_pods_have_left(node.name)
        self._check_availability(node)
        others = [n for n in self.world.nodes() if n.is_control_plane and n.name != node.name]
        if node.is_control_plane:
            assert all(map(self.world.is_well, others)), "two control-plane nodes were down"

    def _update_sizes(self):
        return

    def _check_availability(self, node):
        name, now = node.labels.get(RACK), self.world.agenda.now
        nodes = self.world.nodes(name)
        out = [n for n in nodes if not n.ready or (n.marks and n.marks.cordon)]
        specs = self._recent_specs()
        amounts = [s.amounts_of(p)[1] for s in specs for p in s.node_pools if p.name == name]
        limits = [max(count_of(each, len(nodes), round_up=False), 1) for each in amounts]
        if limits and now > self.last_accident + GRACE:
            assert len(out) <= max(limits), f"pool {name} passed maxUnavailable"


class InPlaceScene(Scene):
    """It takes a manifest in the usual form. `replicas` makes Nodes join and leave."""

    make_referee = InPlaceReferee

    def __init__(self, beside=None, **settings):
        super().__init__(beside)
        self.cloud.selects_nodes = True
        self.settings = settings
        self.racks = {}
        """By node."""
        self.script = lambda job: None
        """Returns the Job's `Script`, or None for one that works."""
        self.runs = beside.runs if beside else []
        """Each update Job, with the boot ID before it, its script and when that ends."""
        self.accepted = set()
        self.lost = []
        """The Nodes that an accident took."""
        self._numbers = count()
        self._replicas = Counter()
        self.updates.script = lambda job, node: self.owner_of(node.name)._run(job, node)

    def apply(self, manifest):
        for pool in manifest["spec"]["nodePools"]:
            self._resize(pool, manifest["metadata"]["name"])
        key = f"default/{manifest['metadata']['name']}"
        jobs = self.plane.jobs.cron_jobs
        if self.resource is None:
            others = jobs[JOB].sets if JOB in jobs else frozenset()
            jobs[JOB] = CronJob(suspended=True, sets=others | {key})
        given = copy.deepcopy(manifest)
        super().apply(in_place_form(manifest, self.settings))
        self.manifest = given

    def _resize(self, pool, owner):
        name, zones = pool["name"], pool.get("zones") or ["zone-a"]
        change = pool.get("replicas", 0) - self._replicas[name]
        self._replicas[name] += change
        for number in range(change):
            labels = {_OWNER: owner} if name == "shared" else {}
            self.join(name, zone=zones[number % len(zones)], labels=labels)
        for node in self.nodes(name)[: max(-change, 0)]:
            super().delete_node(node.name)

    def join(self, rack, *, zone="zone-a", labels=None, **fields):
        name = f"{rack}{next(self._numbers)}"
        self.racks[name] = rack
        known = {RACK: rack, names.HOSTNAME_LABEL: name, names.ZONE_LABEL: zone}
        self.plane.add_node(
            Node(
                name=name,
                uid=name,
                created=self.agenda.now,
                labels=known | (labels or {}),
                conditions={"Ready": self.agenda.now},
                allocatable={"cpu": 4},
                **{"boot_id": "first", "kubelet": "v1.34.3"} | fields,
            )
        )
        return name

    def _run(self, job, node):
        reboots = self.settings.get("expect") == "Reboot"
        working = Script(reboot_takes=self.cloud.boot_time if reboots else None)
        script = self.script(job) or working
        self.runs.append((job, node.boot_id, script, self.agenda.now + script.takes))
        return script

    def is_well(self, node):
        """No Job has run on it, or the last one has done all that it was to do."""
        if not (own := [run for run in self.runs if run[0].node == node.name]):
            return True
        job, boot_id, script, ends = own[-1]
        rebooted = node.boot_id != boot_id or self.settings.get("expect") != "Reboot"
        upgraded = job.env["VERSION"] in node.kubelet
        worked = not script.failure and ends <= self.agenda.now
        return (worked and rebooted and upgraded) or job.updates.token in self.accepted

    def answer(self, pool, annotation, node=None):
        """Runs the command that the blocker UpdateFailed gives."""
        failures = (b for b in self.pool(pool).blockers if b.reason == "UpdateFailed" and b.node)
        blocker = next(each for each in failures if node in (None, each.node))
        token = blocker.message.partition("-update=")[2].split()[0]
        assert f"{names.GROUP}/{annotation}-update" in blocker.message
        self.plane.change_node(blocker.node, **{f"{annotation}_update": token})
        if annotation == "accept":
            for each in self.sets:
                each.accepted |= {token}
        return blocker.node

    def updated(self):
        return [job.node for job, *_ in self.runs]

    def label(self, name, **labels):
        self.plane.change_node(name, labels={**self.plane.cluster.nodes[name].labels, **labels})

    def pool_of(self, node):
        return node.labels.get(RACK)

    def machine_names(self):
        return set(self.racks)

    def nodes(self, pool=None):
        nodes = self.plane.cluster.nodes.values()
        own = (n for n in nodes if pool != "shared" or n.name in self.racks)
        return [node for node in own if pool in (None, node.labels.get(RACK))]

    def delete_node(self, name):
        self.owner_of(name).lost.append(self.plane.cluster.nodes[name])
        super().delete_node(name)

    def kill_machine(self, name):
        self.delete_node(name)

    def check_at_rest(self):
        assert self.is_ready()
        assert self.marks_left() == []
        last = {job.node: job.env["IMAGE"] for job, *_ in self.runs}
        for pool in self.resource.spec.node_pools:
            for node in self.nodes(pool.name) if pool.name not in self.resource.skipped else ():
                assert last.get(node.name, pool.image) == pool.image
                assert node.labels[names.REVISION_LABEL] == self.pool(pool.name).revision
                assert self.is_well(node)
                assert not node.replace
