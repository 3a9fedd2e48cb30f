"""import anthos. import gke is tested beside the GKE backend."""

import pytest
import yaml

from nodepoolset.errors import UserError
from nodepoolset.manifests.anthos import convert
from nodepoolset.manifests.bundle import read_bundle
from tests.support.program import ROOT, nps

FILE = ROOT / "examples/import/user-cluster.yaml"


@pytest.fixture
def edited(tmp_path):
    def converted(old, new, backend="gke"):
        assert old in FILE.read_text()
        (tmp_path / "file").write_text(FILE.read_text().replace(old, new))
        return convert(str(tmp_path / "file"), backend)

    return converted


def test_each_setting_is_carried_over_or_named():
    result = nps("import", "anthos", FILE, "--backend=gke")
    spec = yaml.safe_load(result.stdout)["spec"]
    assert spec["nodePoolUpdatePolicy"] == {
        "maximumConcurrentNodePoolUpdate": 2,
        "updateStrategy": {"rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}},
    }
    assert spec["nodePools"][0] == {
        "name": "web",
        "replicas": 4,
        "machineType": "n2-custom-8-16384",
        "image": "UBUNTU_CONTAINERD",
        "bootDiskSizeGB": 60,
        "labels": {"tier": "web"},
        "taints": [{"key": "web", "value": "true", "effect": "NoSchedule"}],
        "autoscaling": {"minReplicas": 1, "maxReplicas": 6},
        "updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
    }
    assert (spec["version"], spec["nodePools"][1]["version"]) == ("1.34", "1.33")
    assert "Pool batch: no counterpart for enableLoadBalancer, vsphere.datastore" in result.stderr


@pytest.mark.parametrize("backend", ["fake", "gke", "cluster-api", "hypershift"])
def test_what_it_prints_is_valid(backend, tmp_path):
    printed = nps("import", "anthos", FILE, "--backend", backend).stdout
    (tmp_path / "set").write_text(printed)
    assert [each.mistakes for _, each in read_bundle([str(tmp_path / "set")]).sets] == [[]]


def test_quoted_numbers_and_blanks_change_nothing(edited):
    clean = convert(str(FILE), "gke")
    assert edited("replicas: 4", 'replicas: "4"') == clean
    assert edited("  cpus: 4\n", '  cpus: 4\n  taints:\n  labels: ""\n') == clean


def test_text_that_kubectl_would_misread_stays_quoted():
    text = FILE.read_text().replace("tier: web", '{gpu: "y", sha: "12e34", mode: "0o17"}')
    printed = nps("import", "anthos", "-", "--backend=fake", stdin=text).stdout
    assert "gpu: 'y'\n      sha: '12e34'\n      mode: '0o17'\n" in printed


def test_a_label_with_no_value_is_kept(edited):
    assert edited("tier: web", "role:")[0]["spec"]["nodePools"][0]["labels"] == {"role": ""}


def test_no_surge_becomes_one_unavailable(edited):
    manifest, notes = edited('maxSurge: "1"', "maxSurge: 0")
    rolling = manifest["spec"]["nodePools"][0]["updateStrategy"]["rollingUpdate"]
    assert rolling == {"maxSurge": 0, "maxUnavailable": 1}
    assert "With maxSurge 0, maxUnavailable is set to 1" in notes


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("kind: UserCluster", "kind: AdminCluster", "kind: UserCluster"),
        ("  cpus: 4\n", "", r"nodePools\[1\].cpus"),
        ("name: batch", "name: web", "same name"),
        ("1.34.200-gke.68", "1.30", 'write "1.30"'),
    ],
)
def test_a_file_that_cannot_be_converted_is_refused(edited, old, new, words):
    with pytest.raises(UserError, match=words):
        edited(old, new)
