"""The sets and quotas in the files and folders that a command is given."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from nodepoolset.api import names
from nodepoolset.errors import UserError
from nodepoolset.manifests.checks import Checked, CheckedQuota, check, check_quota, own_namespace
from nodepoolset.manifests.files import (
    EXTENSIONS,
    files_at,
    is_folder,
    name_of,
    read_documents,
    without_blanks,
)
from nodepoolset.rollout.model.text import listed
from nodepoolset.rollout.validation import cycle_in_words, cycles_in


@dataclass(frozen=True, slots=True, kw_only=True)
class Bundle:
    sets: list[tuple[str, Checked]]
    """Each with its file, in the order in which kubectl would apply them."""
    quotas: list[tuple[str, CheckedQuota]]
    of_many_files: bool

    def mistakes(self) -> list[str]:
        found: list[tuple[str, Checked | CheckedQuota]] = [*self.sets, *self.quotas]
        return [
            f"{name_of(file)}: " * self.of_many_files + f"{each.name}: {mistake}"
            for file, each in found
            for mistake in each.mistakes
        ]

    def with_cycles(self) -> Self:
        """Adds a mistake to each set of a cycle. The sets that name no namespace share one."""
        after, places = dict[str, list[str]](), dict[str, int]()
        for place, (_, checked) in enumerate(self.sets):
            if resource := checked.resource:
                namespace = own_namespace(resource)
                key = f"{namespace}/{resource.metadata.name}"
                after[key] = [each.key_from(namespace) for each in resource.spec.after or ()]
                places[key] = place
        found = defaultdict[int, list[str]](list)
        for cycle in cycles_in(after):
            words = cycle_in_words([key.removeprefix("/") for key in cycle])
            for key, leader in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
                found[places[key]].append(f"spec.after[{after[key].index(leader)}]: {words}")
        sets = [
            (file, Checked(each.name, None, found[place]) if place in found else each)
            for place, (file, each) in enumerate(self.sets)
        ]
        return replace(self, sets=sets)


def read_bundle(locations: Sequence[str], *, recursive: bool = False) -> Bundle:
    """Documents of other kinds are ignored."""
    files = dict.fromkeys(f for each in locations for f in files_at(each, recursive=recursive))
    ours = [
        (file, each)
        for file in files
        for document in without_blanks(read_documents(file, _ours_in))
        for each in _ours_in(document)
    ]
    if not ours:
        raise _nothing_in(locations, recursive=recursive)
    return Bundle(
        sets=[(file, check(each)) for file, each in ours if not _is_quota(each)],
        quotas=[(file, check_quota(each)) for file, each in ours if _is_quota(each)],
        of_many_files=len(files) > 1 or files.keys() != set(locations),
    )


def _ours_in(document: dict[str, Any]) -> list[dict[str, Any]]:
    kind, items = str(document.get("kind")), document.get("items")
    if kind.endswith("List") and isinstance(items, list):
        return [each for item in items if isinstance(item, dict) for each in _ours_in(item)]
    misnamed = document.get("apiVersion") == names.API_VERSION and "Fake" not in kind
    return [document] if kind in (names.KIND, names.QUOTA_KIND) or misnamed else []


def _is_quota(document: dict[str, Any]) -> bool:
    """A misspelled kind is checked as the one that was meant."""
    return "quota" in str(document.get("kind")).lower()


def _nothing_in(locations: Sequence[str], *, recursive: bool) -> UserError:
    holds = "it holds" if len(locations) == 1 else "they hold"
    message = (
        f"{listed([name_of(each) for each in locations])}: {holds} no document with kind: "
        f"{names.KIND} or {names.QUOTA_KIND}."
    )
    if any(map(is_folder, locations)):
        message += f" In a folder, only the files that end in {', '.join(EXTENSIONS)} are read."
        message += "" if recursive else " Add -R to read the folders inside it."
    return UserError(message)
