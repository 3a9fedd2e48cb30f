"""The address of an EKS cluster, and the token that `aws eks get-token` would make for it."""

import base64
import time
from functools import cached_property, lru_cache
from typing import Any

from botocore.awsrequest import AWSRequest

from nodepoolset.backends.aws.clients import Clients, blocking, new_client
from nodepoolset.backends.aws.config import Config
from nodepoolset.backends.aws.credentials import Key
from nodepoolset.backends.aws.errors import Rejected
from nodepoolset.backends.protocol import Access, ApiError, Failed, Json, Reason, RetryAfter

# A token lasts 15 minutes, but no longer than the temporary credentials that signed it.
RENEW_AFTER = 60.0


class _Signer:
    def __init__(self, config: Config, key: Key | None) -> None:
        self._config = config
        self._key = key
        self._token = ""
        self._renew_at = 0.0

    async def token(self) -> str:
        if time.monotonic() >= self._renew_at:
            try:
                self._token = await blocking(self._sign)
            except (Failed, RetryAfter) as error:
                raise ApiError(0, f"cannot sign a token for EKS: {error.message}") from error
            self._renew_at = time.monotonic() + RENEW_AFTER
        return self._token

    @cached_property
    def _sts(self) -> Any:
        def name_the_cluster(request: AWSRequest, **_: object) -> None:
            request.headers["x-k8s-aws-id"] = self._config.cluster

        client = new_client("sts", self._config.region, self._key)
        client.meta.events.register("before-sign.sts.GetCallerIdentity", name_the_cluster)
        return client

    def _sign(self) -> str:
        url = self._sts.generate_presigned_url(
            "get_caller_identity", ExpiresIn=60, HttpMethod="GET"
        )
        return "k8s-aws-v1." + base64.urlsafe_b64encode(url.encode()).decode().rstrip("=")


# Cached, because an equal Access keeps the connection and its watches.
_signer = lru_cache(maxsize=256)(_Signer)


async def find_eks_cluster(config: Config, key: Key | None) -> Json | None:
    try:
        reply = await Clients(config.region, key).read(
            "eks", "describe_cluster", name=config.cluster
        )
    except Rejected as error:
        if error.code == "ResourceNotFoundException":
            return None
        raise
    return dict(reply["cluster"])


async def access_to(config: Config, key: Key | None) -> Access:
    if (cluster := await find_eks_cluster(config, key)) is None:
        raise Failed(
            Reason.INVALID_SPEC,
            f"spec.backend.config.cluster: there is no EKS cluster {config.cluster} in "
            f"{config.region}; correct it. For another kind of cluster, set config.access to "
            "InCluster, or set spec.kubeconfigSecretRef",
        )
    ca = cluster.get("certificateAuthority", {}).get("data")
    if not (ca and cluster.get("endpoint")):
        raise RetryAfter(f"EKS cluster {config.cluster} has no endpoint yet")
    token = _signer(config, key).token
    return Access(server=cluster["endpoint"], ca=base64.b64decode(ca).decode(), token=token)
