"""The sets of a namespace read its Machines from one cache."""

import asyncio
from contextlib import suppress

import pytest

from nodepoolset.backends.cluster_api.backend import ClusterApiBackend, Config
from nodepoolset.backends.protocol import Context, GroupSpec, RetryAfter, Template
from nodepoolset.cluster.watch import Watch
from tests.support.rigs import on_the_rig


@pytest.fixture
def rig(make_rig):
    return make_rig("cluster-api")


def record_watches(patch):
    """Returns a list of the collections that are watched from now on, for as long as they are."""
    running, real = [], Watch.run

    async def recorded(watch):
        running.append(kind := watch._at.rpartition("/")[2])
        try:
            await real(watch)
        finally:
            running.remove(kind)

    patch.setattr(Watch, "run", recorded)
    return running


def start(run, name):
    scope = {"namespace": run.name, "name": name, "api": run.operator, "trusted": True}
    context = Context(**scope, workload=run.operator, wake=lambda: None)
    backend = ClusterApiBackend(context, Config.model_validate(run.rig.backend["config"]))
    return backend, run.tasks.start(backend.run())


async def retried(call, condition=lambda result: True):
    """It calls again after RetryAfter, as the planner does."""
    async with asyncio.timeout(60):
        while True:
            with suppress(RetryAfter):
                if condition(result := await call()):
                    return result
            await asyncio.sleep(0.02)


async def observed(backend, condition=lambda groups: True):
    return (await retried(backend.observe, lambda seen: condition(seen.groups))).groups


@on_the_rig
async def test_one_watch_serves_all_sets_until_the_last_has_stopped(run, rig):
    await run.until(lambda: rig.joined.current)
    with pytest.MonkeyPatch.context() as patch:
        running = record_watches(patch)
        (first, first_task), (second, second_task) = start(run, "first"), start(run, "second")
        await observed(first)
        await observed(second)
    assert (running.count("machines"), running.count("machinesets")) == (1, 1)
    first_task.cancel()

    template = Template(**rig.template("old"))
    named = {"name": "g", "pool": "a", "revision": "1", "zones": rig.zones[:1]}
    group = GroupSpec(**named, template=template, labels={}, taints=frozenset())
    await retried(lambda: second.ensure(group))
    grow = {"spec": {"replicas": 1}}
    [deployment] = await rig.api.items(rig.path("machinedeployments"))
    await rig.api.merge(rig.path("machinedeployments", deployment["metadata"]["name"]), grow)
    await observed(second, lambda groups: any(m.provider_id for g in groups for m in g.machines))

    second_task.cancel()
    await run.until(lambda: "machines" not in running)
    assert await observed(start(run, "third")[0]) == ()
