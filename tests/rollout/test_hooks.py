"""Hooks at the five points, and their undo."""

import pytest

from nodepoolset.rollout.model.jobs import CronJob
from nodepoolset.rollout.model.workload import AFTER_READY
from tests.support.gates import POINTS, add_cron_jobs, hooks, jobs
from tests.support.manifests import pool, pool_set
from tests.support.scene import Scene


def start(world, *points, replicas=2, surge=1, **fields):
    add_cron_jobs(world)
    world.create(
        pool_set(pool("a", replicas, surge=surge, strategy={"hooks": hooks(*points, **fields)}))
    )
    world.deploy("web", replicas, on=world.nodes(), stop_time=20)
    world.plane.jobs.created.clear()
    world.update(image="v2")


def fail_at(world, point):
    world.plane.jobs.script = lambda job: (
        5,
        "exit code 3: no quorum" if job.point == point else "",
    )


def in_order(world):
    return [point for point, _ in jobs(world)]


def test_each_runs_at_its_point_and_is_cleaned_up(world):
    start(world, *POINTS)
    world.finish()
    assert in_order(world) == [
        "beforePool",
        *["afterReady", "beforeDrain", "afterDrain"] * 2,
        "afterPool",
    ]
    assert (world.plane.jobs.jobs, world.pool("a").ledger.hook_runs) == ({}, None)
    drain = next(job for job in world.plane.jobs.created if job.point == "beforeDrain")
    assert not drain.on_node
    assert drain.env == {
        "NODE_NAME": world.referee.removed[0],
        "POOL": "a",
        "SET": "prod",
        "REVISION": world.pool("a").revision,
        "VERSION": "",
        "IMAGE": "v2",
    }


@pytest.mark.long
def test_each_job_is_made_once_wherever_the_operator_dies():
    def roll(crash_after):
        world = Scene()
        start(world, *POINTS, replicas=1)
        world.faults.side_effects, world.faults.crash_after = 0, crash_after
        world.finish()
        assert (in_order(world), world.plane.jobs.jobs) == (
            ["beforePool", "afterReady", "beforeDrain", "afterDrain", "afterPool"],
            {},
        )
        return world.faults.side_effects

    for step in range(1, roll(None) + 1):
        roll(step)


@pytest.mark.parametrize(
    ("point", "images", "cordoned"),
    [
        ("beforePool", {"v1": 2}, 0),
        ("afterReady", {"v1": 2, "v2": 1}, 0),
        ("beforeDrain", {"v1": 2, "v2": 1}, 0),
        ("afterDrain", {"v1": 2, "v2": 1}, 1),
        ("afterPool", {"v2": 2}, 0),
    ],
)
def test_a_failure_blocks_at_its_point_and_is_retried_with_backoff(world, point, images, cordoned):
    start(world, point)
    fail_at(world, point)
    world.run(minutes=30)
    message = world.blocker("a", "HookFailed").message
    assert f"Job ops/{point.lower()}-" in message
    assert "exit code 3: no quorum" in message
    assert (world.images("a"), len(world.cordoned()), world.phases()) == (
        images,
        cordoned,
        {"a": "Stuck"},
    )
    assert 7 <= len(jobs(world)) <= 11
    assert len(world.plane.jobs.jobs) <= 2
    fail_at(world, None)
    world.finish()
    assert world.plane.jobs.jobs == {}


def test_continue_warns_and_goes_on(world):
    start(world, "beforeDrain")
    fail_at(world, "beforeDrain")
    world.run(minutes=20)
    world.update(updateStrategy={"hooks": hooks("beforeDrain", onFailure="Continue")})
    world.finish()
    assert len(world.events("HookIgnored")) == 2


def test_a_job_that_runs_too_long_or_is_deleted_has_failed(world):
    start(world, "beforePool", timeout="1m")
    world.plane.jobs.script = lambda job: (1000, "")
    world.run(seconds=65)
    assert "DeadlineExceeded" in world.blocker("a", "HookFailed").message
    world.run(seconds=20)
    world.plane.jobs.delete(world.plane.jobs.created[-1].job)
    world.run(seconds=2)
    assert "was deleted before it ended" in world.blocker("a", "HookFailed").message


