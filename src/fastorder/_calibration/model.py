"""A learner's models behind a calibration."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._ext.labels.margins import join_margins, move_margins
from .._learners import Model, read_model
from .._saving import Arrays, Groups, Stored, join_parts, make_group
from .._utils.arrays import check_layout, check_range, require
from .._utils.threads import cut, run_pieces
from .._variants import MAX_PAIR_LABELS, N_STATES, count_pairs
from .chances import FOREST_MARGIN, LINK_MARGIN, Calibration, Table
from .held_out import MAX_LABELS
from .link import Link
from .noise import Rates
from .odds_ratios import MAX_LOG_RATIO
from .thresholds import RECALL_STEPS, find_recall_step, share_of_recall

_GROUP = "correction"
# Release 0.2 reads the first kind, which has one rate, pair models and no link.
_FIRST_KIND, _KIND = "corrected", "calibrated"
_ARRAYS = ("slopes", "intercepts", "empty_weights")
# A piece of work is about this many labels or pairs, which stay in the cache.
_PIECE_VALUES = 2**15
_LARGEST = np.finfo(np.float64).max


class Thresholds(NamedTuple):
    """`recall` is for the scorer's own scores if `on_scores`, and else for `share_of_recall`."""

    macro_f1: Table
    recall: Table
    on_scores: bool


