"""Builds the Dockerfile with no engine and no registry, on a base that debootstrap makes."""

import os
import shutil
import ssl
import subprocess

import pytest

from tests.support.release import CHART

SOURCE = CHART.parent
# In namespaces of its own, a command can leave no mount or process behind, however we end.
_CONTAINED = ["setpriv", "--pdeathsig=KILL", "unshare", "--pid", "--kill-child", "--mount-proc"]


def require(packages):
    """Takes the Debian package of each program that is needed."""
    packages = packages | {"buildah": "buildah", "debootstrap": "debootstrap"}
    packages |= {"setpriv": "util-linux", "unshare": "util-linux"}
    if os.geteuid():
        pytest.exit("debootstrap needs root. Run this with sudo.")
    if missing := {
        program: name for program, name in packages.items() if not shutil.which(program)
    }:
        names = " ".join(sorted(set(missing.values())))
        pytest.exit(
            f"Cannot find {', '.join(missing)}. On Debian or Ubuntu: apt-get install {names}"
        )
    if refusal := subprocess.run([*_CONTAINED, "true"], capture_output=True, text=True).stderr:
        pytest.exit(f"{refusal.strip()}. Run this outside a container, or in a privileged one.")


def output(*command):
    result = subprocess.run([*_CONTAINED, *command], capture_output=True, text=True)
    if result.returncode:
        said = result.stdout[-2000:] + result.stderr[-2000:]
        pytest.fail(f"{' '.join(map(str, command))} failed:\n{said}", pytrace=False)
    return result.stdout.strip()


def debootstrap(root, *packages):
    output("debootstrap", "--variant=minbase", f"--include={','.join(packages)}", "bookworm", root)


def buildah_in(folder):
    store = [f"--root={folder / 'store'}", f"--runroot={folder / 'run'}", "--storage-driver=vfs"]
    return ["env", "BUILDAH_ISOLATION=chroot", f"TMPDIR={folder}", "buildah", *store]


def build_base(buildah):
    container = output(*buildah, "from", "scratch")
    debootstrap(output(*buildah, "mount", container), "python3-venv")
    output(*buildah, "run", container, "apt-get", "clean")
    output(*buildah, "commit", "--quiet", "--rm", container, "localhost/base")
    return "localhost/base"


def build(buildah, base):
    # pip trusts what the host trusts, which matters behind a proxy.
    trusted = f"{ssl.get_default_verify_paths().cafile}:/etc/ssl/certs/ca-certificates.crt:ro"
    options = [f"--build-arg=BASE_IMAGE={base}", "--pull-never", f"--volume={trusted}"]
    output(*buildah, "build", *options, "--tag=localhost/nodepoolset", SOURCE)
    return "localhost/nodepoolset"
