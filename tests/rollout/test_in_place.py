"""The strategy InPlace: what proves an update, and what a failure costs."""

import pytest

from nodepoolset.rollout.model.workload import CRITICAL_PRIORITY, PodKind
from nodepoolset.simulation.updates import Script
from tests.support import gates
from tests.support.in_place import JOB, InPlaceScene
from tests.support.manifests import pool, pool_set

FAILS = Script(failure="exit code 1")


@pytest.fixture
def world():
    return InPlaceScene(expect="Reboot")


def start(world, *pools, script=None, **fields):
    world.create(pool_set(*pools or [pool("a", 3)], **fields))
    world.script = lambda job: script
    world.update(image="v2")


def failed(world, name="a"):
    world.run_until(lambda: any(b.reason == "UpdateFailed" for b in world.pool(name).blockers))
    return world.blocker(name, "UpdateFailed")


def test_each_node_is_drained_and_updated_once_under_its_pdb(world):
    world.create(pool_set(pool("a", 3), pool("b", 2), at_once=1))
    app = world.deploy("web", 3, budget={"max_unavailable": 1})
    fewest = [3]
    world.plane.watchers.append(lambda *_: fewest.append(world.healthy(app)))
    world.update(image="v2")
    world.finish()
    assert sorted(world.updated()[:3]) == ["a0", "a1", "a2"]
    assert sorted(world.updated()[3:]) == ["b3", "b4"]
    assert min(fewest) == 2
    assert world.runs[0][0].env["IMAGE"] == "v2"
    assert world.plane.jobs.jobs == {}
    assert gates.history(world)[-1] == {"a": "Completed", "b": "Completed"}
    assert "UpdateFailed" not in world.seen


@pytest.mark.parametrize(
    "script",
    [
        Script(reboot_takes=20),
        Script(reboot_takes=600),
        Script(reboot_takes=20, reboots_after=300),
    ],
    ids=["it never shows as NotReady", "it is slow", "it comes after the Job has succeeded"],
)
def test_a_reboot_is_proved_by_the_boot_id(world, script):
    start(world, script=script)
    world.finish()
    assert len(world.updated()) == 3
    assert "UpdateFailed" not in world.seen


def test_a_last_replica_does_not_wait_for_one_that_needs_the_same_node(world):
    world.create(pool_set(pool("a", 1)))
    app = world.deploy("web", 3)
    world.update(image="v2")
    world.run(minutes=3)
    assert len(world.updated()) == 1
    world.finish()
    assert world.healthy(app) == 3


def test_a_job_that_succeeds_proves_no_reboot_but_a_late_one_does(world):
    start(world, script=Script())
    assert "its boot ID has not changed" in failed(world).message
    world.script = lambda job: None
    world.updates.reboot(world.updated()[0], 20)
    world.finish()
    assert len(world.updated()) == 3


def test_a_reboot_for_another_reason_does_not_pass_a_failed_job(world):
    start(world, script=FAILS)
    node = failed(world).node
    world.updates.reboot(node, 20)
    world.run(minutes=60)
    assert (world.cordoned(), world.updated()) == ({node}, [node])


def test_the_kubelet_has_to_report_the_version():
    world = InPlaceScene()
    world.create(pool_set(pool("a", 2), version="1.34"))
    world.script = lambda job: Script(upgrades=False)
    world.edit(version="1.35.1")
    assert "its kubelet reports v1.34.3, not 1.35.1" in failed(world).message
    world.script = lambda job: None
    world.answer("a", "retry")
    world.finish()
    assert {node.kubelet for node in world.nodes()} == {"1.35.1"}


