"""Finding the training labels that are probably wrong."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from .._calibration import Noise, read_noise
from .._calibration.mistakes import find_mistakes, find_noisy_cells
from .._labels import UNKNOWN
from .._utils.aliases import LabelsLike, MatrixLike, Seed
from .training import read_training


def audit(
    X: MatrixLike,
    Y: LabelsLike,
    estimator: str | BaseEstimator = "joint-forest",
    noise: Noise = None,
    *,
    estimator_params: dict[str, Any] | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    allow_empty: bool = True,
    hierarchy: Mapping[Any, Any] | None = None,
    n_jobs: int | None = -1,
    random_state: Seed = None,
    verbose: int = 0,
) -> NDArray[np.float64]:
    """For each cell of Y, the chance that its given label is wrong.

    Models that have not seen a row give the probabilities of its clean labels. Bayes' rule then
    weighs these against the row's given labels.

    Parameters
    ----------
    X, Y, sample_weight, groups
        As in `OrderClassifier.fit`.
    estimator, estimator_params, allow_empty, hierarchy, n_jobs, random_state, verbose
        As in `OrderClassifier`, with `per="label"`.
    noise : float, "auto" or a pair, optional
        By default it allows for flipped cells, dropped or swapped tags, and guesses on borderline
        rows. A value as in `OrderClassifier` allows only that noise. For tags that may have been
        left out, use `(0, "auto")`.

    Returns
    -------
    array of shape (n, K)
        NaN for an unknown cell, and in a row of weight 0. A label that is constant in Y gets 0.
        If Y has lists of tags, the columns are their sorted names.

    Examples
    --------
    >>> X = np.arange(200.0)[:, None]
    >>> Y = np.hstack([X < 100, X > 150])
    >>> Y[40, 0] = False
    >>> chances = audit(X, Y, noise=0.01, n_jobs=1, random_state=0)
    >>> np.argwhere(chances == chances.max()).tolist()
    [[40, 0]]
    """
    noise = read_noise(noise)
    if noise in (0, (0, 0)):
        raise ValueError(f'with noise={noise!r} no label is wrong: give its rate, or "auto"')
    training = read_training(
        X,
        Y,
        sample_weight,
        groups,
        hierarchy,
        signs=True,
        estimator=estimator,
        goal="labels",
        estimator_params=estimator_params,
        per="label",
        noise="auto" if noise is None else noise,
        allow_empty=allow_empty,
        n_jobs=n_jobs,
        random_state=random_state,
        verbose=verbose,
    )
    calibrator = training.plan.calibrator
    assert calibrator is not None
    held_out = calibrator.hold_out(training.X, training.Y, training.weights, training.groups)
    found = find_mistakes(held_out) if noise is None else find_noisy_cells(held_out)
    known_chances = held_out.spread(found, 0)
    known_chances[(training.Y == UNKNOWN).nonzero()] = np.nan
    chances = np.full((training.n_rows, training.Y.shape[1]), np.nan)
    chances[training.rows] = known_chances
    return chances
