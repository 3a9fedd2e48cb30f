"""The optional test for a backend that reports `Group.machine_size`."""

from nodepoolset.backends import registry
from nodepoolset.conformance.caller import Caller
from nodepoolset.conformance.calls import first_group
from nodepoolset.conformance.existing_steps import define
from nodepoolset.conformance.harness import Harness
from nodepoolset.conformance.running import on_the_rig


async def _expect_to_cover_its_next_node(run: Harness, caller: Caller, name: str) -> None:
    """The size is read first, because that is when the planner reserves it."""
    groups = await caller.observe_until(
        lambda groups: any(each.name == name and each.machine_size for each in groups),
        "a machine_size",
    )
    [size] = (each.machine_size or {} for each in groups if each.name == name)
    token = "a" * 10
    await caller.once(lambda: caller.backend.grow(name, run.rig.zones[0], [token]))
    groups = await caller.observe_until(
        lambda groups: any(m.token == token and m.provider_id for g in groups for m in g.machines)
    )
    [provider_id] = (m.provider_id for g in groups for m in g.machines if m.token == token)
    await run.until(lambda: (node := run.node(provider_id)) and node.ready and node.capacity)
    node = run.node(provider_id)
    assert node
    larger = {key: has for key, has in node.capacity.items() if has > size.get(key, has)}
    assert not larger, f"the Node has {larger}, but machine_size was {dict(size)}"


class SizeConformance:
    @on_the_rig
    async def test_a_reported_size_covers_the_next_node(self, run: Harness) -> None:
        """For a group that the backend makes and for an existing one, whichever it supports."""
        makes = hasattr(run.rig, "template")
        lists = "existing" in registry.load(run.rig.backend["name"]).optional_fields
        assert makes or lists, "the rig needs the method template"
        if makes:
            caller, group = await Caller.start(run, needs_sizes=True), first_group(run)
            await caller.observe_until(lambda groups: groups == ())
            await caller.once(lambda: caller.backend.ensure(group))
            await _expect_to_cover_its_next_node(run, caller, group.name)
        if lists:
            name = await define(run)
            caller = await Caller.start(run, "other", {name: "a"}, needs_sizes=True)
            await caller.observe_until(bool)
            await caller.once(lambda: caller.backend.claim(name, "a"))
            await _expect_to_cover_its_next_node(run, caller, name)
