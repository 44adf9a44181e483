"""The learner "precomputed": X holds the scores that another model gave."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator

from ..._labels import split_unknown
from ..._ranks import check_same_names
from ..._saving import Groups, Stored, make_group
from ..._utils.arrays import require
from ..._utils.warn import warn_caller
from ..base import Scorer, to_log_odds
from .base import FixedLearner, check_finite

# Rounding may take a probability this far out of its range.
_SLACK = 1e-6
# Scores are called reversed at this many standard errors, which chance hardly ever reaches.
_SURE_ERRORS = 5


class NoSettings(BaseEstimator):
    """The prototype of a learner without parameters."""


@dataclass(frozen=True)
class GivenScores(Scorer):
    are_probabilities: bool

    def scores(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        scores = _read_scores(X)
        if not self.are_probabilities:
            return scores
        require(
            _are_probabilities(scores),
            "X held probabilities in fit, but now has scores outside [0, 1]: give the same kind "
            "of score to both",
        )
        return to_log_odds(scores)

    def to_arrays(self) -> Groups:
        return make_group("labels", "probabilities" if self.are_probabilities else "scores", {})

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        require(stored.n_features == stored.n_labels, "there must be a score for each label")
        return cls(stored.kinds["labels"] == "probabilities")


class PrecomputedLearner(FixedLearner):
    readers: ClassVar[dict[str, type[Scorer]]] = {
        "probabilities": GivenScores,
        "scores": GivenScores,
    }

    def check_tables(self, X: Any, Y: Any) -> None:
        check_same_names(getattr(Y, "columns", None), X, "X")
        require(
            (np.ndim(X[:1]) if isinstance(X, list | tuple) else getattr(X, "ndim", 2)) != 3,
            'with "precomputed", X must have shape (n, K). If predict_proba gave an array for '
            "each label, pass np.column_stack([own[:, 1] for own in arrays])",
        )

    def make_scorer(self, X: Any, Y: Any) -> Scorer:
        require(
            X.shape[1] == Y.shape[1],
            f'with "precomputed", X must hold one score for each of the {Y.shape[1]} labels, but '
            f"it has {X.shape[1]} columns",
        )
        _warn_if_reversed(scores := _read_scores(X), Y)
        return GivenScores(_are_probabilities(scores))


def _read_scores(X: Any) -> NDArray[np.float64]:
    scores = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)
    check_finite(scores, "the scores in X")
    return scores


def _warn_if_reversed(scores: NDArray[np.float64], Y: Any) -> None:
    """Test whether the labels that are present score in the lower half of their columns."""
    is_high = scores > np.quantile(scores, 0.5, axis=0, method="lower")
    rows, labels = split_unknown(Y)[0].nonzero()
    shares = is_high.mean(axis=0)[labels]
    if (shares - is_high[rows, labels]).sum() > _SURE_ERRORS * np.sqrt(shares @ (1 - shares)):
        warn_caller(
            "the scores in X are lower where a label is present, so the model ignores them. "
            "Higher must mean likelier: negate distances, and give the probability of 1"
        )


def _are_probabilities(scores: NDArray[np.float64]) -> bool:
    return bool(scores.min(initial=0) >= -_SLACK and scores.max(initial=1) <= 1 + _SLACK)
