"""The commands as users run them, each in a process of its own."""

import os
import select
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.program import ROOT, nps

PROGRAM = Path(sys.executable).with_name("nodepoolset")


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def processes_naming(folder):
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if os.fsencode(folder) in (entry / "cmdline").read_bytes():
                found.append(entry.name)
        except OSError:
            continue  # it ended meanwhile
    return found


def start_sandbox(folder):
    command = [PROGRAM, "sandbox", "--dir", folder]
    quiet = os.environ | {"NODEPOOLSET_LOG_LEVEL": "error"}
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=quiet)
    assert "ready" in process.stdout.readline()
    return process


@pytest.mark.long
def test_a_sandbox_serves_until_it_is_stopped_and_leaves_no_process(tmp_path):
    kubectl = [tmp_path / "bin/kubectl", "--kubeconfig", tmp_path / "kubeconfig"]
    kubectl += ["--cache-dir", tmp_path / "cache"]
    with start_sandbox(tmp_path) as sandbox:
        try:
            assert run(*kubectl, "apply", "-f", ROOT / "examples/sequential.yaml").returncode == 0
            ready = run(*kubectl, "wait", "--for=condition=Ready", "nps/prod", "--timeout=2m")
            assert ready.returncode == 0
            assert run(*kubectl, "auth", "can-i", "get", "nodes", "--as=nobody").stdout == "no\n"
            assert run(tmp_path / "bin/helm", "version").returncode == 0
            assert "a sandbox is running" in run(PROGRAM, "sandbox", "--dir", tmp_path).stderr
            assert len(processes_naming(tmp_path)) == 7
        finally:
            sandbox.terminate()
        assert sandbox.wait() == 0
    assert processes_naming(tmp_path) == []
    assert not (tmp_path / "kubeconfig").exists()

    with start_sandbox(tmp_path) as sandbox:
        children = [os.pidfd_open(int(pid)) for pid in processes_naming(tmp_path)]
        nodes = run(*kubectl, "get", "nodes", "-oname").stdout.split()
        sandbox.send_signal(signal.SIGKILL)
    for child in children:
        assert select.select([child], [], [], 60)[0]
    assert len(nodes) == 7


@pytest.mark.parametrize("name", ["kubeconfig", "bin/kubectl", "logs/operator.log"])
def test_a_file_that_is_not_a_sandbox_s_is_kept(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    result = nps("sandbox", "--dir", tmp_path)
    assert (result.returncode, (tmp_path / name).read_text()) == (1, "mine")
    assert "Choose another folder" in result.stderr


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    assert nps("crds", "--dir", tmp_path / "file/crds").stderr.startswith("Error: --dir")


def test_namespaces_before_the_command_count_too():
    assert (
        "'A' is not a name"
        in nps("-n", "A", "-n", "b", "run", "-n", "c", "--kubeconfig=absent").stderr
    )


@pytest.mark.parametrize("command", ["run", "fake-cloud"])
@pytest.mark.parametrize("content", [None, "", "token: [s3cret", "- s3cret", "current-context: x"])
def test_a_bad_kubeconfig_is_named_without_its_content(tmp_path, command, content):
    kubeconfig = tmp_path / "config"
    if content is not None:
        kubeconfig.write_text(content)
    result = nps(command, "--kubeconfig", kubeconfig)
    assert result.returncode == 1
    assert result.stderr.startswith(f"Error: Cannot use the kubeconfig {kubeconfig}")
    assert "s3cret" not in result.stderr


def test_a_bad_setting_is_named():
    result = nps("run", "--kubeconfig=absent", NODEPOOLSET_LOG_LEVEL="loud")
    assert result.stderr.startswith("Error: NODEPOOLSET_LOG_LEVEL: Input should be 'debug'")


def test_a_missing_extra_is_named():
    script = "import sys; sys.modules['rattler'] = None; import nodepoolset.__main__"
    result = run(sys.executable, "-c", script, "demo")
    assert result.returncode == 1
    assert "nodepoolset[sandbox]" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.long
def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *offline, "--wheel-dir", tmp_path, ROOT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    target = ["--python", tmp_path / "env/bin/python"]
    subprocess.run([*pip, *target, "install", *offline, *tmp_path.glob("*.whl")], check=True)
    # Borrows the dependencies, but not the link to the checkout, which is in a .pth file.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    result = run(tmp_path / "env/bin/nodepoolset", "demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Stuck" in result.stdout
    assert "\x1b" not in result.stdout
    *_, rolls, race = result.stdout.split("\n\n")
    figures = [line.split() for line in rolls.splitlines()[-3:]]
    assert [(row[0], row[-4], row[-3]) for row in figures] == [
        ("sequential", "1", "3"),
        ("parallel", "3", "3"),
        ("blocked,", "1", "3"),
    ]
    _, plain, spare, verdict = (line.split() for line in race.splitlines())
    assert (plain[0], " ".join(plain[3:])) == ("plain", "1 24 of 24 0 12 of 12")
    assert (spare[0], " ".join(spare[3:8])) == ("spare", "1 24 of 24 0")
    assert 9 <= int(spare[8]) < 12
    assert float(verdict[-4]) == pytest.approx(float(plain[1]) / float(spare[1]), abs=0.1)
