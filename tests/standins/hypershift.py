"""HyperShift's controllers for NodePools and for Nodes, over the stand-in for Cluster API.

They follow openshift/hypershift: hypershift-operator/controllers/nodepool/ and
control-plane-operator/hostedclusterconfigoperator/controllers/node/.
"""

import asyncio
import json
from http import HTTPStatus
from pathlib import Path

import yaml

from nodepoolset.cluster.api import CORE, ApiError, path
from nodepoolset.rollout.model.revision import digest
from tests.standins.aws_instance_types import INSTANCE_TYPES
from tests.standins.cluster_api import (
    INFRASTRUCTURE,
    KINDS,
    MAX_SIZE,
    MIN_SIZE,
    Controllers,
    deployment,
)

API_VERSION = "hypershift.openshift.io/v1beta1"
NODE_POOL = "hypershift.openshift.io/nodePool"
TAINTS = "hypershift.openshift.io/nodePoolTaints"
SYNCED = "hypershift.openshift.io/labelsSynced"
MANAGED = "managed.hypershift.openshift.io."
FINALIZER = "hypershift.openshift.io/finalizer"

EXAMPLE = Path(__file__).parents[2] / "examples/providers/hypershift.yaml"
PLATFORM = {"type": "GCP", "gcp": {"machineType": "n2-standard-4", "subnet": "nodes"}}
SUBNETS = {"subnet-0a1b2c3d4e5f60718": "us-east-1a", "subnet-0f9e8d7c6b5a40312": "us-east-1b"}


def _contains(whole, part):
    if not (isinstance(whole, dict) and isinstance(part, dict)):
        return whole == part
    return all(_contains(whole.get(key), value) for key, value in part.items())


def _pool_of(machine):
    return machine["metadata"]["labels"]["cluster.x-k8s.io/deployment-name"]


