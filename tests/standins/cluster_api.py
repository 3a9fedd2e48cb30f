"""Cluster API's three controllers, with the habits that make removing one Machine hard."""

import secrets

from nodepoolset.backends.cluster_api.units import (
    CAPI,
    DEPLOYMENT_LABEL,
    MAX_SIZE,
    annotations_of,
    is_deleting,
    name_of,
)
from nodepoolset.backends.documents import at
from nodepoolset.backends.fake.resources import MACHINES
from nodepoolset.cluster.api import path
from tests.standins.base import StandIn

INFRASTRUCTURE = "infrastructure.cluster.x-k8s.io"
KINDS = ("machinedeployments", "machinesets", "machines")
REVISION = "machinedeployment.clusters.x-k8s.io/revision"
_AWS_WORDS = {"Stockout": "InsufficientInstanceCapacity", "QuotaExceeded": "VcpuLimitExceeded"}


def capi(kind, metadata, spec):
    return {
        "apiVersion": CAPI.removeprefix("apis/"),
        "kind": kind,
        "metadata": metadata,
        "spec": spec,
    }


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    return [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]


def children(owner, items):
    return [
        i for i in items if i["metadata"]["ownerReferences"][0]["uid"] == owner["metadata"]["uid"]
    ]


def condition(kind, status, reason, message=""):
    when = "2026-01-01T00:00:00Z"
    return {
        "type": kind,
        "status": status,
        "reason": reason,
        "message": message,
        "lastTransitionTime": when,
    }


def deployment(name, cluster, machine, replicas):
    labels = {"cluster.x-k8s.io/cluster-name": cluster, DEPLOYMENT_LABEL: name}
    template = {"metadata": {"labels": labels}, "spec": {"clusterName": cluster, **machine}}
    spec = {"clusterName": cluster, "replicas": replicas, "selector": {"matchLabels": labels}}
    return capi("MachineDeployment", {"name": name}, spec | {"template": template})


class Controllers(StandIn):
    preflight_fails = False

    @property
    def machine_namespace(self):
        return self.namespace

    def path(self, kind, name=""):
        return path(CAPI, kind, name, namespace=self.machine_namespace)

    async def reconcile(self):
        deployments, sets, machines = [await self.api.items(self.path(kind)) for kind in KINDS]
        for each in deployments:
            await self._reconcile_deployment(each, children(each, sets))
        for each in sets:
            if not any(children(owner, [each]) for owner in deployments):
                await self.api.delete(self.path("machinesets", name_of(each)))
            else:
                newest = max(
                    sets,
                    key=lambda s: (
                        s["metadata"]["ownerReferences"] == each["metadata"]["ownerReferences"],
                        int(annotations_of(s)[REVISION]),
                    ),
                )
                await self._reconcile_set(each, children(each, machines), may_create=each is newest)
        for each in machines:
            await self._reconcile_machine(each)

    async def _reconcile_deployment(self, owner, sets):
        spec = owner["spec"]
        sets.sort(key=lambda each: int(annotations_of(each)[REVISION]))
        if not sets or sets[-1]["spec"]["template"]["spec"] != spec["template"]["spec"]:
            if sets and at(spec, "rollout.strategy.type") != "OnDelete":
                self.faults.append(f"{name_of(owner)} would have rolled by itself")
            metadata = {"name": f"{name_of(owner)}-{len(sets)}", "ownerReferences": owned_by(owner)}
            metadata |= {
                "labels": {DEPLOYMENT_LABEL: name_of(owner)},
                "annotations": {REVISION: str(len(sets) + 1)},
            }
            kept = {key: spec[key] for key in ("clusterName", "selector", "template")}
            await self.api.create(
                self.path("machinesets"), capi("MachineSet", metadata, kept | {"replicas": 0})
            )
            return
        # Growth goes to the newest MachineSet, and a decrement hits the oldest.
        missing = spec["replicas"] - sum(each["spec"]["replicas"] for each in sets)
        target = sets[-1] if missing > 0 else next((s for s in sets if s["spec"]["replicas"]), None)
        if missing:
            replicas = max(target["spec"]["replicas"] + missing, 0)
            await self.api.merge(
                self.path("machinesets", name_of(target)), {"spec": {"replicas": replicas}}
            )
        blocked = self.preflight_fails and spec["replicas"]
        words = "Scaling up is blocked because: preflight check failed" if blocked else ""
        await self.report(
            "machinedeployments",
            owner,
            {"conditions": [condition("ScalingUp", "True", "ScalingUp", words)]},
        )

    async def _reconcile_set(self, owner, machines, *, may_create):
        """Machines that are being deleted still count, and are the first choice to go."""
        surplus, template = len(machines) - owner["spec"]["replicas"], owner["spec"]["template"]
        for _ in range(-surplus if may_create and not self.preflight_fails else 0):
            metadata = {
                "name": f"{name_of(owner)}-{secrets.token_hex(2)}",
                "ownerReferences": owned_by(owner),
            }
            metadata |= {
                "labels": template["metadata"]["labels"],
                "finalizers": ["cluster.x-k8s.io/machine"],
            }
            await self.api.create(
                self.path("machines"), capi("Machine", metadata, template["spec"])
            )
        machines.sort(key=lambda m: (not is_deleting(m), bool(at(m, "status.nodeRef")), name_of(m)))
        for machine in machines[: max(surplus, 0)]:
            if not is_deleting(machine):
                if at(machine, "status.nodeRef"):
                    self.faults.append(f"the MachineSet chose {name_of(machine)}, which has a node")
                await self.api.delete(self.path("machines", name_of(machine)))
        await self.report(
            "machinesets", owner, {"observedGeneration": owner["metadata"]["generation"]}
        )

    async def _reconcile_machine(self, machine):
        name, marks = name_of(machine), annotations_of(machine)
        vm = await self.api.find(f"{MACHINES}/{name}")
        status = at(vm, "status") or {}
        if not is_deleting(machine):
            if vm is None:
                await self.boot(machine)
            elif status.get("providerID") != machine["spec"].get("providerID"):
                await self.api.merge(
                    self.path("machines", name), {"spec": {"providerID": status["providerID"]}}
                )
            elif reason := status.get("reason"):
                said = condition("InfrastructureReady", "False", "NotReady", _AWS_WORDS[reason])
                await self.report("machines", machine, {"conditions": [said]})
            elif status.get("state") == "Running":
                await self.report("machines", machine, {"nodeRef": {"name": name}})
        elif any(key.startswith("pre-terminate.delete.hook") for key in marks):
            assert "machine.cluster.x-k8s.io/exclude-node-draining" in marks
            waiting = condition("Deleting", "True", "WaitingForPreTerminateHook")
            await self.report("machines", machine, {"conditions": [waiting]})
        elif vm:
            await self.api.delete(f"{MACHINES}/{name}")
        else:
            await self.api.merge(self.path("machines", name), {"metadata": {"finalizers": []}})

    async def report(self, kind, item, status):
        if not status.items() <= item.get("status", {}).items():
            await self.api.merge(f"{self.path(kind, name_of(item))}/status", {"status": status})

    async def autoscale(self, group, zone):
        found = await self.api.items(self.path("machinedeployments"))
        [one] = [
            d
            for d in found
            if name_of(d).startswith(group) and self.zone_of(d["spec"]["template"]) == zone
        ]
        assert one["spec"]["replicas"] < int(annotations_of(one)[MAX_SIZE])
        more = {"spec": {"replicas": one["spec"]["replicas"] + 1}}
        await self.api.merge(self.path("machinedeployments", name_of(one)), more)

    def zone_of(self, machine):
        return machine["spec"].get("failureDomain", self.zones[0])


