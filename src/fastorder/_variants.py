"""The variants of the method, and the indexing of label pairs."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral

N_STATES = {"preorder": 4, "partial": 3}
# `TARGETS` and `VARIANTS` are those of the paper.
TARGETS = ("hamming", "subset")
ALL_TARGETS = (*TARGETS, "f1")
HEIGHTS = (None, 2)
ORDER_RULES = ("consistent", "paper")

# The most labels of any model or file, and of anything that lists all pairs.
MAX_LABELS = 2**20
MAX_PAIR_LABELS = 2048

# Pair probabilities are made about this many bytes at a time. At large K, fewer would be so few
# rows that threads sit idle while one solves the hardest.
_CHUNK_BYTES = 2**28
_WAY_OUT = (
    'predict_marginals, predict_partial with a cost or recall, and the rules "f1" and "macro-f1" '
    'list none; nor does OrderClassifier("joint-forest") without reward, noise or unknown cells '
    "(--learner joint-forest takes more, and so do --rule f1, --cost, --top and --proba)"
)


@dataclass(frozen=True)
class Variant:
    """The keyword arguments of `solve` that define a variant; `vars(variant)` gives them."""

    order: str = "preorder"
    target: str = "hamming"
    height: int | None = None

    def __post_init__(self) -> None:
        check_option("order", self.order, N_STATES)
        check_option("target", self.target, ALL_TARGETS)
        check_option("height", self.height, HEIGHTS)

    @property
    def name(self) -> str:
        """The name in the paper's style, such as PR-H or PA-S-2."""
        kind = "PR" if self.order == "preorder" else "PA"
        return f"{kind}-{self.target[0].upper()}{'-2' if self.height else ''}"

    @property
    def n_states(self) -> int:
        return N_STATES[self.order]


def check_option(name: str, value: object, choices: Collection[object]) -> None:
    """Raise a ValueError that lists the choices, unless `value` is one of them."""
    if not (value is None or isinstance(value, str | Integral)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def count_pairs(n_labels: int) -> int:
    return n_labels * (n_labels - 1) // 2


def count_labels(n_pairs: int) -> int:
    """The K with K(K-1)/2 = n_pairs."""
    n_labels = (1 + math.isqrt(1 + 8 * n_pairs)) // 2
    if count_pairs(n_labels) != n_pairs:
        raise ValueError(
            f"{n_pairs} pairs is not K(K-1)/2 for any number of labels K: {n_labels} labels have "
            f"{count_pairs(n_labels)} pairs and {n_labels + 1} have {count_pairs(n_labels + 1)}"
        )
    return n_labels


def count_rows_that_fit(values_per_row: int) -> int:
    """How many rows of float64 values to hold at once."""
    return max(1, _CHUNK_BYTES // (8 * max(values_per_row, 1)))


def check_label_limit(n_labels: int) -> None:
    if n_labels > MAX_LABELS:
        raise ValueError(f"{n_labels} labels is past the limit of {MAX_LABELS}")


def check_pair_limit(n_labels: int, way_out: str = _WAY_OUT) -> None:
    """Refuse to list all pairs of too many labels."""
    if n_labels > MAX_PAIR_LABELS:
        raise ValueError(
            f"{n_labels} labels is past the limit of {MAX_PAIR_LABELS} for listing all pairs; "
            f"{way_out}"
        )


ALL_VARIANTS = {
    variant.name: variant
    for variant in (
        Variant(order, target, height)
        for order in N_STATES
        for target in ALL_TARGETS
        for height in HEIGHTS
    )
}
VARIANTS = {name: variant for name, variant in ALL_VARIANTS.items() if variant.target in TARGETS}
