"""Fixtures and settings common to the tests and the benchmarks."""

import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _keep_tests_offline(request, monkeypatch):
    """Only benchmarks may download."""
    if not request.path.is_relative_to(Path(__file__).parent / "benchmarks"):
        monkeypatch.setenv("FASTORDER_OFFLINE", "1")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and proven optima, which is not part of the repository."""
    folder = Path(os.environ.get("FASTORDER_SHARED", Path(__file__).parent.parent / "shared"))
    if not folder.is_dir():
        pytest.skip("needs the shared data folder: set FASTORDER_SHARED")
    return folder
