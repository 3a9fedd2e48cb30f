"""Builds the wheel and the chart of a release. It needs helm on PATH, and publishes nothing."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
CHART = ROOT / "deploy"
REGISTRY = r"[a-z0-9][-a-z0-9.]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*"


def check_versions(tag: str) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    versions = {
        "version in pyproject.toml": project["version"],
        "version in deploy/Chart.yaml": chart["version"],
        "appVersion in deploy/Chart.yaml": chart["appVersion"],
    }
    if wrong := [f"{where} is {each}" for where, each in versions.items() if tag != f"v{each}"]:
        sys.exit(f"The tag must be v and the version. It is {tag}, but {', and '.join(wrong)}.")


def package_chart(image: str, into: Path) -> None:
    """It names no tag or digest, because --reuse-values would keep those through an upgrade."""
    with tempfile.TemporaryDirectory() as folder:
        chart = shutil.copytree(CHART, Path(folder, "chart"))
        shutil.copy(ROOT / "LICENSE", chart)
        values = chart / "values.yaml"
        text, count = re.subn(r"(?m)^(  repository:) .*", rf"\1 {image}", values.read_text())
        if count != 1:
            sys.exit(f"deploy/values.yaml has {count} lines with repository, and needs one.")
        values.write_text(text)
        subprocess.run(["helm", "lint", "--strict", chart], check=True)
        subprocess.run(["helm", "package", chart, "--destination", into], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tag", help="such as v1.2.3")
    parser.add_argument("registry", help="HOST/PATH, under which the image will be published")
    parser.add_argument("--into", type=Path, default=ROOT / "dist", help="by default dist/")
    given = parser.parse_args()
    check_versions(given.tag)
    if not re.fullmatch(REGISTRY, given.registry):
        sys.exit(f"REGISTRY is {given.registry!r}. Set it to HOST/PATH, in lower case.")
    into = given.into.resolve()
    wheel = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={into}"]
    subprocess.run(wheel, cwd=ROOT, check=True)
    package_chart(f"{given.registry}/nodepoolset", into)


if __name__ == "__main__":
    main()