@pytest.mark.parametrize(
    ("cron_job", "why"),
    [
        (None, "there is no CronJob ops/undo"),
        (
            CronJob(suspended=True, sets=frozenset({"other/prod"})),
            "Add default/prod to its annotation",
        ),
        (CronJob(suspended=False, sets=frozenset({"default/prod"})), "Set its suspend to true"),
    ],
)
def test_a_cron_job_that_cannot_run_blocks_before_any_pool_is_touched(world, cron_job, why):
    world.create(pool_set("canary", pool("a", strategy={"hooks": hooks("beforeDrain")}), at_once=1))
    add_cron_jobs(world)
    del world.plane.jobs.cron_jobs["ops/undo"]
    if cron_job:
        world.plane.jobs.cron_jobs["ops/undo"] = cron_job
    world.update(image="v2")
    world.run(minutes=20)
    assert why in world.blocker("a", "HookFailed").message
    assert (len(world.cloud.groups), world.referee.marked, world.status.phase) == (2, [], "Stuck")
    add_cron_jobs(world)
    world.finish()


def test_a_job_that_cannot_be_watched_is_not_taken_for_deleted(world):
    start(world, "beforePool")
    world.run(seconds=2)
    world.plane.jobs.unreadable["ops"] = "forbidden"
    world.run(minutes=5)
    assert "jobNamespaces" in world.blocker("a", "HookFailed").message
    world.plane.jobs.unreadable.clear()
    world.plane.jobs.notify()
    world.finish()
    assert in_order(world) == ["beforePool"]


@pytest.mark.parametrize("from_birth", [True, False])
def test_a_new_node_takes_no_pod_until_its_hooks_pass(world, from_birth):
    start(world, "afterReady")
    world.plane.jobs.script = lambda job: (300, "")
    old = world.node_names()
    world.run_until(lambda: world.node_names() - old)
    [new] = world.node_names() - old
    assert AFTER_READY in world.plane.cluster.nodes[new].taints
    if not from_birth:
        world.plane.change_node(new, taints=frozenset())
    world.run(seconds=5)
    world.deploy("other", 3)
    assert not world.plane.cluster.pods_on(new)
    assert [(job.node, job.on_node) for job in world.plane.jobs.created] == [(new, True)]
    world.finish()
    assert not any(node.taints for node in world.nodes())


def test_a_hook_that_was_stopped_has_not_passed_if_its_node_stays_after_all(world):
    add_cron_jobs(world)
    world.create(pool_set(pool("a", 1, strategy={"hooks": hooks("afterReady")})))
    world.plane.jobs.created.clear()
    world.plane.jobs.script = lambda job: (50, "")
    world.update(replicas=2)
    world.run_until(lambda: jobs(world))
    [(_, name)] = jobs(world)
    app = world.deploy("agent", 1, on=[world.plane.cluster.nodes[name]], stop_time=100)
    world.run(seconds=5)
    world.update(replicas=1)
    world.run_until(lambda: world.pool("a").ledger.hook_runs[0].state == "Ignored")
    world.update(replicas=2)
    world.run(seconds=20)
    assert AFTER_READY in world.plane.cluster.nodes[name].taints
    world.scale(app, 0)
    world.finish()
    assert jobs(world) == [("afterReady", name)] * 2


def test_adding_or_removing_an_after_ready_hook_touches_no_working_node(world):
    world.create(pool_set("a"))
    add_cron_jobs(world)
    world.update(updateStrategy={"hooks": hooks("afterReady")})
    world.finish()
    assert (jobs(world), world.referee.grown) == ([], [])
    fail_at(world, "afterReady")
    world.update(replicas=3)
    world.run(minutes=5)
    world.update(updateStrategy={})
    world.finish()
    assert not any(node.taints for node in world.nodes())
    assert world.plane.jobs.jobs == {}


