"""A set's history entries, stored as one ControllerRevision each."""

from http import HTTPStatus

from pydantic import ValidationError

from nodepoolset.api import names
from nodepoolset.api.history import Entry, Progress
from nodepoolset.api.resource import Metadata
from nodepoolset.cluster.api import Api, Json, path, tolerating

# The API server lets nobody change `data`.
PROGRESS_ANNOTATION = f"{names.GROUP}/progress"


async def list_entries(api: Api, owner: Metadata) -> dict[int, Entry]:
    """Leaves out the objects that cannot be parsed."""
    items = await api.items(_path(owner), labelSelector=f"{names.SET_UID_LABEL}={owner.uid}")
    return {entry.number: entry for item in items if (entry := _entry_in(item, owner))}


async def write_entry(api: Api, owner: Metadata, entry: Entry) -> Entry:
    """Creates the entry, or else replaces its progress. Returns what is stored."""
    at = _path(owner, entry.number)
    metadata = {
        "labels": {names.SET_LABEL: owner.name, names.SET_UID_LABEL: owner.uid},
        "annotations": {PROGRESS_ANNOTATION: entry.progress.model_dump_json(exclude_none=True)},
    }
    with tolerating(HTTPStatus.NOT_FOUND):
        if stored := _entry_in(await api.merge(at, {"metadata": metadata}), owner):
            return stored
        await api.delete(at)  # an object that cannot be parsed would hold the number for ever
    reference = {"apiVersion": names.API_VERSION, "kind": names.KIND, "controller": True}
    owned = {
        "name": _name(owner, entry.number),
        "ownerReferences": [reference | {"name": owner.name, "uid": owner.uid}],
    }
    body = {
        "apiVersion": "apps/v1",
        "kind": "ControllerRevision",
        "metadata": metadata | owned,
        "revision": entry.number,
        "data": entry.model_dump(mode="json", exclude_none=True, exclude={"progress"}),
    }
    # The server compares `data` byte by byte, and a patch encodes it again. An apply stores it in
    # the server's own encoding. After a POST, patches would be refused as changes of `data`.
    return _entry_in(await api.apply(at, body), owner) or entry


async def delete_entry(api: Api, owner: Metadata, number: int) -> None:
    await api.delete(_path(owner, number))


def _name(owner: Metadata, number: int) -> str:
    return f"{owner.name}-{owner.uid}-{number}"


def _path(owner: Metadata, number: int | None = None) -> str:
    name = "" if number is None else _name(owner, number)
    return path("apis/apps/v1", "controllerrevisions", name, namespace=owner.namespace)


def _entry_in(item: Json, owner: Metadata) -> Entry | None:
    meta = item["metadata"]
    try:
        entry = Entry.model_validate(item.get("data"))
        progress = Progress.model_validate_json(
            meta.get("annotations", {}).get(PROGRESS_ANNOTATION, "{}")
        )
    except ValidationError:
        return None
    is_a_copy = meta["name"] != _name(owner, entry.number)
    return None if is_a_copy else entry.model_copy(update={"progress": progress})
