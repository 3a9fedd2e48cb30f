"""The current operator takes over a cluster in which a released one has stopped."""

import asyncio
import json
import re
from contextlib import asynccontextmanager

import pytest

from nodepoolset.cluster.api import CORE, path
from nodepoolset.cluster.watch import Watch
from nodepoolset.conformance.harness import harnessed
from tests.released import providers
from tests.released.recordings import (
    MARKS,
    RECORDINGS,
    address_of,
    collection,
    holds,
    ledgers_of,
    restore,
    tickets_of,
)

pytestmark = pytest.mark.long


class Upgrade:
    """Follows a restored cluster, and notes what the operator does to it."""

    def __init__(self, run, recording):
        self.run, self.rig, self.recording = run, run.rig, recording
        self.statuses, self.changed_nodes, self.writes = [], set(), []
        self.machines = {
            each["metadata"]["name"]
            for each in recording.of_kind("FakeMachine")
            if "providerID" in each.get("status", {})
        }
        """Those that the provider had started when the released operator stopped."""
        self._at = address_of(recording.set)
        self._nodes = Watch(run.admin, path(CORE, "nodes"), _what_the_operator_sets)
        self._sets = Watch(run.admin, self._at.rpartition("/")[0], lambda each: each.get("status"))
        for watch in (self._nodes, self._sets):
            run.tasks.start(watch.run())
        run.operator.configuration.client_session_kwargs["middlewares"] += (self._note_write,)

    async def _note_write(self, request, send):
        if request.method != "GET" and request.url.path != f"{self._at}/status":
            self.writes.append(f"{request.method} {request.url.path}")
        return await send(request)

    def _note_node(self, before, after):
        if before != after:
            self.changed_nodes.add((before or after)["name"])

    @property
    def status(self):
        return self.statuses[-1]

    async def start_operator(self):
        """First Kubernetes must take off the taint that it gives to every new Node."""

        def settled():
            taints = [t["key"] for n in self.nodes().values() for t in n["spec"].get("taints", ())]
            set_up = all(providers.has_set_up(self.rig, node) for node in self.nodes().values())
            return set_up and "node.kubernetes.io/not-ready" not in taints

        await self.run.until(lambda: self.rig.made >= len(self.machines) and settled())
        self.statuses.append((await self.run.admin.get(self._at))["status"])
        await self.run.until(lambda: self.status in self._sets.items.values() and settled())
        self._nodes.listeners.append(self._note_node)
        self._sets.listeners.append(lambda _, after: after and self.statuses.append(after))
        self.run.start_operator()

    def nodes(self):
        ours = providers.machines_of(self.rig)
        return {name: node for name, node in self._nodes.items.items() if name in ours}

    async def passes(self, count):
        """At rest the operator writes nothing. A report that lags makes it show each pass."""
        for _ in range(count):
            seen = len(self.statuses)
            await self.run.admin.merge(f"{self._at}/status", {"status": {"observedGeneration": 0}})
            await self.run.until(
                lambda seen=seen: len(self.statuses) > seen and self.status["observedGeneration"]
            )


def _what_the_operator_sets(node):
    meta = node["metadata"]
    annotations = meta.get("annotations", {}).copy()
    annotations.pop("node.alpha.kubernetes.io/ttl", None)  # Kubernetes sets this one.
    kept = {"name": meta["name"], "labels": meta.get("labels"), "annotations": annotations}
    return kept | {"spec": node["spec"]}


@asynccontextmanager
async def upgraded(rig, recording):
    paused = providers.pause_switch(rig)
    async with harnessed(rig) as run:
        upgrade = Upgrade(run, recording.just_made())
        async with paused:
            providers.restore_outside_state(rig, recording.header.get("outsideState"))
            await restore(run.admin, upgrade.recording)
        await upgrade.start_operator()
        yield upgrade


def revisions_of(status):
    return {pool["name"]: pool["revision"] for pool in status["pools"]}


