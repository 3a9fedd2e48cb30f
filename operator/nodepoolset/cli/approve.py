"""The command that approves the rollouts which wait for it."""

from nodepoolset.api import names
from nodepoolset.api.requests import approvals_in, approvals_text
from nodepoolset.api.resource import Stored
from nodepoolset.api.rollouts import Rollout
from nodepoolset.cli.session import session
from nodepoolset.cli.steer import annotate, require_current, shown, unknown_pool
from nodepoolset.cli.target import Target
from nodepoolset.cluster.api import Json
from nodepoolset.errors import UserError
from nodepoolset.rollout.model.text import named, quoted


async def approve(target: Target, name: str, pool: str | None) -> None:
    chosen: dict[str, Rollout] = {}

    def annotations(body: Json) -> dict[str, str | None]:
        stored = Stored.for_a_command(body)
        require_current(stored)
        rollouts = {each.name: each.rollout for each in stored.status.pools if each.rollout}
        # A retry after a conflict must not approve a change that was made in the meantime.
        chosen.update(chosen or _unapproved(stored, rollouts, pool))
        wanted = approvals_in(stored.metadata.annotations) | {k: v.id for k, v in chosen.items()}
        unspent = {k: v for k, v in wanted.items() if k in rollouts and rollouts[k].id == v}
        if not chosen.keys() <= unspent.keys():
            raise UserError("The set has changed just now. Look at it, and approve again.")
        return {names.APPROVED_ANNOTATION: approvals_text(unspent)}

    async with session(target) as api:
        body = await annotate(api, name, annotations)
    for each, rollout in chosen.items():
        print(f"{shown(body)}: pool {quoted(each)} approved: {quoted(rollout.change)}")


def _unapproved(
    stored: Stored, rollouts: dict[str, Rollout], pool: str | None
) -> dict[str, Rollout]:
    known = {each.name for each in stored.status.pools}
    if pool is not None and pool not in known:
        raise unknown_pool(pool, known)
    waiting = {name: rollout for name, rollout in rollouts.items() if rollout.unapproved}
    if asked := {k: v for k, v in waiting.items() if pool in (None, k, names.entry_of(k))}:
        return asked
    subject = "No pool needs" if pool is None else f"Pool {pool} does not need"
    hint = (
        f"Approval is needed for {named('pool', [*waiting])}"
        if waiting
        else "An approval is for one change, so apply the change first"
    )
    raise UserError(f"{subject} approval now. {hint}.")
