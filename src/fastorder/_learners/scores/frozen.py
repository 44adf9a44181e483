"""A model that the user has fitted, as the source of scores."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import indexable

from ..base import Scorer
from .base import FixedLearner
from .classifiers import ClassifierScores


@dataclass(frozen=True, eq=False, repr=False)
class GivenRows:
    """X as the user gave it, since their model may read column names or texts."""

    table: Any

    @classmethod
    def of(cls, X: Any) -> Self:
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

    def make_scorer(self, X: Any, Y: Any) -> Scorer:
        return FrozenScores(
            [(self.prototype, np.arange(Y.shape[1]))], np.zeros(Y.shape[1], np.int8)
        )
