"""The text that `plan` prints."""

import json
from collections.abc import Collection, Iterator, Sequence

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from nodepoolset.api.status import Blocker, Reason
from nodepoolset.cli.view import unwrapped
from nodepoolset.preview.results import (
    Difference,
    FleetPreview,
    Forecast,
    Note,
    PoolChange,
    Preview,
    QuotaPeak,
    SelectedNodes,
    SpareCapacitySaving,
)
from nodepoolset.rollout.model.amounts import amounts_in_words
from nodepoolset.rollout.model.text import counted, listed, named, quoted, span

_TIMELINE_WIDTH = 30
_MAX_FINDINGS = 30
_MAX_NODES_NAMED = 10
_MAX_SETS_NAMED = 30
_MAX_VALUE_LENGTH = 160


def parts_of(found: Preview, said_later: Collection[str] = ()) -> Iterator[RenderableType]:
    """`said_later` are the assumptions that are printed once for all sets."""
    yield Text(f"{found.key}{'' if found.exists else ' (new)'}", "bold")
    yield from (_indented(_difference(each)) for each in found.differences)
    for pool in found.pools:
        yield Text.assemble(f"Pool {pool.name}: ", (_effects(pool), "cyan"))
        yield from (_indented(_difference(each)) for each in pool.differences)
        if pool.nodes and "orphan" not in pool.effects:
            yield from map(_indented, _selection(pool.nodes))
        yield from (_indented(f"{each.kind}: {each.message}") for each in pool.gates)
    if found.forecast and (found.forecast.timeline or not found.forecast.finishes):
        yield Text("\nTimeline", "bold")
        yield from _timeline(found.forecast)
        if any((peak := found.forecast.peak_quota or {}).values()):
            reserves = f"It reserves at most {amounts_in_words(peak)}"
            yield _indented(f"{reserves} of SurgeQuota {found.surge_quota}.")
    if found.comparison:
        yield Text("\nBy maximumConcurrentNodePoolUpdate", "bold")
        yield _comparison(
            "POLICY",
            [(str(f.policy), f, f == found.forecast) for f in found.comparison],
            in_place=any(pool.nodes for pool in found.pools),
        )
    if found.spare_capacity:
        yield Text("\nBy spareCapacity", "bold")
        yield from _saving(found.spare_capacity)
    yield from _findings(Text("\nWarnings", "bold yellow"), found.warnings)
    yield from _findings(Text("\nNotes", "bold"), found.notes)
    own = [each for each in assumptions_shown(found) if each not in said_later]
    yield from _assumptions("Assumptions", own)


def assumptions_shown(found: Preview) -> list[str]:
    changes = any(pool.effects != ["nothing"] for pool in found.pools)
    return found.assumptions if changes or not found.forecast else []


def parts_of_many(previews: Sequence[Preview], fleet: FleetPreview) -> Iterator[RenderableType]:
    shown = [own for each in previews if (own := assumptions_shown(each))]
    common = [each for each in shown[0] if all(each in own for own in shown)] if shown else []
    for each in previews:
        yield from parts_of(each, common)
        yield Text()
    yield Text("Waves", "bold")
    yield from _waves(fleet)
    if fleet.quotas:
        yield Text("\nPeak quota", "bold")
        yield from (_indented(_peak(each)) for each in fleet.quotas)
    yield from _assumptions("Assumptions for all sets", [*common, *fleet.assumptions])


def _waves(fleet: FleetPreview) -> Iterator[RenderableType]:
    table = Table.grid(
        Column(no_wrap=True), Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2)
    )
    for wave in fleet.waves:
        when = "time unknown" if wave.changing else "no change"
        if wave.start_seconds is not None and wave.end_seconds is not None:
            when = f"{span(wave.start_seconds)} to {span(wave.end_seconds)}"
        sets = listed(wave.changing or wave.sets, _MAX_SETS_NAMED)
        if wave.changing and (rest := len(wave.sets) - len(wave.changing)):
            sets += f"; {counted(rest, 'other set')} with no change"
        table.add_row(f"Wave {wave.number}", when, Text(sets))
    if fleet.in_no_wave:
        table.add_row(
            "None", "in or after a cycle", Text(listed(fleet.in_no_wave, _MAX_SETS_NAMED))
        )
    yield Padding(table, (0, 0, 0, 2), expand=False)
    if fleet.seconds:
        yield _indented(f"All sets take about {span(fleet.seconds)}, with any soak.")
    for why in dict.fromkeys(fleet.unknown.values()):
        sets = named("set", [key for key, own in fleet.unknown.items() if own == why])
        yield _indented(f"No time is known for {sets}: {why}.")


def _peak(quota: QuotaPeak) -> str:
    if quota.limits is None or quota.peak is None or quota.demand is None:
        return f"SurgeQuota {quota.name}: unknown, because it is missing or cannot be read."
    text = f"SurgeQuota {quota.name}: about {amounts_in_words(quota.peak, quota.limits)}."
    if quota.demand != quota.peak:
        text += (
            f" Together the sets would use {amounts_in_words(quota.demand)}, so they take turns."
        )
    return text


def _assumptions(title: str, assumptions: Sequence[str]) -> Iterator[RenderableType]:
    if assumptions:
        yield Text(f"\n{title}", "bold")
    yield from (_indented(f"{each}.") for each in assumptions)


def _findings(title: Text, findings: Sequence[Blocker | Note]) -> Iterator[RenderableType]:
    if findings:
        yield title
    for each in findings[:_MAX_FINDINGS]:
        text = quoted(f"{each.reason}: {each.message}", 1500)
        has_command = each.reason == Reason.UPDATE_FAILED and each.node
        yield unwrapped(f"  {text}") if has_command else _indented(text)
    if more := findings[_MAX_FINDINGS:]:
        yield _indented(f"and {len(more)} more, which -o json lists")


