"""Standard output and standard error, which may be closed, full or in a narrow encoding."""

import io
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click

from .._utils.files import atomic_write, explain_failed_write


class _RedirectedOutput(io.FileIO):
    """Standard output that is named when a write fails."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except BrokenPipeError:
            raise  # click exits quietly when a reader such as `head` has seen enough
        except OSError as error:
            # Python would try again at exit to write what is buffered, and print its own error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            message = explain_failed_write("standard output", error)
            raise click.ClickException(str(message)) from error


def guard_streams() -> None:
    """Discard messages to a closed stream, and escape what standard output cannot encode."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            # This also takes the free descriptor, which a file that we write would otherwise get.
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    first = sys.__stdout__
    if first and sys.stdout is first and not first.isatty():
        first.flush()
        raw = _RedirectedOutput(first.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), first.encoding)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def check_stdout() -> None:
    """Refuse to work for a result that could only be discarded."""
    if sys.__stdout__ is None:
        raise OSError("cannot write standard output: it is closed")


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[str]]:
    """A file, or else standard output, for a command's result in UTF-8."""
    with atomic_write(path, "w") if path else click.open_file("-", "w", encoding="utf-8") as stream:
        yield stream
        stream.flush()


def print_facts(facts: Mapping[str, object]) -> None:
    check_stdout()
    width = max(13, *map(len, facts))
    click.echo("\n".join(f"{name:<{width}} {value}" for name, value in facts.items()))