class ClusterApiRig(Controllers):
    @property
    def backend(self):
        return {"name": "cluster-api", "config": {"clusterName": "prod"}}

    def template(self, image):
        config = {"infrastructureTemplate": {"kind": "AWSMachineTemplate", "name": "base"}}
        return {"image": image, "config": config | {"bootstrapTemplate": {"name": "join"}}}

    def templates(self, name=""):
        return path(
            f"apis/{INFRASTRUCTURE}/v1beta2", "awsmachinetemplates", name, namespace=self.namespace
        )

    async def make_template(self, name, **fields):
        spec = {"template": {"spec": {"instanceType": "m5.large", "sshKeyName": "ops", **fields}}}
        body = {"apiVersion": f"{INFRASTRUCTURE}/v1beta2", "kind": "AWSMachineTemplate"}
        await self.api.create(self.templates(), body | {"metadata": {"name": name}, "spec": spec})

    async def start(self):
        await self.secret("prod-kubeconfig", value=self.kubeconfig.read_text())
        await self.api.create(
            self.path("clusters"), capi("Cluster", {"name": "prod"}, {"paused": False})
        )
        await self.make_template("base")
        self.keep_reconciling(self.reconcile, *map(self.path, KINDS))

    async def boot(self, machine):
        template = await self.api.get(self.templates(machine["spec"]["infrastructureRef"]["name"]))
        await self.start_vm(
            name_of(machine), self.zone_of(machine), at(template, "spec.template.spec.ami.id")
        )

    async def make_foreign_pool(self, name, size, **fields):
        await self.make_template(f"{name}-aws", ami={"id": "old"}, **fields)
        join = {
            "apiGroup": "bootstrap.cluster.x-k8s.io",
            "kind": "KubeadmConfigTemplate",
            "name": "join",
        }
        aws = {"apiGroup": INFRASTRUCTURE, "kind": "AWSMachineTemplate", "name": f"{name}-aws"}
        machine = {
            "version": "v1.33.0",
            "failureDomain": self.zones[0],
            "bootstrap": {"configRef": join},
            "infrastructureRef": aws,
        }
        await self.api.create(
            self.path("machinedeployments"), deployment(name, "prod", machine, size)
        )
        await self.until_running(size)
