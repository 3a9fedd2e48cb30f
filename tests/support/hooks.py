"""CronJobs for hooks on the sandbox, and a record of the Jobs that are made from them."""

from collections import Counter

from nodepoolset.api import names
from nodepoolset.backends.fake.resources import BEHAVIOR_ANNOTATION, TAINT
from nodepoolset.cluster.jobs import batch_path


def cron_job(namespace, name, behavior="Succeeds", *, sets=None, job=None, **pod):
    """By default it names the set that is called like its namespace."""
    pod = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "containers": [{"name": "hook", "image": "hook"}],
        "tolerations": [{"key": TAINT, "operator": "Exists"}],
        **pod,
    }
    template = {"metadata": {"annotations": {BEHAVIOR_ANNOTATION: behavior}}, "spec": pod}
    job = {"metadata": {"labels": {"from": name}}, "spec": {"template": template, **(job or {})}}
    annotations = {names.SETS_ANNOTATION: sets or f"other/set, {namespace}/{namespace}"}
    return {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": name, "namespace": namespace, "annotations": annotations},
        "spec": {"schedule": "@yearly", "suspend": True, "jobTemplate": job},
    }


def add_cron_job(site, name, *arguments, **fields):
    """Returns its namespace/name."""
    key = f"{site.name}/{name}"
    body = cron_job(site.name, name, *arguments, **fields)
    site.do(site.api.apply(batch_path("cronjobs", key), body))
    return key


def jobs_now(site):
    return [job for key, job in site.client.now["jobs"].items() if key.startswith(f"{site.name}/")]


def jobs_ever(site):
    """Every Job that the watch has shown, once each."""
    with site.client.changed:
        seen = [job for _, kind, _, job in site.client.history if kind == "jobs" and job]
    ours = (job for job in seen if job["metadata"]["namespace"] == site.name)
    return list({job["metadata"]["uid"]: job for job in ours}.values())


def env_of(job):
    env = job["spec"]["template"]["spec"]["containers"][0]["env"]
    return {each["name"]: each.get("value", "") for each in env}


def runs(site):
    """How many Jobs there were for each point and node."""
    return Counter(
        (job["metadata"]["labels"][names.HOOK_LABEL], env_of(job).get("NODE_NAME", ""))
        for job in jobs_ever(site)
    )
