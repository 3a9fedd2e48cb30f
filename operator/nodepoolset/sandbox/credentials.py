"""The sandbox's certificates, which are regenerated at each start, and its admin kubeconfig."""

import base64
from pathlib import Path

import trustme
import yaml

# The address of the Service `kubernetes`, at which pods look for the API server.
SERVICE_IP = "10.96.0.1"


class Credentials:
    def __init__(self, folder: Path) -> None:
        authority = trustme.CA(organization_name="NodePoolSet sandbox")
        self._authority = authority
        self._admin = authority.issue_cert(
            "admin.invalid", common_name="sandbox-admin", organization_name="system:masters"
        )
        server = authority.issue_cert("127.0.0.1", "localhost", SERVICE_IP)
        self.ca, self.cert = folder / "ca.crt", folder / "server.crt"
        self.key, self.token_key = folder / "server.key", folder / "tokens.key"
        authority.cert_pem.write_to_path(self.ca)
        server.cert_chain_pems[0].write_to_path(self.cert)
        server.private_key_pem.write_to_path(self.key)
        if not self.token_key.exists():
            trustme.CA().private_key_pem.write_to_path(self.token_key)

    def write_kubeconfig(self, to: Path, server: str) -> None:
        """Writes the file atomically."""
        cluster = {
            "server": server,
            "certificate-authority-data": _inline(self._authority.cert_pem),
        }
        user = {
            "client-certificate-data": _inline(self._admin.cert_chain_pems[0]),
            "client-key-data": _inline(self._admin.private_key_pem),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "admin", "user": user}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "admin"}}],
            "current-context": "sandbox",
        }
        draft = self.ca.with_name("kubeconfig.draft")
        draft.touch(mode=0o600)
        draft.write_text(yaml.safe_dump(config), encoding="utf-8")
        draft.replace(to)


def _inline(blob: trustme.Blob) -> str:
    return base64.b64encode(blob.bytes()).decode()
