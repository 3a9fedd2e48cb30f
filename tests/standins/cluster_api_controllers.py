"""Cluster API's controllers, with the habits that make removing one Machine hard.

Each acts on what it last read, and knows nothing of what the others are about to do.
"""

import secrets
from datetime import UTC, datetime
from http import HTTPStatus

from nodepoolset.cluster.api import CORE, OURS, path, tolerating

GROUP = "cluster.x-k8s.io"
DEPLOYMENT_LABEL = f"{GROUP}/deployment-name"
REVISION = "machinedeployment.clusters.x-k8s.io/revision"
NO_NEW_MACHINES = f"{GROUP}/disable-machine-create"
UNINITIALIZED = {"key": f"node.{GROUP}/uninitialized", "effect": "NoSchedule"}
PREFLIGHT = 'KubeadmControlPlane prod is upgrading ("ControlPlaneIsStable" preflight check failed)'
_AWS_WORDS = {"Stockout": "InsufficientInstanceCapacity", "QuotaExceeded": "VcpuLimitExceeded"}


def name_of(item):
    return item["metadata"]["name"]


def annotations_of(item):
    return item["metadata"].get("annotations", {})


def is_deleting(item):
    return "deletionTimestamp" in item["metadata"]


def is_hooked(machine):
    prefix = f"pre-terminate.delete.hook.machine.{GROUP}"
    return any(key.startswith(prefix) for key in annotations_of(machine))


def condition(kind, status, reason, message=""):
    said = {"type": kind, "status": status, "reason": reason, "message": message}
    return said | {"lastTransitionTime": "2026-01-01T00:00:00Z"}


def _said(item, kind):
    conditions = item.get("status", {}).get("conditions", ())
    return next((each for each in conditions if each["type"] == kind), {})


def _node_name(machine):
    return machine.get("status", {}).get("nodeRef", {}).get("name")


def _revision(machine_set):
    return int(annotations_of(machine_set)[REVISION])


class Controller:
    kind: str
    finalizer: str
    child_kind = None

    def __init__(self, rig):
        self.rig, self.api = rig, rig.api

    def children(self, owner, objects):
        uid = owner["metadata"]["uid"]
        return [
            each
            for each in objects.get(self.child_kind, ())
            if any(ref["uid"] == uid for ref in each["metadata"].get("ownerReferences", ()))
        ]

    def inputs(self, item, objects):
        """A change in these puts the object in the controller's queue."""
        watched = (item, *self.children(item, objects))
        return [each["metadata"]["resourceVersion"] for each in watched]

    async def reconcile(self, item, objects):
        finalizers = item["metadata"].get("finalizers", [])
        if not is_deleting(item):
            if self.finalizer not in finalizers:
                await self._set_finalizers(item, [*finalizers, self.finalizer])
            await self.sync(item, objects)
        elif self.finalizer in finalizers and await self.finalize(item, objects):
            await self._set_finalizers(item, [f for f in finalizers if f != self.finalizer])

    async def sync(self, item, objects):
        pass

    async def finalize(self, item, objects):
        """Returns whether the object may go."""
        children = self.children(item, objects)
        for child in children:
            if not is_deleting(child):
                await self.api.delete(self.rig.path(self.child_kind, name_of(child)))
        return not children

    async def _set_finalizers(self, item, finalizers):
        patch = {"finalizers": finalizers, "resourceVersion": item["metadata"]["resourceVersion"]}
        await self.api.merge(self.rig.path(self.kind, name_of(item)), {"metadata": patch})

    async def create_child(self, owner, kind, metadata, spec):
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        body = {"apiVersion": owner["apiVersion"], "kind": kind, "spec": spec}
        metadata |= {"ownerReferences": [reference], "finalizers": [f"{GROUP}/{kind.lower()}"]}
        await self.api.create(self.rig.path(self.child_kind), body | {"metadata": metadata})

    async def report(self, item, conditions, **status):
        if self.rig.serves_v1beta1:  # its schema refuses an empty message
            conditions = [{k: v for k, v in each.items() if v} for each in conditions]
        status["observedGeneration"] = item["metadata"]["generation"]
        status["conditions"] = conditions or None
        if any(item.get("status", {}).get(key) != value for key, value in status.items()):
            at = f"{self.rig.path(self.kind, name_of(item))}/status"
            await self.api.merge(at, {"status": status})


class ClusterController(Controller):
    kind, child_kind, finalizer = "clusters", "machinedeployments", f"cluster.{GROUP}"

    def children(self, owner, objects):
        return [d for d in objects[self.child_kind] if d["spec"]["clusterName"] == name_of(owner)]


def _built_from(item):
    """The fields of a template that call for other Machines. The rest change in place."""
    spec = item["spec"]["template"]["spec"]
    return [spec.get(key) for key in ("version", "failureDomain", "bootstrap", "infrastructureRef")]


def _born(item):
    return item["metadata"]["creationTimestamp"], name_of(item)


def _reported(machine_set):
    return machine_set.get("status", {}).get("replicas", 0)


