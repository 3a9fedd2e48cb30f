"""Hooks and repairs, with the real Job controller and scheduler."""

import signal

import pytest

from nodepoolset.api import names
from nodepoolset.backends.fake.resources import BEHAVIOR_ANNOTATION
from nodepoolset.cluster.api import CORE, path
from tests.live.test_permissions import grant, shipped_rules
from tests.live.test_plugin import plan
from tests.support.hooks import add_cron_job, env_of, jobs_ever, jobs_now, runs
from tests.support.manifests import pool, pool_set
from tests.support.release import with_token

pytestmark = pytest.mark.long

POINTS = ("beforePool", "afterReady", "beforeDrain", "afterDrain", "afterPool")


def with_hooks(**hooks):
    return {"hooks": {point: [hook] for point, hook in hooks.items()}}


def states_of(site, point):
    ledgers = (each.get("ledger", {}) for each in site.status.get("pools", []))
    return {
        run["state"]
        for each in ledgers
        for run in each.get("hookRuns", [])
        if run["point"] == point
    }


def running_pod(site, point):
    def running():
        pods = (p for p in site.pods() if p["metadata"]["labels"].get(names.HOOK_LABEL) == point)
        return [pod for pod in pods if pod["status"]["phase"] == "Running"]

    return site.wait_until(running)[0]


def behave(site, pod, behavior):
    at = path(CORE, "pods", pod["metadata"]["name"], namespace=site.name)
    site.do(site.api.merge(at, {"metadata": {"annotations": {BEHAVIOR_ANNOTATION: behavior}}}))


def refuse(site, verb):
    """The API server refuses that call on this namespace's Jobs, until the result is called."""
    name, admission = f"{site.name}-{verb.lower()}", "apis/admissionregistration.k8s.io/v1"
    rule = {"apiGroups": ["batch"], "apiVersions": ["v1"], "resources": ["jobs"]}
    rules = {"resourceRules": [rule | {"operations": [verb]}]}
    rules["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": site.name}}
    allowed = f"namespaceObject.metadata.labels[?'{verb}'].orValue('') == 'allowed'"
    policy = {"matchConstraints": rules, "validations": [{"expression": allowed}]}
    site.add(path(admission, "validatingadmissionpolicies"), name, spec=policy)
    binding = {"policyName": name, "validationActions": ["Deny"]}
    site.add(path(admission, "validatingadmissionpolicybindings"), name, spec=binding)


def allow(site, *verbs):
    labels = {verb: "allowed" if verb in verbs else None for verb in ("CREATE", "DELETE")}
    site.do(site.api.merge(path(CORE, "namespaces", site.name), {"metadata": {"labels": labels}}))


def restart(site, meanwhile=lambda: None):
    site.stop_operator(signal.SIGKILL)
    meanwhile()
    site.start_operator()


def run_with_crashes(site, point):
    """Admission holds the operator before the Job's creation, and again before its deletion."""
    site.wait_until(lambda: states_of(site, point))
    restart(site, lambda: allow(site, "CREATE", "DELETE"))
    pod = running_pod(site, point)
    allow(site)
    restart(site)
    site.wait_until(lambda: "Running" in states_of(site, point))

    def has_ended():
        return all(job["status"].get("completionTime") for job in jobs_now(site))

    restart(site, lambda: (behave(site, pod, "Succeeds"), site.wait_until(has_ended)))
    site.wait_until(lambda: "Running" not in states_of(site, point))
    assert point in {job["metadata"]["labels"][names.HOOK_LABEL] for job in jobs_now(site)}
    restart(site, lambda: allow(site, "DELETE"))
    return pod


def test_each_hook_gets_one_job_however_the_operator_is_killed(site):
    refuse(site, "CREATE")
    refuse(site, "DELETE")
    site.create(pool_set(pool("a", 1), pool("spare", 1)))
    [old], hook = site.node_names("a"), {"job": add_cron_job(site, "hook", "")}
    hooks = with_hooks(
        **dict.fromkeys(POINTS, hook) | {"beforeDrain": hook | {"undo": hook["job"]}}
    )
    site.update(image={"a": "v2"}, updateStrategy={"a": hooks})
    pods = {point: run_with_crashes(site, point) for point in POINTS}
    site.finish()
    [new] = site.node_names("a")
    assert pods["afterReady"]["spec"]["nodeName"] == new
    assert old not in {pods[point]["spec"]["nodeName"] for point in ("beforeDrain", "afterDrain")}
    assert runs(site) == dict.fromkeys(zip(POINTS, ("", new, old, old, ""), strict=True), 1)
    site.wait_until(lambda: not jobs_now(site) and not site.pods())


