"""What a release publishes, and the versions that it names."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from nodepoolset.sandbox import binaries
from tests.install.test_chart import ROOT, of_kind
from tests.support.release import helm

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
VERSION = PROJECT["version"]
REGISTRY = "registry.example:5000/team"


def run(*command, **variables):
    env = os.environ | {"PATH": f"{binaries.fetch()}:{os.environ['PATH']}"} | variables
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


def package(into, tag=f"v{VERSION}", registry=REGISTRY, root=ROOT):
    return run(sys.executable, root / ".github/package.py", tag, registry, "--into", into)


def test_the_lock_is_within_the_bounds_and_holds_no_address():
    lock = (ROOT / "requirements.lock").read_text()
    locked = dict(re.findall(r"(?m)^([-\w]+)==(\S+)", lock))
    for listed in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()):
        for each in map(Requirement, listed):
            assert locked[canonicalize_name(each.name)] in each.specifier, each
    assert "://" not in lock


def test_the_install_page_names_this_version():
    page = (ROOT / "docs/install.md").read_text()
    assert set(re.findall(r"(?:nodepoolset:|--version | v)(\d+\.\d+\.\d+)", page)) == {VERSION}


@pytest.mark.parametrize(
    ("file", "key"),
    [
        ("pyproject.toml", "version"),
        ("deploy/Chart.yaml", "version"),
        ("deploy/Chart.yaml", "appVersion"),
    ],
)
def test_nothing_is_built_if_one_version_differs_from_the_tag(tmp_path, file, key):
    for name in ("pyproject.toml", "deploy/Chart.yaml", ".github/package.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    text = (tmp_path / file).read_text()
    (tmp_path / file).write_text(re.sub(rf"(?m)^({key}\W+){VERSION}", r"\g<1>9.9.9", text))
    result = package(tmp_path / "dist", root=tmp_path)
    assert result.returncode == 1
    assert result.stderr.endswith(f"It is v{VERSION}, but {key} in {file} is 9.9.9.\n")
    assert not (tmp_path / "dist").exists()


@pytest.mark.parametrize("registry", ["", "oci://registry.example", "registry.example/Team"])
def test_a_missing_or_mistyped_registry_is_named(tmp_path, registry):
    result = package(tmp_path, registry=registry)
    assert result.returncode == 1
    assert "Set it to HOST/PATH" in result.stderr


@pytest.mark.long
def test_the_wheel_starts_and_the_chart_names_the_published_image(tmp_path):
    result = package(tmp_path)
    assert result.returncode == 0, result.stderr

    chart = helm("template", "x", tmp_path / f"nodepoolset-{VERSION}.tgz")
    objects = [each for each in yaml.safe_load_all(chart.stdout) if each]
    [deployment] = of_kind(objects, "Deployment")
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    assert container["image"] == f"{REGISTRY}/nodepoolset:{VERSION}"

    wheel, site = tmp_path / f"nodepoolset-{VERSION}-py3-none-any.whl", tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    where = "import nodepoolset; print(nodepoolset.__file__)"
    assert run(sys.executable, "-c", where, PYTHONPATH=site).stdout.startswith(str(site))
    printed = yaml.safe_load_all(run(site / "bin/nodepoolset", "crds", PYTHONPATH=site).stdout)
    specs = [crd["spec"] for crd in of_kind(objects, "CustomResourceDefinition")]
    assert [crd["spec"] for crd in printed] == specs
    assert [spec["names"]["kind"] for spec in specs] == ["NodePoolSet", "SurgeQuota"]
