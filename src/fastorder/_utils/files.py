"""Writing files so that nothing is half written, and so that users' text stays text."""

import csv
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def explain_failed_write(target: object, error: OSError) -> OSError:
    """The same kind of error, with the name of what was to be written."""
    explained = type(error)(f"cannot write {target}: {error.strerror or error}")
    explained.errno = error.errno
    return explained


@contextmanager
def atomic_write(path: str | os.PathLike[str], mode: str = "wb") -> Iterator[IO[Any]]:
    """Open a file that replaces `path` only once it is complete and on disk. Text is UTF-8."""
    target = Path(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {target}: it exists and is not a regular file")
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    try:
        with draft.open(mode, **text) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename not in (None, draft, str(draft)):
            raise
        raise explain_failed_write(target, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_csv(stream: IO[str], rows: Iterable[Iterable[object]], separator: str = ",") -> None:
    """Write rows, with an apostrophe before any text that a spreadsheet would run as a formula."""
    # Before Python 3.13, a cell with a carriage return is quoted only if lines end in one.
    lines = SimpleNamespace(write=lambda line: stream.write(line.removesuffix("\r\n") + "\n"))
    csv.writer(lines, delimiter=separator).writerows(
        [
            f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
            for cell in row
        ]
        for row in rows
    )
