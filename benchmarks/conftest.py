"""Public data sets, and figures that are printed after pytest-benchmark's own tables."""

from functools import cache

import numpy as np
import pytest
from corpora import find_corpus

from fastorder import datasets
from fastorder.datasets._download import find_home
from fastorder.datasets._fetch import fetch_files

LINES = []


@pytest.fixture(scope="session")
def real_files():
    """Call with a data set's name for the paths of its files. Skips if they cannot be had."""
    is_online = True

    def find(name):
        nonlocal is_online
        try:
            return fetch_files(name, download=is_online)
        except ConnectionError:
            is_online = False
            pytest.skip(f"needs a download: run `fastorder fetch {name}`")
        except FileNotFoundError as error:
            pytest.skip(str(error))

    return find


@pytest.fixture(scope="session")
def real_data(real_files):
    """Call with a data set's name for its `Dataset`. Skips if it cannot be had."""

    def read(name):
        real_files(name)
        return datasets.fetch(name)

    return read


@pytest.fixture(scope="session")
def corpus(real_data):
    """Call with a name of `corpora.RECIPES` for its pair probabilities."""
    return cache(lambda name: np.load(find_corpus(name, real_data)))


@pytest.fixture(scope="session")
def added_files():
    """Call with a pattern for the paths of files that have no download. Skips if there are none."""

    def find(pattern):
        paths = sorted(find_home(None).glob(pattern))
        if not paths:
            pytest.skip(f"needs {find_home(None) / pattern}: see docs/benchmarks.md")
        return paths

    return find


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
