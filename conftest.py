"""Fixtures and settings common to the tests and the benchmarks."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and proven optima, which is not part of the repository."""
    folder = Path(os.environ.get("FASTORDER_SHARED", Path(__file__).parent.parent / "shared"))
    if not folder.is_dir():
        pytest.skip("needs the shared data folder: set FASTORDER_SHARED")
    return folder
