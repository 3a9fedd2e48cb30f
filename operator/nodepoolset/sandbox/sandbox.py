"""Starts and stops a sandbox: the control plane, the CRDs, the fake cloud and the operator."""

import json
import os
import subprocess
import sys
import sysconfig
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from nodepoolset.api import names, quota
from nodepoolset.api.resource import definition
from nodepoolset.backends.fake import resources
from nodepoolset.errors import UserError
from nodepoolset.sandbox import binaries
from nodepoolset.sandbox.control_plane import ControlPlane
from nodepoolset.sandbox.credentials import Credentials
from nodepoolset.sandbox.processes import Processes

_LOG_LEVEL = "NODEPOOLSET_LOG_LEVEL"
_LOOPBACK = ("127.0.0.1", "[::1]", "localhost")
_DEFAULT_CLOUD = {
    "apiVersion": names.API_VERSION,
    "kind": "FakeCloud",
    "metadata": {"name": "default"},
}


class Sandbox:
    """A context manager. A sandbox that is restarted in the same folder keeps its objects."""

    def __init__(
        self, directory: Path, *, operator: bool = True, bare: bool = False, heartbeat: int = 10
    ) -> None:
        """`bare` runs only the control plane. `heartbeat` is the nodes' Lease period in seconds."""
        self.directory = directory.absolute()
        self.kubeconfig = self.directory / "kubeconfig"
        self.bin = self.directory / "bin"
        self.logs = self.directory / "logs"
        self.processes = Processes(self.logs)
        self._state = self.directory / "sandbox-state"
        self._bare = bare
        self._heartbeat = heartbeat
        self._services = {} if bare else {"fake-cloud": ["fake-cloud", f"--heartbeat={heartbeat}"]}
        if operator and not bare:
            hosts = [f"--outbound-host={host}" for host in _LOOPBACK]
            self._services["operator"] = ["run", "--backend=*", *hosts]

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            self._claim_directory(undo)
            undo.callback(self.processes.stop_all)
            undo.callback(self.kubeconfig.unlink, missing_ok=True)
            self._start()
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def wait(self) -> None:
        """Blocks for as long as every process runs."""
        while True:
            self.processes.check()
            time.sleep(0.5)

    def start_service(
        self, name: str, *arguments: str, kubeconfig: Path | None = None
    ) -> subprocess.Popen[bytes]:
        """Runs one of our own commands against the sandbox, by default as its admin."""
        flag = f"--kubeconfig={kubeconfig or self._plane.kubeconfig}"
        command = [sys.executable, "-P", "-m", "nodepoolset", *arguments, flag]
        self.processes.log_of(name).unlink(missing_ok=True)
        # wait_for_service needs the "is running" line, which is logged at info.
        level = "debug" if os.environ.get(_LOG_LEVEL) == "debug" else "info"
        return self.processes.start(name, command, **{_LOG_LEVEL: level})

    def wait_for_service(self, name: str) -> None:
        log = self.processes.log_of(name)
        self.processes.wait_for(f"the {name}", lambda: b"is running" in log.read_bytes())

    def start_server(self, name: str) -> None:
        self.processes.start(name, self._plane.commands[name])

    def kubectl(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        flags = [f"--kubeconfig={self._plane.kubeconfig}", f"--cache-dir={self._state / 'kubectl'}"]
        command = [str(self._programs / "kubectl"), *flags, *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)

    def wait_for_api(self) -> None:
        self._wait_for_kubectl("the API server", "get", "--raw=/readyz")

    def _claim_directory(self, undo: ExitStack) -> None:
        taken = [*self.directory.glob("kubeconfig"), *self.bin.glob("*"), *self.logs.glob("*")]
        if taken and not self._state.exists():
            raise UserError(
                f"--dir: {taken[0]} does not belong to a sandbox. Choose another folder."
            )
        try:
            for folder in (self.bin, self.logs):
                folder.mkdir(parents=True, exist_ok=True)
            self._state.mkdir(mode=0o700, exist_ok=True)
            undo.enter_context(FileLock(self._state / "lock", blocking=False))
        except Timeout as error:
            raise UserError(
                f"--dir: a sandbox is running in {self.directory}. Choose another folder."
            ) from error
        except OSError as error:
            raise UserError(f"--dir: cannot use {error.filename}: {error.strerror}.") from error
        self.kubeconfig.unlink(missing_ok=True)

    def _start(self) -> None:
        self._programs = binaries.fetch()
        links = {name: self._programs / name for name in ("kubectl", "helm")}
        scripts = Path(sysconfig.get_path("scripts"))
        links |= {name: scripts / name for name in ("kubectl-nps", "kubectl_complete-nps")}
        for name, program in links.items():
            if (self.bin / name).is_symlink():
                (self.bin / name).unlink()
            if not (self.bin / name).exists():
                (self.bin / name).symlink_to(program)
        credentials = Credentials(self._state)
        self._plane = ControlPlane(self._programs, self._state, credentials, self._heartbeat)
        credentials.write_kubeconfig(self._plane.kubeconfig, self._plane.url)

        self.start_server("etcd")
        self.start_server("kube-apiserver")
        self.wait_for_api()
        if not self._bare:
            self._apply("the CRDs", definition(), quota.definition(), *resources.definitions())
            self._apply("the default FakeCloud", _DEFAULT_CLOUD)
        self.start_server("kube-controller-manager")
        self.start_server("kube-scheduler")
        for name, command in self._services.items():
            self.start_service(name, *command)
        self._wait_for_kubectl("the controllers", "get", "serviceaccount", "default")
        for name in self._services:
            self.wait_for_service(name)
        credentials.write_kubeconfig(self.kubeconfig, self._plane.url)

    def _apply(self, what: str, *items: object) -> None:
        manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        arguments = ("apply", "--server-side", "--field-manager=sandbox", "--validate=false", "-f-")
        self._wait_for_kubectl(what, *arguments, stdin=manifest)

    def _wait_for_kubectl(self, what: str, *arguments: str, stdin: str = "") -> None:
        def succeeds() -> bool:
            result = self.kubectl(*arguments, stdin=stdin)
            self.processes.log_of("kubectl").write_text(result.stderr, encoding="utf-8")
            return result.returncode == 0

        self.processes.wait_for(what, succeeds)
