"""The predictions in an experiment's folder. A file, once written, is never changed."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils.files import atomic_write
from ..._utils.warn import warn_caller
from .manifest import MANIFEST, Manifest
from .noise import spell_level
from .settings import Settings
from .tasks import Scope, Task

# Arrays by name: "rows", "truth", and those of each method, whose names start with its key.
Predictions = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Folder:
    """An experiment on disk, finished or not."""

    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Folder":
        return cls(Path(path), Manifest.read(Path(path)))

    @property
    def settings(self) -> Settings:
        return self.manifest.settings

    @property
    def scope(self) -> Scope:
        return self.settings.scope(self.manifest.datasets)

    def record_versions(self, versions: dict[str, str]) -> None:
        """Note the versions that computed a result, unless they are noted already."""
        if versions in self.manifest.versions:
            return
        if self.manifest.versions:
            warn_caller(
                f"{self.path} was started with other versions of fastorder or its libraries than "
                f"those that now compute it, which may change results; {MANIFEST} lists them"
            )
        self.manifest.versions.append(versions)
        self.manifest.write(self.path)

    def missing(self, scope: Scope) -> dict[Task, list[str]]:
        """The tasks that are still to run, each with the methods that it lacks."""
        lacking = {}
        for task, methods in self.settings.tasks(scope).items():
            stored = self.find(task)
            absent = [method for method in methods if self.settings.key(method) not in stored]
            if absent:
                lacking[task] = absent
        return lacking

    def files(self, task: Task) -> list[Path]:
        """A task has one more file for each time that methods were added to it."""
        return list(takewhile(Path.exists, (self._file(task, part) for part in count())))

    def find(self, task: Task) -> dict[str, Path]:
        """The first of the task's files that holds each key."""
        found: dict[str, Path] = {}
        for file in reversed(self.files(task)):
            with _open_arrays(file) as arrays:
                found |= {name.partition(".")[0]: file for name in arrays}
        return found

    def read(self, task: Task, method: str, *parts: str) -> Predictions | None:
        """The truth, and the method's arrays by their suffixes. None if the method has not run.

        Those in `parts` must be there, and "" is the array without a suffix.
        """
        key = self.settings.key(method)
        file = self.find(task).get(key)
        if file is None:
            return None
        with _open_arrays(file) as arrays:
            parts += tuple(part for part in ("abstain", "pairs") if f"{key}.{part}" in arrays)
            found = {part: arrays[f"{key}.{part}".rstrip(".")] for part in set(parts)}
            return {"truth": arrays["truth"], **found}

    def write(self, task: Task, predictions: Predictions) -> None:
        file = self._file(task, len(self.files(task)))
        file.parent.mkdir(exist_ok=True)
        with atomic_write(file) as stream:
            np.savez_compressed(stream, **predictions)  # type: ignore[arg-type]

    def has_predictions(self) -> bool:
        return any(self.path.glob("predictions/*.npz"))

    def _file(self, task: Task, part: int) -> Path:
        # A number, since a data set's name need not be a valid file name on another system.
        data = list(self.manifest.datasets).index(task.dataset)
        noise = spell_level(task.noise, separator="_")
        name = f"data{data}-noise{noise}-repeat{task.repeat}-fold{task.fold}-{task.family}"
        if part:
            name += f"-part{part}"
        return self.path / "predictions" / f"{name}.npz"


@contextmanager
def _open_arrays(file: Path) -> Iterator[Any]:
    content = io.BytesIO(file.read_bytes())
    try:
        with np.lib.npyio.NpzFile(content) as arrays:
            # A name that is damaged in the directory would pass for an array that is absent.
            archive: Any = arrays.zip
            for name in archive.namelist():
                archive.open(name).close()
            yield arrays
    except Exception as error:  # zipfile, zlib and NumPy raise some ten kinds for damage
        raise ValueError(
            f"{file} is damaged ({error}): delete it, and evaluate will redo it"
        ) from error
