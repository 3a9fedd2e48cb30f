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
    from tests.support.forked import ForkingSandbox  # after the rewrite is registered

    with ForkingSandbox(tmp_path_factory.mktemp("sandbox"), operator=False) as running:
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
