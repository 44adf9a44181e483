"""Writing files so that nothing is half written, and so that users' text stays text."""

import csv
import os
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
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
    """Open a file that replaces `path` only once it is complete and on disk. Text is UTF-8.

    A symbolic link is written through, and a file that is replaced hands on its permissions.
    """
    target = Path(os.path.realpath(path) if os.path.islink(path) else path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if os.path.lexists(target) and not target.is_file():
        raise OSError(f"cannot write {path}: it exists and is not a regular file")
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    try:
        earlier = target.stat() if target.exists() else None
        # Whoever could open the draft for a moment could read all that is written later.
        opener = partial(os.open, mode=0o666 if earlier is None else 0o600)
        with open(draft, mode, opener=opener, **text) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if earlier is not None:
            _copy_permissions(earlier, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename not in (None, draft, str(draft)):
            raise
        raise explain_failed_write(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_permissions(earlier: os.stat_result, draft: Path) -> None:
    mode = stat.S_IMODE(earlier.st_mode)
    if hasattr(os, "chown"):
        with suppress(OSError):  # only root may give a file away
            os.chown(draft, earlier.st_uid, -1)
        with suppress(OSError):
            os.chown(draft, -1, earlier.st_gid)
        if draft.stat().st_gid != earlier.st_gid:
            mode &= ~stat.S_IRWXG  # those rights were another group's
    with suppress(OSError):  # some file systems have no modes
        draft.chmod(mode)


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
