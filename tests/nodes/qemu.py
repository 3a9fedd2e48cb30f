"""One QEMU guest, whose network reaches nothing but the sandbox's API server."""

import shlex
import socket
import subprocess
from contextlib import suppress

from nodepoolset.sandbox.credentials import SERVICE_IP

PROGRAM = "qemu-system-x86_64"
KVM = ["-accel", "kvm", "-cpu", "host"]
EMULATION = ["-accel", "tcg,tb-size=256", "-cpu", "qemu64"]
_MACHINE = [PROGRAM, "-nodefaults", "-display", "none", "-m", "1536", "-serial", "stdio"]
_KERNEL = "console=ttyS0 panic=-1 mitigations=off norandmaps tsc=reliable"
_GREETING = "serving commands\n"
PATIENCE = 900


def accelerator(kernel):
    """KVM, if the kernel boots on it. In some VMs /dev/kvm opens, but runs no ordinary kernel."""
    command = [*_MACHINE, *KVM, "-no-reboot", "-kernel", kernel, "-append", _KERNEL]
    with suppress(subprocess.TimeoutExpired):
        boot = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
        if b"Unable to mount root fs" in boot.stdout:
            return KVM
    return EMULATION


def root_disk(file):
    """NVMe is built into Debian's cloud kernel, so it boots with no initramfs."""
    backend = f"if=none,id=root,format=qcow2,cache=unsafe,file={_escaped(file)}"
    return ["-drive", backend, "-device", "nvme,drive=root,serial=root"]


def second_disk(file):
    return ["-drive", f"if=virtio,format=raw,readonly=on,file={_escaped(file)}"]


def joining(kubeconfig, port, busybox):
    """Pods find the API server at its Service's address, as they would through kube-proxy."""
    relay = _escaped(f"{shlex.quote(str(busybox))} nc 127.0.0.1 {port}")
    network = (
        f"user,restrict=on,ipv6=off,net=10.96.0.0/24,guestfwd=tcp:{SERVICE_IP}:443-cmd:{relay}"
    )
    return [
        *("-netdev", f"{network},id=net", "-device", "virtio-net-pci,netdev=net,romfile="),
        *("-fw_cfg", f"name=opt/kubeconfig,file={_escaped(kubeconfig)}"),
    ]


def _escaped(value):
    return str(value).replace(",", ",,")


class Guest:
    def __init__(self, name, processes, kernel, options):
        self.name, self._processes = name, processes
        self._port = processes.log_of(name).with_suffix(".socket")
        line = f"{_KERNEL} quiet root=/dev/nvme0n1 rootwait rw systemd.hostname={name}"
        serial = ["-serial", f"unix:{_escaped(self._port)},server=on"]
        processes.start(name, [*_MACHINE, *serial, "-kernel", kernel, "-append", line, *options])
        self._serial = socket.socket(socket.AF_UNIX)
        processes.wait_for(name, lambda: self._serial.connect_ex(str(self._port)) == 0)
        self._serial.settimeout(PATIENCE)

    def wait_for_boot(self):
        self._read(until=lambda said: said.endswith(_GREETING))

    def attempt(self, command):
        """Runs a shell command as root, without Kubernetes. Returns its exit code and output."""
        self._serial.sendall(f"{command}\n".encode())
        said, code, _ = self._read(until=lambda said: said.count("\0") == 2).split("\0")
        return int(code), said.rpartition(_GREETING)[2].strip()

    def run(self, command):
        code, said = self.attempt(command)
        assert code == 0, f"{self.name}: {command}: {said}"
        return said

    def close(self):
        self._serial.close()
        self._processes.stop(self.name)

    def _read(self, until):
        said = ""
        while not until(said):
            received = self._serial.recv(65536)
            assert received, f"{self.name} has ended. See {self._processes.log_of(self.name)}."
            said += received.decode(errors="replace")
        return said
