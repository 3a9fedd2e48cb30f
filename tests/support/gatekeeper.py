"""Adds gates to a random rollout, plays the people behind them, and judges that they held."""

import random
from collections import defaultdict
from itertools import count

from nodepoolset.rollout.model.actions import CreateJob, EnsureGroup, Grow, PatchNode, Remove
from nodepoolset.rollout.model.desired import resolve
from nodepoolset.rollout.model.workload import AFTER_READY
from tests.support import gates

# A drain that was decided is carried out through retries, crashes and lagging caches.
_DECISION_LASTS = 150


def draw_gates(dice):
    """The updateStrategy fields that every pool gets, and the trouble around them."""
    strategy = {}
    if dice.random() < 0.4:
        strategy["approval"] = "Manual"
    if dice.random() < 0.5:
        strategy["checks"] = [gates.check(on_failure=dice.choice(["Pause", "Rollback"]))]
    if dice.random() < 0.3:
        strategy["bake"] = "90s"
    if points := [point for point in gates.POINTS if dice.random() < 0.4]:
        on_failure = dice.choice(["Block", "Block", "Continue"])
        strategy["hooks"] = gates.hooks(*points, timeout="1m", onFailure=on_failure)
    troubles = ["check fails", "check fails", "no answer", "previous", "previous,now"]
    return {
        "strategy": strategy,
        "repair_after": dice.choice([None, "1m"]),
        "job_failures": dice.choice([0, 0.2]),
        "troubles": [
            (dice.randint(1, 400), dice.choice(troubles)) for _ in range(dice.randint(0, 2))
        ],
    }


