"""Gives the same Kubernetes objects to the sandbox's control plane and to the simulation's."""

import asyncio
import json
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, groupby

import pytest

from nodepoolset.api import names
from nodepoolset.api.values import rfc3339
from nodepoolset.cluster import wire, wire_optional
from nodepoolset.cluster.api import CORE, POLICY, path
from nodepoolset.preview.replica import Pace, _app_of, _rule_of
from nodepoolset.simulation.agenda import Agenda
from nodepoolset.simulation.control_plane import ControlPlane
from tests.support.volumes import until_bound

NAMESPACE = "simulation-twin"
ROW = "this-row"
"""The sandbox replaces this word with a unique one, so that no row meets another row's objects."""
ROW_LABEL = {"example.com/row": ROW}

_COLLECTIONS = {
    "Node": path(CORE, "nodes"),
    "ReplicaSet": path("apis/apps/v1", "replicasets", namespace=NAMESPACE),
    "Job": path("apis/batch/v1", "jobs", namespace=NAMESPACE),
    "Pod": path(CORE, "pods", namespace=NAMESPACE),
    "PersistentVolume": path(CORE, "persistentvolumes"),
    "PersistentVolumeClaim": path(CORE, "persistentvolumeclaims", namespace=NAMESPACE),
    "PodDisruptionBudget": path(POLICY, "poddisruptionbudgets", namespace=NAMESPACE),
}
_AT_ONCE = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
_START = "2030-01-01T00:00:00Z"
_PACE = Pace(boot=60, delete=60, pod_start=60, pod_stop=60)
_serial = count(1)


# The objects of a row


def full_name(name):
    return f"{ROW}-{name}"


def short_name(name):
    return name.rpartition("-")[2]


def node(name, *, labels=None, taints=(), cordoned=False, ready=True, allocatable=None):
    """A taint is written as for kubectl: key=value:Effect. The name must have no dash."""
    labels = {**ROW_LABEL, names.HOSTNAME_LABEL: full_name(name), **(labels or {})}
    resources = {"cpu": "4", "memory": "8Gi", "pods": "110", **(allocatable or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": full_name(name), "labels": labels},
        "spec": {"taints": [_taint(each) for each in taints], "unschedulable": cordoned},
        "status": {
            "capacity": resources,
            "allocatable": resources,
            "conditions": [{"type": "Ready", "status": str(ready)}],
        },
    }


def _taint(text):
    pair, _, effect = text.partition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}


def _status(phase, *, ready=False, waiting=None):
    status = {"phase": phase, "conditions": [{"type": "Ready", "status": str(ready)}]}
    if waiting:
        container = {"name": "app", "image": "app", "imageID": "", "restartCount": 0}
        container |= {"ready": False, "state": {"waiting": {"reason": waiting}}}
        status["containerStatuses"] = [container]
    return status


_STATES = {
    "ready": _status("Running", ready=True),
    "unready": _status("Running", waiting="CrashLoopBackOff"),
    "starting": _status("Pending", waiting="ContainerCreating"),
    "pulling": _status("Pending", waiting="ImagePullBackOff"),
    "succeeded": _status("Succeeded"),
    "failed": _status("Failed"),
    "terminating": _status("Running", ready=True),
}


def pod(name="new", *, app="web", on=None, state="ready", requests=None, ports=(), **spec):
    """A pod that can only run on the row's nodes. It has a state only if it is on one of them."""
    container = {"name": "app", "image": "app", "ports": list(ports)}
    container["resources"] = resources_of(requests or {})
    spec["nodeSelector"] = ROW_LABEL | spec.get("nodeSelector", {})
    body = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": full_name(name), "labels": {"app": app}},
        "spec": {"containers": [container], **spec},
    }
    if on:
        body["spec"]["nodeName"] = full_name(on)
        body["status"] = _STATES[state]
        if state == "terminating":
            body["metadata"]["deletionTimestamp"] = _START
    return body


def bound_volume(name, *terms, labels=None):
    """A claim, and its PersistentVolume of the same name with these terms of node affinity."""
    name, size = full_name(name), {"storage": "1Gi"}
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    spec = common | {
        "capacity": size,
        "claimRef": {"namespace": NAMESPACE, "name": name},
        "csi": {"driver": "disks.example.com", "volumeHandle": name},
    }
    if terms:
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": list(terms)}}
    volume = {"metadata": {"name": name, "labels": labels or {}}, "spec": spec}
    claim = {"metadata": {"name": name}, "spec": common | {"resources": {"requests": size}}}
    return [
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **claim},
        {"apiVersion": "v1", "kind": "PersistentVolume", **volume, "status": {"phase": "Bound"}},
    ]


def mounting(*claims):
    return [{"name": c, "persistentVolumeClaim": {"claimName": full_name(c)}} for c in claims]


def resources_of(requests):
    """Kubernetes wants an extended resource to have a limit that equals its request."""
    return {"requests": dict(requests), "limits": {k: v for k, v in requests.items() if "/" in k}}