class DeploymentController(Controller):
    """It knows only OnDelete. At v1beta1 it has the rules of the releases before the planner."""

    kind, child_kind, finalizer = "machinedeployments", "machinesets", f"{GROUP}/machinedeployment"

    async def sync(self, item, objects):
        spec, sets = item["spec"], sorted(self.children(item, objects), key=_born)
        if "replicas" not in spec:
            return
        current = self._current_set(item, sets)
        old = [each for each in sets if each is not current]
        # A Machine that is being deleted keeps its place until it is gone.
        lacking = spec["replicas"] - sum(max(s["spec"]["replicas"], _reported(s)) for s in sets)
        missing = await self.rig.missing_template(item) if lacking > 0 or not current else None
        if current or not missing:
            had = current["spec"]["replicas"] if current else 0
            size = min(had + max(lacking, 0), spec["replicas"])
            marks = {REVISION: str(max(map(_revision, old), default=0) + 1)}
            if current:
                await self._write(item, current, size, marks)
            else:
                await self._add_set(item, sets, size, marks)
            await self._shrink(item, old, spec["replicas"] - size, objects)
        # Its own condition never mentions a preflight check.
        words = f"Scaling up to {spec['replicas']} replicas" if lacking > 0 else ""
        words += f" is blocked because {missing}" if words and missing else ""
        scaling = condition("ScalingUp", str(lacking > 0), "ScalingUp", words)
        await self.report(item, [] if self.rig.serves_v1beta1 else [scaling])

    def _current_set(self, item, sets):
        """After a revert, an earlier MachineSet is the current one again."""
        after = item["spec"].get("rolloutAfter") or item["spec"].get("rollout", {}).get("after")
        passed = after and datetime.fromisoformat(after) <= datetime.now(UTC)
        alike = [each for each in sets if _built_from(each) == _built_from(item)]
        fresh = [each for each in alike if not passed or _born(each)[0] >= after]
        return max(fresh, key=lambda each: each["spec"]["replicas"], default=None)

    async def _shrink(self, item, old, room, objects):
        """Old MachineSets give up the places of lost Machines. Any excess hits the oldest."""
        sizes = [self._still_needed(each, objects) for each in old]
        excess = sum(sizes) - room
        for each, size in zip(old, sizes, strict=True):
            cut = min(size, max(excess, 0))
            excess -= cut
            marks = {REVISION: annotations_of(each)[REVISION], NO_NEW_MACHINES: "true"}
            await self._write(item, each, size - cut, marks)

    def _still_needed(self, machine_set, objects):
        if self.rig.serves_v1beta1:
            machines = SetController(self.rig).children(machine_set, objects)
            return machine_set["spec"]["replicas"] and sum(not is_deleting(m) for m in machines)
        return min(machine_set["spec"]["replicas"], _reported(machine_set))

    async def _write(self, item, machine_set, replicas, marks):
        """Any change also writes the replicas as they were read, with no precondition."""
        has = annotations_of(machine_set)
        keeps_its_own = self.rig.serves_v1beta1 and NO_NEW_MACHINES in marks
        wanted = (has if keeps_its_own else annotations_of(item)) | marks
        if (wanted, replicas) != (has, machine_set["spec"]["replicas"]):
            patch = {"metadata": {"annotations": dict.fromkeys(has) | wanted}}
            at = self.rig.path(self.child_kind, name_of(machine_set))
            await self.api.merge(at, patch | {"spec": {"replicas": replicas}})

    async def _add_set(self, item, sets, replicas, marks):
        spec, name = item["spec"], name_of(item)
        if sets and spec.get("rollout", spec).get("strategy", {}).get("type") != "OnDelete":
            self.rig.faults.append(f"{name} would have rolled by itself")
        metadata = {"name": f"{name}-{len(sets)}", "labels": {DEPLOYMENT_LABEL: name}}
        metadata["annotations"] = annotations_of(item) | marks
        kept = {key: spec[key] for key in ("clusterName", "selector", "template")}
        await self.create_child(item, "MachineSet", metadata, kept | {"replicas": replicas})


def _deletion_order(machine):
    healthy = _node_name(machine) and _said(machine, "NodeHealthy").get("status") != "False"
    marked = f"{GROUP}/delete-machine" in annotations_of(machine)
    rank = [is_deleting(machine), marked, not healthy, True].index(True)
    return rank, name_of(machine)


