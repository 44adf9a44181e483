"""The paper's integer program as a sparse matrix."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .._ext.orders.program import fill_program
from .._variants import Variant, count_pairs

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# 7.9 million rows and 730 MB. It also keeps every index within 32 bits.
MAX_PROGRAM_LABELS = 200


@dataclass(frozen=True, eq=False)
class Program:
    """The constraints `lower <= matrix @ z <= upper` on the 0/1 vector z."""

    matrix: "csr_array"
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]


def build_program(n_labels: int, *, order: str = "preorder", height: int | None = None) -> Program:
    """Build the whole integer program for K labels, in O(K^3) time and memory.

    Column `pair * n_states + state` says that the pair is in that state. The first K(K-1)/2 rows
    give each pair one state. Then comes one row for each ordered triple i, j, k of distinct
    labels, in lexicographic order: r_ik + r_kj - r_ij <= 1, or r_ik + r_kj <= 1 under height 2,
    where an arc r is the sum of the columns that hold it. K is at most 200.

    Returns
    -------
    Program
        With `matrix` (SciPy CSR), `lower` and `upper`.

    Examples
    --------
    >>> build_program(53).matrix.shape
    (141934, 5512)
    """
    from scipy.sparse import csr_array  # slow to import, and `solve` does without it

    n_states = Variant(order=order, height=height).n_states
    if not isinstance(n_labels, Integral) or n_labels < 1:
        raise ValueError(f"n_labels must be a positive integer; got {n_labels!r}")
    if n_labels > MAX_PROGRAM_LABELS:
        raise ValueError(
            f"{n_labels} labels is past the limit of {MAX_PROGRAM_LABELS} for the whole program; "
            'method="auto" does not need it'
        )
    n_labels = int(n_labels)
    n_pairs = count_pairs(n_labels)
    n_columns = n_pairs * n_states
    n_triples = 2 * n_pairs * (n_labels - 2)
    row_length = (2 if height else 3) * (n_states - 2)
    n_entries = n_columns + n_triples * row_length

    indptr = np.concatenate(
        [
            np.arange(0, n_columns, n_states, dtype=np.int32),
            np.arange(n_columns, n_entries + 1, row_length, dtype=np.int32),
        ]
    )
    indices = np.empty(n_entries, np.int32)
    data = np.empty(n_entries)
    fill_program(n_labels, n_states, height == 2, indices, data)
    lower = np.full(n_pairs + n_triples, -np.inf)
    lower[:n_pairs] = 1
    matrix = csr_array((data, indices, indptr), shape=(len(lower), n_columns))
    return Program(matrix, lower, np.ones(len(lower)))
