"""Figures that are ratios or sizes, printed after pytest-benchmark's own tables."""

import pytest

LINES = []


@pytest.fixture
def report(benchmark):
    """Call with a title and named figures; they also go into the benchmark's JSON."""

    def add(title, **figures):
        benchmark.extra_info.update(figures)
        LINES.append(f"{title}: " + ", ".join(f"{k} {v:,.6g}" for k, v in figures.items()))

    return add


def pytest_terminal_summary(terminalreporter):
    if LINES:
        terminalreporter.section("figures")
        terminalreporter.line("\n".join(LINES))
