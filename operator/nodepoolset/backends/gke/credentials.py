"""The Google identity of a set: a service account's key, or the operator's Workload Identity."""

import asyncio
import json
from functools import lru_cache
from typing import Any, Literal

from google.auth import compute_engine
from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import Request
from google.oauth2 import service_account
from pydantic import BaseModel, ValidationError

from nodepoolset.backends.protocol import Scope
from nodepoolset.cluster.api import ApiError
from nodepoolset.errors import UserError, untrusted

_FIELD = "spec.backend.credentialsSecretRef"
TOKEN_URI = "https://oauth2.googleapis.com/token"
SCOPES = (
    "https://www.googleapis.com/auth/cloud-platform",
    "https://www.googleapis.com/auth/userinfo.email",
)


class _Key(BaseModel):
    """The only fields that are read from a key file.

    Other key types are rejected, because they run programs or call addresses named in the file.
    """

    type: Literal["service_account"]
    client_email: str
    private_key: str
    private_key_id: str | None = None


class Identity:
    def __init__(self, credentials: Any) -> None:
        self.credentials = credentials
        self._refreshing = asyncio.Lock()

    async def token(self) -> str:
        async with self._refreshing:
            if not self.credentials.valid:
                try:
                    await asyncio.to_thread(self.credentials.refresh, Request())
                except GoogleAuthError as error:
                    raise ApiError(0, f"cannot get a token from Google: {error.args[0]}") from error
        return str(self.credentials.token)


def identity_of(scope: Scope) -> Identity:
    if scope.credentials is None and not scope.trusted:
        raise untrusted(
            _FIELD, scope.namespace, own="cloud identity", secret="a service account's key"
        )
    return identity_from(scope.credentials)


@lru_cache(maxsize=256)
def identity_from(key: bytes | None) -> Identity:
    """Cached, so that sets with the same identity share its tokens and the cluster's watches."""
    if key is None:
        return Identity(compute_engine.Credentials(scopes=SCOPES))
    try:
        info = _Key.model_validate_json(key.decode(json.detect_encoding(key))).model_dump()
        return Identity(
            service_account.Credentials.from_service_account_info(
                info | {"token_uri": TOKEN_URI}, scopes=SCOPES
            )
        )
    except (ValidationError, ValueError):
        raise UserError(
            f"{_FIELD}: it holds no JSON key of the type service_account, the only type allowed; "
            "store the key as Google issued it"
        ) from None
