"""Running the command line in this process."""

import csv
import io
import os
import shlex
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from fastorder._cli import main


def invoke(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def run(line, note=""):
    """The output of a command that succeeds, with only the `note` on standard error."""
    result = invoke(line)
    assert result.exit_code == 0, result.stderr
    assert result.stderr.count("\n") == bool(note), result.stderr
    assert note in result.stderr
    return result.stdout


def fail(line):
    """The one line of a command that fails, and changes no file."""
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = invoke(line)
    assert result.exit_code != 0
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    return result.stderr


def read_table(line, note=""):
    return list(csv.reader(io.StringIO(run(line, note))))


def read_facts(line):
    lines = run(line).splitlines()
    width = len(lines[0]) - len(lines[0].split()[-1])
    return {text[:width].strip(): text[width:] for text in lines}


@contextmanager
def pipe(path):
    """The name of a pipe that gives the content of a small file."""
    if not Path("/dev/fd").is_dir():
        pytest.skip("needs /dev/fd")
    reader, writer = os.pipe()
    os.write(writer, Path(path).read_bytes())
    os.close(writer)
    try:
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)
