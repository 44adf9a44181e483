"""Fitting a corrected model: score the training rows, calibrate, relabel, and score again."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._variants import N_STATES
from ..base import Learner
from .held_out import fit_held_out
from .likelihood import fit_calibration
from .model import CorrectedModel

# The correction holds dense tables: of all training rows, and of a chunk of new ones.
_MAX_LABELS = 2**14
_MAX_CELLS = 2**27


def check_noise(noise: Any) -> None:
    is_rate = isinstance(noise, Real) and not isinstance(noise, bool) and 0 <= float(noise) < 0.5
    if not (is_rate or noise is None or (isinstance(noise, str) and noise == "auto")):
        raise ValueError(
            'noise must be None, "auto", or the share of flipped training labels, at least 0 and '
            f"below 0.5; got {noise!r}"
        )


def fit_corrected(
    learner: Learner,
    X: Any,
    Y: Any,
    weights: Any,
    order: str,
    constants: NDArray[np.int8],
    noise: float | str,
) -> CorrectedModel:
    n, n_labels = Y.shape
    if n_labels > _MAX_LABELS or n * n_labels > _MAX_CELLS:
        raise ValueError(
            f"{n} rows of {n_labels} labels is past the limit for noise, of {_MAX_LABELS} labels "
            f'and {_MAX_CELLS} cells; rule="f1" works without it'
        )
    rate = None if isinstance(noise, str) else float(noise)
    varied = np.flatnonzero(constants < 0)
    observed = Y[:, varied].toarray() > 0
    scorer, marginals = fit_held_out(learner, X, Y, weights)
    calibration = fit_calibration(marginals[None, :, varied], observed, weights, rate)
    pairs = scorer
    if not learner.is_one_model and n_labels > 1:
        pairs = learner.fit(X, Y, weights, "preorder")
    return CorrectedModel((scorer,), pairs, calibration, constants, N_STATES[order])
