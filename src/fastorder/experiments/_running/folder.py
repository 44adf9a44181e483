"""The experiment folder. docs/experiments.md describes the format; keep reading every version."""

import io
import json
import os
import platform
import reprlib
import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from numpy.typing import NDArray

from ... import __version__
from ..._learners import make_learner
from ..._utils.files import atomic_write
from .data import Data
from .noise import spell_level
from .protocol import Settings, Task

FORMAT = "fastorder-experiment"
FORMAT_VERSION = 2
_MANIFEST = "experiment.json"
_LOCK = ".lock"
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "lightgbm", "highspy")
# Each part of the manifest is an object's fields, a list's items, or a value's types.
_LAYOUT = {
    "settings": {
        "methods": [(str,)],
        "noise": [(int, float, list)],
        **dict.fromkeys(("folds", "repeats", "seed", "learner_revision"), (int,)),
        **dict.fromkeys(("learner", "learner_params", "rule"), (str,)),
        **dict.fromkeys(("paper", "fixed_test", "one_model"), (bool,)),
        "time_limit": (int, float, type(None)),
        "estimators": (dict,),
    },
    "datasets": [{"name": (str,), "rows": (int,), "labels": (int,), "sha256": (str,)}],
    "versions": [(dict,)],
}

Predictions = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Folder:
    """An experiment on disk, finished or not."""

    path: Path
    settings: Settings
    datasets: dict[str, dict[str, Any]]
    versions: list[dict[str, str]]
    format_version: int = FORMAT_VERSION

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Folder":
        file = Path(path, _MANIFEST)
        if not file.is_file():
            raise FileNotFoundError(f"{path} is not an experiment folder: it has no {_MANIFEST}")
        try:
            manifest = json.loads(file.read_bytes())
            if not isinstance(manifest, dict) or manifest["format"] != FORMAT:
                raise ValueError(f"its format is not {FORMAT!r}")
            if (number := manifest["format_version"]) not in (1, FORMAT_VERSION):
                raise ValueError(
                    f"it has format version {number!r}, and this fastorder reads versions up to "
                    f"{FORMAT_VERSION}; a newer fastorder may read it"
                )
            if number == 1:
                manifest["settings"] = _complete_version_1(manifest["settings"])
            _check_layout(manifest, _LAYOUT, "")
            settings = {name: manifest["settings"][name] for name in asdict(Settings())}
            datasets = {
                entry["name"]: {key: entry[key] for key in ("rows", "labels", "sha256")}
                for entry in manifest["datasets"]
            }
            if not 0 < len(datasets) == len(manifest["datasets"]):
                raise ValueError("datasets must list at least one data set, and each only once")
            return cls(Path(path), Settings(**settings), datasets, manifest["versions"], number)
        except KeyError as error:
            raise ValueError(f"cannot read {file}: it lacks {error}") from error
        except (ValueError, RecursionError) as error:
            raise ValueError(f"cannot read {file}: {error}") from error

    @classmethod
    def start(cls, path: Path, settings: Settings, data: Mapping[str, Data]) -> "Folder":
        """Begin the experiment, or take it up, in a folder that the caller has locked."""
        datasets = {name: data[name].describe() for name in sorted(data)}
        stored = cls.open(path) if (path / _MANIFEST).exists() else None
        # Without results there is nothing to lose, as after a parameter that the learner refused.
        if stored and (stored._has_predictions() or any(path.glob("*.csv"))):
            stored._check_same(settings, datasets)
            if stored.settings == settings or not stored.missing():
                return stored
            stored._set_aside()
        folder = cls(path, settings, datasets, [])
        folder.record_versions(installed_versions())
        return folder

    def record_versions(self, versions: dict[str, str]) -> None:
        """Note the versions that computed a result, unless they are noted already."""
        if versions in self.versions:
            return
        if self.versions:
            warnings.warn(
                f"{self.path} was started with other versions of fastorder or its libraries than "
                f"those that now compute it, which may change results; {_MANIFEST} lists them",
                stacklevel=2,
            )
        self.versions.append(versions)
        manifest = {
            "format": FORMAT,
            "format_version": self.format_version,
            "settings": asdict(self.settings),
            "datasets": [{"name": name, **entry} for name, entry in self.datasets.items()],
            "versions": self.versions,
        }
        with atomic_write(self.path / _MANIFEST, "w") as stream:
            stream.write(json.dumps(manifest, indent=2) + "\n")

    def missing(self) -> list[Task]:
        tasks = self.settings.tasks(list(self.datasets))
        return [task for task in tasks if not self.file(task).exists()]

    def file(self, task: Task) -> Path:
        # A number, since a data set's name need not be a valid file name on another system.
        data = list(self.datasets).index(task.dataset)
        noise = spell_level(task.noise, separator="_")
        name = f"data{data}-noise{noise}-repeat{task.repeat}-fold{task.fold}-{task.family}"
        return self.path / "predictions" / f"{name}.npz"

    def write(self, task: Task, predictions: Predictions) -> None:
        self.file(task).parent.mkdir(exist_ok=True)
        with atomic_write(self.file(task)) as stream:
            np.savez_compressed(stream, **predictions)  # type: ignore[arg-type]

    def read(self, task: Task, *names: str) -> list[NDArray[Any]]:
        content = io.BytesIO(self.file(task).read_bytes())
        try:
            with np.lib.npyio.NpzFile(content) as arrays:
                return [arrays[name] for name in names]
        except Exception as error:  # zipfile, zlib and NumPy raise some ten kinds for damage
            raise ValueError(
                f"{self.file(task)} is damaged ({error}): delete it, and evaluate will redo it"
            ) from error

    def _has_predictions(self) -> bool:
        return any(self.path.glob("predictions/*.npz"))

    def _set_aside(self) -> None:
        """Keep the tasks of another revision of the learner, as an experiment folder of its own."""
        if not self._has_predictions():
            return
        aside = self.path / f"revision{self.settings.learner_revision}"
        aside.mkdir(exist_ok=True)
        shutil.copyfile(self.path / _MANIFEST, aside / _MANIFEST)
        for part in ("scores.csv", "summary.csv", "predictions"):
            if (self.path / part).exists():
                (self.path / part).rename(aside / part)
        warnings.warn(
            f"{self.path} was begun by a version of fastorder in which {self.settings.learner} "
            "gave other models. So that the two are not mixed, every task is run again, and the "
            f"earlier ones are kept in {aside}",
            stacklevel=4,
        )

    def _check_same(self, settings: Settings, datasets: dict[str, dict[str, Any]]) -> None:
        stored, given = (
            {**asdict(one), "data sets": tuple(names)}
            for one, names in ((self.settings, self.datasets), (settings, datasets))
        )
        changes = [
            f"{name} {_show(stored[name])}, not {_show(given[name])}"
            for name in stored
            if stored[name] != given[name] and name not in ("one_model", "learner_revision")
        ] or [
            f"other features or labels in {name}"
            for name in datasets
            if datasets[name] != self.datasets[name]
        ]
        if changes:
            raise ValueError(
                f"{self.path} holds another experiment ({'; '.join(changes)}): "
                "repeat its command, or choose another folder"
            )


