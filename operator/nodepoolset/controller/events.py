"""Tells of each step twice: in the log, and as a Kubernetes Event on the set."""

from collections.abc import Sequence

import structlog

from nodepoolset.api import names
from nodepoolset.cluster.api import Api, ApiError
from nodepoolset.cluster.events import record
from nodepoolset.controller.stored import StoredSet
from nodepoolset.rollout.state import Note

log = structlog.get_logger()


async def announce(api: Api, subject: StoredSet, notes: Sequence[Note]) -> None:
    for note in notes:
        say = log.warning if note.warning else log.info
        say(note.message, reason=note.reason, pool=note.pool)
    about = {"apiVersion": names.API_VERSION, "kind": names.KIND, "uid": subject.uid}
    about |= {"namespace": subject.namespace, "name": subject.name}
    for note in notes:
        try:
            await record(api, about, note.reason, note.message, warning=note.warning)
        except ApiError as error:
            log.debug("An Event was not recorded", cause=error.message)
