"""An experiment's data: from files or arrays to checked matrices, their folds and their digest."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from ..._estimators.inputs import check_labels
from ..._labels import UNKNOWN
from ..._variants import check_option, check_pair_limit
from ...datasets import Dataset, load
from .protocol import Settings, Task

_PATH = str | os.PathLike


class Fold(NamedTuple):
    """What a task trains on, noise included, and what it is tested on."""

    X: Any
    Y: NDArray[np.int8]
    X_test: Any
    truth: NDArray[np.int8]
    rows: NDArray[np.int64]


@dataclass(frozen=True)
class Data:
    """Features and labels, and the fixed test set if there is one."""

    X: Any
    Y: NDArray[np.int8]
    test: "Data | None" = None

    def fold(self, settings: Settings, task: Task) -> Fold:
        """Copies of the rows, so that no estimator can change what the next one sees."""
        if self.test is None:
            tested, (train, test) = self, settings.split(len(self.Y), task)
        else:
            tested, train, test = self.test, np.arange(len(self.Y)), np.arange(len(self.test.Y))
        X, Y = self._take(train)
        return Fold(X, settings.add_noise(Y, task), *tested._take(test), test.astype(np.int64))

    def describe(self) -> dict[str, Any]:
        """The size of the data, and a digest of its values that ignores how they are stored."""
        digest = hashlib.sha256()
        for array in (self.X, self.Y, *((self.test.X, self.test.Y) if self.test else ())):
            if not sparse.issparse(array):
                array = check_array(array, dtype=np.float64, ensure_all_finite=False)
            matrix = sparse.csr_array(array, dtype=np.float64, copy=True)
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
            matrix.data[np.isnan(matrix.data)] = np.nan
            for part in (matrix.shape, matrix.indptr, matrix.indices):
                digest.update(np.asarray(part, "<i8").tobytes())
            digest.update(matrix.data.astype("<f8").tobytes())
        rows, labels = self.Y.shape
        return {"rows": rows, "labels": labels, "sha256": digest.hexdigest()}

    def _take(self, rows: NDArray[np.intp]) -> tuple[Any, NDArray[np.int8]]:
        return getattr(self.X, "iloc", self.X)[rows], self.Y[rows]


def with_nan(Y: NDArray[np.int8]) -> NDArray[Any]:
    """Labels as estimators and metrics take them: with NaN for an unknown cell."""
    is_unknown = Y == UNKNOWN
    return np.where(is_unknown, np.nan, Y) if is_unknown.any() else Y


def name_files(paths: Iterable[Any]) -> dict[str, Path]:
    """Name each data set as its file without the suffix."""
    named: dict[str, Path] = {}
    for path in map(Path, paths):
        name = (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem
        if name in named:
            raise ValueError(f"{named[name]} and {path} would both be named {name}: rename one")
        named[name] = path
    return named


def gather(
    data: Any, test: Any, label_file: Any, reading: Mapping[str, Any], settings: Settings
) -> dict[str, Data]:
    """The data sets by name, from any of the forms that `evaluate` takes.

    `reading` has arguments of `load`, each for all files or as a dict by data set.
    """
    if isinstance(data, Mapping):
        sources = dict(data)
    else:
        listed = _listed(data)
        sources = name_files(listed) if _are_paths(listed) else {"data": data}
    if not sources or not all(isinstance(name, str) for name in sources):
        raise ValueError(f"data needs at least one data set, named by text; got {list(sources)}")
    tests = dict.fromkeys(sources) if test is None else _match_tests(list(sources), test)
    options = _options_by_name(list(sources), reading)
    own_files, test_files = _match_label_files(label_file, sources, tests)
    gathered = {}
    for name, source in sources.items():
        train, held_out = source, tests[name]
        if isinstance(source, _PATH):
            train = load(source, **options[name], label_file=own_files.get(name))
        if isinstance(held_out, _PATH):
            like = train if isinstance(train, Dataset) else None
            held_out = load(held_out, **options[name], label_file=test_files.get(name), like=like)
        try:
            gathered[name] = _check_data(train, held_out, settings)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
    return gathered


def _options_by_name(names: list[str], reading: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    options: dict[str, dict[str, Any]] = {name: {} for name in names}
    for option, given in reading.items():
        by_name = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
        for name, value in by_name.items():
            check_option(f"a data set in `{option}`", name, names)
            options[name][option] = value
    return options


def _match_label_files(given: Any, *groups: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each group of sources, the label files of those that are files."""
    if given is None:
        return [{} for _ in groups]
    names = [[name for name in group if isinstance(group[name], _PATH)] for group in groups]
    paths, n_files = _listed(given), sum(map(len, names))
    if isinstance(given, Mapping) or not _are_paths(paths) or len(paths) != n_files:
        raise ValueError(
            "give one label file for each data file and then one for each test file, in their "
            f"order: that makes {n_files}; got {given!r}"
        )
    rest = iter(paths)
    return [{name: next(rest) for name in own} for own in names]


