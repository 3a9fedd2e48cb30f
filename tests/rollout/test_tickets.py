"""The ticket lifecycle."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from nodepoolset.api.status import Step
from nodepoolset.rollout import planner
from nodepoolset.rollout.model import tickets
from tests.support.manifests import pool, pool_set


@pytest.fixture
def removing(world):
    """The context of a pass, and a member whose removal is stored."""
    world.create(pool_set(pool("a", 1)))
    world.update(image="v2")
    world.run_until(lambda: world.referee.removed)
    ctx = planner.observe(world.driver.snapshot(world.resource), world.agenda.now).ctx
    [member] = [member for _, member in ctx.members() if member.step is Step.REMOVING]
    return ctx, member


@pytest.mark.parametrize(
    "undo",
    [
        lambda ctx, member: tickets.close(member),
        lambda ctx, member: tickets.queue_drain(ctx, member),
        lambda ctx, member: tickets.start_drain(member, residents=(), pods=0),
        lambda ctx, member: tickets.give_way(member, to=member.ticket.token),
        lambda ctx, member: tickets.renew_drain(member, member.ticket),
    ],
)
def test_a_removal_cannot_be_undone(removing, undo):
    ctx, member = removing
    with pytest.raises(tickets.IllegalTransition):
        undo(ctx, member)
    assert member.step is Step.REMOVING


def test_a_removal_follows_a_machine_that_the_provider_names_late(world):
    """Otherwise the machine would count as the autoscaler's, and the pool would grow."""

    def observed():
        ctx = planner.observe(world.driver.snapshot(world.resource), world.agenda.now).ctx
        return ctx, next((m for _, m in ctx.members() if m.step is Step.BOOTING), None)

    world.create(pool_set(pool("a", 1)))
    world.update(image="v2")
    world.run_until(lambda: observed()[1])
    ctx, unnamed = observed()
    unnamed.machine = replace(unnamed.machine, id="placeholder", provider_id=None)
    tickets.remove_unused(ctx, unnamed)

    ctx, named = observed()
    tickets.load(ctx.pools[0], [unnamed.ticket])
    assert (named.step, named.ticket.machine) == (Step.REMOVING, named.machine.id)


def test_a_removal_names_a_node_that_registers_after_it_began(world):
    """Other removals count the pods on that node against their PDBs only if it does."""
    world.create(pool_set(pool("a", 1)))
    world.update(image="v2")
    world.run_until(lambda: world.referee.removed)
    observed = planner.observe(world.driver.snapshot(world.resource), world.agenda.now)
    [member] = [member for _, member in observed.ctx.members() if member.step is Step.REMOVING]
    tickets.load(observed.ctx.pools[0], [member.ticket.model_copy(update={"node": None})])
    assert member.ticket.node is None
    planner.sync(observed)
    assert member.ticket.node == member.node.name


def test_the_diagram_in_the_docs_shows_the_transition_table():
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    arrows = re.findall(r"^ +(\S+) --> ([^\s:]+)", page, re.MULTILINE)
    table = tickets.TRANSITIONS.items()
    assert set(arrows) == {(a or "[*]", b or "[*]") for a, following in table for b in following}
