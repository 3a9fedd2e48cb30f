"""Tells of each step in the log, and of most as a Kubernetes Event on the set too."""

from collections.abc import Sequence

import structlog

from nodepoolset.api import names
from nodepoolset.cluster.api import Api, ApiError
from nodepoolset.cluster.events import record
from nodepoolset.controller.stored import StoredSet
from nodepoolset.rollout.state import Note

log = structlog.get_logger()

# They come with every new node, and status shows the same.
_LOG_ONLY = ("MachinesRequested", "NodeReady")


async def announce(api: Api, subject: StoredSet, notes: Sequence[Note]) -> None:
    for note in notes:
        say = log.warning if note.warning else log.info
        say(note.message, reason=note.reason, pool=note.pool)
    about = {"apiVersion": names.API_VERSION, "kind": names.KIND, "uid": subject.uid}
    about |= {"namespace": subject.namespace, "name": subject.name}
    for note in (each for each in notes if each.reason not in _LOG_ONLY):
        try:
            await record(api, about, note.reason, note.message, warning=note.warning)
        except ApiError as error:
            log.debug("An Event was not recorded", cause=error.message)
