"""Approvals, checks, hooks and rollbacks in a simulated world."""

from nodepoolset.api.requests import approvals_text
from nodepoolset.rollout.model.jobs import CronJob

POINTS = ("beforePool", "beforeDrain", "afterDrain", "afterReady", "afterPool")


def check(name="errors", *, on_failure="Pause", **bounds):
    query = {"secretRef": {"name": "prom"}, "query": name, **(bounds or {"max": "0.01"})}
    return {"name": name, "prometheus": query, "onFailure": on_failure}


def hooks(*points, **fields):
    """The CronJob of each point is ops/POINT in lower case, and the undo is ops/undo."""
    listed = {point: [{"job": f"ops/{point.lower()}", **fields}] for point in points}
    if "beforeDrain" in listed:
        listed["beforeDrain"][0]["undo"] = "ops/undo"
    return listed


def add_cron_jobs(world, *sets):
    for point in (*POINTS, "undo"):
        cron_job = CronJob(suspended=True, sets=frozenset(sets or ["default/prod"]))
        world.plane.jobs.cron_jobs[f"ops/{point.lower()}"] = cron_job
    world.plane.jobs.notify()


def answer(world, *values, error=None):
    """What every query returns from now on."""
    world.plane.answer_query = lambda query: error or values


def approve(world, *pools):
    rollouts = {pool.name: pool.rollout for pool in world.status.pools if pool.rollout}
    world.annotate(approved=approvals_text({name: rollouts[name].id for name in pools}))


def jobs(world, *points):
    """The point and the node of each Job so far."""
    made = world.plane.jobs.created
    return [(job.point, job.node) for job in made if job.point in points or not points]


def history(world):
    """For each entry, how each of its pools ended."""
    entries = sorted(world.store.history.items())
    return [{name: own.outcome for name, own in e.progress.pools.items()} for _, e in entries]


def ready_condition(world):
    return next(each for each in world.status.conditions if each.type == "Ready")
