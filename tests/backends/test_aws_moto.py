"""The backend's requests and parsing against moto, which reads the wire format independently.

moto enforces almost none of AWS's rules, and lacks LaunchInstances and DescribeInstanceRefreshes.
"""

import asyncio
import re
import subprocess
import sys

import pytest

from nodepoolset.backends.aws import backend, obstacles
from nodepoolset.backends.aws.clients import Clients, new_client
from nodepoolset.backends.aws.credentials import key_of
from nodepoolset.backends.aws.eks import find_eks_cluster
from nodepoolset.backends.aws.instances import instances_with
from tests.support.aws_calls import CONFIG, context_of, poll
from tests.support.aws_wiring import connect_backend

pytestmark = pytest.mark.long
NAME = "web & <api>"


@pytest.fixture
def moto(monkeypatch):
    async def no_refresh(*_):
        return None

    connect_backend(monkeypatch, "http://127.0.0.1:1")
    monkeypatch.setenv("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
    monkeypatch.setattr(obstacles, "refresh_of", no_refresh)
    monkeypatch.setattr(backend, "refresh_of", no_refresh)
    command = [sys.executable, "-m", "moto.server", "--host=127.0.0.1", "--port=0"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **quiet) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr)
            monkeypatch.setenv("AWS_ENDPOINT_URL", next(filter(None, found))[0])
            yield lambda service: new_client(service, CONFIG.region, key_of(context_of()))
        finally:
            server.kill()


def test_a_group_is_read_changed_and_restored(moto):
    scaling, ec2 = moto("autoscaling"), moto("ec2")
    data = {"LaunchTemplateData": {"ImageId": "ami-12345678", "InstanceType": "m5.large"}}
    made = ec2.create_launch_template(LaunchTemplateName="web", **data)["LaunchTemplate"]
    template = {"LaunchTemplateId": made["LaunchTemplateId"]}
    which = {"AutoScalingGroupName": NAME}
    scaling.create_auto_scaling_group(
        **which,
        LaunchTemplate=template | {"Version": "1"},
        MinSize=3,
        MaxSize=3,
        AvailabilityZones=["us-east-1a"],
        Tags=[{"Key": CONFIG.cluster_tag, "Value": "owned"}],
    )
    ec2.create_launch_template_version(**template, **data)
    scaling.update_auto_scaling_group(**which, LaunchTemplate=template | {"Version": "$Latest"})

    def settings():
        [group] = scaling.describe_auto_scaling_groups()["AutoScalingGroups"]
        return (
            (group["MinSize"], group["NewInstancesProtectedFromScaleIn"]),
            [each["ProcessName"] for each in group["SuspendedProcesses"]],
            {each["ProtectedFromScaleIn"] for each in group["Instances"]},
            len(group["Tags"]),
        )

    async def roll():
        ours = backend.AwsBackend(context_of(NAME), CONFIG)
        await ours.claim(NAME, "a")
        [group] = (await poll(backend.AwsBackend(context_of(), CONFIG))).groups
        assert (group.name, group.pool, group.revision) == (NAME, "a", "web:2")
        assert (group.zones, group.existing.refusal) == (("us-east-1a",), None)
        assert [each.revision for each in group.machines] == ["web:1"] * 3

        first, *rest = group.machines
        await ours.remove(NAME, first)
        [group] = (await poll(ours)).groups
        assert (group.machines, group.existing.limits) == (tuple(rest), (3, 3))
        assert settings() == ((2, True), ["AZRebalance"], {True}, 8)
        clients = Clients(CONFIG.region, key_of(context_of()))
        found = await instances_with(clients, "instance-id", [first.id, rest[0].id])
        assert {each.id: each.has_ended for each in found} == {first.id: True, rest[0].id: False}

        await ours.restore(NAME, release=True)
        assert settings() == ((3, False), [], {False}, 1)

        key = key_of(context_of())
        assert await find_eks_cluster(CONFIG, key) is None
        role = "arn:aws:iam::123456789012:role/eks"
        moto("eks").create_cluster(name=CONFIG.cluster, roleArn=role, resourcesVpcConfig={})
        assert (await find_eks_cluster(CONFIG, key))["endpoint"].startswith("https://")

    asyncio.run(roll())
