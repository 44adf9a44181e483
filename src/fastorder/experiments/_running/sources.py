"""From the forms in which `evaluate` takes data, to checked data sets by name."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from ..._estimators.inputs import check_groups, check_labels
from ..._features import check_features
from ..._features.texts import find_texts
from ..._utils.tables import list_columns
from ..._utils.tags import Tags, collect_names, read_tags, tabulate_tags
from ..._variants import check_option, check_pair_limit
from ...datasets import Dataset, fetch
from ...datasets._fetch import find_name
from ...datasets._request import Request
from .data import Data, DataRows
from .settings import Settings

_PATH = str | os.PathLike
# Labels are stored and scored as full tables.
MAX_CELLS = 250_000_000


def name_sources(sources: Iterable[Any]) -> dict[str, Any]:
    """Name each data set as `fetch` does, or as its file without the suffix."""
    named: dict[str, Any] = {}
    for source in sources:
        path = Path(source)
        if path.suffix.lower() == ".gz":
            path = path.with_suffix("")
        name = find_public_name(source) or path.stem
        if name in named:
            raise ValueError(f"{named[name]} and {source} would both be named {name}: rename one")
        named[name] = source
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
        sources = name_sources(listed) if _are_paths(listed) else {"data": data}
    if not sources or not all(isinstance(name, str) for name in sources):
        raise ValueError(f"data needs at least one data set, named by text; got {list(sources)}")
    tests = dict.fromkeys(sources) if test is None else _match_tests(list(sources), test)
    options = _options_by_name(list(sources), reading)
    if not any(map(_is_file, [*sources.values(), *tests.values()])):
        for name in sources:
            _refuse_options_of_files(options[name])
    label_files, test_label_files = _match_label_files(label_file, sources, tests)
    gathered = {}
    for name, source in sources.items():
        train = _read(source, options[name], label_files.get(name))
        like = train if isinstance(train, Dataset) else None
        held_out = _read(tests[name], options[name], test_label_files.get(name), like)
        try:
            gathered[name] = _check_data(train, held_out, settings)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
    return gathered


def find_public_name(source: Any) -> str | None:
    """The name of the data set to fetch, if the source is such a name and not a file's."""
    if not isinstance(source, _PATH) or Path(source).is_file():
        return None
    return find_name(os.fspath(source))


def _is_file(source: Any) -> bool:
    return isinstance(source, _PATH) and find_public_name(source) is None


def _read(
    source: Any, options: Mapping[str, Any], label_file: Any, like: Dataset | None = None
) -> Any:
    """A `Dataset` for a name or a path. Any other source is returned as it is."""
    if _is_file(source):
        if not Path(source).exists():
            raise FileNotFoundError(
                f"there is no file {source}, and `fastorder fetch --list` has no such name"
            )
        request = Request(**options, label_file=label_file, sparse_labels=True)
        return replace(request, like=like, keeps_new_tags=like is not None).read(Path(source))
    if isinstance(source, _PATH):
        return fetch(os.fspath(source))
    return source