class HyperShiftRig(Controllers):
    pull_secret = "first"
    """Changing it gives every NodePool a new MachineSet, as it does upstream."""
    scales_from_zero = False
    """As with --scale-from-zero-provider, or a machine template that reports its capacity."""
    annotates_capacity = False
    """As with --scale-from-zero-provider=aws, while the machine template reports no capacity."""
    setup_delay = 0.3
    """How long a Machine has had its Node when the Node gets its labels and taints."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.refused = set()
        """The Nodes and Machines whose update the API server has refused as invalid."""
        self.config = {}
        self._joined = set()

    @property
    def backend(self):
        return {"name": "hypershift", "config": {"clusterName": "prod", **self.config}}

    @property
    def machine_namespace(self):
        return f"{self.namespace}-prod"

    def template(self, image):
        return {"image": image, "config": {"nodePool": {"platform": PLATFORM}}}

    def use_aws(self):
        """Call it before the rig runs. HyperShift then annotates the capacity of each machine."""
        zones = {
            zone: {"platform": {"aws": {"subnet": {"id": id_}}}} for id_, zone in SUBNETS.items()
        }
        platform = {"type": "AWS", "aws": {"instanceType": "m6i.xlarge"}}
        config = {"nodePool": {"platform": platform}, "zones": zones}
        self.zones, self.annotates_capacity = tuple(zones), True
        self.template = lambda image: {"config": config}

    def ours(self, kind, name=""):
        return path(f"apis/{API_VERSION}", kind, name, namespace=self.namespace)

    async def _by_name(self, collection):
        return {each["metadata"]["name"]: each for each in await self.api.items(collection)}

    async def start(self):
        await self.create_namespace(self.machine_namespace)
        await self.secret("prod-admin-kubeconfig", kubeconfig=self.kubeconfig.read_text())
        cluster = next(yaml.safe_load_all(EXAMPLE.read_text()))
        await self.api.create(self.ours("hostedclusters"), cluster)
        self.release = cluster["spec"]["release"]
        await self.complete_release("4.20.3")
        self.keep_reconciling(self.reconcile, self.ours("nodepools"), *map(self.path, KINDS))

    async def complete_release(self, version):
        release = self.release | {"version": version}
        done = release | {"state": "Completed", "verified": True}
        done |= dict.fromkeys(("startedTime", "completionTime"), "2026-01-01T00:00:00Z")
        status = {"desired": release, "history": [done]}
        status |= {"availableUpdates": [], "observedGeneration": 1}
        await self.api.merge(
            f"{self.ours('hostedclusters', 'prod')}/status", {"status": {"version": status}}
        )

    async def reconcile(self):
        pools = await self._by_name(self.ours("nodepools"))
        deployments = await self._by_name(self.path("machinedeployments"))
        machines = await self._by_name(self.path("machines"))
        for name, pool in pools.items():
            own = {key: each for key, each in machines.items() if _pool_of(each) == name}
            if "deletionTimestamp" in pool["metadata"]:
                await self._delete_pool(name, deployments.get(name), own)
            else:
                await self._reconcile_pool(name, pool, deployments.get(name), own)
        for name, machine in machines.items():
            joined = machine.get("status", {}).get("nodeRef")
            marked = TAINTS in machine["metadata"].get("annotations", {})
            if joined and marked and name not in self._joined:
                self._joined.add(name)
                self.tasks.start(self._keep_setting_up(name))
        await super().reconcile()

    async def _delete_pool(self, name, found, machines):
        if found and "deletionTimestamp" not in found["metadata"]:
            if found["spec"]["replicas"]:
                self.faults.append(f"NodePool {name} was deleted with its machines")
            await self.api.delete(self.path("machinedeployments", name))
        if not machines:
            await self.api.merge(self.ours("nodepools", name), {"metadata": {"finalizers": None}})

    async def _reconcile_pool(self, name, pool, before, machines):
        if FINALIZER not in pool["metadata"].get("finalizers", ()):
            changes = {"finalizers": [FINALIZER]}
            changes["resourceVersion"] = pool["metadata"]["resourceVersion"]
            await self.api.merge(self.ours("nodepools", name), {"metadata": changes})
        spec = pool["spec"]
        active = spec.get("pausedUntil") != "true"
        # A Machine that cannot be patched ends the pass before the MachineDeployment is written.
        if active and await self._mark_machines(spec, machines):
            await self._write_deployment(name, spec, before)
        values = {"AutoscalingEnabled": "autoScaling" in spec, "ReconciliationActive": active}
        common = {"observedGeneration": pool["metadata"]["generation"], "reason": "AsExpected"}
        common["lastTransitionTime"] = "2026-01-01T00:00:00Z"
        conditions = [common | {"type": key, "status": str(each)} for key, each in values.items()]
        if pool.get("status", {}).get("conditions") != conditions:
            at = f"{self.ours('nodepools', name)}/status"
            await self.api.merge(at, {"status": {"conditions": conditions}})

    async def _mark_machines(self, spec, machines):
        """Labels are only ever added to a Machine."""
        marks = {
            "labels": {MANAGED + key: value for key, value in spec.get("nodeLabels", {}).items()},
            "annotations": {TAINTS: json.dumps(spec.get("taints"))},
        }
        for name, machine in machines.items():
            at, patch = self.path("machines", name), {"metadata": marks}
            if not (_contains(machine, patch) or await self._update(at, patch)):
                return False
        return True

    async def _update(self, at, patch):
        try:
            await self.api.merge(at, patch)
        except ApiError as error:
            if error.status != HTTPStatus.UNPROCESSABLE_ENTITY:
                raise
            self.refused.add(at.rpartition("/")[2])
            return False
        return True

    async def _write_deployment(self, name, spec, before):
        least, most, replicas = 0, 0, spec.get("replicas", 0)
        if bounds := spec.get("autoScaling"):
            least, most = bounds["min"] or int(not self.scales_from_zero), bounds["max"]
            replicas = max(least, min(before["spec"]["replicas"] if before else 0, most))
        platform = spec["platform"]
        subnet = platform.get("aws", {}).get("subnet", {}).get("id")
        machine = {
            "bootstrap": {"dataSecretName": digest([platform, spec["release"], self.pull_secret])},
            "failureDomain": platform.get("gcp", {}).get("zone") or SUBNETS.get(subnet, "a"),
            "infrastructureRef": {
                "apiGroup": INFRASTRUCTURE,
                "kind": f"{platform['type']}MachineTemplate",
                "name": name,
            },
        }
        wanted = deployment(name, "prod", machine, replicas)
        strategy = spec["management"].get("replace", {}).get("strategy", "RollingUpdate")
        wanted["spec"]["rollout"] = {"strategy": {"type": strategy}}
        wanted = self.as_served(wanted)
        wanted["metadata"]["annotations"] = {
            NODE_POOL: f"{self.namespace}/{name}",
            MIN_SIZE: str(least),
            MAX_SIZE: str(most),
        }
        if self.annotates_capacity and "aws" in platform:
            cpus, mib, gpus = INSTANCE_TYPES[platform["aws"]["instanceType"]]
            counts = {"vCPU": cpus, "memoryMb": mib, "GPU": sum(gpu["Count"] for gpu in gpus)}
            marks = {f"machine.openshift.io/{key}": str(n) for key, n in counts.items() if n}
            wanted["metadata"]["annotations"] |= marks
        if before is None:
            await self.api.create(self.path("machinedeployments"), wanted)
        elif not _contains(before, wanted):
            wanted["metadata"]["resourceVersion"] = before["metadata"]["resourceVersion"]
            await self.api.merge(self.path("machinedeployments", name), wanted)

    async def _keep_setting_up(self, name):
        await asyncio.sleep(self.setup_delay)
        while True:
            try:
                if await self._set_up_node(name):
                    return
                await asyncio.sleep(1)
            except ApiError as error:
                if error.status == HTTPStatus.NOT_FOUND:
                    return
                if error.status != HTTPStatus.CONFLICT:
                    self.faults.append(error.message)

    async def _set_up_node(self, name):
        """The taints are appended, so one that the Node already has makes the update invalid."""
        machine = await self.api.get(self.path("machines", name))
        at = path(CORE, "nodes", machine["status"]["nodeRef"]["name"])
        node = await self.api.get(at)
        if SYNCED in node["metadata"].get("annotations", {}):
            return True
        labels = {
            key.removeprefix(MANAGED): value
            for key, value in machine["metadata"]["labels"].items()
            if key.startswith(MANAGED)
        }
        metadata = {
            "resourceVersion": node["metadata"]["resourceVersion"],
            "labels": labels | {NODE_POOL: _pool_of(machine)},
            "annotations": {SYNCED: "true"},
        }
        added = json.loads(machine["metadata"]["annotations"][TAINTS]) or []
        spec = {"taints": node["spec"].get("taints", []) + added}
        return await self._update(at, {"metadata": metadata, "spec": spec})

    async def refuse_a_minimum_of_zero(self):
        """As the CRD did before HyperShift could scale from zero."""
        rule = {"apiGroups": ["hypershift.openshift.io"], "apiVersions": ["*"]}
        rule |= {"operations": ["UPDATE", "CREATE"], "resources": ["nodepools"]}
        here = {"matchLabels": {"kubernetes.io/metadata.name": self.namespace}}
        policy = {"matchConstraints": {"resourceRules": [rule], "namespaceSelector": here}}
        words = "!has(object.spec.autoScaling) || object.spec.autoScaling.min > 0"
        policy["validations"] = [{"expression": words}]
        binding = {"policyName": self.namespace, "validationActions": ["Deny"]}
        for plural, spec in (("policies", policy), ("policybindings", binding)):
            at = path("apis/admissionregistration.k8s.io/v1", f"validatingadmission{plural}")
            await self.api.create(at, {"metadata": {"name": self.namespace}, "spec": spec})
        trial = self._node_pool("trial", {"autoScaling": {"min": 0, "max": 1}}, "Replace")
        trial["spec"]["platform"] = {"type": "AWS"}
        async with asyncio.timeout(60):
            while True:
                try:
                    await self.api.create(f"{self.ours('nodepools')}?dryRun=All", trial)
                except ApiError as error:
                    if "ValidatingAdmissionPolicy" in error.message:
                        return
                    raise
                await asyncio.sleep(0.1)

    async def begin_cluster_deletion(self):
        await self.begin_deletion(self.ours("hostedclusters", "prod"))

    async def provider_objects(self):
        return await self.names_in(self.ours("nodepools"), *map(self.path, KINDS))

    async def boot(self, machine):
        """The Node registers with none of its NodePool's labels and taints."""
        pool = await self.api.get(self.ours("nodepools", _pool_of(machine)))
        image = pool["spec"]["platform"].get("gcp", {}).get("image", "rhcos")
        await self.start_vm(machine["metadata"]["name"], self.zone_of(machine), image)

    def _node_pool(self, name, sizing, upgrade):
        platform = PLATFORM | {"gcp": PLATFORM["gcp"] | {"zone": self.zones[0], "image": "old"}}
        spec = {"clusterName": "prod", "release": self.release, **sizing}
        spec |= {"platform": platform, "management": {"upgradeType": upgrade}}
        body = {"apiVersion": API_VERSION, "kind": "NodePool", "metadata": {"name": name}}
        return body | {"spec": spec}

    async def make_foreign_pool(self, name, size, upgrade="Replace"):
        body = self._node_pool(name, {"replicas": size}, upgrade)
        await self.api.create(self.ours("nodepools"), body)
        await self.until_running(size)
