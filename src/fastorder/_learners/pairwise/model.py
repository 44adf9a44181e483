"""A model for each pair or label.

Each of the `KINDS` holds all such models of one fit. `keep` runs in the worker and reduces a
fitted estimator to what prediction needs, `certain` stands in where training shows a single state,
and `join` gathers what they return. `predict` gives probabilities, `(n, models, states)`, for an X
that `check_array` has given `dtype`.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..._saving import Groups, Stored, join_parts, make_group
from ..._utils.aliases import FeatureMatrix
from ..._utils.arrays import require
from ..._utils.threads import cut
from ..._variants import check_pair_limit, count_pairs, count_rows_that_fit
from ..base import Model
from ..packed.forests import ForestModels
from .boosters import BoostedModels
from .coding import LABEL_CODING
from .estimators import EstimatorModels

Models = ForestModels | BoostedModels | EstimatorModels
KINDS: dict[str, type[Models]] = {
    "forests": ForestModels,
    "boosted": BoostedModels,
    "estimators": EstimatorModels,
}


@dataclass(frozen=True, eq=False, repr=False)
class SeparateModels(Model):
    """A model for each pair, for each label, or both."""

    n_labels: int
    pairs: Models | None
    labels: Models | None

    def __post_init__(self) -> None:
        gives_marginals = self.pairs is not None and self.pairs.n_states == 4
        require(gives_marginals or self.labels is not None, "label models are missing")
        for models, count in (
            (self.pairs, count_pairs(self.n_labels)),
            (self.labels, self.n_labels),
        ):
            if models is not None:
                require(len(models) == count, f"there are {len(models)} models, not {count}")

    @property
    def dtype(self) -> Any:
        return next(iter(self._groups.values())).dtype

    def pair_proba(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        if self.pairs is None:
            raise ValueError("there are no pair models")
        return self.pairs.predict(X, n_threads)

    def marginals(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        """From the labels' own models, or else the mean of what a label's K - 1 pairs give."""
        if self.labels is not None:
            return self.labels.predict(X, n_threads)[:, :, 1]
        sums = np.zeros((X.shape[0], self.n_labels))
        first, second = np.triu_indices(self.n_labels, 1)
        for rows in cut(X.shape[0], count_rows_that_fit(4 * len(first))):
            proba = self.pair_proba(X[rows], n_threads)
            np.add.at(sums[rows].T, first, (proba[:, :, 0] + proba[:, :, 3]).T)
            np.add.at(sums[rows].T, second, (proba[:, :, 1] + proba[:, :, 3]).T)
        return np.minimum(sums / (self.n_labels - 1), 1)

    def feature_importances(self) -> NDArray[np.float64] | None:
        return next(iter(self._groups.values())).feature_importances()

    def to_arrays(self) -> Groups:
        names = {kind: name for name, kind in KINDS.items()}
        groups = [
            make_group(group, names[type(models)], models.to_arrays())
            for group, models in self._groups.items()
        ]
        return join_parts(*groups)

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        def read(group: str, n_states: int) -> Any:
            if group not in stored.kinds:
                return None
            return KINDS[stored.kinds[group]].from_arrays(stored, group, n_states)

        check_pair_limit(stored.n_labels)
        model = cls(stored.n_labels, read("pairs", stored.n_states), read("labels", 2))
        needs_pairs = stored.n_labels > 1 and stored.n_states != LABEL_CODING.n_states
        require(model.pairs is not None or not needs_pairs, "models are missing")
        return model

    @property
    def _groups(self) -> dict[str, Any]:
        groups = {"pairs": self.pairs, "labels": self.labels}
        return {name: models for name, models in groups.items() if models is not None}