@pytest.mark.parametrize("expect", ["Ready", "Reboot"])
def test_a_failure_stops_at_one_node_until_it_is_retried(expect):
    world = InPlaceScene(expect=expect)
    start(world, pool("a", 3), "b", script=FAILS, at_once=1)
    blocker = failed(world)
    assert "exit code 1" in blocker.message
    world.run(minutes=120)
    assert world.phases() == {"a": "Stuck", "b": "Pending"}
    assert (world.cordoned(), world.updated()) == ({blocker.node}, [blocker.node])
    world.answer("a", "retry")
    world.run(minutes=60)
    assert world.updated() == [blocker.node] * 2
    world.script = lambda job: None
    world.answer("a", "retry")
    world.finish()
    assert len(world.updated()) == 7


def test_failed_nodes_use_up_max_unavailable(world):
    world.create(pool_set(pool("a", 6, unavailable=2)))
    world.script = lambda job: FAILS if job.node == "a0" else None
    world.update(image="v2")
    world.run(minutes=60)
    assert (world.cordoned(), len(world.updated())) == ({"a0"}, 6)
    world.script = lambda job: FAILS
    world.update(image="v3")
    world.run(minutes=60)
    assert (len(world.cordoned()), len(world.updated())) == (2, 8)


WAYS_OUT = {
    "accept": lambda world, node: world.answer("a", "accept"),
    "a new revision": lambda world, node: world.update(image="v3"),
    "a revert": lambda world, node: world.update(image="v1"),
    "delete the Node": lambda world, node: world.delete_node(node),
}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_the_other_ways_out_of_a_failure(world, way):
    start(world, script=FAILS)
    node = failed(world).node
    world.script = lambda job: None
    WAYS_OUT[way](world, node)
    world.finish()
    assert world.updated().count(node) == (2 if way.startswith("a ") else 1)


def test_a_job_that_vanishes_has_failed_and_is_not_run_again(world):
    start(world, script=Script(takes=600))
    world.run_until(world.updated)
    world.run(seconds=5)
    world.plane.jobs.delete(world.runs[0][0].job)
    assert "is gone" in failed(world).message
    world.run(minutes=60)
    assert len(world.updated()) == 1


CLOSED = [{"schedule": "0 0 1 1 *", "duration": "1h"}]
INTERRUPTIONS = {
    "pause": lambda world: world.annotate(paused="true"),
    "skip": lambda world: world.annotate(skip="a"),
    "window": lambda world: world.edit(nodePoolUpdatePolicy={"maintenanceWindows": CLOSED}),
    "dropped pool": lambda world: world.edit(nodePools=[]),
    "deselected": lambda world: world.label(world.updated()[0], **{"example.com/rack": "x"}),
    "deletion": lambda world: world.delete(),
}


@pytest.mark.parametrize("what", INTERRUPTIONS)
def test_an_update_is_seen_through(world, what):
    start(world, pool("a", 1), script=Script(takes=300, reboot_takes=100))
    world.run_until(world.updated)
    INTERRUPTIONS[what](world)
    world.run(seconds=390)
    assert world.cordoned() == {"a0"}
    world.run(minutes=2)
    assert (world.cordoned(), world.updated(), world.plane.jobs.jobs) == (set(), ["a0"], {})
    assert (world.resource is None) == (what == "deletion")


@pytest.mark.parametrize("what", INTERRUPTIONS)
def test_a_failed_node_stays_cordoned_and_is_reported(world, what):
    start(world, pool("a", 1), script=FAILS)
    failed(world)
    INTERRUPTIONS[what](world)
    world.run(minutes=60)
    assert world.cordoned() == {"a0"}
    world.answer("a", "accept")
    world.run(minutes=2)
    assert world.cordoned() == set()


def test_a_pause_undoes_a_drain_whose_job_has_not_been_created(world):
    world.create(pool_set(pool("a", 2)))
    world.deploy("slow", 2, on=world.nodes(), stop_time=25)
    world.update(image="v2")
    world.run_until(world.cordoned)
    world.annotate(paused="true")
    world.run(minutes=5)
    assert (world.cordoned(), world.updated()) == (set(), [])


