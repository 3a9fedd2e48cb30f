import pytest

from tests.support.scene import Scene


@pytest.fixture
def world():
    return Scene()
