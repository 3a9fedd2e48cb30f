"""The command that prints the CRDs, and keeps crds/ current."""

from pathlib import Path

import yaml

from nodepoolset.api import quota
from nodepoolset.api.resource import definition
from nodepoolset.backends.fake import resources
from nodepoolset.errors import UserError

_HEADER = "# Generated from the pydantic models by `make crds`. Do not edit.\n"


def crd_files(*, fake_cloud: bool) -> dict[str, str]:
    by_folder = {
        "": [definition(), quota.definition()],
        "fake/": resources.definitions() if fake_cloud else [],
    }
    return {
        f"{folder}{crd['spec']['names']['plural']}.yaml": _HEADER
        + yaml.safe_dump(crd, sort_keys=False, width=100)
        for folder, crds in by_folder.items()
        for crd in crds
    }


def emit_crds(directory: Path | None, *, fake_cloud: bool) -> None:
    files = crd_files(fake_cloud=fake_cloud)
    if directory is None:
        print("---\n".join(files.values()), end="")
        return
    try:
        for name, text in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise UserError(f"--dir: cannot write {error.filename}: {error.strerror}.") from error
