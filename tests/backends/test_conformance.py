import pytest

from nodepoolset.conformance import Conformance


@pytest.fixture(params=["fake", "gke", "cluster-api", "hypershift"])
def rig(request, make_rig):
    return make_rig(request.param)


class TestBackend(Conformance):
    pass
