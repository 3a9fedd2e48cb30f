import gc
from collections import Counter

import pytest

pytest.register_assert_rewrite(
    "nodepoolset.conformance", "tests.nodes", "tests.standins", "tests.support"
)

# The simulation makes many short-lived objects, and the default collects far too often for that.
gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def sandbox(tmp_path_factory):
    from tests.support.crds import schemaless  # after the rewrite is registered
    from tests.support.forked import ForkingSandbox

    with ForkingSandbox(tmp_path_factory.mktemp("sandbox"), operator=False) as running:
        # HyperShift's NodePools take this short name from us, so nothing may rely on it.
        rival = schemaless("example.com/v1", "Rival", shortNames=["nps"])
        assert running.kubectl("create", "-f-", stdin=rival).returncode == 0
        running.kubectl("wait", "--for=condition=Established", "crd/rivals.example.com")
        running.kubectl("api-resources")  # renews kubectl's cache of the names
        yield running


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"sandbox", "bare"} & set(item.fixturenames):
            item.add_marker("control_plane")


def pytest_terminal_summary(terminalreporter):
    endings = Counter()
    for report in terminalreporter.stats.get("passed", ()):
        endings.update(dict(report.user_properties).get("endings", {}))
    if endings:
        terminalreporter.write_line(f"{endings.total()} random rollouts: {dict(endings)}")