def _options_by_name(names: list[str], reading: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    options: dict[str, dict[str, Any]] = {name: {} for name in names}
    for option, given in reading.items():
        by_name = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
        for name, value in by_name.items():
            check_option(f"a data set in `{option}`", name, names)
            options[name][option] = value
    return options


def _refuse_options_of_files(options: Mapping[str, Any]) -> None:
    """Without a file they would be ignored, and ignored groups would leak between the folds."""
    for option in ("text", "groups", "drop"):
        value = options.get(option)
        if value is not None and np.size(value):
            raise ValueError(
                f"`{option}` is for reading files, but no data set is a file. To give arrays "
                "their groups or texts, pass a datasets.Dataset that has them"
            )


def _match_label_files(given: Any, *groups: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each group of sources, the label files of those that are files."""
    if given is None:
        return [{} for _ in groups]
    names = [[name for name in group if _is_file(group[name])] for group in groups]
    paths, n_files = _listed(given), sum(map(len, names))
    if isinstance(given, Mapping) or not _are_paths(paths) or len(paths) != n_files:
        raise ValueError(
            "give one label file for each data file and then one for each test file, in their "
            f"order: that makes {n_files}; got {given!r}"
        )
    rest = iter(paths)
    return [{name: next(rest) for name in group} for group in names]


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
    given = {name for name in test if test[name] is not None}
    if given != set(names):
        raise ValueError(f"the data sets are {names}, but the test sets are for {sorted(given)}")
    return dict(test)


def _are_paths(items: Iterable[Any]) -> bool:
    return all(isinstance(item, _PATH) for item in items)


def _listed(source: Any) -> list[Any]:
    """Several files, or else one data set."""
    if isinstance(source, str | np.ndarray) or not isinstance(source, Iterable):
        return [source]
    items = list(source)
    return items if _are_paths(items) else [source]


def _check_data(train: Any, test: Any, settings: Settings) -> Data:
    data = _check_arrays(train, settings)
    n_rows, n_labels = data.Y.shape
    if n_labels < 2:
        raise ValueError("it has 1 label, and comparing orders needs at least 2")
    if n_rows < settings.folds:
        raise ValueError(f"it has {n_rows} rows, too few for {settings.folds} folds")
    n_groups = n_rows if data.groups is None else data.groups.max() + 1
    if n_groups < settings.folds:
        raise ValueError(f"it has {n_groups} groups, too few for {settings.folds} folds")
    if test is None:
        return data
    held_out = _check_arrays(test, settings, like=data)
    data = _add_new_labels(data, held_out.label_names)
    for what, ours, theirs in (("features", data.X, held_out.X), ("labels", data.Y, held_out.Y)):
        if ours.ndim != theirs.ndim:
            raise ValueError("only one of it and its test set is made of texts")
        if ours.shape[1:] != theirs.shape[1:]:
            raise ValueError(f"it has {ours.shape[1]} {what}, but its test set {theirs.shape[1]}")
    for what, ours, theirs in (
        ("features", data.feature_names, held_out.feature_names),
        ("labels", data.label_names, held_out.label_names),
        ("nominal values", getattr(train, "categories", None), getattr(test, "categories", None)),
    ):
        if None not in (ours, theirs) and ours != theirs:
            raise ValueError(f"its test set has other {what}, or has them in another order")
    return replace(data, test=held_out)


def _add_new_labels(data: Data, names: list[Any] | None) -> Data:
    """A tag that only the test set has is absent in all training rows, and so counts as missed."""
    n_labels = data.Y.shape[1]
    if names is None or names[:n_labels] != data.label_names:
        return data
    Y = np.pad(data.Y, [(0, 0), (0, len(names) - n_labels)])
    return replace(data, Y=Y, label_names=names)


def _check_arrays(source: Any, settings: Settings, like: Data | None = None) -> Data:
    """A training set, or the test set of the one that it is `like`."""
    groups = None
    feature_names: list[Any] | None
    label_names: list[Any] | None
    if isinstance(source, Dataset):
        X, Y, groups = _join_texts(source), source.Y, source.groups
        feature_names, label_names = source.feature_names, source.label_names
    elif isinstance(source, tuple | list) and len(source) == 2 and not _is_data_set(source[0]):
        X, Y = source
        feature_names, label_names = list_columns(X), list_columns(Y)
        tags = read_tags(Y, may_be_empty=like is not None)
        if tags is not None:
            label_names = _name_labels(tags, like)
            Y = tabulate_tags(tags, label_names)
    else:
        raise ValueError(
            "a data set is a path, a name, a Dataset or a pair (X, Y), and several are a list of "
            f"paths or a dict by name; got {type(source).__name__}"
        )
    X = _check_features(X)
    Y = check_labels(Y, unknown=True, to_learn=like is None)
    n_rows, n_labels = Y.shape
    if X.shape[0] != n_rows:
        raise ValueError(f"X has {X.shape[0]} rows, but Y has {n_rows}")
    if settings.needs_pairs:
        check_pair_limit(n_labels, "the variants and CLR need them, so name other methods")
    if n_rows * n_labels > MAX_CELLS:
        raise ValueError(
            f"{n_rows:,} rows of {n_labels:,} labels are past evaluate's limit of {MAX_CELLS:,} "
            "cells; `fastorder fit` and `fastorder score` take more"
        )
    numbers = check_groups(groups, n_rows)
    return Data(X, Y.toarray().astype(np.int8), feature_names, label_names, numbers)


def _name_labels(tags: Tags, like: Data | None) -> list[str]:
    """The labels of the set that it is `like`, and then its other tags, sorted."""
    known = [] if like is None else like.label_names or []
    return [*known, *sorted(collect_names(tags).difference(known))]


def _join_texts(data: Dataset) -> DataRows:
    """The features, the texts, or a data frame of both."""
    if data.texts is None:
        return data.X
    if data.X.shape[1] == 0:
        return data.texts
    X = data.X if isinstance(data.X, np.ndarray) else data.X.toarray()
    frame = pd.DataFrame(X, columns=data.feature_names)
    frame.insert(0, "text", data.texts, allow_duplicates=True)
    return frame


def _check_features(X: Any) -> DataRows:
    """A data frame stays one, since the user's pipeline may pick its columns by name."""
    rows = find_texts(X)
    if not hasattr(X, "iloc"):
        if rows is not None:
            return np.array(rows.texts, object)
        return check_array(X, "csr", ensure_all_finite="allow-nan", input_name="X")
    numbers = X if rows is None else rows.features
    if numbers is not None:
        check_features(None, numbers, np.float64, reset=True)
    return X


def _is_data_set(item: object) -> bool:
    """Whether what stands in the place of X is a whole data set, the first of a list of two."""
    if isinstance(item, tuple | list) and item:
        return getattr(item[0], "ndim", 0) == 2
    return isinstance(item, Dataset | _PATH)
