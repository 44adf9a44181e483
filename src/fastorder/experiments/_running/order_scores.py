"""The order metrics of `fastorder.metrics`, from five counts a row.

The orders themselves are not stored, since their size grows with the square of the labels.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._labels import UNKNOWN
from ..._orders import Orders

ORDER_METRICS = ("order_hamming_accuracy", "order_subset_accuracy", "order_f1", "order_jaccard")
# In the states below this one, a label is over the other.
_INCOMPARABLE = 2


def tally_pairs(truth: NDArray[np.int8], orders: Orders) -> NDArray[np.int32]:
    """Each row's pairs that are known, right, strict in truth, predicted strict, and both right."""
    true = Orders.from_labels(truth == 1, orders.order).states
    known = Orders.from_labels(truth == UNKNOWN).states == _INCOMPARABLE
    right, strict = known & (orders.states == true), known & (true < _INCOMPARABLE)
    kinds = known, right, strict, known & (orders.states < _INCOMPARABLE), right & strict
    return np.column_stack([pairs.sum(axis=1, dtype=np.int32) for pairs in kinds])


def score_orders(tally: NDArray[Any]) -> dict[str, float]:
    known, right, true, predicted, hits = tally[tally[:, 0] > 0].T.astype(np.float64)
    if not len(known):
        return {}
    is_empty = true + predicted == 0  # such a row scores 1
    values = (
        right.sum() / known.sum(),
        np.mean(right == known),
        np.mean((2 * hits + is_empty) / (true + predicted + is_empty)),
        np.mean((hits + is_empty) / (true + predicted - hits + is_empty)),
    )
    return dict(zip(ORDER_METRICS, map(float, values), strict=True))
