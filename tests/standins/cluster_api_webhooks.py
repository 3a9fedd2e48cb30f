"""Cluster API's defaulting and validation of MachineDeployments, as one webhook on loopback.

It follows core/webhooks/admission/machinedeployment.go, and its predecessor for v1beta1.
"""

import asyncio
import base64
import json
import re
from contextlib import asynccontextmanager, suppress

from nodepoolset.cluster.api import ApiError, path
from nodepoolset.cluster.wire_scheduling import label_selector_of
from nodepoolset.rollout.model.workload import selects
from tests.support.webhook import ADMISSION, serving

_GROUP = "cluster.x-k8s.io"
_LABEL_VALUE = re.compile(r"([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?")
_VERSION = re.compile(r"v(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(-[-.\w]+)?(\+[-.\w]+)?")
_V1BETA1_DEFAULTS = {
    "minReadySeconds": 0,
    "revisionHistoryLimit": 1,
    "progressDeadlineSeconds": 600,
}


@asynccontextmanager
async def webhooks(api, deployments, namespace):
    """`deployments` is the path of the namespace's MachineDeployments."""
    seen = []

    def respond(request):
        seen.append(request["name"])
        return _review(request["object"], request.get("oldObject"))

    version, configurations = (
        deployments.split("/")[3],
        path(ADMISSION, "mutatingwebhookconfigurations"),
    )
    rule = {"apiGroups": [_GROUP], "apiVersions": [version], "resources": ["machinedeployments"]}
    probe = {"apiVersion": f"{_GROUP}/{version}", "kind": "MachineDeployment"}
    probe |= {"metadata": {"name": "probe"}, "spec": {"clusterName": "probe"}}
    with serving(respond, namespace, rule | {"operations": ["CREATE", "UPDATE"]}) as webhook:
        await api.create(configurations, {"metadata": {"name": namespace}, "webhooks": [webhook]})
        try:
            async with asyncio.timeout(60):
                while not seen:
                    with suppress(ApiError):
                        await api.create(deployments, probe, dryRun="All")
            yield
        finally:
            await api.delete(f"{configurations}/{namespace}")


def _review(new, old):
    _default(new)
    if mistakes := list(_mistakes(new, old)):
        name = new["metadata"]["name"]
        message = f'MachineDeployment.{_GROUP} "{name}" is invalid: {", ".join(mistakes)}'
        return {"allowed": False, "status": {"code": 422, "reason": "Invalid", "message": message}}
    values = {"/spec": new["spec"], "/metadata/labels": new["metadata"]["labels"]}
    patch = json.dumps([{"op": "add", "path": at, "value": each} for at, each in values.items()])
    return {
        "allowed": True,
        "patchType": "JSONPatch",
        "patch": base64.b64encode(patch.encode()).decode(),
    }


def _inner(item, *keys):
    for key in keys:
        item = item.setdefault(key, {})
    return item


def _default(item):
    spec = item["spec"]
    spec.setdefault("replicas", 1)
    if item["apiVersion"].endswith("/v1beta1"):
        spec |= _V1BETA1_DEFAULTS | spec
        strategy = _inner(spec, "strategy")
    else:
        strategy = _inner(spec, "rollout", "strategy")
    if strategy.setdefault("type", "RollingUpdate") == "RollingUpdate":
        amounts = strategy.get("rollingUpdate", {})
        strategy["rollingUpdate"] = {"maxSurge": 1, "maxUnavailable": 0} | amounts
    selected = _inner(spec, "selector", "matchLabels")
    labels = _inner(spec, "template", "metadata", "labels")
    if not selected and not spec["selector"].get("matchExpressions"):
        for each in (selected, labels):
            each[f"{_GROUP}/deployment-name"] = item["metadata"]["name"]
    for each in (selected, labels, _inner(item, "metadata", "labels")):
        each[f"{_GROUP}/cluster-name"] = spec["clusterName"]
    if version := (machine := _inner(spec, "template", "spec")).get("version"):
        machine["version"] = f"v{version.removeprefix('v')}"


def _mistakes(new, old):
    spec = new["spec"]
    machine, labels = spec["template"]["spec"], spec["template"]["metadata"]["labels"]
    if not _LABEL_VALUE.fullmatch(new["metadata"]["name"]):
        yield "metadata.name: must be a valid label value"
    if not machine.get("bootstrap"):
        yield "spec.template.spec.bootstrap: Required value"
    if not selects(label_selector_of(spec["selector"]), labels):
        yield "spec.template.metadata.labels: must match spec.selector"
    if old and old["spec"]["clusterName"] != spec["clusterName"]:
        yield "spec.clusterName: field is immutable"
    if machine.get("clusterName") != spec["clusterName"]:
        yield "spec.clusterName: must be the same as spec.template.spec.clusterName"
    if machine.get("version") and not _VERSION.fullmatch(machine["version"]):
        yield "spec.template.spec.version: must be a valid semantic version"
    for field in ("machineNaming", "machineNamingStrategy"):
        if (naming := spec.get(field, {}).get("template")) and "{{ .random }}" not in naming:
            yield f"spec.{field}.template: invalid template, {{{{ .random }}}} is missing"
    if not all(map(_LABEL_VALUE.fullmatch, labels.values())):
        yield "spec.template.metadata.labels: must be valid label values"