def groups_of(status):
    return {(p["name"], g["revision"], g["name"]) for p in status["pools"] for g in p["groups"]}


@pytest.mark.parametrize("recording", [each for each in RECORDINGS if each.at_rest], ids=str)
def test_a_set_at_rest_stays_at_rest(recording, make_rig):
    async def test(rig):
        async with upgraded(rig, recording) as upgrade:
            await upgrade.passes(3)
            stored = upgrade.recording.set["status"]
            for status in upgrade.statuses:
                assert revisions_of(status) == revisions_of(stored)
                assert groups_of(status) == groups_of(stored)
                assert (status["phase"], tickets_of(status)) == ("Ready", [])
                assert holds(ledgers_of(status), ledgers_of(stored))
            # One history entry records what the set runs, so its first rollout can be rolled back.
            # The operator looks for it with one request, and creates it with another.
            first_entry = re.compile(r"PATCH /apis/apps/v1/.*/controllerrevisions/.*-1")
            assert [bool(first_entry.fullmatch(each)) for each in upgrade.writes] == [True, True]
            assert (rig.writes, upgrade.changed_nodes) == (0, set())
            assert rig.made == len(upgrade.machines)
            assert upgrade.nodes().keys() == upgrade.machines

    asyncio.run(test(make_rig(recording.backend, recording.name)))


@pytest.mark.parametrize("recording", [each for each in RECORDINGS if not each.at_rest], ids=str)
def test_a_rollout_goes_on_from_where_it_stopped(recording, make_rig):
    stored, header = recording.set["status"], recording.header
    stay, lacking = set(header["machinesThatStay"]), header["machinesLacking"]
    wanted = {each for each in groups_of(stored) if revisions_of(stored)[each[0]] == each[1]}

    async def test(rig):
        async with upgraded(rig, recording) as upgrade:
            await upgrade.run.until(lambda: upgrade.status["phase"] == "Ready")
            await upgrade.passes(1)
            for status in upgrade.statuses:
                assert revisions_of(status) == revisions_of(stored)
                assert groups_of(status) <= groups_of(stored)
            assert (upgrade.status["phase"], tickets_of(upgrade.status)) == ("Ready", [])
            assert groups_of(upgrade.status) == wanted

            assert rig.made == len(upgrade.machines) + lacking
            await upgrade.run.until(lambda: len(upgrade.nodes()) == len(stay) + lacking)
            assert upgrade.nodes().keys() & upgrade.machines == stay
            assert upgrade.changed_nodes.isdisjoint(upgrade.run.nodes("done"))
            await upgrade.run.until(
                lambda: not any(map(_is_in_a_rollout, upgrade.nodes().values()))
            )

            # An operator that lost the ledger would also finish, but with tokens of its own.
            asked = [t["token"] for t in tickets_of(stored) if t["step"] == "Growing"]
            held = await _all_that_the_provider_holds(upgrade)
            assert [token for token in asked if token not in held] == []

    asyncio.run(test(make_rig(recording.backend, recording.name)))


def _is_in_a_rollout(node):
    marks = json.loads(node["annotations"].get(MARKS, "{}"))
    return (
        node["spec"].get("unschedulable")
        or marks.keys() & {"cordon", "drainSince", "shield"}
        or "cluster-autoscaler.kubernetes.io/scale-down-disabled" in node["annotations"]
        or any(t["key"] == "nodepoolset.dev/outdated" for t in node["spec"].get("taints", ()))
    )


async def _all_that_the_provider_holds(upgrade):
    """As text. A token is in the name of a machine, or in a tally."""
    collections = {
        collection(each["apiVersion"], each["kind"], each["metadata"].get("namespace", ""))
        for each in upgrade.recording.objects
        if each["kind"] != "NodePoolSet"
    }
    return json.dumps([await upgrade.run.admin.items(at) for at in collections])
