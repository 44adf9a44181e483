"""A `RandomForestClassifier` that our kernels grow and walk, and that is saved as a plain one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, Self

import numpy as np
import sklearn
from joblib import parallel_config
from numpy.typing import NDArray
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import check_consistent_length

from .._features import check_features
from .._learners.packed.forests import ForestModels
from .._learners.packed.trees import Forests
from .._learners.pairwise.coding import Coding
from .._learners.random_forest.learner import ForestLearner
from .._learners.random_forest.settings import is_covered
from .._utils.threads import count_threads
from .._utils.warn import warn_caller

# Up to four classes are written as a pair of labels.
_CLASS_CODING = Coding(np.arange(4), 4)
_CHECKED_ROWS = 100


@dataclass(frozen=True, eq=False, repr=False)
class _PairForests:
    """A packed forest for each pair of Y's columns, and all that it takes to grow them again."""

    forests: Forests
    params: dict[str, Any]
    X: Any
    Y: NDArray[np.uint8]
    pairs: Sequence[tuple[int, ...]]
    coding: Coding

    def find_states(self, index: int) -> NDArray[Any]:
        first, second = self.pairs[index]
        return self.coding.states[2 * self.Y[:, first] + self.Y[:, second]]


@dataclass(frozen=True, eq=False, repr=False)
class _Place:
    """Which of the pairs' forests a model is, and the state of each of its classes."""

    group: _PairForests
    index: int
    states: NDArray[Any]


class NativeForest(RandomForestClassifier):
    """The same forest, grown and walked natively.

    A pickle holds a plain forest, so that it opens without fastorder. Packed trees lack the
    statistics of scikit-learn's, and scikit-learn has no public way to make a tree but to fit it.
    So when the forest is first pickled, or its `estimators_` are read, scikit-learn grows the same
    trees from a copy of the data. Nothing is fitted when a pickle is opened.
    """

    _place: _Place | None = None

    def is_native(self) -> bool:
        """Whether the parameters allow our growers. Only a fixed seed gives the trees twice."""
        return isinstance(self.random_state, Integral) and is_covered(self)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.warm_start:
            self._grow_plain_trees()
        self._place = None
        if sample_weight is None and self.is_native() and _are_classes(y):
            classes, codes = np.unique(y, return_inverse=True)
            if len(classes) <= _CLASS_CODING.n_states:
                Y = np.column_stack(np.divmod(codes, 2))
                self.fit_pairs([self], X, Y, [(0, 1)], _CLASS_CODING)
                self.classes_ = classes
                return self
        return super().fit(X, y, sample_weight)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        if self._place is None:
            return super().predict_proba(X)
        forest = self._place.group.forests.select(self._place.index)
        return self._average(forest, X)[:, 0].take(self._place.states, axis=1)

    @staticmethod
    def fit_pairs(
        models: Sequence["NativeForest"],
        X: Any,
        Y: NDArray[Any],
        pairs: Sequence[tuple[int, ...]],
        coding: Coding,
    ) -> None:
        """Fit each of these native and equal models to the states of a pair of Y's columns."""
        first = models[0]
        X = check_features(first, X, np.float32, reset=True)
        check_consistent_length(X, Y)
        Y, params = Y.astype(np.uint8), first.get_params()
        learner = ForestLearner(RandomForestClassifier(**params), n_jobs=-1)
        grown = learner.fit_models(X, sparse.csc_array(Y), None, pairs, coding)
        assert isinstance(grown, ForestModels)
        group = _PairForests(grown.forests, params, _copy_compactly(X), Y, pairs, coding)
        for index, model in enumerate(models):
            states = np.unique(group.find_states(index)).astype(int)
            model._place = _Place(group, index, states)
            model.classes_, model.n_classes_, model.n_outputs_ = states.copy(), len(states), 1
            for name in vars(first).keys() & {"n_features_in_", "feature_names_in_"}:
                setattr(model, name, getattr(first, name))
            model.__dict__.pop("estimators_", None)

    @staticmethod
    def predict_pairs(models: Sequence[Any], X: Any) -> list[NDArray[np.float64]] | None:
        """Each model's `predict_proba`, or None unless they were all fitted together."""
        places = [m._place for m in models if isinstance(m, NativeForest) and m._place is not None]
        if len(places) < len(models) or len({place.group for place in places}) != 1:
            return None
        proba = models[0]._average(places[0].group.forests, X)
        return [proba[:, place.index].take(place.states, axis=1) for place in places]

    def __len__(self) -> int:
        if self._place is None:
            return super().__len__()
        return self._place.group.params["n_estimators"]

    def __getattr__(self, name: str) -> Any:
        if name in ("estimators_", "estimator_"):
            self._grow_plain_trees()
        return object.__getattribute__(self, name)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        self._grow_plain_trees()
        plain = RandomForestClassifier()
        vars(plain).update({name: value for name, value in vars(self).items() if name != "_place"})
        return RandomForestClassifier, (), plain.__getstate__()

    def _average(self, forests: Forests, X: Any) -> NDArray[np.float64]:
        X = check_features(self, X, np.float32, reset=False)
        return ForestModels(forests, forests.values.shape[1]).predict(X, count_threads(-1))

    def _grow_plain_trees(self) -> None:
        if self._place is None or "estimators_" in vars(self):
            return
        group = self._place.group
        X = group.X.toarray() if sparse.issparse(group.X) else group.X
        y = self.classes_[self._place.states.searchsorted(group.find_states(self._place.index))]
        with parallel_config("threading", n_jobs=-1):
            plain = RandomForestClassifier(**group.params).fit(X, y)
        forest = group.forests.select(self._place.index)
        if not _predict_alike(forest, self._place.states, plain, X[:_CHECKED_ROWS]):
            raise RuntimeError(
                f"scikit-learn {sklearn.__version__} grows other trees on this data than "
                "fastorder did, so the forest cannot be saved or inspected: fit it without "
                "fastorder.compat"
            )
        for name in vars(plain).keys() - group.params.keys():
            setattr(self, name, getattr(plain, name))


