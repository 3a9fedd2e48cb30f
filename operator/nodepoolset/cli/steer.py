"""pause, resume, skip and unskip, and how a command changes a set's annotations."""

from collections.abc import Callable, Collection
from http import HTTPStatus

from nodepoolset.api import names
from nodepoolset.api.base import did_you_mean
from nodepoolset.api.resource import Stored
from nodepoolset.cli.session import fetch, path_of_key, session
from nodepoolset.cli.target import Target
from nodepoolset.cluster.api import Api, Json, tolerating
from nodepoolset.cluster.watch import key_of
from nodepoolset.errors import UserError
from nodepoolset.rollout.model.text import listed, quoted

_MAX_REASON = 300


def pause_annotations(*, paused: bool, reason: str = "") -> dict[str, str | None]:
    if len(reason) > _MAX_REASON:
        raise UserError(f"--reason: it has {len(reason)} characters. Use at most {_MAX_REASON}.")
    return {
        names.PAUSED_ANNOTATION: "true" if paused else None,
        names.PAUSE_REASON_ANNOTATION: reason or None,
    }


async def set_paused(target: Target, name: str, *, paused: bool, reason: str = "") -> None:
    annotations = pause_annotations(paused=paused, reason=reason)
    async with session(target) as api:
        body = await annotate(api, name, lambda _: annotations)
    if not paused and body["spec"].get("paused"):
        raise UserError("The set stays paused by its spec.paused. Set that to false, and apply it.")
    print(f"{shown(body)} {'paused' if paused else 'resumed'}")


async def set_skipped(target: Target, name: str, pool: str, *, skipped: bool) -> None:
    def annotations(body: Json) -> dict[str, str | None]:
        stored = Stored.for_a_command(body)
        known = {each["name"] for each in body["spec"]["nodePools"]}
        known |= {each.name for each in stored.status.pools}
        if pool not in known and (skipped or pool not in stored.skipped):
            raise unknown_pool(pool, known)
        pools = stored.skipped | {pool} if skipped else stored.skipped - {pool}
        return {names.SKIP_ANNOTATION: ",".join(sorted(pools)) or None}

    async with session(target) as api:
        body = await annotate(api, name, annotations)
    print(f"{shown(body)}: pool {quoted(pool)} {'skipped' if skipped else 'no longer skipped'}")


async def annotate(api: Api, name: str, values: Callable[[Json], dict[str, str | None]]) -> Json:
    while True:
        body = await fetch(api, name)
        if stored := await try_to_annotate(api, body, values(body)):
            return stored


async def try_to_annotate(api: Api, body: Json, values: dict[str, str | None]) -> Json | None:
    """None if the set has changed since `body`.

    A merge patch owns only these annotations, so a GitOps tool's apply leaves them alone.
    """
    change = {"resourceVersion": body["metadata"]["resourceVersion"], "annotations": values}
    with tolerating(HTTPStatus.CONFLICT):
        return await api.merge(path_of_key(key_of(body)), {"metadata": change})
    return None


def require_current(stored: Stored) -> None:
    if not stored.current:
        raise UserError(
            "The operator has not seen the set's latest change yet. Try again in a moment, or "
            "check that the operator is running."
        )


def unknown_pool(pool: str, known: Collection[str]) -> UserError:
    hint = did_you_mean(pool, known) or f"it has {listed(sorted(known), 20) or 'none'}."
    return UserError(f"The set has no pool {quoted(pool, 70)}; {hint}")


def shown(body: Json) -> str:
    return f"nodepoolset.{names.GROUP}/{body['metadata']['name']}"
