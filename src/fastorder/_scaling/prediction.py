"""Timing the joint forest's whole prediction on ever more labels."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .._estimators.classifier import OrderClassifier
from .._solver import TimeLimitWarning, solve
from .._variants import MAX_PAIR_LABELS, VARIANTS, count_pairs, count_rows_that_fit
from ..metrics import f_score
from .generator import generate_rows
from .study import OUT_OF_BUDGET, Dropped

DEFAULT_SIZES = (10, 100, 300, 1000, 2000, 10_000, 100_000)
TRAINING_ROWS = 10_000

# The dense path is timed on as many rows as have this many pairs.
_DENSE_PAIRS = 10_000_000


class Prediction(NamedTuple):
    """`path` is "predict", or "dense" for `solve` on `predict_pair_proba`."""

    variant: str
    path: str
    n_labels: int
    rows: int
    fit_seconds: float
    seconds_per_row: float
    all_proven: bool
    f1: float


def run_prediction_study(
    sizes: Sequence[int],
    variants: Sequence[str],
    n_rows: int,
    seed: int,
    budget: float,
    time_limit: float,
) -> Iterator[Prediction | Dropped]:
    """Yield both paths' points for each size and variant, on one thread, while the budget lasts."""
    deadline = time.perf_counter() + budget
    for n_labels in sizes:
        X, Y = generate_rows(TRAINING_ROWS + n_rows, n_labels, seed)
        fits: dict[str, tuple[OrderClassifier, float]] = {}
        for name in variants:
            variant = VARIANTS[name]
            if variant.order not in fits and time.perf_counter() < deadline:
                model = OrderClassifier("joint-forest", order=variant.order, n_jobs=1)
                model.set_params(time_limit=time_limit, random_state=seed)
                start = time.perf_counter()
                model.fit(X[:TRAINING_ROWS], Y[:TRAINING_ROWS])
                fits[variant.order] = model, time.perf_counter() - start
            for path, (predict, rows) in _list_paths(n_labels, n_rows).items():
                if path == "dense" and n_labels > MAX_PAIR_LABELS:
                    yield Dropped(name, path, n_labels, f"its limit is {MAX_PAIR_LABELS} labels")
                elif time.perf_counter() >= deadline:
                    yield Dropped(name, path, n_labels, OUT_OF_BUDGET)
                else:
                    model, fit_seconds = fits[variant.order]
                    test = slice(TRAINING_ROWS, TRAINING_ROWS + rows)
                    model.set_params(**vars(variant))
                    figures = _time_rows(predict, model, X[test], Y[test])
                    yield Prediction(name, path, n_labels, rows, fit_seconds, *figures)


_Predict = Callable[[OrderClassifier, Any], Any]


def _list_paths(n_labels: int, n_rows: int) -> dict[str, tuple[_Predict, int]]:
    n_pairs = count_pairs(n_labels)
    dense_rows = min(n_rows, max(1, _DENSE_PAIRS // n_pairs), count_rows_that_fit(4 * n_pairs))
    return {
        "predict": (lambda model, X: model.predict(X, sparse_output=True), n_rows),
        "dense": (_predict_densely, dense_rows),
    }


def _predict_densely(model: OrderClassifier, X: Any) -> Any:
    options = {name: getattr(model, name) for name in ("order", "target", "height", "time_limit")}
    return solve(model.predict_pair_proba(X), **options, n_jobs=1).to_labels()


def _time_rows(
    predict: _Predict, model: OrderClassifier, X: Any, Y: Any
) -> tuple[float, bool, float]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TimeLimitWarning)
        start = time.perf_counter()
        predicted = predict(model, X)
        seconds = time.perf_counter() - start
    all_proven = not any(warning.category is TimeLimitWarning for warning in caught)
    return seconds / len(X), all_proven, f_score(Y, predicted)