class SetController(Controller):
    kind, child_kind, finalizer = "machinesets", "machines", f"{GROUP}/machineset"

    async def sync(self, item, objects):
        """Machines that are being deleted still count."""
        machines, wanted = self.children(item, objects), item["spec"]["replicas"]
        surplus, obstacle = len(machines) - wanted, None
        if surplus < 0 and NO_NEW_MACHINES not in annotations_of(item):
            obstacle = PREFLIGHT if self.rig.preflight_fails else None
            obstacle = obstacle or await self.rig.missing_template(item)
            for _ in range(0 if obstacle else -surplus):
                await self._add_machine(item)
        for machine in sorted(machines, key=_deletion_order)[: max(surplus, 0)]:
            if not is_deleting(machine):
                if _node_name(machine):
                    fault = f"the MachineSet chose {name_of(machine)}, which has a node"
                    self.rig.faults.append(fault)
                await self.api.delete(self.rig.path(self.child_kind, name_of(machine)))
        if self.rig.serves_v1beta1:
            reason = "PreflightCheckFailed" if obstacle else ""
            said = condition("MachinesCreated", str(not obstacle), reason, obstacle)
        else:
            words = f"Scaling up from {len(machines)} to {wanted} replicas" if surplus < 0 else ""
            words += f" is blocked because:\n* {obstacle}" if obstacle else ""
            said = condition("ScalingUp", str(surplus < 0), "ScalingUp", words)
        await self.report(item, [said], replicas=len(machines))

    async def _add_machine(self, item):
        template = item["spec"]["template"]
        metadata = template["metadata"] | {"name": f"{name_of(item)}-{secrets.token_hex(2)}"}
        metadata["labels"] = metadata["labels"] | item["metadata"]["labels"]
        await self.create_child(item, "Machine", metadata, template["spec"])


class MachineController(Controller):
    """It also plays the infrastructure provider."""

    kind, finalizer = "machines", f"{GROUP}/machine"

    def inputs(self, item, objects):
        vm, node = (each.items.get(name_of(item)) for each in (self.rig.vms, self.rig.joined))
        return [super().inputs(item, objects), vm and vm.status, node and _is_healthy(node)]

    async def sync(self, item, objects):
        vm = self.rig.vms.items.get(name_of(item))
        if vm is None:
            await self.rig.boot(item)
        elif vm.status.reason:
            said = _AWS_WORDS[vm.status.reason]
            await self.report(item, [condition("InfrastructureReady", "False", "NotReady", said)])
        else:
            conditions, status = await self._link(item)
            await self.report(item, conditions, **status)

    async def _link(self, item):
        """Finds the Machine's Node and opens it to pods. Returns what to report."""
        name = name_of(item)
        vm, node = self.rig.vms.items.get(name), self.rig.joined.items.get(name)
        if vm and vm.status.provider_id and not item["spec"].get("providerID"):
            patch = {"spec": {"providerID": vm.status.provider_id}}
            await self.api.merge(self.rig.path(self.kind, name), patch)
        if node is None:
            return [], {}
        if UNINITIALIZED in (taints := node["spec"].get("taints", ())):
            patch = {"spec": {"taints": [each for each in taints if each != UNINITIALIZED]}}
            patch["metadata"] = {"resourceVersion": node["metadata"]["resourceVersion"]}
            await self.api.merge(path(CORE, "nodes", name), patch)
        healthy = condition("NodeHealthy", str(_is_healthy(node)), "NodeConditions")
        return [healthy], {"nodeRef": {"name": name}}

    async def finalize(self, item, objects):
        # Old releases stop looking for the Node once the Machine is deleted.
        _, status = ([], {}) if self.rig.serves_v1beta1 else await self._link(item)
        marks, name = annotations_of(item), name_of(item)
        stage = _said(item, "Deleting").get("reason", "DrainingNode")
        # It never goes back to the drain, even for a Node that joins later.
        drains = stage == "DrainingNode" and f"machine.{GROUP}/exclude-node-draining" not in marks
        if drains and (status or _node_name(item)) and not await self._drain(name):
            stage = "DrainingNode"
            self.rig.requeue(0.2)
        elif is_hooked(item):
            stage = "WaitingForPreTerminateHook"
        elif await self.api.find(vm := path(OURS, "fakemachines", name)):
            stage = "WaitingForInfrastructureDeletion"
            await self.api.delete(vm)
        else:
            return True
        conditions = [condition("Deleting", "True", stage)]
        if self.rig.serves_v1beta1:
            held = stage == "WaitingForPreTerminateHook"
            hook = ("PreTerminateDeleteHookSucceeded", str(not held), "WaitingExternalHook" * held)
            conditions = [] if stage == "DrainingNode" else [condition(*hook)]
        await self.report(item, conditions, **status)
        return False

    async def _drain(self, node):
        """Returns whether the node is empty. The cordon is a part of the drain."""
        with tolerating(HTTPStatus.NOT_FOUND):
            await self.api.merge(path(CORE, "nodes", node), {"spec": {"unschedulable": True}})
        pods = [
            pod["metadata"]
            for pod in await self.api.items(
                path(CORE, "pods"), fieldSelector=f"spec.nodeName={node}"
            )
            if all(ref["kind"] != "DaemonSet" for ref in pod["metadata"].get("ownerReferences", ()))
        ]
        for pod in pods:
            at = path(CORE, "pods", pod["name"], "eviction", namespace=pod["namespace"])
            eviction = {"apiVersion": "policy/v1", "kind": "Eviction"}
            with tolerating(HTTPStatus.NOT_FOUND, HTTPStatus.TOO_MANY_REQUESTS):
                await self.api.create(at, eviction | {"metadata": {"name": pod["name"]}})
        return not pods


def _is_healthy(node):
    conditions = node.get("status", {}).get("conditions", ())
    return all((each["status"] == "True") == (each["type"] == "Ready") for each in conditions)


CONTROLLERS = (ClusterController, DeploymentController, SetController, MachineController)
