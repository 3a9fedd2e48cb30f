from itertools import count

import pytest

from tests.support.client import Client
from tests.support.site import Site

_serial = count(1)


@pytest.fixture(scope="session")
def client(sandbox):
    connected = Client(sandbox.kubeconfig)
    yield connected
    connected.close()


@pytest.fixture
def bare_site(sandbox, client):
    """With no operator running."""
    site = Site(sandbox, client, f"test-{next(_serial)}")
    yield site
    site.close()


@pytest.fixture
def site(bare_site):
    bare_site.start_operator()
    return bare_site
