"""Runs a backend's own test in the conformance suite's harness."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

import yaml

from nodepoolset.conformance.harness import harnessed

PROVIDERS = Path(__file__).parents[2] / "examples/providers"


def on_the_rig(body):
    async def run(rig):
        async with harnessed(rig) as harness:
            await body(harness, rig)

    def test(rig):
        asyncio.run(run(rig))

    return test


@asynccontextmanager
async def restarted(run):
    """Ends the harness and its operator, and yields another on the same rig."""
    await run.tasks.cancel()
    again = type(run)(run.rig, run.admin, run.operator)
    try:
        await again.until(again.resource)
        yield again
    finally:
        await again.tasks.cancel()


def example(name):
    return list(yaml.safe_load_all((PROVIDERS / f"{name}.yaml").read_text()))[-1]


async def blocked(run, reason, *pools):
    """Returns the message."""
    await run.apply(*pools)
    run.start_operator()
    return (await run.blocker(reason)).message


async def created(run, *pools, **policy):
    await run.apply(*pools, **policy)
    run.start_operator()
    return await run.reaches("Ready")
