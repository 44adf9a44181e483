"""Finding the training labels that are probably wrong."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._calibration import read_noise
from .._labels import UNKNOWN
from .._plan import make_plan
from .inputs import check_features, check_labels, check_rows, check_weights


def audit(
    X: Any,
    Y: Any,
    estimator: Any = "joint-forest",
    noise: Any = "auto",
    *,
    estimator_params: dict[str, Any] | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    allow_empty: bool = True,
    n_jobs: int | None = -1,
    random_state: Any = None,
    verbose: int = 0,
) -> NDArray[np.float64]:
    """For each cell of Y, the chance that its given label is wrong.

    Models that have not seen a row give the probabilities of its clean labels. Bayes' rule then
    weighs these against the row's given labels, at the rates of noise.

    Parameters
    ----------
    X, Y, sample_weight, groups
        As in `OrderClassifier.fit`.
    estimator, estimator_params, allow_empty, n_jobs, random_state, verbose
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
    labels = check_labels(Y, unknown=True)
    plan = make_plan(
        estimator,
        labels,
        "labels",
        estimator_params=estimator_params,
        per="label",
        noise=noise,
        allow_empty=allow_empty,
        n_jobs=n_jobs,
        random_state=random_state,
        verbose=verbose,
    )
    assert plan.calibrator is not None
    plan.learner.check_tables(X, Y)
    X = check_features(None, X, plan.learner.dtype, reset=True)
    held_out = plan.calibrator.hold_out(*check_rows(X, labels, sample_weight, groups))

    rows, _, _ = check_weights(np.arange(labels.shape[0]), labels, sample_weight)
    chances = np.full(labels.shape, np.nan)
    chances[rows] = held_out.spread(held_out.doubts(), 0)
    chances[(labels == UNKNOWN).nonzero()] = np.nan
    return chances
