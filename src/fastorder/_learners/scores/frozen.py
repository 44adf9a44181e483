"""A model that the user has fitted, as the source of scores."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..base import Scored, Scorer
from .base import FixedLearner
from .classifiers import ClassifierScores
from .pairing import pair_scores


@dataclass(frozen=True, eq=False, repr=False)
class GivenRows:
    """X as the user gave it, since their model may read column names or texts."""

    table: Any

    @classmethod
    def of(cls, X: Any) -> Self:
        from sklearn.utils import indexable  # slow to import

        (X,) = indexable(X)
        return cls(X if hasattr(X, "shape") else np.array(X, object))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.table.shape

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(getattr(self.table, "iloc", self.table)[rows])


class FrozenScores(ClassifierScores):
    dtype = None
    kind = "frozen"

    def scores(self, X: GivenRows, n_threads: int) -> NDArray[np.float64]:
        return self.score_rows(X.table, X.shape[0], n_threads)


class FrozenLearner(FixedLearner):
    dtype = None
    readers: ClassVar[dict[str, type[Scorer]]] = {FrozenScores.kind: FrozenScores}

    def score(self, X: Any, Y: Any) -> Scored:
        n_labels = Y.shape[1]
        constants = np.zeros(n_labels, np.int8)
        scores = FrozenScores([(self.prototype, np.arange(n_labels))], constants).scores(X, 1)
        columns = pair_scores(scores, Y, None, self.label_names)
        scorer = FrozenScores([(self.prototype, np.argsort(columns))], constants)
        return Scored(scorer, scores.take(columns, axis=1))
