"""Reads Jobs, CronJobs and the pods of Jobs from JSON, and builds Jobs from CronJobs."""

import copy
import math
from dataclasses import dataclass

from nodepoolset.api import names
from nodepoolset.api.resource import Metadata
from nodepoolset.cluster.api import Json
from nodepoolset.cluster.wire import STARTING
from nodepoolset.rollout.model.actions import CreateJob
from nodepoolset.rollout.model.jobs import CronJob
from nodepoolset.rollout.model.text import quoted

JOB_UID_LABEL = "batch.kubernetes.io/controller-uid"
# The API server sets these on a Job's pod template, and rejects other values.
_GENERATED_LABELS = (JOB_UID_LABEL, "batch.kubernetes.io/job-name", "controller-uid", "job-name")
_NOT_COPIED = ("ttlSecondsAfterFinished", "suspend", "selector", "manualSelector")


@dataclass(frozen=True, slots=True, kw_only=True)
class JobState:
    uid: str
    complete: bool
    failure: str
    """What the condition Failed says. Empty without that condition."""


@dataclass(frozen=True, slots=True, kw_only=True)
class JobPod:
    job_uid: str
    terminating: bool
    trouble: str


def cron_job_of(item: Json) -> CronJob:
    sets = item["metadata"].get("annotations", {}).get(names.SETS_ANNOTATION, "")
    return CronJob(
        suspended=bool(item["spec"].get("suspend")),
        sets=frozenset(filter(None, map(str.strip, sets.split(",")))),
    )


def job_state_of(item: Json) -> JobState:
    conditions = item.get("status", {}).get("conditions") or ()
    true = {each["type"]: each for each in conditions if each["status"] == "True"}
    failure = (_reason_of(true["Failed"]) or "Failed") if "Failed" in true else ""
    return JobState(uid=item["metadata"]["uid"], complete="Complete" in true, failure=failure)


def job_pod_of(item: Json) -> JobPod:
    meta, trouble = item["metadata"], _trouble_of(item.get("status", {}))
    return JobPod(
        job_uid=meta.get("labels", {}).get(JOB_UID_LABEL, ""),
        terminating="deletionTimestamp" in meta,
        trouble=trouble and f"pod {meta['name']}: {trouble}",
    )


def _trouble_of(status: Json) -> str:
    containers = [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
    for container in containers:
        state = container.get("state", {})
        ended = state.get("terminated") or container.get("lastState", {}).get("terminated")
        if ended and ended["exitCode"]:
            exited = f"container {container['name']} exited with code {ended['exitCode']}"
            return f"{exited} ({why})" if (why := _end_of_log(ended)) else exited
        if (waiting := state.get("waiting")) and waiting.get("reason") not in STARTING:
            return f"container {container['name']} did not start ({_reason_of(waiting)})"
    for condition in status.get("conditions", ()):
        if (condition["type"], condition["status"]) == ("PodScheduled", "False"):
            return f"it was not scheduled ({_reason_of(condition)})"
    return _reason_of(status) or ("it did not start" if status.get("phase") == "Pending" else "")


def _end_of_log(ended: Json) -> str:
    """The kubelet's message holds up to 80 lines of the log, and the error is in the last ones."""
    log = " ".join(ended.get("message", "").split())
    end = log if len(log) <= 280 else f"...{log[-280:]}"
    return quoted(": ".join(filter(None, [ended.get("reason"), end])), 320)


def _reason_of(state: Json) -> str:
    return quoted(": ".join(filter(None, map(state.get, ("reason", "message")))), 200)


def new_job(request: CreateJob, cron_job: Json, owner: Metadata) -> Json:
    """It has no owner and no TTL, because the operator must see its outcome before it goes."""
    template = copy.deepcopy(cron_job["spec"]["jobTemplate"])
    spec = {key: value for key, value in template["spec"].items() if key not in _NOT_COPIED}
    if request.updates:
        # Most other fields of a Job can run a second pod, or hide the failure of the first.
        spec = {"template": spec["template"]}
    spec["activeDeadlineSeconds"] = math.ceil(request.timeout)
    if "backoffLimitPerIndex" not in spec:
        spec.setdefault("backoffLimit", 0)
    ours = {names.SET_LABEL: owner.name, names.SET_UID_LABEL: owner.uid}
    ours[names.HOOK_LABEL] = request.point
    pod = spec["template"]
    pod["metadata"] = _metadata(pod, ours, {names.EVICT_ANNOTATION: "false"})
    for container in (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]):
        _add_env(container, request)
    if request.updates:
        _run_once_on(pod["spec"], request.updates.name)
    else:
        _place(pod["spec"], request)
    metadata = {"name": request.job.partition("/")[2], **_metadata(template, ours, {})}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def _metadata(template: Json, labels: Json, annotations: Json) -> Json:
    given = template.get("metadata", {})
    kept = {k: value for k, value in given.get("labels", {}).items() if k not in _GENERATED_LABELS}
    return {"labels": kept | labels, "annotations": given.get("annotations", {}) | annotations}


def _add_env(container: Json, request: CreateJob) -> None:
    """Ours come first, as $(NAME) refers only to earlier entries. The kubelet reads $$ as $."""
    ours = [{"name": name, "value": text.replace("$", "$$")} for name, text in request.env.items()]
    theirs = [each for each in container.get("env", ()) if each["name"] not in request.env]
    container["env"] = ours + theirs


def _run_once_on(pod: Json, node: str) -> None:
    """The template's nodeSelector and affinity stay. The kubelet refuses a pod that they forbid."""
    pod |= {"nodeName": node, "tolerations": [{"operator": "Exists"}], "restartPolicy": "Never"}
    pod.pop("schedulingGates", None)  # The API server refuses them beside nodeName.
    steps = (c for c in pod.get("initContainers", ()) if c.get("restartPolicy") != "Always")
    for container in (*steps, *pod["containers"]):
        container.pop("restartPolicy", None)
        container.pop("restartPolicyRules", None)


def _place(pod: Json, request: CreateJob) -> None:
    pod["tolerations"] = pod.get("tolerations", []) + [
        {"key": taint.key, "operator": "Equal", "value": taint.value, "effect": taint.effect}
        for taint in sorted(request.tolerates)
    ]
    if request.node is None:
        return
    if request.on_node or pod.get("nodeName") == request.node:
        pod.pop("nodeName", None)
    affinity = pod.setdefault("affinity", {}).setdefault("nodeAffinity", {})
    required = affinity.setdefault("requiredDuringSchedulingIgnoredDuringExecution", {})
    operator = "In" if request.on_node else "NotIn"
    rule = {"key": "metadata.name", "operator": operator, "values": [request.node]}
    required["nodeSelectorTerms"] = [
        {**term, "matchFields": [*term.get("matchFields", ()), rule]}
        for term in required.get("nodeSelectorTerms") or [{}]
    ]