def _match_tests(names: list[str], test: Any) -> dict[str, Any]:
    """Each data set's test set, given by name or in the same order."""
    if not isinstance(test, Mapping):
        listed = _listed(test)
        if len(listed) != len(names):
            raise ValueError(
                f"give one test set for each data set, in their order: there are {len(names)} "
                f"data sets and {len(listed)} test sets"
            )
        return dict(zip(names, listed, strict=True))
    if (given := {name for name in test if test[name] is not None}) != set(names):
        raise ValueError(f"the data sets are {names}, but the test sets are for {sorted(given)}")
    return dict(test)


def _are_paths(items: Iterable[Any]) -> bool:
    return all(isinstance(item, _PATH) for item in items)


def _listed(source: Any) -> list[Any]:
    """Several files, or else one data set."""
    several = isinstance(source, Iterable) and not isinstance(source, str | np.ndarray)
    return items if several and _are_paths(items := list(source)) else [source]


def _check_data(train: Any, test: Any, settings: Settings) -> Data:
    X, Y = _check_arrays(train)
    if Y.shape[1] < 2:
        raise ValueError("it has 1 label, and comparing orders needs at least 2")
    if settings.needs_pairs:
        check_pair_limit(Y.shape[1])
    if len(Y) < settings.folds:
        raise ValueError(f"it has {len(Y)} rows, too few for {settings.folds} folds")
    if test is None:
        return Data(X, Y)
    held_out = Data(*_check_arrays(test))
    for what, ours, theirs in (("features", X, held_out.X), ("labels", Y, held_out.Y)):
        if ours.shape[1] != theirs.shape[1]:
            raise ValueError(f"it has {ours.shape[1]} {what}, but its test set {theirs.shape[1]}")
    for (what, ours), theirs in zip(_layout(train).items(), _layout(test).values(), strict=True):
        if None not in (ours, theirs) and ours != theirs:
            raise ValueError(f"its test set has other {what}, or has them in another order")
    return Data(X, Y, held_out)


def _check_arrays(source: Any) -> tuple[Any, NDArray[np.int8]]:
    if isinstance(source, Dataset):
        source = source.X, source.Y
    is_pair = isinstance(source, tuple | list) and len(source) == 2
    if not is_pair or _is_data_set(source[0]):
        raise ValueError(
            "a data set is a path, a Dataset or a pair (X, Y), and several are a list of paths or "
            f"a dict by name; got {type(source).__name__}"
        )
    X = check_array(source[0], "csr", ensure_all_finite="allow-nan", input_name="X")
    Y = check_labels(source[1], unknown=True).toarray().astype(np.int8)
    if X.shape[0] != len(Y):
        raise ValueError(f"X has {X.shape[0]} rows, but Y has {len(Y)}")
    # A data frame stays one, since the user's pipeline may pick its columns by name.
    return source[0] if hasattr(source[0], "iloc") else X, Y


def _is_data_set(item: Any) -> bool:
    """Whether what stands in the place of X is a whole data set, the first of a list of two."""
    if isinstance(item, tuple | list) and item:
        return getattr(item[0], "ndim", 0) == 2
    return isinstance(item, Dataset | _PATH)


def _layout(source: Any) -> dict[str, Any]:
    """What the columns stand for, or None where the source does not say."""
    known: list[Any]
    if isinstance(source, Dataset):
        known = [source.feature_names, source.label_names, source.categories]
    else:
        known = [*(list(getattr(part, "columns", [])) or None for part in source), None]
    return dict(zip(("features", "labels", "nominal values"), known, strict=True))
