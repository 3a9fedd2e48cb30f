"""The allowlist through which a user's kubeconfig is read."""

import json

import pytest
import yaml

from nodepoolset.cluster.access import Access, access_from
from nodepoolset.errors import UserError


def kubeconfig(cluster=(), user=()):
    return {
        "current-context": "x",
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u", "namespace": "n"}}],
        "clusters": [
            {"name": "c", "cluster": {"server": "https://k.example:6443/", **dict(cluster)}}
        ],
        "users": [
            {"name": "u", "user": {"token": "s3cret", **dict(user)}},
            {"name": "unused", "user": {"exec": {"command": "x"}}},
        ],
    }


TEXT = yaml.safe_dump(kubeconfig())


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("current-context: x", "current-context: ''").encode(),
        json.dumps(kubeconfig({"insecure-skip-tls-verify": False}, {"token": "s3cret\n"})).encode(),
    ],
)
def test_files_as_people_save_them_read_alike(saved):
    access = access_from(saved)
    assert access == Access(server="https://k.example:6443", token="s3cret")
    assert "s3cret" not in repr(access)


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("user", "exec", {"command": "s3cret"}),
        ("user", "auth-provider", {"name": "s3cret"}),
        ("user", "tokenFile", "/s3cret"),
        ("user", "client-key", "/s3cret"),
        ("user", "as", "s3cret"),
        ("user", "password", "s3cret"),
        ("user", "token", "s3cret\nX-Header: 1"),
        ("cluster", "certificate-authority", "/s3cret"),
        ("cluster", "certificate-authority-data", "s3cret"),
        ("cluster", "proxy-url", "http://s3cret.example"),
        ("cluster", "insecure-skip-tls-verify", True),
        ("cluster", "server", "http://k.example"),
        ("cluster", "server", "https://u:s3cret@k.example"),
    ],
)
def test_what_is_not_allowed_is_named_and_not_quoted(part, key, value):
    with pytest.raises(UserError, match=f"{part}.{key}: ") as refusal:
        access_from(json.dumps(kubeconfig(**{part: {key: value}})).encode())
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (b"token: [s3cret", "not valid YAML"),
        (b"token: !!bool s3cret", "not valid YAML"),
        (TEXT.replace("token: s3cret", "s3cret: token").encode(), r"user.\(unknown\): not allowed"),
        (b"[" * 5000, "not valid YAML"),
        (b"czNjcmV0", "base64-encoded only once"),
        (b"#" * 300_000, "over 256 KiB"),
        (TEXT.replace("context: x", "context: y").encode(), "current-context"),
        (TEXT.replace("token: s3cret", "token: ''").encode(), "give a token"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_gets_its_cause(saved, words):
    with pytest.raises(UserError, match=words):
        access_from(saved)
