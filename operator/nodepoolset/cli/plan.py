"""The command that shows what an apply would do."""

import json
import time
from contextlib import AsyncExitStack
from dataclasses import replace

from rich.console import Console

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.cli.options import Exit, Format
from nodepoolset.cli.plan_view import parts_of, parts_of_many
from nodepoolset.cli.session import session
from nodepoolset.cli.target import Target
from nodepoolset.cluster.api import Api, ApiError
from nodepoolset.cluster.connection import connect, require
from nodepoolset.errors import UserError
from nodepoolset.manifests.bundle import Bundle
from nodepoolset.manifests.checks import own_namespace
from nodepoolset.manifests.files import name_of
from nodepoolset.preview.fleet import preview_fleet
from nodepoolset.preview.forecast import preview
from nodepoolset.preview.linked import read_leaders, read_quotas
from nodepoolset.preview.reading import Reading, read
from nodepoolset.preview.replica import Pace
from nodepoolset.preview.results import Note, Preview
from nodepoolset.rollout.model.text import listed, quoted


async def show_plan(
    target: Target,
    bundle: Bundle,
    workload_context: str | None,
    pace: Pace,
    output: Format,
    *,
    compare: bool,
    strict: bool,
    new_templates: frozenset[str],
) -> int:
    given, previews = _valid_sets(bundle, new_templates), []
    async with session(target) as api, AsyncExitStack() as stack:
        other = connect(target.kubeconfig, workload_context)
        workload = await stack.enter_async_context(other) if workload_context else None
        sets = [_with_namespace(each, target, api.namespace) for each in given]
        for namespace in dict.fromkeys(each.metadata.namespace for each in sets):
            await require(api, names.PLURAL, namespace)
        quotas = await read_quotas(api, sets, [q.resource for _, q in bundle.quotas if q.resource])
        leaders = await read_leaders(api, sets)
        for wanted in sets:
            reading = replace(
                await _read(api, workload, wanted, among_many=len(sets) > 1),
                new_templates=new_templates,
                quota=quotas.get(wanted.spec.node_pool_update_policy.surge_quota or ""),
                leaders=leaders,
            )
            previews.append(preview(reading, wanted, pace, time.time(), compare=compare))
    previews = _with_notes_on_repeats(previews, [file for file, _ in bundle.sets])
    fleet = preview_fleet(previews, leaders, quotas)
    if output is Format.JSON:
        wire = {"sets": [each.to_wire() for each in previews], "fleet": fleet.to_wire()}
        print(json.dumps(wire, indent=2))
    else:
        console = Console(highlight=False)
        for part in parts_of_many(previews, fleet) if previews[1:] else parts_of(previews[0]):
            console.print(part, crop=False)
    return Exit.BLOCKED if strict and any(each.warnings for each in previews) else 0


def _valid_sets(bundle: Bundle, new_templates: frozenset[str]) -> list[NodePoolSet]:
    if mistakes := bundle.mistakes():
        subject = "The files are" if bundle.of_many_files else "The file is"
        raise UserError("\n  ".join([f"{subject} not valid:", *mistakes]))
    if not (sets := [each.resource for _, each in bundle.sets if each.resource]):
        raise UserError(
            f"There is no document with kind: {names.KIND}. Give the sets that draw on the "
            "SurgeQuota too, with another -f."
        )
    existing = {pool.name for each in sets for pool in each.spec.node_pools if pool.existing}
    if unknown := sorted(new_templates - existing):
        raise UserError(f"--new-template: the file has no pool {quoted(unknown[0])} with existing.")
    return sets


def _with_namespace(resource: NodePoolSet, target: Target, default: str) -> NodePoolSet:
    meta, own = resource.metadata, own_namespace(resource)
    if own and target.namespace not in (None, own):
        raise UserError(
            f"--namespace: the file puts {meta.name} in namespace {own}. Drop the flag."
        )
    return resource.model_copy(
        update={"metadata": meta.model_copy(update={"namespace": own or default})}
    )


async def _read(
    api: Api, workload: Api | None, wanted: NodePoolSet, *, among_many: bool
) -> Reading:
    try:
        return await read(api, workload, wanted)
    except (UserError, ApiError) as error:
        if not among_many:
            raise
        raise UserError(f"{wanted.metadata.key}: {quoted(str(error), 1000)}.") from error


def _with_notes_on_repeats(previews: list[Preview], files: list[str]) -> list[Preview]:
    def noted(found: Preview) -> Preview:
        own = [name_of(f) for f, each in zip(files, previews, strict=True) if each.key == found.key]
        if len(own) == 1:
            return found
        message = (
            f"The set is defined {len(own)} times, in {listed(own)}. An apply leaves the last "
            "one, and the waves count only that. Keep one"
        )
        notes = [*found.notes, Note(reason="DefinedTwice", message=message)]
        return found.model_copy(update={"notes": notes})

    return [noted(each) for each in previews]
