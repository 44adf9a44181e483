"""A learner's models behind a calibration."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._ext.labels.margins import join_margins, move_margins
from .._ext.orders.calibrated_mixture import CalibratedMixture
from .._ext.orders.frequencies import Frequencies
from .._hierarchy import Hierarchy
from .._learners import Mixtures, Model, Scorer, read_scorer
from .._saving import Groups, Stored
from .._utils.arrays import check_vector, require
from .._utils.threads import cut, run_pieces
from .._variants import MAX_PAIR_LABELS, count_pairs
from . import storage
from .chances import Calibration
from .link import Link
from .odds_ratios import MAX_LOG_RATIO
from .thresholds import RECALL_STEPS, Thresholds, find_recall_step, share_of_recall

Floats = NDArray[np.float64]

# A chunk of rows has dense marginals.
MAX_LABELS = 2**14
# A piece of work is about this many labels or pairs, which stay in the cache.
_PIECE_VALUES = 2**15


@dataclass(frozen=True, eq=False, repr=False)
class CalibratedModel(Model):
    """The probabilities of the clean labels.

    `calibration` reads each scorer's marginals, or its scores through its link, for the labels that
    are not `constants`. The pairs have the calibrated marginals. `pairs` is their log odds ratios,
    or else a preorder's model whose correlations they keep, which may be the last scorer.
    """

    scorers: tuple[Scorer, ...]
    links: tuple[Link | None, ...]
    calibration: Calibration
    constants: NDArray[np.int8]
    pairs: Model | Floats
    n_states: int
    thresholds: Thresholds | None = None  # models of release 0.2 have none
    hierarchy: Hierarchy | None = None

    def __post_init__(self) -> None:
        n_labels = len(self.constants)
        require(n_labels <= MAX_LABELS, f"noise takes at most {MAX_LABELS} labels")
        shape = len(self.scorers), len(self._varied)
        require(self.calibration.slopes.shape == shape, f"slopes must have shape {shape}")
        for scorer, link in zip(self.scorers, self.links, strict=True):
            if link is None:
                require(isinstance(scorer, Model), "the link is missing")
            else:
                require(link.scale > 0 and link.slope > 0, "the link must be increasing")
        if isinstance(self.pairs, np.ndarray):
            needs_pairs = n_labels <= MAX_PAIR_LABELS and self.n_states > 2
            size = count_pairs(n_labels) if needs_pairs or self.pairs.size else 0
            check_vector("log_ratios", self.pairs, size, -MAX_LOG_RATIO, MAX_LOG_RATIO)
        else:
            require(isinstance(self.pairs, Model), "the odds ratios are missing")
        if self.thresholds is not None:
            check_vector("macro_f1", self.thresholds.macro_f1, n_labels, 0, 0.5)
            limits = {} if self.thresholds.on_scores else {"high": 1 + 1e-6}
            check_vector("recall", self.thresholds.recall, RECALL_STEPS + 1, **limits)

    @property
    def dtype(self) -> Any:
        return self.scorers[0].dtype

    def pair_proba(self, X: Any, n_threads: int) -> Floats:
        marginals, n_pairs = self.marginals(X, n_threads), count_pairs(len(self.constants))
        proba = np.empty((len(marginals), n_pairs, self.n_states))
        if isinstance(self.pairs, Model):
            tables = self.pairs.pair_proba(X, n_threads)

            def work(rows: slice) -> None:
                move_margins(tables[rows], marginals[rows], proba[rows])
        else:
            require(len(self.pairs) == n_pairs, "there are no odds ratios")

            def work(rows: slice) -> None:
                join_margins(self._ratios, marginals[rows], proba[rows])

        run_pieces(work, cut(len(proba), _PIECE_VALUES // n_pairs), n_threads)
        if self.hierarchy is not None:
            self.hierarchy.nest_pairs(proba, marginals)
        return proba

    @property
    def has_mixtures(self) -> bool:
        return not isinstance(self.pairs, Model) or self.pairs.has_mixtures

    def list_mixtures(self, X: Any, n_threads: int) -> Iterator[Mixtures]:
        marginals = self.marginals(X, n_threads)
        nested = None if self.hierarchy is None else self.hierarchy.nested
        if not isinstance(self.pairs, Model):
            make = partial(CalibratedMixture, None, marginals, self._ratios, nested)
            yield Mixtures(len(marginals), len(self.constants), make)
            return
        start = 0
        for neighbours in self.pairs.neighbours(X, n_threads):
            block = marginals[start : start + len(neighbours)]
            make = partial(CalibratedMixture, Frequencies(neighbours), block, np.empty(0), nested)
            yield Mixtures(len(block), len(self.constants), make)
            start += len(neighbours)

    def marginals(self, X: Any, n_threads: int) -> Floats:
        return self._predict(X, n_threads)[0]

    def marginals_and_empty(self, X: Any, n_threads: int) -> tuple[Any, Floats]:
        return self._predict(X, n_threads)[:2]

    def keep_for_recall(self, X: Any, recall: float, n_threads: int) -> tuple[Floats, Floats]:
        """The marginals, and the cells that must not be 0 if a row is to have this recall."""
        assert self.thresholds is not None
        marginals, _, scores = self._predict(X, n_threads)
        if not self.thresholds.on_scores:
            scores = share_of_recall(marginals * (self.constants < 0))
        return marginals, scores >= self.thresholds.recall[find_recall_step(recall)]

    def feature_importances(self) -> Floats | None:
        source = self.pairs if isinstance(self.pairs, Model) else self.scorers[0]
        return source.feature_importances()

    def coefficients(self) -> Floats | None:
        return self.scorers[0].coefficients()

    def to_arrays(self) -> Groups:
        return storage.write_groups(self)

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        return cls(**storage.read_fields(stored))

    @cached_property
    def _ratios(self) -> Floats:
        assert not isinstance(self.pairs, Model)
        return np.exp(self.pairs)

    @cached_property
    def _varied(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.constants < 0)

    def _predict(self, X: Any, n_threads: int) -> tuple[Floats, Floats, Floats]:
        """The marginals, the chance that a row has no label, and the first scorer's scores."""
        scores = []
        for scorer, link in zip(self.scorers, self.links, strict=True):
            if link is None:
                assert isinstance(scorer, Model)
                scores.append(scorer.marginals(X, n_threads))
            else:
                scores.append(scorer.scores(X, n_threads))
        marginals = np.empty(scores[0].shape)
        empty = np.ones(len(marginals))
        labels: slice | NDArray[np.intp] = slice(None)
        if len(self._varied) < len(self.constants):
            marginals[:] = self.constants
            labels = self._varied

        def work(rows: slice) -> None:
            uncalibrated = np.empty((len(scores), rows.stop - rows.start, len(self._varied)))
            for number, link in enumerate(self.links):
                block = scores[number][rows, labels]
                uncalibrated[number] = block if link is None else link.apply(block)
            chances = self.calibration.predict(uncalibrated)
            marginals[rows, labels] = chances.marginals
            empty[rows] = chances.empty
            if self.hierarchy is not None:
                marginals[rows] = self.hierarchy.make_coherent(marginals[rows])

        if len(self._varied):
            run_pieces(work, cut(len(empty), _PIECE_VALUES // len(self._varied)), n_threads)
        return marginals, empty * (self.constants.max() < 1), scores[0]


def read_model(stored: Stored) -> Model:
    """A learner's model, with or without a calibration."""
    if storage.GROUP in stored.kinds:
        return CalibratedModel.from_arrays(stored)
    model = read_scorer(stored)
    if not isinstance(model, Model):
        raise ValueError("the scores' calibration is missing")
    return model
