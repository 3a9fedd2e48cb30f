"""The command lines of etcd, the API server, the controller manager and the scheduler."""

import socket
from contextlib import ExitStack
from pathlib import Path

from nodepoolset.sandbox.credentials import Credentials
from nodepoolset.sandbox.processes import Command


class ControlPlane:
    def __init__(
        self, programs: Path, state: Path, credentials: Credentials, heartbeat: int
    ) -> None:
        etcd, peers, port = free_ports(3)
        self.url = f"https://127.0.0.1:{port}"
        self.kubeconfig = state / "kubeconfig"
        etcd_url, peer_url = f"https://127.0.0.1:{etcd}", f"https://127.0.0.1:{peers}"
        ca, cert, key = credentials.ca, credentials.cert, credentials.key
        client = [
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]
        self.commands: dict[str, Command] = {
            "etcd": [
                programs / "etcd",
                f"--data-dir={state / 'etcd'}",
                f"--listen-client-urls={etcd_url}",
                f"--advertise-client-urls={etcd_url}",
                f"--listen-peer-urls={peer_url}",
                f"--initial-advertise-peer-urls={peer_url}",
                f"--initial-cluster=default={peer_url}",
                *(
                    f"--{side}{flag}"
                    for side in ("", "peer-")
                    for flag in (
                        f"cert-file={cert}",
                        f"key-file={key}",
                        f"trusted-ca-file={ca}",
                        "client-cert-auth",
                    )
                ),
                "--unsafe-no-fsync",
                # conda-forge's old etcd needs this flag, and the two feature gates that are turned
                # off below, to work with this API server.
                "--experimental-watch-progress-notify-interval=1s",
            ],
            "kube-apiserver": [
                programs / "kube-apiserver",
                "--feature-gates=WatchList=false,SizeBasedListCostEstimate=false",
                "--feature-gates=MutatingAdmissionPolicy=true",
                "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
                f"--etcd-servers={etcd_url}",
                f"--etcd-cafile={ca}",
                f"--etcd-certfile={cert}",
                f"--etcd-keyfile={key}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                f"--secure-port={port}",
                f"--tls-cert-file={cert}",
                f"--tls-private-key-file={key}",
                f"--client-ca-file={ca}",
                "--authorization-mode=RBAC",
                "--allow-privileged=true",
                "--service-account-issuer=https://kubernetes.default.svc",
                f"--service-account-key-file={credentials.token_key}",
                f"--service-account-signing-key-file={credentials.token_key}",
                "--service-cluster-ip-range=10.96.0.0/16",
                "--shutdown-watch-termination-grace-period=1s",
            ],
            "kube-controller-manager": [
                programs / "kube-controller-manager",
                *client,
                f"--node-monitor-grace-period={5 * heartbeat}s",
                f"--root-ca-file={ca}",
                f"--service-account-private-key-file={credentials.token_key}",
                f"--flex-volume-plugin-dir={state / 'volume-plugins'}",
            ],
            "kube-scheduler": [programs / "kube-scheduler", *client],
        }


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]
