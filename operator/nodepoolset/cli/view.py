"""Shows a set's progress: redrawn in place on a terminal, and as plain lines elsewhere."""

import time
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from nodepoolset.api.status import PoolPhase, PoolStatus, Status
from nodepoolset.rollout.words import quoted

_COLORS = {
    PoolPhase.READY: "green",
    PoolPhase.STUCK: "red",
    PoolPhase.CREATING: "cyan",
    PoolPhase.UPDATING: "cyan",
    PoolPhase.DELETING: "yellow",
}


class ProgressView:
    """A context manager. What it showed last stays on the screen."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._live = Live(console=console) if console.is_interactive else None
        self._started = time.monotonic()
        self._said: dict[str, str] = {}

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def show(self, status: Status) -> None:
        if self._live:
            self._live.update(table_of(status))
            return
        width = max((len(pool.name) for pool in status.pools), default=0)
        for pool in status.pools:
            # A line for each short wait would bury the rest.
            remark = _remark(pool) if pool.blockers or pool.phase is PoolPhase.PENDING else ""
            line = f"{pool.name:{width}}  {pool.phase:8}  {_count(pool)}  {remark}".rstrip()
            if self._said.get(pool.name) != line:
                self._said[pool.name] = line
                self._console.out(
                    f"{time.monotonic() - self._started:6.1f}s  {line}", highlight=False
                )


def table_of(status: Status) -> Table:
    fixed = (Column(title, no_wrap=True) for title in ("POOL", "PHASE", "UPDATED", ""))
    table = Table(*fixed, Column(ratio=1, overflow="fold"), box=None, expand=True)
    for pool in status.pools:
        color = _COLORS.get(pool.phase, "default")
        bar = ProgressBar(pool.replicas, pool.updated_replicas, width=12, complete_style=color)
        bar.finished_style = color
        remark = Text(_remark(pool), style="red" if pool.blockers else "dim")
        table.add_row(Text(pool.name), Text(f"{pool.phase:8}", color), bar, _count(pool), remark)
    return table


def _count(pool: PoolStatus) -> str:
    return f"{min(pool.updated_replicas, pool.replicas)}/{pool.replicas}"


def _remark(pool: PoolStatus) -> str:
    if pool.blockers:
        return quoted(f"{pool.blockers[0].reason}: {pool.blockers[0].message}", most=1000)
    return quoted(f"waiting for {pool.waiting_for}") if pool.waiting_for else ""
