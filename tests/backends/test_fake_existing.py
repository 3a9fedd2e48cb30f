"""The fake backend with groups that someone else defines."""

import pytest

from nodepoolset.conformance import ExistingConformance


@pytest.fixture
def rig(make_rig):
    return make_rig("fake")


@pytest.mark.long
class TestFake(ExistingConformance):
    pass
