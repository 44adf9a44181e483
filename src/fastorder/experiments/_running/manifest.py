"""The file that says what an experiment is. Keep reading every version.

docs/internals/experiment-folder.md describes the format.
"""

import json
import platform
import reprlib
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ... import __version__
from ..._utils.files import atomic_write
from .settings import Settings

MANIFEST = "experiment.json"
FORMAT_VERSION = 4
_FORMAT = "fastorder-experiment"
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "lightgbm", "highspy")
# Each part of the manifest is an object's fields, a list's items, or a value's types.
_LAYOUT = {
    "settings": {
        "methods": [(str,)],
        "noise": [(int, float, list)],
        **dict.fromkeys(("folds", "repeats", "seed"), (int,)),
        **dict.fromkeys(("learner_revision", "calibration_revision"), (int,)),
        **dict.fromkeys(("learner", "learner_params", "learner_digest", "per", "rule"), (str,)),
        **dict.fromkeys(("paper", "fixed_test", "one_model"), (bool,)),
        **dict.fromkeys(("time_limit", "recall"), (int, float, type(None))),
        **dict.fromkeys(("estimators", "estimator_digests"), (dict,)),
    },
    "datasets": [{"name": (str,), "rows": (int,), "labels": (int,), "sha256": (str,)}],
    "versions": [(dict,)],
}


@dataclass(frozen=True)
class Manifest:
    """A data set's place in `datasets` numbers its files."""

    settings: Settings
    datasets: dict[str, dict[str, Any]]
    versions: list[dict[str, str]] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        file = folder / MANIFEST
        if not file.is_file():
            raise FileNotFoundError(f"{folder} is not an experiment folder: it has no {MANIFEST}")
        try:
            return cls._parse(json.loads(file.read_bytes()))
        except KeyError as error:
            raise ValueError(f"cannot read {file}: it lacks {error}") from error
        except (ValueError, RecursionError) as error:
            raise ValueError(f"cannot read {file}: {error}") from error

    def write(self, folder: Path) -> None:
        content = {
            "format": _FORMAT,
            "format_version": FORMAT_VERSION,
            "settings": asdict(self.settings),
            "datasets": [{"name": name, **entry} for name, entry in self.datasets.items()],
            "versions": self.versions,
        }
        with atomic_write(folder / MANIFEST, "w") as stream:
            stream.write(json.dumps(content, indent=2) + "\n")

    @classmethod
    def _parse(cls, content: Any) -> "Manifest":
        if not isinstance(content, dict) or content["format"] != _FORMAT:
            raise ValueError(f"its format is not {_FORMAT!r}")
        number = content["format_version"]
        if number not in range(1, FORMAT_VERSION + 1):
            raise ValueError(
                f"it has format version {number!r}, and this fastorder reads versions up to "
                f"{FORMAT_VERSION}; a newer fastorder may read it"
            )
        if number < FORMAT_VERSION:
            content["settings"] = _complete(content["settings"], number)
        _check_layout(content, _LAYOUT, "")
        settings = {name: content["settings"][name] for name in asdict(Settings())}
        if settings["estimator_digests"].keys() != settings["estimators"].keys():
            raise ValueError("estimator_digests cannot be for others than the estimators")
        datasets = {
            entry["name"]: {key: entry[key] for key in ("rows", "labels", "sha256")}
            for entry in content["datasets"]
        }
        if not 0 < len(datasets) == len(content["datasets"]):
            raise ValueError("datasets must list at least one data set, and each only once")
        return cls(Settings(**settings), datasets, content["versions"])


def installed_versions() -> dict[str, str]:
    return {
        "fastorder": __version__,
        "python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
    }


def _complete(settings: Any, number: int) -> dict[str, Any]:
    """The settings of an earlier version, with those that it did not have."""
    _check_layout(settings, {"learner": (str,)}, "settings")
    if number < 2:
        # It knew only named learners, at their first revision and without parameters.
        settings = settings | {
            "fixed_test": False,
            "learner_params": "",
            "one_model": settings["learner"] == "joint-forest",
            "learner_revision": 1,
            "estimators": {},
        }
    if number < 3:
        settings = settings | {"per": "pair", "recall": None}
    _check_layout(settings, {"estimators": (dict,)}, "settings")
    return settings | {
        "calibration_revision": 1 if number < 3 else 2,
        "learner_digest": "",
        "estimator_digests": dict.fromkeys(settings["estimators"], ""),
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
