"""Which column of another model's scores belongs to which label, and whether it fits that label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._labels import split_unknown
from ..._utils.aliases import Floats, LabelMatrix
from ..._utils.names import quote
from ..._utils.tables import find_stems, match_names
from ..base import to_log_odds

Names = Sequence[str] | None

# The check reads so many rows, or so many cells if that is more, of the most frequent labels.
_ROWS = 2**11
_CELLS = 2**17
_LABELS = 2**9
# "Far better" is at least this much of AUC, and more than chance explains.
_FAR = 0.1
_SURE = 5  # standard errors
# Fewer rows may show anything by chance.
_FEW_ROWS = 16
# Rounding may take a probability this far out of its range.
_SLACK = 1e-6

SORTED = (
    "each row's scores are sorted by size, as Hugging Face's pipelines give them, so a column "
    "belongs to no one label: put each row's scores in the order of the labels"
)


def pair_scores(
    scores: Any, Y: LabelMatrix, score_names: Names, label_names: Names
) -> NDArray[np.intp]:
    """The column of `scores` for each label of Y, which is as `_labels.py` describes it.

    Names decide, and else positions. A pairing that the labels contradict is an error.
    """
    check_width(scores, Y)
    problems = []
    for columns in _list_pairings(score_names, label_names, Y.shape[1]):
        problem = _find_problem(scores, columns, Y, score_names, label_names)
        if problem is None:
            return columns
        problems.append(problem)
    raise ValueError(problems[0])


def check_width(scores: Any, Y: LabelMatrix) -> None:
    if scores.shape[1] != Y.shape[1]:
        raise ValueError(
            f'with "precomputed", X must hold one score for each of the {Y.shape[1]} labels, but '
            f"it has {scores.shape[1]} columns (--drop leaves out those of a file)"
        )


def _list_pairings(score_names: Names, label_names: Names, n_labels: int) -> list[NDArray[np.intp]]:
    """The pairings that the names allow, the likeliest first.

    Numbers allow two: a model may have learnt LABEL_2 before LABEL_10, or after it as text sorts.
    """
    by_position = np.arange(n_labels)
    if label_names is None:
        return [by_position]
    label_order = _order_by_number(label_names)
    score_order = by_position if score_names is None else _order_by_number(score_names)
    if label_order is not None and score_order is not None:
        by_number = score_order[np.argsort(label_order)]
        if (by_number == by_position).all():
            return [by_position]
        return [by_position, by_number] if score_names is None else [by_number, by_position]
    by_name = None if score_names is None else match_names(score_names, label_names)
    return [by_position if by_name is None else np.array(by_name)]


def _order_by_number(names: Sequence[str]) -> NDArray[np.intp] | None:
    stems = find_stems(names)
    if not all(stem.isdecimal() and len(stem) < 19 for stem in stems):
        return None
    return np.argsort([int(stem) for stem in stems], kind="stable")


def _find_problem(
    scores: Any, columns: NDArray[np.intp], Y: LabelMatrix, score_names: Names, label_names: Names
) -> str | None:
    n_rows, n_labels = Y.shape
    size = max(_ROWS, _CELLS // n_labels)
    rows = np.sort(np.random.default_rng(0).choice(n_rows, min(size, n_rows), replace=False))
    scores = scores[rows]
    scores = scores.toarray() if sparse.issparse(scores) else scores
    ones, unknown = split_unknown(Y[rows])
    if _is_sorted_against_labels(scores, ones[:, np.argsort(columns)]):
        return SORTED

    labels = np.sort(np.argsort(-np.diff(ones.indptr), kind="stable")[:_LABELS])
    fits = _Fits(scores[:, columns[labels]], ones[:, labels], unknown[:, labels])

    def name_label(place: int) -> str:
        return _name("label", label_names, labels[place])

    def name_column(place: int) -> str:
        return _name("column", score_names, columns[labels[place]])

    mispaired = fits.find_mispaired()
    if mispaired is not None:
        label, column = mispaired
        return (
            f"the scores are paired with the wrong labels: {name_column(column)} stands for "
            f"{name_label(column)}, but fits {name_label(label)} far better than "
            f"{name_column(label)} does (AUC {fits.skills[label, column] + 0.5:.2f} against "
            f"{fits.paired[label] + 0.5:.2f}). Put the scores in the order of the labels, or name "
            "each column after its label, such as p_red for red"
        )
    worst = fits.find_reversed()
    if worst is not None:
        return (
            f"the scores in {name_column(worst)} are lower where {name_label(worst)} is present "
            f"(AUC {fits.paired[worst] + 0.5:.2f}). Higher must mean likelier: negate distances, "
            "give the probability of 1, and check that the scores are in the order of the labels"
        )
    return None


def _name(noun: str, names: Names, place: int) -> str:
    return f"{noun} {place if names is None else quote(names[place])}"


def _measure_skills(
    ranks: Floats, ones: LabelMatrix, unknown: LabelMatrix
) -> tuple[Floats, Floats]:
    """The AUC less 1/2 of each label and column, and each label's standard error of that.

    It is the mean rank of the rows with the label less that of those without it, on a scale of 1.
    """
    n_ones = ones.sum(axis=0, dtype=np.int64)
    n_zeros = len(ranks) - n_ones - unknown.sum(axis=0, dtype=np.int64)
    is_varied = (n_ones > 0) & (n_zeros > 0)
    per_one = is_varied / np.maximum(n_ones, 1)
    per_zero = is_varied / np.maximum(n_zeros, 1)
    over_ones = ones.T @ ranks
    over_zeros = ranks.sum(axis=0) - over_ones - unknown.T @ ranks
    skills = per_one[:, None] * over_ones - per_zero[:, None] * over_zeros
    return skills, np.where(is_varied, np.sqrt((per_one + per_zero) / 12), 1)


class _Fits:
    """How well each column fits each label, where column k is paired with label k.

    It reads only the ranks within each column, so any kind of score gets the same verdict.
    """

    def __init__(self, scores: Floats, ones: LabelMatrix, unknown: LabelMatrix) -> None:
        from scipy.stats import rankdata  # slow to import

        n_rows, n_labels = scores.shape
        self.ranks = (rankdata(scores, axis=0) - 0.5) / n_rows - 0.5
        self.ones = ones.tocsr()
        self.unknown = unknown.tocsr()
        self.skills, errors = _measure_skills(self.ranks, ones, unknown)
        self.paired = self.skills.diagonal()

        # Repeated rows add no evidence. Coarse scores are equal without being repeats, hence a cap.
        keys = (self.ranks * np.sqrt(np.arange(2, n_labels + 2))).sum(axis=1)
        different, self.copies = np.unique(keys, return_inverse=True)
        self.inflation = np.sqrt(min(n_rows / len(different), 4))
        self.errors = errors * self.inflation

        is_known = unknown.toarray() == 0
        shares = ones.sum(axis=0, dtype=np.int64) / np.maximum(is_known.sum(axis=0), 1)
        self.centred = (ones.toarray() - shares) * is_known
        self.mean_skill = (self.centred * self.ranks).sum() / max((self.centred**2).sum(), 1e-9)

    def find_mispaired(self) -> tuple[int, int] | None:
        """A label, and another label's column that should be its own.

        One column that fits a label better than its own proves nothing: the label's own may be
        weak, and the two labels correlated. So several labels must gain by trading their columns.
        """
        gains = self.skills - abs(self.paired)[:, None]
        is_wrong = self._find_circles(gains)
        if not is_wrong.any() and not self._is_beaten():
            return None
        deviations = (self.skills - self.paired[:, None]) / self.errors[:, None]
        if is_wrong.any():
            deviations *= is_wrong
        label, column = np.unravel_index(deviations.argmax(), gains.shape)
        return int(label), int(column)

    def _find_circles(self, gains: Floats) -> NDArray[np.bool_]:
        """The trades in which every label gains far. This finds two wrong columns among many."""
        from scipy.sparse.csgraph import connected_components  # slow to import

        # The largest of all gains reaches the first term by chance.
        by_chance = self.errors * (np.sqrt(4 * np.log(len(gains))) + 1.5)
        is_better = gains > np.maximum(by_chance, _FAR)[:, None]
        _, circles = connected_components(sparse.csr_array(is_better), connection="strong")
        return is_better & (circles[:, None] == circles)

    def _is_beaten(self) -> bool:
        """Whether the best pairing for half of the rows does far better on the other half.

        This pools the evidence, and so finds many wrong columns where each label has few rows.
        """
        from scipy.optimize import linear_sum_assignment  # slow to import

        # No pairing beats each label's best column, and good scores are already close to that.
        lots = self.skills.mean(axis=1)
        evidence = 1 / self.errors
        if (self.paired - lots) @ evidence > 0.9 * (self.skills.max(axis=1) - lots) @ evidence:
            return False
        other_ranks = np.empty_like(self.ranks)
        is_moved = np.empty(self.ranks.shape, bool)
        is_first = np.random.default_rng(0).permutation(len(self.ranks))[self.copies] % 2 == 0
        for seen in (is_first, ~is_first):
            skills, errors = _measure_skills(self.ranks[seen], self.ones[seen], self.unknown[seen])
            # A label keeps its column unless another is clearly better.
            deviations = skills / errors[:, None] + 1.5 * np.eye(len(skills))
            _, columns = linear_sum_assignment(deviations, maximize=True)
            other_ranks[~seen] = self.ranks[~seen][:, columns]
            is_moved[~seen] = columns != np.arange(len(columns))
        # Each label counts as its evidence does. The one that gains most is left out.
        weighted = self.centred / np.maximum(self.centred.std(axis=0), 1e-9)
        gains = weighted * (other_ranks - self.ranks)
        is_counted = np.arange(len(self.paired)) != gains.sum(axis=0).argmax()
        if not self._is_sure(gains @ is_counted):
            return False
        given = (weighted * self.ranks).sum()
        best = (weighted * other_ranks).sum()
        by_lot = weighted.sum(axis=1) @ self.ranks.mean(axis=1)
        is_far = best - given > _FAR * (weighted * self.centred)[is_moved].sum()
        # Weak scores leave room for a better pairing, but are far from one that is drawn by lot.
        is_like_lot = given - by_lot < 0.6 * (best - by_lot)
        return bool(is_far and is_like_lot and best > -given)

    def find_reversed(self) -> int | None:
        """A label with lower scores where it is present: by far, or as the labels have together."""
        worst = int((self.paired / self.errors).argmin())
        if self.paired[worst] < -max(2 * _FAR, 6 * self.errors[worst]):
            return worst
        by_row = (self.centred * self.ranks).sum(axis=1)
        return worst if self.mean_skill < -_FAR / 2 and self._is_sure(-by_row) else None

    def _is_sure(self, by_row: Floats) -> bool:
        """Whether the sum is positive beyond chance. Rows are independent, but labels are not."""
        error = by_row.std() * np.sqrt(len(by_row)) * self.inflation
        return bool(len(by_row) >= _FEW_ROWS and by_row.sum() > _SURE * error)


def are_probabilities(scores: Floats) -> bool:
    return bool(scores.min(initial=0) >= -_SLACK and scores.max(initial=1) <= 1 + _SLACK)


def find_sorted_rows(scores: Floats) -> NDArray[np.bool_]:
    """The rows that fall, or those that rise if they are more."""
    falls = (scores[:, :-1] >= scores[:, 1:]).all(axis=1)
    rises = (scores[:, :-1] <= scores[:, 1:]).all(axis=1)
    return np.asarray(falls if falls.sum() >= rises.sum() else rises)


def were_sorted(scores: Floats) -> bool:
    """Whether the rows are in order although neighbouring scores often come close.

    A model may well score its first label highest in every row, but then by a steady gap. The gaps
    that sorting leaves vary about as much as their mean.
    """
    if len(scores) < _FEW_ROWS or scores.shape[1] < 2 or not find_sorted_rows(scores).all():
        return False
    gaps = abs(np.diff(np.unique(scores, axis=0) / abs(scores).max(initial=1e-300), axis=1))
    is_steady = gaps.mean(axis=0) > 1.75 * gaps.std(axis=0)
    is_open = gaps.any(axis=0)
    return len(gaps) >= _FEW_ROWS and 2 * is_steady.sum() < is_open.sum()


def _is_sorted_against_labels(scores: Floats, ones: LabelMatrix) -> bool:
    """Nested labels, each of which implies the one before, rightly have sorted scores."""
    if not were_sorted(to_log_odds(scores) if are_probabilities(scores) else scores):
        return False
    labels = ones.toarray().astype(np.int64)
    if (scores[:, 0] < scores[:, -1]).any():
        scores, labels = scores[:, ::-1], labels[:, ::-1]
    # Of the pairs of labels that differ within a row, the share where the later one is present.
    n_pairs = labels.sum(axis=1) @ (1 - labels).sum(axis=1)
    n_inverted = (labels * np.cumsum(1 - labels, axis=1)).sum(axis=1)
    share = n_inverted.sum() / max(n_pairs, 1)
    if share < 0.1 or np.count_nonzero(n_inverted) < _FEW_ROWS:
        return False
    if share > 1 / 3:
        return True
    # Noise inverts nested labels too. But sorted scores say how many labels a row has, and not
    # which: they fit the sorted labels far better than the given ones.
    sorted_labels = np.arange(labels.shape[1]) < labels.sum(axis=1, keepdims=True)
    tables = (sparse.csc_array(table, dtype=np.uint8) for table in (labels, sorted_labels))
    given, by_count = (_Fits(scores, table, 0 * table).mean_skill for table in tables)
    return by_count > given + _FAR
