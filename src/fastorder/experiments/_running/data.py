"""An experiment's checked data: its folds, and its digest."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.model_selection import GroupKFold, KFold
from sklearn.utils.validation import has_fit_parameter

from ..._features import check_features
from ..._features.texts import find_texts
from ..._labels import UNKNOWN
from ..._utils.threads import cut
from ..._variants import N_STATES, count_pairs, count_rows_that_fit
from .noise import add_noise
from .settings import Settings
from .tasks import Task

# A table of numbers, an array of texts, or the user's data frame.
DataRows: TypeAlias = NDArray[Any] | sparse.csr_matrix | sparse.csr_array | pd.DataFrame


class Naming(NamedTuple):
    """Whether a method gets the names of the columns: those of given scores, and of the labels."""

    scores: bool
    labels: bool


class Fold(NamedTuple):
    """What a task trains on, as `fit` takes it and with its noise, and what it is tested on."""

    X: DataRows
    Y: NDArray[Any] | pd.DataFrame
    groups: NDArray[np.intp] | None
    X_test: DataRows
    truth: NDArray[np.int8]
    rows: NDArray[np.int64]

    @property
    def has_unknown(self) -> bool:
        return bool(np.isnan(np.asarray(self.Y)).any())

    def fit(self, model: BaseEstimator) -> BaseEstimator:
        if self.groups is not None and has_fit_parameter(model, "groups"):
            model.fit(self.X, self.Y, groups=self.groups)
        else:
            model.fit(self.X, self.Y)
        return model

    def cut_test_rows(self) -> Iterator[tuple[DataRows, NDArray[np.int8]]]:
        """The test rows and their truth, few enough at a time to list their pairs."""
        n_rows, n_labels = self.truth.shape
        step = count_rows_that_fit(count_pairs(n_labels) * N_STATES["preorder"])
        if n_rows <= step:
            yield self.X_test, self.truth  # a user's last step may get what cannot be sliced
            return
        for rows in cut(n_rows, step):
            yield _take(self.X_test, rows), self.truth[rows]


@dataclass(frozen=True)
class Data:
    """Features and labels, and the fixed test set if there is one.

    X is an array, a sparse matrix, an array of texts or a data frame. Rows with the same number in
    `groups` stay in one fold.
    """

    X: DataRows
    Y: NDArray[np.int8]
    feature_names: list[Any] | None
    label_names: list[Any] | None
    groups: NDArray[np.intp] | None
    test: "Data | None" = None

    @property
    def has_unknown(self) -> bool:
        return UNKNOWN in self.Y

    def fold(self, settings: Settings, task: Task, naming: Naming) -> Fold:
        """Copies of the rows, so that no estimator can change what the next one sees."""
        tested = self.test or self
        train, test = self._split(settings, task)
        X = _take(self.X, train)
        X_test = _take(tested.X, test)
        noisy = add_noise(self.Y[train], task.noise, [settings.seed, task.repeat, task.fold])
        # Wide integers, since arithmetic on int8 overflows without a word.
        Y = with_nan(noisy.astype(np.int64))
        if naming.scores and X.shape == Y.shape:
            X = _name_columns(X, self.feature_names)
            X_test = _name_columns(X_test, self.feature_names)
        if naming.labels:
            Y = _name_columns(Y, self.label_names)
        groups = None if self.groups is None else self.groups[train]
        return Fold(X, Y, groups, X_test, tested.Y[test], test.astype(np.int64))

    def describe(self) -> dict[str, Any]:
        """The size of the data, and a digest of its values that ignores how they are stored."""
        digest = hashlib.sha256()
        for part in filter(None, (self, self.test)):
            digest.update(_spell_features(part.X))
            digest.update(_spell_matrix(part.Y))
        if self.groups is not None:
            digest.update(self.groups.astype("<i8").tobytes())
        rows, labels = self.Y.shape
        return {"rows": rows, "labels": labels, "sha256": digest.hexdigest()}

    def _split(self, settings: Settings, task: Task) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The training rows and the test rows."""
        if self.test is not None:
            return np.arange(len(self.Y)), np.arange(len(self.test.Y))
        random: int | np.random.RandomState = settings.seed
        if not settings.paper:
            # Unlike Generator, RandomState gives the same stream in every version of NumPy.
            random = np.random.RandomState([settings.seed, task.repeat])
        kind = KFold if self.groups is None else GroupKFold
        splitter = kind(settings.folds, shuffle=True, random_state=random)
        return list(splitter.split(self.Y, groups=self.groups))[task.fold]


def with_nan(Y: NDArray[np.integer]) -> NDArray[Any]:
    """Labels as estimators and metrics take them: with NaN for an unknown cell."""
    is_unknown = Y == UNKNOWN
    return np.where(is_unknown, np.nan, Y) if is_unknown.any() else Y


def _take(X: DataRows, rows: slice | NDArray[np.intp]) -> DataRows:
    return getattr(X, "iloc", X)[rows]


def _name_columns(table: DataRows, names: list[Any] | None) -> DataRows:
    if names is None or isinstance(table, pd.DataFrame):
        return table
    return pd.DataFrame(table if isinstance(table, np.ndarray) else table.toarray(), columns=names)


def _spell_features(X: DataRows) -> bytes:
    rows = find_texts(X)
    if rows is None:
        return _spell_matrix(check_features(None, X, np.float64, reset=True))
    texts = json.dumps(rows.texts).encode()
    return texts if rows.features is None else texts + _spell_features(rows.features)


def _spell_matrix(array: DataRows) -> bytes:
    matrix = sparse.csr_array(array, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    matrix.data[np.isnan(matrix.data)] = np.nan
    layout = np.concatenate([matrix.shape, matrix.indptr, matrix.indices])
    return layout.astype("<i8").tobytes() + matrix.data.astype("<f8").tobytes()
