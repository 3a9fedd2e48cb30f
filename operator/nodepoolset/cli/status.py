"""The command that shows a set's progress, once or until the rollout ends."""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console

from nodepoolset.api import names
from nodepoolset.api.resource import Stored
from nodepoolset.api.status import Phase, PoolPhase
from nodepoolset.cli.gate_lines import pause_reason
from nodepoolset.cli.links import LinkedSet, lines_of_links
from nodepoolset.cli.logs import configure_logging
from nodepoolset.cli.options import Exit, Format
from nodepoolset.cli.session import fetch, path_of, session
from nodepoolset.cli.target import Target
from nodepoolset.cli.view import ProgressView, render_status
from nodepoolset.cluster.api import Api, Json
from nodepoolset.cluster.watch import Watch
from nodepoolset.errors import UserError
from nodepoolset.rollout.model.text import quoted

_REDRAW_EVERY = 1.0


async def show_status(
    target: Target, name: str, output: Format, *, watch: bool, timeout: float
) -> int:
    console = Console(highlight=False)
    async with session(target) as api:
        stored = LinkedSet.for_a_command(await fetch(api, name))
        if not watch:
            if output is Format.JSON:
                print(json.dumps(set_as_json(stored), indent=2))
            else:
                shown = render_status(stored, time.time(), list(lines_of_links(stored)))
                console.print(shown, crop=False)
            return 0
        try:
            async with asyncio.timeout(timeout or None):
                stored = await _follow(api, stored, console, output)
        except TimeoutError:
            print(f"Error: the set was not Ready within {timeout:g} s.", file=sys.stderr)
            return Exit.TIMED_OUT
    if stored.status.phase is Phase.READY:
        return 0
    print(f"Error: the set {why_not_ready(stored)}.", file=sys.stderr)
    return Exit.BLOCKED


def why_not_ready(stored: Stored) -> str:
    phase = stored.status.phase
    says_why = "Stalled" if phase is Phase.STUCK else "Ready"
    cause = next((each.message for each in stored.status.conditions if each.type == says_why), "")
    return f"is {phase}. {quoted(cause, 1000)}"


@contextmanager
def following(watch: Watch[Json]) -> Iterator[Callable[[], Awaitable[None]]]:
    """Runs the watch, and gives a function that waits until it is time to draw again."""
    configure_logging()
    changed = asyncio.Event()

    async def next_change() -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_REDRAW_EVERY):
                await changed.wait()
        changed.clear()
        if watch.outage and watch.outage.forbidden:
            raise UserError(f"{quoted(watch.outage.cause)}.")

    watch.listeners.append(lambda before, after: changed.set())
    watching = asyncio.create_task(watch.run())
    try:
        yield next_change
    finally:
        watching.cancel()


def view_for(console: Console, output: Format) -> ProgressView:
    return ProgressView(Console(quiet=True) if output is Format.JSON else console)


async def _follow(api: Api, stored: LinkedSet, console: Console, output: Format) -> LinkedSet:
    name, shown = stored.metadata.name, None
    watch: Watch[Json] = Watch(api, path_of(api), dict, fieldSelector=f"metadata.name={name}")
    with following(watch) as next_change, view_for(console, output) as view:
        while True:
            view.show(stored, list(lines_of_links(stored)))
            if output is Format.JSON and shown != (shown := set_as_json(stored)):
                print(json.dumps(shown), flush=True)
            if has_ended(stored):
                return stored
            await next_change()
            if watch.current and not watch.items:
                raise UserError(f"NodePoolSet {name} has been deleted.")
            stored = next(map(LinkedSet.for_a_command, watch.items.values()), stored)


def has_ended(stored: Stored) -> bool:
    """A skip does not change the generation, so the pools' phases show if the operator saw it."""
    status = stored.status

    def skips(phase: PoolPhase) -> list[bool]:
        pools = (pool.name for pool in status.pools if pool.phase is phase)
        return [not stored.skipped.isdisjoint([name, names.entry_of(name)]) for name in pools]

    stuck = skips(PoolPhase.STUCK)
    seen = stored.current and all(skips(PoolPhase.SKIPPED)) and not (stuck and all(stuck))
    at_rest = status.phase in (Phase.READY, Phase.ROLLED_BACK) and not stored.rollback_request
    return seen and (at_rest or status.phase is Phase.STUCK)


def set_as_json(stored: LinkedSet) -> dict[str, object]:
    meta = stored.metadata
    named = {"namespace": meta.namespace, "name": meta.name, "generation": meta.generation}
    paused = {"pauseReason": reason} if (reason := pause_reason(stored)) else {}
    after = {"after": stored.leaders} if stored.leaders else {}
    return named | stored.status.to_wire() | paused | after
