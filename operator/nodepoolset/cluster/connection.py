"""Finds the cluster that this process was pointed at, and keeps its credentials fresh."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client import Configuration

from nodepoolset.cluster.api import OURS, Api, ApiError, path
from nodepoolset.errors import UserError

_Reload = Callable[[], Awaitable[object]]


@asynccontextmanager
async def connect(kubeconfig: Path | None = None, context: str | None = None) -> AsyncIterator[Api]:
    """Looks where kubectl does: the given file, KUBECONFIG, ~/.kube/config, then the pod."""
    configuration = Configuration()
    location = str(kubeconfig or config.KUBE_CONFIG_DEFAULT_LOCATION)
    has_file = any(Path(each).expanduser().exists() for each in location.split(os.pathsep))
    if not has_file and (kubeconfig or "KUBERNETES_SERVICE_HOST" not in os.environ):
        raise _unusable(location, "there is no such file")
    reload: _Reload | None = None
    try:
        if has_file:
            loader = await config.load_kube_config(location, context, configuration, False)
            reload = partial(loader.load_and_set, configuration)
        else:
            config.load_incluster_config(configuration)
        middleware = partial(_authenticate, configuration, reload)
        configuration.client_session_kwargs = {"middlewares": (middleware,)}
        configuration.connection_pool_maxsize = 0
        api = Api(configuration)
    except Exception as error:
        # The loader raises errors of any type, and their words quote the file, which holds keys.
        if has_file:
            raise _unusable(location, "it is damaged, or lacks the context") from error
        raise UserError("Cannot read the pod's service account token. Have it mounted.") from error
    try:
        yield api
    finally:
        await api.close()


def _unusable(location: str, cause: str) -> UserError:
    return UserError(
        f"Cannot use the kubeconfig {location}: {cause}. Point KUBECONFIG or --kubeconfig at one "
        "that kubectl can use."
    )


def new_session(api: Api) -> aiohttp.ClientSession:
    """A session with the same credentials, for a library that makes its own requests."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=api.client.rest_client.ssl_context),
        proxy=api.configuration.proxy,
        trust_env=True,
        **(api.configuration.client_session_kwargs or {}),
    )


async def _authenticate(
    configuration: Configuration,
    reload: _Reload | None,
    request: aiohttp.ClientRequest,
    send: aiohttp.ClientHandlerType,
) -> aiohttp.ClientResponse:
    if token := await configuration.get_api_key_with_prefix("BearerToken"):
        request.headers["Authorization"] = token
    request.server_hostname = configuration.tls_server_name
    response = await send(request)
    if response.status == HTTPStatus.UNAUTHORIZED and reload:
        response.release()
        await reload()  # an exec plugin's token has run out
        return await _authenticate(configuration, None, request, send)
    return response


async def require(api: Api, plural: str, namespace: str = "") -> None:
    """Fails early, in plain words, if the cluster cannot serve one of our kinds."""
    try:
        await api.get(path(OURS, plural, namespace=namespace), limit=1)
    except ApiError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            raise UserError(
                f"The cluster does not know {plural}. Install the CRDs: nodepoolset crds "
                "--fake-cloud | kubectl apply --server-side -f -"
            ) from error
        raise UserError(f"Cannot list {plural}: {error.message}") from error
