"""spareCapacity."""

from collections import Counter

import pytest

from nodepoolset.api import names
from nodepoolset.rollout.model.constraints import Constraints
from nodepoolset.rollout.model.workload import Placement, Pod, selector_of
from tests.support.gates import add_cron_jobs, hooks, jobs
from tests.support.manifests import pool, pool_set
from tests.support.scene import Scene, on_pool

ZONES = ["zone-a", "zone-b", "zone-c"]


def spare(name, replicas, *, settings=(), surge=1, unavailable=None, **fields):
    entry = pool(name, replicas, surge=surge, unavailable=unavailable, **fields)
    if settings is not None:
        entry["updateStrategy"]["rollingUpdate"]["spareCapacity"] = dict(settings)
    return entry


class Run:
    """Each node starts with one pod of each app."""

    def __init__(self, world, *pools, apps=2, cpu=0.5, **fields):
        self.world, self.unschedulable, self.shortest = world, set(), Counter()
        world.create(pool_set(*pools))
        nodes = world.nodes()
        self.pods, self.size = apps * len(nodes), Counter(map(zone_of, nodes))
        for number in range(apps):
            budget = {"max_unavailable": 2}
            world.deploy(f"app-{number}", len(nodes), on=nodes, cpu=cpu, budget=budget, **fields)
        world.plane.watchers.append(self._watch)

    def _watch(self, item, exists):
        if isinstance(item, Pod) and item.unschedulable:
            self.unschedulable.add(item.uid)
        serving = Counter(zone_of(node) for node in self.world.nodes() if not node.unschedulable)
        self.shortest |= self.size - serving
        self.shortest["all"] = max(self.shortest["all"], self.size.total() - serving.total())

    def roll(self):
        self.world.update(image="v2")
        took = self.world.finish()
        assert (self.unschedulable, self.world.plane.evictions) == (set(), self.pods)
        return took


def zone_of(node):
    return node.labels.get(names.ZONE_LABEL)


def spare_drains(world):
    drains = (event for event in world.store.events if event.reason == "DrainStarted")
    return [event.node for event in drains if "spare capacity" in event.message]


def test_it_is_faster_on_the_same_machines_and_off_unless_asked_for(world):
    plain, fast = Run(Scene(), spare("a", 12, settings=None)), Run(world, spare("a", 12))
    assert fast.roll() < plain.roll() / 2
    assert (plain.shortest["all"], fast.shortest["all"]) == (0, 3)
    assert plain.world.referee.peak_machines == world.referee.peak_machines == 13


def test_each_zone_is_short_of_only_its_share(world):
    run = Run(world, spare("a", 12, settings={"maxUnavailable": "50%"}, zones=ZONES), apps=1)
    run.roll()
    assert (run.shortest["all"], max(run.shortest[zone] for zone in ZONES)) == (6, 2)
    assert set(world.zones("a").values()) == {4}


@pytest.mark.parametrize(("most", "taken"), [("45%", 0), ("50%", 1), ("85%", 2)])
def test_no_new_node_is_filled_past_max_utilization(world, most, taken):
    Run(world, spare("a", 12, settings={"maxUtilization": most}))
    world.update(image="v2")
    world.run(seconds=90)
    assert len(spare_drains(world)) == taken


def test_full_nodes_wait_for_their_own_replacement(world):
    Run(world, spare("a", 6), cpu=1.8).roll()
    assert spare_drains(world) == []


def test_so_do_pods_that_must_be_apart(world):
    Run(world, spare("a", 6), apart_by=[names.HOSTNAME_LABEL]).roll()
    assert spare_drains(world) == []


def test_it_works_with_no_surge(world):
    run = Run(world, spare("a", 12, surge=0, unavailable=1))
    world.update(image="v2")
    world.finish()
    assert (run.unschedulable, run.shortest["all"], world.referee.peak_machines) == (set(), 3, 12)


def test_the_new_nodes_of_another_pool_count_and_foreign_nodes_do_not(world):
    Run(world, spare("a", 6), pool("b", 1))
    world.add_foreign_node(cpus=64)
    world.update(image={"a": "v2"})
    world.run(seconds=30)
    assert len(spare_drains(world)) == 1
    assert world.pool("a").updated_replicas == 0


def test_pods_that_only_their_own_pool_can_run_do_not_count_on_another(world):
    world.create(pool_set(spare("a", 6), pool("b", 3)))
    world.deploy("web", 6, on=world.nodes("a"), placement=on_pool("a"))
    world.update(image={"a": "v2"})
    world.run(seconds=30)
    assert spare_drains(world) == []


def test_an_unschedulable_pod_stops_it_until_that_clears(world):
    Run(world, spare("a", 12))
    world.update(image="v2")
    world.run(seconds=10)
    huge = world.deploy("huge", cpu=100)
    world.run(minutes=3)
    assert spare_drains(world) == []
    assert "to be scheduled, before it takes more spare capacity" in world.pool("a").waiting_for
    world.scale(huge, 0)
    world.finish()
    assert spare_drains(world)


def test_one_that_was_pending_before_or_belongs_elsewhere_does_not(world):
    Run(world, spare("a", 12))
    world.deploy("huge", cpu=100)
    world.update(image="v2")
    world.deploy("gpu", placement=Placement(terms=(selector_of({"gpu": "yes"}),)))
    world.run(seconds=90)
    assert spare_drains(world)


