"""The label vector of highest expected F1.

The expectation is over the distribution of greatest entropy that has the model's marginals and
its chance of a row without labels. Under it, the other vectors have the proportions that
independent labels would give them. Independence alone would overrate the empty vector wherever
every row has a label, as it cannot say that labels exclude each other.
"""

from bisect import bisect_left
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from .._ext.labels.f1 import choose_labels, count_nodes
from .._utils.threads import cut, run_pieces

_PIECE_ROWS = 256
# The sizes of the quadratures that a row may get: multiples of 8, as the kernel needs.
_NODES = sorted([8, *(factor << power for factor in (16, 24) for power in range(12))])


def maximise_f1(marginals: Any, empty: NDArray[np.float64], n_threads: int) -> sparse.csr_array:
    """Each row's best labels, from its `marginals` and the chance that the row is `empty`.

    An empty prediction scores 1 on an empty row. `marginals` is an array or a CSR matrix. The time
    depends on the numbers that it stores, and not on K.
    """
    n, n_labels = marginals.shape
    if is_sparse := sparse.issparse(marginals):
        values, starts = marginals.data, marginals.indptr.astype(np.int64)
    else:
        values, starts = marginals.ravel(), np.arange(n + 1, dtype=np.int64) * n_labels
    last = bisect_left(_NODES, count_nodes(2 * np.diff(starts).max(initial=0)))
    quadratures = [_make_quadrature(size) for size in _NODES[: last + 1]]
    chosen = np.zeros(len(values), np.uint8)
    run_pieces(
        lambda rows: choose_labels(starts[rows.start :], values, empty[rows], quadratures, chosen),
        cut(n, _PIECE_ROWS),
        n_threads,
    )
    cells = np.flatnonzero(chosen.view(bool))
    labels = marginals.indices[cells] if is_sparse else cells % n_labels
    table = np.ones(len(cells), np.int8), labels, np.searchsorted(cells, starts)
    return sparse.csr_array(table, marginals.shape)


@cache
def _make_quadrature(size: int) -> NDArray[np.float64]:
    """The nodes and the weights of Gauss-Legendre quadrature on [0, 1]."""
    return np.array(special.roots_sh_legendre(size))
