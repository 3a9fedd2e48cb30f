"""The AWS identity of a set: an access key from a Secret, or the operator's own."""

import json
from typing import Annotated

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, ValidationError

from nodepoolset.backends.protocol import Scope
from nodepoolset.errors import UserError, untrusted

# Any other character would make the HTTP client raise an error that quotes the header.
_Printable = Annotated[str, Field(max_length=8192, pattern="^[!-~]+$")]


def _at(name: str) -> AliasChoices:
    """The AWS CLI prints a key alone, or under one of two names."""
    return AliasChoices(name, AliasPath("AccessKey", name), AliasPath("Credentials", name))


class Key(BaseModel):
    """The only fields that are read from a Secret. It can name no endpoint, role or program."""

    model_config = ConfigDict(frozen=True)

    id: _Printable = Field(validation_alias=_at("AccessKeyId"), repr=False)
    secret: _Printable = Field(validation_alias=_at("SecretAccessKey"), repr=False)
    session: _Printable | None = Field(None, validation_alias=_at("SessionToken"), repr=False)


def key_of(scope: Scope) -> Key | None:
    """None stands for the operator's own identity."""
    field = "spec.backend.credentialsSecretRef"
    if scope.credentials is not None:
        return key_from(scope.credentials, field)
    if not scope.trusted:
        raise untrusted(field, scope.namespace, own="cloud identity", secret="an access key")
    return None


def key_from(content: bytes, field: str) -> Key:
    try:
        return Key.model_validate_json(content.decode(json.detect_encoding(content)))
    except (ValidationError, ValueError):
        raise UserError(
            f"{field}: it holds no JSON object with AccessKeyId and SecretAccessKey; store what "
            "aws iam create-access-key --output json prints"
        ) from None
