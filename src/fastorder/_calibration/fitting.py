"""Fitting a corrected model: score the training rows, calibrate, relabel, and score again."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._learners.base import Learner, Model
from .._utils.threads import cut
from .._variants import N_STATES
from .calibration import Calibration
from .forests import make_second, relabel
from .held_out import fit_held_out
from .likelihood import fit_calibration
from .model import MAX_LABELS, CorrectedModel

# The training rows' marginals are held in dense tables.
_MAX_CELLS = 2**27
# They are copied in blocks that stay in the cache.
_BLOCK_CELLS = 2**16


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
    if n_labels > MAX_LABELS or n * n_labels > _MAX_CELLS:
        raise ValueError(
            f"{n} rows of {n_labels} labels is past the limit for noise, of {MAX_LABELS} labels "
            f'and {_MAX_CELLS} cells; rule="f1" works without it'
        )
    rate = None if isinstance(noise, str) else float(noise)
    varied = np.flatnonzero(constants < 0)
    observed = Y[:, varied].astype(bool).toarray(order="C")
    forest = learner if learner.tree_params else None

    marginals = np.empty((2 if forest and len(varied) else 1, *observed.shape), np.float32)

    def add_scorer(scoring: Learner, guide: Any = None) -> Calibration:
        scorer, held_out = fit_held_out(scoring, X, Y, weights, guide)
        for rows in cut(n, _BLOCK_CELLS // n_labels):
            marginals[len(scorers), rows] = held_out[rows].take(varied, 1)
        scorers.append(scorer)
        return fit_calibration(marginals[: len(scorers)], observed, weights, rate)

    scorers: list[Model] = []
    calibration = add_scorer(forest or learner)
    if forest and len(varied):
        # The inferred labels only choose the splits. In the leaves they would hand each row its
        # own noise back through its neighbours, and the calibration would trust it.
        guide = relabel(calibration, marginals[:1], observed) if calibration.rate else None
        calibration = add_scorer(make_second(forest, n, X.shape[1], calibration.rate), guide)

    has_pairs = learner.is_one_model or n_labels == 1
    pairs = scorers[-1] if has_pairs else learner.fit(X, Y, weights, "preorder")
    return CorrectedModel(tuple(scorers), pairs, calibration, constants, N_STATES[order])
