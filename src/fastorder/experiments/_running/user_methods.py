"""Running the user's estimators, and checking what they give."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from ..._estimators import OrderClassifier
from ..._orders import Orders
from ..._variants import MAX_PAIR_LABELS, count_pairs
from ...metrics._orders import tally_pairs
from .data import DataRows, Fold, with_nan


def run_estimator(
    name: str, estimator: BaseEstimator, fold: Fold, seed: int
) -> dict[str, NDArray[Any]]:
    """What an estimator predicts on a fold, by the arrays' suffixes."""
    model = clone(estimator)
    unseeded = [
        key
        for key, value in model.get_params().items()
        if key.split("__")[-1] == "random_state" and value is None
    ]
    try:
        if unseeded:
            model.set_params(**dict.fromkeys(unseeded, seed))
        fold.fit(model)
        labels = model.predict(fold.X_test)
    except Exception as error:
        error.add_note(f"in the method {name}, which must fit and predict (n, K) labels")
        raise
    found: dict[str, NDArray[Any]] = {"": _check_labels(name, "predict", labels, fold, (0, 1))}

    last, X = _unwrap(model, fold.X_test)
    has_pairs = fold.truth.shape[1] <= MAX_PAIR_LABELS
    # Without a cost, ours reads its abstentions from orders.
    if hasattr(last, "predict_partial") and (has_pairs or type(last) is not OrderClassifier):
        labels = last.predict_partial(X)
        found[".abstain"] = _check_labels(name, "predict_partial", labels, fold, (0, 1, -1))
    if hasattr(last, "predict_orders") and has_pairs:
        found[".pairs"] = _tally_orders(name, last, fold._replace(X_test=X))
    return found


def _unwrap(model: BaseEstimator, X: DataRows) -> tuple[BaseEstimator, DataRows]:
    """A method's last step, and its input: pipelines and searches pass on only their own names."""
    last, steps = model, []
    while not _has_more(last):
        if isinstance(last, Pipeline):
            if len(last) > 1:
                steps.append(last[:-1])
            last = last[-1]
        elif hasattr(last, "best_estimator_"):
            last = last.best_estimator_
        else:
            return model, X
    for step in steps:
        X = step.transform(X)
    return last, X


def _has_more(model: BaseEstimator) -> bool:
    return hasattr(model, "predict_partial") or hasattr(model, "predict_orders")


def _check_labels(
    name: str, call: str, labels: Any, fold: Fold, allowed: tuple[int, ...]
) -> NDArray[np.int8]:
    labels = labels.toarray() if sparse.issparse(labels) else np.asarray(labels)
    if labels.shape != fold.truth.shape:
        raise ValueError(
            f"{call} of the method {name} must give labels of shape {fold.truth.shape}; "
            f"got {labels.shape}"
        )
    wrong = labels[~np.isin(labels, allowed)]
    if wrong.size:
        raise ValueError(
            f"{call} of the method {name} must give only {', '.join(map(str, allowed))}; "
            f"got {wrong.item(0)!r}"
        )
    return labels.astype(np.int8)


def _tally_orders(name: str, model: BaseEstimator, fold: Fold) -> NDArray[np.int32]:
    tallies = []
    for X, truth in fold.cut_test_rows():
        n_rows, n_labels = truth.shape
        orders = model.predict_orders(X)
        if not isinstance(orders, Orders) or orders.states.shape != (n_rows, count_pairs(n_labels)):
            raise ValueError(
                f"predict_orders of the method {name} must give fastorder.Orders for "
                f"{n_rows} rows of {n_labels} labels; got {reprlib.repr(orders)}"
            )
        tallies.append(tally_pairs(with_nan(truth), orders))
    return np.concatenate(tallies)
