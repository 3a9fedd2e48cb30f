import pytest

from nodepoolset.conformance import Conformance

pytestmark = pytest.mark.long


@pytest.fixture(params=["fake", "gke", "cluster-api", "hypershift"])
def rig(request, make_rig):
    return make_rig(request.param)


class TestBackend(Conformance):
    pass
