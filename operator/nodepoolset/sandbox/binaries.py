"""Fetches the control plane from conda-forge, once, into the user's cache folder."""

import asyncio
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler
from filelock import FileLock
from platformdirs import user_cache_path

from nodepoolset.errors import UserError

KUBERNETES = "1.34"
_PACKAGES = [
    f"kubernetes-server {KUBERNETES}.*",
    f"kubernetes-client {KUBERNETES}.*",
    "etcd >=3.4.16,<3.7",
    "kubernetes-helm 4.*",
]


def fetch(name: str = f"kubernetes-{KUBERNETES}", packages: Sequence[str] = _PACKAGES) -> Path:
    """Returns the folder that holds the programs."""
    if sys.platform != "linux":
        raise UserError("The sandbox runs only on Linux, where conda-forge has the API server.")
    cache = user_cache_path("nodepoolset")
    prefix = cache / name
    complete = prefix / "complete"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "fetch.lock"):
            if not complete.exists():
                print(f"Fetching {name} into {cache}, once.", file=sys.stderr)
                asyncio.run(_install(packages, prefix, cache / "downloads"))
                complete.touch()
    except OSError as error:
        raise UserError(
            f"Cannot write to {cache}: {error.strerror}. Set XDG_CACHE_HOME."
        ) from error
    return prefix / "bin"


async def _install(packages: Sequence[str], prefix: Path, downloads: Path) -> None:
    try:
        records = await rattler.solve(
            ["conda-forge"],
            list(packages),
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=True)
    except Exception as error:  # rattler's errors share no base class
        raise UserError(
            f"Cannot fetch {prefix.name} from conda-forge: {error}. Check the network."
        ) from error
    shutil.rmtree(downloads)
