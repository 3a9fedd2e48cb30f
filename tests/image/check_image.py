"""Builds the Dockerfile with no engine and no registry, and rolls a set from inside the image.

It takes root, buildah, debootstrap and some minutes, so only `make image-test` runs it.
"""

import base64
import json
import shutil
from contextlib import closing
from urllib.parse import urlsplit

import pytest
import yaml

from nodepoolset.sandbox.sandbox import Sandbox
from tests.support.client import Client
from tests.support.image import build, build_base, buildah_in, output, require
from tests.support.manifests import pool_set
from tests.support.release import Release, on_loopback
from tests.support.site import Site

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture
def buildah(tmp_path):
    require({})
    yield buildah_in(tmp_path)
    shutil.rmtree(tmp_path / "store")


@pytest.fixture
def image(buildah):
    return build(buildah, build_base(buildah))


def test_the_image_rolls_a_set_as_a_pod_would(buildah, image, tmp_path):
    container = output(*buildah, "from", "--pull-never", image)
    config = json.loads(output(*buildah, "inspect", container))["OCIv1"]["config"]
    assert output(*buildah, "run", container, "id", "-u") == "65532"
    packages = output(*buildah, "run", container, "sh", "-c", "ls /opt/*/lib/*/site-packages")
    assert {"pytest", "pip", "rattler"}.isdisjoint(packages.split())

    with Sandbox(tmp_path / "sandbox", bare=True) as sandbox:
        release = Release(sandbox, "ops")
        release.helm("install", "--create-namespace", fakeCloud={"enabled": True})
        release.start("cloud", "nodepoolset-fake-cloud")
        cluster = yaml.safe_load(sandbox.kubeconfig.read_text())["clusters"][0]["cluster"]
        account = tmp_path / "run-folder/secrets/kubernetes.io/serviceaccount"
        account.mkdir(parents=True)
        (account / "token").write_text(release.token("nodepoolset"))
        (account / "ca.crt").write_bytes(base64.b64decode(cluster["certificate-authority-data"]))
        as_a_pod = [
            f"--volume={account.parents[2]}:/run",  # folders that buildah makes are only root's
            "--env=KUBERNETES_SERVICE_HOST=127.0.0.1",
            f"--env=KUBERNETES_SERVICE_PORT={urlsplit(cluster['server']).port}",
        ]
        command = [*config["Entrypoint"], *on_loopback(release.pod_spec()["containers"][0]["args"])]
        sandbox.processes.start("image", [*buildah, "run", *as_a_pod, container, *command])
        sandbox.wait_for_service("image")
        with closing(Client(sandbox.kubeconfig)) as client:
            site = Site(sandbox, client, "ops")
            site.create(pool_set("a", "b"))
            site.deploy("web", 4, budget={"maxUnavailable": 1})
            site.update(image="v2")
            site.finish()
            assert (site.witness().fewest_ready["web"], site.witness().undrained) == (3, [])
