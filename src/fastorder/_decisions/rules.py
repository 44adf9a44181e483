"""The ways in which an estimator turns what it knows of a row into labels."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .chunk import Chunk
from .f1 import maximise_f1

# Forests give multiples of 0.01, and 1 - 0.7 exceeds 0.3 by rounding alone.
_ROUNDING = 1e-12


class Decision(NamedTuple):
    """`decide` gives a chunk's `(rows, K)` table, dense or sparse."""

    decide: Callable[[Chunk], Any]
    reads_order: bool


def _decide_consistently(chunk: Chunk) -> Any:
    # Some label vectors have no order of their own, such as all ones for partial orders.
    labels, constants = chunk.read_order("consistent"), chunk.fitted.constants
    if not sparse.issparse(labels):
        return np.where(constants >= 0, constants, labels)
    labels.data[constants[labels.indices] >= 0] = 0
    always = sparse.csr_array(constants[None] == 1, dtype=labels.dtype)
    return labels + always[np.zeros(labels.shape[0], np.intp)]


def _decide_for_f1(chunk: Chunk) -> sparse.csr_array:
    marginals, empty = chunk.fitted.model.marginals_and_empty(chunk.X, chunk.n_threads)
    return maximise_f1(marginals, empty, chunk.n_threads)


def _abstain_at_cost(cost: float, chunk: Chunk) -> sparse.csr_array:
    labels = chunk.sparse_marginals.copy()
    is_doubtful = np.minimum(labels.data, 1 - labels.data) > cost + _ROUNDING
    labels.data = np.where(is_doubtful, -1, labels.data > 0.5)
    return labels


RULES = {
    "consistent": Decision(_decide_consistently, reads_order=True),
    "paper": Decision(lambda chunk: chunk.read_order("paper"), reads_order=True),
    "f1": Decision(_decide_for_f1, reads_order=False),
}


def abstention(cost: float | None = None) -> Decision:
    """Labels with -1 where the chance of an error exceeds `cost`, or else as the order says."""
    if cost is None:
        return Decision(lambda chunk: chunk.read_order("abstain"), reads_order=True)
    if not isinstance(cost, Real) or not 0 < float(cost) <= 0.5:
        raise ValueError(f"cost must be above 0 and at most 0.5, or None; got {cost!r}")
    return Decision(partial(_abstain_at_cost, float(cost)), reads_order=False)
