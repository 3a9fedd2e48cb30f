import pytest

from nodepoolset.backends.fake import objects
from nodepoolset.conformance import SizeConformance


@pytest.fixture(params=["fake", "gke", "aws", "cluster-api", "hypershift"])
def rig(request, make_rig):
    rig = make_rig(request.param)
    if request.param == "cluster-api":
        rig.reports_capacity = True
    elif request.param == "hypershift":
        rig.use_aws()
    return rig


class TestSizes(SizeConformance):
    pass


def test_a_size_that_is_too_small_fails(make_rig, monkeypatch):
    monkeypatch.setattr(objects, "machine_size_of", lambda template: {"cpu": 2})
    with pytest.raises(AssertionError, match=r"the Node has \{'cpu': 4.0\}"):
        SizeConformance().test_a_reported_size_covers_the_next_node(make_rig("fake"))