@pytest.mark.parametrize("refusal", ["stockout", "quota"])
def test_it_stops_when_a_machine_cannot_be_replaced(world, refusal):
    Run(world, spare("a", 12, settings={"maxUnavailable": "75%"}), apps=1, cpu=1)
    world.update(image="v2")
    world.run_until(lambda: spare_drains(world))
    if refusal == "stockout":
        world.cloud.stockout_zones.add("zone-a")
    else:
        world.cloud.quota = 1
    world.run(minutes=1)
    taken = len(spare_drains(world))
    for app in world.plane.apps:
        world.scale(app, 1)
    world.run(minutes=10)
    assert len(spare_drains(world)) == taken
    world.cloud.stockout_zones.clear()
    world.cloud.quota = None
    world.finish()


def test_a_quota_that_only_limits_the_surge_does_not_stop_it(world):
    run = Run(world, spare("a", 12, surge=4))
    world.cloud.quota = 13
    run.roll()
    assert run.shortest["all"] == 3


def test_a_drain_whose_room_is_taken_is_undone(world):
    Run(world, spare("a", 12), apps=1, cpu=1)
    world.relax("app-0")
    world.protect("app-0", selector_of({"app": "app-0"}), max_unavailable=1)
    world.plane.apps[0].start_time = 200
    old = world.node_names()
    world.update(image="v2")
    world.run_until(lambda: len(world.cordoned()) == 3)
    world.run(seconds=1)
    world.deploy("grows", 1, on=[node for node in world.nodes() if node.name not in old], cpu=2.9)
    world.run(seconds=11)
    assert len(world.events("DrainStopped")) == 2


def test_a_blocked_node_is_never_drained_on_it(world):
    Run(world, spare("a", 6), apps=1)
    held = world.nodes()[0]
    world.deploy("held", on=[held], cpu=0, evict=False)
    world.update(image="v2")
    world.run(minutes=30)
    assert spare_drains(world)
    assert held.name not in spare_drains(world)


def test_it_leaves_an_autoscaler_alone(world):
    Run(world, spare("a", 9, autoscaling={"minReplicas": 9, "maxReplicas": 14}))
    world.start_autoscaler(down=60)
    world.update(image="v2")
    world.finish()
    assert spare_drains(world)
    assert (world.referee.autoscaled, len(world.referee.grown)) == ([], 9)


def test_a_pause_refills_the_pool(world):
    Run(world, spare("a", 12))
    world.update(image="v2")
    world.run_until(lambda: len(world.referee.removed) == 3)
    world.annotate(paused="true")
    world.run(minutes=5)
    assert (world.cordoned(), world.pool("a").ready_replicas >= 12) == (set(), True)


def longest_pending(world):
    """Rolls the set, and returns for how long some pod was unschedulable without a break."""
    since, longest = {}, [0]

    def watch(item, exists):
        if isinstance(item, Pod) and exists and item.unschedulable:
            since.setdefault(item.uid, world.agenda.now)
        elif isinstance(item, Pod) and item.uid in since:
            longest.append(world.agenda.now - since.pop(item.uid))

    world.plane.watchers.append(watch)
    world.update(image="v2")
    world.finish()
    assert not since
    return max(longest)


@pytest.mark.parametrize(
    "doubt", [{"constraints": Constraints(unmodelled="volumes")}, {"apart_by": [names.ZONE_LABEL]}]
)
def test_a_pod_that_is_not_sure_to_fit_keeps_the_room_on_its_surge_node(world, doubt):
    world.create(pool_set(spare("a", 9, zones=ZONES)))
    first = list({zone_of(node): node for node in reversed(world.nodes())}.values())
    big = world.deploy("big", 3, on=first, cpu=3, **doubt)
    world.deploy("small", 12, on=[n for n in world.nodes() if n not in first] * 2, cpu=1.5)
    assert longest_pending(world) <= big.stop_time


@pytest.mark.parametrize(
    ("fields", "gang"), [({"surge": 3}, "train"), ({"strategy": {"type": "BlueGreen"}}, "")]
)
def test_surge_nodes_that_wait_for_their_drains_are_not_spare(world, fields, gang):
    world.create(pool_set(pool("a", 3, **fields), spare("b", 12)))
    world.deploy("small", 24, on=world.nodes("b") * 2, cpu=0.7)
    world.deploy("big", 3, on=world.nodes("a"), cpu=3, gang=gang)
    assert longest_pending(world) == 0
    assert spare_drains(world)


def test_a_drain_that_waited_for_its_hook_does_not_start_while_a_pod_is_unschedulable(world):
    add_cron_jobs(world)
    Run(world, spare("a", 6, strategy={"hooks": hooks("beforeDrain")}))
    world.plane.jobs.script = lambda job: (100, "")
    world.update(image="v2")
    world.run_until(lambda: len(jobs(world)) > 1)
    world.deploy("huge", cpu=100)
    world.finish()
    assert (spare_drains(world), jobs(world, "undo")) == ([], [])


def test_small_pods_do_not_spread_over_the_room_of_a_large_one_under_a_pdb(world):
    world.create(pool_set(pool("a", 3, surge=3), spare("b", 12)))
    world.deploy("small", 24, on=world.nodes("b") * 2, cpu=0.7)
    world.deploy("big", 3, on=world.nodes("a"), cpu=3, budget={"max_unavailable": 1})
    assert longest_pending(world) == 0
    assert spare_drains(world)
