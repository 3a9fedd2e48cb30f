"""The Jobs that the operator makes and follows, as the API server and its controllers see them."""

import asyncio

import pytest

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.cluster.jobs import batch_path, create_job, delete_job
from nodepoolset.cluster.tasks import Tasks
from nodepoolset.controller.job_watches import JobWatches
from nodepoolset.errors import Failed
from nodepoolset.rollout.model.actions import CreateJob, DeleteJob, DrainedNode
from nodepoolset.rollout.model.workload import AFTER_READY
from tests.support.hooks import add_cron_job, jobs_ever
from tests.support.manifests import pool, pool_set
from tests.support.witness import is_ready


def set_with_hook(site, key):
    manifest = pool_set(pool("a", strategy={"hooks": {"beforePool": [{"job": key}]}}))
    manifest["metadata"] = {"name": site.name, "namespace": site.name, "uid": f"uid-{site.name}"}
    return NodePoolSet.model_validate(manifest)


def request(key, **fields):
    defaults = {"point": "beforePool", "env": {}, "timeout": 60, "node": None, "on_node": False}
    return CreateJob(job=f"{key}-1", cron_job=key, **defaults | fields)


async def failure_of(site, action):
    resource, tasks, woken = set_with_hook(site, action.cron_job), Tasks(), asyncio.Event()
    watches = JobWatches(tasks, woken.set)
    try:
        await watches.follow(resource, site.api)
        assert watches.read() is None
        await create_job(site.api, action, resource.metadata)
        while True:
            await woken.wait()
            woken.clear()
            await watches.follow(resource, site.api)
            if (seen := watches.read()) and (job := seen.jobs.get(action.job)) and job.ended:
                return job.failure
    finally:
        await tasks.cancel()


def test_a_job_is_its_template_with_what_the_operator_adds(bare_site):
    site, zone = bare_site, {"key": "zone", "operator": "Exists"}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [zone]}] * 2}
    env = [{"name": "MINE", "value": "$(IMAGE)"}, {"name": "IMAGE", "value": "theirs"}]
    key = add_cron_job(
        site,
        "hook",
        job={"ttlSecondsAfterFinished": 0, "suspend": True, "activeDeadlineSeconds": 5},
        nodeName="elsewhere",
        initContainers=[{"name": "first", "image": "hook", "env": env}],
        affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
    )
    owner = set_with_hook(site, key).metadata
    action = request(key, env={"IMAGE": "$(X)"}, node="n", on_node=True, tolerates={AFTER_READY})
    for _ in range(2):
        site.do(create_job(site.api, action, owner))
    [job] = site.wait_until(lambda: jobs_ever(site))
    spec, template = job["spec"], job["spec"]["template"]
    pod = template["spec"]
    assert (spec["activeDeadlineSeconds"], spec["backoffLimit"], spec["suspend"]) == (60, 0, False)
    assert not {"ttlSecondsAfterFinished", "ownerReferences", "nodeName"} & {
        *spec,
        *job["metadata"],
        *pod,
    }
    assert template["metadata"]["annotations"][names.EVICT_ANNOTATION] == "false"
    assert pod["initContainers"][0]["env"] == [{"name": "IMAGE", "value": "$$(X)"}, env[0]]
    on_node = {"key": "metadata.name", "operator": "In", "values": ["n"]}
    [required] = pod["affinity"]["nodeAffinity"].values()
    term = {"matchExpressions": [zone], "matchFields": [on_node]}
    assert required["nodeSelectorTerms"] == [term, term]
    assert pod["tolerations"][-1]["key"] == AFTER_READY.key

    at, delete = batch_path("jobs", action.job), DeleteJob(action.job)
    site.do(delete_job(site.api, delete, owner.model_copy(update={"uid": "another"})))
    assert site.do(site.api.find(at))
    for _ in range(2):
        site.do(delete_job(site.api, delete, owner))
    assert site.do(site.api.find(at)) is None


def test_an_update_s_job_has_one_pod_that_runs_once_whatever_its_template_says(bare_site):
    site = bare_site
    ignore = {"action": "Ignore", "onExitCodes": {"operator": "NotIn", "values": [0]}}
    many = {"completionMode": "Indexed", "completions": 3, "parallelism": 3, "backoffLimit": 9}
    many |= {"backoffLimitPerIndex": 2, "podFailurePolicy": {"rules": [ignore]}}
    many["successPolicy"] = {"rules": [{"succeededCount": 1}]}
    sidecar = {"name": "sidecar", "image": "hook", "restartPolicy": "Always"}
    keys = [
        add_cron_job(site, "many", job=many, schedulingGates=[{"name": "gate"}]),
        add_cron_job(site, "again", restartPolicy="OnFailure", initContainers=[sidecar]),
    ]
    node = DrainedNode(name="n", token="t", returned_pods=frozenset(), nodes_ahead=())
    for key in keys:
        action = request(key, node="n", on_node=True, updates=node)
        site.do(create_job(site.api, action, set_with_hook(site, key).metadata))
        spec = site.do(site.api.get(batch_path("jobs", action.job)))["spec"]
        assert (spec["completions"], spec["parallelism"], spec["backoffLimit"]) == (1, 1, 0)
        assert not {"backoffLimitPerIndex", "podFailurePolicy", "successPolicy"} & {*spec}
    site.wait_until(lambda: len(site.pods()) == len(keys))
    for pod in (each["spec"] for each in site.pods()):
        assert (pod["nodeName"], pod["restartPolicy"]) == ("n", "Never")
        assert pod["tolerations"] == [{"operator": "Exists"}]
        assert "affinity" not in pod
        assert all(each["restartPolicy"] == "Always" for each in pod.get("initContainers", ()))


def test_the_cron_job_is_checked_again_when_the_job_is_made(bare_site):
    site = bare_site
    key = add_cron_job(site, "hook", sets="other/set")
    owner = set_with_hook(site, key).metadata
    for cron_job, why in ((key, "does not name this set"), (f"{key}x", "there is no CronJob")):
        with pytest.raises(Failed, match=why):
            site.do(create_job(site.api, request(cron_job), owner))
    assert site.do(site.api.items(batch_path("jobs", site.name))) == []


def test_a_job_that_times_out_says_why_its_deleted_pod_never_ran(bare_site):
    key = add_cron_job(bare_site, "hook", nodeSelector={"no": "where"})
    failure = bare_site.do(failure_of(bare_site, request(key, timeout=3)))
    assert failure.startswith("DeadlineExceeded: ")
    assert "it was not scheduled (Unschedulable: " in failure


def test_an_unreachable_node_confirms_nothing_until_it_is_back(site):
    site.create(pool_set(pool("a", 1)))
    [node] = site.node_names()
    at = site.run_pod("web", node)
    site.cloud(unreachableNodes=[node])
    site.wait_until(lambda: not is_ready(site.nodes()[0]) and not site.healthy("web"))
    site.do(site.api.delete(at))
    site.wait_until(lambda: "deletionTimestamp" in site.pods("web")[0]["metadata"])
    site.cloud()
    site.wait_until(lambda: is_ready(site.nodes()[0]) and not site.pods("web"))
