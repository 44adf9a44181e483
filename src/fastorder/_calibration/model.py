"""A learner's models behind a calibration."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._ext.labels.margins import move_margins
from .._learners import Model, read_model
from .._saving import Groups, Stored, join_parts, make_group
from .._utils.arrays import check_layout, require
from .._utils.threads import cut, run_pieces
from .._variants import N_STATES, count_pairs
from .calibration import Calibration, Table

# A chunk of rows has dense marginals.
MAX_LABELS = 2**14

_KIND = "corrected"
_ARRAYS = ("slopes", "intercepts", "empty_weights")
# A piece of work is about this many labels or pairs, which stay in the cache.
_PIECE_VALUES = 2**15


@dataclass(frozen=True, eq=False, repr=False)
class CorrectedModel(Model):
    """The probabilities of the clean labels.

    `calibration` reads the marginals of `scorers`, for the labels that are not `constants`. The
    pairs have those marginals, and the correlations of `pairs`: a preorder's model, which is the
    last scorer if that serves pairs too.
    """

    scorers: tuple[Model, ...]
    pairs: Model
    calibration: Calibration
    constants: NDArray[np.int8]
    n_states: int

    def __post_init__(self) -> None:
        require(len(self.constants) <= MAX_LABELS, f"noise takes at most {MAX_LABELS} labels")
        shape = len(self.scorers), int(np.sum(self.constants < 0))
        require(self.calibration.slopes.shape == shape, f"slopes must have shape {shape}")

    @property
    def dtype(self) -> Any:
        return self.pairs.dtype

    def pair_proba(self, X: Any, n_threads: int) -> Table:
        tables, marginals = self.pairs.pair_proba(X, n_threads), self.marginals(X, n_threads)
        proba = np.empty((*tables.shape[:2], self.n_states))
        run_pieces(
            lambda rows: move_margins(tables[rows], marginals[rows], proba[rows]),
            cut(len(proba), _PIECE_VALUES // count_pairs(len(self.constants))),
            n_threads,
        )
        return proba

    def marginals(self, X: Any, n_threads: int) -> Table:
        return self._predict(X, n_threads)[0]

    def marginals_and_empty(self, X: Any, n_threads: int) -> tuple[sparse.csr_array, Table]:
        marginals, empty = self._predict(X, n_threads)
        return sparse.csr_array(marginals), empty

    def feature_importances(self) -> Table | None:
        return self.pairs.feature_importances()

    def to_arrays(self) -> Groups:
        arrays = {name: getattr(self.calibration, name) for name in _ARRAYS}
        arrays["rate"] = np.array([self.calibration.rate])
        parts = {f"scorer{number}": scorer for number, scorer in enumerate(self.scorers)}
        if self.pairs is not self.scorers[-1]:
            parts["correlations"] = self.pairs
        stored = {name: part.to_arrays() for name, part in parts.items()}
        return join_parts(make_group("correction", _KIND, arrays), **stored)

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        require(stored.kinds["correction"] == _KIND, "the correction is of an unknown kind")
        rate, *weights = stored.group("correction", "rate", *_ARRAYS)
        check_layout("rate", rate, np.float64, 1)
        require(len(rate) == 1, "there must be one rate of noise")
        calibration = Calibration(rate.item(), *weights)
        *names, last = (f"scorer{number}" for number in range(len(calibration.slopes)))
        has_pairs = any(group.startswith("correlations/") for group in stored.kinds)
        pairs = _read_part(stored, "correlations" if has_pairs else last, N_STATES["preorder"])
        scorers = [_read_part(stored, name, 2) for name in names]
        scorers.append(_read_part(stored, last, 2) if has_pairs else pairs)
        return cls(tuple(scorers), pairs, calibration, stored.arrays["constants"], stored.n_states)

    def _predict(self, X: Any, n_threads: int) -> tuple[Table, Table]:
        """The marginals, and the chance that a row has no label."""
        scores = [scorer.marginals(X, n_threads) for scorer in self.scorers]
        varied = np.flatnonzero(self.constants < 0)
        marginals, empty = np.empty_like(scores[0]), np.ones(X.shape[0])
        marginals[:] = self.constants

        def work(rows: slice) -> None:
            chances = self.calibration.predict(np.array([s[rows].take(varied, 1) for s in scores]))
            marginals[rows, varied], empty[rows] = chances.marginals, chances.empty

        if len(varied):
            run_pieces(work, cut(len(empty), _PIECE_VALUES // len(varied)), n_threads)
        return marginals, empty * (self.constants.max() < 1)


def _read_part(stored: Stored, part: str, n_states: int) -> Model:
    return read_model(stored.part(part, n_states))
