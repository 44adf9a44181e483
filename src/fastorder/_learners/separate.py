"""Learners that fit a separate model for each pair or label."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import combinations
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.parallel import delayed

from .._orders import STATE_OF_LABELS
from .._utils.threads import cut
from .._variants import N_STATES, check_pair_limit, count_pairs, count_rows_that_fit
from .arrays import require
from .base import Arrays, Learner, Model, Stored
from .models import BoostedModels, EstimatorModels, ForestModels, Models
from .trees import Forest, Forests
from .workers import run_fits

_MANY_MODELS = 5000
_FEW_ROWS = 10
_KINDS: dict[str, Any] = {"forests": ForestModels, "boosted": BoostedModels}
FOREST_ARRAYS = ("splits", "roots", "values", "starts")

LEFT_OUT = -1


class Coding(NamedTuple):
    """How a row's values in one or two columns of Y, read in binary, give its state.

    A row whose state is `LEFT_OUT` is not trained on. If all are, the last state is certain.
    """

    states: NDArray[Any]
    n_states: int


LABEL_CODING = Coding(np.arange(2), 2)
CONTEST_CODING = Coding(np.array([LEFT_OUT, 1, 0, LEFT_OUT]), 3)


@dataclass(frozen=True, eq=False, repr=False)
class SeparateModels(Model):
    """A model for each pair, for each label, or both."""

    n_labels: int
    pairs: Models | None
    labels: Models | None

    def __post_init__(self) -> None:
        require(self.pairs is not None or self.labels is not None, "models are missing")
        for models, count in (
            (self.pairs, count_pairs(self.n_labels)),
            (self.labels, self.n_labels),
        ):
            if models is not None:
                require(len(models) == count, f"there are {len(models)} models, not {count}")

    @property
    def dtype(self) -> Any:
        return next(iter(self._groups.values())).dtype

    def pair_proba(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        if self.pairs is None:
            raise ValueError("there are no pair models")
        return self.pairs.predict(X, n_threads)

    def marginals(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        """From the labels' own models, or else the mean of what a label's K - 1 pairs give."""
        if self.labels is not None:
            return self.labels.predict(X, n_threads)[:, :, 1]
        self._check_marginals()
        sums = np.zeros((X.shape[0], self.n_labels))
        first, second = np.triu_indices(self.n_labels, 1)
        for rows in cut(X.shape[0], count_rows_that_fit(4 * len(first))):
            proba = self.pair_proba(X[rows], n_threads)
            np.add.at(sums[rows].T, first, (proba[:, :, 0] + proba[:, :, 3]).T)
            np.add.at(sums[rows].T, second, (proba[:, :, 1] + proba[:, :, 3]).T)
        return np.minimum(sums / (self.n_labels - 1), 1)

    def to_arrays(self) -> tuple[dict[str, str], Arrays]:
        self._check_marginals()
        names = {kind: name for name, kind in _KINDS.items()}
        kinds: dict[str, str] = {}
        arrays: Arrays = {}
        for group, models in self._groups.items():
            require(type(models) in names, "arrays cannot hold these models: use joblib.dump")
            kinds[group] = names[type(models)]
            arrays |= {f"{group}/{name}": getattr(models.forests, name) for name in FOREST_ARRAYS}
        return kinds, arrays

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        def read(group: str, n_states: int) -> Any:
            if group not in stored.kinds:
                return None
            return _KINDS[stored.kinds[group]](read_forests(stored, group), n_states)

        check_pair_limit(stored.n_labels)
        model = cls(stored.n_labels, read("pairs", stored.n_states), read("labels", 2))
        needs_pairs = stored.n_labels > 1 and stored.n_states != LABEL_CODING.n_states
        require(model.pairs is not None or not needs_pairs, "models are missing")
        model._check_marginals()
        return model

    @property
    def _groups(self) -> dict[str, Any]:
        groups = {"pairs": self.pairs, "labels": self.labels}
        return {name: models for name, models in groups.items() if models is not None}

    def _check_marginals(self) -> None:
        from_pairs = self.pairs is not None and self.pairs.n_states == 4
        require(from_pairs or self.labels is not None, "there are no label models")


def read_forests(stored: Stored, group: str) -> Forests:
    splits, roots, values, starts = stored.group(group, *FOREST_ARRAYS)
    return Forests(splits, roots, values, starts, stored.n_features)


class SeparateLearner(Learner):
    """Any classifier, cloned for each pair or label. All get the same seed, as in the paper."""

    kind: ClassVar[type[Models]] = EstimatorModels
    dtype = EstimatorModels.dtype

    def check_size(self, n_labels: int) -> None:
        check_pair_limit(n_labels)
        if count_pairs(n_labels) >= _MANY_MODELS:
            warnings.warn(
                f"{n_labels} labels need {count_pairs(n_labels):,} models, one per pair, which "
                'may take hours and many gigabytes; estimator="joint-forest" fits a single model',
                stacklevel=3,
            )

    def fit(self, X: Any, Y: Any, weights: Any, order: str, marginals: bool = True) -> Model:
        coding = Coding(STATE_OF_LABELS[order], N_STATES[order])
        # A partial order merges (0, 0) with (1, 1), so its pairs give no marginals.
        return self._fit(X, Y, weights, coding, with_labels=marginals and order == "partial")

    def fit_labels(self, X: Any, Y: Any, weights: Any) -> Model:
        return self._fit(X, Y, weights, None, with_labels=True)

    def fit_contests(self, X: Any, Y: Any) -> Model:
        return self._fit(X, Y, None, CONTEST_CODING, with_labels=True)

    def fit_models(
        self, X: Any, Y: Any, weights: Any, columns: Sequence[tuple[int, ...]], coding: Coding
    ) -> Models:
        """One model for each pair or label in `columns`."""
        # X, Y and the weights are arguments of their own, so that Dask sends each only once.
        calls = (
            delayed(_fit_model)(self.kind, self.prototype, X, Y, weights, own, coding)
            for own in columns
        )
        unit = "label" if len(columns[0]) == 1 else "pair"
        parts = run_fits(calls, len(columns), unit, self.n_jobs, self.verbose)
        return self.kind.join(parts, X.shape[1], coding.n_states)

    def _fit(self, X: Any, Y: Any, weights: Any, coding: Coding | None, with_labels: bool) -> Model:
        every = range(Y.shape[1])
        pairs = labels = None
        if coding is not None and len(every) > 1:
            pairs = self.fit_models(X, Y, weights, list(combinations(every, 2)), coding)
        if with_labels or pairs is None:
            labels = self.fit_models(X, Y, weights, list(combinations(every, 1)), LABEL_CODING)
        return SeparateModels(len(every), pairs, labels)


class BoostedLearner(SeparateLearner):
    """LightGBM, whose boosters are kept as packed trees."""

    kind = BoostedModels
    dtype = BoostedModels.dtype

    def __init__(self, prototype: Any, n_jobs: int | None = None, verbose: int = 0) -> None:
        from lightgbm.basic import _ConfigAliases  # LightGBM has no public list of its names

        # LightGBM itself ignores a name that it does not know.
        known = set(type(prototype)().get_params())
        for name, aliases in _ConfigAliases._get_all_param_aliases().items():
            known.update([name, *aliases])
        for name in prototype.get_params().keys() - known:
            (closest,) = get_close_matches(name, sorted(known), n=1, cutoff=0)
            raise ValueError(f"LightGBM has no parameter {name!r}; the closest is {closest!r}")
        super().__init__(prototype, n_jobs, verbose)


class PackedForestLearner(SeparateLearner):
    """One of scikit-learn's forests, fitted by scikit-learn and kept as packed trees."""

    kind = ForestModels
    dtype = ForestModels.dtype

    def fit_models(
        self, X: Any, Y: Any, weights: Any, columns: Sequence[tuple[int, ...]], coding: Coding
    ) -> Models:
        return super().fit_models(by_column(X), Y, weights, columns, coding)

    def fit_out_of_bag(
        self, X: Any, Y: Any, weights: Any, guide: Any = None
    ) -> tuple[Model, NDArray[np.float64]] | None:
        if not self.prototype.bootstrap:
            return None
        columns, n_labels = by_column(X), Y.shape[1]
        calls = (
            delayed(_fit_bagged)(self.prototype, X, columns, Y, weights, label)
            for label in range(n_labels)
        )
        parts = run_fits(calls, n_labels, "label", self.n_jobs, self.verbose)
        forests, marginals = zip(*parts, strict=True)
        labels = ForestModels.join(forests, X.shape[1], LABEL_CODING.n_states)
        return SeparateModels(n_labels, None, labels), np.column_stack(marginals)


