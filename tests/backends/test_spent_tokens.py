"""The operator dies after asking for a machine, which comes and goes before it is back."""

import pytest

from nodepoolset.api import names
from nodepoolset.backends.fake.resources import MACHINES
from nodepoolset.cluster.api import OURS, path
from nodepoolset.cluster.watch import Watch
from tests.support.rigs import created, on_the_rig


@pytest.fixture(params=["gke", "cluster-api"])
def rig(make_rig, request):
    return make_rig(request.param)


@on_the_rig
async def test_the_pool_gets_another_machine(run, rig):
    statuses, sets = [], Watch(run.admin, path(OURS, names.PLURAL, namespace=run.name), dict)
    sets.listeners.append(lambda _, after: after and statuses.append(after["status"]))
    run.tasks.start(sets.run())
    await run.until(lambda: sets.current)
    await created(run, run.pool("a", replicas=1))
    [gone] = run.nodes()
    await run.tasks.cancel()

    asking = next(status for status in statuses if "'Growing'" in str(status))
    at = path(OURS, names.PLURAL, run.name, "status", namespace=run.name)
    await run.admin.patch(at, [{"op": "replace", "path": "/status", "value": asking}])
    if rig.backend["name"] == "gke":
        rig.compute.repeats_after = 600
        await rig.api.delete(f"{MACHINES}/{gone}")
    else:
        await rig.api.delete(rig.path("machines", gone))

    again = type(run)(rig, run.admin, run.operator)
    try:
        await again.until(lambda: again.resource() and gone not in rig.vms.items)
        await created(again, run.pool("a", replicas=1))
        assert (rig.made, len(again.nodes()), gone in again.nodes()) == (2, 1, False)
    finally:
        await again.tasks.cancel()
