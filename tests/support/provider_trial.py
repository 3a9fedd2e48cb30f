"""One seeded rollout of the real operator over a stand-in, with kills, edits and failed operations.

The seed decides what happens and in which order. Timing on a real API server still varies, so a
fault may need several runs of its seed to show again.
"""

import asyncio
import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

import aiohttp

from nodepoolset.api import names
from nodepoolset.cluster.api import OURS, path

APP_REPLICAS = 3
# A request that was stored but never sent is given up after two minutes.
PATIENCE = 240


@dataclass(frozen=True)
class Wish:
    """What the spec asks of the set's one pool."""

    image: str
    replicas: int
    zones: tuple[int, ...]
    surge: int
    unavailable: int
    autoscaled: bool


@dataclass(frozen=True)
class Step:
    writes: int
    """The step comes after this many writes to the provider, or after `seconds`."""
    seconds: float
    kill: bool
    change: Wish | str
    """A new spec, or the trouble that begins or ends."""


TROUBLES = ("stockout", "lag", "failed operations", "lost requests")
ZONES = ((0,), (1,), (0, 1))


def draw(seed):
    """Returns the first spec and the steps. The last spec has an image that works."""
    dice = random.Random(seed)
    surge, unavailable = dice.choice([(1, 0), (1, 0), (2, 0), (0, 1), (1, 1)])
    first = Wish(
        "old", dice.randint(2, 3), dice.choice(ZONES), surge, unavailable, dice.random() < 0.3
    )
    wishes, changes = [first, replace(first, image="new")], []
    changes.append(wishes[-1])
    for _ in range(dice.randint(3, 6)):
        now = wishes[-1]
        edits = [
            replace(
                now, image=dice.choice([i for i in ("old", "new", "broken") if i != now.image])
            ),
            wishes[-2],
            replace(now, replicas=dice.choice([n for n in (2, 3, 4) if n != now.replicas])),
            replace(now, zones=dice.choice([z for z in ZONES if z != now.zones])),
        ]
        changes.append(dice.choice(edits if dice.random() < 0.6 else TROUBLES))
        wishes += [changes[-1]] if isinstance(changes[-1], Wish) else []
    if wishes[-1].image == "broken":
        changes.append(replace(wishes[-1], image=dice.choice(["old", "new"])))
    if dice.random() < 0.5:
        changes.insert(0, dice.choice(TROUBLES))
    return first, [
        Step(dice.randint(1, 6) if n else 0, dice.uniform(1, 5), dice.random() < 0.5, change)
        for n, change in enumerate(changes)
    ]