@cache
def has_same_trees() -> bool:
    """Whether this scikit-learn grows our very trees, as far as two tiny forests can tell.

    Versions have differed in how they split NaN and near-equal values. Features of 0 and 1 have a
    grower of their own.
    """
    random = np.random.RandomState(0)
    y = random.randint(3, size=60)
    bits = random.randint(2, size=(120, 6)).astype(np.float32)
    numbers = random.normal(size=bits.shape).astype(np.float32)
    numbers[:, 0] = bits[:, 0]
    numbers[:, 1] *= 1e-7
    numbers[:, 2:4][bits[:, 2:4] == 1] = np.nan
    for X in bits, numbers:
        with parallel_config("sequential"):
            ours, theirs = (
                kind(3, random_state=0).fit(X[:60], y).predict_proba(X)
                for kind in (NativeForest, RandomForestClassifier)
            )
        if not np.array_equal(ours, theirs):
            warn_caller(
                f"scikit-learn {sklearn.__version__} grows other trees than fastorder, so "
                "preorder4mlc keeps its own, slower forests; its searches are still replaced"
            )
            return False
    return True


def _predict_alike(forest: Forests, states: NDArray[Any], plain: Any, X: Any) -> bool:
    ours = ForestModels(forest, forest.values.shape[1]).predict(X, 1)[:, 0, states]
    return np.allclose(ours, plain.predict_proba(X), rtol=0, atol=1e-9)


def _are_classes(y: Any) -> bool:
    y = np.asarray(y)
    is_whole = y.dtype.kind in "biu" or (y.dtype.kind == "f" and np.isin(y, range(4)).all())
    return y.ndim == 1 and bool(is_whole)


def _copy_compactly(X: Any) -> Any:
    """Every link of a chain keeps a copy of its own, which for text is mostly zeros."""
    is_dense = not sparse.issparse(X) and 2 * np.count_nonzero(X != 0) > X.size
    return X.copy() if is_dense else sparse.csr_array(X, copy=True)
