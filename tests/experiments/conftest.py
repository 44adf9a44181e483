import pytest
from experimenting import N_TASKS, OPTIONS, command, stored, write_table


@pytest.fixture(scope="session")
def file(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("data") / "=toy.csv")


@pytest.fixture(scope="session")
def finished(file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    result = command(file, "--out", folder, *OPTIONS.split())
    assert result.exit_code == 0, result.output
    assert len(stored(folder)) == N_TASKS
    return folder
