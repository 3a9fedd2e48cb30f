"""AWS's query protocols, driven by the service models, and the check of a presigned URL."""

import hashlib
import hmac
from functools import cache
from urllib.parse import parse_qsl, quote, urlsplit
from xml.sax.saxutils import escape

from botocore.loaders import Loader
from botocore.model import ServiceModel


class AwsError(Exception):
    def __init__(self, code, message="", status=400):
        super().__init__(code)
        self.code, self.message, self.status = code, message or code, status


@cache
def model_of(service):
    return ServiceModel(Loader().load_service_model(service, "service-2"))


def parse(shape, form, ec2, at=""):
    """Turns a form's flat keys into the request's structure. None means that it is absent."""
    if at and not any(key == at or key.startswith(f"{at}.") for key in form):
        return None
    if shape.type_name == "structure":
        found = {}
        for name, member in shape.members.items():
            wire = member.serialization.get("name", name)
            wire = member.serialization.get("queryName", wire[0].upper() + wire[1:])
            if (value := parse(member, form, ec2, f"{at}.{wire}".lstrip("."))) is not None:
                found[name] = value
        return found
    if shape.type_name == "list":
        items, prefix = [], at if ec2 else f"{at}.member"
        while (item := parse(shape.member, form, ec2, f"{prefix}.{len(items) + 1}")) is not None:
            items.append(item)
        if len(items) > shape.metadata.get("max", len(items)):
            raise AwsError("ValidationError", f"{at} is too long")
        return items
    if shape.type_name == "string" and len(form[at]) > shape.metadata.get("max", len(form[at])):
        raise AwsError("ValidationError", f"{at} is too long")
    return {"integer": int, "boolean": "true".__eq__}.get(shape.type_name, str)(form[at])


def _xml(shape, value):
    def element(name, member, item):
        name = member.serialization.get("name", name)
        return f"<{name}>{_xml(member, item)}</{name}>"

    if shape.type_name == "structure":
        assert set(shape.required_members) <= value.keys(), f"{shape.name} is incomplete"
        return "".join(element(name, shape.members[name], item) for name, item in value.items())
    if shape.type_name == "list":
        return "".join(element("member", shape.member, item) for item in value)
    return str(value).lower() if shape.type_name == "boolean" else escape(str(value))


def reply_to(operation, result):
    shape, name = operation.output_shape, operation.name
    body = _xml(shape, result or {}) if shape else ""
    if wrapper := shape and shape.serialization.get("resultWrapper"):
        body = f"<{wrapper}>{body}</{wrapper}>"
    return f"<{name}Response>{body}</{name}Response>"


def error_reply(error, ec2):
    body = f"<Error><Code>{error.code}</Code><Message>{escape(error.message)}</Message></Error>"
    if ec2:
        return f"<Response><Errors>{body}</Errors></Response>"
    return f"<ErrorResponse>{body}</ErrorResponse>"


def is_presigned(url, secret, headers):
    """Signature Version 4, for a GET with these headers and the URL's host."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    given, headers = query.pop("X-Amz-Signature"), sorted({"host": parts.netloc, **headers}.items())
    request = [
        "GET",
        parts.path,
        "&".join(f"{key}={quote(value, safe='')}" for key, value in sorted(query.items())),
        "".join(f"{name}:{value}\n" for name, value in headers),
        ";".join(name for name, _ in headers),
        hashlib.sha256(b"").hexdigest(),
    ]
    scope = query["X-Amz-Credential"].split("/")[1:]
    hashed = hashlib.sha256("\n".join(request).encode()).hexdigest()
    text = "\n".join(["AWS4-HMAC-SHA256", query["X-Amz-Date"], "/".join(scope), hashed])
    key = f"AWS4{secret}".encode()
    for step in (*scope, text):
        key = hmac.digest(key, step.encode(), "sha256")
    return key.hex() == given
