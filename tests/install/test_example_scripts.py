"""The scripts of the examples for real nodes, with stubs for the commands that change one."""

import hashlib
import shutil
import subprocess

import pytest
import yaml

from tests.support.release import CHART

STUBS = ("dpkg", "apt-get", "systemctl", "curl")
TOOLS = ("chmod", "expr", "grep", "mktemp", "mv", "rm", "sha256sum")


def run(folder, example, version="", **stubs):
    """Returns the exit code and the calls of the stubs. PATH holds only them and TOOLS."""
    documents = yaml.safe_load_all((CHART.parent / f"examples/in-place/{example}.yaml").read_text())
    [cron_job] = (each for each in documents if each["kind"] == "CronJob")
    [container] = cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    (bin_ := folder / "bin").mkdir()
    (calls := folder / "calls").touch()
    for tool in TOOLS:
        (bin_ / tool).symlink_to(shutil.which(tool))
    for name, body in (dict.fromkeys(STUBS, "") | {"uname": "echo x86_64"} | stubs).items():
        (bin_ / name).write_text(f'#!/bin/sh\necho "{name} $*" >>"{calls}"\n{body}\n')
        (bin_ / name).chmod(0o755)
    script = container["args"][0].replace("/usr/local/bin", str(folder))
    shell, env = container["command"][2:], {"PATH": str(bin_), "VERSION": version}
    result = subprocess.run([*shell, script], env=env, cwd=folder, check=False)
    return result.returncode, calls.read_text().splitlines()


@pytest.mark.parametrize("failing", ["--pending", "update", "upgrade", None])
def test_a_node_reboots_only_if_it_was_patched(tmp_path, failing):
    stub = f'case "$*" in *" {failing}") exit 100 ;; esac'
    code, calls = run(tmp_path, "os-patch", **{"dpkg": stub, "apt-get": stub})
    assert (code, "systemctl reboot" in calls) == ((100, False) if failing else (0, True))


@pytest.mark.parametrize(
    ("version", "content", "installed"),
    [
        ("v1.34.3+k3s1", "new", True),
        ("v1.34.3+k3s1", "damaged", False),
        ("v1.34.3+k3s1/../x", "new", False),
        ("1.34", "new", False),
    ],
)
def test_k3s_restarts_only_with_a_verified_binary(tmp_path, version, content, installed):
    sums = f"{hashlib.sha256(b'new').hexdigest()}  k3s\n{'0' * 64}  k3s-airgap-images-amd64.tar"
    curl = f'printf {content} >k3s; echo "{sums}" >sha256sum-amd64.txt'
    code, calls = run(tmp_path, "k3s-upgrade", version, curl=curl)
    done = (code == 0, "systemctl restart k3s" in calls, (tmp_path / "k3s").exists())
    assert done == (installed,) * 3
    assert list(tmp_path.glob(".k3s-*")) == []
