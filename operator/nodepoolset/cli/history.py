"""The command that lists a set's rollouts."""

import json
import sys
import time
from collections.abc import Iterator

from nodepoolset.api.history import Entry, PoolProgress
from nodepoolset.api.resource import Stored
from nodepoolset.cli.options import Format
from nodepoolset.cli.session import fetch, session
from nodepoolset.cli.target import Target
from nodepoolset.cluster.api import Json
from nodepoolset.cluster.history import list_entries
from nodepoolset.rollout.model.history import HISTORY_UNAVAILABLE, History
from nodepoolset.rollout.model.templates import described
from nodepoolset.rollout.model.text import moment, quoted, span
from nodepoolset.rollout.status.history import progress_of

_HEADER = ("ROLLOUT", "POOL", "CAUSE", "STARTED", "TOOK", "OUTCOME", "CHANGE")


async def show_history(target: Target, name: str, output: Format) -> None:
    async with session(target) as api:
        stored = Stored.for_a_command(await fetch(api, name))
        history = History(entries=await list_entries(api, stored.metadata))
    meta, now = stored.metadata, time.time()
    entries = [
        entry.model_copy(update={"progress": progress_of(entry, stored.status, history, now)})
        for _, entry in sorted(history.entries.items())
    ]
    for each in stored.status.conditions:
        if each.type == HISTORY_UNAVAILABLE:
            print(f"Warning: {quoted(each.message, 1000)}.", file=sys.stderr)
    if output is Format.JSON:
        named = {"namespace": meta.namespace, "name": meta.name}
        print(json.dumps(named | {"rollouts": [_as_json(e, now) for e in entries]}, indent=2))
    elif entries:
        rows = [_HEADER, *(row for entry in entries for row in _rows(entry, now))]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())
    else:
        print(f"NodePoolSet {meta.name} has no history yet.", file=sys.stderr)


def _rows(entry: Entry, now: float) -> Iterator[tuple[str, ...]]:
    number = str(entry.number)
    for name, own in entry.progress.pools.items():
        took, reason = _seconds(own, now), _rollback_reason(entry, name)
        yield (
            number,
            quoted(name),
            own.cause,
            moment(own.started) if own.started else "-",
            "-" if took is None else span(took),
            own.outcome or ("Running" if own.started else "Waiting"),
            quoted(own.change) + (f", because {quoted(reason)}" if reason else ""),
        )
    if not entry.progress.pools:
        for name, template in entry.templates.items():
            yield (number, quoted(name), "-", "-", "-", "Recorded", described(template))


def _as_json(entry: Entry, now: float) -> Json:
    def pool(name: str, own: PoolProgress) -> Json:
        more = {"seconds": _seconds(own, now), "reason": _rollback_reason(entry, name)}
        return {"name": name} | own.to_wire() | {k: v for k, v in more.items() if v is not None}

    result = entry.model_dump(mode="json", exclude_none=True, exclude={"progress"})
    return result | {"pools": [pool(*each) for each in entry.progress.pools.items()]}


def _seconds(own: PoolProgress, now: float) -> float | None:
    return round((own.ended or now) - own.started, 3) if own.started else None


def _rollback_reason(entry: Entry, pool: str) -> str | None:
    terms = entry.progress.rollbacks.get(pool)
    return terms.reason if terms and terms.number == entry.number else None