def by_column(X: Any) -> Any:
    """X as scikit-learn's trees read it fastest, converted once for all of them."""
    if not sparse.issparse(X):
        return np.asfortranarray(X)
    # They take NaN only in dense X.
    return X.toarray(order="F") if np.isnan(X.data).any() else X.tocsc()


def _fit_bagged(
    prototype: Any, X: Any, columns: Any, Y: Any, weights: Any, label: int
) -> tuple[Forest, NDArray[np.float64]]:
    """A label's forest, and each row's mean vote among the trees that did not draw it."""
    n_rows, n_features = X.shape
    fitted, states = _fit_model(
        EstimatorModels, prototype, columns, Y, weights, (label,), LABEL_CODING
    )
    if fitted is None:
        return ForestModels.certain(states, 2), np.full(n_rows, float(states))
    forest = ForestModels.keep(fitted, states, 2)
    votes = forest.values[Forests.join([forest], n_features).find_leaves(X, n_threads=1), 1]
    draws = [np.bincount(rows, minlength=n_rows) for rows in fitted.estimators_samples_]
    unseen = np.column_stack(draws) == 0
    with np.errstate(invalid="ignore"):
        return forest, (votes * unseen).sum(axis=1) / unseen.sum(axis=1)


def _fit_model(
    kind: type[Models],
    prototype: Any,
    X: Any,
    Y: Any,
    weights: NDArray[np.float64] | None,
    columns: tuple[int, ...],
    coding: Coding,
) -> Any:
    y = coding.states[Y[:, list(columns)] @ np.array([2, 1][-len(columns) :])]
    if len(kept := np.flatnonzero(y != LEFT_OUT)) < len(y):
        X, y, weights = X[kept], y[kept], None if weights is None else weights[kept]
    # Some classifiers insist on classes that count from 0 without a gap.
    states, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(states) < 2:
        return kind.certain(states[0] if len(states) else coding.n_states - 1, coding.n_states)
    model = clone(prototype)
    for name, by_state in model.get_params().items():
        if name.split("__")[-1] == "class_weight" and isinstance(by_state, dict):
            model.set_params(**{name: {c: by_state.get(s, 1) for c, s in enumerate(states)}})
    try:
        model.fit(X, classes, **({} if weights is None else {"sample_weight": weights}))
    except Exception as error:
        where = (
            f"while fitting the model of columns {list(columns)} of Y, whose states "
            f"{states.tolist()} have {counts.tolist()} rows"
        )
        if type(error) is ValueError and counts.min() < _FEW_ROWS:
            raise ValueError(
                f"{error} ({where}. If a state is too rare for the learner's own validation, give "
                "it cv=KFold(3, shuffle=True) or no early stopping, or use a learner without "
                'inner folds, such as LogisticRegression or "forest")'
            ) from error
        # LightGBM reports a bad parameter or table by an exception of its own.
        if type(error).__name__ == "LightGBMError":
            raise ValueError(f"LightGBM refused to fit: {str(error).strip()} ({where})") from error
        error.add_note(where)
        raise
    return kind.keep(model, states, coding.n_states)
