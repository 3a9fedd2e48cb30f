"""The chart on a sandbox. No container runs there, so its pods are played by processes."""

import json
import subprocess
from pathlib import Path

import yaml

from nodepoolset.sandbox import binaries

CHART = Path(__file__).parents[2] / "deploy"


def helm(*arguments, values=None):
    command = [binaries.fetch() / "helm", *arguments]
    command += ["--values=-"] if values else []
    return subprocess.run(
        command, input=json.dumps(values), capture_output=True, text=True, check=False
    )


def with_token(kubeconfig, token):
    config = yaml.safe_load(kubeconfig)
    config["users"][0]["user"] = {"token": token}
    return yaml.safe_dump(config)


class Release:
    def __init__(self, sandbox, namespace, name="nodepoolset"):
        """`name` must start with nodepoolset, so that it is also the Deployment's."""
        self.sandbox, self.namespace, self.name = sandbox, namespace, name
        self.running = set()

    def helm(self, verb, *arguments, chart=CHART, **values):
        chart = [] if verb == "uninstall" else [chart]
        where = ["--namespace", self.namespace, "--kubeconfig", self.sandbox.kubeconfig]
        result = helm(verb, self.name, *chart, *where, *arguments, values=values)
        assert result.returncode == 0, result.stderr
        return result

    def get(self, *what):
        return json.loads(self.sandbox.kubectl("-n", self.namespace, "get", *what, "-ojson").stdout)

    def pod_spec(self, deployment=None):
        return self.get("deployment", deployment or self.name)["spec"]["template"]["spec"]

    def token(self, account):
        return self.sandbox.kubectl("-n", self.namespace, "create", "token", account).stdout.strip()

    def start(self, name, deployment=None):
        """With the Deployment's arguments, and no credential but its ServiceAccount's token."""
        spec, kubeconfig = self.pod_spec(deployment), self.sandbox.directory / f"{name}.kubeconfig"
        token = self.token(spec["serviceAccountName"])
        kubeconfig.write_text(with_token(self.sandbox.kubeconfig.read_text(), token))
        arguments = on_loopback(spec["containers"][0]["args"])
        self.sandbox.start_service(name, *arguments, kubeconfig=kubeconfig)
        self.running.add(name)
        self.sandbox.wait_for_service(name)

    def stop(self, name):
        self.running.remove(name)
        assert self.sandbox.processes.stop(name) == 0
        log = self.sandbox.processes.log_of(name).read_text()
        assert "forbidden" not in log
        assert '"exception"' not in log
        return log


def on_loopback(arguments):
    return ["--listen=127.0.0.1:0" if each.startswith("--listen") else each for each in arguments]
