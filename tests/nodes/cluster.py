"""Guests that have joined a sandbox, and what a user does and sees there."""

import json
from contextlib import closing
from urllib.parse import urlsplit

import yaml

from nodepoolset.sandbox.credentials import SERVICE_IP
from tests.nodes import qemu
from tests.support.client import Client
from tests.support.release import with_token
from tests.support.witness import is_ready, label

NODES = ("node-1", "node-2")


class Cluster:
    def __init__(self, sandbox, disk, stack):
        """`stack` is the ExitStack that stops the guests."""
        self.sandbox = sandbox
        self.client = stack.enter_context(closing(Client(sandbox.kubeconfig)))
        options = [*disk.accelerator, *self._let_kubelets_in(disk.busybox)]
        self.guests = {}
        for name in NODES:
            root = disk.copy_to(sandbox.directory / f"{name}.qcow2")
            guest = qemu.Guest(name, sandbox.processes, disk.kernel, [*options, *root])
            self.guests[name] = stack.enter_context(closing(guest))
        for guest in self.guests.values():
            guest.wait_for_boot()
        self.wait_until(lambda: sum(map(is_ready, self.nodes.values())) == len(NODES))

    def _let_kubelets_in(self, busybox):
        self.kubectl("create", "serviceaccount", "kubelet")
        binding = ["--clusterrole=system:node", "--serviceaccount=default:kubelet"]
        self.kubectl("create", "clusterrolebinding", "kubelet", *binding)
        token = self.kubectl("create", "token", "kubelet", "--duration=24h")
        config = yaml.safe_load(with_token(self.sandbox.kubeconfig.read_text(), token))
        cluster = config["clusters"][0]["cluster"]
        port = urlsplit(cluster["server"]).port
        cluster["server"] = f"https://{SERVICE_IP}"
        file = self.sandbox.directory / "kubelet.kubeconfig"
        file.write_text(yaml.safe_dump(config))
        return qemu.joining(file, port, busybox)

    def kubectl(self, *arguments, stdin=""):
        result = self.sandbox.kubectl(*arguments, stdin=stdin)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def apply(self, *manifests):
        self.kubectl("apply", "-f-", stdin=yaml.safe_dump_all(manifests))

    def wait_until(self, condition):
        with self.client.changed:
            result = self.client.changed.wait_for(condition, qemu.PATIENCE)
        assert result, self.kubectl("get", "nodes,pods,jobs,events", "-A") + json.dumps(
            self.client.now["sets"], indent=1
        )
        return result

    def on_each(self, command):
        return {name: guest.run(command) for name, guest in self.guests.items()}

    @property
    def nodes(self):
        return self.client.now["nodes"]

    def pods(self, key, value):
        return [pod for pod in self.client.now["pods"].values() if label(pod, key) == value]
