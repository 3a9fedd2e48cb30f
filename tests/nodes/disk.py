"""Builds the guests' disk in steps. Each step is cached until what it is made from changes."""

import hashlib
import inspect
import shutil
import sys
from contextlib import closing
from pathlib import Path

from platformdirs import user_cache_path

from nodepoolset.sandbox import binaries
from nodepoolset.sandbox.processes import Processes
from tests.nodes import qemu
from tests.support import image
from tests.support.image import SOURCE, output

CACHE = user_cache_path("nodepoolset") / "node-test"
BUSYBOX = "localhost/busybox:latest"
_KUBELET = f"kubernetes-node {binaries.KUBERNETES}.*"
_FILES = Path(__file__).with_name("guest")
_IN_THE_IMAGE = ("Dockerfile", "pyproject.toml", "requirements.lock", "operator")


class Disk:
    def __init__(self):
        debian = _cached(_debian) / "root"
        [self.kernel] = debian.glob("boot/vmlinuz-*")
        self.busybox = debian / "bin/busybox"
        self.accelerator = qemu.accelerator(self.kernel)
        programs = binaries.fetch(f"kubelet-{binaries.KUBERNETES}", [_KUBELET])
        system = _cached(_system, debian, programs / "kubelet", reads=[_FILES])
        ours = _cached(_our_image, _cached(_base_image), reads=[SOURCE / p for p in _IN_THE_IMAGE])
        archives = [_cached(_busybox_image, self.busybox) / "image.tar", ours / "image.tar"]
        self._file = _cached(_with_images, system, self.kernel, self.accelerator, archives) / "disk"

    def copy_to(self, file):
        """Returns QEMU's options for the copy, which holds only what the guest changes."""
        return _overlay(self._file, "qcow2", file)


def _cached(step, *arguments, reads=()):
    digest = hashlib.sha256(f"{inspect.getsource(step)}{arguments}".encode())
    for file in sorted(file for path in reads for file in (path, *path.rglob("*"))):
        if file.is_file() and file.suffix != ".pyc":
            digest.update(file.name.encode() + file.read_bytes())
    name = step.__name__.strip("_")
    folder = CACHE / f"{name}-{digest.hexdigest()[:12]}"
    if not (folder / "complete").exists():
        print(f"Building {folder}.", file=sys.stderr)
        for outdated in CACHE.glob(f"{name}-*"):
            shutil.rmtree(outdated)
        folder.mkdir(parents=True)
        step(folder, *arguments)
        (folder / "complete").touch()
    return folder


def _debian(folder):
    system = ["linux-image-cloud-amd64", "systemd-sysv", "dbus", "iproute2", "iptables"]
    containers = ["containerd", "containernetworking-plugins", "busybox-static"]
    image.debootstrap(folder / "root", *system, *containers)


def _system(folder, debian, kubelet):
    root = folder / "root"
    output("cp", "--archive", debian, root)
    shutil.copytree(_FILES, root, dirs_exist_ok=True)
    shutil.copy(kubelet, root / "usr/local/bin")
    # debootstrap copies these from the host.
    (root / "etc/hostname").unlink()
    (root / "etc/resolv.conf").write_text("")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    unused = "systemd-udevd systemd-udev-trigger serial-getty@ getty@ getty-static e2scrub_reap"
    script = f"""
        systemctl enable kubelet commands
        systemctl mask {unused} timers.target
        offer-update 0
        apt-get update
        apt-get install patch-level
        apt-get clean
    """
    output(
        "env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "chroot", root, "sh", "-ec", script
    )
    output("mke2fs", "-q", "-t", "ext4", "-d", root, folder / "disk", "6G")
    shutil.rmtree(root)


def _base_image(folder):
    buildah = image.buildah_in(folder)
    _export(buildah, image.build_base(buildah), folder)


def _our_image(folder, base):
    buildah = image.buildah_in(folder)
    output(*buildah, "pull", f"docker-archive:{base / 'image.tar'}")
    _export(buildah, image.build(buildah, "localhost/base"), folder)


def _busybox_image(folder, busybox):
    """Its own command makes it the pause image too."""
    buildah = image.buildah_in(folder)
    container = output(*buildah, "from", "scratch")
    output(*buildah, "copy", container, busybox, "/bin/busybox")
    output(*buildah, "run", container, "/bin/busybox", "--install", "-s", "/bin")
    pause = "sh -c 'trap exit TERM; sleep 9999d & wait'"
    output(*buildah, "config", "--env=PATH=/bin:/usr/bin:/usr/sbin", f"--cmd={pause}", container)
    output(*buildah, "commit", container, BUSYBOX)
    _export(buildah, BUSYBOX, folder)


def _export(buildah, name, folder):
    output(*buildah, "push", name, f"docker-archive:{folder / 'image.tar'}:{name}")
    shutil.rmtree(folder / "store")


def _with_images(folder, system, kernel, accelerator, archives):
    """containerd runs only in guests, so one guest imports the images for all."""
    options = [*accelerator, *_overlay(system / "disk", "raw", folder / "disk")]
    for archive in archives:
        options += qemu.second_disk(archive)
    with closing(qemu.Guest("importer", Processes(folder), kernel, options)) as guest:
        guest.wait_for_boot()
        guest.run("modprobe virtio_blk && systemctl start containerd")
        guest.run("for disk in /dev/vd?; do ctr -n k8s.io images import $disk || exit; done")
        guest.run("systemctl stop containerd && : >/etc/machine-id && sync")


def _overlay(base, base_format, file):
    output("qemu-img", "create", "-f", "qcow2", "-F", base_format, "-b", base, file)
    return qemu.root_disk(file)
