"""The learner "precomputed": X holds the scores that another model gave."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..._saving import Groups, Stored, make_group
from ..._utils.aliases import FeatureMatrix, LabelMatrix, MatrixLike
from ..._utils.arrays import check_vector, require
from ..._utils.tables import get_names, stack_vectors
from ..base import Scored, Scorer, to_log_odds
from .base import FixedLearner, check_finite
from .pairing import (
    SORTED,
    Floats,
    are_probabilities,
    check_width,
    find_sorted_rows,
    pair_scores,
    were_sorted,
)

# New rows are of another kind than those of the fit if they would have no more than this chance.
_IMPOSSIBLE = 1e-9
# Cosines and a regression's scores stray from [0, 1], but by less than this on average.
_STRAY = 0.25
# With fewer labels, rows that a user has picked by their scores may all be in order.
_SORTED_LABELS = 4


@dataclass(frozen=True, eq=False, repr=False)
class GivenScores(Scorer):
    """`columns` has each label's column of X.

    The chances are those of a row of the fit: to lie within [0, 1], and to be sorted.
    """

    are_probabilities: bool
    columns: NDArray[np.intp]
    within_chance: float
    sorted_chance: float

    def scores(self, X: FeatureMatrix, n_threads: int) -> Floats:
        scores = _read_scores(X)
        self._check_kind(scores)
        if self.are_probabilities:
            scores = to_log_odds(scores)
        is_new_order = self.sorted_chance < 0.2 and len(self.columns) >= _SORTED_LABELS
        require(not (is_new_order and were_sorted(scores)), SORTED)
        return scores.take(self.columns, axis=1)

    def _check_kind(self, scores: Floats) -> None:
        if are_probabilities(scores) == self.are_probabilities or not len(scores):
            return
        if self.are_probabilities:
            strays = abs(scores - scores.clip(0, 1))
            require(
                strays.max() <= 1 and strays.mean() <= _STRAY,
                "X held probabilities in fit, but now has scores far outside [0, 1]: give the same "
                "kind of score to both",
            )
        elif len(scores) > 1:
            n_different = len(np.unique(scores, axis=0))
            require(
                n_different == 1 or self.within_chance**n_different > _IMPOSSIBLE,
                "X held logits or margins in fit, but now has only scores within [0, 1], like "
                "probabilities: give the same kind of score to both",
            )

    def to_arrays(self) -> Groups:
        arrays = {
            "columns": self.columns.astype(np.int64),
            "chances": np.array([self.within_chance, self.sorted_chance]),
        }
        return make_group("labels", "probabilities" if self.are_probabilities else "scores", arrays)

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        require(stored.n_features == stored.n_labels, "there must be a score for each label")
        in_order = np.arange(stored.n_labels)
        # Release 0.3 stored neither array.
        columns = stored.arrays.get("labels/columns", in_order)
        chances = stored.arrays.get("labels/chances", np.ones(2))
        is_pairing = columns.ndim == 1 and np.array_equal(np.sort(columns), in_order)
        require(is_pairing, "each label must have a column of its own")
        check_vector("chances", chances, 2, 0, 1)
        return cls(stored.kinds["labels"] == "probabilities", columns.astype(np.intp), *chances)


class PrecomputedLearner(FixedLearner):
    score_names: list[str] | None = None

    def check_tables(self, X: MatrixLike, Y: MatrixLike) -> None:
        super().check_tables(X, Y)
        self.score_names = get_names(stack_vectors(X, "X"))

    def score(self, X: FeatureMatrix, Y: LabelMatrix) -> Scored:
        check_width(X, Y)
        scores = _read_scores(X)
        columns = pair_scores(scores, Y, self.score_names, self.label_names)
        # A row's scores go together, so each row is asked how often its own would all be within.
        n_within = ((scores >= 0) & (scores <= 1)).sum(axis=1)
        within_chance = np.mean(((n_within + 1) / (len(columns) + 1)) ** len(columns))
        scorer = GivenScores(
            are_probabilities(scores), columns, within_chance, find_sorted_rows(scores).mean()
        )
        return Scored(scorer, scorer.scores(scores, 1))


def _read_scores(X: FeatureMatrix) -> Floats:
    scores = np.asarray(X if isinstance(X, np.ndarray) else X.toarray(), np.float64)
    check_finite(scores, "the scores in X")
    return scores
