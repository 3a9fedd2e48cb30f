"""The gangs of a random rollout, and the rule that each restarts at most once."""

import random

from nodepoolset.rollout.model.workload import Pod


def draw_gangs(seed):
    """For each gang, the numbers that pick its nodes."""
    dice = random.Random(f"gangs-{seed}")
    count = dice.choice([0, 0, 0, 0, 0, 0, 1, 2])
    return [[dice.randint(0, 11) for _ in range(dice.choice([2, 2, 3]))] for _ in range(count)]


class GangReferee:
    def __init__(self, world, case):
        self.world = world
        self.apps = []
        self.unseen = set()
        autoscaled = any(p.autoscaling for s in world.sets for p in s.resource.spec.node_pools)
        troubled = case.mishaps or (case.gates and case.gates["troubles"])
        self.excused = bool(troubled or autoscaled or len(world.sets) > 1)
        nodes = world.nodes()
        for number, picks in enumerate(case.gangs):
            name, on = f"gang-{number}", [nodes[pick % len(nodes)] for pick in picks]
            self.apps.append(world.deploy(name, len(on), on=on, cpu=0, gang=name))
        if self.apps:
            world.plane.watchers.append(self._watch)

    def _watch(self, item, exists):
        """An old node is opened again for another pod that has no room."""
        if isinstance(item, Pod):
            self.excused |= item.unschedulable and not item.gang
            if item.gang and item.terminating and self._was_unseen(item):
                self.unseen.add(item.gang)

    def _was_unseen(self, pod):
        """Its node's removal, which cannot be undone, began before the cache could show it."""
        seen_at = pod.created + self.world.faults.pod_lag
        tickets = (t for s in self.world.sets for p in s.status.pools for t in p.ledger.tickets)
        return any(
            (t.node, t.step) == (pod.node, "Removing") and t.since < seen_at for t in tickets
        )

    def opt_out(self):
        """Follows the advice of GangTooLarge. Returns whether there was any."""
        if any("GangTooLarge" in each.seen for each in self.world.sets):
            self.world.agenda.run(60, self._advice)  # it is withdrawn while a machine is requested
        text = self._advice()
        named = [app for app in self.apps if app.gang and app.gang in text]
        for app in named:
            app.gang = ""
            for pod in self.world.plane.pods_of(app):
                self.world.plane.change_pod(pod.uid, gang="")
        return bool(named)

    def _advice(self):
        blockers = (b for s in self.world.sets for p in s.status.pools for b in p.blockers)
        return " ".join(b.message for b in blockers if b.reason == "GangTooLarge")

    def check(self):
        restarts = self.world.plane.gangs.restarts
        twice = {gang for gang, count in restarts.items() if count > 1 + (gang in self.unseen)}
        assert self.excused or not twice, f"restarts: {restarts}"
