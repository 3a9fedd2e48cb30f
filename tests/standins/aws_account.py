"""An AWS account in memory: its launch templates and groups, and what Auto Scaling does unasked."""

import secrets
import time
from collections import Counter
from dataclasses import dataclass, field

from tests.standins.aws_wire import AwsError

REGION, CLUSTER = "us-east-1", "prod"
ZONES = ("us-east-1a", "us-east-1b")


@dataclass
class Template:
    id: str
    name: str
    images: list[str]
    default: int = 1
    data: dict[int, dict] = field(default_factory=dict)
    """The LaunchTemplateData of those versions that are not for an m6i.xlarge."""

    def number(self, version):
        return int({"$Latest": len(self.images), "$Default": self.default}.get(version, version))

    def ref(self, version="$Latest"):
        return {"LaunchTemplateId": self.id, "LaunchTemplateName": self.name, "Version": version}


@dataclass
class Server:
    """An instance as EC2 knows it."""

    id: str
    zone: str
    image: str
    source: dict
    token: str
    launched_at: float
    state: str = "running"


def serving(group):
    return [i for i in group["Instances"] if i["LifecycleState"].startswith(("Pend", "InService"))]


def suspended(group):
    return {each["ProcessName"] for each in group["SuspendedProcesses"]}


def tags_of(group):
    return {tag["Key"]: tag["Value"] for tag in group["Tags"]}


class Account:
    def __init__(self):
        self.groups, self.templates, self.servers, self.refreshes = {}, {}, {}, {}
        self.launch_error = None
        """The error code with which launches fail."""
        self.quota = None
        self.hooks = set()
        """Lifecycle hooks hold instances in these states."""
        self.ended_by_aws = []
        """The instances in service that Auto Scaling chose to terminate, with no drain."""
        self.is_off = lambda server: True

    def define(self, name, size, zones=ZONES[:1], tags=(), **fields):
        group = self.groups[name] = {
            "AutoScalingGroupName": name,
            "AutoScalingGroupARN": f"arn:aws:autoscaling:{REGION}:1:{secrets.token_hex(8)}",
            "LaunchTemplate": self.new_template(f"lt.{len(self.templates)}").ref(),
            **dict.fromkeys(("MinSize", "MaxSize", "DesiredCapacity"), size),
            "AvailabilityZones": list(zones),
            "NewInstancesProtectedFromScaleIn": False,
            "Instances": [],
            "SuspendedProcesses": [],
            "Tags": [],
            "DefaultCooldown": 300,
            "HealthCheckType": "EC2",
            "CreatedTime": "2026-01-01T00:00Z",
        }
        self.tag(group, {f"kubernetes.io/cluster/{CLUSTER}": "owned", **dict(tags)})
        self.step()
        self.step()
        self.change(name, **fields)
        return group

    def change(self, name, **fields):
        """None removes a field."""
        self.groups[name].update(fields)
        for key in (key for key, value in fields.items() if value is None):
            del self.groups[name][key]

    def new_template(self, name):
        template = Template(f"lt-{secrets.token_hex(9)[:17]}", name, ["old"])
        self.templates[template.id] = template
        return template

    def template_of(self, name):
        return self.templates[self._source_of(self.groups[name])[0]["LaunchTemplateId"]]

    def _source_of(self, group):
        """The template and the instance type of the next launch."""
        if not (mixed := group.get("MixedInstancesPolicy", {}).get("LaunchTemplate")):
            return group["LaunchTemplate"], "m6i.xlarge"
        first = mixed["Overrides"][0]
        return (mixed | first)["LaunchTemplateSpecification"], first["InstanceType"]

    def tag(self, group, tags):
        merged = tags_of(group) | tags
        if sum(not key.startswith("aws:") for key in merged) > 50:
            raise AwsError("LimitExceeded", "A group can have at most 50 tags")
        group["Tags"] = [{"Key": key, "Value": value} for key, value in merged.items()]

    def why_no_launch(self):
        running = sum(server.state == "running" for server in self.servers.values())
        full = self.quota is not None and running >= self.quota
        return self.launch_error or ("VcpuLimitExceeded" if full else None)

    def launch(self, group, zone, token=None):
        ref, instance_type = self._source_of(group)
        template = self.templates[ref["LaunchTemplateId"]]
        number = template.number(ref["Version"])
        server = Server(
            id=f"i-{secrets.token_hex(9)[:17]}",
            zone=zone,
            image=template.images[number - 1],
            source=template.ref(str(number)),
            token=token or secrets.token_hex(16),
            launched_at=time.monotonic(),
        )
        self.servers[server.id] = server
        group["Instances"].append(
            {
                "InstanceId": server.id,
                "InstanceType": instance_type,
                "AvailabilityZone": zone,
                "LifecycleState": "Pending",
                "HealthStatus": "Healthy",
                "LaunchTemplate": server.source,
                "ProtectedFromScaleIn": group["NewInstancesProtectedFromScaleIn"],
            }
        )
        return server.id

    def resize(self, group, **fields):
        """A new limit moves the desired capacity into range, unless that is given too."""
        new = group | fields
        if "DesiredCapacity" not in fields:
            new["DesiredCapacity"] = max(
                new["MinSize"], min(new["DesiredCapacity"], new["MaxSize"])
            )
        if not 0 <= new["MinSize"] <= new["DesiredCapacity"] <= new["MaxSize"]:
            raise AwsError("ValidationError", "Desired capacity must be between min and max size")
        group.update(new)

    def step(self):
        for group in self.groups.values():
            for instance in list(group["Instances"]):
                self._advance(group, instance)
            if not suspended(group) & {"Launch", "Terminate"} and "Status" not in group:
                self._scale(group)

    def _advance(self, group, instance):
        state, server = instance["LifecycleState"], self.servers[instance["InstanceId"]]
        phase = state.partition(":")[0]
        if f"{phase}:Wait" in self.hooks and not state.endswith("Proceed"):
            instance["LifecycleState"] = f"{phase}:Wait"
        elif phase == "Pending":
            instance["LifecycleState"] = "InService"
        elif phase == "Terminating":
            instance["LifecycleState"], server.state = "Terminating:Proceed", "shutting-down"
            if self.is_off(server):
                server.state = "terminated"
                group["Instances"].remove(instance)

    def _scale(self, group):
        def counts():
            found = Counter(each["AvailabilityZone"] for each in serving(group))
            return {zone: found[zone] for zone in group["AvailabilityZones"]}

        def launch():
            self.launch(group, min(counts(), key=counts().get))

        def exposed():
            """Protection starts at InService. The largest zone comes first, then the oldest."""
            found = [
                each
                for each in serving(group)
                if not each["ProtectedFromScaleIn"] or each["LifecycleState"] != "InService"
            ]
            return sorted(found, key=lambda each: -counts().get(each["AvailabilityZone"], 0))

        while len(serving(group)) < group["DesiredCapacity"] and not self.why_no_launch():
            launch()
        uneven = max(counts().values()) - min(counts().values()) > 1
        may_rebalance = "AZRebalance" not in suspended(group) and not self.why_no_launch()
        if uneven and may_rebalance and exposed():
            launch()
        while len(serving(group)) > group["DesiredCapacity"] and exposed():
            victim = exposed()[0]
            if victim["LifecycleState"] == "InService":
                self.ended_by_aws.append(victim["InstanceId"])
            victim["LifecycleState"] = "Terminating"