STOPS = {
    "pause": lambda world: world.annotate(paused="true"),
    "skip": lambda world: world.annotate(skip="a"),
    "deletion": lambda world: world.delete(),
    "dropping the pool": lambda world: world.edit(nodePools=[]),
    "removing the hook": lambda world: (
        world.annotate(paused="true"),
        world.update(updateStrategy={}),
    ),
}


@pytest.mark.parametrize("stop", STOPS)
def test_undo_runs_after_before_drain_has_ended(world, stop):
    start(world, "beforeDrain")
    world.plane.jobs.script = lambda job: (120, "")
    world.run_until(lambda: jobs(world))
    [(_, node)] = jobs(world)
    STOPS[stop](world)
    world.run(seconds=60)
    world.restart_operator()
    world.run(seconds=50)
    assert world.resource is not None
    assert jobs(world, "undo") == []
    world.run(minutes=5)
    assert jobs(world) == [("beforeDrain", node), ("undo", node)]
    assert (world.plane.jobs.jobs, world.resource is None) == ({}, stop == "deletion")


def test_a_drain_that_is_taken_up_again_waits_for_the_undo_and_runs_its_hook_again(world):
    start(world, "beforeDrain", replicas=1)
    world.run_until(world.cordoned)
    world.annotate(paused="true")
    world.run(seconds=2)
    world.annotate(paused="false")
    world.finish()
    assert in_order(world) == ["beforeDrain", "undo", "beforeDrain"]


def test_undo_waits_for_the_drains_of_another_set_that_use_the_hook(world):
    other = Scene(beside=world)
    other.create(pool_set(pool("b", 1, strategy={"hooks": hooks("beforeDrain")}), name="other"))
    world.deploy("slow", 1, on=other.nodes("b"), stop_time=600, grace_period=900)
    start(world, "beforeDrain", replicas=1)
    add_cron_jobs(world, "default/prod", "default/other")
    other.update(image="v2")
    world.run_until(lambda: len(world.cordoned()) == 2)
    world.annotate(paused="true")
    world.run(minutes=5)
    assert jobs(world, "undo") == []
    world.run(minutes=10)
    assert len(jobs(world, "undo")) == 1


def test_an_undo_that_waits_for_a_stuck_set_names_it(world):
    other = Scene(beside=world)
    other.create(pool_set(pool("b", 1, strategy={"hooks": hooks("beforeDrain")}), name="other"))
    world.deploy("slow", 1, on=other.nodes("b"), stop_time=10**5, grace_period=30)
    start(world, "beforeDrain", replicas=1)
    add_cron_jobs(world, "default/prod", "default/other")
    other.update(image="v2")
    world.run_until(lambda: len(world.cordoned()) == 2)
    world.update(image="v1")
    world.run(minutes=60)
    assert "NodePoolSet default/other, which is Stuck" in world.blocker("a", "HookFailed").message
    other.annotate(paused="true")
    world.run_until(world.is_ready)


def test_a_deleted_set_waits_for_a_failing_undo_until_it_is_told_to_continue(world):
    start(world, "beforeDrain")
    fail_at(world, "undo")
    world.run_until(world.cordoned)
    world.delete()
    world.run(minutes=60)
    assert "The undo hook ops/undo" in world.blocker("a", "HookFailed").message
    world.update(updateStrategy={"hooks": hooks("beforeDrain", onFailure="Continue")})
    world.delete()
    world.run(minutes=10)
    assert world.resource is None


def test_a_dropped_pool_keeps_its_own_drain_hooks(world):
    add_cron_jobs(world)
    own = pool("a", 1, strategy={"hooks": hooks("beforeDrain")})
    world.create(pool_set(own, "b", deletionPolicy="Delete"))
    world.edit(nodePools=[pool("b")])
    world.finish()
    assert in_order(world) == ["beforeDrain"]


def test_after_pool_runs_even_if_the_rollout_is_reverted(world):
    start(world, "beforePool", "afterPool")
    world.run(seconds=1)
    world.update(image="v1")
    world.finish()
    assert in_order(world) == ["beforePool", "afterPool"]
