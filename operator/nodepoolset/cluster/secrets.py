"""Reads one key of one Secret. The operator may get Secrets, but never list or watch them."""

import base64

from nodepoolset.api.status import Reason
from nodepoolset.cluster.api import CORE, Api, ApiError, path
from nodepoolset.errors import Failed, RetryAfter


async def read_secret(
    api: Api, namespace: str, name: str, key: str, reason: str = Reason.CLUSTER_UNREACHABLE
) -> bytes:
    try:
        secret = await api.find(path(CORE, "secrets", name, namespace=namespace))
    except ApiError as error:
        message = f"Cannot read Secret {namespace}/{name}: {error.message}"
        raise (RetryAfter(message) if error.passing else Failed(reason, message)) from error
    if secret is None:
        raise Failed(
            reason, f"There is no Secret {namespace}/{name}. Create it, with the key {key}"
        )
    if key not in secret.get("data", {}):
        raise Failed(reason, f"Secret {namespace}/{name} has no key {key}. Add it, or name another")
    return base64.b64decode(secret["data"][key])
