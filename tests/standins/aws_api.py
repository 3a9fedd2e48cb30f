"""The Auto Scaling, EC2 and EKS APIs of an `Account`, on loopback.

It follows the service models and the user guide. Where those are silent, it does what is worst for
a caller: a failed launch is replayed, and a second termination decrements the capacity again.
"""

import asyncio
import copy
import re
import time
from collections import Counter, defaultdict, deque
from contextlib import asynccontextmanager

from aiohttp import web
from botocore import xform_name

from tests.standins.aws_account import CLUSTER, REGION, serving, suspended, tags_of
from tests.standins.aws_instance_types import described
from tests.standins.aws_wire import AwsError, error_reply, model_of, parse, reply_to

KEY = {"AccessKeyId": "AKIAEXAMPLE", "SecretAccessKey": "s3cr3t", "SessionToken": "s3ss10n"}
_PAGE = 2


def _page(items, request):
    """The first page is empty, since a short page does not mean that there are no more."""
    start = int(request.get("NextToken", -_PAGE if len(items) > _PAGE else 0))
    more = {"NextToken": str(start + _PAGE)} if start + _PAGE < len(items) else {}
    return items[max(start, 0) : start + _PAGE], more


class AwsApi:
    def __init__(self, account):
        self.account = account
        self.calls, self.writes, self.faults = Counter(), 0, []
        self.delay = self.ec2_delay = 0
        """For how many seconds reads lag behind."""
        self.throttle_every = 0
        self.before, self.after = defaultdict(deque), defaultdict(deque)
        """By action, functions of which each call runs one. They may raise an AwsError."""
        self.eks_cluster = None
        self.launches = {}
        """By client token, the request and its reply."""
        self._history = deque()

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.router.add_post("/", self._query)
        app.router.add_get("/clusters/{name}", self._describe_cluster)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        scaling = asyncio.create_task(self._keep_scaling())
        try:
            yield
        finally:
            await runner.cleanup()
            if not scaling.cancel():
                scaling.result()

    async def _keep_scaling(self):
        while True:
            self.account.step()
            self._visible_groups()
            await asyncio.sleep(0.02)

    def _visible_groups(self):
        history, now = self._history, time.monotonic()
        if not history or history[-1][1] != self.account.groups:
            history.append((now, copy.deepcopy(self.account.groups)))
        while len(history) > 1 and history[1][0] + self.delay <= now:
            history.popleft()
        return history[0][1]

    def _service_of(self, request):
        key, _, region, service = re.search(
            r"Credential=(\w+)/(\d+)/([-\w]+)/(\w+)/", request.headers["Authorization"]
        ).groups()
        if (key, region) != (KEY["AccessKeyId"], REGION):
            signed = request.headers.get("X-Amz-Security-Token")
            raise AwsError("SignatureDoesNotMatch", f"The canonical string has {signed}", 403)
        return service

    async def _describe_cluster(self, request):
        self.calls[f"{self._service_of(request)}:DescribeCluster"] += 1
        if self.eks_cluster and request.match_info["name"] == CLUSTER:
            return web.json_response({"cluster": self.eks_cluster})
        headers = {"x-amzn-ErrorType": "ResourceNotFoundException"}
        return web.json_response({"message": "No cluster found"}, status=404, headers=headers)

    async def _query(self, request):
        form = dict(await request.post())
        action, ec2 = form["Action"], form["Version"] == "2016-11-15"
        try:
            service = self._service_of(request)
            self.calls[f"{service}:{action}"] += 1
            if self.throttle_every and self.calls.total() % self.throttle_every == 0:
                raise (
                    AwsError("RequestLimitExceeded", status=503) if ec2 else AwsError("Throttling")
                )
            operation = model_of(service).operation_model(action)
            if self.before[action]:
                self.before[action].popleft()()
            result = getattr(self, xform_name(action))(parse(operation.input_shape, form, ec2))
            self.writes += not action.startswith("Describe")
            self._visible_groups()
            if self.after[action]:
                self.after[action].popleft()()
            return web.Response(text=reply_to(operation, result), content_type="text/xml")
        except AwsError as error:
            return web.Response(text=error_reply(error, ec2), status=error.status)
        except Exception as error:
            self.faults.append(f"{action}: {error!r}")
            raise

    def _group(self, name):
        if name not in self.account.groups:
            raise AwsError("ValidationError", f"AutoScalingGroup name not found - {name}")
        if "Status" in self.account.groups[name]:
            raise AwsError("ValidationError", f"AutoScalingGroup {name} is pending delete")
        return self.account.groups[name]

    def describe_auto_scaling_groups(self, request):
        def matches(tags, name, values):
            if name == "tag-key":
                return tags.keys() & set(values)
            return tags.get(name.removeprefix("tag:")) in values

        names, filters = request.get("AutoScalingGroupNames"), request.get("Filters", ())
        if len(names or ()) > request.get("MaxRecords", 50):
            raise AwsError("ValidationError", "The number of group names is above MaxRecords")
        found = [
            group
            for name, group in sorted(self._visible_groups().items())
            if not names or name in names
            if all(matches(tags_of(group), each["Name"], each["Values"]) for each in filters)
        ]
        page, more = _page(found, request)
        return {"AutoScalingGroups": page, **more}

    def describe_instance_refreshes(self, request):
        statuses = self.account.refreshes.get(request["AutoScalingGroupName"], [])
        newest = statuses[::-1][: request.get("MaxRecords", 50)]
        return {"InstanceRefreshes": [{"Status": status} for status in newest]}

    def create_or_update_tags(self, request):
        for tag in request["Tags"]:
            assert tag["ResourceType"] == "auto-scaling-group"
            assert tag["PropagateAtLaunch"] is False
            self.account.tag(self._group(tag["ResourceId"]), {tag["Key"]: tag["Value"]})

    def delete_tags(self, request):
        for tag in request["Tags"]:
            group = self._group(tag["ResourceId"])
            group["Tags"] = [each for each in group["Tags"] if each["Key"] != tag["Key"]]

    def update_auto_scaling_group(self, request):
        self.account.resize(self._group(request["AutoScalingGroupName"]), **request)

    def suspend_processes(self, request):
        self._set_processes(request, set.union)

    def resume_processes(self, request):
        self._set_processes(request, set.difference)

    def _set_processes(self, request, combine):
        group = self._group(request["AutoScalingGroupName"])
        names = sorted(combine(suspended(group), request["ScalingProcesses"]))
        group["SuspendedProcesses"] = [{"ProcessName": name} for name in names]

    def set_instance_protection(self, request):
        group, ids = self._group(request["AutoScalingGroupName"]), request["InstanceIds"]
        if len(ids) > 50:
            raise AwsError("LimitExceeded", "At most 50 instances")
        allowed = ("InService", "EnteringStandby", "Standby")
        found = {i["InstanceId"]: i for i in group["Instances"] if i["LifecycleState"] in allowed}
        for each in set(ids) - found.keys():
            message = f"The instance {each} is not in InService or EnteringStandby or Standby."
            raise AwsError("ValidationError", message)
        for each in ids:
            found[each]["ProtectedFromScaleIn"] = request["ProtectedFromScaleIn"]

    def launch_instances(self, request):
        token, group = request["ClientToken"], self._group(request["AutoScalingGroupName"])
        assert re.fullmatch(r"[-\w/]+", token)
        assert (request["RequestedCapacity"], request.get("RetryStrategy", "none")) == (1, "none")
        if token not in self.launches:
            self.launches[token] = (
                request,
                self._launch(group, *request["AvailabilityZones"], token),
            )
        if self.launches[token][0] != request:
            raise AwsError("IdempotentParameterMismatch")
        return self.launches[token][1]

    def _launch(self, group, zone, token):
        if zone not in group["AvailabilityZones"]:
            raise AwsError("ValidationError", f"{zone} is not a zone of the group")
        if group["DesiredCapacity"] >= group["MaxSize"]:
            raise AwsError("ValidationError", "The requested capacity exceeds the maximum size")
        if code := self.account.why_no_launch():
            error = {"AvailabilityZone": zone, "ErrorCode": code, "ErrorMessage": f"None in {zone}"}
            return {"Instances": [], "Errors": [error]}
        group["DesiredCapacity"] += 1
        launched = {"InstanceIds": [self.account.launch(group, zone, token)]}
        return {"ClientToken": token, "Instances": [launched], "Errors": []}

    def terminate_instance_in_auto_scaling_group(self, request):
        groups, wanted = self.account.groups.values(), request["InstanceId"]
        found = [(g, i) for g in groups for i in g["Instances"] if i["InstanceId"] == wanted]
        if not found:
            raise AwsError("ValidationError", f"Instance Id not found - {wanted}")
        [(group, instance)] = found
        if request["ShouldDecrementDesiredCapacity"]:
            self.account.resize(group, DesiredCapacity=group["DesiredCapacity"] - 1)
        if instance in serving(group):
            instance["LifecycleState"] = "Terminating"

    def describe_instances(self, request):
        [only] = request["Filters"]
        if len(only["Values"]) > 200:
            raise AwsError("FilterLimitExceeded")
        field = {"instance-id": "id", "client-token": "token"}[only["Name"]]
        before = time.monotonic() - max(self.delay, self.ec2_delay)
        found = [
            {
                "InstanceId": each.id,
                "ClientToken": each.token,
                "State": {"Name": each.state},
                "Tags": [
                    {"Key": "aws:ec2launchtemplate:id", "Value": each.source["LaunchTemplateId"]},
                    {"Key": "aws:ec2launchtemplate:version", "Value": each.source["Version"]},
                ],
            }
            for each in self.account.servers.values()
            if getattr(each, field) in only["Values"] and each.launched_at <= before
        ]
        reservations = [{"Instances": found[at : at + 50]} for at in range(0, len(found), 50)]
        page, more = _page(reservations, request)
        return {"Reservations": page, **more}

    def describe_launch_template_versions(self, request):
        if not (template := self.account.templates.get(request["LaunchTemplateId"])):
            raise AwsError("InvalidLaunchTemplateId.NotFound")
        if (number := template.number(*request["Versions"])) > len(template.images):
            raise AwsError("InvalidLaunchTemplateId.VersionNotFound")
        version = {"LaunchTemplateId": template.id, "LaunchTemplateName": template.name}
        version["LaunchTemplateData"] = template.data.get(number, {"InstanceType": "m6i.xlarge"})
        return {"LaunchTemplateVersions": [version | {"VersionNumber": number}]}

    def describe_instance_types(self, request):
        return {"InstanceTypes": described(request["InstanceTypes"])}
