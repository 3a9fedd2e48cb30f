"""The fake cloud keeps a group that has `spec.size` between its minimum and its maximum."""

import secrets
from collections import Counter

from nodepoolset.backends.fake.objects import new_machine, read_machines
from nodepoolset.backends.fake.resources import DEFAULT_ZONE, GROUPS, MACHINES, FakeGroup
from nodepoolset.cluster.api import Api


async def keep_size(api: Api, name: str) -> None:
    """It reads live, because a watch may show a removal before the lower minimum that allows it."""
    group = await _read(api, name)
    if group is None or (size := group.spec.size) is None or group.metadata.deletion_timestamp:
        return
    machines = await read_machines(api, name)
    alive = [machine for machine in machines if machine.alive]
    # A group of fixed size never has an extra machine, not even one that is shutting down.
    missing = size.min - len(machines if size.fixed else alive)
    if (missing <= 0 and len(alive) <= size.max) or group != await _read(api, name):
        return  # a change to the group enqueues it again
    in_zone = Counter(machine.spec.zone for machine in alive)
    for _ in range(missing):
        zone = min(group.spec.zones or [DEFAULT_ZONE], key=in_zone.__getitem__)
        in_zone[zone] += 1
        await api.create(MACHINES, new_machine(group, zone, secrets.token_hex(3)))
    for machine in alive[size.max :]:
        await api.delete(f"{MACHINES}/{machine.metadata.name}")


async def _read(api: Api, name: str) -> FakeGroup | None:
    found = await api.items(GROUPS, fieldSelector=f"metadata.name={name}")
    return FakeGroup.model_validate(found[0]) if found else None
