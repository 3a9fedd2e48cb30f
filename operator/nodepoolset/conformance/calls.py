"""Makes each call of the protocol twice, with no planner in between."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.conformance.caller import Caller
from nodepoolset.conformance.harness import Harness
from nodepoolset.errors import Failed, RetryAfter
from nodepoolset.rollout.model.desired import resolve
from nodepoolset.rollout.model.provider import Group, GroupSpec, MachineState
from nodepoolset.rollout.model.revision import group_name
from nodepoolset.rollout.model.workload import Taint

_TOKENS = [letter * 10 for letter in "abc"]


def first_group(run: Harness) -> GroupSpec:
    spec = {"backend": run.rig.backend, "nodePools": [run.pool("a")]}
    resource = NodePoolSet.model_validate(
        {"metadata": {"name": run.name, "namespace": run.name}, "spec": spec}
    )
    name, zone = group_name(run.name, run.name, "a", "1"), run.rig.zones[0]
    labels = {names.SET_LABEL: run.name, names.POOL_LABEL: "a", names.REVISION_LABEL: "1"}
    template = resolve(resource.spec, resource.spec.node_pools[0]).template
    return GroupSpec(
        name=name,
        pool="a",
        revision="1",
        template=template,
        labels=labels,
        taints=frozenset(),
        zones=(zone,),
    )


async def repeat_every_call(run: Harness) -> None:
    caller = await Caller.start(run)
    backend, observe_until, twice = caller.backend, caller.observe_until, caller.twice

    def running(count: int) -> Callable[[tuple[Group, ...]], bool]:
        return lambda groups: (
            [m.state for m in groups[0].machines] == [MachineState.RUNNING] * count
        )

    await observe_until(lambda groups: groups == ())
    group = first_group(run)
    name, [zone], labels = group.name, group.zones, dict(group.labels)
    await twice(lambda: backend.ensure(group))
    [made] = await observe_until(bool)
    assert (made.name, made.pool, made.revision, made.labels) == (name, "a", "1", labels)
    assert (made.zones, made.bounds, made.machines) == ((zone,), None, ())

    taints = frozenset({Taint("team", "x", "NoSchedule")})
    changed = replace(group, template=None, labels=labels | {"tier": "web"}, taints=taints)
    await twice(lambda: backend.ensure(changed))
    await observe_until(
        lambda groups: (groups[0].labels, groups[0].taints) == (changed.labels, taints)
    )

    await twice(lambda: backend.grow(name, zone, _TOKENS[:2]))
    await twice(lambda: backend.grow(name, zone, _TOKENS[1:]))
    machines = sorted(
        (await observe_until(running(3)))[0].machines, key=lambda each: each.token or ""
    )
    assert [machine.token for machine in machines] == _TOKENS
    await run.until(lambda: all(run.node(machine.provider_id) for machine in machines))

    await twice(lambda: backend.remove(name, machines[1]))
    left = (await observe_until(running(2)))[0].machines
    assert {machine.id for machine in left} == {machines[0].id, machines[2].id}
    await twice(lambda: backend.remove(name, machines[1]))
    with suppress(RetryAfter, Failed):
        await backend.delete(name)
        raise AssertionError("a group that holds machines was deleted")

    for machine in left:
        await twice(partial(backend.remove, name, machine))
    await observe_until(running(0))
    await twice(lambda: backend.delete(name))
    await observe_until(lambda groups: groups == ())
    assert run.rig.made == len(_TOKENS)
