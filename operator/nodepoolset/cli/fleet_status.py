"""`status` with -A or -l: once, or until the rollouts end."""

import asyncio
import json
import sys
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from functools import partial

from rich.console import Console

from nodepoolset.api.status import Phase
from nodepoolset.cli.fleet import Fleet, FleetReader
from nodepoolset.cli.fleet_view import FleetView
from nodepoolset.cli.links import LinkedSet
from nodepoolset.cli.options import Exit, Format
from nodepoolset.cli.session import none_selected, path_of_selection, select, session
from nodepoolset.cli.status import following, has_ended, set_as_json, view_for, why_not_ready
from nodepoolset.cli.target import Selection, Target
from nodepoolset.cluster.api import Api, Json
from nodepoolset.cluster.watch import Watch, key_of
from nodepoolset.errors import UserError
from nodepoolset.preview.linked import QuotaReading
from nodepoolset.rollout.model.quota import Unreadable, limits_of
from nodepoolset.rollout.model.text import named

# Among many sets, one is always changing.
_LEAST_BETWEEN_DRAWS = 0.25


async def show_fleet(
    target: Target, selection: Selection, output: Format, *, watch: bool, timeout: float
) -> int:
    console = Console(highlight=False)
    async with session(target) as api:
        sets = map(LinkedSet.for_a_command, await select(api, selection))
        fleet = await FleetReader(api).around(sets)
        if watch:
            return await _follow(api, selection, fleet, console, output, timeout)
    if not fleet.sets:
        print(none_selected(api, selection), file=sys.stderr)
    if output is Format.JSON:
        print(json.dumps(_as_json(fleet), indent=2))
    elif fleet.sets:
        console.print(_view(api, selection, fleet).render(), crop=False)
    return 0


def _view(api: Api, selection: Selection, fleet: Fleet) -> FleetView:
    return FleetView(fleet, time.time(), None if selection.all_namespaces else api.namespace)


async def _follow(
    api: Api, selection: Selection, fleet: Fleet, console: Console, output: Format, timeout: float
) -> int:
    """It ends at the first set that fails, because those after it would wait for ever."""
    shown = None
    try:
        async with (
            asyncio.timeout(timeout or None),
            aclosing(_changes(api, selection, fleet)) as changes,
        ):
            with view_for(console, output) as progress:
                async for fleet in changes:
                    view = _view(api, selection, fleet)
                    progress.show_either(partial(view.render, redrawn=True), view.plain_lines())
                    if output is Format.JSON and shown != (shown := _as_json(fleet)):
                        print(json.dumps(shown), flush=True)
                    if _failed(fleet) or not _unfinished(fleet):
                        break
    except TimeoutError:
        late = named("set", _unfinished(fleet))
        print(f"Error: {late} did not turn Ready within {timeout:g} s.", file=sys.stderr)
        return Exit.TIMED_OUT
    for key, each in (failed := _failed(fleet)).items():
        print(f"Error: set {key} {why_not_ready(each)}.", file=sys.stderr)
    return Exit.BLOCKED if failed else 0


async def _changes(api: Api, selection: Selection, fleet: Fleet) -> AsyncGenerator[Fleet, None]:
    reader = FleetReader(api)
    watch: Watch[Json] = Watch(api, path_of_selection(api, selection), dict, **selection.query)
    parsed: dict[str, LinkedSet] = {}

    def forget_parsed(before: Json | None, after: Json | None) -> None:
        if body := after or before:
            parsed.pop(key_of(body), None)

    watch.listeners.append(forget_parsed)
    with following(watch) as next_change:
        while fleet.sets:
            yield fleet
            await asyncio.sleep(_LEAST_BETWEEN_DRAWS)
            await next_change()
            if watch.current:
                for key in watch.items.keys() - parsed.keys():
                    parsed[key] = LinkedSet.for_a_command(watch.items[key])
                fleet = await reader.around(parsed.values())
    raise UserError(none_selected(api, selection))


def _unfinished(fleet: Fleet) -> list[str]:
    return [key for key, each in fleet.sets.items() if not has_ended(each)]


def _failed(fleet: Fleet) -> Mapping[str, LinkedSet]:
    ended = ((key, each) for key, each in fleet.sets.items() if has_ended(each))
    return {key: each for key, each in ended if each.status.phase is not Phase.READY}


def _as_json(fleet: Fleet) -> dict[str, object]:
    numbers = {key: number for number, keys in fleet.waves.items() for key in keys}
    unread = {key: each.why for key, each in fleet.others.items() if isinstance(each, Unreadable)}
    return {
        "sets": [
            set_as_json(each) | ({"wave": numbers[key]} if key in numbers else {})
            for key, each in fleet.sets.items()
        ],
        "waves": [{"number": number, "sets": keys} for number, keys in fleet.waves.items()],
        "cycles": fleet.cycles,
        "missing": [{"set": key, "followers": own} for key, own in fleet.missing.items()],
        "unreadable": [{"set": key, "error": why} for key, why in unread.items()],
        "quotas": [
            {"name": name, "sets": fleet.users_of(name)} | _quota_as_json(reading)
            for name, reading in fleet.quotas.items()
        ],
    }


def _quota_as_json(reading: QuotaReading) -> Json:
    if reading.quota is None:
        return {"error": reading.why}
    return {"limits": limits_of(reading.quota)} | reading.quota.status.to_wire()
