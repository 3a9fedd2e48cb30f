"""Records a Kubernetes Event."""

import time

from nodepoolset.api.values import rfc3339
from nodepoolset.cluster.api import CORE, Api, Json, path

_MAX_MESSAGE = 1024
_MAX_NAME_PREFIX = 230


async def record(
    api: Api, subject: Json, reason: str, message: str, *, warning: bool, count: int = 1
) -> str:
    """Returns the new Event's path."""
    name = f"{subject['name'][:_MAX_NAME_PREFIX].rstrip('.-')}.{time.time_ns():x}"
    latest = _latest(message, count)
    event = {
        "metadata": {"name": name},
        "involvedObject": subject,
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "source": {"component": "nodepoolset"},
        "firstTimestamp": latest["lastTimestamp"],
        **latest,
    }
    events = path(CORE, "events", namespace=subject.get("namespace", "default"))
    await api.create(events, event)
    return f"{events}/{name}"


async def record_again(api: Api, at: str, message: str, count: int) -> None:
    await api.merge(at, _latest(message, count))


def node_subject(name: str) -> Json:
    """As in the kubelet's Events, the UID is the name: `kubectl describe node` looks for that."""
    return {"apiVersion": "v1", "kind": "Node", "name": name, "uid": name}


def _latest(message: str, count: int) -> Json:
    now = rfc3339(time.time())
    return {"message": message[:_MAX_MESSAGE], "lastTimestamp": now, "count": count}
