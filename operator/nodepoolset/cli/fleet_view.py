"""Shows many sets on one screen: a line for each, by wave, and then their SurgeQuotas."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from nodepoolset.api.quota import SurgeQuota
from nodepoolset.api.rollouts import Approval
from nodepoolset.api.status import Phase, PoolStatus
from nodepoolset.cli.fleet import Fleet
from nodepoolset.cli.gate_lines import Line, approve_command, pause_reason
from nodepoolset.cli.links import INVALID_AFTER, QUOTA_UNAVAILABLE, LinkedSet
from nodepoolset.cli.view import phase_of
from nodepoolset.rollout.model.amounts import amounts_in_words
from nodepoolset.rollout.model.quota import Unreadable, limits_of
from nodepoolset.rollout.model.text import counted, listed, moment, named, quoted
from nodepoolset.rollout.validation import cycle_in_words

_MAX_REMARK = 140
_MAX_NAMED = 8
_MAX_PROBLEMS = 10


class _Row(NamedTuple):
    name: str
    phase: Line
    pools: str
    nodes: str
    remark: Line


_NO_WAVE = "In or after a cycle"
_TITLES = _Row("SET", Line("PHASE"), "POOLS", "NODES", Line("WAITS FOR"))


class FleetView:
    def __init__(self, fleet: Fleet, now: float, namespace: str | None) -> None:
        """The names of sets in `namespace` are shown without it."""
        self._fleet = fleet
        self._now = now
        self._prefix = f"{namespace}/" if namespace else ""

    def render(self, *, redrawn: bool = False) -> RenderableType:
        """Print it with crop=False. What is redrawn in place is cut to the terminal's width."""
        rows = {key: self._row(each) for key, each in self._fleet.sets.items()}
        columns = [(r.name, r.phase.text, r.pools, r.nodes) for r in (_TITLES, *rows.values())]
        widths = [max(map(len, column)) for column in zip(*columns, strict=True)]

        def line_of(row: _Row, style: str = "") -> Text:
            name, phase, pools, nodes = widths
            text = Text.assemble(
                f"  {row.name:{name}}  ",
                (f"{row.phase.text:{phase}}", row.phase.style),
                f"  {row.pools:>{pools}}  {row.nodes:>{nodes}}  ",
                row.remark,
                style=style,
                overflow="ellipsis" if redrawn else "ignore",
                no_wrap=True,
            )
            text.rstrip()
            return text

        parts = [Text(self._summary(), "bold"), *(Text(*each) for each in self._problems())]
        parts += [Text(), line_of(_TITLES, "dim")]
        for title, keys in self._waves():
            parts.append(Text(title + ("" if title == _NO_WAVE else self._after(keys)), "bold"))
            parts += (line_of(rows[key]) for key in keys)
        if quotas := [Text(*each) for each in self._quotas()]:
            parts += [Text(), *quotas]
        return Group(*parts)

    def plain_lines(self) -> Iterator[str]:
        """No line changes because another one has."""
        yield from (each.text for each in self._problems())
        for title, keys in self._waves():
            for row in (self._row(self._fleet.sets[key]) for key in keys):
                line = f"{title}  {row.name}  {row.phase.text}  {row.nodes} nodes"
                waits = f"  waits for {row.remark.text}" if row.remark.text else ""
                yield line + waits
        yield from (each.text for each in self._quotas())

    def _short(self, key: str) -> str:
        return key.removeprefix(self._prefix)

    def _summary(self) -> str:
        phases = Counter(_phase(each).text for each in self._fleet.sets.values())
        counts = ", ".join(f"{count} {phase}" for phase, count in sorted(phases.items()))
        return f"{counted(phases.total(), 'set')}: {counts}"

    def _waves(self) -> Iterator[tuple[str, list[str]]]:
        waves = self._fleet.waves
        yield from ((f"Wave {number}", keys) for number, keys in waves.items())
        if held := sorted(set(self._fleet.sets).difference(*waves.values())):
            yield _NO_WAVE, held

    def _after(self, keys: list[str]) -> str:
        leaders = sorted({leader for key in keys for leader in self._fleet.sets[key].leaders})
        return f", after {listed([*map(self._short, leaders)], 4)}" if leaders else ""

    def _row(self, linked: LinkedSet) -> _Row:
        summary, remark = linked.status.summary, _remark(linked)
        text = remark.text.replace(f"set {self._prefix}", "set ")
        name = self._short(linked.metadata.key)
        pools, nodes = summary.pools or "-", summary.nodes or "-"
        return _Row(name, _phase(linked), pools, nodes, remark._replace(text=text))

    def _problems(self) -> Iterator[Line]:
        found = [*self._broken_links(), *self._reported_by_the_operator()]
        yield from found[:_MAX_PROBLEMS]
        if more := found[_MAX_PROBLEMS:]:
            yield Line(f"and {len(more)} more, which -o json lists", "dim")

    def _broken_links(self) -> Iterator[Line]:
        fleet = self._fleet
        for cycle in fleet.cycles:
            yield Line(f"Cycle: {cycle_in_words([*map(self._short, cycle)])}", "red")
        for key, followers in fleet.missing.items():
            sets = named("set", [*map(self._short, followers)])
            message = f"there is no NodePoolSet {key}; create it, or remove it from after in {sets}"
            yield Line(f"Missing: {message}", "red")
        for key, leader in fleet.others.items():
            if isinstance(leader, Unreadable):
                yield Line(f"Set {key} counts as wave 1, because it cannot be read: {leader.why}")

    def _reported_by_the_operator(self) -> Iterator[Line]:
        """Leaves out what another line says already."""
        fleet, sets = self._fleet, defaultdict[str, list[str]](list)
        in_a_wave = {key for keys in fleet.waves.values() for key in keys}
        for key, each in fleet.sets.items():
            if key in in_a_wave and fleet.missing.keys().isdisjoint(each.leaders):
                sets[each.message_of(INVALID_AFTER)].append(self._short(key))
            if each.quota and not fleet.quotas[each.quota].is_missing:
                sets[each.message_of(QUOTA_UNAVAILABLE)].append(self._short(key))
        for message in filter(None, sets):
            yield Line(f"{named('Set', sets[message])}: {message}", "red")

    def _quotas(self) -> Iterator[Line]:
        for name, reading in self._fleet.quotas.items():
            if reading.quota:
                yield from self._quota(reading.quota)
            else:
                users = named("set", [*map(self._short, self._fleet.users_of(name))])
                style = "red" if reading.is_missing else "yellow"
                yield Line(f"{reading.why}. It is named by {users}", style)

    def _quota(self, quota: SurgeQuota) -> Iterator[Line]:
        status, name = quota.status, quota.metadata.name
        yield Line(f"SurgeQuota {name}: {amounts_in_words(status.used, limits_of(quota))}", "bold")
        if status.grants_from and status.grants_from > self._now:
            yield Line(f"  It is new, and grants nothing until {moment(status.grants_from)}")
        shares = [(self._short(each.set), own) for each in status.holders for own in each.pools]
        held, wanted = Counter[str](), Counter[str]()
        for key, share in sorted(shares, key=lambda each: not each[1].stalled):
            held[key] += share.machines
        for key, share in sorted(shares, key=lambda each: each[1].since or float("inf")):
            wanted[key] += share.wants
        stalled = {key for key, share in shares if share.stalled}
        if holders := [f"{k} ({n}{', stalled' * (k in stalled)})" for k, n in held.items() if n]:
            yield Line(f"  Machines held: {listed(holders, _MAX_NAMED)}")
        if waiters := [f"{key} ({count})" for key, count in wanted.items() if count]:
            yield Line(f"  Waiting, in order: {listed(waiters, _MAX_NAMED)}")


