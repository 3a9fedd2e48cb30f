"""Connects to a cluster, and keeps the credentials up to date."""

import os
import ssl
import tempfile
from asyncio.sslproto import SSLProtocol
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path
from urllib.request import getproxies

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client import Configuration

from nodepoolset.cluster.access import Access
from nodepoolset.cluster.api import OURS, Api, ApiError, path
from nodepoolset.errors import UserError

_Reload = Callable[[], Awaitable[object]]

# Each watch is a TLS connection, for which asyncio keeps a buffer of this size, by default 256 KiB.
# With many sets, those buffers would be most of the operator's memory.
SSLProtocol.max_size = 32 * 1024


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
        api = _api(configuration, middleware)
        if has_file:
            api.namespace = loader.current_context["context"].get("namespace") or api.namespace
    except Exception as error:
        # The loader raises errors of any type, whose messages may quote keys from the file.
        if has_file:
            wanted = f"the context {context!r}" if context else "a current context"
            raise _unusable(location, f"it is damaged, or lacks {wanted}") from error
        raise UserError("Cannot read the pod's service account token. Mount it.") from error
    try:
        yield api
    finally:
        await api.close()


def _api(configuration: Configuration, middleware: aiohttp.ClientMiddlewareType) -> Api:
    # With trust_env, aiohttp looks up the proxy in a thread before every request.
    proxied = "https" in getproxies()
    configuration.client_session_kwargs = {"middlewares": (middleware,), "trust_env": proxied}
    configuration.connection_pool_maxsize = 0
    return Api(configuration)


def _unusable(location: str, cause: str) -> UserError:
    return UserError(
        f"Cannot use the kubeconfig {location}: {cause}. Point KUBECONFIG or --kubeconfig at one "
        "that kubectl can use."
    )


def api_for(access: Access) -> Api:
    """A connection that uses only `access`, and no file, plugin or default credential."""
    configuration = Configuration(host=access.server, ca_cert_data=access.ca)
    configuration.tls_server_name = access.tls_server_name
    try:
        api = _api(configuration, partial(_send_with_credentials, access))
        if access.certificate:
            # The ssl module loads a key only from a file.
            with tempfile.NamedTemporaryFile("w", encoding="ascii") as file:
                print(access.certificate, access.key, sep="\n", file=file, flush=True)
                api.client.rest_client.ssl_context.load_cert_chain(file.name, password=lambda: "")
    except ssl.SSLError as error:
        raise UserError(
            f"The kubeconfig for {access.server} has a certificate or key that cannot be used "
            f"({error.reason or 'damaged'}). Store unencrypted PEM files in it"
        ) from None
    return api


async def _send_with_credentials(
    access: Access, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    request.headers.pop("Authorization", None)  # aiohttp may have found one in ~/.netrc
    if token := access.token:
        request.headers["Authorization"] = f"Bearer {await token() if callable(token) else token}"
    response = await send(request)
    if HTTPStatus.MULTIPLE_CHOICES <= response.status < HTTPStatus.BAD_REQUEST:
        response.release()
        raise aiohttp.ClientError("it redirects, and the operator follows no redirect")
    return response


def new_session(api: Api, observer: aiohttp.ClientMiddlewareType) -> aiohttp.ClientSession:
    """A session with the same credentials, for a library that makes its own requests."""
    ours = (api.configuration.client_session_kwargs or {})["middlewares"]
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=api.client.rest_client.ssl_context),
        proxy=api.configuration.proxy,
        trust_env=True,
        middlewares=(observer, *ours),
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
        await reload()  # an exec plugin's token has expired
        return await _authenticate(configuration, None, request, send)
    return response


async def require(api: Api, plural: str, namespace: str = "") -> None:
    """Fails early with a clear message if the cluster cannot serve one of our kinds."""
    try:
        await api.get(path(OURS, plural, namespace=namespace), limit=1)
    except ApiError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            raise UserError(
                f"The cluster does not know {plural}. Install the CRDs: nodepoolset crds "
                "--fake-cloud | kubectl apply --server-side -f -"
            ) from error
        raise UserError(f"Cannot list {plural}: {error.message}") from error
