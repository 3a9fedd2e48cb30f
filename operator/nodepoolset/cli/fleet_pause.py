"""`pause` and `resume` with -A or -l.

A pause belongs to its reason. `pause` keeps the reason of a set that is paused already, and
`resume` ends only the pauses with its own. So neither undoes what someone else has decided.
"""

import asyncio
import sys
from collections import Counter
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.cli.session import none_selected, path_of_key, select, session
from nodepoolset.cli.steer import pause_annotations, try_to_annotate
from nodepoolset.cli.target import Selection, Target
from nodepoolset.cluster.api import Api, ApiError, Json
from nodepoolset.cluster.watch import key_of
from nodepoolset.errors import UserError
from nodepoolset.rollout.model.text import counted, quoted

# It tells these pauses from that of one set with no reason.
_DEFAULT_REASON = "paused together with other sets"
_AT_ONCE = 10


class _Result(Enum):
    CHANGED = auto()
    UNCHANGED = auto()
    OTHER_REASON = auto()
    FAILED = auto()


class _Step(NamedTuple):
    result: _Result
    words: str
    annotations: dict[str, str | None] | None = None


async def pause_all(target: Target, selection: Selection, reason: str) -> None:
    annotations = pause_annotations(paused=True, reason=reason.strip() or _DEFAULT_REASON)

    def step(body: Json) -> _Step:
        if (given := _reason_of_pause(body)) is None:
            return _Step(_Result.CHANGED, "paused", annotations)
        return _Step(_Result.UNCHANGED, f"is already paused{_because(given)}")

    await _for_each(target, selection, step, "paused")


async def resume_all(target: Target, selection: Selection, reason: str | None) -> None:
    """With None for `reason`, it ends every pause."""
    ours = None if reason is None else quoted(reason.strip() or _DEFAULT_REASON)

    def step(body: Json) -> _Step:
        given = _reason_of_pause(body)
        by_spec = "stays paused by its spec.paused" if body["spec"].get("paused") else ""
        if given is None:
            return _Step(_Result.UNCHANGED, by_spec or "is not paused")
        if ours not in (None, given):
            return _Step(_Result.OTHER_REASON, f"stays paused{_because(given)}")
        return _Step(_Result.CHANGED, by_spec or "resumed", pause_annotations(paused=False))

    results = await _for_each(target, selection, step, "resumed")
    if left := results[_Result.OTHER_REASON]:
        message = (
            f"Left {counted(left, 'set')} paused for another reason. Give that reason with "
            "--reason, or use --any-reason."
        )
        if not results[_Result.CHANGED]:
            raise UserError(f"No set was resumed. {message}")
        print(message, file=sys.stderr)


def _reason_of_pause(body: Json) -> str | None:
    """None unless the annotation pauses the set. It reads no spec, which may be invalid."""
    annotations = body["metadata"].get("annotations", {})
    if annotations.get(names.PAUSED_ANNOTATION, "").strip().lower() in ("", "false"):
        return None
    return quoted(annotations.get(names.PAUSE_REASON_ANNOTATION, ""))


def _because(reason: str) -> str:
    return f": {reason}" if reason else ", with no reason given"


async def _for_each(
    target: Target, selection: Selection, step: Callable[[Json], _Step], verb: str
) -> Counter[_Result]:
    results, turns = Counter[_Result](), asyncio.Semaphore(_AT_ONCE)
    async with session(target) as api:
        if not (bodies := await select(api, selection)):
            raise UserError(none_selected(api, selection))
        tasks = {key_of(b): asyncio.create_task(_take(api, b, step, turns)) for b in bodies}
        for key in sorted(tasks):
            result, words, _ = await tasks[key]
            results[result] += 1
            if result is _Result.FAILED:
                print(f"Error: {key} was not {verb}: {words}.", file=sys.stderr)
            else:
                print(key, words, flush=True)
    if failed := results[_Result.FAILED]:
        raise UserError(f"{failed} of {counted(len(bodies), 'set')} could not be {verb}.")
    return results


async def _take(
    api: Api, body: Json, step: Callable[[Json], _Step], turns: asyncio.Semaphore
) -> _Step:
    try:
        async with turns:
            while True:
                due = step(body)
                if not due.annotations or await try_to_annotate(api, body, due.annotations):
                    return due
                body = await api.get(path_of_key(key_of(body)))
    except ApiError as error:
        return _Step(_Result.FAILED, quoted(error.message))