class Trial:
    def __init__(self, run, seed):
        self.run, self.rig, self.seed = run, run.rig, seed
        self.wishes = []
        """Every spec since the set was last Ready. Any of them may explain a machine."""
        self.troubles, self.violations = set(), []
        self._network = random.Random(seed)
        self._started = set()
        run.operator.configuration.client_session_kwargs["middlewares"] += (self._lose_requests,)
        run.on_node_removed(self._judge_removal)
        self.rig.vms.listeners.append(self._judge_growth)

    async def play(self):
        run, (first, steps) = self.run, draw(self.seed)
        at_first = set(await self.rig.provider_objects())
        await self._apply(first)
        run.start_operator()
        await self._settle()
        await run.deploy(APP_REPLICAS)
        for step in steps:
            await self._take(step)
        for trouble in sorted(self.troubles):
            await self._toggle(trouble)
        await self._settle()
        await self._delete_the_set()
        with suppress(TimeoutError):
            async with asyncio.timeout(60):
                while set(await self.rig.provider_objects()) != at_first:
                    await asyncio.sleep(0.1)
        assert set(await self.rig.provider_objects()) == at_first
        self._check()

    async def _take(self, step):
        run = self.run
        if step.kill:
            await run.kill_operator(step.writes, within=step.seconds)
        else:
            await run.until_writes(run.writes + step.writes, within=step.seconds)
        await (self._apply if isinstance(step.change, Wish) else self._toggle)(step.change)
        if step.kill:
            run.start_operator()
        self._check()

    def _remember(self, wish):
        self.wishes = [*(self.wishes[-1:] if self.run.is_in("Ready") else self.wishes), wish]

    async def _apply(self, wish):
        self._remember(wish)
        amounts = {"maxSurge": wish.surge, "maxUnavailable": wish.unavailable}
        fields = {"replicas": wish.replicas, "updateStrategy": {"rollingUpdate": amounts}}
        fields["zones"] = [self.rig.zones[zone] for zone in wish.zones]
        if wish.autoscaled:
            fields["autoscaling"] = {"minReplicas": wish.replicas, "maxReplicas": wish.replicas + 1}
        await self.run.apply(self.run.pool("a", wish.image, deletionPolicy="Delete", **fields))

    async def _toggle(self, trouble):
        self.troubles ^= {trouble}
        on = trouble in self.troubles
        match trouble:
            case "stockout":
                await self.rig.run_out_of_stock(on)
            case "lag":
                await self.rig.lag(0.5 * on)
            case "failed operations":
                await self.rig.fail_operations(on)

    async def _lose_requests(self, request, send):
        """Loses some writes to the management cluster, or their replies."""
        flaky = "lost requests" in self.troubles and request.method != "GET"
        fate = self._network.random() if flaky else 1
        if fate < 0.15:
            raise aiohttp.ClientConnectionError("the request was lost")
        response = await send(request)
        if fate < 0.3:
            response.close()
            raise aiohttp.ClientConnectionError("the reply was lost")
        return response

    def _nodes(self):
        return [node for vm in self.rig.our_vms() if (node := self.run.node(vm.provider_id))]

    def _judge_growth(self, before, after):
        started = {vm.provider_id for vm in self.rig.our_vms() if vm.status.provider_id}
        if started - self._started and self.wishes:
            limit = max(wish.replicas + wish.autoscaled + wish.surge for wish in self.wishes)
            if len(started) > limit:
                self.violations.append(f"maxSurge was passed: {len(started)} machines, not {limit}")
        self._started |= started

    def _judge_removal(self, node):
        if node.provider_id not in self._started or not node.ready:
            return
        if node.marks and not node.marks.cordon:
            self.violations.append(f"the working node {node.name} was lost")
        floor = min(wish.replicas - wish.unavailable for wish in self.wishes)
        if (ready := sum(each.ready for each in self._nodes())) < floor:
            self.violations.append(f"maxUnavailable was passed: {ready} nodes after {node.name}")

    def _problems(self):
        fewest = self.run.fewest_ready
        broken = (
            ["the PDB was violated"] if fewest is not None and fewest < APP_REPLICAS - 1 else []
        )
        undrained = [f"pod {pod} went down with its node" for pod in self.run.undrained]
        return self.violations + undrained + broken + self.rig.faults

    def _check(self):
        assert self._problems() == []

    async def _wait(self, condition):
        await self.run.until(lambda: self._problems() or condition(), patience=PATIENCE)
        self._check()

    async def _settle(self):
        run, wish = self.run, self.wishes[-1]

        def at_rest():
            if not run.is_in("Ready"):
                return False
            [pool] = run.pool_statuses()
            return (
                len(pool.groups) == 1
                and len(self.rig.our_vms()) == len(run.nodes()) == pool.replicas
            )

        await self._wait(at_rest)
        [pool], nodes = run.pool_statuses(), run.nodes().values()
        assert wish.replicas <= len(nodes) <= wish.replicas + wish.autoscaled
        zones = Counter(node.labels[names.ZONE_LABEL] for node in nodes)
        assert set(zones) <= {self.rig.zones[zone] for zone in wish.zones}
        assert {node.labels[names.REVISION_LABEL] for node in nodes} == {pool.revision}
        assert [node.name for node in nodes if node.unschedulable or not node.ready] == []

    async def _delete_the_set(self):
        run = self.run
        run.fewest_ready = None
        self.wishes.append(replace(self.wishes[-1], replicas=0))
        await run.admin.delete(path("apis/policy/v1", "poddisruptionbudgets", namespace=run.name))
        await run.admin.delete(path(OURS, names.PLURAL, run.name, namespace=run.name))
        await self._wait(lambda: run.resource() is None and not self.rig.our_vms())
