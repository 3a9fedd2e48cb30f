"""The command that says what a rollback will do, and asks the operator for it."""

import asyncio
import sys
import time
from collections.abc import Iterator
from dataclasses import replace

from nodepoolset.api import names
from nodepoolset.api.requests import RollbackRequest
from nodepoolset.api.resource import NodePoolSet, Stored
from nodepoolset.api.rollouts import HistoryStatus
from nodepoolset.api.spec import NodePool
from nodepoolset.cli.options import Exit
from nodepoolset.cli.session import fetch, session
from nodepoolset.cli.steer import annotate, require_current, shown
from nodepoolset.cli.target import Target
from nodepoolset.cluster.api import Api, Json
from nodepoolset.cluster.history import list_entries
from nodepoolset.errors import UserError
from nodepoolset.rollout.model.history import History
from nodepoolset.rollout.model.templates import change_between, described, revision_for, template_in
from nodepoolset.rollout.model.text import counted, moment, plugin_command, quoted
from nodepoolset.rollout.model.windows import next_opening
from nodepoolset.rollout.pools import rollback_targets

_POLL_EVERY = 0.2


async def roll_back(
    target: Target, name: str, request: RollbackRequest, *, dry_run: bool, timeout: float
) -> int:
    async with session(target) as api:
        resource = NodePoolSet.for_a_command(await fetch(api, name))
        _require_ready_for_a_request(resource)
        request = replace(request, at=_history_of(resource).latest)
        entries = {} if request.cancel else await list_entries(api, resource.metadata)
        try:
            targets = rollback_targets.targets_of(resource, History(entries=entries), request)
        except UserError as error:
            raise UserError(f"{error}.") from error
        for pool in resource.spec.node_pools:
            if pool.name in targets:
                print("\n  ".join(_effects(resource, pool, targets[pool.name], request)))
        print("\n".join(_terms(resource, request)), flush=True)
        if dry_run:
            print("This was a dry run, and nothing has changed.")
            return 0
        body = await annotate(api, name, lambda body: _annotation(body, request))
        try:
            async with asyncio.timeout(timeout or None):
                await _await_answer(api, name, body["metadata"]["annotations"])
        except TimeoutError:
            print(
                f"Error: the operator has not answered within {timeout:g} s. The request stays, "
                f"and is carried out when it does. To withdraw it, run {_withdrawal(resource)}",
                file=sys.stderr,
            )
            return Exit.TIMED_OUT
    print(f"{shown(body)}: rollback {'cancelled' if request.cancel else 'accepted'}")
    return 0


def _history_of(stored: Stored) -> HistoryStatus:
    return stored.status.history or HistoryStatus()


def _require_ready_for_a_request(stored: Stored) -> None:
    if stored.deleting:
        raise UserError("The set is being deleted, so it cannot be rolled back.")
    if pending := stored.rollback_request:
        raise UserError(
            f'The operator has not answered the earlier request "{quoted(pending, 100)}" yet. '
            f"Wait for it, or withdraw it with {_withdrawal(stored)}"
        )
    require_current(stored)


def _withdrawal(stored: Stored) -> str:
    meta = stored.metadata
    target = f"-n {meta.namespace} nodepoolset {meta.name}"
    return f"kubectl annotate {target} {names.ROLLBACK_ANNOTATION}-"


def _annotation(body: Json, request: RollbackRequest) -> dict[str, str | None]:
    stored, text = Stored.for_a_command(body), str(request)
    _require_ready_for_a_request(stored)
    # The operator ignores a value that it has dealt with, even one that it refused.
    is_spent = text == _history_of(stored).spent_rollback
    return {names.ROLLBACK_ANNOTATION: f"{text}," if is_spent else text}


async def _await_answer(api: Api, name: str, annotations: dict[str, str]) -> None:
    while True:
        history = _history_of(Stored.for_a_command(await fetch(api, name)))
        if history.spent_rollback == annotations[names.ROLLBACK_ANNOTATION]:
            break
        await asyncio.sleep(_POLL_EVERY)
    if history.rollback_refusal:
        raise UserError(f"The operator has refused. {quoted(history.rollback_refusal, 1000)}.")


def _effects(
    resource: NodePoolSet, pool: NodePool, target: rollback_targets.Target, request: RollbackRequest
) -> Iterator[str]:
    own = [each for each in resource.status.pools if names.entry_of(each.name) == pool.name]
    rollback = next((each.rollback for each in own if each.rollback), None)
    present = template_in(resource.spec, pool, rollback)
    wanted = present if rollback and rollback.template == target.template else target.template
    change = change_between(present, wanted) or f"goes on to {described(wanted)}"
    yield f"Pool {pool.name}: {change}" + (f", as in rollout {target.to}" if target.to else "")
    groups = [group for each in own for group in each.groups]
    kept = sum(group.size for group in groups if group.revision == revision_for(wanted))
    replaced = sum(group.size for group in groups) - kept
    if kept:
        yield f"Keeps {counted(kept, 'node')} with that template, and undoes its own cordons there."
    yield f"Replaces {counted(replaced, 'node')}."
    if resource.paused:
        yield "Waits until the set is resumed."
    if pool.name in resource.skipped:
        yield "Waits until the pool is no longer skipped."
    if request.cancel and replaced and resource.spec.strategy_of(pool).approval == "Manual":
        yield "Waits for approval."
    now = time.time()
    opening = next_opening(resource.spec.node_pool_update_policy.maintenance_windows or (), now)
    if (
        replaced
        and opening
        and opening.start > now
        and not (request.now or (rollback and rollback.now and not request.cancel))
    ):
        hint = "" if request.cancel else " To start at once, add --now."
        yield f"Waits for the maintenance window at {moment(opening.start)}.{hint}"


def _terms(resource: NodePoolSet, request: RollbackRequest) -> Iterator[str]:
    if request.cancel:
        yield "The template in the spec rolls out like any other change, with all of its gates."
        return
    if request.now:
        yield "It ignores maintenance windows, dependsOn and Stuck pools, but no PDB or limit."
    yield "The spec is not changed. Labels, taints, zones and size stay as the spec has them."
    cancel = plugin_command("rollback", resource.metadata, "--cancel")
    yield f"The rollback ends when the pool's template changes in the spec, or with {cancel}"
