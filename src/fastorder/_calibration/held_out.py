"""Calibrated marginals of the training rows, each from models that have not seen that row."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._labels import UNKNOWN, find_constants, find_frequencies
from .._learners import Learner, Model
from .._utils.threads import cut
from .chances import FOREST_MARGIN, LINK_MARGIN, Calibration, Table
from .forests import make_second, relabel
from .likelihood import fit_calibration
from .link import Link, fit_link
from .noise import Noise, list_given, warn_if_contradicted
from .repeats import find_originals

# A chunk of rows has dense marginals.
MAX_LABELS = 2**14
# The training rows' marginals are held in dense tables.
_MAX_CELLS = 2**27
# They are worked on in blocks that stay in the cache.
_BLOCK_CELLS = 2**16


@dataclass(eq=False, repr=False)
class HeldOut:
    """The scorers and their calibration, with the rows that it was fitted on.

    The tables have a row for each training row that is no copy, and a column for each label that
    is `varied`. Training row r has the row `places[r]`. The `weights` sum to the rows' effective
    number (Kish, 1965), and are 0 for a row that all trees have seen.
    """

    noise: Noise
    scorers: list[Model]
    link: Link | None
    calibration: Calibration
    constants: NDArray[np.int8]
    places: NDArray[np.intp]
    weights: NDArray[np.float64]
    observed: NDArray[np.uint8]
    scores: Table  # the first scorer's own, before the link
    rough: Table  # each scorer's marginals, before the calibration

    @property
    def varied(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.constants < 0)

    @classmethod
    def fit(cls, learner: Learner, X: Any, Y: Any, weights: Any, noise: Noise, random: Any) -> Self:
        """Score the rows and calibrate. For forests, relabel them, and do both again."""
        n, n_labels = Y.shape
        if n_labels > MAX_LABELS or n * n_labels > _MAX_CELLS:
            raise ValueError(
                f"{n} rows of {n_labels} labels is past the limit for noise and calibration, of "
                f'{MAX_LABELS} labels and {_MAX_CELLS} cells; "joint-forest" with rule="f1" works '
                "without them"
            )
        constants = find_constants(Y)
        varied = np.flatnonzero(constants < 0)
        originals = np.arange(n) if learner.is_fixed else find_originals(X, Y)
        kept, places = np.unique(originals, return_inverse=True)
        masses = np.bincount(places, None if weights is None else weights / weights.max())
        masses = np.maximum(masses / masses.mean(), np.finfo(float).tiny)
        is_weighted = np.ptp(masses) > 0 and (weights is not None or learner.takes_weights)
        if len(kept) < n:
            X, Y = X[kept], Y[kept]
        observed = Y[:, varied].toarray(order="C")
        frequencies = find_frequencies(Y, masses)[varied]
        effective = masses * (masses.sum() / (masses @ masses))
        has_second = learner.tree_params is not None and len(varied) > 0
        rough = np.empty((1 + has_second, *observed.shape), np.float32)
        scorers: list[Model] = []

        def add_scorer(scoring: Learner, guide: Any = None) -> tuple[Table, Link | None]:
            scorer, scores = scoring.fit_held_out(
                X, Y, masses if is_weighted else None, random, guide
            )
            scores = scores if len(varied) == n_labels else scores.take(varied, 1)
            link = None if scoring.tree_params else fit_link(scores, observed, effective, random)
            for rows in cut(len(scores), _BLOCK_CELLS // n_labels):
                own = scores[rows] if link is None else link.apply(scores[rows])
                if link is None:
                    # Leaving a row out moves its marginals away from its own labels, by its share.
                    shares = (observed[rows] != UNKNOWN) * masses[rows, None] / len(masses)
                    own = own + (observed[rows] - own) * shares
                is_seen = np.isnan(own).any(axis=1)
                own[is_seen], effective[rows][is_seen] = frequencies, 0
                rough[len(scorers), rows] = own
            scorers.append(scorer)
            return scores, link

        scores, link = add_scorer(learner)
        margin = LINK_MARGIN if link else FOREST_MARGIN
        calibration = fit_calibration(
            rough[:1], observed, effective, noise, random, margin, not has_second
        )
        if has_second:
            # The inferred labels only choose the splits. In the leaves they would hand each row its
            # own noise back through its neighbours, and the calibration would trust it.
            is_sure = not any(calibration.rates) and UNKNOWN not in Y.data
            guide = None if is_sure else relabel(calibration, rough[:1], observed)
            scores = rough[0]
            add_scorer(make_second(learner, len(masses), X.shape[1], calibration.rates), guide)
            calibration = fit_calibration(rough, observed, effective, noise, random)
        if len(varied):
            warn_if_contradicted(noise, rough.mean(axis=0), observed, effective)
        return cls(
            noise, scorers, link, calibration, constants, places, effective, observed, scores, rough
        )

    def take(self, rows: NDArray[np.intp]) -> Self:
        """The same for some rows of the tables, as if they were all the training rows."""
        return replace(
            self,
            places=np.arange(len(rows)),
            weights=self.weights[rows],
            observed=self.observed[rows],
            scores=self.scores[rows],
            rough=self.rough[:, rows],
        )

    def marginals(self, with_labels: bool = False) -> Table:
        """The chances of the clean labels: from the features alone, or with the given labels."""
        chances = np.empty(self.observed.shape)
        for rows in cut(len(chances) if chances.size else 0, _BLOCK_CELLS // len(self.constants)):
            if with_labels:
                found = self.calibration.infer(self.rough[:, rows], self.observed[rows])
            else:
                found = self.calibration.predict(self.rough[:, rows])
            chances[rows] = found.marginals
        return chances

    def doubts(self) -> Table:
        """The chance that each given label is wrong. A rate that was given as 0 allows none."""
        chances = abs(self.marginals(with_labels=True) - (self.observed == 1))
        for value, rate in zip((1, 0), list_given(self.noise), strict=True):
            if rate == 0:
                chances[self.observed == value] = 0
        return chances

    def spread(self, table: Table, constants: Any) -> NDArray[np.float64]:
        """A table for all training rows and labels, with these values for the constant labels."""
        whole = np.empty((len(self.places), len(self.constants)))
        whole[:] = constants
        whole[:, self.varied] = table[self.places]
        return whole
