from collections import Counter

import pytest

from nodepoolset.sandbox.sandbox import Sandbox

pytest.register_assert_rewrite("nodepoolset.conformance", "tests.standins", "tests.support")


@pytest.fixture(scope="session")
def sandbox(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("sandbox"), operator=False) as running:
        yield running


def pytest_terminal_summary(terminalreporter):
    endings = Counter()
    for report in terminalreporter.stats.get("passed", ()):
        endings.update(dict(report.user_properties).get("endings", {}))
    if endings:
        terminalreporter.write_line(f"{endings.total()} random rollouts: {dict(endings)}")
