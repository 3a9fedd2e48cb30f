"""The taint of the afterReady hooks, on each provider's stand-in."""

import pytest

from nodepoolset.api.status import Phase
from nodepoolset.cluster import wire
from nodepoolset.cluster.api import CORE, path
from nodepoolset.cluster.jobs import batch_path
from nodepoolset.cluster.watch import Watch
from nodepoolset.rollout.model.workload import AFTER_READY
from tests.support.hooks import cron_job
from tests.support.rigs import created, on_the_rig

pytestmark = pytest.mark.long

RBAC = "apis/rbac.authorization.k8s.io/v1"


@pytest.fixture(params=["gke", "cluster-api", "hypershift"])
def rig(request, make_rig):
    return make_rig(request.param)


async def add_hook(run):
    key, verbs = f"{run.name}/burn-in", ["get", "list", "watch", "create", "delete"]
    await run.admin.apply(batch_path("cronjobs", key), cron_job(run.name, "burn-in"))
    rules = [{"apiGroups": ["batch"], "resources": ["jobs", "cronjobs"], "verbs": verbs}]
    account = {"kind": "ServiceAccount", "name": "nodepoolset", "namespace": "default"}
    binding = {"roleRef": {"kind": "Role", "name": "jobs"}, "subjects": [account]}
    for plural, body in (("roles", {"rules": rules}), ("rolebindings", binding)):
        at = path(RBAC, plural, namespace=run.name)
        await run.admin.create(at, {"metadata": {"name": "jobs"}, **body})
    return {"hooks": {"afterReady": [{"job": key}]}}


@on_the_rig
async def test_only_new_nodes_get_the_taint_and_it_does_not_come_back(run, rig):
    strategy, changes = await add_hook(run), {}

    def record(_, node):
        if node and (seen := changes.setdefault(node.name, [False]))[-1] != (
            AFTER_READY in node.taints
        ):
            seen.append(not seen[-1])

    nodes = Watch(run.admin, path(CORE, "nodes"), wire.node_of)
    nodes.listeners.append(record)
    run.tasks.start(nodes.run())
    await created(run, run.pool("a", replicas=1))
    [old] = run.nodes()
    steps = [{"image": "old"}, {"image": "new"}, {"image": "new", "labels": {"team": "a"}}]
    for step in steps:
        await run.apply(run.pool("a", replicas=1, updateStrategy=strategy, **step))
        await run.reaches(Phase.READY)
    await run.until(lambda: [node.labels.get("team") for node in run.nodes().values()] == ["a"])
    [new] = run.nodes()
    assert (changes[old], changes[new]) == ([False], [False, True, False])
