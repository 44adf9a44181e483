"""Everything that fitting an `OrderClassifier` learns, and the probabilities that it gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.progress import progress
from .._utils.threads import cut
from .._variants import N_STATES, check_label_limit, count_pairs
from .arrays import check_layout, check_range, require
from .joint import JointForest
from .learner import Learner, predict_marginals
from .models import Models

# A chunk has about this many bytes of probabilities, and at most this many rows. At large K, a
# smaller one has so few rows that threads sit idle while one solves the hardest.
_CHUNK_BYTES = 2**28
_CHUNK_ROWS = 2048


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """The pair models (none for K = 1), and the label models where pairs give no marginals.

    `constants` has 0 or 1 for a label that never varied in training, and -1 for the others.
    """

    order: str
    constants: NDArray[np.int8]
    pairs: Models | JointForest | None
    labels: Models | JointForest | None

    def __post_init__(self) -> None:
        check_layout("constants", self.constants, np.int8, 1)
        check_range("constants", self.constants, -1, 1)
        check_label_limit(self.n_labels)
        require(self.n_labels, "there must be a label")
        require((self.pairs if self.n_pairs else self.labels) is not None, "models are missing")
        for models, count in ((self.pairs, self.n_pairs), (self.labels, self.n_labels)):
            if models is not None and not isinstance(models, JointForest):
                require(len(models) == count, f"there are {len(models)} models, not {count}")

    @classmethod
    def fit(
        cls, learner: Learner, X: Any, Y: Any, weights: Any, order: str, label_models: bool
    ) -> "Fitted":
        pairs = learner.fit_pairs(X, Y, weights, order) if Y.shape[1] > 1 else None
        needs_labels = label_models and order == "partial" and not learner.is_joint
        labels = learner.fit_labels(X, Y, weights) if needs_labels or pairs is None else None
        counts = np.diff(Y.indptr)
        constants = np.select([counts == 0, counts == Y.shape[0]], [0, 1], -1)
        return cls(order, constants.astype(np.int8), pairs, labels)

    @property
    def n_labels(self) -> int:
        return len(self.constants)

    @property
    def n_pairs(self) -> int:
        return count_pairs(self.n_labels)

    @property
    def n_states(self) -> int:
        return N_STATES[self.order]

    @property
    def dtype(self) -> Any:
        """What X must be converted to."""
        return next(models.dtype for models in (self.pairs, self.labels) if models is not None)

    def check_label_models(self) -> None:
        from_pairs = self.order == "preorder" or isinstance(self.pairs, JointForest)
        require(from_pairs or self.labels is not None, "there are no label models")

    def pair_proba_chunks(
        self, X: Any, n_threads: int, verbose: int
    ) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """Slices of rows, each with its pair probabilities."""
        for rows in _chunks(X.shape[0], self.n_pairs * self.n_states, n_threads, verbose):
            if self.pairs is None:
                yield rows, np.empty((rows.stop - rows.start, 0, self.n_states))
            else:
                yield rows, self.pairs.predict(X[rows], n_threads)

    def marginals(self, X: Any, n_threads: int, verbose: int) -> NDArray[np.float64]:
        """P(y_k = 1), `(n, K)`."""
        self.check_label_models()
        marginals = np.zeros((X.shape[0], self.n_labels))
        direct = self.pairs if isinstance(self.pairs, JointForest) else self.labels
        if direct is not None:
            for rows in _chunks(X.shape[0], 2 * self.n_labels, n_threads, verbose):
                marginals[rows] = predict_marginals(direct, X[rows], n_threads)
            return marginals
        first, second = np.triu_indices(self.n_labels, 1)
        for rows, proba in self.pair_proba_chunks(X, n_threads, verbose):
            np.add.at(marginals[rows].T, first, (proba[:, :, 0] + proba[:, :, 3]).T)
            np.add.at(marginals[rows].T, second, (proba[:, :, 1] + proba[:, :, 3]).T)
        return np.minimum(marginals / (self.n_labels - 1), 1)


def _chunks(n: int, values_per_row: int, n_threads: int, verbose: int) -> Iterator[slice]:
    """Slices of `n` rows, each with a row for every thread, under a progress bar."""
    step = min(_CHUNK_BYTES // (8 * max(values_per_row, 1)), _CHUNK_ROWS)
    with progress("Predicting", n, "row", verbose) as advance:
        for rows in cut(n, max(step, n_threads)):
            yield rows
            advance(rows.stop - rows.start)