def _phase(linked: LinkedSet) -> Line:
    return phase_of(linked) if linked.current and linked.status.phase else Line("Unknown", "dim")


def _remark(linked: LinkedSet) -> Line:
    """What the set waits for, starting with what a person has to do."""
    status = linked.status
    if not (linked.current and status.phase):
        return Line("the operator to see its latest spec", "dim")
    if blocked := [pool for pool in status.pools if pool.blockers]:
        first = blocked[0].blockers[0]
        return Line(_of_first(blocked, f"a fix of {first.reason}: {first.message}"), "red")
    if status.phase is Phase.PAUSED:
        reason = quoted(pause_reason(linked), _MAX_REMARK)
        return Line(f"resume: {reason}" if reason else "resume", "yellow")
    for pool in status.pools:
        if pool.rollout and pool.rollout.approval is Approval.AWAITED:
            return Line(f"approval: {approve_command(linked, pool)}", "yellow")
    if waiting := [pool for pool in status.pools if pool.waiting_for]:
        # A pool that has started says more than those that queue behind it.
        waiting.sort(key=lambda pool: not (pool.ledger and pool.ledger.slot))
        return Line(_of_first(waiting, waiting[0].waiting_for))
    for pool in status.pools:
        if pool.rollback:
            why = f"a new template, since {pool.rollback.reason}"
            return Line(_of_first([pool], why), "yellow")
    return Line("")


def _of_first(pools: list[PoolStatus], words: str) -> str:
    others = f" and {len(pools) - 1} more" if pools[1:] else ""
    return f"{quoted(words, _MAX_REMARK)} (pool {quoted(pools[0].name, 80)}{others})"
