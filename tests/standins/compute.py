"""Compute Engine's REST API for instance groups, and Google's token endpoint, on loopback."""

import asyncio
import re
import time
from collections import Counter, deque
from datetime import UTC, datetime, timedelta

from aiohttp import web
from google.auth import jwt
from google.cloud import compute_v1

from tests.standins.gke_recorded import message_of, recorded
from tests.support.vms import MACHINES

_PAGE = 2
_CODES = {"Stockout": "ZONE_RESOURCE_POOL_EXHAUSTED", "QuotaExceeded": "QUOTA_EXCEEDED"}
_NAME = re.compile(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?")
RATE_LIMIT = "Rate Limit Exceeded"
_MACHINE_TYPES = {
    "a2-highgpu-1g": {
        "guestCpus": 12,
        "memoryMb": 87040,
        "accelerators": [{"guestAcceleratorType": "nvidia-tesla-a100", "guestAcceleratorCount": 1}],
    }
}


def refusal(status, reason, message):
    error = {"code": status, "message": message, "errors": [{"reason": reason, "message": message}]}
    return web.json_response({"error": error}, status=status)


def reply(message):
    return web.Response(text=type(message).to_json(message), content_type="application/json")


class Compute:
    def __init__(self, rig):
        self.rig = rig
        self.instances = {}
        """By name: the manager that each belongs to."""
        self.calls = Counter()
        self.refuses_with = None
        self.refuses_machine_types = None
        """The arguments of `refusal`."""
        self.repeats_after = 0
        """How many seconds old a request seems when it is repeated."""
        self._requests = {}
        self._history = deque([(0, {})])
        self._operations = {}
        rig.vms.listeners.append(lambda *_: self._remember())

    async def start(self):
        app = web.Application(middlewares=[self._gate])
        zone = "/compute/v1/projects/p/zones/{zone}"
        manager = zone + "/instanceGroupManagers/{manager}"
        app.router.add_post("/token", self._token)
        app.router.add_get(manager, self._get)
        app.router.add_post(manager + "/listManagedInstances", self._list)
        app.router.add_post(manager + "/createInstances", self._create)
        app.router.add_post(manager + "/deleteInstances", self._delete)
        app.router.add_post(zone + "/operations/{name}/wait", self._operation)
        app.router.add_get(zone + "/machineTypes/{name}", self._machine_type)
        self.runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self.runner.addresses[0][1]}"

    @web.middleware
    async def _gate(self, request, handler):
        verb = request.path.rpartition("/")[2]
        self.calls[verb] += 1
        if request.match_info.http_exception:
            self.rig.faults.append(f"{request.method} {request.path}")
        if verb != "token" and not self._is_signed(request):
            self.rig.faults.append("a call had no token")
        if verb in ("createInstances", "deleteInstances") and self.calls[verb] == 2:
            return refusal(403, "rateLimitExceeded", RATE_LIMIT)
        return await handler(request)

    def _is_signed(self, request):
        """With a service account's key, the client signs a token of its own."""
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return bool(token) and jwt.decode(token, verify=False)["iss"] == self.rig.account

    async def _token(self, request):
        return web.json_response(
            {"access_token": self.rig.token, "expires_in": self.rig.token_lasts}
        )

    def _remember(self):
        vms = self.rig.vms.items
        now = {
            name: (manager, vms[name]) for name, manager in self.instances.items() if name in vms
        }
        self._history.append((time.monotonic() + self.rig.delay, now))

    async def _get(self, request):
        fields = recorded("instance-group-manager") or {}
        name = request.match_info["manager"]
        size = sum(self.instances.get(vm) == name for vm in self.rig.vms.items)
        fields |= {"name": name, "baseInstanceName": name.removesuffix("-grp"), "targetSize": size}
        return reply(message_of(compute_v1.InstanceGroupManager, fields))

    async def _list(self, request):
        while len(self._history) > 1 and self._history[1][0] <= time.monotonic():
            self._history.popleft()
        manager, first = request.match_info["manager"], int(request.query.get("pageToken", 0))
        partial = (
            p for p in self.rig.pools.values() if p.status.name == "STOPPING" or p.conditions
        )
        if any(url.endswith(manager) for each in partial for url in each.instance_group_urls):
            return refusal(404, "notFound", f"The resource '{manager}' was not found")
        found = [vm for _, (owner, vm) in sorted(self._history[0][1].items()) if owner == manager]
        page = compute_v1.InstanceGroupManagersListManagedInstancesResponse(
            managed_instances=[_managed(vm) for vm in found[first : first + _PAGE]],
            next_page_token=str(first + _PAGE) if len(found) > first + _PAGE else "",
        )
        return reply(page)

    async def _create(self, request):
        body = compute_v1.InstanceGroupManagersCreateInstancesRequest.from_json(
            await request.text()
        )
        if bad := [each.name for each in body.instances if not _NAME.fullmatch(each.name)]:
            return refusal(400, "invalid", f"Invalid value for field 'name': '{bad[0]}'")
        if request.query["requestId"] in self._requests:
            return self._finished(self._requests[request.query["requestId"]], self.repeats_after)
        self._requests[request.query["requestId"]] = self.refuses_with
        if self.refuses_with:
            return self._finished(self.refuses_with)
        for instance in body.instances:
            if instance.name not in self.instances:
                await self.add(
                    request.match_info["manager"], request.match_info["zone"], instance.name
                )
        self.rig.writes += 1
        return self._finished()

    async def add(self, manager, zone, name):
        self.instances[name] = manager
        await asyncio.shield(self.rig.boot(manager, zone, name))
        while name not in self.rig.vms.items:
            await asyncio.sleep(0.01)

    async def _delete(self, request):
        body = compute_v1.InstanceGroupManagersDeleteInstancesRequest.from_json(
            await request.text()
        )
        for url in body.instances:
            name = url.rpartition("/")[2]
            assert self.instances[name] == request.match_info["manager"]
            await self.rig.api.delete(f"{MACHINES}/{name}")
        self.rig.writes += 1
        return self._finished()

    def _finished(self, error=None, age=0):
        """One that fails is still running at first."""
        operation = compute_v1.Operation(name=f"op{len(self._operations)}", status="DONE")
        operation.end_time = (datetime.now(UTC) - timedelta(seconds=age)).isoformat()
        self._operations[operation.name] = operation
        if error is None:
            return reply(operation)
        operation.http_error_status_code, operation.http_error_message = 403, "FORBIDDEN"
        operation.error = {"errors": [{"code": error, "message": "the limit is reached"}]}
        return reply(compute_v1.Operation(name=operation.name, status="RUNNING"))

    async def _operation(self, request):
        return reply(self._operations[request.match_info["name"]])

    async def _machine_type(self, request):
        name = request.match_info["name"]
        if self.refuses_machine_types:
            return refusal(*self.refuses_machine_types)
        fields = _MACHINE_TYPES.get(name, {"guestCpus": 4, "memoryMb": 16384})
        return reply(message_of(compute_v1.MachineType, fields | {"name": name}))


def _managed(vm):
    running, status = vm.status.state == "Running", vm.status
    instance = compute_v1.ManagedInstance(
        name=vm.metadata.name,
        current_action="DELETING"
        if vm.metadata.deletion_timestamp
        else "NONE"
        if running
        else "CREATING",
    )
    if status.provider_id:
        instance.instance_status = "RUNNING" if running else "STAGING"
    if status.reason:
        errors = [{"code": _CODES[status.reason], "message": status.message}]
        instance.last_attempt = {"errors": {"errors": errors}}
    return instance