@pytest.mark.parametrize("after", range(1, 16))
@pytest.mark.parametrize("loses_status", [False, True])
def test_a_job_runs_once_wherever_the_operator_dies(world, after, loses_status):
    start(world, pool("a", 2))
    world.faults.side_effects, world.faults.crash_after = 0, after
    world.run_until(lambda: not world.driver.alive)
    if loses_status:
        world.wipe_status()
    world.run(minutes=10)
    if world.status.pools[0].blockers:  # the node recorded a Job that was then never created
        assert loses_status
        world.answer("a", "retry")
    world.finish()
    assert sorted(world.updated()) == ["a0", "a1"]


def test_a_missing_cron_job_blocks_before_anything_is_touched(world):
    world.create(pool_set(pool("a", 2)))
    cron_job = world.plane.jobs.cron_jobs.pop(JOB)
    world.update(image="v2")
    world.run(minutes=20)
    assert "there is no CronJob ops/patch" in world.blocker("a", "UpdateFailed").message
    assert (world.phases(), world.referee.marked) == ({"a": "Stuck"}, [])
    world.plane.jobs.cron_jobs[JOB] = cron_job
    world.plane.jobs.notify()
    world.finish()


def test_a_node_with_no_boot_id_is_not_drained_for_a_reboot(world):
    world.join("a", boot_id="")
    start(world, pool("a", 0))
    assert "reports no boot ID" in failed(world).message
    assert world.cordoned() == set()


@pytest.mark.parametrize("reboots_after", [None, 10], ids=["Job killed", "Job succeeded"])
def test_a_node_stays_cordoned_while_its_network_agent_fails(world, reboots_after):
    world.script = lambda _: Script(reboot_takes=20, reboots_after=reboots_after)
    world.create(pool_set(pool("a", 2)))
    agent = world.deploy("cni", kind=PodKind.DAEMON, priority=CRITICAL_PRIORITY)
    agent.start_time = 3600
    world.update(image="v2")
    assert "critical DaemonSet default/cni" in failed(world).message
    assert world.cordoned() == set(world.updated()) == {"a0"}


def test_min_ready_time_counts_from_a_reboot_that_never_showed(world):
    start(world, pool("a", 1, strategy={"minReadyTime": "5m"}), script=Script(reboot_takes=20))
    world.run_until(lambda: world.nodes()[0].boot_id != "first")
    world.run(seconds=295)
    assert world.cordoned() == {"a0"}
    world.finish()


def test_the_gates_apply_and_the_undo_follows_the_update(world):
    gates.add_cron_jobs(world)
    gates.answer(world, 0.5)
    strategy = {"approval": "Manual", "checks": [gates.check()]}
    start(world, pool("a", 1, strategy=strategy | {"hooks": gates.hooks(*gates.POINTS)}))
    world.run(minutes=5)
    gates.approve(world, "a")
    world.run(minutes=5)
    assert gates.jobs(world) == []
    gates.answer(world, 0.0)
    world.run_until(lambda: gates.jobs(world, "afterReady"))
    assert world.cordoned() == {"a0"}
    world.finish()
    assert [point for point, _ in gates.jobs(world)] == [
        *("beforePool", "beforeDrain", "afterDrain", "inPlace", "afterReady", "undo", "afterPool")
    ]


def test_max_node_age_counts_from_the_last_update(world):
    world.join("a")
    world.run(minutes=600)
    world.create(pool_set(pool("a", 0, maxNodeAge="4h")))
    world.run(minutes=230)
    assert world.updated() == []
    world.run(minutes=230)
    assert world.updated() == ["a0"]
    world.run(minutes=30)
    assert world.updated() == ["a0", "a0"]


def test_the_replace_annotation_updates_that_node_once(world):
    world.create(pool_set(pool("a", 3)))
    world.plane.change_node("a1", replace=True)
    world.finish()
    assert world.updated() == ["a1"]


def test_a_rollback_is_refused(world):
    start(world)
    world.finish()
    world.annotate(rollback="previous")
    world.finish()
    assert "in place cannot be rolled back" in world.status.history.rollback_refusal
    assert len(world.updated()) == 3
