"""Rigs for each backend. The operator in them has only the rights that the chart gives it."""

import os
import socket
from itertools import count
from pathlib import Path

import pytest

from tests.standins import kubeadm
from tests.standins.base import FakeRig
from tests.standins.cluster_api import INFRASTRUCTURE, ClusterApiRig
from tests.standins.hypershift import HyperShiftRig
from tests.support.crds import schemaless
from tests.support.release import CHART, Release, helm, with_token

KINDS = {
    "cluster.x-k8s.io/v1beta2": ["Cluster", "MachineDeployment", "MachineSet", "Machine"],
    "hypershift.openshift.io/v1beta1": ["HostedCluster", "NodePool"],
}
_serial = count(1)


@pytest.fixture(scope="session")
def operator_kubeconfig(sandbox):
    """Also installs the providers' CRDs: those in the folder UPSTREAM_CRDS, or schemaless ones."""

    def apply(*source, stdin=""):
        result = sandbox.kubectl("apply", "--server-side", *source, stdin=stdin)
        assert result.returncode == 0, result.stderr

    apply("-f-", stdin=schemaless(f"{INFRASTRUCTURE}/v1beta2", "AWSMachineTemplate"))
    apply("-f-", stdin=schemaless(kubeadm.API_VERSION, kubeadm.KIND))
    # Another provider makes the group prefer a version at which the first serves nothing.
    apply("-f-", stdin=schemaless(f"{INFRASTRUCTURE}/v1", "OtherMachineTemplate"))
    if upstream := os.environ.get("UPSTREAM_CRDS"):
        apply(*(f"-f{each}" for each in Path(upstream).glob("*.yaml")))
    else:
        apply("-f-", stdin="".join(schemaless(v, kind) for v in KINDS for kind in KINDS[v]))
    sandbox.kubectl("wait", "--for=condition=Established", "crd", "--all")

    on = {"enabled": True}
    values = {"backends": {"clusterAPI": on, "hypershift": on}, "fakeCloud": on}
    rbac = helm("template", "nodepoolset", CHART, "-s", "templates/rbac.yaml", values=values)
    apply("-f-", stdin=rbac.stdout)
    sandbox.kubectl("create", "serviceaccount", "nodepoolset")
    token, file = Release(sandbox, "default").token("nodepoolset"), sandbox.directory / "operator"
    file.write_text(with_token(sandbox.kubeconfig.read_text(), token))
    return file


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """A client library may make a client of its own, for the provider's real address."""
    strays, resolve = [], socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            strays.append(host)
            raise socket.gaierror(f"{host} is not loopback")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert strays == []


@pytest.fixture
def make_rig(sandbox, operator_kubeconfig, monkeypatch):
    def make(backend, namespace=None):
        given = (sandbox, namespace or f"rig-{next(_serial)}", operator_kubeconfig)
        if backend == "gke":
            from tests.standins.gke import GkeRig  # its imports take seconds

            return GkeRig(*given, monkeypatch)
        if backend == "aws":
            from tests.standins.aws import AwsRig

            return AwsRig(*given, monkeypatch)
        if backend == "fake":
            return FakeRig(*given)
        rig = {"cluster-api": ClusterApiRig, "hypershift": HyperShiftRig}[backend](*given)
        rig.interval = 0  # a test of a race sets it back
        return rig

    return make
