"""The label vector of highest expected F1.

The expectation is over the distribution of greatest entropy that has the model's marginals and
its chance of a row without labels. Under it, the other vectors have the proportions that
independent labels would give them. Independence alone would overrate the empty vector wherever
every row has a label, as it cannot say that labels exclude each other.
"""

from bisect import bisect_left
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from .._ext.labels.f1 import choose_labels, count_nodes
from .._utils.aliases import DenseOrSparse
from .._utils.threads import cut, run_pieces

_PIECE_ROWS = 256
# The sizes of the quadratures that a row may get: multiples of 8, as the kernel needs.
_NODES = sorted([8, *(factor << power for factor in (16, 24) for power in range(12))])


def maximise_f1(
    marginals: DenseOrSparse, empty: NDArray[np.float64], n_threads: int, allow_empty: bool = True
) -> DenseOrSparse:
    """Each row's best labels, from its `marginals` and the chance that the row is `empty`.

    An empty prediction scores 1 on an empty row. `marginals` is an array or a CSR matrix, and so is
    the result. The time depends on the numbers that it stores, and not on K.
    """
    n, n_labels = marginals.shape
    if isinstance(marginals, np.ndarray):
        values = marginals.ravel()
        starts = np.arange(0, (n + 1) * n_labels, n_labels, dtype=np.int64)
        longest = n_labels
    else:
        values = marginals.data
        starts = marginals.indptr.astype(np.int64)
        longest = (starts[1:] - starts[:-1]).max(initial=0)
    quadratures = _list_quadratures(bisect_left(_NODES, count_nodes(2 * longest)))
    chosen = np.zeros(len(values), np.uint8)

    def work(rows: slice) -> None:
        choose_labels(starts[rows.start :], values, empty[rows], allow_empty, quadratures, chosen)

    run_pieces(work, cut(n, _PIECE_ROWS), n_threads)
    if isinstance(marginals, np.ndarray):
        return chosen.view(np.int8).reshape(n, n_labels)
    cells = np.flatnonzero(chosen)
    table = np.ones(len(cells), np.int8), marginals.indices[cells], cells.searchsorted(starts)
    return sparse.csr_array(table, marginals.shape)


@cache
def _list_quadratures(last: int) -> list[NDArray[np.float64]]:
    return [_make_quadrature(size) for size in _NODES[: last + 1]]


@cache
def _make_quadrature(size: int) -> NDArray[np.float64]:
    """The nodes and the weights of Gauss-Legendre quadrature on [0, 1]."""
    return np.array(special.roots_sh_legendre(size))
