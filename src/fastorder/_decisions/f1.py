"""The label vector of highest expected F1.

The expectation is over the distribution of greatest entropy that has the model's marginals and
its chance of a row without labels. Under it, the other vectors have the proportions that
independent labels would give them. Independence alone would overrate the empty vector wherever
every row has a label, as it cannot say that labels exclude each other.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._ext.labels.f1 import choose_labels
from .._utils.threads import cut, run_pieces

_PIECE_ROWS = 64


def maximise_f1(marginals: Any, empty: NDArray[np.float64], n_threads: int) -> sparse.csr_array:
    """Each row's best labels, from CSR `marginals` and the chance that the row is `empty`.

    An empty prediction scores 1 on an empty row. The time depends on the marginals that are
    stored, and not on K.
    """
    starts = marginals.indptr.astype(np.int64)
    chosen = np.zeros(len(marginals.data), np.int8)
    run_pieces(
        lambda rows: choose_labels(starts[rows.start :], marginals.data, empty[rows], chosen),
        cut(len(empty), _PIECE_ROWS),
        n_threads,
    )
    labels = sparse.csr_array((chosen, marginals.indices, starts), marginals.shape, copy=True)
    labels.eliminate_zeros()
    return labels
