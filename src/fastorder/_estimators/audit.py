"""Finding the training labels that are probably wrong."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length

from .._calibration import HeldOut, read_noise
from .._labels import UNKNOWN
from .._learners import make_learner
from .inputs import check_features, check_labels, check_weights


def audit(
    X: Any,
    Y: Any,
    estimator: Any = "joint-forest",
    noise: Any = "auto",
    *,
    estimator_params: dict[str, Any] | None = None,
    sample_weight: Any = None,
    n_jobs: int | None = -1,
    random_state: Any = None,
    verbose: int = 0,
) -> NDArray[np.float64]:
    """For each cell of Y, the chance that its given label is wrong.

    Models that have not seen a row give the probabilities of its clean labels. Bayes' rule then
    weighs these against the row's given labels, at the rates of noise.

    Parameters
    ----------
    X, Y, sample_weight
        As in `OrderClassifier.fit`.
    estimator, estimator_params, n_jobs, random_state, verbose
        As in `OrderClassifier`, with `per="label"`.
    noise : float, "auto" or a pair
        As in `OrderClassifier`. For tags that may have been left out, use `(0, "auto")`.

    Returns
    -------
    array of shape (n, K)
        NaN for an unknown cell, and in a row of weight 0. A label that is constant in Y gets 0.

    Examples
    --------
    >>> X = np.arange(200.0)[:, None]
    >>> Y = np.hstack([X < 100, X > 150])
    >>> Y[40, 0] = False
    >>> chances = audit(X, Y, noise=0.01, n_jobs=1, random_state=0)
    >>> np.argwhere(chances == chances.max()).tolist()
    [[40, 0]]
    """
    if (noise := read_noise(noise)) in (None, 0, (0, 0)):
        raise ValueError(f'with noise={noise!r} no label is wrong: give its rate, or "auto"')
    learner = make_learner(estimator, estimator_params, random_state, n_jobs, verbose, "label")
    learner.check_tables(X, Y)
    Y = check_labels(Y, unknown=True)
    X = check_features(None, X, learner.dtype, reset=True)
    check_consistent_length(X, Y)
    rows, kept, weights = check_weights(np.arange(X.shape[0]), Y, sample_weight)
    X = X if len(rows) == X.shape[0] else X[rows]
    held = HeldOut.fit(learner, X, kept, weights, noise, np.random.RandomState(learner.seed))

    chances = np.full(Y.shape, np.nan)
    chances[rows] = held.spread(held.doubts(), 0)
    chances[(Y == UNKNOWN).nonzero()] = np.nan
    return chances