def each_row(rows, *, simulated=False):
    """Runs a test for each row. A row that is not modelled must fail in the simulation."""

    def marks(row):
        expected = pytest.mark.xfail(reason=row.not_modelled, raises=AssertionError, strict=True)
        return [expected] if simulated and row.not_modelled else []

    cases = [pytest.param(row, id=title, marks=marks(row)) for title, row in rows.items()]
    return pytest.mark.parametrize("row", cases)


# The real control plane


def prepare_namespace(client):
    for at, kind, name in (
        (path(CORE, "namespaces"), "Namespace", NAMESPACE),
        (path(CORE, "serviceaccounts", namespace=NAMESPACE), "ServiceAccount", "default"),
    ):
        body = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}
        client.do(client.api.apply(f"{at}/{name}", body))


@contextmanager
def real_plane(client):
    plane = RealPlane(client)
    try:
        yield plane
    finally:
        plane.clean_up()


class RealPlane:
    """One row's objects in the sandbox. They have no kubelet, so their status stays as written."""

    def __init__(self, client):
        self.client, self.api, self.do = client, client.api, client.do
        self._row = f"row{next(_serial)}"
        self._uids = {}
        self._made = []

    def path_of(self, item):
        return f"{_COLLECTIONS[item['kind']]}/{item['metadata']['name']}".replace(ROW, self._row)

    def create(self, *items):
        """Owners must come before the pods that they own. Returns the objects as created."""
        created = []
        for _, alike in groupby(items, lambda item: item["kind"]):
            created += self.do(_together([self._create(item) for item in alike]))
        return created

    async def _create(self, item):
        body = json.loads(json.dumps(item).replace(ROW, self._row))
        meta, at = body["metadata"], self.path_of(item)
        terminating = meta.pop("deletionTimestamp", None)
        for owner in meta.get("ownerReferences", ()):
            owner["uid"] = self._uids[owner["name"]]
        if claim := body["spec"].get("claimRef"):
            claim["uid"] = self._uids[claim["name"]]
        if body["kind"] == "Node":
            body["status"]["conditions"][0]["lastHeartbeatTime"] = rfc3339(time.time())
        created = await self.api.create(_COLLECTIONS[body["kind"]], body)
        self._made.append(at)
        self._uids[meta["name"]] = created["metadata"]["uid"]
        if body["kind"] == "Pod" and "status" in body:
            await self.api.merge(f"{at}/status", {"status": body["status"]})
        if terminating:
            await self.api.delete(at)
        if claim:
            await until_bound(self.api, _COLLECTIONS["PersistentVolumeClaim"], claim["name"])
        return created

    def wait_for(self, created, condition):
        """Returns the first version of a Node or Pod that the watch shows to meet the condition."""

        def found():
            item = self._watched(created)
            return item if item and condition(item) else None

        result = self.client.wait_until(found)
        assert result, json.dumps(self._watched(created), indent=1)
        return result

    def _watched(self, created):
        name = created["metadata"]["name"]
        if created["kind"] == "Node":
            return self.client.now["nodes"].get(name)
        return self.client.now["pods"].get(f"{NAMESPACE}/{name}")

    def delete(self, created):
        self.do(self.api.delete(self.path_of(created), _AT_ONCE))
        self._made.remove(self.path_of(created))
        assert self.client.wait_until(lambda: not self._watched(created))

    def clean_up(self):
        self.do(_together([self.api.delete(at, _AT_ONCE) for at in self._made]))

        def left():
            keys = (*self.client.now["nodes"], *self.client.now["pods"])
            return [key for key in keys if f"{self._row}-" in key]

        assert self.client.wait_until(lambda: not left()), left()


async def _together(calls):
    """Lets every call end before it raises an error, so that the clean-up misses nothing."""
    results = await asyncio.gather(*calls, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


# The simulation


def simulated_plane(*items):
    """Reads the objects as a preview does, and lets the simulated controllers react to them.

    The pods with one `app` label are one app, and the last of them is its template.
    """
    by_kind, by_app = defaultdict(list), defaultdict(list)
    for item in items:
        by_kind[item["kind"]].append(_as_stored(item))
    for item in reversed(by_kind["Pod"]):
        by_app[item["metadata"]["labels"]["app"]].append(item)
    scales = {each["metadata"]["name"]: each["spec"]["replicas"] for each in by_kind["ReplicaSet"]}

    agenda = Agenda(wire.moment(_START))
    plane = ControlPlane(agenda)
    for item in by_kind["Node"]:
        plane.add_node(wire.node_of(item))
    for item in by_kind["PersistentVolume"]:
        plane.add(wire_optional.volume_of(item))
    for name, members in by_app.items():
        pods = [wire.pod_of(item) for item in members]
        # A preview does not read a controller's scale.
        app = replace(_app_of(pods, _PACE), replicas=scales.get(full_name(name), len(pods)))
        plane.take_over(app, pods)
    plane.apps.clear()  # As in the sandbox, no controller replaces a pod.
    plane.rules += map(_rule_of, by_kind["PodDisruptionBudget"])
    plane.react()
    agenda.run(seconds=1)
    return plane


def _as_stored(item):
    meta = {"namespace": NAMESPACE, "uid": item["metadata"]["name"], "creationTimestamp": _START}
    return item | {"metadata": item["metadata"] | meta | {"resourceVersion": "1", "generation": 1}}