class Gatekeeper:
    def __init__(self, world, drawn, seed):
        self.world, self.drawn, self.dice = world, drawn, random.Random(seed)
        self.strategy = drawn["strategy"]
        self.approved = set()
        self.ends = {}
        """For each Job, when it ends and whether it passes."""
        self.by_node = defaultdict(list)
        self.unwell = []
        self.requests = count()
        gates.add_cron_jobs(world, *(each.resource.metadata.key for each in world.sets))
        world.plane.jobs.script = self._run_job
        world.plane.answer_query = self._answer
        for each in world.sets:
            each.gatekeeper = self
            each.manifest["spec"]["nodePoolUpdatePolicy"]["updateStrategy"] = self.strategy
            if drawn["repair_after"]:
                each.update(repairAfter=drawn["repair_after"])
        for delay, what in drawn["troubles"]:
            world.agenda.after(delay, lambda what=what: self._trouble(what))
        self._look()

    # The people, and the world

    def _trouble(self, what):
        if what.startswith("previous"):
            self.dice.choice(self.world.sets).annotate(rollback=what)
        else:
            self.unwell.append((self.world.agenda.now, self.world.agenda.now + 200, what))

    def _answer(self, query):
        now = self.world.agenda.now
        troubles = {what for start, end, what in self.unwell if start <= now < end}
        return "no answer" if "no answer" in troubles else (0.5 if troubles else 0.0,)

    def _run_job(self, job):
        takes, fails = (
            self.dice.choice([1, 20, 45]),
            self.dice.random() < self.drawn["job_failures"],
        )
        assert job.job not in self.ends, f"Job {job.job} was created twice"
        self.ends[job.job] = (self.world.agenda.now + takes, not fails)
        return takes, "exit code 1" if fails else ""

    def _look(self):
        for each in self.world.sets:
            pools = each.status.pools
            if awaited := [p for p in pools if p.rollout and p.rollout.approval == "Awaited"]:
                self.approved |= {(each, pool.name, pool.revision) for pool in awaited}
                gates.approve(each, *(pool.name for pool in awaited))
            if each.status.phase == "RolledBack" and each.resource.current:
                self._check_rolled_back(each)
                # The same value twice would be one request.
                each.annotate(rollback="cancel" + "," * next(self.requests))
        self.world.agenda.after(40, self._look)

    # The judge

    def judge(self, world, action):
        """Before the action takes effect."""
        match action:
            case EnsureGroup() if (
                action.spec.template and action.spec.name not in world.cloud.groups
            ):
                self._check_approved(world, action.spec.pool, action.spec.revision)
            case Grow() if action.group in world.cloud.existing:
                self._check_surge_approved(world, action)
            case CreateJob() if action.updates:
                self._check_approved(world, action.env["POOL"], action.env["REVISION"])
            case CreateJob() if action.job not in world.plane.jobs.jobs:
                self._check_job(world, action)
            case PatchNode() if node := world.plane.cluster.nodes.get(action.node):
                if node.version == action.version:
                    self._check_patch(world, node, action)
            case Remove() if (ticket := _ticket_of(world, action.node)) and ticket.pods_left:
                self._check_passed(world, "afterDrain", action.node)

    def _check_approved(self, world, name, revision):
        pool = world.pool(name)
        on_request = pool.rollout and pool.rollout.cause == "Replace"
        if "approval" in self.strategy and not (pool.rollback or on_request):
            assert (world, name, revision) in self.approved, "it rolled unapproved"

    def _check_surge_approved(self, world, action):
        """A machine that the pool lacks needs no approval, and a request may be an old one."""
        pool = world.pool(world.cloud.groups[action.group].pool)
        since = next((t.since for t in pool.ledger.tickets if t.token == action.token), 0)
        is_full = pool.replicas <= pool.ready_replicas == world.size(pool.name)
        if is_full and pool.rollout and since >= pool.rollout.since:
            self._check_approved(world, pool.name, pool.revision)

    def _check_patch(self, world, node, patch):
        ticket, now = _ticket_of(world, node.name), world.agenda.now
        if AFTER_READY in node.taints - patch.taints:
            self._check_passed(world, "afterReady", node.name)
        if not (patch.unschedulable and not node.unschedulable and ticket):
            return
        if ticket.step == "Draining":
            self._check_passed(world, "beforeDrain", node.name)
            rollout = world.pool(world.pool_of(node)).rollout
            checked = "checks" in self.strategy and rollout and rollout.started
            if checked and rollout.cause == "Update" and node.ready:
                failing = (start + _DECISION_LASTS < now < end for start, end, _ in self.unwell)
                assert not any(failing), f"{node.name} was drained although a check did not pass"

    def _check_passed(self, world, point, node):
        if not (hooks := self.strategy.get("hooks", {}).get(point)):
            return
        runs = [job for job in self.by_node[node] if job.point in (point, "undo")]
        runs = [job for job in runs if point == "beforeDrain" or job.point == point]
        assert runs, f"{node} went on without its {point} hook"
        assert runs[-1].point == point, f"{node} went on after its {point} hook was undone"
        ends, passes = self.ends[runs[-1].job]
        assert ends <= world.agenda.now, f"{node} went on before its {point} hook had ended"
        assert passes or hooks[0]["onFailure"] == "Continue", f"{node} went on after a failed hook"

    def _check_job(self, world, job):
        self.by_node[job.node].append(job)
        if any(each.referee.last_wipe > 0 for each in world.sets):
            return  # with its ledger lost, the operator does not know which hooks are running
        other = {"undo": "beforeDrain", "beforeDrain": "undo"}.get(job.point)
        running = (j for j in world.plane.jobs.created if j.job in world.plane.jobs.jobs)
        overlap = [
            j for j in running if j.point == other and self.ends[j.job][0] > world.agenda.now
        ]
        assert not overlap, f"{job.job} began while {overlap[0].job} was running"

    def _check_rolled_back(self, world):
        for entry in world.resource.spec.node_pools:
            pool = world.pool(entry.name)
            if pool.rollback and pool.phase == "Ready":
                wanted = resolve(world.resource.spec, entry, pool.rollback).template.image
                assert set(world.images(entry.name)) <= {wanted}

    def check_at_rest(self):
        world = self.world
        assert world.plane.jobs.jobs == {}, "a Job was left behind"
        assert not any(AFTER_READY in node.taints for node in world.nodes())
        for each in world.sets:
            assert not any(pool.rollout or pool.ledger.hook_runs for pool in each.status.pools)
            assert all(None not in entry.values() for entry in gates.history(each))
        if not any(each.referee.last_wipe > 0 for each in world.sets):
            for node in world.node_names():
                points = [job.point for job in self.by_node[node] if job.point != "afterDrain"]
                assert points[-1:] != ["beforeDrain"], f"the hook of {node} was never undone"


def _ticket_of(world, node):
    tickets = (t for pool in world.status.pools if pool.ledger for t in pool.ledger.tickets)
    return next((ticket for ticket in tickets if node and ticket.node == node), None)
