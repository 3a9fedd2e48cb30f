"""Shows a set's progress: redrawn in place on a terminal, and as plain lines elsewhere."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from nodepoolset.api.resource import Stored
from nodepoolset.api.status import Phase, PoolPhase, PoolStatus, Reason, Step, Ticket
from nodepoolset.cli.gate_lines import Line, lines_of_pool, lines_of_set
from nodepoolset.rollout.model.in_place import job_of
from nodepoolset.rollout.model.text import moment, quoted, span

_COLORS: dict[str, str] = {
    PoolPhase.READY: "green",
    PoolPhase.STUCK: "red",
    PoolPhase.CREATING: "cyan",
    PoolPhase.UPDATING: "cyan",
    PoolPhase.DELETING: "yellow",
    Phase.ROLLED_BACK: "yellow",
}
_BAR_WIDTH = 16
_MAX_TICKETS = 20


class ProgressView:
    """A context manager. What it showed last stays on the screen."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._live = Live(console=console) if console.is_interactive else None
        self._started = time.monotonic()
        self._last_lines: set[str] = set()

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def show(self, stored: Stored, more: Sequence[Line] = ()) -> None:
        self.show_either(
            lambda: render_status(stored, time.time(), more, redrawn=True),
            chain((line.text for line in more), _plain_lines(stored)),
        )

    def show_either(self, render: Callable[[], RenderableType], plain: Iterable[str]) -> None:
        if self._live:
            self._live.update(render())
            return
        lines = list(plain)
        for line in lines:
            if line not in self._last_lines:
                self._console.out(
                    f"{time.monotonic() - self._started:6.1f}s  {line}", highlight=False
                )
        self._last_lines = set(lines)


def _plain_lines(stored: Stored) -> Iterator[str]:
    yield from (line.text for line in lines_of_set(stored))
    width = max((len(pool.name) for pool in stored.status.pools), default=0)
    for pool in stored.status.pools:
        # A line for each short wait would hide the important lines.
        long_wait = not (pool.ledger and pool.ledger.tickets) or pool.ledger.soak_since
        remark = "; ".join(_blockers(pool)) or (_wait(pool) if long_wait else "")
        yield f"{pool.name:{width}}  {pool.phase:8}  {_count(pool)}  {remark}".rstrip()
        yield from (
            f"{pool.name:{width}}  {line.text}" for line in lines_of_pool(stored, pool, None)
        )
        for ticket in pool.ledger.tickets if pool.ledger else ():
            if update := _update(ticket):
                node = quoted(ticket.node or "")
                yield f"{pool.name:{width}}  node {node} {ticket.step}: {update}"


def unwrapped(text: str, style: str = "") -> RenderableType:
    """For text with a command to copy, which a line break would split. Print with crop=False."""
    # print() would merge a bare Text into one that wraps.
    return Group(Text(text, style, overflow="ignore", no_wrap=True))


def phase_of(stored: Stored) -> Line:
    phase = stored.status.phase if stored.current else None
    return Line(phase or "Waiting for the operator", _COLORS.get(phase or "", ""))


def render_status(
    stored: Stored, now: float, more: Sequence[Line] = (), *, redrawn: bool = False
) -> RenderableType:
    """`more` stands under the title. What is redrawn in place has to fit the terminal's width."""
    status = stored.status
    title = Text.assemble((f"{stored.metadata.key}  ", "bold"), phase_of(stored))
    if status.pools:
        title.append(f"  {status.summary.pools} pools, {status.summary.nodes} nodes")
    parts: list[RenderableType] = [title, *(Text(*line) for line in (*more, *lines_of_set(stored)))]
    if opens := status.next_maintenance_window:
        parts.append(Text(f"The next maintenance window opens at {moment(opens)}", "dim"))
    width = max((len(pool.name) for pool in status.pools), default=0)
    for pool in status.pools:
        parts.append(_headline(pool, width))
        details = [
            *(Text(*line) for line in lines_of_pool(stored, pool, now)),
            *_details(pool, now),
        ]
        parts += map(_indented, details)
        for blocker, text in zip(pool.blockers, _blockers(pool), strict=True):
            whole = blocker.reason == Reason.UPDATE_FAILED and not redrawn
            parts.append(unwrapped(f"    {text}", "red") if whole else _indented(Text(text, "red")))
    return Group(*parts)


def _indented(part: RenderableType) -> RenderableType:
    return Padding(part, (0, 0, 0, 4), expand=False)


def _update(ticket: Ticket) -> str:
    if ticket.update is None:
        return ""
    state = "Verified" if ticket.step is Step.RETURNING else ticket.update.state
    deleted = ", its Node is deleted" if ticket.update.missing_since else ""
    return quoted(f"{state}, Job {job_of(ticket.update.attempt)}{deleted}")


def _headline(pool: PoolStatus, width: int) -> Text:
    color, filled = _COLORS.get(pool.phase, "default"), int(_BAR_WIDTH * _progress(pool))
    bar = Text.assemble(("█" * filled, color), ("░" * (_BAR_WIDTH - filled), "dim"))
    return Text.assemble(
        f"{pool.name:{width}}  ", (f"{pool.phase:8}  ", color), bar, f"  {_count(pool)}"
    )


def _progress(pool: PoolStatus) -> float:
    """A replacement is half done while its old machine is still there."""
    if not pool.replicas:
        return pool.phase is PoolPhase.READY
    old = sum(group.size for group in pool.groups if group.revision != pool.revision)
    new = min(pool.updated_replicas, pool.replicas)
    return (new + min(new, max(pool.replicas - old, 0))) / (2 * pool.replicas)


def _details(pool: PoolStatus, now: float) -> Iterator[RenderableType]:
    if tickets := pool.ledger.tickets if pool.ledger else []:
        table = Table.grid(
            Column(overflow="fold"),
            Column(overflow="fold"),
            Column(justify="right"),
            padding=(0, 2),
        )
        for ticket in tickets[:_MAX_TICKETS]:
            subject = ticket.node or ticket.machine or f"a new machine in {ticket.zone}"
            step = Text(": ".join(filter(None, [ticket.step.value, _update(ticket)])))
            table.add_row(Text(quoted(subject)), step, span(now - ticket.since))
        yield table
        if more := tickets[_MAX_TICKETS:]:
            yield Text(f"and {len(more)} more", "dim")
    says_it_already = pool.rollout and pool.rollout.unapproved and "approve" in pool.waiting_for
    if pool.waiting_for and not pool.blockers and not says_it_already:
        yield Text(_wait(pool), "dim")


def _count(pool: PoolStatus) -> str:
    return f"{min(pool.updated_replicas, pool.replicas)}/{pool.replicas}"


def _blockers(pool: PoolStatus) -> list[str]:
    return [quoted(f"{each.reason}: {each.message}", most=1500) for each in pool.blockers]


def _wait(pool: PoolStatus) -> str:
    return quoted(f"waiting for {pool.waiting_for}") if pool.waiting_for else ""
