"""The command that shows what an apply would do."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.status import Blocker, Reason
from nodepoolset.cli.options import Exit, Format
from nodepoolset.cli.session import session
from nodepoolset.cli.target import Target
from nodepoolset.cli.view import unwrapped
from nodepoolset.cluster.connection import connect, require
from nodepoolset.errors import UserError
from nodepoolset.manifests.checks import check_file
from nodepoolset.preview.forecast import preview
from nodepoolset.preview.reading import read
from nodepoolset.preview.replica import Pace
from nodepoolset.preview.results import (
    Difference,
    Forecast,
    Note,
    PoolChange,
    Preview,
    SelectedNodes,
    SpareCapacitySaving,
)
from nodepoolset.rollout.model.text import counted, listed, named, quoted, span

_TIMELINE_WIDTH = 30
_MAX_FINDINGS = 30
_MAX_NODES_NAMED = 10
_MAX_VALUE_LENGTH = 160


async def show_plan(
    target: Target,
    file: str,
    workload_context: str | None,
    pace: Pace,
    output: Format,
    *,
    compare: bool,
    strict: bool,
    new_templates: frozenset[str],
) -> int:
    checked = check_file(file)
    if mistakes := [f"{each.name}: {mistake}" for each in checked for mistake in each.mistakes]:
        raise UserError("\n  ".join(["The file is not valid:", *mistakes]))
    pools = (pool for each in checked if each.resource for pool in each.resource.spec.node_pools)
    if unknown := sorted(new_templates - {pool.name for pool in pools if pool.existing}):
        raise UserError(f"--new-template: the file has no pool {quoted(unknown[0])} with existing.")
    previews = []
    async with session(target) as api, AsyncExitStack() as stack:
        other = connect(target.kubeconfig, workload_context)
        workload = await stack.enter_async_context(other) if workload_context else None
        for wanted in (
            _with_namespace(each.resource, target, api.namespace)
            for each in checked
            if each.resource
        ):
            await require(api, names.PLURAL, wanted.metadata.namespace)
            reading = replace(await read(api, workload, wanted), new_templates=new_templates)
            previews.append(preview(reading, wanted, pace, time.time(), compare=compare))
    if output is Format.JSON:
        print(json.dumps({"sets": [each.to_wire() for each in previews]}, indent=2))
    else:
        console = Console(highlight=False)
        for part in (part for each in previews for part in _parts(each)):
            console.print(part, crop=False)
    return Exit.BLOCKED if strict and any(each.warnings for each in previews) else 0


def _with_namespace(resource: NodePoolSet, target: Target, default: str) -> NodePoolSet:
    meta = resource.metadata
    own = meta.namespace if "namespace" in meta.model_fields_set else None
    if own and target.namespace not in (None, own):
        raise UserError(
            f"--namespace: the file puts {meta.name} in namespace {own}. Drop the flag."
        )
    return resource.model_copy(
        update={"metadata": meta.model_copy(update={"namespace": own or default})}
    )


def _parts(found: Preview) -> Iterator[RenderableType]:
    yield Text(f"{found.namespace}/{found.name}{'' if found.exists else ' (new)'}", "bold")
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
    if not found.forecast or any(pool.effects != ["nothing"] for pool in found.pools):
        yield Text("\nAssumptions", "bold")
        yield from (_indented(f"{each}.") for each in found.assumptions)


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
