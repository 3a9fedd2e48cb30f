"""Random rollouts of the real operator over each provider's stand-in. A seed is one rollout."""

import asyncio
import os

import pytest

from nodepoolset.conformance.harness import harnessed
from tests.support.aws_trial import AwsTrial
from tests.support.provider_trial import Trial, draw

PROVIDERS = os.environ.get("PROVIDERS", "cluster-api hypershift gke aws").split()
FIRST_SEED = int(os.environ.get("FIRST_SEED", "1"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("PROVIDER_ROLLOUTS", "1")))


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("seed", SEEDS)
def test_random_rollouts_are_safe_and_leave_nothing(provider, seed, make_rig):
    async def play():
        async with harnessed(make_rig(provider)) as run:
            await (AwsTrial if provider == "aws" else Trial)(run, seed).play()

    try:
        asyncio.run(play())
    except Exception as error:
        first, steps = draw(seed)
        error.add_note("\n".join(map(str, [first, *steps])))
        again = f"FIRST_SEED={seed} ROLLOUTS=0 PROVIDER_ROLLOUTS=1 PROVIDERS={provider}"
        error.add_note(f"To run it again: make soak {again}")
        raise
