"""Scores of label vectors, with or without abstentions, of orders, of rankings and of a data set.

A score of label vectors takes `(y_true, y_pred)`, each `(n, K)`, dense or sparse; sparse ones are
never made dense. `y_true` holds 0 and 1, and an unknown cell (NaN, `pandas.NA` or masked) is left
out of every score. In `y_pred`, -1 is an abstention: only the decided cells are then scored. Rows
or labels with nothing to score are left out, and the score is 0 if there is nothing at all.

>>> f_score([[1, 1, 0], [0, 0, 0]], [[1, 0, -1], [0, 0, 0]])
0.8333333333333333
"""

from ._imbalance import cv_ir, mean_ir
from ._labels import (
    abstained_cells,
    abstained_rows,
    afrd,
    f_score,
    hamming_accuracy,
    jaccard,
    mfrd,
    precision,
    recall,
    safe_cells,
    safe_rows,
    subset_accuracy,
)
from ._orders import order_f_score, order_hamming_accuracy, order_jaccard, order_subset_accuracy
from ._rankings import kendall_tau, tau_x

__all__ = [
    "abstained_cells",
    "abstained_rows",
    "afrd",
    "cv_ir",
    "f_score",
    "hamming_accuracy",
    "jaccard",
    "kendall_tau",
    "mean_ir",
    "mfrd",
    "order_f_score",
    "order_hamming_accuracy",
    "order_jaccard",
    "order_subset_accuracy",
    "precision",
    "recall",
    "safe_cells",
    "safe_rows",
    "subset_accuracy",
    "tau_x",
]
