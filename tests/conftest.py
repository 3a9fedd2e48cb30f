from collections import Counter

import pytest

pytest.register_assert_rewrite("tests.support")


def pytest_terminal_summary(terminalreporter):
    endings = Counter()
    for report in terminalreporter.stats.get("passed", ()):
        endings.update(dict(report.user_properties).get("endings", {}))
    if endings:
        terminalreporter.write_line(f"{endings.total()} random rollouts: {dict(endings)}")
