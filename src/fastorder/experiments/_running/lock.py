"""Keeping a second run out of an experiment's folder."""

import errno
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import filelock

from .manifest import MANIFEST

_LOCK = ".lock"
# Stands in for a lock where there is none to be had. Unlike a lock, it outlives a kill.
_MARKER = ".running"


@contextmanager
def lock(path: Path) -> Iterator[None]:
    """Make the folder if need be, and keep other runs out of it."""
    if path.exists() and not (path.is_dir() and (_is_empty(path) or (path / MANIFEST).exists())):
        raise FileExistsError(
            f"{path} exists and is not an experiment folder: choose a new or empty folder"
        )
    path.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            if _can_lock(path):
                stack.enter_context(filelock.FileLock(path / _LOCK, blocking=False))
            else:
                (path / _MARKER).touch(exist_ok=False)
                stack.callback((path / _MARKER).unlink, missing_ok=True)
        except filelock.Timeout:
            raise BlockingIOError(
                f"another evaluate is running in {path}: wait for it, or choose another folder"
            ) from None
        except FileExistsError:
            raise BlockingIOError(
                f"the file system of {path} has no locks (flock), so {path / _MARKER} marks a run, "
                "and a killed run leaves it behind: if no evaluate is running there, delete it"
            ) from None
        yield


def _can_lock(path: Path) -> bool:
    """Where `flock` is missing, filelock's errors vary by version, and some blame another run."""
    if sys.platform == "win32":
        return True
    import fcntl

    with TemporaryFile(dir=path, prefix=".", suffix=".part") as probe:
        try:
            fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP):
                return False
            raise
    return True


def _is_empty(path: Path) -> bool:
    """True also if it holds only the lock, and the draft of a manifest whose writer was killed."""
    return all(file.name in (_LOCK, _MARKER) or file.match(".*.part") for file in path.iterdir())