def _indented(text: str) -> RenderableType:
    return Padding(Text(text), (0, 0, 0, 2), expand=False)


def _difference(each: Difference) -> str:
    """For long values, it shows the part where the two begin to differ."""
    texts = ["(none)" if v is None else json.dumps(v) for v in (each.before, each.after)]
    common_prefix = next((at for at, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), 0)
    start = max(common_prefix - _MAX_VALUE_LENGTH // 2, 0)
    before, after = (
        quoted("..." * bool(start) + text[start:], _MAX_VALUE_LENGTH) for text in texts
    )
    return f"{quoted(each.field)}: {before} -> {after}"


def _effects(pool: PoolChange) -> str:
    descriptions = {
        "replace": f"replace {counted(pool.replaced_nodes, 'node')}",
        "resize": f"resize from {pool.replicas_before} to {pool.replicas_after}",
        "clean up": "remove the extra nodes of another revision",
        "in place": "change in place",
        "create": f"create {counted(pool.replicas_after, 'node')}",
        "delete": f"drain and delete {counted(pool.replicas_before, 'node')}",
        "orphan": "orphan; its machines keep running",
        "claim": "claim existing groups, and replace their outdated nodes",
        "release": "restore and release existing groups; their machines keep running",
    }
    if nodes := pool.nodes:
        descriptions |= {
            "update": f"update {counted(len(nodes.to_update), 'node')} in place",
            "record": f"record the revision on {counted(len(nodes.to_record), 'node')}",
            "release": f"release {counted(len(nodes.to_release), 'node')}",
            "in place": "change labels or taints",
            "orphan": "release its nodes, which keep running",
        }
    return ", ".join(descriptions.get(effect, effect) for effect in pool.effects)


def _selection(nodes: SelectedNodes) -> Iterator[str]:
    def some(items: list[str]) -> str:
        return listed(items, _MAX_NODES_NAMED)

    count = counted(len(nodes.selected), "node")
    yield f"Selects {count}: {some(nodes.selected)}" if nodes.selected else "Selects no node"
    if nodes.to_update and nodes.to_update != nodes.selected:
        yield f"To update: {some(nodes.to_update)}"
    if nodes.to_record:
        yield (
            f"New to the pool: {named('node', nodes.to_record)}. Recording the revision drains "
            "nothing and runs no Job. Only a node whose kubelet differs from version is updated"
        )
    if nodes.to_release:
        yield f"No longer selected: {some(nodes.to_release)}"


def _timeline(forecast: Forecast) -> Iterator[RenderableType]:
    table, whole = Table.grid(padding=(0, 2)), max(forecast.seconds, 1)
    for stage in forecast.timeline:
        end = whole if stage.end_seconds is None else stage.end_seconds
        first, last = (
            min(round(_TIMELINE_WIDTH * at / whole), _TIMELINE_WIDTH)
            for at in (stage.start_seconds, end)
        )
        first = min(first, _TIMELINE_WIDTH - 1)
        bar = Text.assemble("·" * first, ("█" * max(last - first, 1), "cyan"))
        until = "stuck" if stage.end_seconds is None else span(stage.end_seconds)
        table.add_row(Text(stage.pool), bar, f"{span(stage.start_seconds)} to {until}")
    yield Padding(table, (0, 0, 0, 2), expand=False)
    for stage in (each for each in forecast.timeline if each.nodes):
        yield _indented(f"Order in {stage.pool}: {listed(stage.nodes or [], _MAX_NODES_NAMED)}")
    outcome = "Takes" if forecast.finishes else "Gets stuck after"
    peak = forecast.peak_extra_machines
    extra = f"at most {counted(peak, 'extra machine')}" if peak else "no extra machines"
    yield _indented(
        f"{outcome} about {span(forecast.seconds)}, with {extra} and "
        f"{counted(forecast.pods_moved, 'pod')} moved."
    )
    if forecast.assumes_fixed:
        yield _indented(f"That is once these are fixed: {', '.join(forecast.assumes_fixed)}.")


def _comparison(
    setting: str, rows: Sequence[tuple[str, Forecast, bool]], *, in_place: bool = False
) -> RenderableType:
    """Each row has the setting's value, its forecast, and whether it is the file's."""
    titles = (
        "DURATION",
        *([] if in_place else ["EXTRA MACHINES"]),
        "PODS MOVED",
        "LOWEST CAPACITY",
    )
    table = Table(setting, *titles, box=None, padding=(0, 0, 0, 2))
    for value, each, own in rows:
        lowest = each.lowest_capacity
        table.add_row(
            f"{value} (the file's)" if own else value,
            span(each.seconds) if each.finishes else "stuck",
            *([] if in_place else [str(each.peak_extra_machines)]),
            str(each.pods_moved),
            f"{lowest.nodes} of {lowest.nodes_before} ({lowest.percent}%)" if lowest else "",
        )
    return table


def _saving(saving: SpareCapacitySaving) -> Iterator[RenderableType]:
    rows = [("off", saving.off, not saving.in_file), ("on", saving.on, saving.in_file)]
    yield _comparison("SETTING", rows)
    if (saved := saving.seconds_saved) is not None:
        subject = "spareCapacity saves" if saving.in_file else "spareCapacity: {} would save"
        amount = (
            f"about {span(saved)} ({saved / saving.off.seconds:.0%})" if saved > 0 else "no time"
        )
        yield _indented(f"{subject} {amount}.")
    yield _indented("Capacity is the number of the set's nodes that are Ready and schedulable.")
