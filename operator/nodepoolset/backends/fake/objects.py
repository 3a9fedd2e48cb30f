"""Converts the fake cloud's objects to and from the backend protocol's groups and machines."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from nodepoolset.api import names
from nodepoolset.backends.fake import resources
from nodepoolset.backends.fake.nodes import machine_size_of
from nodepoolset.backends.fake.resources import FakeGroup, FakeMachine
from nodepoolset.cluster.api import Api, Json
from nodepoolset.rollout.model.provider import Bounds, Group, Machine, MachineState, Problem
from nodepoolset.rollout.model.workload import Taint


def groups_of(groups: Mapping[str, FakeGroup], machines: Iterable[FakeMachine]) -> list[Group]:
    members = defaultdict[str, list[Machine]](list)
    for machine in sorted(machines, key=lambda each: each.metadata.name):
        members[machine.spec.group].append(machine_of(machine))
    return [
        Group(
            name=name,
            pool=group.metadata.labels.get(names.POOL_LABEL, ""),
            revision=group.metadata.labels.get(names.REVISION_LABEL, ""),
            labels=group.spec.labels,
            taints=frozenset(Taint(t.key, t.value, t.effect) for t in group.spec.taints),
            zones=tuple(group.spec.zones),
            bounds=Bounds(*group.spec.bounds) if group.spec.bounds else None,
            policy=group.policy,
            machines=tuple(members[name]),
            machine_size=machine_size_of(group.spec),
        )
        for name, group in groups.items()
    ]


def machine_of(machine: FakeMachine) -> Machine:
    status = machine.status
    return Machine(
        id=machine.metadata.name,
        zone=machine.spec.zone,
        state=MachineState.DELETING if machine.metadata.deletion_timestamp else status.state,
        provider_id=status.provider_id,
        token=machine.spec.token,
        problem=Problem(status.reason, status.message or "") if status.reason else None,
    )


async def read_machines(api: Api, group: str) -> list[FakeMachine]:
    """A machine that a user has applied has no group label, so this reads all machines."""
    found = await api.items(resources.MACHINES)
    return [FakeMachine.model_validate(each) for each in found if each["spec"]["group"] == group]


def new_machine(group: FakeGroup, zone: str, token: str) -> Json:
    name = group.metadata.name
    owner = {"apiVersion": names.API_VERSION, "kind": "FakeGroup", "name": name}
    metadata = {
        "name": f"{name}-{token}",
        "labels": (group.metadata.labels if group.made_by_a_set else {})
        | {resources.GROUP_LABEL: name},
        "ownerReferences": [owner | {"uid": group.metadata.uid}],
        "finalizers": [resources.FINALIZER],
    }
    spec = {"cloud": group.spec.cloud, "group": name, "zone": zone, "token": token}
    return body_of("FakeMachine", metadata, spec)


def body_of(kind: str, metadata: Json, spec: Json) -> Json:
    return {"apiVersion": names.API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}
