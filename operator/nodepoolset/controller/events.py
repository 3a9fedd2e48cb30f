"""Tells of each step twice: in the log, and as a Kubernetes Event on the set."""

import time
from collections.abc import Sequence

import structlog

from nodepoolset.api import names
from nodepoolset.api.values import rfc3339
from nodepoolset.cluster.api import CORE, Api, ApiError, path
from nodepoolset.controller.stored import StoredSet
from nodepoolset.rollout.state import Note

log = structlog.get_logger()

_LONGEST_MESSAGE = 1024


async def announce(api: Api, subject: StoredSet, notes: Sequence[Note]) -> None:
    for note in notes:
        say = log.warning if note.warning else log.info
        say(note.message, reason=note.reason, pool=note.pool)
    for note in notes:
        now = rfc3339(time.time())
        event = {
            "metadata": {"name": f"{subject.name}.{time.time_ns():x}"},
            "involvedObject": {
                "apiVersion": names.API_VERSION,
                "kind": names.KIND,
                "namespace": subject.namespace,
                "name": subject.name,
                "uid": subject.uid,
            },
            "type": "Warning" if note.warning else "Normal",
            "reason": note.reason,
            "message": note.message[:_LONGEST_MESSAGE],
            "source": {"component": "nodepoolset"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        try:
            await api.create(path(CORE, "events", namespace=subject.namespace), event)
        except ApiError as error:
            log.debug("An Event was not recorded", cause=error.message)
