"""The experiment folder. docs/experiments.md describes the format; keep reading every version."""

import hashlib
import io
import json
import os
import platform
import reprlib
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .. import __version__
from .._utils.files import atomic_write
from ..datasets import Dataset
from ._protocol import Settings, Task

FORMAT = "fastorder-experiment"
FORMAT_VERSION = 1
_MANIFEST = "experiment.json"
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "lightgbm", "highspy")
# Each part of the manifest is an object's fields, a list's items, or a value's types.
_LAYOUT = {
    "settings": {
        "methods": [(str,)],
        "noise": [(int, float)],
        **dict.fromkeys(("folds", "repeats", "seed"), (int,)),
        **dict.fromkeys(("learner", "rule"), (str,)),
        "paper": (bool,),
        "time_limit": (int, float, type(None)),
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

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Folder":
        file = Path(path, _MANIFEST)
        if not file.is_file():
            raise FileNotFoundError(f"{path} is not an experiment folder: it has no {_MANIFEST}")
        try:
            manifest = json.loads(file.read_bytes())
            if not isinstance(manifest, dict) or manifest["format"] != FORMAT:
                raise ValueError(f"its format is not {FORMAT!r}")
            if manifest["format_version"] != FORMAT_VERSION:
                raise ValueError(
                    f"it has format version {manifest['format_version']!r}, and this fastorder "
                    f"reads version {FORMAT_VERSION}; a newer fastorder may read it"
                )
            _check_layout(manifest, _LAYOUT, "")
            settings = {name: manifest["settings"][name] for name in asdict(Settings())}
            datasets = {
                entry["name"]: {key: entry[key] for key in ("rows", "labels", "sha256")}
                for entry in manifest["datasets"]
            }
            if not 0 < len(datasets) == len(manifest["datasets"]):
                raise ValueError("datasets must list at least one data set, and each only once")
            return cls(Path(path), Settings(**settings), datasets, manifest["versions"])
        except KeyError as error:
            raise ValueError(f"cannot read {file}: it lacks {error}") from error
        except (ValueError, RecursionError) as error:
            raise ValueError(f"cannot read {file}: {error}") from error

    @classmethod
    def start(
        cls, path: str | os.PathLike[str], settings: Settings, data: Mapping[str, Dataset]
    ) -> "Folder":
        """Create the folder, or open it if it holds this very experiment."""
        path = Path(path)
        datasets = {name: _describe(data[name]) for name in sorted(data)}
        if (path / _MANIFEST).exists():
            folder = cls.open(path)
            folder._check_same(settings, datasets)
        elif path.exists() and not (path.is_dir() and _is_empty(path)):
            raise FileExistsError(
                f"{path} exists and is not an experiment folder: choose a new or empty folder"
            )
        else:
            path.mkdir(parents=True, exist_ok=True)
            folder = cls(path, settings, datasets, [])
            folder.record_versions(installed_versions())
        (path / "predictions").mkdir(exist_ok=True)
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
            "format_version": FORMAT_VERSION,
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
        name = f"data{data}-noise{task.noise}-repeat{task.repeat}-fold{task.fold}-{task.family}"
        return self.path / "predictions" / f"{name}.npz"

    def write(self, task: Task, predictions: Predictions) -> None:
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

    def _check_same(self, settings: Settings, datasets: dict[str, dict[str, Any]]) -> None:
        stored, given = (
            {**asdict(one), "data sets": tuple(names)}
            for one, names in ((self.settings, self.datasets), (settings, datasets))
        )
        changes = [
            f"{name} {_show(stored[name])}, not {_show(given[name])}"
            for name in stored
            if stored[name] != given[name]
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


def installed_versions() -> dict[str, str]:
    return {
        "fastorder": __version__,
        "python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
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


def _show(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _is_empty(path: Path) -> bool:
    """True also if it holds only the draft of a manifest whose writer was killed."""
    return all(file.match(".*.part") for file in path.iterdir())


def _describe(dataset: Dataset) -> dict[str, Any]:
    """The size of the data, and a digest of its values that ignores how they are stored."""
    digest = hashlib.sha256()
    for array in (dataset.X, dataset.Y):
        matrix = sparse.csr_array(array, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        matrix.data[np.isnan(matrix.data)] = np.nan
        for part in (matrix.shape, matrix.indptr, matrix.indices):
            digest.update(np.asarray(part, "<i8").tobytes())
        digest.update(matrix.data.astype("<f8").tobytes())
    rows, labels = dataset.Y.shape
    return {"rows": rows, "labels": labels, "sha256": digest.hexdigest()}
