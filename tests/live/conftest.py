from itertools import count

import pytest

from nodepoolset.conformance.interrupted_evictions import forget_interrupted_evictions
from tests.support.client import Client
from tests.support.site import Site

_serial = count(1)


@pytest.fixture(scope="session")
def client(sandbox):
    connected = Client(sandbox.kubeconfig)
    connected.start(forget_interrupted_evictions(connected.api))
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