@dataclass(frozen=True, eq=False, repr=False)
class CorrectedModel(Model):
    """The probabilities of the clean labels.

    `calibration` reads the marginals of `scorers`, or with a `link` their scores, for the labels
    that are not `constants`. The pairs have the calibrated marginals. `pairs` is their log odds
    ratios, or else a preorder's model whose correlations they keep, which may be the last scorer.
    """

    scorers: tuple[Model, ...]
    pairs: Model | Table
    calibration: Calibration
    constants: NDArray[np.int8]
    n_states: int
    link: Link | None = None
    thresholds: Thresholds | None = None  # models of release 0.2 have none

    def __post_init__(self) -> None:
        n_labels = len(self.constants)
        require(n_labels <= MAX_LABELS, f"noise takes at most {MAX_LABELS} labels")
        shape = len(self.scorers), int(np.sum(self.constants < 0))
        require(self.calibration.slopes.shape == shape, f"slopes must have shape {shape}")
        if self.link is None:
            require(all(own.has_marginals for own in self.scorers), "the link is missing")
        else:
            require(self.link.scale > 0 and self.link.slope > 0, "the link must be increasing")
        if isinstance(self.pairs, Model):
            require(self.pairs.has_marginals, "the odds ratios are missing")
        else:
            needs_pairs = n_labels <= MAX_PAIR_LABELS and self.n_states > 2
            size = count_pairs(n_labels) if needs_pairs or self.pairs.size else 0
            _check_vector("log_ratios", self.pairs, size, -MAX_LOG_RATIO, MAX_LOG_RATIO)
        if self.thresholds is not None:
            _check_vector("macro_f1", self.thresholds.macro_f1, n_labels, 0, 0.5)
            highest = _LARGEST if self.thresholds.on_scores else 1 + 1e-6
            _check_vector("recall", self.thresholds.recall, RECALL_STEPS + 1, -_LARGEST, highest)

    @property
    def dtype(self) -> Any:
        return self.scorers[0].dtype

    def pair_proba(self, X: Any, n_threads: int) -> Table:
        marginals, n_pairs = self.marginals(X, n_threads), count_pairs(len(self.constants))
        proba = np.empty((len(marginals), n_pairs, self.n_states))
        if isinstance(self.pairs, Model):
            tables = self.pairs.pair_proba(X, n_threads)

            def work(rows: slice) -> None:
                move_margins(tables[rows], marginals[rows], proba[rows])
        else:
            require(len(self.pairs) == n_pairs, "there are no odds ratios")
            ratios = np.exp(self.pairs)

            def work(rows: slice) -> None:
                join_margins(ratios, marginals[rows], proba[rows])

        run_pieces(work, cut(len(proba), _PIECE_VALUES // n_pairs), n_threads)
        return proba

    def marginals(self, X: Any, n_threads: int) -> Table:
        return self._predict(X, n_threads)[0]

    def marginals_and_empty(self, X: Any, n_threads: int) -> tuple[Any, Table]:
        return self._predict(X, n_threads)[:2]

    def keep_for_recall(self, X: Any, recall: float, n_threads: int) -> tuple[Table, Table]:
        """The marginals, and the cells that must not be 0 if a row is to have this recall."""
        assert self.thresholds is not None
        marginals, _, scores = self._predict(X, n_threads)
        if not self.thresholds.on_scores:
            scores = share_of_recall(marginals * (self.constants < 0))
        return marginals, scores >= self.thresholds.recall[find_recall_step(recall)]

    def feature_importances(self) -> Table | None:
        source = self.pairs if isinstance(self.pairs, Model) else self.scorers[0]
        return source.feature_importances()

    def coefficients(self) -> Table | None:
        return self.scorers[0].coefficients()

    def to_arrays(self) -> Groups:
        rates = self.calibration.rates
        arrays: Arrays = {name: getattr(self.calibration, name) for name in _ARRAYS}
        arrays["rate"] = np.array(rates if rates.spurious != rates.missing else rates[:1], float)
        parts = {f"scorer{number}": scorer for number, scorer in enumerate(self.scorers)}
        if not isinstance(self.pairs, Model):
            arrays["log_ratios"] = self.pairs
        elif self.pairs is not self.scorers[-1]:
            parts["correlations"] = self.pairs
        if self.link is not None:
            arrays["link"] = np.array(self.link)
        is_first = len(arrays["rate"]) == 1 and arrays.keys().isdisjoint({"log_ratios", "link"})
        if self.thresholds is not None:
            arrays["macro_f1"] = self.thresholds.macro_f1
            arrays["score_recall" if self.thresholds.on_scores else "recall"] = (
                self.thresholds.recall
            )
        arrays_of_all = {"constants": self.constants}
        stored = {name: part.to_arrays() for name, part in parts.items()}
        return join_parts(
            ({}, arrays_of_all),
            make_group(_GROUP, _FIRST_KIND if is_first else _KIND, arrays),
            **stored,
        )

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        require(
            stored.kinds[_GROUP] in (_FIRST_KIND, _KIND), "the correction is of an unknown kind"
        )
        arrays = stored.part(_GROUP, 2).arrays
        check_layout("rate", rate := arrays["rate"], np.float64, 1)
        require(len(rate) in (1, 2), "there must be one or two rates of noise")
        rates = Rates(rate.item(0), rate.item(-1))
        slopes, intercepts, empty_weights = (arrays[name] for name in _ARRAYS)
        margin = LINK_MARGIN if "link" in arrays else FOREST_MARGIN
        calibration = Calibration(rates, slopes, intercepts, empty_weights, margin)

        def read(part: str, n_states: int = 2) -> Model:
            return read_model(stored.part(part, n_states))

        *names, last = (f"scorer{number}" for number in range(len(calibration.slopes)))
        scorers = [*map(read, names)]
        pairs: Model | Table
        if "log_ratios" in arrays:
            pairs, scorers = arrays["log_ratios"], [*scorers, read(last)]
        elif any(group.startswith("correlations/") for group in stored.kinds):
            pairs, scorers = read("correlations", N_STATES["preorder"]), [*scorers, read(last)]
        else:
            scorers.append(pairs := read(last, N_STATES["preorder"]))
        link = thresholds = None
        if "link" in arrays:
            _check_vector("link", arrays["link"], len(Link._fields), -_LARGEST, _LARGEST)
            link = Link(*arrays["link"].tolist())
        if not arrays.keys().isdisjoint({"macro_f1", "recall", "score_recall"}):
            name = "score_recall" if "score_recall" in arrays else "recall"
            thresholds = Thresholds(arrays["macro_f1"], arrays[name], name != "recall")
        constants = stored.arrays["constants"]
        return cls(tuple(scorers), pairs, calibration, constants, stored.n_states, link, thresholds)

    def _predict(self, X: Any, n_threads: int) -> tuple[Table, Table, Table]:
        """The marginals, the chance that a row has no label, and the first scorer's scores."""
        link, varied = self.link, np.flatnonzero(self.constants < 0)
        scores = [(own.scores if link else own.marginals)(X, n_threads) for own in self.scorers]
        marginals, empty = np.empty(scores[0].shape), np.ones(X.shape[0])
        labels: Any = slice(None)
        if len(varied) < len(self.constants):
            marginals[:], labels = self.constants, varied

        def work(rows: slice) -> None:
            rough = np.array([own[rows, labels] for own in scores], np.float64)
            chances = self.calibration.predict(link.apply(rough) if link else rough)
            marginals[rows, labels], empty[rows] = chances.marginals, chances.empty

        if len(varied):
            run_pieces(work, cut(len(empty), _PIECE_VALUES // len(varied)), n_threads)
        return marginals, empty * (self.constants.max() < 1), scores[0]


def read_any_model(stored: Stored) -> Model:
    """A learner's model, with or without a calibration."""
    model = CorrectedModel.from_arrays(stored) if _GROUP in stored.kinds else read_model(stored)
    require(model.has_marginals, "the scores' calibration is missing")
    return model


def _check_vector(name: str, vector: Table, size: int, low: float, high: float) -> None:
    check_layout(name, vector, np.float64, 1)
    require(len(vector) == size, f"{name} must have {size} values")
    check_range(name, vector, low, high)
