"""The rig for AWS: each instance of the account is a VM of the fake cloud, and so a Node."""

import asyncio
import copy
import json
from contextlib import AsyncExitStack

from nodepoolset.conformance import Definition
from nodepoolset.rollout.model.provider import Bounds
from tests.standins.aws_account import CLUSTER, REGION, ZONES, Account, suspended, tags_of
from tests.standins.aws_api import KEY, AwsApi
from tests.standins.aws_eks import eks_endpoint
from tests.standins.base import StandIn
from tests.support.aws_wiring import connect_backend
from tests.support.vms import MACHINES


class AwsRig(StandIn):
    zones = ZONES

    def __init__(self, sandbox, namespace, operator_kubeconfig, monkeypatch):
        self.account = Account()
        self.aws = AwsApi(self.account)
        super().__init__(sandbox, namespace, operator_kubeconfig)
        self.monkeypatch, self.faults = monkeypatch, self.aws.faults
        self.account.ended_by_aws = self.faults
        self.account.is_off = lambda vm: vm.id in self._stopped and vm.id not in self.vms.items
        self.access = "InCluster"
        self.eks_requests = []
        self._booted, self._stopped, self._stack = set(), set(), AsyncExitStack()

    @property
    def writes(self):
        return self.aws.writes

    @writes.setter
    def writes(self, count):
        self.aws.writes = count

    @property
    def backend(self):
        config = {"region": REGION, "cluster": CLUSTER, "access": self.access}
        return {"name": "aws", "config": config, "credentialsSecretRef": {"name": "aws"}}

    async def start(self):
        await self.secret("aws", **{"key.json": json.dumps(KEY)})
        await self._stack.enter_async_context(self.aws.serving())
        endpoint = eks_endpoint(self.operator_kubeconfig, self.eks_requests)
        self.aws.eks_cluster = await self._stack.enter_async_context(endpoint)
        connect_backend(self.monkeypatch, self.aws.url)
        self.tasks.start(self._run_servers())

    async def stop(self):
        await self._stack.aclose()

    async def _run_servers(self):
        while True:
            for each in list(self.account.servers.values()):
                if each.id not in self._booted:
                    self._booted.add(each.id)
                    provider_id = f"aws:///{each.zone}/{each.id}"
                    await self.start_vm(each.id, each.zone, each.image, provider_id=provider_id)
                elif each.state != "running" and each.id in self.vms.items.keys() - self._stopped:
                    await self.api.delete(f"{MACHINES}/{each.id}")
                    self._stopped.add(each.id)
            await asyncio.sleep(0.02)

    async def lag(self, seconds):
        self.aws.delay = seconds

    async def run_out_of_stock(self, out):
        self.account.launch_error = "InsufficientInstanceCapacity" if out else None

    async def fail_operations(self, failing):
        self.aws.throttle_every = 23 * failing

    async def provider_objects(self):
        return {(name, *tags_of(group)) for name, group in self.account.groups.items()}

    async def define_group(self, name, size, **fields):
        count = len(self.our_vms()) + size
        self.account.define(name, size, **fields)
        await self.until_running(count)
        return name

    async def change_template(self, group, image):
        self.account.template_of(group).images.append(image)

    async def change_maximum(self, group, most):
        self.account.resize(self.account.groups[group], MaxSize=most)

    async def definition_of(self, name):
        group = self.account.groups[name]
        protected = {i["InstanceId"] for i in group["Instances"] if i["ProtectedFromScaleIn"]}
        return Definition(
            identity=group["AutoScalingGroupARN"],
            template=copy.deepcopy((group["LaunchTemplate"], self.account.template_of(name))),
            size=group["DesiredCapacity"],
            limits=Bounds(group["MinSize"], group["MaxSize"]),
            settings=(suspended(group), group["NewInstancesProtectedFromScaleIn"], protected),
            marks=set(tags_of(group)),
        )