@contextmanager
def lock(path: Path) -> Iterator[None]:
    """Make the folder if need be, and keep other runs out of it. A kill frees it too."""
    if path.exists() and not (path.is_dir() and (_is_empty(path) or (path / _MANIFEST).exists())):
        raise FileExistsError(
            f"{path} exists and is not an experiment folder: choose a new or empty folder"
        )
    path.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(path / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise BlockingIOError(
            f"another evaluate is running in {path}: wait for it, or choose another folder"
        ) from None
    with held:
        yield


def installed_versions() -> dict[str, str]:
    return {
        "fastorder": __version__,
        "python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
    }


def _complete_version_1(settings: Any) -> dict[str, Any]:
    """Version 1 knew only named learners, at their first revision and without parameters."""
    _check_layout(settings, {"learner": (str,)}, "settings")
    return settings | {
        "fixed_test": False,
        "learner_params": "",
        "one_model": make_learner(settings["learner"]).is_one_model,
        "learner_revision": 1,
        "estimators": {},
    }


def _check_layout(value: Any, layout: Any, name: str) -> None:
    if type(value) not in (layout if isinstance(layout, tuple) else [type(layout)]):
        raise ValueError(f"{name} cannot be {reprlib.repr(value)}")
    if isinstance(layout, dict):
        for key, part in layout.items():
            _check_layout(value[key], part, key)
    elif isinstance(layout, list):
        for item in value:
            _check_layout(item, layout[0], f"an item of {name}")


def _show(value: Any) -> str:
    if isinstance(value, tuple):
        value = ",".join(item if isinstance(item, str) else spell_level(item) for item in value)
    elif isinstance(value, dict):
        value = ", ".join(f"{name} = {text}" for name, text in value.items())
    return str(value) or "none"


def _is_empty(path: Path) -> bool:
    """True also if it holds only the lock, and the draft of a manifest whose writer was killed."""
    return all(file.name == _LOCK or file.match(".*.part") for file in path.iterdir())
