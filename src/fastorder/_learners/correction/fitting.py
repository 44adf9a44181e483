"""Fitting a corrected model: score the training rows, calibrate, relabel, and score again."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._variants import N_STATES
from ..base import Learner
from .forests import make_second, relabel, with_bags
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
    forest = with_bags(learner)

    first, marginals = fit_held_out(forest or learner, X, Y, weights)
    scorers, marginals = [first], marginals[None, :, varied]
    calibration = fit_calibration(marginals, observed, weights, rate)
    if forest is not None and len(varied):
        # The inferred labels only choose the splits. In the leaves they would hand each row its
        # own noise back through its neighbours, and the calibration would trust it.
        guide = relabel(calibration, marginals, observed)
        second, more = fit_held_out(
            make_second(forest, n, X.shape[1], calibration.rate), X, Y, weights, guide
        )
        scorers.append(second)
        marginals = np.concatenate([marginals, more[None, :, varied]])
        calibration = fit_calibration(marginals, observed, weights, rate)

    has_pairs = learner.is_one_model or n_labels == 1
    pairs = scorers[-1] if has_pairs else learner.fit(X, Y, weights, "preorder")
    return CorrectedModel(tuple(scorers), pairs, calibration, constants, N_STATES[order])
