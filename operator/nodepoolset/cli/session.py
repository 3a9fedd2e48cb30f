"""A short-lived connection to the cluster, for the commands that read or annotate a set."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

from nodepoolset.api import names
from nodepoolset.api.base import did_you_mean
from nodepoolset.api.values import DNS_LABEL
from nodepoolset.cli.target import Selection, Target
from nodepoolset.cluster.api import OURS, Api, ApiError, Json, path
from nodepoolset.cluster.connection import connect, require
from nodepoolset.errors import UserError
from nodepoolset.rollout.model.text import quoted

_COMPLETION_TIMEOUT = 3.0


@asynccontextmanager
async def session(target: Target) -> AsyncIterator[Api]:
    """The `namespace` of the client is the one that the command should use."""
    async with connect(target.kubeconfig, target.context) as api:
        api.namespace = target.namespace or api.namespace
        if not re.fullmatch(DNS_LABEL, api.namespace):
            raise UserError(f"--namespace: {api.namespace!r} is not the name of a namespace.")
        try:
            yield api
        except ApiError as error:
            raise UserError(f"{quoted(error.message)}.") from error


def path_of(api: Api, name: str = "") -> str:
    return path(OURS, names.PLURAL, name, namespace=api.namespace)


async def fetch(api: Api, name: str) -> Json:
    """Also accepts the form nps/NAME."""
    name = re.sub(r"^(nps|nodepoolsets?)(\.nodepoolset\.dev)?/", "", name)
    if re.fullmatch(rf"{DNS_LABEL}(\.{DNS_LABEL})*", name) and (
        found := await api.find(path_of(api, name))
    ):
        return found
    await require(api, names.PLURAL, api.namespace)
    hint = did_you_mean(name, await _names(api)) or "kubectl get nodepoolsets -A lists them."
    raise UserError(
        f"There is no NodePoolSet {quoted(name, 70)} in namespace {api.namespace}; {hint}"
    )


def path_of_key(key: str) -> str:
    namespace, _, name = key.partition("/")
    return path(OURS, names.PLURAL, name, namespace=namespace)


def path_of_selection(api: Api, selection: Selection) -> str:
    return path(OURS, names.PLURAL) if selection.all_namespaces else path_of(api)


async def select(api: Api, selection: Selection) -> list[Json]:
    """Only the API server reads the selector."""
    try:
        return await api.items(path_of_selection(api, selection), **selection.query)
    except ApiError as error:
        if error.status == HTTPStatus.BAD_REQUEST and selection.selector:
            raise UserError(
                f"--selector: {quoted(error.message, 300)}. Write it as for kubectl get, such as "
                "env=prod or 'env in (dev,staging)'."
            ) from error
        if error.status == HTTPStatus.FORBIDDEN and selection.all_namespaces:
            raise UserError(f"{quoted(error.message)}. Use -n and -l instead of -A.") from error
        if error.status == HTTPStatus.NOT_FOUND:
            await require(api, names.PLURAL, api.namespace)
        raise


def none_selected(api: Api, selection: Selection) -> str:
    where = "any namespace" if selection.all_namespaces else f"namespace {api.namespace}"
    if selection.selector:
        return f"No NodePoolSet in {where} matches {quoted(selection.selector, 200)}."
    return f"There is no NodePoolSet in {where}."


async def _names(api: Api) -> list[str]:
    return [item["metadata"]["name"] for item in await api.items(path_of(api))]


def names_of_sets(target: Target) -> list[str]:
    async def ask() -> list[str]:
        async with asyncio.timeout(_COMPLETION_TIMEOUT), session(target) as api:
            return await _names(api)

    try:
        return asyncio.run(ask())
    except (UserError, TimeoutError):
        return []
