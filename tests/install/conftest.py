import pytest

from nodepoolset.sandbox.sandbox import Sandbox


@pytest.fixture
def bare(tmp_path):
    """A control plane with nothing of ours in it."""
    with Sandbox(tmp_path, bare=True) as sandbox:
        yield sandbox