def test_a_revert_gets_one_undo_however_the_operator_is_killed(site):
    refuse(site, "CREATE")
    refuse(site, "DELETE")
    allow(site, "CREATE", "DELETE")
    old = start_a_drain_that_blocks(site, undo=add_cron_job(site, "undo", ""))
    allow(site, "DELETE")
    site.update(image={"a": "v1"}, updateStrategy={"a": {}})
    run_with_crashes(site, "undo")
    [stopping] = [pod for pod in site.pods("web") if pod["spec"]["nodeName"] == old]
    behave(site, stopping, "")
    site.finish()
    assert runs(site) == {("beforeDrain", old): 1, ("undo", old): 1}
    site.wait_until(lambda: not jobs_now(site))


def start_a_drain_that_blocks(site, undo):
    hook = {"job": add_cron_job(site, "noout"), "undo": undo}
    site.create(pool_set(pool("a", 1), pool("spare", 1)))
    site.deploy("web", pool="a")
    behave(site, site.pods("web")[0], "NeverStops")
    [old] = site.node_names("a")
    site.update(image={"a": "v2"}, updateStrategy={"a": with_hooks(beforeDrain=hook)})
    site.wait_until(lambda: old in site.cordoned() and not jobs_now(site))
    return old


def test_undo_runs_before_a_deleted_set_is_gone(site):
    old = start_a_drain_that_blocks(site, undo=add_cron_job(site, "undo"))
    site.do(site.api.delete(site.at))
    site.wait_until(lambda: site.resource is None)
    site.wait_until(lambda: not jobs_now(site) and not site.cordoned())
    assert runs(site) == {("beforeDrain", old): 1, ("undo", old): 1}


def test_a_failing_hook_blocks_says_why_and_is_tried_again(site):
    site.create(pool_set(pool("a", 1)))
    before, hook = site.node_names(), {"job": add_cron_job(site, "hook", "Fails")}
    site.update(image="v2", updateStrategy=with_hooks(beforePool=hook))
    message = site.wait_for_blocker("HookFailed")["message"]
    first = jobs_ever(site)[0]
    for words in (first["metadata"]["name"], "exited with code 1", "behavior is Fails"):
        assert words in message
    assert (site.node_names(), env_of(first)["IMAGE"]) == (before, "v2")
    add_cron_job(site, "hook")
    site.finish()
    assert len(jobs_ever(site)) > 1
    site.wait_until(lambda: not jobs_now(site))


def test_a_cron_job_that_cannot_run_blocks_before_anything_is_touched(site):
    site.create(pool_set(pool("a", 1)))
    site.update(image="v2", updateStrategy=with_hooks(afterDrain={"job": f"{site.name}/hook"}))
    site.wait_for_blocker("HookFailed", "there is no CronJob")
    add_cron_job(site, "hook", sets="other/set")
    site.wait_for_blocker("HookFailed", "does not name this set")
    planned = plan(site, "--strict")
    assert planned.returncode == 3, planned.stderr
    for words in (f"Hook: afterDrain runs {site.name}/hook", "HookFailed: A hook cannot run"):
        assert words in planned.stdout
    assert (len(site.machines()), site.cordoned(), jobs_ever(site)) == (1, set(), [])
    add_cron_job(site, "hook")
    site.finish()


def test_missing_rights_on_jobs_are_named(site):
    site.add(path(CORE, "serviceaccounts", namespace=site.name), "operator")
    grant(site, "shipped", shipped_rules("rbac.yaml") + shipped_rules("fake-backend.yaml"))
    token = site.kubectl("create", "token", "operator").stdout.strip()
    site.secret("remote", value=with_token(site.sandbox.kubeconfig.read_text(), token))
    site.create(pool_set(pool("a", 1), kubeconfigSecretRef={"name": "remote"}))
    hook = {"job": add_cron_job(site, "hook")}
    site.update(image="v2", updateStrategy=with_hooks(beforeDrain=hook))
    site.wait_for_blocker("HookFailed", "jobNamespaces")
    assert len(site.machines()) == 1
    verbs = {"cronjobs": [], "jobs": ["create", "delete"]}
    rules = [
        {"apiGroups": ["batch"], "resources": [kind], "verbs": ["get", "list", "watch", *more]}
        for kind, more in verbs.items()
    ]
    grant(site, "jobs", rules)
    site.finish()


def test_an_unreachable_node_is_repaired(site):
    site.create(pool_set(pool("a", 3, repairAfter="2s")))
    site.deploy("web", terminationGracePeriodSeconds=1)
    before, (_, lost) = site.node_names(), site.only("web")
    site.cloud(unreachableNodes=[lost])
    site.wait_until(lambda: lost not in site.node_names())
    site.finish()
    assert before - site.node_names() == {lost}
    site.wait_until(lambda: site.healthy("web") == 1)
