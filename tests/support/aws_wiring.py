"""Points the SDK at a loopback address, hides this machine's AWS settings, and shortens waits."""

import os

from botocore.session import Session

from nodepoolset.backends.aws import backend, clients, eks, errors, groups, poller, settings


def _no_default_credentials(_):
    raise AssertionError("the SDK was about to look for default credentials")


def connect_backend(monkeypatch, url):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", url)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(Session, "get_credentials", _no_default_credentials)
    clients._client.cache_clear()
    eks._signer.cache_clear()
    monkeypatch.setattr(backend, "STALE_FOR", 0)
    monkeypatch.setattr(settings, "LONGEST_LAG", 1.2)  # the tests' reads lag by up to 1 s
    monkeypatch.setattr(errors, "BUSY_FOR", 0.1)
    monkeypatch.setattr(groups, "LOOK_AGAIN_AFTER", 0.05)
    monkeypatch.setattr(poller, "BUSY_EVERY", 0.1)
    monkeypatch.setattr(poller, "AT_REST_EVERY", 0.3)
