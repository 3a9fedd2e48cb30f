"""What AWS's errors mean to the protocol."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from botocore import exceptions
from botocore.parsers import ResponseParserError

from nodepoolset.backends.protocol import Failed, Reason, RetryAfter

BUSY_FOR = 5.0

_BUSY = {
    *("Throttling", "ThrottlingException", "RequestLimitExceeded", "TooManyRequestsException"),
    *("ResourceContention", "ScalingActivityInProgress", "IdempotentCallInProgress"),
}
# The messages of these may quote the signed request, which holds the session token.
_BAD_CREDENTIALS = {
    *("SignatureDoesNotMatch", "InvalidSignatureException", "IncompleteSignature", "AuthFailure"),
    *("IncompleteSignatureException", "InvalidClientTokenId", "UnrecognizedClientException"),
    *("ExpiredToken", "ExpiredTokenException", "RequestExpired"),
}
# Addresses count as quota, because removing a node frees some.
_REASONS = {
    "InsufficientInstanceCapacity": Reason.STOCKOUT,
    "InsufficientHostCapacity": Reason.STOCKOUT,
    "InsufficientCapacity": Reason.STOCKOUT,
    "UnfulfillableCapacity": Reason.STOCKOUT,
    "VcpuLimitExceeded": Reason.QUOTA_EXCEEDED,
    "InstanceLimitExceeded": Reason.QUOTA_EXCEEDED,
    "MaxSpotInstanceCountExceeded": Reason.QUOTA_EXCEEDED,
    "VolumeLimitExceeded": Reason.QUOTA_EXCEEDED,
    "InsufficientFreeAddressesInSubnet": Reason.QUOTA_EXCEEDED,
    "ReservationCapacityExceeded": Reason.RESERVATION_EXHAUSTED,
}


class Rejected(Failed):
    """AWS answered with this error code, and did nothing."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(_REASONS.get(code, Reason.PROVIDER_ERROR), f"{code}: {message}")
        self.code = code


def error_for(code: str, message: str) -> Rejected | RetryAfter:
    if code in _BUSY:
        return RetryAfter(f"{code}: {message}", BUSY_FOR)
    if code in _BAD_CREDENTIALS:
        return Rejected(code, "AWS does not accept the credentials; replace them")
    return Rejected(code, message)


@contextmanager
def as_provider_call() -> Iterator[None]:
    """The SDK's exceptions are not chained, so that no traceback shows their text."""
    try:
        yield
    except exceptions.ClientError as error:
        details = error.response.get("Error", {})
        code, message = details.get("Code", ""), details.get("Message", "")
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR and code not in _BUSY:
            raise RetryAfter(f"{code}: {message}") from None
        raise error_for(code, message) from None
    except (exceptions.NoCredentialsError, exceptions.ParamValidationError) as error:
        raise Failed(Reason.PROVIDER_ERROR, str(error)) from None
    except exceptions.ProxyConnectionError:  # its message holds the proxy's URL
        raise RetryAfter("cannot connect to the proxy for AWS") from None
    except (exceptions.BotoCoreError, ResponseParserError) as error:
        raise RetryAfter(str(error)) from None
