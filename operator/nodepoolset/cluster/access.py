"""A workload cluster's address and credentials, read from a safe subset of a kubeconfig.

The Kubernetes client's own loader runs exec plugins and reads files. With a kubeconfig from a
tenant's Secret, that would let the tenant run code in the operator.
"""

import base64
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, HttpUrl, ValidationError

from nodepoolset.api.base import describe
from nodepoolset.errors import UserError
from nodepoolset.rollout.model.text import listed

MAX_KUBECONFIG_BYTES = 256 * 1024
# Errors name only these keys. Any other key may be a secret that was pasted in the wrong place.
_SAFE_TO_NAME = {
    *("exec", "auth-provider", "tokenFile", "client-key", "client-certificate", "username"),
    *("password", "as", "as-uid", "as-groups", "as-user-extra"),
    *("certificate-authority", "proxy-url"),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Access:
    """A cluster's address and credentials. Sets with equal ones share a connection and watches."""

    server: str
    tls_server_name: str | None = None
    ca: str | None = field(default=None, repr=False)
    certificate: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)
    token: str | Callable[[], Awaitable[str]] | None = field(default=None, repr=False)
    """If this is a function, it is called before each request, and compared by identity."""


def _plain_https(url: HttpUrl) -> HttpUrl:
    if url.scheme != "https" or url.username or url.password or url.query or url.fragment:
        raise ValueError("must be an https URL with no user, query or fragment")
    return url


def _pem(text: str) -> str:
    try:
        return base64.b64decode(text).decode("ascii")
    except ValueError:
        raise ValueError("must be a PEM file in base64") from None


_Pem = Annotated[str, AfterValidator(_pem)]


class _Loose(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"), coerce_numbers_to_str=True
    )


class _Allowed(_Loose):
    model_config = ConfigDict(extra="allow")
    extensions: Any = None


class _Cluster(_Allowed):
    server: Annotated[HttpUrl, AfterValidator(_plain_https)]
    certificate_authority_data: _Pem | None = None
    tls_server_name: str | None = None
    insecure_skip_tls_verify: Literal[False] | None = None
    disable_compression: bool | None = None


class _User(_Allowed):
    token: Annotated[str, Field(pattern=r"^\s*[!-~]*\s*$"), AfterValidator(str.strip)] | None = None
    client_certificate_data: _Pem | None = None
    client_key_data: _Pem | None = None


class _Context(_Loose):
    cluster: str
    user: str


class _Entry(_Loose):
    name: str
    cluster: Any = None
    user: Any = None
    context: Any = None


class _Kubeconfig(_Loose):
    current_context: str | None = None
    clusters: list[_Entry]
    users: list[_Entry]
    contexts: list[_Entry]


def access_from(kubeconfig: bytes) -> Access:
    """Raises UserError, with a message that never quotes a value from the file."""
    if len(kubeconfig) > MAX_KUBECONFIG_BYTES:
        raise UserError(
            f"it is over {MAX_KUBECONFIG_BYTES // 1024} KiB; keep only one context in it"
        )
    try:
        document = yaml.safe_load(kubeconfig)
    except Exception:  # a tag such as !!bool raises errors of any type, which quote the value
        raise UserError("it is not valid YAML; store the file that kubectl uses") from None
    if not isinstance(document, dict):
        raise UserError("it is not a kubeconfig; store the file itself, base64-encoded only once")
    config = _checked(_Kubeconfig, document, "")
    sole = config.contexts[0].name if len(config.contexts) == 1 else None
    context = _pick(_Context, config.contexts, "context", config.current_context or sole)
    cluster = _pick(_Cluster, config.clusters, "cluster", context.cluster)
    user = _pick(_User, config.users, "user", context.user)
    if bool(user.client_certificate_data) != bool(user.client_key_data) or not (
        user.token or user.client_key_data
    ):
        raise UserError("user: give a token, or both client-certificate-data and client-key-data")
    return Access(
        server=str(cluster.server).rstrip("/"),
        tls_server_name=cluster.tls_server_name or None,
        ca=cluster.certificate_authority_data or None,
        certificate=user.client_certificate_data or None,
        key=user.client_key_data or None,
        token=user.token or None,
    )


_M = TypeVar("_M", bound=BaseModel)


def _pick(model: type[_M], entries: list[_Entry], kind: str, name: str | None) -> _M:
    found = [getattr(entry, kind) for entry in entries if entry.name == name]
    if len(found) != 1:
        raise UserError(f"{kind}s: must have exactly one entry for current-context; fix either")
    result = _checked(model, found[0] or {}, kind)
    extra = (result.model_extra or {}).items()
    if refused := sorted(
        f"{kind}.{key if key in _SAFE_TO_NAME else '(unknown)'}" for key, set_ in extra if set_
    ):
        raise UserError(
            f"{listed(refused)}: not allowed. Use only a token or a certificate, with all data "
            "inline (kubectl config view --minify --flatten)"
        )
    return result


def _checked(model: type[_M], data: object, root: str) -> _M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise UserError(listed(describe(error, root), separator=". ")) from None
